"""Narrow the interfaces of entry points to what their code uses."""

from __future__ import annotations

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.debug import is_debug
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.entry_points import entry_points, variables_used
from spirvane.analysis.resources import counter_of, counts_unread, is_found_by_location
from spirvane.analysis.variables import is_stage_class
from spirvane.edit.declarations import declare_before, set_interface
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, ExecutionModel, StorageClass
from spirvane.grammar.operands import AccessChain, Variable
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module
from spirvane.optimizer.options import Options


def remove_unused_interface_variables(module: Module, options: Options) -> bool:
    if options.preserve_interface:
        return False
    calls = CallGraph(module)
    changed = False
    for entry in entry_points(module):
        used = set(variables_used(module, calls, module.function(entry.function_id)))
        kept = [
            one
            for one in entry.interface()
            if module.definition(one) in used
            or module.definition(counter_of(module, one)) in used
            or _is_used_indirectly(module, one)
        ]
        if set_interface(module, entry, kept):
            changed = True
    return changed


def _is_used_indirectly(module: Module, variable: int) -> bool:
    definition = module.definition(variable)
    storage = definition.operands[Variable.STORAGE_CLASS]
    is_initialized = definition.opcode == op.VARIABLE and len(definition.operands) > Variable.INITIALIZER
    if storage == StorageClass.OUTPUT and is_initialized:
        return True  # The initializer writes it.
    if is_found_by_location(module, variable):
        return True
    if is_stage_class(storage):
        return counts_unread(module, definition)
    return any(user.parent is module.globals and user.opcode != op.EXT_INST for user in module.users(variable))


def remove_dead_input_components(module: Module) -> bool:
    """Shorten the input arrays of vertex shaders to the last element that is read.

    The inputs of other stages must go on matching the outputs of the stage before.
    """
    is_for_vertices: dict[int, bool] = {}
    for entry in entry_points(module):
        for listed in entry.interface():
            is_for_vertices[listed] = is_for_vertices.get(listed, True) and entry.model == ExecutionModel.VERTEX
    changed = False
    for listed, may_change in is_for_vertices.items():
        variable = module.definition(listed)
        array = module.type_of(listed).element
        is_attribute = variable.operands[Variable.STORAGE_CLASS] == StorageClass.INPUT and module.annotations.has(
            listed, Decoration.LOCATION
        )
        if may_change and is_attribute and array.is_array:
            needed = _elements_needed(module, variable)
            if needed != NOT_CONSTANT and needed < array.count:
                shorter = module.types.array(array.element, module.constants.uint(needed))
                pointer = module.types.pointer(StorageClass.INPUT, shorter)
                declare_before(module, variable, pointer.id)
                module.set_operand(variable, TYPE_OPERAND, pointer.id)
                changed = True
    return changed


def _elements_needed(module: Module, variable: Instruction) -> int:
    needed = 1
    for user in module.users(variable.result_id):
        if is_access_chain(user.opcode) and len(user.operands) > AccessChain.INDEXES:
            index = module.constants.bits(user.operands[AccessChain.INDEXES])
            if index == NOT_CONSTANT:
                return NOT_CONSTANT
            needed = max(needed, index + 1)
        elif user.opcode != op.ENTRY_POINT and not is_debug(module, user):
            return NOT_CONSTANT
    return needed

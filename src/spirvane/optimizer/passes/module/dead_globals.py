"""Remove the functions, variables, constants and types that nothing needs."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.debug import debug_number, is_debug, real_users
from spirvane.analysis.declarations import is_continued
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.linkage import is_linked, is_pinned
from spirvane.analysis.resources import counts_unread, is_found_by_location
from spirvane.analysis.variables import is_variable
from spirvane.edit.debug import release
from spirvane.edit.declarations import set_interface
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Decoration, StorageClass
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.operands import Variable
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.options import Options

_VARIABLES: Final = 1
_CONSTANTS: Final = 2
_TYPES: Final = 4


def remove_dead_functions(module: Module) -> bool:
    functions = module.functions()
    mentioned: dict[Function, list[Function]] = {function: [] for function in functions}
    pending = []
    for function in functions:
        if is_pinned(module, function):
            pending.append(function)
        for user in real_users(module, function.id):
            owner = user.owner
            (pending if owner is None else mentioned[owner]).append(function)
    while pending:
        pending += mentioned.pop(pending.pop(), [])
    for function in mentioned:
        module.erase_function(function)
    for function in mentioned:
        release(module, function.definition)
    return bool(mentioned)


def remove_dead_variables(module: Module, options: Options) -> bool:
    return _sweep(module, options, _VARIABLES)


def remove_dead_constants(module: Module, options: Options) -> bool:
    return _sweep(module, options, _CONSTANTS)


def remove_dead_globals(module: Module, options: Options) -> bool:
    changed = remove_dead_functions(module)
    if not options.preserve_interface and _trim_interfaces(module, options):
        changed = True
    return _sweep(module, options, _VARIABLES | _CONSTANTS | _TYPES) or changed


def _trim_interfaces(module: Module, options: Options) -> bool:
    """Drop what no code mentions. Outputs stay, because the next stage may declare them."""
    changed = False
    is_needed: dict[int, bool] = {}
    for entry in entry_points(module):
        interface = entry.interface()
        for variable in interface:
            if variable not in is_needed:
                is_needed[variable] = _belongs_in_interface(module, options, module.definition(variable))
        if set_interface(module, entry, [variable for variable in interface if is_needed[variable]]):
            changed = True
    return changed


def _belongs_in_interface(module: Module, options: Options, variable: Instruction) -> bool:
    target = variable.result_id
    if _is_mentioned(module, target) or counts_unread(module, variable):
        return True
    return variable.operands[Variable.STORAGE_CLASS] == StorageClass.OUTPUT or _is_preserved(module, options, target)


def _is_mentioned(module: Module, variable: int) -> bool:
    for user in module.users(variable):
        if user.opcode not in (op.ENTRY_POINT, op.DECORATE_ID) and not is_debug(module, user):
            return True
    return False


def _is_preserved(module: Module, options: Options, target: int) -> bool:
    for applied in module.annotations.decorations(target):
        decoration = applied.decoration
        if decoration in (Decoration.BINDING, Decoration.DESCRIPTOR_SET) and options.preserve_bindings:
            return True
        if decoration == Decoration.SPEC_ID and options.preserve_spec_constants:
            return True
        if decoration == Decoration.BUILT_IN and applied.value == BuiltIn.WORKGROUP_SIZE:
            return True
        if decoration == Decoration.COUNTER_BUFFER and _is_mentioned(module, applied.value):
            return True  # The host finds a counter through the buffer that it belongs to.
    return is_linked(module, target) or is_found_by_location(module, target)


def _sweep(module: Module, options: Options, wanted: int) -> bool:
    """Last first, so that what only dead declarations use is unused by the time that it is met."""
    changed = False
    for instruction in reversed(module.globals.instructions()):
        target = instruction.result_id
        sort = _sort_of(instruction)
        count = module.use_count(target)
        is_unused = count == 0 or (sort == _VARIABLES and count == 1 and _is_only_described(module, target))
        if is_unused and sort & wanted and not _is_preserved(module, options, target):
            module.erase(instruction)
            if count:
                release(module, instruction)
            changed = True
    return changed


def _sort_of(instruction: Instruction) -> int:
    if is_continued(instruction):
        return 0
    if is_variable(instruction):
        return _VARIABLES
    if instruction.info.is_constant or instruction.opcode == op.UNDEF:
        return _CONSTANTS
    return _TYPES if instruction.info.is_type else 0


def _is_only_described(module: Module, variable: int) -> bool:
    return debug_number(module, module.users(variable)[0]) == ShaderDebugInfo.DEBUG_GLOBAL_VARIABLE

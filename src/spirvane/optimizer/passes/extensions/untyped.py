"""Reach buffers and push constants through the pointers of SPV_KHR_untyped_pointers.

    OpAccessChain %ptr_float %buffer %i    =>    OpUntypedAccessChainKHR %ptr %Block %buffer %i

Memory without an explicit layout keeps its typed pointers, and so do physical addresses and BufferBlock buffers.
Keeps the CFG.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.debug import is_debug
from spirvane.analysis.variables import is_block
from spirvane.edit.debug import stop_describing
from spirvane.edit.duplicates import merge_declarations
from spirvane.edit.preamble import require_capability, require_extension
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration, StorageClass
from spirvane.grammar.operands import AccessChain, Variable
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.legality import refuse
from spirvane.optimizer.passes.memory_model.masks import masks_of_copy, split_copy
from spirvane.optimizer.passes.memory_model.second_results import store_second_result, writes_second_result

# Each of the new ones takes the type that was pointed to, and then the old operands.
_COUNTERPARTS: Final = {
    op.ACCESS_CHAIN: op.UNTYPED_ACCESS_CHAIN_KHR,
    op.IN_BOUNDS_ACCESS_CHAIN: op.UNTYPED_IN_BOUNDS_ACCESS_CHAIN_KHR,
    op.PTR_ACCESS_CHAIN: op.UNTYPED_PTR_ACCESS_CHAIN_KHR,
    op.IN_BOUNDS_PTR_ACCESS_CHAIN: op.UNTYPED_IN_BOUNDS_PTR_ACCESS_CHAIN_KHR,
    op.ARRAY_LENGTH: op.UNTYPED_ARRAY_LENGTH_KHR,
}
_INDIFFERENT: Final = frozenset([
    op.LOAD, op.STORE, op.COPY_OBJECT, op.COPY_MEMORY_SIZED, op.PHI, op.SELECT, op.FUNCTION_CALL, op.RETURN_VALUE,
    op.PTR_EQUAL, op.PTR_NOT_EQUAL, op.COMPOSITE_CONSTRUCT, op.COMPOSITE_INSERT, op.UNTYPED_ARRAY_LENGTH_KHR,
    *_COUNTERPARTS.values(),
])  # fmt: skip


def convert_to_untyped(module: Module) -> bool:
    declared = [module.types.get(one.result_id) for one in module.globals.instructions()]
    classes = {StorageClass.STORAGE_BUFFER, StorageClass.PUSH_CONSTANT}
    if not any(module.annotations.has(one.id, Decoration.BUFFER_BLOCK) for one in declared):
        classes.add(StorageClass.UNIFORM)  # Untyped, it is always laid out as a uniform buffer.
    variables = [module.types.get(one.type_id) for one in module.globals.instructions() if one.opcode == op.VARIABLE]
    if any(one.storage_class == StorageClass.WORKGROUP and is_block(module, one.element) for one in variables):
        classes.add(StorageClass.WORKGROUP)  # If one is a block, all are.
    pointers = {one: None for one in declared if one.opcode == op.TYPE_POINTER and one.storage_class in classes}
    if not pointers:
        return False
    for instruction in module.instructions():
        held = module.types.get(instruction.type_id)
        if instruction.opcode == op.VARIABLE and held in pointers:
            operands = [held.storage_class, held.element.id, *instruction.operands[Variable.INITIALIZER :]]
            stop_describing(module, instruction)  # Debug information takes only typed variables.
            module.rewrite(instruction, op.UNTYPED_VARIABLE_KHR, operands)
        elif instruction.in_block and any(module.type_of(operand) in pointers for operand in instruction.ids()):
            _convert(module, instruction)
    for pointer in pointers:
        module.rewrite(pointer.definition, op.TYPE_UNTYPED_POINTER_KHR, [pointer.storage_class])
    alike = (op.TYPE_UNTYPED_POINTER_KHR, op.TYPE_POINTER, op.TYPE_FUNCTION)
    merge_declarations(module, [one for one in module.globals.instructions() if one.opcode in alike], {})
    require_capability(module, Capability.UNTYPED_POINTERS_KHR)
    require_extension(module, "SPV_KHR_untyped_pointers")
    return True


def _convert(module: Module, user: Instruction) -> None:
    opcode, operands = user.opcode, user.operands
    if opcode in _COUNTERPARTS:
        module.rewrite(user, _COUNTERPARTS[opcode], [module.type_of(operands[AccessChain.BASE]).element.id, *operands])
    elif opcode == op.COPY_MEMORY:  # It takes its size from the type of a pointer.
        split_copy(module, user, *masks_of_copy(user))
    elif writes_second_result(module, user):
        store_second_result(module, user)
    elif not (opcode in _INDIFFERENT or user.info.category == "Atomic" or is_debug(module, user)):
        raise refuse(module, user, "an untyped pointer for an instruction that goes by the type that it points to")

"""Where chains lead, which accesses and variables are ordinary, and which values may live in a phi."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.effects import is_access_chain
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, MemoryAccess, StorageClass
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import CopyMemory, ExtInst, Load, Store
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_INTERPOLATIONS: Final = (Glsl.INTERPOLATE_AT_CENTROID, Glsl.INTERPOLATE_AT_SAMPLE, Glsl.INTERPOLATE_AT_OFFSET)


def is_plain_access(instruction: Instruction, pointer: int) -> bool:
    """Whether it loads, stores or copies through the pointer, and may be merged, split or left out."""
    operands = instruction.operands
    if instruction.opcode == op.COPY_MEMORY:
        return len(operands) == CopyMemory.MEMORY_ACCESS
    if instruction.opcode == op.LOAD:
        at = Load.MEMORY_ACCESS
    elif instruction.opcode == op.STORE and operands[Store.OBJECT] != pointer:
        at = Store.MEMORY_ACCESS
    else:
        return False
    return len(operands) == at or not operands[at] & ~(MemoryAccess.ALIGNED | MemoryAccess.NONTEMPORAL)


def derives_pointer(opcode: int) -> bool:
    """Whether the operands are a base and then its indices, if any."""
    return is_access_chain(opcode) or opcode == op.COPY_OBJECT


def is_plain_variable(module: Module, variable: Instruction) -> bool:
    return variable.opcode == op.VARIABLE and not module.annotations.has(variable.result_id, Decoration.VOLATILE)


def is_handle(value_type: Type) -> bool:
    """Whether values of the type must be traceable to their source, and so cannot pass through a phi."""
    pending = [value_type]
    seen: set[int] = set()
    while pending:
        part = pending.pop().without_arrays()
        if part.is_struct:
            if part.id not in seen:
                seen.add(part.id)
                pending += part.members
        elif part.is_pointer:
            if is_logical_pointer(part):
                return True
        elif not (part.scalar.is_scalar or part.element.is_scalar) or part.opcode == op.TYPE_IMAGE:
            return True
    return False


def is_interpolation(module: Module, instruction: Instruction) -> bool:
    return module.extended_set(instruction).is_glsl and instruction.operands[ExtInst.INSTRUCTION] in _INTERPOLATIONS


def is_logical_pointer(of_type: Type) -> bool:
    return of_type.is_pointer and of_type.storage_class != StorageClass.PHYSICAL_STORAGE_BUFFER


def part_at(module: Module, whole: Type, indices: list[int]) -> Type:
    """The type that the indices of an access chain lead to."""
    for index in indices:
        whole = whole.child(module.constants.bits(index))
    return whole


def is_only_picked_from(module: Module, load: Instruction) -> bool:
    """Whether all that uses the loaded composite extracts a part of it."""
    for user in module.users(load.result_id):
        if user.opcode != op.COMPOSITE_EXTRACT or len(user.operands) < 2:
            return False
    return True

"""The memory operands of loads, stores and copies: alignment, availability and visibility."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import MemoryAccess, StorageClass
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.rules.pointers import spell_classes
from spirvane.validator.rules.scopes import check_memory_scope

_SHARED: Final = (
    StorageClass.UNIFORM, StorageClass.WORKGROUP, StorageClass.CROSS_WORKGROUP, StorageClass.GENERIC,
    StorageClass.IMAGE, StorageClass.STORAGE_BUFFER, StorageClass.PHYSICAL_STORAGE_BUFFER,
)  # fmt: skip

# The bit that an access cannot have, by its direction.
READS: Final = MemoryAccess.MAKE_POINTER_AVAILABLE
WRITES: Final = MemoryAccess.MAKE_POINTER_VISIBLE
READS_AND_WRITES: Final = 0


def mask_indexes(instruction: Instruction) -> list[int]:
    return [index for index in range(len(instruction.operands)) if instruction.kinds[index] == kind.MEMORY_ACCESS]


def check_access(cx: Checker, instruction: Instruction, index: int, pointer: Type, moved: Type, direction: int) -> None:
    """Operand `index`, if there is one, is the mask of an access through `pointer`."""
    mask = instruction.operands[index] if index < len(instruction.operands) else 0
    is_physical = pointer.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER
    if mask & MemoryAccess.ALIGNED:
        index += 1
        _check_alignment(cx, instruction, instruction.operands[index], _largest_scalar(cx, moved) if is_physical else 1)
    elif is_physical:
        message = "an access to PhysicalStorageBuffer needs the Aligned memory operand"
        cx.error("memory-access", instruction, message, "VUID-StandaloneSpirv-PhysicalStorageBuffer64-04708")
    if mask < MemoryAccess.MAKE_POINTER_AVAILABLE:
        return
    for bit, name in ((READS, "MakePointerAvailable"), (WRITES, "MakePointerVisible")):
        if mask & bit:
            index += 1
            if bit == direction:
                cx.error("memory-access", instruction, f"a {'read' if bit == READS else 'write'} cannot have {name}")
            elif not mask & MemoryAccess.NON_PRIVATE_POINTER:
                cx.error("memory-access", instruction, f"{name} needs NonPrivatePointer too")
            else:
                check_memory_scope(cx, instruction, index)
    if mask & MemoryAccess.NON_PRIVATE_POINTER and pointer.storage_class not in _SHARED:
        message = f"NonPrivatePointer needs a pointer into {spell_classes(*_SHARED)}, found {pointer}"
        cx.error("memory-access", instruction, message)


def _check_alignment(cx: Checker, instruction: Instruction, alignment: int, least: int) -> None:
    if alignment == 0 or alignment & (alignment - 1):
        cx.error("memory-access", instruction, f"Aligned must be a power of two, found {alignment}")
    elif alignment < least:
        message = f"Aligned must be at least {least}, the size of the largest scalar, found {alignment}"
        cx.error("memory-access", instruction, message, "VUID-StandaloneSpirv-PhysicalStorageBuffer64-06314")


def _largest_scalar(cx: Checker, moved: Type) -> int:
    if cx.contains(moved, op.TYPE_POINTER) or cx.contains(moved, op.TYPE_UNTYPED_POINTER_KHR):
        return 8
    for width in (64, 32, 16):
        if cx.contains(moved, op.TYPE_INT, width) or cx.contains(moved, op.TYPE_FLOAT, width):
            return width // 8
    return 1

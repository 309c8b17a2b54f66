"""Add bits to memory operands and image operands, whose parameters follow the mask in the order of their bits."""

from __future__ import annotations

from spirvane.analysis.variables import is_local_class
from spirvane.edit.pointers import expand_copy
from spirvane.grammar import kind, op
from spirvane.grammar.enums import MemoryAccess
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.lookup import enumeration
from spirvane.grammar.operands import CooperativeMatrixLoadKHR, CooperativeMatrixStoreKHR
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.legality import refuse

Bits = dict[int, list[int]]  # Each with its parameters.


def add_bits(module: Module, instruction: Instruction, mask_kind: int, added: Bits) -> bool:
    """The instruction has one such mask, or may end with one. Returns whether any bit was new."""
    head, words = cut_at_mask(instruction, mask_kind)
    bits, rest = read_mask(mask_kind, words)
    if added.keys() <= bits.keys():
        return False
    strides = {
        op.COOPERATIVE_MATRIX_LOAD_KHR: CooperativeMatrixLoadKHR.STRIDE,
        op.COOPERATIVE_MATRIX_STORE_KHR: CooperativeMatrixStoreKHR.STRIDE,
    }
    if len(head) == strides.get(instruction.opcode):
        head.append(module.constants.uint(0))  # Only a layout that ignores the stride may leave it out.
    module.set_operands(instruction, head + mask_words(added | bits) + rest)
    return True


def add_bits_to_copy(module: Module, copy: Instruction, of_target: Bits, of_source: Bits) -> bool:
    """A copy becomes a load and a store if it can, since NonPrivatePointer on it would speak of both pointers."""
    (head, _), (target, source) = cut_at_mask(copy, kind.MEMORY_ACCESS), masks_of_copy(copy)
    if of_target.keys() <= target.keys() and of_source.keys() <= source.keys():
        return False
    target, source = of_target | target, of_source | source
    if copy.opcode == op.COPY_MEMORY:
        split_copy(module, copy, target, source)
    elif any(is_local_class(module.type_of(pointer).storage_class) for pointer in head):
        raise refuse(module, copy, "a sized copy between local memory and coherent or volatile memory")
    else:
        masks = [target, source] if module.version >= SPIRV_1_4 else [target | source]
        module.set_operands(copy, head + [word for mask in masks for word in mask_words(mask)])
    return True


def masks_of_copy(copy: Instruction) -> tuple[Bits, Bits]:
    """For its target and for its source."""
    target, rest = read_mask(kind.MEMORY_ACCESS, cut_at_mask(copy, kind.MEMORY_ACCESS)[1])
    source = read_mask(kind.MEMORY_ACCESS, rest)[0] if rest else target.copy()
    target.pop(MemoryAccess.MAKE_POINTER_VISIBLE, None)
    source.pop(MemoryAccess.MAKE_POINTER_AVAILABLE, None)
    return target, source


def split_copy(module: Module, copy: Instruction, of_target: Bits, of_source: Bits) -> None:
    """Make a load and a store with these memory operands of an OpCopyMemory."""
    pointers, _ = cut_at_mask(copy, kind.MEMORY_ACCESS)
    module.set_operands(copy, pointers)
    typed = next(one for one in map(module.type_of, pointers) if one.opcode == op.TYPE_POINTER)
    for access, bits in zip(expand_copy(module, copy, typed.element), (of_source, of_target), strict=True):
        add_bits(module, access, kind.MEMORY_ACCESS, bits)


def read_mask(mask_kind: int, words: list[int]) -> tuple[Bits, list[int]]:
    """The mask that the words start with, if any, and the words after its parameters."""
    mask, *rest = words or [0]
    names = enumeration(mask_kind)
    bits: Bits = {}
    for bit in sorted(names.parts(mask)) if mask else []:
        enumerant = names.find(bit)
        count = 0 if enumerant is None else len(enumerant.operands)
        bits[bit], rest = rest[:count], rest[count:]
    return bits, rest


def mask_words(bits: Bits) -> list[int]:
    return [sum(bits), *[word for bit in sorted(bits) for word in bits[bit]]]


def cut_at_mask(instruction: Instruction, mask_kind: int) -> tuple[list[int], list[int]]:
    operands = instruction.operands
    at = instruction.kinds.find(mask_kind, 0, len(operands))
    return (operands.copy(), []) if at < 0 else (operands[:at], operands[at:])

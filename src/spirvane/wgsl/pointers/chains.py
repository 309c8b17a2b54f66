"""A pointer as a number: a pair of the offset into a variable, and which variable that is.

Variables count from 1, and an array of buffers takes a number for each element. So null is (0, 0), and a device
address keeps its bits. Offsets are in bytes, but in scalars for workgroup memory that has no layout.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvane.analysis.layout import Layout
from spirvane.analysis.variables import is_block
from spirvane.edit.builder import Builder
from spirvane.grammar import op
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module
from spirvane.ir.types import Type

OFFSET: Final = 0
VARIABLE: Final = 1
_WORD_MASK: Final = 0xFFFFFFFF


class Chain(NamedTuple):
    """Steps from a base that points to `start`. They are added up only where a number is needed."""

    base: int
    start: Layout
    indices: tuple[int, ...] = ()

    def end(self, module: Module) -> Layout:
        layout = self.start
        for index in self.indices:
            layout = layout.child(module.constants.bits(index))
        return layout


class Root(NamedTuple):
    """A variable that numbers may point into. It has `extent` of them, from `first` on."""

    variable: int
    held: Type
    first: int
    extent: int


def word_type(module: Module) -> Type:
    return module.types.integer(32, False)


def number_type(module: Module) -> Type:
    return module.types.vector(word_type(module), 2)


def is_buffer_array(module: Module, held: Type) -> bool:
    return held.is_array and is_block(module, held.element)


def half(builder: Builder, number: int, which: int) -> int:
    definition = builder.module.definition(number)
    if definition.opcode in (op.CONSTANT_COMPOSITE, op.COMPOSITE_CONSTRUCT):
        return definition.operands[which]
    return builder.value(op.COMPOSITE_EXTRACT, word_type(builder.module), [number, which])


def apply(builder: Builder, opcode: int, value: int, amount: int) -> int:
    """Add to, multiply or divide a word, unless that changes nothing or the result is a constant."""
    constants = builder.module.constants
    bits = constants.bits(value)
    if bits != NOT_CONSTANT:
        result = bits + amount if opcode == op.I_ADD else bits * amount if opcode == op.I_MUL else bits // amount
        return constants.uint(result & _WORD_MASK)
    if amount == (opcode != op.I_ADD):
        return value
    opcode = op.I_SUB if opcode == op.I_ADD and amount < 0 else opcode
    return builder.like(opcode, [value, constants.uint(abs(amount) & _WORD_MASK)])


def advance(builder: Builder, value: int, index: int, stride: int) -> int:
    """The index may be any integer, and is signed."""
    module = builder.module
    bits, width = module.constants.bits(index), module.type_of(index).width
    if bits != NOT_CONSTANT:
        return apply(builder, op.I_ADD, value, stride * (bits - (bits >> (width - 1) << width)))
    step = apply(builder, op.I_MUL, builder.index_as(index, word_type(module)), stride)
    return step if module.constants.bits(value) == 0 else builder.like(op.I_ADD, [value, step])


def locate(builder: Builder, chain: Chain) -> tuple[int, int]:
    """Both halves of the number for a chain whose base is one."""
    module, layout, fixed = builder.module, chain.start, 0
    offset, variable = half(builder, chain.base, OFFSET), half(builder, chain.base, VARIABLE)
    for index in chain.indices:
        member = module.constants.bits(index)
        if layout.type.is_struct:
            fixed += layout.offsets[member]
        elif is_buffer_array(module, layout.type):
            variable = advance(builder, variable, index, 1)
        else:
            offset = advance(builder, offset, index, layout.stride)
        layout = layout.child(member)
    return apply(builder, op.I_ADD, offset, fixed), variable


def element_of(builder: Builder, root: Root, variable: int) -> list[int]:
    """The index that picks a buffer, if the root is an array of them."""
    return [apply(builder, op.I_ADD, variable, -root.first)] if is_buffer_array(builder.module, root.held) else []


def is_within(builder: Builder, value: int, first: int, count: int) -> int:
    constants = builder.module.constants
    if count == 1:
        return builder.test(op.I_EQUAL, [value, constants.uint(first)])
    distance = apply(builder, op.I_ADD, value, -first)
    return builder.test(op.U_LESS_THAN, [distance, constants.uint(min(count, _WORD_MASK))])

"""Read constants, and find or declare them. Scalars are unsigned bit patterns of their type's width."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from spirvane.grammar import op
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type

if TYPE_CHECKING:
    from spirvane.ir.module import Module

NOT_CONSTANT: Final = -1
_WIDEST: Final = 1 << 21  # In bits: all that one instruction can hold.


def to_signed(bits: int, width: int) -> int:
    return bits - (1 << width) if width and bits >> (width - 1) & 1 else bits


def literal_words(scalar: Type, value: int) -> list[int]:
    """A value, cut to the type's width, as the words of a constant or of a switch's case."""
    bits = value & ((1 << scalar.width) - 1)
    if scalar.is_signed:
        bits = to_signed(bits, scalar.width)
    return [bits >> shift & 0xFFFFFFFF for shift in range(0, scalar.width, 32)]


@final
class Constants:
    def __init__(self, module: Module) -> None:
        self._module = module

    def is_fixed(self, value: int) -> bool:
        """Whether the id is a constant that is not a specialization constant."""
        info = self._module.definition(value).info
        return info.is_constant and not info.is_spec_constant

    def bits(self, value: int) -> int:
        """The bits of a fixed scalar constant, or NOT_CONSTANT. True is 1."""
        definition = self._module.definition(value)
        return NOT_CONSTANT if definition.info.is_spec_constant else self.default_bits(definition)

    def index(self, value: int) -> int:
        """An index that a literal could stand for, or NOT_CONSTANT. Indices are signed, whatever their type says."""
        bits = self.bits(value)
        return bits if 0 <= bits < 1 << min(max(self._module.type_of(value).width - 1, 0), 32) else NOT_CONSTANT

    def default_bits(self, definition: Instruction) -> int:
        """As `bits`, but a scalar specialization constant gives its default."""
        opcode = definition.opcode
        if opcode in (op.CONSTANT, op.SPEC_CONSTANT):
            width = self._module.types.get(definition.type_id).width
            bits = definition.operands[0]
            for index in range(1, len(definition.operands)):
                bits |= definition.operands[index] << 32 * index
            return bits if width in (32, 64) else bits & ((1 << min(width, _WIDEST)) - 1)
        if opcode in (op.CONSTANT_TRUE, op.SPEC_CONSTANT_TRUE):
            return 1
        if opcode in (op.CONSTANT_FALSE, op.SPEC_CONSTANT_FALSE):
            return 0
        if opcode == op.CONSTANT_NULL and self._module.types.get(definition.type_id).is_scalar:
            return 0
        return NOT_CONSTANT

    def scalar(self, scalar: Type, bits: int) -> int:
        """A bool, integer or float. Negative integers wrap."""
        if scalar.is_bool:
            return self._module.intern(op.CONSTANT_TRUE if bits else op.CONSTANT_FALSE, scalar.id, [])
        return self._module.intern(op.CONSTANT, scalar.id, literal_words(scalar, bits))

    def boolean(self, value: bool) -> int:
        return self.scalar(self._module.types.boolean(), int(value))

    def uint(self, value: int) -> int:
        """A 32-bit unsigned integer."""
        return self.scalar(self._module.types.integer(32, False), value)

    def splat(self, numeric: Type, bits: int) -> int:
        """A scalar, or a vector with the same bits in every lane."""
        lane = self.scalar(numeric.scalar, bits)
        return self.composite(numeric, [lane] * numeric.count) if numeric.is_vector else lane

    def composite(self, composite: Type, parts: list[int]) -> int:
        return self._module.intern(op.CONSTANT_COMPOSITE, composite.id, parts)

    def zero(self, of_type: Type) -> int:
        """An ordinary constant for a scalar, so that it has one spelling, and otherwise a null."""
        return self.scalar(of_type, 0) if of_type.is_scalar else self._module.intern(op.CONSTANT_NULL, of_type.id, [])

    def undefined(self, of_type: Type) -> int:
        return self._module.intern(op.UNDEF, of_type.id, [])

"""Read constants, and find or declare them. Scalars are unsigned bit patterns of their type's width."""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.ir.code import Instruction
from spirvane.ir.definitions import Declarer, Definitions
from spirvane.ir.types import Type, Types, literal_bits

NOT_CONSTANT: Final = -1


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
    def __init__(self, module: Declarer, definitions: Definitions, types: Types) -> None:
        self._module = module
        self._definitions = definitions
        self._types = types

    def is_fixed(self, value: int) -> bool:
        """Whether the id is a constant that is not a specialization constant."""
        info = self._definitions.get(value).info
        return info.is_constant and not info.is_spec_constant

    def bits(self, value: int) -> int:
        """The bits of a fixed scalar constant, or NOT_CONSTANT. True is 1."""
        definition = self._definitions.get(value)
        return NOT_CONSTANT if definition.info.is_spec_constant else self.default_bits(definition)

    def index(self, value: int) -> int:
        """An index that a literal could stand for, or NOT_CONSTANT. Indices are signed, whatever their type says."""
        bits, width = self.bits(value), self._types.get(self._definitions.get(value).type_id).width
        return bits if 0 <= bits < 1 << min(max(width - 1, 0), 32) else NOT_CONSTANT

    def default_bits(self, definition: Instruction) -> int:
        """As `bits`, but a scalar specialization constant gives its default."""
        opcode = definition.opcode
        if opcode in (op.CONSTANT, op.SPEC_CONSTANT):
            return literal_bits(definition, self._types.get(definition.type_id).width)
        if opcode in (op.CONSTANT_TRUE, op.SPEC_CONSTANT_TRUE):
            return 1
        if opcode in (op.CONSTANT_FALSE, op.SPEC_CONSTANT_FALSE):
            return 0
        if opcode == op.CONSTANT_NULL and self._types.get(definition.type_id).is_scalar:
            return 0
        return NOT_CONSTANT

    def scalar(self, scalar: Type, bits: int) -> int:
        """A bool, integer or float. Negative integers wrap."""
        if scalar.is_bool:
            return self._module.intern(op.CONSTANT_TRUE if bits else op.CONSTANT_FALSE, scalar.id, [])
        return self._module.intern(op.CONSTANT, scalar.id, literal_words(scalar, bits))

    def boolean(self, value: bool) -> int:
        return self.scalar(self._types.boolean(), int(value))

    def uint(self, value: int) -> int:
        """A 32-bit unsigned integer."""
        return self.scalar(self._types.integer(32, False), value)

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

"""The domain of terms: the primitives on floats, on top of those on booleans and bit vectors.

A float is its bits. As in the interpreter, every NaN that is computed is the same one, and only copies keep a payload.
All the rules are exact, for zeros, infinities and NaNs too.
"""

from __future__ import annotations

import math
from typing import Any, Final, final

from spirvane.grammar.enums import FPRoundingMode
from spirvane.prover.bits import Bits
from spirvane.prover.logic import BOOL, Term, ordered
from spirvane.semantics.numbers import NUMBERS
from spirvane.semantics.values import float_bits, float_from_bits, rounded

# The kinds of term whose NaN is the computed one.
COMPUTED: Final = frozenset(
    (
        "quiet", "float_add", "float_multiply", "float_divide", "float_remainder", "float_modulo", "multiply_add",
        "square_root", "negate", "magnitude", "copy_sign", "whole", "scale", "function", "convert", "to_float",
    )
)  # fmt: skip


TESTS_OF_FLOATS: Final = ("float_equal", "float_less", "float_at_most", "is_nan", "is_infinite")
_COMMUTATIVE: Final = frozenset(
    (
        "add", "multiply", "multiply_high", "bit_and", "bit_or", "bit_xor", "float_add", "float_multiply",
        "multiply_add", "float_equal",
    )
)  # fmt: skip


def is_commutative(term: Term) -> bool:
    """In its first two operands."""
    return term.kind in _COMMUTATIVE


def float_operands(term: Term) -> int:
    """How many of the first are floats whose NaNs are all alike to it."""
    if term.kind in ("scale", "copy_sign", "to_integer", "exponent"):
        return 1
    is_all = term.kind in TESTS_OF_FLOATS or (term.kind in COMPUTED and term.kind not in ("quiet", "to_float"))
    return len(term.parts) if is_all else 0


def _number(constant: Term) -> float:
    return float_from_bits(constant.detail, constant.width)


def _plain(value: Term) -> Term:
    """For an operand whose payload does not matter."""
    return value.parts[0] if value.kind == "quiet" else value


@final
class Terms(Bits):
    def real(self, number: float, width: int) -> Term:
        return self.integer(float_bits(math.nan if math.isnan(number) else number, width), width)

    def quiet(self, value: Term) -> Term:
        """The same float, but any NaN becomes the computed one."""
        if value.is_constant:
            return self.real(_number(value), value.width)
        return value if value.kind in COMPUTED else self.make("quiet", value.width, (value,))

    def rebuild(self, term: Term, parts: list[Term]) -> Term:
        """The same operation on other operands."""
        if tuple(parts) == term.parts:
            return term
        if term.kind == "unknown":
            return self.unknown(term.detail, term.width, *parts)
        if term.kind == "function":
            return self.function(term.detail[0], term.width, *parts)
        found: Term = getattr(self, term.kind)(*parts, *term.detail or ())
        return found

    def _float(self, kind: str, width: int, operands: tuple[Term, ...], *detail: Any) -> Term:
        """A primitive whose operands are all floats."""
        if not all(operand.is_constant for operand in operands):
            return self.make(kind, width, tuple(map(_plain, operands)), detail)
        found = getattr(NUMBERS, kind)(*map(_number, operands), *detail)
        return self.real(found, width) if kind in COMPUTED else self.make("constant", width, (), int(found))

    def _unsigned(self, value: Term) -> tuple[Term, bool]:
        """Without a negation or a constant's sign, and whether it had one."""
        if value.kind == "negate" or (value.is_constant and math.copysign(1, _number(value)) < 0):
            return _plain(self.negate(value)), True
        return _plain(value), False

    def float_add(self, left: Term, right: Term, width: int) -> Term:
        left, right = ordered(_plain(left), _plain(right))
        if right is self.real(-0.0, width):
            return self.quiet(left)
        if left is right:
            return self.float_multiply(left, self.real(2.0, width), width)
        return self._float("float_add", width, (left, right), width)

    def float_subtract(self, left: Term, right: Term, width: int) -> Term:
        return self.float_add(left, self.negate(right), width)

    def float_multiply(self, left: Term, right: Term, width: int) -> Term:
        (left, is_negated), (right, is_too) = self._unsigned(left), self._unsigned(right)
        left, right = ordered(left, right)
        is_unit = right is self.real(1.0, width)
        product = self.quiet(left) if is_unit else self._float("float_multiply", width, (left, right), width)
        return product if is_negated == is_too else self.negate(product)

    def float_divide(self, left: Term, right: Term, width: int) -> Term:
        if right.is_constant and abs(math.frexp(_number(right))[0]) == 0.5:
            inverse = 1 / _number(right)
            if math.isfinite(inverse) and rounded(inverse, width) == inverse:
                return self.float_multiply(left, self.real(inverse, width), width)
        (left, is_negated), (right, is_too) = self._unsigned(left), self._unsigned(right)
        quotient = self._float("float_divide", width, (left, right), width)
        return quotient if is_negated == is_too else self.negate(quotient)

    def float_remainder(self, left: Term, right: Term, width: int) -> Term:
        return self._float("float_remainder", width, (left, right), width)

    def float_modulo(self, left: Term, right: Term, width: int) -> Term:
        return self._float("float_modulo", width, (left, right), width)

    def multiply_add(self, left: Term, right: Term, addend: Term, width: int) -> Term:
        return self._float("multiply_add", width, (*ordered(_plain(left), _plain(right)), addend), width)

    def square_root(self, value: Term, width: int) -> Term:
        return self._float("square_root", width, (value,), width)

    def negate(self, value: Term) -> Term:
        return self.quiet(value.parts[0]) if value.kind == "negate" else self._float("negate", value.width, (value,))

    def magnitude(self, value: Term) -> Term:
        value = value.parts[0] if value.kind in ("negate", "magnitude") else value
        return self._float("magnitude", value.width, (value,))

    def copy_sign(self, value: Term, sign: Term) -> Term:
        if value.is_constant and sign.is_constant:
            return self._float("copy_sign", value.width, (value, sign))
        return self.make("copy_sign", value.width, (_plain(value), sign))  # Even a NaN has a sign to give.

    def whole(self, value: Term, mode: int) -> Term:
        return value if value.kind in ("whole", "to_float") else self._float("whole", value.width, (value,), mode)

    def exponent(self, value: Term, width: int) -> Term:
        return self._float("exponent", 64, (value,), width)

    def scale(self, value: Term, exponent: Term, width: int) -> Term:
        if value.is_constant and exponent.is_constant:
            return self.real(NUMBERS.scale(_number(value), exponent.detail, width), width)
        return self.make("scale", width, (_plain(value), exponent), (width,))

    def function(self, name: str, width: int, *arguments: Term) -> Term:
        if all(argument.is_constant for argument in arguments):
            return self.real(NUMBERS.function(name, width, *map(_number, arguments)), width)
        return self._float("function", width, arguments, name)

    def float_equal(self, left: Term, right: Term) -> Term:
        return self._float("float_equal", BOOL, ordered(_plain(left), _plain(right)))

    def float_less(self, left: Term, right: Term) -> Term:
        return self._float("float_less", BOOL, (left, right))

    def float_at_most(self, left: Term, right: Term) -> Term:
        return self._float("float_at_most", BOOL, (left, right))

    def is_nan(self, value: Term) -> Term:
        value = value.parts[0] if value.kind in ("negate", "magnitude", "whole") else value
        return self.false if value.kind == "to_float" else self._float("is_nan", BOOL, (value,))

    def is_infinite(self, value: Term) -> Term:
        return self._float("is_infinite", BOOL, (value,))

    def convert(self, value: Term, source: int, target: int, mode: int) -> Term:
        if value.kind == "convert" and value.parts[0].width < source:  # Widening lost nothing.
            value, source = value.parts[0], value.parts[0].width
        if source == target:
            return self.quiet(value)
        return self._float("convert", target, (value,), source, target, mode if target < source else FPRoundingMode.RTE)

    def to_float(self, bits: Term, source: int, target: int, is_signed: bool, mode: int) -> Term:
        if bits.is_constant:
            return self.real(NUMBERS.to_float(bits.detail, source, target, is_signed, mode), target)
        is_signed = is_signed and bits.largest >> (source - 1) != 0
        return self.make("to_float", target, (bits,), (source, target, is_signed, mode))

    def to_integer(self, value: Term, source: int, target: int, is_signed: bool) -> Term:
        return self._float("to_integer", target, (value,), source, target, is_signed)

    def to_bits(self, value: Term, width: int) -> Term:
        return value

    def from_bits(self, bits: Term, width: int) -> Term:
        return bits

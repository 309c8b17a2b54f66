"""The primitives in which every operation is written, and which each way of computing implements.

A V is one boolean, bit vector or float: a Python number, an array with an element for each
invocation, or a solver's term. An operation may only hand a V to a primitive. It branches on widths
and counts, never on a V, and so it means the same in every domain.

Every primitive is total. Where a comment says "any", it may give any value of the right sort, and
the operation either discards that or reports its result as undefined. Bit vectors have 8, 16, 32 or
64 bits and wrap. Floats are IEEE 754's of 16, 32 or 64 bits, rounded to nearest even unless a mode
is given. Which NaN a primitive gives is not fixed, except by `select`, `to_bits` and `from_bits`.
A `width` is that of all operands and of the result; `source` and `target` are widths too.
"""

from __future__ import annotations

from typing import Protocol

from spirvane.semantics.meanings import V


class Domain(Protocol[V]):
    # Booleans

    def invert(self, condition: V, /) -> V: ...

    def both(self, left: V, right: V, /) -> V: ...

    def either(self, left: V, right: V, /) -> V: ...

    def same(self, left: V, right: V, /) -> V: ...

    def select(self, condition: V, if_true: V, if_false: V, /) -> V:
        """Between two of any one sort."""

    # Bit vectors

    def integer(self, number: int, width: int, /) -> V:
        """The number may be negative."""

    def add(self, left: V, right: V, width: int, /) -> V: ...

    def subtract(self, left: V, right: V, width: int, /) -> V: ...

    def multiply(self, left: V, right: V, width: int, /) -> V: ...

    def multiply_high(self, left: V, right: V, width: int, /) -> V:
        """The upper half of the unsigned product."""

    def divide(self, left: V, right: V, width: int, is_signed: bool, /) -> V:
        """Toward zero. Any, if the divisor is zero or the quotient does not fit; so too the next two."""

    def remainder(self, left: V, right: V, width: int, is_signed: bool, /) -> V:
        """With the sign of the dividend."""

    def modulo(self, left: V, right: V, width: int, /) -> V:
        """Signed, with the sign of the divisor."""

    def bit_and(self, left: V, right: V, /) -> V: ...

    def bit_or(self, left: V, right: V, /) -> V: ...

    def bit_xor(self, left: V, right: V, /) -> V: ...

    def shift_left(self, bits: V, count: V, width: int, /) -> V:
        """The count is unsigned. One of `width` or more shifts every bit out; so too in the next."""

    def shift_right(self, bits: V, count: V, width: int, is_signed: bool, /) -> V: ...

    def count_ones(self, bits: V, width: int, /) -> V: ...

    def bit_length(self, bits: V, width: int, /) -> V:
        """One more than the place of the highest bit that is set, or zero."""

    def reverse(self, bits: V, width: int, /) -> V: ...

    def resize(self, bits: V, source: int, target: int, is_signed: bool, /) -> V: ...

    def equal(self, left: V, right: V, /) -> V: ...

    def less(self, left: V, right: V, width: int, is_signed: bool, /) -> V: ...

    # Floats

    def real(self, number: float, width: int, /) -> V:
        """The number is one that the width holds exactly."""

    def float_add(self, left: V, right: V, width: int, /) -> V: ...

    def float_subtract(self, left: V, right: V, width: int, /) -> V: ...

    def float_multiply(self, left: V, right: V, width: int, /) -> V: ...

    def float_divide(self, left: V, right: V, width: int, /) -> V: ...

    def float_remainder(self, left: V, right: V, width: int, /) -> V:
        """C's fmod, which has the sign of the dividend."""

    def float_modulo(self, left: V, right: V, width: int, /) -> V:
        """The remainder, plus the divisor if their signs differ. A zero takes the divisor's sign."""

    def multiply_add(self, left: V, right: V, addend: V, width: int, /) -> V:
        """Rounded once."""

    def square_root(self, value: V, width: int, /) -> V: ...

    def negate(self, value: V, /) -> V: ...

    def magnitude(self, value: V, /) -> V: ...

    def copy_sign(self, value: V, sign: V, /) -> V: ...

    def whole(self, value: V, mode: int, /) -> V:
        """The whole number that an FPRoundingMode picks, as a float with the value's sign."""

    def exponent(self, value: V, width: int, /) -> V:
        """That of C's frexp, in 64 bits. Any, if the value is not finite."""

    def scale(self, value: V, exponent: V, width: int, /) -> V:
        """Times two to a signed power of 64 bits, rounded once."""

    def function(self, name: str, width: int, /, *arguments: V) -> V:
        """The function of C's math library by that name, on doubles and then rounded. Any, outside its domain.

        Devices only approximate these, so a solver may leave them uninterpreted. "hypot" takes any count.
        """

    def float_equal(self, left: V, right: V, /) -> V:
        """False for a NaN; so too the next two."""

    def float_less(self, left: V, right: V, /) -> V: ...

    def float_at_most(self, left: V, right: V, /) -> V: ...

    def is_nan(self, value: V, /) -> V: ...

    def is_infinite(self, value: V, /) -> V: ...

    # Between the sorts

    def convert(self, value: V, source: int, target: int, mode: int, /) -> V:
        """A float to another width."""

    def to_float(self, bits: V, source: int, target: int, is_signed: bool, mode: int, /) -> V: ...

    def to_integer(self, value: V, source: int, target: int, is_signed: bool, /) -> V:
        """Toward zero. Any, if that does not fit."""

    def to_bits(self, value: V, width: int, /) -> V: ...

    def from_bits(self, bits: V, width: int, /) -> V: ...

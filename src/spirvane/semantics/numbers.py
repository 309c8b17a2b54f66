"""The domain of Python's own numbers, which are the scalars of values.py."""

from __future__ import annotations

import math
import operator
from typing import Final, final

from spirvane.grammar.enums import FPRoundingMode
from spirvane.ir.constants import to_signed
from spirvane.semantics.values import Scalar, exact_parts, float_bits, float_from_bits, round_exact, rounded

_FARTHEST_SCALE: Final = 4096  # Beyond it, any float has already become zero or infinite.


def _wrapped(number: int, width: int) -> int:
    return number & ((1 << width) - 1)


def _read(bits: int, width: int, is_signed: bool) -> int:
    return to_signed(bits, width) if is_signed else bits


@final
class Numbers:
    def invert(self, condition: Scalar) -> bool:
        return not condition

    def both(self, left: Scalar, right: Scalar) -> Scalar:
        return left and right

    def either(self, left: Scalar, right: Scalar) -> Scalar:
        return left or right

    def same(self, left: Scalar, right: Scalar) -> Scalar:
        return left == right

    def select(self, condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
        return if_true if condition else if_false

    def integer(self, number: int, width: int) -> int:
        return _wrapped(number, width)

    def add(self, left: int, right: int, width: int) -> int:
        return _wrapped(left + right, width)

    def subtract(self, left: int, right: int, width: int) -> int:
        return _wrapped(left - right, width)

    def multiply(self, left: int, right: int, width: int) -> int:
        return _wrapped(left * right, width)

    def multiply_high(self, left: int, right: int, width: int) -> int:
        return left * right >> width

    def divide(self, left: int, right: int, width: int, is_signed: bool) -> int:
        left, right = _read(left, width, is_signed), _read(right, width, is_signed)
        quotient = abs(left) // (abs(right) or 1)
        return _wrapped(quotient if (left < 0) == (right < 0) else -quotient, width)

    def remainder(self, left: int, right: int, width: int, is_signed: bool) -> int:
        return _wrapped(left - self.divide(left, right, width, is_signed) * right, width)

    def modulo(self, left: int, right: int, width: int) -> int:
        return _wrapped(to_signed(left, width) % (to_signed(right, width) or 1), width)

    def bit_and(self, left: int, right: int) -> int:
        return left & right

    def bit_or(self, left: int, right: int) -> int:
        return left | right

    def bit_xor(self, left: int, right: int) -> int:
        return left ^ right

    def shift_left(self, bits: int, count: int, width: int) -> int:
        return _wrapped(bits << min(count, width), width)

    def shift_right(self, bits: int, count: int, width: int, is_signed: bool) -> int:
        return _wrapped(_read(bits, width, is_signed) >> min(count, width), width)

    def count_ones(self, bits: int, width: int) -> int:
        return int.bit_count(bits)

    def bit_length(self, bits: int, width: int) -> int:
        return int.bit_length(bits)

    def reverse(self, bits: int, width: int) -> int:
        return int(format(bits, f"0{width}b")[::-1], 2)

    def resize(self, bits: int, source: int, target: int, is_signed: bool) -> int:
        return _wrapped(_read(bits, source, is_signed), target)

    def equal(self, left: int, right: int) -> bool:
        return left == right

    def less(self, left: int, right: int, width: int, is_signed: bool) -> bool:
        return _read(left, width, is_signed) < _read(right, width, is_signed)

    def real(self, number: float, width: int) -> float:
        return number

    # A double has more than twice the digits of a narrower float, so rounding to it first does no harm.

    def float_add(self, left: float, right: float, width: int) -> float:
        return rounded(left + right, width)

    def float_subtract(self, left: float, right: float, width: int) -> float:
        return rounded(left - right, width)

    def float_multiply(self, left: float, right: float, width: int) -> float:
        return rounded(left * right, width)

    def float_divide(self, left: float, right: float, width: int) -> float:
        return rounded(left / right if right != 0 else left * math.copysign(math.inf, right), width)

    def float_remainder(self, left: float, right: float, width: int) -> float:
        return math.nan if right == 0 or math.isinf(left) else math.fmod(left, right)

    def float_modulo(self, left: float, right: float, width: int) -> float:
        return math.nan if right == 0 else rounded(operator.mod(left, right), width)

    def multiply_add(self, left: float, right: float, addend: float, width: int) -> float:
        if not (math.isfinite(left) and math.isfinite(right)) or left == 0 or right == 0:
            return left * right + addend
        if not math.isfinite(addend):
            return addend
        left_mantissa, left_exponent = exact_parts(left)
        right_mantissa, right_exponent = exact_parts(right)
        mantissa, exponent = exact_parts(addend)
        # No exponent here is positive, so their sum is a common one.
        total = (left_mantissa * right_mantissa << -exponent) + (mantissa << -(left_exponent + right_exponent))
        return round_exact(total, left_exponent + right_exponent + exponent, width)

    def square_root(self, value: float, width: int) -> float:
        return rounded(math.sqrt(value), width) if value >= 0 else math.nan

    def negate(self, value: float) -> float:
        return -value

    def magnitude(self, value: float) -> float:
        return abs(value)

    def copy_sign(self, value: float, sign: float) -> float:
        return math.copysign(value, sign)

    def whole(self, value: float, mode: int) -> float:
        if not math.isfinite(value):
            return value
        if mode == FPRoundingMode.RTE:
            return math.copysign(float(round(value)), value)
        is_down = mode == FPRoundingMode.RTN or (mode == FPRoundingMode.RTZ and value > 0)
        return math.copysign(float(math.floor(value) if is_down else math.ceil(value)), value)

    def exponent(self, value: float, width: int) -> int:
        return _wrapped(math.frexp(value)[1], 64)

    def scale(self, value: float, exponent: int, width: int) -> float:
        power = min(max(to_signed(exponent, 64), -_FARTHEST_SCALE), _FARTHEST_SCALE)
        if value == 0 or not math.isfinite(value):
            return value
        mantissa, own_exponent = exact_parts(value)
        return round_exact(mantissa, own_exponent + power, width)

    def function(self, name: str, width: int, *arguments: float) -> float:
        try:
            return rounded(getattr(math, name)(*arguments), width)
        except ValueError:
            return math.nan
        except OverflowError:
            return math.copysign(math.inf, arguments[0]) if name == "sinh" else math.inf

    def float_equal(self, left: float, right: float) -> bool:
        return left == right

    def float_less(self, left: float, right: float) -> bool:
        return left < right

    def float_at_most(self, left: float, right: float) -> bool:
        return left <= right

    def is_nan(self, value: float) -> bool:
        return math.isnan(value)

    def is_infinite(self, value: float) -> bool:
        return math.isinf(value)

    def convert(self, value: float, source: int, target: int, mode: int) -> float:
        if mode == FPRoundingMode.RTE or value == 0 or not math.isfinite(value):
            return rounded(value, target)
        mantissa, exponent = exact_parts(value)
        return round_exact(mantissa, exponent, target, mode)

    def to_float(self, bits: int, source: int, target: int, is_signed: bool, mode: int) -> float:
        return round_exact(_read(bits, source, is_signed), 0, target, mode)

    def to_integer(self, value: float, source: int, target: int, is_signed: bool) -> int:
        return _wrapped(int(value), target) if math.isfinite(value) else 0

    def to_bits(self, value: float, width: int) -> int:
        return float_bits(value, width)

    def from_bits(self, bits: int, width: int) -> float:
        return float_from_bits(bits, width)


NUMBERS: Final = Numbers()

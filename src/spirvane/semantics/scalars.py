"""Operations on single numbers. The caller wraps or rounds the result to its type.

Where SPIR-V leaves the result undefined, a function returns None, or raises ValueError or
ZeroDivisionError as Python's own do.
"""

from __future__ import annotations

import math
from typing import Final

from spirvane.ir.constants import to_signed
from spirvane.semantics.values import Scalar, exact_parts, round_exact, rounded

_LEAST_NORMAL_HALF: Final = 2.0**-14
_LARGEST_EXPONENT: Final = {16: 16, 32: 128, 64: 1024}  # That ldexp accepts.


def signed_divide(left: int, right: int, width: int) -> int | None:
    if right == -1 and left == -(1 << (width - 1)):
        return None
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def signed_remainder(left: int, right: int, width: int) -> int | None:
    """With the sign of the dividend."""
    quotient = signed_divide(left, right, width)
    return None if quotient is None else left - quotient * right


def signed_modulo(left: int, right: int, width: int) -> int | None:
    """With the sign of the divisor."""
    return None if signed_divide(left, right, width) is None else left % right


def shift_left(bits: int, count: int, width: int) -> int | None:
    return bits << count if count < width else None


def shift_right(bits: int, count: int, width: int) -> int | None:
    return bits >> count if count < width else None


def insert_field(base: int, field: int, offset: int, count: int, width: int) -> int | None:
    if offset + count > width:
        return None
    mask = ((1 << count) - 1) << offset
    return base & ~mask | field << offset & mask


def extract_field(base: int, offset: int, count: int, width: int) -> int | None:
    return base >> offset & ((1 << count) - 1) if offset + count <= width else None


def extract_signed_field(base: int, offset: int, count: int, width: int) -> int | None:
    field = extract_field(base, offset, count, width)
    return None if field is None else to_signed(field, count)


def reverse_bits(bits: int, width: int) -> int:
    return int(format(bits, f"0{width}b")[::-1], 2)


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def highest_bit(bits: int) -> int:
    """The highest that differs from the sign, or -1."""
    return (~bits if bits < 0 else bits).bit_length() - 1


def add_carry(left: int, right: int, width: int) -> tuple[int, int]:
    return left + right, (left + right) >> width


def subtract_borrow(left: int, right: int) -> tuple[int, int]:
    return left - right, int(left < right)


def multiply_extended(left: int, right: int, width: int) -> tuple[int, int]:
    return left * right, (left * right) >> width


def sign(number: Scalar) -> int | None:
    return None if number != number else int(number > 0) - int(number < 0)


def minimum(left: Scalar, right: Scalar) -> Scalar:
    return None if left != left or right != right else number_minimum(left, right)


def maximum(left: Scalar, right: Scalar) -> Scalar:
    return None if left != left or right != right else number_maximum(left, right)


def clamp(number: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return number_clamp(number, low, high) if low <= high and number == number else None


def number_minimum(left: Scalar, right: Scalar) -> Scalar:
    """A NaN loses to a number."""
    return right if right < left or left != left else left


def number_maximum(left: Scalar, right: Scalar) -> Scalar:
    return right if left < right or left != left else left


def number_clamp(number: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return None if low > high else number_minimum(number_maximum(number, low), high)


def ranked(rank: int, first: Scalar, second: Scalar, third: Scalar) -> Scalar:
    """The least, the middle or the greatest of three."""
    numbers = [first, second, third]
    return None if any(number != number for number in numbers) else sorted(numbers)[rank]


def float_to_unsigned(value: float, width: int) -> int | None:
    return math.trunc(value) if -1 < value < 2.0**width else None


def float_to_signed(value: float, width: int) -> int | None:
    if not math.isfinite(value):
        return None
    whole = math.trunc(value)
    return whole if -(1 << (width - 1)) <= whole < 1 << (width - 1) else None


def quantize_to_half(value: float) -> float:
    half = rounded(value, 16)
    return math.copysign(0.0, value) if abs(half) < _LEAST_NORMAL_HALF else half


def divide(left: float, right: float) -> float:
    """As IEEE 754 has it: division by zero gives an infinity or a NaN."""
    return left / right if right != 0 else left * math.copysign(math.inf, right)


def _whole(value: float, whole: int) -> float:
    return math.copysign(float(whole), value)  # Zero keeps its sign.


def round_even(value: float) -> float:
    return _whole(value, round(value)) if math.isfinite(value) else value


def truncate(value: float) -> float:
    return _whole(value, math.trunc(value)) if math.isfinite(value) else value


def floor(value: float) -> float:
    return _whole(value, math.floor(value)) if math.isfinite(value) else value


def ceiling(value: float) -> float:
    return _whole(value, math.ceil(value)) if math.isfinite(value) else value


def split_whole(value: float) -> tuple[float, float]:
    whole = truncate(value)
    return math.copysign(0.0 if math.isinf(value) else value - whole, value), whole


def split_exponent(value: float) -> tuple[float, int] | None:
    return math.frexp(value) if math.isfinite(value) else None


def scale(value: float, exponent: int, width: int) -> float | None:
    if exponent > _LARGEST_EXPONENT[width]:
        return None
    if value == 0 or not math.isfinite(value):
        return value
    mantissa, own_exponent = exact_parts(value)
    result = round_exact(mantissa, own_exponent + max(exponent, -4 * _LARGEST_EXPONENT[width]), width)
    return None if math.isinf(result) else result


def power(base: float, exponent: float) -> float | None:
    if base < 0 or (base == 0 and exponent <= 0):
        return None
    return math.pow(base, exponent)


def hyperbolic_sine(value: float) -> float:
    try:
        return math.sinh(value)
    except OverflowError:
        return math.copysign(math.inf, value)


def angle(y: float, x: float) -> float | None:
    return None if x == 0 and y == 0 else math.atan2(y, x)


def mix(start: float, end: float, share: float, width: int) -> float:
    return rounded(start * rounded(1.0 - share, width), width) + rounded(end * share, width)


def smooth_step(low: float, high: float, value: float) -> float | None:
    share = clamp((value - low) / (high - low), 0.0, 1.0) if low < high else None
    return None if share is None else float(share * share * (3.0 - 2.0 * share))


def fused_multiply_add(left: float, right: float, addend: float, width: int) -> float:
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

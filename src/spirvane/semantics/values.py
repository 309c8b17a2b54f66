"""The values that operations work on.

A value is the flat sequence of its scalars, a matrix column by column. A scalar is a Python bool, an
unsigned int of its type's width, a Python float that its type can hold exactly, or an Undefined.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import Any, Final, final

from mypy_extensions import mypyc_attr

from spirvane.grammar.enums import FPRoundingMode
from spirvane.ir.types import IEEE, Type

Scalar = Any
Value = Sequence[Any]

_FLOATS: Final = {16: struct.Struct("<e"), 32: struct.Struct("<f"), 64: struct.Struct("<d")}
_PRECISION: Final = {16: 11, 32: 24, 64: 53}  # In bits, the hidden one included.
_DOUBLE_FRACTION: Final = 52


@mypyc_attr(native_class=False)
class UndefinedUse(TypeError):
    """Something tried to compute with an Undefined, which is the argument."""


@final
class Undefined:
    """A scalar that may be anything. Any use of it as a number raises TypeError, so none goes unnoticed."""

    def __init__(self, cause: str, origin: object = None) -> None:
        self.cause = cause
        self.origin = origin

    def __bool__(self) -> bool:
        raise UndefinedUse(self)

    def __eq__(self, other: object) -> bool:
        raise UndefinedUse(self)

    def __ne__(self, other: object) -> bool:
        raise UndefinedUse(self)

    def __hash__(self) -> int:
        raise UndefinedUse(self)


def is_modelled(scalar: Type) -> bool:
    """Whether it is a bool, an integer of up to 64 bits, or an IEEE float."""
    if scalar.is_float:
        return scalar.encoding == IEEE and scalar.width in _FLOATS
    return scalar.is_bool or (scalar.is_int and scalar.width in (8, 16, 32, 64))


def from_bits(bits: int, scalar: Type) -> Scalar:
    if scalar.is_float:
        return float_from_bits(bits, scalar.width)
    if scalar.is_bool:  # In a conditional expression, mypyc would make it an int.
        return bits != 0
    return bits


def to_bits(value: Scalar, scalar: Type) -> int:
    return float_bits(value, scalar.width) if scalar.is_float else int(value)


def from_number(number: Scalar, scalar: Type) -> Scalar:
    """The nearest scalar of the type to any Python number. Integers wrap."""
    if scalar.is_float:
        return rounded(number, scalar.width) if isinstance(number, float) else round_exact(number, 0, scalar.width)
    return bool(number) if scalar.is_bool else number & ((1 << scalar.width) - 1)


def float_from_bits(bits: int, width: int) -> float:
    value: float = _FLOATS[width].unpack(int.to_bytes(bits, width // 8, "little"))[0]
    if value == value or width == 64:
        return value
    # A conversion by the processor may change a NaN's payload, which copies and bitcasts must keep.
    fraction = _PRECISION[width] - 1
    payload = (bits & ((1 << fraction) - 1)) << (_DOUBLE_FRACTION - fraction)
    return float_from_bits(bits >> (width - 1) << 63 | 0x7FF << _DOUBLE_FRACTION | payload, 64)


def float_bits(value: float, width: int) -> int:
    """The value must be one that the width can hold."""
    if value == value or width == 64:
        return int.from_bytes(_FLOATS[width].pack(value), "little")
    wide, fraction = float_bits(value, 64), _PRECISION[width] - 1
    payload = wide >> (_DOUBLE_FRACTION - fraction) & ((1 << fraction) - 1)
    return wide >> 63 << (width - 1) | ((1 << (width - 1)) - (1 << fraction)) | (payload or 1 << (fraction - 1))


def rounded(value: float, width: int) -> float:
    """To nearest, ties to even. All NaNs become one, so that results do not depend on the processor."""
    if value != value:
        return math.nan
    if width == 64:
        return value
    try:
        narrow: float = _FLOATS[width].unpack(_FLOATS[width].pack(value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
    return narrow


def exact_parts(value: float) -> tuple[int, int]:
    """A finite float as (mantissa, exponent), where it equals mantissa * 2 ** exponent."""
    numerator, denominator = value.as_integer_ratio()
    return numerator, 1 - denominator.bit_length()


def round_exact(mantissa: int, exponent: int, width: int, mode: int = FPRoundingMode.RTE) -> float:
    """Round mantissa * 2 ** exponent once. Going by way of a double could round it twice."""
    precision = _PRECISION[width]
    limit = 1 << (width - precision - 1)  # The exponent of the first power of two that is too large.
    magnitude = abs(mantissa)
    is_nearest = mode == FPRoundingMode.RTE
    is_outward = mode == (FPRoundingMode.RTN if mantissa < 0 else FPRoundingMode.RTP)
    excess = max(magnitude.bit_length() - precision, 3 - limit - precision - exponent)
    if excess > 0:
        rest, half = magnitude & ((1 << excess) - 1), 1 << (excess - 1)
        magnitude >>= excess
        exponent += excess
        if (rest + (magnitude & 1) > half) if is_nearest else (is_outward and rest > 0):
            magnitude += 1
    if magnitude == 0 or magnitude.bit_length() + exponent <= limit:
        result = math.ldexp(float(magnitude), exponent)
    elif is_nearest or is_outward:
        result = math.inf
    else:
        result = math.ldexp(float((1 << precision) - 1), limit - precision)
    return -result if mantissa < 0 else result


def join_bits(parts: Value, width: int) -> int:
    """Into an integer of any size. The first part is the lowest."""
    bits = 0
    for index, part in enumerate(parts):
        bits |= (part & ((1 << width) - 1)) << (index * width)
    return bits


def split_bits(bits: int, width: int, count: int) -> list[int]:
    return [bits >> (index * width) & ((1 << width) - 1) for index in range(count)]

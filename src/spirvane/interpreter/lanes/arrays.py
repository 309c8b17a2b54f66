"""The domain of NumPy arrays, with an element for each invocation, or a single one that serves them all.

Integers are unsigned, and no array is ever changed. Floating-point warnings are the caller's to silence.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from spirvane.grammar.enums import FPRoundingMode
from spirvane.semantics.numbers import NUMBERS

Array = Any
UNSIGNED = {width: np.dtype(f"u{width // 8}") for width in (8, 16, 32, 64)}
SIGNED = {width: np.dtype(f"i{width // 8}") for width in (8, 16, 32, 64)}
FLOATS = {width: np.dtype(f"f{width // 8}") for width in (16, 32, 64)}

_WHOLE = {
    FPRoundingMode.RTE: np.rint,
    FPRoundingMode.RTZ: np.trunc,
    FPRoundingMode.RTP: np.ceil,
    FPRoundingMode.RTN: np.floor,
}
_DOUBT = 2.0**-46  # Far more than NumPy's functions of doubles differ from the C library's, relatively.
_BELOW_SINGLE = (1 << 28) - 1  # These bits are clear in a double that lies halfway between two narrower floats.
_FARTHEST_SCALE = 4096


def _read(bits: Array, width: int, is_signed: bool) -> Array:
    return bits.view(SIGNED[width]) if is_signed else bits


def _one_by_one(primitive: Callable[..., Any], dtype: Any, *arrays: Array) -> Array:
    """For what NumPy cannot do exactly."""
    return np.array(list(map(primitive, *(each.tolist() for each in np.broadcast_arrays(*arrays)))), dtype)


def _mended(found: Array, is_doubtful: Array, primitive: Callable[..., Any], *arrays: Array) -> Array:
    if is_doubtful.any():
        doubtful = [np.broadcast_to(each, found.shape)[is_doubtful] for each in arrays]
        found[is_doubtful] = _one_by_one(primitive, found.dtype, *doubtful)
    return found


@lru_cache(maxsize=256)
def _integer(number: int, width: int) -> Array:
    return np.array([number % (1 << width)], UNSIGNED[width])


def with_one_nan(floats: Array) -> Array:
    """Which NaN arithmetic gives depends on the processor."""
    greatest = np.maximum.reduce(floats)
    return floats if greatest == greatest else np.where(np.isnan(floats), floats.dtype.type(np.nan), floats)


class Arrays:
    invert = staticmethod(np.logical_not)
    bit_and = staticmethod(np.bitwise_and)
    bit_or = staticmethod(np.bitwise_or)
    bit_xor = staticmethod(np.bitwise_xor)
    same = equal = float_equal = staticmethod(np.equal)
    float_less = staticmethod(np.less)
    float_at_most = staticmethod(np.less_equal)
    negate = staticmethod(np.negative)
    magnitude = staticmethod(np.abs)
    copy_sign = staticmethod(np.copysign)
    is_nan = staticmethod(np.isnan)
    is_infinite = staticmethod(np.isinf)

    # NumPy is twenty times slower with a boolean that it has to broadcast.

    def both(self, left: Array, right: Array) -> Array:
        short, long = (left, right) if len(left) == 1 else (right, left)
        return left & right if len(short) > 1 else long if short[0] else short

    def either(self, left: Array, right: Array) -> Array:
        short, long = (left, right) if len(left) == 1 else (right, left)
        return left | right if len(short) > 1 else short if short[0] else long

    def select(self, condition: Array, if_true: Array, if_false: Array) -> Array:
        count, total = np.count_nonzero(condition), len(condition)
        if count in (0, total):
            return if_true if count else if_false
        if min(count, total - count) * 16 < total or total < 1024:
            return np.where(condition, if_true, if_false)
        bits = UNSIGNED[8 * if_true.itemsize]  # `where` branches, which is slow unless the processor can guess how.
        other = if_false.view(bits)
        chosen = (if_true.view(bits) ^ other) * condition
        chosen ^= other
        return chosen.view(if_true.dtype)

    def integer(self, number: int, width: int) -> Array:
        return _integer(number, width)

    def add(self, left: Array, right: Array, width: int) -> Array:
        return left + right

    def subtract(self, left: Array, right: Array, width: int) -> Array:
        return left - right

    def multiply(self, left: Array, right: Array, width: int) -> Array:
        return left * right

    float_add, float_subtract, float_multiply = add, subtract, multiply

    def multiply_high(self, left: Array, right: Array, width: int) -> Array:
        if width == 64:
            return _one_by_one(lambda one, other: NUMBERS.multiply_high(one, other, 64), left.dtype, left, right)
        return (left.astype(np.uint64) * right >> _integer(width, 64)).astype(left.dtype)

    def divide(self, left: Array, right: Array, width: int, is_signed: bool) -> Array:
        if not is_signed:
            return left // right
        signs = (_read(left ^ right, width, True) >> (width - 1)).view(left.dtype)
        one, other = (np.abs(_read(each, width, True)).view(left.dtype) for each in (left, right))
        return (one // other ^ signs) - signs

    def remainder(self, left: Array, right: Array, width: int, is_signed: bool) -> Array:
        return left - self.divide(left, right, width, is_signed) * right  # Only division is quick by a constant.

    def modulo(self, left: Array, right: Array, width: int) -> Array:
        return left - (_read(left, width, True) // _read(right, width, True)).view(left.dtype) * right

    def shift_left(self, bits: Array, count: Array, width: int) -> Array:
        return bits << count

    def shift_right(self, bits: Array, count: Array, width: int, is_signed: bool) -> Array:
        if not is_signed:
            return bits >> count
        return (_read(bits, width, True) >> _read(np.minimum(count, width - 1), width, True)).view(bits.dtype)

    def count_ones(self, bits: Array, width: int) -> Array:
        for span, mask in _halves(width):
            bits = (bits & mask) + (bits >> span & mask)
        return bits

    def bit_length(self, bits: Array, width: int) -> Array:
        for span, _ in _halves(width):
            bits = bits | bits >> span
        return self.count_ones(bits, width)

    def reverse(self, bits: Array, width: int) -> Array:
        for span, mask in _halves(width):
            bits = (bits & mask) << span | bits >> span & mask
        return bits

    def resize(self, bits: Array, source: int, target: int, is_signed: bool) -> Array:
        return bits if source == target else _read(bits, source, is_signed).astype(UNSIGNED[target])

    def less(self, left: Array, right: Array, width: int, is_signed: bool) -> Array:
        return _read(left, width, is_signed) < _read(right, width, is_signed)

    def real(self, number: float, width: int) -> Array:
        return np.array([number], FLOATS[width])

    def float_divide(self, left: Array, right: Array, width: int) -> Array:
        return left / right

    def float_remainder(self, left: Array, right: Array, width: int) -> Array:
        return np.fmod(left, right)

    def float_modulo(self, left: Array, right: Array, width: int) -> Array:
        return np.mod(left, right)

    def multiply_add(self, left: Array, right: Array, addend: Array, width: int) -> Array:
        """The product is exact as a double. Rounding the sum twice does harm only if the first time leaves a tie."""
        exact = partial(_multiply_add, width)
        if width == 64:
            return _one_by_one(exact, FLOATS[64], left, right, addend)
        product = left.astype(np.float64) * right
        total = product + addend
        is_inexact = np.isfinite(total) & ((total - product != addend) | (total - addend != product))
        is_doubtful = is_inexact & (total.view(np.int64) & _BELOW_SINGLE == 0)
        return _mended(total.astype(FLOATS[width]), is_doubtful, exact, left, right, addend)

    def square_root(self, value: Array, width: int) -> Array:
        return np.sqrt(value)

    def whole(self, value: Array, mode: int) -> Array:
        return _WHOLE[mode](value)

    def exponent(self, value: Array, width: int) -> Array:
        return np.frexp(value)[1].astype(np.uint64)

    def scale(self, value: Array, exponent: Array, width: int) -> Array:
        power = _read(exponent, 64, True).clip(-_FARTHEST_SCALE, _FARTHEST_SCALE).astype(np.intc)
        return np.ldexp(value.astype(np.float64), power).astype(value.dtype)

    def function(self, name: str, width: int, *arguments: Array) -> Array:
        """NumPy's result stands if anything near it rounds to the same float."""
        exact = partial(NUMBERS.function, name, width)
        if width == 64 or name in ("hypot", "erf", "erfc", "gamma", "lgamma", "remainder"):
            return _one_by_one(exact, FLOATS[width], *arguments)
        ufunc = np.power if name == "pow" else getattr(np, f"arc{name[1:]}" if name[0] == "a" else name)
        found = ufunc(*(each.astype(np.float64, copy=False) for each in arguments))
        low, high = ((found * factor).astype(FLOATS[width]) for factor in (1 - _DOUBT, 1 + _DOUBT))
        return _mended(low, low.view(UNSIGNED[width]) != high.view(UNSIGNED[width]), exact, *arguments)

    def convert(self, value: Array, source: int, target: int, mode: int) -> Array:
        if source <= target or mode == FPRoundingMode.RTE:
            found = value.astype(FLOATS[target], copy=False)
            return with_one_nan(found) if target == 16 else found  # Packing shows the bits of halves.
        return _one_by_one(lambda each: NUMBERS.convert(each, source, target, mode), FLOATS[target], value)

    def to_float(self, bits: Array, source: int, target: int, is_signed: bool, mode: int) -> Array:
        if mode == FPRoundingMode.RTE and (source < 64 or target == 64):
            return _read(bits, source, is_signed).astype(FLOATS[target])
        return _one_by_one(lambda each: NUMBERS.to_float(each, source, target, is_signed, mode), FLOATS[target], bits)

    def to_integer(self, value: Array, source: int, target: int, is_signed: bool) -> Array:
        return value.astype((SIGNED if is_signed else UNSIGNED)[target]).view(UNSIGNED[target])

    def to_bits(self, value: Array, width: int) -> Array:
        return value.view(UNSIGNED[width])

    def from_bits(self, bits: Array, width: int) -> Array:
        return bits.view(FLOATS[width])


def _multiply_add(width: int, left: float, right: float, addend: float) -> float:
    return NUMBERS.multiply_add(left, right, addend, width)


def _halves(width: int) -> list[tuple[Array, Array]]:
    """Each power of two below the width, with a mask of the lower of each two fields that wide."""
    spans = [1 << power for power in range(width.bit_length() - 1)]
    return [(_integer(span, width), _integer(((1 << width) - 1) // ((1 << span) + 1), width)) for span in spans]


ARRAYS = Arrays()

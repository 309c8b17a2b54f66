"""The Domain of NumPy arrays. It shares no code with that of Python's numbers, and has a dtype for each width."""

from fractions import Fraction
from functools import reduce

import numpy as np

from spirvane.grammar.enums import FPRoundingMode

_WHOLE = {
    FPRoundingMode.RTE: np.rint,
    FPRoundingMode.RTZ: np.trunc,
    FPRoundingMode.RTP: np.ceil,
    FPRoundingMode.RTN: np.floor,
}


def _read(bits, is_signed):
    return bits.view(f"i{bits.itemsize}") if is_signed else bits


def _unsigned(numbers):
    return numbers.view(f"u{numbers.itemsize}")


def _plain(function, arity):
    """A primitive for which the dtypes say all that its other arguments do."""
    return staticmethod(lambda *arguments: function(*arguments[:arity]))


def _directed(nearest, exact, mode):
    """From the nearest float to the one that the mode picks. Python compares ints and floats exactly."""
    is_up = {FPRoundingMode.RTZ: exact < 0, FPRoundingMode.RTP: True, FPRoundingMode.RTN: False}.get(mode)
    if is_up is None:
        return nearest
    is_wrong = np.where(is_up, nearest.astype(object) < exact, nearest.astype(object) > exact)
    return np.where(is_wrong, np.nextafter(nearest, np.where(is_up, np.inf, -np.inf).astype(nearest.dtype)), nearest)


def _nearest(exact, dtype):
    """To a Fraction. By way of a double it may be one place off, so the neighbours compete."""
    largest = np.finfo(dtype).max
    if abs(exact) >= (3 * Fraction(float(largest)) - Fraction(float(np.nextafter(largest, dtype.type(0))))) / 2:
        return dtype.type(np.inf if exact > 0 else -np.inf)
    guess = np.clip(dtype.type(float(exact)), -largest, largest)
    near = [guess, np.nextafter(guess, largest), np.nextafter(guess, -largest)]
    return min(near, key=lambda each: (abs(Fraction(float(each)) - exact), _unsigned(each) & 1))


class Arrays:
    invert = _plain(np.logical_not, 1)
    both = _plain(np.logical_and, 2)
    either = _plain(np.logical_or, 2)
    same = equal = float_equal = _plain(np.equal, 2)
    select = _plain(np.where, 3)
    add = float_add = _plain(np.add, 2)
    subtract = float_subtract = _plain(np.subtract, 2)
    multiply = float_multiply = _plain(np.multiply, 2)
    bit_and = _plain(np.bitwise_and, 2)
    bit_or = _plain(np.bitwise_or, 2)
    bit_xor = _plain(np.bitwise_xor, 2)
    shift_left = _plain(np.left_shift, 2)
    float_divide = _plain(np.divide, 2)
    float_remainder = _plain(np.fmod, 2)
    float_modulo = _plain(np.mod, 2)
    square_root = _plain(np.sqrt, 1)
    negate = _plain(np.negative, 1)
    magnitude = _plain(np.abs, 1)
    copy_sign = _plain(np.copysign, 2)
    float_less = _plain(np.less, 2)
    float_at_most = _plain(np.less_equal, 2)
    is_nan = _plain(np.isnan, 1)
    is_infinite = _plain(np.isinf, 1)
    to_bits = _plain(_unsigned, 1)

    def integer(self, number, width):
        return np.array([number % (1 << width)], f"u{width // 8}")

    def multiply_high(self, left, right, width):
        return (left.astype(object) * right.astype(object) >> width).astype(left.dtype)

    def divide(self, left, right, width, is_signed):
        exact = left - self.remainder(left, right, width, is_signed)
        return _unsigned(_read(exact, is_signed) // _read(right, is_signed))

    def remainder(self, left, right, width, is_signed):
        return _unsigned(np.fmod(_read(left, is_signed), _read(right, is_signed)))

    def modulo(self, left, right, width):
        return _unsigned(_read(left, True) % _read(right, True))

    def shift_right(self, bits, count, width, is_signed):
        return _unsigned(_read(bits, is_signed) >> _read(np.minimum(count, width), is_signed))

    def count_ones(self, bits, width):
        return sum(bits >> at & 1 for at in range(width))

    def bit_length(self, bits, width):
        return sum((bits >> at != 0).astype(bits.dtype) for at in range(width))

    def reverse(self, bits, width):
        return sum((bits >> at & 1) << (width - 1 - at) for at in range(width))

    def resize(self, bits, source, target, is_signed):
        return _read(bits, is_signed).astype(f"u{target // 8}")

    def less(self, left, right, width, is_signed):
        return _read(left, is_signed) < _read(right, is_signed)

    def real(self, number, width):
        return np.array([number], f"f{width // 8}")

    def multiply_add(self, left, right, addend, width):
        is_finite = np.isfinite(left) & np.isfinite(right)
        found = np.where(is_finite & np.isinf(addend), addend, left * right + addend)
        for at in np.flatnonzero(is_finite & np.isfinite(addend) & (left != 0) & (right != 0)):
            one, other, third = (Fraction(float(each[at])) for each in (left, right, addend))
            found[at] = _nearest(one * other + third, found.dtype)
        return found

    def whole(self, value, mode):
        return _WHOLE[mode](value)

    def exponent(self, value, width):
        return np.frexp(value)[1].astype(np.uint64)

    def scale(self, value, exponent, width):
        return np.ldexp(value.astype(float), np.clip(_read(exponent, True), -9999, 9999).astype(np.intc)).astype(
            value.dtype
        )

    def function(self, name, width, *arguments):
        doubles = [argument.astype(float) for argument in arguments]
        found = reduce(np.hypot, doubles, 0.0) if name == "hypot" else getattr(np, name)(*doubles)
        return found.astype(f"f{width // 8}")

    def convert(self, value, source, target, mode):
        return _directed(value.astype(f"f{target // 8}"), value.astype(object), mode)

    def to_float(self, bits, source, target, is_signed, mode):
        numbers = _read(bits, is_signed)
        return _directed(numbers.astype(f"f{target // 8}"), numbers.astype(object), mode)

    def to_integer(self, value, source, target, is_signed):
        return _unsigned(value.astype(f"{'i' if is_signed else 'u'}{target // 8}"))

    def from_bits(self, bits, width):
        return bits.view(f"f{width // 8}")

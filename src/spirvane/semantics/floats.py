"""What the operations on floats mean. Each takes one scalar of each operand.

Where the specification gives a formula and leaves its precision open, most work in doubles and round once.
"""

from __future__ import annotations

from functools import reduce
from typing import Final

from spirvane.grammar.enums import FPRoundingMode
from spirvane.semantics.domain import Domain
from spirvane.semantics.integers import exchange, negated
from spirvane.semantics.meanings import Form, Outcome, V

_LEAST_NORMAL_HALF: Final = 2.0**-14
_LARGEST_EXPONENT: Final = {16: 16, 32: 128, 64: 1024}  # That ldexp accepts.


def widened(d: Domain[V], value: V, width: int) -> V:
    return d.convert(value, width, 64, FPRoundingMode.RTE)


def narrowed(d: Domain[V], double: V, width: int) -> V:
    return d.convert(double, 64, width, FPRoundingMode.RTE)


def is_zero(d: Domain[V], value: V, width: int) -> V:
    return d.float_equal(value, d.real(0.0, width))


def is_negative(d: Domain[V], value: V, width: int) -> V:
    return d.float_less(value, d.real(0.0, width))


def is_not_finite(d: Domain[V], value: V) -> V:
    return d.either(d.is_nan(value), d.is_infinite(value))


def any_nan(d: Domain[V], *values: V) -> V:
    return reduce(d.either, [d.is_nan(value) for value in values])


def differ(d: Domain[V], left: V, right: V) -> V:
    """False for a NaN."""
    return d.either(d.float_less(left, right), d.float_less(right, left))


# Arithmetic


def remainder(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    has_none = d.both(d.either(is_zero(d, right, form.width), d.is_infinite(left)), d.invert(any_nan(d, left, right)))
    return Outcome([d.float_remainder(left, right, form.width)], has_none)


def modulo(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    return Outcome([d.float_modulo(left, right, form.width)], is_zero(d, right, form.width))


def sign(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    zero, one = d.real(0.0, form.width), d.real(1.0, form.width)
    found = d.select(d.float_less(value, zero), d.negate(one), d.select(d.float_less(zero, value), one, zero))
    return Outcome([found], d.is_nan(value))


def fraction(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    return Outcome([d.float_subtract(value, d.whole(value, FPRoundingMode.RTN), form.width)])


def times(factor: float, d: Domain[V], form: Form, value: V) -> Outcome[V]:
    return Outcome([narrowed(d, d.float_multiply(widened(d, value, form.width), d.real(factor, 64), 64), form.width)])


def square_root(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    return Outcome([d.square_root(value, form.width)], is_negative(d, value, form.width))


def inverse_square_root(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    found = d.float_divide(d.real(1.0, 64), d.square_root(widened(d, value, form.width), 64), 64)
    return Outcome([narrowed(d, found, form.width)], d.float_at_most(value, d.real(0.0, form.width)))


def split_whole(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    whole = d.whole(value, FPRoundingMode.RTZ)
    rest = d.select(d.is_infinite(value), d.real(0.0, form.width), d.float_subtract(value, whole, form.width))
    return Outcome([d.copy_sign(rest, value), whole])


def split_exponent(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    exponent = d.exponent(value, form.width)
    parts = [d.scale(value, negated(d, exponent, 64), form.width), d.resize(exponent, 64, form.results[1], True)]
    return Outcome(parts, is_not_finite(d, value))


def scale(d: Domain[V], form: Form, value: V, exponent: V) -> Outcome[V]:
    exponent = d.resize(exponent, form.widths[1], 64, True)
    found = d.scale(value, exponent, form.width)
    is_too_far = d.less(d.integer(_LARGEST_EXPONENT[form.width], 64), exponent, 64, True)
    return Outcome([found], d.either(is_too_far, d.both(d.is_infinite(found), d.invert(d.is_infinite(value)))))


def mix(d: Domain[V], form: Form, start: V, end: V, share: V) -> Outcome[V]:
    width = form.width
    kept = d.float_multiply(start, d.float_subtract(d.real(1.0, width), share, width), width)
    return Outcome([d.float_add(kept, d.float_multiply(end, share, width), width)])


def step(d: Domain[V], form: Form, edge: V, value: V) -> Outcome[V]:
    return Outcome([d.select(d.float_less(value, edge), d.real(0.0, form.width), d.real(1.0, form.width))])


def smooth_step(d: Domain[V], form: Form, *operands: V) -> Outcome[V]:
    low, high, value = (widened(d, operand, form.width) for operand in operands)
    ratio = d.float_divide(d.float_subtract(value, low, 64), d.float_subtract(high, low, 64), 64)
    share = clamped(d, ratio, d.real(0.0, 64), d.real(1.0, 64))
    slope = d.float_subtract(d.real(3.0, 64), d.float_multiply(d.real(2.0, 64), share, 64), 64)
    found = narrowed(d, d.float_multiply(d.float_multiply(share, share, 64), slope, 64), form.width)
    return Outcome([found], d.either(d.invert(d.float_less(low, high)), d.is_nan(ratio)))


# Order


def _lesser(d: Domain[V], left: V, right: V) -> V:
    return d.select(d.float_less(right, left), right, left)


def greater(d: Domain[V], left: V, right: V) -> V:
    return d.select(d.float_less(left, right), right, left)


def clamped(d: Domain[V], value: V, low: V, high: V) -> V:
    return _lesser(d, greater(d, value, low), high)


def minimum(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    return Outcome([_lesser(d, left, right)], any_nan(d, left, right))


def maximum(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    return Outcome([greater(d, left, right)], any_nan(d, left, right))


def clamp(d: Domain[V], form: Form, value: V, low: V, high: V) -> Outcome[V]:
    return Outcome([clamped(d, value, low, high)], d.either(d.is_nan(value), d.invert(d.float_at_most(low, high))))


def number_minimum(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    """A NaN loses to a number."""
    return Outcome([d.select(d.is_nan(left), right, _lesser(d, left, right))])


def number_maximum(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    return Outcome([d.select(d.is_nan(left), right, greater(d, left, right))])


def number_clamp(d: Domain[V], form: Form, value: V, low: V, high: V) -> Outcome[V]:
    [raised] = number_maximum(d, form, value, low).values
    return Outcome(number_minimum(d, form, raised, high).values, d.float_less(high, low))


def ranked(rank: int, d: Domain[V], form: Form, *three: V) -> Outcome[V]:
    """The least, the middle or the greatest."""
    row = list(three)
    for at in (0, 1, 0):
        exchange(d, row, at, d.float_less(row[at + 1], row[at]))
    return Outcome([row[rank]], any_nan(d, *three))


# Conversions


def to_integer(is_signed: bool, d: Domain[V], form: Form, value: V) -> Outcome[V]:
    low = -(1 << (form.result - 1)) if is_signed else 0
    double, end = widened(d, value, form.width), d.real(float(low + (1 << form.result)), 64)
    if float(low - 1) < low:
        is_above = d.float_less(d.real(float(low - 1), 64), double)
    else:  # No double is that close below it.
        is_above = d.float_at_most(d.real(float(low), 64), double)
    fits = d.both(is_above, d.float_less(double, end))
    return Outcome([d.to_integer(value, form.width, form.result, is_signed)], d.invert(fits))


def from_integer(is_signed: bool, d: Domain[V], form: Form, bits: V) -> Outcome[V]:
    return Outcome([d.to_float(bits, form.width, form.result, is_signed, form.rounding)])


def quantize_to_half(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    half = d.convert(d.convert(value, form.width, 16, FPRoundingMode.RTE), 16, form.width, FPRoundingMode.RTE)
    is_tiny = d.float_less(d.magnitude(half), d.real(_LEAST_NORMAL_HALF, form.width))
    return Outcome([d.select(is_tiny, d.copy_sign(d.real(0.0, form.width), value), half)])


# Transcendental functions, by where they have a result


def everywhere(name: str, d: Domain[V], form: Form, value: V) -> Outcome[V]:
    return Outcome([d.function(name, form.width, value)])


def of_finite(name: str, d: Domain[V], form: Form, value: V) -> Outcome[V]:
    return Outcome([d.function(name, form.width, value)], d.is_infinite(value))


def of_positive(name: str, d: Domain[V], form: Form, value: V) -> Outcome[V]:
    return Outcome([d.function(name, form.width, value)], d.float_at_most(value, d.real(0.0, form.width)))


def up_to_one(name: str, d: Domain[V], form: Form, value: V) -> Outcome[V]:
    return Outcome([d.function(name, form.width, value)], d.float_less(d.real(1.0, form.width), d.magnitude(value)))


def below_one(name: str, d: Domain[V], form: Form, value: V) -> Outcome[V]:
    return Outcome([d.function(name, form.width, value)], d.float_at_most(d.real(1.0, form.width), d.magnitude(value)))


def from_one(name: str, d: Domain[V], form: Form, value: V) -> Outcome[V]:
    return Outcome([d.function(name, form.width, value)], d.float_less(value, d.real(1.0, form.width)))


def angle(d: Domain[V], form: Form, y: V, x: V) -> Outcome[V]:
    is_origin = d.both(is_zero(d, x, form.width), is_zero(d, y, form.width))
    return Outcome([d.function("atan2", form.width, y, x)], is_origin)


def power(d: Domain[V], form: Form, base: V, exponent: V) -> Outcome[V]:
    is_pole = d.both(is_zero(d, base, form.width), d.float_at_most(exponent, d.real(0.0, form.width)))
    return Outcome([d.function("pow", form.width, base, exponent)], d.either(is_negative(d, base, form.width), is_pole))

"""What the functions of OpenCL.std on floats mean. As in C, they have a result outside their domain too."""

from __future__ import annotations

import math
from functools import reduce
from typing import Final

from spirvane.grammar.enums import FPRoundingMode
from spirvane.semantics import floats, vectors
from spirvane.semantics.domain import Domain
from spirvane.semantics.floats import any_nan, is_negative, is_not_finite, is_zero, narrowed, widened
from spirvane.semantics.integers import largest, negated
from spirvane.semantics.meanings import Form, Meaning, Outcome, V

_PRECISION: Final = {16: 11, 32: 24, 64: 53}
_LEAST_NORMAL: Final = {16: 2.0**-14, 32: 2.0**-126, 64: 2.0**-1022}
_QUOTIENTS: Final = 128  # remquo gives this much of one.
# The ends of each function's domain, with its value at those where C's library would fail.
_PERIODIC: Final = {-math.inf: math.nan, math.inf: math.nan}
_LOGARITHMIC: Final = {0.0: -math.inf, math.inf: math.inf}
_ENDS: Final[dict[str, dict[float, float | None]]] = {
    **{name: {**_PERIODIC} for name in ("sin", "cos", "tan")},
    **{name: {**_LOGARITHMIC} for name in ("log", "log2", "log10")},
    **{name: {-1.0: None, 1.0: None} for name in ("asin", "acos")},
    "acosh": {1.0: None, math.inf: None},
    "atanh": {-1.0: -math.inf, 1.0: math.inf},
    "log1p": {-1.0: -math.inf, math.inf: None},
}


def _is(d: Domain[V], value: V, number: float, width: int) -> V:
    return d.float_equal(value, d.real(number, width))


def _unless(d: Domain[V], condition: V, number: float, value: V, width: int) -> V:
    return d.select(condition, d.real(number, width), value)


def _is_whole(d: Domain[V], value: V) -> V:
    return d.float_equal(value, d.whole(value, FPRoundingMode.RTZ))


def _is_odd(d: Domain[V], value: V, width: int) -> V:
    return _is(d, d.magnitude(d.float_remainder(value, d.real(2.0, width), width)), 1.0, width)


def has_sign_bit(d: Domain[V], value: V, width: int) -> V:
    return d.less(d.to_bits(value, width), d.integer(0, width), width, True)


def is_normal(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    is_large = d.float_at_most(d.real(_LEAST_NORMAL[form.width], form.width), d.magnitude(value))
    return Outcome([d.both(is_large, d.invert(d.is_infinite(value)))])


def always(meaning: Meaning, d: Domain[V], form: Form, *operands: V) -> Outcome[V]:
    """For a meaning whose values are right where a shader has none."""
    return Outcome(meaning(d, form, *operands).values)


def in_doubles(meaning: Meaning, factor: float, d: Domain[V], form: Form, *operands: V) -> Outcome[V]:
    """Divided by the factor, and rounded once."""
    wide = Form([64] * len(operands), [64], form.rounding)
    [found] = meaning(d, wide, *(widened(d, each, form.width) for each in operands)).values
    return Outcome([narrowed(d, d.float_divide(found, d.real(factor, 64), 64), form.width)])


# Transcendental functions


def function(name: str, d: Domain[V], form: Form, *operands: V) -> Outcome[V]:
    width, value = form.width, operands[0]
    found = d.function(name, width, *operands)
    if name in _ENDS:
        low, high = (d.real(end, width) for end in _ENDS[name])
        found = _unless(d, d.either(d.float_less(value, low), d.float_less(high, value)), math.nan, found, width)
        for end, there in _ENDS[name].items():
            found = found if there is None else _unless(d, _is(d, value, end, width), there, found, width)
    return Outcome([found])


def sine_and_cosine(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    return Outcome([function(name, d, form, value).values[0] for name in ("sin", "cos")])


def of_half_turns(name: str, d: Domain[V], form: Form, value: V) -> Outcome[V]:
    """Only the distance to the nearest whole number is multiplied by pi, so the zeros are exact."""
    double = widened(d, value, form.width)
    whole = d.whole(double, FPRoundingMode.RTE)
    rest, is_odd = d.float_subtract(double, whole, 64), _is_odd(d, whole, 64)

    def sine(turns: V, zero: V) -> V:
        found = d.function("sin", 64, d.float_multiply(turns, d.real(math.pi, 64), 64))
        return d.select(is_zero(d, turns, 64), zero, d.select(is_odd, d.negate(found), found))

    up = sine(rest, d.copy_sign(d.real(0.0, 64), double))
    across = sine(d.float_subtract(d.real(0.5, 64), d.magnitude(rest), 64), d.real(0.0, 64))
    return Outcome([narrowed(d, {"sin": up, "cos": across}.get(name, d.float_divide(up, across, 64)), form.width)])


def _power(d: Domain[V], base: V, exponent: V, is_odd: V, is_real: V, width: int) -> Outcome[V]:
    """Of doubles. `is_real` says that a negative base has such a power."""
    is_pole = d.both(is_zero(d, base, 64), is_negative(d, exponent, 64))
    size = _unless(d, is_pole, math.inf, d.function("pow", 64, d.magnitude(base), exponent), 64)
    found = d.select(is_odd, d.copy_sign(size, base), size)
    return Outcome([narrowed(d, _unless(d, d.invert(is_real), math.nan, found, 64), width)])


def power(d: Domain[V], form: Form, base: V, exponent: V) -> Outcome[V]:
    base, exponent = widened(d, base, form.width), widened(d, exponent, form.widths[1])
    is_real = d.either(_is_whole(d, exponent), d.either(d.invert(is_negative(d, base, 64)), d.is_infinite(base)))
    return _power(d, base, exponent, _is_odd(d, exponent, 64), is_real, form.width)


def whole_power(d: Domain[V], form: Form, base: V, exponent: V) -> Outcome[V]:
    double = d.to_float(exponent, form.widths[1], 64, True, FPRoundingMode.RTE)
    return power(d, Form([form.width, 64], form.results, form.rounding), base, double)


def positive_power(d: Domain[V], form: Form, base: V, exponent: V) -> Outcome[V]:
    width = form.width
    is_open = d.either(
        d.both(is_zero(d, exponent, width), d.either(is_zero(d, base, width), d.is_infinite(base))),
        d.both(_is(d, base, 1.0, width), d.is_infinite(exponent)),
    )
    has_none = d.either(is_open, d.either(is_negative(d, base, width), any_nan(d, base, exponent)))
    return Outcome([_unless(d, has_none, math.nan, power(d, form, d.magnitude(base), exponent).values[0], width)])


def root(d: Domain[V], form: Form, base: V, degree: V) -> Outcome[V]:
    base, degree = widened(d, base, form.width), d.to_float(degree, form.widths[1], 64, True, FPRoundingMode.RTE)
    is_odd = _is_odd(d, degree, 64)
    is_real = d.both(d.invert(is_zero(d, degree, 64)), d.either(is_odd, d.invert(is_negative(d, base, 64))))
    return _power(d, base, d.float_divide(d.real(1.0, 64), degree, 64), is_odd, is_real, form.width)


def gamma(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    width = form.width
    found = d.function("gamma", width, value)
    found = _unless(d, d.both(is_negative(d, value, width), _is_whole(d, value)), math.nan, found, width)
    is_pole = d.float_less(d.magnitude(value), d.real(_LEAST_NORMAL[width], width))
    return Outcome([d.select(is_pole, d.float_divide(d.real(1.0, width), value, width), found)])


def log_gamma(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    """With the sign of gamma, if the result has a place for it."""
    width, sign_width = form.width, form.results[-1]
    is_pole = d.both(d.float_at_most(value, d.real(0.0, width)), _is_whole(d, value))
    is_below = d.both(is_negative(d, value, width), _is_odd(d, d.whole(value, FPRoundingMode.RTN), width))
    sign = d.select(is_below, d.integer(-1, sign_width), d.integer(1, sign_width))
    found = _unless(d, is_pole, math.inf, d.function("lgamma", width, value), width)
    return Outcome([found, d.select(is_pole, d.integer(0, sign_width), sign)][: len(form.results)])


# Parts of a float


def round_away(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    width, whole = form.width, d.whole(value, FPRoundingMode.RTZ)
    is_far = d.float_at_most(d.real(0.5, width), d.magnitude(d.float_subtract(value, whole, width)))
    return Outcome([d.select(is_far, d.float_add(whole, d.copy_sign(d.real(1.0, width), value), width), whole)])


def fraction(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    width, floor = form.width, d.whole(value, FPRoundingMode.RTN)
    rest = d.float_subtract(value, floor, width)
    rest = _unless(d, _is(d, rest, 1.0, width), 1 - 2.0 ** -_PRECISION[width], rest, width)
    is_bare = d.either(d.is_infinite(value), is_zero(d, value, width))
    return Outcome([d.select(is_bare, d.copy_sign(d.real(0.0, width), value), rest), floor])


def split_exponent(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    (part, exponent), is_endless = floats.split_exponent(d, form, value).values, is_not_finite(d, value)
    return Outcome([d.select(is_endless, value, part), d.select(is_endless, d.integer(0, form.results[1]), exponent)])


def _binade(d: Domain[V], value: V, width: int) -> V:
    return d.subtract(d.exponent(value, width), d.integer(1, 64), 64)


def integer_exponent(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    most = largest(form.result, True)
    found = d.resize(_binade(d, value, form.width), 64, form.result, True)
    found = d.select(is_zero(d, value, form.width), d.integer(-most - 1, form.result), found)
    return Outcome([d.select(is_not_finite(d, value), d.integer(most, form.result), found)])


def float_exponent(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    found = d.to_float(_binade(d, value, form.width), 64, form.width, True, FPRoundingMode.RTE)
    found = _unless(d, is_zero(d, value, form.width), -math.inf, found, form.width)
    return Outcome([d.select(is_not_finite(d, value), d.magnitude(value), found)])


def next_after(d: Domain[V], form: Form, value: V, toward: V) -> Outcome[V]:
    width, one = form.width, d.integer(1, form.width)
    is_outward = d.same(d.float_less(toward, value), is_negative(d, value, width))
    found = d.from_bits(d.add(d.to_bits(value, width), d.select(is_outward, one, negated(d, one, width)), width), width)
    found = d.select(is_zero(d, value, width), d.copy_sign(d.from_bits(one, width), toward), found)
    found = d.select(d.float_equal(value, toward), toward, found)
    return Outcome([_unless(d, any_nan(d, value, toward), math.nan, found, width)])


def nearest_remainder(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    """With the low bits of the quotient, if the result has a place for them."""
    left, right, bits = widened(d, left, form.width), widened(d, right, form.width), form.results[-1]
    has_none = d.either(is_not_finite(d, left), d.either(is_zero(d, right, 64), d.is_nan(right)))
    found = [narrowed(d, _unless(d, has_none, math.nan, d.function("remainder", 64, left, right), 64), form.width)]
    if len(form.results) > 1:
        step = d.magnitude(right)
        part = d.float_remainder(d.magnitude(left), d.float_multiply(step, d.real(_QUOTIENTS, 64), 64), 64)
        rest = d.float_divide(d.function("remainder", 64, part, step), step, 64)
        count = d.whole(d.float_subtract(d.float_divide(part, step, 64), rest, 64), FPRoundingMode.RTE)
        low = d.bit_and(
            d.to_integer(_unless(d, has_none, 0.0, count, 64), 64, bits, True), d.integer(_QUOTIENTS - 1, bits)
        )
        found.append(d.select(d.same(is_negative(d, left, 64), is_negative(d, right, 64)), low, negated(d, low, bits)))
    return Outcome(found)


# Order


def excess(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    return Outcome(
        [_unless(d, d.float_at_most(left, right), 0.0, d.float_subtract(left, right, form.width), form.width)]
    )


def by_magnitude(is_greatest: bool, d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    [tied] = (floats.number_maximum if is_greatest else floats.number_minimum)(d, form, left, right).values
    one, other = (right, left) if is_greatest else (left, right)
    found = d.select(d.float_less(d.magnitude(right), d.magnitude(left)), other, tied)
    return Outcome([d.select(d.float_less(d.magnitude(left), d.magnitude(right)), one, found)])


def sign(d: Domain[V], form: Form, value: V) -> Outcome[V]:
    found = d.select(is_zero(d, value, form.width), value, d.copy_sign(d.real(1.0, form.width), value))
    return Outcome([_unless(d, d.is_nan(value), 0.0, found, form.width)])


def mix(d: Domain[V], form: Form, start: V, end: V, share: V) -> Outcome[V]:
    width = form.width
    found = d.float_add(start, d.float_multiply(d.float_subtract(end, start, width), share, width), width)
    return Outcome([found], d.either(is_negative(d, share, width), d.float_less(d.real(1.0, width), share)))


def to_integer(is_signed: bool, is_saturated: bool, d: Domain[V], form: Form, value: V) -> Outcome[V]:
    """In the rounding mode of the form."""
    outcome = floats.to_integer(is_signed, d, form, d.whole(value, form.rounding))
    if not is_saturated or outcome.undefined is None:
        return outcome
    most, width = largest(form.result, is_signed), form.result
    limit = d.select(is_negative(d, value, form.width), d.integer(~most, width), d.integer(most, width))
    return Outcome(
        [d.select(d.is_nan(value), d.integer(0, width), d.select(outcome.undefined, limit, *outcome.values))]
    )


# Whole vectors


def cross(d: Domain[V], form: Form, left: list[V], right: list[V]) -> Outcome[V]:
    return Outcome(vectors.cross(d, form, left, right).values + [d.real(0.0, form.width)] * (len(left) - 3))


def normalize(d: Domain[V], form: Form, vector: list[V]) -> Outcome[V]:
    """Zeros stay, and infinities outweigh all else."""
    zero, one = d.real(0.0, form.width), d.real(1.0, form.width)
    is_endless = reduce(d.either, map(d.is_infinite, vector))
    is_empty = reduce(d.both, [d.float_equal(part, zero) for part in vector])
    units = [
        d.select(d.is_infinite(part), d.copy_sign(one, part), d.float_multiply(zero, part, form.width))
        for part in vector
    ]
    scaled = [d.select(is_endless, unit, part) for unit, part in zip(units, vector, strict=True)]
    pairs = zip(vector, vectors.normalize(d, form, scaled).values, strict=True)
    return Outcome([d.select(is_empty, part, found) for part, found in pairs])

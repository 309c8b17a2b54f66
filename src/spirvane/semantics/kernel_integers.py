"""What the functions of OpenCL.std on integers mean, and the conversions that saturate."""

from __future__ import annotations

from functools import reduce

from spirvane.semantics.domain import Domain
from spirvane.semantics.integers import checked_sum, inverted, is_negative, largest, negated, product
from spirvane.semantics.meanings import Form, Outcome, V


def _limit(d: Domain[V], is_least: V, width: int, is_signed: bool) -> V:
    most = largest(width, is_signed)
    return d.select(is_least, d.integer(~most, width), d.integer(most, width))


def _is_below_zero(d: Domain[V], bits: V, width: int, is_signed: bool) -> V:
    return d.less(bits, d.integer(0, width), width, is_signed)


def distance(is_signed: bool, d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    difference = d.subtract(left, right, form.width)
    return Outcome(
        [d.select(d.less(left, right, form.width, is_signed), negated(d, difference, form.width), difference)]
    )


def saturating_sum(is_signed: bool, d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    total, overflows = checked_sum(d, left, right, form.width, is_signed)
    limit = _limit(d, _is_below_zero(d, right, form.width, is_signed), form.width, is_signed)
    return Outcome([d.select(overflows, limit, total)])


def saturating_difference(is_signed: bool, d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    width = form.width
    difference, is_less = d.subtract(left, right, width), d.less(left, right, width, is_signed)
    fits = d.same(is_less, _is_below_zero(d, difference, width, is_signed))
    return Outcome([d.select(fits, difference, _limit(d, is_less, width, is_signed))])


def saturating_product(is_signed: bool, d: Domain[V], form: Form, left: V, right: V, addend: V) -> Outcome[V]:
    width = form.width

    def extension(bits: V) -> V:
        return d.select(_is_below_zero(d, bits, width, is_signed), d.integer(-1, width), d.integer(0, width))

    low, high = product(d, left, right, width, (is_signed, is_signed))
    low, carries = checked_sum(d, low, addend, width, False)
    high = d.add(
        d.add(high, extension(addend), width), d.select(carries, d.integer(1, width), d.integer(0, width)), width
    )
    limit = _limit(d, _is_below_zero(d, high, width, is_signed), width, is_signed)
    return Outcome([d.select(d.equal(high, extension(low)), low, limit)])


def saturate(from_signed: bool, to_signed: bool, d: Domain[V], form: Form, bits: V) -> Outcome[V]:
    found, is_below = (
        d.resize(bits, form.width, form.result, from_signed),
        _is_below_zero(d, bits, form.width, from_signed),
    )
    is_kept = d.equal(d.resize(found, form.result, form.width, to_signed), bits)
    fits = d.both(is_kept, d.same(is_below, _is_below_zero(d, found, form.result, to_signed)))
    return Outcome([d.select(fits, found, _limit(d, is_below, form.result, to_signed))])


def mean(is_signed: bool, rounds_up: bool, d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    width = form.width
    half = d.shift_right(d.bit_xor(left, right), d.integer(1, width), width, is_signed)
    if rounds_up:
        return Outcome([d.subtract(d.bit_or(left, right), half, width)])
    return Outcome([d.add(d.bit_and(left, right), half, width)])


def high_product(is_signed: bool, d: Domain[V], form: Form, left: V, right: V, *addend: V) -> Outcome[V]:
    high = product(d, left, right, form.width, (is_signed, is_signed))[1]
    return Outcome([d.add(high, addend[0], form.width) if addend else high])


def short_product(is_signed: bool, d: Domain[V], form: Form, left: V, right: V, *addend: V) -> Outcome[V]:
    """Of factors that fit in 24 bits."""
    width, bias = form.width, d.integer((1 << 23) * is_signed, form.width)
    fit = [d.less(d.add(each, bias, width), d.integer(1 << 24, width), width, False) for each in (left, right)]
    found = d.multiply(left, right, width)
    return Outcome([d.add(found, addend[0], width) if addend else found], d.invert(d.both(*fit)))


def leading_zeros(d: Domain[V], form: Form, bits: V) -> Outcome[V]:
    return Outcome([d.subtract(d.integer(form.width, form.width), d.bit_length(bits, form.width), form.width)])


def rotate(d: Domain[V], form: Form, bits: V, count: V) -> Outcome[V]:
    width = form.width
    count = d.bit_and(count, d.integer(width - 1, width))
    wrapped = d.shift_right(bits, d.subtract(d.integer(width, width), count, width), width, False)
    return Outcome([d.bit_or(d.shift_left(bits, count, width), wrapped)])


def choose_bits(is_float: bool, d: Domain[V], form: Form, *operands: V) -> Outcome[V]:
    if_clear, if_set, mask = (d.to_bits(each, form.width) if is_float else each for each in operands)
    found = d.bit_or(d.bit_and(if_clear, inverted(d, mask, form.width)), d.bit_and(if_set, mask))
    return Outcome([d.from_bits(found, form.width) if is_float else found])


def choose(is_vector: bool, d: Domain[V], form: Form, if_false: V, if_true: V, condition: V) -> Outcome[V]:
    """In a vector only the highest bit counts."""
    width = form.widths[2]
    is_true = is_negative(d, condition, width) if is_vector else d.invert(d.equal(condition, d.integer(0, width)))
    return Outcome([d.select(is_true, if_true, if_false)])


def shuffle(d: Domain[V], form: Form, *operands: list[V]) -> Outcome[V]:
    """Of one or two vectors, by the last."""
    choices, width = [scalar for vector in operands[:-1] for scalar in vector], form.widths[-1]

    def pick(index: V) -> V:
        def keep(found: V, at: int) -> V:
            return d.select(d.equal(index, d.integer(at, width)), choices[at], found)

        return reduce(keep, range(1, len(choices)), choices[0])

    return Outcome([pick(d.bit_and(each, d.integer(len(choices) - 1, width))) for each in operands[-1]])

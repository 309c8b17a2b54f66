"""What the operations on integers mean. Each takes one scalar of each operand, unless it says `list`."""

from __future__ import annotations

from functools import reduce

from spirvane.semantics.domain import Domain
from spirvane.semantics.meanings import Form, Outcome, V


def largest(width: int, is_signed: bool) -> int:
    return (1 << (width - is_signed)) - 1


def is_negative(d: Domain[V], bits: V, width: int) -> V:
    return d.less(bits, d.integer(0, width), width, True)


def negated(d: Domain[V], bits: V, width: int) -> V:
    return d.subtract(d.integer(0, width), bits, width)


def inverted(d: Domain[V], bits: V, width: int) -> V:
    return d.bit_xor(bits, d.integer(-1, width))


def _exceeds(d: Domain[V], bits: V, limit: int, width: int) -> V:
    return d.less(d.integer(limit, width), bits, width, False)


def _as_bit(d: Domain[V], condition: V, width: int) -> V:
    return d.select(condition, d.integer(1, width), d.integer(0, width))


def _sign_fill(d: Domain[V], bits: V, width: int) -> V:
    return d.shift_right(bits, d.integer(width - 1, width), width, True)


# Arithmetic


def _cannot_divide(d: Domain[V], left: V, right: V, width: int, is_signed: bool) -> V:
    by_zero = d.equal(right, d.integer(0, width))
    if not is_signed:
        return by_zero
    overflows = d.both(d.equal(right, d.integer(-1, width)), d.equal(left, d.integer(1 << (width - 1), width)))
    return d.either(by_zero, overflows)


def divide(is_signed: bool, d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    quotient = d.divide(left, right, form.width, is_signed)
    return Outcome([quotient], _cannot_divide(d, left, right, form.width, is_signed))


def remainder(is_signed: bool, d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    rest = d.remainder(left, right, form.width, is_signed)
    return Outcome([rest], _cannot_divide(d, left, right, form.width, is_signed))


def modulo(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    return Outcome([d.modulo(left, right, form.width)], _cannot_divide(d, left, right, form.width, True))


def non_negative_remainder(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    width = form.width
    has_none = d.either(is_negative(d, left, width), d.less(right, d.integer(1, width), width, True))
    return Outcome([d.remainder(left, right, width, False)], has_none)


def add_carry(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    total = d.add(left, right, form.width)
    return Outcome([total, _as_bit(d, d.less(total, left, form.width, False), form.width)])


def subtract_borrow(d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    borrow = _as_bit(d, d.less(left, right, form.width, False), form.width)
    return Outcome([d.subtract(left, right, form.width), borrow])


def product(d: Domain[V], left: V, right: V, width: int, signs: tuple[bool, bool]) -> list[V]:
    """Both halves. Read as unsigned, a negative factor is too large by 2 ** width."""
    high = d.multiply_high(left, right, width)
    for is_signed, factor, other in ((signs[0], left, right), (signs[1], right, left)):
        if is_signed:
            high = d.subtract(high, d.bit_and(_sign_fill(d, factor, width), other), width)
    return [d.multiply(left, right, width), high]


def multiply_extended(is_signed: bool, d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    return Outcome(product(d, left, right, form.width, (is_signed, is_signed)))


def absolute(d: Domain[V], form: Form, bits: V) -> Outcome[V]:
    return Outcome([d.select(is_negative(d, bits, form.width), negated(d, bits, form.width), bits)])


def sign(d: Domain[V], form: Form, bits: V) -> Outcome[V]:
    is_positive = _as_bit(d, _exceeds(d, bits, 0, form.width), form.width)
    return Outcome([d.select(is_negative(d, bits, form.width), d.integer(-1, form.width), is_positive)])


# Order


def minimum(is_signed: bool, d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    return Outcome([d.select(d.less(right, left, form.width, is_signed), right, left)])


def maximum(is_signed: bool, d: Domain[V], form: Form, left: V, right: V) -> Outcome[V]:
    return Outcome([d.select(d.less(left, right, form.width, is_signed), right, left)])


def clamp(is_signed: bool, d: Domain[V], form: Form, bits: V, low: V, high: V) -> Outcome[V]:
    [raised] = maximum(is_signed, d, form, bits, low).values
    return Outcome(minimum(is_signed, d, form, raised, high).values, d.less(high, low, form.width, is_signed))


def ranked(rank: int, is_signed: bool, d: Domain[V], form: Form, *three: V) -> Outcome[V]:
    """The least, the middle or the greatest."""
    row = list(three)
    for at in (0, 1, 0):
        exchange(d, row, at, d.less(row[at + 1], row[at], form.width, is_signed))
    return Outcome([row[rank]])


def exchange(d: Domain[V], row: list[V], at: int, condition: V) -> None:
    """One step of a sort: with the next, if the condition holds."""
    row[at], row[at + 1] = d.select(condition, row[at + 1], row[at]), d.select(condition, row[at], row[at + 1])


# Bits


def shift_left(d: Domain[V], form: Form, bits: V, count: V) -> Outcome[V]:
    shifted = d.shift_left(bits, d.resize(count, form.widths[1], form.width, False), form.width)
    return Outcome([shifted], _exceeds(d, count, form.width - 1, form.widths[1]))


def shift_right(is_signed: bool, d: Domain[V], form: Form, bits: V, count: V) -> Outcome[V]:
    shifted = d.shift_right(bits, d.resize(count, form.widths[1], form.width, False), form.width, is_signed)
    return Outcome([shifted], _exceeds(d, count, form.width - 1, form.widths[1]))


def _field(d: Domain[V], form: Form, offset: V, count: V) -> tuple[V, V, V]:
    """The last two operands in the width of the first, and whether the field that they name sticks out."""
    width, (offset_width, count_width) = form.width, form.widths[-2:]
    is_far = d.either(_exceeds(d, offset, width, offset_width), _exceeds(d, count, width, count_width))
    offset, count = d.resize(offset, offset_width, width, False), d.resize(count, count_width, width, False)
    return offset, count, d.either(is_far, _exceeds(d, d.add(offset, count, width), width, width))


def _low_ones(d: Domain[V], count: V, width: int) -> V:
    return d.subtract(d.shift_left(d.integer(1, width), count, width), d.integer(1, width), width)


def insert_field(d: Domain[V], form: Form, base: V, field: V, offset: V, count: V) -> Outcome[V]:
    offset, count, sticks_out = _field(d, form, offset, count)
    mask = d.shift_left(_low_ones(d, count, form.width), offset, form.width)
    placed = d.bit_and(d.shift_left(field, offset, form.width), mask)
    return Outcome([d.bit_or(d.bit_and(base, inverted(d, mask, form.width)), placed)], sticks_out)


def extract_field(is_signed: bool, d: Domain[V], form: Form, base: V, offset: V, count: V) -> Outcome[V]:
    width = form.width
    offset, count, sticks_out = _field(d, form, offset, count)
    field = d.bit_and(d.shift_right(base, offset, width, False), _low_ones(d, count, width))
    if is_signed:
        top = d.shift_left(d.integer(1, width), d.subtract(count, d.integer(1, width), width), width)
        field = d.subtract(d.bit_xor(field, top), top, width)
    return Outcome([field], sticks_out)


def count_ones(d: Domain[V], form: Form, bits: V) -> Outcome[V]:
    return Outcome([d.resize(d.count_ones(bits, form.width), form.width, form.result, False)])


def highest_bit(is_signed: bool, d: Domain[V], form: Form, bits: V) -> Outcome[V]:
    """The highest that differs from the sign, or -1."""
    if is_signed:
        bits = d.bit_xor(bits, _sign_fill(d, bits, form.width))
    length = d.resize(d.bit_length(bits, form.width), form.width, form.result, False)
    return Outcome([d.subtract(length, d.integer(1, form.result), form.result)])


def lowest_bit(d: Domain[V], form: Form, bits: V) -> Outcome[V]:
    return highest_bit(False, d, form, d.bit_and(bits, negated(d, bits, form.width)))


def regroup(d: Domain[V], parts: list[V], source: int, target: int) -> list[V]:
    """The parts joined into one wider integer, or one part split into narrower ones. The first is the lowest."""
    if source > target:
        shifted = [d.shift_right(parts[0], d.integer(at, source), source, False) for at in range(0, source, target)]
        return [d.resize(part, source, target, False) for part in shifted]
    joined = d.resize(parts[0], source, target, False)
    for at in range(1, len(parts)):
        wide = d.resize(parts[at], source, target, False)
        joined = d.bit_or(joined, d.shift_left(wide, d.integer(at * source, target), target))
    return [joined]


# Dot products


def checked_sum(d: Domain[V], left: V, right: V, width: int, is_signed: bool) -> tuple[V, V]:
    """With whether it overflows."""
    total = d.add(left, right, width)
    has_fallen = d.less(total, left, width, is_signed)
    return total, d.invert(d.same(has_fallen, is_negative(d, right, width))) if is_signed else has_fallen


def _factors(d: Domain[V], form: Form, vector: list[V], is_signed: bool) -> list[V]:
    """In the width of the result. A scalar holds four bytes."""
    parts, width = (regroup(d, vector, 32, 8), 8) if len(vector) == 1 else (vector, form.width)
    return [d.resize(part, width, form.result, is_signed) for part in parts]


def dot(signs: tuple[bool, bool], d: Domain[V], form: Form, left: list[V], right: list[V]) -> Outcome[V]:
    pairs = zip(_factors(d, form, left, signs[0]), _factors(d, form, right, signs[1]), strict=True)
    terms = [d.multiply(one, other, form.result) for one, other in pairs]
    return Outcome([reduce(lambda total, term: d.add(total, term, form.result), terms)])


def saturating_dot(
    signs: tuple[bool, bool], d: Domain[V], form: Form, left: list[V], right: list[V], addend: list[V]
) -> Outcome[V]:
    """Only the last addition saturates. If any other step overflows, there is no result."""
    width, is_signed = form.result, signs[0]
    total = zero = d.integer(0, width)
    faults = []
    for one, other in zip(_factors(d, form, left, signs[0]), _factors(d, form, right, signs[1]), strict=True):
        low, high = product(d, one, other, width, signs)
        total, overflows = checked_sum(d, total, low, width, is_signed)
        faults += [overflows, d.invert(d.equal(high, _sign_fill(d, low, width) if is_signed else zero))]
    limit = d.integer(-1, width)
    if is_signed:
        limit = d.bit_xor(_sign_fill(d, total, width), d.integer((1 << (width - 1)) - 1, width))
    total, overflows = checked_sum(d, total, addend[0], width, is_signed)
    return Outcome([d.select(overflows, limit, total)], reduce(d.either, faults))

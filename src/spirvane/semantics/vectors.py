"""What the operations on whole vectors and matrices mean. Each takes the list of scalars of each operand."""

from __future__ import annotations

import math
from functools import reduce

from spirvane.grammar.enums import FPRoundingMode
from spirvane.semantics.domain import Domain
from spirvane.semantics.floats import (
    any_nan,
    clamped,
    greater,
    is_negative,
    is_not_finite,
    is_zero,
    narrowed,
    widened,
)
from spirvane.semantics.integers import regroup
from spirvane.semantics.meanings import Form, Outcome, V


def _doubles(d: Domain[V], values: list[V], width: int) -> list[V]:
    return [widened(d, value, width) for value in values]


def _rounded(d: Domain[V], form: Form, doubles: list[V], undefined: V | None = None) -> Outcome[V]:
    return Outcome([narrowed(d, double, form.result) for double in doubles], undefined)


# Geometry


def dot(d: Domain[V], form: Form, left: list[V], right: list[V]) -> Outcome[V]:
    """Each step is rounded, so the result is that of the same sum written out in scalars."""
    width = form.width
    total = d.float_multiply(left[0], right[0], width)
    for at in range(1, len(left)):
        total = d.float_add(total, d.float_multiply(left[at], right[at], width), width)
    return Outcome([total])


def _norm(d: Domain[V], form: Form, doubles: list[V]) -> V:
    """Only the squares of what were doubles all along can overflow or vanish."""
    if form.width == 64:
        return d.function("hypot", 64, *doubles)
    squares = [d.float_multiply(part, part, 64) for part in doubles]
    return d.square_root(reduce(lambda total, square: d.float_add(total, square, 64), squares), 64)


def length(d: Domain[V], form: Form, vector: list[V]) -> Outcome[V]:
    return _rounded(d, form, [_norm(d, form, _doubles(d, vector, form.width))])


def distance(d: Domain[V], form: Form, start: list[V], end: list[V]) -> Outcome[V]:
    pairs = zip(_doubles(d, start, form.width), _doubles(d, end, form.width), strict=True)
    return _rounded(d, form, [_norm(d, form, [d.float_subtract(one, other, 64) for one, other in pairs])])


def normalize(d: Domain[V], form: Form, vector: list[V]) -> Outcome[V]:
    vector = _doubles(d, vector, form.width)
    size = _norm(d, form, vector)
    return _rounded(d, form, [d.float_divide(part, size, 64) for part in vector])


def _product_difference(d: Domain[V], one: V, by: V, other: V, other_by: V) -> V:
    return d.float_subtract(d.float_multiply(one, by, 64), d.float_multiply(other, other_by, 64), 64)


def cross(d: Domain[V], form: Form, left: list[V], right: list[V]) -> Outcome[V]:
    left, right = _doubles(d, left, form.width), _doubles(d, right, form.width)
    axes = ((1, 2), (2, 0), (0, 1))
    return _rounded(d, form, [_product_difference(d, left[y], right[z], right[y], left[z]) for y, z in axes])


def face_forward(d: Domain[V], form: Form, normal: list[V], incident: list[V], reference: list[V]) -> Outcome[V]:
    is_facing = is_negative(d, dot(d, form, reference, incident).values[0], form.width)
    return Outcome([d.select(is_facing, part, d.negate(part)) for part in normal])


def reflect(d: Domain[V], form: Form, incident: list[V], normal: list[V]) -> Outcome[V]:
    twice = d.float_multiply(d.real(2.0, 64), widened(d, dot(d, form, normal, incident).values[0], form.width), 64)
    pairs = zip(_doubles(d, incident, form.width), _doubles(d, normal, form.width), strict=True)
    return _rounded(d, form, [d.float_subtract(ray, d.float_multiply(twice, up, 64), 64) for ray, up in pairs])


def refract(d: Domain[V], form: Form, incident: list[V], normal: list[V], ratios: list[V]) -> Outcome[V]:
    one, ratio = d.real(1.0, 64), widened(d, ratios[0], form.widths[2])
    cosine = widened(d, dot(d, form, normal, incident).values[0], form.width)
    sine_squared = d.float_subtract(one, d.float_multiply(cosine, cosine, 64), 64)
    square = d.float_subtract(one, d.float_multiply(d.float_multiply(ratio, ratio, 64), sine_squared, 64), 64)
    bend = d.float_add(d.float_multiply(ratio, cosine, 64), d.square_root(square, 64), 64)
    pairs = zip(_doubles(d, incident, form.width), _doubles(d, normal, form.width), strict=True)
    is_trapped, zero = is_negative(d, square, 64), d.real(0.0, 64)
    bent = [_product_difference(d, ratio, ray, bend, up) for ray, up in pairs]
    return _rounded(d, form, [d.select(is_trapped, zero, part) for part in bent])


# Matrices


def _cofactor(d: Domain[V], matrix: list[V], column: int, row: int) -> V:
    size = math.isqrt(len(matrix))
    minor = _determinant(d, [part for at, part in enumerate(matrix) if at // size != column and at % size != row])
    return d.negate(minor) if (column + row) % 2 else minor


def _determinant(d: Domain[V], matrix: list[V]) -> V:
    if len(matrix) == 1:
        return matrix[0]
    total = d.real(0.0, 64)
    for row in range(math.isqrt(len(matrix))):
        total = d.float_add(total, d.float_multiply(matrix[row], _cofactor(d, matrix, 0, row), 64), 64)
    return total


def determinant(d: Domain[V], form: Form, matrix: list[V]) -> Outcome[V]:
    return _rounded(d, form, [_determinant(d, _doubles(d, matrix, form.width))])


def inverse(d: Domain[V], form: Form, matrix: list[V]) -> Outcome[V]:
    matrix = _doubles(d, matrix, form.width)
    places, divisor = range(math.isqrt(len(matrix))), _determinant(d, matrix)
    found = [d.float_divide(_cofactor(d, matrix, row, column), divisor, 64) for column in places for row in places]
    return _rounded(d, form, found, is_zero(d, divisor, 64))


# Moving bits


def select(d: Domain[V], form: Form, condition: list[V], if_true: list[V], if_false: list[V]) -> Outcome[V]:
    """Of one scalar."""
    return Outcome([d.select(condition[0], if_true[0], if_false[0])])


def copy(d: Domain[V], form: Form, scalars: list[V]) -> Outcome[V]:
    return Outcome(scalars)


def bitcast(from_float: bool, to_float: bool, d: Domain[V], form: Form, parts: list[V]) -> Outcome[V]:
    """Of one scalar, or of those that make one."""
    bits = [d.to_bits(part, form.width) for part in parts] if from_float else parts
    if form.width != form.result:
        bits = regroup(d, bits, form.width, form.result)
    return Outcome([d.from_bits(part, form.result) for part in bits] if to_float else bits)


# Packing


def _largest(d: Domain[V], width: int, is_signed: bool) -> V:
    return d.real(float((1 << (width - is_signed)) - 1), 32)


def pack_normalized(is_signed: bool, d: Domain[V], form: Form, vector: list[V]) -> Outcome[V]:
    width, low, high = 32 // len(vector), d.real(-1.0 if is_signed else 0.0, 32), d.real(1.0, 32)
    scaled = [d.float_multiply(clamped(d, part, low, high), _largest(d, width, is_signed), 32) for part in vector]
    parts = [d.to_integer(d.whole(part, FPRoundingMode.RTE), 32, width, is_signed) for part in scaled]
    return Outcome(regroup(d, parts, width, 32), any_nan(d, *vector))


def unpack_normalized(is_signed: bool, width: int, d: Domain[V], form: Form, packed: list[V]) -> Outcome[V]:
    parts = [d.to_float(part, width, 32, is_signed, FPRoundingMode.RTE) for part in regroup(d, packed, 32, width)]
    largest, low = _largest(d, width, is_signed), d.real(-1.0, 32)
    return Outcome([greater(d, d.float_divide(part, largest, 32), low) for part in parts])


def pack_halves(d: Domain[V], form: Form, vector: list[V]) -> Outcome[V]:
    return Outcome(regroup(d, [d.to_bits(d.convert(part, 32, 16, FPRoundingMode.RTE), 16) for part in vector], 16, 32))


def unpack_halves(d: Domain[V], form: Form, packed: list[V]) -> Outcome[V]:
    halves = [d.from_bits(part, 16) for part in regroup(d, packed, 32, 16)]
    return Outcome([d.convert(half, 16, 32, FPRoundingMode.RTE) for half in halves])


def pack_double(d: Domain[V], form: Form, vector: list[V]) -> Outcome[V]:
    [double] = bitcast(False, True, d, form, vector).values
    return Outcome([double], is_not_finite(d, double))

"""Operations on whole vectors and matrices. As in scalars.py, the caller wraps or rounds the results."""

from __future__ import annotations

import math

from spirvane.grammar import op
from spirvane.ir.constants import to_signed
from spirvane.ir.types import Type
from spirvane.semantics.scalars import divide
from spirvane.semantics.values import Scalar, Value, float_bits, float_from_bits, rounded


def product_terms(opcode: int, left: Type, right: Type) -> list[list[tuple[int, int]]]:
    """For each scalar of a product, the places in the two operands of the factors of each term."""
    if opcode == op.OUTER_PRODUCT:
        rows, inner, columns = left.count, 1, right.count
    else:
        rows, inner = left.element.count if left.is_matrix else 1, left.count
        columns = right.count if right.is_matrix else 1
    return [
        [(term * rows + row, column * inner + term) for term in range(inner)]
        for column in range(columns)
        for row in range(rows)
    ]


def dot(left: Value, right: Value, width: int) -> float:
    """Each step is rounded, so the result is that of the same sum written out in scalars."""
    total = rounded(left[0] * right[0], width)
    for index in range(1, len(left)):
        total = rounded(total + rounded(left[index] * right[index], width), width)
    return total


def length(vector: Value) -> float:
    return math.hypot(*vector)


def normalize(vector: Value) -> list[float]:
    size = length(vector)
    return [divide(part, size) for part in vector]


def cross(left: Value, right: Value) -> list[float]:
    return [left[one] * right[other] - right[one] * left[other] for one, other in ((1, 2), (2, 0), (0, 1))]


def face_forward(normal: Value, incident: Value, reference: Value, width: int) -> list[float]:
    return list(normal) if dot(reference, incident, width) < 0 else [-part for part in normal]


def reflect(incident: Value, normal: Value, width: int) -> list[float]:
    twice = 2.0 * dot(normal, incident, width)
    return [incident[index] - twice * normal[index] for index in range(len(normal))]


def refract(incident: Value, normal: Value, ratios: Value, width: int) -> list[float]:
    ratio: float = ratios[0]
    cosine = dot(normal, incident, width)
    square = 1.0 - ratio * ratio * (1.0 - cosine * cosine)
    if square < 0:
        return [0.0] * len(normal)
    return [ratio * incident[at] - (ratio * cosine + math.sqrt(square)) * normal[at] for at in range(len(normal))]


def _cofactor(matrix: Value, column: int, row: int) -> float:
    size = math.isqrt(len(matrix))
    minor = [matrix[at] for at in range(len(matrix)) if at // size != column and at % size != row]
    return -determinant(minor) if (column + row) % 2 else determinant(minor)


def determinant(matrix: Value) -> float:
    if len(matrix) == 1:
        return float(matrix[0])
    total = 0.0
    for row in range(math.isqrt(len(matrix))):
        total += matrix[row] * _cofactor(matrix, 0, row)
    return total


def inverse(matrix: Value) -> list[float]:
    size, divisor = math.isqrt(len(matrix)), determinant(matrix)
    return [_cofactor(matrix, row, column) / divisor for column in range(size) for row in range(size)]


def join_bits(parts: Value, width: int) -> int:
    """The first part is the lowest."""
    bits = 0
    for index, part in enumerate(parts):
        bits |= (part & ((1 << width) - 1)) << (index * width)
    return bits


def split_bits(bits: int, width: int, count: int) -> list[int]:
    return [bits >> (index * width) & ((1 << width) - 1) for index in range(count)]


def pack_normalized(is_signed: bool, vector: Value) -> list[int]:
    width = 32 // len(vector)
    largest, low = (1 << (width - int(is_signed))) - 1, -1.0 if is_signed else 0.0
    return [join_bits([round(rounded(min(max(part, low), 1.0) * largest, 32)) for part in vector], width)]


def unpack_normalized(is_signed: bool, count: int, packed: Value) -> list[float]:
    width = 32 // count
    largest, parts = (1 << (width - int(is_signed))) - 1, split_bits(packed[0], width, count)
    return [max((to_signed(part, width) if is_signed else part) / largest, -1.0) for part in parts]


def pack_halves(vector: Value) -> list[int]:
    return [join_bits([float_bits(rounded(part, 16), 16) for part in vector], 16)]


def unpack_halves(packed: Value) -> list[float]:
    return [float_from_bits(part, 16) for part in split_bits(packed[0], 16, 2)]


def pack_double(vector: Value) -> list[float] | None:
    value = float_from_bits(join_bits(vector, 32), 64)
    return [value] if math.isfinite(value) else None


def integer_dot(signs: str, left: Value, right: Value, addend: Value, width: int, result_width: int) -> Scalar:
    """`signs` has "s" or "u" for each factor. A scalar factor holds four bytes. With an addend, it saturates."""
    if len(left) == 1:
        left, right, width = split_bits(left[0], 8, 4), split_bits(right[0], 8, 4), 8
    total = 0
    for index in range(len(left)):
        one = to_signed(left[index], width) if signs[0] == "s" else left[index]
        total += one * (to_signed(right[index], width) if signs[1] == "s" else right[index])
    if not addend:
        return [total]
    low = -(1 << (result_width - 1)) if signs[0] == "s" else 0
    high = low + (1 << result_width) - 1
    if not low <= total <= high:
        return None  # Only the last addition saturates.
    return [min(max(total + (to_signed(addend[0], result_width) if low else addend[0]), low), high)]

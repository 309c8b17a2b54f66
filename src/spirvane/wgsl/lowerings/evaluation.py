"""Say whether WGSL is sure to accept an operation on constants, which it evaluates when it compiles."""

from __future__ import annotations

import math
from typing import Final

from spirvane.wgsl.ir import Node
from spirvane.wgsl.literals import bits_of, number_of
from spirvane.wgsl.types import F32, I32, U32, VECTOR, Type

_SMALLEST: Final = 1e-30  # Well within the normal numbers, whatever a compiler's rounding.
_LARGEST: Final = 1e30
_BOUNDED: Final = ("sin", "cos", "atan", "tanh", "fract", "radians", "saturate")  # Defined everywhere, and not large.


def numbers_of(constant: Node) -> list[float]:
    """The lanes of a scalar or vector, and [] for anything else."""
    return [number_of(constant.type.scalar, bits) for bits in constant.lane_bits()]


def is_accepted(node: Node, known: dict[Node, list[float]]) -> bool:
    """`known` has the lanes of earlier results, and gets this one's if every compiler finds the same."""
    operands = []
    for argument in node.arguments:
        lanes = numbers_of(argument) if argument.is_constant else known.get(argument, [])
        if not lanes or not all(_fits(argument.type.scalar, lane) for lane in lanes):
            return False
        operands.append(lanes)
    op, scalar = node.op, node.type.scalar
    if node.type.kind > VECTOR or not _fits(scalar, 0.0):
        return False
    if op in _BOUNDED or (op == "bitcast" and scalar is not F32):
        return True
    if op == "bitcast":
        return all(_fits(F32, number_of(F32, _bits(U32, lane))) for lane in operands[0])
    left, right = operands[0], operands[-1]
    results = [_result(op, scalar, left[at % len(left)], right[at % len(right)]) for at in range(node.type.lanes)]
    if not all(_fits(scalar, result) for result in results):
        return False
    is_exact = op not in ("div", "mod", "sqrt") and all(
        number_of(scalar, _bits(scalar, each)) == each for each in results
    )
    if is_exact:
        known[node] = results
    return True


def _bits(scalar: Type, number: float) -> int:
    return bits_of(scalar, number) & 0xFFFFFFFF


def _fits(scalar: Type, number: float) -> bool:
    if scalar is F32:
        return number == 0 or _SMALLEST < abs(number) < _LARGEST
    return -(1 << 31) < number < 1 << 31 if scalar is I32 else scalar is U32 and 0 <= number < 1 << 32


def _result(op: str, scalar: Type, left: float, right: float) -> float:
    """Of one lane. NaN if it has none, or if the operation is not one of these."""
    if op == "add" or op == "sub":
        return left + right if op == "add" else left - right
    if op == "mul":
        return left * right
    if (op == "div" or op == "mod") and right != 0 and abs(left / right) < _LARGEST:
        return left / right if op == "div" else math.fmod(left, right)
    if (op == "shl" or op == "shr") and right < 32:
        return float(int(left) << int(right) if op == "shl" else int(left) >> int(right))
    if op == "neg" or op == "abs":
        return -left if op == "neg" else abs(left)
    if op == "convert" and (scalar is F32 or abs(left) < 1 << 24):
        return left if scalar is F32 or left == int(left) else math.nan
    if op in ("round", "floor", "ceil", "trunc") and left == int(left):
        return left
    return math.sqrt(left) if op == "sqrt" and left >= 0 else math.nan

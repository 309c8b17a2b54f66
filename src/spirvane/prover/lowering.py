"""Terms as z3's expressions, either roughly or exactly.

Roughly, arithmetic on floats and products and quotients of two variables are functions of which little is known. What
is true then is true exactly too, and far quicker to show. Transcendental functions and the remainders of floats are
always left so.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from functools import reduce
from typing import Any, Final, final

import z3

from spirvane.grammar.enums import FPRoundingMode
from spirvane.prover.logic import BOOL, Logic, Term, reached
from spirvane.prover.terms import COMPUTED, float_operands, is_commutative
from spirvane.semantics.values import float_bits

Expression = Any

_FORMATS: Final = {16: (5, 11), 32: (8, 24), 64: (11, 53)}  # Bits of exponent and of precision.
_WIDE_EXPONENT: Final = 15  # Bits of one with which no float is subnormal, nor overflows when it is scaled.
_WIDE_BIAS: Final = (1 << (_WIDE_EXPONENT - 1)) - 1
_FARTHEST_SCALE: Final = 4096
_MODES: Final = {
    FPRoundingMode.RTE: z3.RNE, FPRoundingMode.RTZ: z3.RTZ, FPRoundingMode.RTP: z3.RTP, FPRoundingMode.RTN: z3.RTN,
}  # fmt: skip
_COSTLY: Final = ("multiply", "multiply_high", "divide", "remainder", "modulo")
_NEVER_EXACT: Final = ("function", "float_remainder", "float_modulo")


def _top(bits: Expression) -> int:
    return 1 << (int(bits.size()) - 1)


def _size(bits: Expression) -> Expression:
    """Of a float: all but its sign, which orders as its magnitude does."""
    return z3.Extract(bits.size() - 2, 0, bits)


def _is_nan(bits: Expression) -> Expression:
    return z3.UGT(_size(bits), float_bits(math.inf, bits.size()))


def _nan(width: int, context: Any) -> Expression:
    return z3.BitVecVal(float_bits(math.nan, width), width, context)


def _quiet(bits: Expression) -> Expression:
    return z3.If(_is_nan(bits), _nan(bits.size(), bits.ctx), bits)


def _compared(left: Expression, right: Expression, if_zeros: bool, relation: Callable[..., Expression]) -> Expression:
    ranks = [z3.If(bits < 0, ~bits, bits ^ _top(bits)) for bits in (left, right)]
    found = z3.If(_size(left) | _size(right) == 0, z3.BoolVal(if_zeros, left.ctx), relation(*ranks))
    return z3.And(z3.Not(_is_nan(left)), z3.Not(_is_nan(right)), found)


def _resize(bits: Expression, source: int, target: int, is_signed: bool) -> Expression:
    if target < source:
        return z3.Extract(target - 1, 0, bits)
    return (z3.SignExt if is_signed else z3.ZeroExt)(target - source, bits)


def _bit_length(bits: Expression, width: int) -> Expression:
    found = z3.BitVecVal(0, width, bits.ctx)
    for place in range(width):
        found = z3.If(z3.Extract(place, place, bits) == 1, z3.BitVecVal(place + 1, width, bits.ctx), found)
    return found


# Each takes a term's operands, and then its detail.
_ON_BITS: Final[dict[str, Callable[..., Expression]]] = {
    "invert": z3.Not,
    "both": z3.And,
    "same": lambda x, y: x == y,
    "select": z3.If,
    "add": lambda x, y, width: x + y,
    "multiply": lambda x, y, width: x * y,
    "multiply_high": lambda x, y, width: z3.Extract(2 * width - 1, width, z3.ZeroExt(width, x) * z3.ZeroExt(width, y)),
    "divide": lambda x, y, width, is_signed: x / y if is_signed else z3.UDiv(x, y),
    "remainder": lambda x, y, width, is_signed: z3.SRem(x, y) if is_signed else z3.URem(x, y),
    "modulo": lambda x, y, width: x % y,
    "bit_and": lambda x, y: x & y,
    "bit_or": lambda x, y: x | y,
    "bit_xor": lambda x, y: x ^ y,
    "shift_left": lambda x, count, width: x << count,
    "shift_right": lambda x, count, width, is_signed: x >> count if is_signed else z3.LShR(x, count),
    "count_ones": lambda x, width: reduce(lambda total, at: total + (z3.LShR(x, at) & 1), range(1, width), x & 1),
    "bit_length": _bit_length,
    "reverse": lambda x, width: z3.Concat(*(z3.Extract(at, at, x) for at in range(width))),
    "resize": _resize,
    "equal": lambda x, y: x == y,
    "less": lambda x, y, width, is_signed: x < y if is_signed else z3.ULT(x, y),
    "quiet": _quiet,
    "negate": lambda x: z3.If(_is_nan(x), _nan(x.size(), x.ctx), x ^ _top(x)),
    "magnitude": lambda x: _quiet(z3.ZeroExt(1, _size(x))),
    "copy_sign": lambda x, sign: _quiet(z3.ZeroExt(1, _size(x)) | sign & _top(x)),
    "float_equal": lambda x, y: _compared(x, y, True, lambda one, other: one == other),
    "float_less": lambda x, y: _compared(x, y, False, z3.ULT),
    "float_at_most": lambda x, y: _compared(x, y, True, z3.ULE),
    "is_nan": _is_nan,
    "is_infinite": lambda x: _size(x) == float_bits(math.inf, x.size()),
}


def is_rough(term: Term) -> bool:
    """Whether an exact lowering says more about it than a rough one."""
    if term.kind in _COSTLY:
        return not term.parts[-1].is_constant
    return term.kind not in _ON_BITS and term.kind not in ("constant", "unknown", *_NEVER_EXACT)


@final
class Lowering:
    def __init__(self, logic: Logic, context: Any, is_exact: bool) -> None:
        self._logic = logic
        self._context = context
        self._is_exact = is_exact
        self._lowered: dict[Term, Expression] = {}
        self._floats: dict[Term, Expression] = {}
        self._functions: dict[Hashable, Any] = {}

    def lower(self, root: Term) -> Expression:
        for term in reached([root], self._lowered):
            self._logic.spend(32)
            self._lowered[term] = self._build(term, [self._lowered[operand] for operand in term.parts])
        return self._lowered[root]

    def _build(self, term: Term, operands: list[Expression]) -> Expression:
        if term.is_constant and term.width == BOOL:
            return z3.BoolVal(bool(term.detail), self._context)
        if term.is_constant:
            return z3.BitVecVal(term.detail, term.width, self._context)
        if term.kind == "unknown":
            return self._apply(term, operands)
        if term.kind in _NEVER_EXACT or (not self._is_exact and is_rough(term)):
            return self._roughly(term, operands)
        if term.kind in _ON_BITS:
            return _ON_BITS[term.kind](*operands, *term.detail or ())
        found = self._exactly(term)
        if term.kind not in COMPUTED:
            return found
        self._floats[term] = found
        return z3.If(z3.fpIsNaN(found, self._context), _nan(term.width, self._context), self._bits(found))

    def _apply(self, term: Term, operands: list[Expression]) -> Expression:
        widths = (*(operand.width for operand in term.parts), term.width)
        key = (term.kind, term.detail, widths)
        if key not in self._functions:
            sorts = [z3.BitVecSort(width, self._context) if width else z3.BoolSort(self._context) for width in widths]
            self._functions[key] = z3.Function(f"f{len(self._functions)}", *sorts)
        return self._functions[key](*operands)

    def _roughly(self, term: Term, operands: list[Expression]) -> Expression:
        for at, operand in enumerate(term.parts[: float_operands(term)]):
            operands[at] = operands[at] if operand.kind in COMPUTED else _quiet(operands[at])
        if is_commutative(term):
            one, other = operands[:2]
            operands[:2] = z3.If(z3.ULT(one, other), one, other), z3.If(z3.ULT(one, other), other, one)
        found = self._apply(term, operands)
        return _quiet(found) if term.kind in COMPUTED else found

    def _sort(self, width: int, exponent: int = 0) -> Any:
        own, precision = _FORMATS[width]
        return z3.FPSort(exponent or own, precision, self._context)

    def _float(self, term: Term) -> Expression:
        if term not in self._floats:
            self._floats[term] = z3.fpBVToFP(self._lowered[term], self._sort(term.width), self._context)
        return self._floats[term]

    def _bits(self, value: Expression) -> Expression:
        return z3.fpToIEEEBV(value, self._context)

    def _exactly(self, term: Term) -> Expression:
        context, kind, first = self._context, term.kind, term.parts[0]
        mode = _MODES[term.detail[-1] if kind in ("whole", "convert", "to_float") else FPRoundingMode.RTE](context)
        if kind == "to_float":
            _, _, is_signed, _ = term.detail
            convert = z3.fpSignedToFP if is_signed else z3.fpUnsignedToFP
            return convert(mode, self._lowered[first], self._sort(term.width), context)
        value = self._float(first)
        if kind == "to_integer":
            convert = z3.fpToSBV if term.detail[-1] else z3.fpToUBV
            return convert(z3.RTZ(context), value, z3.BitVecSort(term.width, context), context)
        if kind == "convert":
            return z3.fpFPToFP(mode, value, self._sort(term.width), context)
        if kind in ("exponent", "scale"):
            wide = z3.fpFPToFP(mode, value, self._sort(first.width, _WIDE_EXPONENT), context)
            return self._exponent(wide) if kind == "exponent" else self._scale(wide, term, mode)
        operation = {
            "float_add": z3.fpAdd, "float_multiply": z3.fpMul, "float_divide": z3.fpDiv, "multiply_add": z3.fpFMA,
            "square_root": z3.fpSqrt, "whole": z3.fpRoundToIntegral,
        }[kind]  # fmt: skip
        return operation(mode, *map(self._float, term.parts), context)

    def _exponent(self, wide: Expression) -> Expression:
        field = z3.Extract(wide.sbits() + _WIDE_EXPONENT - 2, wide.sbits() - 1, self._bits(wide))
        found = z3.ZeroExt(64 - _WIDE_EXPONENT, field) - (_WIDE_BIAS - 1)
        return z3.If(field == 0, z3.BitVecVal(0, 64, self._context), found)

    def _scale(self, wide: Expression, term: Term, mode: Any) -> Expression:
        context, power = self._context, self._lowered[term.parts[-1]]
        farthest = z3.BitVecVal(_FARTHEST_SCALE, 64, context)
        power = z3.If(power > farthest, farthest, z3.If(power < -farthest, -farthest, power))
        field = z3.Extract(_WIDE_EXPONENT, 0, power + _WIDE_BIAS)  # With the sign, which is clear.
        factor = z3.fpBVToFP(z3.Concat(field, z3.BitVecVal(0, wide.sbits() - 1, context)), wide.sort(), context)
        return z3.fpFPToFP(mode, z3.fpMul(mode, wide, factor, context), self._sort(term.width), context)

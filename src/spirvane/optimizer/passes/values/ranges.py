"""What is known of an integer: its bounds, signed and unsigned, and which of its bits are set or clear.

A bool is an integer of one bit. The bounds and the bits tighten each other.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.grammar.extended import Glsl
from spirvane.ir.constants import to_signed
from spirvane.semantics.expressions import GLSL

# For each comparison: whether it is signed, whether its sides are exchanged, and by how much the lesser must be less.
ORDERINGS: Final = {
    op.U_LESS_THAN: (False, False, 1), op.U_LESS_THAN_EQUAL: (False, False, 0),
    op.U_GREATER_THAN: (False, True, 1), op.U_GREATER_THAN_EQUAL: (False, True, 0),
    op.S_LESS_THAN: (True, False, 1), op.S_LESS_THAN_EQUAL: (True, False, 0),
    op.S_GREATER_THAN: (True, True, 1), op.S_GREATER_THAN_EQUAL: (True, True, 0),
}  # fmt: skip
# For each minimum and maximum: whether it is signed, and whether it is a maximum.
EXTREMES: Final = {
    GLSL + Glsl.U_MIN: (False, False), GLSL + Glsl.U_MAX: (False, True),
    GLSL + Glsl.S_MIN: (True, False), GLSL + Glsl.S_MAX: (True, True),
}  # fmt: skip
# For each clamp: its maximum, and then its minimum.
CLAMPS: Final = {
    GLSL + Glsl.U_CLAMP: (GLSL + Glsl.U_MAX, GLSL + Glsl.U_MIN),
    GLSL + Glsl.S_CLAMP: (GLSL + Glsl.S_MAX, GLSL + Glsl.S_MIN),
}


@final
class Range:
    """It is never changed once it has been returned. In code that cannot run, it may be empty."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.low = 0
        self.high = (1 << width) - 1
        self.signed_low = -(1 << (width - 1))
        self.signed_high = (1 << (width - 1)) - 1
        self.ones = 0  # The bits that are set.
        self.possible = self.high  # The bits that may be.

    @property
    def is_exact(self) -> bool:
        return self.low == self.high

    @property
    def is_empty(self) -> bool:
        return self.low > self.high or self.signed_low > self.signed_high or self.ones & ~self.possible != 0

    def least(self, is_signed: bool) -> int:
        return self.signed_low if is_signed else self.low

    def greatest(self, is_signed: bool) -> int:
        return self.signed_high if is_signed else self.high

    def trailing_zeros(self) -> int:
        return (self.possible & -self.possible).bit_length() - 1 if self.possible else self.width

    def meet(self, other: Range) -> Range:
        """Of a value that is in both."""
        both = Range(self.width)
        both.low, both.high = max(self.low, other.low), min(self.high, other.high)
        both.signed_low = max(self.signed_low, other.signed_low)
        both.signed_high = min(self.signed_high, other.signed_high)
        both.ones, both.possible = self.ones | other.ones, self.possible & other.possible
        return both.tightened()

    def join(self, other: Range) -> Range:
        """Of a value that is in either."""
        either = Range(self.width)
        either.low, either.high = min(self.low, other.low), max(self.high, other.high)
        either.signed_low = min(self.signed_low, other.signed_low)
        either.signed_high = max(self.signed_high, other.signed_high)
        either.ones, either.possible = self.ones & other.ones, self.possible | other.possible
        return either

    def tightened(self) -> Range:
        size = 1 << self.width
        self.low, self.high = max(self.low, self.ones), min(self.high, self.possible)
        if self.signed_low >= 0 or self.signed_high < 0:
            self.low, self.high = max(self.low, self.signed_low % size), min(self.high, self.signed_high % size)
        if self.high < size // 2 or self.low >= size // 2:
            self.signed_low = max(self.signed_low, to_signed(self.low, self.width))
            self.signed_high = min(self.signed_high, to_signed(self.high, self.width))
        varying = (1 << (self.low ^ self.high).bit_length()) - 1
        self.ones |= self.low & ~varying
        self.possible &= self.high | varying
        return self


def between(width: int, low: int, high: int, is_signed: bool) -> Range:
    """Bounds that the type cannot hold mean that the value may have wrapped, and tell nothing."""
    found = Range(width)
    if not found.least(is_signed) <= low <= high <= found.greatest(is_signed):
        return found
    if is_signed:
        found.signed_low, found.signed_high = low, high
    else:
        found.low, found.high = low, high
    return found.tightened()


def exactly(width: int, bits: int) -> Range:
    return between(width, bits, bits, False)


def with_bits(width: int, ones: int, possible: int) -> Range:
    found = Range(width)
    found.ones, found.possible = ones & found.high, possible & found.high
    return found.tightened()


def is_ordered(lesser: Range, greater: Range, is_signed: bool, gap: int) -> bool:
    return lesser.greatest(is_signed) + gap <= greater.least(is_signed)


def range_of(key: int, width: int, operands: list[Range]) -> Range | None:
    """Of the result of an operation. None if nothing is known, as where it may be undefined."""
    if len(operands) == 1:
        return _of_unary(key, width, operands[0])
    if len(operands) == 2:
        return _of_binary(key, width, operands[0], operands[1])
    if key == op.SELECT:
        return operands[1].join(operands[2])
    if key in CLAMPS and is_ordered(operands[1], operands[2], key == GLSL + Glsl.S_CLAMP, 0):
        maximum, minimum = CLAMPS[key]
        return _of_extreme(minimum, _of_extreme(maximum, operands[0], operands[1]), operands[2])
    if key == op.BIT_FIELD_U_EXTRACT and operands[1].high + operands[2].high <= width:
        return with_bits(width, 0, (1 << operands[2].high) - 1)
    return None


def _of_unary(key: int, width: int, x: Range) -> Range | None:
    if key == op.BITCAST:
        return x
    if key in (op.NOT, op.LOGICAL_NOT):
        return with_bits(width, ~x.possible, ~x.ones)
    if key == op.U_CONVERT:
        return between(width, x.low, x.high, False).meet(with_bits(width, x.ones, x.possible))
    if key == op.S_CONVERT:
        return between(width, x.signed_low, x.signed_high, True)
    if key == op.S_NEGATE:
        return between(width, -x.signed_high, -x.signed_low, True)
    if key == GLSL + Glsl.S_ABS:
        return between(width, 0, max(x.signed_high, -x.signed_low), False)
    if key == op.BIT_COUNT:
        return between(width, x.ones.bit_count(), x.possible.bit_count(), False)
    return None


def _of_binary(key: int, width: int, x: Range, y: Range) -> Range | None:
    if key in (op.I_ADD, op.I_SUB, op.I_MUL):
        zeros = (
            x.trailing_zeros() + y.trailing_zeros() if key == op.I_MUL else min(x.trailing_zeros(), y.trailing_zeros())
        )
        return (
            _of_arithmetic(key, x, y, False)
            .meet(_of_arithmetic(key, x, y, True))
            .meet(with_bits(width, 0, -1 << zeros))
        )
    if key in (op.BITWISE_AND, op.LOGICAL_AND):
        bits = with_bits(width, x.ones & y.ones, x.possible & y.possible)
        return bits.meet(between(width, 0, min(x.high, y.high), False))
    if key in (op.BITWISE_OR, op.LOGICAL_OR):
        return with_bits(width, x.ones | y.ones, x.possible | y.possible)
    if key == op.BITWISE_XOR:
        ones = x.ones & ~y.possible | y.ones & ~x.possible
        return with_bits(width, ones, (x.possible | y.possible) & ~(x.ones & y.ones))
    if key in (op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL, op.SHIFT_RIGHT_ARITHMETIC):
        return _of_shift(key, x, y) if y.high < width else None
    if key in (op.U_DIV, op.U_MOD, op.S_DIV, op.S_REM, op.S_MOD):
        return _of_division(key, x, y)
    if key in EXTREMES:
        return _of_extreme(key, x, y)
    if key in (op.I_EQUAL, op.I_NOT_EQUAL):
        is_equal = x.is_exact and y.is_exact and x.low == y.low
        return exactly(1, int(is_equal == (key == op.I_EQUAL))) if is_equal or x.meet(y).is_empty else None
    if key not in ORDERINGS:
        return None
    is_signed, is_exchanged, gap = ORDERINGS[key]
    lesser, greater = (y, x) if is_exchanged else (x, y)
    if is_ordered(lesser, greater, is_signed, gap):
        return exactly(1, 1)
    return exactly(1, 0) if is_ordered(greater, lesser, is_signed, 1 - gap) else None


def _of_arithmetic(key: int, x: Range, y: Range, is_signed: bool) -> Range:
    corners = [
        one + other if key == op.I_ADD else one - other if key == op.I_SUB else one * other
        for one in [x.least(is_signed), x.greatest(is_signed)]
        for other in [y.least(is_signed), y.greatest(is_signed)]
    ]
    return between(x.width, min(corners), max(corners), is_signed)


def _of_shift(key: int, x: Range, count: Range) -> Range:
    width, few, many = x.width, count.low, count.high
    if key == op.SHIFT_RIGHT_ARITHMETIC:
        low, high = min(x.signed_low >> few, x.signed_low >> many), max(x.signed_high >> few, x.signed_high >> many)
        return between(width, low, high, True)
    if key == op.SHIFT_RIGHT_LOGICAL:
        bounds = between(width, x.low >> many, x.high >> few, False)
        return bounds.meet(with_bits(width, x.ones >> few, x.possible >> few)) if count.is_exact else bounds
    bounds = between(width, x.low << few, x.high << many, False)
    return bounds.meet(with_bits(width, x.ones << few, x.possible << few)) if count.is_exact else bounds


def _of_division(key: int, x: Range, y: Range) -> Range | None:
    is_signed = key not in (op.U_DIV, op.U_MOD)
    if y.least(is_signed) <= 0:
        return None
    if key == op.S_MOD:
        return between(x.width, 0, y.high - 1, False)
    if x.least(is_signed) < 0:
        return between(x.width, 1 - y.high, y.high - 1, True) if key == op.S_REM else None
    if key in (op.U_DIV, op.S_DIV):
        return between(x.width, x.low // y.high, x.high // y.low, False)
    return between(x.width, 0, min(x.high, y.high - 1), False)


def _of_extreme(key: int, x: Range, y: Range) -> Range:
    is_signed, is_maximum = EXTREMES[key]
    lows, highs = [x.least(is_signed), y.least(is_signed)], [x.greatest(is_signed), y.greatest(is_signed)]
    low, high = (max(lows), max(highs)) if is_maximum else (min(lows), min(highs))
    return between(x.width, low, high, is_signed).meet(x.join(y))


def unchanged_operand(key: int, operands: list[Range]) -> int:
    """Which operand an operation is sure to return, or -1."""
    if key in CLAMPS:
        is_signed = key == GLSL + Glsl.S_CLAMP
        is_inside = is_ordered(operands[1], operands[0], is_signed, 0) and is_ordered(
            operands[0], operands[2], is_signed, 0
        )
        return 0 if is_inside else -1
    if key == GLSL + Glsl.S_ABS:
        return 0 if operands[0].signed_low >= 0 else -1
    if key == op.SELECT:
        return 2 - operands[0].low if operands[0].is_exact else -1
    if key in (op.U_MOD, op.S_MOD, op.S_REM):
        is_signed = key != op.U_MOD
        return 0 if operands[0].least(is_signed) >= 0 and is_ordered(operands[0], operands[1], is_signed, 1) else -1
    for at in range(2 if len(operands) == 2 else 0):
        kept, other = operands[at], operands[1 - at]
        if key in (op.BITWISE_AND, op.LOGICAL_AND) and not kept.possible & ~other.ones:
            return at
        if key in (op.BITWISE_OR, op.LOGICAL_OR) and not other.possible & ~kept.ones:
            return at
        if key in EXTREMES:
            is_signed, is_maximum = EXTREMES[key]
            if is_ordered(other, kept, is_signed, 0) if is_maximum else is_ordered(kept, other, is_signed, 0):
                return at
    return -1

"""The primitives on bit vectors, as terms in a normal form.

    (x << 3) + 4 - 1    =>    x * 8 + 3

Constants are folded by the domain of numbers. Where a primitive may give any value, a rule may pick its own.
"""

from __future__ import annotations

from typing import Any

from spirvane.prover.logic import BOOL, Logic, Term, ordered
from spirvane.semantics.numbers import NUMBERS


def _is_power_of_two(term: Term) -> bool:
    return term.is_constant and int.bit_count(term.detail) == 1


def _apart(term: Term, kind: str, neutral: int) -> tuple[Term, int]:
    """It as an operation of that kind with a constant."""
    if term.kind == kind and term.parts[-1].is_constant:
        return term.parts[0], term.parts[-1].detail
    return term, neutral


def _bounded(term: Term, largest: int) -> Term:
    term.largest = min(term.largest, largest)
    return term


def _spread(largest: int) -> int:
    return (1 << largest.bit_length()) - 1


class Bits(Logic):
    def integer(self, number: int, width: int) -> Term:
        return self.make("constant", width, (), number & ((1 << width) - 1))

    def _operation(self, kind: str, width: int, operands: tuple[Term, ...], *detail: Any) -> Term:
        """`detail` has the rest of the primitive's arguments."""
        if all(operand.is_constant for operand in operands):
            found = getattr(NUMBERS, kind)(*(operand.detail for operand in operands), *detail)
            return self.make("constant", width, (), int(found))
        return self.make(kind, width, operands, detail)

    def _with_constant(self, kind: str, term: Term, number: int, neutral: int, *detail: Any) -> Term:
        constant = self.integer(number, term.width)
        return term if constant.detail == neutral else self._operation(kind, term.width, (term, constant), *detail)

    def add(self, left: Term, right: Term, width: int) -> Term:
        (left, offset), (right, more) = (_apart(each, "add", 0) for each in ordered(left, right))
        if right.is_constant:
            total, more = left, right.detail
        else:
            (one, factor), (other, times) = _apart(left, "multiply", 1), _apart(right, "multiply", 1)
            if one is other:
                total = self.multiply(one, self.integer(factor + times, width), width)
            else:
                total = _bounded(self.make("add", width, ordered(left, right), (width,)), left.largest + right.largest)
        offset = (offset + more) % (1 << width)
        return _bounded(self._with_constant("add", total, offset, 0, width), total.largest + offset)

    def subtract(self, left: Term, right: Term, width: int) -> Term:
        return self.add(left, self.multiply(right, self.integer(-1, width), width), width)

    def multiply(self, left: Term, right: Term, width: int) -> Term:
        left, right = ordered(left, right)
        if not right.is_constant:
            return _bounded(self._expanded(left, right, width), left.largest * right.largest)
        left, offset = _apart(left, "add", 0)
        left, factor = _apart(left, "multiply", 1)
        factor, offset = factor * right.detail % (1 << width), offset * right.detail % (1 << width)
        product = self._with_constant("multiply", left, factor, 1, width) if factor else self.integer(0, width)
        _bounded(product, left.largest * factor)
        return _bounded(self._with_constant("add", product, offset, 0, width), product.largest + offset)

    def _expanded(self, left: Term, right: Term, width: int) -> Term:
        """(a * x + b) * (c * y + d) is a sum in which only x * y needs a multiplier."""
        (left, b), (right, d) = _apart(left, "add", 0), _apart(right, "add", 0)
        (x, a), (y, c) = _apart(left, "multiply", 1), _apart(right, "multiply", 1)
        total = self.integer(b * d, width)
        for term, factor in ((self.make("multiply", width, ordered(x, y), (width,)), a * c), (x, a * d), (y, b * c)):
            total = self.add(total, self.multiply(term, self.integer(factor, width), width), width)
        return total

    def multiply_high(self, left: Term, right: Term, width: int) -> Term:
        return self._operation("multiply_high", width, ordered(left, right), width)

    def divide(self, left: Term, right: Term, width: int, is_signed: bool) -> Term:
        if _is_power_of_two(right) and (not is_signed or right.detail == 1):
            return self.shift_right(left, self.integer(right.detail.bit_length() - 1, width), width, False)
        return self._operation("divide", width, (left, right), width, is_signed)

    def remainder(self, left: Term, right: Term, width: int, is_signed: bool) -> Term:
        if _is_power_of_two(right) and (not is_signed or right.detail == 1):
            return self.bit_and(left, self.integer(right.detail - 1, width))
        found = self._operation("remainder", width, (left, right), width, is_signed)
        return _bounded(found, right.detail - 1) if right.is_constant and right.detail and not is_signed else found

    def modulo(self, left: Term, right: Term, width: int) -> Term:
        return self._operation("modulo", width, (left, right), width)

    def bit_and(self, left: Term, right: Term) -> Term:
        left, right = ordered(left, right)
        if right.is_constant and not left.is_constant:
            left, mask = _apart(left, "bit_and", -1)
            mask &= right.detail & _spread(left.largest)
            if mask in (0, _spread(left.largest)):
                return left if mask else self.integer(0, left.width)
            right = self.integer(mask, left.width)
        found = left if left is right else self._operation("bit_and", left.width, (left, right))
        return _bounded(found, min(left.largest, right.largest))

    def bit_or(self, left: Term, right: Term) -> Term:
        return left if left is right else self._bitwise("bit_or", left, right)

    def bit_xor(self, left: Term, right: Term) -> Term:
        return self.integer(0, left.width) if left is right else self._bitwise("bit_xor", left, right)

    def _bitwise(self, kind: str, left: Term, right: Term) -> Term:
        left, right = ordered(left, right)
        if right.is_constant:
            left, mask = _apart(left, kind, 0)
            right = self.integer(getattr(NUMBERS, kind)(mask, right.detail), left.width)
            if not right.detail:
                return left
        return _bounded(self._operation(kind, left.width, (left, right)), _spread(left.largest | right.largest))

    def shift_left(self, bits: Term, count: Term, width: int) -> Term:
        if count.is_constant:
            return self.multiply(bits, self.integer(1 << min(count.detail, width), width), width)
        return self._operation("shift_left", width, (bits, count), width)

    def shift_right(self, bits: Term, count: Term, width: int, is_signed: bool) -> Term:
        if count.is_constant and not count.detail:
            return bits
        if is_signed and bits.largest >> (width - 1):
            return self._operation("shift_right", width, (bits, count), width, True)
        largest = bits.largest >> min(count.detail, width) if count.is_constant else bits.largest
        if not largest:
            return self.integer(0, width)
        return _bounded(self._operation("shift_right", width, (bits, count), width, False), largest)

    def count_ones(self, bits: Term, width: int) -> Term:
        return _bounded(self._operation("count_ones", width, (bits,), width), width)

    def bit_length(self, bits: Term, width: int) -> Term:
        return _bounded(self._operation("bit_length", width, (bits,), width), width)

    def reverse(self, bits: Term, width: int) -> Term:
        return bits.parts[0] if bits.kind == "reverse" else self._operation("reverse", width, (bits,), width)

    def resize(self, bits: Term, source: int, target: int, is_signed: bool) -> Term:
        if bits.kind == "resize" and target <= min(source, bits.parts[0].width):
            bits, source = bits.parts[0], bits.parts[0].width
        if source == target:
            return bits
        is_signed = is_signed and target > source and bits.largest >> (source - 1) != 0
        found = self._operation("resize", target, (bits,), source, target, is_signed)
        return found if is_signed else _bounded(found, bits.largest)

    def equal(self, left: Term, right: Term) -> Term:
        left, right = ordered(left, right)
        (one, offset), (other, more) = _apart(left, "add", 0), _apart(right, "add", 0)
        if one is other:
            return self.boolean(offset == more)
        if right.is_constant:
            left, right = one, self.integer(right.detail - offset, right.width)
            if right.detail > left.largest:
                return self.false
            if left.kind == "select" and all(choice.is_constant for choice in left.parts[1:]):
                condition, if_true, if_false = left.parts
                return self.select(condition, self.boolean(if_true is right), self.boolean(if_false is right))
        return self._operation("equal", BOOL, (left, right))

    def less(self, left: Term, right: Term, width: int, is_signed: bool) -> Term:
        is_signed = is_signed and (left.largest | right.largest) >> (width - 1) != 0
        if left is right or (not is_signed and left.is_constant and left.detail >= right.largest):
            return self.false
        if not is_signed and right.is_constant and left.largest < right.detail:
            return self.true
        return self._operation("less", BOOL, (left, right), width, is_signed)

"""Terms, the table that shares them, and the normal form of booleans and selections.

Terms that are built alike are one object, so `is` compares them. No rule calls itself on an operand's operands, so
building a term takes constant time and stack, however deep it is.
"""

from __future__ import annotations

import math
import time
from collections.abc import Hashable, Iterable
from typing import Any, Final, final

BOOL: Final = 0  # The width of a boolean.
MOST_TERMS: Final = 1_500_000
_BETWEEN_CLOCKS: Final = 1000


class Undecided(Exception):
    """The question stays open. The argument says why, as a clause."""


class OutOfTime(Undecided):
    def __init__(self) -> None:
        super().__init__("the time ran out")


@final
class Term:
    """A boolean or a bit vector. A float is its bits.

    `kind` is "constant", "unknown", "quiet", or the name of a primitive of the Domain. `detail` has a constant's bits,
    an unknown's name, or the primitive's other arguments.
    """

    __slots__ = ("detail", "is_constant", "kind", "largest", "number", "parts", "width")

    def __init__(self, kind: str, width: int, operands: tuple[Term, ...], detail: Any, number: int) -> None:
        self.kind = kind
        self.width = width
        self.parts = operands
        self.detail = detail
        self.number = number  # Above those of its operands.
        self.is_constant = kind == "constant"
        self.largest: int = detail if self.is_constant else (1 << width) - 1  # Of a bit vector, read as unsigned.

    def __repr__(self) -> str:
        detail = "" if self.detail is None else f" {self.detail}"
        return f"#{self.number} = {self.kind}{detail}({', '.join(f'#{each.number}' for each in self.parts)})"


def reached(roots: Iterable[Term], known: Any = ()) -> list[Term]:
    """All that the roots are built from, operands first, without going into what is `known`."""
    found = {root for root in roots if root not in known}
    stack = list(found)
    while stack:
        for operand in stack.pop().parts:
            if operand not in found and operand not in known:
                found.add(operand)
                stack.append(operand)
    return sorted(found, key=lambda term: term.number)


def ordered(left: Term, right: Term) -> tuple[Term, Term]:
    """The operands of what is commutative: a constant last, and otherwise the older first."""
    return (left, right) if (left.is_constant, left.number) <= (right.is_constant, right.number) else (right, left)


def are_opposite(left: Term, right: Term) -> bool:
    return (left.kind == "invert" and left.parts[0] is right) or (right.kind == "invert" and right.parts[0] is left)


class Logic:
    """`deadline` is a value of time.monotonic(). Past it, or past MOST_TERMS, building raises Undecided."""

    def __init__(self, deadline: float = math.inf) -> None:
        self.deadline = deadline
        self._table: dict[Hashable, Term] = {}
        self._work = 0
        self.false = self.make("constant", BOOL, (), 0)
        self.true = self.make("constant", BOOL, (), 1)

    def make(self, kind: str, width: int, operands: tuple[Term, ...], detail: Any = None) -> Term:
        """As it is given, with no rule applied."""
        self.spend()
        key = (kind, width, operands, detail)
        term = self._table.get(key)
        if term is None:
            term = self._table[key] = Term(kind, width, operands, detail, len(self._table))
        return term

    def spend(self, steps: int = 1) -> None:
        """Count work, of which a step takes about a microsecond."""
        self._work += steps
        if self._work > _BETWEEN_CLOCKS:
            self._work = 0
            if time.monotonic() > self.deadline:
                raise OutOfTime
            if len(self._table) > MOST_TERMS:
                raise Undecided(f"it takes more than {MOST_TERMS:,} terms")

    def unknown(self, name: Hashable, width: int, *operands: Term) -> Term:
        """A variable, or a function of which nothing is known but that equal operands give equal results."""
        return self.make("unknown", width, operands, name)

    def boolean(self, truth: object) -> Term:
        return self.true if truth else self.false

    def invert(self, condition: Term) -> Term:
        if condition.is_constant:
            return self.boolean(not condition.detail)
        return condition.parts[0] if condition.kind == "invert" else self.make("invert", BOOL, (condition,))

    def both(self, left: Term, right: Term) -> Term:
        if left.is_constant:
            return right if left.detail else left
        if right.is_constant:
            return left if right.detail else right
        if left is right:
            return left
        if are_opposite(left, right):
            return self.false
        for one, other in ((left, right), (right, left)):
            if other.kind == "both":
                if one in other.parts:
                    return other
                if any(are_opposite(one, part) for part in other.parts):
                    return self.false
            for part, rest in _denied(other):
                if are_opposite(one, part):
                    return one
                if one is part:
                    return self.make("both", BOOL, ordered(one, self.invert(rest)))
                if any(part is mine and are_opposite(rest, more) for mine, more in _denied(one)):
                    return self.invert(part)
        return self.make("both", BOOL, ordered(left, right))

    def either(self, left: Term, right: Term) -> Term:
        if left is self.false or right is self.false:  # The usual case of undefined operands.
            return right if left is self.false else left
        return self.invert(self.both(self.invert(left), self.invert(right)))

    def implies(self, premise: Term, conclusion: Term) -> Term:
        return self.either(self.invert(premise), conclusion)

    def all_of(self, conditions: Iterable[Term]) -> Term:
        found = self.true
        for condition in conditions:
            found = self.both(found, condition)
        return found

    def any_of(self, conditions: Iterable[Term]) -> Term:
        found = self.false
        for condition in conditions:
            found = self.either(found, condition)
        return found

    def same(self, left: Term, right: Term) -> Term:
        left, right = ordered(left, right)
        if right.is_constant:
            return left if right.detail else self.invert(left)
        is_inverted = (left.kind == "invert") != (right.kind == "invert")
        left, right = (each.parts[0] if each.kind == "invert" else each for each in (left, right))
        found = self.true if left is right else self.make("same", BOOL, ordered(left, right))
        return self.invert(found) if is_inverted else found

    def select(self, condition: Term, if_true: Term, if_false: Term) -> Term:
        if condition.is_constant:
            return if_true if condition.detail else if_false
        if condition.kind == "invert":
            condition, if_true, if_false = condition.parts[0], if_false, if_true
        if if_true.kind == "select" and if_true.parts[0] is condition:
            _, if_true, _ = if_true.parts
        if if_false.kind == "select" and if_false.parts[0] is condition:
            _, _, if_false = if_false.parts
        if if_true is if_false:
            return if_true
        if if_true.width == BOOL:
            if if_true is self.true or if_false is self.true:
                return self.both(self.implies(condition, if_true), self.either(condition, if_false))
            return self.either(self.both(condition, if_true), self.both(self.invert(condition), if_false))
        found = self.make("select", if_true.width, (condition, if_true, if_false))
        found.largest = max(if_true.largest, if_false.largest)
        return found


def _denied(condition: Term) -> tuple[tuple[Term, Term], ...]:
    """The operands, in both orders, if it says that they are not both true."""
    if condition.kind != "invert" or condition.parts[0].kind != "both":
        return ()
    one, other = condition.parts[0].parts
    return (one, other), (other, one)

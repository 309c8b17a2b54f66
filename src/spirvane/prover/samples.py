"""The values of terms on a few made-up inputs, to guess quickly which are equal and which claims are false.

As in a rough lowering, arithmetic on floats is any function. Nothing is ever proved this way.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.prover.logic import BOOL, Logic, Term, reached
from spirvane.prover.terms import COMPUTED, TESTS_OF_FLOATS, is_commutative
from spirvane.semantics.numbers import NUMBERS
from spirvane.semantics.values import float_from_bits

Row = tuple[int, ...]

_COUNT: Final = 24
_MASKS: Final = (3, 3, 63, -1, -1)  # Small integers meet constants and stay in bounds.


def is_balanced(truths: Row) -> bool:
    return 1 < sum(truths) < _COUNT - 1


@final
class Samples:
    def __init__(self, logic: Logic) -> None:
        self._logic = logic
        self._rows: dict[Term, Row] = {}
        self._functions: dict[object, int] = {}

    def of(self, root: Term) -> Row:
        for term in [] if root in self._rows else reached([root], self._rows):
            self._logic.spend(_COUNT)
            self._rows[term] = self._compute(term, [self._rows[part] for part in term.parts])
        return self._rows[root]

    def _compute(self, term: Term, rows: list[Row]) -> Row:
        kind, sign = term.kind, 1 << max(term.width - 1, 0)
        if term.is_constant:
            return (term.detail,) * _COUNT
        if kind == "quiet":
            return rows[0]
        if kind in ("negate", "magnitude"):
            return tuple(bits ^ sign if kind == "negate" else bits & ~sign for bits in rows[0])
        if kind in TESTS_OF_FLOATS:
            floats = ([float_from_bits(bits, term.parts[0].width) for bits in row] for row in rows)
            return tuple(map(getattr(NUMBERS, kind), *floats))
        if kind not in COMPUTED and kind not in ("unknown", "to_integer", "exponent"):
            return tuple(map(getattr(NUMBERS, kind), *rows, *([each] * _COUNT for each in term.detail or ())))
        if is_commutative(term):
            rows[:2] = tuple(map(min, *rows[:2])), tuple(map(max, *rows[:2]))
        name = self._functions.setdefault((kind, term.detail), len(self._functions))
        mixed = [hash((name, *each, 0)) ** 2 >> 24 for each in zip(range(_COUNT), *rows, strict=True)]
        if term.width == BOOL:  # Most of these say that something is undefined.
            return tuple(bits & 1 if at % 2 else 0 for at, bits in enumerate(mixed))
        masks = (-1,) if kind in COMPUTED else _MASKS
        return tuple(bits & masks[(bits >> 64) % len(masks)] & (2 * sign - 1) for bits in mixed)

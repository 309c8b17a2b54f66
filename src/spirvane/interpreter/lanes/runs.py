"""Combine neighbouring elements that have the same key: the lanes of a subgroup, or those that update one place."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from spirvane.interpreter.lanes.arrays import ARRAYS, Array


class Runs:
    def __init__(self, keys: Array) -> None:
        self._count = len(keys)
        self.lasts = np.append((keys[1:] != keys[:-1]).nonzero()[0], len(keys) - 1)
        self.lengths = np.diff(self.lasts, prepend=-1)
        self.firsts = self.lasts + 1 - self.lengths

    @cached_property
    def ranks(self) -> Array:
        return np.arange(self._count) - self.to_all(self.firsts)

    def to_all(self, each: Array) -> Array:
        """From an element for each run."""
        return each.repeat(self.lengths)

    def fold(self, combine: Callable[..., Array], start: Array, *operands: Array) -> Array:
        """The first of a run is that of `start`. Each other is `combine` of the one before, and its own operands."""
        totals = np.broadcast_to(start, self._count).copy()
        longest_first = np.argsort(-self.lengths, kind="stable")
        firsts, lengths = self.firsts[longest_first], self.lengths[longest_first]
        for rank, count in enumerate((-lengths).searchsorted(-np.arange(1, lengths[0])).tolist()):
            before = firsts[:count] + rank
            at = before + 1
            totals[at] = combine(totals[before], *(operand[at] for operand in operands))
        return totals

    def scan(self, combine: Callable[[Array, Array], Array], values: Array) -> Array:
        """As `fold` from the values themselves, in a few steps, for an operation that is associative."""
        totals, reach = values.copy(), 1
        while reach < self.lengths.max():
            joined = combine(totals[:-reach], totals[reach:])
            totals[reach:] = ARRAYS.select(self.ranks[reach:] >= reach, joined, totals[reach:])
            reach *= 2
        return totals

    def shifted(self, totals: Array, start: Array) -> Array:
        """Each element takes the one before it, and the first of a run takes that of `start`."""
        found = np.roll(totals, 1)
        found[self.firsts] = start if len(start) == 1 else start[self.firsts]
        return found

"""What the groups that have finished did to one buffer or image, in a form that both engines read and write.

Nothing orders two groups but a fence in the first and an atomic operation in the second. So it is enough to know, for
each place and kind of access, who was first and whether a fence followed. Where there are fences, the last is kept too.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from spirvane.workload.budget import Budget
from spirvane.workload.packing import Array

FIRST, LAST = 0, 1
ORDERS = 4, 0  # In place of a kind and an end: the table of the last atomic operation at each place.
_PAGE_SHARE = 64  # The bytes that an entry is taken to cost, until its whole table has been paid for.


class Ledger:
    """A table has a mark for each word or texel, or 0. Of two marks for one place, the greater is kept."""

    def __init__(self, size: int, shift: int, invocations: int, is_fenced: bool, budget: Budget, name: str) -> None:
        """`shift` takes an offset to its word. The offsets that share a word have different tables."""
        self.shift = shift
        self.ends = (FIRST, LAST) if is_fenced else (FIRST,)
        self.tables: dict[tuple[int, int, int], Array] = {}  # By kind, end and offset in the word.
        self.kinds = 0  # A bit for each that has a table.
        self._length = (size >> shift) + 1
        self._invocations = min(invocations, 1 << 60)
        self.dtype = np.int32 if invocations < 1 << 29 else np.int64
        self._unpaid = 0
        self._take: Callable[[int], None] = lambda size: budget.take(size, f"looking for races in {name}")

    def mark(self, end: int, number: Any, is_released: Any) -> Any:
        """For the access of the invocation with this number, or for arrays of them."""
        return 2 * (number + 1 if end == LAST else self._invocations - number) + 1 - is_released

    def table(self, kind: int, end: int, rest: int, entries: int) -> Array:
        """To put that many entries in. Its pages take no memory until then."""
        if (kind, end, rest) not in self.tables:
            self.tables[kind, end, rest] = np.zeros(self._length, self.dtype)
            self.kinds |= 1 << kind
            self._unpaid += self.tables[kind, end, rest].nbytes
        cost = min(self._unpaid, entries * _PAGE_SHARE)
        self._take(cost)
        self._unpaid -= cost
        return self.tables[kind, end, rest]

    def read(self, kind: int, end: int, offset: int) -> int:
        table = self.tables.get((kind, end, offset % (1 << self.shift)))
        return 0 if table is None or not 0 <= offset >> self.shift < self._length else table.item(offset >> self.shift)

    def write(self, kind: int, end: int, offset: int, mark: int) -> None:
        self.table(kind, end, offset % (1 << self.shift), 1)[offset >> self.shift] = mark

    def rival(self, kind: int, offset: int, has_acquired: bool) -> int | None:
        """The number of an invocation whose access of this kind is not ordered before one that is made now."""
        for end in self.ends:
            mark = self.read(kind, end, offset)
            if mark and (mark & 1 or not has_acquired):
                return mark // 2 - 1 if end == LAST else self._invocations - mark // 2
        return None

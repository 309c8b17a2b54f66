"""Numbers for pointers, where a kernel casts one to an integer or stores it.

A pointer is a memory and an offset, so arithmetic never takes it into another allocation. A memory gets an address
only when one is asked for, far from all others, and a number belongs to the memory that is nearest.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import Any

from spirvane.errors import Unsupported
from spirvane.interpreter.scalar.memory import Memory
from spirvane.interpreter.scalar.writer import NULL_POINTER
from spirvane.semantics.values import Scalar, Undefined

_GAPS = {32: 1 << 12, 64: 1 << 34}  # On each side of a memory.
_ALIGNMENT = 128  # That of the widest type.


class Addresses:
    def __init__(self, width: int) -> None:
        self._width = width
        self.start([])

    def start(self, lasting: list[Memory]) -> None:
        """Before each workgroup. What lasts keeps its address, and the rest of the space is free again."""
        self._bases: dict[Memory, int] = {}
        self._memories: list[Memory] = []
        self._bounds = [_GAPS[self._width]]  # Where the surroundings of each memory start, and where the last end.
        self._lasting = lasting

    def _base(self, memory: Memory) -> int:
        for each in [] if memory in self._bases else [memory] if self._bases else [*self._lasting, memory]:
            if each not in self._bases:
                gap = _GAPS[self._width]
                self._bases[each] = self._bounds[-1] + gap
                self._memories.append(each)
                self._bounds.append(self._bases[each] + len(each.data) + -len(each.data) % _ALIGNMENT + gap)
        if self._bounds[-1] >> self._width:
            raise Unsupported("a workgroup that takes this many addresses", f"pointers have {self._width} bits")
        return self._bases[memory]

    def number(self, pointer: Any) -> Scalar:
        """A pointer into no memory is a number already."""
        if not isinstance(pointer, tuple):
            return pointer
        memory, offset = pointer
        if isinstance(offset, Undefined):
            return 0 if offset.cause == NULL_POINTER else offset
        return (self._base(memory) + offset) % (1 << self._width)

    def pointer(self, number: Scalar) -> Any:
        if isinstance(number, Undefined):
            return number
        if self._lasting:
            self._base(self._lasting[0])
        number %= 1 << self._width
        at = bisect_right(self._bounds, number) - 1
        if not 0 <= at < len(self._memories):
            return number
        return self._memories[at], number - self._bases[self._memories[at]]

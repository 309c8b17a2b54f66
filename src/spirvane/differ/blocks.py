"""Cut a function's code into blocks, and put those in other orders. The code need not be valid.

An order is a list of the code's indices.
"""

from __future__ import annotations

from itertools import pairwise

from spirvane.grammar import op
from spirvane.ir.code import Instruction


class Blocks:
    """Each goes by the index of its label."""

    def __init__(self, code: list[Instruction]) -> None:
        self.code = code
        end = next((at for at, one in enumerate(code) if one.opcode == op.FUNCTION_END), len(code))
        self.starts = [at for at in range(end) if code[at].opcode == op.LABEL]
        self.spans = {start: range(start, stop) for start, stop in pairwise([*self.starts, end])}
        self._end = end

    def order(self, starts: list[int]) -> list[int]:
        return [
            *range(self.starts[0]),
            *(at for start in starts for at in self.spans[start]),
            *range(self._end, len(self.code)),
        ]

    def by_flow(self) -> list[int]:
        """An order that follows from the branches alone, with the blocks that nothing reaches last."""
        start_of = {self.code[start].result_id: start for start in self.starts}
        finished, seen = [], set[int]()
        stack = [(self.starts[0], False)]
        while stack:
            start, is_done = stack.pop()
            if is_done:
                finished.append(start)
            elif start not in seen:
                seen.add(start)
                stack.append((start, True))
                named = [
                    one for at in self.spans[start] if self.code[at].opcode != op.PHI for one in self.code[at].ids()
                ]
                stack += [(start_of[label], False) for label in reversed(named) if label in start_of]
        return self.order(finished[::-1] + [start for start in self.starts if start not in seen])

    def like(self, partners: dict[int, int]) -> list[int]:
        """The order of the blocks' partners. A block with none stays behind the one that it follows."""
        places, place = {}, 0
        for start in self.starts:
            place = places[start] = partners.get(start, place)
        return self.order(sorted(self.starts, key=places.__getitem__))

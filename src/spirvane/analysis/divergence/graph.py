"""What depends on what, and how far each thing therefore differs between invocations.

A node's state is rows of four bits, and a level is as many ones in a row. The first row is the level that the node has
whoever calls its function, and the second is the worst over all calls. Each further row belongs to an input of the
function, and says up to which level the node follows that input. Bits are only ever set, so spreading them is linear.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import Final

from spirvane.analysis.constructs import Construct
from spirvane.ir.code import NO_INSTRUCTION, Instruction

# The widest group of invocations in which something is sure to be the same.
PER_DISPATCH: Final = 0  # Or draw.
PER_WORKGROUP: Final = 1
PER_SUBGROUP: Final = 2
PER_QUAD: Final = 3
PER_INVOCATION: Final = 4

_ROW: Final = 4
_FULL: Final = 0xF
_BOTH_LEVELS: Final = 0x11  # Times a row.
_MOST_INPUTS: Final = 48  # Any further ones share the last row.
_LONGEST_TRACE: Final = 1024  # In nodes. Following any length for each warning would be quadratic.
_EVERY_ROW: Final = int("1" * (_MOST_INPUTS + 2), 16)

Transfer = Callable[[int], int]


def _capped(level: int) -> Transfer:
    return (((1 << level) - 1) * _EVERY_ROW).__and__


AT_MOST: Final = [_capped(level) for level in range(PER_INVOCATION + 1)]  # For edges within a function.


def into_callee(bits: int) -> int:
    return bits & _FULL << _ROW


def out_of_callee(bits: int) -> int:
    return (bits & _FULL) * _BOTH_LEVELS


def into_global(bits: int) -> int:
    return out_of_callee(bits >> _ROW)


class Node:
    """A value, a cell of memory at some point, or the fact of getting to some point."""

    __slots__ = ("bits", "causes", "edges", "instruction", "loop")

    def __init__(self, instruction: Instruction = NO_INSTRUCTION, loop: Construct | None = None) -> None:
        self.instruction = instruction  # If it is worth a mention in a trace.
        self.loop = loop  # The innermost one in whose laps it may change.
        self.bits = 0
        self.edges: list[tuple[Node, Transfer]] = []
        self.causes: list[tuple[int, Node]] = []  # Each bit of the two levels, with the node that brought it.

    @property
    def level(self) -> int:
        return (self.bits >> _ROW & _FULL).bit_length()

    def follows(self, position: int) -> int:
        """The level up to which it differs if this input of its function does."""
        return (self.bits >> _shift(position) & _FULL).bit_length()

    def trace(self, level: int) -> list[Instruction]:
        """Why it is above a level: the instructions from here back to where the difference starts."""
        path: dict[Node, None] = {}
        node: Node | None = self
        while node is not None and node not in path and len(path) < _LONGEST_TRACE:
            path[node] = None
            wanted = node.bits & 1 << level or 1 << level + _ROW
            node = next((source for bits, source in node.causes if bits & wanted), None)
        return list(dict.fromkeys(each.instruction for each in path if each.instruction is not NO_INSTRUCTION))


FIXED: Final = Node()  # What is the same everywhere, and depends on nothing.


def _shift(position: int) -> int:
    return _ROW * (2 + min(position, _MOST_INPUTS - 1))


class Graph:
    """Edges may come in any order. Levels are right after `settle`."""

    def __init__(self) -> None:
        self._pending: deque[Node] = deque()

    def seed(self, node: Node, level: int) -> Node:
        self._raise(node, ((1 << level) - 1) * _BOTH_LEVELS, None)
        return node

    def mark_input(self, node: Node, position: int) -> None:
        self._raise(node, _FULL << _shift(position), None)

    def link(self, source: Node, target: Node, transfer: Transfer = AT_MOST[PER_INVOCATION]) -> None:
        if source is not FIXED:
            source.edges.append((target, transfer))
            self._raise(target, transfer(source.bits), source)

    def gather(self, sources: Iterable[Node], target: Node, level: int = PER_INVOCATION) -> Node:
        for source in sources:
            self.link(source, target, AT_MOST[level])
        return target

    def join(self, sources: Iterable[Node], loop: Construct | None = None) -> Node:
        """A node that differs where any of them does."""
        distinct = [source for source in dict.fromkeys(sources) if source is not FIXED]
        if len(distinct) > 1:
            return self.gather(distinct, Node(loop=loop))
        return distinct[0] if distinct else FIXED

    def settle(self) -> None:
        while self._pending:
            source = self._pending.popleft()
            for target, transfer in source.edges:
                self._raise(target, transfer(source.bits), source)

    def _raise(self, node: Node, bits: int, source: Node | None) -> None:
        news = bits & ~node.bits
        if news:
            node.bits |= news
            self._pending.append(node)
            if source is not None and news & _FULL * _BOTH_LEVELS:
                node.causes.append((news, source))

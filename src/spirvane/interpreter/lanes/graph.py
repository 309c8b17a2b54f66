"""An entry point as lanes run it: straight runs of steps on registers, with every call inlined.

A register holds a column. Nodes are in structural order, so running the first at which any lanes wait brings them
together again as early as possible.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from spirvane.interpreter.lanes.columns import Column
from spirvane.ir.code import NO_INSTRUCTION

Action = Callable[..., Sequence[Column]]  # Takes the Machine and a column for each input.
NO_REGISTER = -1
_MOST_WORK = 4_000_000  # Steps and live registers, summed over all nodes and all passes through them.
_MOST_SPECULATED = 12  # Steps, in both arms of a selection. Parting lanes and joining them costs about as much.

# The kinds of step.
ARITHMETIC = 0  # It is quick, and computes for each lane alone, so other lanes may as well run it too.
PURE = 1  # It can be dropped if nothing needs its results.
EFFECT = 2


class Declined(Exception):
    """Lanes cannot run this entry point."""


class Step(NamedTuple):
    action: Action | None  # None copies.
    inputs: Sequence[int]
    outputs: Sequence[int]
    kind: int


class Node:
    def __init__(self) -> None:
        self.number = 0
        self.steps: list[Step] = []
        self.calls = 0  # Each counts against the step limit.
        self.shared_atomics = 0
        self.waits = False  # For other lanes of a group.
        self.targets: list[Node] = []  # With none, its lanes end. The first is for false, or the default.
        self.selector = NO_REGISTER
        self.cases: dict[int, int] = {}  # Of a switch: the index of the target for each value.
        self.site = NO_INSTRUCTION  # Of the branch.
        self.is_reached = False  # By a return, for the node after a call.
        self.is_loop = False  # Whether a later node leads back to it.
        # The rest is filled in by `finish`.
        self.live: set[int] = set()  # On entry.
        self.cost = 0
        self.join: Node | None = None  # If all its lanes can take both ways, and choose their values there.
        self.stretch = range(0)  # The nodes around it that the ranks of a group may have to run in turn.
        self.imports: list[int] = []
        self.exports: list[int] = []
        self.dropped: list[int] = []  # Live on entry, but not on exit.
        self.code: list[tuple[Action | None, Sequence[int], Sequence[int], list[int]]] = []  # With those that die.


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.registers: list[Column] = []  # With the constants in their places.
        self.bindings: dict[int, Callable[[Any], Any]] = {}  # What each slice puts in these, given its Machine.
        self.fixed: set[int] = set()  # The registers of both.
        self.lane_bytes = 0  # That a lane may need at once, about.
        self.group_bytes = 0

    def finish(self) -> None:
        """Drop the steps that nothing needs, and let go of each column after its last use."""
        for number, node in enumerate(self.nodes):
            node.number = number
        most, work, is_changed = 0, 0, True
        while is_changed:
            is_changed = False
            for node in reversed(self.nodes):
                before = len(node.live)
                most = max(most, self._trace(node))
                is_changed = is_changed or (len(node.live) != before and node.is_loop)
                work += len(node.live) + len(node.steps)
                if work > _MOST_WORK:
                    raise Declined
        self.lane_bytes += 8 * most
        entries = Counter(target for node in self.nodes for target in node.targets)
        for node in self.nodes:
            node.join = _join_of(node, entries)
        for waits, nodes in groupby(self.nodes, lambda node: node.waits):
            stretch = range(0) if waits else _stretch_of(list(nodes))
            for number in stretch:
                self.nodes[number].stretch = stretch

    def _trace(self, node: Node) -> int:
        """Backwards through it. Returns how many registers are live at once."""
        after = set().union(*(target.live for target in node.targets))
        used = {node.selector} - self.fixed - {NO_REGISTER}
        written: set[int] = set()
        live, code, most, cost = after | used, [], 0, 0
        for action, inputs, outputs, kind in reversed(node.steps):
            if kind == EFFECT or not live.isdisjoint(outputs):
                read = set(inputs) - self.fixed
                code.append((action, inputs, outputs, list(read.union(outputs) - live)))
                live.difference_update(outputs)
                used.difference_update(outputs)
                written.update(outputs)
                live |= read
                used |= read
                most = max(most, len(live))
                cost += 0 if action is None else 1 if kind == ARITHMETIC else _MOST_SPECULATED + 1
        node.live, node.code, node.imports = live, code[::-1], list(used)
        node.exports, node.dropped = list(written & after), list(live - after)
        node.cost = cost
        return most


def _stretch_of(nodes: list[Node]) -> range:
    """Among these, from the first atomic operation on shared memory to the last, with the loops around them."""
    numbers = [node.number for node in nodes for _ in range(node.shared_atomics)]
    low, high = min(numbers, default=0), max(numbers, default=-1)
    for node in nodes:
        for target in node.targets:
            if nodes[0].number <= target.number <= min(node.number, high) and node.number >= low:
                numbers += [target.number, node.number]
    return range(min(numbers), max(numbers) + 1) if len(numbers) > 1 else range(0)


def _join_of(node: Node, entries: Counter[Node]) -> Node | None:
    """Where the two ways from it meet, if there is only a little arithmetic on them."""
    if len(node.targets) != 2 or node.cases:
        return None
    arms = [each for each in node.targets if entries[each] == 1 and len(each.targets) == 1 and not each.calls]
    ends = {each.targets[0] if each in arms else each for each in node.targets}
    is_short = sum(arm.cost for arm in arms) <= _MOST_SPECULATED and all(arm.selector == NO_REGISTER for arm in arms)
    return ends.pop() if is_short and len(ends) == 1 and not any(end.is_loop for end in ends) else None

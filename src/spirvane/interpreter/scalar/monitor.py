"""Who is running, what has gone wrong so far, and which memory accesses are ordered."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, Final, final

from spirvane.ir.code import Instruction
from spirvane.semantics.values import Scalar, Undefined, Value
from spirvane.workload.budget import Budget

MAX_FINDINGS: Final = 100
READ: Final = 0
WRITE: Final = 1
ATOMIC_READ: Final = 2
ATOMIC_WRITE: Final = 3

_ENTRY_BYTES: Final = 160  # Of one access in a history: its offset, its place in a table, and its share of a stamp.
_ENTRIES_AT_ONCE: Final = 4096
_NEVER: Final = 1 << 60
_CONFLICTS: Final[list[list[int]]] = [
    [WRITE, ATOMIC_WRITE],
    [READ, WRITE, ATOMIC_READ, ATOMIC_WRITE],
    [WRITE],
    [READ, WRITE],
]
_ACCESS_NAMES: Final = ("read", "write", "atomic read", "atomic write")

Place = tuple[int, ...]  # An invocation's global id, a fragment's (x, y), or a vertex's (index,).


@dataclass
class Finding:
    code: str
    site: Instruction
    message: str
    place: Place
    value: Undefined | None


@final
class Stamp:
    """One invocation between two of its barriers or fences."""

    def __init__(self, place: Place, group: int, subgroup: int, epoch: int, subgroup_epoch: int) -> None:
        self.place = place
        self.group = group
        self.subgroup = subgroup
        self.epoch = epoch
        self.subgroup_epoch = subgroup_epoch
        self.released = _NEVER  # The time of the first fence after it.


@final
class Invocation:
    def __init__(self, place: Place, group: int, subgroup: int, lane: int, cells: list[Scalar]) -> None:
        self.place = place
        self.lane = lane
        self.cells = cells  # Its Private, Input and Output variables.
        self.stamp = Stamp(place, group, subgroup, 0, 0)
        self.unreleased: list[Stamp] = []
        self.acquired = 0  # The time of its last atomic operation.
        self.is_padding = False  # A fragment outside the target, there only to fill a quad.
        self.is_helper = False  # Padding, or discarded.
        self.is_abandoned = False  # After undefined behaviour that it cannot get past.
        self.undefined_stores: dict[int, Instruction] = {}  # To outputs, by the identity of the value.
        self.stack: list[Generator[Any, Any, Any]] = []
        self.request: Any = None  # What it waits at.

    def advance_stamp(self, epoch: int, subgroup_epoch: int) -> None:
        old = self.stamp
        self.unreleased.append(old)
        self.stamp = Stamp(old.place, old.group, old.subgroup, epoch, subgroup_epoch)

    def comes_after(self, earlier: Stamp) -> bool:
        now = self.stamp
        if earlier.group == now.group:
            if earlier.place is now.place or earlier.epoch < now.epoch:
                return True
            if earlier.subgroup == now.subgroup and earlier.subgroup_epoch < now.subgroup_epoch:
                return True
        return earlier.released <= self.acquired


@final
class Monitor:
    """Any barrier orders all memory, and any atomic operation acquires all earlier fences.

    That is more order than the memory model promises, so a race may be missed but none is invented.
    """

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self.reset(Budget())

    def reset(self, budget: Budget) -> None:
        self.budget = budget
        self.findings: dict[tuple[str, Instruction], Finding] = {}
        self.current = Invocation((), 0, 0, 0, [])
        self.behind_barrier: list[Stamp] = []  # Of this workgroup: a fence by any of its members releases them.
        self.depends_on_order = False
        self._time = 0

    def describe(self, place: Place) -> str:
        return f"{self._noun} {place if len(place) > 1 else place[0]}"

    def report(self, code: str, site: Instruction, message: str, value: Undefined | None = None) -> None:
        if not self.current.is_padding:
            self.record(Finding(code, site, message, self.current.place, value))

    def record(self, finding: Finding) -> None:
        """Only the first of each kind at each instruction is kept."""
        is_new_kind = len(self.findings) < MAX_FINDINGS or all(code != finding.code for code, _ in self.findings)
        if is_new_kind:
            self.findings.setdefault((finding.code, finding.site), finding)

    def release(self) -> None:
        current = self.current
        current.advance_stamp(current.stamp.epoch, current.stamp.subgroup_epoch)
        self._time += 1
        for stamps in (current.unreleased, self.behind_barrier):
            for stamp in stamps:
                stamp.released = self._time
            stamps.clear()

    def acquire(self) -> None:
        self.current.acquired = self._time

    def note_output(self, site: Instruction, scalars: Value) -> None:
        for scalar in scalars:
            if isinstance(scalar, Undefined):
                self.current.undefined_stores[id(scalar)] = site


@final
class History:
    """The accesses to one piece of memory that a later one could race with."""

    def __init__(self, monitor: Monitor, name: str, unit: str) -> None:
        self._monitor = monitor
        self._name = name
        self._unit = unit
        # For each kind: the oldest access to each offset that no later one is known to follow, and the newest.
        self._tables: dict[int, tuple[dict[int, Stamp], dict[int, Stamp]]] = {}
        self._rivals: list[list[tuple[int, dict[int, Stamp]]]] = [[] for _ in _CONFLICTS]
        self._atomic_orders: dict[int, int | None] = {}
        self._entries = 0
        self._room = 0  # How many of those the budget has been charged for.

    def note(self, site: Instruction, kind: int, start: int, offsets: list[int]) -> None:
        current = self._monitor.current
        now = current.stamp
        oldest, newest = self._tables.get(kind) or self._add_tables(kind)
        for offset in offsets:
            offset += start
            first = oldest.get(offset)
            if first is now:
                continue
            for rival_kind, table in self._rivals[kind]:
                if offset in table and not current.comes_after(table[offset]):
                    self._report(site, kind, offset, rival_kind, table[offset])
            (oldest if first is None or current.comes_after(first) else newest)[offset] = now
            if first is None:
                self._entries += 1
        if self._entries > self._room + _ENTRIES_AT_ONCE:
            self._monitor.budget.take((self._entries - self._room) * _ENTRY_BYTES, f"looking for races in {self._name}")
            self._room = self._entries

    def discard(self) -> None:
        self._monitor.budget.give_back(self._room * _ENTRY_BYTES)

    def note_order(self, offset: int, operation: int | None) -> None:
        """Before an atomic. Atomics commute if all have the same operation; one with None commutes with none."""
        earlier = [self._tables[kind] for kind in (ATOMIC_READ, ATOMIC_WRITE) if kind in self._tables]
        current = self._monitor.current
        stamps = [table[offset] for tables in earlier for table in tables if offset in table]
        is_contested = any(not current.comes_after(stamp) or stamp.group != current.stamp.group for stamp in stamps)
        if is_contested and (operation is None or self._atomic_orders[offset] != operation):
            self._monitor.depends_on_order = True
        self._atomic_orders[offset] = operation

    def _add_tables(self, kind: int) -> tuple[dict[int, Stamp], dict[int, Stamp]]:
        tables = self._tables[kind] = ({}, {})
        for rival in _CONFLICTS[kind]:
            self._rivals[rival] += [(kind, table) for table in tables]
        return tables

    def _report(self, site: Instruction, kind: int, offset: int, rival_kind: int, rival: Stamp) -> None:
        if ("data-race", site) not in self._monitor.findings:
            other = f"the {_ACCESS_NAMES[rival_kind]} by {self._monitor.describe(rival.place)}"
            message = f"the {_ACCESS_NAMES[kind]} of {self._unit} {offset} of {self._name} races with {other}"
            self._monitor.report("data-race", site, message)

"""Who is running, what has gone wrong so far, and which memory accesses are ordered."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Final, final

from spirvane.interpreter.scalar.ledger import LAST, ORDERS, Ledger
from spirvane.ir.code import Instruction
from spirvane.semantics.values import Scalar, Undefined, Value
from spirvane.workload.budget import Budget

MAX_FINDINGS: Final = 100
READ: Final = 0
WRITE: Final = 1
ATOMIC_READ: Final = 2
ATOMIC_WRITE: Final = 3
UNCOMMUTING: Final = -1  # Of an atomic operation whose place in the order matters, whatever the others are.

_ENTRY_BYTES: Final = 160  # Of one access in a history: its offset, its place in a table, and its share of a stamp.
_ENTRIES_AT_ONCE: Final = 4096
_NEVER: Final = 1 << 60
CONFLICTS: Final[list[list[int]]] = [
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

    def __init__(self, place: Place, number: int, subgroup: int, epoch: int, subgroup_epoch: int) -> None:
        self.place = place
        self.number = number  # Of the invocation, among all of the run.
        self.subgroup = subgroup
        self.epoch = epoch
        self.subgroup_epoch = subgroup_epoch
        self.released = _NEVER  # The time of the first fence after it.


@final
class Invocation:
    def __init__(self, place: Place, number: int, subgroup: int, lane: int, cells: list[Scalar]) -> None:
        self.place = place
        self.lane = lane
        self.cells = cells  # Its Private, Input and Output variables.
        self.stamp = Stamp(place, number, subgroup, 0, 0)
        self.unreleased: list[Stamp] = []
        self.acquired = 0  # The time of its last atomic operation, or 0.
        self.is_padding = False  # A fragment outside the target, there only to fill a quad.
        self.is_helper = False  # Padding, or discarded.
        self.is_abandoned = False  # After undefined behaviour that it cannot get past.
        self.undefined_stores: dict[tuple[str, object], Instruction] = {}  # To outputs, by cause and origin.
        self.stack: list[Generator[Any, Any, Any]] = []
        self.request: Any = None  # What it waits at.

    def advance_stamp(self, epoch: int, subgroup_epoch: int) -> None:
        old = self.stamp
        self.unreleased.append(old)
        self.stamp = Stamp(old.place, old.number, old.subgroup, epoch, subgroup_epoch)

    def comes_after(self, earlier: Stamp) -> bool:
        """`earlier` is of the same group."""
        now = self.stamp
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
        self.reset(Budget(), lambda number: ())

    def reset(self, budget: Budget, place_of: Callable[[int], Place]) -> None:
        """`place_of` takes the number of an invocation."""
        self.budget = budget
        self.place_of = place_of
        self.findings: dict[tuple[str, Instruction], Finding] = {}
        self.current = Invocation((), 0, 0, 0, [])
        self.behind_barrier: list[Stamp] = []  # Of this workgroup: a fence by any of its members releases them.
        self.depends_on_order = False
        self._time = 1

    def describe(self, place: Place) -> str:
        return f"{self._noun} {place if len(place) > 1 else place[0]}"

    def report(self, code: str, site: Instruction, message: str, value: Undefined | None = None) -> None:
        if not self.current.is_padding:
            self.record(Finding(code, site, message, self.current.place, value))

    def is_news(self, code: str, site: Instruction) -> bool:
        """Only the first of each kind at each instruction is kept."""
        if (code, site) in self.findings:
            return False
        return len(self.findings) < MAX_FINDINGS or all(code != known for known, _ in self.findings)

    def record(self, finding: Finding) -> None:
        if self.is_news(finding.code, finding.site):
            self.findings[finding.code, finding.site] = finding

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
                self.current.undefined_stores[scalar.cause, scalar.origin] = site


@final
class History:
    """The accesses of the running group to one piece of memory that a later one could race with."""

    def __init__(self, monitor: Monitor, name: str, unit: str) -> None:
        self.ledger: Ledger | None = None  # Of the groups before, if the memory outlives a group.
        self._monitor = monitor
        self._name = name
        self._unit = unit
        # For each kind: the oldest access to each offset that no later one is known to follow, and the newest.
        self._tables: dict[int, tuple[dict[int, Stamp], dict[int, Stamp]]] = {}
        # For each kind, and for the ledger: the last access of the first invocation, and that of the last.
        self._ends: dict[int, tuple[dict[int, Stamp], dict[int, Stamp]]] = {}
        self._atomic_orders: dict[int, int] = {}
        self._entries = 0
        self._room = 0  # How many of those the budget has been charged for.

    def note(self, site: Instruction, kind: int, start: int, offsets: list[int]) -> None:
        current = self._monitor.current
        now = current.stamp
        if kind not in self._tables:
            self._tables[kind], self._ends[kind] = ({}, {}), ({}, {})
        oldest, newest = self._tables[kind]
        for offset in offsets:
            offset += start
            first = oldest.get(offset)
            if first is now:
                continue
            if self.ledger is not None:
                self._note_across_groups(self.ledger, site, kind, offset)
            for rival_kind in CONFLICTS[kind]:
                if rival_kind in self._tables:
                    for table in self._tables[rival_kind]:
                        if offset in table and not current.comes_after(table[offset]):
                            self._report(site, kind, offset, rival_kind, table[offset].number)
            (oldest if first is None or current.comes_after(first) else newest)[offset] = now
            if first is None:
                self._entries += 1
        if self._entries > self._room + _ENTRIES_AT_ONCE:
            self._monitor.budget.take((self._entries - self._room) * _ENTRY_BYTES, f"looking for races in {self._name}")
            self._room = self._entries

    def note_order(self, offset: int, operation: int) -> None:
        """Before an atomic. Atomics commute if all have the same operation, and that is not UNCOMMUTING."""
        earlier = [self._tables[kind] for kind in (ATOMIC_READ, ATOMIC_WRITE) if kind in self._tables]
        stamps = [table[offset] for tables in earlier for table in tables if offset in table]
        inherited = 0 if self.ledger is None else self.ledger.read(*ORDERS, offset)
        is_contested = inherited != 0 or not all(self._monitor.current.comes_after(stamp) for stamp in stamps)
        if is_contested and (operation == UNCOMMUTING or self._atomic_orders.get(offset, inherited) != operation):
            self._monitor.depends_on_order = True
        self._atomic_orders[offset] = operation

    def end_group(self, is_last: bool) -> None:
        if not self._tables:
            return
        self._monitor.budget.give_back(self._room * _ENTRY_BYTES)
        ledger = self.ledger
        if ledger is not None and not is_last:
            for kind, ends in self._ends.items():
                for end, stamps in enumerate(ends):
                    for offset, stamp in stamps.items():
                        mark = ledger.mark(end, stamp.number, stamp.released != _NEVER)
                        ledger.write(kind, end, offset, max(mark, ledger.read(kind, end, offset)))
                        if kind == ATOMIC_READ:
                            ledger.write(*ORDERS, offset, self._atomic_orders[offset])
        self._tables, self._ends, self._atomic_orders = {}, {}, {}
        self._entries = self._room = 0

    def _note_across_groups(self, ledger: Ledger, site: Instruction, kind: int, offset: int) -> None:
        current = self._monitor.current
        for rival_kind in CONFLICTS[kind]:
            if ledger.kinds >> rival_kind & 1:
                rival = ledger.rival(rival_kind, offset, current.acquired > 0)
                if rival is not None:
                    self._report(site, kind, offset, rival_kind, rival)
        now, (first, last) = current.stamp, self._ends[kind]
        if now.number <= first.get(offset, now).number:
            first[offset] = now
        if LAST in ledger.ends and now.number >= last.get(offset, now).number:
            last[offset] = now

    def _report(self, site: Instruction, kind: int, offset: int, rival_kind: int, rival: int) -> None:
        if ("data-race", site) not in self._monitor.findings:
            other = f"the {_ACCESS_NAMES[rival_kind]} by {self._monitor.describe(self._monitor.place_of(rival))}"
            message = f"the {_ACCESS_NAMES[kind]} of {self._unit} {offset} of {self._name} races with {other}"
            self._monitor.report("data-race", site, message)

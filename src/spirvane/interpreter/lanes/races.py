"""Find out whether the lanes of a slice touched memory in a way that makes their order matter.

Accesses are only noted as they happen, which costs nothing. They are compared at each barrier and at the end, and
only if one of them wrote. Any doubt is for `scalar` to settle.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spirvane.interpreter.lanes.arrays import Array
from spirvane.interpreter.lanes.bundles import Lanes
from spirvane.interpreter.lanes.columns import spread, take
from spirvane.interpreter.lanes.machine import Disordered, Guilty, Machine
from spirvane.interpreter.scalar.ledger import ORDERS, Ledger
from spirvane.interpreter.scalar.monitor import ATOMIC_READ, ATOMIC_WRITE, CONFLICTS, READ, UNCOMMUTING, WRITE

_OVERHEAD = 64  # Of an entry, as so many accesses.
_LOOK_BACK = 8  # Entries.


class TooWide(Exception):
    """The slice has more to remember than there is room for."""


class Entry(NamedTuple):
    """One instruction's access to one scalar in each of some lanes."""

    kind: int
    places: Array  # In multiples of the size.
    size: int
    lanes: Lanes
    clock: int
    barriers: int
    order: int  # Of an atomic operation.
    is_silent: bool  # A helper's read races with nothing, but what it reads still depends on the order.

    def repeats(self, other: Entry) -> bool:
        is_alike = self.kind == other.kind and self[2:] == other[2:] and self.places[0] == other.places[0]
        return is_alike and np.array_equal(self.places, other.places)


class Owners:
    """A table of who wrote each place. Each use has tags above all that it holds, so it is never cleared."""

    def __init__(self) -> None:
        self._tags = np.zeros(0, np.int32)
        self._base = 1

    def begin(self, length: int, width: int) -> tuple[Array, int]:
        """The table, and the least of `width + 1` tags."""
        if len(self._tags) < length or self._base + width >= 1 << 30:
            self._tags, self._base = np.zeros(length, np.int32), 1
        self._base += width + 1
        return self._tags, self._base - width - 1


class Journal:
    def __init__(self, machine: Machine, length: int, ledger: Ledger | None, is_shared: bool) -> None:
        """`length` is that of the memory, in the unit of sizes. Shared memory gives each group places of its own."""
        self._length = length
        self._ledger = ledger
        self._is_shared = is_shared
        self._recent: list[Entry] = []  # Since any barrier.
        self._epoch: list[Entry] = []  # Since a barrier of the workgroup.
        self._all: list[Entry] = []  # Unless it is shared.
        self._volume = 0
        self._has_forgotten = False  # Reads of shared memory, in the hope that none writes before the next barrier.
        machine.watchers.append(self)

    def note(self, machine: Machine, kind: int, places: Array, size: int, order: int = 0, silent: bool = False) -> bool:
        """False if the running lanes have just done the same, as they may many times in a loop."""
        lanes = machine.lanes
        if len(places) < lanes.count and kind == READ:  # If anyone is a rival to one of them, it is to one of these.
            lanes = lanes.part(np.array([0, lanes.count - 1]))
        entry = Entry(kind, spread(places, lanes.count), size, lanes, machine.clock, machine.barriers, order, silent)
        if kind in (READ, WRITE) and any(map(entry.repeats, self._recent[-_LOOK_BACK:])):
            return False
        for entries in [self._recent, self._epoch] + [self._all] * (not self._is_shared):
            entries.append(entry)
        self._volume += lanes.count + _OVERHEAD
        if self._volume > machine.run.most_logged:
            if not self._is_shared or any(each.kind != READ for each in self._epoch):
                raise TooWide
            self._recent, self._epoch, self._volume, self._has_forgotten = [], [], 0, True
        if self._has_forgotten and kind != READ:
            raise TooWide
        return True

    def pass_barrier(self, machine: Machine, spans_group: bool) -> None:
        self._compare(machine, self._recent, machine.everyone.ids)
        self._recent = _of_others(machine, self._recent)
        if spans_group:
            self._close_epoch(machine)
            self._epoch = _of_others(machine, self._epoch)
            if self._is_shared:
                self._has_forgotten &= machine.lanes.count < machine.width
                self._volume = sum(entry.lanes.count + _OVERHEAD for entry in self._epoch)

    def check(self, machine: Machine) -> None:
        self._compare(machine, self._recent, machine.everyone.ids)
        self._close_epoch(machine)
        if machine.barriers:
            self._compare(machine, self._all, machine.seating.groups)
        _check_order(machine, self._all, Guilty)
        if self._ledger is not None and self._ledger.kinds:
            for entry in self._all:
                _check_earlier_groups(machine, self._ledger, entry)

    def commit(self, machine: Machine) -> None:
        if self._ledger is not None and not machine.is_last:
            for entry in self._all:
                _record(machine, self._ledger, entry)

    def _close_epoch(self, machine: Machine) -> None:
        if machine.has_subgroup_barriers:
            self._compare(machine, self._epoch, machine.seating.subgroups)
        if self._is_shared:
            _check_order(machine, self._epoch, Disordered)

    def _compare(self, machine: Machine, entries: list[Entry], parties: Array) -> None:
        """`parties` has a number for each lane. Accesses by one party are in order."""
        kinds = {entry.kind for entry in entries}
        if WRITE in kinds:
            self._contest(machine, entries, parties, WRITE, kinds)
        if ATOMIC_WRITE in kinds and READ in kinds:
            self._contest(machine, entries, parties, ATOMIC_WRITE, {READ})

    def _contest(self, machine: Machine, entries: list[Entry], parties: Array, writing: int, rivals: set[int]) -> None:
        grain = min(entry.size for entry in entries)
        if 4 * self._length // grain > machine.run.monitor.budget.left:
            raise TooWide
        table, least = machine.run.once(Owners, Owners).begin(self._length // grain + 1, machine.width)
        tags = (parties + least).astype(np.int32)
        writes = list(_in_grains(entries, {writing}, grain))
        for places, lanes in writes:
            table[places] = lanes.share(tags)
        for places, lanes in writes:
            is_contested = table.take(places, mode="wrap") != lanes.share(tags)
            if writing in rivals:
                _forbid(machine, lanes, is_contested)
            else:
                table[places[is_contested]] = least + machine.width  # It is nobody's alone.
        for places, lanes in _in_grains(entries, rivals - {writing}, grain):
            owners = table.take(places, mode="wrap")
            _forbid(machine, lanes, (owners >= least) & (owners != lanes.share(tags)))


def _in_grains(entries: list[Entry], kinds: set[int], grain: int) -> Iterator[tuple[Array, Lanes]]:
    for entry in entries:
        if entry.kind in kinds:
            count = entry.size // grain
            for at in range(count):
                yield entry.places if count == 1 else entry.places * count + at, entry.lanes


def _forbid(machine: Machine, lanes: Lanes, is_guilty: Array) -> None:
    if np.count_nonzero(is_guilty):
        machine.blame_lane(lanes.ids[is_guilty.argmax()])


def _of_others(machine: Machine, entries: list[Entry]) -> list[Entry]:
    """What the lanes that are not running did."""
    if machine.lanes.count == machine.width or not entries:
        return []
    is_other = ~machine.marked(None)
    shares = [(entry, entry.lanes.share(is_other).nonzero()[0]) for entry in entries]
    return [entry._replace(places=entry.places[at], lanes=entry.lanes.part(at)) for entry, at in shares if len(at)]


def _check_order(machine: Machine, entries: list[Entry], verdict: type[Guilty]) -> None:
    """Atomic operations that do not commute must have met each place in the order that `scalar` has.

    That is by group, by barrier, by subgroup, by what the subgroup has waited at, and then by lane.
    """
    atomics = [entry for entry in entries if entry.kind >= ATOMIC_READ]
    orders = {entry.order for entry in atomics}
    if len({entry.size for entry in atomics}) > 1:
        grain = min(entry.size for entry in atomics)
        atomics = [
            entry._replace(places=places, order=entry.order + (entry.size << 24) * (entry.order != UNCOMMUTING))
            for entry in atomics
            for places, _ in _in_grains([entry], {entry.kind}, grain)
        ]
    elif len(orders - {UNCOMMUTING}) == len(orders) <= 1:
        return
    is_known = machine.run.monitor.depends_on_order
    if is_known and len(atomics) == 1 and not machine.has_strayed:
        return
    places = np.concatenate([entry.places for entry in atomics])
    rising, counts = places.argsort(kind="stable"), [entry.lanes.count for entry in atomics]
    places, ids = places[rising], np.concatenate([entry.lanes.ids for entry in atomics])[rising]
    order, barriers = np.array([(entry.order, entry.barriers) for entry in atomics]).T.repeat(counts, 1)[:, rising]
    is_pair = places[1:] == places[:-1]
    is_sensitive = is_pair & ((order[1:] != order[:-1]) | (order[1:] == UNCOMMUTING))
    is_pair &= np.isin(places[1:], places[1:][is_sensitive]) & (ids[1:] != ids[:-1])
    if is_known:
        groups, subgroups = machine.seating.groups[ids], machine.seating.subgroups[ids]
        is_wrong = ids[1:] < ids[:-1]
        if machine.has_strayed:
            is_wrong |= subgroups[1:] == subgroups[:-1]
        # A barrier orders them in any case, but it may have been another group's.
        is_parted = (groups[1:] == groups[:-1]) & (barriers[1:] != barriers[:-1]) & (not machine.has_parted)
        is_pair &= is_wrong & ~is_parted
    if is_pair.any():
        lane = np.maximum(ids[1:], ids[:-1])[is_pair].min()
        raise (verdict if is_known else Guilty)(int(lane) // machine.grid.group_size)


def _in_ledger(ledger: Ledger, entry: Entry) -> Iterator[tuple[int, Array, Lanes]]:
    """The offset in a word, the words, and the lanes that went there."""
    word = 1 << ledger.shift
    if entry.is_silent:
        return
    if entry.size >= word:
        yield 0, entry.places if entry.size == word else entry.places * (entry.size // word), entry.lanes
        return
    offsets = entry.places * entry.size
    for rest in range(0, word, entry.size):
        if len(at := (offsets & (word - 1) == rest).nonzero()[0]):
            yield rest, offsets[at] >> ledger.shift, entry.lanes.part(at)


def _check_earlier_groups(machine: Machine, ledger: Ledger, entry: Entry) -> None:
    for rest, words, lanes in _in_ledger(ledger, entry):
        for kind in CONFLICTS[entry.kind]:
            if (table := ledger.tables.get((kind, ledger.ends[0], rest))) is not None:
                _forbid(machine, lanes, table.take(words, mode="wrap") != 0)
        table = ledger.tables.get((*ORDERS, rest))
        if entry.kind >= ATOMIC_READ and table is not None and not machine.run.monitor.depends_on_order:
            before = table.take(words, mode="wrap")
            _forbid(machine, lanes, (before != 0) & ((before != entry.order) | (before == UNCOMMUTING)))


def _record(machine: Machine, ledger: Ledger, entry: Entry) -> None:
    for rest, words, lanes in _in_ledger(ledger, entry):
        times = machine.fence_times
        is_released = 0 if times is None else entry.clock < take(times, lanes.ids)
        numbers = lanes.ids.astype(ledger.dtype) + machine.start * machine.grid.group_size
        for end in ledger.ends:
            marks = ledger.mark(end, numbers, is_released)
            for kind in [ATOMIC_READ] * (entry.kind == ATOMIC_WRITE) + [entry.kind]:
                np.maximum.at(ledger.table(kind, end, rest, len(words)), words, marks)
        if entry.kind >= ATOMIC_READ:
            ledger.table(*ORDERS, rest, len(words))[words] = entry.order

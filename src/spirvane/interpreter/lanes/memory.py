"""The memories that lanes load from and store to.

Buffers are those of `scalar`, changed in place. Variables that are indexed while running are tables of the slice's own.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spirvane.interpreter.lanes.arrays import UNSIGNED, Array
from spirvane.interpreter.lanes.columns import CAUSE, Column, Flawed, blank, causes_of, data_of, flawed, spread, take
from spirvane.interpreter.lanes.machine import Machine
from spirvane.interpreter.lanes.races import Journal
from spirvane.interpreter.scalar.memory import Memory
from spirvane.interpreter.scalar.monitor import READ, WRITE, Finding
from spirvane.ir.code import Instruction

STRAY = np.ones(1, CAUSE)  # The first cause of every program: an index outside its array.
_FINDING_BYTES = 300


class Leaf(NamedTuple):
    offset: int  # With the constant part of the pointer's.
    dtype: Any


class Access(NamedTuple):
    """One instruction's scalars lie at their offsets plus `scale` times an index."""

    site: Instruction
    scale: int
    leaves: list[Leaf]
    start: int
    end: int
    outside: Array  # The cause of what a load out of bounds gives.


class Space:
    """A subclass says where the scalars are, and moves them."""

    is_private = False
    journal: Journal | None = None

    def limits(self, access: Access) -> tuple[int, int] | None:
        """The least and the greatest index, if an access chain has not seen to that."""
        return None

    def places(self, machine: Machine, access: Access, index: Array, leaf: Leaf) -> Array:
        raise NotImplementedError

    def get(self, machine: Machine, places: Array, dtype: Any) -> Column:
        raise NotImplementedError

    def put(self, machine: Machine, places: Array, column: Column, site: Instruction) -> None:
        """`places` has one for each element of the column."""
        raise NotImplementedError

    def save(self, machine: Machine, places: Array, dtype: Any) -> None:
        """Before they are changed, so that the slice can be undone."""
        if self.journal is None and machine.grid.invocations > 1:
            machine.blame()  # It was declared to be only read, so nothing looks at the order.

    def size_of(self, dtype: Any) -> int:
        """In the journal's unit."""
        return 1

    def load(self, machine: Machine, access: Access, index: Column) -> Sequence[Column]:
        return self.within_bounds(machine, access, partial(self._load, machine, access), index)

    def store(self, machine: Machine, access: Access, index: Column, *columns: Column) -> Sequence[Column]:
        def store(is_helper: bool, index: Column, *columns: Column) -> Sequence[Column]:
            if not is_helper:
                self.within_bounds(machine, access, partial(self._store, machine, access), index, *columns)
            return ()

        if self.is_private or machine.helpers is None:
            return store(False, index, *columns)
        return machine.by_key(machine.are_helpers(), store, index, *columns)

    def within_bounds(
        self, machine: Machine, access: Access, action: Any, index: Column, *columns: Column
    ) -> Sequence[Column]:
        """Call `action(index, *columns)` with the lanes whose pointer is good. It gives a column for each leaf."""
        limits, data = self.limits(access), data_of(index)
        if index is data and (limits is None or (limits[0] <= data.min() and data.max() <= limits[1])):
            return action(index, *columns)  # type: ignore[no-any-return]
        causes = causes_of(index)
        is_lost = (causes != 0) & (causes != STRAY)
        is_bad = causes != 0 if limits is None else (causes != 0) | (data < limits[0]) | (data > limits[1])
        machine.report("undefined-address", access.site, is_lost)
        machine.report("out-of-bounds", access.site, is_bad & ~is_lost)

        def attempt(is_bad: bool, *operands: Column) -> Any:
            return [blank(leaf.dtype, access.outside) for leaf in access.leaves] if is_bad else action(*operands)

        return machine.by_key(is_bad, attempt, data, *columns)

    def note_read(self, machine: Machine, places: Array, size: int) -> None:
        def note(is_helper: bool, places: Array) -> Sequence[Column]:
            if self.journal is not None:
                self.journal.note(machine, READ, places, size, silent=is_helper)
            return ()

        if self.journal is not None:
            machine.by_key(machine.are_helpers(), note, places)

    def _load(self, machine: Machine, access: Access, index: Array) -> list[Column]:
        found = []
        for leaf in access.leaves:
            places = self.places(machine, access, index, leaf)
            self.note_read(machine, places, self.size_of(leaf.dtype))
            found.append(self.get(machine, places, leaf.dtype))
        return found

    def _store(self, machine: Machine, access: Access, index: Array, *columns: Column) -> Sequence[Column]:
        for leaf, column in zip(access.leaves, columns, strict=True):
            places = self.places(machine, access, index, leaf)
            places = places if self.is_private else spread(places, machine.lanes.count)
            if self.journal is None or self.journal.note(machine, WRITE, places, self.size_of(leaf.dtype)):
                self.save(machine, places, leaf.dtype)
            self.put(machine, places, column, access.site)
        return columns


class Table(Space):
    """A variable of each lane, or a shared variable of each group. An offset counts scalars."""

    def __init__(self, size: int, dtype: Any, cause: Array | None, is_shared: bool, machine: Machine) -> None:
        """Without a cause it starts as zeros. The dtype is wide enough for the bits of any of its scalars."""
        self.is_private = not is_shared
        self._size = size
        count = len(machine.barrier_times) if is_shared else machine.width
        self._bits = np.zeros(count * size, dtype)
        self._causes = None if cause is None else cause.repeat(count * size)
        if is_shared:
            self._starts = machine.seating.groups * size
            self.journal = Journal(machine, len(self._bits), None, True) if machine.grid.group_size > 1 else None
            machine.tables.append(self)

    def forget(self, machine: Machine, cause: Array) -> None:
        """Make the variable of each running lane undefined."""
        if machine.lanes.count == machine.width:
            self._causes = cause.repeat(len(self._bits))
        else:
            self._known_causes().reshape(self._size, -1)[:, machine.lanes.ids] = cause

    def tidy(self) -> None:
        """Once all of it is defined, loads need not ask."""
        if self._causes is not None and not np.count_nonzero(self._causes):
            self._causes = None

    def places(self, machine: Machine, access: Access, index: Array, leaf: Leaf) -> Array:
        """A group's scalars lie together. So do the lanes of a private scalar, and if all index alike it is a slice."""
        cells = index if access.scale == 1 else index * access.scale
        cells = cells + leaf.offset if leaf.offset else cells
        if not self.is_private:
            return machine.lanes.share(self._starts) + cells
        if len(cells) == 1 and machine.lanes.count == machine.width:
            return slice(cells.item() * machine.width, (cells.item() + 1) * machine.width)
        return cells * machine.width + machine.lanes.ids

    def save(self, machine: Machine, places: Array, dtype: Any) -> None:
        """It ends with the slice."""

    def get(self, machine: Machine, places: Array, dtype: Any) -> Column:
        data = _copied(self._bits, places).astype(UNSIGNED[8 * dtype.itemsize], copy=False).view(dtype)
        return data if self._causes is None else flawed(data, _copied(self._causes, places))

    def put(self, machine: Machine, places: Array, column: Column, site: Instruction) -> None:
        data = data_of(column)
        self._bits[places] = data.view(UNSIGNED[8 * data.itemsize])
        if self._causes is not None or data is not column:
            self._known_causes()[places] = causes_of(column)

    def _known_causes(self) -> Array:
        if self._causes is None:
            self._causes = np.zeros(len(self._bits), CAUSE)
        return self._causes


class Buffer(Space):
    """An offset counts bytes, and a place scalars of the size that is accessed."""

    def __init__(self, memory: Memory, machine: Machine) -> None:
        self.memory = memory
        self._views: dict[Any, Array] = {}
        if memory.history is not None:
            self.journal = Journal(machine, len(memory.data), memory.history.ledger, False)

    def limits(self, access: Access) -> tuple[int, int]:
        memory = self.memory
        return -((access.start - memory.start) // access.scale), (len(memory.data) - access.end) // access.scale

    def size_of(self, dtype: Any) -> int:
        return int(dtype.itemsize)

    def places(self, machine: Machine, access: Access, index: Array, leaf: Leaf) -> Array:
        size = leaf.dtype.itemsize
        if access.scale % size or leaf.offset % size:
            offsets = index * access.scale + leaf.offset
            machine.forbid(offsets & (size - 1) != 0)
            places = offsets // size
        else:
            places = index if access.scale == size else index * (access.scale // size)
            places = places + leaf.offset // size if leaf.offset else places
        if self.memory.unknown:
            machine.forbid(_typed(self.memory.unknown, UNSIGNED[8 * size]).take(places) != 0)
        return places

    def get(self, machine: Machine, places: Array, dtype: Any) -> Column:
        return self._view(dtype).take(places, mode="wrap")

    def save(self, machine: Machine, places: Array, dtype: Any) -> None:
        super().save(machine, places, dtype)
        machine.undo.append((self._view(dtype), places, self.get(machine, places, dtype)))

    def put(self, machine: Machine, places: Array, column: Column, site: Instruction) -> None:
        data = data_of(column)
        view = self._view(data.dtype)
        view[places] = data
        if type(column) is Flawed:
            memory, at = self.memory, spread(column.causes, len(places)).nonzero()[0]
            memory.unknown = memory.unknown or bytearray(len(memory.data))
            unknown, lost = _typed(memory.unknown, UNSIGNED[8 * data.itemsize]), places[at]
            machine.undo.append((unknown, lost, 0))
            view[lost], unknown[lost] = 0, int.from_bytes(b"\1" * data.itemsize, "little")
            note_undefined(machine, memory.stores, (lost * data.itemsize).tolist(), at, column.causes, site)

    def _view(self, dtype: Any) -> Array:
        if dtype not in self._views:
            self._views[dtype] = _typed(self.memory.data, dtype)
        return self._views[dtype]


def note_undefined(
    machine: Machine, stores: dict[Any, Finding], keys: list[Any], at: Array, causes: Array, site: Instruction
) -> None:
    """Leave what `scalar` would of the undefined scalars that the running lanes at these places store."""
    lanes, numbers = machine.lanes.part(at), spread(take(causes, at), len(at))

    def note() -> None:
        machine.run.monitor.budget.take(len(keys) * _FINDING_BYTES, "the record of undefined values")
        places = zip(*(axis.tolist() for axis in machine.places_of(lanes)), strict=True)
        for key, place, cause in zip(keys, places, numbers.tolist(), strict=True):
            stores[key] = Finding("undefined-output", site, "", place, machine.run.causes.all[cause])

    machine.deferred.append(note)


def _copied(array: Array, places: Array) -> Array:
    return array[places].copy() if isinstance(places, slice) else array.take(places, mode="wrap")


def _typed(data: bytearray, dtype: Any) -> Array:
    return np.frombuffer(data, dtype, len(data) // dtype.itemsize)

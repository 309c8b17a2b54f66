"""The steps that begin and end the lanes of a slice: its stage inputs, and its outputs."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import Any

import numpy as np

from spirvane.interpreter.lanes import pointers
from spirvane.interpreter.lanes.arrays import FLOATS, Array, with_one_nan
from spirvane.interpreter.lanes.builder import Builder, Pointer
from spirvane.interpreter.lanes.columns import Column, Flawed, causes_of, data_of, dtype_of, spread
from spirvane.interpreter.lanes.machine import Machine
from spirvane.interpreter.scalar.stages import Interface
from spirvane.reflection.model import StageVariable

_LONG_ROW = 32  # NumPy is slow at broadcasting along shorter ones.


class Cells:
    """Finds the scalars of Private, Input and Output variables by the numbers that `scalar` has for them."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._starts = list(builder.program.cell_offsets.values())
        self._variables = list(builder.program.cell_offsets)
        self._leaves: dict[int, list[Any]] = {}

    def pointer(self, cell: int) -> Pointer:
        builder, at = self._builder, bisect(self._starts, cell) - 1
        whole, start = builder.pointers[self._variables[at]], cell - self._starts[at]
        if at not in self._leaves:
            self._leaves[at] = builder.leaves(whole.layout.type)
        return replace(whole, layout=builder.writer.specialization.in_scalars.of(self._leaves[at][start]), start=start)


def build_inputs(builder: Builder, cells: Cells, interface: Interface) -> None:
    builder.effect(_seat)
    for number, (start, places, _) in enumerate(interface.sources):
        targets = [cells.pointer(cell) for cell in range(start, start + len(places))]
        dtypes = [dtype_of(target.layout.type) for target in targets]
        numbers = builder.compute(partial(_provide, number, len(places)), [], len(places))
        for target, dtype, register in zip(targets, dtypes, numbers, strict=True):
            pointers.store(builder, target, builder.compute(partial(_as_column, dtype), [register], 1))


def _seat(machine: Machine) -> Sequence[Column]:
    grid, seating = machine.grid, machine.seating
    if grid.group_size >= _LONG_ROW:
        groups = np.arange(machine.start, machine.start + len(machine.barrier_times))
        machine.seat = grid.seat(groups[:, None], np.arange(grid.group_size)[None])
    else:
        machine.seat = grid.seat(seating.groups + machine.start, seating.ranks)
    if np.any(machine.seat.is_padding):
        machine.padding = machine.helpers = machine.seat.is_padding
    return ()


def _provide(number: int, count: int, machine: Machine) -> list[Any]:
    source = machine.run.interface.sources[number][2]
    return [each for each, _ in zip(chain(source(machine.seat, _rounded), repeat(0)), range(count), strict=False)]


def _rounded(doubles: Array, width: int) -> Array:
    return with_one_nan(doubles.astype(FLOATS[width]))


def _as_column(dtype: Any, machine: Machine, numbers: Any) -> list[Column]:
    return [machine.flattened(numbers, dtype)]


def build_outputs(builder: Builder, cells: Cells, interface: Interface) -> None:
    read = [cell for _, cell, _ in interface.sinks] + interface.sample_masks
    builder.effect(_take_outputs, [pointers.load(builder, cells.pointer(cell))[0] for cell in read])


def _take_outputs(machine: Machine, *columns: Column) -> Sequence[Column]:
    interface = machine.run.interface
    is_dropped = machine.are_helpers()
    for mask in columns[len(interface.sinks) :]:
        is_dropped = is_dropped | ((data_of(mask) & 1 == 0) & (causes_of(mask) == 0))
    return machine.by_key(is_dropped, partial(end_lanes, machine), *columns[: len(interface.sinks)])


def end_lanes(machine: Machine, is_dropped: bool, *columns: Column) -> Sequence[Column]:
    """The running lanes are done. Unless they are dropped, the columns are their outputs."""
    interface, lanes = machine.run.interface, machine.lanes
    if is_dropped and machine.padding is not None:
        lanes = lanes.part((~lanes.share(machine.padding)).nonzero()[0])
    for (variable, _, _), column in zip(interface.sinks, () if is_dropped else columns, strict=False):
        if type(column) is Flawed:
            _check_reported(machine, variable, spread(column.causes, lanes.count))

    def write() -> None:
        x, *rest = machine.places_of(lanes)
        pixels = rest[0] * interface.discarded.shape[-1] + x if rest else x
        interface.discarded.reshape(-1)[pixels] = is_dropped
        for at, (_, _, (port, number, _)) in enumerate(interface.sinks):
            values, is_undefined = (each.reshape(-1, each.shape[-1])[:, number] for each in interface.outputs[port])
            column: Column = np.zeros(1, values.dtype) if is_dropped else columns[at]
            data, places = data_of(column), pixels
            if data is not column:
                is_defined = spread(column.causes == 0, lanes.count)
                data, places = spread(data, lanes.count)[is_defined], pixels[is_defined]
            values[places] = data.astype(np.float64) if data.dtype.kind == "f" else data  # As if by Python's floats.
            is_undefined[places] = False

    machine.deferred.append(write)
    return ()


def _check_reported(machine: Machine, variable: StageVariable, causes: Array) -> None:
    run = machine.run
    for cause in set(np.unique(causes).tolist()) - {0}:
        stores = machine.lanes.share(machine.undefined_stores.get(cause, np.zeros(machine.width, np.intp)))
        for store in np.unique(stores[causes == cause]).tolist():
            site = run.objects[store - 1] if store else run.interface.declaration_to_blame(variable)
            if site is not None:
                machine.report("undefined-output", site, (causes == cause) & (stores == store))

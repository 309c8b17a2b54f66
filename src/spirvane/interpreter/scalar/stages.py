"""Make the invocations of a dispatch or a draw, and gather what they output."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, product, repeat

import numpy as np

from spirvane.analysis.entry_points import EntryPoint
from spirvane.errors import Unsupported, UsageError
from spirvane.grammar.enums import ExecutionMode
from spirvane.interpreter.scalar.monitor import Finding, Invocation, Monitor
from spirvane.interpreter.scalar.program import Program
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import EntryPointInfo, StageVariable
from spirvane.semantics.values import Scalar, Undefined, rounded
from spirvane.validator.faults import quoted
from spirvane.workload.builtins import PROVIDED, Seat
from spirvane.workload.inputs import Inputs, vertex_count
from spirvane.workload.packing import Array, Channel, channels, converted, port_types
from spirvane.workload.results import RunResult
from spirvane.workload.slots import Port, describe_port

NOUNS = {"compute": "invocation", "vertex": "vertex", "fragment": "fragment"}
_LARGEST_WORKGROUP = 1 << 14
_NEEDED_BUILT_INS = (None, "Position", "FragDepth")  # Other built-in outputs may be left unwritten.


def stage_tables(entry: EntryPointInfo, inputs: Inputs) -> dict[Port, Array]:
    """The rows of each stage input, checked and in its own type."""
    tables = {}
    allowed = {"fragment": {1, 3}, "vertex": {1, vertex_count(inputs)}}.get(entry.stage, {1})
    for variable in entry.inputs:
        for port, (scalar, count) in port_types([variable]).items():
            name = f"the input {quoted(variable.name)} ({describe_port(port)})"
            if port in inputs.stage_inputs:
                given = inputs.stage_inputs[port]
                if given.shape[1] < count or len(given) not in allowed:
                    rows = " or ".join(map(str, sorted(allowed)))
                    raise UsageError(f"{name} needs {rows} row(s) of {count} number(s), found shape {given.shape}")
                tables[port] = converted(given, scalar, name)
            elif port not in PROVIDED:
                raise UsageError(f"{name} is missing: it needs rows of {count} number(s)")
    return tables


def seats(entry: EntryPointInfo, modes: EntryPoint, inputs: Inputs) -> Iterator[list[Seat]]:
    """Those that run together: a workgroup, a quad or one vertex."""
    lanes = inputs.subgroup_size
    if entry.stage == "vertex":
        yield from ([Seat((index,), 0, lanes)] for index in range(vertex_count(inputs)))
    elif entry.stage == "fragment":
        if lanes < 4:
            raise UsageError("a fragment shader needs a subgroup_size of at least 4")
        width, height = inputs.size
        shift = 0.0 if modes.has_mode(ExecutionMode.PIXEL_CENTER_INTEGER) else 0.5
        is_flipped = modes.has_mode(ExecutionMode.ORIGIN_LOWER_LEFT)
        for top, left in product(range(0, height, 2), range(0, width, 2)):
            quad = []
            for lane in range(4):
                x, y = left + lane % 2, top + lane // 2
                centre = (x + shift, (height - 1 - y if is_flipped else y) + shift)
                quad.append(Seat((x, y), lane, lanes, is_padding=x >= width or y >= height, centre=centre))
            yield quad
    else:
        size, groups = entry.workgroup_size, inputs.workgroups
        if size is None or not 0 < math.prod(size) <= _LARGEST_WORKGROUP:
            raise Unsupported("running a workgroup of this size", f"{size}; the limit is {_LARGEST_WORKGROUP} in all")
        members = list(_grid(size))
        for group in _grid(groups):
            x, y, z = (at * step for at, step in zip(group, size, strict=True))
            yield [
                Seat((x + local[0], y + local[1], z + local[2]), index, lanes, local, group, size, groups)
                for index, local in enumerate(members)
            ]


def _grid(size: tuple[int, int, int]) -> Iterator[tuple[int, int, int]]:
    return ((x, y, z) for z in range(size[2]) for y in range(size[1]) for x in range(size[0]))


class Interface:
    """Moves stage inputs into the cells of each invocation, and outputs out of them."""

    def __init__(self, program: Program, monitor: Monitor, entry: EntryPointInfo, inputs: Inputs) -> None:
        self._program = program
        self._monitor = monitor
        self._stage = entry.stage
        self._size = inputs.size
        self._tables = stage_tables(entry, inputs)
        self._slopes = program.namespace["slopes"] = [(0.0, 0.0)] * len(program.cells)
        self._sources = [(self._start(variable), self._source(variable)) for variable in entry.inputs]
        self._sinks = [
            (variable, self._start(variable) + rank, channel)
            for variable in entry.outputs
            for rank, channel in enumerate(channels(variable))
        ]
        self._sample_masks = [self._start(variable) for variable in entry.outputs if variable.builtin == "SampleMask"]
        shape = inputs.size[::-1] if entry.stage == "fragment" else (vertex_count(inputs),)
        self._discarded = np.zeros(shape, bool)
        self._outputs: dict[Port, tuple[Array, Array]] = {}  # The values, and where they are undefined.
        for port, (scalar, count) in port_types(entry.outputs).items():
            whole = (*shape, max(count, 4) if isinstance(port, int) else count)
            monitor.budget.take(math.prod(whole) * (scalar.size + 1), "the outputs")
            values = np.zeros(whole, scalar.dtype())
            self._outputs[port] = values, np.ones(values.shape, bool)

    def _start(self, variable: StageVariable) -> int:
        return self._program.cell_offsets[variable.id] + variable.first_scalar

    def _source(self, variable: StageVariable) -> Callable[[Seat], Sequence[Scalar]]:
        places = channels(variable)
        if places and places[0].port not in self._tables:
            provide, casts = PROVIDED[places[0].port], [_cast(place.scalar) for place in places]
            return lambda seat: [cast(each) for cast, each in zip(casts, chain(provide(seat), repeat(0)), strict=False)]
        lines = [self._line(place) for place in places]
        if self._stage != "fragment":
            return lambda seat: [line[seat.place[0] % len(line)] for line in lines]
        (width, height), start = self._size, self._start(variable)
        ramps = []  # The value at the top left, its growth across and down the target, and its width if it grows.
        for rank, (line, place) in enumerate(zip(lines, places, strict=True)):
            if len(line) == 3 and place.scalar.kind == "float" and variable.interpolation != "flat":
                ramps.append((line[0], line[1] - line[0], line[2] - line[0], 8 * place.scalar.size))
                self._slopes[start + rank] = ramps[-1][1] / width, ramps[-1][2] / height
            else:
                ramps.append((line[0], 0, 0, 0))

        def interpolate(seat: Seat) -> list[Scalar]:
            across, down = (seat.place[0] + 0.5) / width, (seat.place[1] + 0.5) / height
            return [rounded(at + x * across + y * down, bits) if bits else at for at, x, y, bits in ramps]

        return interpolate

    def _line(self, channel: Channel) -> list[Scalar]:
        return list(map(_cast(channel.scalar), self._tables[channel.port][:, channel.number].tolist()))

    def invocation(self, seat: Seat, group: int) -> Invocation:
        cells = self._program.cells.copy()
        for start, source in self._sources:
            scalars = source(seat)
            cells[start : start + len(scalars)] = scalars
        invocation = Invocation(seat.place, group, seat.rank // seat.subgroup_size, seat.lane, cells)
        invocation.is_padding = invocation.is_helper = seat.is_padding
        return invocation

    def take_outputs(self, invocation: Invocation) -> None:
        if invocation.is_padding or invocation.is_abandoned or self._stage == "compute":
            return
        place = invocation.place[::-1]
        masks = [invocation.cells[cell] for cell in self._sample_masks]
        is_dropped = invocation.is_helper or any(isinstance(mask, int) and not mask & 1 for mask in masks)
        self._discarded[place] = is_dropped
        for variable, cell, (port, number, scalar) in self._sinks:
            value = 0 if is_dropped else invocation.cells[cell]
            if isinstance(value, Undefined):
                self._report(invocation, variable, value)
            else:
                values, is_undefined = self._outputs[port]
                is_negative = values.dtype.kind == "i" and value >> (8 * scalar.size - 1)
                values[*place, number] = value - (1 << 8 * scalar.size) if is_negative else value
                is_undefined[*place, number] = False

    def _report(self, invocation: Invocation, variable: StageVariable, value: Undefined) -> None:
        store, name = invocation.undefined_stores.get(id(value)), quoted(variable.name or variable.builtin or "")
        if store is not None:
            message = f"the output {name} is left undefined, by {value.cause}"
            self._monitor.record(Finding("undefined-output", store, message, invocation.place, value))
        elif variable.id in self._program.used and variable.builtin in _NEEDED_BUILT_INS:
            message = f"the output {name} is not written, or only in part"
            self._monitor.record(
                Finding("undefined-output", self._program.used[variable.id], message, invocation.place, None)
            )

    def collect(self, result: RunResult) -> None:
        if self._stage != "compute":
            result.outputs = {port: np.ma.MaskedArray(*pair, fill_value=0) for port, pair in self._outputs.items()}
        if self._stage == "fragment":
            result.discarded = self._discarded


def _cast(scalar: DataType) -> Callable[[float], Scalar]:
    mask = (1 << 8 * scalar.size) - 1
    return bool if scalar.kind == "bool" else float if scalar.kind == "float" else lambda number: int(number) & mask

"""Make the invocations of a dispatch or a draw, and gather what they output."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from spirvane.analysis.entry_points import EntryPoint
from spirvane.errors import Unsupported, UsageError
from spirvane.grammar.enums import ExecutionMode
from spirvane.interpreter.scalar.monitor import Finding, Invocation, Monitor, Place
from spirvane.interpreter.scalar.program import Program
from spirvane.ir.code import Instruction
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import EntryPointInfo, StageVariable
from spirvane.semantics.values import Scalar, Undefined, rounded
from spirvane.validator.faults import quoted
from spirvane.workload.builtins import PROVIDED, Seat
from spirvane.workload.inputs import Inputs, vertex_count
from spirvane.workload.packing import Array, Channel, channels, converted, port_types
from spirvane.workload.results import RunResult
from spirvane.workload.slots import Port, describe_port

NOUNS = {"compute": "invocation", "vertex": "vertex", "fragment": "fragment", "kernel": "work-item"}
_IN_WORKGROUPS = ("compute", "kernel")
# The numbers of an input variable at a seat, given a way to round a double to a width. Those left out are zeros.
Source = Callable[[Seat, Callable[[Any, int], Any]], Sequence[Any]]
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


class Grid:
    """The groups of a run, in their order. A group runs together: it is a workgroup, a quad or one vertex."""

    def __init__(self, entry: EntryPointInfo, modes: EntryPoint, inputs: Inputs) -> None:
        self.subgroup_size = inputs.subgroup_size
        self._stage, self._target = entry.stage, inputs.size
        self._shift = 0.0 if modes.has_mode(ExecutionMode.PIXEL_CENTER_INTEGER) else 0.5
        self._is_flipped = modes.has_mode(ExecutionMode.ORIGIN_LOWER_LEFT)
        self._shape: tuple[int, ...]  # Of a group.
        self._counts: tuple[int, ...]
        size = (*inputs.local_size, 1, 1)[:3] if inputs.local_size else entry.workgroup_size
        if entry.stage == "vertex":
            self._shape, self._counts = (1,), (vertex_count(inputs),)
        elif entry.stage == "fragment":
            if self.subgroup_size < 4:
                raise UsageError("a fragment shader needs a subgroup_size of at least 4")
            self._shape, self._counts = (2, 2), tuple((side + 1) // 2 for side in inputs.size)
        elif size is None or not 0 < math.prod(size) <= _LARGEST_WORKGROUP:
            raise Unsupported("running a workgroup of this size", f"{size}; the limit is {_LARGEST_WORKGROUP} in all")
        else:
            self._shape, self._counts = size, inputs.workgroups
        self.groups, self.group_size = math.prod(self._counts), math.prod(self._shape)
        self.invocations = self.groups * self.group_size
        self.extent = inputs.size if entry.stage == "fragment" else tuple(map(operator.mul, self._counts, self._shape))

    def seat(self, number: Any, rank: Any) -> Seat:
        """From the number of a group and a rank in it, or from arrays of them."""
        group, local = _coordinates(number, self._counts), _coordinates(rank, self._shape)
        place = tuple(at * size + step for at, size, step in zip(group, self._shape, local, strict=True))
        if self._stage in _IN_WORKGROUPS:
            return Seat(place, rank, self.subgroup_size, local, group, self._shape, self._counts)
        if self._stage == "vertex":
            return Seat(place, rank, self.subgroup_size)
        (x, y), (width, height) = place, self._target
        centre = (x + self._shift, (height - 1 - y if self._is_flipped else y) + self._shift)
        return Seat(place, rank, self.subgroup_size, is_padding=(x >= width) | (y >= height), centre=centre)

    def place_of(self, invocation: int) -> Place:
        return self.seat(*divmod(invocation, self.group_size)).place


def _coordinates(number: Any, sizes: tuple[int, ...]) -> tuple[Any, ...]:
    found = []
    for axis, size in enumerate(sizes):
        rest = number // size if math.prod(sizes[axis + 1 :]) > 1 else 0
        found.append(0 if size == 1 else number - rest * size)
        number = rest
    return tuple(found)


class Interface:
    """Moves stage inputs into the cells of each invocation, and outputs out of them."""

    def __init__(self, program: Program, monitor: Monitor, entry: EntryPointInfo, inputs: Inputs) -> None:
        self._program = program
        self._monitor = monitor
        self._stage = entry.stage
        self._size = inputs.size
        self._tables = stage_tables(entry, inputs)
        self.slopes = program.namespace["slopes"] = [(0.0, 0.0)] * len(program.cells)
        self.sources = [
            (self._start(variable), channels(variable), self._source(variable)) for variable in entry.inputs
        ]
        self._casts = [[_cast(place.scalar) for place in places] for _, places, _ in self.sources]
        self.sinks = [
            (variable, self._start(variable) + rank, channel)
            for variable in entry.outputs
            for rank, channel in enumerate(channels(variable))
        ]
        self.sample_masks = [self._start(variable) for variable in entry.outputs if variable.builtin == "SampleMask"]
        shape = inputs.size[::-1] if entry.stage == "fragment" else (vertex_count(inputs),)
        self.discarded = np.zeros(shape, bool)
        self.outputs: dict[Port, tuple[Array, Array]] = {}  # The values, and where they are undefined.
        for port, (scalar, count) in port_types(entry.outputs).items():
            whole = (*shape, max(count, 4) if isinstance(port, int) else count)
            monitor.budget.take(math.prod(whole) * (scalar.size + 1), "the outputs")
            values = np.zeros(whole, scalar.dtype())
            self.outputs[port] = values, np.ones(values.shape, bool)

    def _start(self, variable: StageVariable) -> int:
        return self._program.cell_offsets[variable.id] + variable.first_scalar

    def _source(self, variable: StageVariable) -> Source:
        places = channels(variable)
        if places and places[0].port not in self._tables:
            provide = PROVIDED[places[0].port]
            return lambda seat, _: provide(seat)
        lines = [self._line(place) for place in places]
        if self._stage != "fragment":
            return lambda seat, _: [line[seat.place[0] if len(line) > 1 else 0] for line in lines]
        (width, height), start = self._size, self._start(variable)
        ramps = []  # The value at the top left, its growth across and down the target, and its width if it grows.
        for rank, (line, place) in enumerate(zip(lines, places, strict=True)):
            first, *others = line.tolist()
            if others and place.scalar.kind == "float" and variable.interpolation != "flat":
                ramps.append((first, others[0] - first, others[1] - first, 8 * place.scalar.size))
                self.slopes[start + rank] = ramps[-1][1] / width, ramps[-1][2] / height
            else:
                ramps.append((first, 0, 0, 0))

        def interpolate(seat: Seat, round_to: Callable[[Any, int], Any]) -> list[Scalar]:
            across, down = (seat.place[0] + 0.5) / width, (seat.place[1] + 0.5) / height
            return [round_to(at + x * across + y * down, bits) if bits else at for at, x, y, bits in ramps]

        return interpolate

    def _line(self, channel: Channel) -> Array:
        line = self._tables[channel.port][:, channel.number]
        with np.errstate(all="ignore"):
            return line.astype(np.float64) if channel.scalar.kind == "float" else line

    def invocation(self, seat: Seat, number: int) -> Invocation:
        cells = self._program.cells.copy()
        for (start, _, source), casts in zip(self.sources, self._casts, strict=True):
            numbers = chain(source(seat, rounded), repeat(0))
            cells[start : start + len(casts)] = [cast(each) for cast, each in zip(casts, numbers, strict=False)]
        invocation = Invocation(seat.place, number, seat.rank // seat.subgroup_size, seat.lane, cells)
        invocation.is_padding = invocation.is_helper = seat.is_padding
        return invocation

    def take_outputs(self, invocation: Invocation) -> None:
        if invocation.is_padding or invocation.is_abandoned or self._stage in _IN_WORKGROUPS:
            return
        place = invocation.place[::-1]
        masks = [invocation.cells[cell] for cell in self.sample_masks]
        is_dropped = invocation.is_helper or any(isinstance(mask, int) and not mask & 1 for mask in masks)
        self.discarded[place] = is_dropped
        for variable, cell, (port, number, scalar) in self.sinks:
            value = 0 if is_dropped else invocation.cells[cell]
            if isinstance(value, Undefined):
                self._report(invocation, variable, value)
            else:
                values, is_undefined = self.outputs[port]
                is_negative = values.dtype.kind == "i" and value >> (8 * scalar.size - 1)
                values[*place, number] = value - (1 << 8 * scalar.size) if is_negative else value
                is_undefined[*place, number] = False

    def declaration_to_blame(self, variable: StageVariable) -> Instruction | None:
        """If an output is not written."""
        return self._program.used.get(variable.id) if variable.builtin in _NEEDED_BUILT_INS else None

    def _report(self, invocation: Invocation, variable: StageVariable, value: Undefined) -> None:
        store = invocation.undefined_stores.get((value.cause, value.origin))
        name = quoted(variable.name or variable.builtin or "")
        if store is not None:
            message = f"the output {name} is left undefined, by {value.cause}"
            self._monitor.record(Finding("undefined-output", store, message, invocation.place, value))
        elif (declaration := self.declaration_to_blame(variable)) is not None:
            message = f"the output {name} is not written, or only in part"
            self._monitor.record(Finding("undefined-output", declaration, message, invocation.place, None))

    def collect(self, result: RunResult) -> None:
        if self._stage not in _IN_WORKGROUPS:
            result.outputs = {port: np.ma.MaskedArray(*pair, fill_value=0) for port, pair in self.outputs.items()}
        if self._stage == "fragment":
            result.discarded = self.discarded


def _cast(scalar: DataType) -> Callable[[float], Scalar]:
    mask = (1 << 8 * scalar.size) - 1
    return bool if scalar.kind == "bool" else float if scalar.kind == "float" else lambda number: int(number) & mask

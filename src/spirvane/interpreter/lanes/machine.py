"""Run a graph on one slice of a run's groups.

Nothing that it does is final until `commit`. Lanes follow undefined behaviour that has been reported already, but at
anything new, or anything whose outcome depends on an order that they do not keep, they raise Guilty.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NoReturn, Protocol

import numpy as np

from spirvane.interpreter.lanes.arrays import Array
from spirvane.interpreter.lanes.bundles import Agenda, Bundle, Held, Lanes, either
from spirvane.interpreter.lanes.columns import Causes, Column, Flawed, join, spread, take
from spirvane.interpreter.lanes.graph import NO_REGISTER, Graph, Node
from spirvane.interpreter.scalar.monitor import Monitor
from spirvane.interpreter.scalar.stages import Grid, Interface
from spirvane.ir.code import Instruction
from spirvane.workload.builtins import Seat

FEWEST_LANES = 24  # With fewer, an instruction takes longer than it does in `scalar` for each in turn.
_LONGEST_SOLITUDE = 2000 * FEWEST_LANES  # The lanes that are lacking, summed over iterations.
_OVERHEAD = 3000  # Of a step, as so many lanes.
_FEW_CASES = 4


class Guilty(Exception):
    """This group of the slice is for `scalar` to run."""

    def __init__(self, group: int) -> None:
        self.group = group


class Disordered(Guilty):
    """Atomic operations on shared memory came in another order than `scalar` has."""


class Watcher(Protocol):
    def pass_barrier(self, machine: Machine, spans_group: bool) -> None: ...

    def check(self, machine: Machine) -> None: ...

    def commit(self, machine: Machine) -> None: ...


class Seating:
    """For each lane of a slice: its group, its rank in that and in its subgroup, and the first lane of its subgroup."""

    def __init__(self, grid: Grid, groups: int) -> None:
        self.everyone = Lanes(np.arange(groups * grid.group_size), groups * grid.group_size)
        self.groups = np.arange(groups).repeat(grid.group_size)
        self._grid = grid

    @cached_property
    def ranks(self) -> Array:
        return self.everyone.ids - self.groups * self._grid.group_size

    @cached_property
    def lanes(self) -> Array:
        return self.ranks & (self._grid.subgroup_size - 1)

    @cached_property
    def subgroups(self) -> Array:
        return self.everyone.ids - self.lanes

    @cached_property
    def subgroup_sizes(self) -> Array:
        return np.minimum(self._grid.group_size - (self.ranks - self.lanes), self._grid.subgroup_size)


class Run:
    """What the slices of one run share."""

    def __init__(
        self, grid: Grid, monitor: Monitor, interface: Interface, namespace: dict[str, Any], causes: Causes
    ) -> None:
        self.grid = grid
        self.monitor = monitor
        self.interface = interface
        self.namespace = namespace  # The scalar program's, which has the resources.
        self.causes = causes
        self.step_limit = 0
        self.patience = 0  # The iterations of all its lanes after which a slice is suspected of an endless loop.
        self.is_forced = False
        self.takes_turns = False  # Once atomic operations on shared memory have come out of order.
        self.most_logged = 0  # Accesses to one memory, in one slice.
        self.objects: list[Any] = []  # Memories and handles, for the columns that choose between them.
        self.kept: dict[Any, Any] = {}  # Whatever is worth making once.

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self.kept:
            self.kept[key] = make()
        return self.kept[key]

    def number_of(self, thing: Any) -> Any:
        def add() -> int:
            self.objects.append(thing)
            return len(self.objects) - 1

        return self.once(("number", id(thing)), add)


class Machine:
    def __init__(self, run: Run, start: int, seating: Seating) -> None:
        """`start` is the number of its first group."""
        self.run = run
        self.grid = run.grid
        self.start = start
        self.seating = seating
        self.lanes = self.everyone = seating.everyone  # Those that are running, and all.
        self.width = self.everyone.count
        self.is_last = start * run.grid.group_size + self.width == run.grid.invocations
        self.seat = Seat((), 0, 1)  # Its numbers broadcast to a row for each group, or are columns.
        # These have an element for each lane of the slice. None is false for all.
        self.padding: Array | None = None
        self.helpers: Array | None = None
        self.undefined_stores: dict[int, Array] = {}  # By cause: 1 + the number of its last store to an output.
        self.watchers: list[Watcher] = []
        self.tables: list[Any] = []  # Of shared variables.
        self._spaces: dict[int, Any] = {}
        self.undo: list[tuple[Array, Array, Any]] = []  # An array, places in it, and what they held.
        self.deferred: list[Callable[[], None]] = []  # Until the commit.
        self.clock = 0  # Ticks at each barrier and fence.
        self.barriers = 0  # Of workgroups.
        self.has_subgroup_barriers = False
        self.has_strayed = False  # Whether only part of a subgroup ever waited.
        self.has_parted = False  # Whether only some of the groups ever passed a barrier.
        self.barrier_times = np.zeros(self.width // run.grid.group_size, np.int32)  # By group, of its last.
        self.fence_times: Array | None = None  # By lane: what it did before then is released.
        self._together = run.grid.group_size  # The most lanes of one group that may be running.
        self._steps = self._work = self._solitude = 0

    # For the steps

    def places_of(self, lanes: Lanes) -> Iterator[Array]:
        """Their coordinates, each only if it is asked for."""
        for axis in self.seat.place:
            yield lanes.share(spread(self.flattened(axis, np.int64), self.width))

    def flattened(self, numbers: Any, dtype: Any) -> Array:
        """A column from what was computed for `seat`."""
        column = np.asarray(numbers).astype(dtype, copy=False)
        if column.ndim == 2 and column.size > 1:
            column = np.broadcast_to(column, (len(self.barrier_times), self.grid.group_size))
        return column.ravel()

    def space_of(self, memory: Any, kind: Callable[[Any, Machine], Any]) -> Any:
        """The one way into a buffer or an image, so that all its accesses meet in one journal."""
        if id(memory) not in self._spaces:
            self._spaces[id(memory)] = kind(memory, self)
        return self._spaces[id(memory)]

    def blame(self, is_guilty: Array | None = None) -> NoReturn:
        """The first of the running lanes, or of those that are marked."""
        self.blame_lane(self.lanes.ids[0 if is_guilty is None else is_guilty.argmax()])

    def blame_lane(self, lane: Any) -> NoReturn:
        raise Guilty(int(lane) // self.grid.group_size)

    def forbid(self, is_guilty: Array) -> None:
        if np.count_nonzero(is_guilty):
            self.blame(is_guilty)

    def report(self, code: str, site: Instruction, is_guilty: Array) -> None:
        if self.run.monitor.is_news(code, site):
            self.forbid(is_guilty if self.padding is None else is_guilty & ~self.lanes.share(self.padding))

    def marked(self, flags: Array | None) -> Array:
        """The flags, with those of the running lanes set."""
        flags = np.zeros(self.width, bool) if flags is None else flags.copy()
        flags[self.lanes.ids] = True
        return flags

    def are_helpers(self) -> Array:
        return np.zeros(1, bool) if self.helpers is None else self.lanes.share(self.helpers)

    def by_key(self, keys: Array, action: Callable[..., Sequence[Column]], *columns: Column) -> Sequence[Column]:
        """Call `action(key, *columns)` with only the lanes that have that key running, for each key."""
        if len(keys) == 1 or not np.count_nonzero(keys != keys[0]):
            return action(keys.item(0), *columns)
        lanes, results = self.lanes, []
        parts = _partition(keys)
        for key, places in parts:
            self.lanes = lanes.part(places)
            results.append(action(key, *(take(column, places) for column in columns)))
        self.lanes = lanes
        return [join(each, [places for _, places in parts], lanes.count) for each in zip(*results, strict=True)]

    # Running

    def execute(self, graph: Graph) -> None:
        registers = graph.registers.copy()
        for register, bind in graph.bindings.items():
            registers[register] = bind(self)
        agenda = Agenda()
        agenda.add(graph.nodes[0], Bundle(self.everyone, {}))
        while agenda.numbers:
            if self.run.takes_turns and (stretch := graph.nodes[agenda.numbers[0]].stretch):
                self._take_turns(graph, agenda, stretch, registers)
            else:
                for target, bundle in self._advance(*agenda.pop(graph, self.everyone), registers):
                    agenda.add(target, bundle)
        for watcher in self.watchers:
            watcher.check(self)

    def commit(self) -> None:
        for watcher in self.watchers:
            watcher.commit(self)
        for action in self.deferred:
            action()

    def roll_back(self) -> None:
        for array, places, old in reversed(self.undo):
            array[places] = old

    def _take_turns(self, graph: Graph, agenda: Agenda, stretch: range, registers: list[Column]) -> None:
        """One rank of every group at a time, which is the order that `scalar` has within a group."""
        turns: defaultdict[int, Agenda] = defaultdict(Agenda)
        while agenda.numbers and agenda.numbers[0] in stretch:
            node, bundle = agenda.pop(graph, self.everyone)
            for rank, places in _partition(bundle.lanes.share(self.seating.ranks)):
                turns[rank].add(node, bundle.part(places))
        self._together = 1
        for _, turn in sorted(turns.items()):
            while turn.numbers:
                for target, bundle in self._advance(*turn.pop(graph, self.everyone), registers):
                    (turn if target.number in stretch else agenda).add(target, bundle)
        self._together = self.grid.group_size

    def _advance(self, node: Node, bundle: Bundle, registers: list[Column]) -> list[tuple[Node, Bundle]]:
        self._run_node(node, bundle, registers)
        parts = self._branch(node, bundle, registers)
        for target, part in parts:
            if target.number <= node.number:
                self._spend(1, part.lanes)
        return parts

    def _run_node(self, node: Node, bundle: Bundle, registers: list[Column]) -> None:
        self.lanes = lanes = bundle.lanes
        held = bundle.held
        if node.calls:
            self._spend(node.calls, lanes)
        for register in node.imports:
            registers[register] = held[register].read(lanes)
        for register in node.dropped:
            del held[register]
        for action, inputs, outputs, dead in node.code:
            if action is None:
                registers[outputs[0]] = registers[inputs[0]]
            else:
                if len(inputs) == 2:  # The usual case is worth a call that needs no list.
                    results = action(self, registers[inputs[0]], registers[inputs[1]])
                else:
                    results = action(self, *[registers[at] for at in inputs])
                if len(outputs) == 1:
                    registers[outputs[0]] = results[0]
                else:
                    for at, register in enumerate(outputs):
                        registers[register] = results[at]
            for register in dead:
                registers[register] = None
        for register in node.exports:
            held[register] = Held(lanes, registers[register])

    def _branch(self, node: Node, bundle: Bundle, registers: list[Column]) -> list[tuple[Node, Bundle]]:
        if node.selector == NO_REGISTER:
            return [(node.targets[0], bundle)] if node.targets else []
        if type(selector := registers[node.selector]) is Flawed:
            is_lost = spread(selector.causes != 0, bundle.lanes.count)
            self.report("undefined-branch", node.site, is_lost)
            if not len(others := (~is_lost).nonzero()[0]):
                return []
            bundle, selector = bundle.part(others), take(selector.data, others)
        if node.cases and len(selector) == 1:
            return [(node.targets[node.cases.get(selector.item(), 0)], bundle)]
        if node.cases:
            selector = _case_numbers(node.cases, selector)
            if not np.count_nonzero(selector != selector[0]):
                return [(node.targets[selector[0]], bundle)]
        elif (count := np.count_nonzero(selector)) in (0, len(selector)):
            return [(node.targets[bool(count)], bundle)]
        elif node.join is not None:
            ways = [Bundle(bundle.lanes, bundle.held.copy()), bundle]
            for target, way in zip(node.targets, ways, strict=True):
                if target is not node.join:
                    self._run_node(target, way, registers)
            return [(node.join, either(selector, ways[True], ways[False], node.join.live))]
        return [(node.targets[key], bundle.part(places)) for key, places in _partition(selector)]

    def _spend(self, steps: int, lanes: Lanes) -> None:
        """No group can have taken more steps than are counted here, so `scalar` is the one to meet the limit."""
        run = self.run
        self._steps += steps * min(lanes.count, self._together)
        self._work += steps * (lanes.count + _OVERHEAD)
        self._solitude += 0 if run.is_forced else max(FEWEST_LANES - lanes.count, 0)
        if self._work > run.patience:
            run.patience *= 4
        elif self._steps <= run.step_limit and self._solitude <= _LONGEST_SOLITUDE:
            return
        self.blame_lane(lanes.ids[0])


def _case_numbers(cases: dict[int, int], selector: Array) -> Array:
    literals = np.array(sorted(cases), selector.dtype)
    nearest = np.minimum(literals.searchsorted(selector), len(cases) - 1)
    return np.array([cases[literal] for literal in sorted(cases)])[nearest] * (literals[nearest] == selector)


def _partition(keys: Array) -> list[tuple[Any, Array]]:
    """Each key, with the places that have it. Booleans must have both."""
    if keys.dtype == bool:
        return [(False, (~keys).nonzero()[0]), (True, keys.nonzero()[0])]
    low, high = int(keys.min()), int(keys.max())
    if high - low < _FEW_CASES:
        return [(key, places) for key in range(low, high + 1) if len(places := (keys == key).nonzero()[0])]
    order = (keys.astype(np.uint16) if low >= 0 and high >> 16 == 0 else keys).argsort(kind="stable")
    parts = np.split(order, np.diff(keys[order]).nonzero()[0] + 1)
    return [(keys.item(places[0]), places) for places in parts]

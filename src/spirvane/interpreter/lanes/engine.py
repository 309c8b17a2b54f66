"""Run the groups of a run in slices, and hand to `scalar` each group that lanes cannot vouch for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spirvane.interpreter.lanes.columns import Causes
from spirvane.interpreter.lanes.control import build_graph
from spirvane.interpreter.lanes.graph import Declined, Graph
from spirvane.interpreter.lanes.machine import FEWEST_LANES, Disordered, Guilty, Machine, Run, Seating
from spirvane.interpreter.lanes.races import TooWide
from spirvane.interpreter.scalar.program import Program
from spirvane.interpreter.scalar.stages import Grid, Interface

WIDEST = 1 << 16  # Wider slices no longer fit the processor's caches, and narrower ones spend their time in Python.
_SLICE_BYTES = 64 << 20  # For variables and values, and as much again for the record of accesses.
_LOGGED_BYTES = 24
_PATIENCE = 50  # Lanes do this many times the step limit in less time than `scalar` takes to reach it.
_LEAST_PATIENCE = 30_000_000


def build_lanes(program: Program, interface: Interface, has_outputs: bool) -> LaneProgram | None:
    try:
        return LaneProgram(program, *build_graph(program, interface, has_outputs))
    except Declined:
        return None


@dataclass
class LaneProgram:
    program: Program
    graph: Graph
    causes: Causes

    def run(
        self,
        grid: Grid,
        first: int,
        interface: Interface,
        step_limit: int,
        is_forced: bool,
        run_group: Callable[[int], bool],
        progress: Callable[[int, int], None],
    ) -> int:
        """From the `first` group on. Returns how many groups lanes ran.

        `run_group` is `scalar`, and returns False if the run must stop.
        """
        run = Run(grid, self.program.writer.monitor, interface, self.program.namespace, self.causes)
        run.step_limit, run.is_forced = step_limit, is_forced
        slicer = _Slicer(self.graph, run, run_group)
        slicer.run(first, progress)
        return slicer.groups_in_lanes


class _Slicer:
    def __init__(self, graph: Graph, run: Run, run_group: Callable[[int], bool]) -> None:
        self._graph = graph
        self._run = run
        self._run_group = run_group
        self._seating: Seating | None = None
        self.groups_in_lanes = 0
        size, room = run.grid.group_size, min(_SLICE_BYTES, run.monitor.budget.left // 4)
        run.most_logged = room // _LOGGED_BYTES
        run.patience = max(_PATIENCE * run.step_limit, _LEAST_PATIENCE)
        self._least = 1 if run.is_forced else -(-FEWEST_LANES // size)  # In groups, like the next.
        self._most = min(max(WIDEST // size, 1), room // (size * graph.lane_bytes + graph.group_bytes + 1))

    def run(self, first: int, progress: Callable[[int, int], None]) -> None:
        """Slices shrink while groups are guilty, and `scalar` gets ever longer turns. So attempts cost only a share."""
        total, at = self._run.grid.groups, first
        span, turn, guilty = self._most, 1, total
        ceiling = self._most  # It falls when there is too much to remember, and recovers slowly.
        while at < total:
            end = min(at + min(span, ceiling), guilty)
            if end - at < self._least:
                end = min(max(end + (end == guilty), at + turn), total)
                for group in range(at, end):
                    if not self._run_group(group):
                        return
                    progress(group + 1, total)
                at, guilty, turn = end, total, 1 if self._run.is_forced else 2 * turn
                ceiling = min(max(ceiling, self._least), self._most)
                continue
            try:
                self._run_slice(at, end)
            except Guilty as verdict:
                is_many = self._run.is_forced or total >= FEWEST_LANES
                if isinstance(verdict, Disordered) and is_many and not self._run.takes_turns:
                    self._run.takes_turns = True
                else:
                    guilty, span = at + verdict.group, max(span // 4, self._least)
            except TooWide:
                ceiling = (end - at) // 4 or int(end - at > 1)
            else:
                self.groups_in_lanes += end - at
                at, span, turn = end, min(4 * span, self._most), 1
                ceiling = min(ceiling + ceiling // 4 + 1, self._most)
                progress(at, total)

    def _run_slice(self, start: int, end: int) -> None:
        grid = self._run.grid
        if self._seating is None or self._seating.everyone.count != (end - start) * grid.group_size:
            self._seating = Seating(grid, end - start)
        machine = Machine(self._run, start, self._seating)
        try:
            with np.errstate(all="ignore"):
                machine.execute(self._graph)
                machine.commit()
        except (Guilty, TooWide):
            machine.roll_back()
            raise
        finally:
            machine.deferred.clear()  # They refer to the machine, and a cycle would keep its arrays alive.

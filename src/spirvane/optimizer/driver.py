"""Run the steps of a plan. Only the driver times, prints and validates between passes, and skips what has not changed.

It also keeps what no pass should have to think of: NonUniform, handles in their blocks, and a budget for growth.
For a module with something unknown, every step goes through guard.py.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from spirvane.analysis.qualifiers import may_have_non_uniform
from spirvane.edit.debug import detach_markers
from spirvane.edit.handles import localize_handles
from spirvane.edit.negative_indices import hide_negative_indices
from spirvane.edit.non_uniform import spread_non_uniform
from spirvane.formats.binary.writer import write_module
from spirvane.ir.code import Function
from spirvane.ir.module import Module
from spirvane.optimizer.options import Options
from spirvane.optimizer.passes.module.ids import compact_ids
from spirvane.optimizer.plan import Plan
from spirvane.optimizer.recipes import Recipe
from spirvane.optimizer.steps import PassStep, Step
from spirvane.optimizer.table import BRANCHING, FLATTEN_DECORATIONS, WHOLE_MODULE

if TYPE_CHECKING:
    from spirvane.optimizer.guard import Guard

Watcher = Callable[["Driver", Step], None]  # One that held the driver would make a cycle.
_GREATEST_GROWTH: Final = 16  # As a multiple of the input's instructions.
_FLATTEN: Final = PassStep(FLATTEN_DECORATIONS)
_ROOM_ON_DEMAND: Final = 1 << 16  # What any module may grow to, where the user asked for more than speed or size.


@final
class Timing:
    def __init__(self) -> None:
        self.runs = 0
        self.changes = 0
        self.seconds = 0.0


@final
class Driver:
    def __init__(self, module: Module, options: Options) -> None:
        self.module = module
        self.options = options
        self.before_step: list[Watcher] = []
        self.after_change: list[Watcher] = []
        self.timings: dict[str, Timing] | None = None
        self.guard: Guard | None = None
        self._is_frugal = False
        self._settled: set[Step] = set()  # The steps that have found nothing to do in the module as it is now.
        self._idle: dict[Step, dict[Function, int]] = {}  # Where each found nothing, with the count of edits then.
        self._crowded_bound = module.max_bound // 2
        self._greatest_size = _GREATEST_GROWTH * module.size
        self._has_non_uniform = may_have_non_uniform(module)
        self._mended = {function: function.edit_count for function in module.functions()}

    def run(self, plan: Plan) -> None:
        detach_markers(self.module)
        if plan.items:
            self._run_guarded(_FLATTEN)  # So that no pass has to know of decoration groups.
            if self._has_non_uniform:
                spread_non_uniform(self.module)
        for item in plan.items:
            self._is_frugal = isinstance(item, Recipe) and item.is_frugal
            self.module.max_size = self._greatest_size if self._is_frugal else max(self._greatest_size, _ROOM_ON_DEMAND)
            if isinstance(item, Recipe):
                self._run_recipe(item)
            else:
                self._run_step(item)
            self._mend()

    def binary(self) -> bytes:
        """The module as it is now, even in the middle of a recipe."""
        self._mend()
        return write_module(self.module)

    def _mend(self) -> None:
        """Restore the rules that passes are free to ignore."""
        module = self.module
        edited = {function for function in module.functions() if function.edit_count != self._mended.get(function)}
        if edited:
            localize_handles(module, {function for function in edited if not function.is_sealed})
            if self._has_non_uniform:
                spread_non_uniform(module)
        hide_negative_indices(module)
        self._mended = {function: function.edit_count for function in module.functions()}

    def _run_recipe(self, recipe: Recipe) -> None:
        for stage in recipe.stages:
            for _ in range(stage.rounds):
                if not self._run_steps(stage.probes):
                    break
                self._run_steps(stage.body)

    def _run_steps(self, steps: list[Step]) -> bool:
        changed = False
        for step in steps:
            # Shortcut: a step in `_settled` would find nothing again.
            if step not in self._settled and self._run_step(step):
                changed = True
        return changed

    def _reclaim_ids(self) -> None:
        """Ids keep their numbers until half of those that were free have been taken."""
        if self.module.bound > self._crowded_bound:
            compact_ids(self.module)
            self._crowded_bound = (self.module.bound + self.module.max_bound) // 2

    def _run_step(self, step: Step) -> bool:
        self._reclaim_ids()
        for watcher in self.before_step:
            watcher(self, step)
        start = 0.0 if self.timings is None else time.process_time()
        changed = self._run_guarded(step)
        if self.timings is not None:
            timing = self.timings.setdefault(step.name, Timing())
            timing.seconds += time.process_time() - start
            timing.runs += 1
            timing.changes += int(changed)
        if changed:
            self._settled.clear()
            if self._has_non_uniform:
                spread_non_uniform(self.module)
            for watcher in self.after_change:
                watcher(self, step)
        else:
            self._settled.add(step)
        return changed

    def _run_guarded(self, step: Step) -> bool:
        guard = self.guard
        if guard is None:
            return self._apply(step)
        changed = guard.run(step, self._apply, self._is_frugal)
        self.module = guard.module
        return changed

    def _apply(self, step: Step) -> bool:
        return self._run_on_module(step) if step.scope == WHOLE_MODULE else self._run_on_functions(step)

    def _run_on_module(self, step: Step) -> bool:
        changed = step.run(self.module, [], self.options)
        if changed:
            self._idle.clear()  # A declaration may have changed under a function that did not.
        return changed

    def _run_on_functions(self, step: Step) -> bool:
        """Only on those that have changed since the step last found nothing in them."""
        idle = self._idle.setdefault(step, {})
        functions = []
        for function in self.module.functions():
            is_in_scope = function.first_block is not (function.last_block if step.scope == BRANCHING else None)
            # Shortcut: where it is `idle`, the step would find nothing again.
            if is_in_scope and not function.is_sealed and idle.get(function) != function.edit_count:
                idle[function] = function.edit_count  # If the step edits it, that is out of date at once.
                functions.append(function)
        return bool(functions) and step.run(self.module, functions, self.options)


def time_table(timings: dict[str, Timing]) -> str:
    rows = [f"{'pass':<44} {'runs':>5} {'changes':>8} {'CPU ms':>9}"]
    for name, timing in timings.items():
        rows.append(f"{name:<44} {timing.runs:>5} {timing.changes:>8} {timing.seconds * 1000:>9.2f}")
    total = sum([timing.seconds for timing in timings.values()])
    return "\n".join([*rows, f"{'all passes':<59} {total * 1000:>9.2f}"])

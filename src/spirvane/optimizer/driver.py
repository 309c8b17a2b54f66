"""Run the steps of a plan. Only the driver times, prints and validates between passes.

It also keeps what no pass should have to think of: NonUniform, handles in their blocks, and a budget for growth.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cache
from typing import Final, final

from spirvane.analysis.qualifiers import may_have_non_uniform
from spirvane.edit.debug import unname_markers
from spirvane.edit.handles import localize_handles
from spirvane.edit.negative_indices import hide_negative_indices
from spirvane.edit.non_uniform import spread_non_uniform
from spirvane.formats.binary.writer import write_module
from spirvane.ir.module import Module
from spirvane.optimizer.options import Options
from spirvane.optimizer.passes.module.decorations import flatten_decorations
from spirvane.optimizer.passes.module.ids import compact_ids
from spirvane.optimizer.plan import Plan, Step, make_step
from spirvane.optimizer.recipes import Recipe

Watcher = Callable[[Step], None]
_GREATEST_GROWTH: Final = 16  # As a multiple of the input's instructions.
_ROOM_ON_DEMAND: Final = 1 << 16  # What any module may grow to, where the user asked for more than speed or size.
_recipe_step: Final = cache(make_step)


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
        self._settled: set[str] = set()  # The passes that have found nothing to do in the module as it is now.
        self._crowded_bound = module.max_bound // 2
        self._greatest_size = _GREATEST_GROWTH * module.size
        self._has_non_uniform = may_have_non_uniform(module)
        self._mended = {function: function.edit_count for function in module.functions()}

    def run(self, plan: Plan) -> None:
        module = self.module
        if plan.items:
            flatten_decorations(module)  # So that no pass has to know of decoration groups.
            unname_markers(module)
            if self._has_non_uniform:
                spread_non_uniform(module)
        for item in plan.items:
            is_frugal = isinstance(item, Recipe) and item.is_frugal
            module.max_size = self._greatest_size if is_frugal else max(self._greatest_size, _ROOM_ON_DEMAND)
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
            localize_handles(module, edited)
            if self._has_non_uniform:
                spread_non_uniform(module)
        hide_negative_indices(module)
        self._mended = {function: function.edit_count for function in module.functions()}

    def _run_recipe(self, recipe: Recipe) -> None:
        for stage in recipe.stages:
            for _ in range(stage.rounds):
                if not self._run_flags(stage.probes):
                    break
                self._run_flags(stage.body)

    def _run_flags(self, flags: list[str]) -> bool:
        changed = False
        for flag in flags:
            # Shortcut: a pass in `_settled` would find nothing again.
            if flag not in self._settled and self._run_step(_recipe_step(flag)):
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
            watcher(step)
        if self.timings is None:
            changed = step.run(self.module, self.options)
        else:
            timing = self.timings.setdefault(step.name, Timing())
            start = time.process_time()
            changed = step.run(self.module, self.options)
            timing.seconds += time.process_time() - start
            timing.runs += 1
            timing.changes += int(changed)
        if changed:
            self._settled.clear()
            if self._has_non_uniform:
                spread_non_uniform(self.module)
            for watcher in self.after_change:
                watcher(step)
        else:
            self._settled.add(step.name)
        return changed


def time_table(timings: dict[str, Timing]) -> str:
    rows = [f"{'pass':<44} {'runs':>5} {'changes':>8} {'CPU ms':>9}"]
    for name, timing in timings.items():
        rows.append(f"{name:<44} {timing.runs:>5} {timing.changes:>8} {timing.seconds * 1000:>9.2f}")
    total = sum([timing.seconds for timing in timings.values()])
    return "\n".join([*rows, f"{'all passes':<59} {total * 1000:>9.2f}"])

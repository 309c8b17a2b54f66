"""Decide what a campaign does next. The store is its only memory, so starting and resuming are the same."""

from __future__ import annotations

import random
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import Any

from spirvane.campaign import tasks
from spirvane.campaign.records import PASSED, TIMEOUT, WRONG_RESULT, Case, Outcome, Plan, Settings
from spirvane.campaign.store import Store
from spirvane.campaign.subjects import built_in_binaries
from spirvane.campaign.workers import Task, Workers

_DONORS = 4  # For each variant.
_SHRUNK_PER_GROUP = 3


class Hunt:
    def __init__(self, store: Store, settings: Settings, workers: Workers, on_progress: Callable[[Hunt], None]) -> None:
        self.tried = store.variant_count()
        self.failures = 0
        self.groups: Counter[tuple[str, str, str]] = Counter()  # By target, kind and signature.
        self._store = store
        self._settings = settings
        self._workers = workers
        self._on_progress = on_progress
        self._subjects = store.subjects()
        suite = [subject.binary for subject in self._subjects if not subject.set_aside]
        self._donors = list(dict.fromkeys([*suite, *built_in_binaries()]))
        self._targets: dict[int, tuple[str, ...]] = {}  # By shader: those that get its original right.
        self._usable: list[int] = []
        self._running: dict[Future[Any], Callable[[Any], None]] = {}
        self._to_shrink: deque[tuple[int, Outcome]] = deque()
        self._reviewed = 0  # The failures of all earlier variants have been counted, and queued if they are to shrink.

    def run(self, variants: int | None, seconds: float | None) -> None:
        """Stop at whichever limit comes first. Both count what earlier starts did."""
        self._try_originals()
        variant, begun = 0, self._store.last_variant()
        while self._usable:
            is_late = seconds is not None and self._store.seconds >= seconds
            if variant > begun and (is_late or (variants is not None and variant >= variants)):
                break
            if not self._store.outcomes(variant):
                self._try(variant)
            variant += 1
            self._shrink_what_is_due()
        while self._running or self._to_shrink:
            self._collect()
            self._shrink_what_is_due()

    def _try_originals(self) -> None:
        shaders = [number for number, subject in enumerate(self._subjects) if not subject.set_aside]
        for shader in shaders:
            if not self._store.outcomes(-1 - shader):
                self._try(-1 - shader)
        while self._running:
            self._collect()
        for shader in shaders:
            self._review(-1 - shader)
            passed = {outcome.target for outcome in self._store.outcomes(-1 - shader) if outcome.kind == PASSED}
            self._targets[shader] = tuple(target for target in self._settings.targets if target in passed)
        self._usable = [shader for shader in shaders if self._targets[shader]]
        self._shrink_what_is_due()

    def _shader_of(self, variant: int) -> int:
        return -1 - variant if variant < 0 else self._usable[variant % len(self._usable)]

    def _plan(self, variant: int) -> Plan:
        shader = self._shader_of(variant)
        if variant < 0:
            return Plan(self._settings, self._subjects[shader], self._settings.targets)
        chance = random.Random(f"{self._settings.seed} {variant}")
        seed, donors = chance.getrandbits(32), chance.sample(self._donors, _DONORS)
        return Plan(self._settings, self._subjects[shader], self._targets[shader], seed, tuple(donors))

    def _try(self, variant: int) -> None:
        self._start(partial(self._record, variant), tasks.TRY, self._plan(variant))

    def _start(self, record: Callable[[Any], None], task: Task[Any], *arguments: object) -> None:
        while len(self._running) > self._workers.count():  # One more than the workers, so that none waits.
            self._collect()
        self._running[self._workers.submit(task, *arguments)] = record

    def _collect(self) -> None:
        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            self._running.pop(future)(future.result())
        self._on_progress(self)

    def _record(self, variant: int, outcomes: list[Outcome]) -> None:
        self._store.add_runs(variant, self._shader_of(variant), outcomes)
        self.tried += variant >= 0

    def _record_case(self, variant: int, case: Case) -> None:
        self._store.add_case(variant, case)
        if case.outcome.is_failure:
            self.groups.setdefault((case.outcome.target, case.outcome.kind, case.outcome.signature), 0)

    def _shrink_what_is_due(self) -> None:
        """Variants are reviewed in order, so the choice of which to shrink does not depend on timing."""
        while self._store.outcomes(self._reviewed):
            self._review(self._reviewed)
            self._reviewed += 1
        while self._to_shrink:
            variant, outcome = self._to_shrink.popleft()
            self._start(partial(self._record_case, variant), tasks.SHRINK, self._plan(variant), outcome)

    def _review(self, variant: int) -> None:
        for outcome in self._store.outcomes(variant):
            if not outcome.is_failure:
                continue
            self.failures += 1
            group = (outcome.target, outcome.kind, outcome.signature)
            if outcome.signature:
                self.groups[group] += 1
            # Only shrinking tells which group a wrong result is in. Each step in shrinking a timeout is slow.
            enough = 1 if outcome.kind == TIMEOUT else _SHRUNK_PER_GROUP
            is_due = outcome.kind == WRONG_RESULT or self.groups[group] <= enough
            if is_due and not self._store.has_case(variant, outcome.target):
                self._to_shrink.append((variant, outcome))

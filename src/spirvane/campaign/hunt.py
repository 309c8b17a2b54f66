"""Decide what a campaign does next. The store is its only memory, so starting and resuming are the same."""

from __future__ import annotations

import math
import random
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import Any

from spirvane.campaign import tasks
from spirvane.campaign.records import PASSED, TIMEOUT, WRONG_RESULT, Case, Group, Outcome, Plan, Recipe, Settings
from spirvane.campaign.steering import Steering, horizon
from spirvane.campaign.store import Store
from spirvane.campaign.subjects import built_in_binaries
from spirvane.campaign.workers import Workers
from spirvane.fuzzer.api import load_transformations

_DONORS = 4  # For each variant.
_SHRUNK_PER_GROUP = 2


class Hunt:
    def __init__(self, store: Store, settings: Settings, workers: Workers, on_progress: Callable[[Hunt], None]) -> None:
        self.tried = store.variant_count()
        self.failures = 0
        self.findings = {each.case.outcome.group for each in store.findings()}
        self._seen: Counter[Group] = Counter()  # By their signatures before shrinking.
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
        self._unsent: list[tuple[int, Recipe]] = []
        self._batch_size = 1
        self._start_time, self._tried_before = time.monotonic(), self.tried
        self._to_shrink: deque[tuple[int, Outcome]] = deque()
        # These two spare a query for each variant that passed, which would make a long campaign slow to resume.
        self._resumed_at, self._failed = store.first_untried(), store.failed_variants()
        self._reviewed = 0  # The failures of all earlier variants have been counted, and queued if they are to shrink.
        self._unshrunk: Counter[int] = Counter()  # By variant: its failures that are queued or being shrunk.
        self._learned = 0  # Steering knows the failures of all earlier variants.

    def run(self, variants: int | None, seconds: float | None) -> None:
        """Stop at whichever limit comes first. Both count what earlier starts did."""
        self._try_originals()
        variant, begun, steering = self._resumed_at, self._store.last_variant(), Steering(self._usable)
        while self._usable:
            is_late = seconds is not None and self._store.seconds >= seconds
            if variant > begun and (is_late or (variants is not None and variant >= variants)):
                break
            if variant > begun or not self._store.outcomes(variant):
                self._teach(steering, horizon(variant))
                self._try(variant, steering.recipe(self._settings.seed, variant))
            variant += 1
            self._shrink_what_is_due()
        self._send()
        while self._running or self._to_shrink:
            self._collect()
            self._shrink_what_is_due()

    def _try_originals(self) -> None:
        shaders = [number for number, subject in enumerate(self._subjects) if not subject.set_aside]
        for shader in shaders:
            if not self._store.outcomes(-1 - shader):
                self._try(-1 - shader, Recipe(shader))
        self._send()
        while self._running:
            self._collect()
        self._start_time = time.monotonic()
        for shader in shaders:
            self._review(-1 - shader)
            passed = {outcome.target for outcome in self._store.outcomes(-1 - shader) if outcome.kind == PASSED}
            self._targets[shader] = tuple(target for target in self._settings.targets if target in passed)
        self._usable = [shader for shader in shaders if self._targets[shader]]
        self._shrink_what_is_due()

    def _teach(self, steering: Steering, end: int) -> None:
        """Wait until all before `end` is known, and shrunk if it is to be."""
        while self._learned < end:
            if self._learned >= self._reviewed or self._unshrunk[self._learned]:
                self._advance()
                continue
            for group, shader, text in self._store.failures(self._learned) if self._learned in self._failed else ():
                steering.learn(group, shader, None if text is None else tasks.kinds_of(load_transformations(text)))
            self._learned += 1

    def _advance(self) -> None:
        if self._unsent and self._unsent[0][0] <= self._learned:
            self._send()
        else:
            self._collect()
        self._shrink_what_is_due()

    def _plan(self, variant: int, recipe: Recipe) -> Plan:
        shader = recipe.shader
        if variant < 0:
            return Plan(self._settings, self._subjects[shader], self._settings.targets)
        chance = random.Random(f"{self._settings.seed} {variant}")
        seed, donors = chance.getrandbits(32), chance.sample(self._donors, _DONORS)
        return Plan(self._settings, self._subjects[shader], self._targets[shader], seed, tuple(donors), recipe)

    def _try(self, variant: int, recipe: Recipe) -> None:
        self._unsent.append((variant, recipe))
        if len(self._unsent) >= self._batch_size:
            self._send()

    def _send(self) -> None:
        batch, self._unsent = self._unsent, []
        if not batch:
            return
        count, plans = self._make_room(), [self._plan(*each) for each in batch]
        self._running[self._workers.submit_batch(tasks.TRY, plans)] = partial(self._record, batch)
        rate = (self.tried - self._tried_before) / (1 + time.monotonic() - self._start_time) / count
        unawaited = batch[-1][0] - horizon(batch[-1][0])  # So many can run at once, and every worker needs a share.
        self._batch_size = int(min(rate * self._workers.batch_seconds, unawaited / (count + 2)))

    def _make_room(self) -> int:
        """For one task more than there are workers, so that none waits. Returns how many there are."""
        while len(self._running) > (count := self._workers.count()):
            self._collect()
        return count

    def _collect(self) -> None:
        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            self._running.pop(future)(future.result())
        self._on_progress(self)

    def _record(self, batch: list[tuple[int, Recipe]], found: list[list[Outcome]]) -> None:
        self._store.add_runs((*each, outcomes) for each, outcomes in zip(batch, found, strict=True))
        for (variant, _), outcomes in zip(batch, found, strict=True):
            self._failed.update(variant for outcome in outcomes if outcome.is_failure)
        self.tried += sum(variant >= 0 for variant, _ in batch)

    def _record_case(self, variant: int, case: Case) -> None:
        self._store.add_case(variant, case)
        self._unshrunk -= Counter([variant])
        if case.outcome.is_failure:
            self.findings.add(case.outcome.group)

    def _shrink_what_is_due(self) -> None:
        """Variants are reviewed in order, so the choice of which to shrink does not depend on timing."""
        while self._reviewed < self._resumed_at or self._store.outcomes(self._reviewed):
            self._review(self._reviewed)
            self._reviewed += 1
        while self._to_shrink:
            variant, outcome = self._to_shrink.popleft()
            plan = self._plan(variant, self._store.recipe(variant))
            self._make_room()
            self._running[self._workers.submit(tasks.SHRINK, plan, outcome)] = partial(self._record_case, variant)

    def _review(self, variant: int) -> None:
        for outcome in self._store.outcomes(variant) if variant in self._failed else ():
            if not outcome.is_failure:
                continue
            self.failures += 1
            self._seen[outcome.group] += 1
            if _is_due(outcome, self._seen[outcome.group]) and not self._store.has_case(variant, outcome.target):
                self._to_shrink.append((variant, outcome))
                self._unshrunk[variant] += 1


def _is_due(outcome: Outcome, ordinal: int) -> bool:
    """Whether to shrink a failure, which is the `ordinal`-th with its signature."""
    if outcome.kind == WRONG_RESULT:  # Only shrinking tells its group. One pass may have several bugs, but few.
        return not outcome.signature or ordinal <= _SHRUNK_PER_GROUP or math.isqrt(ordinal) ** 2 == ordinal
    return ordinal <= (1 if outcome.kind == TIMEOUT else _SHRUNK_PER_GROUP)  # Each step with a timeout is slow.

"""Test whether one module does what another does, on generated inputs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from spirvane.errors import Diagnostic, Unsupported
from spirvane.interpreter.loading import LoadedModule
from spirvane.interpreter.runner import Runner
from spirvane.workload.comparison import SAME_BITS, Difference, find_difference
from spirvane.workload.images import levels_of
from spirvane.workload.inputs import Inputs
from spirvane.workload.results import RunResult

RUNS = 20
EQUIV_STEP_LIMIT = 1_000_000
_EXTRA_STEPS = 10  # The second module may take this many times the limit before it counts as endless.


@dataclass
class Equivalence:
    """True if no difference was found, and each entry point had a run that could be compared."""

    compared: int = 0
    skipped: int = 0  # Runs in which the first module's behaviour was undefined.
    untested: list[str] = field(default_factory=list)  # The entry points of which every run was skipped.
    undefined: list[Diagnostic] = field(default_factory=list)  # Of the first module, in a run that shows why.
    difference: Difference | None = None
    inputs: Inputs | None = None  # That show the difference.
    depends_on_order: bool = False  # In that run, of atomic operations.

    def __bool__(self) -> bool:
        return self.difference is None and not self.untested


def compare_modules(
    first: bytes, second: bytes, given: Inputs, runs: int, tolerance: float, step_limit: int
) -> Equivalence:
    outcome, reference = Equivalence(), LoadedModule(first)
    entries, candidate = reference.select(given.entry_point, given.stage), LoadedModule(second)
    if not entries:
        raise Unsupported("running a module that has no entry point")
    for entry in entries:
        name, stage = entry.name, entry.stage
        if (name, stage) not in candidate.entry_points:
            outcome.difference = Difference(f"the {stage} entry point {name!r}", "it in both modules", "it in one")
        else:
            chosen = replace(given, entry_point=name, stage=stage)
            _compare_entry(outcome, reference, candidate, chosen, runs, tolerance, step_limit)
        if outcome.difference is not None:
            break
    return outcome


def _compare_entry(
    outcome: Equivalence,
    first: LoadedModule,
    second: LoadedModule,
    given: Inputs,
    runs: int,
    tolerance: float,
    step_limit: int,
) -> None:
    reference, start = Runner(first, given), given.seed or 0
    example = reference.complete(replace(given, seed=start))
    pairs = [(given.maintenance8, reference, Runner(second, example))]
    if given.maintenance8 is None and first.has_signed_remainders:
        # The second module must then be right on both kinds of device.
        exact = replace(example, maintenance8=True)
        pairs.append((True, Runner(first, exact), Runner(second, exact)))
    before = outcome.compared
    undefined: list[Diagnostic] = []
    for seed in range(start, start + runs):
        made = pairs[0][2].complete(replace(reference.complete(replace(given, seed=seed), True), seed=seed))
        is_compared = False
        for maintenance8, one, other in pairs:
            inputs = replace(made, maintenance8=maintenance8)
            expected = one.run(inputs, step_limit)
            if can_show_a_difference(expected, inputs):
                is_compared = True
                actual = other.run(inputs, _EXTRA_STEPS * step_limit)
                outcome.difference = find_difference(expected, actual, tolerance or SAME_BITS)
            if outcome.difference is not None:
                outcome.inputs, outcome.depends_on_order = inputs, expected.depends_on_order
                outcome.compared += 1
                return
            if not expected.undefined:
                break
        outcome.compared += is_compared
        outcome.skipped += not is_compared
        undefined = undefined or ([] if is_compared else expected.undefined)
    if outcome.compared == before:
        outcome.untested.append(str(given.entry_point))
        outcome.undefined += undefined


def can_show_a_difference(result: RunResult, inputs: Inputs) -> bool:
    """A run that makes nothing but undefined values would agree with any other, and so shows nothing."""
    if not result.is_comparable:
        return False
    if not result.undefined or any(np.ma.count(output) for output in result.outputs.values()):
        return True
    untouched = RunResult(dict(inputs.buffers), {slot: levels_of(each)[0] for slot, each in inputs.images.items()})
    return find_difference(result, untouched) is not None

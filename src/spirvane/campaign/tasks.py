"""The work that a campaign hands to its workers."""

from __future__ import annotations

import contextlib
import traceback
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from spirvane.campaign.records import FLAKY, OURS, PROVE, TIMEOUT, WRONG_RESULT, Case, Outcome, Passes, Plan, Settings
from spirvane.campaign.reducing import reduce_case, telling_operation
from spirvane.campaign.targets import WEBGPU_TARGETS, find_target
from spirvane.campaign.trial import Trial, crash_of_ours, trial_of
from spirvane.campaign.workers import Task
from spirvane.collector import PausedCollector
from spirvane.errors import SpirvError, UsageError
from spirvane.fuzzer.api import dump_transformations, fuzz, shrink
from spirvane.fuzzer.catalog import KINDS
from spirvane.fuzzer.records import Transformation, Variant
from spirvane.prover.solver import require_z3

_SHRINK_STEPS = 3000
_SHRINK_STEPS_FOR_TIMEOUTS = 60


def _start_targets(settings: Settings) -> None:
    if settings.judge == PROVE:
        require_z3()
        if not any(find_target(name, settings).makes_modules for name in settings.targets):
            raise UsageError("--judge prove needs a target that makes modules: self, spirv-opt or cmd:")
    for name in settings.targets:
        find_target(name, settings).start()


def _cannot_start(log: str, settings: Settings) -> None:
    raise SpirvError(f"a target cannot be started: {log}")


def _known(trial: Trial) -> dict[str, Any]:
    """What the fuzzer and the shrinker may rely on."""
    descriptors = trial.expected.entry.descriptors if trial.expected.entry else []
    slots = [each.slot() for each in descriptors if each.kind == "uniform_buffer" and each.count == 1]
    return {"target_env": trial.subject.target_env, "uniforms": {slot: trial.inputs.buffers[slot] for slot in slots}}


def _make_variant(plan: Plan, trial: Trial) -> Variant:
    if plan.seed is None:
        return _original(plan)
    is_for_web = all(name in WEBGPU_TARGETS for name in plan.settings.targets)
    return fuzz(
        plan.subject.binary,
        seed=plan.seed,
        donors=plan.donors,
        count=plan.recipe.length,
        favored=plan.recipe.favored,
        exact=plan.settings.exact,
        target="wgsl" if is_for_web else "spir-v",
        **_known(trial),
    )


def _original(plan: Plan) -> Variant:
    return Variant(plan.subject.binary, [], False, [])


def _try(plan: Plan) -> list[Outcome]:
    trial = trial_of(plan.settings, plan.subject)
    with PausedCollector():
        try:
            variant = _make_variant(plan, trial)
        except Exception:
            return _lost(traceback.format_exc(), plan)
        return trial.examine(variant.binary, variant.may_change_rounding, _passes(plan))


def _passes(plan: Plan, drawn: Passes = ()) -> dict[str, Passes]:
    """For each target. One that draws its passes takes those that were `drawn` before, if there are any."""
    targets = [find_target(name, plan.settings) for name in plan.targets]
    return {each.name: drawn if drawn and each.is_random else each.passes_for(plan.seed) for each in targets}


def _lost(log: str, *_: object) -> list[Outcome]:
    return [crash_of_ours(log)]


def _shrink(plan: Plan, failure: Outcome) -> Case:
    trial = trial_of(plan.settings, plan.subject)
    try:
        whole = _make_variant(plan, trial)
    except Exception:
        return _unshrunk(traceback.format_exc(), plan, failure)

    targets, first = _passes(plan), failure
    if failure.target != OURS:
        failure = replace(failure, passes=failure.passes or targets[failure.target])
        targets = {failure.target: failure.passes}

    def confirm(binary: bytes, may_round: bool) -> Outcome | None:
        outcomes = trial.examine(binary, may_round, targets, failure.inputs)
        return next((each for each in outcomes if each.repeats(first)), None)

    def still_fails(binary: bytes) -> bool:
        if failure.target == OURS:
            return confirm(binary, whole.may_change_rounding) is not None
        may_round, earlier = whole.may_change_rounding, failure.passes[:-1]
        if not trial.fails_again(failure, binary, may_round):
            return False
        # Or shrinking could slip to a like bug in an earlier pass.
        return not (earlier and trial.try_once(failure.target, binary, may_round, earlier, failure.inputs).is_failure)

    found = [whole]
    steps = _SHRINK_STEPS_FOR_TIMEOUTS if failure.kind == TIMEOUT else _SHRINK_STEPS
    with contextlib.suppress(SpirvError):  # If it stops failing, or shrinking does, the best so far will do.
        records = whole.transformations
        shrink(plan.subject.binary, records, still_fails, step_limit=steps, on_progress=found.append, **_known(trial))
    for variant in dict.fromkeys((found[-1], whole)):
        outcome = confirm(variant.binary, variant.may_change_rounding)
        if outcome is not None:
            return _reduced_case(plan, trial, variant, outcome)
    return _case(plan, whole, replace(failure, kind=FLAKY))


def _unshrunk(log: str, plan: Plan, failure: Outcome) -> Case:
    note = f"The variant with seed {plan.seed} could not be made or shrunk, so the case is the original.\n{log}"
    return _case(plan, _original(plan), replace(failure, log=note, inputs=""))


def kinds_of(records: Iterable[Transformation]) -> list[str]:
    return sorted({record.kind for record in records if not KINDS[record.kind].only_declares})


def _reduced_case(plan: Plan, trial: Trial, variant: Variant, outcome: Outcome) -> Case:
    can_reduce = outcome.target != OURS and outcome.kind != TIMEOUT and not outcome.inputs
    reduction = reduce_case(trial, variant.binary, outcome) if can_reduce else None
    is_unnamed = outcome.kind == WRONG_RESULT
    operation = telling_operation(trial, reduction, outcome.target) if reduction and is_unnamed else ""
    return replace(_case(plan, variant, outcome, operation), reduction=reduction)


def _case(plan: Plan, variant: Variant, outcome: Outcome, operation: str = "") -> Case:
    """Many transformations can lead to one bug, so they name a wrong result only if no pass or operation does."""
    records = variant.transformations
    if outcome.kind == WRONG_RESULT:
        cause = ", ".join(kinds_of(records)) or f"{plan.subject.name}, with no change to its code"
        outcome = outcome.signed(operation if operation or outcome.passes else cause)
    return Case(outcome, variant.binary, dump_transformations(records), len(records), variant.may_change_rounding)


def _recheck(plan: Plan, binary: bytes, may_round: bool, witness: str = "", drawn: Passes = ()) -> list[Outcome]:
    return trial_of(plan.settings, plan.subject).examine(binary, may_round, _passes(plan, drawn), witness)


START = Task(_start_targets, _cannot_start)
TRY = Task(_try, _lost)
SHRINK = Task(_shrink, _unshrunk)
RECHECK = Task(_recheck, _lost)

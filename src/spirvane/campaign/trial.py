"""Run a module on targets, and decide whose fault a failure is."""

from __future__ import annotations

import traceback
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from spirvane.campaign import proving, records
from spirvane.campaign.records import OURS, Case, Outcome, Settings, Subject
from spirvane.campaign.signatures import signature
from spirvane.campaign.targets import InvalidOutput, find_target
from spirvane.devices.isolation import Crashed, TimedOut
from spirvane.devices.job import DeviceError
from spirvane.errors import InvalidModule, SpirvError, Unsupported, UsageError
from spirvane.interpreter.loading import LoadedModule
from spirvane.interpreter.runner import STEP_LIMIT, Runner
from spirvane.optimizer.passes.simplify.floats import states_liberties
from spirvane.validator.api import validate
from spirvane.workload.comparison import SAME_BITS, differences
from spirvane.workload.images import levels_of
from spirvane.workload.inputs import Inputs, parse_inputs
from spirvane.workload.results import RunResult, result_json


def crash_of_ours(log: str) -> Outcome:
    return Outcome(OURS, records.CRASH, signature(log), log)


class Trial:
    """One shader of the suite, with the result that all its variants must give."""

    def __init__(self, settings: Settings, subject: Subject) -> None:
        self.settings = settings
        self.subject = subject
        given = parse_inputs(subject.inputs)
        # A subject that does not say was admitted with every remainder defined.
        self.inputs = replace(given, maintenance8=given.maintenance8 is not False)
        self.expected = Runner(subject.binary, self.inputs).run(self.inputs)

    def inputs_for(self, binary: bytes) -> Inputs:
        """A variant may use a resource that the original only declares. Nothing depends on what that holds."""
        return Runner(binary, self.inputs).complete(replace(self.inputs, seed=0))

    def without_unread_levels(self, inputs: Inputs) -> Inputs:
        """With only the first level of each image, if the original's result is then the same."""
        if not any(isinstance(image, tuple) for image in inputs.images.values()):
            return inputs
        plain = replace(inputs, images={slot: levels_of(image)[0] for slot, image in inputs.images.items()})
        return inputs if self.expected.difference(Runner(self.subject.binary, plain).run(plain)) else plain

    def tolerance(self, may_round: bool) -> float:
        return self.settings.tolerance if may_round or self.expected.may_round else 0.0

    def evidence(self, case: Case) -> tuple[RunResult, float]:
        """What a case should give on the inputs that show its failure, and the tolerance."""
        if not case.outcome.inputs:
            return self.expected, self.tolerance(case.may_round)
        inputs = parse_inputs(case.outcome.inputs)
        return Runner(case.binary, inputs).run(inputs), self._proof_tolerance(case.outcome.target, case.binary)

    def examine(self, binary: bytes, may_round: bool, targets: Iterable[str], witness: str = "") -> list[Outcome]:
        """An outcome for each target, and one more if the fault is ours. A failure here has been confirmed.

        `witness` is the text of inputs that have refuted a target before. They are tried before a proof is.
        """
        outcomes = {name: Outcome(name, records.INCONCLUSIVE) for name in targets}
        may_prove = self.settings.judge == records.PROVE
        for name in outcomes:
            find_target(name, self.settings).start()
        try:
            fault = self._invalidity(OURS, binary)
            if fault is None:
                first = [self.try_once(name, binary, may_round, witness, may_prove) for name in outcomes]
                fault = self._own_fault(binary, may_round) if any(each.is_failure for each in first) else None
                for outcome in first if fault is None else []:
                    outcomes[outcome.target] = self._confirm(outcome, binary, may_round)
        except Exception:  # Any bug of ours is a finding too, and must not end the campaign.
            fault = crash_of_ours(traceback.format_exc())
        return [*outcomes.values(), *([fault] if fault and fault.is_failure else [])]

    def try_once(
        self, name: str, binary: bytes, may_round: bool, witness: str = "", may_prove: bool = False
    ) -> Outcome:
        target = find_target(name, self.settings)
        try:
            product = target.run(binary, self.inputs_for(binary), self.subject.target_env)
        except Unsupported as error:
            return Outcome(name, records.REFUSED, error.feature)
        except (Crashed, TimedOut, DeviceError) as error:
            kind = _kind_of(name, error, binary == self.subject.binary)
            return Outcome(name, kind, signature(str(error)), f"{error}\n\ntarget: {target.description}")
        if isinstance(product, bytes):
            outcome = self._invalidity(name, product) or self._interpret(name, product, binary, may_round)
        else:
            outcome = Outcome(name, records.PASSED) if product is None else self._compare(name, product, may_round)
        if outcome.kind == records.WRONG_RESULT and binary == self.subject.binary and self.expected.may_round:
            return Outcome(name, records.INCONCLUSIVE, "its result differs, and rounding may be why")
        if outcome.kind == records.PASSED and isinstance(product, bytes) and (witness or may_prove):
            outcome = self._on_other_inputs(name, binary, product, witness, may_prove) or outcome
        return replace(outcome, log=f"{outcome.log}\n\ntarget: {target.description}")

    def _on_other_inputs(self, name: str, given: bytes, made: bytes, witness: str, may_prove: bool) -> Outcome | None:
        tolerance = self._proof_tolerance(name, given)
        found = proving.refutation(name, given, made, parse_inputs(witness), tolerance) if witness else None
        if found is None and may_prove:
            return proving.judge(name, given, made, self.inputs.entry_point, self.settings.proof_timeout, tolerance)
        return found

    def _proof_tolerance(self, name: str, binary: bytes) -> float:
        is_exact = find_target(name, self.settings).is_exact and not states_liberties(LoadedModule(binary).module)
        return SAME_BITS if is_exact else self.settings.tolerance

    def _compare(self, name: str, result: RunResult, may_round: bool) -> Outcome:
        found = list(differences(self.expected, result, self.tolerance(may_round)))
        if not found:
            return Outcome(name, records.PASSED)
        return Outcome(name, records.WRONG_RESULT, "", "\n".join(map(str, found)), result_json(result))

    def _invalidity(self, name: str, binary: bytes) -> Outcome | None:
        faults = validate(binary, target_env=self.subject.target_env)
        if not faults:
            return None
        return Outcome(name, records.INVALID_OUTPUT, faults[0].code, str(InvalidModule(faults)))

    def _interpret(self, name: str, binary: bytes, source: bytes, may_round: bool) -> Outcome:
        try:
            result = self._run(binary, source)
        except Unsupported as error:
            return Outcome(name, records.INCONCLUSIVE, error.feature)
        except UsageError as error:
            return Outcome(name, records.WRONG_RESULT, "", f"the original's inputs no longer fit: {error}")
        return self._compare(name, result, may_round)

    def _run(self, binary: bytes, source: bytes) -> RunResult:
        """A module is taken not to end once it has had a hundred times the steps of the one that it was made from."""
        inputs, runner = replace(self.inputs, seed=0), Runner(binary, self.inputs)
        for limit in (STEP_LIMIT // 100, STEP_LIMIT // 10):
            result = runner.run(inputs, limit)
            if _has_ended(result) or _has_ended(Runner(source, inputs).run(inputs, limit // 100)):
                return result
        return runner.run(inputs)

    def _own_fault(self, binary: bytes, may_round: bool) -> Outcome | None:
        outcome = self._interpret(OURS, binary, binary, may_round)
        if outcome.kind == records.PASSED:
            return None
        # A small change in rounding can grow without limit, and added loops can pass the step limit.
        return replace(outcome, kind=records.INCONCLUSIVE) if may_round or "step-limit" in outcome.log else outcome

    def _confirm(self, outcome: Outcome, binary: bytes, may_round: bool) -> Outcome:
        if not outcome.is_failure or self.try_once(outcome.target, binary, may_round, outcome.inputs).repeats(outcome):
            return outcome
        return replace(outcome, kind=records.FLAKY)


def _has_ended(result: RunResult) -> bool:
    return all(each.code != "step-limit" for each in result.undefined)


def _kind_of(target: str, error: SpirvError, is_original: bool) -> str:
    if not isinstance(error, DeviceError):
        return {TimedOut: records.TIMEOUT, InvalidOutput: records.INVALID_OUTPUT}.get(type(error), records.CRASH)
    if is_original or "unsupported" in str(error):  # A device or naga may simply lack a feature.
        return records.REFUSED
    return records.INVALID_OUTPUT if target == "webgpu" else records.CRASH


@lru_cache(64)
def trial_of(settings: Settings, subject: Subject) -> Trial:
    return Trial(settings, subject)

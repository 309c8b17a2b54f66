"""Run a module on targets, and decide whose fault a failure is."""

from __future__ import annotations

import copy
import traceback
from dataclasses import replace

from spirvane.campaign import proving, records
from spirvane.campaign.liberties import ANY_SUBGROUP_SIZE, open_choice
from spirvane.campaign.records import OURS, Case, Outcome, Passes, Settings, Subject
from spirvane.campaign.signatures import signature
from spirvane.campaign.targets import InvalidOutput, Product, find_target
from spirvane.devices.isolation import Crashed, TimedOut
from spirvane.devices.job import DeviceError
from spirvane.errors import InvalidModule, SpirvError, Unsupported, UsageError
from spirvane.interpreter.loading import LoadedModule
from spirvane.interpreter.runner import STEP_LIMIT, Runner
from spirvane.optimizer.passes.simplify.floats import states_liberties
from spirvane.validator.api import validate
from spirvane.workload.comparison import SAME_BITS, differences
from spirvane.workload.images import channel_format, levels_of
from spirvane.workload.inputs import Inputs, parse_inputs
from spirvane.workload.results import RunResult, result_json

_STEPS_ALONE = 20_000  # For a module that the reducer has made, whose loops may no longer end.
_KEPT_BYTES = 256 << 20

_kept: dict[tuple[Settings, Subject], Trial] = {}
_kept_weight = 0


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
        outputs = sum(each.nbytes for each in self.expected.outputs.values())
        self.weight = 16 * len(subject.binary) + 4 * len(subject.inputs) + outputs  # About the bytes that it holds.
        self._step_limit = STEP_LIMIT
        self._is_reduced = False
        self._by_size: dict[int, RunResult] = {}

    def expected_with(self, subgroup_size: int) -> RunResult:
        """0 stands for the suite's size."""
        if subgroup_size and subgroup_size not in self._by_size:
            inputs = replace(self.inputs, subgroup_size=subgroup_size, seed=0)
            result = Runner(self.subject.binary, inputs).run(inputs, self._step_limit)
            self._by_size[subgroup_size] = result
        return self._by_size[subgroup_size] if subgroup_size else self.expected

    def _subgroup_size_of(self, name: str) -> int:
        """That of a device which tells it."""
        sizes = ANY_SUBGROUP_SIZE if name == OURS else find_target(name, self.settings).freedom.subgroup_sizes
        return 0 if sizes == ANY_SUBGROUP_SIZE or sizes[0] == self.inputs.subgroup_size else sizes[0]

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
        """Storing to an image of narrow channels rounds too."""
        descriptors = self.expected.entry.descriptors if self.expected.entry else []
        written = [each.image for each in descriptors if each.image and "write" in each.access]
        is_narrowed = any(each.texel.kind == "float" and channel_format(each)[1][0] < 32 for each in written)
        return self.settings.tolerance if may_round or self.expected.may_round or is_narrowed else 0.0

    def evidence(self, case: Case) -> tuple[RunResult, float]:
        """What a case should give on the inputs that show its failure, and the tolerance."""
        if not case.outcome.inputs:
            return self.expected_with(case.outcome.subgroup_size), self.tolerance(case.may_round)
        inputs = parse_inputs(case.outcome.inputs)
        return Runner(case.binary, inputs).run(inputs), self._proof_tolerance(case.outcome.target, case.binary)

    def examine(self, binary: bytes, may_round: bool, targets: dict[str, Passes], witness: str = "") -> list[Outcome]:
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
                first = [self.try_once(name, binary, may_round, targets[name], witness, may_prove) for name in outcomes]
                fault = self._own_fault(binary, may_round) if any(each.is_failure for each in first) else None
                for outcome in first if fault is None else []:
                    outcomes[outcome.target] = self._confirm(outcome, binary, may_round)
        except Exception:  # Any bug of ours is a finding too, and must not end the campaign.
            fault = crash_of_ours(traceback.format_exc())
        return [*outcomes.values(), *([fault] if fault and fault.is_failure else [])]

    def try_once(
        self, name: str, binary: bytes, may_round: bool, passes: Passes, witness: str = "", may_prove: bool = False
    ) -> Outcome:
        product, outcome = self._produce(name, binary, passes)
        if outcome is None and isinstance(product, bytes):
            outcome = self._interpret(name, product, binary, may_round)
            if outcome.kind == records.PASSED and (witness or may_prove):
                outcome = self._on_other_inputs(name, binary, product, witness, may_prove) or outcome
        elif outcome is None:
            outcome = self._compare(name, product, may_round) if isinstance(product, RunResult) else None
        outcome = outcome or Outcome(name, records.PASSED)
        log = f"{outcome.log}\n\ntarget: {' '.join((find_target(name, self.settings).description, *passes))}"
        return replace(outcome, log=log, passes=passes if outcome.is_failure else ())

    def fails_again(self, failure: Outcome, binary: bytes, may_round: bool) -> bool:
        """What a tool makes is run only if its result is in question."""
        if failure.kind == records.WRONG_RESULT:
            return self.try_once(failure.target, binary, may_round, failure.passes, failure.inputs).repeats(failure)
        outcome = self._produce(failure.target, binary, failure.passes)[1]
        return outcome is not None and replace(outcome, passes=failure.passes).repeats(failure)

    def fails_alone(self, failure: Outcome, binary: bytes) -> bool:
        """For a valid module that need not compute what the original does."""
        if failure.kind != records.WRONG_RESULT and find_target(failure.target, self.settings).makes_modules:
            return self.fails_again(failure, binary, False)
        alone, inputs = copy.copy(self), replace(self.inputs, seed=0)
        alone.expected, alone._by_size = _run_once(binary, inputs, _STEPS_ALONE), {}
        alone.subject, alone._step_limit = replace(self.subject, binary=binary), 10 * _STEPS_ALONE
        if alone.expected.undefined or alone.expected.depends_on_order:
            return False
        alone._is_reduced = True
        return alone.fails_again(failure, binary, False) and not alone._excuse(failure, binary, False)

    def _produce(self, name: str, binary: bytes, passes: Passes) -> tuple[Product, Outcome | None]:
        """With the outcome, if that is clear before any result is compared."""
        try:
            product = find_target(name, self.settings).run(binary, self.inputs, self.subject.target_env, passes)
        except Unsupported as error:
            return None, Outcome(name, records.REFUSED, error.feature)
        except (Crashed, TimedOut, DeviceError) as error:
            kind = _kind_of(name, error, binary == self.subject.binary and not self._is_reduced)
            return None, Outcome(name, kind, signature(str(error)), str(error))
        is_new = isinstance(product, bytes) and product is not binary
        return product, self._invalidity(name, product) if isinstance(product, bytes) and is_new else None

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
        size = self._subgroup_size_of(name)
        expected = self.expected_with(size)
        if size and not expected.is_comparable:
            return Outcome(name, records.INCONCLUSIVE, f"it is undefined with subgroups of {size}")
        found = list(differences(expected, result, self.tolerance(may_round)))
        if not found:
            return Outcome(name, records.PASSED)
        log = "\n".join(map(str, found))
        return Outcome(name, records.WRONG_RESULT, "", log, result_json(result), subgroup_size=size)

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
        inputs = replace(self.inputs, seed=0)
        for limit in (self._step_limit // 100, self._step_limit // 10):
            result = _run_once(binary, inputs, limit)
            if _has_ended(result) or _has_ended(_run_once(source, inputs, limit // 100)):
                return result
        return _run_once(binary, inputs, self._step_limit)

    def _own_fault(self, binary: bytes, may_round: bool) -> Outcome | None:
        outcome = self._interpret(OURS, binary, binary, may_round)
        if outcome.kind == records.PASSED:
            return None
        # A small change in rounding can grow without limit, and added loops can pass the step limit.
        return replace(outcome, kind=records.INCONCLUSIVE) if may_round or "step-limit" in outcome.log else outcome

    def _confirm(self, outcome: Outcome, binary: bytes, may_round: bool) -> Outcome:
        if not outcome.is_failure:
            return outcome
        if not self.fails_again(outcome, binary, may_round):
            return replace(outcome, kind=records.FLAKY)
        outcome = self._blame_a_pass(outcome, binary, may_round)
        if excuse := self._excuse(outcome, binary, may_round):
            return Outcome(outcome.target, records.INCONCLUSIVE, f"its result depends on {excuse}")
        return outcome.signed(outcome.signature)

    def _blame_a_pass(self, failure: Outcome, binary: bytes, may_round: bool) -> Outcome:
        """The failure after a pass before which all is well. A crash may so turn out to come of an invalid module."""
        passes = find_target(failure.target, self.settings).spelled_out(failure.passes)

        def after(count: int) -> Outcome:
            return self.try_once(failure.target, binary, may_round, passes[:count], failure.inputs)

        worst = failure if passes == failure.passes else after(len(passes))
        well, ill = 0, len(passes)
        while worst.is_failure and ill - well > 1:
            middle = (well + ill) // 2
            outcome = after(middle)
            well, ill, worst = (well, middle, outcome) if outcome.is_failure else (middle, ill, worst)
        return worst if worst.is_failure else failure

    def _excuse(self, failure: Outcome, binary: bytes, may_round: bool) -> str:
        """What the specification leaves open, and a wrong result may have come of. The prover has its own test."""
        target, expected = find_target(failure.target, self.settings), self.expected_with(failure.subgroup_size)
        if failure.kind != records.WRONG_RESULT or failure.inputs:
            return ""
        if self._proof_tolerance(failure.target, binary) == SAME_BITS:
            return ""
        found = open_choice(binary, expected, self.tolerance(may_round), target.freedom, self._step_limit)
        # The twins are few, and for an original there is no earlier run to show that a device rounds as we do.
        is_untried = binary == self.subject.binary and not self._is_reduced and target.freedom.runs_shaders
        return found or ("how floats round, perhaps" if is_untried and expected.may_round else "")


def _run_once(binary: bytes, inputs: Inputs, step_limit: int) -> RunResult:
    loaded = LoadedModule(binary)
    try:
        return Runner(loaded, inputs).run(inputs, step_limit)
    finally:
        loaded.module.release()


def _has_ended(result: RunResult) -> bool:
    return all(each.code != "step-limit" for each in result.undefined)


def _kind_of(target: str, error: SpirvError, is_original: bool) -> str:
    if not isinstance(error, DeviceError):
        return {TimedOut: records.TIMEOUT, InvalidOutput: records.INVALID_OUTPUT}.get(type(error), records.CRASH)
    if is_original or "unsupported" in str(error):  # A device or naga may simply lack a feature.
        return records.REFUSED
    return records.INVALID_OUTPUT if target == "webgpu" else records.CRASH


def trial_of(settings: Settings, subject: Subject) -> Trial:
    """Shaders take turns, so a process keeps as many trials as it has room for."""
    global _kept_weight
    if (settings, subject) not in _kept:
        if _kept_weight > _KEPT_BYTES:
            _kept.clear()
            _kept_weight = 0
        trial = _kept[settings, subject] = Trial(settings, subject)
        _kept_weight += trial.weight
    return _kept[settings, subject]

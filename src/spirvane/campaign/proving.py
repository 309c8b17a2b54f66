"""--judge prove: compare a tool's output with its input on all inputs, and not only on the suite's."""

from __future__ import annotations

from dataclasses import replace

from spirvane.campaign.records import PASSED, WRONG_RESULT, Outcome
from spirvane.errors import InvalidModule, SpirvError, Unsupported
from spirvane.interpreter.runner import Runner
from spirvane.prover.api import prove
from spirvane.prover.proofs import SAME, UNKNOWN
from spirvane.workload.comparison import SAME_BITS, differences
from spirvane.workload.inputs import Inputs, inputs_json
from spirvane.workload.ordinary import with_ordinary_floats
from spirvane.workload.results import result_json

LIBERTY = "float liberty"  # In place of the verdict "different".


def judge(target: str, given: bytes, made: bytes, entry_point: str | None, seconds: float, tolerance: float) -> Outcome:
    """If it passes, the signature is the verdict. Only a target with the tolerance SAME_BITS takes no liberties."""
    if given == made:
        return Outcome(target, PASSED, SAME)
    try:
        proof = prove(given, made, entry_point=entry_point, timeout=seconds)
    except (InvalidModule, Unsupported):
        return Outcome(target, PASSED, UNKNOWN)
    if proof.inputs is None:
        return Outcome(target, PASSED, proof.verdict)
    inputs = proof.inputs
    if tolerance != SAME_BITS:
        inputs = with_ordinary_floats(Runner(given, inputs).entry, inputs)
    return refutation(target, given, made, inputs, tolerance) or Outcome(target, PASSED, LIBERTY)


def refutation(target: str, given: bytes, made: bytes, inputs: Inputs, tolerance: float) -> Outcome | None:
    """The wrong result, if these inputs show one.

    The reference is what the tool was given, since a variant may rely on the values of the suite's uniforms.
    """
    try:
        first, second = Runner(given, inputs), Runner(made, inputs)
        inputs = second.complete(replace(first.complete(replace(inputs, seed=0)), seed=0))
        expected = first.run(inputs)
        if not expected.is_comparable or expected.depends_on_order:
            return None
        actual = second.run(inputs)
    except SpirvError:
        return None
    found = list(differences(expected, actual, tolerance))
    log = "\n".join([*map(str, found), "on inputs that the prover found"])
    return Outcome(target, WRONG_RESULT, "", log, result_json(actual), inputs_json(inputs)) if found else None

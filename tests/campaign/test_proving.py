"""--judge prove finds what the suite's inputs miss, and blames no tool for a liberty with floats."""

import json
from functools import partial
from unittest import mock

import pytest

from spirvane import fuzz
from spirvane.campaign import proving, tasks
from spirvane.campaign.records import Plan, Settings
from spirvane.campaign.subjects import PREPARE, read_subject
from spirvane.workload.comparison import SAME_BITS
from spirvane.workload.inputs import read_inputs
from support.commands import spirvane_command
from support.hunting import add_shader, findings, hunt, planted
from support.running import glsl

pytest.importorskip("z3")
PROVE = ("--judge", "prove", "--proof-timeout", 60, "--jobs", 1)


def test_a_rare_fault_is_found_and_rechecked(tmp_path):
    target = ("--target", planted("edge"))  # Wrong for the input 9.
    assert hunt(tmp_path, *target, *PROVE, "--variants", 0).status == 1
    (found,) = findings(tmp_path)
    assert found["kind"] == "wrong-result"

    folder = tmp_path / "out" / found["folder"]
    inputs = read_inputs(folder / "inputs.json")
    assert inputs.buffers[0, 0][:4] == (9).to_bytes(4, "little")
    spirvane_command("run", folder / "variant.spv", "--inputs", folder / "inputs.json", "-o", tmp_path / "again.json")
    again, expected, actual = (
        json.loads(path.read_text())["buffers"]
        for path in (tmp_path / "again.json", folder / "expected.json", folder / "actual.json")
    )
    assert again == expected != actual
    assert "<th>Expected</th>" in (tmp_path / "out/report.html").read_text()

    assert "still fails" in spirvane_command("hunt", "--recheck", folder, *target, "--judge", "run").text
    assert ": fixed" in spirvane_command("hunt", "--recheck", folder, "--target", planted("none")).text


def test_a_refuted_variant_shrinks_on_the_provers_inputs(tmp_path):
    target = planted("edge-if-access")  # Once a store has memory operands.
    subject = PREPARE.run(read_subject("divide", str(add_shader(tmp_path) / "divide.spvasm"), None))
    plan = Plan(Settings((target,), judge="prove", proof_timeout=60), subject, (target,), seed=1)
    with mock.patch.object(tasks, "fuzz", partial(fuzz, passes=["set-memory-access"], count=4)):
        (failure,) = tasks.TRY.run(plan)
        with mock.patch.object(proving, "prove", side_effect=AssertionError):
            case = tasks.SHRINK.run(plan, failure)
    assert (case.outcome.kind, case.outcome.signature, case.length) == ("wrong-result", "set-memory-access", 1)
    assert case.outcome.inputs == failure.inputs != ""


def test_the_verdicts_are_counted(tmp_path):
    done = hunt(tmp_path, *PROVE, "--variants", 1)
    assert done.status == 0 and "self: 1 passed (proofs: 1 same)" in done.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [(("--proof-timeout", 1), "is for --judge prove"), (("--target", "naga", *PROVE), "a target that makes modules")],
)
def test_flags_that_would_do_nothing_are_refused(flags, message, tmp_path):
    assert message in hunt(tmp_path, *flags).errors


def kernel(statement):
    return glsl(f"layout(binding = 0) buffer B {{ float x, y; uint n; }}; void main() {{ {statement}; }}")


@pytest.mark.parametrize(
    ("given", "made", "is_liberty"),
    [
        ("y = x + 0.0", "y = x", True),
        ("n = uint(x < y)", "n = uint(!(x >= y))", True),
        ("n = uint(x > 3.0)", "n = uint(x >= 3.0)", True),
        ("y = n == 77777 ? x : y", "y = n == 77777 ? -x : y", False),
    ],
)
def test_only_an_exact_target_is_blamed_for_a_liberty(given, made, is_liberty):
    loose, exact = (proving.judge("t", kernel(given), kernel(made), None, 60, each) for each in (1e-3, SAME_BITS))
    assert exact.kind == "wrong-result"
    assert (loose.kind, loose.signature) == (("passed", "float liberty") if is_liberty else ("wrong-result", ""))

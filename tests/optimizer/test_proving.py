"""--verify=prove"""

from functools import cache
from unittest import mock

import pytest

import spirvane
from spirvane.errors import UsageError
from spirvane.grammar import op
from spirvane.optimizer import proving
from spirvane.prover.proofs import Proof
from support.commands import spirvane_command
from support.running import glsl

pytest.importorskip("z3")


def kernel(statements):
    return glsl(f"layout(binding = 0) buffer B {{ float x, y; uint n; int m; }}; void main() {{ {statements}; }}")


@cache
def rare():
    return kernel("uint k = n; n = k > 123456u ? 1u : 2u; m = m < -654321 ? 3 : 4")


def replacing(old, new):
    def edit(module):
        for instruction in module.find_all(old):
            module.rewrite(instruction, new, instruction.operands)

    return edit


def unsigned_edge(module):
    replacing(op.U_GREATER_THAN, op.U_GREATER_THAN_EQUAL)(module)


def signed_edge(module):
    replacing(op.S_LESS_THAN, op.S_LESS_THAN_EQUAL)(module)


def optimize(binary, *passes, **options):
    warnings = []
    spirvane.optimize(binary, passes, verify="prove", proof_timeout=60, warn=warnings.append, **options)
    return warnings


def test_a_proved_run_says_nothing():
    done = spirvane_command("opt", "-Os", "--verify=prove", "--proof-timeout", 60, "-", "-o", "-", data=rare())
    assert (done.status, done.errors, done.output) == (0, "", spirvane.optimize(rare(), ["-Os"]))


@pytest.mark.parametrize(("first", "second"), [(unsigned_edge, signed_edge), (signed_edge, unsigned_edge)])
def test_the_first_pass_that_can_be_refuted_is_named(first, second):
    spirvane.optimize(rare(), [first, second], verify=True)
    with pytest.raises(spirvane.InvalidModule, match=rf"changed-by-pass\]: {first.__name__} changed") as raised:
        optimize(rare(), "--ssa-rewrite", first, second, "-O")
    assert spirvane.equiv(rare(), spirvane.optimize(rare(), [first]), raised.value.inputs, runs=1).difference


def test_steps_are_proved_where_the_whole_is_not():
    def only_steps(*passes):
        last, prove = spirvane.optimize(rare(), passes), proving.prove

        def shy(before, after, timeout):
            return Proof("unknown", "too far") if (before, after) == (rare(), last) else prove(before, after)

        with mock.patch.object(proving, "prove", shy):
            return optimize(rare(), *passes)

    assert only_steps("--ssa-rewrite", "--compact-ids") == []
    with pytest.raises(spirvane.InvalidModule, match="signed_edge changed"):
        only_steps("--ssa-rewrite", signed_edge, "--compact-ids")
    assert only_steps("--ssa-rewrite") == [
        "not proved: 1 of 1 steps could not be settled; the first is --ssa-rewrite (unknown: too far)"
    ]


def test_a_liberty_leaves_a_step_open_and_a_fault_does_not():
    binary = kernel("y = x + 0.0")
    (warning,) = optimize(binary, "-O", fast_math=True)
    assert "not proved" in warning and "liberty with floats" in warning
    with pytest.raises(spirvane.InvalidModule, match="changed-by-pass"):
        optimize(binary, replacing(op.F_ADD, op.F_MUL), fast_math=True)


def test_the_command_saves_the_inputs(tmp_path):
    (tmp_path / "in.spv").write_bytes(rare())
    wrong = spirvane.optimize(rare(), [signed_edge])
    with mock.patch.object(proving, "prove", return_value=spirvane.prove(rare(), wrong, timeout=60)):
        flags = ["--ssa-rewrite", "--verify=prove", "-o", tmp_path / "out.spv"]
        done = spirvane_command("opt", tmp_path / "in.spv", *flags)
    saved = tmp_path / "out.difference.inputs.json"
    assert done.status == 1 and "--ssa-rewrite changed" in done.errors and str(saved) in done.errors
    assert spirvane.equiv(rare(), wrong, spirvane.Inputs.load(saved), runs=1).difference
    assert not (tmp_path / "out.spv").exists()


@pytest.mark.parametrize(
    "flags", ["--verify=proof", "--verify=", "--proof-timeout=1", "--verify=prove --proof-timeout=0"]
)
def test_wrong_flags_are_refused(flags):
    with pytest.raises(UsageError, match="--verify=prove"):
        spirvane.optimize(rare(), flags.split())

"""Signed remainders of negative numbers, with and without maintenance8."""

import json

import numpy as np
import pytest

import spirvane
from spirvane.campaign.records import Settings, Subject
from spirvane.campaign.trial import Trial
from support.engines import agreed
from support.running import codes, compute, glsl, run_on

MODULO = "data[2] = data[0] % data[1];"


def with_remainder(binary):
    return spirvane.assemble(spirvane.disassemble(binary).replace("OpSMod", "OpSRem"), target_env=None)


@pytest.mark.parametrize(("left", "right", "modulo", "remainder"), [(-7, 3, 2, -1), (7, -3, -2, 1), (-7, -3, -1, -1)])
def test_a_negative_operand_is_reported_and_the_value_is_that_of_maintenance8(left, right, modulo, remainder):
    for binary, wanted in ((compute(MODULO), modulo), (with_remainder(compute(MODULO)), remainder)):
        result, exact = run_on(binary, [left, right, 0]), run_on(binary, [left, right, 0], maintenance8=True)
        assert (codes(result), codes(exact)) == (["undefined-output"], [])
        assert "maintenance8" in result.undefined[0].message
        assert result.buffers[0, 0][2] == exact.buffers[0, 0][2] == wanted
        assert result["data"].mask.tolist() == [False, False, True]
        assert not codes(run_on(binary, [abs(left), abs(right), 0]))


def test_a_kernel_object_can_be_told_too():
    data = np.array([-7, 3, 0], np.int32)
    with pytest.raises(spirvane.UndefinedBehavior):
        spirvane.Kernel(compute(MODULO))(1, data=data)
    spirvane.Kernel(compute(MODULO), maintenance8=True)(1, data=data)
    assert data[2] == 2


def test_it_is_no_fault_until_it_matters():
    assert not codes(run_on(compute("data[2] = mix(0, data[0] % data[1], data[0] >= 0);"), [-7, 3, 0]))


def test_the_run_goes_on_after_a_branch_on_one():
    result = run_on(compute("if (data[0] % 2 == 1) data[1] = 5;"), [-7, 0])
    assert (codes(result), result.buffers[0, 0][1]) == (["undefined-branch"], 5)


def test_a_shader_for_opengl_is_not_reported():
    vulkan = glsl("layout(location = 0) out int o; void main() { o = -int(gl_FragCoord.x) % 3; }", "frag")
    opengl = spirvane.assemble(
        spirvane.disassemble(vulkan).replace("OriginUpperLeft", "OriginLowerLeft"), target_env=None
    )
    assert codes(spirvane.run(vulkan)) == ["undefined-output"]
    assert spirvane.run(vulkan)["o"].data[0, 1, 0] == 2
    assert not codes(spirvane.run(opengl))


@pytest.mark.parametrize("maintenance8", [False, True])
def test_both_engines_agree(maintenance8):
    buffers = {(0, 0): np.arange(-32, 32, dtype=np.int32)}
    inputs = spirvane.Inputs(workgroups=(8, 1, 1), buffers=buffers, maintenance8=maintenance8)
    result, in_lanes = agreed(compute("data[id] %= 5;", size=8), inputs)
    assert in_lanes
    assert bool(result.undefined) != maintenance8


@pytest.mark.parametrize(
    ("first", "second", "verdicts"),
    [
        ("data[0] % 4", "abs(data[0]) & 3", {None: False, True: False, False: True}),
        ("data[0] & 3", "data[0] % 4", {None: False, True: True, False: False}),
        ("data[0] % 4", "data[0] & 3", {None: True, True: True, False: True}),
    ],
)
def test_equiv_serves_both_kinds_of_device_unless_it_is_told_which(first, second, verdicts):
    pair = [compute(f"data[1] = {each}; data[2] = 1;") for each in (first, second)]
    found = {each: spirvane.equiv(*pair, runs=1, values={"data": [-5, 0, 0]}, maintenance8=each) for each in verdicts}
    assert {each: bool(outcome) for each, outcome in found.items()} == verdicts


def test_a_campaign_that_does_not_say_still_compares_them():
    inputs = {"version": 1, "values": {"data": [-7, 3, 0]}}
    assert not Trial(Settings(), Subject("old", compute(MODULO), json.dumps(inputs))).expected.undefined
    inputs["maintenance8"] = False
    assert Trial(Settings(), Subject("new", compute(MODULO), json.dumps(inputs))).expected.undefined

"""A target that is correct, but chooses otherwise than the interpreter, is not blamed. One that is wrong still is."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import spirvane
from spirvane.campaign import trial
from spirvane.campaign.liberties import ANY_SUBGROUP_SIZE, Freedom, open_choice
from spirvane.campaign.records import Settings, Subject
from spirvane.campaign.subjects import built_in_binaries
from spirvane.workload.inputs import Inputs, inputs_json
from support.running import glsl

BLOCK = "layout(binding = 0) buffer B { float x, y; int n, m; uint each[16]; };"
FRAGMENT = """layout(binding = 1) uniform sampler2D picture; layout(location = 0) out vec4 c;
    void main() { vec2 p = gl_FragCoord.xy; c = vec4(STATEMENT); }"""
NOISE = np.arange(64, dtype=np.float32).reshape(4, 4, 4)


def kernel(statement, size=1):
    return glsl(
        f"layout(local_size_x = {size}) in; {BLOCK} void main() {{ uint i = gl_LocalInvocationID.x; {statement}; }}"
    )


def fragment(statement):
    return glsl(FRAGMENT.replace("STATEMENT", statement), "frag")


def outcome(original, in_its_place, sizes=ANY_SUBGROUP_SIZE, subgroup_size=32, **given):
    """On a device that runs another shader in the place of a variant."""
    inputs = spirvane.run(original, Inputs(seed=0, maintenance8=True, **given)).inputs
    device = mock.Mock(freedom=Freedom(sizes, True), description="mock", is_exact=False, spelled_out=tuple)
    device.run = lambda *_: spirvane.run(in_its_place, inputs, subgroup_size=subgroup_size)
    variant = spirvane.fuzz(original, seed=1, passes=["add-type", "add-constant"]).binary
    with mock.patch.object(trial, "find_target", return_value=device):
        subject = Subject("shader", original, inputs_json(inputs), "vulkan1.1")
        (found,) = trial.Trial(Settings(), subject).examine(variant, False, {"mock": ()})
    return found.signature.removeprefix("its result depends on ") or found.kind


@pytest.mark.parametrize(
    ("given", "chosen", "values", "verdict"),
    [
        ("n = floatBitsToInt(x * y)", "n = 0", {"x": -1, "y": 0}, "the sign of a zero"),
        ("n = floatBitsToInt(x + y)", "n = -1", {"x": np.nan}, "a NaN or an infinity"),
        ("n = int(x > 0)", "n = 0", {"x": 1e-40}, "subnormal floats"),
        ("n = int(x / y)", "n = 2", {"x": 9, "y": 3}, "how floats round"),
        ("y = sin(x) * 1000", "y = 0.4", {"x": 0}, "how floats round"),
        ("y = x * y - 1", "y = 8", {"x": 1e8 / 3, "y": 3}, "wrong-result"),
        ("y = (x + y) - x", "y = 1", {"x": 1e8, "y": 1}, "how floats round"),
        ("y = round(x)", "y = 5 - round(x)", {"x": 2.5}, "how floats round"),
        ("mediump float h = x + y; n = int(h)", "n = 4096", {"x": 4096, "y": 1}, "how floats round"),
        ("mediump int h = n; m = h * 2", "m = 0", {"n": 32768}, "the width of relaxed integers"),
        ("n = n % m", "n = -1", {"n": -7, "m": 3}, "the remainder of a negative number"),
        ("n = n % m", "n = -1", {"n": 7, "m": 3}, "wrong-result"),
        ("n = int(x * y + 1)", "n = 6", {"x": 2, "y": 3}, "wrong-result"),
        ("y = sin(x) / y", "y = 9", {"x": 2, "y": 3}, "wrong-result"),
    ],
)
def test_numbers(given, chosen, values, verdict):
    assert outcome(kernel(given), kernel(chosen), values=values) == verdict


def test_the_reference_has_the_devices_subgroup_size():
    sized = kernel("each[i] = gl_SubgroupSize", 16)
    assert outcome(sized, sized, (8,), 8) == "passed"
    assert outcome(sized, sized, (8,), 4) == "wrong-result"
    assert outcome(sized, sized, (8, 4), 4) == outcome(sized, sized, subgroup_size=4) == "the size of subgroups"


@pytest.mark.parametrize(
    ("given", "chosen", "verdict"),
    [
        ("each[i] = gl_SubgroupID", "each[i] = i % 2", "which invocations share a subgroup"),
        ("each[gl_LocalInvocationIndex] = gl_SubgroupID", "each[i] = i % 2", "which invocations share a subgroup"),
        ("if (i == 3) n = 1; each[i] = subgroupAdd(1u)", "each[i] = 7", "which invocations are active together"),
        ("uint s = subgroupAdd(i); if (subgroupElect()) atomicAdd(each[0], s)", "each[i] = 7", "wrong-result"),
    ],
)
def test_subgroups(given, chosen, verdict):
    assert outcome(kernel(given, 16), kernel(chosen, 16), (8,), 8) == verdict


@pytest.mark.parametrize(
    ("given", "image", "verdict"),
    [
        ("dFdx(p.x * p.y)", NOISE, "whether a derivative is fine or coarse"),
        ("dFdxFine(p.x * p.y)", NOISE, "wrong-result"),
        ("dFdxFine(float(gl_HelperInvocation))", NOISE, "which invocations are helpers"),
        ("subgroupAdd(1)", NOISE, "which vertices or fragments share a subgroup"),
        ("texture(picture, p / 8)", NOISE, "how textures are filtered"),
        ("texture(picture, p / 8)", (NOISE, NOISE[:2, :2]), "how the level of detail is estimated"),
        ("texelFetch(picture, ivec2(p) / 2, 0)", NOISE, "wrong-result"),
    ],
)
def test_fragments(given, image, verdict):
    assert outcome(fragment(given), fragment("-1"), images={(0, 1): image}, size=(2, 2)) == verdict


def test_the_order_of_atomics_is_open():
    racing = kernel("each[i] = atomicAdd(n, 1)", 4)
    assert outcome(racing, kernel("each[i] = 99", 4)) == "the order of atomic operations"


@pytest.mark.parametrize("binary", built_in_binaries()[::4], ids=range(6))
def test_the_twins_of_variants_are_valid(binary):
    variant = spirvane.fuzz(binary, seed=2, count=30).binary
    result = spirvane.run(variant, replace(Inputs(), seed=0, size=(2, 2)))
    # With this tolerance only an integer or a discard can differ, so few stop early. An invalid twin raises.
    assert open_choice(variant, result, 1e30, Freedom((32,), False), 10**6) in ("", "how floats round")

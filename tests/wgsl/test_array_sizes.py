"""Unbounded arrays of resources."""

from functools import partial

import pytest

import spirvane
from spirvane.cli.wgsl import main
from spirvane.devices.running import DeviceRun
from spirvane.workload.comparison import find_difference
from support import devices
from support.running import glsl
from support.translating import accepted

_BINDLESS = """#extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 0) uniform texture2D maps[];
    layout(binding = 1) uniform sampler plain;
    layout(binding = 2) readonly buffer Tint { vec4 value; } tints[];
    layout(location = 0) out vec4 color;
    void main() {
        int which = gl_FragCoord.x < 2.0 ? 0 : 1;
        color = textureLod(sampler2D(maps[nonuniformEXT(which)], plain), vec2(0.5), 0.0);
        color *= tints[nonuniformEXT(1 - which)].value;
    }"""


def test_the_refusal_names_the_flag():
    with pytest.raises(spirvane.Unsupported, match="--array-size tints=N"):
        spirvane.to_wgsl(glsl(_BINDLESS, "frag"), array_sizes={"maps": 2})


def test_each_element_gets_a_binding():
    binary, sizes = glsl(_BINDLESS, "frag"), {"0.0": 2, "Tint": 2}
    output = accepted(binary, array_sizes=sizes)
    assert sorted(each["name"] for each in output.bindings) == ["maps_0", "maps_1", "plain", "tints_0", "tints_1"]
    assert output.warnings == [] and devices.pipeline_complaint(output) == ""
    expected = spirvane.run(binary, spirvane.Inputs(seed=1, size=(4, 4)), strict=True)
    prepared = DeviceRun(binary, expected.inputs, "webgpu", partial(spirvane.to_wgsl, array_sizes=sizes))
    assert find_difference(expected, prepared.result(devices.on_webgpu(prepared.job)), 2e-3) is None


def test_a_given_size_may_be_large():
    output = spirvane.to_wgsl(glsl(_BINDLESS, "frag"), array_sizes={"maps": 100, "tints": 2, "mops": 3})
    assert output.requirements["requiredLimits"] == {"maxSampledTexturesPerShaderStage": 100}
    assert ["mops" in warning for warning in output.warnings] == [True]


def test_the_command_takes_sizes(tmp_path):
    path = tmp_path / "bindless.spv"
    path.write_bytes(glsl(_BINDLESS, "frag"))
    assert main([str(path), "--array-size", "maps=3", "--array-size", "tints=2", "-o", str(tmp_path / "out.wgsl")]) == 0
    assert "var maps_2:" in (tmp_path / "out.wgsl").read_text()


@pytest.mark.parametrize("size", [0, 1001, 2.5])
def test_a_size_out_of_range_is_a_usage_error(size):
    with pytest.raises(spirvane.UsageError, match="from 1 to 1000"):
        spirvane.to_wgsl(glsl(_BINDLESS, "frag"), array_sizes={"maps": size})

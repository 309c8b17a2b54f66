"""Built-ins that WebGPU hides."""

import struct
from dataclasses import replace

import numpy as np
import pytest

import spirvane
from spirvane.devices.job import Buffer
from spirvane.devices.running import DeviceRun
from spirvane.workload.comparison import find_difference
from support import devices
from support.running import glsl
from support.translating import accepted

COLOR = "layout(location = 0) out vec4 color;\n"
WRITES = "out float gl_ClipDistance[5];\nvoid main() { gl_Position = vec4(1); gl_ClipDistance[4] = 2; }"
READS = COLOR + "in float gl_ClipDistance[5];\nvoid main() { color = vec4(gl_ClipDistance[4]); }"


def on_wgpu(binary, **given):
    """The outputs, which are the interpreter's too."""
    output = accepted(binary)
    assert devices.pipeline_complaint(output) == ""
    expected = spirvane.run(binary, spirvane.Inputs(**given), strict=True)
    prepared = DeviceRun(binary, expected.inputs, "webgpu", spirvane.to_wgsl)
    actual = prepared.result(devices.on_webgpu(prepared.job))
    assert find_difference(expected, actual, 1e-4) is None
    return actual.outputs


def test_the_parameters_of_a_draw_come_from_a_uniform():
    source = """#extension GL_ARB_shader_draw_parameters : enable
        #extension GL_EXT_multiview : enable
        void main() { gl_Position = vec4(gl_BaseVertexARB, gl_BaseInstanceARB, gl_DrawIDARB, gl_ViewIndex); }"""
    binary, given = glsl(source, "vert"), {"BaseVertex": -3, "BaseInstance": 5, "DrawIndex": 7, "ViewIndex": 1}
    drawn = on_wgpu(binary, stage_inputs={name: np.array([[value]]) for name, value in given.items()})
    assert drawn["Position"][0].tolist() == [-3, 5, 7, 1]
    (binding,) = spirvane.to_wgsl(binary).bindings
    assert (binding["kind"], binding["source_binding"]) == ("draw-parameters", None)


def test_both_stages_share_that_uniform():
    header = "#extension GL_EXT_multiview : enable\n"
    vertex = glsl(header + "void main() { gl_Position = vec4(gl_ViewIndex); }", "vert")
    fragment = glsl(header + COLOR + "void main() { color = vec4(gl_ViewIndex, gl_SamplePosition, 1); }", "frag")
    assert [each["entry"]["visibility"] for each in accepted(vertex, fragment=fragment).bindings] == [3]
    assert on_wgpu(fragment)[0][0, 0].tolist() == [0, 0.5, 0.5, 1]


def test_a_multisampled_draw_has_the_standard_positions():
    binary = glsl(COLOR + "void main() { color = gl_SamplePosition.xyxy; }", "frag")
    prepared = DeviceRun(binary, spirvane.Inputs(), "webgpu", spirvane.to_wgsl)
    job = replace(prepared.job, resources={(0, 0): Buffer(struct.pack("<16xI", 1), "uniform")})
    assert prepared.result(devices.on_webgpu(job)).outputs[0][0, 0, :2].tolist() == [0.375, 0.125]


def test_only_a_demoted_pixel_is_a_helper():
    source = """#extension GL_EXT_demote_to_helper_invocation : enable
        layout(location = 0) out vec4 color;
        void main() { if (gl_FragCoord.x < 1) demote; color = vec4(gl_HelperInvocation, 0, 0, 1); }"""
    assert on_wgpu(glsl(source, "frag"))[0][0, 1].tolist() == [0, 0, 0, 1]
    assert "|| is_demoted" in spirvane.to_wgsl(glsl(source, "frag")).source


def test_a_fragment_reads_distances():
    source = """in float gl_ClipDistance[5]; in float gl_CullDistance[1]; layout(location = 3) in float other;
        void main() { color = vec4(gl_ClipDistance[int(gl_FragCoord.x) % 5], gl_CullDistance[0], other, 1); }"""
    given = {"ClipDistance": np.arange(15.0).reshape(3, 5), "CullDistance": np.array([[9.0]]), 3: np.array([[4.0]])}
    assert on_wgpu(glsl(COLOR + source, "frag"), stage_inputs=given)[0][0, 0, 1:3].tolist() == [9, 4]


def test_a_pipeline_passes_distances_above_its_varyings():
    vertex = glsl("layout(location = 10) out float unread;\n" + WRITES, "vert")
    output = spirvane.to_wgsl(vertex, fragment=glsl(READS, "frag"))
    assert devices.tint_complaint(output.source) == "" and output.warnings == []
    assert output.source.count("@location(12)") == 2 and "gl_ClipDistance[4]" in output.source.split("return")[1]


def test_separate_stages_are_told_where_distances_go():
    vertex, fragment = glsl(WRITES, "vert"), glsl(READS, "frag")
    assert "--distance-location 10" in spirvane.to_wgsl(fragment).warnings[0]
    assert "@location" not in spirvane.to_wgsl(vertex).source
    for binary in (vertex, fragment):
        output = spirvane.to_wgsl(binary, distance_location=4)
        assert "@location(5) gl_ClipDistance_4: f32" in output.source and output.warnings == []
    with pytest.raises(spirvane.UsageError, match="location 5, which is in use"):
        spirvane.to_wgsl(glsl("layout(location = 5) out float other;\n" + WRITES, "vert"), distance_location=4)
    with pytest.raises(spirvane.UsageError, match="from 0 to"):
        spirvane.to_wgsl(vertex, distance_location=-1)
    nine = spirvane.disassemble(fragment).replace("%uint 5", "%uint 9")
    with pytest.raises(spirvane.Unsupported, match="this many clip"):
        spirvane.to_wgsl(spirvane.assemble(nine, target_env=None))

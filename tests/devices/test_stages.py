"""Vertex shaders against the interpreter, and draws with two shaders."""

import numpy as np
import pytest

import spirvane
from spirvane.cli.main import main
from support import peers
from support.running import glsl

EVERY = pytest.mark.parametrize("device", ["vulkan", "webgpu", "naga"])
VERTEX = """
    layout(constant_id = 1) const float depth = 0;
    layout(push_constant) uniform P { vec2 shift; } pushed;
    layout(binding = 0) uniform Scene { float scale; } scene;
    layout(location = 0) in vec2 corner;
    layout(location = 0) out vec2 place;
    layout(location = 1) flat out int first;
    void main() {
        place = corner;
        first = gl_VertexIndex;
        gl_Position = vec4(corner * scene.scale + pushed.shift, depth, 1);
    }"""
FRAGMENT = """
    layout(constant_id = 2) const float blue = 0;
    layout(push_constant) uniform P { layout(offset = 8) float gain; } pushed;
    layout(binding = 0) uniform Scene { float scale; float alpha; } scene;
    layout(location = 0) in vec2 place;
    layout(location = 1) flat in int first;
    layout(location = 0) out vec4 color;
    layout(location = 1) out ivec4 facts;
    void main() {
        color = vec4(place * pushed.gain, blue, scene.alpha);
        facts = ivec4(first, gl_FrontFacing, 0, 0);
    }"""
VALUES = {"scene": {"scale": 2, "alpha": 0.5}, "shift": [-1, -1], "gain": 8}


def check(binary, device, **given):
    expected = spirvane.run(binary, seed=1, strict=True, **given)
    actual = spirvane.run(binary, expected.inputs, device=device)
    assert expected.difference(actual) is None and "Position" in actual.outputs
    return actual


@EVERY
def test_a_vertex_shader(device):
    assert check(glsl(VERTEX, "vert"), device, vertices=301)["first"].ravel().tolist() == list(range(301))


def test_naga_takes_a_shader_without_a_position_and_names_what_it_lacks():
    source = "layout(location = 0) out int number; void main() { number = gl_VertexIndex; }"
    assert spirvane.run(glsl(source, "vert"), device="naga")["number"].ravel().tolist() == [0, 1, 2]
    for statement, lack in (
        ("gl_CullDistance[0] = 1;", "CULL_DISTANCE"),
        ("number = gl_BaseVertex;", "DrawParameters"),
    ):
        binary = peers.compile_glsl("#version 460\n" + source.replace("}", statement + "}"), "vert")
        with pytest.raises(spirvane.Unsupported, match=f"has no .*{lack}"):
            spirvane.run(binary, device="naga")


@pytest.mark.parametrize("target_env", ["vulkan1.0", "vulkan1.3"])
def test_outputs_of_every_shape_on_vulkan(target_env):
    source = """#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(constant_id = 0) const int count = 1;
        layout(set = 0, binding = 3) buffer B { int seen[]; };
        layout(location = 0) in ivec3 given;
        layout(location = 1) in mat2 turn;
        layout(location = 3) in vec4 unused;
        layout(location = 0) out Block { mat2 turned; flat i64vec2 wide; } block;
        layout(location = 3, component = 2) out double precise_one;
        layout(location = 4) out float list[count];
        void main() {
            seen[int(given.x == 99) + 4 * gl_VertexIndex] = given.y;
            block.turned = turn * 2;
            block.wide = i64vec2(given.xy) << 33;
            precise_one = double(given.z) / 4;
            for (int i = 0; i < count; i++) list[i] = i + turn[0].y;
            gl_Position = vec4(given, 1);
            gl_PointSize = 3;
            gl_ClipDistance[1] = gl_ClipDistance[0] = -turn[1].x;
        }"""
    result = check(peers.compile_glsl(source, "vert", target_env), "vulkan", vertices=5, spec_constants={"count": 3})
    assert result["list"].shape == (5, 3) and result["gl_PointSize"].ravel().tolist() == [3] * 5


@EVERY
def test_a_pair_draws_as_vulkan_does(device):
    """The first triangle has the top left half, and the second the bottom right corner, the other way round."""
    corners = [[0, 0], [0, 0.9], [0.9, 0], [1, 1], [0.6, 1], [1, 0.6]]
    given = {"values": {**VALUES, "corner": corners}, "spec_constants": {"depth": 0.5, "blue": 3}, "size": (4, 4)}
    drawn = spirvane.run(glsl(VERTEX, "vert"), fragment=glsl(FRAGMENT, "frag"), device=device, **given)
    assert np.allclose(drawn["color"][1, 0], [1, 3, 3, 0.5], atol=0.02) and not drawn["color"][2, 2].any()
    assert drawn["facts"][0, 0, :2].tolist() == [0, 1] and drawn["facts"][3, 3, :2].tolist() == [3, 0]
    again = spirvane.run(glsl(VERTEX, "vert"), drawn.inputs, fragment=glsl(FRAGMENT, "frag"), device=device)
    assert drawn.difference(again) is None


@pytest.mark.parametrize(
    ("old", "new", "given", "message"),
    [
        ("location = 1) flat", "location = 2) flat", {}, "location 2, where the vertex shader writes nothing"),
        ("in int first", "in uint first", {}, "reads 1 of u32 at location 1, where the vertex shader writes 1 of i32"),
        ("", "", {"values": {"scene": {"beta": 1}}}, "beta"),
        ("", "", {"values": {"glow": 1}}, "nothing called 'glow'"),
        ("", "", {"spec_constants": {"red": 1}}, "red"),
        ("", "", {"stage": "compute"}, "follows a vertex shader"),
    ],
)
def test_a_pair_that_is_wrong(old, new, given, message):
    fragment = glsl(FRAGMENT.replace(old, new), "frag")
    with pytest.raises(spirvane.UsageError, match=message):
        spirvane.run(glsl(VERTEX, "vert"), fragment=fragment, device="vulkan", seed=0, **given)


def test_a_pair_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v.spv").write_bytes(glsl(VERTEX, "vert"))
    (tmp_path / "f.spv").write_bytes(glsl(FRAGMENT, "frag"))
    command = ["run", "v.spv", "--fragment", "f.spv", "--device", "vulkan"]
    settings = ["--set", "corner=[[0,0],[0,2],[2,0]]", "--set", "scale=2", "--set", "shift=-1"]
    assert main([*command, *settings, "--random-inputs", "0", "--save-inputs", "in.json", "-o", "a.npy"]) == 0
    assert main([*command, "--inputs", "in.json", "-o", "b.npy"]) == 0
    assert np.load("a.npy")[..., 3].all() and np.array_equal(np.load("a.npy"), np.load("b.npy"))
    assert main([*command, "--inputs", "in.json", "-o", "f.spv"]) == 2

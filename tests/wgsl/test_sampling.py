"""Reads that WGSL's samplers cannot do, on wgpu against the interpreter, with textures of three levels."""

import struct
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import spirvane
from spirvane.devices.job import Buffer
from spirvane.devices.running import DeviceRun
from spirvane.interpreter.runner import Runner
from spirvane.workload.comparison import find_difference
from support import devices
from support.running import glsl
from support.translating import accepted, verify_each_lowering

# `at` runs beyond both edges, and `way` meets every face of a cube. Neither meets a texel's edge.
FRAME = """#extension GL_EXT_texture_shadow_lod : enable
layout(binding = 0) uniform {} image;
layout(location = 0) out vec4 color;
void main() {{
    vec2 pixel = gl_FragCoord.xy, at = pixel * vec2(0.437, 0.391) - 1.303;
    vec3 way = vec3(sin(pixel.x * 1.31 + pixel.y), cos(pixel.y * 2.17), sin(pixel.x * 2.73 + 0.4));
    float lod = pixel.x * 0.413 - 0.6, depth = floor(pixel.y) / 8.0;
    color = vec4({});
}}"""
SHAPES = {"1D": (), "1DArray": (), "2D": (), "2DArray": (3,), "Cube": (6,), "CubeArray": (12,), "3D": ()}
REPEATS, MIRRORS = {"address": "repeat"}, {"address": "mirrored_repeat"}
BLENDS = {"filter": "linear", "mipmap": "linear"}


def levels_for(declared):
    shape, rng = declared.split("sampler")[1].removesuffix("Shadow"), np.random.default_rng(0)
    axes = 2 if "Cube" in shape else int(shape[0])
    sizes = [(*SHAPES[shape], *[8 >> level] * axes) for level in range(3)]
    if declared[0] in "iu":
        return tuple(rng.integers(0, 100, (*size, 4)).astype(f"{declared[0]}4") for size in sizes)
    return tuple((rng.integers(0, 9, (*size, 1)) / 8).astype("f4") for size in sizes)


def check(declared, expression, *samplers):
    binary = glsl(FRAME.format(declared, expression), "frag")
    verify_each_lowering(binary)
    output = accepted(binary)
    assert devices.pipeline_complaint(output) == "" and output.warnings == []
    runner = Runner(binary, spirvane.Inputs())
    for fields in samplers:
        sampler = spirvane.Sampler(**{"filter": "nearest", **fields})
        inputs = spirvane.Inputs(size=(8, 8), images={(0, 0): levels_for(declared)}, samplers={(0, 0): sampler})
        expected = runner.run(runner.complete(inputs))
        assert expected.is_comparable and np.ptp(expected.outputs[0]) > 0
        prepared = DeviceRun(binary, inputs, "webgpu", partial(spirvane.to_wgsl))
        difference = find_difference(expected, prepared.result(devices.on_webgpu(prepared.job)), 5e-3)
        assert difference is None, f"{sampler}: {difference}"
    return {each["kind"]: each for each in output.bindings}


def test_the_first_level_of_integers_wraps_by_the_sampler_alone():
    bindings = check("usampler2D", "textureLodOffset(image, at, 0.0, ivec2(-3, 2))", {}, REPEATS, MIRRORS)
    assert list(bindings) == ["texture", "sampler"]


@pytest.mark.parametrize(
    ("declared", "expression"),
    [
        ("isampler2DArray", "textureLod(image, vec3(at, pixel.y * 0.7 - 1.4), lod)"),
        ("usampler3D", "textureGrad(image, vec3(at, way.x * 2.0), way * 0.4, vec3(0.01))"),
        ("isampler1D", "texture(image, at.x, -1.0) + texture(image, at.y)"),
    ],
)
def test_integers_at_any_level(declared, expression):
    check(declared, expression, REPEATS, MIRRORS | BLENDS)


def test_a_cube_of_integers_is_bound_as_faces_unless_it_is_gathered():
    read = "textureLod(image, vec4(way, lod), lod) + textureSize(image, 1).xyzz"
    assert check("usamplerCubeArray", read, {})["cube-faces"]["source_dimension"] == "cube-array"
    both = accepted(glsl(FRAME.format("usamplerCube", "texture(image, way) + textureGather(image, way)"), "frag"))
    assert [each["kind"] for each in both.bindings if "texture" in each["entry"]] == ["texture", "cube-faces"]


def test_a_comparison_at_a_level_uses_the_samplers_function():
    functions = ("less", "less_or_equal", "greater", "greater_or_equal", "equal", "not_equal")
    samplers = [REPEATS | {"compare": each} for each in functions]
    check("sampler2DShadow", "textureLod(image, vec3(at, depth), lod)", *samplers)


@pytest.mark.parametrize(
    ("declared", "expression"),
    [
        ("sampler2DShadow", "texture(image, vec3(at * 0.3, depth), lod)"),
        ("sampler1DShadow", "textureLod(image, vec3(at.x, 0.0, depth), lod)"),
        (
            "sampler2DArrayShadow",
            "textureGradOffset(image, vec4(at, lod, depth), way.xy * 0.4, vec2(0.01), ivec2(1, -2))",
        ),
        # Away from the corners, where a device may blend as it likes.
        ("samplerCubeShadow", "textureLod(image, vec4(way * mix(vec3(1), vec3(0.2), SMALLEST), depth), lod)"),
    ],
)
def test_comparisons_are_filtered(declared, expression):
    smallest = "equal(abs(way), vec3(min(abs(way.x), min(abs(way.y), abs(way.z)))))"
    check(declared, expression.replace("SMALLEST", smallest), MIRRORS, REPEATS | BLENDS)


@pytest.mark.parametrize(
    ("declared", "place"),
    [("sampler2DArray", "at"), ("sampler3D", "at.xyx"), ("samplerCube", "vec3(at.x, 1.6, at.y)")],
)
def test_the_level_of_detail(declared, place):
    bindings = check(declared, f"textureQueryLod(image, {place}), textureQueryLod(image, {place} * 0.1)", {}, BLENDS)
    assert bindings["sampler-states"]["samplers"] == [{"set": 0, "source_binding": 0, "element": 0}]


def test_each_sampler_has_its_own_clamps():
    source = """layout(binding = 0) uniform usampler2D ids; layout(binding = 1) uniform sampler2DShadow shadow;
        layout(location = 0) out vec4 color;
        void main() {
            color.xy = vec2(textureLod(ids, vec2(0.5), 0.1).x, textureLod(ids, vec2(0.5), 9.0).x);
            color.zw = vec2(textureLod(shadow, vec3(0.5, 0.5, 1.5), 1.0), textureLod(shadow, vec3(0.5), 2.0));
        }"""
    ids = tuple(np.full((8 >> level, 8 >> level, 1), level, "u4") for level in range(4))
    depths = tuple(np.full((4 >> level, 4 >> level, 1), depth, "f4") for level, depth in enumerate((0, 1, 0)))
    inputs = spirvane.Inputs(size=(1, 1), images={(0, 0): ids, (0, 1): depths})
    prepared = DeviceRun(glsl(source, "frag"), inputs, "webgpu", spirvane.to_wgsl)
    assert prepared.result(devices.on_webgpu(prepared.job)).outputs[0].ravel().tolist() == [0, 3, 0, 0]
    slot = max(prepared.job.resources)
    states = struct.pack("<20x2f20x", 1, 32 - 2) + struct.pack("<24xf4xI12x", 32 - 1, 1)
    job = replace(prepared.job, resources=prepared.job.resources | {slot: Buffer(states, "uniform")})
    assert prepared.result(devices.on_webgpu(job)).outputs[0].ravel().tolist() == [1, 2, 1, 1]


def test_a_comparison_at_the_first_level_needs_nothing_more():
    read = "textureLod(image, way, 0.0), textureGrad(image, way, vec2(0), vec2(0)), texture(image, way, 0.0), 1"
    output = spirvane.to_wgsl(glsl(FRAME.format("sampler2DShadow", read), "frag"))
    assert [each["kind"] for each in output.bindings] == ["depth-texture", "comparison-sampler"]


def test_bindings_say_what_a_texture_was_and_serve_as_a_map():
    source = """layout(binding = 0) uniform samplerBuffer table; layout(binding = 1) uniform isampler1DArray rows;
        layout(location = 0) out vec4 color;
        void main() { color = texelFetch(table, 5) + texture(rows, gl_FragCoord.xy); }"""
    output = spirvane.to_wgsl(glsl(source, "frag"))
    assert [each.get("source_dimension") for each in output.bindings] == ["buffer", "1d-array", None, None]
    moved = [each | {"group": 2} for each in output.bindings]
    assert spirvane.to_wgsl(glsl(source, "frag"), binding_map=moved).bindings == moved and output.warnings == []

"""`run(device=)`, against the interpreter."""

import numpy as np
import pytest

import spirvane
from spirvane.devices import bindings, isolation
from spirvane.wgsl.lowerings.bindings import KINDS
from support.running import compute, glsl

BOTH = pytest.mark.parametrize("device", ["vulkan", "webgpu"])
PORTS = "layout(location = 0) in vec4 at; layout(location = 0) out vec4 color;"


@pytest.mark.parametrize("device", ["vulkan", "webgpu", "naga:via vulkan"])
def test_one_child_serves_every_call(device, monkeypatch):
    binary = compute("data[0] *= data[1];")
    assert spirvane.run(binary, buffers={(0, 0): np.int32([3, 4])}, device=device).buffers[0, 0].tolist() == [12, 4]
    monkeypatch.setattr(isolation, "ProcessGroup", None)
    assert spirvane.run(binary, values={"data": [5, 6]}, device=device)["data"].tolist() == [30, 6]


def test_a_result_has_the_inputs_that_were_made_up():
    binary = compute("data[0] *= data[1];")
    first = spirvane.run(binary, seed=2)
    assert first.inputs.seed is None and len(first.inputs.buffers[0, 0]) == 4096
    again = spirvane.run(binary, first.inputs, device="vulkan")
    assert again.buffers == first.buffers and again.inputs.buffers == first.inputs.buffers


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"device": "metal"}, "one of vulkan"),
        ({"device": 1}, "one of vulkan"),
        ({"device": "vulkan", "allow": ["x"]}, "only the device webgpu"),
        ({"fragment": b""}, "need a device"),
        ({"device": "vulkan", "strict": True}, "for the interpreter"),
        ({"device": "vulkan", "step_limit": 5}, "for the interpreter"),
    ],
)
def test_wrong_keywords(keywords, message):
    with pytest.raises(spirvane.UsageError, match=message):
        spirvane.run(compute("data[0] = 1;"), seed=0, **keywords)


def test_wgpu_serves_every_kind_of_binding():
    assert bindings._SERVERS.keys() == set(KINDS)


def check(binary, device, tolerance=2e-2, **given):
    """Filters on a device have weights of few bits."""
    expected = spirvane.run(binary, **{"seed": 3, **given})
    assert expected.is_comparable
    actual = spirvane.run(binary, expected.inputs, device=device)
    assert expected.difference(actual, tolerance) is None
    return actual


def painter(declarations, color):
    return glsl(f"{PORTS} {declarations} void main() {{ color = vec4({color}); }}", "frag")


def levels(*shape, axes=2):
    """Four by four, with every level."""
    chance = np.random.default_rng(0)
    return tuple(chance.random((*shape[:-1], *[side] * axes, shape[-1]), np.float32) for side in (4, 2, 1))


@BOTH
@pytest.mark.parametrize(
    ("declaration", "color"),
    [
        ("sampler1D it", "texture(it, at.x)"),
        ("sampler1DArray it", "texture(it, at.xy)"),
        ("sampler2DArray it", "texture(it, at.xyz)"),
        ("sampler3D it", "texture(it, at.xyz)"),
        ("samplerCube it", "texture(it, at.xyz)"),
        ("samplerCubeArray it", "texture(it, at)"),
        ("sampler2DShadow it", "texture(it, abs(at.xyz))"),
        ("sampler2DArrayShadow it", "texture(it, abs(at))"),
        ("samplerCubeShadow it", "texture(it, abs(at))"),
        ("samplerBuffer it", "texelFetch(it, int(gl_FragCoord.x) * 100)"),
        ("sampler2D it[3]", "texture(it[1], at.xy) - texture(it[2], at.xy)"),
        ("sampler2D it[40]", "texture(it[15], at.xy)"),
    ],
)
def test_kinds_of_image(device, declaration, color):
    drawn = check(painter(f"layout(binding = 0) uniform {declaration};", color), device, 6e-2)
    assert len(np.unique(drawn.outputs[0])) > 1


def test_an_array_of_arrays_of_images_in_wgsl():
    color = "texture(it[1][0], at.xy) - texture(it[0][1], at.xy)"
    check(painter("layout(binding = 0) uniform sampler2D it[2][2];", color), "webgpu", 6e-2)


@BOTH
@pytest.mark.parametrize("mipmap", ["nearest", "linear"])
@pytest.mark.parametrize(
    ("kind", "place", "image"),
    [("2D", "at.xy", levels(4)), ("3D", "at.xyz", levels(4, axes=3)), ("Cube", "at.xyz", levels(6, 4))],
)
def test_mip_levels(device, mipmap, kind, place, image):
    binary = painter(f"layout(binding = 0) uniform sampler{kind} it;", f"textureLod(it, {place}, gl_FragCoord.x / 4)")
    check(binary, device, images={(0, 0): image}, samplers={(0, 0): spirvane.Sampler("nearest", mipmap=mipmap)})


@BOTH
@pytest.mark.parametrize("compare", ["less", "less_or_equal", "greater_or_equal", "not_equal"])
def test_depths_keep_every_bit_on_their_way_through_a_call(device, compare):
    declarations = """
        layout(binding = 0) uniform texture2D depths;
        layout(binding = 1) uniform samplerShadow how;
        float lit(texture2D map, float depth) {
            return texture(sampler2DShadow(map, how), vec3(gl_FragCoord.xy / 8, depth));
        }"""
    near = np.float32(0.3)
    image = np.array([[near, np.nextafter(near, 0), np.nextafter(near, 1)]] * 2)
    given = {"images": {(0, 0): image}, "samplers": {(0, 1): spirvane.Sampler("nearest", compare=compare)}}
    assert len(np.unique(check(painter(declarations, "lit(depths, 0.3)"), device, **given).outputs[0])) == 2


@BOTH
def test_depth_and_a_skipped_location(device):
    source = """
        layout(location = 2) out vec2 color;
        void main() {
            if (gl_FragCoord.y > 7) discard;
            color = gl_FragCoord.xy;
            gl_FragDepth = gl_FragCoord.x / 4 - 0.5;
        }"""
    drawn = check(glsl(source, "frag"), device, 0.0)
    assert drawn["gl_FragDepth"][0, :, 0].tolist() == [0, 0, 0.125, 0.375, 0.625, 0.875, 1, 1]
    assert not drawn["gl_FragDepth"][7].any() and drawn["color"][1, 2].tolist() == [2.5, 1.5]


@BOTH
def test_a_draw_without_colours(device):
    source = "layout(binding = 0) buffer B { uint count; }; void main() { atomicAdd(count, 1); }"
    assert spirvane.run(glsl(source, "frag"), values={"count": 0}, device=device)["count"] == 64


@BOTH
def test_arrays_and_volumes_that_are_written(device):
    declarations = """
        layout(binding = 1) buffer B { int word; } blocks[3];
        layout(binding = 2, rgba8) writeonly uniform image3D volumes[2];
        layout(binding = 3, r32i) uniform iimageBuffer line;
        layout(binding = 4, r32f) uniform imageCube cube;"""
    body = """
        blocks[2].word = blocks[1].word + 70;
        imageStore(volumes[1], ivec3(1, 2, 3), vec4(0.2));
        imageStore(line, 900, imageLoad(line, 5) + 70);
        imageStore(cube, ivec3(1, 2, 5), vec4(7));"""
    assert check(compute(body, declarations), device).images[0, 4][5, 2, 1, 0] == 7


def test_a_border_and_an_array_of_samplers_on_vulkan():
    declarations = "layout(binding = 0) uniform texture2D it; layout(binding = 1) uniform sampler ways[3];"
    binary = painter(declarations, "texture(sampler2D(it, ways[2]), at.xy) + texture(sampler2D(it, ways[1]), at.xy)")
    samplers = {(0, 1, 2): spirvane.Sampler(address="clamp_to_border"), (0, 1): spirvane.Sampler(address="repeat")}
    check(binary, "vulkan", 6e-2, samplers=samplers)
    with pytest.raises(spirvane.Unsupported, match="clamp_to_border"):
        spirvane.run(binary, seed=0, samplers=samplers, device="webgpu")


@BOTH
def test_a_depth_that_early_tests_ignore_is_not_given(device):
    text = spirvane.disassemble(glsl("void main() { gl_FragDepth = 0.25; }", "frag"))
    early = text.replace("DepthReplacing", "DepthReplacing\nOpExecutionMode %main EarlyFragmentTests")
    assert "FragDepth" not in check(spirvane.assemble(early, target_env="vulkan1.1"), device).outputs


def test_push_constants_in_spirv_on_wgpu():
    check(compute("data[0] = pushed;", "layout(push_constant) uniform P { int pushed; };"), "naga")


@pytest.mark.parametrize(
    ("device", "declarations", "color", "given", "message"),
    [
        ("vulkan", "uniform sampler2D it[2][2];", "texture(it[1][0], at.xy)", {}, "Vulkan does not allow"),
        ("vulkan", "uniform sampler2DMS it;", "texelFetch(it, ivec2(0), 1)", {}, "multisampled"),
        ("vulkan", "layout(input_attachment_index = 0) uniform subpassInput it;", "subpassLoad(it)", {}, "subpass"),
        ("vulkan", "layout(rgb10_a2) uniform image2D it;", "imageLoad(it, ivec2(0))", {}, "packed"),
        ("vulkan", "uniform sampler2D it[5000];", "texture(it[1], at.xy)", {}, "more than 4096"),
        (
            "vulkan",
            "uniform sampler2DShadow it;",
            "texture(it, at.xyz)",
            {"images": {(0, 0): [[2.0]]}},
            "outside 0 to 1",
        ),
        ("webgpu", "uniform sampler1D it;", "texture(it, at.x)", {"images": {(0, 0): levels(4, axes=1)}}, "1D image"),
        ("naga", "uniform texture2D it[2];", "texelFetch(it[1], ivec2(0), 0)", {}, "array of descriptors"),
        ("naga", "uniform sampler it; layout(location = 1) out vec2 more;", "more = at.xy, 0, 0", {}, "four channels"),
        ("naga", "uniform sampler2D it;", "texture(it, at.xy)", {}, "combined image sampler"),
        ("naga", "uniform textureBuffer it;", "texelFetch(it, 0)", {}, "texel buffer"),
        (
            "vulkan",
            "uniform texture2D it; layout(binding = 1) uniform sampler how;",
            "texture(sampler2DShadow(it, how), at.xyz) + texture(sampler2D(it, how), at.xy)",
            {},
            "one sampler that compares depths and filters floats",
        ),
        (
            "vulkan",
            "uniform texture2D it; layout(binding = 0) uniform texture3D other;",
            "texelFetch(it, ivec2(0), 0) + texelFetch(other, ivec3(0), 0)",
            {},
            "two kinds",
        ),
    ],
)
def test_refusals(device, declarations, color, given, message):
    with pytest.raises(spirvane.Unsupported, match=message):
        spirvane.run(painter(f"layout(binding = 0) {declarations}", color), seed=0, device=device, **given)

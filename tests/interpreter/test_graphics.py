"""Fragment shaders and images against lavapipe; vertex shaders, and what a device job cannot say, against NumPy."""

from itertools import product

import numpy as np
import pytest

import spirvane
from spirvane import Sampler
from support.running import check_against_lavapipe, compute, glsl, on_lavapipe, stored_shader


def fragment(body, declarations=""):
    ports = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;"
    return glsl(f"{ports} {declarations} void main() {{ {body} }}", "frag")


def ramp(low, high):
    return {"uv": [[low, low], [high, low], [low, high]]}


PICTURES = {
    "position": "color = vec4(gl_FragCoord.xyz, gl_FrontFacing);",
    "interpolation": "color = vec4(uv, uv.yx * uv);",
    "fine derivatives": "float f = uv.x * uv.x * uv.y; color = vec4(dFdxFine(f), dFdyFine(f), fwidthFine(f), 1) * 9;",
    "coarse derivatives": "vec2 f = uv * uv; color = vec4(dFdxCoarse(f), fwidthCoarse(f)) * 9;",
    "discard": "if (length(gl_FragCoord.xy) > 5) discard; color = vec4(1);",
    "demote": "if (gl_FragCoord.x < 3) demote; color = vec4(dFdx(uv), dFdy(uv)) * 9;",
    "sample mask": "gl_SampleMask[0] = int(gl_FragCoord.x); color = vec4(1);",
    "offset": "color = vec4(interpolateAtOffset(uv, vec2(0.25, -0.125)), interpolateAtCentroid(uv));",
    "mandelbrot": """
        vec2 z = vec2(0); int i = 0;
        for (; i < 9 && dot(z, z) < 4; i++) z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + uv;
        color = vec4(i / 9.0);""",
}


@pytest.mark.parametrize("name", PICTURES)
def test_pictures_agree_with_lavapipe(name):
    result = check_against_lavapipe(fragment(PICTURES[name]), 1e-4, size=(7, 5), values=ramp(-1, 0.9))
    assert result["color"].shape == (5, 7, 4)
    assert not result.undefined


def test_several_targets_and_kinds_of_input_agree_with_lavapipe():
    declarations = """
        layout(location = 1) flat in ivec2 whole; layout(location = 1, component = 2) flat in int third;
        layout(location = 2) in Block { flat float level; noperspective mat2 turn; } block;
        layout(location = 1) out ivec2 sum; layout(location = 3) out uint count;"""
    body = "color = vec4(block.turn * uv, block.level, 1); sum = whole - third; count = uint(gl_FragCoord.y);"
    assert sorted(check_against_lavapipe(fragment(body, declarations), 1e-4, seed=1).outputs) == [0, 1, 3]


@pytest.mark.parametrize(
    ("filtering", "address"), list(product(["nearest", "linear"], ["clamp_to_edge", "repeat", "mirrored_repeat"]))
)
def test_sampling_agrees_with_lavapipe(filtering, address):
    declarations = """
        layout(binding = 0) uniform sampler2D plain; layout(binding = 1) uniform texture2DArray layers;
        layout(binding = 2) uniform sampler how; layout(location = 1) out vec4 more[5];"""
    body = """
        color = texture(plain, uv);
        more = vec4[](
            texture(sampler2DArray(layers, how), vec3(uv, uv.x + uv.y)), textureLodOffset(plain, uv, 0, ivec2(1, -2)),
            textureProj(plain, vec3(uv, 2)), textureGather(plain, uv, 1),
            texelFetch(plain, ivec2(gl_FragCoord.xy) / 2, 0) + vec4(textureSize(layers, 0), 0));"""
    chance, sampler = np.random.default_rng(1), Sampler(filtering, address)
    images = {(0, 0): chance.random((3, 5, 4), np.float32), (0, 1): chance.random((3, 4, 2, 4), np.float32)}
    given = {"images": images, "samplers": {(0, 0): sampler, (0, 2): sampler}, "values": ramp(-1.207, 2.13)}
    assert not check_against_lavapipe(fragment(body, declarations), 1e-4, size=(9, 6), **given).undefined


@pytest.mark.parametrize("name", ["rgba32f", "rgba16f", "rgba8", "rgba8_snorm", "r32f", "rg16i", "rgba8ui", "r32ui"])
def test_storage_images_agree_with_lavapipe(name):
    prefix = "u" if name.endswith("ui") else "i" if name.endswith("i") else ""
    declarations = f"layout(binding = 1, {name}) uniform {prefix}image2D image;"
    change = "* 3 + 1" if prefix else "* 1.3 - 0.21"
    body = f"ivec2 at = ivec2(id, imageSize(image).y - 1); imageStore(image, at, imageLoad(image, at) {change});"
    check_against_lavapipe(compute(body, declarations, 8), 1e-6, seed=2)


def test_atomics_on_texels_agree_with_lavapipe():
    declarations = "layout(binding = 1, r32i) uniform iimage2DArray image;"
    body = "imageAtomicAdd(image, ivec3(id % 2, 3, 1), -id); data[id] = imageAtomicMin(image, ivec3(id, 0, 0), -1);"
    check_against_lavapipe(compute(body, declarations, 8), seed=1)


def sampled(expression, declaration, image, **given):
    binary = fragment(f"color = vec4({expression});", f"layout(binding = 0) uniform {declaration} it;")
    result = spirvane.run(binary, images={(0, 0): image}, values=ramp(0, 1), strict=True, **{"size": (1, 1), **given})
    return result["color"][0, 0].tolist()


def test_derivatives_choose_the_mip_level():
    levels = tuple(np.full((8 >> level, 8 >> level, 4), level, np.float32) for level in range(4))
    assert [sampled("texture(it, uv)", "sampler2D", levels, size=(side, side))[0] for side in (8, 4, 2)] == [0, 1, 2]
    assert (
        sampled("textureLod(it, uv, 1.25)", "sampler2D", levels, samplers={(0, 0): Sampler(mipmap="linear")})[0] == 1.25
    )


def test_other_kinds_of_image():
    faces = np.arange(6.0).reshape(6, 1, 1, 1).repeat(2, 1).repeat(2, 2)
    directions = ", ".join(f"texture(it, vec3({each})).x" for each in ("-1, 0, 0", "0, 1, 0", "0, 0, 1", "0, 0, -1"))
    assert sampled(directions, "samplerCube", faces) == [1, 2, 4, 5]
    assert sampled("texture(it, vec3(uv, 0.5))", "sampler2DShadow", [[0.25, 0.75]]) == [0.5] * 4
    assert sampled("texelFetch(it, 1).xw, textureSize(it), 0", "samplerBuffer", [5.0, 6.0, 7.0]) == [6, 1, 3, 0]
    assert sampled("texture(it, vec3(0.5))", "sampler3D", np.arange(8.0).reshape(2, 2, 2, 1)) == [3.5, 0, 0, 1]
    assert sampled("texture(it, uv)", "sampler2D", np.full((1, 1, 4), 255, np.uint8)) == [1] * 4


def test_fragments_outside_the_target_or_demoted_write_nothing():
    binary = fragment(
        "if (gl_FragCoord.y < 1) demote; atomicAdd(count, 1); color = vec4(1);",
        "layout(binding = 0) buffer B { int count; };",
    )
    result = spirvane.run(binary, size=(3, 3), values={"count": 0}, strict=True)
    assert result["count"] == 6
    assert result.discarded.tolist() == [[True] * 3, [False] * 3, [False] * 3]


def test_a_vertex_shader_runs_on_each_row():
    source = """
        layout(location = 0) in vec3 position; layout(location = 1) in int tag;
        layout(location = 0) out Block { ivec2 ids; } block;
        layout(binding = 0) uniform Camera { mat4 view; };
        void main() {
            gl_Position = view * vec4(position, 1);
            block.ids = ivec2(tag, gl_VertexIndex + gl_InstanceIndex);
        }"""
    view, positions = np.arange(16).reshape(4, 4), np.array([[1, 2, 3], [-4, 5, 0.5]])
    values = {"view": view.T, "position": positions, "tag": -7, "gl_InstanceIndex": 10}
    result = spirvane.run(glsl(source, "vert"), values=values, strict=True)
    assert result["gl_Position"].tolist() == [list(view @ [*position, 1]) for position in positions]
    assert result["block.ids"].tolist() == [[-7, 10], [-7, 11]]


def test_arrays_and_matrices_take_a_location_for_each_element():
    values = {"basis": [[1, 2], [3, 4]], "corners": [[5, 6], [7, 8]]}
    result = spirvane.run(stored_shader("reports/opt_interface_sroa.vert"), values=values, vertices=2, strict=True)
    assert result["tags"].tolist() == [[0, 1, 7], [1, 1, 7]]
    assert [result.outputs[location][0].tolist() for location in (3, 4)] == [[31, 46, None, None], [4, 5, None, None]]


def test_outputs_may_share_a_location():
    binary = stored_shader("reports/val_component_block_arrays.vert")
    assert spirvane.run(binary, values={"position": [1, 2, 3, 4]}).outputs[3].tolist() == [[2, 4, 3, None]]


def test_a_depth_texture_goes_through_parameters():
    binary = stored_shader("reports/tint_texture_parameter.frag")
    inputs = spirvane.Inputs(size=(1, 1), values={"depthMap": [[0.0, 1.0], [0.0, 0.0]], "probe": [1, 0, 0.5]})
    assert spirvane.run(binary, inputs)["colour"].tolist() == [[[0.5] * 4]]
    assert on_lavapipe(binary, inputs)["colour"].tolist() == [[[0.5] * 4]]


def test_wide_integers_for_an_image_must_fit():
    binary = glsl("layout(binding = 0, r32ui) uniform uimage2D a; void main() { imageAtomicAdd(a, ivec2(0), 1u); }")
    assert spirvane.run(binary, images={(0, 0): np.array([[5]], np.int64)}).images[0, 0].ravel()[0] == 6
    with pytest.raises(spirvane.UsageError, match="cannot hold"):
        spirvane.run(binary, images={(0, 0): np.array([[1 << 32]], np.int64)})

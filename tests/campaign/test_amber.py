"""Every kind of script reads strictly, passes on the right result and fails on the wrong one."""

import numpy as np
import pytest

import spirvane
from spirvane.campaign.amber import amber_script
from spirvane.devices.job import FORMATS
from support.amber import Script
from support.running import compute, glsl


def script_for(binary, mistake, tolerance=0.0, **given):
    right = spirvane.run(binary, seed=0, **given)
    wrong = spirvane.run(mistake, right.inputs)
    return Script(amber_script(binary, right.inputs, right, wrong, tolerance)), right, wrong


@pytest.mark.parametrize("tolerance", [0.0, 1e-3])
@pytest.mark.parametrize(("output", "dtype"), [("vec4", "f4"), ("vec2", "f4"), ("ivec3", "i4"), ("uvec4", "u4")])
def test_colors(output, dtype, tolerance):
    source = f"layout(location = 2) out {output} c; void main() {{ c = {output}(gl_FragCoord.x + 1); c.y = X; }}"
    script, *results = script_for(*(glsl(source.replace("X", each), "frag") for each in "35"), tolerance)
    right, wrong = ({"color2": each.outputs[2].data.astype(dtype).tobytes()} for each in results)
    assert not script.failures(right) and len(script.failures(wrong)) == 8


@pytest.mark.parametrize("given", [{}, {"images": {(0, 1): np.zeros((2, 2, 4), np.uint8)}}])
@pytest.mark.parametrize("name", ["Rgba8", "Rgba8Snorm", "Rg16f", "R32f", "Rgba16"])
def test_storage_images(name, given):
    if given and name != "Rgba8":
        given = {"size": (2, 2)}
    image = f"layout(binding = 1, {name.lower().replace('snorm', '_snorm')}) uniform image2D picture;"
    shaders = [compute(f"imageStore(picture, ivec2(1, 1), vec4({each}));", image) for each in (0.25, 0.75)]
    script, *results = script_for(*shaders, 1e-3, **given)
    images = [each.images[0, 1].data / (255 if "images" in given else 1) for each in results]
    right, wrong = ({"set0_binding1": FORMATS[name].encode(each)} for each in images)
    assert not script.failures(right) and len(script.failures(wrong)) == 1


def test_buffers_constants_and_samplers():
    declarations = """
        layout(constant_id = 3) const float gain = 1; layout(push_constant) uniform P { int pushed; };
        layout(binding = 1) uniform sampler2D both; layout(binding = 2) uniform texture2D alone;
        layout(binding = 3) uniform sampler how; layout(binding = 4) uniform U { int BLEND; };"""
    sampled = "textureLod(both, vec2(0), 0).x + textureLod(sampler2D(alone, how), vec2(0), 0).x"
    shaders = [compute(f"data[2] = int(gain * ({sampled})) + pushed + BLEND + {each};", declarations) for each in "12"]
    script, *results = script_for(*shaders, spec_constants={3: 1e-7})
    right, wrong = ({"set0_binding0": bytes(each.buffers[0, 0])} for each in results)
    assert (script.failures(right), script.failures(wrong)) == ([], [("set0_binding0", 8)])
    assert len(script.bound) == 5 and not script.features


@pytest.mark.parametrize(
    ("statement", "stage", "features"),
    [
        ("n = int(int64_t(n) * int64_t(double(n)))", "comp", {"shaderInt64", "shaderFloat64"}),
        ("n = int(float16_t(n))", "comp", {"Float16Int8Features.shaderFloat16"}),
        ("n = 1", "frag", {"fragmentStoresAndAtomics"}),
        ("n = subgroupShuffleUp(n, 0)", "comp", {"SubgroupSupportedOperations.shuffleRelative"}),
    ],
)
def test_features_come_from_the_module(statement, stage, features):
    binary = glsl(f"layout(binding = 0) buffer B {{ int n; }}; void main() {{ {statement}; }}", stage)
    assert features <= script_for(binary, binary, size=(1, 1))[0].features


@pytest.mark.parametrize(
    ("source", "stage"),
    [
        ("void main() { gl_Position = vec4(1); }", "vert"),
        ("void main() { gl_FragDepth = 0.5; }", "frag"),
        ("layout(binding = 0, r32f) uniform image3D a; void main() { imageStore(a, ivec3(0), vec4(1)); }", "comp"),
    ],
)
def test_what_has_no_script_says_so(source, stage):
    result = spirvane.run(glsl(source, stage), seed=0)
    assert "\n# There is no script" in amber_script(glsl(source, stage), result.inputs, result, result, 0)

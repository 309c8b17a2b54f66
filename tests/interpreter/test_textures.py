"""The textures and samplers that `equiv` and `hunt` make up show any change in what is read."""

import json

import numpy as np
import pytest

import spirvane
from spirvane.campaign.records import Settings, Subject
from spirvane.campaign.subjects import PREPARE
from spirvane.interpreter.runner import Runner
from support.running import glsl

RESOURCES = """
layout(binding = 0) uniform sampler2D flat2; layout(binding = 1) uniform sampler2DArray layers;
layout(binding = 2) uniform samplerCubeArray cubes; layout(binding = 3) uniform sampler2DMS samples;
layout(binding = 4) uniform texture2D image; layout(binding = 5) uniform sampler one;
layout(binding = 6) uniform sampler other; layout(binding = 7) uniform sampler many[16];
layout(binding = 8) uniform sampler3D volume; layout(binding = 9) uniform isampler2D whole[3];
"""
CHANGES = {
    "level": ("textureLod(flat2, uv, {})", "0.0", "1.0"),
    "deep level": ("textureLod(flat2, uv, {})", "7.0", "8.0"),
    "part of a level": ("textureLod(flat2, uv, {})", "1.0", "1.25"),
    "fetched level": ("vec4(texelFetch(whole[2], ivec2(0), {}))", "1", "2"),
    "level of a volume": ("textureLod(volume, uv.xyx, {})", "2.0", "3.0"),
    "bias": ("texture(flat2, uv, {})", "0.5", "1.0"),
    "gradient": ("textureGrad(flat2, uv, vec2({}, 0), vec2(0))", "0.125", "0.25"),
    "layer": ("texture(layers, vec3(uv, {}))", "5", "6"),
    "face": ("textureLod(cubes, vec4({}, 0, 0, 0), 4)", "1", "-1"),
    "cube": ("texture(cubes, vec4(uv, 1, {}))", "2", "3"),
    "sample": ("texelFetch(samples, ivec2(1), {})", "5", "6"),
    "sampler": ("texture(sampler2D(image, {}), uv) + vec4(textureSize(sampler2D(image, {}), 0).x)", "one", "other"),
    "sampler in an array": ("textureLod(sampler2D(image, many[{}]), vec2(0.3), 0)", "3", "11"),
}


def shader(expression):
    ports = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;"
    return glsl(f"{RESOURCES} {ports} void main() {{ color = {expression}; }}", "frag")


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_in_what_is_read_is_a_difference(name):
    pattern, one, other = CHANGES[name]
    first, second = shader(pattern.format(one, other)), shader(pattern.format(other, one))
    outcome = spirvane.equiv(first, second, size=(2, 2))
    assert outcome.difference is not None
    assert spirvane.run(first, outcome.inputs).difference(spirvane.run(second, outcome.inputs))
    assert spirvane.equiv(first, first, size=(2, 2), runs=1)


def test_a_seed_alone_still_gives_one_level_and_the_default_sampler():
    inputs = spirvane.run(shader("texture(flat2, uv)"), seed=0).inputs
    assert inputs.images[0, 0].shape == (16, 16, 4)
    assert not inputs.samplers


def test_what_is_given_stays_and_keeps_the_default_sampler():
    given = spirvane.Inputs(seed=1, values={"flat2": np.ones((2, 2, 4))})
    inputs = Runner(shader("texture(flat2, uv) + texture(layers, uv.xyx)"), given).complete(given, True)
    assert inputs.images[0, 0].shape == (2, 2, 4)
    assert list(inputs.samplers) == [(0, 1)]


def test_a_campaign_has_levels_and_samplers_that_differ():
    binary = shader("texture(sampler2D(image, many[1]), uv)")
    inputs = json.loads(PREPARE.run(Subject("shader", binary)).inputs)
    assert len(inputs["images"]["0.4"]["mip_levels"]) == 5
    assert len({str(each) for each in inputs["samplers"].values()}) == 16


def test_a_campaign_does_without_levels_if_a_target_departs_from_the_interpreter(monkeypatch):
    monkeypatch.setattr("spirvane.campaign.subjects._suits_targets", lambda *_: False)
    assert "mip_levels" not in PREPARE.run(Subject("shader", shader("texture(flat2, uv)")), Settings()).inputs

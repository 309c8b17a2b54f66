"""A vertex and a fragment module together, drawn on wgpu and on lavapipe."""

import numpy as np
import pytest

import spirvane
from spirvane.devices.job import Buffer, Job, Sampler, Shader, Texture
from support import devices
from support.running import glsl
from support.translating import accepted

VERTEX = """
    layout(location = 0) in vec4 corner;
    layout(binding = 0) uniform sampler2D heights;
    layout(push_constant) uniform Pushed { vec2 scale; };
    layout(location = 0) out vec4 uv;
    layout(location = 1) out float first;
    layout(location = 2) out mat2 frame;
    void main() {
        gl_Position = vec4(corner.xy * scale, 0.5, 1);
        uv = corner * 0.5 + 0.5;
        first = textureLod(heights, vec2(0.1), 0).y + gl_VertexIndex;
        frame = mat2(corner);
    }"""
FRAGMENT = """
    layout(binding = 0) uniform sampler2D heights;
    layout(binding = 1) uniform sampler2D colors;
    layout(location = 0) in vec2 uv;
    layout(location = 1) flat in float first;
    layout(location = 2) in mat2 frame;
    layout(location = 0) out vec4 color;
    void main() { color = texture(colors, vec2(0.7)) * texture(heights, vec2(0.3)) + vec4(uv, first, frame[0].y); }"""
CORNERS = np.array([[-1, -1, 0, 0], [1, -0.9, 0, 0], [-0.9, 0.7, 0, 0]], np.float32)
TEXELS = np.arange(2 * 16, dtype=np.float32).reshape(2, 1, 2, 2, 4)
SCALE = np.array([0.9, 0.95], np.float32).tobytes()


@pytest.mark.parametrize("flip_y", [False, True])
def test_a_pair_draws_what_vulkan_draws(flip_y):
    vertex, fragment = glsl(VERTEX, "vert"), glsl(FRAGMENT, "frag")
    combined = {(0, binding): Texture(TEXELS[binding], sampler=Sampler()) for binding in (0, 1)}
    shaders = {"vertex": Shader(vertex), "fragment": Shader(fragment)}
    expected = devices.on_vulkan(Job(shaders, combined, SCALE, attributes={0: CORNERS})).colors[0]

    output = accepted(vertex, fragment=fragment, flip_y=flip_y)
    fixed = {"sampler": Sampler(), "push-constants": Buffer(SCALE, "uniform")}
    resources = {
        (each["group"], each["binding"]): fixed.get(each["kind"]) or Texture(TEXELS[each["source_binding"]])
        for each in output.bindings
    }
    shaders = {entry.stage: Shader(output.source, entry.wgsl_name) for entry in output.entry_points}
    actual = devices.on_webgpu(Job(shaders, resources, attributes={0: CORNERS})).colors[0]
    assert len(resources) == 5 and 10 < np.count_nonzero(expected[..., 0]) < 40
    assert np.allclose(actual if flip_y else actual[::-1], expected, atol=1e-2)


def test_a_shared_resource_is_visible_to_both_stages():
    output = spirvane.to_wgsl(glsl(VERTEX, "vert"), fragment=glsl(FRAGMENT, "frag"))
    seen = {each["name"]: each["entry"]["visibility"] for each in output.bindings}
    assert seen == {"heights": 3, "heights_sampler": 3, "colors": 2, "colors_sampler": 2, "pushed": 1}


def test_a_binding_map_makes_separate_translations_agree():
    together = spirvane.to_wgsl(glsl(VERTEX, "vert"), fragment=glsl(FRAGMENT, "frag")).bindings
    alone = spirvane.to_wgsl(glsl(VERTEX, "vert"), binding_map=together).bindings
    places = {each["name"]: each["binding"] for each in together}
    assert [each["binding"] for each in alone] == [places[each["name"]] for each in alone]
    assert alone != spirvane.to_wgsl(glsl(VERTEX, "vert")).bindings

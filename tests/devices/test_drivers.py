import os
import time

import numpy as np
import pytest

from spirvane.devices.isolation import Crashed, Isolated, TimedOut
from spirvane.devices.job import FORMATS, Buffer, Job, Sampler, Shader, Texture
from support import devices, peers

BOTH = pytest.mark.parametrize("run", [devices.on_vulkan, devices.on_webgpu])
TEXELS = np.arange(2 * 3 * 4, dtype=np.float32).reshape(1, 2, 3, 4)


def glsl(stage, source, **constants):
    binary = peers.compile_glsl(f"#version 450\n{source}", stage, "vulkan1.0")
    return Shader(binary, constants={int(name[1:]): value for name, value in constants.items()})


@BOTH
def test_compute_with_buffers_images_and_constants(run):
    source = """
        layout(constant_id = 3) const uint gain = 1;
        layout(set = 1, binding = 2) buffer B { uint words[]; };
        layout(binding = 0, rgba8) writeonly uniform image2D picture;
        void main() {
            words[gl_WorkGroupID.x] *= gain;
            imageStore(picture, ivec2(gl_WorkGroupID.x, 1), vec4(1, 0, 0.2, 1));
        }"""
    resources = {
        (1, 2): Buffer(np.array([1, 2, 3], np.uint32).tobytes()),
        (0, 0): Texture(TEXELS * 0, storage_access="write-only", stored_as=FORMATS["Rgba8"]),
    }
    outputs = run(Job({"compute": glsl("comp", source, c3=np.uint32(7))}, resources, workgroups=(2, 1, 1)))
    assert np.frombuffer(outputs.buffers[1, 2], np.uint32).tolist() == [7, 14, 3]
    assert np.allclose(outputs.images[0, 0][0, 1], [[1, 0, 0.2, 1], [1, 0, 0.2, 1], [0, 0, 0, 0]])


@BOTH
def test_drawing_with_a_texture(run):
    vertex = "layout(location = 1) in vec4 corner; void main() { gl_Position = corner; }"
    fragment = """
        layout(binding = 0) uniform texture2D picture;
        layout(binding = 1) uniform sampler nearest;
        layout(location = 0) out vec4 color;
        layout(location = 1) out ivec4 place;
        void main() {
            color = texture(sampler2D(picture, nearest), gl_FragCoord.xy / vec2(3, 2));
            place = ivec4(gl_FragCoord);
        }"""
    job = Job(
        {"vertex": glsl("vert", vertex), "fragment": glsl("frag", fragment)},
        {(0, 0): Texture(TEXELS), (0, 1): Sampler()},
        size=(3, 2),
        attributes={1: np.array([[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]], np.float32)},
        targets={0: "float32", 1: "int32"},
    )
    colors = run(job).colors
    assert np.array_equal(colors[0], TEXELS[0]) and colors[1][1, 2].tolist() == [2, 1, 0, 1]


@pytest.mark.parametrize("complaint", [devices.tint_complaint, devices.naga_complaint])
def test_the_wgsl_judges_can_say_no(complaint):
    assert complaint("fn f() -> i32 { return 1; }") == ""
    assert complaint("fn f() -> i32 { return true; }")


def test_a_child_that_dies_hangs_or_hoards_costs_one_call():
    child = Isolated(60, 500)
    with pytest.raises(Crashed, match="Abort"):
        child.call(os.abort)
    with pytest.raises(TimedOut):
        child.call(time.sleep, 600, seconds=0.2)
    with pytest.raises(Crashed, match="MemoryError"):
        child.call(bytearray, 1 << 30)
    assert child.call(max, 1, 2) == 2

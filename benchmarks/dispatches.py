"""The interpreter's CPU time on a 1920x1080 frame and on whole dispatches, beside lavapipe's.

    python benchmarks/dispatches.py [NAME...]

Both times include compiling the shader and moving the data. Needs the extra `devices`.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

import spirvane
from measure import PEERS, cpu_seconds
from spirvane.devices.drivers import run_job
from spirvane.devices.running import DeviceRun

COUNT = 1 << 20
CHANCE = np.random.default_rng(0)
HEAD = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
#define ID gl_GlobalInvocationID
"""


def mipmapped(side: int) -> tuple[np.ndarray, ...]:
    levels = [CHANCE.random((side // 16, side // 16, 4), np.float32).repeat(16, 0).repeat(16, 1)]
    while (side := side // 2) > 0:
        levels.append(levels[-1].reshape(side, 2, side, 2, 4).mean((1, 3)))
    return tuple(levels)


def frame() -> tuple[str, spirvane.Inputs]:
    """A floor in perspective, with two textures that are filtered trilinearly, and four lights."""
    source = """
        layout(binding = 0) uniform sampler2D albedo;
        layout(binding = 1) uniform sampler2D bumps;
        layout(binding = 2) uniform Lights { vec4 places[4]; };
        layout(location = 0) in vec2 screen;
        layout(location = 0) out vec4 colour;
        void main() {
            vec3 place = vec3(screen.x - 0.5, -0.5, 1.0) / (screen.y + 0.1);
            vec4 surface = texture(albedo, place.xz);
            if (place.z > 9.0) discard;
            vec3 normal = normalize(vec3(0.0, 2.0, 0.0) + texture(bumps, place.xz * 0.5).xyz - 0.5), light = vec3(0.05);
            for (int i = 0; i < 4; i++) {
                vec3 to = normalize(places[i].xyz - place), halfway = normalize(to - normalize(place));
                light += max(dot(normal, to), 0.0) * surface.rgb + pow(max(dot(normal, halfway), 0.0), 16.0);
            }
            colour = vec4(light / (1.0 + light), 1.0);
        }"""
    trilinear = spirvane.Sampler(address="repeat", mipmap="linear")
    return source, spirvane.Inputs(
        size=(1920, 1080),
        images={(0, 0): mipmapped(1024), (0, 1): mipmapped(512)},
        samplers={(0, 0): trilinear, (0, 1): trilinear},
        buffers={(0, 2): CHANCE.random(16, np.float32) * 4},
        stage_inputs={0: [[0, 0], [1, 0], [0, 1]]},
    )


def blur() -> tuple[str, spirvane.Inputs]:
    """From one storage image to another."""
    source = """
        layout(local_size_x = 16, local_size_y = 16) in;
        layout(binding = 0, rgba32f) readonly uniform image2D source;
        layout(binding = 1, rgba32f) writeonly uniform image2D target;
        const float weights[3] = float[](0.25, 0.5, 0.25);
        void main() {
            vec4 sum = vec4(0.0);
            for (int y = 0; y < 3; y++) for (int x = 0; x < 3; x++)
                sum += weights[x] * weights[y] * imageLoad(source, clamp(ivec2(ID.xy) + ivec2(x, y) - 1, 0, 1023));
            imageStore(target, ivec2(ID.xy), sum);
        }"""
    picture = mipmapped(1024)[0]
    return source, spirvane.Inputs(workgroups=(64, 64, 1), images={(0, 0): picture, (0, 1): np.zeros_like(picture)})


def on_numbers(main: str) -> tuple[str, spirvane.Inputs]:
    source = f"""
        layout(local_size_x = 256) in;
        layout(binding = 0) readonly buffer Given {{ uint given[]; }};
        layout(binding = 1) buffer Found {{ uint count, found[]; }};
        shared uint sums[256];
        void main() {{ uint at = gl_LocalInvocationIndex, number = given[ID.x]; {main} }}"""
    buffers = {(0, 0): CHANCE.integers(1, 4096, COUNT, np.uint32), (0, 1): np.zeros(COUNT + 1, np.uint32)}
    return source, spirvane.Inputs(workgroups=(COUNT // 256, 1, 1), buffers=buffers)


WORKLOADS: dict[str, Callable[[], tuple[str, spirvane.Inputs]]] = {
    "frame": frame,
    "blur": blur,
    "map": partial(on_numbers, "found[ID.x] = number * 3u + 1u;"),
    "collatz": partial(
        on_numbers, "uint n = 0u; for (; number > 1u; n++) number = number % 2u > 0u ? 3u * number + 1u : number / 2u; "
        "found[ID.x] = n;",
    ),
    "reduce": partial(
        on_numbers, "sums[at] = number; for (uint n = 128u; n > 0u; n /= 2u) { barrier(); "
        "if (at < n) sums[at] += sums[at + n]; } if (at == 0u) found[gl_WorkGroupID.x] = sums[0];",
    ),
    "subgroups": partial(on_numbers, "number = subgroupAdd(number); if (subgroupElect()) atomicAdd(count, number);"),
    "append": partial(on_numbers, "if (number < 1024u) found[atomicAdd(count, 1u)] = 1u;"),
    "culling": partial(
        on_numbers, "sums[at] = 0u; barrier(); for (uint i = at; i < 1024u; i += 256u) "
        "if ((given[i] + gl_WorkGroupID.x) % 16u == 0u) sums[1u + atomicAdd(sums[0], 1u)] = i; "
        "barrier(); for (uint i = 1u; i <= sums[0]; i++) number += sums[i]; found[ID.x] = number;",
    ),
}  # fmt: skip


def compile_glsl(source: str) -> bytes:
    stage = "compute" if "local_size" in source else "fragment"
    command = ["glslc", f"-fshader-stage={stage}", "--target-env=vulkan1.1", "-", "-o", "-"]
    return subprocess.run(command, input=(HEAD + source).encode(), stdout=subprocess.PIPE, check=True).stdout


def main() -> None:
    if "VK_DRIVER_FILES" not in os.environ:  # The loader and the linker read these only when a process starts.
        driver = str(next(PEERS.glob("share/vulkan/icd.d/lvp_*.json")))
        settings = {"VK_DRIVER_FILES": driver, "LD_LIBRARY_PATH": str(PEERS / "lib"), "MESA_SHADER_CACHE_DISABLE": "1"}
        sys.exit(subprocess.run([sys.executable, *sys.argv], env=os.environ | settings, check=False).returncode)
    print(f"{'':12}{'lavapipe':>10}{'spirvane':>10}{'ratio':>8}")
    for name in sys.argv[1:] or WORKLOADS:
        source, inputs = WORKLOADS[name]()
        binary = compile_glsl(source)
        device, interpret = DeviceRun(binary, inputs, "vulkan"), partial(spirvane.run, binary, inputs, strict=True)
        draw = partial(run_job, "vulkan", "", device.job)
        if difference := interpret().difference(device.result(draw()), 0.1):  # Drivers only estimate the mip level.
            sys.exit(f"{name}: {difference}")
        theirs, ours = cpu_seconds(draw, 0.5), cpu_seconds(interpret, 1.0)
        print(f"{name:12}{theirs:8.3f} s{ours:8.3f} s{ours / theirs:8.1f}", flush=True)


if __name__ == "__main__":
    main()

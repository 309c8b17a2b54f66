"""`spirvane wgsl --verify`."""

import json
from pathlib import Path

import pytest

import spirvane
from spirvane.devices import device
from support import devices
from support.commands import spirvane_command
from support.running import compute, glsl

TINT = Path(__file__).parents[2] / "examples/tint.spvasm"
SUM = "data[0] = data[1] + data[2];"
VERTEX = """
    layout(location = 0) in vec3 corner;
    layout(location = 1) in ivec2 cell;
    layout(location = 2) in float16_t weight;
    layout(location = 3) in vec4 unused;
    layout(binding = 0) uniform Camera { mat4 view; };
    layout(location = 0) out vec2 uv;
    layout(location = 2) out int number;
    void main() {
        gl_Position = view * vec4(corner, weight);
        gl_ClipDistance[1] = gl_ClipDistance[0] = corner.z;
        uv = corner.yx;
        number = cell.x + cell.y * gl_VertexIndex - gl_InstanceIndex;
    }"""


@pytest.fixture(autouse=True)
def lavapipe(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, value in devices.environment().items():
        monkeypatch.setenv(name, value)


def mistranslate(monkeypatch, right, wrong):
    def translate(binary, **options):
        output = spirvane.to_wgsl(binary, **options)
        assert right in output.source
        return output._replace(source=output.source.replace(right, wrong))

    monkeypatch.setattr(device, "to_wgsl", translate)


def verify(binary, *flags):
    return spirvane_command("wgsl", "--verify", *flags, data=binary)


@pytest.mark.parametrize("flags", [[], ["-O", "--immediates"], ["--push-constants", "2:1", "--spec", "absent=1"]])
def test_a_right_translation_is_written(flags):
    done = spirvane_command("wgsl", "--verify", TINT, *flags)
    assert done.status == 0 and done.text == spirvane_command("wgsl", TINT, *flags).text


def test_a_difference_comes_with_inputs_that_show_it(monkeypatch):
    mistranslate(monkeypatch, " + ", " - ")
    done = verify(compute(SUM), "-o", "sum.wgsl")
    assert done.status == 1 and "data[0] (set 0, binding 0, byte 0): expected" in done.errors
    assert "--inputs difference.inputs.json" in done.errors and not Path("sum.wgsl").exists()
    inputs = spirvane.Inputs.load("difference.inputs.json")
    assert spirvane.run(compute(SUM), inputs).difference(spirvane.run(compute(SUM), inputs, device="webgpu"))


def test_a_folder_counts_differences(monkeypatch):
    monkeypatch.setattr(device, "to_wgsl", lambda _, **options: spirvane.to_wgsl(compute(SUM), **options))
    Path("in").mkdir()
    for name, body in (("right", SUM), ("wrong", "data[0] = 99;")):
        Path(f"in/{name}.spv").write_bytes(compute(body))
    done = spirvane_command("wgsl", "--verify", "in", "-o", "out")
    assert "wrong.spv" in done.errors and done.errors.endswith("     1  a difference on wgpu\n")
    assert sorted(path.name for path in Path("out").iterdir()) == ["difference.inputs.json", "right.wgsl"]


@pytest.mark.parametrize("flags", [[], ["--flip-y"]])
def test_a_vertex_shader(monkeypatch, flags):
    assert verify(glsl(VERTEX, "vert"), *flags).status == 0
    mistranslate(monkeypatch, ".yx", ".xy")
    assert "uv (location 0)" in verify(glsl(VERTEX, "vert"), *flags).errors


def test_both_stages_of_a_pipeline(monkeypatch):
    Path("it.spv").write_bytes(glsl(VERTEX, "vert"))
    assert spirvane_command("wgsl", "--verify", "--pipeline", "it.spv", TINT).status == 0
    monkeypatch.setattr(device, "to_wgsl", _without_vignette)
    assert "color (location 0)" in spirvane_command("wgsl", "--verify", "--pipeline", "it.spv", TINT).errors


def _without_vignette(binary, **options):
    output = spirvane.to_wgsl(binary, **options)
    return output._replace(source=output.source.replace("dot(", "0 * dot("))


def test_what_the_driver_also_does_to_the_original_is_no_difference():
    binary = compute("data[0] = int(gl_SubgroupSize);")
    assert spirvane.run(binary, seed=0).difference(spirvane.run(binary, seed=0, device="webgpu"))
    assert verify(binary).status == 0


def test_an_image_that_is_compared_has_one_channel():
    source = """
        layout(binding = 0) uniform texture2D depths;
        layout(binding = 1) uniform sampler how;
        layout(location = 0) out vec4 color;
        void main() {
            color = textureGather(sampler2DShadow(depths, how), vec2(0.3), 0.5);
            color += textureGather(sampler2D(depths, how), vec2(0.3), 1);
        }"""
    assert verify(glsl(source, "frag")).status == 0


def test_a_tolerance(monkeypatch):
    binary = glsl("layout(binding = 0) buffer B { float x; }; void main() { x *= 1.5; }")
    mistranslate(monkeypatch, "1.5", "1.5001")
    assert [verify(binary, *flags).status for flags in ([], ["--tolerance", "0"])] == [0, 1]


def test_a_shader_that_needs_inputs_of_its_own():
    binary = compute("data[0] = data[data[1] - 5000];")
    done = verify(binary)
    assert done.status == 1 and "is undefined" in done.errors and "--inputs" in done.errors
    Path("given.json").write_text(json.dumps({"values": {"data": [0, 5002, 7]}}))
    assert verify(binary, "--inputs", "given.json").status == 0


def test_an_order_of_atomics_decides_nothing(monkeypatch):
    mistranslate(monkeypatch, "77", "78")
    done = verify(compute("data[1 + id] = atomicExchange(data[0], 77 + id);", size=4))
    assert done.status == 1 and "order of atomic" in done.errors


@pytest.mark.parametrize(
    "flags",
    [["--inputs", "a.json"], ["--tolerance", "0"], ["--verify", "--emit", "ir"], ["--verify", "--tolerance=-1"]],
)
def test_flags_that_would_do_nothing(flags):
    assert spirvane_command("wgsl", TINT, *flags).status == 2

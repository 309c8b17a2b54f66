"""`spirvane run` and `spirvane equiv`."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import spirvane
from support import devices
from support.commands import spirvane_command
from support.running import compute, compute_assembly, glsl

BLUR = ["blur.spvasm", "--set", "settings=[1, 1]", "--set", "source.samples=[0,0,0,4,0,0,8,0]"]
ROOM = ["--set", 'target.samples={"zeros": 8}']
BLURRED = [0, 0, 1, 2, 1, 2, 4, 2]


@pytest.fixture(autouse=True)
def _among_the_examples(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent.parent.parent / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_results_print_by_name_and_type():
    done = spirvane_command("run", *BLUR, *ROOM)
    assert (done.status, done.text) == (0, "target.samples: array<f32> = [0.0, 0.0, 1.0, 2.0, 1.0, 2.0, 4.0, 2.0]\n")


def test_long_arrays_are_cut_short_unless_asked_for():
    brief, full = (
        spirvane_command("run", "blur.spvasm", "--random-inputs", 0, *more).text for more in ([], ["--full"])
    )
    assert "..." in brief
    assert full.count(",") == 1023


def test_results_go_to_files():
    outputs = ["-o", "target.samples=a.npy", "-o", "a.bin", "-o", "a.json", "--save-inputs", "in.json"]
    assert spirvane_command("run", *BLUR, *ROOM, *outputs) == (0, b"", "")
    assert np.load("a.npy").tolist() == np.fromfile("a.bin", np.float32).tolist() == BLURRED
    assert (
        spirvane_command("run", "blur.spvasm", "--inputs", "in.json", "-o", "-").output == Path("a.json").read_bytes()
    )


def test_a_fragment_shader_writes_a_png():
    Image.new("RGB", (1, 1), (200, 100, 40)).save("in.png")
    values = ["--set", "picture=in.png", "--set", "tint=[1, 0.5, 0, 1]", "--set", "uv=[0, 0]"]
    assert spirvane_command("run", "tint.spvasm", *values, "--size", "3x2", "-o", "out.png").status == 0
    with Image.open("out.png") as picture:
        assert np.array(picture).tolist() == [[[200, 50, 0, 255]] * 3] * 2


def test_undefined_behaviour_is_reported_at_its_line():
    done = spirvane_command("run", *BLUR, "--set", 'target.samples={"zeros": 6}')
    place, _ = done.errors.split(": error[out-of-bounds]: ")
    assert done.status == 1
    assert "OpStore" in Path("blur.spvasm").read_text().splitlines()[int(place.removeprefix("blur.spvasm:")) - 1]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (BLUR, 2, '"target" (set 0, binding 2) is missing'),
        ([*BLUR, *ROOM, "-o", "out.png"], 2, "say which"),
        ([*BLUR, "--set", "gain=[1"], 2, "JSON"),
        (["blur.spvasm", "--inputs", "absent.json"], 1, "absent.json"),
        (["broken.spvasm"], 1, "broken.spvasm:16: error[operand-type]"),
        (["blur.comp"], 1, "GLSL"),
    ],
)
def test_a_refused_run_writes_nothing(arguments, status, message):
    before = sorted(os.listdir())
    done = spirvane_command("run", *arguments, "--save-inputs", "saved.json")
    assert (done.status, done.output, sorted(os.listdir())) == (status, b"", before)
    assert message in done.errors


@pytest.mark.parametrize("device", ["vulkan", "webgpu", "naga"])
def test_a_run_on_a_device(device, monkeypatch):
    for name, value in devices.environment().items():
        monkeypatch.setenv(name, value)
    done = spirvane_command("run", "-", "--set", "data=[3, 4]", "--device", device, data=compute("data[0] *= data[1];"))
    assert done == (0, b"Data.data: array<i32> = [12, 4]\n", "")


def equiv(first, second, *more):
    Path("a.spv").write_bytes(first)
    Path("b.spv").write_bytes(second)
    return spirvane_command("equiv", "a.spv", "b.spv", *more)


def test_equiv_counts_its_runs_and_claims_no_proof():
    done = equiv(compute("data[0] *= 2;"), compute("data[0] <<= 1;"), "--runs", 7)
    assert (done.status, done.text) == (0, "no difference in 7 run(s). This is testing, not proof.\n")


def test_a_difference_comes_with_inputs_that_show_it():
    done = equiv(compute("data[3] = abs(data[3]);"), compute("data[3] = data[3];"), "-o", "why.json")
    assert done.status == 1
    assert "Data.data[3] (set 0, binding 0, byte 12): expected" in done.text
    first, second = (spirvane_command("run", name, "--inputs", "why.json").text for name in ("a.spv", "b.spv"))
    assert first != second
    assert json.loads(Path("why.json").read_text())["version"] == 1


def test_equiv_does_not_succeed_without_a_defined_run():
    for body in ("data[2000] = 1;", "int x; data[0] = x;", "while (data[0] < 99) {}"):
        done = equiv(compute(body), compute(body), "--step-limit", 50)
        assert done.status == 1
        assert "no run of 'main' in a.spv was defined" in done.text


def test_equiv_names_the_module_that_is_invalid():
    for pair in (["blur.spvasm", "broken.spvasm"], ["broken.spvasm", "blur.spvasm"]):
        assert spirvane_command("equiv", *pair).errors.startswith("broken.spvasm:16: ")


@pytest.mark.parametrize(
    ("vague", "definite"),
    [
        ("int x; data[0] = x; data[1] = 1;", "data[0] = 99; data[1] = 1;"),
        ("data[data[0]] = 7;", "data[max(data[0], 0)] = 7;"),
        ("data[1] = 8 / data[0]; data[2] = 0;", "data[1] = data[0] == 0 ? 5 : 8 / data[0]; data[2] = 0;"),
    ],
)
def test_where_the_first_is_undefined_the_second_may_do_anything_but_not_the_reverse(vague, definite):
    assert spirvane.equiv(compute(vague), compute(definite))
    assert spirvane.equiv(compute(definite), compute(vague)).difference is not None


def test_an_endless_loop_is_a_difference():
    outcome = spirvane.equiv(compute("data[0] = 1;"), compute("data[0] = 1; while (data[0] > 0) {}"), step_limit=50)
    assert "step-limit" in outcome.difference.actual


def test_tolerance_is_for_floats_only():
    source = "layout(binding = 0) buffer B {{ float x; int n; }}; void main() {{ x *= {}; n = {}; }}"
    first, near, other = (glsl(source.format(*each)) for each in ((1, 10000), (1.0001, 10000), (1, 10001)))
    assert not spirvane.equiv(first, near)
    assert spirvane.equiv(first, near, tolerance=1e-3)
    assert not spirvane.equiv(first, other, tolerance=1e-3)


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ("color.g = 2;", "color (location 0) at [1, 0, 1]"),
        ("discard;", "fragment (0, 1)"),
        ("gl_FragDepth = 1;", "FragDepth"),
    ],
)
def test_fragments_are_compared(change, place):
    source = """layout(location = 0) out vec4 color;
        void main() {{ color = vec4(1); gl_FragDepth = 0; if (gl_FragCoord.y > 1) {{ {} }} }}"""
    first, second = (glsl(source.format(each), "frag") for each in ("", change))
    assert place in spirvane.equiv(first, second, size=(2, 2)).difference.place


def test_names_need_not_match():
    binary = compute_assembly("%sum = OpIAdd %u32 %in %c1 OpStore %out %sum")
    assert spirvane.equiv(binary, compute("data[0]++;"), values={"block.data": [41]}, runs=2).compared == 2

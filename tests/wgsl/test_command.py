import json
import shutil
from pathlib import Path

import pytest

from support.commands import spirvane_command
from support.running import compute, glsl

EXAMPLES = Path(__file__).parents[2] / "examples"
TINT = EXAMPLES / "tint.spvasm"
SAMPLE = Path(__file__).with_name("bindings-1.json")


def test_the_bindings_file_keeps_its_form(tmp_path):
    assert spirvane_command("wgsl", TINT, "--bindings", tmp_path / "bindings.json").status == 0
    nothing = {"requiredFeatures": [], "requiredLimits": {}}
    written = json.loads((tmp_path / "bindings.json").read_text())
    assert written == json.loads(SAMPLE.read_text()) | {"requirements": nothing}
    assert spirvane_command("wgsl", TINT, "--binding-map", tmp_path / "bindings.json").status == 0


def test_what_a_device_needs_is_said_and_listed(tmp_path):
    (tmp_path / "wide.spv").write_bytes(compute("data[0] = int(float16_t(data[1]) * 2.5hf);", size=512))
    done = spirvane_command(
        "wgsl", tmp_path / "wide.spv", TINT, "-o", tmp_path / "out", "--bindings", tmp_path / "b.json"
    )
    assert done.errors.count("note:") == 1 and "the feature shader-f16, maxComputeWorkgroupSizeX of 512" in done.errors
    listed = json.loads((tmp_path / "b.json").read_text())
    assert [each["requiredFeatures"] for each in listed["requirements"].values()] == [["shader-f16"], []]
    assert listed["requirements"].keys() == listed["files"].keys()


def test_a_binding_map_as_an_editor_saves_it(tmp_path):
    moved = SAMPLE.read_text().replace('"group": 0', '"group": 2')
    (tmp_path / "map.json").write_bytes(b"\xef\xbb\xbf" + moved.replace("\n", "\r\n").encode())
    text = spirvane_command("wgsl", TINT, "--binding-map", tmp_path / "map.json").text
    assert text.count("@group(2)") == 3 and "@group(0)" not in text


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--immediates"], "var<immediate> look"),
        (["--push-constants", "3:1"], "@group(3) @binding(1) var<uniform> look"),
        (["--sampler-binding-offset", "9"], "@binding(9) var picture_sampler"),
        (["--emit", "lowered"], "= textureSample %"),
        (["--entry-point", "main", "--stage", "fragment"], "@fragment"),
    ],
)
def test_flags(flags, expected):
    assert expected in spirvane_command("wgsl", TINT, *flags).text


def test_optimizing_inlines():
    assert "fn vignette" in spirvane_command("wgsl", TINT).text
    assert "fn vignette" not in spirvane_command("wgsl", "-O", TINT).text


def test_a_specialization_constant_can_be_fixed():
    binary = compute("int own[size]; own[id] = 1; data[0] = own[0];", "layout(constant_id = 4) const int size = 2;")
    done = spirvane_command("wgsl", "--spec", "size=9", data=binary)
    assert "array<i32, 9>" in done.text and done.errors == ""


def test_a_storage_image_without_a_format():
    binary = glsl(
        "layout(binding = 0) writeonly uniform image2D it; void main() { imageStore(it, ivec2(0), vec4(1)); }"
    )
    assert "<rgba32float, write>" in spirvane_command("wgsl", data=binary).text
    assert "<rgba16float, write>" in spirvane_command("wgsl", "--storage-format", "rgba16float", data=binary).text


def test_a_folder_ends_with_refusals_by_cause(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("blur", "tint", "broken"):
        shutil.copy(EXAMPLES / f"{name}.spvasm", tmp_path / "in")
    for name in ("first", "second"):
        (tmp_path / f"in/{name}.spv").write_bytes(compute("data[0] = subgroupInclusiveMin(data[1]);"))
    done = spirvane_command("wgsl", tmp_path / "in", "-o", tmp_path / "out")
    assert done.status == 1
    assert done.errors.splitlines()[-2:] == [
        "     2  clustered subgroup operations, and scans other than sums and products",
        "     1  invalid SPIR-V",
    ]
    assert {"blur.wgsl", "tint.wgsl"} <= {path.name for path in (tmp_path / "out").iterdir()}


def test_a_wrong_entry_point_lists_the_right_ones():
    done = spirvane_command("wgsl", TINT, "--entry-point", "mian")
    assert done.status == 2 and "main" in done.errors

"""`spirvane val`, and what diagnostics say beyond the verdict."""

import json
import re
import struct
from pathlib import Path

import pytest

import spirvane
from spirvane.validator.codes import CODES
from support import peers
from support.commands import spirvane_command
from support.validator_cases import all_cases

ROOT = Path(__file__).parents[2]
VALID = "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\n"
BROKEN = """OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "main"
%file = OpString "sky.vert"
%void = OpTypeVoid
%fn = OpTypeFunction %void
%shade = OpFunction %void None %fn
%shade_entry = OpLabel
OpLine %file 14 0
OpKill
OpFunctionEnd
%main = OpFunction %void None %fn
%main_entry = OpLabel
%call = OpFunctionCall %void %shade
OpReturnValue %call
OpFunctionEnd
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("good.spv").write_bytes(spirvane.assemble(VALID))
    Path("bad one.spvasm").write_text(BROKEN)
    return tmp_path


def test_a_valid_file_prints_nothing(folder):
    assert spirvane_command("val", "good.spv") == (0, b"", "")
    assert spirvane_command("val", data=spirvane.assemble(VALID)) == (0, b"", "")


def test_text_names_the_line_the_source_and_the_call_path(folder):
    done = spirvane_command("val", "--max-errors", 1, "bad one.spvasm")
    assert done.status == 1
    assert done.errors.splitlines() == [
        "bad one.spvasm:10: error[execution-model]: OpKill needs execution model Fragment, found Vertex",
        "    OpKill",
        "    from sky.vert:14",
        'bad one.spvasm:3: note: it is used by entry point "main", through %main -> %shade',
        '    OpEntryPoint Vertex %main "main"',
    ]


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_file_does_not_stop_the_rest(folder, jobs):
    done = spirvane_command("val", "--jobs", jobs, ".", "missing.spv")
    assert done.status == 1
    assert done.errors.count("error[") == 2
    assert done.errors.endswith("1 of 3 files are valid\n")


def test_json_is_as_in_the_stored_sample(folder):
    done = spirvane_command("val", "--format", "json", "good.spv", "bad one.spvasm", "missing.spv")
    assert done.status == 1
    report = json.loads(done.text)
    added = [(file.pop("verdict"), file.pop("unknowns")) for file in report["files"]]
    assert added == [("valid", []), ("invalid", []), ("unreadable", [])]
    assert report == json.loads(Path(__file__).with_name("report-1.json").read_text())


def test_sarif(folder):
    Path("bad.spv").write_bytes(spirvane.assemble(BROKEN))
    (run,) = json.loads(spirvane_command("val", "--format", "sarif", "bad one.spvasm", "bad.spv").text)["runs"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["execution-model", "function"]
    in_text = run["results"][0]["locations"][0]["physicalLocation"]
    in_binary = run["results"][2]["relatedLocations"][-1]["physicalLocation"]
    assert (in_text["artifactLocation"]["uri"], in_text["region"]["startLine"]) == ("bad%20one.spvasm", 10)
    assert Path("bad.spv").read_bytes()[in_binary["region"]["byteOffset"] :][:4] == struct.pack("<HH", 252, 1)
    assert (in_binary["region"]["byteLength"], in_binary["region"]["startLine"]) == (4, 1)


@pytest.mark.parametrize(
    ("file", "uri"),
    [
        ("src/a b.frag", "src/a%20b.frag"),
        ("/src/a.frag", "file:///src/a.frag"),
        (r"C:\\src\\a.frag", "file:///C:/src/a.frag"),
    ],
)
@pytest.mark.parametrize("order", ["<", ">"])
def test_sarif_points_at_the_source_of_a_binary(folder, file, uri, order):
    binary = spirvane.assemble(
        f'''OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450 %file = OpString "{file}"
        %f32 = OpTypeFloat 32 OpLine %file 7 0 %wrong = OpTypeVector %f32 1'''
    )
    count = len(binary) // 4
    Path("bad.spv").write_bytes(struct.pack(f"{order}{count}I", *struct.unpack(f"<{count}I", binary)))
    [result] = json.loads(spirvane_command("val", "--format", "sarif", "bad.spv").text)["runs"][0]["results"]
    source, instruction = (each["physicalLocation"] for each in result["locations"] + result["relatedLocations"])
    assert source == {"artifactLocation": {"uri": uri}, "region": {"startLine": 7}}
    assert (instruction["region"]["byteOffset"], instruction["region"]["byteLength"]) == (len(binary) - 16, 16)


def test_what_is_newer_than_the_grammar_is_called_so(folder):
    extended = VALID.replace("OpMemoryModel", 'OpExtension "SPV_KHR_future"\nOpMemoryModel')
    done = spirvane_command("val", data=spirvane.assemble(extended))
    assert done.status == 0
    assert re.search(r'warning.*"SPV_KHR_future".*newer than our grammar \(SPIR-V 1\.\d revision', done.errors)
    (found,) = spirvane.validate(spirvane.assemble("OpCapability !9999\n" + extended))
    assert found.code == "cannot-judge" and "Capability 9999" in found.message
    assert "SPV_KHR_future" in found.notes[0].message


def test_text_of_the_module_stays_text():
    binary = spirvane.assemble(BROKEN.replace('"main"', '"%1\x1b[2J"'))
    assert 'entry point "%1?[2J"' in str(spirvane.validate(binary)[0])
    assert "\x1b" not in str(spirvane.validate(binary)[0])


@pytest.mark.parametrize(
    "options", [{"scalar_layout": True}, {"max_struct_depth": "deep"}, {"max_errors": -1}, {"target_env": "metal"}]
)
def test_wrong_options(options):
    with pytest.raises(spirvane.UsageError):
        spirvane.validate(spirvane.assemble(VALID), **options)


def test_every_flag_of_spirv_val_is_ours():
    usage = peers.call("spirv-val", "--help", folder=peers.NEWEST).stdout.decode()
    theirs = set(re.findall(r"^  (--[\w-]+)", usage, re.MULTILINE))
    assert len(theirs) > 20
    assert theirs <= set(re.findall(r"--[\w-]+", spirvane_command("val", "--help").text))


def test_every_code_is_in_the_table_and_the_manual():
    sources = "".join(path.read_text() for path in (ROOT / "src/spirvane/validator").rglob("*.py"))
    used = set(re.findall(r'(?:\.error|\.entry_error|_fault)\(\s*"([a-z-]+)"', sources))
    assert len(used) > 25
    assert used <= set(CODES)
    table = (ROOT / "docs/diagnostics.md").read_text().partition("## Codes")[2]
    rows = re.findall(r"^\| `([a-z-]+)` \| (.*) \|$", table, re.MULTILINE)
    assert dict(rows) == CODES


@pytest.mark.parametrize("layout", ["32", "0:8", "8:0", "a:b", "8:8:8"])
def test_a_descriptor_layout_is_two_positive_numbers(layout):
    assert spirvane_command("val", "--image-descriptor-layout", layout, "-").status == 2


def test_the_flag_gives_descriptors_their_size(tmp_path):
    case = next(case for case in all_cases() if case.options == {"image_descriptor_layout": (32, 8)} and case.expected)
    (tmp_path / "heap.spv").write_bytes(case.assemble(tmp_path)[1])
    command = ["val", "--target-env", case.target_env, tmp_path / "heap.spv"]
    assert spirvane_command(*command).status == 0
    assert "take 48 bytes" in spirvane_command(*command, "--image-descriptor-layout", "48:8").errors

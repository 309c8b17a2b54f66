"""What `val` says of a module with something unknown."""

import json
import struct
from pathlib import Path

import pytest

import spirvane
from support.commands import spirvane_command
from support.running import compute_assembly

FUTURE = "OpCapability !60000"
WRONG = "%x = OpIAdd %bool %c1 %c2"


def codes(binary):
    return [found.code for found in spirvane.validate(binary)]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (WRONG, "result-type"),
        ("%x = OpNot %u32 %nowhere", "undefined-id"),
        ("OpUnknown(60000, 2) %c1 OpStore %out %out", "operand-type"),
        ("OpBranch %entry %rest = OpLabel", "control-flow"),
    ],
)
def test_sure_errors_are_still_reported(body, code):
    found = codes(compute_assembly(body, preamble=FUTURE))
    assert found[0] == code and found[-1] == "cannot-judge"


def test_what_a_capability_might_allow_is_a_note():
    (found,) = spirvane.validate(compute_assembly("", "%long = OpTypeVector %u32 7", preamble=FUTURE))
    assert found.code == "cannot-judge" and "unless something unknown allows it" in found.notes[0].message


def test_an_unknown_instruction_may_define_ids():
    binary = compute_assembly("OpUnknown(60000, 3) %new %x OpStore %out %x", "OpUnknown(60001, 2) %new")
    assert codes(binary) == ["cannot-judge"] * 2


def test_a_capability_may_bring_more_operands():
    assert codes(compute_assembly("%x = OpNot %u32 %c1 !!1")) == ["operand-count"]
    binary = compute_assembly("%x = OpNot %u32 %c1 !!1", preamble=FUTURE)
    assert codes(binary) == ["cannot-judge"] * 2
    assert spirvane.assemble(spirvane.disassemble(binary), target_env=None) == binary


def test_a_later_version():
    binary = compute_assembly("").replace(b"\0\3\1\0", struct.pack("<I", 0x10700), 1)
    assert codes(binary) == ["cannot-judge"]
    assert spirvane.validate(binary, target_env="vulkan1.3")[0].code == "version"
    assert spirvane.assemble(spirvane.disassemble(binary), target_env=None) == binary


def test_the_verdict_is_distinct_everywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("good.spv").write_bytes(compute_assembly(""))
    Path("new.spv").write_bytes(compute_assembly("", preamble=FUTURE))
    Path("wrong.spv").write_bytes(compute_assembly(WRONG, preamble=FUTURE))
    done = spirvane_command("val", "new.spv")
    assert done.status == 3 and "unknown[cannot-judge]: Capability 60000" in done.errors and "error" not in done.errors
    assert spirvane_command("spirv-val", "new.spv").status == 1
    done = spirvane_command("val", "--jobs", 2, ".")
    assert done.status == 1 and done.errors.endswith("1 of 3 files are valid, and 1 cannot be judged\n")
    files = json.loads(spirvane_command("val", "--format", "json", ".").text)["files"]
    found = [(file["verdict"], len(file["errors"]), len(file["unknowns"])) for file in files]
    assert found == [("valid", 0, 0), ("cannot-judge", 0, 1), ("invalid", 1, 1)]
    (run,) = json.loads(spirvane_command("val", "--format", "sarif", "new.spv").text)["runs"]
    assert [(result["kind"], result["level"]) for result in run["results"]] == [("open", "none")]

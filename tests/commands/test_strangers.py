"""A campaign's folder or a suite may come from anybody, and holds what its user has edited."""

import os
import shlex
import shutil
from base64 import b64encode
from pathlib import Path

import pytest

from spirvane.command_lines import split_command
from support.commands import spirvane_command
from support.folders import OTHER, command, files, put
from support.system import link, python_line

# It leaves a trace, and fails on every variant.
TOOL = "import filecmp, sys; open('marker', 'w'); sys.exit(not filecmp.cmp(sys.argv[1], 'a.spv', False))"
TARGET = shlex.join(["--target", f"cmd:{python_line('-c', TOOL)} {{input}}"])
HUNT = "hunt -j1 --variants 1 -o out"
SECRET = b"This is 24 private bytes"


@pytest.fixture
def finding():
    assert command(f"{HUNT} a.spv {TARGET}").status == 1
    os.unlink("marker")
    return next(Path("out/findings").iterdir())


def test_only_a_program_on_the_command_line_is_started(finding):
    for line in ("hunt --recheck out", f"hunt --recheck {finding.as_posix()}", "hunt --variants 2 -o out a.spv"):
        done = command(line)
        assert done.status and "if you trust it, add --target" in done.text + done.errors
    assert "findings: 1 in 1 variants" in command(HUNT).text
    assert not Path("marker").exists()
    assert "still fails" in spirvane_command(*split_command((finding / "reproduce.txt").read_text().strip())[1:]).text
    assert "in 2 variants" in command(f"hunt --variants 2 -o out {TARGET}").text


def test_edits_outlast_a_resumed_campaign(finding):
    put(finding / "variant.spv", OTHER)
    put(finding / "finding.json", "My notes.")
    done = command(f"hunt -j1 --variants 1 -o out {TARGET}")
    assert (finding / "variant.spv").read_bytes() == OTHER and "kept" not in done.errors
    done = command(f"hunt -j1 --variants 2 -o out {TARGET}")  # The count in finding.json changes.
    assert (finding / "finding.kept-1.json").read_text() == "My notes." and "finding.kept-1.json" in done.errors
    assert OTHER in files("out").values() and not list(Path("out").glob("*.kept-*"))


def test_a_campaign_neither_reads_nor_writes_outside_its_folder(finding):
    put("private/file", SECRET)
    shutil.copytree("out", "clean")
    for name in ("report.html", "campaign.sqlite", "campaign.lock", finding.relative_to("out") / "variant.spv"):
        Path("out", name).unlink()
        link(os.path.abspath("private/file"), Path("out", name))
        assert "leads out of" in command(f"{HUNT} {TARGET}").errors
        if str(name).endswith(".spv"):
            assert "leads out of" in command(f"hunt --recheck out {TARGET}").errors
        shutil.rmtree("out")
        shutil.copytree("clean", "out")
    put(finding / "inputs.json", '{"buffers": {"0.0": "../../../private/file"}}')
    assert "leads out of" in command(f"hunt --recheck out {TARGET}").errors
    assert files("private") == {"private/file": SECRET}


def test_a_mistyped_key_in_a_finding_is_named(finding):
    text = (finding / "finding.json").read_text()
    for key in ("may_round", "timeout"):
        put(finding / "finding.json", text.replace(f'"{key}"', f'"{key}s"'))
        assert f"did you mean {key}?" in command(f"hunt --recheck out {TARGET}").errors


def test_a_suite_brings_in_nothing_from_outside():
    private = put("private/data", SECRET).resolve()
    put("private/shader.spv", OTHER)
    put("private/inputs.json", f'{{"buffers": {{"0.0": {{"base64": "{b64encode(SECRET).decode()}"}}}}}}')
    put("suite/data", bytes(8))
    for name, target in {
        "link": "data",
        "module.spv": "shader.spv",
        "e.inputs.json": "inputs.json",
        "more": "",
    }.items():
        link(private.parent / target, f"suite/{name}")
    for name, file in {"inner/a": "../data", "b": "../private/data", "c": private, "d": "link"}.items():
        put(f"suite/{name}.spv")
        put(f"suite/{name}.inputs.json", f'{{"buffers": {{"0.0": "{file}"}}}}')
    put("suite/e.spv")
    done = command(f"{HUNT} suite {TARGET}")
    assert done.status == 1 and done.errors.count("leads out of") == 6
    assert not any(each in data for data in files("out").values() for each in (b64encode(SECRET), OTHER))


def test_findings_do_not_join_the_suite_that_holds_them():
    os.unlink("b.spv")
    assert [command(f"{HUNT} . {TARGET}").status for _ in range(2)] == [1, 1]


def test_a_new_campaign_overwrites_no_report():
    put("out/report.html", "Mine.")
    assert (command(f"{HUNT} a.spv").status, files("out")) == (2, {"out/report.html": b"Mine."})

"""Under the name of a SPIRV-Tools program, spirvane does what that program does."""

import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import spirvane
from spirvane.cli.main import DROP_INS, main
from support import peers
from support.commands import spirvane_command

EXAMPLES = Path(__file__).parents[2] / "examples"
BLUR = spirvane.assemble((EXAMPLES / "blur.spvasm").read_text(), target_env="vulkan1.1")


@pytest.mark.parametrize(
    "line",
    [
        "spirv-as blur.spvasm",
        "spirv-dis -",
        "spirv-dis blur.spv -o out.txt",
        "spirv-val",
        "spirv-val broken.spv",
        "spirv-val --target-env vulkan1.1 blur.spv",
        "spirv-opt --strip-debug blur.spv -o out.spv",
        "spirv-opt blur.spv",
        "spirv-link blur.spv",
        "spirv-diff blur.spv broken.spv",
        "spirv-cfg blur.spv -o out.dot",
        "spirv-reduce blur.spv",
        *(f"spirv-{tool} --no-such-flag" for tool in ("as", "dis", "val", "opt", "link", "diff", "cfg", "reduce")),
        *(f"spirv-{tool} missing.spv" for tool in ("as", "dis", "val", "link", "cfg")),
    ],
)
def test_same_status_and_files(line, tmp_path, monkeypatch):
    def outcome(folder, run):
        folder.mkdir()
        monkeypatch.chdir(folder)
        Path("blur.spv").write_bytes(BLUR)
        Path("blur.spvasm").write_bytes((EXAMPLES / "blur.spvasm").read_bytes())
        Path("broken.spv").write_bytes(spirvane.assemble((EXAMPLES / "broken.spvasm").read_text()))
        return run(*line.split(), data=BLUR), sorted(os.listdir())

    ours, our_files = outcome(tmp_path / "ours", spirvane_command)
    theirs, their_files = outcome(tmp_path / "theirs", peers.call)
    assert (ours.status, our_files) == (theirs.returncode, their_files)
    assert ours.status or bool(ours.output) == bool(theirs.stdout)


def test_the_name_of_the_program_picks_the_tool(capsys):
    with mock.patch.object(sys, "argv", ["/usr/bin/spirv-dis", str(EXAMPLES / "blur.spvasm")]):
        assert main() == 0
    assert "OpEntryPoint GLCompute" in capsys.readouterr().out


@pytest.mark.skipif(os.name == "nt", reason="the launchers are batch files there")
def test_shims_run_and_replace_only_their_own(tmp_path):
    folder = tmp_path / "my tools"
    assert [spirvane_command("shims", folder).status for _ in range(2)] == [0, 0]
    assert sorted(os.listdir(folder)) == sorted(DROP_INS)
    done = subprocess.run([folder / "spirv-dis"], input=BLUR, capture_output=True, check=True)
    assert done.stdout.decode() == spirvane.disassemble(BLUR)

    real = tmp_path / "real"
    real.write_text("another program")
    (folder / "spirv-val").unlink()
    (folder / "spirv-val").symlink_to(real)
    assert "spirv-val is another program" in spirvane_command("shims", folder).errors
    assert spirvane_command("shims", "--force", folder).status == 0
    assert real.read_text() == "another program"
    assert not (folder / "spirv-val").is_symlink()


@pytest.mark.parametrize("command", ["as", "dis", "val", "opt", "link", "diff", "cfg", "reduce"])
def test_the_manual_lists_exactly_the_flags_that_we_lack(command):
    flag = r"(?<![\w-])--[a-z][\w-]*"
    done = peers.call(f"spirv-{command}", "--help")
    theirs = set(re.findall(rf"(?m)^  ({flag})", (done.stdout + done.stderr).decode()))
    ours = set(re.findall(flag, spirvane_command(command, "--help").text))
    page = (Path(__file__).parents[2] / "docs/migrating.md").read_text(encoding="utf-8")
    listed = page.partition("lacks is an error")[2].partition("### What differs")[0]
    lacking = set(re.findall(rf"`({flag})`", listed))
    assert theirs
    assert theirs - ours == theirs & lacking

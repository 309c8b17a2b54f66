"""Under the name of a SPIRV-Tools program, spirvane does what that program does."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest

import spirvane
from spirvane.cli.main import DROP_INS, main
from support import peers
from support.commands import spirvane_command
from support.system import IS_WINDOWS, link

EXAMPLES = Path(__file__).parents[2] / "examples"
BLUR = spirvane.assemble((EXAMPLES / "blur.spvasm").read_text(), target_env="vulkan1.1")


SOURCES = spirvane.assemble(
    'OpCapability Shader OpMemoryModel Logical GLSL450 %1 = OpString "src/a.hlsl" OpSource HLSL 600 %1 "one" '
    'OpSourceContinued "two"'
)
FILES = {
    "a.spv": BLUR,
    "b.spv": BLUR,
    "folder/c.spv": BLUR,
    "a.spvasm": (EXAMPLES / "blur.spvasm").read_bytes(),
    "folder/broken.spvasm": (EXAMPLES / "broken.spvasm").read_bytes(),
    "broken.spv": spirvane.assemble((EXAMPLES / "broken.spvasm").read_text()),
    "cut.spv": BLUR[:28] + bytes(4),
    "sources.spv": SOURCES,
    "out.spv": b"something else",
    "config": b"# A comment\n--strip-debug\n--compact-ids\n",
    "response": b"a.spv -o x\n",
    "others/notes.txt": b"",
}
# By program, its arguments. After those with a =, the output must be the same to the byte.
LINES = {
    "as": "a.spvasm | - | -o - - | a.spvasm --target-env=vulkan1.1 -o x | a.spvasm a.spvasm -o x | a.spvasm -o folder"
    " | a.spvasm -o new/ | a.spvasm -o new/x | a.spvasm -o x -o y | response | -- a.spvasm | a.spvasm --target-env x",
    "dis": "= | = - | = a.spv -o - | a.spv -o x | = a.spv --raw-id=true --no-header=false | = --color --no-color a.spv"
    " | a.spv b.spv -o x | a.spv -o folder | cut.spv",
    "val": " | - | broken.spv | --target-env vulkan1.1 a.spv | --target-env vulkan1.0 a.spv | a.spv b.spv | folder"
    " | others | . | --max-struct-members 1 a.spv",
    "opt": "--strip-debug a.spv -o x | a.spv | -O -o - | - -o x | a.spv -o a.spv | a.spv b.spv -o x | a.spv -o folder"
    " | a.spv -o new/ | a.spv -o x -o y | -Oconfig=config a.spv -o x | -Oconfig=missing a.spv -o x | @response"
    " | --skip-validation broken.spv -o x",
    "link": " | a.spv | a.spv -o - | - -o x | a.spv b.spv | broken.spv -o x | a.spv --verify-ids | a.spv -o folder"
    " | a.spv --create-library=true | @response",
    "diff": " | a.spv | a.spv broken.spv | a.spv a.spvasm | a.spv - | a.spv b.spv a.spv"
    " | --no-color --color a.spv b.spv",
    "cfg": "a.spv | - | a.spv -o x | a.spv b.spv -o x | cut.spv",
    "reduce": " | a.spv | a.spv -o x",
    "objdump": "= --source sources.spv | = --source --list sources.spv | = --source --outdir - a.spv | --source"
    " | --source --outdir x sources.spv | --source --list --outdir x sources.spv | --source a.spv b.spv | --source -",
}
EVERYWHERE = ["--version", "--help", "-h", "--no-such-flag", "missing.spv"]


@pytest.mark.parametrize("program", LINES)
def test_same_status_files_and_streams(program, tmp_path, monkeypatch):
    def outcome(run, line):
        monkeypatch.chdir(tempfile.mkdtemp(dir=tmp_path))
        for name, content in FILES.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(content)
        given = FILES["a.spvasm" if program == "as" else "a.spv"]
        status, output = run(f"spirv-{program}", *line.lstrip("= ").split(), data=given)
        found = {path.as_posix(): path.is_dir() or path.read_bytes() for path in Path().rglob("*")}
        written = sorted(name for name in found if found[name] != FILES.get(name) and name != "a.spv")
        return line, status, written, output if "=" in line[:2] else not status and (bool(output), b"\x1b" in output)

    def theirs(*arguments, data):
        done = peers.call(*arguments, data=data)
        return done.returncode, done.stdout

    for line in [*LINES[program].split("|"), *EVERYWHERE]:
        assert outcome(lambda *words, data: spirvane_command(*words, data=data)[:2], line) == outcome(theirs, line)


def test_a_launcher_leaves_the_commands_as_they_are(tmp_path):
    inputs = [EXAMPLES / "blur.spvasm", EXAMPLES / "tint.spvasm", "-o", tmp_path / "out"]
    assert "spirv-opt takes one input, found 2" in spirvane_command("spirv-opt", *inputs).errors
    assert "is a folder, which spirv-opt does not take" in spirvane_command("spirv-opt", EXAMPLES, "-o", "-").errors
    assert spirvane_command("opt", *inputs).status == 0


def test_the_name_of_the_program_picks_the_tool(capsys):
    with mock.patch.object(sys, "argv", ["/usr/bin/spirv-dis", str(EXAMPLES / "blur.spvasm")]):
        assert main() == 0
    assert "OpEntryPoint GLCompute" in capsys.readouterr().out


def test_shims_run_and_replace_only_their_own(tmp_path):
    folder = tmp_path / "my tools"
    assert [spirvane_command("shims", folder).status for _ in range(2)] == [0, 0]
    assert sorted(os.listdir(folder)) == sorted(name + ".exe" * IS_WINDOWS for name in DROP_INS)
    done = subprocess.run([folder / "spirv-dis"], input=BLUR, capture_output=True, check=True)
    assert done.stdout.decode() == spirvane.disassemble(BLUR)


def test_shims_replace_another_program_only_if_forced(tmp_path):
    real, folder, name = tmp_path / "real", tmp_path / "tools", "spirv-val" + ".exe" * IS_WINDOWS
    real.write_text("another program")
    folder.mkdir()
    link(real, folder / name)
    assert f"{name} is another program" in spirvane_command("shims", folder).errors
    assert spirvane_command("shims", "--force", folder).status == 0
    assert real.read_text() == "another program"
    assert not (folder / name).is_symlink()


@pytest.mark.parametrize("command", ["as", "dis", "val", "opt", "link", "diff", "cfg", "reduce", "objdump"])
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

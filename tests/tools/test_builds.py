"""The recipes of docs/migrating.md, with the real compilers and build tools."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import peers
from support.commands import spirvane_command
from support.slang import slangc

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/migrating.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGE)


@pytest.mark.parametrize("recipe", blocks("sh"), ids=lambda recipe: recipe.split()[0])
def test_a_compiler_leaves_the_optimizing_to_us(recipe, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    (compiler, *arguments), (_, *ours) = map(shlex.split, recipe.splitlines())
    if compiler == "slangc":
        Path(arguments[-1]).write_bytes(slangc(*arguments[:-2]))
    else:
        assert peers.call(compiler, *arguments).returncode == 0
    assert spirvane_command(*ours).errors == ""
    assert peers.complaint(Path("tint.spv").read_bytes(), "vulkan1.1") == ""
    assert Path("tint.spv").stat().st_size < Path("tint.raw.spv").stat().st_size


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for the installed command is a shell script")
def test_cmake_builds_again_when_an_included_file_changes(tmp_path):
    def run(program, *arguments):
        command = [peers.need(f"build/bin/{program}"), *arguments]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    tools = [tmp_path, peers.FOLDER / "build/bin", peers.need("bin/glslc").parent, os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, tools))}
    (tmp_path / "spirvane").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m spirvane "$@"\n')
    (tmp_path / "spirvane").chmod(0o755)
    (tmp_path / "CMakeLists.txt").write_text(*blocks("cmake"))
    (tmp_path / "tint.frag").write_text('#version 450\n#include "all.glsl"\n')
    source = "layout(location = 0) out float color; void main() { float x = %d; color = x * 2; }"
    (tmp_path / "all.glsl").write_text(source % 3)
    run("cmake", "-G", "Ninja", "-B", "build")
    run("ninja", "-C", "build")
    assert "no work to do" in run("ninja", "-C", "build")
    (tmp_path / "all.glsl").write_text(source % 4)
    run("ninja", "-C", "build")
    assert "OpStore %color %float_8" in spirvane_command("dis", tmp_path / "build/tint.frag.spv").text

"""Paths and words mean the same on every system."""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spirvane.command_lines import expand_wildcards, join_command, split_command
from support.folders import command, put, shader, start
from support.system import IS_WINDOWS, python_line


@given(st.lists(st.text("a \t\\/\"'&é", max_size=6), max_size=4))
def test_a_joined_line_splits_into_its_words(words):
    assert split_command(join_command(words)) == words


def test_a_native_path_needs_no_quotes():
    assert split_command(f'{Path("tools/opt")} "{Path("my files/a")}"') == [
        str(Path("tools/opt")),
        str(Path("my files/a")),
    ]


def test_a_shell_takes_joined_words_as_text():
    words = ["a&b", "c|d", "e f\\", "(g)", "^"]
    line = python_line("-c", "import sys; print(sys.argv[1:])", *words)
    assert subprocess.run(line, shell=True, capture_output=True, text=True).stdout.strip() == str(words)


def test_wildcards():
    for name in ("d[1]/c.spv", "d[1]/e/f.spv"):
        put(name)
    found = expand_wildcards(["?.spv", "d[1]/**/*.spv", "*.none", "-o*"])
    assert [Path(each).as_posix() for each in found] == [
        "a.spv",
        "b.spv",
        "d[1]/c.spv",
        "d[1]/e/f.spv",
        "*.none",
        "-o*",
    ]
    assert (b"2 of 2 files" in start("val *.spv").communicate()[1]) == IS_WINDOWS  # Elsewhere that is the shell's job.


def test_more_jobs_than_windows_can_wait_for(monkeypatch):
    monkeypatch.setattr(ProcessPoolExecutor, "map", lambda _, job, items, chunksize: map(job, items))  # Start none.
    for number in range(64):
        put(f"d/{number}.spv")
    assert "64 of 64 files" in command("val --jobs 64 d").errors


@pytest.mark.parametrize("line", ["reflect 影.spv", "run 影.spv --random-inputs 0", "dis 影.spv", "val 影.spv 影.spv"])
def test_a_narrow_encoding_is_no_error(line):
    put("影.spv", shader(('"data"', '"影"')))
    with open(os.devnull, "wb") as nothing:  # Windows takes this for a terminal.
        process = start(line, env={"PYTHONIOENCODING": "cp1252"}, stdout=nothing)
        errors = process.communicate()[1]
    assert process.returncode == 0, errors


@pytest.mark.parametrize("spelling", ["path", "repr(path)", "path.replace(os.sep, '/')"])
def test_the_temporary_folder_is_not_in_a_signature(spelling, monkeypatch):
    os.mkdir("my temporary files")
    monkeypatch.setenv("TMPDIR", os.path.abspath("my temporary files"))
    put("tool.py", f"import os, sys; path = sys.argv[1]; sys.exit('error in ' + {spelling})")
    target = f"cmd:{python_line('tool.py')} {{input}}"
    subprocess.run(
        [sys.executable, "-m", "spirvane", "hunt", "a.spv", "-j1", "--variants=0", "-o", "out", "--target", target]
    )
    (log,) = Path("out").glob("findings/crash-*/log.txt")
    assert log.read_text().replace("'", "").startswith("exit status 1\nerror in input.spv\n")

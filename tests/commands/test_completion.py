"""What a shell is offered."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from spirvane.cli.main import COMMANDS
from support.folders import command, put, start


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("spirvane di", ["diff", "dis"]),
        ("spirvane val --format ", ["json", "sarif", "text"]),
        ("spirvane opt -O --scalar-", ["--scalar-block-layout", "--scalar-replacement"]),
        ("spirvane opt --switch-d", ["--switch-descriptorset="]),
    ],
)
def test_words(line, offered):
    asked = {"COMP_LINE": line, "COMP_POINT": str(len(line)), "_ARGCOMPLETE_STDOUT_FILENAME": "answer"}
    start("", env={"_ARGCOMPLETE": "1", "_ARGCOMPLETE_IFS": "\n", **asked}).communicate()
    assert sorted(Path("answer").read_text().split()) == offered


def test_every_command_has_a_parser_to_offer():
    for name, (module, _) in COMMANDS.items():
        assert import_module(f"spirvane.cli.{module}").new_parser().prog == f"spirvane {name}"


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="there is no bash")
def test_bash_completes_a_file_name():
    put("spirvane", f'#!/bin/sh\nexec "{sys.executable}" -m spirvane "$@"\n').chmod(0o755)
    ask = "COMP_LINE='spirvane dis a.' COMP_POINT=15; _python_argcomplete ./spirvane; echo $COMPREPLY"
    done = subprocess.run(["bash", "-c", f"{command('completion bash').text}\n{ask}"], capture_output=True, text=True)
    assert done.stdout.split() == ["a.spv"], done.stderr

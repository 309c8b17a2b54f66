"""Run every file under tests/ that has RUN lines.

A RUN line is a pipeline of `spirvane` commands that may end in `filecheck`. %s is the file itself and
%t a scratch path. A command after `not` must fail, and what it printed as errors goes down the pipe.
"""

import contextlib
import io
import re
import shlex
from pathlib import Path

import pytest
from filecheck.matcher import Matcher
from filecheck.options import parse_argv_options

from support.commands import spirvane_command

ROOT = Path(__file__).parent
RUN_LINE = re.compile(r"^(?:;|//) RUN: (.*)$", re.MULTILINE)
FILES = [
    path
    for path in sorted(ROOT.rglob("*"))
    if path.suffix in (".spvasm", ".ir") and RUN_LINE.search(path.read_text(encoding="utf-8"))
]


def filecheck(arguments, data, scratch):
    scratch.write_bytes(data)
    report = io.StringIO()
    with contextlib.redirect_stdout(report), contextlib.redirect_stderr(report):
        status = Matcher.from_opts(parse_argv_options([*arguments, "--input-file", str(scratch)])).run()
    assert status == 0, f"{report.getvalue()}\n{data.decode()}"


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_file(path, tmp_path):
    for line in RUN_LINE.findall(path.read_text(encoding="utf-8")):
        data = b""
        for stage in line.split(" | "):
            words = [word.replace("%s", str(path)).replace("%t", str(tmp_path / "t")) for word in shlex.split(stage)]
            if words[0] == "filecheck":
                filecheck(words, data, tmp_path / "checked")
                continue
            must_fail = words[0] == "not"
            assert words[must_fail] == "spirvane"
            done = spirvane_command(*words[must_fail + 1 :], data=data)
            assert bool(done.status) == must_fail, f"{stage}: {done.errors}"
            data = done.output + done.errors.encode() if must_fail else done.output

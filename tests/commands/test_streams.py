"""The standard streams may be closed, slow or a terminal."""

import os
import re
import select
import subprocess

import pytest

import spirvane
from support.folders import SHADER, TEXT, command, put, shader, start

pty = pytest.importorskip("pty", reason="these streams are set up as on Unix")

WIPER = "wiper\x1b[2J\x07\r\x7f\x9b\u202e\u2066\udc9b"
NAMED = shader(('"main"', f'"{WIPER}"'), ('"data"', f'"{WIPER}"'), ('"d"', f'"{WIPER}"'), ("OpIMul", "OpISub"))


def is_harmless(text):
    return not set(text) & set(WIPER[5:].replace("[2J", ""))


@pytest.mark.parametrize(
    "line",
    [
        "reflect n.spv",
        "run n.spv --random-inputs 0",
        "run n.spv",
        "run n.spv --entry-point main",
        "wgsl n.spv",
        "wgsl n.spv --emit ir",
        "equiv n.spv a.spv",
        "diff a.spv n.spv",
        "link n.spv n.spv",
        "opt -O --print-all n.spv -o x.spv",
        "as bad.spvasm",
        "val d",
        "opt -O --stats d -o out",
    ],
)
def test_names_reach_no_message_as_they_are(line):
    put("n.spv", NAMED)
    put("bad.spvasm", TEXT.replace('OpName %data "data"', 'OpNme %data "wiper\x1b[2J\u202e"'))
    put("d/wiper\x1b[2J.spv", b"")
    done = command(line)
    assert "wiper" in done.text + done.errors and is_harmless(done.text + done.errors)


@pytest.mark.parametrize(
    "line", ["dis n.spv --no-color", "dis n.spv --comment", "dis n.spv -o /dev/stdout", "as n.spv -o -"]
)
def test_a_terminal_gets_printable_text(line):
    put("n.spv", NAMED)
    reader, writer = pty.openpty()
    with start(line, stdout=writer) as process:
        shown = b""
        while process.poll() is None or select.select([reader], [], [], 0)[0]:
            shown += os.read(reader, 1 << 16) if select.select([reader], [], [], 0.05)[0] else b""
    for each in (reader, writer):
        os.close(each)
    text = re.sub("\x1b\\[[0-9;]+m|\r\n", "", shown.decode(errors="surrogateescape"))
    assert "wiper" in text and is_harmless(text)


def test_a_pipe_gets_the_names_as_they_are():
    text = command("dis - --raw-id", data=NAMED).output
    assert command("as - --preserve-numeric-ids -o -", data=text).output == NAMED


def test_errors_are_harmless_in_python_too():
    with pytest.raises(spirvane.InvalidModule, match="wiper") as caught:
        spirvane.assemble(f'OpNme "{WIPER}"')
    assert is_harmless(str(caught.value) + str(spirvane.Unsupported("it", WIPER)) + str(spirvane.UsageError(WIPER)))


@pytest.mark.parametrize(
    ("line", "closed", "status", "message"),
    [
        ("val -", 0, 1, "standard input is closed"),
        ("dis a.spv", 1, 1, "standard output is closed"),
        ("equiv a.spv a.spv --runs 1", 1, 1, "standard output is closed"),
        ("dis a.spv -o a.spvasm", 1, 0, ""),
        ("val a.spv none.spv", 2, 1, ""),
    ],
)
def test_a_closed_stream(line, closed, status, message):
    process = start(line, preexec_fn=lambda: os.close(closed), text=True)
    assert process.communicate() == ("", f"spirvane: error: {message}\n" if message else "")
    assert process.returncode == status


def test_a_name_for_a_closed_stream_is_closed_too():
    process = start("dis a.spv -o /dev/stdout", preexec_fn=lambda: os.close(1))
    assert b"error" in process.communicate()[1] and process.returncode == 1


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_pipes_that_do_not_block_lose_nothing(unbuffered):
    binary = shader(('"data"', f'"{"long " * 40000}"'))
    (source, feed), (drain, sink) = os.pipe(), os.pipe()
    for each in (source, sink):
        os.set_blocking(each, False)
    with start(
        "dis", stdin=source, stdout=sink, stderr=subprocess.DEVNULL, env={"PYTHONUNBUFFERED": unbuffered}
    ) as process:
        for each in (source, sink):
            os.close(each)
        with open(feed, "wb") as pipe:
            pipe.write(binary)
        with open(drain, "rb") as pipe:
            assert pipe.read().decode() == spirvane.disassemble(binary) != spirvane.disassemble(SHADER)
    assert process.returncode == 0

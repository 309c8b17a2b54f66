"""Children import nothing from the working folder, and end with the command."""

import os
import signal
import sys
from functools import partial
from pathlib import Path

import pytest

from spirvane.devices.isolation import Isolated
from support.folders import put, start

TRAP = "open('marker', 'w').close()\nraise SystemExit(3)\n"
# It holds the pipe open, with a child of its own, for as long as either lives.
SLEEPER = "exec 3> alive; echo >&3; sleep 600 & sleep 600"


@pytest.mark.parametrize("line", ["hunt -j1 --variants 1 a.spv", "val --jobs 2 a.spv b.spv"])
def test_the_working_folder_is_not_imported(line):
    for name in ("pickle", "argparse", "numpy", "threading"):
        put(f"{name}.py", TRAP)
    process = start(line)
    errors = process.communicate()[1]
    assert (process.returncode, Path("marker").exists()) == (0, False), errors


def test_not_even_if_the_caller_imports_from_it(monkeypatch):
    put("pickle.py", TRAP)
    monkeypatch.setattr(sys, "path", ["", os.getcwd(), *sys.path])
    assert Isolated(60, None).call(abs, -2) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends the children of a killed process")
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
@pytest.mark.parametrize(
    "line", ["reduce a.spv -o r.spv -- sh sleeper", "hunt a.spv -j1 --timeout 600 --target 'cmd:sh sleeper {input}'"]
)
def test_a_stopped_command_leaves_no_programs(line, stop):
    put("sleeper", SLEEPER)
    os.mkfifo("alive")
    os.mkdir("scratch")
    with start(line, env={"TMPDIR": os.path.abspath("scratch")}) as process, open("alive", "rb") as alive:
        assert alive.read(1)
        process.send_signal(getattr(signal, stop))
        assert alive.read() == b""
        assert (process.communicate()[1], process.returncode) == (b"", 143 if stop == "SIGTERM" else -9)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs named pipes")
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_a_stopped_batch_leaves_no_workers(stop):
    for name in "xy":
        os.mkfifo(name)
    with start("val --jobs 2 x y") as process, open("x", "wb"), open("y", "wb"):  # Now both workers wait for more.
        process.send_signal(getattr(signal, stop))
        process.communicate(timeout=60)  # They have its standard output too.


def test_a_second_hunt_in_a_busy_folder_is_refused():
    os.mkfifo("slow.spv")
    with start("hunt -j1 --variants 1 slow.spv") as first:
        with open("slow.spv", "wb") as pipe:
            assert b"in use by another hunt" in start("hunt -j1 a.spv").communicate()[1]
            pipe.write(Path("a.spv").read_bytes())
        assert b"1 passed" in first.communicate()[0]


def test_a_target_starts_under_a_lower_limit_than_its_own():
    resource = pytest.importorskip("resource")
    limit = partial(resource.setrlimit, resource.RLIMIT_DATA, (8 << 30, 8 << 30))
    assert b"1 passed" in start("hunt -j1 --variants 1 --memory 100000 a.spv", preexec_fn=limit).communicate()[0]

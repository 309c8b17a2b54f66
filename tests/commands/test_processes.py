"""Children import nothing from the working folder, and end with the command."""

import contextlib
import os
import signal
import socket
import sys
from functools import partial
from pathlib import Path

import pytest

from spirvane.devices.isolation import Isolated
from support.folders import put, start
from support.system import IS_WINDOWS, Stoppable, needs_named_pipes, python_line

TRAP = "open('marker', 'w').close()\nraise SystemExit(3)\n"
# Its child holds a connection to the test open for as long as it lives.
SLEEPER = """
import subprocess, sys
code = f"import socket, time; alive = socket.create_connection(('127.0.0.1', {sys.argv[1]})); time.sleep(600)"
subprocess.run([sys.executable, "-I", "-S", "-c", code])
"""


@pytest.mark.parametrize("line", ["hunt -j1 --variants 1 a.spv", "val --jobs 2 a.spv b.spv"])
def test_the_working_folder_is_not_imported(line):
    for name in ("pickle", "argparse", "numpy", "queue"):
        put(f"{name}.py", TRAP)
    process = start(line)
    errors = process.communicate()[1]
    assert (process.returncode, Path("marker").exists()) == (0, False), errors


def test_not_even_if_the_caller_imports_from_it(monkeypatch):
    put("pickle.py", TRAP)
    monkeypatch.setattr(sys, "path", ["", os.getcwd(), *sys.path])
    assert Isolated(60, None).call(abs, -2) == 2


@pytest.mark.parametrize("how", ["interrupt", "terminate", "kill", "time limit"])
@pytest.mark.parametrize("name", ["reduce", "hunt"])
def test_a_stopped_command_leaves_no_programs(name, how, monkeypatch):
    if how == "kill" and sys.platform != "linux" and not IS_WINDOWS:
        pytest.skip("only Linux and Windows end the children of a killed process")
    put("sleeper.py", SLEEPER)
    monkeypatch.setenv("TMPDIR", os.getcwd())
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(120)
        sleeper = ["-I", "-S", "sleeper.py", server.getsockname()[1]]
        program = (
            ["--", sys.executable, *sleeper]
            if name == "reduce"
            else ["--target", f"cmd:{python_line(*sleeper[2:])} {{input}}"]
        )
        with Stoppable(
            name, "a.spv", "-j1", "-o", "out", "--timeout", 4 if how == "time limit" else 600, *program
        ) as process:
            alive = server.accept()[0]
            status = None if how == "time limit" else process.stop(how)
            with alive, contextlib.suppress(ConnectionResetError):
                alive.settimeout(120)
                assert alive.recv(1) == b""
            status = process.stop("kill") if status is None else status
            process.wait()
            assert how == "time limit" or (process.stderr.read(), process.returncode) == (b"", status)


@needs_named_pipes
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_a_stopped_batch_leaves_no_workers(stop):
    for name in "xy":
        os.mkfifo(name)
    with start("val --jobs 2 x y") as process, open("x", "wb"), open("y", "wb"):  # Now both workers wait for more.
        process.send_signal(getattr(signal, stop))
        process.communicate(timeout=60)  # They have its standard output too.


@needs_named_pipes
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

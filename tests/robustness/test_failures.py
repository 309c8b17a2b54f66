"""A full disk, a closed pipe or Ctrl-C leaves no half-written file, and threads do not disturb each other."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import spirvane
from spirvane.cli.batch import Batch
from spirvane.files import MAX_FILE_BYTES
from support import extremes
from support.commands import kill_this_process, spirvane_command

resource = pytest.importorskip("resource", reason="these limits are set as on Unix")

EXAMPLES = Path(__file__).parents[2] / "examples"
SHADER = spirvane.assemble((EXAMPLES / "tint.spvasm").read_text(), target_env="spv1.3")
WRITERS = ["as", "dis", "opt -O", "wgsl", "fuzz --seed 1 --count 5", "link", "cfg", "reduce --step-limit 1"]
READERS = [*WRITERS, "val", "run", "reflect"]


def words_of(command, source, output):
    name, *flags = command.split()
    return [name, source, *flags, *["-o", output] * (command in WRITERS), *["--", "true"] * (name == "reduce")]


def launch(*arguments, limit=None, **streams):
    def restrict():
        if limit:
            resource.setrlimit(limit[0], (limit[1], limit[1]))

    command = [sys.executable, "-B", "-m", "spirvane", *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Its threads reserve much address space.
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, preexec_fn=restrict, env=environment, **streams)


@pytest.fixture
def shader(tmp_path):
    (tmp_path / "shader.spv").write_bytes(SHADER)
    return tmp_path / "shader.spv"


@pytest.mark.parametrize("command", WRITERS)
def test_a_write_that_fails_midway_leaves_the_input_whole(command, shader):
    done = launch(*words_of(command, shader, shader), limit=(resource.RLIMIT_FSIZE, 100))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert "error: File too large" in done.stderr
    assert list(shader.parent.iterdir()) == [shader]
    assert shader.read_bytes() == SHADER


@pytest.mark.parametrize("command", WRITERS)
def test_an_interrupted_write_leaves_the_input_whole(command, shader):
    with mock.patch("os.replace", side_effect=KeyboardInterrupt):
        assert spirvane_command(*words_of(command, shader, shader)).status == 130
    assert list(shader.parent.iterdir()) == [shader]
    assert shader.read_bytes() == SHADER


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.parametrize("command", ["dis", "cfg", "reflect", "val --format json"])
def test_a_full_standard_output(command, shader):
    with open("/dev/full", "wb") as full:
        done = launch(*command.split(), shader, stdout=full)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert "No space left" in done.stderr


@pytest.mark.parametrize("command", ["dis", "cfg", "reflect", "val --format json", "--help"])
def test_a_closed_pipe_ends_quietly(command, shader):
    reading, writing = os.pipe()
    os.close(reading)
    done = launch(*command.split(), shader, stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize("command", READERS)
def test_a_file_past_the_limit_is_refused_unread(command, shader):
    os.truncate(shader, MAX_FILE_BYTES + 4)
    done = spirvane_command(*words_of(command, shader, shader.with_name("out.spv")))
    assert done.status == 1
    assert "shader.spv: error: unsupported: a file this large" in done.errors


@pytest.mark.parametrize("command", READERS)
def test_a_huge_id_bound_needs_no_memory(command, shader):
    shader.write_bytes(SHADER[:12] + b"\xff\xff\xff\xff" + SHADER[16:])
    done = launch(*words_of(command, shader, shader.with_name("out.spv")), limit=(resource.RLIMIT_AS, 1 << 30))
    assert done.returncode == (command not in ("as", "dis", "cfg"))
    assert ("error[limit]" in done.stderr) == bool(done.returncode), done.stderr


def test_running_out_of_memory_is_a_message(shader):
    with mock.patch("spirvane.cli.validate.read_source", side_effect=MemoryError):
        done = spirvane_command("val", shader, shader)
    assert done.status == 1
    assert done.errors.count("shader.spv: error: out of memory") == 2
    with mock.patch("spirvane.cli.link.read_source", side_effect=MemoryError):
        assert spirvane_command("link", shader) == (1, b"", "spirvane: error: out of memory\n")


def test_a_worker_that_dies_is_a_message():
    with pytest.raises(spirvane.SpirvError, match="a worker process was killed"):
        Batch(["a.spv", "b.spv"]).run(kill_this_process, 2, "done")


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("command", ["dis", "opt -O", "wgsl", "fuzz --seed 1 --count 5", "cfg"])
def test_a_bad_file_does_not_stop_a_batch(command, jobs, tmp_path):
    (tmp_path / "in").mkdir()
    for name, data in [("a.spv", b""), ("b.spv", SHADER[:14]), ("ünï côde.spv", SHADER)]:
        (tmp_path / "in" / name).write_bytes(data)
    (tmp_path / "in/c.spv").symlink_to("nowhere")
    done = spirvane_command(*command.split(), tmp_path / "in", "-o", tmp_path / "out", "--jobs", jobs)
    assert done.status == 1
    assert "1 of 4 files" in done.errors
    assert {path.name.partition(".")[0] for path in (tmp_path / "out").iterdir()} == {"ünï côde"}


THREADS = """
import gc, sys, spirvane
from concurrent.futures import ThreadPoolExecutor
text = sys.stdin.read()
def work(_):
    binary = spirvane.assemble(text, target_env="spv1.3")
    return (
        spirvane.disassemble(binary), spirvane.validate(binary, target_env="vulkan1.1"), spirvane.optimize(binary),
        spirvane.to_wgsl(binary).source, spirvane.fuzz(binary, seed=3, count=20).binary, spirvane.link([binary]),
        bytes(spirvane.run(binary, buffers={(0, 0): bytes([5, 0, 0, 0])}).buffers[0, 0]),
    )
sys.setswitchinterval(1e-5)
with ThreadPoolExecutor(6) as pool:
    assert list(pool.map(work, range(6))) == [work(0)] * 6
assert gc.isenabled()
"""


def test_threads_that_race_to_load_and_fill_the_tables():
    done = subprocess.run([sys.executable, "-c", THREADS], input=extremes.loops(3), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

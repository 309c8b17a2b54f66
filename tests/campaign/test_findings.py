"""Planted bugs are found, shrunk and told apart."""

import re
import sys
from unittest import mock

import pytest

import spirvane
from spirvane.campaign import tasks
from spirvane.campaign.records import Plan, Settings
from spirvane.campaign.signatures import signature
from spirvane.campaign.subjects import PREPARE, read_subject
from spirvane.cli.main import version_line
from spirvane.command_lines import join_command, split_command
from support import devices
from support.commands import spirvane_command
from support.hunting import add_shader, findings, hunt, planted
from support.running import glsl
from support.system import IS_WINDOWS, IS_WINE, python_line


def test_a_campaign_with_planted_bugs(tmp_path):
    targets = ["--target", planted("abort,error,invalid"), "--target", planted("weights,volatile")]
    assert hunt(tmp_path, *targets, "--variants", 10, "--seed", 42).status == 1
    found = findings(tmp_path)
    crashes = sorted(each["signature"] for each in found if each["kind"] == "crash")
    assert crashes[0] == "exit status 1: error: cannot flatten block N at word N"
    ending = "exit status 3|killed by exception 0xc0000409" if IS_WINDOWS else r"killed by signal 6 \(Abort.*\)"
    (aborted,) = crashes[1:]
    assert re.fullmatch(f"({ending}): inline.cpp:12: assertion failed for %ID in input.spv <script>", aborted)
    assert sum(each["kind"] == "invalid-output" for each in found) == 1
    wrong = [each["signature"] for each in found if each["kind"] == "wrong-result"]
    assert {"set-branch-weights", "set-memory-access"} <= set(wrong)
    assert all(1 <= len(each["transformations"]) <= 5 and each["count"] >= 1 for each in found)

    for each in found:
        folder = tmp_path / "out" / each["folder"]
        records = spirvane.load_transformations((folder / "transformations.json").read_text())
        assert (
            spirvane.replay((folder / "original.spv").read_bytes(), records).binary
            == (folder / "variant.spv").read_bytes()
        )
        reduced = spirvane.assemble((folder / "reduced.spvasm").read_text(), target_env=None)
        assert len(reduced) < (folder / "variant.spv").stat().st_size
        script = (folder / "shader.amber").read_text()
        assert "RUN pipeline 1 1 1" in script and ("EXPECT set0_binding0" in script) == (each["kind"] == "wrong-result")
    again = spirvane_command(*split_command((folder / "reproduce.txt").read_text().strip())[1:])
    assert again.status == 1 and "still fails" in again.text

    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert "<ins>+" in page and "<th>Expected</th>" in page and "http" not in page

    assert spirvane_command("hunt", "--recheck", tmp_path / "out", *targets).text.count("still fails") == len(found)
    mended = spirvane_command("hunt", "--recheck", tmp_path / "out", "--target", planted("none"))
    assert mended.status == 0 and mended.text.count(": fixed") == len(found)


def test_a_correct_target_gives_no_finding(tmp_path):
    count = 2000 if "compiled" in version_line() else 40
    done = hunt(tmp_path, "--target", planted("none") if IS_WINDOWS else "cmd:cp {input} {output}", "--variants", count)
    assert done.status == 0 and findings(tmp_path) == []
    assert int(re.search(r"(\d+) passed", done.text)[1]) >= 0.99 * count  # Nested loops can pass the step limit.


def test_the_built_in_suite_on_our_optimizer(tmp_path):
    done = spirvane_command("hunt", "--variants", 22, "--out", tmp_path)
    assert (done.status, done.errors) == (0, "") and "self: 22 passed" in done.text


@pytest.mark.parametrize("target", ["vulkan", "webgpu", "naga"])
def test_devices(target, tmp_path, monkeypatch):
    for name, value in devices.environment().items():
        monkeypatch.setenv(name, value)
    add_shader(tmp_path / "suite")
    fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(gl_FragCoord.xy, 3, 4); }"
    (tmp_path / "suite/ramp.spv").write_bytes(glsl(fragment, "frag"))
    done = hunt(tmp_path, "--target", target, "--variants", 0)
    assert (done.status, done.errors) == (0, "")


def test_a_users_runner(tmp_path):
    runner = f"exec:{join_command([sys.executable])} -m spirvane run {{input}} --inputs {{inputs}} -o {{results}}"
    assert ": 2 passed" in hunt(tmp_path, "--target", runner, "--variants", 2).text


def test_a_runner_that_draws_the_wrong_image(tmp_path):
    fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 0, 1); }"
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite/<b>red.spv").write_bytes(glsl(fragment, "frag"))
    (tmp_path / "green.json").write_text(f'{{"outputs": {{"0": {[[[0.0, 1.0, 0.0, 1.0]] * 8] * 8}}}}}')
    copy = python_line("-c", "import shutil, sys; shutil.copy(sys.argv[1], sys.argv[3])", tmp_path / "green.json")
    runner = f"exec:{copy} {{input}} {{results}}"
    assert hunt(tmp_path, "--target", runner).status == 1
    (found,) = findings(tmp_path)
    assert (found["kind"], found["transformations"]) == ("wrong-result", [])
    page = (tmp_path / "out/report.html").read_text()
    assert page.count("data:image/png") == 3 and "&lt;b&gt;red" in page and "<b>red" not in page
    assert (
        "EXPECT color0 IDX 16 EQ 1.0 0.0 0.0 1.0" in (tmp_path / "out" / found["folder"] / "shader.amber").read_text()
    )


@pytest.mark.skipif(IS_WINE or sys.platform == "darwin", reason="Wine and macOS enforce no limit on memory")
def test_a_target_that_hoards_memory_is_stopped(tmp_path):
    hunt(tmp_path, "--target", planted("hoard"), "--memory", 500)
    assert ["MemoryError" in each["signature"] for each in findings(tmp_path)] == [True]


def examine(tmp_path, bugs, change, **settings):
    """The outcomes of the suite's shader, with its text changed."""
    path = add_shader(tmp_path) / "divide.spvasm"
    subject = PREPARE.run(read_subject("divide", str(path), None))
    binary = spirvane.assemble(path.read_text().replace(*change), target_env="spv1.0")
    plan = Plan(Settings(**settings), subject, (planted(bugs),))
    return [(each.target == "spirvane", each.kind) for each in tasks.RECHECK.run(plan, binary, False)]


def test_who_is_blamed(tmp_path):
    hinted = ("%void None", "%void Inline")
    assert examine(tmp_path, "abort", hinted) == [(False, "crash")]
    assert examine(tmp_path, "flaky", hinted) == [(False, "flaky")]
    assert examine(tmp_path, "hang", hinted, timeout=0.5) == [(False, "timeout")]
    assert examine(tmp_path, "none", ("OpIAdd", "OpISub")) == [(False, "inconclusive"), (True, "wrong-result")]
    assert examine(tmp_path, "none", ("OpIAdd", "OpFAdd")) == [(False, "inconclusive"), (True, "invalid-output")]
    with mock.patch("spirvane.campaign.trial.differences", side_effect=KeyError(3)):
        assert examine(tmp_path, "none", hinted) == [(False, "inconclusive"), (True, "crash")]


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("exit status 1\nerror: line 12: ID '7[%x]' is 0x3f", "exit status 1: error: line N: ID '%ID' is N"),
        (
            "thread panicked at src/a/b.rs:10:5:\nindex 3 of 2\nnote: x",
            "thread panicked at src/a/b.rs:10:N: index N of N",
        ),
        ("killed by signal 11\nwarning: line 3: failed to inline", "killed by signal 11"),
        ('Traceback:\n File "/a/b.py", line 3, in f\n x = y[3]\nKeyError: 3', "KeyError: N in f of b.py"),
        ("Validation Error\nCaused by:\n In create\n  Local [5] is invalid", "Local [N] is invalid"),
    ],
)
def test_signatures_leave_out_what_varies(log, expected):
    assert signature(log) == expected

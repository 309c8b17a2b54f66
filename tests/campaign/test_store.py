"""Campaigns are resumed, spread over a cluster, and read after an upgrade."""

import os
import random
import shutil
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import spirvane
from spirvane.campaign.hunt import Hunt
from spirvane.campaign.records import Case, Outcome, Recipe, Settings, Subject
from spirvane.campaign.store import open_store
from spirvane.campaign.subjects import PREPARE, read_subject
from spirvane.campaign.trial import trial_of
from spirvane.campaign.workers import Task, Workers, local_workers
from spirvane.fuzzer.records import Transformation
from support.commands import spirvane_command
from support.hunting import add_shader, findings, hunt, planted
from support.running import glsl
from support.system import IS_WINDOWS, Stoppable

FLAGS = ["--target", planted("error"), "--seed", "42", "--variants", "16"]


def runs(folder):
    try:
        with closing(sqlite3.connect(f"file:{folder}/out/campaign.sqlite?mode=ro", uri=True)) as store:
            return store.execute("SELECT variant, kind, signature FROM runs ORDER BY 1").fetchall()
    except sqlite3.OperationalError:
        return []


def wait_for_runs(folder, count):
    deadline = time.monotonic() + 300
    while len(runs(folder)) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    assert hunt(folder, *FLAGS, "--jobs", 1).status == 1
    return runs(folder), findings(folder)


def test_ctrl_c_and_a_kill_lose_nothing(undisturbed, tmp_path):
    for count, how in ((3, "interrupt"), (8, "kill")):
        with Stoppable("hunt", add_shader(tmp_path / "suite"), "-o", tmp_path / "out", *FLAGS) as process:
            wait_for_runs(tmp_path, count)
            assert (process.stop(how), b"") == (process.wait(), process.stderr.read())
        assert (tmp_path / "out/report.html").exists()
    hunt(tmp_path, *FLAGS)
    assert (runs(tmp_path), findings(tmp_path)) == undisturbed


def test_a_cluster_that_loses_a_worker_finds_the_same(undisturbed, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        victim = cluster.workers[0].process.process
        kill = getattr(signal, "SIGKILL", signal.SIGTERM)
        killer = threading.Thread(target=lambda: (wait_for_runs(tmp_path, 5), os.kill(victim.pid, kill)))
        killer.start()
        hunt(tmp_path, *FLAGS, "--scheduler", cluster.scheduler_address)
        killer.join()
        assert abs(victim.exitcode) == kill
    assert (runs(tmp_path), findings(tmp_path)) == undisturbed


def test_a_campaign_can_grow_but_not_change(tmp_path):
    assert "in 2 variants" in hunt(tmp_path, "--variants", 2, "--seed", 5).text
    assert "in 3 variants" in hunt(tmp_path, "--variants", 3).text
    assert "other seed (5)" in hunt(tmp_path, "--seed", 6).errors
    add_shader(tmp_path / "suite", "more")
    assert "other shaders" in hunt(tmp_path).errors


def test_shaders_are_set_aside_with_their_reasons(tmp_path):
    suite = add_shader(add_shader(tmp_path / "suite"), "zero", "%c0")
    (suite / "empty.spv").write_bytes(b"")
    inputs = suite / "divide.inputs.json"
    inputs.write_bytes(b"\xef\xbb\xbf\r\n" + inputs.read_bytes() + b"\r\n")
    done = hunt(tmp_path, "--variants", 1)
    assert done.status == 0
    assert [line.split(": set aside: ")[0] for line in done.errors.splitlines()] == ["empty.spv", "zero.spvasm"]


def test_only_given_inputs_may_take_long(tmp_path):
    body = "for (int i = 0; i < 1100000; i++) sum += i;"
    (tmp_path / "long.spv").write_bytes(glsl(f"layout(binding = 0) buffer B {{ int sum; }}; void main() {{ {body} }}"))
    assert PREPARE.run(read_subject("long", str(tmp_path / "long.spv"), None)).set_aside.startswith("step-limit")
    (tmp_path / "long.inputs.json").write_text('{"values": {"sum": 0}}')
    assert PREPARE.run(read_subject("long", str(tmp_path / "long.spv"), None)).set_aside == ""


@pytest.mark.parametrize(
    ("target", "message"),
    [("vulcan", "no target 'vulcan'"), ("cmd:cat", "needs {input}"), ("cmd:no-such-tool {input}", "cannot find")],
)
def test_a_wrong_target_starts_no_campaign(target, message, tmp_path):
    done = hunt(tmp_path, "--target", target)
    assert done.status == 2 and message in done.errors
    assert hunt(tmp_path, "--variants", 0).status == 0


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_campaign_opens_whole_and_goes_on(version, tmp_path):
    shutil.copytree(Path(__file__).with_name(f"campaign-{version}"), tmp_path, dirs_exist_ok=True)
    before = findings(tmp_path)
    (tmp_path / "out/findings.json").unlink()
    assert hunt(tmp_path, "--variants", 0).status == 1
    assert findings(tmp_path) == before != []
    if IS_WINDOWS:
        pytest.skip("it opens, but its target needs sh")
    recheck = spirvane_command("hunt", "--recheck", tmp_path / "out", "--target", before[0]["target"])
    assert "still fails" in recheck.text
    done = runs(tmp_path)
    hunt(tmp_path, "--variants", len(done) + 1, "--target", before[0]["target"], "--jobs", 1)
    assert runs(tmp_path)[: len(done)] == done and len(runs(tmp_path)) == len(done) + 2


class Dawdlers(Workers):
    """They make up results from the plans alone, and take any time to."""

    largest_batch = 0

    def submit_batch(self, task, plans):
        self.largest_batch = max(self.largest_batch, len(plans))
        return self._executor.submit(lambda: [self.make_up(plan) for plan in plans])

    def submit(self, task, plan, failure):
        return self._executor.submit(self.make_up, plan, failure)

    def make_up(self, plan, failure=None):
        time.sleep(random.random() / 500)
        chance = random.Random(repr((plan.seed, plan.recipe)))
        if failure:
            outcome = replace(failure, signature=f"--pass: {chance.randrange(9)}")
            record = Transformation(chance.choice(["split-block", "add-dead-block"]), {})
            return Case(outcome, b"", spirvane.dump_transformations([record]), 1, False)
        is_wrong = plan.seed is not None and chance.random() < 0.2
        return [Outcome("self", "wrong-result", "--pass") if is_wrong else Outcome("self", "passed")]


def test_steering_depends_on_neither_workers_nor_stops_nor_batches(tmp_path):
    def rows(folder, jobs, *stops, batch_seconds=0):
        for variants in stops:
            with open_store(tmp_path / folder) as store, ThreadPoolExecutor(jobs) as pool:
                store._query("PRAGMA synchronous = OFF")
                if store.beginning() is None:
                    store.begin(Settings(), "", [Subject(name, b"") for name in "abc"])
                workers = Dawdlers(pool, lambda: jobs, batch_seconds)
                Hunt(store, Settings(), workers, lambda _: None).run(variants, None)
                assert (workers.largest_batch > 1) == bool(batch_seconds)
                found = [(store.recipe(variant), store.failures(variant)) for variant in range(variants)]
        return found

    alone = rows("alone", 1, 250)
    assert alone == rows("many", 90, 70, 130, 250) == rows("batched", 2, 101, 250, batch_seconds=1e6)
    assert sum(bool(recipe.favored) for recipe, _ in alone) > 20


def test_resuming_fills_the_gaps_and_reads_only_failures(tmp_path):
    passed = [Outcome("self", "passed")]
    with open_store(tmp_path) as store, ThreadPoolExecutor(1) as pool:
        store.begin(Settings(), "", [Subject("a", b"")])
        assert store.first_untried() == 0
        store.add_runs((variant, Recipe(0), passed) for variant in range(-1, 5000) if variant not in (4990, 4995))
        queries = []
        store._connection.set_trace_callback(queries.append)
        Hunt(store, Settings(), Dawdlers(pool, lambda: 1), lambda _: None).run(0, None)
        assert store.first_untried() == 5000 and len(queries) < 200


def test_what_ends_the_process_of_a_batch_is_blamed_alone():
    task = Task(eval, lambda log, line: log)
    with local_workers(1) as workers:
        assert workers.submit_batch(task, ["1", "2"]).result() == [1, 2]
        assert workers.submit_batch(task, ["1", "__import__('os')._exit(7)", "3"]).result() == [1, "exit status 7", 3]


def test_a_batch_that_is_stopped_starts_no_more_processes(tmp_path):
    log = tmp_path / "log"
    line = f"open({str(log)!r}, 'a').write('.') and __import__('time').sleep(600)"
    with local_workers(1) as workers:
        future = workers.submit_batch(Task(eval, lambda *_: None), [line, line])
        while not log.exists():
            time.sleep(0.01)
    assert future.result(60) == []


def test_a_large_suite_runs_each_original_once_while_there_is_room(tmp_path, monkeypatch):
    subject = PREPARE.run(read_subject("divide", str(add_shader(tmp_path) / "divide.spvasm"), None))
    suite = [replace(subject, name=str(number)) for number in range(100)]
    first = [trial_of(Settings(), each) for each in suite]
    assert first == [trial_of(Settings(), each) for each in suite]
    monkeypatch.setattr("spirvane.campaign.trial._KEPT_BYTES", 50 * first[0].weight)
    trial_of(Settings(), replace(subject, name="one too many"))
    assert trial_of(Settings(), suite[0]) is not first[0]


def test_a_newer_or_damaged_store_is_refused(tmp_path):
    (tmp_path / "out").mkdir()
    with closing(sqlite3.connect(tmp_path / "out/campaign.sqlite")) as store:
        store.execute("PRAGMA user_version = 99")
    assert "has version 99" in hunt(tmp_path).errors
    (tmp_path / "out/campaign.sqlite").write_text("not a database, but long enough to have a header")
    assert "cannot use" in hunt(tmp_path).errors

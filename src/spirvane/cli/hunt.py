"""spirvane hunt"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from spirvane.campaign import subjects, tasks
from spirvane.campaign.folders import folder_name, read_findings, targets_of, write_findings
from spirvane.campaign.hunt import Hunt
from spirvane.campaign.keeping import Keeper
from spirvane.campaign.records import JUDGES, PASSED, PROVE, Plan, Settings
from spirvane.campaign.report import write_report
from spirvane.campaign.store import FILE_NAME, Store, open_store
from spirvane.campaign.targets import programs_among, target_flags
from spirvane.campaign.workers import NoWorkers, Workers, cluster_workers, local_workers
from spirvane.cli import flags
from spirvane.cli.batch import Batch, Task
from spirvane.cli.main import REFUSED, SUCCESS
from spirvane.cli.stopping import termination_as_interrupt
from spirvane.cli.streams import progress_console
from spirvane.command_lines import join_command
from spirvane.errors import UsageError
from spirvane.files import is_within
from spirvane.terminal import printable

_USUAL_VARIANTS = 100
_TARGETS = """self (the default) or spirv-opt, each with an optional :FLAGS or :random; spirv-cross, interpreter,
vulkan[:DEVICE], webgpu, naga, 'cmd:PROGRAM ARGS {input} {output}' or 'exec:PROGRAM ARGS {input} {inputs} {results}';
may be repeated"""


def _amount(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"expected a number above 0 and below a million, found {text!r}")
    return float(text)


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("hunt")
    add = parser.add_argument
    add("suite", nargs="*", metavar="SUITE", help="shaders or folders of them; by default, the built-in set")
    add("-o", "--out", default="hunt", type=Path, metavar="DIR", help="where to keep the campaign (default: hunt)")
    add("--target", dest="targets", action="append", metavar="T", help=_TARGETS)
    add("--variants", type=flags.whole, metavar="N", help=f"stop at N variants in all (default: {_USUAL_VARIANTS})")
    add("--minutes", type=_amount, metavar="M", help="stop at M minutes in all")
    add("--seed", type=int, metavar="S", help=f"default {Settings.seed}")
    flags.add_target_env(parser, "by default, the first Vulkan that takes each shader")
    add("--timeout", type=_amount, metavar="SECONDS", help=f"for one run of a target (default: {Settings.timeout})")
    add("--memory", type=flags.positive, metavar="MIB", help=f"for a target (default: {Settings.memory})")
    add("--tolerance", type=_amount, metavar="T", help=f"where floats may round (default: {Settings.tolerance})")
    add("--exact", action="store_true", default=None, help="use no transformation that may change how floats round")
    add("--judge", choices=JUDGES, help="run a tool's output (the default), or also prove it for all inputs")
    add("--proof-timeout", type=_amount, metavar="SECONDS", help=f"for one proof (default: {Settings.proof_timeout})")
    where = parser.add_mutually_exclusive_group().add_argument
    where("-j", "--jobs", type=flags.positive, metavar="N", help="use N workers (default: one for each core)")
    where("--scheduler", metavar="ADDRESS", help="use the workers of this Dask cluster")
    add("--recheck", type=Path, metavar="DIR", help="instead, run a campaign's findings, or one finding, again")
    return parser


def main(arguments: list[str]) -> int:
    parser = new_parser()
    options = parser.parse_intermixed_args(arguments)
    options.targets = options.targets and tuple(dict.fromkeys(options.targets))
    given = {each.name: value for each in fields(Settings) if (value := getattr(options, each.name)) is not None}
    if options.recheck:
        if options.suite or options.variants or options.minutes or given.keys() & {"seed", "exact", "target_env"}:
            parser.error("--recheck makes no variants, so it takes no suite and no flag that chooses them")
    elif options.variants is None and options.minutes is None:
        options.variants = _USUAL_VARIANTS
    count = options.jobs or os.cpu_count() or 1
    pool = cluster_workers(options.scheduler) if options.scheduler else local_workers(count)
    with termination_as_interrupt(), pool as workers:
        return _recheck(options.recheck, given, workers) if options.recheck else _hunt(options, given, workers)


def _hunt(options: argparse.Namespace, given: dict[str, Any], workers: Workers) -> int:
    suite = _find_suite(options.suite, options.out)
    with open_store(options.out) as store:
        settings = _settings(store, given)
        if "targets" not in given and programs_among(settings.targets):
            workers = NoWorkers(f"the campaign there starts programs; {_permission(settings.targets)}")
        _begin(store, suite, settings, workers)
        try:
            with _progress(options.variants) as on_progress:
                Hunt(store, settings, workers, on_progress).run(
                    options.variants, options.minutes and options.minutes * 60
                )
        finally:
            findings, keeper = store.findings(), Keeper(options.out, store)
            write_findings(keeper, settings, findings)
            write_report(keeper, settings, store, findings)
            for old, new in keeper.moved:
                print(f"{old}: note: it is written anew, and what it held is now in {new.name}", file=sys.stderr)
        for shader, target, reason in store.unused():
            print(printable(f"{shader}: set aside{f' on {target}' if target else ''}: {reason}"), file=sys.stderr)
        if not findings and not store.variant_count() and options.variants != 0:
            raise UsageError("no shader of the suite can be used on any target")
        for finding in findings:
            outcome = finding.case.outcome
            print(printable(f"{outcome.target}: {outcome.kind}, {finding.count} seen: {outcome.signature}"))
            print(f"    {options.out / folder_name(finding)}")
        verdicts = store.verdicts()
        for target, counts in store.tally().items():
            proofs = f" (proofs: {_listed(verdicts[target])})" if target in verdicts else ""
            print(printable(f"{target}: {_listed(counts)}{proofs}"))
        print(f"findings: {len(findings)} in {store.variant_count()} variants; see {options.out / 'report.html'}")
    return REFUSED if findings else SUCCESS


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _find_suite(paths: list[str], out: Path) -> list[Task]:
    """Without the campaign's own findings, if its folder lies in the suite's."""
    for name in () if (out / FILE_NAME).exists() else ("report.html", "findings.json"):
        if os.path.lexists(out / name):
            raise UsageError(f"{out / name} is not a campaign's, and would be overwritten; give another --out")
    found = Batch(paths, stays_inside=True).tasks if paths else []
    is_resumed = (out / FILE_NAME).exists()
    return [task for task in found if not (is_resumed and task.folder and is_within(task.path, out / "findings"))]


def _permission(targets: tuple[str, ...]) -> str:
    return f"if you trust it, add {printable(join_command(target_flags(targets)))}"


def _settings(store: Store, given: dict[str, Any]) -> Settings:
    """Those of the campaign to resume, if there is one, which the command line must then suit."""
    beginning = store.beginning()
    settings = Settings(**given) if beginning is None else beginning[0]
    if "proof_timeout" in given and settings.judge != PROVE:
        raise UsageError("--proof-timeout is for --judge prove")
    for name, value in given.items():
        if value != (was := getattr(settings, name)):
            raise UsageError(f"the campaign there began with other {name} ({was}); keep to that, or give another --out")
    return settings


def _begin(store: Store, found: list[Task], settings: Settings, workers: Workers) -> None:
    """Start a campaign, or check that the suite is that of the one to resume. With no suite, that has its own."""
    beginning, built_in = store.beginning(), [Task(path, name) for name, path in subjects.built_in_files()]
    chosen = found or (built_in if beginning is None else [])
    suite = [subjects.read_subject(task.relative, task.path, settings.target_env, task.folder) for task in chosen]
    digest = subjects.digest(suite) if found else ""
    if beginning is not None and found and digest != beginning[1]:
        raise UsageError("the campaign there began with other shaders; name none to keep those, or give another --out")
    if not isinstance(workers, NoWorkers):
        workers.submit(tasks.START, settings).result()
    if beginning is None:
        prepared = [workers.submit(subjects.PREPARE, subject, settings) for subject in suite]
        with _bar() as progress:
            ready = [future.result() for future in progress.track(prepared, description="making inputs")]
        store.begin(settings, digest, ready)


def _bar() -> Progress:
    columns = (BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    console = progress_console()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def _progress(variants: int | None) -> Iterator[Callable[[Hunt], None]]:
    with _bar() as progress:
        bar = progress.add_task("trying the originals", total=variants)

        def show(hunt: Hunt) -> None:
            text = f"{hunt.tried} variants, {hunt.failures} failures, {len(hunt.findings)} findings"
            progress.update(bar, completed=hunt.tried, description=text)

        yield show


def _recheck(folder: Path, given: dict[str, Any], workers: Workers) -> int:
    """With --target, on each finding's own if that is among them, and otherwise on those in its place."""
    findings, futures, failing = read_findings(folder), [], 0
    for finding in findings:
        own = targets_of(finding.failure, finding.settings)
        named = given.get("targets", own)
        settings = replace(finding.settings, **{**given, "targets": own if set(own) <= set(named) else named})
        if "targets" not in given and programs_among(settings.targets):
            print(f"{finding.folder}: not run, because it starts a program; {_permission(settings.targets)}")
            failing += 1
        else:
            plan = Plan(settings, finding.subject, settings.targets)
            case = (finding.binary, finding.may_round, finding.failure.inputs, finding.failure.passes)
            futures.append((finding, workers.submit(tasks.RECHECK, plan, *case)))
    for finding, future in futures:
        outcomes = sorted(future.result(), key=lambda outcome: (outcome.is_failure, outcome.kind != PASSED))
        worst = outcomes[-1]
        failing += worst.kind != PASSED
        if worst.is_failure:
            is_same = replace(worst, target=finding.failure.target).repeats(finding.failure)
            print(f"{finding.folder}: {'still fails' if is_same else 'fails in another way'}: {worst.kind}")
            print("\n".join(f"    {printable(line)}" for line in worst.log.splitlines() if line))
        else:
            print(f"{finding.folder}: {'fixed' if worst.kind == PASSED else worst.kind}")
    print(f"{len(findings) - failing} of {len(findings)} findings are fixed")
    return REFUSED if failing else SUCCESS

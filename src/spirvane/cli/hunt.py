"""spirvane hunt"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from spirvane.campaign import subjects, tasks
from spirvane.campaign.folders import folder_name, read_findings, write_findings
from spirvane.campaign.hunt import Hunt
from spirvane.campaign.records import OURS, PASSED, Plan, Settings
from spirvane.campaign.report import write_report
from spirvane.campaign.store import Store, open_store
from spirvane.campaign.workers import Workers, cluster_workers, local_workers
from spirvane.cli import flags
from spirvane.cli.batch import Batch
from spirvane.cli.main import REFUSED, SUCCESS
from spirvane.errors import UsageError
from spirvane.tools.reflect.report import printable

_USUAL_VARIANTS = 100
_TARGETS = """self (the default), spirv-opt, vulkan[:DEVICE], webgpu, naga, 'cmd:PROGRAM ARGS {input} {output}' or
'exec:PROGRAM ARGS {input} {inputs} {results}'; may be repeated"""


def _amount(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"expected a number above 0 and below a million, found {text!r}")
    return float(text)


def _new_parser() -> argparse.ArgumentParser:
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
    where = parser.add_mutually_exclusive_group().add_argument
    where("-j", "--jobs", type=flags.positive, metavar="N", help="use N workers (default: one for each core)")
    where("--scheduler", metavar="ADDRESS", help="use the workers of this Dask cluster")
    add("--recheck", type=Path, metavar="DIR", help="instead, run a campaign's findings, or one finding, again")
    return parser


def main(arguments: list[str]) -> int:
    parser = _new_parser()
    options = parser.parse_intermixed_args(arguments)
    options.targets = options.targets and tuple(dict.fromkeys(options.targets))
    given = {each.name: value for each in fields(Settings) if (value := getattr(options, each.name)) is not None}
    if options.recheck:
        if options.suite or options.variants or options.minutes or given.keys() & {"seed", "exact", "target_env"}:
            parser.error("--recheck makes no variants, so it takes no suite and no flag that chooses them")
    elif options.variants is None and options.minutes is None:
        options.variants = _USUAL_VARIANTS
    count = options.jobs or os.cpu_count() or 1
    with cluster_workers(options.scheduler) if options.scheduler else local_workers(count) as workers:
        return _recheck(options.recheck, given, workers) if options.recheck else _hunt(options, given, workers)


def _hunt(options: argparse.Namespace, given: dict[str, Any], workers: Workers) -> int:
    files = [(task.relative, task.path) for task in Batch(options.suite).tasks] if options.suite else []
    with open_store(options.out) as store:
        settings = _begin(store, files, given, workers)
        try:
            with _progress(options.variants) as on_progress:
                Hunt(store, settings, workers, on_progress).run(
                    options.variants, options.minutes and options.minutes * 60
                )
        finally:
            findings = store.findings()
            write_findings(options.out, settings, findings)
            write_report(options.out, settings, store, findings)
        for shader, target, reason in store.unused():
            print(printable(f"{shader}: set aside{f' on {target}' if target else ''}: {reason}"), file=sys.stderr)
        if not findings and not store.variant_count() and options.variants != 0:
            raise UsageError("no shader of the suite can be used on any target")
        for finding in findings:
            outcome = finding.case.outcome
            print(printable(f"{outcome.target}: {outcome.kind}, {finding.count} seen: {outcome.signature}"))
            print(f"    {options.out / folder_name(finding)}")
        for target, counts in store.tally().items():
            print(printable(f"{target}: {', '.join(f'{count} {kind}' for kind, count in counts.items())}"))
        print(f"findings: {len(findings)} in {store.variant_count()} variants; see {options.out / 'report.html'}")
    return REFUSED if findings else SUCCESS


def _begin(store: Store, files: list[tuple[str, str]], given: dict[str, Any], workers: Workers) -> Settings:
    """Start a campaign, or check that the command line suits the one to resume."""
    beginning = store.beginning()
    settings = Settings(**given) if beginning is None else beginning[0]
    suite = [subjects.read_subject(*file, settings.target_env) for file in files or subjects.built_in_files()]
    digest = subjects.digest(suite) if files else ""
    if beginning is not None:
        changed = [name for name, value in given.items() if value != getattr(settings, name)]
        for name in changed + ["shaders"] * (digest != beginning[1]):
            was = f" ({getattr(settings, name)})" if name in changed else ""
            raise UsageError(f"the campaign there began with other {name}{was}; keep to that, or give another --out")
    workers.submit(tasks.START, settings).result()
    if beginning is None:
        prepared = [workers.submit(subjects.PREPARE, subject) for subject in suite]
        store.begin(settings, digest, [future.result() for future in prepared])
    return settings


@contextmanager
def _progress(variants: int | None) -> Iterator[Callable[[Hunt], None]]:
    columns = (BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("trying the originals", total=variants)

        def show(hunt: Hunt) -> None:
            text = f"{hunt.tried} variants, {hunt.failures} failures, {len(hunt.groups)} findings"
            progress.update(bar, completed=hunt.tried, description=text)

        yield show


def _recheck(folder: Path, given: dict[str, Any], workers: Workers) -> int:
    """With --target, on that in place of each finding's own."""
    findings, futures, failing = read_findings(folder), [], 0
    for finding in findings:
        own = finding.settings.targets if finding.failure.target == OURS else (finding.failure.target,)
        settings = replace(finding.settings, **{"targets": own, **given})
        plan = Plan(settings, finding.subject, settings.targets)
        futures.append(workers.submit(tasks.RECHECK, plan, finding.binary, finding.may_round))
    for finding, future in zip(findings, futures, strict=True):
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

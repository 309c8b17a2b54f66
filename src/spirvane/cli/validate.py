"""spirvane val"""

from __future__ import annotations

import sys
from functools import partial

from spirvane.cli.batch import Batch, Outcome, Task
from spirvane.cli.main import NOT_JUDGED
from spirvane.collector import PausedCollector
from spirvane.errors import CannotJudge, Diagnostic
from spirvane.files import write_file
from spirvane.formats.source import read_source
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT, find_environment
from spirvane.validator.driver import check_binary
from spirvane.validator.newer import unknown_extensions
from spirvane.validator.options import DESCRIPTOR_LAYOUTS, LIMITS, SWITCHES, Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser


def new_parser() -> ArgumentParser:
    from spirvane.cli import flags

    parser = flags.new_parser("val")
    flags.add_inputs(parser)
    flags.add_target_env(parser)
    flags.add_format(parser)
    parser.add_argument(
        "--max-errors", type=flags.positive, default=0, metavar="N", help="show only the first N errors of each file"
    )
    for name, text in SWITCHES.items():
        parser.add_argument("--" + name.replace("_", "-"), action="store_true", help=text)
    for name, (limit, what) in LIMITS.items():
        text = f"allow this many {what} (default: {limit})"
        parser.add_argument("--" + name.replace("_", "-"), type=flags.whole, default=limit, metavar="N", help=text)
    for name, what in DESCRIPTOR_LAYOUTS.items():
        text = f"check descriptor heaps with this size and alignment for {what}"
        parser.add_argument("--" + name.replace("_", "-"), type=_descriptor_layout, metavar="SIZE:ALIGN", help=text)
    return parser


def main(arguments: list[str]) -> int:
    if not any(argument.startswith("-") for argument in arguments):  # A parser takes longer than a small module.
        return _check(arguments, {})
    options = new_parser().parse_intermixed_args(arguments)

    rules: dict[str, object] = {name: getattr(options, name) for name in [*SWITCHES, *LIMITS, *DESCRIPTOR_LAYOUTS]}
    return _check(options.inputs, rules, options.target_env, options.max_errors, options.jobs, options.format)


def _descriptor_layout(text: str) -> tuple[int, int]:
    from argparse import ArgumentTypeError

    from spirvane.cli.flags import positive

    size, colon, alignment = text.partition(":")
    if not colon:
        raise ArgumentTypeError(f"expected SIZE:ALIGN, such as 32:16, found {text!r}")
    return positive(size), positive(alignment)


def _check(
    inputs: list[str],
    rules: dict[str, object],
    target_env: str | None = None,
    max_errors: int = 0,
    jobs: int = 1,
    style: str = "text",
) -> int:
    batch = Batch(inputs)
    outcomes = batch.outcomes(partial(_validate, target_env, rules, max_errors), jobs)
    if style == "text":
        return _summarize(batch, [print_outcome(batch, outcome) for outcome in outcomes])

    from spirvane.cli.reports import write_report

    finished = list(outcomes)
    write_file("-", write_report(style, finished))
    return _summarize(batch, [outcome.error for outcome in finished])


def _summarize(batch: Batch, errors: list[Exception | None]) -> int:
    failures = sum(error is not None for error in errors)
    unjudged = sum(isinstance(error, CannotJudge) for error in errors)
    status = batch.summarize(failures, "are valid", f", and {unjudged} cannot be judged" if unjudged else "")
    return NOT_JUDGED if failures and failures == unjudged else status


def _validate(target_env: str | None, rules: dict[str, object], max_errors: int, task: Task) -> list[Diagnostic]:
    """The warnings about a valid file. An invalid one raises InvalidModule."""
    source = read_source(task.path, target_env)
    environment = find_environment(target_env or DEFAULT_ENVIRONMENT)
    with source as binary, PausedCollector():
        check_binary(binary, environment, Options(rules), max_errors, source.names).release()
    return source.locate(unknown_extensions(source.binary))


def print_outcome(batch: Batch, outcome: Outcome[list[Diagnostic]]) -> Exception | None:
    """Returns why the file is not known to be valid."""
    for warning in outcome.result or []:
        print(warning.render(outcome.task.path, "warning"), file=sys.stderr)
    if isinstance(outcome.error, CannotJudge):
        print(outcome.error, file=sys.stderr)
    elif outcome.error is not None:
        batch.report(outcome.error)
    return outcome.error

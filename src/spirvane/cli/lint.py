"""spirvane lint"""

import argparse
from functools import partial

from spirvane.cli import flags
from spirvane.cli.batch import Batch, Task
from spirvane.cli.main import SUCCESS
from spirvane.cli.validate import print_outcome
from spirvane.errors import Diagnostic
from spirvane.files import write_file
from spirvane.formats.source import read_source
from spirvane.linter.checks import check_binary, chosen_codes
from spirvane.linter.codes import CODES


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("lint")
    flags.add_inputs(parser)
    flags.add_format(parser)
    text = f"leave out a check; may be repeated; one of {' '.join(CODES)}"
    parser.add_argument("--disable", action="append", default=[], metavar="CODE", help=text)
    parser.add_argument("--exit-zero", action="store_true", help="exit with 0 even if there are warnings")
    parser.add_argument("--skip-validation", action="store_true", help="check only the ids and control flow first")
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_intermixed_args(arguments)

    codes = chosen_codes([code for word in options.disable for code in word.split(",")])
    batch = Batch(options.inputs)
    outcomes = []
    for outcome in batch.outcomes(partial(_lint, codes, options.skip_validation), options.jobs):
        outcomes.append(outcome)
        if options.format == "text":
            print_outcome(batch, outcome)
    if options.format != "text":
        from spirvane.cli.reports import write_report

        write_file("-", write_report(options.format, outcomes))
    failures = sum(outcome.error is not None for outcome in outcomes)
    status = batch.summarize(failures + sum(bool(outcome.result) for outcome in outcomes), "are clean")
    return SUCCESS if options.exit_zero and not failures else status


def _lint(codes: set[str], skip_validation: bool, task: Task) -> list[Diagnostic]:
    source = read_source(task.path)
    with source as binary:
        return source.locate(check_binary(binary, codes, skip_validation, source.names))

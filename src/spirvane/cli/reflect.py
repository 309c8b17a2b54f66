"""spirvane reflect"""

import argparse
import json
import sys
from functools import partial
from typing import Any

from spirvane.cli import flags
from spirvane.cli.batch import Batch, Task, about_inputs
from spirvane.cli.main import REFUSED, SUCCESS
from spirvane.cli.outputs import claim, sole_output
from spirvane.cli.streams import warner
from spirvane.files import write_file
from spirvane.formats.source import read_source
from spirvane.reflection.api import reflect, reflect_pipeline
from spirvane.reflection.report import pipeline_json, pipeline_tables, reflection_json, reflection_tables
from spirvane.terminal import printable


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("reflect")
    flags.add_inputs(parser)
    flags.add_output(parser, "-")
    flags.add_spec_constants(parser)
    parser.add_argument(
        "--json", action="store_true", help="write JSON; for many inputs on standard output, a line each"
    )
    flags.add_pipeline(parser, "merge the stages of one pipeline into a layout, and check that they agree")
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_intermixed_args(arguments)

    batch = Batch(options.inputs)
    if flags.wants_pipeline(options):
        return _describe_pipeline(batch, options)
    is_listing = options.output == "-" and not batch.is_single
    if not is_listing:
        batch.send_to(options.output, ".json" if options.json else ".txt")
    failures = 0
    for outcome in batch.outcomes(partial(_describe, dict(options.spec), options.json, is_listing), options.jobs):
        if outcome.error is not None:
            failures += 1
            batch.report(outcome.error)
        elif outcome.result is not None:
            write_file(outcome.task.output, outcome.result)
    return batch.summarize(failures, "reflected")


def _describe(spec_constants: dict[Any, Any], as_json: bool, is_listing: bool, task: Task) -> str:
    with read_source(task.path) as binary:
        reflection = reflect(binary, spec_constants=spec_constants, warn=warner(task.path))
    if not as_json:
        tables = reflection_tables(reflection)
        return f"{printable(task.path)}:\n{tables}\n" if is_listing else tables
    found = reflection_json(reflection)
    return (json.dumps({"file": task.path, **found}) if is_listing else json.dumps(found, indent=2)) + "\n"


def _describe_pipeline(batch: Batch, options: argparse.Namespace) -> int:
    sources = [read_source(task.path) for task in batch.tasks]
    output = sole_output(options.output, "pipeline.json" if options.json else "pipeline.txt", "the layout")
    claim([output])
    with about_inputs(sources) as binaries:
        pipeline = reflect_pipeline(
            binaries, entry_points=options.entry_point, spec_constants=dict(options.spec), warn=warner("spirvane")
        )
    text = json.dumps(pipeline_json(pipeline), indent=2) + "\n" if options.json else pipeline_tables(pipeline)
    write_file(output.path, text)
    for severity, faults in (("error", pipeline.errors), ("warning", pipeline.warnings)):
        for fault in faults:
            print(fault.render("spirvane", severity), file=sys.stderr)
    return REFUSED if pipeline.errors else SUCCESS

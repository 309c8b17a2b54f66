"""spirvane shrink"""

import argparse
import sys
from functools import partial

from spirvane.cli import flags, variants
from spirvane.cli.interesting import add_test_flags, open_test, parse_with_test
from spirvane.cli.main import SUCCESS
from spirvane.cli.outputs import claim, result_of
from spirvane.files import is_stream
from spirvane.formats.source import read_source
from spirvane.fuzzer.api import shrink


def new_parser(records: str | None = None) -> argparse.ArgumentParser:
    parser = flags.new_parser("shrink")
    variants.add_replay_flags(parser, records)
    add_test_flags(parser, "shrinker-")
    parser.add_argument("--replay-validation", action="store_true", help="validate after every transformation")
    return parser


def main(arguments: list[str], records: str | None = None) -> int:
    parser = new_parser(records)
    options = parse_with_test(parser, arguments)
    variants.finish_parsing(parser, options)

    given = variants.read_transformations(options.records)
    with read_source(options.input, options.target_env) as binary, open_test(options) as test:
        shared = variants.shared_arguments(options, options.input, binary)
        output = result_of(options.input, options.output, ".spv")
        claim([output, *variants.records_output(output.path)], test.command)
        options.output = output.path
        best = shrink(
            binary,
            given,
            test,
            jobs=options.jobs,
            step_limit=options.step_limit,
            on_progress=None if is_stream(options.output) else partial(variants.write_variant, output=options.output),
            validate_each=options.replay_validation,
            **shared,
        )
    variants.warn(options.input, best.warnings)
    variants.write_variant(best, options.output)
    print(f"{len(best.transformations)} of {len(given)} transformations remain", file=sys.stderr)
    return SUCCESS

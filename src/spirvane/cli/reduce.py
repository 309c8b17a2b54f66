"""spirvane reduce"""

import argparse
import sys
from functools import partial

from spirvane.cli import flags
from spirvane.cli.interesting import add_test_flags, open_test, parse_with_test
from spirvane.cli.main import SUCCESS
from spirvane.cli.outputs import claim, result_of
from spirvane.files import is_stream, write_file
from spirvane.formats.source import read_source
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT
from spirvane.reducer.api import reduce
from spirvane.validator.options import SWITCHES


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("reduce")
    parser.add_argument("input", metavar="INPUT", help="a file, or - for standard input")
    add_test_flags(parser)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a file, or - for standard output")
    flags.add_target_env(parser)
    parser.add_argument(
        "--target-function", type=flags.whole, default=0, metavar="ID", help="reduce only the code of this function"
    )
    parser.add_argument(
        "--fail-on-validation-error", action="store_true", help="stop if a step that should be safe breaks the module"
    )
    for name, text in SWITCHES.items():
        parser.add_argument("--" + name.replace("_", "-"), action="store_true", help=text)
    return parser


def main(arguments: list[str]) -> int:
    options = parse_with_test(new_parser(), arguments)

    with open_test(options) as test, read_source(options.input, options.target_env) as binary:
        output = result_of(options.input, options.output, ".spv")
        claim([output], test.command)
        options.output = output.path
        reduced = reduce(
            binary,
            test,
            target_env=options.target_env or DEFAULT_ENVIRONMENT,
            jobs=options.jobs,
            step_limit=options.step_limit,
            on_progress=None if is_stream(options.output) else partial(write_file, options.output),
            target_function=options.target_function,
            fail_on_validation_error=options.fail_on_validation_error,
            **{name: getattr(options, name) for name in SWITCHES},
        )
    write_file(options.output, reduced)
    print(f"reduced {len(binary)} bytes to {len(reduced)}", file=sys.stderr)
    return SUCCESS

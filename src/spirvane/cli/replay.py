"""spirvane replay"""

import argparse

from spirvane.cli import flags, variants
from spirvane.cli.main import SUCCESS
from spirvane.cli.outputs import claim, result_of
from spirvane.files import identity, write_file
from spirvane.formats.source import read_source
from spirvane.fuzzer.api import replay


def new_parser(records: str | None = None) -> argparse.ArgumentParser:
    parser = flags.new_parser("replay")
    variants.add_replay_flags(parser, records)
    parser.add_argument(
        "--replay-range", type=int, default=0, metavar="N", help="apply only the first N, or with -N all but the last N"
    )
    parser.add_argument("--replay-validation", action="store_true", help="validate after every transformation")
    return parser


def main(arguments: list[str], records: str | None = None) -> int:
    parser = new_parser(records)
    options = parser.parse_intermixed_args(arguments)
    variants.finish_parsing(parser, options)

    given = variants.read_transformations(options.records)
    wanted = given[: options.replay_range or None]
    with read_source(options.input, options.target_env) as binary:
        shared = variants.shared_arguments(options, options.input, binary)
        variant = replay(binary, wanted, validate_each=options.replay_validation, **shared)
    variants.warn(options.input, variant.warnings)
    if skipped := len(wanted) - len(variant.transformations):
        variants.warn(options.records, [f"{skipped} of {len(wanted)} transformations did not apply"])
    output = result_of(options.input, options.output, ".spv")
    beside = variants.records_output(output.path)
    if beside and variant.transformations == given and identity(beside[0].path) == identity(options.records):
        claim([output])  # Its records are there already.
        write_file(output.path, variant.binary)
    else:
        claim([output, *beside])
        variants.write_variant(variant, output.path)
    return SUCCESS

"""spirvane as"""

import argparse
from functools import partial

from spirvane.cli import flags
from spirvane.cli.batch import Batch, Task
from spirvane.cli.outputs import Default
from spirvane.files import write_file
from spirvane.formats.source import read_source


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("as")
    flags.add_inputs(parser)
    flags.add_output(parser, Default("out.spv"))
    flags.add_target_env(parser)
    parser.add_argument("--preserve-numeric-ids", action="store_true", help="give %%12 the id 12")
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_intermixed_args(arguments)

    batch = Batch(options.inputs, (".spvasm",))
    batch.send_to(options.output, ".spv")
    return batch.run(partial(_assemble, options.target_env, options.preserve_numeric_ids), options.jobs, "assembled")


def _assemble(target_env: str | None, preserve_numeric_ids: bool, task: Task) -> None:
    write_file(task.output, read_source(task.path, target_env, preserve_numeric_ids).binary)

"""spirvane cfg"""

import argparse

from spirvane.cli import flags
from spirvane.cli.batch import Batch, Task
from spirvane.files import write_file
from spirvane.formats.api import cfg
from spirvane.formats.source import read_source


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("cfg")
    flags.add_inputs(parser)
    flags.add_output(parser, "-")
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_intermixed_args(arguments)

    batch = Batch(options.inputs)
    batch.send_to(options.output, ".dot")
    return batch.run(_draw, options.jobs, "drawn")


def _draw(task: Task) -> None:
    with read_source(task.path) as binary:
        write_file(task.output, cfg(binary))

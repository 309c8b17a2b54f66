"""spirvane dis"""

import argparse
import sys
from functools import partial

from spirvane.cli import flags
from spirvane.cli.batch import Batch, Task
from spirvane.errors import InvalidModule
from spirvane.files import write_file
from spirvane.formats.source import read_source
from spirvane.formats.text.disassembler import Disassembler, Style

_MOST_SHOWN = 20
_SWITCHES = {
    "--raw-id": "show ids as numbers",
    "--no-header": "leave out the header comment",
    "--no-indent": "start every line in the first column",
    "--nested-indent": "indent blocks by their depth in structured control flow",
    "--reorder-blocks": "show blocks in the order that source code would have",
    "--offsets": "show each instruction's offset in bytes",
    "--comment": "add headings, and each id's decorations",
    "--handle-unknown-opcodes": "do not warn of opcodes and enumerants that are not in the grammar",
}


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("dis")
    flags.add_inputs(parser)
    flags.add_output(parser, "-")
    flags.add_color(parser)
    for flag, text in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=text)
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_intermixed_args(arguments)

    batch = Batch(options.inputs)
    batch.send_to(options.output, ".spvasm")
    return batch.run(partial(_disassemble, options), options.jobs, "disassembled")


def _disassemble(options: argparse.Namespace, task: Task) -> None:
    """The text is written even where some of it could not be read."""
    is_coloured = flags.wants_color(options.color, task.output)
    style = Style(
        options.raw_id,
        not options.no_header,
        not options.no_indent,
        options.nested_indent,
        options.reorder_blocks,
        options.offsets,
        options.comment,
        is_coloured,
    )
    source = read_source(task.path)
    with source as binary:
        disassembler = Disassembler(binary, style)
        write_file(task.output, disassembler.text(), is_coloured)
        for unknown in [] if options.handle_unknown_opcodes else list(disassembler.unknowns.values())[:_MOST_SHOWN]:
            print(unknown.render(source.name, "warning"), file=sys.stderr)
        if disassembler.faults:
            raise InvalidModule(disassembler.faults[:_MOST_SHOWN])

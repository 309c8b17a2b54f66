"""spirvane diff"""

import argparse
import os

from spirvane.cli import flags
from spirvane.cli.main import REFUSED, SUCCESS
from spirvane.cli.outputs import claim, namesake, sole_output
from spirvane.collector import PausedCollector
from spirvane.differ.comparison import Comparison, DiffStyle
from spirvane.errors import UsageError
from spirvane.files import write_file
from spirvane.formats.binary.reader import Stream, read_stream
from spirvane.formats.source import read_source

_SWITCHES = {
    "--full": "show the unchanged lines too",
    "--exit-zero": "exit with 0 even if the modules differ",
    "--no-header": "leave the SPIR-V version out of the comparison",
    "--no-indent": "start every line in the first column",
    "--with-id-map": "list which id of OLD matches which of NEW",
    "--ignore-set-binding": "do not match variables by their set and binding",
    "--ignore-location": "do not match variables by their location",
}


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("diff")
    parser.add_argument("old", metavar="OLD", help="a file, or - for standard input")
    parser.add_argument("new", metavar="NEW", help="likewise")
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help="a file or - (default: %(default)s)")
    text = "show N lines around changed code (default: %(default)s)"
    parser.add_argument("-U", "--context", type=flags.whole, default=3, metavar="N", help=text)
    flags.add_color(parser)
    for flag, text in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=text)
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_intermixed_args(arguments)
    if options.old == options.new == "-":
        raise UsageError("only one of the two modules can come from standard input")

    output = sole_output(options.output, namesake(os.path.basename(options.new), ".diff"), "the difference")
    claim([output], [options.old, options.new])

    style = DiffStyle(
        None if options.full else options.context,
        flags.wants_color(options.color, options.output),
        not options.no_indent,
        not options.no_header,
        options.with_id_map,
    )
    with PausedCollector():
        old, new = _read(options.old), _read(options.new)
        comparison = Comparison(old, new, not options.ignore_set_binding, not options.ignore_location)
        write_file(output.path, comparison.text(style), style.color)
    return REFUSED if comparison.differs(style.header) and not options.exit_zero else SUCCESS


def _read(path: str) -> Stream:
    with read_source(path) as binary:
        return read_stream(binary)

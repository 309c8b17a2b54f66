"""spirvane link"""

import argparse
import sys

from spirvane.cli import flags
from spirvane.cli.batch import Batch, about_inputs
from spirvane.cli.main import SUCCESS
from spirvane.cli.outputs import Default, claim, sole_output
from spirvane.files import write_file
from spirvane.formats.source import read_source
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT
from spirvane.linker.api import link

_USUAL_OUTPUT = Default("out.spv")
_SWITCHES = {
    "create_library": "keep the exports, so that the result can be linked again",
    "allow_partial_linkage": "keep imports that no input exports",
    "allow_pointer_mismatch": "cast an argument whose pointee differs from that of the exported parameter",
    "use_highest_version": "take inputs of different SPIR-V versions, and give the result the highest",
    "skip_validation": "check only the ids and control flow of the inputs, and do not check the result",
    "verify_ids": "check the ids and control flow of the result, even with --skip-validation",
}


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("link")
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="files or folders; - for standard input")
    parser.add_argument(
        "-o", "--output", default=_USUAL_OUTPUT, metavar="OUT", help="a file or - (default: %(default)s)"
    )
    flags.add_target_env(parser)
    for name, text in _SWITCHES.items():
        parser.add_argument("--" + name.replace("_", "-"), action="store_true", help=text)
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_intermixed_args(arguments)

    target_env = options.target_env or DEFAULT_ENVIRONMENT
    sources = [read_source(task.path, options.target_env) for task in Batch(options.inputs).tasks]
    output = sole_output(options.output, _USUAL_OUTPUT, "the linked module", tuple(options.inputs))
    claim([output])
    switches = {name: getattr(options, name) for name in _SWITCHES}
    with about_inputs(sources) as binaries:
        linked = link(binaries, target_env=target_env, warn=_warn, **switches)
    write_file(output.path, linked)
    return SUCCESS


def _warn(message: str) -> None:
    print(f"spirvane: warning: {message}", file=sys.stderr)

"""spirvane prove"""

import argparse
import sys

from spirvane.cli import flags
from spirvane.cli.given import difference_path
from spirvane.cli.main import REFUSED, SUCCESS
from spirvane.cli.outputs import Output, claim, names_folder
from spirvane.files import write_file
from spirvane.formats.source import read_source
from spirvane.interpreter.loading import load_runnable
from spirvane.prover.api import TIMEOUT, prove
from spirvane.workload.inputs import inputs_json


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("prove")
    add = parser.add_argument
    add("first", metavar="A", help="the reference; where it is undefined, B may do anything")
    add("second", metavar="B", help="the module to prove")
    add("--entry-point", metavar="NAME", help="compare only this one (default: all of A's)")
    add("--timeout", type=float, default=TIMEOUT, metavar="SECONDS", help="for the whole proof (default: %(default)g)")
    text = "where to write the inputs that show a difference (default: difference.inputs.json, or the like)"
    add("-o", "--output", metavar="FILE", help=text)
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_args(arguments)

    first, second = read_source(options.first), read_source(options.second)
    is_named = options.output is not None and not names_folder(options.output)
    if is_named:
        claim([Output(options.output, "the inputs that show a difference")])
    with second:
        load_runnable(second.binary).release()  # So that its faults get its own name and lines.
    with first:
        proof = prove(first.binary, second.binary, entry_point=options.entry_point, timeout=options.timeout)
    report = sys.stderr if options.output == "-" else sys.stdout
    print(f"{proof.verdict}: {proof.reason}", file=report)
    if proof.inputs is not None:
        text = inputs_json(proof.inputs)
        path = options.output if is_named else difference_path(options.output or "", text)
        write_file(path, text)
        print(f"to see it again, run each module with --inputs {path}", file=report)
    return SUCCESS if proof else REFUSED

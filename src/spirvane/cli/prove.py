"""spirvane prove"""

import argparse

from spirvane.cli import flags
from spirvane.cli.main import REFUSED, SUCCESS
from spirvane.cli.pairs import Pair
from spirvane.prover.api import TIMEOUT, prove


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

    pair = Pair(options)
    first, second, report = pair.first, pair.second, pair.report
    with first:
        proof = prove(first.binary, second.binary, entry_point=options.entry_point, timeout=options.timeout)
    print(f"{proof.verdict}: {proof.reason}", file=report)
    if proof.inputs is not None:
        pair.save_difference(proof.inputs)
    return SUCCESS if proof else REFUSED

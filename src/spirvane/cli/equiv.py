"""spirvane equiv"""

import argparse
import sys

from spirvane.cli import flags
from spirvane.cli.given import add_given, given_inputs
from spirvane.cli.main import REFUSED, SUCCESS
from spirvane.cli.pairs import Pair
from spirvane.interpreter.api import equiv
from spirvane.interpreter.equivalence import EQUIV_STEP_LIMIT, RUNS


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("equiv")
    add = parser.add_argument
    add("first", metavar="A", help="the reference; where it is undefined, B may do anything")
    add("second", metavar="B", help="the module to test")
    add("--runs", type=flags.positive, default=RUNS, metavar="N", help="for each entry point (default: %(default)s)")
    add("--seed", type=flags.whole, metavar="SEED", help="of the first run's inputs (default: 0)")
    add("--tolerance", type=float, default=0.0, metavar="T", help="let floats differ by T * max(1, |A's value|)")
    add_given(parser, EQUIV_STEP_LIMIT)
    text = "where to write the inputs that show a difference (default: difference.inputs.json, or the like)"
    add("-o", "--output", metavar="FILE", help=text)
    return parser


def main(arguments: list[str]) -> int:
    options = new_parser().parse_args(arguments)

    inputs, pair = given_inputs(options), Pair(options)
    first, second, report = pair.first, pair.second, pair.report
    with first:
        limit = options.step_limit or EQUIV_STEP_LIMIT
        outcome = equiv(
            first.binary, second.binary, inputs, runs=options.runs, tolerance=options.tolerance, step_limit=limit
        )
    if outcome.difference is not None:
        print(
            f"{first.name} and {second.name} differ, after {outcome.compared} run(s)\n{outcome.difference}", file=report
        )
        if outcome.inputs is not None and outcome.inputs.maintenance8 and not inputs.maintenance8:
            print("only a device with maintenance8 defines that; --no-maintenance8 allows it", file=report)
        if outcome.depends_on_order:
            print("the result may depend on the order of atomic operations", file=report)
        if outcome.inputs is not None:
            pair.save_difference(outcome.inputs)
        return REFUSED
    for diagnostic in first.locate(outcome.undefined):
        print(diagnostic.render(first.name), file=sys.stderr)
    if outcome.untested:
        names = ", ".join(map(repr, outcome.untested))
        print(f"no run of {names} in {first.name} was defined, so it is untested; give it --inputs", file=report)
        return REFUSED
    skipped = f"; {outcome.skipped} more were undefined in {first.name}" if outcome.skipped else ""
    print(f"no difference in {outcome.compared} run(s){skipped}. This is testing, not proof.", file=report)
    return SUCCESS

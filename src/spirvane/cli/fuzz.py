"""spirvane fuzz"""

import argparse
import os
import sys
from functools import partial

from spirvane.cli import flags, variants
from spirvane.cli.batch import Batch, Task
from spirvane.cli.main import SUCCESS
from spirvane.cli.outputs import MODULE_SUFFIXES, Output
from spirvane.cli.search import Search
from spirvane.files import decode_text, read_file, write_file
from spirvane.formats.source import read_source
from spirvane.fuzzer.api import TARGETS, fuzz, render_red
from spirvane.fuzzer.catalog import KINDS
from spirvane.fuzzer.passes import PASSES, STRATEGIES, find_pass


def _add_modes(parser: argparse.ArgumentParser) -> None:
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--replay", metavar="FILE", help="act as `spirvane replay`, with that command's flags")
    modes.add_argument("--shrink", metavar="FILE", help="act as `spirvane shrink`, with that command's flags")


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("fuzz")
    flags.add_inputs(parser)
    variants.add_variant_flags(parser)
    parser.add_argument("--seed", type=int, metavar="N", help="by default, one is picked and printed")
    parser.add_argument("--count", type=flags.positive, metavar="N", help="stop at N transformations")
    parser.add_argument(
        "--donors", action="append", default=[], metavar="PATH", help="a module, a folder of them, or a list of paths"
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--passes", metavar="A,B", help="run exactly these passes")
    choice.add_argument("--enable-all-passes", action="store_true", help="not just those that the seed picks")
    parser.add_argument("--list-passes", action="store_true", help="print the passes and stop")
    parser.add_argument("--exact", action="store_true", help="leave out all that may change how floats round")
    parser.add_argument(
        "--repeated-pass-strategy", choices=STRATEGIES, default=STRATEGIES[0], help="how the next pass is chosen"
    )
    parser.add_argument("--fuzzing-target", choices=TARGETS, default=TARGETS[0], help="what must accept the variant")
    parser.add_argument("--fuzzer-pass-validation", action="store_true", help="validate after every transformation")
    parser.add_argument("--force-render-red", action="store_true", help="instead, make a fragment shader draw red")
    _add_modes(parser)
    return parser


def main(arguments: list[str]) -> int:
    selector = argparse.ArgumentParser(prog="spirvane fuzz", add_help=False, allow_abbrev=False)
    _add_modes(selector)
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    mode, rest = selector.parse_known_args(arguments[:cut])
    if mode.replay is not None or mode.shrink is not None:
        from spirvane.cli import replay, shrink

        command = shrink.main if mode.replay is None else replay.main
        return command(rest + arguments[cut:], mode.shrink if mode.replay is None else mode.replay)

    parser = new_parser()
    options = parser.parse_intermixed_args(arguments)
    if options.list_passes:
        _list_passes()
        return SUCCESS
    variants.finish_parsing(parser, options)
    if options.passes is not None:
        options.passes = [find_pass(name.strip()).name for name in options.passes.split(",")]
    if options.seed is None and not options.force_render_red:
        options.seed = int.from_bytes(os.urandom(4), "little")
        print(f"seed: {options.seed}", file=sys.stderr)
    donors = [read_source(path).binary for given in options.donors for path in _donor_paths(given)]
    batch = Batch(options.inputs)
    facts = variants.facts_files(options, [task.path for task in batch.tasks])
    batch.send_to(options.output, ".spv", also=None if options.force_render_red else _records, reads=facts)
    return batch.run(partial(_fuzz, options, donors), options.jobs, "fuzzed")


def _records(tasks: list[Task]) -> list[Output]:
    return [beside for task in tasks for beside in variants.records_output(task.output)]


def _list_passes() -> None:
    for family in dict.fromkeys(one.family for one in PASSES):
        print(f"{family}:")
        for one in PASSES:
            if one.family == family:
                rounds = one.name in KINDS and KINDS[one.name].may_change_rounding
                print(f"  {one.name:<30} {one.summary}{' (may change rounding)' if rounds else ''}")


def _donor_paths(given: str) -> list[str]:
    """In a list, a relative path starts from the working folder, or failing that from the list's."""
    if os.path.isdir(given) or given.lower().endswith(MODULE_SUFFIXES):
        return [task.path for task in Search(MODULE_SUFFIXES, False).tasks(given)]
    lines = [line.strip() for line in decode_text(read_file(given)).splitlines() if line.strip()]
    return [line if os.path.exists(line) else os.path.join(os.path.dirname(given), line) for line in lines]


def _fuzz(options: argparse.Namespace, donors: list[bytes], task: Task) -> None:
    with read_source(task.path, options.target_env) as binary:
        shared = variants.shared_arguments(options, task.path, binary)
        if options.force_render_red:
            red = render_red(binary, **shared)
            variants.warn(task.path, red.warnings)
            write_file(task.output, red.binary)
            return
        variant = fuzz(
            binary,
            seed=options.seed,
            donors=donors,
            passes=options.passes,
            count=options.count,
            exact=options.exact,
            enable_all_passes=options.enable_all_passes,
            strategy=options.repeated_pass_strategy,
            target=options.fuzzing_target,
            validate_each=options.fuzzer_pass_validation,
            **shared,
        )
    variants.warn(task.path, variant.warnings)
    variants.write_variant(variant, task.output)

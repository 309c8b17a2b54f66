"""spirvane opt"""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from spirvane.cli import flags
from spirvane.cli.batch import Batch, Task, about_inputs
from spirvane.cli.streams import warner
from spirvane.errors import ChangedByPass, Diagnostic, UsageError
from spirvane.files import write_file
from spirvane.formats.binary.reader import read_stream
from spirvane.formats.source import Source, read_source
from spirvane.grammar import op
from spirvane.optimizer.api import optimize
from spirvane.optimizer.plan import CONFIG_FLAG, PROVE, SWITCHES, VALIDATOR_SWITCHES, Plan, takes_next_word
from spirvane.optimizer.recipes import RECIPES
from spirvane.optimizer.table import PASSES

_COMMANDS_OWN = (
    "-o", "--output", "-j", "--jobs", "--stats", "-h", "--help", "--version", "--target-env", "--pipeline",
    "--entry-point", "--grammar",
)  # fmt: skip


def main(arguments: list[str]) -> int:
    passes, others = _separate(arguments)
    options = new_parser("-h" in others or "--help" in others).parse_intermixed_args(others)
    target_env = Plan(passes).settings.get("target_env", options.target_env)
    if options.output is None:
        raise UsageError("name an output with -o FILE, or -o - for standard output")
    batch = Batch(options.inputs)
    is_pipeline = flags.wants_pipeline(options)
    batch.send_to(options.output, ".spv", in_place=True)
    if is_pipeline:
        return _optimize_pipeline(batch, passes, target_env, options)
    return batch.run(partial(_optimize_file, passes, target_env, options.stats), options.jobs, "optimized")


def _separate(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The flags that `optimize` takes, whose order matters, and the rest."""
    passes: list[str] = []
    others: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            others += [word, *words]
        elif (
            word == "-" or not word.startswith("-") or word[:2] in _COMMANDS_OWN or word.split("=")[0] in _COMMANDS_OWN
        ):
            others.append(word)
        else:
            value = next(words, None) if takes_next_word(word) else None
            passes.append(word if value is None else f"{word}={value}")
    return passes, others


def new_parser(for_help: bool = True) -> argparse.ArgumentParser:
    parser = flags.new_parser("opt")
    parser.usage = "%(prog)s [PASS ...] [OPTION ...] [INPUT ...] -o OUT"
    flags.add_inputs(parser)
    flags.add_output(parser, None)
    flags.add_target_env(parser)
    parser.add_argument("--stats", action="store_true", help="print sizes before and after to standard error")
    flags.add_pipeline(parser, "take the inputs as one pipeline, and remove the outputs that no later stage reads")
    if not for_help:
        return parser
    parser.add_argument("--max-id-bound", metavar="N", help="the largest id bound allowed (default 4194303)")
    parser.add_argument(
        "--loop-peeling-threshold", metavar="N", help="peel no loop of more instructions (default 1000)"
    )
    for flag, summary in SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=summary[0].lower() + summary[1:])
    text = "prove the result for all inputs, or name the first pass that is refuted and save the inputs"
    parser.add_argument(f"--verify={PROVE}", action="store_true", help=text)
    parser.add_argument("--proof-timeout", metavar="SECONDS", help=f"for --verify={PROVE} (default 10)")
    for flag in VALIDATOR_SWITCHES:
        parser.add_argument(flag, action="store_true", help="as for `spirvane val`")
    group = parser.add_argument_group("recipes and passes, applied in the order given")
    for flag, recipe in RECIPES.items():
        group.add_argument(flag, action="store_true", help=recipe.summary)
    group.add_argument(f"{CONFIG_FLAG}=FILE", action="store_true", help="Read flags from a file; # starts a comment")
    for row in PASSES:
        value = "" if row.value is None else f"={row.value.placeholder}"
        value = f"[{value}]" if row.value is not None and row.value.default is not None else value
        group.add_argument(*[flag + value for flag in row.flags], action="store_true", help=row.summary)
    return parser


def _optimize_file(passes: list[str], target_env: str | None, stats: bool, task: Task) -> None:
    source = read_source(task.path, target_env)
    with source as binary, _saving_inputs(passes, task.output):
        words = passes if target_env is None else [f"--target-env={target_env}", *passes]
        result = optimize(binary, words, warn=warner(source.name))
    _write(task, source, result, stats)


def _optimize_pipeline(batch: Batch, passes: list[str], target_env: str | None, options: argparse.Namespace) -> int:
    """Nothing is written unless all the stages have a result."""
    from spirvane.optimizer.pipeline.api import optimize_pipeline

    sources = [read_source(task.path, target_env) for task in batch.tasks]
    passes = passes if target_env is None else [f"--target-env={target_env}", *passes]
    with about_inputs(sources) as binaries, _saving_inputs(passes, batch.tasks[0].output):
        results = optimize_pipeline(binaries, passes, entry_points=options.entry_point, warn=warner("spirvane"))
    for task, source, result in zip(batch.tasks, sources, results, strict=True):
        _write(task, source, result, options.stats)
    return batch.summarize(0, "optimized")


@contextmanager
def _saving_inputs(passes: list[str], output: str) -> Iterator[None]:
    """Those with which the prover refutes a pass go beside the output that is not written."""
    try:
        yield
    except ChangedByPass as error:
        if Plan(passes).settings.get("verify") == PROVE:
            from spirvane.cli.given import difference_path
            from spirvane.workload.inputs import inputs_json

            folder, name = os.path.split(output)
            text, stem = inputs_json(error.inputs), os.path.splitext(name)[0]
            path = difference_path(folder, text, "" if output == "-" else f"{stem}.")
            write_file(path, text)
            error.diagnostics[0].notes.append(Diagnostic("", f"the inputs that show it are in {path}"))
        raise


def _write(task: Task, source: Source, result: bytes, stats: bool) -> None:
    write_file(task.output, result)
    if stats:
        units = ("bytes", "instructions", "functions", "blocks")
        pairs = zip(units, _sizes(source.binary), _sizes(result), strict=True)
        print(f"{source.name}: " + ", ".join(f"{old} -> {new} {unit}" for unit, old, new in pairs), file=sys.stderr)


def _sizes(binary: bytes) -> list[int]:
    opcodes = [instruction.opcode for instruction in read_stream(binary).instructions]
    return [len(binary), len(opcodes), opcodes.count(op.FUNCTION), opcodes.count(op.LABEL)]

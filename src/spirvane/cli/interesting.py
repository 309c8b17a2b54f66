"""The flags of commands that make something smaller while a user's test still finds it interesting."""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from spirvane.cli.flags import positive
from spirvane.cli.stopping import termination_as_interrupt
from spirvane.errors import UsageError
from spirvane.reducer.oracle import CommandTest


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, found {text!r}")
    return float(text)


def add_test_flags(parser: argparse.ArgumentParser, alias_prefix: str = "") -> None:
    """Add these after the other positional arguments. Two flags are also spelled with `alias_prefix`."""

    def spellings(name: str) -> list[str]:
        return list(dict.fromkeys([f"--{name}", f"--{alias_prefix}{name}"]))

    parser.add_argument(
        "test",
        nargs="*",
        metavar="TEST",
        help="after --, a command that exits 0 if the file added to it is interesting",
    )
    parser.add_argument("-j", "--jobs", type=positive, default=1, metavar="N", help="run N tests at a time")
    parser.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="a slower test counts as not interesting")
    parser.add_argument(*spellings("step-limit"), type=positive, metavar="N", help="stop after N runs of the test")
    parser.add_argument(*spellings("temp-file-prefix"), metavar="PREFIX", help="keep each candidate as PREFIX0001.spv")


def parse_with_test(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    """All that follows `--` belongs to the test, flags included."""
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_intermixed_args(arguments[:cut])
    options.test = [*options.test, *arguments[cut + 1 :]]
    return options


@contextmanager
def open_test(options: argparse.Namespace) -> Iterator[CommandTest]:
    """Inside the block, write each new best result to `options.output`, so that Ctrl-C loses nothing."""
    if not options.test:
        raise UsageError("no test was given; end the command with: -- PROGRAM [ARGUMENTS]")
    program = options.test[0]
    found = shutil.which(program) or shutil.which(os.path.join(os.curdir, program))
    if found is None:
        raise UsageError(f"the test {program} {'is not executable' if os.path.exists(program) else 'was not found'}")
    command = [found, *options.test[1:]]
    with termination_as_interrupt(), CommandTest(command, options.timeout, options.temp_file_prefix) as test:
        try:
            yield test
        except KeyboardInterrupt:
            if os.path.isfile(options.output):
                print(f"interrupted; the best result so far is in {options.output}", file=sys.stderr)
            raise

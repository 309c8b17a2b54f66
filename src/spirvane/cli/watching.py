"""The flags of `run` that show what a shader does on the way to its results."""

import argparse
import re
import sys
from typing import TextIO

from spirvane.cli import flags
from spirvane.interpreter.debugging.probes import Watch
from spirvane.workload.observations import profile_text
from spirvane.workload.results import RunResult


def add_watching(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    text = "show each source line that one invocation, fragment or vertex runs, with its named values"
    add("--trace", type=_place, metavar="X[,Y[,Z]]", help=text)
    add("--coverage", metavar="FILE", help="write how often each source line, function and branch ran, as LCOV")
    add("--profile", action="store_true", help="count instructions and memory accesses by source line")


def watch_of(options: argparse.Namespace) -> Watch:
    return Watch(options.trace, bool(options.coverage), options.profile)


def show_observations(result: RunResult, stream: TextIO) -> None:
    for place, text in result.printed:
        for line in text.splitlines() or [""]:
            print(f"({', '.join(map(str, place))}) {line}", file=stream)
    for step in result.trace or []:
        print(step, file=stream)
    if result.profile is not None:
        print(profile_text(result.profile), end="", file=stream)
    stream.flush()
    for count, things in ((result.prints_omitted, "printed messages"), (result.steps_omitted, "steps of the trace")):
        if count:
            print(f"note: {count:,} more {things} are left out", file=sys.stderr)


def _place(text: str) -> list[int]:
    return [flags.whole(part.strip()) for part in re.split("[,x]", text.strip("()"))]

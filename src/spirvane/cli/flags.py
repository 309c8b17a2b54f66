"""Flags that several commands share, so that they are spelled and behave alike."""

import argparse
import os
import sys

from spirvane.cli.main import COMMANDS, GRAMMAR_VARIABLE, version_line
from spirvane.errors import UsageError
from spirvane.grammar.environments import ENVIRONMENTS

_WITHOUT_MODULES = ("shims", "devices", "completion")


class _LoadGrammar(argparse.Action):
    def __call__(self, parser: object, namespace: object, values: object, option_string: object = None) -> None:
        from spirvane.grammar.api import load_grammar

        load_grammar(str(values))


def new_parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"spirvane {command}",
        description=f"{COMMANDS[command][1]}.",
        allow_abbrev=False,
        # With no width, argparse imports shutil to find one, and so slows every start.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100, max_help_position=34),
    )
    parser.add_argument("--version", action="version", version=version_line())
    if command not in _WITHOUT_MODULES:
        text = f"also read the newer JSON grammars of Khronos in this folder, as {GRAMMAR_VARIABLE} does"
        parser.add_argument("--grammar", action=_LoadGrammar, metavar="FOLDER", help=text)
    return parser


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, found {text!r}")
    return int(text)


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, found {text!r}")
    return int(text)


def add_array_sizes(parser: argparse.ArgumentParser) -> None:
    text = "the length of an unbounded array of resources, by its name or SET.BINDING; may be repeated"
    parser.add_argument("--array-size", type=_size, action="append", default=[], metavar="NAME=N", help=text)


def _size(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not (name and size.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected NAME=N, such as textures=16, found {text!r}")
    return name, int(size)


def add_inputs(parser: argparse.ArgumentParser) -> None:
    """For a command that handles each of many files on its own."""
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files or folders; - or nothing for standard input")
    parser.add_argument("-j", "--jobs", type=positive, default=1, metavar="N", help="use N processes for many files")


def add_output(parser: argparse.ArgumentParser, default: str | None) -> None:
    text = "a file, - for standard output, or with many inputs a folder"
    parser.add_argument(
        "-o", "--output", default=default, metavar="OUT", help=text + (" (default: %(default)s)" if default else "")
    )


def add_target_env(parser: argparse.ArgumentParser, default: str = "default spv1.6") -> None:
    """The value is None if the flag is absent, which lets assembly text state its own version."""
    names = sorted(ENVIRONMENTS)
    parser.add_argument("--target-env", choices=names, metavar="ENV", help=f"{default}; one of {' '.join(names)}")


def add_format(parser: argparse.ArgumentParser) -> None:
    text = "json and sarif go to standard output"
    parser.add_argument("--format", choices=("text", "json", "sarif"), default="text", help=text)


def add_pipeline(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--pipeline", action="store_true", help=purpose)
    text = "with --pipeline: only entry points of this name are its stages; may be repeated"
    parser.add_argument("--entry-point", action="append", metavar="NAME", help=text)


def wants_pipeline(options: argparse.Namespace) -> bool:
    if options.entry_point and not options.pipeline:
        raise UsageError("--entry-point chooses the stages of a pipeline; add --pipeline")
    return bool(options.pipeline)


def add_color(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--color", action=argparse.BooleanOptionalAction, help="by default, only on a terminal")


def wants_color(choice: bool | None, output: str = "-") -> bool:
    return (output == "-" and sys.stdout.isatty() and not os.environ.get("NO_COLOR")) if choice is None else choice


def add_spec_constants(parser: argparse.ArgumentParser) -> None:
    """The value is a list of (name or id, number) pairs."""
    text = "set a specialization constant, by its name or id; may be repeated"
    parser.add_argument("--spec", type=_setting, action="append", default=[], metavar="NAME=VALUE", help=text)


def _setting(text: str) -> tuple[str | int, float]:
    name, _, value = text.rpartition("=")
    for parse in ({"true": True, "false": False}.__getitem__, lambda digits: int(digits, 0), float):
        try:
            return int(name) if name.isdecimal() else name, parse(value)
        except (KeyError, ValueError):
            continue
    raise argparse.ArgumentTypeError(f"expected NAME=VALUE with a number, true or false, found {text!r}")

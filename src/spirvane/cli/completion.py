"""spirvane completion"""

import argparse
import os
import re
from importlib import import_module

import argcomplete

from spirvane.cli import flags
from spirvane.cli.main import COMMANDS, SUCCESS
from spirvane.files import write_file


def new_parser() -> argparse.ArgumentParser:
    parser = flags.new_parser("completion")
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))
    return parser


def main(arguments: list[str]) -> int:
    write_file("-", argcomplete.shellcode(["spirvane"], shell=new_parser().parse_args(arguments).shell))
    return SUCCESS


class _Finder(argcomplete.CompletionFinder):
    def filter_completions(self, completions: list[str]) -> list[str]:
        """The help of `opt` spells a flag with its value, as in --inline[=GROWTH] and --loop-fusion=N."""
        return super().filter_completions([re.sub(r"^(-[\w-]+)(?:\[=.*|(=).*)", r"\1\2", each) for each in completions])


def complete() -> None:
    """Answer the shell, and exit. Only the command on its line is loaded, which keeps the answer quick."""
    parser = argparse.ArgumentParser(prog="spirvane")
    parser.add_argument("--version", action="store_true")
    commands = parser.add_subparsers()
    typed = os.environ.get("COMP_LINE", "").split()[1:2]
    for name, (module, summary) in COMMANDS.items():
        own = [import_module(f"spirvane.cli.{module}").new_parser()] if name in typed else []
        commands.add_parser(name, help=summary, parents=own, add_help=False)
    _Finder()(parser, always_complete_options=False)

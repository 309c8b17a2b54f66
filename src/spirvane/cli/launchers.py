"""What changes while a command stands in for a program of SPIRV-Tools.

Such a program takes one input and writes one file. So a build's mistake stays an error, and never makes a folder.
"""

import os

from spirvane.errors import InvalidModule, SpirvError, UsageError

RELEASE = "2026.4"  # Of SPIRV-Tools, whose flags the launchers take.
PRINT_VERSION_AS_MESSAGE = ("spirv-opt", "spirv-reduce")
_TAKE_TRUE_OR_FALSE = ("spirv-as", "spirv-dis", "spirv-link", "spirv-diff", "spirv-cfg", "spirv-lint", "spirv-objdump")
# These exit with the low byte of their library's code for invalid text, or for an invalid binary.
_STATUS_OF_INVALID = {"spirv-as": 251, "spirv-dis": 252, "spirv-cfg": 252}

program: str | None = None  # That the running command stands in for.


def translate(arguments: list[str]) -> list[str]:
    """The program's arguments as our command takes them."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    words = []
    for word in arguments[:end]:
        flag, _, value = word.partition("=")
        if program not in _TAKE_TRUE_OR_FALSE or not word.startswith("-") or value not in ("true", "false"):
            words.append(word)
        elif value == "true":
            words.append(flag)
    if words.count("-o") > 1:
        raise UsageError(f"{program} takes -o only once")
    if program == "spirv-diff" and "--no-color" in words:  # It prevails, wherever it stands.
        words.append("--no-color")
    return words + arguments[end:]


def check_inputs(paths: list[str]) -> None:
    if len(paths) > 1 and program != "spirv-link":
        raise UsageError(f"{program} takes one input, found {len(paths)}; `spirvane {_command()}` takes many")
    if not paths and program == "spirv-lint":
        raise UsageError(f"{program} takes one input, or - for standard input")
    for path in paths if program != "spirv-val" else []:
        if path != "-" and os.path.isdir(path):
            raise UsageError(f"{path} is a folder, which {program} does not take; `spirvane {_command()}` does")


def status_of(error: SpirvError | OSError) -> int:
    return _STATUS_OF_INVALID.get(program or "", 1) if isinstance(error, InvalidModule) else 1


def _command() -> str:
    return (program or "").removeprefix("spirv-")

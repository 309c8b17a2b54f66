"""Check all that a command will write against all that it reads, before it writes anything."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from spirvane import files
from spirvane.cli import launchers
from spirvane.errors import UsageError
from spirvane.files import identity, is_stream, read_file
from spirvane.formats.binary.reader import has_magic_number

MODULE_SUFFIXES = (".spv", ".spvasm")


class Default(str):
    """An output that the user did not name."""


class Output(NamedTuple):
    path: str
    holds: str  # For messages, as in "the result of a.spv".
    replaces: tuple[str, ...] = ()  # The inputs that it may take the place of.
    # For a name that we chose: whether a file's contents are of its kind, and so those of an earlier run.
    is_earlier: Callable[[bytes], bool] | None = None


def claim(outputs: Iterable[Output], inputs: Iterable[str] = ()) -> None:
    """Raises UsageError if a file would be lost. Besides `inputs`, all that has been read so far counts as one."""
    read = {**(files.files_read or {}), **{found: path for path in inputs if (found := identity(path))}}
    claimed: dict[str, Output] = {}
    for output in outputs:
        path, found = output.path, identity(output.path)
        if path != "-" and names_folder(path):
            raise UsageError(f"{path} is a folder, but {output.holds} needs a file")
        if is_stream(path):
            continue
        if found in read and found not in map(identity, output.replaces):
            known_as = "" if read[found] == path else f" {'<stdin>' if read[found] == '-' else read[found]}"
            raise UsageError(f"{output.holds} would overwrite {path}, which is the input{known_as}; choose another -o")
        rival = claimed.setdefault(os.path.normcase(os.path.realpath(path)), output)
        if rival is not output:
            raise UsageError(f"{rival.holds} and {output.holds} would both be written to {path}")
        if found and output.is_earlier and (data := read_file(path)) and not output.is_earlier(data):
            raise UsageError(f"{output.holds} would overwrite {path}, which holds something else; choose another -o")


def names_folder(output: str) -> bool:
    return output != "-" and (output.endswith(("/", os.sep)) or os.path.isdir(output))


def namesake(path: str, suffix: str) -> str:
    """With the suffix in place of a module's."""
    stem, old_suffix = os.path.splitext("stdin" if path == "-" else path)
    return stem + old_suffix * (old_suffix.lower() not in MODULE_SUFFIXES) + suffix


def sole_output(given: str, name: str, holds: str, replaces: tuple[str, ...] = ()) -> Output:
    """What `-o` means for one result. In a folder it is called `name`. Only a file that is named may be an input."""
    if launchers.program is not None:
        return Output(str(given), holds, replaces)
    if isinstance(given, Default):
        return Output(str(given), holds, (), has_magic_number)
    if not names_folder(given):
        return Output(given, holds, replaces)
    os.makedirs(given, exist_ok=True)
    return Output(files.confined(os.path.join(given, name), given), holds)


def result_of(path: str, given: str, suffix: str) -> Output:
    """The output of a command that has one input."""
    return sole_output(given, namesake(os.path.basename(path), suffix), f"the result of {path}", (path,))

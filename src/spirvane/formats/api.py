"""The public functions that read and write modules."""

from __future__ import annotations

import os

from spirvane.collector import PausedCollector
from spirvane.errors import Diagnostic, SpirvError
from spirvane.files import read_file
from spirvane.formats.loader import load_module
from spirvane.formats.writer import write_module
from spirvane.ir.module import Module


class Source:
    """A module that came from a file, as a binary whatever the file held."""

    def __init__(self, name: str, binary: bytes, lines: dict[int, int] | None = None) -> None:
        self.name = name
        self.binary = binary
        self.lines = lines or {}  # For assembly text: the line of the instruction at each word offset.

    def locate(self, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
        """Give diagnostics and their notes the lines of the assembly text."""
        for diagnostic in diagnostics:
            for part in (diagnostic, *diagnostic.notes):
                if part.line is None and part.offset is not None:
                    part.line = self.lines.get(part.offset)
        return diagnostics

    def __enter__(self) -> bytes:
        """An error inside `with source as binary:` is reported as being about this file."""
        return self.binary

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, SpirvError):
            error.file = error.file or self.name
            self.locate(getattr(error, "diagnostics", []))


def read_source(path: str | os.PathLike[str], target_env: str | None = None) -> Source:
    """Read a binary, a hex dump of one, or assembly text, which is assembled for `target_env`."""
    name = "<stdin>" if path == "-" else os.fspath(path)
    with Source(name, b""):
        return Source(name, read_file(path))


def load(source: str | os.PathLike[str] | bytes) -> Module:
    """Read a module from a path or a binary, to inspect or edit. It is not validated."""
    given = read_source(source) if isinstance(source, str | os.PathLike) else Source("", bytes(source))
    with given as binary, PausedCollector():
        return load_module(binary)


def dump(module: Module) -> bytes:
    """The module as a little-endian binary."""
    return write_module(module)

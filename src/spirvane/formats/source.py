"""Read a module from a file that holds a binary, assembly text or a hex dump."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from spirvane.errors import CannotJudge, Diagnostic, InvalidModule, SpirvError
from spirvane.files import decode_text, read_file
from spirvane.formats.binary.reader import HEADER_WORDS, has_magic_number
from spirvane.grammar import tables
from spirvane.grammar.environments import find_environment

if TYPE_CHECKING:
    from spirvane.formats.text.assembler import Assembler


class Source:
    """A module that came from a file, as a binary whatever the file held."""

    def __init__(self, name: str, binary: bytes, assembler: Assembler | None = None) -> None:
        self.name = name
        self.binary = binary
        self._assembler = assembler

    @property
    def lines(self) -> dict[int, int]:
        """For assembly text: the line of the instruction at each word offset. Worked out on each call."""
        return {} if self._assembler is None else self._assembler.lines()

    @property
    def names(self) -> dict[int, str]:
        """For assembly text: what it calls each id. Worked out on each call."""
        return {} if self._assembler is None else self._assembler.names()

    def locate(self, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
        """Give diagnostics and their notes the lines of the assembly text, and the lengths of their instructions."""
        lines = self.lines if diagnostics else {}
        for diagnostic in diagnostics:
            for part in [diagnostic, *diagnostic.notes]:
                if part.line is None and part.offset is not None:
                    part.line = lines.get(part.offset)
                    part.length = self._length_at(part.offset)
        return diagnostics

    def _length_at(self, offset: int) -> int:
        """As far as the module goes. A word of the header is 1."""
        is_little = int.from_bytes(self.binary[:4], "little") == tables.MAGIC
        word = int.from_bytes(self.binary[4 * offset : 4 * offset + 4], "little" if is_little else "big")
        return min(max(word >> 16, 1) if offset >= HEADER_WORDS else 1, max(len(self.binary) // 4 - offset, 0))

    def __enter__(self) -> bytes:
        """An error inside `with source as binary:` is reported as being about this file."""
        return self.binary

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, SpirvError):
            error.file = error.file or self.name
        if isinstance(error, InvalidModule | CannotJudge) and error.file == self.name:
            self.locate(error.diagnostics)


def read_source(
    path: str | os.PathLike[str], target_env: str | None = None, preserve_numeric_ids: bool = False
) -> Source:
    """Assembly text gets the version of `target_env`, or with None the one that its header comment states."""
    name = "<stdin>" if path == "-" else os.fspath(path)
    with Source(name, b""):
        return parse_source(name, read_file(path), target_env, preserve_numeric_ids)


def parse_source(name: str, data: bytes, target_env: str | None = None, preserve_numeric_ids: bool = False) -> Source:
    """As `read_source`, from what the file holds."""
    if has_magic_number(data):
        return Source(name, data)
    from spirvane.formats.text.assembler import Assembler
    from spirvane.formats.text.recognition import is_assembly, read_hex_dump, refuse_other_content, stated_version

    text = decode_text(data)
    if not is_assembly(text):
        dumped = read_hex_dump(text)
        if dumped is not None:
            return Source(name, dumped)
        refuse_other_content(text)
    version = stated_version(text) if target_env is None else find_environment(target_env).spirv_version
    assembler = Assembler(text, preserve_numeric_ids)
    return Source(name, assembler.binary(version), assembler)

"""The public functions that read and write modules."""

from __future__ import annotations

import os

from spirvane.collector import PausedCollector
from spirvane.formats.loader import load_module
from spirvane.formats.source import Source as Source
from spirvane.formats.source import read_source as read_source
from spirvane.formats.writer import write_module
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT, find_environment
from spirvane.ir.module import Module


def assemble(text: str, *, target_env: str = DEFAULT_ENVIRONMENT, preserve_numeric_ids: bool = False) -> bytes:
    """Assemble text into a binary with the newest version that `target_env` takes. It is not validated.

    With `preserve_numeric_ids`, %12 gets the id 12. Raises InvalidModule, with the line and column.
    """
    from spirvane.formats.assembler import Assembler

    version = find_environment(target_env).spirv_version
    with PausedCollector():
        return Assembler(text, preserve_numeric_ids).binary(version)


def disassemble(
    binary: bytes,
    *,
    raw_id: bool = False,
    header: bool = True,
    indent: bool = True,
    nested_indent: bool = False,
    reorder_blocks: bool = False,
    offsets: bool = False,
    comment: bool = False,
    color: bool = False,
) -> str:
    """The binary as assembly text. The options are the flags of `spirvane dis`.

    Instructions that cannot be read are printed as OpUnknown. Raises InvalidModule only if there is no header.
    """
    from spirvane.formats.disassembler import Disassembler, Style

    style = Style(raw_id, header, indent, nested_indent, reorder_blocks, offsets, comment, color)
    with PausedCollector():
        return Disassembler(bytes(binary), style).text()


def load(source: str | os.PathLike[str] | bytes) -> Module:
    """Read a module from a path or a binary, to inspect or edit. It is not validated."""
    given = read_source(source) if isinstance(source, str | os.PathLike) else Source("", bytes(source))
    with given as binary, PausedCollector():
        return load_module(binary)


def dump(module: Module) -> bytes:
    """The module as a little-endian binary."""
    return write_module(module)

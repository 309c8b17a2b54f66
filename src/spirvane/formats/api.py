"""The public functions that read and write modules."""

from __future__ import annotations

import os
import warnings

from spirvane.arguments import as_binary, as_text
from spirvane.collector import PausedCollector
from spirvane.errors import UsageError
from spirvane.formats.binary.loader import build_module, load_module
from spirvane.formats.binary.reader import read_stream
from spirvane.formats.binary.writer import write_module
from spirvane.formats.source import Source, read_source
from spirvane.formats.text.assembler import Assembler
from spirvane.formats.text.disassembler import Disassembler, Style
from spirvane.formats.text.names import FriendlyNames
from spirvane.formats.text.recognition import stated_version
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT, find_environment, format_version
from spirvane.ir.module import Module


class _Unstated(str):
    """A default that can be told from the same text passed on purpose."""


_USUAL_ENVIRONMENT = _Unstated(DEFAULT_ENVIRONMENT)


def assemble(text: str, *, target_env: str | None = _USUAL_ENVIRONMENT, preserve_numeric_ids: bool = False) -> bytes:
    """Assemble text into a binary with the newest version that `target_env` takes. It is not validated.

    With None, it gets the version in the header comment that `disassemble` writes. If `target_env` is left out and
    that comment states another version, there is a warning. With `preserve_numeric_ids`, %12 gets the id 12.
    Raises InvalidModule, with the line and column.
    """
    text = as_text(text, "the assembly")
    version = stated_version(text) if target_env is None else find_environment(target_env).spirv_version
    if target_env is _USUAL_ENVIRONMENT and (stated := stated_version(text)) != version:
        change = f"the text states SPIR-V {format_version(stated)}, but is assembled as {format_version(version)}"
        warnings.warn(f"{change}; pass target_env=None to keep its version, or name a target", stacklevel=2)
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
    style = Style(raw_id, header, indent, nested_indent, reorder_blocks, offsets, comment, color)
    with PausedCollector():
        return Disassembler(as_binary(binary), style).text()


def load(source: str | os.PathLike[str] | bytes) -> Module:
    """Read a module from a path or a binary, to inspect or edit. It is not validated."""
    given = read_source(source) if isinstance(source, str | os.PathLike) else Source("", as_binary(source))
    with given as binary, PausedCollector():
        return load_module(binary)


def dump(module: Module) -> bytes:
    """The module as a little-endian binary."""
    if not isinstance(module, Module):
        raise UsageError(f"dump takes a Module, as load returns, found {type(module).__name__}")
    return write_module(module)


def cfg(binary: bytes) -> str:
    """The control flow graph of each function for Graphviz, with merge edges dashed and continue edges dotted."""
    from spirvane.formats.text.graph import draw_functions

    with PausedCollector():
        stream = read_stream(as_binary(binary))
        module = build_module(stream)
        text = draw_functions(module.functions(), FriendlyNames(stream.instructions))
        module.release()
        return text

"""The public functions that link, compare and draw modules."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable

from spirvane.arguments import as_binaries, as_binary
from spirvane.collector import PausedCollector
from spirvane.errors import SpirvError, UsageError
from spirvane.formats.loader import build_module
from spirvane.formats.names import FriendlyNames
from spirvane.formats.reader import read_stream
from spirvane.formats.writer import write_module
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT
from spirvane.tools.cfg import draw_functions
from spirvane.tools.diff import Comparison, DiffStyle
from spirvane.tools.link.linker import LinkOptions, link_streams, shared_bindings
from spirvane.validator.api import load_valid


def link(
    binaries: Iterable[bytes],
    *,
    target_env: str = DEFAULT_ENVIRONMENT,
    create_library: bool = False,
    allow_partial_linkage: bool = False,
    allow_pointer_mismatch: bool = False,
    use_highest_version: bool = False,
    warn: Callable[[str], object] = warnings.warn,
) -> bytes:
    """Join modules into one, in which each import is replaced by the export of the same name.

    The switches are those of spirv-link. `warn` is told of each binding that several variables end up on.
    Raises InvalidModule if an input is invalid, the inputs do not fit together, or the result would be invalid.
    """
    inputs = as_binaries(binaries, "the modules")
    if not inputs:
        raise UsageError("there is nothing to link; give at least one module")
    options = LinkOptions(create_library, allow_partial_linkage, allow_pointer_mismatch, use_highest_version)
    with PausedCollector():
        for position, binary in enumerate(inputs, 1):
            check_linkable(binary, target_env, f"input {position}")
        module = link_streams([read_stream(binary) for binary in inputs], options)
        linked, problems = write_module(module), shared_bindings(module)
        module.release()
        check_linkable(linked, target_env, "the linked module")
    for problem in problems:
        warn(problem)
    return linked


def check_linkable(binary: bytes, target_env: str, name: str) -> None:
    """Linking keeps layouts and pointers as they are, so what a validator's flag could allow is allowed."""
    try:
        load_valid(
            binary,
            target_env=target_env,
            skip_block_layout=True,
            before_hlsl_legalization=True,
            relax_struct_store=True,
            allow_localsizeid=True,
            allow_offset_texture_operand=True,
            allow_vulkan_32_bit_bitwise=True,
        ).release()
    except SpirvError as error:
        error.file = name
        raise


def diff(
    a: bytes,
    b: bytes,
    *,
    context: int = 3,
    color: bool = False,
    ignore_set_binding: bool = False,
    ignore_location: bool = False,
) -> str:
    """What changed from `a` to `b`, as a unified diff of their assembly, with `context` lines around changed code.

    The numbers of ids, and the order of declarations and of functions, do not count: modules that differ
    only in those give "". The modules must be readable, but need not be valid.
    """
    if context < 0:
        raise UsageError(f"context must be a whole number, found {context!r}")
    with PausedCollector():
        comparison = Comparison(
            read_stream(as_binary(a)), read_stream(as_binary(b)), not ignore_set_binding, not ignore_location
        )
        return comparison.text(DiffStyle(context, color, indent=True, header=True, id_map=False))


def cfg(binary: bytes) -> str:
    """The control flow graph of each function for Graphviz, with merge edges dashed and continue edges dotted."""
    with PausedCollector():
        stream = read_stream(as_binary(binary))
        module = build_module(stream)
        text = draw_functions(module.functions(), FriendlyNames(stream.instructions))
        module.release()
        return text

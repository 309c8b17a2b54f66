"""The public function that compares modules."""

from __future__ import annotations

from spirvane.arguments import as_binary
from spirvane.collector import PausedCollector
from spirvane.differ.comparison import Comparison, DiffStyle
from spirvane.errors import UsageError
from spirvane.formats.binary.reader import read_stream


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

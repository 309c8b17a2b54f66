"""Checks of what callers pass to the public functions, where Python would quietly make something else of it."""

import os
from collections.abc import Iterable
from typing import Any

from spirvane.errors import UsageError


def as_binary(given: Any, role: str = "the module") -> bytes:
    """From any buffer of bytes or of words. `bytes` itself would turn a number into zeros, and a path into its name."""
    if type(given) is bytes:
        return given
    try:
        view = memoryview(given)
    except (TypeError, ValueError):
        raise UsageError(f"{role} must be bytes, found {type(given).__name__}{_advice(given, 'bytes')}") from None
    if view.itemsize not in (1, 4) or not view.ndim:
        raise UsageError(f"{role} must be bytes or 32-bit words, found {type(given).__name__} of {view.format!r}")
    return view.tobytes()


def as_binaries(given: Any, role: str) -> list[bytes]:
    return [as_binary(each, f"each of {role}") for each in as_list(given, object, role)]


def as_text(given: Any, role: str) -> str:
    if not isinstance(given, str):
        raise UsageError(f"{role} must be a str, found {type(given).__name__}{_advice(given, 'text')}")
    return given


def as_list(given: Any, kind: type, role: str) -> list[Any]:
    """Text, bytes and a dict can be iterated too, but not as was meant."""
    if isinstance(given, str | bytes | bytearray | memoryview | dict) or not isinstance(given, Iterable):
        raise UsageError(f"{role} must be a list, found {type(given).__name__}")
    items = list(given)
    for each in items:
        if not isinstance(each, kind):
            raise UsageError(f"each of {role} must be a {kind.__name__}, found {type(each).__name__}")
    return items


def _advice(given: object, form: str) -> str:
    if type(given).__name__ == "Module":  # Its class is in a later layer.
        return f"; pass {'bytes' if form == 'bytes' else 'str'}(module)"
    return f"; to read a file, use Path.read_{form}()" if isinstance(given, str | os.PathLike) else ""

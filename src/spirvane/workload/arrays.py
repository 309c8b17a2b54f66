"""Check that the numbers of an array are those of the block that it is given for. Its bytes are used as they are."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from spirvane.errors import UsageError
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import Descriptor, PushConstants


class ArrayBytes(bytes):
    """The bytes of an array in a file, which still know what they were."""

    dtype: np.dtype[Any]


def check_buffer_types(descriptors: Iterable[Descriptor], buffers: Iterable[tuple[Any, Any]]) -> None:
    """Where variables share a binding, the numbers of any will do."""
    blocks: dict[Any, list[DataType]] = {}
    for descriptor in descriptors:
        if descriptor.is_buffer:
            blocks.setdefault(descriptor.slot(), []).append(descriptor.type)
    for slot, given in buffers:
        if slot[:2] in blocks:
            check_array_type(given, blocks[slot[:2]], f"the buffer at set {slot[0]}, binding {slot[1]}")


def check_pushed_type(blocks: Iterable[PushConstants], given: Any) -> None:
    check_array_type(given, [block.type for block in blocks], "the push constant block")


def check_array_type(given: Any, blocks: list[DataType], role: str) -> None:
    """Single bytes suit any block, and the sign of an integer does not count."""
    found = _leaves(given)
    held = {part.dtype() for block in blocks if found for part in block.inside_out() if part.is_number}
    for dtype in found if held else []:
        if not any(dtype.str.replace("i", "u") == each.str.replace("i", "u") for each in held):
            names = " and ".join(sorted(map(str, held)))
            advice = "convert it with astype(), or pass tobytes() if its bytes are right"
            raise UsageError(f"{role} holds {names}, but was given an array of {dtype}; {advice}")


def _leaves(given: Any) -> list[np.dtype[Any]]:
    try:
        stack = [given.dtype if hasattr(given, "dtype") else np.asarray(memoryview(given)).dtype]
    except (TypeError, ValueError):
        return []  # It is no buffer at all, which is reported where its bytes are needed.
    found = []
    while stack:
        dtype = np.dtype(stack.pop()).base
        if dtype.names:
            stack += [dtype[name] for name in dtype.names]
        elif dtype.kind not in "VSO" and dtype.str[1:] not in ("u1", "i1"):
            found.append(dtype)
    return found

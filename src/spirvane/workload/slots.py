"""The places where a run is given things, and where it leaves them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from spirvane.errors import UsageError
from spirvane.reflection.model import Descriptor
from spirvane.validator.faults import quoted

Slot = Any  # (set, binding), (set, binding, index) in an array of descriptors, or DEVICE_MEMORY.
Port = int | str  # Of a stage: a location, or the name of a built-in.

DEVICE_MEMORY = "memory"  # The buffer that device addresses point into.
FIRST_ADDRESS = 4096


def describe_slot(slot: Slot) -> str:
    if slot == DEVICE_MEMORY:
        return "device memory"
    return ", ".join(f"{word} {number}" for word, number in zip(("set", "binding", "element"), slot, strict=False))


def describe(descriptor: Descriptor, index: int = 0) -> str:
    """As in `"target" (set 0, binding 2)`."""
    place = describe_slot(descriptor.slot(index))
    return f"{quoted(descriptor.name)} ({place})" if descriptor.name else place


def slots_given(descriptor: Descriptor, given: Mapping[Slot, Any]) -> list[Slot]:
    """The first element of an array of descriptors is needed, and the rest count until one is missing."""
    slots = [descriptor.slot()]
    while len(slots) != descriptor.count and descriptor.slot(len(slots)) in given:
        slots.append(descriptor.slot(len(slots)))
    return slots


def as_bytes(given: Any, role: str) -> bytes:
    if isinstance(given, np.ndarray | np.generic) and not given.dtype.hasobject:
        return given.tobytes()
    try:
        return memoryview(given).tobytes()
    except TypeError:
        raise UsageError(f"{role} must be bytes or a NumPy array, found {type(given).__name__}") from None


def describe_port(port: Port) -> str:
    return f"location {port}" if str(port)[:1].isdecimal() else str(port)

"""All that one run is given."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from spirvane.errors import UsageError
from spirvane.files import write_file
from spirvane.grammar.kind import BUILT_IN
from spirvane.grammar.lookup import enumeration
from spirvane.reflection.model import Descriptor
from spirvane.spelling import suggestion
from spirvane.validator.faults import quoted
from spirvane.workload.sampling import Sampler

Slot = Any  # (set, binding), (set, binding, index) in an array of descriptors, or DEVICE_MEMORY.
Port = int | str  # Of a stage: a location, or the name of a built-in.

DEVICE_MEMORY = "memory"  # The buffer that device addresses point into.
FIRST_ADDRESS = 4096
_USUAL_SAMPLER = Sampler()
_LARGEST_SIDE = 4096
_MOST_VERTICES = 1 << 24
_SUBGROUP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


@dataclass(frozen=True, eq=False)
class Inputs:
    """`values` sets things by their names in the shader, and with a `seed` whatever is left out is generated."""

    entry_point: str | None = None
    stage: str | None = None
    workgroups: tuple[int, int, int] = (1, 1, 1)
    size: tuple[int, int] = (8, 8)  # Of a fragment shader's target: width and height.
    vertices: int | None = None  # By default, as many as the stage inputs have rows.
    subgroup_size: int = 32
    spec_constants: Mapping[Any, Any] = field(default_factory=dict)
    push_constants: Any = b""
    buffers: Mapping[Slot, Any] = field(default_factory=dict)
    images: Mapping[Slot, Any] = field(default_factory=dict)
    samplers: Mapping[Slot, Sampler] = field(default_factory=dict)
    stage_inputs: Mapping[Port, Any] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "workgroups", _counts("workgroups", self.workgroups, 3, 0, (1 << 32) - 1))
        object.__setattr__(self, "size", _counts("size", self.size, 2, 1, _LARGEST_SIDE))
        if self.vertices is not None:
            _counts("vertices", [self.vertices], 1, 1, _MOST_VERTICES)
        if not isinstance(self.subgroup_size, int) or self.subgroup_size not in _SUBGROUP_SIZES:
            raise UsageError(f"subgroup_size must be a power of two up to 128, found {self.subgroup_size!r}")
        for name, kind in (("entry_point", str), ("stage", str), ("seed", int)):
            if not isinstance(getattr(self, name), kind | None):
                raise UsageError(f"{name} must be {'text' if kind is str else 'a whole number'}")
        for name in ("spec_constants", "buffers", "images", "samplers", "stage_inputs", "values"):
            if not isinstance(getattr(self, name), Mapping):
                raise UsageError(f"{name} must be a mapping, found {type(getattr(self, name)).__name__}")
        for slot in (*self.buffers, *self.images, *self.samplers):
            is_numbers = isinstance(slot, tuple) and all(isinstance(part, Integral) for part in slot)
            if slot != DEVICE_MEMORY and not (is_numbers and (len(slot) == 2 or (len(slot) == 3 and slot[2]))):
                raise UsageError(f"{slot!r} is not (set, binding), nor (set, binding, index) with an index above 0")
        for port in self.stage_inputs:
            if isinstance(port, str) and port not in (known := enumeration(BUILT_IN).numbers()):
                raise UsageError(f"in stage_inputs, {port!r} is no location or built-in{suggestion(port, known)}")
        for slot, sampler in self.samplers.items():
            if not isinstance(sampler, Sampler):
                raise UsageError(f"the sampler at {describe_slot(slot)} must be a spirvane.Sampler")

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Inputs:
        from spirvane.workload.storage import read_inputs

        return read_inputs(path)

    def save(self, path: str | os.PathLike[str]) -> None:
        from spirvane.workload.storage import inputs_json

        write_file(path, inputs_json(self))

    def sampler(self, slot: Slot) -> Sampler:
        return self.samplers.get(slot, _USUAL_SAMPLER)


def _counts(name: str, given: Any, length: int, least: int, most: int) -> tuple[int, ...]:
    numbers = list(given) if isinstance(given, list | tuple | np.ndarray) else []
    if len(numbers) != length or not all(isinstance(each, Integral) and least <= int(each) <= most for each in numbers):
        raise UsageError(f"{name} must be {length} whole number(s) from {least} to {most}, found {given!r}")
    return tuple(map(int, numbers))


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

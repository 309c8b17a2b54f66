"""All that one run is given, and the file that holds it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

import numpy as np

from spirvane.documents import parse_record
from spirvane.errors import UsageError
from spirvane.files import confined, write_file
from spirvane.grammar.kind import BUILT_IN
from spirvane.grammar.lookup import enumeration
from spirvane.spelling import suggestion
from spirvane.workload.budget import MEMORY_LIMIT
from spirvane.workload.encoding import Folder, decode, with_levels
from spirvane.workload.samplers import Sampler, make_sampler
from spirvane.workload.slots import DEVICE_MEMORY, Port, Slot, as_bytes, describe_slot
from spirvane.workload.storage import (
    VERSION,
    dump_record,
    number_or_name,
    parse_bytes,
    parse_slot,
    read_document,
    section,
)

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
    maintenance8: bool | None = None  # Whether the device has that feature of Vulkan, if that is known.
    # Of an OpenCL kernel: its first arguments, and its work-items in all and in each workgroup.
    arguments: Sequence[Any] = ()
    global_size: tuple[int, ...] | None = None
    local_size: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "workgroups", _counts("workgroups", _padded(self.workgroups), 3, 0, (1 << 32) - 1))
        object.__setattr__(self, "size", _counts("size", self.size, 2, 1, _LARGEST_SIDE))
        if self.vertices is not None:
            _counts("vertices", [self.vertices], 1, 1, _MOST_VERTICES)
        for name in ("vertices", "subgroup_size", "seed"):
            if isinstance(getattr(self, name), np.integer):
                object.__setattr__(self, name, int(getattr(self, name)))
        if not isinstance(self.subgroup_size, int) or self.subgroup_size not in _SUBGROUP_SIZES:
            raise UsageError(f"subgroup_size must be a power of two up to 128, found {self.subgroup_size!r}")
        for name, kind in (("entry_point", str), ("stage", str), ("seed", int)):
            if not isinstance(getattr(self, name), kind | None):
                raise UsageError(f"{name} must be {'text' if kind is str else 'a whole number'}")
        for name in ("global_size", "local_size"):
            if (size := getattr(self, name)) is not None:
                numbers = list(size) if isinstance(size, list | tuple | np.ndarray) else [size]
                object.__setattr__(self, name, _counts(name, numbers, min(len(numbers), 3) or 1, 1, (1 << 32) - 1))
        if not isinstance(self.arguments, list | tuple):
            raise UsageError(f"arguments must be a list, found {type(self.arguments).__name__}; `values` takes names")
        if not isinstance(self.maintenance8, bool | None):
            raise UsageError(f"maintenance8 must be true or false, found {self.maintenance8!r}")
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
        return read_inputs(path)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_file(path, inputs_json(self))

    def sampler(self, slot: Slot) -> Sampler:
        return self.samplers.get(slot, _USUAL_SAMPLER)


def _padded(given: Any) -> Any:
    """One or two numbers of workgroups stand for three."""
    numbers = given.tolist() if isinstance(given, np.ndarray) else given
    numbers = [numbers] if isinstance(numbers, Integral) else numbers
    return (*numbers, 1, 1)[:3] if isinstance(numbers, list | tuple) and len(numbers) in (1, 2) else given


def _counts(name: str, given: Any, length: int, least: int, most: int) -> tuple[int, ...]:
    numbers = list(given) if isinstance(given, list | tuple | np.ndarray) else []
    if len(numbers) != length or not all(isinstance(each, Integral) and least <= int(each) <= most for each in numbers):
        raise UsageError(f"{name} must be {length} whole number(s) from {least} to {most}, found {given!r}")
    return tuple(map(int, numbers))


def vertex_count(inputs: Inputs) -> int:
    return inputs.vertices or max(map(len, inputs.stage_inputs.values()), default=3)


def inputs_json(inputs: Inputs) -> str:
    """It names no other file."""
    record = {each.name: getattr(inputs, each.name) for each in fields(Inputs)}
    record["push_constants"] = as_bytes(inputs.push_constants, "push_constants") or None
    record["buffers"] = {slot: as_bytes(data, "a buffer") for slot, data in inputs.buffers.items()}
    record["images"] = {slot: with_levels(image) for slot, image in inputs.images.items()}
    record["values"] = {name: with_levels(value) for name, value in inputs.values.items()}
    record["arguments"] = inputs.arguments or None
    record["stage_inputs"] = {
        port: rows.tolist() if isinstance(rows, np.ndarray) else rows for port, rows in inputs.stage_inputs.items()
    }
    return dump_record(record)


def read_inputs(path: str | os.PathLike[str], root: str | None = None, memory_limit: int = MEMORY_LIMIT) -> Inputs:
    """With `root`, it and the files that it names must all be under that folder."""
    folder = Folder(os.path.dirname(path), root, memory_limit)
    return read_document(path if root is None else confined(path, root), parse_inputs, folder)


def parse_inputs(text: str, folder: Folder | None = None) -> Inputs:
    """Without a folder, it can name no file."""
    record, folder = parse_record(text, [each.name for each in fields(Inputs)], VERSION), folder or Folder()
    record |= {
        "spec_constants": section(record, "spec_constants", number_or_name, lambda value: value),
        "push_constants": parse_bytes(record["push_constants"], folder) if "push_constants" in record else b"",
        "buffers": section(record, "buffers", parse_slot, lambda value: parse_bytes(value, folder)),
        "images": section(record, "images", parse_slot, lambda value: decode(value, folder)),
        "samplers": section(record, "samplers", parse_slot, lambda value: make_sampler(value, "it")),
        "stage_inputs": section(record, "stage_inputs", number_or_name, lambda value: decode(value, folder)),
        "values": section(record, "values", str, lambda value: decode(value, folder)),
    }
    if isinstance(record.get("arguments"), list):
        record["arguments"] = [decode(value, folder) for value in record["arguments"]]
    return Inputs(**record)

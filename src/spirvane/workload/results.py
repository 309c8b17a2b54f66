"""What a run leaves behind, whether the interpreter or a device made it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spirvane.errors import Diagnostic, SpirvError, UsageError
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import Descriptor, EntryPointInfo, StageVariable
from spirvane.workload.inputs import Inputs, Port, Slot, as_bytes
from spirvane.workload.naming import Named, find_named, locate
from spirvane.workload.packing import Array, channels, columns, scalar_count

UNDEFINED_OUTPUT = "undefined-output"
_MOST_AXES = 32  # That NumPy allows.


class UndefinedBehavior(SpirvError):
    """A strict run met undefined behaviour, or an undefined value that matters."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(diagnostic.render(self.file) for diagnostic in self.diagnostics)

    def report(self) -> str:
        return str(self)


@dataclass(eq=False)
class RunResult:
    """Images and outputs are arrays that are masked where their values are undefined."""

    buffers: dict[Slot, Any] = field(default_factory=dict)  # Each is bytes, or an array if it was given as one.
    images: dict[Slot, Any] = field(default_factory=dict)
    outputs: dict[Port, Any] = field(default_factory=dict)  # (height, width, channels) or (vertices, channels).
    discarded: Array | None = None  # (height, width). The outputs of a discarded fragment are zeros.
    undefined: list[Diagnostic] = field(default_factory=list)
    undefined_bytes: dict[Slot, bytes] = field(default_factory=dict)  # 1 for each, in the buffers that have any.
    depends_on_order: bool = False  # Of atomic operations, so that a device may rightly get another result.
    may_round: bool = False  # Floats are computed or interpolated, so that a device may differ slightly.
    is_interpreted: bool = False
    entry: EntryPointInfo | None = None
    inputs: Inputs | None = None  # With all that was made up, so that they repeat the run.

    @property
    def is_comparable(self) -> bool:
        """False after undefined behaviour or at the step limit. Outputs that are merely undefined are masked."""
        return all(diagnostic.code == UNDEFINED_OUTPUT for diagnostic in self.undefined)

    def __getitem__(self, name: str) -> Any:
        """A buffer or any part of one, an image or an output, by its name in the shader.

        A struct is a dict and an array of structs a list. Anything else is a NumPy array or scalar, in which
        a matrix is indexed by column first, and what is undefined is masked.
        """
        things: list[Named] = [*self.entry.descriptors, *self.entry.outputs] if self.entry else []
        thing, index, steps = find_named(things, name)
        if isinstance(thing, Descriptor) and thing.is_buffer and thing.slot(index) in self.buffers:
            return self.read(thing.slot(index), *locate(thing.type, steps, name))
        if isinstance(thing, Descriptor) and thing.slot(index) in self.images and not steps:
            return self.images[thing.slot(index)]
        if isinstance(thing, StageVariable) and not steps and (found := self.output(thing)) is not None:
            return found
        raise UsageError(f"{name!r} is not among the results")

    def difference(self, other: RunResult, tolerance: float = 0.0) -> str | None:
        """The first place where `other` is not what this result allows. Where this is undefined, it allows anything."""
        from spirvane.workload.comparison import find_difference

        found = find_difference(self, other, tolerance)
        return None if found is None else str(found)

    def output(self, variable: StageVariable) -> Any:
        """With a last axis for its scalars, or None if the run did not give it."""
        places = channels(variable)
        if not places or any(place.port not in self.outputs for place in places):
            return None
        return np.ma.stack([self.outputs[port][..., number] for port, number, _ in places], -1)

    def read(self, slot: Slot, offset: int, whole: DataType) -> Any:
        data, unknown = as_bytes(self.buffers[slot], "a buffer"), self.undefined_bytes.get(slot)
        if offset + whole.size > len(data):
            raise UsageError(f"{whole.name} at byte {offset} is beyond the buffer's {len(data)} bytes")
        root: list[Any] = [None]
        stack: list[tuple[Any, Any, int, DataType]] = [(root, 0, offset, whole)]
        while stack:
            holder, key, start, part = stack.pop()
            length = (len(data) - start) // max(part.stride, 1) if part.kind == "array" and not part.count else 0
            if (found := numeric_shape(part, length)) is not None:
                holder[key] = _numbers(data, unknown, start, part, length, found[1]).reshape(found[0])[()]
            else:
                parts = part.parts(length)
                keys = [member.name for member in part.members] or range(len(parts))
                holder[key] = [None] * len(parts) if part.element else dict.fromkeys(keys)
                stack += [(holder[key], at, start + each[1], each[2]) for at, each in zip(keys, parts, strict=True)]
        return root[0]


def numeric_shape(whole: DataType, length: int) -> tuple[list[int], DataType] | None:
    """The shape and scalar of the NumPy array that can hold a value of the type, if one can."""
    shape = []
    while whole.element is not None:
        shape.append(whole.count or length)
        whole = whole.element
    return (shape, whole) if whole.is_number and len(shape) < _MOST_AXES else None


def _numbers(data: bytes, unknown: bytes | None, start: int, whole: DataType, length: int, scalar: DataType) -> Any:
    numbers = np.zeros(scalar_count(whole, length), scalar.dtype())
    mask = np.zeros(len(numbers), bool)
    for column in columns(whole, length):
        numbers[column.ranks] = column.read(data, start)
        if unknown:
            mask[column.ranks] = np.frombuffer(unknown, bool)[column.bytes(start)].any(axis=1)
    return np.ma.MaskedArray(numbers, mask) if mask.any() else numbers

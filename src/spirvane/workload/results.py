"""The outcome of a run as users see it: by the names in the shader, and in a file."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from spirvane.arguments import as_text
from spirvane.documents import check_keys, parse_record
from spirvane.errors import Diagnostic, SpirvError, UsageError
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import Descriptor, StageVariable
from spirvane.workload.comparison import find_difference
from spirvane.workload.encoding import Folder, decode
from spirvane.workload.images import levels_of
from spirvane.workload.inputs import Inputs
from spirvane.workload.naming import Named, find_named, locate
from spirvane.workload.observations import Coverage, LineCost, TraceStep
from spirvane.workload.outcome import Outcome
from spirvane.workload.packing import channels, columns, scalar_count
from spirvane.workload.slots import Slot, as_bytes
from spirvane.workload.storage import (
    VERSION,
    dump_record,
    number_or_name,
    parse_bytes,
    parse_slot,
    read_document,
    section,
)

_RESULT_FLAGS = ("depends_on_order", "may_round", "is_interpreted")
_RESULT_KEYS = ["buffers", "images", "outputs", "discarded", "undefined", "undefined_bytes", *_RESULT_FLAGS]
_DIAGNOSTIC_KEYS = ("code", "message", "offset", "line", "excerpt", "source")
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
class RunResult(Outcome):
    """Images and outputs are arrays that are masked where their values are undefined."""

    inputs: Inputs | None = None  # With all that was made up, so that they repeat the run.
    prints_omitted: int = 0  # Beyond the limit, like the steps.
    trace: list[TraceStep] | None = None
    steps_omitted: int = 0
    coverage: Coverage | None = None
    profile: list[LineCost] | None = None

    def __repr__(self) -> str:
        parts = [f"{len(getattr(self, name))} {name}" for name in ("buffers", "images", "outputs", "undefined")]
        return f"<RunResult: {', '.join(parts)}>"

    def __getitem__(self, name: str) -> Any:
        """A buffer or any part of one, an image or an output, by its name in the shader.

        A struct is a dict and an array of structs a list. Anything else is a NumPy array or scalar, in which
        a matrix is indexed by column first, and what is undefined is masked.
        """
        things: list[Named] = [*self.entry.descriptors, *self.entry.outputs] if self.entry else []
        thing, index, steps = find_named(things, as_text(name, "what a result is indexed by"))
        if isinstance(thing, Descriptor) and thing.is_buffer and thing.slot(index) in self.buffers:
            return self.read(thing.slot(index), *locate(thing.type, steps, name))
        if isinstance(thing, Descriptor) and thing.slot(index) in self.images and not steps:
            return self.images[thing.slot(index)]
        if isinstance(thing, StageVariable) and not steps and (found := self.output(thing)) is not None:
            return found
        raise UsageError(f"{name!r} is not among the results")

    def difference(self, other: RunResult, tolerance: float = 0.0) -> str | None:
        """The first place where `other` is not what this result allows. Where this is undefined, it allows anything."""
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


def result_json(result: RunResult) -> str:
    record = {key: getattr(result, key) for key in _RESULT_KEYS}
    record["buffers"] = {slot: as_bytes(data, "a buffer") for slot, data in result.buffers.items()}
    record["undefined"] = [{key: getattr(each, key) for key in _DIAGNOSTIC_KEYS} for each in result.undefined] or None
    return dump_record(record)


def read_result(path: str | os.PathLike[str]) -> RunResult:
    return read_document(path, parse_result, Folder(os.path.dirname(path)))


def parse_result(text: str, folder: Folder | None = None) -> RunResult:
    folder = folder or Folder()

    def array(value: Any) -> Any:
        decoded = decode(value, folder)
        return decoded if np.ma.isMaskedArray(decoded) else np.ma.MaskedArray(levels_of(decoded)[0])

    record = parse_record(text, _RESULT_KEYS, VERSION)
    findings = record.get("undefined", [])
    if not isinstance(findings, list) or not all(isinstance(each, dict) and "code" in each for each in findings):
        raise UsageError('"undefined" must be a list of objects, each with a "code"')
    check_keys([key for each in findings for key in each], _DIAGNOSTIC_KEYS, 'an entry of "undefined"')
    result = RunResult(
        section(record, "buffers", parse_slot, lambda value: parse_bytes(value, folder)),
        section(record, "images", parse_slot, array),
        section(record, "outputs", number_or_name, array),
        np.ma.getdata(array(record["discarded"])) != 0 if "discarded" in record else None,
        [
            Diagnostic(
                str(each["code"]), str(each.get("message", "")), **{key: each.get(key) for key in _DIAGNOSTIC_KEYS[2:]}
            )
            for each in findings
        ],
        section(record, "undefined_bytes", parse_slot, lambda value: parse_bytes(value, folder)),
    )
    for flag in _RESULT_FLAGS:
        setattr(result, flag, bool(record.get(flag)))
    return result

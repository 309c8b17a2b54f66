"""Turn values that are given by name, such as {"settings.lights[1]": {"power": 2}}, into bytes and arrays."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from spirvane.documents import check_keys
from spirvane.errors import UsageError
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import Descriptor, PushConstants, StageVariable
from spirvane.spelling import suggestion
from spirvane.workload.arrays import check_array_type
from spirvane.workload.budget import MEMORY_LIMIT, Budget
from spirvane.workload.inputs import Inputs
from spirvane.workload.packing import Array, channels, check_size, columns, converted, scalar_count
from spirvane.workload.samplers import Sampler, make_sampler
from spirvane.workload.slots import as_bytes, describe_port

Named = Descriptor | PushConstants | StageVariable
Step = str | int
_STEP = re.compile(r"\.([^.\[]+)|\[(\d{1,10})\]")


def find_named(things: list[Named], name: str) -> tuple[Named, int, list[Step]]:
    """The thing, its index in an array of descriptors, and the path into it.

    A block also goes by the name of its type, and a member by its own name, if nothing else has it.
    """
    blocks = [thing for thing in things if not isinstance(thing, StageVariable) and thing.type.members]
    rounds: list[list[tuple[str, Named, list[Step]]]] = [
        [(thing.name, thing, []) for thing in things],
        [(thing.type.name, thing, []) for thing in blocks],
        [(thing.builtin, thing, []) for thing in things if isinstance(thing, StageVariable) and thing.builtin],
        [(member.name, thing, [member.name]) for thing in blocks for member in thing.type.members],
    ]
    for candidates in rounds:
        found = [each for each in candidates if each[0] and name.startswith(each[0]) and _is_path(name[len(each[0]) :])]
        if len(found) > 1:
            raise UsageError(f"the name {name!r} is ambiguous; start with its block's name, or give its binding")
        for prefix, thing, start in found:
            steps = [member or int(index) for member, index in _STEP.findall(name[len(prefix) :])]
            picks_element = isinstance(thing, Descriptor) and not start and steps and isinstance(steps[0], int)
            index = int(steps.pop(0)) if picks_element else 0
            if isinstance(thing, Descriptor) and 0 < thing.count <= index:
                raise UsageError(f"{name!r} is beyond the {thing.count} descriptor(s) of {prefix!r}")
            return thing, index, start + steps
    known = [each[0] for candidates in rounds for each in candidates]
    raise UsageError(f"the shader has nothing called {name!r}{suggestion(name, known)}")


def _is_path(text: str) -> bool:
    return not _STEP.sub("", text)


def locate(whole: DataType, steps: list[Step], name: str) -> tuple[int, DataType]:
    offset = 0
    for step in steps:
        members = {member.name: member for member in whole.members}
        if isinstance(step, int) and whole.element and not 0 < whole.count <= step:
            offset, whole = offset + step * whole.stride, whole.element
        elif isinstance(step, str) and step in members:
            offset, whole = offset + members[step].offset, members[step].type
        else:
            raise UsageError(f"in {name!r}: {whole.name} has no part {step!r}{suggestion(str(step), members)}")
    return offset, whole


def apply_values(things: list[Named], inputs: Inputs, memory_limit: int = MEMORY_LIMIT) -> Inputs:
    budget = Budget(memory_limit)
    buffers, images, samplers = dict(inputs.buffers), dict(inputs.images), dict(inputs.samplers)
    ports, pushed = dict(inputs.stage_inputs), inputs.push_constants
    for name, value in inputs.values.items():
        thing, index, steps = find_named(things, str(name))
        if isinstance(thing, PushConstants):
            pushed = _assign(as_bytes(pushed, name), thing.type, steps, value, name)
        elif isinstance(thing, Descriptor) and thing.is_buffer:
            slot = thing.slot(index)
            before = as_bytes(buffers.get(slot, b""), name)
            buffers[slot] = _assign(before, thing.type, steps, value, name)
            budget.take(len(buffers[slot]) - len(before), repr(name))
        elif steps:
            raise UsageError(f"{name!r} cannot be set alone; give all of {thing.name!r}")
        elif isinstance(thing, StageVariable):
            _assign_channels(ports, thing, value, name)
        else:
            options = dict(value) if isinstance(value, Mapping) else {"image": value}
            if thing.image and "image" in options:
                images[thing.slot(index)] = options.pop("image")
            if options:
                is_whole = isinstance(value, Sampler)
                samplers[thing.slot(index)] = value if is_whole else make_sampler(options, repr(name))
    return replace(
        inputs, buffers=buffers, images=images, samplers=samplers, stage_inputs=ports, push_constants=pushed, values={}
    )


def flattened(value: Any) -> Array | None:
    """None if it is not all numbers, in lists of even lengths."""
    if isinstance(value, np.ndarray):
        return value.ravel()
    try:
        numbers = np.array(value, object).reshape(-1)
    except ValueError:
        return None
    return numbers if all(isinstance(each, int | float | np.number | np.bool_) for each in numbers) else None


def _assign(before: bytes, block: DataType, steps: list[Step], given: Any, name: str) -> bytes:
    data = bytearray(before.ljust(check_size(block.size), b"\0"))
    stack = [(*locate(block, steps, name), given, name)]
    while stack:
        offset, part, value, path = stack.pop()
        is_open = part.kind == "array" and not part.count
        _grow(data, block, offset + part.size)
        if isinstance(value, bytes) or (isinstance(value, np.ndarray | np.void) and value.dtype.names):
            check_array_type(value, [part], repr(path))
            raw = as_bytes(value, path)
            if len(raw) < part.size or (len(raw) > part.size and part is not block and not is_open):
                raise UsageError(f"{path!r} needs {part.size} bytes, found {len(raw)}")
            data[offset : len(data) if part is block or is_open else offset + len(raw)] = raw
        elif isinstance(value, Mapping) and is_open:
            check_keys(value, ["zeros"], f"the array {path!r}")
            if not value or not isinstance(value["zeros"], int) or value["zeros"] < 0:
                raise UsageError(f'{path!r} is an array: give a list, a file, or {{"zeros": LENGTH}}')
            del data[offset:]
            _grow(data, block, offset + value["zeros"] * part.stride)
        elif isinstance(value, Mapping):
            for key, inner in value.items():
                start, member = locate(part, [key], path)
                stack.append((offset + start, member, inner, f"{path}.{key}"))
        elif (numbers := flattened(value)) is not None:
            _assign_numbers(data, offset, part, numbers if np.ndim(value) else numbers.repeat(part.scalars or 1), path)
        elif isinstance(value, list | tuple) and (is_open or len(value) == (part.count or len(part.members))):
            if is_open:
                del data[offset + len(value) * part.stride :]
                _grow(data, block, offset + len(value) * part.stride)
            for (step, start, child), inner in zip(part.parts(len(value)), value, strict=True):
                stack.append((offset + start, child, inner, path + step))
        else:
            raise UsageError(f"{path!r} is {part.name}, which cannot be {str(value)[:60]}")
    return bytes(data)


def _grow(data: bytearray, block: DataType, size: int) -> None:
    """To a whole number of elements."""
    if size > len(data):
        data += bytes(check_size(max(size, block.size_for(block.length_in(size - 1) + 1))) - len(data))


def _assign_numbers(data: bytearray, offset: int, part: DataType, numbers: Array, path: str) -> None:
    step = scalar_count(part, 1) - part.scalars
    length = max(len(numbers) - part.scalars, 0) // step if step else 0
    if len(numbers) != scalar_count(part, length):
        needed = " plus ".join([str(part.scalars)] * bool(part.scalars) + [f"a multiple of {step}"] * bool(step))
        raise UsageError(f"{path!r} is {part.name}, which needs {needed or 0} number(s); found {len(numbers)}")
    if step:
        size = part.size_for(length) if part.members else length * part.stride
        data[offset:] = bytes(check_size(size))
    for column in columns(part, length):
        column.write(data, offset, converted(numbers[column.ranks], column.scalar, repr(path)))


def _assign_channels(ports: dict[Any, Any], variable: StageVariable, value: Any, name: str) -> None:
    numbers, places = flattened(value), channels(variable)
    if numbers is None or not places or not len(numbers) or len(numbers) % len(places):
        raise UsageError(f"{name!r} is {variable.type.name}, which needs rows of {len(places)} number(s)")
    for (port, number, scalar), column in zip(places, numbers.reshape(-1, len(places)).T, strict=True):
        old = ports.get(port, np.zeros((1, 0)))
        rows = len(old) if len(column) == 1 else len(column)
        table = np.zeros((rows, max(old.shape[1], number + 1)), scalar.dtype())
        table[:, : old.shape[1]] = np.resize(converted(old, scalar, describe_port(port)), (rows, old.shape[1]))
        table[:, number] = converted(column, scalar, repr(name))
        ports[port] = table

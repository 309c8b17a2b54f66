"""Where each scalar of a type lies: among the bytes of a block, or the channels of a stage's ports."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spirvane.analysis.interface import component_count, location_count
from spirvane.errors import Unsupported, UsageError
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import StageVariable
from spirvane.workload.slots import Port, describe_port

Array = NDArray[Any]
_MOST_BYTES = 1 << 28
_MOST_IN_A_PORT = 1 << 12


class Column(NamedTuple):
    """All the scalars of one type in a block."""

    scalar: DataType
    ranks: Array  # Among all the block's scalars, in the order of their indices.
    offsets: Array

    def read(self, data: bytes | bytearray, start: int = 0) -> Array:
        return np.frombuffer(data, np.uint8)[self.bytes(start)].view(self.scalar.dtype())[:, 0]

    def write(self, data: bytearray, start: int, numbers: Array) -> None:
        np.frombuffer(data, np.uint8)[self.bytes(start)] = numbers.astype(self.scalar.dtype())[:, None].view(np.uint8)

    def bytes(self, start: int = 0) -> Array:
        return self.offsets[:, None] + np.arange(start, start + self.scalar.size)


def scalar_count(whole: DataType, length: int) -> int:
    """`length` is that of its runtime array, which may be the type itself."""
    array = whole.runtime_array.type if whole.runtime_array else whole
    return whole.scalars + (length * array.element.scalars if array.element and not array.count else 0)


def check_size(size: int) -> int:
    if size > _MOST_BYTES:
        raise Unsupported("making a buffer this large", f"the limit is {_MOST_BYTES >> 20} MiB")
    return size


def columns(whole: DataType, length: int = 0) -> list[Column]:
    found: dict[DataType, tuple[list[Array], list[Array]]] = {}
    stack = [(whole, np.zeros(1, np.int64), np.zeros(1, np.int64))]
    check_size(4 * scalar_count(whole, length))
    while stack:
        part, ranks, offsets = stack.pop()
        if part.is_number:
            found.setdefault(part, ([], []))[0].append(ranks)
            found[part][1].append(offsets)
        elif part.element is not None and part.element.scalars:
            steps = np.arange(part.count or length)
            ranks, offsets = ranks[:, None] + steps * part.element.scalars, offsets[:, None] + steps * part.stride
            stack.append((part.element, ranks.ravel(), offsets.ravel()))
        for member in part.members:
            if member.type.nests_numbers:
                stack.append((member.type, ranks, offsets + member.offset))
            ranks = ranks + member.type.scalars
    return [Column(scalar, *map(np.concatenate, lists)) for scalar, lists in found.items()]


def converted(numbers: Array, scalar: DataType, role: str) -> Array:
    """Floats are rounded, but an integer must fit."""
    try:
        with np.errstate(all="ignore"):
            result = numbers.astype(scalar.dtype())
        if numbers.dtype.kind in "biufO" and (scalar.kind == "float" or (result == numbers).all()):
            return result
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"{role} has a value that {scalar.name} cannot hold")


class Channel(NamedTuple):
    port: Port
    number: int
    scalar: DataType


def channels(variable: StageVariable) -> list[Channel]:
    """One for each scalar. A location has four channels, whatever their width; a built-in has as many as it needs."""
    if variable.type.scalars > _MOST_IN_A_PORT:
        raise Unsupported("running with a stage variable this large", variable.type.name)
    if not all(scalar.is_number for _, scalar in variable.type.leaves()):
        raise Unsupported("running with a stage variable that is not made of numbers", variable.type.name)
    if variable.location is None:
        name = variable.builtin or variable.name or f"%{variable.id}"
        return [Channel(name, number, scalar) for number, (_, scalar) in enumerate(variable.type.leaves())]
    found, location = [], variable.location
    stack = [variable.type]
    while stack:
        part = stack.pop()
        if part.is_number or part.kind == "vector":
            scalar = part.element or part
            port = f"{location}.{variable.index}" if variable.index else location
            first = variable.component // component_count(8 * scalar.size)
            found += [Channel(port, first + lane, scalar) for lane in range(part.scalars)]
            location += location_count(8 * scalar.size, part.scalars)
        elif part.scalars:
            stack += [child for _, _, child in reversed(part.parts())]
    return found


def port_types(variables: list[StageVariable]) -> dict[Port, tuple[DataType, int]]:
    """The type of each port's channels, and how many there are up to the last in use."""
    found: dict[Port, tuple[DataType, int]] = {}
    for variable in variables:
        for port, number, scalar in channels(variable):
            other, count = found.get(port, (scalar, 0))
            if (other.kind == "float", other.size) != (scalar.kind == "float", scalar.size):
                raise Unsupported("running with two types of number at one location", describe_port(port))
            found[port] = scalar, max(number + 1, count)
    return found

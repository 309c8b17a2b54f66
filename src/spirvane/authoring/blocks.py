"""Copy the arguments of a kernel into the bytes of its blocks, and back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from spirvane.errors import UsageError
from spirvane.reflection.datatypes import DataType
from spirvane.workload.naming import Step, flattened, locate
from spirvane.workload.packing import Array, check_size, converted


class Block:
    """The arguments for one buffer, or for the push constants. With `converts`, an array of another dtype will do."""

    def __init__(self, whole: DataType, converts: bool) -> None:
        self.type = whole
        self._converts = converts
        self._parts: dict[tuple[Step, ...], Part] = {}

    def add(self, name: str, steps: list[Step], given: object) -> None:
        pending = [(name, tuple(steps), given)]
        while pending:
            role, path, value = pending.pop()
            if not all(isinstance(step, str) for step in path):
                raise UsageError(f"{role!r} is one element; give the whole array")
            part = locate(self.type, list(path), role)[1]
            if isinstance(value, Mapping):
                pending += [(f"{role}.{key}", (*path, key), inner) for key, inner in value.items()]
            elif len(part.members) == 1 and not _is_whole(value, part):
                pending.append((role, (*path, part.members[0].name), value))
            elif any(path[: len(other)] == other[: len(path)] for other in self._parts):
                raise UsageError(f"{role!r} is given twice")
            else:
                self._parts[path] = Part(role, part, value, self._converts)

    def missing(self) -> Iterator[str]:
        """The members that nothing was given for, such as "lights.color"."""
        pending: list[tuple[tuple[Step, ...], DataType]] = [((), self.type)]
        for path, part in pending:
            if path and not any(other[: len(path)] == path for other in self._parts):
                yield ".".join(map(str, path))
            elif path not in self._parts:
                pending += [((*path, member.name), member.type) for member in part.members]

    def pack(self) -> bytes:
        length = max((part.length for part in self._parts.values()), default=0)
        self._dtype = self.type.dtype(length)
        data = bytearray(max(check_size(self.type.size_for(length)), self._dtype.itemsize))
        for part, stored, own in self._pairs(data):
            stored[...] = part.checked(own, stored)
        self._packed = bytes(data)
        return self._packed

    def unpack(self, data: bytes) -> list[Part]:
        """The parts that the kernel changed. Each part's `result` is then as it left it."""
        changed: dict[Part, None] = {}
        for part in self._parts.values():
            given, part.numbers = part.numbers, np.zeros(part.numbers.shape, part.numbers.dtype)
            part.numbers[...] = given  # A copy would have junk in its padding.
        for (part, stored, own), (_, before, _) in zip(self._pairs(data), self._pairs(self._packed), strict=True):
            if stored.tobytes() != before.tobytes():
                own[...] = stored
                changed[part] = None
        return list(changed)

    @property
    def parts(self) -> list[Part]:
        return list(self._parts.values())

    def _pairs(self, data: bytes | bytearray) -> Iterator[tuple[Part, Array, Array]]:
        """For each array of scalars: a view of it in the block, and one in the argument."""
        for path, part in self._parts.items():
            stored: Array = np.ndarray((), self._dtype, data)
            for step in path:
                stored = stored[step]
            pending = [(part.type, stored, part.numbers)]
            while pending:
                held, stored, own = pending.pop()
                leaf = _leaf(held)
                stored, own = _unpadded(stored, leaf), _unpadded(own, leaf)
                names = [member.name for member in leaf.members]
                if set(own.dtype.names or ()) != set(names):
                    wanted = f"the fields {', '.join(names)}" if names else "plain numbers"
                    raise UsageError(f"{part.role!r} needs {wanted} for {leaf.name}, found {own.dtype}")
                pending += [(member.type, stored[member.name], own[member.name]) for member in leaf.members]
                if not names:
                    yield part, stored, own


class Part:
    """One argument, as an array whose shape is that of its place in the block."""

    def __init__(self, role: str, held: DataType, given: object, converts: bool) -> None:
        self.role, self.type, self.given = role, held, given
        self._converts = converts or not isinstance(given, np.ndarray)
        self.numbers = numbers = _as_array(given, held, role)
        self._shape = numbers.shape
        self.length = 0  # Of a runtime array in it.
        if held.runtime_array and held.runtime_array.name in (numbers.dtype.names or ()):
            self.length = (numbers.dtype[held.runtime_array.name].shape or (0,))[0]
        if held.kind == "array":  # Its index may be spread over several axes.
            inner = _unpadded(np.zeros((), replace(held, count=1).dtype()), _leaf(held)).shape[1:]
            shape = _unpadded(numbers, _leaf(held)).shape
            outer = len(shape) - len(inner)
            if 0 < outer <= numbers.ndim and shape[outer:] == inner:
                self.numbers = numbers.reshape(int(np.prod(shape[:outer])), *numbers.shape[outer:])
                self.length = 0 if held.count else len(self.numbers)
            else:
                wanted = ", ".join(map(str, (held.count or "any", *inner)))
                raise UsageError(f"{role!r} is {held.name}, which needs the shape ({wanted}); found {shape}")
        elif numbers.size == 1 and (held.is_number or held.members):
            self.numbers = numbers.reshape(())

    @property
    def result(self) -> Array:
        return self.numbers.reshape(self._shape)

    def checked(self, own: Array, stored: Array) -> Array:
        if own.shape != stored.shape:
            raise UsageError(
                f"{self.role!r} is {self.type.name}, which needs the shape {stored.shape}; found {own.shape}"
            )
        if own.dtype.newbyteorder("<") == stored.dtype:
            return own
        if not self._converts:
            raise UsageError(f"{self.role!r} holds {stored.dtype}, but was given {own.dtype}; convert it with astype()")
        return converted(own, _scalar(stored.dtype), repr(self.role))


def _scalar(dtype: np.dtype[Any]) -> DataType:
    return DataType({"f": "float", "i": "int"}.get(dtype.kind, "uint"), dtype.name, dtype.itemsize)


def _as_array(given: object, held: DataType, role: str) -> Array:
    if hasattr(given, "__array__"):
        return np.asarray(given)
    if isinstance(given, bytes | bytearray | memoryview):
        raise UsageError(f"{role!r} must be numbers, found bytes; view them with numpy.frombuffer and dtype()")
    numbers, leaf = flattened(given), _leaf(held)
    if numbers is None or not leaf.is_number:
        wanted = "a structured array" if leaf.members else "numbers"
        raise UsageError(f"{role!r} is {held.name}, which needs {wanted}; found {given!r:.60}")
    return converted(numbers, leaf, repr(role)).reshape(np.array(given, object).shape)


def _is_whole(given: object, struct: DataType) -> bool:
    """Whether it is for a struct of one member, and not for that member."""
    is_record = isinstance(given, np.ndarray | np.generic) and given.shape == ()
    return is_record and np.asarray(given).dtype.names == (struct.members[0].name,)


def _leaf(whole: DataType) -> DataType:
    while whole.element is not None:
        whole = whole.element
    return whole


def _unpadded(array: Array, leaf: DataType) -> Array:
    """DataType.dtype wraps an element that padding follows in a record."""
    while array.dtype.names == ("value",) and [member.name for member in leaf.members] != ["value"]:
        array = array["value"]
    return array

"""Types with their layouts, as plain objects that outlive the module."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from zlib import crc32

from spirvane.errors import Unsupported

if TYPE_CHECKING:
    import numpy as np

_NUMPY_LETTERS = {"float": "f", "int": "i", "uint": "u", "bool": "u", "pointer": "u"}
_FORMAT_ENDINGS = {"float": "SFLOAT", "int": "SINT", "uint": "UINT", "pointer": "UINT"}
_LARGEST_DTYPE = (1 << 31) - 1


@dataclass(frozen=True)
class Member:
    name: str  # Unique in its struct. One that has no name is called _0, _1...
    offset: int
    type: DataType


@dataclass(eq=False, repr=False)
class DataType:
    """Sizes, offsets and strides are in bytes. Two are equal if they, and all their parts, are described alike."""

    kind: str  # bool, int, uint, float, pointer, vector, matrix, array, struct or opaque.
    name: str
    size: int  # Up to the end of the last scalar. A runtime array counts as empty.
    scalars: int = 1
    count: int = 0  # Components, columns or elements; 0 for a runtime array.
    stride: int = 0  # Between those. In a row-major matrix, the column's own stride is the MatrixStride.
    element: DataType | None = None
    members: list[Member] = field(default_factory=list)
    is_row_major: bool = False
    pointee: DataType | None = None
    _digest: int = field(default=0, init=False)

    def seal(self) -> DataType:
        """Once its parts are there. Types key many tables, so the hash must tell deep ones apart without a walk."""
        name = crc32(self.name.encode(errors="surrogateescape"))  # Python's own hash of it differs between processes.
        self._digest = hash((name, self.size, self.stride, *(member.offset for member in self.members), *self._inner()))
        return self

    def __hash__(self) -> int:
        return self._digest

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DataType):
            return NotImplemented
        pending, seen = [(self, other)], set[tuple[int, int]]()  # Pointers make cycles.
        while pending:
            ours, theirs = pending.pop()
            if ours is not theirs and (id(ours), id(theirs)) not in seen:
                if ours._own() != theirs._own():
                    return False
                seen.add((id(ours), id(theirs)))
                pending += zip(ours._inner(), theirs._inner(), strict=True)
        return True

    def _own(self) -> tuple[object, ...]:
        members = [(member.name, member.offset) for member in self.members]
        shape = self.size, self.count, self.stride, self.is_row_major, len(self._inner())
        return self._digest, self.kind, self.name, shape, members

    def _inner(self) -> list[DataType]:
        return [part for part in (self.element, self.pointee, *(member.type for member in self.members)) if part]

    def __repr__(self) -> str:
        return f"<DataType {self.name}>"

    @property
    def is_number(self) -> bool:
        """A bool or a device address counts as one."""
        return self.kind in _NUMPY_LETTERS

    @property
    def matrix_stride(self) -> int:
        return self.element.stride if self.is_row_major and self.element else self.stride

    @property
    def runtime_array(self) -> Member | None:
        """The last member of a block, if the buffer's size decides its length."""
        last = self.members[-1] if self.members else None
        return last if last and last.type.kind == "array" and not last.type.count else None

    def size_for(self, length: int) -> int:
        """The bytes that a block needs if its runtime array has this many elements."""
        tail = self.runtime_array
        return max(self.size, tail.offset + length * tail.type.stride) if tail else self.size

    def length_in(self, size: int) -> int:
        """How many elements of a block's runtime array a buffer of this size holds."""
        tail = self.runtime_array
        return max(size - tail.offset, 0) // max(tail.type.stride, 1) if tail else 0

    def parts(self, length: int = 0) -> list[tuple[str, int, DataType]]:
        """The step (".name" or "[3]"), offset and type of each child. `length` is a runtime array's."""
        if self.element is None:
            return [(f".{member.name}", member.offset, member.type) for member in self.members]
        return [(f"[{index}]", index * self.stride, self.element) for index in range(self.count or length)]

    def leaves(self, length: int = 0) -> Iterator[tuple[int, DataType]]:
        """The offset and type of each scalar, in the order of their indices."""
        stack = [(0, self)]
        while stack:
            start, part = stack.pop()
            if part.element is None and part.kind != "struct":
                yield start, part
            elif part.scalars or (length and (part.runtime_array or not part.count) and part.nests_numbers):
                stack += [(start + offset, child) for _, offset, child in reversed(part.parts(length))]

    @property
    def nests_numbers(self) -> bool:
        """Whether it has any scalar, once a runtime array has elements."""
        array = self.runtime_array.type if self.runtime_array else self
        return bool(self.scalars or (array.element and array.element.scalars))

    def find(self, offset: int) -> tuple[str, int, DataType] | None:
        """The path, start and type of the scalar that holds a byte, or None for padding."""
        path, start, part = "", 0, self
        while part.element is not None or part.kind == "struct":
            inner = offset - start
            if part.element is not None:
                index = (inner % part.matrix_stride if part.is_row_major else inner) // max(part.stride, 1)
                if part.count and index >= part.count:
                    return None
                path, start, part = f"{path}[{index}]", start + index * part.stride, part.element
            elif earlier := [member for member in part.members if member.offset <= inner]:
                member = max(reversed(earlier), key=lambda member: member.offset)
                path, start, part = f"{path}.{member.name}", start + member.offset, member.type
            else:
                return None
        return (path, start, part) if offset - start < part.size else None

    def inside_out(self) -> list[DataType]:
        """This type and all that it is made of, each once and after its own parts."""
        done: dict[DataType, None] = {}
        stack = [self]
        while stack:
            whole = stack.pop()
            children = [whole.element] if whole.element else [member.type for member in whole.members]
            if missing := [child for child in children if child not in done]:
                stack += [whole, *reversed(missing)]
            else:
                done[whole] = None
        return list(done)

    def dtype(self, length: int = 0) -> np.dtype[Any]:
        """A NumPy type with this layout, where a runtime array has `length` elements.

        Matrices are indexed as they are stored: by column first, or by row if row-major. NumPy has no
        strides in types, so an element that is followed by padding is a record with one field, "value".
        """
        if self.size_for(length) > _LARGEST_DTYPE:
            raise Unsupported("a NumPy type this large", self.name)
        known: dict[DataType, np.dtype[Any]] = {}
        for part in self.inside_out():
            known[part] = _dtype(part, known, length)
        return known[self]


def vulkan_format(number: DataType, lanes: int) -> str | None:
    """The name of the VkFormat that holds so many numbers of this type, if there is one."""
    if number.kind not in _FORMAT_ENDINGS or lanes > 4:
        return None
    channels = "".join(f"{letter}{8 * number.size}" for letter in "RGBA"[:lanes])
    return f"VK_FORMAT_{channels}_{_FORMAT_ENDINGS[number.kind]}"


def aligned_size(whole: DataType) -> int:
    """The size of a type without offsets, if each number lies at a multiple of its own size."""
    known: dict[DataType, tuple[int, int]] = {}  # Sizes and alignments.
    for part in whole.inside_out():
        size, alignment = (0, 1) if part.kind == "struct" else (part.size, max(part.size, 1))
        if part.element is not None:
            size, alignment = known[part.element]
            size *= part.count
        for length, step in (known[member.type] for member in part.members):
            size, alignment = size + -size % step + length, max(alignment, step)
        known[part] = size + -size % alignment, alignment
    return known[whole][0]


def _dtype(whole: DataType, known: dict[DataType, np.dtype[Any]], length: int) -> np.dtype[Any]:
    import numpy as np

    if whole.kind == "struct":
        return _record({member.name: (known[member.type], member.offset) for member in whole.members}, 0)
    if whole.element is None:
        return np.dtype(f"<{_NUMPY_LETTERS[whole.kind]}{whole.size}" if whole.is_number else f"V{whole.size}")
    element, count, stride = known[whole.element], whole.count or length, whole.stride
    if whole.is_row_major and whole.element.element:
        element = np.dtype((known[whole.element.element], (whole.count,)))
        count, stride = whole.element.count, whole.matrix_stride
    if element.itemsize < stride:
        fields = element.fields or {"value": (element, 0)}
        element = _record({name: (place[0], place[1]) for name, place in fields.items()}, stride)
    return np.dtype((element.base, (count, *element.shape)))


def _record(fields: dict[str, tuple[np.dtype[Any], int]], size: int) -> np.dtype[Any]:
    import numpy as np

    formats, offsets = [dtype for dtype, _ in fields.values()], [offset for _, offset in fields.values()]
    size = max([size, *(offset + dtype.itemsize for dtype, offset in fields.values())])
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size})

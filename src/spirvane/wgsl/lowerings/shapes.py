"""Find WGSL types whose bytes lie where SPIR-V's decorations put them.

    float a[3], stride 16    =>    array<Padded, 3> with struct Padded { @size(16) value: f32 }

The rules for uniform buffers are WGSL's strict ones, which every browser accepts.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.wgsl.types import ARRAY, F16, F32, I32, MATRIX, SCALAR, STRUCT, U32, VECTOR, Member, Type, Types, vector

FREE: Final = -1  # In place of a stride or offset that nothing prescribes.


class Inexpressible(Exception):
    """No WGSL type has the layout."""


@final
class Shape:
    """How a value of the type `logical` is kept in memory of the type `stored`."""

    def __init__(self, logical: Type, stored: Type, size: int, alignment: int) -> None:
        self.logical = logical
        self.stored = stored
        self.size = size
        self.alignment = alignment
        self.parts: list[Shape] = []  # One for each member, or one for all elements, columns or components.
        self.slots: list[int] = []  # The stored member for each logical one.
        self.is_wrapped = False  # Each element is the only member of a struct, which pads it.
        self.is_transposed = False  # The one part is the transposed matrix.
        self.is_scattered = False  # A vector whose components are members of the struct around it.


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def scalar_size(of_type: Type) -> int:
    return of_type.width // 8 or 4  # An atomic has no width of its own.


def structs_within(root: Type) -> list[Type]:
    """Each after those that it holds."""
    found: dict[Type, None] = {}
    pending = [root]
    while pending:
        inner = pending.pop().without_arrays()
        if inner.kind == STRUCT and inner not in found:
            found[inner] = None
            pending += [member.type for member in inner.members]
    return sorted(found, key=lambda struct: struct.depth) if len(found) > 1 else list(found)


@final
class Shaper:
    """For one address space. `atomics` has the members that atomics reach, or the variable's own stand-in.

    If `size` is given, no type has an alignment that would round it up.
    """

    def __init__(self, types: Types, space: str, atomics: set[Member], size: int = 0) -> None:
        self._size = size
        self._types = types
        self._is_uniform = space == "uniform"
        self._is_free = space == "workgroup"
        self._atomics = atomics
        self._structs: dict[Type, Shape] = {}
        self._padded: dict[tuple[Type, int], Type] = {}

    def shape(self, whole: Member) -> Shape:
        for struct in structs_within(whole.type):
            if struct not in self._structs:
                self._structs[struct] = self._struct(struct)
        return self._member(whole, FREE)

    def _number(self, member: Member, attribute: str) -> int:
        return FREE if self._is_free else member.attributes.get(attribute, FREE)

    def _member(self, member: Member, offset: int) -> Shape:
        arrays = []
        inner = member.type
        while inner.kind == ARRAY:
            arrays.append(inner)
            inner = inner.element
        strides = [self._number(member, f"Stride{level}") for level in range(len(arrays))]
        steps = max(offset, 0) | self._size  # Each place that the innermost type is at is a sum of these.
        for stride in strides:
            steps |= max(stride, 0)
        if inner.kind == STRUCT:
            shape = self._structs[inner]
        elif inner.kind == MATRIX:
            shape = self._matrix(inner, member, steps)
        else:
            shape = self._numbers(inner, steps, member in self._atomics)
        for level in range(len(arrays) - 1, -1, -1):
            shape = self._sequence(arrays[level], shape, strides[level])
        return shape

    def _numbers(self, logical: Type, steps: int, is_atomic: bool) -> Shape:
        if logical.is_narrow and not self._is_free:
            raise Inexpressible
        size = scalar_size(logical)
        scalar = Shape(logical.scalar, logical.scalar, size, size)
        if is_atomic:
            if size < 4:
                raise Inexpressible
            scalar.stored = self._types.atomic(I32 if logical.scalar is I32 else U32)
        if logical.kind == SCALAR:
            return scalar
        shape = Shape(logical, logical, size * logical.count, size * (2 if logical.count == 2 else 4))
        shape.parts = [scalar]
        if is_atomic or steps % shape.alignment:
            shape.stored = self._types.array(scalar.stored, logical.count)
            shape.alignment = size
            shape.is_scattered = self._is_uniform
        return shape

    def _matrix(self, logical: Type, member: Member, steps: int) -> Shape:
        stride = self._number(member, "MatrixStride")
        is_transposed = self._number(member, "RowMajor") != FREE
        matrix = logical
        if is_transposed:
            matrix = self._types.matrix(vector(logical.scalar, logical.count), logical.element.count)
        column = self._numbers(matrix.element, steps | max(stride, 0), member in self._atomics)
        natural = round_up(column.size, column.alignment)
        if self._is_uniform and column.stored is vector(F32, 2) and stride == 16 and steps % 16 == 0:
            column.stored, column.size, column.alignment = vector(F32, 4), 16, 16  # Half of each column is padding.
            shape = Shape(matrix, self._types.matrix(column.stored, matrix.count), 16 * matrix.count, 16)
            shape.parts = [column]
        elif column.stored.kind == VECTOR and stride in (natural, FREE):
            shape = Shape(matrix, matrix, natural * matrix.count, column.alignment)
            shape.parts = [column]
        else:
            shape = self._sequence(matrix, column, stride)
        if not is_transposed:
            return shape
        # A square one would seem to need no conversion, so `is_transposed` is asked first.
        outer = Shape(logical, shape.stored, shape.size, shape.alignment)
        outer.parts = [shape]
        outer.is_transposed = True
        return outer

    def _sequence(self, logical: Type, element: Shape, stride: int) -> Shape:
        natural = round_up(element.size, element.alignment)
        stride = natural if stride == FREE else stride
        if stride < natural or stride % element.alignment or element.is_scattered or (self._is_uniform and stride % 16):
            raise Inexpressible
        stored = element.stored
        if stride > natural:
            stored = self._pad(element, stride)
        shape = Shape(
            logical, self._types.array(stored, logical.count), stride * max(logical.count, 1), element.alignment
        )
        shape.parts = [element]
        shape.is_wrapped = stride > natural
        return shape

    def _pad(self, element: Shape, stride: int) -> Type:
        key = (element.stored, stride)
        if key not in self._padded:
            member = Member("value", element.stored, {})
            member.text = f"@size({stride})"
            self._padded[key] = self._types.struct(f"{element.stored.name or 'Element'}_stride{stride}", [member])
        return self._padded[key]

    def _struct(self, logical: Type) -> Shape:
        shape = Shape(logical, logical, 4, 4 if not logical.members else 1)
        offsets = [self._number(member, "Offset") for member in logical.members]
        shape.parts = [self._member(member, offsets[index]) for index, member in enumerate(logical.members)]
        shape.slots = [0] * logical.count
        stored: list[Member] = []
        start = end = 0  # Of the last stored member.
        for index in sorted(range(logical.count), key=lambda at: offsets[at]):
            part, name = shape.parts[index], logical.members[index].name or f"member_{index}"
            offset = round_up(end, part.alignment) if offsets[index] == FREE else offsets[index]
            is_aggregate = part.stored.kind in (ARRAY, STRUCT) and not part.is_scattered
            if offset < end or offset % part.alignment or (self._is_uniform and is_aggregate and offset % 16):
                raise Inexpressible
            if (
                stored
                and self._is_uniform
                and stored[-1].type.kind == STRUCT
                and offset - start < round_up(end - start, 16)
            ):
                raise Inexpressible
            if not stored and offset:
                stored.append(Member("padding", F16 if offset % 4 else U32, {}))
                end = scalar_size(stored[0].type)
                shape.alignment = end
            if offset != round_up(end, part.alignment):
                stored[-1].text = f"@size({offset - start})"
            shape.slots[index] = len(stored)
            start, end = offset, offset + part.size
            if part.is_scattered:
                stored += [Member(f"{name}_{lane}", part.logical.scalar, {}) for lane in "xyzw"[: part.logical.count]]
                start = end - scalar_size(part.logical)
            else:
                stored.append(Member(name, part.stored, {}))
            shape.alignment = max(shape.alignment, part.alignment)
        shape.size = round_up(max(end, 1), shape.alignment)
        if all(is_direct(part) and shape.slots[index] == index for index, part in enumerate(shape.parts)):
            for index, member in enumerate(stored):  # Padding does no harm where the struct is a value.
                logical.members[index].text = member.text or logical.members[index].text
        else:
            shape.stored = self._types.struct(logical.name, stored)
        return shape


def is_direct(shape: Shape) -> bool:
    """Whether a plain load or store moves the value."""
    while shape.logical.kind == ARRAY and shape.stored is shape.logical:
        shape = shape.parts[0]
    return shape.stored is shape.logical and not shape.is_transposed

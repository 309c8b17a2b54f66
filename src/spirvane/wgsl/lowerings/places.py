"""Load and store values that memory holds in another form than their own."""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import Unsupported
from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import NO_NODE, Node, Region
from spirvane.wgsl.lowerings.shapes import Shape, is_direct, scalar_size
from spirvane.wgsl.types import ARRAY, ATOMIC, F16, MATRIX, SCALAR, STRUCT, U32, VECTOR, Member, Type, vector

_SMALL: Final = 4  # A value with no more levels or elements is put together in one expression.
_MOST_PARTS: Final = 20_000


class Place:
    """Where a value of a type is. This base class is for a plain pointer, which takes any struct of the same form."""

    def __init__(self, builder: Builder, of_type: Type, pointer: Node) -> None:
        self.builder = builder
        self.type = of_type
        self.pointer = pointer

    def step(self, index: Node) -> Place:
        return Place(self.builder, self.type.child(index.bits), self.builder.access(self.pointer, index))

    def load_whole(self) -> Node | None:
        """None if the value must be moved part by part. `store_whole` then returns False."""
        return self.builder.load(self.pointer)

    def store_whole(self, value: Node) -> bool:
        if value.type is self.type:
            self.builder.store(self.pointer, value)
        return value.type is self.type

    def cell(self) -> Node:
        """The pointer for an atomic operation."""
        return self.pointer

    def length(self) -> Node:
        return self.builder.emit("arrayLength", U32, [self.pointer])


@final
class _Loaded(Place):
    """A value that was read already. Nothing stores to it."""

    def step(self, index: Node) -> Place:
        return _Loaded(self.builder, self.type.child(index.bits), self.builder.extract(self.pointer, index))

    def load_whole(self) -> Node | None:
        return self.pointer


def load(place: Place) -> Node:
    builder, of_type = place.builder, place.type
    value = place.load_whole()
    if value is not None:
        return value
    if _is_small(of_type):
        return builder.construct(of_type, [load(place.step(builder.uint(at))) for at in range(of_type.count)])
    variable = builder.variable(of_type, "")
    _copy(place, Place(builder, of_type, variable))
    return builder.load(variable)


def store(place: Place, value: Node) -> None:
    _copy(_Loaded(place.builder, value.type, value), place)


def _is_small(of_type: Type) -> bool:
    return of_type.depth <= _SMALL and (of_type.kind == STRUCT or of_type.count <= _SMALL)


def _copy(source: Place, target: Place) -> None:
    builder = source.builder
    outer = builder.region
    pending: list[tuple[Region, Place, Place]] = [(outer, source, target)]
    for _ in range(_MOST_PARTS):
        if not pending:
            builder.region = outer
            return
        builder.region, source, target = pending.pop()
        of_type = source.type
        value = load(source) if _is_small(of_type) else source.load_whole()
        if value is not None:
            if target.store_whole(value):
                continue
            source = _Loaded(builder, of_type, value)
        is_long = of_type.kind == ARRAY and of_type.count > _SMALL
        indices = [builder.count_up(of_type.count)] if is_long else [builder.uint(at) for at in range(of_type.count)]
        pending += [(builder.region, source.step(index), target.step(index)) for index in indices][::-1]
    raise Unsupported("a copy of a struct this large from one layout to another", "", "copy only what is needed")


@final
class Shaped(Place):
    """In a variable whose type a Shaper chose."""

    def __init__(self, builder: Builder, shape: Shape, pointer: Node) -> None:
        super().__init__(builder, shape.logical, pointer)
        self._shape = shape
        self._first_slot = 0  # Of a scattered vector, whose pointer is that of the struct.

    def step(self, index: Node) -> Place:
        builder, shape = self.builder, self._shape
        if shape.is_transposed:
            return _Column(Shaped(builder, shape.parts[0], self.pointer), self.type.element, index)
        if shape.is_scattered:
            if index.op != "constant" or index.bits >= self.type.count:
                return _Loaded(builder, self.type, load(self)).step(index)
            index = builder.uint(self._first_slot + index.bits)
        elif self.type.kind == STRUCT:
            part, slot = shape.parts[index.bits], shape.slots[index.bits]
            place = Shaped(
                builder, part, self.pointer if part.is_scattered else builder.access(self.pointer, builder.uint(slot))
            )
            place._first_slot = slot
            return place
        pointer = builder.access(self.pointer, index)
        return Shaped(
            builder, shape.parts[0], builder.access(pointer, builder.uint(0)) if shape.is_wrapped else pointer
        )

    def load_whole(self) -> Node | None:
        builder, shape = self.builder, self._shape
        if shape.is_transposed:
            return builder.emit("transpose", self.type, [load(Shaped(builder, shape.parts[0], self.pointer))])
        if shape.stored.kind == ATOMIC:
            return builder.bitcast(_read_cell(builder, self.pointer), self.type)
        if shape.stored.kind == VECTOR and shape.stored.count > self.type.count:
            return builder.resize(builder.load(self.pointer), self.type.count)
        return builder.load(self.pointer) if is_direct(shape) else None

    def store_whole(self, value: Node) -> bool:
        builder, shape = self.builder, self._shape
        if shape.is_transposed:
            rows = shape.parts[0]
            store(Shaped(builder, rows, self.pointer), builder.emit("transpose", rows.logical, [value]))
        elif shape.stored.kind == ATOMIC:
            _write_cell(builder, self.pointer, value)
        elif is_direct(shape):
            builder.store(self.pointer, value)
        else:
            return False
        return True


@final
class _Column(Place):
    """Of a matrix that is stored as rows."""

    def __init__(self, rows: Place, of_type: Type, column: Node) -> None:
        super().__init__(rows.builder, of_type, NO_NODE)
        self._rows = rows
        self._column = column

    def step(self, index: Node) -> Place:
        return self._rows.step(index).step(self._column)

    def load_whole(self) -> Node | None:
        return None

    def store_whole(self, value: Node) -> bool:
        return False


@final
class Words(Place):
    """In a buffer that is declared as plain words, at a byte offset with a fixed and a computed part."""

    def __init__(self, builder: Builder, member: Member, pointer: Node) -> None:
        super().__init__(builder, member.type, pointer)
        self._member = member  # The innermost one, which has the strides.
        self._level = 0  # Of arrays within that member.
        self._fixed = 0
        self._computed: list[tuple[Node, int]] = []  # Indices and their strides.
        self._lane_stride = 0

    def _attribute(self, member: Member, name: str) -> int:
        if name not in member.attributes:
            raise Unsupported("a buffer without an explicit layout", f"member {member.name!r}", "decorate its members")
        return member.attributes[name]

    def step(self, index: Node) -> Place:
        builder, of_type = self.builder, self.type
        member = of_type.members[index.bits] if of_type.kind == STRUCT else self._member
        part = Words(builder, member, self.pointer)
        part.type = of_type.child(index.bits)
        part._fixed = self._fixed
        part._computed = self._computed
        if of_type.kind == STRUCT:
            part._fixed += self._attribute(member, "Offset")
            return part
        stride = self._lane_stride or scalar_size(of_type)
        if of_type.kind == ARRAY:
            stride = self._attribute(member, f"Stride{self._level}")
            part._level = self._level + 1
        elif of_type.kind == MATRIX and "RowMajor" in member.attributes:
            part._lane_stride = self._attribute(member, "MatrixStride")
        elif of_type.kind == MATRIX:
            stride = self._attribute(member, "MatrixStride")
        if index.op == "constant":
            part._fixed += stride * index.bits
        else:
            part._computed = self._computed + [(builder.bitcast(index, U32), stride)]
        return part

    def _count(self, unit: int, modulus: int = 0) -> Node:
        """The offset in units of some bytes."""
        builder = self.builder
        terms = [term for term in self._computed if not modulus or term[1] % (unit * modulus)]
        if not terms:
            return builder.uint(self._fixed // unit % modulus if modulus else self._fixed // unit)
        scale = unit if all(stride % unit == 0 for _, stride in terms) else 1
        parts = [_apply(builder, "mul", index, stride // scale) for index, stride in terms]
        total = parts[0]
        for part in parts[1:]:
            total = builder.binary("add", total, part)
        count = _apply(builder, "div", _apply(builder, "add", total, self._fixed // scale), unit // scale)
        return builder.binary("mod", count, builder.uint(modulus)) if modulus else count

    def cell(self) -> Node:
        if self.pointer.type.element.element.kind == VECTOR:
            return self.builder.access(self.builder.access(self.pointer, self._count(16)), self._count(4, 4))
        return self.builder.access(self.pointer, self._count(4))

    def load_whole(self) -> Node | None:
        builder = self.builder
        if self.type.kind != SCALAR and not self._is_one_word():
            return None
        word = _read_cell(builder, self.cell())
        if self.type.kind == SCALAR and self.type.is_narrow:
            shift = self._shift()
            word = word if shift is builder.uint(0) else builder.binary("shr", word, shift)
        if self.type is F16:
            return builder.extract(builder.bitcast(word, vector(F16, 2)), self._count(2, 2))
        return builder.bitcast(word, self.type)

    def store_whole(self, value: Node) -> bool:
        builder = self.builder
        if self.type.kind != SCALAR and not self._is_one_word():
            return False
        if self.type.kind != SCALAR or self.type.width == 32:
            _write_cell(builder, self.cell(), value)
            return True
        # Another invocation may be writing the rest of the word.
        cell, shift, ones = self.cell(), self._shift(), (1 << self.type.width) - 1
        value = builder.join([value, builder.number(F16, 0)]) if self.type is F16 else builder.with_sign(value, False)
        bits, others = builder.bitcast(value, U32), builder.uint(~(ones << shift.bits))
        if not shift.is_constant:
            others = builder.negate(builder.binary("shl", builder.uint(ones), shift))
        builder.emit("atomicAnd", U32, [cell, others])
        builder.emit("atomicOr", U32, [cell, bits if shift is builder.uint(0) else builder.binary("shl", bits, shift)])
        return True

    def _is_one_word(self) -> bool:
        """Whether this is a vector of narrow numbers that always fills a word."""
        is_aligned = self._fixed % 4 == 0 and all(stride % 4 == 0 for _, stride in self._computed)
        return self.type.kind == VECTOR and self.type.width * self.type.lanes == 32 and is_aligned

    def _shift(self) -> Node:
        """The bit of its word at which a scalar starts."""
        builder, width = self.builder, self.type.width
        lane = self._count(width // 8, 32 // width)
        return builder.uint(lane.bits * width) if lane.is_constant else _apply(builder, "mul", lane, width)

    def length(self) -> Node:
        builder = self.builder
        stride = self._attribute(self._member, "Stride0")
        scale = 1 if (stride | self._fixed) % 4 else 4
        size = _apply(builder, "mul", builder.emit("arrayLength", U32, [self.pointer]), 4 // scale)
        return _apply(builder, "div", _apply(builder, "sub", size, self._fixed // scale), stride // scale)


def _apply(builder: Builder, op: str, value: Node, number: int) -> Node:
    is_neutral = number == (1 if op == "mul" or op == "div" else 0)
    return value if is_neutral else builder.binary(op, value, builder.uint(number))


def _read_cell(builder: Builder, pointer: Node) -> Node:
    content = pointer.type.element
    return builder.emit("atomicLoad", content.element, [pointer]) if content.kind == ATOMIC else builder.load(pointer)


def _write_cell(builder: Builder, pointer: Node, value: Node) -> None:
    content = pointer.type.element
    if content.kind == ATOMIC:
        builder.statement("atomicStore", [pointer, builder.bitcast(value, content.element)])
    else:
        builder.store(pointer, builder.bitcast(value, content))

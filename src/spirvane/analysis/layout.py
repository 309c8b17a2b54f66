"""Where the parts of a type lie: offsets, strides and sizes.

A matrix's stride and order are decorations of the struct member that holds it, so one type may
have several layouts. Step through layouts, not types, and they are carried along.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.ir.annotations import ABSENT
from spirvane.ir.module import Module
from spirvane.ir.types import Type

DECORATED: Final = 0
PACKED: Final = 1  # Decorations are ignored.
IN_SCALARS: Final = 2  # Packed, and each scalar has size 1.

_POINTER_BYTES: Final = 8
_BOOL_BYTES: Final = 4

_Key = tuple[int, int, bool]  # A type's id, and the stride and order of any matrices in it.


@final
class Layout:
    """A struct has `members` at `offsets`. Any other composite has `count` of `element`, `stride` apart."""

    def __init__(self, of_type: Type) -> None:
        self.type = of_type
        self.size = 0  # Up to the end of the last scalar. A runtime array counts as empty.
        self.scalars = 0  # How many it holds. A pointer or a handle counts as one.
        self.count = 0
        self.stride = 0  # For a row-major matrix, that of its scalars: its columns are interleaved.
        self.members: list[Layout] = []
        self.offsets: list[int] = []
        self.is_row_major = False
        self._element: Layout | None = None

    @property
    def element(self) -> Layout:
        assert self._element is not None
        return self._element

    @property
    def matrix_stride(self) -> int:
        return self.element.stride if self.is_row_major else self.stride

    def child(self, index: int) -> Layout:
        return self.members[index] if self.type.is_struct else self.element

    def offset_of(self, index: int) -> int:
        return self.offsets[index] if self.type.is_struct else index * self.stride

    def locate(self, indices: list[int]) -> tuple[int, Layout]:
        """The offset and layout of the part that a path of indices leads to."""
        offset, part = 0, self
        for index in indices:
            offset += part.offset_of(index)
            part = part.child(index)
        return offset, part

    def leaves(self) -> list[tuple[int, Type]]:
        """The offset and type of each scalar, in the order of their indices. Look at `scalars` first."""
        found = []
        stack = [(0, self)]
        while stack:
            offset, part = stack.pop()
            if not part.type.is_composite:
                found.append((offset, part.type))
            elif part.scalars:
                for index in range(part.count - 1, -1, -1):
                    stack.append((offset + part.offset_of(index), part.child(index)))
        return found


@final
class Layouts:
    """In bytes, as decorated; what has no decoration is packed tightly.

    `lengths` maps the ids of array types to their lengths, for those that specialization decides;
    others of those are empty.
    """

    def __init__(self, module: Module, lengths: dict[int, int] | None = None, measure: int = DECORATED) -> None:
        self._module = module
        self._lengths = {} if lengths is None else lengths
        self._measure = measure
        self._known: dict[_Key, Layout] = {}

    def of(self, of_type: Type) -> Layout:
        wanted = (of_type.id, ABSENT, False)
        stack = [wanted]
        while stack:
            key = stack.pop()
            if key not in self._known:
                parts = self._parts(key)
                missing = [part for part in parts if part not in self._known]
                if missing:
                    stack += [key, *missing]
                else:
                    self._known[key] = self._build(key, [self._known[part] for part in parts])
        return self._known[wanted]

    def _decoration(self, target: int, decoration: int, member: int = -1) -> int:
        return self._module.annotations.value(target, decoration, member) if self._measure == DECORATED else ABSENT

    def _parts(self, key: _Key) -> list[_Key]:
        type_id, matrix_stride, is_row_major = key
        whole = self._module.types.get(type_id)
        if whole.is_struct:
            return [self._member_key(whole, index) for index in range(whole.count)]
        if whole.is_array or (whole.is_matrix and is_row_major):
            return [(whole.element.id, matrix_stride, is_row_major)]
        return [(whole.element.id, ABSENT, False)] if whole.is_composite else []

    def _member_key(self, struct: Type, index: int) -> _Key:
        member = struct.members[index]
        stride = self._decoration(struct.id, Decoration.MATRIX_STRIDE, index)
        if stride == ABSENT or not member.without_arrays().is_matrix:
            return member.id, ABSENT, False
        return member.id, stride, self._decoration(struct.id, Decoration.ROW_MAJOR, index) != ABSENT

    def _build(self, key: _Key, parts: list[Layout]) -> Layout:
        type_id, stride, is_row_major = key
        whole = self._module.types.get(type_id)
        layout = Layout(whole)
        if whole.is_struct:
            layout.members = parts
            layout.count = len(parts)
            for index, member in enumerate(parts):
                offset = self._decoration(type_id, Decoration.OFFSET, index)
                layout.offsets.append(layout.size if offset == ABSENT else offset)
                layout.size = max(layout.size, layout.offsets[index] + member.size)
                layout.scalars += member.scalars
        elif whole.is_composite:
            element = layout._element = parts[0]
            if whole.is_array:
                stride = self._decoration(type_id, Decoration.ARRAY_STRIDE)
            elif whole.is_matrix and is_row_major:
                layout.is_row_major = True
                stride = element.element.size
            layout.stride = element.size if stride == ABSENT else stride
            layout.count = self._lengths.get(type_id, whole.count)
            layout.size = (layout.count - 1) * layout.stride + element.size if layout.count else 0
            layout.scalars = layout.count * element.scalars
        else:
            layout.scalars = 1
            layout.size = 1 if self._measure == IN_SCALARS else _scalar_bytes(whole)
        return layout


def _scalar_bytes(scalar: Type) -> int:
    if scalar.opcode == op.TYPE_BOOL:
        return _BOOL_BYTES
    return (scalar.width + 7) // 8 if scalar.is_scalar else _POINTER_BYTES

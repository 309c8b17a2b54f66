"""Where the parts of a type lie: offsets, strides and sizes.

A matrix's stride and order are decorations of the struct member that holds it, so one type may
have several layouts. Step through layouts, not types, and they are carried along.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.interface import location_count
from spirvane.grammar import op
from spirvane.grammar.enums import AddressingModel, Decoration
from spirvane.grammar.operands import OpMemoryModel, SamplerImageAddressingModeNV
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import NO_ID
from spirvane.ir.module import Module
from spirvane.ir.types import NO_TYPE, Type

# The ways to measure.
DECORATED: Final = 0  # In bytes. What has no decoration is packed tightly.
AT_LEAST: Final = 1  # In bytes. What the module leaves open takes the least that it could.
PACKED: Final = 2  # In bytes, and decorations are ignored.
IN_SCALARS: Final = 3  # Packed, and each scalar has size 1.
IN_LOCATIONS: Final = 4  # Packed, as a stage's input or output. An array of unknown length has one element.
NATURAL: Final = 5  # In bytes, as OpenCL C aligns things. `reserved` is then its sizeof.

_POINTER_BYTES: Final = 8
_BOOL_BYTES: Final = 4
_NO_OFFSET: Final = 0xFFFFFFFF
_LARGEST: Final = 1 << 128  # Sizes stop here, or those of nested arrays would take quadratic time and memory.

_Key = tuple[int, int, bool]  # A type's id, and the stride and order of any matrices in it.


def states_layout(decoration: int) -> bool:
    """Whether the decoration belongs only on types in memory with an explicit layout."""
    return decoration in (
        Decoration.BLOCK, Decoration.BUFFER_BLOCK, Decoration.OFFSET, Decoration.ARRAY_STRIDE, Decoration.MATRIX_STRIDE,
    )  # fmt: skip


def states_matrix_layout(decoration: int) -> bool:
    return decoration in (Decoration.MATRIX_STRIDE, Decoration.ROW_MAJOR, Decoration.COL_MAJOR)


@final
class Field:
    """A member of a struct with what its decorations state, or with NO_TYPE for the struct, a type on its own."""

    def __init__(self, module: Module, declared: Type, struct: Type, index: int) -> None:
        self.type = declared
        self.leaf = declared.without_arrays()
        self.struct = struct
        self.index = index
        self.offset = 0 if struct is NO_TYPE else ABSENT
        self.matrix_stride = ABSENT
        self.order = ABSENT  # RowMajor or ColMajor.
        self.offset_id = NO_ID  # Of OffsetIdEXT.
        for applied in module.annotations.decorations(struct.id, index):
            if applied.decoration == Decoration.OFFSET:
                self.offset = ABSENT if applied.value == _NO_OFFSET else applied.value
            elif applied.decoration == Decoration.MATRIX_STRIDE:
                self.matrix_stride = applied.value
            elif applied.decoration in (Decoration.ROW_MAJOR, Decoration.COL_MAJOR):
                self.order = applied.decoration
            elif applied.decoration == Decoration.OFFSET_ID_EXT:
                self.offset_id = applied.value

    def __str__(self) -> str:
        return f"%{self.type.id}" if self.struct is NO_TYPE else f"member {self.index} of %{self.struct.id}"


@final
class Layout:
    """A struct has `members` at `offsets`. Any other composite has `count` of `element`, `stride` apart."""

    def __init__(self, of_type: Type) -> None:
        self.type = of_type
        self.size = 0  # Up to the end of the last scalar. A runtime array counts as empty.
        self.reserved = 0  # The size, but a matrix at its end keeps the whole stride of its last column.
        self.alignment = 1  # Only if NATURAL.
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
    """`lengths` maps the ids of array types to their lengths, for those that specialization decides.

    Others of those are empty. `amounts` has bytes by id: the sizes of descriptor types, and the values of constants
    that give offsets and strides.
    """

    def __init__(
        self,
        module: Module,
        lengths: dict[int, int] | None = None,
        measure: int = DECORATED,
        amounts: dict[int, int] | None = None,
    ) -> None:
        self._module = module
        self._lengths = {} if lengths is None else lengths
        self._measure = measure
        self._amounts = {} if amounts is None else amounts
        self._is_decorated = measure in (DECORATED, AT_LEAST)
        self._known: dict[_Key, Layout] = {}
        self._fields: dict[int, list[Field]] = {}

    def of(self, of_type: Type) -> Layout:
        return self._find((of_type.id, ABSENT, False))

    def of_field(self, field: Field) -> Layout:
        return self._find(_key_of(field))

    def reserved_by(self, field: Field) -> int:
        """Shortcut for `of_field(field).reserved`."""
        declared = field.type
        if declared.width and not declared.is_matrix:
            return declared.lanes * scalar_bytes(declared.scalar)
        return self.of_field(field).reserved

    def fields(self, struct: Type) -> list[Field]:
        found = self._fields.get(struct.id)
        if found is None:
            found = [Field(self._module, member, struct, index) for index, member in enumerate(struct.members)]
            for field in found if self._amounts else []:
                field.offset = self._amounts.get(field.offset_id, field.offset)
            self._fields[struct.id] = found
        return found

    def stated_stride(self, array: Type) -> int:
        """ABSENT if it has none, or one that is not known yet."""
        annotations = self._module.annotations
        stride = annotations.value(array.id, Decoration.ARRAY_STRIDE)
        if stride == ABSENT:
            return self._amounts.get(annotations.value(array.id, Decoration.ARRAY_STRIDE_ID_EXT), ABSENT)
        return stride

    def leaf_size(self, leaf: Type) -> int:
        """Of what is no composite."""
        if self._measure in (IN_SCALARS, IN_LOCATIONS):
            return 1
        if leaf.opcode == op.TYPE_VECTOR_ID_EXT and leaf.element.is_scalar:
            return leaf.count * self.leaf_size(leaf.element)
        if leaf.is_pointer and self._measure in (AT_LEAST, NATURAL):
            return self._amounts.get(leaf.id, self.pointer_bytes)
        if leaf.width or self._measure != AT_LEAST:
            return scalar_bytes(leaf)
        if leaf.id in self._amounts:
            return self._amounts[leaf.id]
        is_image = leaf.opcode in (op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE)
        for model in self._module.memory_model.instructions():
            if is_image and model.opcode == op.SAMPLER_IMAGE_ADDRESSING_MODE_NV:
                return max(model.operands[SamplerImageAddressingModeNV.BIT_WIDTH] // 8, 1)
        return 1

    @property
    def pointer_bytes(self) -> int:
        for model in self._module.memory_model.instructions():
            if model.opcode == op.MEMORY_MODEL:
                is_short = model.operands[OpMemoryModel.ADDRESSING_MODEL] == AddressingModel.PHYSICAL32
                return 4 if is_short else _POINTER_BYTES
        return _POINTER_BYTES

    def _find(self, wanted: _Key) -> Layout:
        stack = [wanted]
        while stack:
            key = stack.pop()
            if key not in self._known:
                whole = self._module.types.get(key[0])
                parts = self._parts(whole, key[1], key[2])
                missing = [part for part in parts if part not in self._known]
                if missing:
                    stack += [key, *missing]
                else:
                    self._known[key] = self._build(whole, key[1], key[2], [self._known[part] for part in parts])
        return self._known[wanted]

    def _parts(self, whole: Type, matrix_stride: int, is_row_major: bool) -> list[_Key]:
        if whole.is_struct and self._is_decorated:
            return [_key_of(field) for field in self.fields(whole)]
        if whole.is_struct:
            return [(member.id, ABSENT, False) for member in whole.members]
        if whole.is_array or (whole.is_matrix and is_row_major):
            return [(whole.element.id, matrix_stride, is_row_major)]
        return [(whole.element.id, ABSENT, False)] if whole.is_composite else []

    def _build(self, whole: Type, stride: int, is_row_major: bool, parts: list[Layout]) -> Layout:
        layout = Layout(whole)
        if whole.is_struct and self._measure == NATURAL:
            self._align_members(layout, parts)
        elif whole.is_struct:
            self._place_members(layout, parts)
        elif parts and self._measure == NATURAL:
            self._place_elements(layout, parts[0], parts[0].reserved, False)
            layout.reserved = min((layout.count + int(whole.is_vector and layout.count == 3)) * layout.stride, _LARGEST)
            layout.alignment = layout.reserved if whole.is_vector else parts[0].alignment
        elif parts:
            self._place_elements(layout, parts[0], stride, is_row_major)
        else:
            layout.scalars = 1
            layout.size = layout.reserved = self.leaf_size(whole)
            layout.alignment = layout.size if self._measure == NATURAL else 1
        return layout

    def _align_members(self, layout: Layout, members: list[Layout]) -> None:
        layout.members = members
        layout.count = len(members)
        is_packed = self._module.annotations.has(layout.type.id, Decoration.C_PACKED)
        for member in members:
            alignment = 1 if is_packed else member.alignment
            offset = layout.reserved + -layout.reserved % alignment
            layout.offsets.append(offset)
            layout.size, layout.reserved = offset + member.size, offset + member.reserved
            layout.alignment = max(layout.alignment, alignment)
            layout.scalars += member.scalars
        layout.reserved += -layout.reserved % layout.alignment

    def _place_members(self, layout: Layout, members: list[Layout]) -> None:
        layout.members = members
        layout.count = len(members)
        for index, member in enumerate(members):
            offset = self._fields[layout.type.id][index].offset if self._is_decorated else ABSENT
            if offset == ABSENT:
                offset = 0 if self._measure == AT_LEAST else layout.size
            layout.offsets.append(offset)
            layout.size = max(layout.size, offset + member.size)
            layout.reserved = max(layout.reserved, offset + member.reserved)
            layout.scalars += member.scalars

    def _place_elements(self, layout: Layout, element: Layout, stride: int, is_row_major: bool) -> None:
        whole = layout.type
        if whole.is_array and self._is_decorated:
            stride = self.stated_stride(whole)
        elif whole.is_matrix and is_row_major:
            layout.is_row_major = True
            stride = element.element.size
        layout._element = element
        layout.stride = element.size if stride == ABSENT else stride
        layout.count = self._lengths.get(whole.id, whole.count)
        if self._measure == IN_LOCATIONS and whole.is_vector:
            layout.stride = 0  # Its scalars share their location.
            layout.size = layout.reserved = location_count(whole.width, whole.count)
        elif layout.count or self._measure == IN_LOCATIONS:
            last = min(max(layout.count - 1, 0) * layout.stride, _LARGEST)
            layout.size = last + element.size
            layout.reserved = last + (layout.stride if whole.is_matrix and not is_row_major else element.reserved)
        layout.scalars = min(layout.count * element.scalars, _LARGEST)


def _key_of(field: Field) -> _Key:
    if field.matrix_stride == ABSENT or not field.leaf.is_matrix:
        return field.type.id, ABSENT, False
    return field.type.id, field.matrix_stride, field.order == Decoration.ROW_MAJOR


def scalar_bytes(scalar: Type) -> int:
    """A pointer or a handle counts as a scalar."""
    if scalar.opcode == op.TYPE_BOOL:
        return _BOOL_BYTES
    return (scalar.width + 7) // 8 if scalar.width else _POINTER_BYTES

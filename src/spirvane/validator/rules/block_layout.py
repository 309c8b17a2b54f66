"""Offsets and strides in buffers: that they are stated, and that they follow the layout in force.

The layouts are Vulkan's "Offset and Stride Assignment": extended alignment for uniform buffers
(std140), base alignment for other blocks (std430), either with relaxed vectors, or scalar alignment.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.grammar.enums import AddressingModel, Capability, Decoration, StorageClass
from spirvane.grammar.operands import (
    Load,
    SamplerImageAddressingModeNV,
    Store,
    TypePointer,
    UntypedAccessChainKHR,
    Variable,
)
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import Instruction
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.pointers import (
    UNTYPED_CHAINS,
    data_type,
    is_laid_out,
    is_variable,
    place_of_type,
    spell_classes,
)

_EXTENDED: Final = 0
_BASE: Final = 1
_SCALAR: Final = 2
_NAMES: Final = ("std140", "std430", "scalar")
_ROW: Final = 16  # In bytes: what std140 rounds up to, and what a relaxed vector must not straddle.


def register(rules: Rulebook) -> None:
    rules.on_module(check_layouts)


def check_layouts(cx: Checker) -> None:
    layouts = _Layouts(cx)
    for declaration in cx.globals:
        if is_variable(declaration):
            layouts.check_variable(declaration)
        elif (
            declaration.opcode == op.TYPE_POINTER
            and declaration.operands[TypePointer.STORAGE_CLASS] == StorageClass.PHYSICAL_STORAGE_BUFFER
        ):
            pointer = cx.types.get(declaration.result_id)
            for user in cx.users(pointer.id):
                if user.type_id == pointer.id:
                    layouts.check(user, pointer.storage_class, pointer.element)
                    break
    if cx.is_vulkan and cx.has_capability(Capability.UNTYPED_POINTERS_KHR):
        for instruction in cx.instructions:
            storage_class, viewed = untyped_view(cx, instruction)
            if viewed is not NO_TYPE:
                is_descriptor_array = viewed.is_array and cx.annotations.has(viewed.element.id, Decoration.BLOCK)
                layouts.check(instruction, storage_class, viewed.element if is_descriptor_array else viewed)


def untyped_view(cx: Checker, instruction: Instruction) -> tuple[int, Type]:
    """The class of the untyped pointer that an instruction goes through, and the type that it sees there."""
    opcode = instruction.opcode
    if opcode in UNTYPED_CHAINS or opcode == op.UNTYPED_ARRAY_LENGTH_KHR:
        pointer = cx.operand_type(instruction, UntypedAccessChainKHR.BASE)
        viewed = cx.types.get(instruction.operands[UntypedAccessChainKHR.BASE_TYPE])
        return pointer.storage_class, viewed if pointer.is_pointer else NO_TYPE
    is_access = opcode in (op.LOAD, op.STORE)
    if is_access and cx.operand_type(instruction, Load.POINTER).opcode == op.TYPE_UNTYPED_POINTER_KHR:
        viewed = cx.result_type(instruction) if opcode == op.LOAD else cx.operand_type(instruction, Store.OBJECT)
        return cx.operand_type(instruction, Load.POINTER).storage_class, viewed
    return StorageClass.FUNCTION, NO_TYPE


@final
class _Field:
    """A type at a place: a member of a struct, or the whole of what a pointer points to."""

    def __init__(self, cx: Checker, declared: Type, struct: Type, index: int) -> None:
        self.type = declared
        self.struct = struct
        self.index = index
        self.offset = 0 if struct is NO_TYPE else ABSENT
        self.matrix_stride = ABSENT
        self.order = ABSENT  # RowMajor or ColMajor.
        self.is_specialized = cx.annotations.has(declared.id, Decoration.ARRAY_STRIDE_ID_EXT)  # Or its offset is.
        for applied in cx.annotations.decorations(struct.id, index):
            if applied.decoration == Decoration.OFFSET:
                self.offset = ABSENT if applied.value == 0xFFFFFFFF else applied.value
            elif applied.decoration == Decoration.MATRIX_STRIDE:
                self.matrix_stride = applied.value
            elif applied.decoration in (Decoration.ROW_MAJOR, Decoration.COL_MAJOR):
                self.order = applied.decoration
            elif applied.decoration == Decoration.OFFSET_ID_EXT:
                self.is_specialized = True
        self.levels = [declared]  # The type, and each element inside its arrays.
        while self.levels[-1].is_array:
            self.levels.append(self.levels[-1].element)
        self.leaf = self.levels[-1]

    def __str__(self) -> str:
        return f"%{self.type.id}" if self.struct is NO_TYPE else f"member {self.index} of %{self.struct.id}"


@final
class _Structs:
    def __init__(self, cx: Checker) -> None:
        self._cx = cx
        self._fields: dict[int, list[_Field]] = {}

    def fields(self, struct: Type) -> list[_Field]:
        if struct.id not in self._fields:
            members = enumerate(struct.members)
            self._fields[struct.id] = [_Field(self._cx, member, struct, index) for index, member in members]
        return self._fields[struct.id]

    def inside_out(self, outer: Type, known: dict[int, bool] | dict[int, tuple[int, int]]) -> list[Type]:
        """A struct and those inside it that are not yet known, each after all that it holds."""
        found = [outer] if outer.is_struct and outer.id not in known else []
        seen = {outer.id}
        for struct in found:
            for field in self.fields(struct):
                if field.leaf.is_struct and field.leaf.id not in known and field.leaf.id not in seen:
                    seen.add(field.leaf.id)
                    found.append(field.leaf)
        return sorted(found, key=place_of_type) if len(found) > 1 else found


@final
class _Layouts:
    """Remembers what has been checked, since many variables and pointers share their types."""

    def __init__(self, cx: Checker) -> None:
        self._cx = cx
        self._structs = _Structs(cx)
        self._is_complete: dict[int, bool] = {}
        self._layouts: dict[int, _Layout] = {}

    def check_variable(self, variable: Instruction) -> None:
        cx, storage_class = self._cx, variable.operands[Variable.STORAGE_CLASS]
        if not is_laid_out(cx, storage_class):
            return
        block = data_type(cx, variable)
        if block.is_array and storage_class != StorageClass.WORKGROUP:
            block = block.element
        is_buffer_block = storage_class == StorageClass.UNIFORM and cx.annotations.has(
            block.id, Decoration.BUFFER_BLOCK
        )
        is_block = block.is_struct and (is_buffer_block or cx.annotations.has(block.id, Decoration.BLOCK))
        if is_block and self._check_complete(variable, block) and cx.is_vulkan:
            self.check(variable, storage_class, block)

    def check(self, user: Instruction, storage_class: int, declared: Type) -> None:
        cx, options = self._cx, self._cx.options
        if options.skip_block_layout or not is_laid_out(cx, storage_class):
            return
        is_workgroup = storage_class == StorageClass.WORKGROUP
        if options.workgroup_scalar_block_layout if is_workgroup else options.scalar_block_layout:
            packing = _SCALAR
        elif storage_class != StorageClass.UNIFORM or options.uniform_buffer_standard_layout:
            packing = _BASE
        else:
            packing = _BASE if cx.annotations.has(declared.id, Decoration.BUFFER_BLOCK) else _EXTENDED
        if packing not in self._layouts:
            self._layouts[packing] = _Layout(cx, self._structs, packing)
        self._layouts[packing].check(user, storage_class, declared)

    def _check_complete(self, variable: Instruction, block: Type) -> bool:
        for struct in self._structs.inside_out(block, self._is_complete):
            is_complete = True
            for field in self._structs.fields(struct):
                missing = self._missing_decoration(field)
                if missing:
                    fault = self._cx.error("block-layout", struct.definition, f"{field} lacks {missing}")
                    fault.note(variable, f"%{variable.result_id} needs an explicit layout")
                is_complete = is_complete and not missing and self._is_complete.get(field.leaf.id, True)
            self._is_complete[struct.id] = is_complete
        return self._is_complete[block.id]

    def _missing_decoration(self, field: _Field) -> str:
        if field.is_specialized:
            return ""
        if field.offset == ABSENT:
            return "an Offset"
        if field.type.opcode == op.TYPE_ARRAY and not self._cx.annotations.has(field.type.id, Decoration.ARRAY_STRIDE):
            return f"an ArrayStride on %{field.type.id}"
        if field.leaf.is_matrix and field.matrix_stride == ABSENT:
            return "a MatrixStride"
        return "RowMajor or ColMajor" if field.leaf.is_matrix and field.order == ABSENT else ""


def _place_of_field(field: _Field) -> int:
    return field.offset


def _round_up(value: int, alignment: int) -> int:
    return (value + alignment - 1) // alignment * alignment


@final
class _Layout:
    def __init__(self, cx: Checker, structs: _Structs, packing: int) -> None:
        self._cx = cx
        self._structs = structs
        self._packing = packing
        is_relaxed = cx.options.relax_block_layout or (cx.is_vulkan and cx.env.api_version >= (1, 1))
        self._is_relaxed = is_relaxed and packing != _SCALAR
        self._measures: dict[int, tuple[int, int]] = {}  # The alignment and size of each struct.
        self._checked: set[int] = set()  # A type's id with its start within a row.
        self._reported: set[int] = set()
        self._pending: list[tuple[Type, int]] = []

    def check(self, user: Instruction, storage_class: int, outer: Type) -> None:
        for struct in self._structs.inside_out(outer.without_arrays(), self._measures):
            self._measures[struct.id] = self._measure_struct(struct)
        self._visit(outer, 0)
        while self._pending:
            declared, start = self._pending.pop()
            problem, vuid = self._find_problem(declared, start)
            if problem and declared.id not in self._reported:
                self._reported.add(declared.id)
                name = ("relaxed " if self._is_relaxed else "") + _NAMES[self._packing]
                advice = self._advice(storage_class)
                fault = self._cx.error("block-layout", declared.definition, problem, vuid)
                fault.note(user, f"this use in {spell_classes(storage_class)} needs the {name} layout{advice}")

    def _advice(self, storage_class: int) -> str:
        if self._packing == _SCALAR:
            return ""
        if self._packing == _EXTENDED:
            return "; see --uniform-buffer-standard-layout and --scalar-block-layout"
        return f"; see --{'workgroup-' if storage_class == StorageClass.WORKGROUP else ''}scalar-block-layout"

    def _visit(self, declared: Type, start: int) -> None:
        """Only relaxed vectors depend on where their struct starts."""
        start = start % _ROW if self._is_relaxed else 0
        if declared.id * _ROW + start not in self._checked:
            self._checked.add(declared.id * _ROW + start)
            self._pending.append((declared, start))

    def _find_problem(self, declared: Type, start: int) -> tuple[str, str]:
        fields = self._structs.fields(declared) if declared.is_struct else [_Field(self._cx, declared, NO_TYPE, 0)]
        free = 0
        previous = None
        ordered = sorted(fields, key=_place_of_field)
        for field in ordered:
            if field.is_specialized:
                continue
            if field.offset == ABSENT:
                return f"{field} lacks an Offset", ""
            if field.type.opcode == op.TYPE_RUNTIME_ARRAY and field is not ordered[-1]:
                problem = f"{field} is a runtime array, so it must have the highest Offset"
                return problem, "VUID-StandaloneSpirv-OpTypeRuntimeArray-04680"
            if field.offset < free:
                return f"{field} has Offset {field.offset}, but {previous} and its padding end at {free}", ""
            alignment, sizes = self._alignment(field), self._sizes(field)
            problem = self._offset_problem(field, start, alignment, sizes[0]) or self._stride_problem(field, sizes)
            if problem:
                return f"{field} {problem}", ""
            if field.leaf.is_struct:
                self._visit_elements(field, start + field.offset)
            free = field.offset + sizes[0]
            if self._packing != _SCALAR and (field.type.is_array or field.type.is_struct):
                free = _round_up(free, alignment)
            previous = field
        return "", ""

    def _offset_problem(self, field: _Field, start: int, alignment: int, size: int) -> str:
        is_loose = self._is_relaxed and _is_vector(field.type)
        if is_loose:
            alignment = self._scalar_size(field.type.element)
        if field.offset % alignment:
            return f"must have an Offset that is a multiple of {alignment}, found {field.offset}"
        within = (start + field.offset) % _ROW
        if is_loose and within and within + size > _ROW:
            return f"is a vector at Offset {field.offset} that straddles a {_ROW}-byte boundary"
        return ""

    def _stride_problem(self, field: _Field, sizes: list[int]) -> str:
        if len(field.levels) == 1 and not field.leaf.is_matrix:
            return ""
        alignment = self._alignment(field)
        for depth in range(len(field.levels) - 1):
            array = field.levels[depth]
            stride = self._cx.annotations.value(array.id, Decoration.ARRAY_STRIDE)
            if stride == ABSENT and sizes[depth + 1]:
                return f"lacks an ArrayStride on %{array.id}"
            if stride != ABSENT and (stride == 0 or stride % alignment):
                return f"must have an ArrayStride that is a positive multiple of {alignment}, found {stride}"
            if 0 < stride < sizes[depth + 1]:
                return f"has ArrayStride {stride}, but its elements take {sizes[depth + 1]} bytes"
        if field.leaf.is_matrix and max(field.matrix_stride, 0) % alignment:
            return f"must have a MatrixStride that is a multiple of {alignment}, found {field.matrix_stride}"
        return ""

    def _visit_elements(self, field: _Field, start: int) -> None:
        starts = {start % _ROW}
        for array in field.levels[:-1]:
            stride = self._stride(array)
            if stride % _ROW:
                steps = range(min(max(array.count, 1), _ROW))
                starts = {(first + step * stride) % _ROW for first in starts for step in steps}
        for first in sorted(starts):
            self._visit(field.leaf, first)

    def _stride(self, array: Type) -> int:
        return max(self._cx.annotations.value(array.id, Decoration.ARRAY_STRIDE), 0)

    def _measure_struct(self, struct: Type) -> tuple[int, int]:
        alignment = _ROW if self._packing == _EXTENDED else 1
        fields = self._structs.fields(struct)
        for field in fields:
            alignment = max(alignment, self._alignment(field))
        return alignment, max(fields[-1].offset, 0) + self._sizes(fields[-1])[0] if fields else 0

    def _scalar_size(self, scalar: Type) -> int:
        """Of what has no parts. At least 1, so that it can be an alignment."""
        if scalar.is_pointer:
            return 4 if self._cx.addressing_model == AddressingModel.PHYSICAL32 else 8
        if scalar.opcode in (op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE):
            for mode in self._cx.module.memory_model.instructions():
                if mode.opcode == op.SAMPLER_IMAGE_ADDRESSING_MODE_NV:
                    return max(mode.operands[SamplerImageAddressingModeNV.BIT_WIDTH] // 8, 1)
        return max(scalar.width // 8, 1)

    def _alignment(self, field: _Field) -> int:
        leaf = field.leaf
        if leaf.is_struct:
            return self._measures[leaf.id][0]
        if leaf.is_matrix:
            lanes, scalar = leaf.count if field.order == Decoration.ROW_MAJOR else leaf.element.count, leaf.scalar
        else:
            lanes, scalar = (leaf.count, leaf.element) if _is_vector(leaf) else (1, leaf)
        alignment = self._scalar_size(scalar)
        if self._packing != _SCALAR and lanes != 1:
            alignment *= 2 if lanes == 2 else 4
        if self._packing == _EXTENDED and (leaf.is_matrix or field.type.is_array):
            return _round_up(alignment, _ROW)
        return alignment

    def _sizes(self, field: _Field) -> list[int]:
        """Of each of the field's levels, without the padding at its end. 0 where that is not known."""
        leaf, stride = field.leaf, max(field.matrix_stride, 0)
        if leaf.is_struct:
            size = self._measures[leaf.id][1]
        elif leaf.is_matrix and field.order == Decoration.ROW_MAJOR:
            size = (leaf.element.count - 1) * stride + leaf.count * self._scalar_size(leaf.scalar)
        elif leaf.is_matrix:
            size = leaf.count * stride
        else:
            size = leaf.count * self._scalar_size(leaf.element) if _is_vector(leaf) else self._scalar_size(leaf)
        sizes = [size] * len(field.levels)
        for depth in range(len(sizes) - 2, -1, -1):
            array = field.levels[depth]
            sizes[depth] = (array.count - 1) * self._stride(array) + sizes[depth + 1] if array.count else 0
        return sizes


def _is_vector(declared: Type) -> bool:
    return declared.opcode in (op.TYPE_VECTOR, op.TYPE_VECTOR_ID_EXT)

"""Offsets and strides in buffers: that they are stated, and that they follow the layout in force.

The layouts are Vulkan's "Offset and Stride Assignment": extended alignment for uniform buffers
(std140), base alignment for other blocks (std430), either with relaxed vectors, or scalar alignment.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.layout import AT_LEAST, Field, Layouts
from spirvane.analysis.variables import is_storage_buffer, is_variable, stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration, StorageClass
from spirvane.grammar.operands import (
    Load,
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
from spirvane.validator.rules.pointers import UNTYPED_CHAINS, is_laid_out, place_of_type, spell_classes

_EXTENDED: Final = 0
_BASE: Final = 1
_SCALAR: Final = 2
_NAMES: Final = ("std140", "std430", "scalar")
_ROW: Final = 16  # In bytes: what std140 rounds up to, and what a relaxed vector must not straddle.


def register(rules: Rulebook) -> None:
    rules.on_module(check_layouts)


def check_layouts(cx: Checker) -> None:
    blocks = _Blocks(cx)
    for declaration in cx.globals:
        if is_variable(declaration):
            blocks.check_variable(declaration)
        elif (
            declaration.opcode == op.TYPE_POINTER
            and declaration.operands[TypePointer.STORAGE_CLASS] == StorageClass.PHYSICAL_STORAGE_BUFFER
        ):
            pointer = cx.types.get(declaration.result_id)
            for user in cx.users(pointer.id):
                if user.type_id == pointer.id:
                    blocks.check(user, pointer.storage_class, pointer.element)
                    break
    if cx.is_vulkan and cx.has_capability(Capability.UNTYPED_POINTERS_KHR):
        for instruction in cx.instructions:
            storage_class, viewed = untyped_view(cx, instruction)
            if viewed is not NO_TYPE:
                is_descriptor_array = viewed.is_array and cx.annotations.has(viewed.element.id, Decoration.BLOCK)
                blocks.check(instruction, storage_class, viewed.element if is_descriptor_array else viewed)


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


def _inside_out(layouts: Layouts, outer: Type, known: dict[int, bool] | dict[int, int]) -> list[Type]:
    """A struct and those inside it that are not yet known, each after all that it holds."""
    found = [outer] if outer.id not in known else []
    seen = {outer.id}
    for struct in found:
        for field in layouts.fields(struct):
            if field.leaf.is_struct and field.leaf.id not in known and field.leaf.id not in seen:
                seen.add(field.leaf.id)
                found.append(field.leaf)
    return sorted(found, key=place_of_type) if len(found) > 1 else found


@final
class _Blocks:
    """Remembers what has been checked, since many variables and pointers share their types."""

    def __init__(self, cx: Checker) -> None:
        self._cx = cx
        self._layouts = Layouts(cx.module, None, AT_LEAST)
        self._is_complete: dict[int, bool] = {}
        self._packings: dict[int, _Packing] = {}

    def check_variable(self, variable: Instruction) -> None:
        cx, storage_class = self._cx, variable.operands[Variable.STORAGE_CLASS]
        if not is_laid_out(cx, storage_class):
            return
        block = stored_type(cx.module, variable)
        if block.is_array and storage_class != StorageClass.WORKGROUP:
            block = block.element
        is_block = block.is_struct and (
            cx.annotations.has(block.id, Decoration.BLOCK)
            or (storage_class == StorageClass.UNIFORM and is_storage_buffer(cx.module, storage_class, block))
        )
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
        if packing not in self._packings:
            self._packings[packing] = _Packing(cx, self._layouts, packing)
        self._packings[packing].check(user, storage_class, declared)

    def _check_complete(self, variable: Instruction, block: Type) -> bool:
        for struct in _inside_out(self._layouts, block, self._is_complete):
            is_complete = True
            for field in self._layouts.fields(struct):
                missing = self._missing_decoration(field)
                if missing:
                    fault = self._cx.error("block-layout", struct.definition, f"{field} lacks {missing}")
                    fault.note(variable, f"%{variable.result_id} needs an explicit layout")
                is_complete = is_complete and not missing and self._is_complete.get(field.leaf.id, True)
            self._is_complete[struct.id] = is_complete
        return self._is_complete[block.id]

    def _missing_decoration(self, field: Field) -> str:
        if field.is_specialized:
            return ""
        if field.offset == ABSENT:
            return "an Offset"
        if field.type.opcode == op.TYPE_ARRAY and not self._cx.annotations.has(field.type.id, Decoration.ARRAY_STRIDE):
            return f"an ArrayStride on %{field.type.id}"
        if field.leaf.is_matrix and field.matrix_stride == ABSENT:
            return "a MatrixStride"
        return "RowMajor or ColMajor" if field.leaf.is_matrix and field.order == ABSENT else ""


def _place_of_field(field: Field) -> int:
    return field.offset


def _round_up(value: int, alignment: int) -> int:
    return (value + alignment - 1) // alignment * alignment


@final
class _Packing:
    def __init__(self, cx: Checker, layouts: Layouts, packing: int) -> None:
        self._cx = cx
        self._layouts = layouts
        self._packing = packing
        is_relaxed = cx.options.relax_block_layout or (cx.is_vulkan and cx.env.api_version >= (1, 1))
        self._is_relaxed = is_relaxed and packing != _SCALAR
        self._alignments: dict[int, int] = {}  # Of each struct that is a member.
        self._checked: set[int] = set()  # A type's id with its start within a row.
        self._reported: set[int] = set()
        self._pending: list[tuple[Type, int]] = []

    def check(self, user: Instruction, storage_class: int, outer: Type) -> None:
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
        fields = (
            self._layouts.fields(declared) if declared.is_struct else [Field(self._cx.module, declared, NO_TYPE, 0)]
        )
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
            alignment, size = self._alignment(field), self._layouts.reserved_by(field)
            problem = self._offset_problem(field, start, alignment, size) or self._stride_problem(field, alignment)
            if problem:
                return f"{field} {problem}", ""
            if field.leaf.is_struct:
                self._visit_elements(field, start + field.offset)
            free = field.offset + size
            if self._packing != _SCALAR and (field.type.is_array or field.type.is_struct):
                free = _round_up(free, alignment)
            previous = field
        return "", ""

    def _offset_problem(self, field: Field, start: int, alignment: int, size: int) -> str:
        is_loose = self._is_relaxed and _is_vector(field.type)
        if is_loose:
            alignment = self._layouts.leaf_size(field.type.element)
        if field.offset % alignment:
            return f"must have an Offset that is a multiple of {alignment}, found {field.offset}"
        within = (start + field.offset) % _ROW
        if is_loose and within and within + size > _ROW:
            return f"is a vector at Offset {field.offset} that straddles a {_ROW}-byte boundary"
        return ""

    def _stride_problem(self, field: Field, alignment: int) -> str:
        array = self._layouts.of_field(field) if field.type.is_array else None
        while array is not None and array.type.is_array:
            stride, size = self._cx.annotations.value(array.type.id, Decoration.ARRAY_STRIDE), array.element.reserved
            if stride == ABSENT and size:
                return f"lacks an ArrayStride on %{array.type.id}"
            if stride != ABSENT and (stride == 0 or stride % alignment):
                return f"must have an ArrayStride that is a positive multiple of {alignment}, found {stride}"
            if 0 < stride < size:
                return f"has ArrayStride {stride}, but its elements take {size} bytes"
            array = array.element
        if field.leaf.is_matrix and max(field.matrix_stride, 0) % alignment:
            return f"must have a MatrixStride that is a multiple of {alignment}, found {field.matrix_stride}"
        return ""

    def _visit_elements(self, field: Field, start: int) -> None:
        starts, array = {start % _ROW}, self._layouts.of_field(field)
        while array.type.is_array:
            if array.stride % _ROW:
                steps = range(min(max(array.count, 1), _ROW))
                starts = {(first + step * array.stride) % _ROW for first in starts for step in steps}
            array = array.element
        for first in sorted(starts):
            self._visit(field.leaf, first)

    def _struct_alignment(self, outer: Type) -> int:
        for struct in _inside_out(self._layouts, outer, self._alignments):
            alignment = _ROW if self._packing == _EXTENDED else 1
            for field in self._layouts.fields(struct):
                alignment = max(alignment, self._alignment(field))
            self._alignments[struct.id] = alignment
        return self._alignments[outer.id]

    def _alignment(self, field: Field) -> int:
        leaf = field.leaf
        if leaf.is_struct:
            return self._alignments.get(leaf.id) or self._struct_alignment(leaf)
        if leaf.is_matrix:
            lanes, scalar = leaf.count if field.order == Decoration.ROW_MAJOR else leaf.element.count, leaf.scalar
        else:
            lanes, scalar = (leaf.count, leaf.element) if _is_vector(leaf) else (1, leaf)
        alignment = self._layouts.leaf_size(scalar)
        if self._packing != _SCALAR and lanes != 1:
            alignment *= 2 if lanes == 2 else 4
        if self._packing == _EXTENDED and (leaf.is_matrix or field.type.is_array):
            return _round_up(alignment, _ROW)
        return alignment


def _is_vector(declared: Type) -> bool:
    return declared.opcode in (op.TYPE_VECTOR, op.TYPE_VECTOR_ID_EXT)

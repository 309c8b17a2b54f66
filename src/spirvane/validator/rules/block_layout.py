"""Offsets and strides in buffers: that they are stated, and that they follow the layout in force.

The layouts are Vulkan's "Offset and Stride Assignment": extended alignment for uniform buffers
(std140), base alignment for other blocks (std430), either with relaxed vectors, or scalar alignment.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.layout import AT_LEAST, Field, Layouts
from spirvane.analysis.variables import is_block, is_variable, stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration, StorageClass
from spirvane.grammar.operands import (
    AbortKHR,
    ConstantSizeOfEXT,
    Load,
    Store,
    TypePointer,
    UntypedAccessChainKHR,
    Variable,
)
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.pointers import UNTYPED_CHAINS, is_laid_out, place_of_type, spell_classes

_EXTENDED: Final = 0
_BASE: Final = 1
_SCALAR: Final = 2
_NAMES: Final = ("std140", "std430", "scalar")
_ROW: Final = 16  # In bytes: what std140 rounds up to, and what a relaxed vector must not straddle.

_HEAP_CLASSES: Final = (StorageClass.UNIFORM_CONSTANT, StorageClass.IMAGE)
# The option that measures each type of descriptor in a heap, and the rule on its alignment.
_DESCRIPTORS: Final = {
    op.TYPE_SAMPLER: ("sampler_descriptor_layout", "VUID-RuntimeSpirv-samplerDescriptorAlignment-11476"),
    op.TYPE_IMAGE: ("image_descriptor_layout", "VUID-RuntimeSpirv-imageDescriptorAlignment-11477"),
    op.TYPE_SAMPLED_IMAGE: ("image_descriptor_layout", "VUID-RuntimeSpirv-imageDescriptorAlignment-11477"),
    op.TYPE_BUFFER_EXT: ("buffer_descriptor_layout", "VUID-RuntimeSpirv-bufferDescriptorAlignment-11478"),
    op.TYPE_ACCELERATION_STRUCTURE_KHR: (
        "buffer_descriptor_layout",
        "VUID-RuntimeSpirv-bufferDescriptorAlignment-11479",
    ),
    op.TYPE_TENSOR_ARM: ("tensor_descriptor_layout", ""),
}


def register(rules: Rulebook) -> None:
    rules.on_module(check_layouts)


def check_layouts(cx: Checker) -> None:
    if not cx.is_vulkan or cx.options.skip_block_layout:
        if cx.options.needs_offsets:
            _check_offsets_are_stated(cx)
        return
    blocks, guilty = _Blocks(cx), {fault.instruction for fault in cx.faults}
    for declaration in cx.globals:
        if is_variable(declaration) and needs_layout(cx, declaration) and declaration not in guilty:
            held = _without_descriptor_array(cx, stored_type(cx.module, declaration))
            blocks.check(declaration, declaration.operands[Variable.STORAGE_CLASS], held)
        elif (
            declaration.opcode == op.TYPE_POINTER
            and declaration.operands[TypePointer.STORAGE_CLASS] == StorageClass.PHYSICAL_STORAGE_BUFFER
        ):
            pointer = cx.types.get(declaration.result_id)
            for user in cx.users(pointer.id):
                if user.type_id == pointer.id:
                    blocks.check(user, pointer.storage_class, pointer.element)
                    break
    if cx.has_capability(Capability.UNTYPED_POINTERS_KHR) or cx.has_capability(Capability.ABORT_KHR):
        for instruction in cx.instructions:
            storage_class, viewed = _view(cx, instruction)
            if instruction.opcode == op.ABORT_KHR:
                blocks.check(instruction, storage_class, cx.types.get(instruction.operands[AbortKHR.MESSAGE_TYPE]))
            elif viewed is not NO_TYPE and (storage_class in _HEAP_CLASSES or is_laid_out(cx, storage_class)):
                blocks.check(instruction, storage_class, _without_descriptor_array(cx, viewed))


def _check_offsets_are_stated(cx: Checker) -> None:
    blocks = _Blocks(cx)
    for variable in cx.variables:
        held = stored_type(cx.module, variable).without_arrays()
        if needs_layout(cx, variable) and is_block(cx.module, held):
            blocks.check_complete(variable, held)


def needs_layout(cx: Checker, variable: Instruction) -> bool:
    storage_class = variable.operands[Variable.STORAGE_CLASS]
    if storage_class == StorageClass.UNIFORM_CONSTANT:
        return variable.opcode == op.UNTYPED_VARIABLE_KHR
    if storage_class == StorageClass.WORKGROUP:
        return cx.annotations.has(stored_type(cx.module, variable).id, Decoration.BLOCK)
    return is_laid_out(cx, storage_class)


def _without_descriptor_array(cx: Checker, declared: Type) -> Type:
    return declared.element if declared.is_array and is_block(cx.module, declared.element) else declared


def _view(cx: Checker, instruction: Instruction) -> tuple[int, Type]:
    """The class of memory that no variable gives a type to, and the type that an instruction sees there."""
    opcode = instruction.opcode
    if opcode == op.BUFFER_POINTER_EXT:
        return cx.result_type(instruction).storage_class, cx.result_type(instruction).element
    if opcode in UNTYPED_CHAINS or opcode == op.UNTYPED_ARRAY_LENGTH_KHR:
        pointer = cx.operand_type(instruction, UntypedAccessChainKHR.BASE)
        viewed = cx.types.get(instruction.operands[UntypedAccessChainKHR.BASE_TYPE])
        return pointer.storage_class, viewed if pointer.is_pointer else NO_TYPE
    is_access = opcode in (op.LOAD, op.STORE)
    if is_access and cx.operand_type(instruction, Load.POINTER).opcode == op.TYPE_UNTYPED_POINTER_KHR:
        viewed = cx.result_type(instruction) if opcode == op.LOAD else cx.operand_type(instruction, Store.OBJECT)
        return cx.operand_type(instruction, Load.POINTER).storage_class, viewed
    return StorageClass.FUNCTION, NO_TYPE


def _amounts(cx: Checker) -> dict[int, int]:
    """For `Layouts`: the sizes of descriptors, and the values of the ids that may give offsets and strides."""
    amounts: dict[int, int] = {}
    for declaration in cx.globals if cx.has_capability(Capability.DESCRIPTOR_HEAP_EXT) else []:
        if declaration.opcode in _DESCRIPTORS:
            amounts[declaration.result_id] = _descriptor_layout(cx, declaration.opcode)[0]
        elif declaration.opcode == op.CONSTANT_SIZE_OF_EXT:
            if size := amounts.get(declaration.operands[ConstantSizeOfEXT.TYPE]):
                amounts[declaration.result_id] = size
        elif (value := cx.integer_value(declaration.result_id)) != NOT_CONSTANT:
            amounts[declaration.result_id] = value
    return amounts


def _descriptor_layout(cx: Checker, opcode: int) -> tuple[int, int]:
    """The size and alignment, which only the device knows. Unless an option gives them, they are the least."""
    return cx.options.descriptor_layouts.get(_DESCRIPTORS[opcode][0], (0, 1))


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
        self._layouts = Layouts(cx.module, None, AT_LEAST, _amounts(cx))
        self._is_complete: dict[int, bool] = {}
        self._packings: dict[int, _Packing] = {}

    def check(self, user: Instruction, storage_class: int, declared: Type) -> None:
        cx, options = self._cx, self._cx.options
        if not self.check_complete(user, declared.without_arrays()):
            return
        is_workgroup = storage_class == StorageClass.WORKGROUP
        is_scalar = options.workgroup_scalar_block_layout if is_workgroup else options.scalar_block_layout
        if is_scalar or user.opcode == op.ABORT_KHR:
            packing = _SCALAR
        elif storage_class != StorageClass.UNIFORM or options.uniform_buffer_standard_layout:
            packing = _BASE
        else:
            packing = _BASE if cx.annotations.has(declared.id, Decoration.BUFFER_BLOCK) else _EXTENDED
        if packing not in self._packings:
            self._packings[packing] = _Packing(cx, self._layouts, packing)
        self._packings[packing].check(user, storage_class, declared)

    def check_complete(self, user: Instruction, block: Type) -> bool:
        if not block.is_struct:
            return True
        for struct in _inside_out(self._layouts, block, self._is_complete):
            is_complete = True
            for field in self._layouts.fields(struct):
                missing = self._missing_decoration(field)
                if missing:
                    fault = self._cx.error("block-layout", struct.definition, f"{field} lacks {missing}")
                    fault.note(user, "this use needs an explicit layout")
                is_complete = is_complete and not missing and self._is_complete.get(field.leaf.id, True)
            self._is_complete[struct.id] = is_complete
        return self._is_complete[block.id]

    def _missing_decoration(self, field: Field) -> str:
        if field.offset == ABSENT and not field.offset_id:
            return "an Offset"
        if field.type.opcode == op.TYPE_ARRAY and not _has_stride(self._cx, field.type):
            return f"an ArrayStride on %{field.type.id}"
        if field.leaf.is_matrix and field.matrix_stride == ABSENT:
            return "a MatrixStride"
        return "RowMajor or ColMajor" if field.leaf.is_matrix and field.order == ABSENT else ""


def _has_stride(cx: Checker, array: Type) -> bool:
    annotations = cx.annotations
    return annotations.has(array.id, Decoration.ARRAY_STRIDE) or annotations.has(
        array.id, Decoration.ARRAY_STRIDE_ID_EXT
    )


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
                use = "message" if user.opcode == op.ABORT_KHR else f"use in {spell_classes(storage_class)}"
                fault.note(user, f"this {use} needs the {name} layout{advice}")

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
            if field.offset == ABSENT:  # An id gives it, whose value is not known yet.
                continue
            if field.type.opcode == op.TYPE_RUNTIME_ARRAY and field is not ordered[-1]:
                problem = f"{field} is a runtime array, so it must have the highest Offset"
                return problem, "VUID-StandaloneSpirv-OpTypeRuntimeArray-04680"
            if field.offset < free:
                return f"{field} has Offset {field.offset}, but {previous} and its padding end at {free}", ""
            alignment, size = self._alignment(field), self._layouts.reserved_by(field)
            if problem := self._offset_problem(field, start, alignment, size):
                return f"{field} {problem}", _DESCRIPTORS.get(field.type.opcode, ("", ""))[1]
            if problem := self._stride_problem(field, alignment):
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
            stride, size = self._layouts.stated_stride(array.type), array.element.reserved
            if stride == ABSENT and not _has_stride(self._cx, array.type):
                return f"lacks an ArrayStride on %{array.type.id}"
            if stride != ABSENT and (stride == 0 or stride % alignment):
                return f"must have an ArrayStride that is a positive multiple of {alignment}, found {stride}"
            if 0 < stride < size:
                return f"has ArrayStride {stride}, but its elements take {size} bytes"
            array = array.element
        if field.leaf.is_matrix and max(field.matrix_stride, 0) % alignment:
            return f"must have a MatrixStride that is a multiple of {alignment}, found {field.matrix_stride}"
        if field.leaf.is_matrix and field.matrix_stride != ABSENT:
            lanes = field.leaf.count if field.order == Decoration.ROW_MAJOR else field.leaf.element.count
            size = lanes * self._layouts.leaf_size(field.leaf.scalar)
            if field.matrix_stride < size:
                return f"has MatrixStride {field.matrix_stride}, but its vectors take {size} bytes"
        return ""

    def _visit_elements(self, field: Field, start: int) -> None:
        starts, array = {start % _ROW}, self._layouts.of_field(field)
        while array.type.is_array:
            if self._layouts.stated_stride(array.type) == ABSENT:  # Nobody knows yet where its elements start.
                return
            if array.stride % _ROW:
                steps = range(min(max(array.count, 1), _ROW))
                starts = {(first + step * array.stride) % _ROW for first in starts for step in steps}
            array = array.element
        for first in sorted(starts):
            self._visit(field.leaf, first)

    def _struct_alignment(self, outer: Type) -> int:
        for struct in _inside_out(self._layouts, outer, self._alignments):
            alignment = _ROW if self._packing == _EXTENDED and struct.members else 1
            for field in self._layouts.fields(struct):
                alignment = max(alignment, self._alignment(field))
            self._alignments[struct.id] = alignment
        return self._alignments[outer.id]

    def _alignment(self, field: Field) -> int:
        leaf = field.leaf
        if leaf.is_struct:
            alignment = self._alignments.get(leaf.id) or self._struct_alignment(leaf)
            return max(alignment, _ROW) if self._packing == _EXTENDED and field.type.is_array else alignment
        if leaf.is_matrix:
            lanes, scalar = leaf.count if field.order == Decoration.ROW_MAJOR else leaf.element.count, leaf.scalar
        else:
            lanes, scalar = (leaf.count, leaf.element) if _is_vector(leaf) else (1, leaf)
        alignment = self._layouts.leaf_size(scalar)
        if leaf.opcode in _DESCRIPTORS and self._cx.has_capability(Capability.DESCRIPTOR_HEAP_EXT):
            alignment = _descriptor_layout(self._cx, leaf.opcode)[1]
        if self._packing != _SCALAR and lanes != 1:
            alignment *= 2 if lanes == 2 else 4
        if self._packing == _EXTENDED and (leaf.is_matrix or field.type.is_array):
            return _round_up(alignment, _ROW)
        return alignment


def _is_vector(declared: Type) -> bool:
    return declared.opcode in (op.TYPE_VECTOR, op.TYPE_VECTOR_ID_EXT)

"""Loads and stores of cooperative matrices and vectors."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import CooperativeMatrixLayout, StorageClass, TensorAddressingOperands
from spirvane.grammar.operands import (
    CooperativeMatrixLoadKHR,
    CooperativeMatrixLoadNV,
    CooperativeMatrixLoadTensorNV,
    CooperativeMatrixStoreKHR,
    CooperativeMatrixStoreNV,
    CooperativeVectorStoreNV,
    OpFunction,
    TypeTensorLayoutNV,
)
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import is_vector
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.memory import accessed_pointer
from spirvane.validator.rules.memory_access import READS, WRITES, check_access, mask_indexes
from spirvane.validator.rules.pointers import spell_classes

_CLASSES: Final = (StorageClass.WORKGROUP, StorageClass.STORAGE_BUFFER, StorageClass.PHYSICAL_STORAGE_BUFFER)
_BLOCK_ROWS: Final = 4  # The size of one block of an interleaved layout.
_BLOCK_ROW_BITS: Final = 128
_INTERLEAVED: Final = (
    CooperativeMatrixLayout.ROW_BLOCKED_INTERLEAVED_ARM,
    CooperativeMatrixLayout.COLUMN_BLOCKED_INTERLEAVED_ARM,
)


def register(rules: Rulebook) -> None:
    rules.on([op.COOPERATIVE_MATRIX_LOAD_KHR, op.COOPERATIVE_MATRIX_STORE_KHR], check_matrix)
    rules.on([op.COOPERATIVE_MATRIX_LOAD_NV, op.COOPERATIVE_MATRIX_STORE_NV], check_nv_matrix)
    rules.on([op.COOPERATIVE_MATRIX_LOAD_TENSOR_NV, op.COOPERATIVE_MATRIX_STORE_TENSOR_NV], check_tensor)
    rules.on([op.COOPERATIVE_VECTOR_LOAD_NV, op.COOPERATIVE_VECTOR_STORE_NV], check_vector)


def check_matrix(cx: Checker, instruction: Instruction) -> None:
    index = CooperativeMatrixStoreKHR.OBJECT
    matrix = _moved_type(cx, instruction, index, op.TYPE_COOPERATIVE_MATRIX_KHR, "a KHR cooperative matrix")
    pointer = _check_pointer(cx, instruction, cx.is_vulkan, "VUID-StandaloneSpirv-Pointer-08973")
    _check_numbers(cx, instruction, pointer, pointer.element)
    at = CooperativeMatrixLoadKHR.MEMORY_LAYOUT if instruction.type_id else CooperativeMatrixStoreKHR.MEMORY_LAYOUT
    layout, has_stride = cx.integer_value(instruction.operands[at]), at + 1 < len(instruction.operands)
    if not _is_constant(cx, instruction, at) or not _is_word(cx.operand_type(instruction, at)):
        cx.wrong_operand(instruction, at, "a 32-bit integer constant")
    elif has_stride and not cx.operand_type(instruction, at + 1).is_int:
        cx.wrong_operand(instruction, at + 1, "an integer scalar")
    elif not has_stride and (
        layout in (CooperativeMatrixLayout.ROW_MAJOR_KHR, CooperativeMatrixLayout.COLUMN_MAJOR_KHR)
        or layout in _INTERLEAVED
    ):
        cx.error("operand-count", instruction, "this MemoryLayout needs a Stride")
    elif layout in _INTERLEAVED and matrix is not NO_TYPE:
        _check_interleaving(cx, instruction, at + 1, matrix, layout)


def check_nv_matrix(cx: Checker, instruction: Instruction) -> None:
    index = CooperativeMatrixStoreNV.OBJECT
    _moved_type(cx, instruction, index, op.TYPE_COOPERATIVE_MATRIX_NV, "an NV cooperative matrix")
    pointer = _check_pointer(cx, instruction, True)
    if pointer.opcode == op.TYPE_UNTYPED_POINTER_KHR:
        cx.wrong_operand(instruction, CooperativeMatrixStoreNV.POINTER, "a typed pointer")
    _check_numbers(cx, instruction, pointer, pointer.element)
    at = CooperativeMatrixLoadNV.STRIDE if instruction.type_id else CooperativeMatrixStoreNV.STRIDE
    if not cx.operand_type(instruction, at).is_int:
        cx.wrong_operand(instruction, at, "an integer scalar")
    if not _is_constant(cx, instruction, at + 1) or not cx.operand_type(instruction, at + 1).is_bool:
        cx.wrong_operand(instruction, at + 1, "a boolean constant")


def check_vector(cx: Checker, instruction: Instruction) -> None:
    _moved_type(cx, instruction, CooperativeVectorStoreNV.OBJECT, op.TYPE_VECTOR_ID_EXT, "a cooperative vector")
    pointer = _check_pointer(cx, instruction, True)
    if pointer is not NO_TYPE and not pointer.element.is_array:
        cx.wrong_operand(instruction, CooperativeVectorStoreNV.POINTER, "a pointer to an array")
    else:
        _check_numbers(cx, instruction, pointer, pointer.element.element)
    offset = cx.operand_type(instruction, CooperativeVectorStoreNV.OFFSET)
    if not offset.is_int or offset.width not in (32, 64):
        cx.wrong_operand(instruction, CooperativeVectorStoreNV.OFFSET, "a 32- or 64-bit integer scalar")


def check_tensor(cx: Checker, instruction: Instruction) -> None:
    index = CooperativeMatrixLoadTensorNV.OBJECT
    matrix = _moved_type(cx, instruction, index, op.TYPE_COOPERATIVE_MATRIX_KHR, "a KHR cooperative matrix")
    _check_pointer(cx, instruction, True, "VUID-StandaloneSpirv-Pointer-08973")
    layout = cx.operand_type(instruction, CooperativeMatrixLoadTensorNV.TENSOR_LAYOUT)
    if matrix is not NO_TYPE and cx.operand_type(instruction, CooperativeMatrixLoadTensorNV.OBJECT) is not matrix:
        cx.wrong_operand(instruction, CooperativeMatrixLoadTensorNV.OBJECT, f"{matrix}, the result type")
    if layout.opcode != op.TYPE_TENSOR_LAYOUT_NV:
        cx.wrong_operand(instruction, CooperativeMatrixLoadTensorNV.TENSOR_LAYOUT, "a tensor layout")
        return
    at = instruction.kinds.index(kind.TENSOR_ADDRESSING_OPERANDS)
    mask = instruction.operands[at]
    if (
        mask & TensorAddressingOperands.TENSOR_VIEW
        and cx.operand_type(instruction, at + 1).opcode != op.TYPE_TENSOR_VIEW_NV
    ):
        cx.wrong_operand(instruction, at + 1, "a tensor view", role="TensorView")
    has_decoder = mask & TensorAddressingOperands.DECODE_FUNC != 0
    decodes_vectors = mask & TensorAddressingOperands.DECODE_VECTOR_FUNC != 0
    if not instruction.type_id and (has_decoder or decodes_vectors):
        cx.error("function", instruction, "DecodeFunc and DecodeVectorFunc cannot be used in a store")
    elif decodes_vectors and not has_decoder:
        cx.error("function", instruction, "DecodeVectorFunc needs DecodeFunc too")
    elif has_decoder and matrix is not NO_TYPE:
        for rank, decoder in enumerate(instruction.operands[-2 if decodes_vectors else -1 :]):
            if problem := _decoder_problem(cx, cx.definition(decoder), matrix, layout, rank > 0):
                cx.error("function", instruction, f"{'DecodeVectorFunc' if rank else 'DecodeFunc'} {problem}")


def _is_constant(cx: Checker, instruction: Instruction, index: int) -> bool:
    return cx.definition(instruction.operands[index]).info.is_constant


def _is_word(declared: Type) -> bool:
    return declared.is_int and declared.width == 32


def _moved_type(cx: Checker, instruction: Instruction, object_index: int, opcode: int, wanted: str) -> Type:
    """That of a load's result or a store's object, or NO_TYPE after a fault."""
    moved = cx.result_type(instruction) if instruction.type_id else cx.operand_type(instruction, object_index)
    if moved.opcode == opcode:
        return moved
    if instruction.type_id:
        cx.wrong_result(instruction, wanted)
    else:
        cx.wrong_operand(instruction, object_index, wanted)
    return NO_TYPE


def _check_pointer(cx: Checker, instruction: Instruction, limits_class: bool, vuid: str = "") -> Type:
    pointer = accessed_pointer(cx, instruction)
    if pointer is not NO_TYPE and limits_class and pointer.storage_class not in _CLASSES:
        expected = f"a pointer into {spell_classes(*_CLASSES)}"
        cx.wrong_operand(instruction, CooperativeMatrixStoreKHR.POINTER, expected, vuid)
        return NO_TYPE
    for index in mask_indexes(instruction) if pointer is not NO_TYPE else []:
        check_access(cx, instruction, index, pointer, NO_TYPE, READS if instruction.type_id else WRITES)
    return pointer


def _check_numbers(cx: Checker, instruction: Instruction, pointer: Type, element: Type) -> None:
    scalar = element.element if element.opcode in (op.TYPE_VECTOR, op.TYPE_VECTOR_ID_EXT) else element
    if pointer.opcode == op.TYPE_POINTER and not scalar.is_int and not scalar.is_float:
        cx.wrong_operand(instruction, CooperativeMatrixStoreKHR.POINTER, "a pointer to numbers or vectors of them")


def _check_interleaving(cx: Checker, instruction: Instruction, index: int, matrix: Type, layout: int) -> None:
    stride = cx.integer_value(instruction.operands[index])
    by_rows = layout == CooperativeMatrixLayout.ROW_BLOCKED_INTERLEAVED_ARM
    if not _is_constant(cx, instruction, index) or stride not in (NOT_CONSTANT, 1, 2, 4):
        cx.error("operand-value", instruction, "the Stride of an interleaved layout must be the constant 1, 2 or 4")
        return
    rows = _BLOCK_ROWS * (1 if by_rows else max(stride, 1))
    columns = max(_BLOCK_ROW_BITS // max(matrix.element.width, 1), 1) * (max(stride, 1) if by_rows else 1)
    for at, name, block in ((2, "rows", rows), (3, "columns", columns)):
        count = cx.integer_value(matrix.definition.operands[at])
        if count != NOT_CONSTANT and count % block:
            message = f"for this layout and Stride, the {name} must be a multiple of {block}, found {count}"
            cx.error("operand-value", instruction, message)


def _decoder_problem(cx: Checker, function: Instruction, matrix: Type, layout: Type, gives_vector: bool) -> str:
    if function.opcode != op.FUNCTION:
        return f"must be a function, found {function.info.name}"
    signature = cx.types.get(function.operands[OpFunction.FUNCTION_TYPE])
    result = signature.element
    if gives_vector and not (is_vector(result) and result.element is matrix.element and result.count in (0, 2, 4, 8)):
        return f"must return a vector of 2, 4 or 8 {matrix.element}, found {result}"
    if not gives_vector and result is not matrix.element:
        return f"must return {matrix.element}, found {result}"
    if len(signature.members) < 3 or signature.members[0].storage_class != StorageClass.PHYSICAL_STORAGE_BUFFER:
        return "must take a pointer into PhysicalStorageBuffer and two coordinates"
    rank = cx.integer_value(layout.definition.operands[TypeTensorLayoutNV.DIM])
    for coordinate in signature.members[1:3]:
        if coordinate.opcode != op.TYPE_ARRAY or (coordinate.count and rank not in (NOT_CONSTANT, coordinate.count)):
            return f"must take coordinates as arrays with one integer for each dimension, found {coordinate}"
    return ""

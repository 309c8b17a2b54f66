"""Arm's tensors, and NVIDIA's layouts and views that address cooperative matrices as tensors."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import TensorOperands
from spirvane.grammar.lookup import enumeration, spell
from spirvane.grammar.operands import (
    TensorQuerySizeARM,
    TensorReadARM,
    TensorWriteARM,
    TypeTensorARM,
    TypeTensorLayoutNV,
)
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import Row, may_be_equal, register_rows

_MOST_DIMENSIONS: Final = 5  # Of a layout or view.
_COHERENCE: Final = TensorOperands.MAKE_ELEMENT_AVAILABLE_ARM | TensorOperands.MAKE_ELEMENT_VISIBLE_ARM


def _check_tensor_type(cx: Checker, instruction: Instruction) -> None:
    operands = instruction.operands
    if not cx.types.get(operands[TypeTensorARM.ELEMENT_TYPE]).is_scalar:
        cx.wrong_operand(instruction, TypeTensorARM.ELEMENT_TYPE, "a scalar type")
    rank = cx.integer_value(operands[TypeTensorARM.RANK]) if len(operands) > TypeTensorARM.RANK else NOT_CONSTANT
    if rank == 0:
        cx.error("type", instruction, "the rank of a tensor must be at least 1, found 0")
    elif len(operands) > TypeTensorARM.SHAPE:
        shape = cx.definition(operands[TypeTensorARM.SHAPE])
        if not may_be_equal(cx.operand_type(instruction, TypeTensorARM.SHAPE).count or NOT_CONSTANT, rank):
            cx.wrong_operand(instruction, TypeTensorARM.SHAPE, f"an array of {rank} integers, one for each dimension")
        elif any(cx.integer_value(size) == 0 for size in shape.ids()):
            cx.error("type", instruction, "each size in the shape of a tensor must be at least 1, found 0")


def _rank(cx: Checker, instruction: Instruction) -> int:
    """That of the tensor in the first operand, or 0 if it is not known."""
    declared = cx.operand_type(instruction, TensorReadARM.TENSOR).definition.operands
    if len(declared) <= TypeTensorARM.RANK:
        cx.wrong_operand(instruction, TensorReadARM.TENSOR, "a tensor that has a rank")
        return 0
    return max(cx.integer_value(declared[TypeTensorARM.RANK]), 0)


def _check_access(cx: Checker, instruction: Instruction) -> None:
    is_read = instruction.opcode == op.TENSOR_READ_ARM
    element, rank = cx.operand_type(instruction, TensorReadARM.TENSOR).element, _rank(cx, instruction)
    if rank and cx.operand_type(instruction, TensorReadARM.COORDINATES).count not in (0, rank):
        cx.wrong_operand(instruction, TensorReadARM.COORDINATES, f"an array of {rank} integers, one for each dimension")
    data = cx.result_type(instruction) if is_read else cx.operand_type(instruction, TensorWriteARM.OBJECT)
    if (data.element if data.opcode == op.TYPE_ARRAY else data) is not element:
        expected = f"{element}, like the tensor's elements, or an array of it"
        if is_read:
            cx.wrong_result(instruction, expected)
        else:
            cx.wrong_operand(instruction, TensorWriteARM.OBJECT, expected)
    index = TensorReadARM.TENSOR_OPERANDS if is_read else TensorWriteARM.TENSOR_OPERANDS
    if index < len(instruction.operands):
        _check_tensor_operands(cx, instruction, index, element)


def _check_tensor_operands(cx: Checker, instruction: Instruction, index: int, element: Type) -> None:
    mask = instruction.operands[index]
    if instruction.opcode == op.TENSOR_READ_ARM:
        forbidden = mask & TensorOperands.MAKE_ELEMENT_AVAILABLE_ARM
    else:
        forbidden = mask & (TensorOperands.MAKE_ELEMENT_VISIBLE_ARM | TensorOperands.OUT_OF_BOUNDS_VALUE_ARM)
    if forbidden:
        message = f"{instruction.info.name} cannot have {spell(kind.TENSOR_OPERANDS, forbidden)}"
        cx.error("memory-access", instruction, message)
    elif mask & _COHERENCE and not mask & TensorOperands.NON_PRIVATE_ELEMENT_ARM:
        message = f"{spell(kind.TENSOR_OPERANDS, mask & _COHERENCE)} needs NonPrivateElementARM too"
        cx.error("memory-access", instruction, message)
    elif mask & TensorOperands.OUT_OF_BOUNDS_VALUE_ARM and cx.operand_type(instruction, index + 1) is not element:
        cx.wrong_operand(instruction, index + 1, f"{element}, like the tensor's elements", role="OutOfBoundsValueARM")


def _check_query(cx: Checker, instruction: Instruction) -> None:
    rank, dimension = _rank(cx, instruction), cx.integer_value(instruction.operands[TensorQuerySizeARM.DIMENSION])
    if rank and dimension >= rank:
        cx.error("index", instruction, f"Dimension must be below the tensor's rank, {rank}, found {dimension}")


def _check_addressing_type(cx: Checker, instruction: Instruction) -> None:
    values = [cx.integer_value(operand) for operand in instruction.operands]
    count, order = values[0], values[2:]
    if count != NOT_CONSTANT and not 0 < count <= _MOST_DIMENSIONS:
        cx.error("type", instruction, f"Dim must be 1 to {_MOST_DIMENSIONS}, found {count}")
    elif instruction.opcode == op.TYPE_TENSOR_LAYOUT_NV:
        if values[1] != NOT_CONSTANT and enumeration(kind.TENSOR_CLAMP_MODE).find(values[1]) is None:
            cx.error("type", instruction, f"{values[1]} is not a clamp mode")
    elif not may_be_equal(count, len(order)):
        cx.error("operand-count", instruction, f"a view of {count} dimensions must order {count}, found {len(order)}")
    elif NOT_CONSTANT not in order and sorted(order) != list(range(len(order))):
        cx.error("type", instruction, f"a view must name each of its dimensions once, found {order}")


def _check_per_dimension(cx: Checker, instruction: Instruction) -> None:
    count = cx.integer_value(cx.result_type(instruction).definition.operands[TypeTensorLayoutNV.DIM])
    wanted = count * (2 if instruction.opcode == op.TENSOR_LAYOUT_SLICE_NV else 1)
    found = len(instruction.operands) - 1
    if count != NOT_CONSTANT and found != wanted:
        message = f"{instruction.info.name} needs {wanted} values for {count} dimension(s), found {found}"
        cx.error("operand-count", instruction, message)


ROWS: Final = (
    Row("TypeTensorARM", "_, int const, array<int> const", _check_tensor_type),
    Row("TensorReadARM TensorWriteARM", "TensorARM, array<int>", _check_access),
    Row("TensorQuerySizeARM", "int <- TensorARM, int const", _check_query),
    Row("TypeTensorLayoutNV", "int32, int32", _check_addressing_type),
    Row("TypeTensorViewNV", "int32, bool, int32 ...", _check_addressing_type),
    Row("CreateTensorLayoutNV TensorLayoutSetClampValueNV", "TensorLayoutNV <- =R, int32"),
    Row("CreateTensorViewNV TensorViewSetClipNV", "TensorViewNV <- =R, int32 ..."),
    Row(
        "TensorLayoutSetDimensionNV TensorLayoutSetStrideNV TensorLayoutSetBlockSizeNV TensorLayoutSliceNV",
        "TensorLayoutNV <- =R, int32 ...",
        _check_per_dimension,
    ),
    Row("TensorViewSetDimensionNV TensorViewSetStrideNV", "TensorViewNV <- =R, int32 ...", _check_per_dimension),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)

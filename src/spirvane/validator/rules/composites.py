"""Building, indexing, shuffling and copying composites."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import Capability
from spirvane.grammar.operands import (
    CompositeConstructReplicateEXT,
    CompositeExtract,
    CompositeInsert,
    CopyLogical,
    TypeTensorARM,
    VectorShuffle,
)
from spirvane.ir.code import Instruction
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import is_cooperative_matrix, is_vector, lanes_of
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.types import logically_match
from spirvane.validator.signatures import Row, register_rows

_MOST_INDEXES: Final = 255
_UNDEFINED_COMPONENT: Final = 0xFFFFFFFF


def _indexed_type(cx: Checker, instruction: Instruction, composite: int) -> Type:
    """The part of an operand that the indexes after it lead to, or NO_TYPE once a fault is reported."""
    operands = instruction.operands
    count = len(operands) - composite - 1
    if not 0 < count <= _MOST_INDEXES:
        message = f"{instruction.info.name} must have 1 to {_MOST_INDEXES} indexes, found {count}"
        cx.error("limit" if count else "operand-count", instruction, message)
        return NO_TYPE
    part = cx.operand_type(instruction, composite)
    for position in range(composite + 1, len(operands)):
        index = operands[position]
        if not (part.is_composite or is_vector(part) or is_cooperative_matrix(part) or _is_payload_array(part)):
            cx.error("index", instruction, f"index {index} steps into {part}, which has no parts")
            return NO_TYPE
        if index >= part.count and (part.count or part.is_struct):
            cx.error("index", instruction, f"an index into {part} must be below {part.count}, found {index}")
            return NO_TYPE
        part = part.child(index)
    return part


def _is_payload_array(found: Type) -> bool:
    return found.opcode == op.TYPE_NODE_PAYLOAD_ARRAY_AMDX


def _check_extract(cx: Checker, instruction: Instruction) -> None:
    part = _indexed_type(cx, instruction, CompositeExtract.COMPOSITE)
    if part is not cx.result_type(instruction) and part is not NO_TYPE:
        cx.wrong_result(instruction, f"{part}, which the indexes lead to")


def _check_insert(cx: Checker, instruction: Instruction) -> None:
    part = _indexed_type(cx, instruction, CompositeInsert.COMPOSITE)
    if part is not cx.operand_type(instruction, CompositeInsert.OBJECT) and part is not NO_TYPE:
        cx.wrong_operand(instruction, CompositeInsert.OBJECT, f"{part}, which the indexes lead to")


def _check_construct(cx: Checker, instruction: Instruction) -> None:
    result = cx.result_type(instruction)
    is_flattened = is_vector(result)
    total = 0
    is_known = result.count > 0 or result.is_struct
    for index in range(len(instruction.operands)):
        found, wanted = cx.operand_type(instruction, index), result.child(index)
        if is_flattened and is_vector(found) and found.element is wanted:
            total += lanes_of(found)
            is_known = is_known and found.count > 0
        elif found is wanted or wanted is NO_TYPE:
            total += 1
        else:
            expected = f"{wanted} or a vector of it" if is_flattened else str(wanted)
            cx.wrong_operand(instruction, index, expected, role=f"constituent {index}")
            return
    count = 1 if is_cooperative_matrix(result) else result.count
    if total != count and (is_known or is_cooperative_matrix(result)):
        parts = "components" if is_flattened else "constituents"
        cx.error("operand-count", instruction, f"{result} is built from {count} {parts}, found {total}")
    elif result.is_vector and len(instruction.operands) < 2 and not cx.has_capability(Capability.LONG_VECTOR_EXT):
        cx.error("operand-count", instruction, "a vector is built from at least 2 constituents, found 1")


def _check_replicate(cx: Checker, instruction: Instruction) -> None:
    result, value = cx.result_type(instruction), cx.operand_type(instruction, CompositeConstructReplicateEXT.VALUE)
    if result.opcode == op.TYPE_TENSOR_ARM and len(result.definition.operands) <= TypeTensorARM.SHAPE:
        cx.wrong_result(instruction, "a tensor that has a shape")
    for part in result.members if result.is_struct else [result.element]:
        if part is not value:
            cx.wrong_operand(instruction, CompositeConstructReplicateEXT.VALUE, f"{part}, a part of {result}")
            return


def _check_shuffle(cx: Checker, instruction: Instruction) -> None:
    operands = instruction.operands
    result = cx.result_type(instruction)
    given = len(operands) - VectorShuffle.COMPONENTS
    if result.count and given != result.count:
        cx.error("operand-count", instruction, f"{result} has {result.count} components, found {given}")
        return
    first = cx.operand_type(instruction, VectorShuffle.VECTOR_1).count
    second = cx.operand_type(instruction, VectorShuffle.VECTOR_2).count
    for position in range(VectorShuffle.COMPONENTS, len(operands)):
        component = operands[position]
        if component >= first + second and component != _UNDEFINED_COMPONENT and first and second:
            message = f"a component of the two vectors must be below {first + second}, found {component}"
            cx.error("index", instruction, message)
            return


def _check_copy(cx: Checker, instruction: Instruction) -> None:
    if cx.result_type(instruction).is_void:
        cx.wrong_result(instruction, "the type of a value")


def _check_logical_copy(cx: Checker, instruction: Instruction) -> None:
    result, source = cx.result_type(instruction), cx.operand_type(instruction, CopyLogical.OPERAND)
    if result is source:
        cx.wrong_operand(instruction, CopyLogical.OPERAND, "of another type than the result; use OpCopyObject")
    elif not logically_match(result, source):
        cx.wrong_operand(instruction, CopyLogical.OPERAND, f"made of the same arrays and structs as {result}")


ROWS: Final = (
    Row("CompositeExtract", "_ <- _", _check_extract),
    Row("CompositeInsert", "_ <- _, =R", _check_insert),
    Row("CompositeConstruct", "vec|mat|array|struct|coop <- _", _check_construct),
    Row("CompositeConstructReplicateEXT", "vec|mat|array|struct|coop|TensorARM <- _", _check_replicate),
    Row("VectorShuffle", "vec <- vec element=R.element, vec element=R.element", _check_shuffle),
    Row("VectorExtractDynamic", "_ <- vec element=R, int"),
    Row("VectorInsertDynamic", "vec <- =R, =R.element, int"),
    Row("Transpose", "mat <- mat scalar=R.scalar count=R.element element.count=R"),
    Row("CopyObject", "_ <- =R", _check_copy),
    Row("CopyLogical", "_ <- _", _check_logical_copy),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)

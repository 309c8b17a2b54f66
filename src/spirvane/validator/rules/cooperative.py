"""Operations that only cooperative matrices and vectors have. Their loads and stores are with memory's."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import ComponentType, CooperativeMatrixReduce, CooperativeMatrixUse, Scope
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import (
    BitCastArrayQCOM,
    CompositeConstructCoopMatQCOM,
    CooperativeMatrixConvertUseEXT,
    CooperativeMatrixLengthKHR,
    CooperativeMatrixMulAddKHR,
    CooperativeMatrixPerElementOpEXT,
    CooperativeMatrixReduceEXT,
    CooperativeMatrixTransposeNV,
    CooperativeVectorMatrixMulAddNV,
    CooperativeVectorMatrixMulNV,
    CooperativeVectorReduceSumAccumulateNV,
    OpFunction,
)
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import is_cooperative_matrix, parse_pattern
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import COLUMNS, ROWS, SCOPE, USE, Row, matrix_parameter, may_be_equal, register_rows

_A: Final = CooperativeMatrixUse.MATRIX_AKHR
_B: Final = CooperativeMatrixUse.MATRIX_BKHR
_ACCUMULATOR: Final = CooperativeMatrixUse.MATRIX_ACCUMULATOR_KHR
_PARAMETER_NAMES: Final = {SCOPE: "scope", ROWS: "rows", COLUMNS: "columns", USE: "use"}

# What Qualcomm's conversions take: a row of 256 bits in an operand of a product, or a row of an accumulator.
_ROW_BITS: Final = 256
_FACTOR_COMPONENT: Final = parse_pattern("int8|float16/32")
_ACCUMULATOR_COMPONENT: Final = parse_pattern("int32|float16/32")


def _spell(parameter: int, value: int) -> str:
    if parameter in (SCOPE, USE):
        return spell(kind.SCOPE if parameter == SCOPE else kind.COOPERATIVE_MATRIX_USE, value)
    return str(value)


def _require(cx: Checker, instruction: Instruction, role: str, matrix: Type, parameter: int, wanted: int) -> bool:
    found = matrix_parameter(cx, matrix, parameter)
    if may_be_equal(found, wanted):
        return True
    subject = f"the {_PARAMETER_NAMES[parameter]} of {role} of {instruction.info.name}"
    message = f"{subject} must be {_spell(parameter, wanted)}, found {_spell(parameter, found)}"
    cx.error("result-type" if role == "the result" else "operand-type", instruction, message)
    return False


def _require_equal(cx: Checker, instruction: Instruction, places: list[tuple[str, Type, int]]) -> None:
    """Each is a role, a matrix and one of its parameters."""
    wanted = NOT_CONSTANT
    for role, matrix, parameter in places:
        if not _require(cx, instruction, role, matrix, parameter, wanted):
            return
        wanted = max(wanted, matrix_parameter(cx, matrix, parameter))


def _check_multiply(cx: Checker, instruction: Instruction) -> None:
    result = cx.result_type(instruction)
    a = cx.operand_type(instruction, CooperativeMatrixMulAddKHR.A)
    b = cx.operand_type(instruction, CooperativeMatrixMulAddKHR.B)
    c = cx.operand_type(instruction, CooperativeMatrixMulAddKHR.C)
    for role, matrix, use in [("A", a, _A), ("B", b, _B), ("C", c, _ACCUMULATOR), ("the result", result, _ACCUMULATOR)]:
        _require(cx, instruction, role, matrix, USE, use)
    _require_equal(cx, instruction, [("A", a, SCOPE), ("B", b, SCOPE), ("C", c, SCOPE), ("the result", result, SCOPE)])
    _require_equal(cx, instruction, [("A", a, ROWS), ("C", c, ROWS), ("the result", result, ROWS)])
    _require_equal(cx, instruction, [("B", b, COLUMNS), ("C", c, COLUMNS), ("the result", result, COLUMNS)])
    _require_equal(cx, instruction, [("A", a, COLUMNS), ("B", b, ROWS)])


def _check_change_of_use(cx: Checker, instruction: Instruction) -> None:
    result, source = cx.result_type(instruction), cx.operand_type(instruction, CooperativeMatrixConvertUseEXT.MATRIX)
    use, component = matrix_parameter(cx, source, USE), source.element
    if result.element is not component and not (component.is_int and result.element.is_int):
        cx.wrong_result(instruction, f"a matrix of {component}, like Matrix")
    elif result is source or (use != NOT_CONSTANT and use == matrix_parameter(cx, result, USE)):
        cx.wrong_result(instruction, "a matrix of another use than that of Matrix")


def _check_transpose(cx: Checker, instruction: Instruction) -> None:
    result, source = cx.result_type(instruction), cx.operand_type(instruction, CooperativeMatrixTransposeNV.MATRIX)
    for own, other in [(SCOPE, SCOPE), (ROWS, COLUMNS), (COLUMNS, ROWS)]:
        _require(cx, instruction, "the result", result, own, matrix_parameter(cx, source, other))
    _require(cx, instruction, "the result", result, USE, _B)
    _require(cx, instruction, "Matrix", source, USE, _ACCUMULATOR)


def _function_type(cx: Checker, instruction: Instruction, index: int) -> Type | None:
    function = cx.definition(instruction.operands[index])
    if function.opcode == op.FUNCTION:
        return cx.types.get(function.operands[OpFunction.FUNCTION_TYPE])
    message = f"{cx.operand_name(instruction, index)} of {instruction.info.name} must be a function"
    cx.error("id-kind", instruction, f"{message}, found {function.info.name}")
    return None


def _wrong_function(cx: Checker, instruction: Instruction, found: Type, parameters: str, result: Type) -> None:
    shown = ", ".join([str(parameter) for parameter in found.members])
    message = f"the function of {instruction.info.name} must be ({parameters}) -> {result}"
    cx.error("function", instruction, f"{message}, found ({shown}) -> {found.element}")


def _check_reduce(cx: Checker, instruction: Instruction) -> None:
    result, source = cx.result_type(instruction), cx.operand_type(instruction, CooperativeMatrixReduceEXT.MATRIX)
    _require(cx, instruction, "the result", result, SCOPE, matrix_parameter(cx, source, SCOPE))
    _require(cx, instruction, "the result", result, USE, _ACCUMULATOR)
    _require(cx, instruction, "Matrix", source, USE, _ACCUMULATOR)
    mask = instruction.operands[CooperativeMatrixReduceEXT.REDUCE]
    if mask == CooperativeMatrixReduce.COOPERATIVE_MATRIX_REDUCE_2X2:
        for parameter in (ROWS, COLUMNS):
            half = matrix_parameter(cx, result, parameter)
            _require(cx, instruction, "Matrix", source, parameter, half if half == NOT_CONSTANT else 2 * half)
    elif not mask or mask & CooperativeMatrixReduce.COOPERATIVE_MATRIX_REDUCE_2X2:
        cx.error("operand-value", instruction, "a reduction is by Row, by Column, by both, or else 2x2")
    elif mask in (CooperativeMatrixReduce.ROW, CooperativeMatrixReduce.COLUMN):
        kept = ROWS if mask == CooperativeMatrixReduce.ROW else COLUMNS
        _require(cx, instruction, "the result", result, kept, matrix_parameter(cx, source, kept))
    combine, component = _function_type(cx, instruction, CooperativeMatrixReduceEXT.COMBINE_FUNC), result.element
    if combine is not None and [combine.element, *combine.members] != [component] * 3:
        _wrong_function(cx, instruction, combine, f"{component}, {component}", component)


def _check_per_element(cx: Checker, instruction: Instruction) -> None:
    function = _function_type(cx, instruction, CooperativeMatrixPerElementOpEXT.FUNC)
    matrix = cx.result_type(instruction)
    if function is None:
        return
    wanted = [matrix.element]
    for index in range(CooperativeMatrixPerElementOpEXT.OPERANDS, len(instruction.operands)):
        given = cx.operand_type(instruction, index)
        if is_cooperative_matrix(given) and given is not matrix:
            cx.wrong_operand(instruction, index, f"{matrix}, like Matrix", role="each further matrix")
            return
        wanted.append(matrix.element if given is matrix else given)  # The function gets one element of each matrix.
    takes_place = all(one.is_int and one.width == 32 for one in function.members[:2])
    if function.element is not matrix.element or not takes_place or function.members[2:] != wanted:
        parameters = ", ".join(["32-bit row", "32-bit column", *[str(one) for one in wanted]])
        _wrong_function(cx, instruction, function, parameters, matrix.element)


def _check_length(cx: Checker, instruction: Instruction) -> None:
    is_khr = instruction.opcode == op.COOPERATIVE_MATRIX_LENGTH_KHR
    wanted = op.TYPE_COOPERATIVE_MATRIX_KHR if is_khr else op.TYPE_COOPERATIVE_MATRIX_NV
    if cx.definition(instruction.operands[CooperativeMatrixLengthKHR.TYPE]).opcode != wanted:
        expected = f"an OpTypeCooperativeMatrix{'KHR' if is_khr else 'NV'}"
        cx.wrong_operand(instruction, CooperativeMatrixLengthKHR.TYPE, expected)


def _check_array_cast(cx: Checker, instruction: Instruction) -> None:
    result, source = cx.result_type(instruction), cx.operand_type(instruction, BitCastArrayQCOM.SOURCE_ARRAY)
    if result.count and source.count and result.count * result.element.width != source.count * source.element.width:
        cx.wrong_operand(instruction, BitCastArrayQCOM.SOURCE_ARRAY, f"as large as the result type, {result}")


def _check_row_array(cx: Checker, instruction: Instruction) -> None:
    matrix = cx.result_type(instruction)
    array = cx.operand_type(instruction, CompositeConstructCoopMatQCOM.SOURCE_ARRAY)
    role = "the result"
    if instruction.opcode == op.COMPOSITE_EXTRACT_COOP_MAT_QCOM:
        matrix, array, role = array, matrix, "the matrix"
    use, component = matrix_parameter(cx, matrix, USE), matrix.element
    along = ROWS if use == _B else COLUMNS
    pattern = _ACCUMULATOR_COMPONENT if use == _ACCUMULATOR else _FACTOR_COMPONENT
    if not _require(cx, instruction, role, matrix, SCOPE, Scope.SUBGROUP) or use == NOT_CONSTANT:
        return
    if not pattern.admits(component):
        message = f"the component type of a {_spell(USE, use)} matrix must be {pattern}, found {component}"
        cx.error("operand-type", instruction, message)
        return
    if use != _ACCUMULATOR and not _require(cx, instruction, role, matrix, along, _ROW_BITS // component.width):
        return
    length = matrix_parameter(cx, matrix, along)
    is_packed = array.element.is_int and array.element.width == 32 and not array.element.is_signed
    wanted = length * component.width // 32 if is_packed else length
    if not (is_packed or array.element is component) or (array.count not in (0, wanted) and length != NOT_CONSTANT):
        message = f"the array must hold one line of the matrix, as {component} or packed into u32, found {array}"
        cx.error("operand-type", instruction, message)


def _require_buffer(cx: Checker, instruction: Instruction, index: int) -> None:
    pointer = cx.operand_type(instruction, index)
    if pointer.opcode == op.TYPE_POINTER and not (
        pointer.element.is_array and _NUMBERS.admits(pointer.element.element)
    ):
        cx.wrong_operand(instruction, index, "a pointer to an array of integer or float scalars or vectors")


def _check_accumulate(cx: Checker, instruction: Instruction) -> None:
    _require_buffer(cx, instruction, CooperativeVectorReduceSumAccumulateNV.POINTER)


def _check_vector_multiply(cx: Checker, instruction: Instruction) -> None:
    operands = instruction.operands
    has_bias = instruction.opcode == op.COOPERATIVE_VECTOR_MATRIX_MUL_ADD_NV
    _require_buffer(cx, instruction, CooperativeVectorMatrixMulAddNV.MATRIX)
    if has_bias:
        _require_buffer(cx, instruction, CooperativeVectorMatrixMulAddNV.BIAS)
    first = CooperativeVectorMatrixMulAddNV.M if has_bias else CooperativeVectorMatrixMulNV.M
    rows, columns = cx.integer_value(operands[first]), cx.integer_value(operands[first + 1])
    if rows != NOT_CONSTANT and cx.result_type(instruction).count not in (0, rows):
        cx.wrong_result(instruction, f"a vector of {rows} components, as M says")
    packed = (NOT_CONSTANT, ComponentType.SIGNED_INT8_PACKED_NV, ComponentType.UNSIGNED_INT8_PACKED_NV)
    is_plain = cx.integer_value(operands[CooperativeVectorMatrixMulAddNV.INPUT_INTERPRETATION]) not in packed
    given = cx.operand_type(instruction, CooperativeVectorMatrixMulAddNV.INPUT).count
    if is_plain and columns != NOT_CONSTANT and given not in (0, columns):
        expected = f"a vector of {columns} components, as K says"
        cx.wrong_operand(instruction, CooperativeVectorMatrixMulAddNV.INPUT, expected)


_NUMBERS: Final = parse_pattern("ints|fps")
_WORDS: Final = "array<int32|float16/32>"
_BUFFER: Final = "in:Workgroup/StorageBuffer/PhysicalStorageBuffer, int32/64"  # With its offset.
_SETTING: Final = "int32 const"
_PRODUCT: Final = f"coopvec<int32|fp16/32> <- vec, {_SETTING}, {_BUFFER}, {_SETTING}"
_LAYOUT: Final = f"{_SETTING}, {_SETTING}, {_SETTING}, bool const"  # M, K, the order, and whether to transpose.

MATRIX_ROWS: Final = (
    Row("CooperativeMatrixMulAddKHR", "coopkhr <- coopkhr, coopkhr, coopkhr", _check_multiply),
    Row("CooperativeMatrixMulAddNV", "coopnv <- coopnv, coopnv, coopnv", _check_multiply),
    Row("CooperativeMatrixLengthKHR CooperativeMatrixLengthNV", "uint32 <- _", _check_length),
    Row("CooperativeMatrixConvertUseEXT", "coopkhr <- coopkhr shape=R width=R", _check_change_of_use),
    Row("CooperativeMatrixTransposeNV", "coopkhr <- coopkhr", _check_transpose),
    Row("CooperativeMatrixGetCoordinateEXT", "vec2<int32> <- coopkhr, int32"),
    Row("CooperativeMatrixReduceEXT", "coopkhr <- coopkhr element=R.element", _check_reduce),
    Row("CooperativeMatrixPerElementOpEXT", "coopkhr <- =R", _check_per_element),
    Row("BitCastArrayQCOM", f"{_WORDS} <- {_WORDS}", _check_array_cast),
    Row("ExtractSubArrayQCOM", f"{_WORDS} <- array element=R.element, int32"),
    Row("CompositeConstructCoopMatQCOM", "coopkhr <- array", _check_row_array),
    Row("CompositeExtractCoopMatQCOM", "array <- coopkhr", _check_row_array),
)

VECTOR_ROWS: Final = (
    Row("CooperativeVectorMatrixMulNV", f"{_PRODUCT}, {_LAYOUT}", _check_vector_multiply),
    Row("CooperativeVectorMatrixMulAddNV", f"{_PRODUCT}, {_BUFFER}, {_SETTING}, {_LAYOUT}", _check_vector_multiply),
    Row(
        "CooperativeVectorOuterProductAccumulateNV",
        f"{_BUFFER}, coopvec, coopvec element=C.element, {_SETTING}, {_SETTING}, int32",
        _check_accumulate,
    ),
    Row("CooperativeVectorReduceSumAccumulateNV", f"{_BUFFER}, coopvec", _check_accumulate),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, MATRIX_ROWS + VECTOR_ROWS)

"""Comparisons, operations on bools, and OpSelect."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import AddressingModel, Capability
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.operands import Select
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import is_vector, lanes_of
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import Row, register_rows


def _check_select(cx: Checker, instruction: Instruction) -> None:
    result, condition = cx.result_type(instruction), cx.operand_type(instruction, Select.CONDITION)
    takes_composites = cx.version >= SPIRV_1_4
    if result.is_pointer:
        if cx.addressing_model == AddressingModel.LOGICAL:
            cx.require_capability(instruction, Capability.VARIABLE_POINTERS_STORAGE_BUFFER, "selecting a pointer")
    elif result.opcode in (op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE):
        if not cx.options.will_be_legalized:
            cx.require_capability(instruction, Capability.BINDLESS_TEXTURE_NV, "selecting an image or sampler")
    elif result.opcode in (op.TYPE_MATRIX, op.TYPE_ARRAY, op.TYPE_STRUCT):
        if not takes_composites:
            cx.wrong_result(instruction, "a scalar, vector or pointer before SPIR-V 1.4")
    elif not result.is_scalar and not is_vector(result):
        cx.wrong_result(instruction, "a scalar, vector, matrix, array, struct or pointer")
    if lanes_of(condition) != lanes_of(result) and (is_vector(condition) or not takes_composites):
        expected = f"a vector of {result.count} bools" if is_vector(result) else "a bool scalar"
        cx.wrong_operand(instruction, Select.CONDITION, f"{expected} to select between values of {result}")


ROWS: Final = (
    Row("Any All", "bool <- vec<bool>"),
    Row("IsNan IsInf IsFinite IsNormal SignBitSet", "bools <- floats shape=R"),
    Row(
        "FOrdEqual FOrdNotEqual FOrdLessThan FOrdGreaterThan FOrdLessThanEqual FOrdGreaterThanEqual FUnordEqual"
        " FUnordNotEqual FUnordLessThan FUnordGreaterThan FUnordLessThanEqual FUnordGreaterThanEqual"
        " LessOrGreater Ordered Unordered",
        "bools <- floats shape=R, =A",
    ),
    Row(
        "IEqual INotEqual UGreaterThan UGreaterThanEqual ULessThan ULessThanEqual"
        " SGreaterThan SGreaterThanEqual SLessThan SLessThanEqual",
        "bools <- ints shape=R, ints shape=R width=A",
    ),
    Row("LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot", "bools <- =R, =R"),
    Row("Select", "_ <- bools, =R, =R", _check_select),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)

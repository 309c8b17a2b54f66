"""Shifts, masks and bit fields."""

from __future__ import annotations

from typing import Final

from spirvane.grammar.operands import BitCount
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import scalar_of
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import Row, register_rows


def _check_base(cx: Checker, instruction: Instruction) -> None:
    is_limited = cx.is_vulkan and not cx.options.allow_vulkan_32_bit_bitwise
    if is_limited and scalar_of(cx.operand_type(instruction, BitCount.BASE)).width != 32:
        expected = "a 32-bit integer scalar or vector, unless --allow-vulkan-32-bit-bitwise is given"
        cx.wrong_operand(instruction, BitCount.BASE, expected, "VUID-RuntimeSpirv-None-10824")


ROWS: Final = (
    Row("ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical", "ints <- ints shape=R width=R, ints shape=R"),
    Row("BitwiseOr BitwiseXor BitwiseAnd Not", "ints <- ints shape=R width=R, ints shape=R width=R"),
    Row("BitFieldInsert", "ints <- =R, =R, int, int", _check_base),
    Row("BitFieldSExtract BitFieldUExtract", "ints <- =R, int, int", _check_base),
    Row("BitReverse", "ints <- =R", _check_base),
    Row("BitCount", "ints <- ints shape=R", _check_base),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)

"""The instructions with which a geometry shader emits primitives."""

from __future__ import annotations

from typing import Final

from spirvane.grammar.enums import ExecutionModel
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import Row, register_rows


def _check_stage(cx: Checker, instruction: Instruction) -> None:
    cx.require_models(instruction, (ExecutionModel.GEOMETRY,))


ROWS: Final = (Row("EmitVertex EndPrimitive EmitStreamVertex EndStreamPrimitive", "int const", _check_stage),)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)

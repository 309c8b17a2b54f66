"""Derivatives, and the stages that have the neighbouring invocations to compute them from."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind
from spirvane.grammar.enums import ExecutionMode, ExecutionModel
from spirvane.grammar.lookup import spell
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import Row, register_rows

_MODELS: Final = (ExecutionModel.FRAGMENT, ExecutionModel.GL_COMPUTE, ExecutionModel.MESH_EXT, ExecutionModel.TASK_EXT)


def require_derivatives(cx: Checker, instruction: Instruction) -> None:
    if not cx.require_models(instruction, _MODELS):
        return
    for entry in cx.entry_points_reaching(instruction):
        if entry.model != ExecutionModel.FRAGMENT and not (
            entry.has_mode(ExecutionMode.DERIVATIVE_GROUP_QUADS_KHR)
            or entry.has_mode(ExecutionMode.DERIVATIVE_GROUP_LINEAR_KHR)
        ):
            message = (
                f"in execution model {spell(kind.EXECUTION_MODEL, entry.model)}, {instruction.info.name}"
                " needs execution mode DerivativeGroupQuadsKHR or DerivativeGroupLinearKHR"
            )
            cx.entry_error("execution-mode", instruction, entry, message)
            return


def _check_derivative(cx: Checker, instruction: Instruction) -> None:
    """As in spirv-val, only the KHR extension asks a mode of these. Sampling always needs one."""
    if cx.has_extension("SPV_KHR_compute_shader_derivatives"):
        require_derivatives(cx, instruction)
    else:
        cx.require_models(instruction, _MODELS)


ROWS: Final = (
    Row(
        "DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse",
        "floats32 <- =R",
        _check_derivative,
    ),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)

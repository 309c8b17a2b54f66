"""Control, memory and named barriers, and the clock, which also has a scope."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import ExecutionModel, Scope
from spirvane.grammar.environments import SPIRV_1_3
from spirvane.grammar.operands import ControlBarrier, ReadClockKHR
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.scopes import (
    check_execution_scope,
    check_memory_scope,
    check_scope,
    check_semantics,
    require_scope,
)
from spirvane.validator.signatures import Row, register_rows

_EARLY_BARRIER_MODELS: Final = (
    ExecutionModel.GL_COMPUTE, ExecutionModel.KERNEL, ExecutionModel.TESSELLATION_CONTROL, ExecutionModel.TASK_NV,
    ExecutionModel.MESH_NV,
)  # fmt: skip


def _check_memory(cx: Checker, instruction: Instruction) -> None:
    scope_index = int(instruction.opcode != op.MEMORY_BARRIER)
    check_memory_scope(cx, instruction, scope_index)
    check_semantics(cx, instruction, scope_index + 1, scope_index)


def _check_control(cx: Checker, instruction: Instruction) -> None:
    if check_execution_scope(cx, instruction, ControlBarrier.EXECUTION) and cx.version < SPIRV_1_3:
        cx.require_models(instruction, _EARLY_BARRIER_MODELS, "before SPIR-V 1.3, OpControlBarrier")
    _check_memory(cx, instruction)


def _check_split(cx: Checker, instruction: Instruction) -> None:
    models = (ExecutionModel.GL_COMPUTE, ExecutionModel.KERNEL)
    if not cx.require_models(instruction, models, "", "VUID-StandaloneSpirv-SplitBarrierEXT-13552"):
        return
    if check_scope(cx, instruction, ControlBarrier.EXECUTION) and cx.is_vulkan:
        scopes, vuid = (Scope.WORKGROUP, Scope.SUBGROUP), "VUID-StandaloneSpirv-OpControlBarrierArriveEXT-13553"
        require_scope(cx, instruction, ControlBarrier.EXECUTION, scopes, "the execution scope", vuid)
    _check_memory(cx, instruction)


def _check_clock(cx: Checker, instruction: Instruction) -> None:
    if not check_scope(cx, instruction, ReadClockKHR.SCOPE):
        return
    if cx.is_vulkan:
        vuid = "VUID-StandaloneSpirv-OpReadClockKHR-04652"
        require_scope(cx, instruction, ReadClockKHR.SCOPE, (Scope.SUBGROUP, Scope.DEVICE), "the scope", vuid)
    elif cx.env.is_opencl:
        require_scope(cx, instruction, ReadClockKHR.SCOPE, (Scope.SUBGROUP, Scope.WORKGROUP, Scope.DEVICE), "the scope")


ROWS: Final = (
    Row("ControlBarrier", "_", _check_control),
    Row("ControlBarrierArriveEXT ControlBarrierWaitEXT", "_", _check_split),
    Row("MemoryBarrier", "_", _check_memory),
    Row("NamedBarrierInitialize", "NamedBarrier <- int32"),
    Row("MemoryNamedBarrier", "NamedBarrier", _check_memory),
    Row("ReadClockKHR", "uint64|vec2<uint32> <- _", _check_clock),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)

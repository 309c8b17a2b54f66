"""Derivatives need their whole quad, and a barrier its whole workgroup."""

from __future__ import annotations

from spirvane.analysis.divergence.graph import PER_QUAD, PER_WORKGROUP
from spirvane.analysis.divergence.program import Divergence
from spirvane.grammar import op
from spirvane.grammar.enums import Scope
from spirvane.grammar.operands import ControlBarrier
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.linter.traces import with_trace
from spirvane.validator.faults import Fault


def check_convergence(module: Module, divergence: Divergence, code: list[Instruction]) -> list[Fault]:
    faults = []
    for instruction in code:
        name, flow = instruction.info.name, divergence.of_flow(instruction.block)
        if _takes_derivatives(instruction):
            survival = divergence.of_survival(instruction)
            if flow.level > PER_QUAD:
                message = f"{name} needs its whole quad, but only a part of that may come here"
                faults.append(
                    with_trace(module, Fault("divergent-derivative", instruction, message, ""), flow, PER_QUAD)
                )
            elif survival.level > PER_QUAD:
                message = f"{name} needs its whole quad, but a part of that may have been discarded; demote instead"
                fault = Fault("derivative-after-discard", instruction, message, "")
                faults.append(with_trace(module, fault, survival, PER_QUAD))
        elif _waits_for_workgroup(module, instruction) and flow.level > PER_WORKGROUP:
            message = f"{name} waits for the whole workgroup, but only a part of that may come here"
            faults.append(with_trace(module, Fault("divergent-barrier", instruction, message, ""), flow, PER_WORKGROUP))
    return faults


def _takes_derivatives(instruction: Instruction) -> bool:
    info = instruction.info
    return info.category == "Derivative" or info.name.endswith("ImplicitLod") or info.number == op.IMAGE_QUERY_LOD


def _waits_for_workgroup(module: Module, instruction: Instruction) -> bool:
    """A barrier for a subgroup waits only for the invocations that are active."""
    is_barrier = instruction.opcode == op.CONTROL_BARRIER
    return is_barrier and module.constants.bits(instruction.operands[ControlBarrier.EXECUTION]) == Scope.WORKGROUP

"""Say why something differs between invocations, in notes that lead back to where the difference starts."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.divergence.graph import PER_QUAD, PER_SUBGROUP, PER_WORKGROUP, Node
from spirvane.analysis.effects import pointer_root
from spirvane.grammar import op
from spirvane.grammar.operands import BranchConditional, CopyMemory, FunctionCall, Load, Store
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.validator.faults import Fault

_GROUPS: Final = {PER_WORKGROUP: "workgroup", PER_SUBGROUP: "subgroup", PER_QUAD: "quad"}
_NEAREST: Final = 6  # So many notes come from the start of a long trace, and one from its end.


def with_trace(module: Module, fault: Fault, node: Node, level: int) -> Fault:
    """The node is above that level."""
    steps = node.trace(level)
    for instruction in steps[:_NEAREST] + steps[_NEAREST:][-1:]:
        fault.note(instruction, _describe(module, instruction, _GROUPS[level]))
    return fault


def _describe(module: Module, instruction: Instruction, group: str) -> str:
    opcode, operands = instruction.opcode, instruction.operands
    if opcode in (op.BRANCH_CONDITIONAL, op.SWITCH):
        return f"this branches on %{operands[BranchConditional.CONDITION]}, which can differ within a {group}"
    if opcode in (op.RETURN, op.RETURN_VALUE):
        return f"a part of the {group} may return here"
    if instruction.info.is_terminator:
        return f"a part of the {group} may end here"
    if opcode == op.FUNCTION_CALL:
        return f"the difference passes through this call of %{operands[FunctionCall.FUNCTION]}"
    if opcode == op.STORE:
        return f"this store makes %{pointer_root(module, operands[Store.POINTER]).result_id} differ within a {group}"
    if opcode in (op.LOAD, op.COPY_MEMORY):
        pointer = operands[Load.POINTER if opcode == op.LOAD else CopyMemory.SOURCE]
        return f"this reads %{pointer_root(module, pointer).result_id}, which can differ within a {group}"
    return f"the result of {instruction.info.name} can differ within a {group}"

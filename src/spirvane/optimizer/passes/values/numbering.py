"""Value numbering: reuse the result of an equal instruction that dominates this one.

Only instructions whose result depends on their operands alone are merged, which includes loads from memory
that cannot change. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from spirvane.analysis.effects import CONVERGENT, OBSERVABLE, READS, effects
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.analysis.qualifiers import has_same_decorations
from spirvane.analysis.variables import is_variable
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.operands import IAdd
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.simplify.patterns import COMMUTATIVE

_DIGEST_MASK: Final = (1 << 40) - 1


def number_values(module: Module, functions: list[Function]) -> bool:
    return _number_all(module, functions, False)


def number_values_locally(module: Module, functions: list[Function]) -> bool:
    """Within each block."""
    return _number_all(module, functions, True)


def _number_all(module: Module, functions: list[Function], is_local: bool) -> bool:
    changed = False
    for function in functions:
        if _number_function(module, function, is_local):
            changed = True
    return changed


def _number_function(module: Module, function: Function, is_local: bool) -> bool:
    # In preorder, a leader that does not dominate this block dominates no later one, and can be forgotten.
    flow = control_flow(module, function)
    leaders: dict[int, Instruction] = {}
    changed = False
    for block in flow.preorder():
        for instruction in block.instructions():
            if not instruction.result_id or not _is_repeatable(module, instruction):
                continue
            digest = _digest(module, instruction)
            leader = leaders.get(digest)
            is_usable = (
                leader is not None
                and _is_same(module, leader, instruction)
                and (leader.parent is block or (not is_local and _serves_elsewhere(module, flow, leader, instruction)))
            )
            if is_usable and leader is not None:  # Implied: `leader is not None` is for the type checker.
                replace_value(module, instruction, leader.result_id)
                changed = True
            else:
                leaders[digest] = instruction
    return changed


def _is_repeatable(module: Module, instruction: Instruction) -> bool:
    found = effects(module, instruction)
    if found & (READS | OBSERVABLE) or is_variable(instruction):
        return False
    return not found & CONVERGENT or instruction.info.category in ("Derivative", "Image")


def _serves_elsewhere(module: Module, flow: ControlFlow, leader: Instruction, instruction: Instruction) -> bool:
    if not flow.dominators().dominates(leader.block, instruction.block):
        return False
    if not effects(module, leader) & CONVERGENT:
        return True
    # Invocations that go through a loop or a switch apart meet again after it, and only then have derivatives.
    around = flow.constructs().innermost(leader.block).breakable
    is_together = around is flow.constructs().innermost(instruction.block).breakable
    return around is None or (around.loop is None and is_together)


def _digest(module: Module, instruction: Instruction) -> int:
    operands = instruction.operands
    digest: i64 = instruction.opcode + (instruction.type_id << 13)
    if instruction.opcode == op.PHI:
        digest += instruction.block.number << 8
    # Shortcut: `len`.
    if len(operands) == 2 and operands[IAdd.OPERAND_1] > operands[IAdd.OPERAND_2] and instruction.opcode in COMMUTATIVE:
        operands = [operands[IAdd.OPERAND_2], operands[IAdd.OPERAND_1]]
    for word in operands:
        digest = (digest * 1000003 + word) & _DIGEST_MASK
    for applied in module.annotations.decorations(instruction.result_id):
        digest = (digest * 1000003 + applied.decoration + 1) & _DIGEST_MASK
    return int(digest)


def _is_same(module: Module, one: Instruction, other: Instruction) -> bool:
    if one.opcode != other.opcode or one.type_id != other.type_id:
        return False
    if one.operands != other.operands and not (one.opcode in COMMUTATIVE and one.operands == other.operands[::-1]):
        return False
    return has_same_decorations(module, one, other)

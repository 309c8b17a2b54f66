"""Questions about a function's blocks. The answers are always current, since nothing here is kept."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.grammar import op
from spirvane.grammar.enums import Capability
from spirvane.grammar.operands import SelectionMerge, Switch
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module

MAX_NESTING: Final = 1023


def is_structured(module: Module) -> bool:
    """Whether control flow must nest. In a kernel, merge instructions are only hints."""
    return has_capability(module, Capability.SHADER)


def bodies(module: Module) -> list[Function]:
    return [function for function in module.functions() if not function.is_declaration]


def predecessors(module: Module, block: Block) -> list[Block]:
    """From the use lists, so always current, unlike an analysis. Each block comes once."""
    return [user.block for user in module.users(block.id) if user.info.is_terminator]


def entrances(module: Module, block: Block) -> list[Instruction]:
    """The terminators that lead to it, and the merge instructions that name it."""
    return [user for user in module.users(block.id) if user.opcode != op.PHI]


def target_for(module: Module, terminator: Instruction, bits: int) -> int:
    """Where a conditional branch or a switch goes when its first operand has this value."""
    if terminator.opcode == op.BRANCH_CONDITIONAL:
        return terminator.operands[2 - bits]
    mask = (1 << module.type_of(terminator.operands[Switch.SELECTOR]).width) - 1
    for literal, label in terminator.cases():
        if literal & mask == bits:
            return label
    return terminator.operands[Switch.DEFAULT]


def returning_blocks(function: Function) -> list[Block]:
    return [block for block in function.blocks() if block.terminator.opcode in (op.RETURN, op.RETURN_VALUE)]


def has_early_return(module: Module, function: Function, structured: bool) -> bool:
    returns = returning_blocks(function)
    if len(returns) != 1 or not structured or returns[0] is function.entry:
        return len(returns) > 1
    return control_flow(module, function).constructs().innermost(returns[0]).depth > 0


def needed_blocks(module: Module, flow: ControlFlow) -> list[bool]:
    """By block number: the reachable blocks, and those that lead a continue construct to its back edge."""
    needed = [False] * flow.function.block_limit
    for block in flow.order():
        needed[block.number] = True
    # Shortcut: the rest lead only to reachable blocks.
    pending = [block for block in flow.order() if _has_unreachable_merge(module, flow, block)]
    while pending:
        block = pending.pop()
        following, merge = flow.successors(block), block.merge
        if merge is not None and flow.constructs().innermost(block).in_continue:
            following = [*following, module.block(merge.operands[SelectionMerge.MERGE_BLOCK])]
        for successor in following:
            if not needed[successor.number]:
                needed[successor.number] = True
                pending.append(successor)
    return needed


def _has_unreachable_merge(module: Module, flow: ControlFlow, block: Block) -> bool:
    merge = block.merge
    # Shortcut: `is_reachable` only spares a visit.
    return merge is not None and not flow.is_reachable(module.block(merge.operands[SelectionMerge.MERGE_BLOCK]))


def place_of_use(module: Module, user: Instruction, index: int) -> Instruction:
    """The last instruction before which code may compute an operand. For a phi, that is in a predecessor."""
    if user.opcode == op.PHI:
        return module.block(user.operands[index + 1]).body_end
    return user.block.body_end if user.next is None else user

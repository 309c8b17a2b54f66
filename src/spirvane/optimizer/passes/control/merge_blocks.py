"""Join a block with its only successor, and lead branches past empty blocks.

    %a: ... OpBranch %b    %b: ...    =>    %a: ... ...

The joined block takes on the roles of both, so at most one may be a merge block or a continue target.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import is_structured
from spirvane.analysis.effects import depends_on_lanes, is_convergent
from spirvane.analysis.flow import control_flow
from spirvane.edit.blocks import join_blocks, rename_predecessor, retarget
from spirvane.edit.pruning import prune_blocks, sort_blocks
from spirvane.grammar import op
from spirvane.grammar.operands import Branch, BranchConditional, LoopMerge, SelectionMerge, Switch
from spirvane.ir.code import Block, Function
from spirvane.ir.module import Module

_MERGE: Final = 1
_CONTINUE: Final = 2
_CASE: Final = 4
_REUNION: Final = 8  # A merge block where invocations may arrive by one edge, and yet apart.
_EXIT: Final = _MERGE | _CONTINUE


def merge_blocks(module: Module, functions: list[Function]) -> bool:
    changes = [_merge_blocks_of(module, function) for function in functions]
    return any(changes)


def clean_flow(module: Module, functions: list[Function]) -> bool:
    """Also remove unreachable and empty blocks."""
    changed = False
    structured = is_structured(module)
    for function in functions:
        if _merge_blocks_of(module, function):
            changed = True
        if structured and _skip_empty_blocks(module, function):
            _merge_blocks_of(module, function)
            changed = True
    return changed


def _find_roles(module: Module, function: Function) -> list[int]:
    roles = [0] * function.block_limit
    for block in function.blocks():
        merge = block.merge
        if merge is not None:
            has_cases = block.terminator.opcode == op.SWITCH and len(block.terminator.operands) > Switch.TARGETS
            is_reunion = has_cases or merge.opcode == op.LOOP_MERGE
            role = _MERGE | _REUNION if is_reunion else _MERGE
            roles[module.block(merge.operands[SelectionMerge.MERGE_BLOCK]).number] |= role
            if merge.opcode == op.LOOP_MERGE:
                roles[module.block(merge.operands[LoopMerge.CONTINUE_TARGET]).number] |= _CONTINUE
            elif block.terminator.opcode == op.SWITCH:
                for label in block.terminator.targets():
                    roles[module.block(label).number] |= _CASE
    return roles


def _merge_blocks_of(module: Module, function: Function) -> bool:
    changed = prune_blocks(module, function)
    flow = control_flow(module, function)
    roles = _find_roles(module, function)
    has_moved_exit = False
    for block in flow.order():
        while block.label.is_placed and block.terminator.opcode == op.BRANCH:
            successor = module.block(block.terminator.operands[Branch.TARGET_LABEL])
            if len(flow.predecessors(successor)) != 1 or not _may_join(module, roles, block, successor):
                break
            has_moved_exit = has_moved_exit or bool(roles[successor.number] & _EXIT)
            roles[block.number] |= roles[successor.number]
            join_blocks(module, block, successor)
            changed = True
    if has_moved_exit:
        sort_blocks(module, function)
    return changed


def _may_join(module: Module, roles: list[int], block: Block, successor: Block) -> bool:
    role = roles[successor.number]
    # Implied: with one predecessor, neither `successor is block` nor `role & _CASE` can hold.
    if successor is block or successor.is_loop_header or role & _CASE:
        return False
    if block.is_loop_header:
        ending = successor.terminator
        # Implied: with `role & _MERGE`, it has no back edge to this header.
        if role & _MERGE or successor.merge is not None or ending.opcode not in (op.BRANCH, op.BRANCH_CONDITIONAL):
            return False
        return not role or (block.id in ending.targets() and not roles[block.number] & _CONTINUE)
    if not role:
        return True
    # Invocations reconverge at the start of the joined block, where before they did so after the first half.
    if roles[block.number]:
        return False
    if role & _REUNION:
        return not any(depends_on_lanes(module, one) for one in block.instructions())
    return not any(is_convergent(module, one) for one in block.instructions())


def _skip_empty_blocks(module: Module, function: Function) -> bool:
    """An arm that only leaves becomes an edge, and `if (c) break;` then needs no construct of its own."""
    changed = False
    flow = control_flow(module, function)
    roles = _find_roles(module, function)
    for block in flow.order():
        branch, merge = block.terminator, block.merge
        if branch.opcode != op.BRANCH_CONDITIONAL or merge is None or merge.opcode != op.SELECTION_MERGE:
            continue
        for side in (BranchConditional.TRUE_LABEL, BranchConditional.FALSE_LABEL):
            arm = module.block(branch.operands[side])
            if arm.first is not arm.terminator or arm.terminator.opcode != op.BRANCH or roles[arm.number]:
                continue
            target = module.block(arm.terminator.operands[Branch.TARGET_LABEL])
            other = branch.operands[BranchConditional.TRUE_LABEL + BranchConditional.FALSE_LABEL - side]
            is_exit = roles[target.number] & _EXIT and not target.is_loop_header
            if is_exit and len(flow.predecessors(arm)) == 1 and other not in (target.id, arm.id):
                retarget(module, branch, arm, target)
                rename_predecessor(module, arm, block)
                module.erase_block(arm)
                changed = True
        follower = module.block(merge.operands[SelectionMerge.MERGE_BLOCK])
        if_true, if_false = branch.operands[1:3]
        other = if_false if if_true == follower.id else if_true
        breaks = other != follower.id and roles[module.block(other).number] & _EXIT
        if breaks and follower.id in (if_true, if_false) and len(flow.predecessors(follower)) == 1:
            module.erase(merge)
            roles[follower.number] &= ~_MERGE
            changed = True
    return changed

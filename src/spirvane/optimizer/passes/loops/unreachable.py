"""Replace each OpUnreachable in a loop with a break, since some drivers fail on it there."""

from __future__ import annotations

from spirvane.analysis.blocks import is_structured
from spirvane.analysis.constructs import Construct
from spirvane.analysis.loops import TALLEST_NEST, Loop, find_loops
from spirvane.edit.loops import close_loop
from spirvane.edit.pruning import prune_blocks, sort_blocks
from spirvane.grammar import op
from spirvane.grammar.operands import LoopMerge
from spirvane.ir.code import Block, Function
from spirvane.ir.module import Module


def break_instead(module: Module, functions: list[Function]) -> bool:
    changed = False
    for function in functions if is_structured(module) else []:
        if not any(_dead_ends(loop) for loop in find_loops(module, function, with_idle=True)):
            continue
        changed |= prune_blocks(module, function)
        for _ in range(TALLEST_NEST):
            outdated: set[Construct] = set()
            for loop in find_loops(module, function, with_idle=True):
                if loop.construct not in outdated and _break_from(module, loop):
                    outdated.update(loop.nest())
            if not outdated:  # Shortcut: further rounds would find the same.
                break
            sort_blocks(module, function)
            changed = True
    return changed


def _dead_ends(loop: Loop) -> list[Block]:
    return [
        block
        for block in loop.blocks
        if block.terminator.opcode == op.UNREACHABLE and loop.level(block).loop is loop.construct
    ]


def _break_from(module: Module, loop: Loop) -> bool:
    ends = _dead_ends(loop)
    # The loop's values do not dominate a new way out, unless that is never come to.
    if not ends or (any(map(loop.flow.is_reachable, ends)) and not close_loop(module, loop)):
        return False
    merge = module.block(loop.merge.operands[LoopMerge.MERGE_BLOCK])
    for block in ends:
        module.rewrite(block.terminator, op.BRANCH, [merge.id])
        for phi in merge.phis():
            module.add_incoming(phi, module.intern(op.UNDEF, phi.type_id, []), block.id)
    return True

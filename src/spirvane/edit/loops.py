"""Prepare a loop for having its body cut or copied."""

from __future__ import annotations

from spirvane.analysis.debug import is_debug
from spirvane.analysis.loops import Loop
from spirvane.analysis.pointers import is_handle
from spirvane.edit.blocks import add_block_before, add_branch, funnel, split_block
from spirvane.edit.values import replace_use
from spirvane.grammar import op
from spirvane.grammar.operands import LoopMerge
from spirvane.ir.code import Block
from spirvane.ir.module import Module


def split_loop_header(module: Module, header: Block) -> list[Block]:
    """Leave a header only its phis, its merge and a branch. Returns the new blocks that hold the rest."""
    merge = header.body_end
    added = [split_block(module, header.body_start)]
    module.append(header, merge)
    add_branch(module, header, added[0])
    if merge.operands[LoopMerge.CONTINUE_TARGET] == header.id:
        added.append(split_block(module, added[0].terminator))
        add_branch(module, added[0], added[1])
        module.set_operand(merge, LoopMerge.CONTINUE_TARGET, added[1].id)
    return added


def close_loop(module: Module, loop: Loop) -> bool:
    """Make its values leave only through phis of a new merge block. False, and no change, if one cannot."""
    uses = loop.escaping_uses()
    for use in uses:
        if is_handle(module.type_of(use.user.operands[use.index])) and not is_debug(module, use.user):
            return False
    old_merge = module.block(loop.merge.operands[LoopMerge.MERGE_BLOCK])
    gate = add_block_before(module, old_merge)
    phis: dict[int, int] = {}
    for use in uses:
        value = use.user.operands[use.index]
        if is_handle(module.type_of(value)):
            module.set_operand(use.user, use.index, module.constants.undefined(module.type_of(value)))
            continue
        if value not in phis:
            operands = [word for block in loop.exits for word in (value, block.id)]
            phis[value] = module.append(gate, module.create(op.PHI, module.type_of(value).id, operands)).result_id
        replace_use(module, use.user, use.index, phis[value])
    funnel(module, loop.exits, gate, old_merge)
    module.set_operand(loop.merge, LoopMerge.MERGE_BLOCK, gate.id)
    return True

"""Tidy a function after its edges have changed: remove unreachable blocks and trivial phis, and sort what stays."""

from __future__ import annotations

from spirvane.analysis.blocks import needed_blocks
from spirvane.analysis.flow import control_flow
from spirvane.edit.blocks import forget_edges
from spirvane.edit.builder import Builder
from spirvane.edit.debug import erase_all
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.operands import LoopMerge, SelectionMerge
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.module import Module


def prune_blocks(module: Module, function: Function) -> bool:
    """Remove unreachable blocks. Those that structured control flow cannot do without are left without code."""
    if function.first_block is function.last_block:  # Shortcut: the first block is reachable.
        return False
    flow = control_flow(module, function)
    if len(flow.order()) == len(flow.blocks):  # Shortcut: all are reachable.
        return False
    needed = needed_blocks(module, flow)
    stubs: dict[Block, list[int]] = {}  # With the operands of the branch that each should end in.
    for block in flow.blocks:
        merge = block.merge
        if merge is not None and needed[block.number]:
            stubs.setdefault(module.block(merge.operands[SelectionMerge.MERGE_BLOCK]), [])
            if merge.opcode == op.LOOP_MERGE:
                stubs[module.block(merge.operands[LoopMerge.CONTINUE_TARGET])] = [block.id]
    dead = [
        block for block in flow.blocks if not needed[block.number] and not _is_stub(module, block, stubs.get(block))
    ]
    idle = [
        instruction
        for block in flow.blocks
        if needed[block.number] and not flow.is_reachable(block)
        for instruction in block.instructions()
        if instruction is not block.terminator and instruction is not block.merge
    ]
    if not dead and not idle:
        return False

    phis = [phi for block in dead for phi in forget_edges(module, block, set())]
    erase_all(module, idle + [instruction for block in dead for instruction in block.instructions()])
    for block in dead:
        if block not in stubs:
            module.erase_block(block)
            continue
        Builder(module, block).statement(op.BRANCH if stubs[block] else op.UNREACHABLE, stubs[block])
        for header in stubs[block]:
            for phi in module.block(header).phis():
                module.add_incoming(phi, phi.result_id, block.id)
    remove_trivial_phis(module, phis)
    sort_blocks(module, function)
    return True


def _is_stub(module: Module, block: Block, targets: list[int] | None) -> bool:
    """Whether the block is bare already, and the phis of its target take nothing of note from it."""
    terminator = block.terminator
    if targets is None or block.first is not terminator or terminator.operands != targets:
        return False
    for use in module.uses(block.id):
        if use.user.opcode == op.PHI and use.user.operands[use.index - 1] != use.user.result_id:
            return False
    return terminator.opcode == (op.BRANCH if targets else op.UNREACHABLE)


def sort_blocks(module: Module, function: Function) -> None:
    """Lay blocks out so that each follows its dominators, and each construct is in one piece."""
    order = control_flow(module, function).structural_order()
    for position in range(1, len(order)):
        if order[position].previous_block is not order[position - 1]:
            module.move_block(order[position], order[position - 1])


def remove_trivial_phis(module: Module, phis: list[Instruction]) -> None:
    """Replace those that can yield only one value, and then the phis that this makes trivial."""
    pending = list(dict.fromkeys(reversed(phis)))
    while pending:
        phi = pending.pop()
        value = _only_value(phi) if phi.is_placed else NO_ID
        if value:
            pending += [user for user in module.users(phi.result_id) if user.opcode == op.PHI]
            replace_value(module, phi, value)


def _only_value(phi: Instruction) -> int:
    only = NO_ID
    for at in range(0, len(phi.operands), 2):
        value = phi.operands[at]
        if value != only and value != phi.result_id:
            if only:
                return NO_ID
            only = value
    return only

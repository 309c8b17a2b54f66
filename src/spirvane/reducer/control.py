"""Reductions of control flow. Each site is a block."""

from __future__ import annotations

from spirvane.analysis.blocks import entrances, predecessors
from spirvane.analysis.flow import control_flow
from spirvane.edit.blocks import branch_to, forget_edges, join_blocks
from spirvane.grammar import op
from spirvane.grammar.operands import LoopMerge, SelectionMerge, Switch
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.reducer.values import discard


def _functions_of(blocks: list[Block]) -> list[Function]:
    return list(dict.fromkeys(block.function for block in blocks))


def _branch(module: Module, block: Block, target: Block) -> None:
    """End a block by going straight to `target`, and keep phis in step with the edges."""
    if target.id not in block.terminator.targets():
        for phi in target.phis():
            discard(module, phi)
    branch_to(module, block, target.id)


def _prune(module: Module, function: Function) -> None:
    """Erase the blocks that nothing reaches or names as a merge, and the phis that are left with no source."""
    reached = set(control_flow(module, function).structural_order())
    dead = [block for block in function.blocks() if block not in reached]
    for block in dead:
        forget_edges(module, block, set())
    for block in reversed(dead):
        for instruction in reversed(block.instructions()):
            discard(module, instruction)
        module.erase_block(block)
    for block in function.blocks():
        for phi in block.phis():
            if not phi.operands:
                discard(module, phi)


def find_headers(module: Module, functions: list[Function]) -> list[Block]:
    """Outer ones come first."""
    orders = [control_flow(module, function).structural_order() for function in functions]
    return [block for order in orders for block in order if block.merge is not None]


def flatten(module: Module, chosen: list[Block]) -> None:
    """Turn constructs into straight code, which runs every instruction that they held once."""
    headers = set(chosen)
    for function in _functions_of(chosen):
        order = control_flow(module, function).structural_order()
        place = {block.id: at for at, block in enumerate(order)}
        at = 0
        while at < len(order):
            merge = order[at].merge
            end = at + 1
            if merge is not None and order[at] in headers:
                end = max(place[merge.operands[SelectionMerge.MERGE_BLOCK]], end)
                _flatten_construct(module, merge, order[at:end])
            at = end
        _prune(module, function)


def _flatten_construct(module: Module, merge: Instruction, blocks: list[Block]) -> None:
    header, after = blocks[0], module.block(merge.operands[SelectionMerge.MERGE_BLOCK])
    for block in [*blocks, after]:
        for phi in block.phis():
            discard(module, phi)
    module.erase(merge)
    for block in blocks[1:]:
        ending = block.body_end
        for instruction in block.instructions():
            if instruction is ending:
                break
            module.insert_before(header.terminator, instruction)
    _branch(module, header, after)


def find_branches(module: Module, functions: list[Function]) -> list[Block]:
    blocks = [block for function in functions for block in function.blocks()]
    return [block for block in blocks if block.terminator.opcode in (op.BRANCH_CONDITIONAL, op.SWITCH)]


def take_branch(position: int, module: Module, chosen: list[Block]) -> None:
    """Always go to the target at this position among each terminator's."""
    for block in chosen:
        merge = block.merge
        if merge is not None and merge.opcode == op.SELECTION_MERGE:
            module.erase(merge)
        _branch(module, block, module.block(block.terminator.targets()[position]))
    for function in _functions_of(chosen):
        _prune(module, function)


def find_cases(module: Module, functions: list[Function]) -> list[tuple[Block, int]]:
    switches = [block for block in find_branches(module, functions) if block.terminator.opcode == op.SWITCH]
    return [(block, number) for block in switches for number in range(len(block.terminator.cases()))]


def remove_cases(module: Module, chosen: list[tuple[Block, int]]) -> None:
    going = set(chosen)
    blocks = list(dict.fromkeys(block for block, _ in chosen))
    for block in blocks:
        switch = block.terminator
        size = (len(switch.operands) - Switch.TARGETS) // len(switch.cases())
        kept = [word for at, word in enumerate(switch.operands[Switch.TARGETS :]) if (block, at // size) not in going]
        module.set_operands(switch, switch.operands[: Switch.TARGETS] + kept)
        forget_edges(module, block, set(switch.targets()))
    for function in _functions_of(blocks):
        _prune(module, function)


def find_loops(module: Module, functions: list[Function]) -> list[Block]:
    return [header for header in find_headers(module, functions) if header.is_loop_header]


def run_once(module: Module, chosen: list[Block]) -> None:
    """Send each loop's back edge to its merge block, which leaves a selection or straight code."""
    dominators = {
        function: control_flow(module, function).structural_dominators() for function in _functions_of(chosen)
    }
    for header in chosen:
        merge = header.body_end
        after = module.block(merge.operands[LoopMerge.MERGE_BLOCK])
        for source in predecessors(module, header):
            if dominators[header.function].dominates(header, source):
                _branch(module, source, after)
        if header.terminator.opcode == op.BRANCH:
            module.erase(merge)
        else:
            module.rewrite(merge, op.SELECTION_MERGE, [after.id, 0])
    for function in dominators:
        _prune(module, function)


def _only_entrance(module: Module, block: Block) -> Block | None:
    """The block that always goes to this one, if nothing else goes there or makes it a merge or continue target."""
    users = entrances(module, block)
    if len(users) == 1 and users[0].opcode == op.BRANCH and users[0].block.merge is None:
        return None if users[0].block is block else users[0].block
    return None


def find_joints(module: Module, functions: list[Function]) -> list[Block]:
    return [block for function in functions for block in function.blocks() if _only_entrance(module, block)]


def remove_joints(module: Module, chosen: list[Block]) -> None:
    for block in chosen:
        previous = _only_entrance(module, block)
        if previous is not None:
            join_blocks(module, previous, block)

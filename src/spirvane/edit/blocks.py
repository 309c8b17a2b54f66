"""Cut, join and copy blocks, and change the edges between them."""

from __future__ import annotations

from spirvane.analysis.debug import is_debug
from spirvane.edit.annotations import copy_decorations
from spirvane.edit.builder import Builder
from spirvane.edit.cloning import clone
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.operands import Phi
from spirvane.ir.code import Block, Instruction
from spirvane.ir.module import Module


def add_branch(module: Module, block: Block, target: Block) -> None:
    Builder(module, block, block.terminator.location).branch(target)


def add_phi(module: Module, block: Block, type_id: int, operands: list[int]) -> Instruction:
    """It goes first in the block."""
    return module.insert_after(block.label, module.create(op.PHI, type_id, operands))


def open_breakable(module: Module, block: Block, body: int, merge: int) -> None:
    """End a block with a switch that has only a default, so that code in `body` can break to `merge`."""
    builder = Builder(module, block)
    builder.statement(op.SELECTION_MERGE, [merge, 0])
    builder.statement(op.SWITCH, [module.constants.uint(0), body])


def add_block_before(module: Module, following: Block) -> Block:
    return module.add_block(following.function, following.previous_block)


def funnel(module: Module, sources: list[Block], block: Block, target: Block) -> None:
    """Make some predecessors reach `target` through a new block, which gains phis for what they bring."""
    labels = {source.id for source in sources}
    for phi in target.phis():
        brought: list[int] = []
        kept: list[int] = []
        for value, label in phi.incoming():
            (brought if label in labels else kept).extend([value, label])
        if brought:
            gathered = module.append(block, module.create(op.PHI, phi.type_id, brought)).result_id
            copy_decorations(module, phi.result_id, gathered)
        else:
            gathered = module.intern(op.UNDEF, phi.type_id, [])
        module.set_operands(phi, [*kept, gathered, block.id])
    for source in sources:
        retarget(module, source.terminator, target, block)
    add_branch(module, block, target)


def copy_blocks(
    module: Module, blocks: list[Block], after: Block, renamed: dict[int, int], with_debug: bool = True
) -> list[Block]:
    """Copies with fresh ids, which `renamed` gains. Ids that it holds already are replaced likewise."""
    code = [block.instructions() for block in blocks]
    if not with_debug:
        code = [[one for one in instructions if not is_debug(module, one)] for instructions in code]
    for block, instructions in zip(blocks, code, strict=True):
        renamed[block.id] = module.fresh_id()
        for instruction in instructions:
            if instruction.result_id:
                renamed[instruction.result_id] = module.fresh_id()
    copies = []
    for block, instructions in zip(blocks, code, strict=True):
        after = module.add_block(after.function, after, renamed[block.id])
        copies.append(after)
        for instruction in instructions:
            copy = module.append(after, clone(instruction, renamed))
            if copy.result_id:
                copy_decorations(module, instruction.result_id, copy.result_id)
    return copies


def branch_to(module: Module, block: Block, label: int) -> list[Instruction]:
    """End a block by going straight to a label. Returns the phis that this takes a value from."""
    module.rewrite(block.terminator, op.BRANCH, [label])
    return forget_edges(module, block, {label})


def forget_edges(module: Module, source: Block, kept: set[int]) -> list[Instruction]:
    """Drop what phis take from a block, except in the successors with these labels. Returns those phis."""
    phis = []
    for use in module.uses(source.id):
        if use.user.opcode == op.PHI and use.user.block.id not in kept:
            module.remove_incoming(use.user, use.index - 1)
            phis.append(use.user)
    return phis


def rename_predecessor(module: Module, old: Block, new: Block) -> None:
    """Make all phis that name `old` name `new`."""
    for use in module.uses(old.id):
        if use.user.opcode == op.PHI:
            module.set_operand(use.user, use.index, new.id)


def retarget(module: Module, terminator: Instruction, old: Block, new: Block) -> None:
    """Make a terminator go to `new` wherever it went to `old`. Phis are the caller's concern."""
    for index, word in enumerate(terminator.operands):
        if word == old.id and terminator.is_id(index):
            module.set_operand(terminator, index, new.id)


def split_block(module: Module, start: Instruction) -> Block:
    """Move `start` and all that follows to a new block, and leave the old one without a terminator.

    This takes time in proportion to what moves: to cut a block many times, go from last to first.
    """
    head = start.block
    tail = module.add_block(head.function, head)
    moving: Instruction | None = start
    while moving is not None:
        following = moving.next
        module.append(tail, moving)
        moving = following
    rename_predecessor(module, head, tail)
    return tail


def join_blocks(module: Module, block: Block, successor: Block) -> None:
    """The block must be the only way into its successor, and lead nowhere else. It may head a loop."""
    loop_merge = block.merge
    module.erase(block.terminator)
    for phi in successor.phis():
        replace_value(module, phi, phi.operands[Phi.VARIABLE])
    absorb_block(module, block, successor)
    if loop_merge is not None:
        module.insert_before(block.terminator, loop_merge)


def absorb_block(module: Module, block: Block, other: Block) -> None:
    """Give a block without a terminator the code of another, and its place in all that names it."""
    for instruction in other.instructions():
        module.append(block, instruction)
    module.replace_uses(other.id, block.id)
    module.erase_block(other)

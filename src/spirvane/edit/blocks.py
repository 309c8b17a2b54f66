"""Cut, join and copy blocks, and change the edges between them."""

from __future__ import annotations

from spirvane.edit.annotations import copy_decorations
from spirvane.edit.builder import Builder
from spirvane.edit.cloning import clone
from spirvane.grammar import op
from spirvane.ir.code import NO_ID, Block, Instruction
from spirvane.ir.module import Module


def add_branch(module: Module, block: Block, target: Block) -> None:
    builder = Builder(module, block)
    builder.location = block.terminator.location
    builder.branch(target)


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


def copy_blocks(module: Module, blocks: list[Block], after: Block, renamed: dict[int, int]) -> list[Block]:
    """Copies with fresh ids, which `renamed` gains. Ids that it holds already are replaced likewise."""
    code = [block.instructions() for block in blocks]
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


def forget_edges(module: Module, source: Block, kept_target: int = NO_ID) -> list[Instruction]:
    """Drop what phis take from a block, except in one successor. Returns those phis."""
    phis = []
    for use in module.uses(source.id):
        if use.user.opcode == op.PHI and use.user.block.id != kept_target:
            module.remove_incoming(use.user, use.index - 1)
            phis.append(use.user)
    return phis


def rename_predecessor(module: Module, old: Block, new: Block) -> None:
    """Make all phis that name `old` name `new`."""
    for use in module.uses(old.id):
        if use.user.opcode == op.PHI:
            module.set_operand(use.user, use.index, new.id)


def remove_predecessor(module: Module, block: Block, predecessor: Block) -> None:
    """Drop from the phis of `block` what comes from `predecessor`."""
    for use in module.uses(predecessor.id):
        if use.user.opcode == op.PHI and use.user.parent is block:
            module.remove_incoming(use.user, use.index - 1)


def retarget(module: Module, terminator: Instruction, old: Block, new: Block) -> None:
    """Make a terminator go to `new` wherever it went to `old`. Phis are the caller's concern."""
    for index, word in enumerate(terminator.operands):
        if word == old.id and terminator.is_id(index):
            module.set_operand(terminator, index, new.id)


def split_block(module: Module, start: Instruction, label_id: int = NO_ID) -> Block:
    """Move `start` and all that follows to a new block, and leave the old one without a terminator.

    This takes time in proportion to what moves: to cut a block many times, go from last to first.
    """
    head = start.block
    tail = module.add_block(head.function, head, label_id)
    moving: Instruction | None = start
    while moving is not None:
        following = moving.next
        module.append(tail, moving)
        moving = following
    rename_predecessor(module, head, tail)
    return tail

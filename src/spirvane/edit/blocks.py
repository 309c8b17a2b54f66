"""Edits to control flow that several passes share."""

from __future__ import annotations

from spirvane.analysis.entry_points import enabled_capabilities
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.edit.builder import Builder
from spirvane.edit.debug import erase_all
from spirvane.edit.edits import clone, copy_decorations, retarget, split_block
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Capability
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.module import Module


def is_structured(module: Module) -> bool:
    """Whether control flow must nest. In a kernel, merge instructions are only hints."""
    return Capability.SHADER in enabled_capabilities(module)


def bodies(module: Module) -> list[Function]:
    return [function for function in module.functions() if not function.is_declaration]


def branching_bodies(module: Module) -> list[Function]:
    return [function for function in module.functions() if function.first_block is not function.last_block]


def target_for(module: Module, terminator: Instruction, bits: int) -> int:
    """Where a conditional branch or a switch goes when its first operand has this value."""
    if terminator.opcode == op.BRANCH_CONDITIONAL:
        return terminator.operands[2 - bits]
    mask = (1 << module.type_of(terminator.operands[0]).width) - 1
    for literal, label in terminator.cases():
        if literal & mask == bits:
            return label
    return terminator.operands[1]


def add_branch(module: Module, block: Block, target: Block) -> None:
    builder = Builder(module, block)
    builder.location = block.terminator.location
    builder.branch(target)


def make_return(module: Module, terminator: Instruction) -> None:
    """Turn a terminator into a return, of an undefined value if one is needed."""
    result = module.types.get(terminator.block.function.definition.type_id)
    operands = [] if result.is_void else [module.constants.undefined(result)]
    module.rewrite(terminator, op.RETURN_VALUE if operands else op.RETURN, operands)


def open_breakable(module: Module, block: Block, body: int, merge: int) -> None:
    """End a block with a switch that has only a default, so that code in `body` can break to `merge`."""
    builder = Builder(module, block)
    builder.statement(op.SELECTION_MERGE, [merge, 0])
    builder.statement(op.SWITCH, [module.constants.uint(0), body])


def split_loop_header(module: Module, header: Block) -> list[Block]:
    """Leave a header only its phis, its merge and a branch. Returns the new blocks that hold the rest."""
    merge = header.body_end
    added = [split_block(module, header.body_start)]
    module.append(header, merge)
    add_branch(module, header, added[0])
    if merge.operands[1] == header.id:
        added.append(split_block(module, added[0].terminator))
        add_branch(module, added[0], added[1])
        module.set_operand(merge, 1, added[1].id)
    return added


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


def sort_blocks(module: Module, function: Function) -> None:
    """Lay blocks out so that each follows its dominators, and each construct is in one piece."""
    order = control_flow(module, function).structural_order()
    for position in range(1, len(order)):
        if order[position].previous_block is not order[position - 1]:
            module.move_block(order[position], order[position - 1])


def forget_edges(module: Module, source: Block, kept_target: int = NO_ID) -> list[Instruction]:
    """Drop what phis take from a block, except in one successor. Returns those phis."""
    phis = []
    for use in module.uses(source.id):
        if use.user.opcode == op.PHI and use.user.block.id != kept_target:
            module.remove_incoming(use.user, use.index - 1)
            phis.append(use.user)
    return phis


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
            following = [*following, module.block(merge.operands[0])]
        for successor in following:
            if not needed[successor.number]:
                needed[successor.number] = True
                pending.append(successor)
    return needed


def _has_unreachable_merge(module: Module, flow: ControlFlow, block: Block) -> bool:
    merge = block.merge
    # Shortcut: `is_reachable` only spares a visit.
    return merge is not None and not flow.is_reachable(module.block(merge.operands[0]))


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
            stubs.setdefault(module.block(merge.operands[0]), [])
            if merge.opcode == op.LOOP_MERGE:
                stubs[module.block(merge.operands[1])] = [block.id]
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

    phis = [phi for block in dead for phi in forget_edges(module, block)]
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

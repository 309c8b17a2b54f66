"""Join two loops that follow each other and run equally often.

    for (i...) A;  for (j...) B;    =>    for (i...) { A; B }

The second may use no value of the first, and no lap of it may meet a later lap of the first in memory. The code between
them moves ahead of both. The first loop's test stays if the tests come before the bodies, else the second's.
"""

from __future__ import annotations

from functools import partial
from typing import Final

from spirvane.analysis.debug import is_debug
from spirvane.analysis.effects import is_convergent, is_removable
from spirvane.analysis.loops import Loop
from spirvane.edit.blocks import add_block_before, open_breakable, retarget
from spirvane.edit.debug import erase_all
from spirvane.edit.loops import split_loop_header
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import LoopControl
from spirvane.grammar.operands import Branch, LoopMerge, Phi
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.loops.copies import add_preheader, keep_hints
from spirvane.optimizer.passes.loops.counting import ENDLESS, Counting, Limit
from spirvane.optimizer.passes.loops.dependence import LATER, find_accesses, meeting_laps
from spirvane.optimizer.passes.loops.pressure import register_pressure
from spirvane.optimizer.passes.loops.rounds import Round, change_loops

_ROUNDS: Final = 8


def fuse_loops(module: Module, functions: list[Function], registers: int) -> bool:
    return change_loops(module, functions, partial(_fuse, registers), _ROUNDS)


def _fuse(registers: int, current: Round, first: Loop) -> bool:
    module = current.module
    *between, header = _way_on(module, first)
    second = current.loop_at(header)
    # Implied: with another `construct.parent` it is the loop around the first, and so uses its values.
    if second is None or second.construct.parent is not first.construct.parent:
        return False
    if not (_is_simple(first) and _is_simple(second)):
        return False
    one, other = Counting(module, first), Counting(module, second)
    if one.limit is None or other.limit is None or not _run_alike(one.limit, other.limit):
        return False
    if (first.latch in first.exits) != (second.latch in second.exits) or first.continues_from_switch():
        return False
    moving, users = _moving(between), _users_of(first, between, second)
    if not all(is_debug(module, user) for user in users) or not _can_skip_last_test(module, other):
        return False
    if not _keeps_dependences(module, one, other, moving) or register_pressure(module, [first, second]) > registers:
        return False
    erase_all(module, users)
    _join(module, first, between, second)
    current.forget(second.nest())
    return True


def _way_on(module: Module, loop: Loop) -> list[Block]:
    """The blocks from its merge block up to the first that does more than lead to one of its own."""
    blocks = [module.block(loop.construct.merge_id)]
    while blocks[-1].merge is None and blocks[-1].terminator.opcode == op.BRANCH:
        following = module.block(blocks[-1].terminator.operands[Branch.TARGET_LABEL])
        own_merge = following.merge if following.is_loop_header else None
        ways_in = [user for user in module.users(following.id) if user.opcode != op.PHI and user is not own_merge]
        if len(ways_in) != (2 if following.is_loop_header else 1):
            break
        blocks.append(following)
    return blocks


def _is_simple(loop: Loop) -> bool:
    """Whether its one way out is a test that is in no selection, and its latch does nothing else."""
    if len(loop.exits) != 1 or loop.control & LoopControl.NO_FUSION_ALTERA:
        return False
    test = loop.exits[0]
    return loop.level(test) is loop.construct and loop.latch.terminator.opcode == (
        op.BRANCH_CONDITIONAL if test is loop.latch else op.BRANCH
    )


def _run_alike(one: Limit, other: Limit) -> bool:
    return one.comparison == other.comparison or (one.is_exact and other.is_exact and one.laps == other.laps != ENDLESS)


def _users_of(first: Loop, between: list[Block], second: Loop) -> list[Instruction]:
    """What, up to the end of the second loop, uses a value of the first."""
    values = {one.result_id for one in first.code()} | {phi.result_id for block in between for phi in block.phis()}
    return [user for user in [*_moving(between), *second.code()] if not values.isdisjoint(user.ids())]


def _moving(between: list[Block]) -> list[Instruction]:
    return [one for block in between for one in block.instructions()[:-1] if one.opcode != op.PHI]


def _can_skip_last_test(module: Module, counting: Counting) -> bool:
    """If the first loop's test stays, the second loop's code up to its own test is not run a last time."""
    loop = counting.loop
    if loop.latch in loop.exits:
        return True
    for block in loop.blocks:
        for one in [] if counting.is_past_test(block) else block.instructions():
            if one.info.shapes_flow or is_debug(module, one) or (one.opcode == op.PHI and block is loop.header):
                continue
            if not (one.opcode == op.PHI or is_removable(module, one)) or is_convergent(module, one):
                return False
            if any(user.parent not in loop.members for user in module.users(one.result_id)):
                return False
    return True


def _keeps_dependences(module: Module, one: Counting, other: Counting, moving: list[Instruction]) -> bool:
    early, late = (find_accesses(module, counting, counting.loop.code()) for counting in (one, other))
    moved = find_accesses(module, one, moving)
    if early is None or late is None or moved is None:
        return False
    if any(meeting_laps(module, access, each) for access in early for each in moved):
        return False
    return not any(meeting_laps(module, access, each) & LATER for access in early for each in late)


def _join(module: Module, first: Loop, between: list[Block], second: Loop) -> None:
    header, is_tested_last = first.header, first.latch in first.exits
    needs_wrapper = not first.continues_plainly()
    test, back_edge, last_test, last_edge = (
        block.terminator for block in (first.exits[0], first.latch, second.exits[0], second.latch)
    )
    preheader = add_preheader(module, first)
    for phi in [phi for block in between for phi in block.phis()]:
        replace_value(module, phi, phi.operands[Phi.VARIABLE])
    for instruction in _moving(between):
        module.insert_before(preheader.terminator, instruction)
    body = split_loop_header(module, header)[0]
    following = split_loop_header(module, second.header)[0]
    if needs_wrapper:
        wrapper = add_block_before(module, body)
        open_breakable(module, wrapper, body.id, first.merge.operands[LoopMerge.CONTINUE_TARGET])
        retarget(module, header.terminator, body, wrapper)

    _rename_edge(module, header, back_edge.block, last_edge.block)
    _rename_edge(module, second.header, between[-1] if between else test.block, preheader)
    for phi in second.header.phis():
        module.insert_after(header.label, phi)
    exit_block, target = (module.block(label) for label in second.merge.operands[: LoopMerge.LOOP_CONTROL])
    retarget(module, last_edge, second.header, header)
    module.rewrite(back_edge, op.BRANCH, [following.id])
    if not is_tested_last:
        retarget(module, test, module.block(first.construct.merge_id), exit_block)
        _rename_edge(module, exit_block, last_test.block, test.block)
        module.rewrite(last_test, op.BRANCH, [label for label in last_test.targets() if label != exit_block.id])
    keep_hints(module, first, first.control & second.control)
    module.set_operand(first.merge, LoopMerge.MERGE_BLOCK, exit_block.id)
    module.set_operand(first.merge, LoopMerge.CONTINUE_TARGET, target.id)
    for block in [*between, second.header]:
        module.erase_block(block)


def _rename_edge(module: Module, block: Block, old: Block, new: Block) -> None:
    for phi in block.phis():
        retarget(module, phi, old, new)

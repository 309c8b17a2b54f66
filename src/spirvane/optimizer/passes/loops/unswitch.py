"""Take a branch whose condition is the same in every lap out of its loop.

    loop { if (c) A else B }    =>    if (c) loop { A } else loop { B }

Invocations that disagree on the condition no longer meet in the loop. So if anything in it depends on which
invocations run it together, or may wait for what another writes, the condition must be uniform.
"""

from __future__ import annotations

from itertools import count
from typing import Final

from spirvane.analysis.effects import CONVERGENT, SHARED, effects
from spirvane.analysis.loops import Loop
from spirvane.edit.builder import Builder
from spirvane.grammar import op
from spirvane.grammar.operands import BranchConditional, Switch
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.loops.copies import enclose
from spirvane.optimizer.passes.loops.invariants import Invariants
from spirvane.optimizer.passes.loops.rounds import Round, change_loops

_ROUNDS: Final = 4  # Each may double the code.
_GREATEST_GROWTH: Final = 4096  # In instructions, for one branch.


def unswitch_loops(module: Module, functions: list[Function]) -> bool:
    return change_loops(module, functions, _unswitch, _ROUNDS)


def _unswitch(current: Round, loop: Loop) -> bool:
    module, invariants, size = current.module, Invariants(current.module, loop), loop.size()
    is_together = any(effects(module, one) & (CONVERGENT | SHARED) for one in loop.code())
    for block in loop.blocks:
        ways = len(set(block.terminator.targets()))
        if ways < 2 or (ways - 1) * size > _GREATEST_GROWTH:
            continue
        condition = block.terminator.operands[BranchConditional.CONDITION]
        steps = None if module.constants.is_fixed(condition) else invariants.steps(condition)
        if steps is None or not invariants.can_test_early(block, steps):
            continue
        if not is_together or current.is_uniform(condition, block):
            return _hoist(module, loop, invariants, block, steps)
    return False


def _hoist(module: Module, loop: Loop, invariants: Invariants, branching: Block, steps: list[Instruction]) -> bool:
    branch = branching.terminator
    condition, ways = branch.operands[BranchConditional.CONDITION], _ways(module, branch)
    deciding = [branching]
    if branch.opcode == op.BRANCH_CONDITIONAL:
        key = invariants.key(condition)
        deciding = [
            block
            for block in loop.blocks
            if block.terminator.opcode == op.BRANCH_CONDITIONAL
            and invariants.key(block.terminator.operands[BranchConditional.CONDITION]) == key
        ]
    before = branch.operands.copy()  # It may name the merge block, which is about to be another.
    enclosure = enclose(module, loop, len(ways) - 1) if ways else None
    if enclosure is None:
        return False
    copies = [enclosure.original, *[enclosure.add_copy() for _ in range(len(ways) - 1)]]
    module.erase(enclosure.fork.terminator)
    builder = Builder(module, enclosure.fork, branch.location)
    early = invariants.recompute(condition, steps, builder, {})
    entries = {label: copy.id(enclosure.entry.id) for label, copy in zip(ways, copies, strict=True)}
    operands = [entries[word] if at and branch.is_id(at) else word for at, word in enumerate(before)]
    builder.statement(op.SELECTION_MERGE, [enclosure.join.id, 0])
    builder.statement(branch.opcode, [early, *operands[BranchConditional.TRUE_LABEL :]])
    for bits, copy in zip(ways.values(), copies, strict=True):
        for block in deciding:
            copy.decide(block, bits)
    return True


def _ways(module: Module, branch: Instruction) -> dict[int, int]:
    """For each target, a value of the condition that leads there. Empty if a switch has none for its default."""
    if branch.opcode == op.BRANCH_CONDITIONAL:
        return dict(zip(branch.targets(), (1, 0), strict=True))
    size = 1 << module.type_of(branch.operands[Switch.SELECTOR]).width
    taken = {literal % size for literal, _ in branch.cases()}
    other = next(number for number in count() if number not in taken)
    return (
        {label: literal for literal, label in branch.cases()} | {branch.operands[Switch.DEFAULT]: other}
        if other < size
        else {}
    )

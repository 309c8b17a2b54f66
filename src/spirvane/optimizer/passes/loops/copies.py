"""The one way to copy a whole loop. It is first given blocks of its own to start and to end in:

    fork -> entry -> (the loop) -> gate -> join

Its values leave only through the phis of `gate`, and then those of `join`. A copy has an entry and a gate too, and
the pass says how the copies follow from `fork`, or from each other.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import MAX_NESTING, predecessors
from spirvane.analysis.loops import TALLEST_NEST, Loop
from spirvane.edit.blocks import add_block_before, add_branch, add_phi, copy_blocks, funnel, retarget, split_block
from spirvane.edit.loops import close_loop, split_loop_header
from spirvane.edit.values import redirect
from spirvane.grammar import op
from spirvane.grammar.enums import LoopControl
from spirvane.grammar.operands import BranchConditional, LoopMerge, Phi
from spirvane.ir.code import Block, Instruction
from spirvane.ir.module import Module

_OVERHEAD: Final = 16  # In instructions, of the blocks around a copy.


class Copy:
    """The original is the copy in which nothing is renamed."""

    def __init__(self, module: Module, renamed: dict[int, int]) -> None:
        self._module = module
        self._renamed = renamed

    def id(self, original: int) -> int:
        return self._renamed.get(original, original)

    def block(self, original: Block) -> Block:
        return self._module.block(self.id(original.id))

    def decide(self, branching: Block, bits: int) -> None:
        """Give the branch or switch that ends a block a constant to go by."""
        module, terminator = self._module, self.block(branching).terminator
        constant = module.constants.scalar(module.type_of(terminator.operands[BranchConditional.CONDITION]), bits)
        module.set_operand(terminator, BranchConditional.CONDITION, constant)


class Enclosure:
    def __init__(self, module: Module, loop: Loop) -> None:
        """Call `enclose`."""
        self._module = module
        self._loop = loop
        self.original = Copy(module, {})
        self.blocks = loop.blocks.copy()
        self.fork = add_preheader(module, loop)
        self.entry = _cut(module, self.fork)
        self.gate = module.block(loop.merge.operands[LoopMerge.MERGE_BLOCK])
        self.join = _cut(module, self.gate)
        self.results: dict[Instruction, Instruction] = {}  # For each phi of the gate, that of the join.
        for phi in self.gate.phis():
            uses = module.uses(phi.result_id)
            self.results[phi] = add_phi(module, self.join, phi.type_id, [phi.result_id, self.gate.id])
            redirect(module, uses, self.results[phi].result_id)

    def split_header(self) -> None:
        self.blocks[1:1] = split_loop_header(self._module, self._loop.header)

    def add_copy(self) -> Copy:
        """Nothing leads to it yet. Its gate leads to the join."""
        renamed: dict[int, int] = {}
        copy_blocks(self._module, [self.entry, *self.blocks, self.gate], self.fork, renamed)
        for phi, result in self.results.items():
            self._module.add_incoming(result, renamed[phi.result_id], renamed[self.gate.id])
        return Copy(self._module, renamed)

    def add_front(self) -> Copy:
        """A copy that runs in place of the original. Leading on from its gate to the entry is left to the caller."""
        front = self.add_copy()
        retarget(self._module, self.fork.terminator, self.entry, front.block(self.entry))
        return front

    def take_result(self, phi: Instruction, copy: Copy) -> None:
        """Where the copies all run, say which of them gives a phi of the gate its meaning."""
        self._module.set_operands(self.results[phi], [copy.id(phi.result_id), self.gate.id])

    def set_start(self, phi: Instruction, value: int) -> None:
        """Of a phi in the header of the original."""
        at = next(at for at, (_, label) in enumerate(phi.incoming()) if label == self.entry.id)
        self._module.set_operand(phi, Phi.VARIABLE + 2 * at, value)


def enclose(module: Module, loop: Loop, copies: int) -> Enclosure | None:
    """None, and no change, if there is no room for so many copies, or if a value cannot leave through a phi."""
    deepest = max(loop.flow.constructs().innermost(block).depth for block in loop.blocks)
    has_room = copies * (loop.size() + _OVERHEAD) <= module.room and deepest + TALLEST_NEST < MAX_NESTING
    if not has_room or not close_loop(module, loop):
        return None
    keep_hints(module, loop, loop.control)
    return Enclosure(module, loop)


def add_preheader(module: Module, loop: Loop) -> Block:
    """It takes the header's place as a merge block or continue target of other constructs."""
    preheader = add_block_before(module, loop.header)
    sources = [source for source in predecessors(module, loop.header) if source not in loop.members]
    funnel(module, sources, preheader, loop.header)
    for user in module.users(loop.header.id):
        if user.opcode in (op.SELECTION_MERGE, op.LOOP_MERGE) and user is not loop.merge:
            retarget(module, user, loop.header, preheader)
    return preheader


def keep_hints(module: Module, loop: Loop, control: int) -> None:
    """What the other loop controls promise of its laps and dependences may not be true of the new loop."""
    hints = control & (LoopControl.UNROLL | LoopControl.DONT_UNROLL)
    module.set_operands(loop.merge, [*loop.merge.operands[: LoopMerge.LOOP_CONTROL], hints])


def _cut(module: Module, block: Block) -> Block:
    tail = split_block(module, block.terminator)
    add_branch(module, block, tail)
    return tail

"""A structured loop as the passes that copy one see it: its blocks, its exits and the values that leave it."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.constructs import CONTINUE, LOOP, Construct
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.grammar import op
from spirvane.grammar.operands import BranchConditional, LoopMerge
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.uses import Use

TALLEST_NEST: Final = 8  # A loop with more levels of loops than this is left alone, which keeps the passes linear.


def find_loops(module: Module, function: Function, with_idle: bool = False) -> list[Loop]:
    """Those that can repeat, or `with_idle` all, inner before outer. Needs unreachable blocks to be pruned."""
    if not any(block.is_loop_header for block in function.blocks()):  # Shortcut: none would be found.
        return []
    flow = control_flow(module, function)
    positions = [0] * function.block_limit
    for position, block in enumerate(flow.structural_order()):
        positions[block.number] = position
    heights: dict[Construct | None, int] = {}
    loops = []
    for construct in reversed(flow.constructs().all):
        # Implied: only the body fails `parent is not None`.
        if construct.kind == LOOP and construct.parent is not None:
            height, header = heights.get(construct, 1), construct.header
            heights[construct.parent.loop] = max(heights.get(construct.parent.loop, 1), height + 1)
            tree = flow.structural_dominators() if with_idle else flow.dominators()
            latches = [source for source in flow.predecessors(header) if tree.dominates(header, source)]
            if latches and height <= TALLEST_NEST:
                end = positions[module.block(construct.merge_id).number]
                blocks = flow.structural_order()[positions[header.number] : end]
                loops.append(Loop(module, flow, construct, blocks, latches[0]))
    return loops


@final
class Loop:
    """A picture from before any change. It stays true while only loops beside this one change."""

    def __init__(
        self, module: Module, flow: ControlFlow, construct: Construct, blocks: list[Block], latch: Block
    ) -> None:
        self._module = module
        self.flow = flow
        self.construct = construct
        self.header = construct.header
        self.merge = self.header.body_end
        self.blocks = blocks  # The header first, and each after its dominators.
        self.members = set(blocks)
        self.latch = latch  # Where the back edge starts.
        self.exits = [block for block in blocks if construct.merge_id in block.terminator.targets()]

    @property
    def control(self) -> int:
        return self.merge.operands[LoopMerge.LOOP_CONTROL]

    def nest(self) -> list[Construct]:
        """Its construct and those of the loops around it, as far as `find_loops` gives any."""
        found = [self.construct]
        while len(found) < TALLEST_NEST:
            parent = found[-1].parent
            outer = None if parent is None else parent.loop
            if outer is None:
                break
            found.append(outer)
        return found

    def code(self) -> list[Instruction]:
        return [instruction for block in self.blocks for instruction in block.instructions()]

    def size(self) -> int:
        return sum([len(block.instructions()) + 1 for block in self.blocks])

    def level(self, block: Block) -> Construct:
        """The innermost construct, with the continue construct counted as the loop itself."""
        construct = self.flow.constructs().innermost(block)
        return self.construct if construct.kind == CONTINUE and construct.parent is self.construct else construct

    def runs_every_lap(self, block: Block) -> bool:
        # Implied: no exit fails `loop is self.construct`, since nothing may break from two loops.
        return self.level(block).loop is self.construct and self.flow.dominators().dominates(block, self.latch)

    def stays_on(self, test: Block) -> int:
        """The value of an exit's condition for which it does not leave."""
        return int(test.terminator.operands[BranchConditional.TRUE_LABEL] != self.construct.merge_id)

    def continues_plainly(self) -> bool:
        """Whether the continue target is only reached by falling off the end of the body."""
        sources, ways = self._continuing(), {self.construct.continue_id, self.construct.merge_id}
        return self.construct.continue_id == self.header.id or (
            len(sources) == 1
            and self.level(sources[0]) is self.construct
            and set(sources[0].terminator.targets()) <= ways
        )

    def continues_from_switch(self) -> bool:
        """If the body were wrapped in a switch, such a `continue` would have to break from two."""
        is_apart = self.construct.continue_id != self.header.id
        return is_apart and any(self.level(source).breakable is not self.construct for source in self._continuing())

    def _continuing(self) -> list[Block]:
        target, tree = self._module.block(self.construct.continue_id), self.flow.dominators()
        return [source for source in self.flow.predecessors(target) if not tree.dominates(target, source)]

    def carried(self, phi: Instruction, latch: Block) -> int:
        """What a phi of the header takes from the back edge."""
        return next(value for value, label in phi.incoming() if label == latch.id)

    def escaping_uses(self) -> list[Use]:
        """The uses of its values beyond it, other than by a phi on one of its exits."""
        found = []
        for block in self.blocks:
            for instruction in block.instructions():
                for use in self._module.uses(instruction.result_id) if instruction.result_id else []:
                    user = use.user
                    place = self._module.block(user.operands[use.index + 1]) if user.opcode == op.PHI else user.parent
                    if place not in self.members:
                        found.append(use)
        return found

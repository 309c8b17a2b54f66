"""A function's blocks, arranged for executing each loop as a whole."""

from __future__ import annotations

from typing import final

from spirvane.analysis.constructs import Construct
from spirvane.analysis.flow import control_flow
from spirvane.grammar import op
from spirvane.ir.code import Block, Function
from spirvane.ir.module import Module


@final
class Shape:
    def __init__(self, module: Module, function: Function) -> None:
        flow = control_flow(module, function)
        constructs = flow.constructs()
        # By a loop's header, or None: the blocks in it that are in no inner loop, and the headers of those.
        self.bodies: dict[Block | None, list[Block]] = {None: []}
        # By a loop's merge block: the values from inside it that are used beyond it.
        self.leaving: dict[int, dict[int, None]] = {}
        self.phis = {
            block.id: [(phi, {label: value for value, label in phi.incoming()}) for phi in block.phis()]
            for block in flow.blocks
        }
        loops: dict[Block, Construct | None] = {}
        for block in flow.structural_order():
            loop = loops[block] = constructs.innermost(block).loop
            if loop is not None and loop.header is block:
                self.bodies[block] = [block]
                loop = _outer(loop)
            self.bodies[loop.header if loop else None].append(block)
        # The labels from which the way out of a loop has no more forks.
        self.exits = {loop.merge_id for loop in loops.values() if loop}
        for block in reversed(flow.order()):
            if loops[block] and self.exits.issuperset(block.terminator.targets()):
                self.exits.add(block.id)
        for block in flow.order() if len(self.bodies) > 1 else []:
            for user in block.instructions():
                is_phi = user.opcode == op.PHI
                uses = [(value, module.block(label)) for value, label in user.incoming()] if is_phi else []
                for value, place in uses or [(value, block) for value in user.ids()]:
                    definition = module.definition(value)
                    if definition.in_block and definition.type_id and flow.is_reachable(place):
                        self._note_use(value, loops[definition.block], loops[place])

    def _note_use(self, value: int, home: Construct | None, used_in: Construct | None) -> None:
        while home is not None and home is not used_in:
            if used_in is not None and used_in.depth > home.depth:
                used_in = _outer(used_in)
            else:
                self.leaving.setdefault(home.merge_id, {})[value] = None
                home = _outer(home)


def _outer(loop: Construct) -> Construct | None:
    return loop.parent.loop if loop.parent else None

"""What the writes of a loop mean for the reads in it, and for the code after it.

A write in the same outermost loop may run before the first time that a read does, unless the read dominates it.
Code without structure is taken to be one loop, if it can repeat at all.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from spirvane.analysis.bit_sets import members
from spirvane.analysis.blocks import is_structured
from spirvane.analysis.constructs import Construct
from spirvane.analysis.flow import ControlFlow
from spirvane.ir.code import Block, Instruction
from spirvane.ir.module import Module

Position = tuple[int, int]  # Of a block in the dominator tree's preorder, and of an instruction in that.


class Rewrites:
    def __init__(self, module: Module, flow: ControlFlow, writes: Callable[[Instruction], tuple[int, int]]) -> None:
        """`writes` gives the cells that an instruction may write itself, and those that its callees may."""
        self._flow, self._tree = flow, flow.dominators()
        self._loops = _outermost_loops(module, flow)
        self._written: dict[Block | None, int] = defaultdict(int)  # Each loop goes by its first block.
        self._hidden: dict[Block, int] = defaultdict(int)  # By callees.
        self._spans: dict[tuple[Block, int], tuple[Position, Position]] = {}  # The first and last write of each cell.
        self._positions: dict[Instruction, Position] = {}
        for block in filter(self._loops.__contains__, self._tree.preorder()):
            loop = self._loops[block]
            for number, instruction in enumerate(block.instructions()):
                position = self._positions[instruction] = (self._tree.start(block), number)
                direct, indirect = writes(instruction)
                self._written[loop] |= direct | indirect
                self._hidden[loop] |= indirect
                for cell in members(direct):
                    self._spans[loop, cell] = (self._spans.get((loop, cell), (position,))[0], position)

    def between(self, block: Block, successor: Block | None) -> int:
        """The cells that the loop around a block may write, if the successor is not in it."""
        loop = self._loops.get(block)
        return 0 if successor is not None and self._loops.get(successor) is loop else self._written[loop]

    def around(self, read: Instruction, cells: int) -> tuple[int, int]:
        """Of these cells: those that its loop may write before it first runs, and those that it may write at all."""
        loop = self._loops.get(read.block)
        if loop is None:
            return 0, 0
        earlier, end = self._hidden[loop], (self._tree.end(read.block), 0)
        for cell in members(cells & self._written[loop] & ~earlier):
            first, last = self._spans[loop, cell]
            earlier |= (first < self._positions[read] or last >= end) << cell
        return earlier & cells, self._written[loop] & cells

    def runs_in_first_lap(self, block: Block, header: Block) -> bool:
        """Whether a block that the header dominates cannot be come to in a later lap without that."""
        latches = [source for source in self._flow.predecessors(header) if self._tree.dominates(header, source)]
        return all(self._tree.dominates(block, latch) for latch in latches)


def _outermost_loops(module: Module, flow: ControlFlow) -> dict[Block, Block]:
    order = flow.order()
    if not is_structured(module):
        places = {block: place for place, block in enumerate(order)}
        repeats = any(places[successor] <= places[block] for block in order for successor in flow.successors(block))
        return dict.fromkeys(order if repeats else [], order[0])
    headers: dict[Construct | None, Block] = {}
    for construct in flow.constructs().all:
        if construct.loop is not None:
            headers[construct] = headers.get(construct.parent, construct.header)
    return {block: headers[inner] for block in order if (inner := flow.constructs().innermost(block)) in headers}

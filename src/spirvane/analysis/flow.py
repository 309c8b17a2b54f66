"""A function's control flow graph, and what derives from it.

`control_flow` is cached until a block, merge or terminator of that function changes. The object that
it returned stays usable after that, as a picture of how things were; it finds new blocks unreachable.
"Structural" edges are the branches plus those from each header to its merge block and continue target.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.constructs import Constructs
from spirvane.analysis.dominators import DominatorTree
from spirvane.grammar import op
from spirvane.grammar.operands import LoopMerge, SelectionMerge
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module

_NO_BLOCKS: Final[list[Block]] = []


def control_flow(module: Module, function: Function) -> ControlFlow:
    """The function must have a body, and its branches and merges must name its own blocks."""
    cached = function.cached_flow
    if isinstance(cached, ControlFlow):
        return cached
    flow = ControlFlow(module, function)
    function.cached_flow = flow
    return flow


@final
class ControlFlow:
    """The lists that it returns are its own: do not change them."""

    def __init__(self, module: Module, function: Function) -> None:
        self.function = function
        self.blocks = function.blocks()
        self._entry = function.entry
        self._limit = function.block_limit
        self._successors = [_NO_BLOCKS] * self._limit
        self._structural = [_NO_BLOCKS] * self._limit
        self._predecessors = [_NO_BLOCKS] * self._limit
        for block in self.blocks:
            self._predecessors[block.number] = []
        for block in self.blocks:
            self._add_edges(module, block)
        self._order: list[Block] | None = None
        self._structural_order: list[Block] | None = None
        self._reachable: list[bool] = []
        self._dominators: DominatorTree | None = None
        self._structural_dominators: DominatorTree | None = None
        self._post_dominators: DominatorTree | None = None
        self._constructs: Constructs | None = None
        self._frontiers: list[list[Block]] = []

    def _add_edges(self, module: Module, block: Block) -> None:
        successors = []
        for label in block.terminator.targets():
            target = module.block(label)
            sources = self._predecessors[target.number]
            if not sources or sources[-1] is not block:
                sources.append(block)
                successors.append(target)
        self._successors[block.number] = successors
        merge = block.merge
        if merge is not None:
            # Last, so that depth-first orders put a construct's exits after its body.
            if merge.opcode == op.LOOP_MERGE:
                successors = [*successors, module.block(merge.operands[LoopMerge.CONTINUE_TARGET])]
            successors = [*successors, module.block(merge.operands[SelectionMerge.MERGE_BLOCK])]
        self._structural[block.number] = successors

    def successors(self, block: Block) -> list[Block]:
        """Each block comes once."""
        return self._successors[block.number]

    def predecessors(self, block: Block) -> list[Block]:
        """Each block comes once, reachable or not."""
        return self._predecessors[block.number]

    def is_reachable(self, block: Block) -> bool:
        if not self._reachable:
            self._reachable = [False] * self._limit
            for reached in self.order():
                self._reachable[reached.number] = True
        return block.number < self._limit and self._reachable[block.number]

    def order(self) -> list[Block]:
        """The reachable blocks in reverse postorder: only back edges go to an earlier block."""
        if self._order is None:
            self._order = self._reverse_postorder(self._successors)
        return self._order

    def structural_order(self) -> list[Block]:
        """The structurally reachable blocks, with each construct's blocks together and its merge block next."""
        if self._structural_order is None:
            self._structural_order = self._reverse_postorder(self._structural)
        return self._structural_order

    def dominators(self) -> DominatorTree:
        if self._dominators is None:
            self._dominators = self._tree(self._successors)
        return self._dominators

    def preorder(self) -> list[Block]:
        """Of the dominator tree."""
        return self.blocks if len(self.blocks) == 1 else self.dominators().preorder()

    def frontier(self, block: Block) -> list[Block]:
        """The dominance frontier: the blocks where paths through this one first meet paths that avoid it."""
        if not self._frontiers:
            self._frontiers = [[] for _ in range(self._limit)]
            for join in self.blocks:
                if len(self._predecessors[join.number]) > 1:
                    self._add_to_frontiers(join)
        return self._frontiers[block.number]

    def _add_to_frontiers(self, join: Block) -> None:
        tree = self.dominators()
        dominator = tree.parent(join)
        for predecessor in self._predecessors[join.number]:
            climber = predecessor if tree.contains(predecessor) else None
            while climber is not None and climber is not dominator:
                frontier = self._frontiers[climber.number]
                if frontier and frontier[-1] is join:
                    break
                frontier.append(join)
                climber = tree.parent(climber)

    def structural_dominators(self) -> DominatorTree:
        if self._structural_dominators is None:
            self._structural_dominators = self._tree(self._structural)
        return self._structural_dominators

    def structural_post_dominators(self) -> DominatorTree:
        """Over the blocks from which structural edges lead to an exit."""
        if self._post_dominators is None:
            edges: list[list[Block]] = [[] for _ in range(self._limit + 1)]
            for block in self.blocks:
                successors = self._structural[block.number]
                if not successors:
                    edges[self._limit].append(block)
                for successor in successors:
                    edges[successor.number].append(block)
            self._post_dominators = DominatorTree(self._by_number(), edges, self._limit)
        return self._post_dominators

    def constructs(self) -> Constructs:
        if self._constructs is None:
            self._constructs = Constructs(self.function, self.structural_dominators())
        return self._constructs

    def is_available(self, definition: Instruction, place: Instruction) -> bool:
        """Whether a definition dominates `place`, an instruction of this function."""
        if not definition.in_block:
            owner = definition.owner
            return definition.is_placed and (
                owner is None or owner is self.function or definition.opcode == op.FUNCTION
            )
        block = definition.block
        if block is place.parent:
            return block.precedes(definition, place)
        return block.function is self.function and self.dominators().dominates(block, place.block)

    def _by_number(self) -> list[Block | None]:
        blocks: list[Block | None] = [None] * (self._limit + 1)
        for block in self.blocks:
            blocks[block.number] = block
        return blocks

    def _tree(self, edges: list[list[Block]]) -> DominatorTree:
        return DominatorTree(self._by_number(), edges, self._entry.number)

    def _reverse_postorder(self, edges: list[list[Block]]) -> list[Block]:
        unvisited = [-1] * self._limit  # How many edges of a block that was reached are still to follow.
        unvisited[self._entry.number] = len(edges[self._entry.number])
        stack = [self._entry]
        order = []
        while stack:
            number = stack[-1].number
            remaining = unvisited[number]
            if remaining == 0:
                order.append(stack.pop())
                continue
            unvisited[number] = remaining - 1
            target = edges[number][remaining - 1]
            if unvisited[target.number] < 0:
                unvisited[target.number] = len(edges[target.number])
                stack.append(target)
        order.reverse()
        return order

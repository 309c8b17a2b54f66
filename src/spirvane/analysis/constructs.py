"""The nesting of structured control flow: which selection, loop or continue construct holds each block."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.dominators import DominatorTree
from spirvane.grammar import op
from spirvane.grammar.operands import LoopMerge, SelectionMerge
from spirvane.ir.code import NO_ID, Block, Function

FUNCTION_BODY: Final = 0
SELECTION: Final = 1
SWITCH: Final = 2
LOOP: Final = 3
CONTINUE: Final = 4  # Nested in its loop. A loop whose header is its continue target has none.


@final
class Construct:
    def __init__(self, kind: int, header: Block, parent: Construct | None) -> None:
        self.kind = kind
        self.header = header  # For CONTINUE, the continue target.
        self.parent = parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.merge_id = NO_ID  # For CONTINUE, both are the loop's.
        self.continue_id = NO_ID
        self.in_continue: bool = kind == CONTINUE or (parent is not None and parent.in_continue)  # Of any loop.
        self._outer_loop: Construct | None = None if parent is None else parent.loop
        self._outer_breakable: Construct | None = None if parent is None else parent.breakable

    @property
    def loop(self) -> Construct | None:
        """The innermost loop, which may be this."""
        return self if self.kind == LOOP else self._outer_loop

    @property
    def breakable(self) -> Construct | None:
        """The innermost loop or switch, which may be this."""
        return self if self.kind in (LOOP, SWITCH) else self._outer_breakable


@final
class Constructs:
    """Meaningful if each header structurally dominates its merge block and continue target."""

    def __init__(self, function: Function, structural_dominators: DominatorTree) -> None:
        self.body = Construct(FUNCTION_BODY, function.entry, None)
        self.all: list[Construct] = []  # Outer before inner, and without `body`.
        self._innermost = [self.body] * function.block_limit
        for block in structural_dominators.preorder():
            dominator = structural_dominators.parent(block)
            around = self.body if dominator is None else self._entered_from(dominator, block)
            merge = block.merge
            if merge is not None:
                if merge.opcode == op.LOOP_MERGE:
                    merge_block = merge.operands[LoopMerge.MERGE_BLOCK]
                    continue_target = merge.operands[LoopMerge.CONTINUE_TARGET]
                    around = self._open(LOOP, block, around, merge_block, continue_target)
                else:
                    kind = SWITCH if block.terminator.opcode == op.SWITCH else SELECTION
                    around = self._open(kind, block, around, merge.operands[SelectionMerge.MERGE_BLOCK], NO_ID)
            self._innermost[block.number] = around

    def innermost(self, block: Block) -> Construct:
        """A header is in its own construct, and a merge block is outside it."""
        return self._innermost[block.number] if block.number < len(self._innermost) else self.body

    def _entered_from(self, dominator: Block, block: Block) -> Construct:
        construct = self._innermost[dominator.number]
        if construct.header is dominator and construct.kind != CONTINUE:
            if block.id == construct.merge_id and construct.parent is not None:
                return construct.parent
            if block.id == construct.continue_id:
                return self._open(CONTINUE, block, construct, construct.merge_id, block.id)
        return construct

    def _open(self, kind: int, header: Block, parent: Construct, merge_id: int, continue_id: int) -> Construct:
        construct = Construct(kind, header, parent)
        construct.merge_id = merge_id
        construct.continue_id = continue_id
        self.all.append(construct)
        return construct

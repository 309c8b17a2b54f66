"""Answer questions of dominance from the branches around a block.

Most transformations change control flow, and an analysis of the whole function after each would cost
more than they do. The shapes that cannot be told from nearby still get that analysis.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.flow import control_flow
from spirvane.grammar import op
from spirvane.grammar.operands import SelectionMerge
from spirvane.ir.code import Block
from spirvane.ir.module import Module

_FARTHEST: Final = 24  # Steps up an arm.
_HIGHEST: Final = 200  # Steps up to the entry block.
_MOST_USES: Final = 32  # Of one label.


def immediate_dominator(module: Module, block: Block, unreachable: set[int], is_structured: bool) -> Block | None:
    """Of a reachable block. `unreachable` has the labels of the other blocks."""
    if block.previous_block is None:
        return None
    found = _from_nearby(module, block, unreachable) if is_structured and block.function.cached_flow is None else None
    return control_flow(module, block.function).dominators().parent(block) if found is None else found


def may_be_under(module: Module, block: Block, unreachable: set[int], opcode: int) -> bool:
    """False only if no construct around this reachable block of a shader has a header with that merge or branch.

    One that the block itself starts does not count.
    """
    if block.function.cached_flow is not None:
        return True  # Then the analysis is quicker.
    for _ in range(_HIGHEST):
        if block.previous_block is None:
            return False
        arrivals = _Arrivals(module, block, unreachable)
        above = arrivals.header
        if above is None:
            if len(arrivals.sources) != 1:
                return True
            above = arrivals.sources[0]
        merge = above.merge
        is_open = merge is not None and merge.operands[SelectionMerge.MERGE_BLOCK] != block.id
        if is_open and (above.body_end.opcode == opcode or above.terminator.opcode == opcode):
            return True
        block = above
    return True


@final
class _Arrivals:
    """What leads to a block, its back edge aside. Nothing is known of a block that very much leads to."""

    def __init__(self, module: Module, block: Block, unreachable: set[int]) -> None:
        self.sources: list[Block] = []
        self.header: Block | None = None  # Whose merge block or continue target it is, and so dominates it.
        branches = 0
        for user in module.users(block.id) if module.use_count(block.id) <= _MOST_USES else []:
            if user.opcode in (op.BRANCH, op.BRANCH_CONDITIONAL, op.SWITCH):
                branches += 1
                if not unreachable or user.block.id not in unreachable:
                    self.sources.append(user.block)
            elif user.opcode in (op.SELECTION_MERGE, op.LOOP_MERGE) and user.block is not block:
                self.header = user.block
        # A loop has one back edge, and that cannot come from an earlier block.
        previous = block.previous_block
        if branches == 2 and block.is_loop_header and previous is not None and previous in self.sources:
            self.sources = [previous]


def _from_nearby(module: Module, block: Block, unreachable: set[int]) -> Block | None:
    """Its only source, or the header of a construct that it is reached from by separate arms."""
    arrivals = _Arrivals(module, block, unreachable)
    header, sources = arrivals.header, arrivals.sources
    if len(sources) == 1:
        return sources[0]
    if header is None or header in sources:
        return header
    first = _arm_of(module, sources[0], header, unreachable) if sources else None
    for source in sources[1:] if first is not None else []:
        arm = _arm_of(module, source, header, unreachable)
        if arm is not None and arm is not first:
            return header
    return None


def _arm_of(module: Module, block: Block, header: Block, unreachable: set[int]) -> Block | None:
    """The dominator of the block that only the header branches to."""
    for _ in range(_FARTHEST):
        arrivals = _Arrivals(module, block, unreachable)
        is_sole = len(arrivals.sources) == 1
        above = arrivals.sources[0] if is_sole else arrivals.header
        if above is None or above is header:
            return block if is_sole else None
        block = above
    return None

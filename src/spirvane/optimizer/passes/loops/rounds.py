"""Offer each loop to a pass, in rounds, so that it never sees a picture that its own changes have outdated."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from spirvane.analysis.blocks import is_structured
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.cells import Cells
from spirvane.analysis.constructs import Construct
from spirvane.analysis.divergence.graph import PER_WORKGROUP
from spirvane.analysis.divergence.program import Divergence
from spirvane.analysis.loops import Loop, find_loops
from spirvane.edit.pruning import prune_blocks, remove_trivial_phis, sort_blocks
from spirvane.grammar.operands import LoopMerge
from spirvane.ir.code import Block, Function
from spirvane.ir.module import Module
from spirvane.optimizer.passes.control.dead_branches import remove_dead_branches_of


class Round:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._loops: dict[int, Loop] = {}  # By header, those that are still as they were found.

    def is_uniform(self, value: int, block: Block) -> bool:
        """Whether all invocations that can work together agree on it."""
        return self._divergence.of_value(value, block).level <= PER_WORKGROUP

    @cached_property
    def _divergence(self) -> Divergence:
        calls = CallGraph(self.module)
        return Divergence(self.module, calls, Cells(self.module, calls), trusts_memory=False)

    def loop_at(self, header: Block) -> Loop | None:
        loop = self._loops.get(header.id)
        is_current = loop is not None and loop.merge.operands[LoopMerge.MERGE_BLOCK] == loop.construct.merge_id
        return loop if is_current else None

    def forget(self, nest: list[Construct]) -> None:
        for construct in nest:
            self._loops.pop(construct.header.id, None)

    def run(self, function: Function, change: Callable[[Round, Loop], bool]) -> bool:
        loops = find_loops(self.module, function)
        self._loops = {loop.header.id: loop for loop in loops}
        changed = False
        for loop in loops:
            if self.loop_at(loop.header) is not None and change(self, loop):
                self.forget(loop.nest())
                changed = True
        if changed:
            _tidy(self.module, function)
        return changed


def change_loops(module: Module, functions: list[Function], change: Callable[[Round, Loop], bool], rounds: int) -> bool:
    """Inner loops come first. Each round may change a loop, or what has become of it, once more."""
    if not is_structured(module):
        return False
    pending = [function for function in functions if any(block.is_loop_header for block in function.blocks())]
    changes = [prune_blocks(module, function) for function in pending]
    for _ in range(rounds):
        current = Round(module)
        pending = [function for function in pending if current.run(function, change)]
        changes.append(bool(pending))
    return any(changes)


def _tidy(module: Module, function: Function) -> None:
    """Folding the branches of one copy of a loop may decide whether the next is entered."""
    sort_blocks(module, function)
    for _ in range(2):
        remove_trivial_phis(module, [phi for block in function.blocks() for phi in block.phis()])
        remove_dead_branches_of(module, function, True)

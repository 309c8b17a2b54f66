"""Make one critical section of all those in a fragment shader.

An HLSL compiler puts an interlock around each access to a rasterizer-ordered view, but an invocation must begin
and end one exactly once. The section that is left is the shortest that covers the others and starts and ends
outside all control flow. A call to a function that has an interlock is covered whole.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.blocks import bodies, has_early_return
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.constructs import LOOP
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.flow import control_flow
from spirvane.edit.builder import Builder
from spirvane.edit.pruning import prune_blocks
from spirvane.grammar import op
from spirvane.grammar.operands import FunctionCall
from spirvane.ir.code import NO_INSTRUCTION, Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.legality import refuse
from spirvane.optimizer.passes.control.merge_returns import merge_returns_of

_BEGIN: Final = op.BEGIN_INVOCATION_INTERLOCK_EXT
_END: Final = op.END_INVOCATION_INTERLOCK_EXT


def place_interlocks(module: Module) -> bool:
    old = [one for function in bodies(module) for one in function.code() if one.opcode in (_BEGIN, _END)]
    if not old:  # Shortcut: no function would be found to lock.
        return False
    locking = {one.block.function for one in old}
    calls = CallGraph(module)
    for function in calls.bottom_up(calls.functions):
        if not locking.isdisjoint(calls.callees(function)):
            locking.add(function)
    entries = {module.function(entry.function_id): None for entry in entry_points(module)}
    changed = False
    for function in entries:
        # Shortcut: without `function in locking` it has no marks.
        if function in locking and _place(module, function, locking):
            changed = True
    for function in calls.bottom_up(list(entries)):
        for instruction in [] if function in entries else function.code():
            if instruction.opcode in (_BEGIN, _END):
                module.erase(instruction)
                changed = True
    return changed


def _place(module: Module, function: Function, locking: set[Function]) -> bool:
    changed = prune_blocks(module, function)
    section = _Section(module, function, locking)
    if not section.marks or section.is_in_place():
        return changed
    if section.is_bypassed:
        if not merge_returns_of(module, function, True):
            raise refuse(module, section.marks[0], "an interlock in a function whose returns cannot be merged")
        section = _Section(module, function, locking)
    Builder.before(module, section.start).statement(_BEGIN, [])
    Builder.before(module, section.stop).statement(_END, [])
    for mark in section.marks:
        if mark.opcode != op.FUNCTION_CALL:
            module.erase(mark)
    return True


@final
class _Section:
    """It begins just before `start`, and ends just before `stop`."""

    def __init__(self, module: Module, function: Function, locking: set[Function]) -> None:
        flow = control_flow(module, function)
        self.marks: list[Instruction] = []
        self.start = function.entry.body_start
        self.stop = NO_INSTRUCTION
        self.is_bypassed = False  # Whether a return comes before the stop.
        has_returned = False
        outside = function.entry  # The latest block that runs exactly once.
        for block in flow.structural_order():
            construct = flow.constructs().innermost(block)
            runs_once = construct.depth == 0 or (
                construct.depth == 1 and construct.header is block and construct.kind != LOOP
            )
            if runs_once:
                outside = block
                if self.stop is NO_INSTRUCTION:
                    self._stop_at(block.body_start, has_returned)
            for instruction in block.instructions():
                is_call = (
                    instruction.opcode == op.FUNCTION_CALL
                    and module.function(instruction.operands[FunctionCall.FUNCTION]) in locking
                )
                if is_call or instruction.opcode in (_BEGIN, _END):
                    if not self.marks and instruction.opcode != _END:
                        self.start = instruction if runs_once else outside.body_end
                    self.marks.append(instruction)
                    self.stop = NO_INSTRUCTION
                    assert instruction.next is not None
                    if runs_once:
                        self._stop_at(instruction.next, has_returned)
            has_returned = has_returned or block.terminator.opcode == op.RETURN
        if not self.marks or self.marks[-1].opcode == _BEGIN or self.stop is NO_INSTRUCTION:
            self._stop_at(outside.body_end, has_early_return(module, function, True))

    def _stop_at(self, stop: Instruction, has_returned: bool) -> None:
        self.stop = stop
        self.is_bypassed = has_returned

    def is_in_place(self) -> bool:
        if [mark.opcode for mark in self.marks] != [_BEGIN, _END] or self.is_bypassed:
            return False
        return self.start is self.marks[0] and self.stop is self.marks[1].next

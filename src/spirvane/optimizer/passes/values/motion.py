"""Move instructions to where they run less often: out of loops, or into the branches that need them.

Both passes keep the CFG, and leave alone whatever depends on convergence or has an effect.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.constructs import Construct
from spirvane.analysis.effects import OBSERVABLE, PARTIAL, READS, WRITES, effects, is_pure
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.grammar import op
from spirvane.grammar.operands import Branch
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module

_LONGEST_CLIMB: Final = 64  # Up the loop nest or the dominator tree. Going any way would be quadratic.


def hoist_invariants(module: Module, functions: list[Function]) -> bool:
    changed = False
    for function in functions:
        has_loop = any(block.is_loop_header for block in function.blocks())
        if has_loop and _hoist_in(module, control_flow(module, function)):  # Shortcut: `has_loop` saves the analysis.
            changed = True
    return changed


def _hoist_in(module: Module, flow: ControlFlow) -> bool:
    writing = _writing_loops(module, flow)
    certain = _certain_code(module, flow)
    changed = False
    for block in flow.order():
        innermost = flow.constructs().innermost(block).loop
        for instruction in [] if innermost is None else block.instructions():
            found = effects(module, instruction)
            if not instruction.result_id or found & ~(READS | PARTIAL):
                continue
            loop, target = innermost, None
            for _ in range(_LONGEST_CLIMB):
                if loop is None or (found & READS and loop in writing):
                    break
                if found & PARTIAL and (target is not None or instruction not in certain):
                    break
                before = flow.dominators().parent(loop.header)
                # Implied: `before is None` only for the entry block, which heads no loop.
                if before is None or not _can_move_to(module, flow, instruction, before):
                    break
                if found & READS and before.terminator.opcode != op.BRANCH:
                    break  # One of its ways to the loop may write.
                target, loop = before, None if loop.parent is None else loop.parent.loop
            if target is not None:
                module.insert_before(target.body_end, instruction)
                changed = True
    return changed


def _can_move_to(module: Module, flow: ControlFlow, instruction: Instruction, target: Block) -> bool:
    for operand in instruction.ids():
        source = module.definition(operand)
        if not flow.is_available(source, target.terminator):
            return False
    return True


def _writing_loops(module: Module, flow: ControlFlow) -> set[Construct]:
    """Those that may write to memory."""
    writing: set[Construct] = set()
    for block in flow.order():
        loop = flow.constructs().innermost(block).loop
        # Shortcut: nobody asks about what `is not None` leaves out.
        if loop is not None and any(effects(module, instruction) & WRITES for instruction in block.instructions()):
            writing.add(loop)
    for construct in reversed(flow.constructs().all):
        # Shortcut: nobody asks about what `is not None` leaves out.
        if construct in writing and construct.parent is not None:
            writing.add(construct.parent)
    return writing


def _certain_code(module: Module, flow: ControlFlow) -> set[Instruction]:
    """What is sure to run, before any effect, once the block that dominates its loop has ended."""
    certain: set[Instruction] = set()
    for header in flow.order():
        before = flow.dominators().parent(header)
        # Implied: `before is None` only for the entry block, which heads no loop.
        if not header.is_loop_header or before is None or before.terminator.targets() != [header.id]:
            continue
        loop, code = flow.constructs().innermost(header).loop, header.instructions()
        for instruction in code:
            if instruction.opcode == op.BRANCH:
                following = module.block(instruction.operands[Branch.TARGET_LABEL])
                if following is not header and flow.constructs().innermost(following).loop is loop:
                    code += following.instructions()
            elif instruction.opcode != op.LOOP_MERGE and effects(module, instruction) & OBSERVABLE:
                break
            certain.add(instruction)
    return certain


def sink_code(module: Module, functions: list[Function]) -> bool:
    changed = False
    for function in functions:
        flow = control_flow(module, function)
        for block in reversed(flow.order()):  # Users first, so that their operands can follow them.
            for instruction in reversed(block.instructions()):
                # Shortcut: without an `instruction.result_id` it has no users.
                if instruction.result_id and is_pure(module, instruction) and _sink(module, flow, instruction):
                    changed = True
    return changed


def _sink(module: Module, flow: ControlFlow, instruction: Instruction) -> bool:
    dominators, constructs = flow.dominators(), flow.constructs()
    home = constructs.innermost(instruction.block)
    places = [
        module.block(use.user.operands[use.index + 1]) if use.user.opcode == op.PHI else use.user.block
        for use in module.uses(instruction.result_id)
        if use.user.in_block
    ]
    if not places:
        return False
    target: Block | None = places[0]
    for _ in range(_LONGEST_CLIMB):
        # Shortcut: `instruction.parent` is no deeper than itself.
        if target is None or target is instruction.parent:
            break
        around = constructs.innermost(target)
        if around.loop is home.loop and all(dominators.dominates(target, place) for place in places):
            # A header runs as often as the code before it, though it counts as inside its construct.
            if around.depth - int(around.header is target) <= home.depth - int(home.header is instruction.parent):
                break
            module.insert_before(target.body_start, instruction)
            return True
        target = dominators.parent(target)
    return False

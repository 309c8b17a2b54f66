"""Unroll loops, fully or by a factor.

Copies of the body go between the header and the original body, so a break in any of them is still a break, and a
`continue` leaves a switch that is put around its copy. To unroll fully is to make a copy for each lap and give the
exit tests their known results; folding dead branches then takes the loop away.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import is_structured
from spirvane.analysis.constructs import Construct
from spirvane.analysis.debug import is_debug
from spirvane.analysis.loops import TALLEST_NEST, Loop, find_loops
from spirvane.edit.blocks import copy_blocks, open_breakable, retarget
from spirvane.edit.loops import close_loop, split_loop_header
from spirvane.edit.pruning import prune_blocks
from spirvane.edit.values import redirect
from spirvane.grammar import op
from spirvane.grammar.enums import LoopControl
from spirvane.grammar.operands import BranchConditional, LoopMerge
from spirvane.ir.code import NO_INSTRUCTION, Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.options import whole_number
from spirvane.optimizer.passes.control.dead_branches import remove_dead_branches_of
from spirvane.optimizer.passes.control.trip_counts import TripCount, count_trips
from spirvane.semantics.operations import operation_arguments, operation_key
from spirvane.semantics.table import LANEWISE

_LARGEST_RESULT: Final = 1 << 16  # In instructions, of one loop.
_OVERHEAD: Final = 10  # The instructions that it takes to be a loop.
_MOST_SHORT_LAPS: Final = 32  # Of a loop that is unrolled in the hope that it folds.
_MOST_GUESSES: Final = 3  # At which phis stay constant.
_SHORT: Final = 0  # In place of a factor: unroll fully, if the result is no bigger.
_MARKED: Final = 1  # Likewise, and also if the loop is marked Unroll.


def unroll_loops(module: Module, functions: list[Function]) -> bool:
    return _unroll(module, functions, _MARKED)


def unroll_short_loops(module: Module, functions: list[Function]) -> bool:
    return _unroll(module, functions, _SHORT)


def unroll_partially(module: Module, functions: list[Function], factor: int) -> bool:
    """The loops marked Unroll, whether or not their trip count is known."""
    return _unroll(module, functions, factor)


def parse_factor(text: str) -> int:
    if whole_number(text) < 2:
        raise ValueError("expected a factor of 2 or more")
    return int(text)


def _unroll(module: Module, functions: list[Function], factor: int) -> bool:
    changed = False
    for function in functions if is_structured(module) else []:
        if prune_blocks(module, function):
            changed = True
        for _ in range(TALLEST_NEST):
            if not _unroll_innermost(module, function, factor):
                break
            remove_dead_branches_of(module, function, True)
            changed = True
    return changed


def _unroll_innermost(module: Module, function: Function, factor: int) -> bool:
    outdated: set[Construct] = set()  # The loops that have changed, and those around them.
    for loop in find_loops(module, function):
        if loop.construct not in outdated and _unroll_loop(module, loop, factor):
            outdated.update(loop.nest())
    return bool(outdated)


def _unroll_loop(module: Module, loop: Loop, factor: int) -> bool:
    is_marked = factor != _SHORT and bool(loop.control & LoopControl.UNROLL)
    if loop.control & LoopControl.DONT_UNROLL or (factor > _MARKED and not is_marked):
        return False
    most_laps = min(_LARGEST_RESULT, module.room) // loop.size()
    if not is_marked:
        most_laps = max(min(most_laps, _MOST_SHORT_LAPS), _OVERHEAD) if factor == _SHORT else _OVERHEAD
    trips = count_trips(module, loop, most_laps)
    if factor > _MARKED:
        return factor <= most_laps and _repeat_body(module, loop, factor, trips, False)
    if trips is None or not (is_marked or _shrinks(module, loop, trips)):
        return False
    return _repeat_body(module, loop, trips.laps + 1, trips, True)


def _shrinks(module: Module, loop: Loop, trips: TripCount) -> bool:
    known = _known_in_each_lap(module, loop)
    size = work = work_before_test = 0
    for block in loop.blocks:
        for instruction in block.instructions():
            is_control = instruction.opcode in (op.BRANCH, op.LOOP_MERGE) or instruction is trips.test.terminator
            is_counting = instruction in trips.formula.steps or (instruction.opcode == op.PHI and block is loop.header)
            if not (is_control or is_counting or is_debug(module, instruction)):
                cost = 4 if instruction.opcode == op.SELECTION_MERGE else 1  # With its labels and branches.
                size += cost
                work += 0 if instruction.result_id in known else cost
        if block is trips.test:
            work_before_test = work
    return trips.laps * work + work_before_test <= size + (_OVERHEAD if len(loop.exits) == 1 else 0)


def _known_in_each_lap(module: Module, loop: Loop) -> set[int]:
    """The values that unrolling makes constant."""
    carried = [
        phi
        for phi in loop.header.phis()
        if all(label == loop.latch.id or module.constants.is_fixed(value) for value, label in phi.incoming())
    ]
    for _ in range(_MOST_GUESSES):
        known = {phi.result_id for phi in carried}
        for block in loop.blocks:
            for instruction in block.instructions():
                if _will_fold(module, instruction, known):
                    known.add(instruction.result_id)
        confirmed = [phi for phi in carried if loop.carried(phi, loop.latch) in known]
        if len(confirmed) == len(carried):
            return known
        carried = confirmed
    return set()


def _will_fold(module: Module, instruction: Instruction, known: set[int]) -> bool:
    is_move = instruction.opcode in (
        op.COMPOSITE_CONSTRUCT,
        op.COMPOSITE_EXTRACT,
        op.COMPOSITE_INSERT,
        op.VECTOR_SHUFFLE,
    )
    if not (is_move or operation_key(module, instruction) in LANEWISE):
        return False
    return all(value in known or module.constants.is_fixed(value) for value in operation_arguments(instruction))


def _repeat_body(module: Module, loop: Loop, count: int, trips: TripCount | None, is_full: bool) -> bool:
    """Make the loop hold its body `count` times, the original last."""
    header, target = loop.header, module.block(loop.construct.continue_id)
    if loop.continues_from_switch():
        return False
    needs_wrappers = not loop.continues_plainly()
    if not (is_full and len(loop.exits) == 1) and not close_loop(module, loop):
        return False

    test = NO_INSTRUCTION if trips is None else trips.test.terminator
    back_edge = loop.latch.terminator
    body = split_loop_header(module, header) + loop.blocks[1:]
    phis = header.phis()
    carried = [loop.carried(phi, back_edge.block) for phi in phis]
    uses = [module.uses(phi.result_id) for phi in phis]
    labels = {block.id for block in body}
    exit_phis = module.block(loop.merge.operands[LoopMerge.MERGE_BLOCK]).phis()
    exit_values = [[pair for pair in phi.incoming() if pair[1] in labels] for phi in exit_phis]

    values = [phi.result_id for phi in phis]
    link, linked, last = header.terminator, body[0], header  # The branch to the next copy, and where it goes now.
    for lap in range(count - 1):
        renamed = {phi.result_id: values[position] for position, phi in enumerate(phis)}
        copies = copy_blocks(module, body, last, renamed)
        entry = copies[0]
        if needs_wrappers:
            entry = module.add_block(header.function, last)
            open_breakable(module, entry, copies[0].id, renamed[target.id])
        retarget(module, link, linked, entry)
        link, linked, last = module.block(renamed[back_edge.block.id]).terminator, header, copies[-1]
        values = [renamed.get(value, value) for value in carried]
        for position, phi in enumerate(exit_phis):
            for value, label in exit_values[position]:
                module.add_incoming(phi, renamed.get(value, value), renamed[label])
        if trips is not None and lap != trips.laps % count:
            stays = module.constants.boolean(not trips.leaves_on)
            module.set_operand(module.block(renamed[test.block.id]).terminator, BranchConditional.CONDITION, stays)
    retarget(module, link, linked, body[0])
    for position, phi_uses in enumerate(uses):
        redirect(module, phi_uses, values[position])
    if trips is not None and (is_full or trips.laps % count != count - 1):
        decision = module.constants.boolean(bool(trips.leaves_on) == is_full)
        module.set_operand(test, BranchConditional.CONDITION, decision)
    module.set_operands(loop.merge, [*loop.merge.operands[: LoopMerge.LOOP_CONTROL], LoopControl.NONE])
    return True

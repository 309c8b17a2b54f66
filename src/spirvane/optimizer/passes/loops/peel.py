"""Run the first or the last laps of a loop apart from the others, where that decides a branch in both parts.

    for (i = 0; i < n; i++) { if (i == 0) A; B }    =>    if (0 < n) { A; B; for (i = 1; i < n; i++) B }

The loop is cut in two: a copy in front hands its phis on to the original, unless it leaves by one of the loop's own
exits. So the cost is one copy, however many laps that runs. The first lap is also peeled if the loop has no second,
or if a phi of the header never changes after it.
"""

from __future__ import annotations

from functools import partial
from typing import Final, NamedTuple

from spirvane.analysis.blocks import predecessors
from spirvane.analysis.debug import real_users
from spirvane.analysis.effects import depends_on_lanes
from spirvane.analysis.loops import Loop
from spirvane.edit.blocks import add_phi
from spirvane.edit.builder import Builder
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.operands import Branch, BranchConditional
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.options import Options
from spirvane.optimizer.passes.control.trip_counts import count_trips
from spirvane.optimizer.passes.loops.copies import Copy, Enclosure, enclose
from spirvane.optimizer.passes.loops.counting import ENDLESS, Comparison, Counting
from spirvane.optimizer.passes.loops.rounds import Round, change_loops

_ROUNDS: Final = 4


class _Turn(NamedTuple):
    """A branch whose condition has one value in the early laps, and the other in all the rest."""

    block: Block
    early: bool
    is_after_first: bool  # Whether just one lap is early.


def peel_loops(module: Module, functions: list[Function], options: Options) -> bool:
    return change_loops(module, functions, partial(_peel, options.loop_peeling_threshold), _ROUNDS)


def _peel(threshold: int, current: Round, loop: Loop) -> bool:
    module = current.module
    trips = count_trips(module, loop, 1)
    if trips is not None and not trips.laps:  # What would be left of the loop is never run.
        Copy(module, {}).decide(trips.test, trips.leaves_on)
        return True
    if loop.size() > threshold:
        return False
    counting = Counting(module, loop)
    turns = [turn for block in loop.blocks if block not in loop.exits and (turn := _find_turn(counting, block))]
    first = [turn for turn in turns if turn.is_after_first]
    first += [] if trips is None else [_Turn(trips.test, not trips.leaves_on, True)]
    settling = [phi for phi in loop.header.phis() if _settles(module, counting, phi)]
    if first or settling:
        return _peel_first(module, loop, first, settling)
    return any(_peel_until(current, counting, turn) for turn in turns)


def _settles(module: Module, counting: Counting, phi: Instruction) -> bool:
    carried = counting.loop.carried(phi, counting.loop.latch)
    is_idle = len({value for value, _ in phi.incoming()}) == 1 or not real_users(module, phi.result_id)
    return not is_idle and counting.invariants.steps(carried) is not None


def _find_turn(counting: Counting, block: Block) -> _Turn | None:
    comparison, last = counting.comparison(block), counting.last_lap(block)
    if comparison is None or last < 1:
        return None
    counter, relation, bound, _ = comparison
    if comparison.is_equality:
        return _turn_of_equality(counting, block, comparison)
    if counter.is_known and bound.is_known:
        start, end = comparison.start(counter), comparison.start(bound)
        early, second, final = (relation(start + counter.step * lap, end) for lap in (0, 1, last))
        is_turning = early != final and start + counter.step * last in comparison.numbers
        return _Turn(block, early, early != second) if is_turning else None
    limit = counting.limit
    if limit is None or limit.laps == ENDLESS or limit.comparison.is_equality:
        return None
    cannot_wrap = (counter, comparison.is_signed) == (limit.comparison.counter, limit.comparison.is_signed)
    return _Turn(block, relation(-counter.step, 0), False) if cannot_wrap else None


def _turn_of_equality(counting: Counting, block: Block, comparison: Comparison) -> _Turn | None:
    gap, last, limit = comparison.counter.plus(comparison.bound, -1), counting.last_lap(block), counting.limit
    # Implied: where `limit is None`, the laps are endless.
    if limit is None or abs(gap.step) * last >= 1 << gap.width:
        return None
    if gap.is_known and not gap.constant:
        return _Turn(block, comparison.relation(0, 0), True)
    stays = limit.comparison
    is_last = gap.is_known and not gap.shifted(gap.step * last).constant
    if counting.is_past_test(block) and not stays.relation(0, 0):  # The next lap would meet the bound, and so leave.
        is_last |= gap == stays.counter.plus(stays.bound, -1).shifted(stays.counter.step)
    return _Turn(block, comparison.relation(0, 1), False) if is_last else None


def _peel_first(module: Module, loop: Loop, turns: list[_Turn], settling: list[Instruction]) -> bool:
    """The back edge of the front leads out instead."""
    back_edge = loop.latch.terminator
    is_plain = back_edge.opcode == op.BRANCH or (back_edge.opcode == op.BRANCH_CONDITIONAL and loop.latch in loop.exits)
    enclosure = enclose(module, loop, 1) if is_plain else None
    if enclosure is None:
        return False
    front = _add_front(enclosure, turns)
    latch = front.block(loop.latch)
    goes_on = module.constants.boolean(True)
    if loop.latch in loop.exits:
        goes_on = latch.terminator.operands[BranchConditional.CONDITION]
        if latch.terminator.operands[BranchConditional.TRUE_LABEL] != front.id(loop.header.id):
            goes_on = Builder.before(module, latch.body_end).like(op.LOGICAL_NOT, [goes_on])
    carried = [front.id(loop.carried(phi, loop.latch)) for phi in loop.header.phis()]
    starts = _hand_over(module, loop, enclosure, front, latch, goes_on, carried)
    never = module.constants.boolean(False)
    module.rewrite(
        latch.terminator, op.BRANCH_CONDITIONAL, [never, front.id(loop.header.id), front.id(enclosure.gate.id)]
    )
    for phi in settling:
        replace_value(module, phi, starts[phi])
    return True


def _peel_until(current: Round, counting: Counting, turn: _Turn) -> bool:
    """The header of the front tests the condition, and leads out once that has turned."""
    module, loop, invariants = current.module, counting.loop, counting.invariants
    condition = turn.block.terminator.operands[BranchConditional.CONDITION]
    steps = invariants.steps(condition, from_phis=True)
    if steps is None or not invariants.can_test_early(turn.block, steps):
        return False
    # Invocations that turn in different laps would run the rest together, each in another lap.
    is_together = any(depends_on_lanes(module, one) for one in loop.code())
    if is_together and not current.is_uniform(condition, turn.block):
        return False
    enclosure = enclose(module, loop, 1)
    if enclosure is None:
        return False
    branch = turn.block.terminator
    enclosure.split_header()
    front = _add_front(enclosure, [turn._replace(block=branch.block)])
    header, phis = front.block(loop.header), {phi.result_id: front.id(phi.result_id) for phi in loop.header.phis()}
    tested = invariants.recompute(condition, steps, Builder.before(module, header.body_end), dict(phis))
    _hand_over(module, loop, enclosure, front, header, module.constants.boolean(True), list(phis.values()))
    ways = [header.terminator.operands[Branch.TARGET_LABEL], front.id(enclosure.gate.id)]
    module.rewrite(header.terminator, op.BRANCH_CONDITIONAL, [tested, *(ways if turn.early else ways[::-1])])
    return True


def _add_front(enclosure: Enclosure, turns: list[_Turn]) -> Copy:
    front = enclosure.add_front()
    for turn in turns:
        front.decide(turn.block, turn.early)
        enclosure.original.decide(turn.block, not turn.early)
    return front


def _hand_over(
    module: Module, loop: Loop, enclosure: Enclosure, front: Copy, source: Block, goes_on: int, values: list[int]
) -> dict[Instruction, int]:
    """Prepare for an edge from `source` to the front's gate, which starts the original with these values if `goes_on`.

    Returns what each phi of the original's header then starts from.
    """
    gate = front.block(enclosure.gate)
    exits = [block for block in predecessors(module, gate) if block is not source]
    for phi in [] if gate.id in source.terminator.targets() else gate.phis():
        module.add_incoming(phi, module.intern(op.UNDEF, phi.type_id, []), source.id)

    def gather(value: int, otherwise: int) -> int:
        operands = [word for block in exits for word in (otherwise, block.id)]
        return add_phi(module, gate, module.type_of(value).id, [*operands, value, source.id]).result_id

    starts = {}
    for phi, value in zip(loop.header.phis(), values, strict=True):
        starts[phi] = gather(value, next(start for start, label in phi.incoming() if label == enclosure.entry.id))
        enclosure.set_start(phi, starts[phi])
    is_unfinished = gather(goes_on, module.constants.boolean(False))
    Builder.before(module, gate.terminator).statement(op.SELECTION_MERGE, [enclosure.join.id, 0])
    module.rewrite(gate.terminator, op.BRANCH_CONDITIONAL, [is_unfinished, enclosure.entry.id, enclosure.join.id])
    return starts

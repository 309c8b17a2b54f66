"""Integers as linear functions of the lap, and how many laps a loop's test allows. Laps count from 0.

All arithmetic wraps, as the shader's does. Whether a counter really may wrap is part of what a `Limit` says.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Final, NamedTuple

from spirvane.analysis.loops import Loop
from spirvane.grammar import op
from spirvane.grammar.operands import Bitcast, BranchConditional
from spirvane.ir.code import Block, Instruction
from spirvane.ir.constants import NOT_CONSTANT, to_signed
from spirvane.ir.module import Module
from spirvane.optimizer.passes.loops.invariants import Invariants

ENDLESS: Final = 1 << 80  # In place of a number of laps.
_DEEPEST_SUM: Final = 10
_ONE: Final = "one"  # The unknowns that are not values.
_LAP: Final = "lap"

Relation = Callable[[int, int], bool]
# With whether the operands are signed.
_RELATIONS: Final[dict[int, tuple[Relation, bool]]] = {
    op.S_LESS_THAN: (operator.lt, True), op.S_LESS_THAN_EQUAL: (operator.le, True),
    op.S_GREATER_THAN: (operator.gt, True), op.S_GREATER_THAN_EQUAL: (operator.ge, True),
    op.U_LESS_THAN: (operator.lt, False), op.U_LESS_THAN_EQUAL: (operator.le, False),
    op.U_GREATER_THAN: (operator.gt, False), op.U_GREATER_THAN_EQUAL: (operator.ge, False),
    op.I_EQUAL: (operator.eq, True), op.I_NOT_EQUAL: (operator.ne, True),
}  # fmt: skip
_MIRRORED: Final[dict[Relation, Relation]] = {
    operator.lt: operator.gt, operator.gt: operator.lt, operator.le: operator.ge, operator.ge: operator.le,
    operator.eq: operator.eq, operator.ne: operator.ne,
}  # fmt: skip
_NEGATED: Final[dict[Relation, Relation]] = {
    operator.lt: operator.ge, operator.ge: operator.lt, operator.gt: operator.le, operator.le: operator.gt,
    operator.eq: operator.ne, operator.ne: operator.eq,
}  # fmt: skip


class Linear(NamedTuple):
    """A sum of unknowns, each with a signed factor that is not 0."""

    width: int
    factors: dict[Hashable, int]

    @property
    def step(self) -> int:
        return self.factors.get(_LAP, 0)

    @property
    def constant(self) -> int:
        return self.factors.get(_ONE, 0)

    @property
    def is_known(self) -> bool:
        """Whether it depends on nothing but the lap."""
        return self.factors.keys() <= {_ONE, _LAP}

    def plus(self, other: Linear, times: int = 1) -> Linear:
        sums = dict(self.factors)
        for unknown, factor in other.factors.items():
            sums[unknown] = to_signed((sums.get(unknown, 0) + times * factor) % (1 << self.width), self.width)
        return Linear(self.width, {unknown: factor for unknown, factor in sums.items() if factor})

    def times(self, factor: int) -> Linear:
        return Linear(self.width, {}).plus(self, factor)

    def shifted(self, constant: int) -> Linear:
        return self.plus(Linear(self.width, {_ONE: constant}))


class Comparison(NamedTuple):
    """Of a counter with something that stays the same."""

    counter: Linear
    relation: Relation
    bound: Linear
    is_signed: bool

    @property
    def is_equality(self) -> bool:
        return self.relation in (operator.eq, operator.ne)

    @property
    def numbers(self) -> range:
        """All that the operands can be."""
        size = 1 << self.counter.width
        return range(-size // 2, size // 2) if self.is_signed else range(size)

    def start(self, operand: Linear) -> int:
        """What a known operand is in the first lap."""
        return operand.constant if self.is_signed else operand.constant % (1 << operand.width)


class Limit(NamedTuple):
    """The loop goes on past its `test` while a comparison holds, and so takes its back edge at most `laps` times."""

    test: Block
    comparison: Comparison
    laps: int
    is_exact: bool  # Whether it does so exactly that often, if it has no other way out.


class Counting:
    def __init__(self, module: Module, loop: Loop) -> None:
        self._module = module
        self.loop = loop
        self.invariants = Invariants(module, loop)
        self._sums: dict[int, Linear | None] = {}

    def linear(self, value: int) -> Linear | None:
        found = self._sum(value, _DEEPEST_SUM)
        if found is None:
            return None
        for phi, factor in found.factors.items():
            if isinstance(phi, Instruction):
                counter = self._counter(phi)
                if counter is None:
                    return None
                found = found.plus(Linear(found.width, {phi: 1}), -factor).plus(counter, factor)
        return found

    def comparison(self, branching: Block, holds_on: int = 1) -> Comparison | None:
        """What is true if the condition of its branch has that value."""
        if branching.terminator.opcode != op.BRANCH_CONDITIONAL:
            return None
        condition = self._module.definition(branching.terminator.operands[BranchConditional.CONDITION])
        if condition.opcode not in _RELATIONS:
            return None
        relation, is_signed = _RELATIONS[condition.opcode]
        left, right = map(self.linear, condition.operands)
        if left is None or right is None or bool(left.step) == bool(right.step):
            return None
        relation = relation if holds_on else _NEGATED[relation]
        if left.step:
            return Comparison(left, relation, right, is_signed)
        return Comparison(right, _MIRRORED[relation], left, is_signed)

    @cached_property
    def limit(self) -> Limit | None:
        for test in self.loop.exits:
            is_test = test.terminator.opcode == op.BRANCH_CONDITIONAL and self.loop.runs_every_lap(test)
            comparison = self.comparison(test, self.loop.stays_on(test)) if is_test else None
            if comparison is not None:
                laps = most_laps(comparison)
                return Limit(test, comparison, laps, comparison.counter.is_known and comparison.bound.is_known)
        return None

    def is_past_test(self, block: Block) -> bool:
        limit = self.limit
        return (
            # Implied: it is asked only of loops for which `limit is not None`.
            limit is not None and block is not limit.test and self.loop.flow.dominators().dominates(limit.test, block)
        )

    def last_lap(self, block: Block) -> int:
        """The last in which a block may run."""
        return ENDLESS if self.limit is None else self.limit.laps - self.is_past_test(block)

    def _counter(self, phi: Instruction) -> Linear | None:
        starts = {value for value, label in phi.incoming() if label != self.loop.latch.id}
        start = self._sum(starts.pop(), _DEEPEST_SUM) if len(starts) == 1 else None
        carried = self._sum(self.loop.carried(phi, self.loop.latch), _DEEPEST_SUM)
        if start is None or carried is None or carried.factors.keys() - {_ONE} != {phi} or carried.factors[phi] != 1:
            return None
        return start.plus(Linear(start.width, {_LAP: carried.constant}))

    def _sum(self, value: int, depth: int) -> Linear | None:
        """Its unknowns are the phis of the header, and the keys of invariants."""
        if value not in self._sums:
            module, source, width = self._module, self._module.definition(value), self._module.type_of(value).width
            found = None
            if not module.type_of(value).is_int:
                pass
            elif module.constants.bits(value) != NOT_CONSTANT:
                found = Linear(width, {}).shifted(module.constants.bits(value))
            elif source.opcode == op.PHI and source.parent is self.loop.header:
                found = Linear(width, {source: 1})
            else:
                found = self._combination(source, depth - 1) if depth else None
                if found is None and source.opcode != op.UNDEF and self.invariants.steps(value) is not None:
                    found = Linear(width, {self.invariants.key(value): 1})
            self._sums[value] = found
        return self._sums[value]

    def _combination(self, source: Instruction, depth: int) -> Linear | None:
        if source.opcode in (op.BITCAST, op.COPY_OBJECT):
            return self._sum(source.operands[Bitcast.OPERAND], depth)
        if source.opcode not in (op.I_ADD, op.I_SUB, op.I_MUL, op.SHIFT_LEFT_LOGICAL):
            return None
        left, right = (self._sum(operand, depth) for operand in source.operands)
        if left is None or right is None:
            return None
        if source.opcode in (op.I_ADD, op.I_SUB):
            return left.plus(right, 1 if source.opcode == op.I_ADD else -1)
        if source.opcode == op.SHIFT_LEFT_LOGICAL:
            return left.times(1 << right.constant) if right.is_known and 0 <= right.constant < left.width else None
        if right.is_known:
            return left.times(right.constant)
        return right.times(left.constant) if left.is_known else None


def most_laps(stays: Comparison) -> int:
    """ENDLESS if the counter may wrap before the comparison fails."""
    counter, relation, bound, _ = stays
    step, numbers = counter.step, stays.numbers
    if counter.is_known and bound.is_known and not relation(stays.start(counter), stays.start(bound)):
        return 0
    if relation is operator.eq:
        return 1
    near, far = (numbers[0], numbers[-1]) if step > 0 else (numbers[-1], numbers[0])
    start = stays.start(counter) if counter.is_known else near
    end = stays.start(bound) if bound.is_known else far
    if relation is operator.ne:
        is_met = counter.is_known and bound.is_known and (end - start) % step == 0 and (end - start) // step > 0
        return (end - start) // step if is_met else ENDLESS
    if (relation in (operator.lt, operator.le)) != (step > 0):
        return ENDLESS
    direction = 1 if step > 0 else -1
    end += direction * (relation in (operator.le, operator.ge))  # The first number that fails.
    laps = max(-((start - end) // step), 0)
    last = start + laps * step if counter.is_known else end - direction + step
    return laps if last in numbers else ENDLESS

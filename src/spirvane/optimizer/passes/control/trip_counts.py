"""Tell how often a loop repeats, by running its counters."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.loops import Loop
from spirvane.grammar import op
from spirvane.grammar.operands import BranchConditional
from spirvane.ir.code import NO_ID, Block, Instruction
from spirvane.ir.module import Module
from spirvane.semantics.operations import UNDEFINED, evaluate, operation_arguments, operation_key

_LARGEST_FORMULA: Final = 32


@final
class Formula:
    """A value that depends only on constants and on counters that start from constants, lap by lap."""

    def __init__(self, module: Module, loop: Loop, value: int) -> None:
        self._module = module
        self._loop = loop
        self._value = value
        self._bits: dict[int, int] = {}
        self._counters: list[Instruction] = []
        self.steps: list[Instruction] = []  # Each after those that it uses.
        self.is_known = self._gather()

    def _gather(self) -> bool:
        module = self._module
        pending = [self._value]
        for _ in range(4 * _LARGEST_FORMULA):
            if not pending:
                return True
            value = pending[-1]
            definition, value_type = module.definition(value), module.type_of(value)
            if value in self._bits:
                pending.pop()
            elif not (value_type.is_int or value_type.is_bool):
                return False
            elif module.constants.is_fixed(value):
                self._bits[value] = module.constants.bits(value)
            elif definition.opcode == op.PHI and definition.parent is self._loop.header:
                self._bits[value] = self._start(definition)
                if self._bits[value] == UNDEFINED:  # Shortcut: the first lap would tell.
                    return False
                self._counters.append(definition)
                pending.insert(0, self._loop.carried(definition, self._loop.latch))
            elif not definition.in_block or definition.opcode == op.PHI:  # Shortcut: these cannot be evaluated.
                return False
            else:
                missing = [argument for argument in operation_arguments(definition) if argument not in self._bits]
                pending += missing
                if not missing:
                    self.steps.append(definition)
                    self._bits[value] = UNDEFINED
        return False

    def _start(self, phi: Instruction) -> int:
        starts = {value for value, label in phi.incoming() if label != self._loop.latch.id}
        return self._module.constants.bits(starts.pop() if len(starts) == 1 else NO_ID)

    def next_lap(self) -> int:
        """The value's bits in the first lap, then in the second... UNDEFINED if they cannot be told."""
        module, bits = self._module, self._bits
        for step in self.steps:
            arguments = operation_arguments(step)
            types = [module.type_of(argument) for argument in arguments]
            operands = [[bits[argument]] for argument in arguments]
            found = evaluate(operation_key(module, step), module.types.get(step.type_id), types, operands)
            bits[step.result_id] = UNDEFINED if found is None else found[0]
        result = bits[self._value]
        carried = [bits[self._loop.carried(counter, self._loop.latch)] for counter in self._counters]
        for position, counter in enumerate(self._counters):
            bits[counter.result_id] = carried[position]
        return result


@final
class TripCount:
    """The loop takes its back edge at most `laps` times, and then leaves at `test`."""

    def __init__(self, test: Block, leaves_on: int, laps: int, formula: Formula) -> None:
        self.test = test
        self.leaves_on = leaves_on  # The condition's value.
        self.laps = laps
        self.formula = formula


def count_trips(module: Module, loop: Loop, most_laps: int) -> TripCount | None:
    for test in loop.exits:
        branch = test.terminator
        # Implied: only a `BRANCH_CONDITIONAL` may both leave the loop and go on.
        if branch.opcode != op.BRANCH_CONDITIONAL or not loop.runs_every_lap(test):
            continue
        formula = Formula(module, loop, branch.operands[BranchConditional.CONDITION])
        leaves_on = 1 - loop.stays_on(test)
        for laps in range(most_laps + 1 if formula.is_known else 0):
            condition = formula.next_lap()
            if condition == leaves_on:
                return TripCount(test, leaves_on, laps, formula)
            if condition == UNDEFINED:
                break
    return None

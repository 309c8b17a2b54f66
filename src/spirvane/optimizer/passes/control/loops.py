"""A structured loop as the passes that copy one see it: its blocks, its exits, and what its counters will do."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.constructs import CONTINUE, LOOP, Construct
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.edit.blocks import add_block_before, funnel
from spirvane.edit.debug import is_debug
from spirvane.edit.pointers import is_handle
from spirvane.grammar import op
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.uses import Use
from spirvane.semantics.operations import UNDEFINED, evaluate, operation_arguments, operation_key

TALLEST_NEST: Final = 8  # A loop with more levels of loops than this is left alone, which keeps the passes linear.
_LARGEST_FORMULA: Final = 32


def find_loops(module: Module, function: Function) -> list[Loop]:
    """Those that can repeat, inner before outer. Needs unreachable blocks to be pruned."""
    if not any(block.is_loop_header for block in function.blocks()):  # Shortcut: none would be found.
        return []
    flow = control_flow(module, function)
    positions = [0] * function.block_limit
    for position, block in enumerate(flow.structural_order()):
        positions[block.number] = position
    heights: dict[Construct | None, int] = {}
    loops = []
    for construct in reversed(flow.constructs().all):
        # Implied: only the body fails `parent is not None`.
        if construct.kind == LOOP and construct.parent is not None:
            height, header = heights.get(construct, 1), construct.header
            heights[construct.parent.loop] = max(heights.get(construct.parent.loop, 1), height + 1)
            latches = [source for source in flow.predecessors(header) if flow.dominators().dominates(header, source)]
            if latches and height <= TALLEST_NEST:
                end = positions[module.block(construct.merge_id).number]
                blocks = flow.structural_order()[positions[header.number] : end]
                loops.append(Loop(module, flow, construct, blocks, latches[0]))
    return loops


@final
class Loop:
    """A picture from before any change. It stays true while only loops beside this one change."""

    def __init__(
        self, module: Module, flow: ControlFlow, construct: Construct, blocks: list[Block], latch: Block
    ) -> None:
        self._module = module
        self.flow = flow
        self.construct = construct
        self.header = construct.header
        self.merge = self.header.body_end
        self.blocks = blocks  # The header first, and each after its dominators.
        self.members = set(blocks)
        self.latch = latch  # Where the back edge starts.
        self.exits = [block for block in blocks if construct.merge_id in block.terminator.targets()]

    @property
    def control(self) -> int:
        return self.merge.operands[2]

    def nest(self) -> list[Construct]:
        """Its construct and those of the loops around it, as far as `find_loops` gives any."""
        found = [self.construct]
        while len(found) < TALLEST_NEST:
            parent = found[-1].parent
            outer = None if parent is None else parent.loop
            if outer is None:
                break
            found.append(outer)
        return found

    def size(self) -> int:
        return sum([len(block.instructions()) + 1 for block in self.blocks])

    def level(self, block: Block) -> Construct:
        """The innermost construct, with the continue construct counted as the loop itself."""
        construct = self.flow.constructs().innermost(block)
        return self.construct if construct.kind == CONTINUE and construct.parent is self.construct else construct

    def runs_every_lap(self, block: Block) -> bool:
        # Implied: no exit fails `loop is self.construct`, since nothing may break from two loops.
        return self.level(block).loop is self.construct and self.flow.dominators().dominates(block, self.latch)

    def carried(self, phi: Instruction, latch: Block) -> int:
        """What a phi of the header takes from the back edge."""
        return next(value for value, label in phi.incoming() if label == latch.id)

    def escaping_uses(self) -> list[Use]:
        """The uses of its values beyond it, other than by a phi on one of its exits."""
        found = []
        for block in self.blocks:
            for instruction in block.instructions():
                for use in self._module.uses(instruction.result_id) if instruction.result_id else []:
                    user = use.user
                    place = self._module.block(user.operands[use.index + 1]) if user.opcode == op.PHI else user.parent
                    if place not in self.members:
                        found.append(use)
        return found

    def close(self) -> bool:
        """Make its values leave only through phis of a new merge block. False, and no change, if one cannot."""
        module, uses = self._module, self.escaping_uses()
        for use in uses:
            if is_handle(module.type_of(use.user.operands[use.index])) and not is_debug(module, use.user):
                return False
        old_merge = module.block(self.merge.operands[0])
        gate = add_block_before(module, old_merge)
        phis: dict[int, int] = {}
        for use in uses:
            value = use.user.operands[use.index]
            if is_handle(module.type_of(value)):
                module.set_operand(use.user, use.index, module.constants.undefined(module.type_of(value)))
                continue
            if value not in phis:
                operands = [word for block in self.exits for word in (value, block.id)]
                phis[value] = module.append(gate, module.create(op.PHI, module.type_of(value).id, operands)).result_id
            module.set_operand(use.user, use.index, phis[value])
        funnel(module, self.exits, gate, old_merge)
        module.set_operand(self.merge, 0, gate.id)
        return True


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
        formula = Formula(module, loop, branch.operands[0])
        leaves_on = int(branch.operands[1] == loop.construct.merge_id)
        for laps in range(most_laps + 1 if formula.is_known else 0):
            condition = formula.next_lap()
            if condition == leaves_on:
                return TripCount(test, leaves_on, laps, formula)
            if condition == UNDEFINED:
                break
    return None

"""Fold the comparisons, masks, clamps and branches that the ranges of integers decide.

    for (int i = 0; i < 8; i++) a[clamp(i, 0, 7)]    =>    a[i]

Ranges (ranges.py) come from constants, the operations on them, the size of the workgroup, the conditions of the
branches that dominate a block, and loop counters that cannot wrap. One walk down the dominator tree finds them all.
Keeps the CFG: a branch that is decided gets a constant.
"""

from __future__ import annotations

from math import prod
from typing import Final, final

from spirvane.analysis.blocks import is_structured
from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.analysis.qualifiers import is_relaxed
from spirvane.analysis.workgroups import size_constants, size_modes
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Capability, Decoration, ExecutionMode
from spirvane.grammar.operands import AccessChain, BranchConditional, CompositeExtract, Load, OpExecutionMode
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Block, Function, Instruction
from spirvane.ir.constants import NOT_CONSTANT, to_signed
from spirvane.ir.module import Module
from spirvane.optimizer.passes.simplify.folding import constant_part
from spirvane.optimizer.passes.simplify.simplifier import erase_unused
from spirvane.optimizer.passes.values.ranges import (
    ORDERINGS,
    Range,
    between,
    exactly,
    range_of,
    unchanged_operand,
    with_bits,
)
from spirvane.semantics.operations import operation_arguments, operation_key

_MOST_CONDITIONS: Final = 16  # That one branch is taken apart into.
_LARGEST_SUBGROUP: Final = 128  # What a ballot holds.


def fold_ranges(module: Module, functions: list[Function]) -> bool:
    finder = _Finder(module)
    for function in functions:
        finder.walk(control_flow(module, function))
    return finder.changed


@final
class _Assumption:
    """It holds until a position in the dominator tree's preorder."""

    def __init__(self, end: int, value: int, before: Range) -> None:
        self.end = end
        self.value = value
        self.before = before


@final
class _Finder:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._ranges: dict[int, Range] = {}  # As they are in the block at hand.
        self._assumptions: list[_Assumption] = []
        self._sizes: list[int] | None = None
        self.changed = False

    def walk(self, flow: ControlFlow) -> None:
        suspects: list[Instruction] = []
        for position, block in enumerate(flow.preorder()):
            self._forget(position)
            if position:
                self._enter(flow, block)
            for instruction in block.instructions():
                if instruction.opcode in (op.BRANCH_CONDITIONAL, op.SWITCH, op.SELECT):
                    self._decide(instruction, suspects)
                if self._width(instruction.result_id):
                    self._visit(flow, instruction, suspects)
        self._forget(len(flow.blocks))
        erase_unused(self._module, suspects)

    def _width(self, value: int) -> int:
        """0 unless it is an integer or a bool. Narrow integers may be there for loads and stores alone."""
        scalar = self._module.type_of(value)
        return 1 if scalar.is_bool else scalar.width if scalar.is_int and 32 <= scalar.width <= 64 else 0

    def _range(self, value: int) -> Range:
        found = self._ranges.get(value)
        if found is None:
            bits, width = self._module.constants.bits(value), self._width(value)
            found = self._ranges[value] = Range(width) if bits == NOT_CONSTANT else exactly(width, bits)
        return found

    def _forget(self, position: int) -> None:
        while self._assumptions and self._assumptions[-1].end <= position:
            assumption = self._assumptions.pop()
            self._ranges[assumption.value] = assumption.before

    def _enter(self, flow: ControlFlow, block: Block) -> None:
        """What the only branch that leads to a block says holds in all that the block dominates."""
        module, sources = self._module, flow.predecessors(block)
        branch = sources[0].terminator
        if len(sources) != 1 or branch.opcode != op.BRANCH_CONDITIONAL or len(flow.successors(sources[0])) != 2:
            return
        end = flow.dominators().end(block)
        is_taken = branch.operands[BranchConditional.TRUE_LABEL] == block.id
        pending = [(branch.operands[BranchConditional.CONDITION], is_taken)]
        for condition, holds in pending:
            self._assume(end, condition, exactly(1, int(holds)))
            test = module.definition(condition)
            if test.opcode == (op.LOGICAL_AND if holds else op.LOGICAL_OR) or test.opcode == op.LOGICAL_NOT:
                if len(pending) < _MOST_CONDITIONS:
                    pending += [(operand, holds != (test.opcode == op.LOGICAL_NOT)) for operand in test.operands]
            elif test.opcode in ORDERINGS or test.opcode == (op.I_EQUAL if holds else op.I_NOT_EQUAL):
                self._assume_compared(end, test, holds)

    def _assume_compared(self, end: int, test: Instruction, holds: bool) -> None:
        lesser, greater = test.operands
        width = self._width(lesser)
        if not width or is_relaxed(self._module, test):
            return
        if test.opcode not in ORDERINGS:
            self._assume(end, lesser, self._range(greater))
            self._assume(end, greater, self._range(lesser))
            return
        is_signed, is_exchanged, gap = ORDERINGS[test.opcode]
        if is_exchanged == holds:
            lesser, greater = greater, lesser
        gap = gap if holds else 1 - gap
        low, high = self._range(lesser).least(is_signed), self._range(greater).greatest(is_signed)
        self._assume(end, lesser, between(width, low, high - gap, is_signed))
        self._assume(end, greater, between(width, low + gap, high, is_signed))

    def _assume(self, end: int, value: int, assumed: Range) -> None:
        before = self._range(value)
        after = before.meet(assumed)
        if not after.is_empty and self._module.definition(value).opcode != op.UNDEF:  # Each use of that may differ.
            self._assumptions.append(_Assumption(end, value, before))
            self._ranges[value] = after

    def _decide(self, chooser: Instruction, suspects: list[Instruction]) -> None:
        module, condition = self._module, chooser.operands[BranchConditional.CONDITION]
        known = self._ranges.get(condition)
        if known is not None and known.is_exact and not module.constants.is_fixed(condition):
            constant = module.constants.scalar(module.type_of(condition), known.low)
            module.set_operand(chooser, BranchConditional.CONDITION, constant)
            suspects.append(module.definition(condition))
            self.changed = True

    def _visit(self, flow: ControlFlow, instruction: Instruction, suspects: list[Instruction]) -> None:
        module, opcode, width = self._module, instruction.opcode, self._width(instruction.result_id)
        same = NO_ID
        # It may have been cut to 16 bits, or saturated.
        if is_relaxed(module, instruction) or module.annotations.has(
            instruction.result_id, Decoration.SATURATED_CONVERSION
        ):
            return
        if opcode == op.PHI:
            found = self._of_phi(flow, instruction)
        elif opcode in (op.LOAD, op.COMPOSITE_EXTRACT):
            found = self._of_built_in(instruction, width)
        else:
            key, arguments = operation_key(module, instruction), operation_arguments(instruction)
            if not all(self._width(argument) for argument in arguments):
                return
            operands = [self._range(argument) for argument in arguments]
            found, at = range_of(key, width, operands), unchanged_operand(key, operands)
            same = arguments[at] if at >= 0 else NO_ID
        if found is not None and found.is_empty:  # It cannot run.
            return
        result = module.types.get(instruction.type_id)
        if found is not None and found.is_exact:
            same = module.constants.scalar(result, found.low)
        if module.type_of(same) is result:
            suspects += [module.definition(operand) for operand in instruction.ids()]
            replace_value(module, instruction, same)
            self.changed = True
        elif found is not None:
            self._ranges[instruction.result_id] = found

    def _of_phi(self, flow: ControlFlow, phi: Instruction) -> Range | None:
        tree = flow.dominators()
        found: Range | None = None
        laps = []
        for value, label in phi.incoming():
            source = self._module.block(label)
            if tree.dominates(phi.block, source):
                laps.append(value)
            elif flow.is_reachable(source):
                found = self._range(value) if found is None else found.join(self._range(value))
        if found is None or not laps:
            return found
        return self._of_counter(flow, phi, found, self._module.definition(laps[0])) if len(laps) == 1 else None

    def _of_counter(self, flow: ControlFlow, phi: Instruction, start: Range, step: Instruction) -> Range | None:
        """One that moves by a constant, and only after a test that keeps it from wrapping."""
        module, width = self._module, start.width
        if step.opcode not in (op.I_ADD, op.I_SUB) or is_relaxed(module, step):
            return None
        counter, amount = step.operands
        bits = module.constants.bits(amount)
        # Shortcut: `NOT_CONSTANT` is odd, and as a stride is too long for any range.
        if counter != phi.result_id or bits == NOT_CONSTANT:
            return None
        stride = to_signed(bits, width) * (1 if step.opcode == op.I_ADD else -1)
        aligned = with_bits(width, 0, -1 << min(start.trailing_zeros(), exactly(width, bits).trailing_zeros()))
        test, holds = self._test_before(flow, phi.block, step)
        if test.opcode not in ORDERINGS or counter not in test.operands or is_relaxed(module, test):
            return aligned
        is_signed, is_exchanged, gap = ORDERINGS[test.opcode]
        lesser, greater = test.operands[::-1] if is_exchanged == holds else test.operands
        gap = gap if holds else 1 - gap
        low, high = start.least(is_signed), start.greatest(is_signed)
        if stride > 0 and counter == lesser:
            high = max(high, self._range(greater).greatest(is_signed) - gap + stride)
        elif stride < 0 and counter == greater:
            low = min(low, self._range(lesser).least(is_signed) + gap + stride)
        else:
            return aligned
        return aligned.meet(between(width, low, high, is_signed))

    def _test_before(self, flow: ControlFlow, header: Block, step: Instruction) -> tuple[Instruction, bool]:
        """The condition of a loop's first branch, with the value that it has wherever the step runs."""
        module, branch = self._module, header.terminator
        if branch.opcode == op.BRANCH:
            branch = flow.successors(header)[0].terminator
        # Shortcut: the selector of what is no `op.BRANCH_CONDITIONAL` is no comparison.
        if branch.opcode == op.BRANCH_CONDITIONAL and len(flow.successors(branch.block)) == 2:
            for target in flow.successors(branch.block):
                if len(flow.predecessors(target)) == 1 and flow.dominators().dominates(target, step.block):
                    is_taken = target.id == branch.operands[BranchConditional.TRUE_LABEL]
                    return module.definition(branch.operands[BranchConditional.CONDITION]), is_taken
        return NO_INSTRUCTION, False

    def _of_built_in(self, instruction: Instruction, width: int) -> Range | None:
        module, load, lane = self._module, instruction, NOT_CONSTANT
        if instruction.opcode == op.COMPOSITE_EXTRACT:
            load, lane = module.definition(instruction.operands[CompositeExtract.COMPOSITE]), instruction.operands[-1]
        if load.opcode != op.LOAD or len(load.operands) > Load.MEMORY_ACCESS:
            return None
        variable = module.definition(load.operands[Load.POINTER])
        if is_access_chain(variable.opcode) and len(variable.operands) == AccessChain.INDEXES + 1:
            lane = module.constants.index(variable.operands[AccessChain.INDEXES])
            variable = module.definition(variable.operands[AccessChain.BASE])
        built_in = module.annotations.value(variable.result_id, Decoration.BUILT_IN)
        if built_in == BuiltIn.SUBGROUP_LOCAL_INVOCATION_ID and is_structured(module):
            return between(width, 0, _LARGEST_SUBGROUP - 1, False)
        if built_in not in (BuiltIn.LOCAL_INVOCATION_ID, BuiltIn.LOCAL_INVOCATION_INDEX):
            return None
        if self._sizes is None:
            self._sizes = _largest_workgroup(module)
        if prod(self._sizes) == 1:  # The shader would stop reading the built-in, which changes its interface.
            return None
        if built_in == BuiltIn.LOCAL_INVOCATION_INDEX:
            return between(width, 0, prod(self._sizes) - 1, False)
        return between(width, 0, self._sizes[lane] - 1, False) if 0 <= lane < len(self._sizes) else None


def _largest_workgroup(module: Module) -> list[int]:
    """Along each axis, over all entry points. 0 where specialization or the application decides."""
    stated: list[list[int]] = []
    for constant in size_constants(module):
        stated.append([module.constants.bits(constant_part(module, constant.result_id, [at])) for at in range(3)])
    for entry in [] if stated else entry_points(module):
        modes = size_modes(entry)
        sizes = modes[0].operands[OpExecutionMode.PARAMETERS :] if modes else [0] * 3
        is_by_id = bool(modes) and modes[0].operands[OpExecutionMode.MODE] == ExecutionMode.LOCAL_SIZE_ID
        stated.append([module.constants.bits(size) for size in sizes] if is_by_id else sizes)
    if has_capability(module, Capability.LINKAGE):  # Its functions may end up under any entry point.
        stated = []
    axes = [[sizes[at] for sizes in stated] for at in range(3)]
    return [max(axis) if axis and min(axis) > 0 else 0 for axis in axes]

"""Turn the phis after a selection into OpSelect, and drop the branch if its arms are short and harmless.

    if (c) x = a + 1; else x = b;    =>    x = select(c, a + 1, b)

Flatten allows longer arms, and DontFlatten rules the selection out.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import entrances
from spirvane.analysis.debug import debug_number
from spirvane.analysis.effects import is_speculatable
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.edit.builder import Builder
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import SelectionControl
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.operands import Branch, BranchConditional, SelectionMerge, Switch
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.module import Module

_LONGEST_FLATTENED_ARM: Final = 256


def convert_ifs(module: Module, functions: list[Function], longest_arm: int) -> bool:
    """The instructions of both arms will run whichever way the branch would have gone."""
    changed = False
    for function in functions:
        flow = control_flow(module, function)
        for header in reversed(flow.order()):  # Inner first. What is erased has been visited.
            merge = header.merge
            is_two_way = header.terminator.opcode == op.BRANCH_CONDITIONAL
            if merge is None or merge.opcode != op.SELECTION_MERGE:
                continue
            if not merge.operands[SelectionMerge.SELECTION_CONTROL] & SelectionControl.DONT_FLATTEN:
                join = module.block(merge.operands[SelectionMerge.MERGE_BLOCK])
                is_asked = merge.operands[SelectionMerge.SELECTION_CONTROL] & SelectionControl.FLATTEN
                limit = max(_LONGEST_FLATTENED_ARM, longest_arm) if is_asked else longest_arm
                if not is_two_way:
                    changed = _select_cases(module, header, join, limit) or changed
                elif _flatten(module, header, join, limit) or _select_in_place(module, flow, header, join):
                    changed = True
    return changed


def _flatten(module: Module, header: Block, join: Block, limit: int) -> bool:
    branch, merge = header.terminator, header.body_end
    if_true = _arm(module, branch.operands[BranchConditional.TRUE_LABEL], join, limit)
    if_false = None if if_true is None else _arm(module, branch.operands[BranchConditional.FALSE_LABEL], join, limit)
    # Implied: where `if_true` is None, so is the other.
    if if_true is None or if_false is None or _has_one_target(branch):
        return False
    phis = join.phis()
    for phi in phis:
        if len(phi.operands) != 4 or not module.types.get(phi.type_id).scalar.is_scalar:
            return False
        if module.types.get(phi.type_id).is_matrix and module.version < SPIRV_1_4:
            return False
    for block in if_true + if_false:
        for instruction in block.instructions()[:-1]:
            if not _describes_value(module, instruction):
                module.insert_before(merge, instruction)
    _select_all(module, phis, branch.operands[BranchConditional.CONDITION], if_true[-1] if if_true else header)
    module.erase(merge)
    module.rewrite(branch, op.BRANCH, [join.id])
    for block in if_true + if_false:
        module.erase_block(block)
    return True


def _select_cases(module: Module, header: Block, join: Block, limit: int) -> bool:
    """A switch whose cases only pick one scalar becomes a comparison and a select for each."""
    switch, phis = header.terminator, join.phis()
    if len(phis) != 1 or not module.types.get(phis[0].type_id).is_scalar:
        return False
    cases, selector = switch.cases(), switch.operands[Switch.SELECTOR]
    if not 0 < 2 * len(cases) <= limit or module.type_of(selector).width < 32:
        return False
    arms: list[Block] = []
    for label in dict.fromkeys(switch.targets()):
        arm = _arm(module, label, join, 0)
        if arm is None:
            return False
        arms += arm
    brought = {join.id if label == header.id else label: value for value, label in phis[0].incoming()}
    if len(phis[0].incoming()) != len(set(switch.targets())):  # The join may be the header of a loop.
        return False
    if 2 * len(cases) > 2 * len(arms) + 3:  # More than the labels, the branches, the merge and the phi that go.
        return False
    builder = Builder.before(module, header.body_end)
    chosen = brought[switch.operands[Switch.DEFAULT]]
    for literal, label in cases:
        is_taken = builder.test(op.I_EQUAL, [selector, module.constants.scalar(module.type_of(selector), literal)])
        chosen = builder.select(is_taken, brought[label], chosen)
    replace_value(module, phis[0], chosen)
    module.erase(header.body_end)
    module.rewrite(switch, op.BRANCH, [join.id])
    for block in arms:
        module.erase_block(block)
    return True


def _has_one_target(branch: Instruction) -> bool:
    return branch.operands[BranchConditional.TRUE_LABEL] == branch.operands[BranchConditional.FALSE_LABEL]


def _arm(module: Module, label: int, join: Block, limit: int) -> list[Block] | None:
    """The blocks from a label straight to the join, if all their code may run unconditionally."""
    blocks: list[Block] = []
    while label != join.id:
        block = module.block(label)
        if block.terminator.opcode != op.BRANCH or len(blocks) > limit:
            return None
        instruction = block.first
        while instruction is not None and instruction.next is not None:
            if not _describes_value(module, instruction):
                limit -= 1
                if limit < 0 or not is_speculatable(module, instruction):
                    return None
            instruction = instruction.next
        if len(entrances(module, block)) > 1:
            return None
        blocks.append(block)
        label = block.terminator.operands[Branch.TARGET_LABEL]
    return blocks


def _describes_value(module: Module, instruction: Instruction) -> bool:
    """Outside its arm, a DebugValue would say what may be false."""
    return debug_number(module, instruction) == ShaderDebugInfo.DEBUG_VALUE


def _select_in_place(module: Module, flow: ControlFlow, header: Block, join: Block) -> bool:
    """The branch stays, but a phi of values from before it need not depend on it."""
    sources, branch = flow.predecessors(join), header.terminator
    if len(sources) != 2 or _has_one_target(branch):
        return False
    phis = []
    for phi in join.phis():
        result = module.types.get(phi.type_id)
        is_free = result.is_scalar or (result.is_vector and module.version >= SPIRV_1_4)
        if is_free and all(flow.is_available(module.definition(value), branch) for value, _ in phi.incoming()):
            phis.append(phi)
    for side in range(2 if phis else 0):
        is_true = _is_only_way(module, flow, header, branch.operands[BranchConditional.TRUE_LABEL], sources[side], join)
        if_false = branch.operands[BranchConditional.FALSE_LABEL]
        if is_true and _is_only_way(module, flow, header, if_false, sources[1 - side], join):
            _select_all(module, phis, branch.operands[BranchConditional.CONDITION], sources[side])
            return True
    return False


def _is_only_way(module: Module, flow: ControlFlow, header: Block, label: int, source: Block, join: Block) -> bool:
    """Whether `source` goes to the join only after the header has gone to the label."""
    if label == join.id:
        # Implied: the other label does not dominate the header, so it must take the other source.
        return source is header
    start = module.block(label)
    entries = [one for one in flow.predecessors(start) if not flow.dominators().dominates(start, one)]
    return len(entries) == 1 and flow.dominators().dominates(start, source)


def _select_all(module: Module, phis: list[Instruction], condition: int, when_true: Block) -> None:
    if not phis:
        return
    anchor = phis[0].block.body_start
    conditions: dict[int, int] = {}
    for phi in phis:
        result = module.types.get(phi.type_id)
        lanes = result.lanes if module.version < SPIRV_1_4 else 1  # Older versions need a condition for each.
        if lanes > 1 and lanes not in conditions:
            conditions[lanes] = Builder.before(module, anchor).condition_for(condition, result)
        first, label, second, _ = phi.operands
        choices = [first, second] if label == when_true.id else [second, first]
        module.rewrite(phi, op.SELECT, [conditions.get(lanes, NO_ID) or condition, *choices])
        module.insert_before(anchor, phi)

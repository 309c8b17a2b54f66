"""Reshape the control flow that is there: blocks, edges, branches and switches."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import entrances, predecessors
from spirvane.analysis.constructs import SWITCH
from spirvane.analysis.effects import is_speculatable
from spirvane.analysis.flow import control_flow
from spirvane.analysis.variables import is_local_class
from spirvane.edit.blocks import join_blocks, retarget
from spirvane.fuzzer.blocks import Diamond, can_cut, can_empty_header, cut, cutting_place, empty_header, new_block
from spirvane.fuzzer.chooser import Chooser, require
from spirvane.fuzzer.code import can_select
from spirvane.fuzzer.kinds import DIVERGES, NOT_WGSL, SHADER, Coded, Kind
from spirvane.fuzzer.operands import is_computation
from spirvane.fuzzer.type_classes import BOOL
from spirvane.grammar import op
from spirvane.grammar.operands import Branch, BranchConditional, Load, LogicalAnd, Select, SelectionMerge, Store, Switch
from spirvane.ir.code import Block, Instruction

_LONGEST_ARM: Final = 24
_MOST_CASES: Final = 64


def _has_one_way_in(chooser: Chooser, block: Block) -> bool:
    """Whether one branch leads to it, and no merge instruction names it."""
    return len(entrances(chooser.module, block)) == 1


def _two_way_header(chooser: Chooser) -> Block:
    header = chooser.site("merge", (op.SELECTION_MERGE,)).block
    branch = header.terminator
    require(branch.opcode == op.BRANCH_CONDITIONAL and len(set(branch.targets())) == 2)
    return header


def split_block(chooser: Chooser) -> None:
    cut(chooser.cx, cutting_place(chooser))


def merge_blocks(chooser: Chooser) -> None:
    branch = chooser.site("branch", (op.BRANCH,))
    block, successor = branch.block, chooser.module.block(branch.operands[Branch.TARGET_LABEL])
    require(block.merge is None and _has_one_way_in(chooser, successor) and not successor.phis())
    chooser.facts.inherit(successor.id, block.id)
    join_blocks(chooser.module, block, successor)


def move_block(chooser: Chooser) -> None:
    """A block need only come after those that dominate it."""
    block = chooser.site("block", ()).block
    dominators = control_flow(chooser.module, block.function).dominators()
    passed = block
    for _ in range(chooser.number("distance", 8) + 1):
        following = passed.next_block
        if following is None or not dominators.contains(following) or dominators.dominates(block, following):
            break
        passed = following
    require(passed is not block)
    chooser.module.move_block(block, passed)


def split_edge(chooser: Chooser) -> None:
    module, header = chooser.module, _two_way_header(chooser)
    target = module.block(header.terminator.operands[BranchConditional.TRUE_LABEL + chooser.number("side", 2)])
    between = new_block(chooser.cx, header, target)
    retarget(module, header.terminator, target, between)
    for use in module.uses(header.id):
        if use.user.opcode == op.PHI and use.user.parent is target:
            module.set_operand(use.user, use.index, between.id)


def empty_loop_header(chooser: Chooser) -> None:
    header = chooser.site("loop", (op.LOOP_MERGE,)).block
    require(can_empty_header(header))
    empty_header(chooser.cx, header)


def invert_branch(chooser: Chooser) -> None:
    branch = chooser.site("branch", (op.BRANCH_CONDITIONAL,))
    operands = branch.operands
    negation = chooser.code(branch.block.body_end).like(op.LOGICAL_NOT, [operands[BranchConditional.CONDITION]])
    if_true, if_false = branch.targets()
    weights = operands[BranchConditional.BRANCH_WEIGHTS :]
    chooser.module.set_operands(branch, [negation, if_false, if_true, *weights[::-1]])


def branch_as_switch(chooser: Chooser) -> None:
    module, header = chooser.module, _two_way_header(chooser)
    condition, if_true, if_false = header.terminator.operands[:3]
    merge = header.body_end.operands[SelectionMerge.MERGE_BLOCK]
    require(all(label == merge or _has_one_way_in(chooser, module.block(label)) for label in [if_true, if_false]))
    flow = control_flow(module, header.function)
    around = flow.constructs().innermost(header).breakable
    require(around is None or around.kind != SWITCH)  # Its breaks would now leave the wrong switch.
    require(all(child.id in (if_true, if_false, merge) for child in flow.structural_dominators().children(header)))
    literal = chooser.number("case", 100) + 1
    selector = chooser.code(header.body_end).select(condition, module.constants.uint(literal), module.constants.uint(0))
    chooser.cx.rewrite(header.terminator, op.SWITCH, [selector, if_false, literal, if_true])


def _switch(chooser: Chooser) -> Instruction:
    switch = chooser.site("switch", (op.SWITCH,))
    selector = switch.operands[Switch.SELECTOR]
    require(chooser.module.type_of(selector).width == 32 and len(switch.operands) < 2 * _MOST_CASES)
    return switch


def _require_no_fallthrough(chooser: Chooser, switch: Instruction) -> None:
    """The order of cases matters only where one falls into another."""
    merge = switch.block.merge
    for label in switch.targets():
        is_merge = merge is not None and label == merge.operands[SelectionMerge.MERGE_BLOCK]
        require(is_merge or len(predecessors(chooser.module, chooser.module.block(label))) == 1)


def permute_cases(chooser: Chooser) -> None:
    switch = _switch(chooser)
    cases = switch.cases()
    require(len(cases) > 1)
    _require_no_fallthrough(chooser, switch)
    operands = switch.operands[: Switch.TARGETS]
    for at in chooser.permutation("order", len(cases)):
        operands += [cases[at][0], cases[at][1]]
    chooser.module.set_operands(switch, operands)


def add_case_for_default(chooser: Chooser) -> None:
    switch = _switch(chooser)
    _require_no_fallthrough(chooser, switch)
    literal = chooser.number("case", 24)
    require(literal not in switch.operands[Switch.TARGETS :: 2])
    chooser.module.set_operands(switch, [*switch.operands, literal, switch.operands[Switch.DEFAULT]])


def renumber_cases(chooser: Chooser) -> None:
    switch = _switch(chooser)
    module, operands = chooser.module, switch.operands.copy()
    require(chooser.cx.sort_of(operands[Switch.SELECTOR]) != 0)
    offset = chooser.number("offset", 1 << 32)
    amount = module.constants.scalar(module.type_of(operands[Switch.SELECTOR]), offset)
    operands[Switch.SELECTOR] = chooser.code(switch.block.body_end).like(op.I_ADD, [operands[Switch.SELECTOR], amount])
    for at in range(Switch.TARGETS, len(operands), 2):
        operands[at] = operands[at] + offset & 0xFFFFFFFF
    module.set_operands(switch, operands)


def _branch_on(chooser: Chooser, root: Instruction, if_true: int, if_false: int) -> None:
    condition = root.operands[Select.CONDITION]
    chooser.cx.rewrite(root, op.PHI, Diamond(chooser.cx, root, condition).incoming(if_true, if_false))


def _decision(chooser: Chooser, opcodes: tuple[int, ...]) -> Instruction:
    """To branch on an undefined value is worse than to compute with one."""
    cx, root = chooser.cx, chooser.site("instruction", opcodes)
    require(cx.sort_of(root.result_id) != 0 and cx.sort_of(root.operands[Select.CONDITION]) == BOOL)
    condition = root.operands[Select.CONDITION]
    require(root.result_id in chooser.facts.decided or cx.is_defined(condition) or cx.is_dead(root))
    require(can_cut(cx, root))
    return root


def select_as_branch(chooser: Chooser) -> None:
    root = _decision(chooser, (op.SELECT,))
    _branch_on(chooser, root, root.operands[Select.OBJECT_1], root.operands[Select.OBJECT_2])


def short_circuit_logic(chooser: Chooser) -> None:
    root = _decision(chooser, (op.LOGICAL_AND, op.LOGICAL_OR))
    is_or, second = root.opcode == op.LOGICAL_OR, root.operands[LogicalAnd.OPERAND_2]
    settled = chooser.module.constants.boolean(is_or)
    _branch_on(chooser, root, settled if is_or else second, second if is_or else settled)


def _can_flatten(chooser: Chooser, instruction: Instruction) -> bool:
    module = chooser.module
    if instruction.opcode not in (op.LOAD, op.STORE):
        return is_computation(module, instruction) and is_speculatable(module, instruction)
    variable = module.definition(instruction.operands[Load.POINTER])
    pointer = module.types.get(variable.type_id)
    return (
        variable.opcode == op.VARIABLE
        and is_local_class(pointer.storage_class)
        and len(instruction.operands) == (1 if instruction.opcode == op.LOAD else 2)
        and chooser.cx.is_ordinary(variable.result_id)
        and chooser.cx.classes.of(pointer.element) != 0
        and can_select(module, pointer.element)
    )


def flatten_branch(chooser: Chooser) -> None:
    """Both arms run. A store in one that should not have run writes back what was there."""
    cx, module, header = chooser.cx, chooser.module, _two_way_header(chooser)
    condition = header.terminator.operands[BranchConditional.CONDITION]
    merge = module.block(header.body_end.operands[SelectionMerge.MERGE_BLOCK])
    sides = [module.block(label) for label in header.terminator.targets()]
    arms = [side for side in sides if side is not merge]
    require(len(predecessors(module, merge)) == 2 and not merge.is_loop_header)
    for arm in arms:
        body = arm.instructions()[:-1]
        require(arm.terminator.targets() == [merge.id] and _has_one_way_in(chooser, arm) and len(body) <= _LONGEST_ARM)
        require(arm.id not in chooser.facts.dead and all(_can_flatten(chooser, instruction) for instruction in body))
    phis = merge.phis()
    require(all(cx.sort_of(phi.result_id) and can_select(module, module.types.get(phi.type_id)) for phi in phis))

    anchor = header.body_end
    code = chooser.code(anchor)
    for arm in arms:
        for instruction in arm.instructions()[:-1]:
            if instruction.opcode == op.STORE:
                new, old = instruction.operands[Store.OBJECT], code.load(instruction.operands[Store.POINTER])
                kept = code.select(condition, new, old) if arm is sides[0] else code.select(condition, old, new)
                module.set_operand(instruction, Store.OBJECT, kept)
            chooser.facts.forget(instruction.result_id)
            module.insert_before(anchor, instruction)
    for phi in phis:
        by_source = {label: value for value, label in phi.incoming()}
        if_true, if_false = [by_source[header.id if side is merge else side.id] for side in sides]
        cx.rewrite(phi, op.SELECT, [code.condition_for(condition, module.type_of(if_true)), if_true, if_false])
    module.erase(anchor)
    cx.rewrite(header.terminator, op.BRANCH, [merge.id])
    for arm in arms:
        module.erase_block(arm)


def permute_phi(chooser: Chooser) -> None:
    phi = chooser.site("phi", (op.PHI,))
    pairs = phi.incoming()
    require(1 < len(pairs) < _MOST_CASES)
    operands = []
    for at in chooser.permutation("order", len(pairs)):
        operands += [pairs[at][0], pairs[at][1]]
    chooser.module.set_operands(phi, operands)


def phi_as_variable(chooser: Chooser) -> None:
    cx, module = chooser.cx, chooser.module
    phi = chooser.site("phi", (op.PHI,))
    require(cx.sort_of(phi.result_id) != 0 and len(phi.operands) < 2 * _MOST_CASES)
    require(all(label not in chooser.facts.unreachable for _, label in phi.incoming()))
    variable = cx.add_local(phi.block.function, module.types.get(phi.type_id))
    for value, label in phi.incoming():
        chooser.code(module.block(label).body_end).store(variable, value)
    module.insert_before(phi.block.body_start, phi)
    cx.rewrite(phi, op.LOAD, [variable])


KINDS: Final[list[Kind]] = [
    Coded(split_block, "Cut a block in two"),
    Coded(merge_blocks, "Join a block with its only successor"),
    Coded(move_block, "Move a block further down its function"),
    Coded(split_edge, "Put an empty block on one side of a branch"),
    Coded(empty_loop_header, "Move a loop header's code and exit test into the loop"),
    Coded(invert_branch, "Negate the condition of a branch and exchange its targets"),
    Coded(branch_as_switch, "Write an if as a switch", SHADER),
    Coded(permute_cases, "Reorder the cases of a switch"),
    Coded(add_case_for_default, "Give a switch's default a case of its own"),
    Coded(renumber_cases, "Add one number to a switch's selector and to all its cases"),
    Coded(select_as_branch, "Write a selection as a branch and a phi", DIVERGES),
    Coded(short_circuit_logic, "Write a logical and or or as a branch", DIVERGES),
    Coded(flatten_branch, "Run both arms of an if, and select between their results", NOT_WGSL),
    Coded(permute_phi, "Reorder the operands of a phi"),
    Coded(phi_as_variable, "Write a phi as stores to a variable and a load"),
]

"""Branches, merge instructions and phis, each on its own, and their places in a block."""

from __future__ import annotations

from spirvane.analysis.flow import control_flow
from spirvane.grammar import kind, op
from spirvane.grammar.enums import AddressingModel, Capability, LoopControl, StorageClass
from spirvane.grammar.environments import SPIRV_1_6
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import BranchConditional, LoopMerge, Switch, Variable
from spirvane.ir.code import Instruction
from spirvane.ir.definitions import is_extended
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.constants import check_literal


def check_conditional(cx: Checker, instruction: Instruction) -> None:
    if not cx.operand_type(instruction, BranchConditional.CONDITION).is_bool:
        cx.wrong_operand(instruction, BranchConditional.CONDITION, "bool")
    weights = len(instruction.operands) - BranchConditional.BRANCH_WEIGHTS
    if weights not in (0, 2):
        cx.error("operand-count", instruction, f"OpBranchConditional needs two branch weights or none, found {weights}")
    if_true = instruction.operands[BranchConditional.TRUE_LABEL]
    if_false = instruction.operands[BranchConditional.FALSE_LABEL]
    if if_true == if_false and cx.version >= SPIRV_1_6:
        cx.error("control-flow", instruction, "from SPIR-V 1.6 on, the two targets of a branch must differ")


def check_switch(cx: Checker, instruction: Instruction) -> None:
    selector = cx.operand_type(instruction, Switch.SELECTOR)
    if not selector.is_int:
        cx.wrong_operand(instruction, Switch.SELECTOR, "an integer scalar")
    elif selector.width % 32:
        for index in range(Switch.TARGETS + 1, len(instruction.operands)):
            if instruction.is_id(index):
                check_literal(cx, instruction, selector, instruction.operands[index - 1])


def check_selection_merge(cx: Checker, instruction: Instruction) -> None:
    _check_follower(cx, instruction, op.SWITCH, "OpSwitch")


def check_loop_merge(cx: Checker, instruction: Instruction) -> None:
    merge, target, control = instruction.operands[0], instruction.operands[1], instruction.operands[2]
    _check_follower(cx, instruction, op.BRANCH, "OpBranch")
    if merge == instruction.block.id:
        cx.error("control-flow", instruction, "a loop's header cannot be its merge block")
    elif merge == target:
        cx.error("control-flow", instruction, "a loop's merge block and continue target must differ")
    clash = control & (LoopControl.UNROLL | LoopControl.PEEL_COUNT | LoopControl.PARTIAL_COUNT)
    if clash and control & LoopControl.DONT_UNROLL:
        cx.error("operand-value", instruction, f"DontUnroll cannot go with {spell(kind.LOOP_CONTROL, clash)}")
    if control & LoopControl.ITERATION_MULTIPLE:
        earlier = control & (LoopControl.DEPENDENCY_LENGTH | LoopControl.MIN_ITERATIONS | LoopControl.MAX_ITERATIONS)
        if instruction.operands[LoopMerge.PARAMETERS + earlier.bit_count()] == 0:
            cx.error("operand-value", instruction, "IterationMultiple must be at least 1, found 0")


def _check_follower(cx: Checker, merge: Instruction, opcode: int, name: str) -> None:
    follower = merge.next
    assert follower is not None  # The block has a terminator.
    if follower.opcode not in (op.BRANCH_CONDITIONAL, opcode):
        found = follower.info.name
    elif follower.offset != merge.offset + 1 + len(merge.operands):
        found = "a line or scope marker"
    else:
        return
    cx.error("layout", merge, f"{merge.info.name} must come just before OpBranchConditional or {name}, found {found}")


def check_phi(cx: Checker, instruction: Instruction) -> None:
    result = cx.result_type(instruction)
    if result.is_void:
        cx.wrong_result(instruction, "a type other than void")
        return
    if result.is_pointer and cx.addressing_model == AddressingModel.LOGICAL:
        if not cx.has_capability(Capability.VARIABLE_POINTERS_STORAGE_BUFFER):
            message = "a phi of pointers needs capability VariablePointers or VariablePointersStorageBuffer"
            cx.error("pointer", instruction, message)
    elif result.opcode == op.TYPE_SAMPLED_IMAGE or (cx.is_shader and result.opcode in (op.TYPE_IMAGE, op.TYPE_SAMPLER)):
        is_allowed = cx.options.before_hlsl_legalization or cx.has_capability(Capability.BINDLESS_TEXTURE_NV)
        if not is_allowed:
            cx.wrong_result(instruction, "neither an image nor a sampler")
    for index in range(0, len(instruction.operands), 2):
        if cx.operand_type(instruction, index) is not result:
            cx.wrong_operand(instruction, index, f"{result}, the result type", role=f"value {index // 2}")
            break
    _check_parents(cx, instruction)


def _check_parents(cx: Checker, phi: Instruction) -> None:
    block = phi.block
    if block.previous_block is None:
        return  # It is reported as out of place.
    predecessors = control_flow(cx.module, block.function).predecessors(block)
    unnamed = {predecessor.id for predecessor in predecessors}
    for index in range(1, len(phi.operands), 2):
        parent = phi.operands[index]
        if parent not in unnamed:
            is_repeated = any(predecessor.id == parent for predecessor in predecessors)
            problem = "is named twice" if is_repeated else f"is not a block that branches to %{block.id}"
            cx.error("control-flow", phi, f"%{parent}, a parent of this phi, {problem}")
            return
        unnamed.remove(parent)
    if unnamed:
        cx.error("control-flow", phi, f"the phi has no value for %{min(unnamed)}, which branches to %{block.id}")


def check_block_starts(cx: Checker) -> None:
    """Variables open a function's first block, and phis any other."""
    expected = op.NOP
    is_first_block = False
    for instruction in cx.instructions:
        opcode = instruction.opcode
        if opcode == op.LABEL:
            expected = op.VARIABLE if is_first_block else op.PHI
            is_first_block = False
        elif opcode == op.FUNCTION:
            is_first_block = True
        elif opcode == op.PHI:
            if expected != op.PHI:
                cx.error("layout", instruction, "OpPhi must be at the start of a block, and not of a function's first")
                expected = op.PHI
        elif opcode in (op.VARIABLE, op.UNTYPED_VARIABLE_KHR):
            is_local = instruction.operands[Variable.STORAGE_CLASS] == StorageClass.FUNCTION
            if expected != op.VARIABLE and instruction.in_block and is_local:
                cx.error("layout", instruction, "a function's variables must be at the start of its first block")
                expected = op.VARIABLE
        elif expected != op.NOP and not _may_come_between(cx, instruction):
            expected = op.NOP


def _may_come_between(cx: Checker, instruction: Instruction) -> bool:
    if not is_extended(instruction.opcode):
        return instruction.opcode in (op.LINE, op.NO_LINE)
    imported = cx.module.extended_set(instruction)
    return imported.is_debug_info and not imported.is_non_semantic


def register(rules: Rulebook) -> None:
    rules.on((op.BRANCH_CONDITIONAL,), check_conditional)
    rules.on((op.SWITCH,), check_switch)
    rules.on((op.SELECTION_MERGE,), check_selection_merge)
    rules.on((op.LOOP_MERGE,), check_loop_merge)
    rules.on((op.PHI,), check_phi)
    rules.on_module(check_block_starts)

"""The shape of each function: the order of its blocks, dominance of definitions, and reconvergence."""

from __future__ import annotations

from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.grammar import op
from spirvane.grammar.enums import ExecutionMode
from spirvane.grammar.operands import BranchConditional, SelectionMerge
from spirvane.ir.code import Block, Function, Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.structure import check_structure


def check_functions(cx: Checker) -> None:
    for function in cx.module.functions():
        if function.is_declaration:
            continue
        is_straight = function.first_block is function.last_block and not function.entry.terminator.targets()
        if is_straight and function.entry.merge is None and function not in cx.far_users:
            continue
        flow = control_flow(cx.module, function)
        before = len(cx.faults)
        _check_blocks(cx, flow)
        if cx.is_shader and len(flow.blocks) > 1 and len(cx.faults) == before:
            check_structure(cx, flow)
        if len(cx.faults) == before:  # A branch that goes astray would also upset dominance.
            _check_dominance(cx, flow)
            _check_reconvergence(cx, flow)


def _check_blocks(cx: Checker, flow: ControlFlow) -> None:
    entry = flow.function.entry
    for source in flow.predecessors(entry):
        cx.error("control-flow", source.terminator, f"nothing may branch to %{entry.id}, the function's first block")
    headers: dict[int, Instruction] = {}
    for block in flow.blocks:
        merge = block.merge
        if merge is not None:
            first = headers.setdefault(merge.operands[SelectionMerge.MERGE_BLOCK], merge)
            if first is not merge:
                fault = cx.error(
                    "control-flow",
                    merge,
                    f"%{merge.operands[SelectionMerge.MERGE_BLOCK]} cannot be the merge block of two headers",
                )
                fault.note(first, "the other is here")
        dominator = None if block is entry else flow.dominators().parent(block)
        if dominator is not None and dominator.label.offset > block.label.offset:
            fault = cx.error("layout", block.label, f"block %{block.id} must come after %{dominator.id}, its dominator")
            fault.note(dominator.label, f"%{dominator.id} is here")


def _check_dominance(cx: Checker, flow: ControlFlow) -> None:
    for user in cx.far_users.get(flow.function, []):
        for index in range(len(user.operands)):
            if user.is_id(index):
                used = cx.definition(user.operands[index])
                # Within a block, the order of definition and use has been checked with the ids.
                if used.type_id and (used.parent is not user.parent or user.opcode == op.PHI):
                    _check_use(cx, flow, user.block, user, index, used)


def _check_use(cx: Checker, flow: ControlFlow, block: Block, user: Instruction, index: int, used: Instruction) -> None:
    home = used.parent
    if isinstance(home, Function):
        if home is not flow.function and used.opcode != op.FUNCTION:
            _report_use(cx, user, used, f"is a parameter of another function, %{home.id}")
    elif isinstance(home, Block):
        if home.function is not flow.function:
            _report_use(cx, user, used, f"belongs to another function, %{home.function.id}")
        elif user.opcode == op.PHI:
            parent = cx.definition(user.operands[index | 1]).parent
            if isinstance(parent, Block) and parent.function is flow.function and not _reaches(flow, home, parent):
                _report_use(
                    cx, user, used, f"is defined in %{home.id}, which does not dominate its parent %{parent.id}"
                )
        elif home.previous_block is not None and not _reaches(flow, home, block):
            _report_use(cx, user, used, f"is defined in %{home.id}, which does not dominate its use in %{block.id}")


def _reaches(flow: ControlFlow, home: Block, place: Block) -> bool:
    dominators = flow.dominators()
    return dominators.dominates(home, place) or not dominators.contains(place)


def _report_use(cx: Checker, user: Instruction, used: Instruction, problem: str) -> None:
    cx.error("dominance", user, f"%{used.result_id} {problem}").note(used, f"%{used.result_id} is defined here")


def _check_reconvergence(cx: Checker, flow: ControlFlow) -> None:
    if not cx.has_extension("SPV_KHR_maximal_reconvergence"):
        return
    entries = cx.entry_points_reaching(flow.function.definition)
    strict = [entry for entry in entries if entry.has_mode(ExecutionMode.MAXIMALLY_RECONVERGES_KHR)]
    if not strict:
        return
    for block in flow.blocks:
        branch = block.terminator
        if (
            branch.opcode == op.BRANCH_CONDITIONAL
            and branch.operands[BranchConditional.TRUE_LABEL] == branch.operands[BranchConditional.FALSE_LABEL]
        ):
            message = "with MaximallyReconvergesKHR, the two targets of a branch must differ"
            cx.entry_error("control-flow", branch, strict[0], message)
        if len(flow.predecessors(block)) > 1 and not block.is_loop_header:
            users = cx.users(block.id)
            if not any(user.opcode in (op.SELECTION_MERGE, op.LOOP_MERGE, op.SWITCH) for user in users):
                places = "a loop header, merge block, continue target or case"
                message = f"with MaximallyReconvergesKHR, paths may join only at {places}, which %{block.id} is not"
                cx.entry_error("control-flow", block.label, strict[0], message)


def register(rules: Rulebook) -> None:
    rules.on_module(check_functions)

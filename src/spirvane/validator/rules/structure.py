"""Structured control flow, in time linear in the function.

Once each header dominates its merge block, constructs form a tree, and each branch can be judged
by the innermost construct at its two ends. No construct's blocks are ever listed.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.constructs import CONTINUE, SWITCH, Construct
from spirvane.analysis.flow import ControlFlow
from spirvane.grammar import op
from spirvane.grammar.operands import LoopMerge, SelectionMerge
from spirvane.ir.code import NO_ID, Block, Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.faults import Fault

_KINDS: Final = ("function", "selection", "switch", "loop", "continue construct")


def check_structure(cx: Checker, flow: ControlFlow) -> None:
    """Each step relies on those before it, so a function's faults are those of one step."""
    structure = _Structure(cx, flow)
    before = len(cx.faults)
    structure.check_headers()
    if len(cx.faults) == before:
        structure.check_loops()
    if len(cx.faults) == before:
        structure.check_selections_are_declared()
    if len(cx.faults) == before:
        structure.check_branches()
    if len(cx.faults) == before:
        structure.check_constructs()


@final
class _Structure:
    def __init__(self, cx: Checker, flow: ControlFlow) -> None:
        self._cx = cx
        self._flow = flow
        self._order = flow.structural_order()
        self._dominators = flow.structural_dominators()
        self._latches: dict[int, Block] = {}  # The back-edge block of each loop header.
        self._cases: dict[int, Block] = {}  # For a block directly in a switch, the block that starts its case.
        self._falls_to: dict[int, int] = {}  # From the start of one case to that of the next.

    def _error(self, instruction: Instruction, message: str) -> Fault:
        return self._cx.error("structured-control-flow", instruction, message)

    def check_headers(self) -> None:
        for block in self._order:
            merge = block.merge
            if merge is not None:
                self._check_dominates(block, merge, merge.operands[SelectionMerge.MERGE_BLOCK], "merge block")
                if merge.opcode == op.LOOP_MERGE and merge.operands[LoopMerge.CONTINUE_TARGET] != block.id:
                    self._check_dominates(block, merge, merge.operands[LoopMerge.CONTINUE_TARGET], "continue target")
                elif block.terminator.opcode == op.SWITCH:
                    for label in dict.fromkeys(block.terminator.targets()):
                        if label != merge.operands[SelectionMerge.MERGE_BLOCK]:
                            self._check_dominates(block, block.terminator, label, "case")

    def _check_dominates(self, header: Block, instruction: Instruction, label: int, role: str) -> None:
        if label == header.id:
            self._error(instruction, f"header %{header.id} cannot be its own {role}")
        elif not self._dominators.dominates(header, self._cx.module.block(label)):
            self._error(instruction, f"the {role} %{label} can be reached without passing its header, %{header.id}")

    def check_loops(self) -> None:
        is_passed = [False] * self._flow.function.block_limit
        for block in self._order:
            is_passed[block.number] = True
            for target in self._flow.successors(block):
                if not is_passed[target.number]:
                    continue
                if not target.is_loop_header:
                    self._error(block.terminator, f"this branches back to %{target.id}, which is not a loop header")
                elif self._latches.setdefault(target.id, block) is not block:
                    fault = self._error(block.terminator, f"loop %{target.id} must have one back edge, but has more")
                    fault.note(self._latches[target.id].terminator, "another is here")
        for block in self._order:
            merge = block.merge
            if merge is not None and merge.opcode == op.LOOP_MERGE:
                self._check_continue(block, merge)

    def _check_continue(self, header: Block, merge: Instruction) -> None:
        start = self._cx.module.block(merge.operands[LoopMerge.CONTINUE_TARGET])
        latch = self._latches.get(header.id)
        if latch is None:
            self._error(merge, f"loop %{header.id} must have one back edge, but has none")
        elif not self._dominators.dominates(start, latch):
            message = (
                f"the back edge of loop %{header.id} can be reached without passing its continue target %{start.id}"
            )
            self._error(latch.terminator, message)
        elif latch is not start and not self._flow.structural_post_dominators().dominates(latch, start):
            self._error(merge, f"a path from the continue target %{start.id} avoids the back-edge block %{latch.id}")
        else:
            for target in self._flow.successors(latch):
                if target is not header and target.id != merge.operands[LoopMerge.MERGE_BLOCK]:
                    message = (
                        f"a back-edge block may branch only to its loop's header or merge block, found %{target.id}"
                    )
                    self._error(latch.terminator, message)

    def check_selections_are_declared(self) -> None:
        """A branch needs no merge instruction if it has only one way on, the others being exits."""
        known: set[int] = set()
        for block in self._order:
            branch, merge = block.terminator, block.merge
            is_selection = merge is not None and merge.opcode == op.SELECTION_MERGE
            if merge is not None:
                known.add(merge.operands[SelectionMerge.MERGE_BLOCK])
                if not is_selection:
                    known.add(merge.operands[LoopMerge.CONTINUE_TARGET])
            if branch.opcode == op.BRANCH_CONDITIONAL:
                first, second = branch.operands[1], branch.operands[2]
                if not is_selection and first != second and first not in known and second not in known:
                    self._error(
                        branch, "this branch needs an OpSelectionMerge, since neither target leaves a construct"
                    )
                known.add(first)
                known.add(second)
            elif branch.opcode == op.SWITCH:
                if merge is None:
                    self._error(branch, "OpSwitch needs an OpSelectionMerge")
                known.update(branch.targets())

    def _around(self, block: Block) -> Construct:
        """The construct that a branch to this block must be in: its innermost, unless it is the header of that."""
        construct = self._flow.constructs().innermost(block)
        parent = construct.parent
        return parent if construct.header is block and construct.kind != CONTINUE and parent is not None else construct

    def check_branches(self) -> None:
        constructs = self._flow.constructs()
        for block in self._order:
            around = self._around(block)
            if around.kind == SWITCH:
                dominator = self._dominators.parent(block)
                is_start = dominator is None or dominator is around.header
                self._cases[block.id] = block if dominator is None or is_start else self._cases[dominator.id]
        for block in self._order:
            construct = constructs.innermost(block)
            for target in self._flow.successors(block):
                if self._latches.get(target.id) is block:
                    self._check_back_edge(block, construct, target)
                elif not _is_exit(construct, target.id):
                    if self._around(target) is not construct:
                        self._report_stray(block, construct, target)
                    elif construct.kind == SWITCH and block is not construct.header:
                        self._follow_case(block, construct, target)

    def _check_back_edge(self, latch: Block, construct: Construct, header: Block) -> None:
        loop = construct.parent if construct.kind == CONTINUE else construct
        if loop is None or loop.header is not header:
            self._report_stray(latch, construct, header)

    def _report_stray(self, block: Block, construct: Construct, target: Block) -> None:
        entered = self._around(target)
        if entered.depth >= construct.depth:
            where = f"the {_KINDS[entered.kind]} that starts at %{entered.header.id}"
            self._error(block.terminator, f"the branch to %{target.id} enters {where} from outside")
            return
        exits = [construct.merge_id]
        for outer in (construct.breakable, construct.loop):
            if outer is not None:
                exits += [outer.merge_id, NO_ID if construct.kind == CONTINUE else outer.continue_id]
        allowed = ", ".join(f"%{label}" for label in dict.fromkeys(exits) if label)
        where = f"the {_KINDS[construct.kind]} that starts at %{construct.header.id}"
        self._error(block.terminator, f"the branch to %{target.id} leaves {where}, whose only exits are {allowed}")

    def _follow_case(self, block: Block, switch: Construct, target: Block) -> None:
        case = self._cases[block.id]
        if self._cases[target.id] is case:
            return
        if not self._is_case_of(switch, target):
            message = f"case %{case.id} branches to %{target.id}, which is neither in it, another case, nor an exit"
            self._error(block.terminator, message)
        elif self._falls_to.setdefault(case.id, target.id) != target.id:
            message = f"case %{case.id} falls through to both %{self._falls_to[case.id]} and %{target.id}"
            self._error(block.terminator, message)

    def _is_case_of(self, switch: Construct, block: Block) -> bool:
        return switch.header in self._flow.predecessors(block)

    def check_constructs(self) -> None:
        limit = self._cx.options.max_control_flow_nesting_depth
        depths: dict[Construct | None, int] = {}
        for construct in self._flow.constructs().all:
            depth = depths[construct] = depths.get(construct.parent, 0) + int(construct.kind != CONTINUE)
            has_body = any(target.id != construct.merge_id for target in self._flow.successors(construct.header))
            if depth == limit + 1 and construct.kind != CONTINUE and has_body:
                self._cx.error("limit", construct.header.body_end, f"control flow may be nested at most {limit} deep")
            if construct.kind == SWITCH and self._falls_to:
                self._check_order_of_cases(construct.header.terminator)

    def _check_order_of_cases(self, switch: Instruction) -> None:
        labels = switch.targets()
        default, cases = labels[0], labels[1:]
        sources: dict[int, int] = {}
        for label in dict.fromkeys(labels):
            following = self._falls_to.get(label, NO_ID)
            if following and sources.setdefault(following, label) != label:
                self._error(switch, f"cases %{sources[following]} and %{label} both fall through to %{following}")
                return
        is_default_listed = default in cases
        for position, label in enumerate(cases):
            listed_next = cases[position + 1] if position + 1 < len(cases) else NO_ID
            following = self._falls_to.get(label, NO_ID)
            if following == default and not is_default_listed:  # The default has no place in the list.
                following = self._falls_to.get(default, NO_ID)
            if following and listed_next not in (following, label):
                self._error(switch, f"case %{label} falls through to %{following}, so it must be listed just before it")
                return


def _is_exit(construct: Construct, label: int) -> bool:
    """Whether a branch from directly inside the construct is a merge, a break or a continue."""
    if label == construct.merge_id:
        return True
    breakable, loop = construct.breakable, construct.loop
    if breakable is not None and label == breakable.merge_id:
        return True
    return loop is not None and label in (loop.merge_id, loop.continue_id)

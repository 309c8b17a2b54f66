"""Make branches on constants unconditional, and remove the blocks and constructs that this leaves idle.

    OpSelectionMerge %m None; OpBranchConditional %true %a %b    =>    OpBranch %a

A construct is idle if its header has only one way to go, or for a loop if it never repeats. It stays only while
nested code needs it as something to break from. If its breaks all follow from one branch, that becomes the header.
"""

from __future__ import annotations

from typing import final

from spirvane.analysis.blocks import is_structured, needed_blocks, target_for
from spirvane.analysis.constructs import CONTINUE, LOOP, SELECTION, Construct
from spirvane.analysis.flow import control_flow
from spirvane.edit.blocks import branch_to
from spirvane.edit.builder import Builder
from spirvane.edit.pruning import prune_blocks, remove_trivial_phis, sort_blocks
from spirvane.grammar import op
from spirvane.grammar.operands import Branch, BranchConditional, SelectionMerge, Switch
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module


def remove_dead_branches(module: Module, functions: list[Function]) -> bool:
    structured = is_structured(module)
    changes = [remove_dead_branches_of(module, function, structured) for function in functions]
    return any(changes)


def remove_dead_branches_of(module: Module, function: Function, structured: bool) -> bool:
    flow = control_flow(module, function)
    decided = [block for block in flow.blocks if _taken_target(module, block.terminator)]
    if not decided and len(flow.order()) == len(flow.blocks):  # Shortcut: nothing to fold or to prune.
        return False
    changed = prune_blocks(module, function)
    folder = _Folder(module, function, structured)
    folder.fold([block for block in function.blocks() if _taken_target(module, block.terminator)])
    if structured:
        folder.dissolve_constructs()
    if folder.changed:
        if not prune_blocks(module, function):
            sort_blocks(module, function)
        remove_trivial_phis(module, folder.phis)
    return changed or folder.changed


def _taken_target(module: Module, terminator: Instruction) -> int:
    """The only label that a conditional branch or a switch can go to, or NO_ID."""
    if terminator.opcode not in (op.BRANCH_CONDITIONAL, op.SWITCH):
        return NO_ID
    operands = terminator.operands
    bits = module.constants.bits(operands[BranchConditional.CONDITION])
    if bits != NOT_CONSTANT:
        return target_for(module, terminator, bits)
    first = operands[BranchConditional.TRUE_LABEL]  # Or a switch's default.
    for at in range(BranchConditional.TRUE_LABEL + 1, len(operands)):
        if operands[at] != first and terminator.is_id(at):
            return NO_ID
    return first


@final
class _Folder:
    def __init__(self, module: Module, function: Function, structured: bool) -> None:
        self._module = module
        self._function = function
        self._structured = structured
        self._flow = control_flow(module, function)
        self.changed = False
        self.phis: list[Instruction] = []
        self._folded: dict[Block, bool] = {}  # Selection headers, and whether each was a bare switch already.
        self._last_laps: dict[int, Block] = {}  # By loop header: the block whose back edge is never taken.
        self._needed: list[bool] = []
        self._positions: dict[Block, int] = {}
        self._dissolved: set[Construct] = set()

    def fold(self, blocks: list[Block]) -> None:
        """A selection's header keeps its merge instruction for now, before a plain branch."""
        for block in blocks:
            terminator = block.terminator
            taken = _taken_target(self._module, terminator)
            if self._structured and not self._may_fold(block, taken):
                continue
            merge = block.merge
            is_bare = terminator.opcode == op.SWITCH and len(terminator.operands) == Switch.TARGETS
            self.phis += branch_to(self._module, block, taken)
            # Implied: nothing looks up a loop's header, which fails `merge.opcode`.
            if merge is not None and merge.opcode == op.SELECTION_MERGE and self._structured:
                self._folded[block] = is_bare
            elif merge is not None and merge.opcode == op.SELECTION_MERGE:
                self._module.erase(merge)
            self.changed = self.changed or not (is_bare and block in self._folded)

    def _may_fold(self, block: Block, taken: int) -> bool:
        flow = self._flow
        for target in flow.successors(block):
            if target.id != taken and target.is_loop_header and flow.structural_dominators().dominates(target, block):
                self._last_laps[target.id] = block  # A loop keeps its back edge for as long as it is one.
                return False
            is_switch = block.terminator.opcode == op.SWITCH
            if is_switch and target.id != block.body_end.operands[SelectionMerge.MERGE_BLOCK]:
                for source in flow.predecessors(target):
                    falls_through = source is not block and not flow.structural_dominators().dominates(target, source)
                    if falls_through and source.terminator.opcode != op.BRANCH:
                        return False  # Only a case may be the target of that branch.
        return True

    def dissolve_constructs(self) -> None:
        module = self._module
        flow = self._flow = control_flow(module, self._function)
        self._needed = needed_blocks(module, flow)
        self._positions = {block: position for position, block in enumerate(flow.structural_order())}
        for construct in reversed(flow.constructs().all):
            header = construct.header
            # Shortcut: what is not `_needed` is pruned anyway.
            if construct.kind == CONTINUE or not self._needed[header.number]:
                continue
            if construct.kind == LOOP:
                self._dissolve_loop(construct)
            elif header in self._folded and not self._dissolve(construct):
                target = header.terminator.operands[Branch.TARGET_LABEL]
                module.rewrite(header.terminator, op.SWITCH, [module.constants.uint(0), target])

    def _dissolve_loop(self, loop: Construct) -> None:
        module, header = self._module, loop.header
        target, latch = module.block(loop.continue_id), self._last_laps.get(header.id)
        if not self._needed[target.number]:
            self._dissolve(loop)
            return
        sources = [] if target is header else self._sources(target)
        # Implied: `len(sources) > 1` takes a selection, which puts one of them at another level.
        if latch is None or len(sources) > 1 or any(self._level(source) is not loop for source in sources):
            return
        if not all(set(source.terminator.targets()) <= {target.id, loop.merge_id} for source in sources):
            return
        # With the back edge gone, the latch is one more break, and not a conditional one.
        if self._dissolve(loop, latch):
            self.phis += branch_to(module, latch, loop.merge_id)

    def _dissolve(self, construct: Construct, latch: Block | None = None) -> bool:
        """Remove the construct's merge instruction, or move it to the first branch that may leave early."""
        module, header = self._module, construct.header
        exits = self._sources(module.block(construct.merge_id))
        exits.sort(key=lambda block: self._positions[block])
        inner = self._level(exits[0]) if exits else construct
        if inner is not construct and not self._can_stretch(inner, construct):
            return False
        for block in exits:
            level = self._level(block)
            if level is not construct and level is not inner:
                return False
        module.erase(header.body_end)
        if inner is not construct:
            module.set_operand(inner.header.body_end, SelectionMerge.MERGE_BLOCK, construct.merge_id)
        elif exits and exits[0] is not latch and exits[0].terminator.opcode != op.BRANCH:
            Builder.before(module, exits[0].terminator).statement(op.SELECTION_MERGE, [construct.merge_id, 0])
        else:
            self._dissolved.add(construct)
        self.changed = True
        return True

    def _can_stretch(self, inner: Construct, outer: Construct) -> bool:
        """Whether an `if` that breaks from `outer` can take in all that follows it as part of its other arm."""
        merge = inner.header.merge
        # Implied: `inner.parent is None` for none. Of any other `inner.kind`, only a switch can break so far.
        if inner.kind != SELECTION or inner.parent is None or self._surviving(inner.parent) is not outer:
            return False
        if (
            merge is None
            # Implied: once it is stretched, its parent survives, and so is met before any other construct.
            or merge.operands[SelectionMerge.MERGE_BLOCK] != inner.merge_id
            or inner.header.terminator.opcode == op.SWITCH
        ):
            return False
        sources = self._sources(self._module.block(inner.merge_id))
        return len(sources) < 2 and all(one is inner.header or one.terminator.opcode == op.BRANCH for one in sources)

    def _sources(self, block: Block) -> list[Block]:
        """The predecessors that stay, back edges aside."""
        tree = self._flow.structural_dominators()
        sources = self._flow.predecessors(block)
        return [source for source in sources if self._needed[source.number] and not tree.dominates(block, source)]

    def _level(self, block: Block) -> Construct:
        return self._surviving(self._flow.constructs().innermost(block))

    def _surviving(self, construct: Construct) -> Construct:
        while construct.parent is not None and (construct in self._dissolved or construct.kind == CONTINUE):
            construct = construct.parent
        return construct

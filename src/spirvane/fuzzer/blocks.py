"""Cut blocks and build control flow. Between any two of these edits, every block has its terminator."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.debug import debug_number
from spirvane.analysis.flow import control_flow
from spirvane.edit.blocks import add_phi, copy_blocks, split_block
from spirvane.edit.functions import add_function
from spirvane.fuzzer.chooser import Chooser, require
from spirvane.fuzzer.code import Code
from spirvane.fuzzer.context import Context
from spirvane.fuzzer.dominance import may_be_under
from spirvane.grammar import op
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.operands import Branch, LoopMerge, Phi
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.types import Type

_DEEPEST: Final = 980  # Constructs may nest 1,023 deep, and inlining adds several levels at once.


def can_nest(cx: Context, function: Function) -> bool:
    if function.block_limit < _DEEPEST or not cx.is_shader:
        return True
    # Measuring is slow, and each new level takes a new label or merge. So wait until those may have used up the room.
    made = sum([len(cx.with_opcode(opcode)) for opcode in (op.LABEL, op.SELECTION_MERGE, op.LOOP_MERGE)])
    if made >= cx.next_depth_checks.get(function, 0):
        constructs = control_flow(cx.module, function).constructs().all
        room = _DEEPEST - max([construct.depth for construct in constructs], default=0)
        if room <= 0:
            return False
        cx.next_depth_checks[function] = made + room
    return True


def can_cut(cx: Context, place: Instruction) -> bool:
    """Whether the place and all after it could be in another block, with new constructs before it."""
    if place.block.is_loop_header:  # Back edges must still arrive at the OpLoopMerge.
        return False
    return not is_straddled(cx, place) and can_nest(cx, place.block.function)


def is_straddled(cx: Context, place: Instruction) -> bool:
    """Whether something from the place on must share a block with what comes before."""
    module, block = cx.module, place.block
    earlier = place.previous if cx.with_opcode(op.SAMPLED_IMAGE) else None
    while earlier is not None:
        if earlier.opcode == op.SAMPLED_IMAGE:
            for user in module.users(earlier.result_id):
                if user.parent is block and not block.precedes(user, place):
                    return True
        earlier = earlier.previous
    later: Instruction | None = place if block.previous_block is None else None
    while later is not None:
        if debug_number(module, later) == ShaderDebugInfo.DEBUG_FUNCTION_DEFINITION:
            return True
        later = later.next
    return False


def cutting_place(chooser: Chooser) -> Instruction:
    place = chooser.place()
    require(can_cut(chooser.cx, place))
    return place


def end_block(cx: Context, block: Block, opcode: int, operands: list[int]) -> Instruction:
    return cx.track(cx.module.append(block, cx.module.create(opcode, NO_ID, operands)))


def cut(cx: Context, place: Instruction) -> Block:
    """Move the place and all after it to a new block, which the old one branches to. Returns the old one."""
    head = place.block
    tail = split_block(cx.module, place)
    cx.track(tail.label)
    cx.facts.inherit(head.id, tail.id)
    end_block(cx, head, op.BRANCH, [tail.id])
    return head


def empty_block(cx: Context, after: Block) -> Block:
    """A block without even a terminator, which is dead if `after` is."""
    block = cx.module.add_block(after.function, after)
    cx.track(block.label)
    if after.id in cx.facts.dead:
        cx.facts.dead.add(block.id)
    return block


def new_block(cx: Context, after: Block, target: Block) -> Block:
    block = empty_block(cx, after)
    end_block(cx, block, op.BRANCH, [target.id])
    return block


def open_selection(cx: Context, header: Block, merge: Block, opcode: int, operands: list[int]) -> None:
    """Turn the header's OpBranch into an OpBranchConditional or OpSwitch."""
    Code(cx, header.terminator).statement(op.SELECTION_MERGE, [merge.id, 0])
    cx.rewrite(header.terminator, opcode, operands)


def new_phi(cx: Context, block: Block, plain: Type, operands: list[int]) -> int:
    return cx.track(add_phi(cx.module, block, plain.id, operands)).result_id


def new_function(cx: Context, result: Type, parameters: list[Type], like: Function | None) -> Function:
    """A function with an entry block that is still empty. It counts as donated if `like` does."""
    function = add_function(cx.module, result, parameters)
    for made in [function.definition, *function.parameters(), cx.module.add_block(function, None).label]:
        cx.track(made)
    if like is not None and like.id in cx.facts.donated:
        cx.facts.donated.add(function.id)
    return function


@final
class Diamond:
    """`if (condition) {} else {}`, put before a place."""

    def __init__(self, cx: Context, place: Instruction, condition: int) -> None:
        self.header = cut(cx, place)
        self.merge = place.block
        self.then = new_block(cx, self.header, self.merge)
        self.otherwise = new_block(cx, self.then, self.merge)
        open_selection(cx, self.header, self.merge, op.BRANCH_CONDITIONAL, [condition, self.then.id, self.otherwise.id])

    def incoming(self, if_true: int, if_false: int) -> list[int]:
        return [if_true, self.then.id, if_false, self.otherwise.id]


@final
class CountedLoop:
    """`for (counter = 0; counter < trips; counter++) {}`, put before a place. `trips` is a 32-bit unsigned id."""

    def __init__(self, cx: Context, place: Instruction, trips: int) -> None:
        module = cx.module
        self._cx = cx
        self._before = cut(cx, place)
        self._header = empty_block(cx, self._before)
        self._latch = new_block(cx, self._header, self._header)
        self.body = new_block(cx, self._header, self._latch)
        module.set_operand(self._before.terminator, Branch.TARGET_LABEL, self._header.id)
        branch = end_block(cx, self._header, op.BRANCH, [self.body.id])
        self.counter = self.carry(module.constants.uint(0))
        test = Code(cx, branch)
        goes_on = test.test(op.U_LESS_THAN, [self.counter, trips])
        test.statement(op.LOOP_MERGE, [place.block.id, self._latch.id, 0])
        cx.rewrite(branch, op.BRANCH_CONDITIONAL, [goes_on, self.body.id, place.block.id])
        increment = Code(cx, self._latch.terminator).like(op.I_ADD, [self.counter, module.constants.uint(1)])
        self.update(self.counter, increment)

    def carry(self, initial: int) -> int:
        """A variable of the loop, as a phi. After the loop it has its final value."""
        incoming = [initial, self._before.id, initial, self._latch.id]
        return new_phi(self._cx, self._header, self._cx.module.type_of(initial), incoming)

    def update(self, carried: int, following: int) -> None:
        self._cx.module.set_operand(
            self._cx.module.definition(carried), Phi.VARIABLE + 2, following
        )  # Its second pair.


def is_in_continue(cx: Context, block: Block) -> bool:
    """Whether the block is in a continue construct, which only its back edge may leave."""
    if not cx.is_shader:
        return False
    if not block.is_loop_header and not may_be_under(cx.module, block, cx.facts.unreachable, op.LOOP_MERGE):
        return False
    construct = control_flow(cx.module, block.function).constructs().innermost(block)
    loop = construct.loop
    while loop is not None and loop.continue_id != loop.header.id:
        loop = None if loop.parent is None else loop.parent.loop
    return construct.in_continue or loop is not None


def can_empty_header(header: Block) -> bool:
    """Whether a loop header's branch could stand in a block of its own, without a merge instruction."""
    exits, targets = header.body_end.operands[: LoopMerge.LOOP_CONTROL], header.terminator.targets()
    if exits[1] == header.id:
        return header.id in targets
    return len(targets) == 1 or targets[0] in exits or targets[1] in exits


def empty_header(cx: Context, header: Block) -> Block:
    """Leave a loop header only its phis and its OpLoopMerge, and return the block that has the rest."""
    module, merge = cx.module, header.body_end
    start = header.terminator if header.body_start is merge else header.body_start
    cut(cx, start)
    module.insert_before(header.terminator, merge)
    if merge.operands[LoopMerge.CONTINUE_TARGET] == header.id:
        module.set_operand(merge, LoopMerge.CONTINUE_TARGET, start.block.id)
    return start.block


def duplicate_blocks(cx: Context, blocks: list[Block], after: Block, renamed: dict[int, int]) -> list[Block]:
    """As `copy_blocks`, with their facts. Debug instructions describe the original alone, and so are left out."""
    copies = copy_blocks(cx.module, blocks, after, renamed, False)
    is_dead = after.id in cx.facts.dead and after.function is not blocks[0].function
    for copy in copies:
        cx.track(copy.label)
        if is_dead:
            cx.facts.dead.add(copy.id)
    for at, block in enumerate(blocks):
        for made in copies[at].instructions():
            cx.track(made)
        for original in [block.label, *block.instructions()]:
            if original.result_id in renamed:
                cx.facts.inherit(original.result_id, renamed[original.result_id])
    return copies

"""Stretches of code with one way in and one way out, which can be wrapped, copied or moved as a whole."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.blocks import entrances
from spirvane.fuzzer.blocks import can_cut, cut
from spirvane.fuzzer.chooser import Chooser, require
from spirvane.fuzzer.context import Context
from spirvane.grammar import op
from spirvane.grammar.operands import Branch, LoopMerge, SelectionMerge
from spirvane.ir.code import NO_INSTRUCTION, Block, Instruction
from spirvane.ir.uses import Use

_LONGEST: Final = 16  # In instructions at the region's own level of nesting.
MOST_BLOCKS: Final = 24
MOST_INSTRUCTIONS: Final = 250


def next_at_level(cx: Context, instruction: Instruction) -> Instruction:
    """The place that follows, stepping over whole constructs. NO_INSTRUCTION if this level ends."""
    module = cx.module
    if instruction.opcode == op.BRANCH:
        block = module.block(instruction.operands[Branch.TARGET_LABEL])
        merge = block.merge
        if merge is not None and merge.opcode == op.LOOP_MERGE:
            block = module.block(merge.operands[LoopMerge.MERGE_BLOCK])
        elif len(entrances(module, block)) > 1:
            return NO_INSTRUCTION
        return block.body_start
    if instruction.opcode == op.SELECTION_MERGE:
        return module.block(instruction.operands[SelectionMerge.MERGE_BLOCK]).body_start
    following = instruction.next
    return NO_INSTRUCTION if following is None else following


@final
class Region:
    """From `start` up to but not including `end`. Returns and kills inside it are not ways out."""

    def __init__(self, chooser: Chooser) -> None:
        """Choose one, without changing anything."""
        cx = self._cx = chooser.cx
        self.start = self.end = chooser.place("start")
        for _ in range(chooser.number("length", _LONGEST) + 1):
            following = next_at_level(cx, self.end)
            if not cx.is_place(following) or following.block.is_loop_header:
                break
            self.end = following
        require(self.end is not self.start and can_cut(cx, self.start) and can_cut(cx, self.end))
        self._between = self._find_blocks_between()
        self.instructions = self._list_instructions()
        require(len(self.instructions) <= MOST_INSTRUCTIONS)
        self._members = set(self.instructions)
        for block in [*self._between, self.end.block] if self.end.block is not self.start.block else []:
            require(all(user in self._members for user in entrances(cx.module, block)))

    def _find_blocks_between(self) -> list[Block]:
        """In layout order."""
        first, last = self.start.block, self.end.block
        found: set[Block] = set()
        pending = [] if first is last else [first]
        while pending:
            block = pending.pop()
            merge = block.merge
            for label in block.terminator.targets() + ([] if merge is None else merge.ids()):
                target = self._cx.module.block(label)
                if target is not last and target not in found:
                    require(target is not first and len(found) < MOST_BLOCKS)
                    require(label not in self._cx.facts.unreachable)
                    found.add(target)
                    pending.append(target)
        ordered: list[Block] = []
        following = first.next_block
        while len(ordered) < len(found):
            require(following is not None and following is not last)
            assert following is not None
            if following in found:
                ordered.append(following)
            following = following.next_block
        return ordered

    def _list_instructions(self) -> list[Instruction]:
        found = []
        instruction: Instruction | None = self.start
        while instruction is not None and instruction is not self.end:
            found.append(instruction)
            instruction = instruction.next
        if instruction is None:
            for block in self._between:
                found += block.instructions()
            instruction = self.end.block.first
            while instruction is not None and instruction is not self.end:
                found.append(instruction)
                instruction = instruction.next
        return found

    def inputs(self) -> list[int]:
        """The function's own values that the region reads but does not define."""
        found: dict[int, None] = {}
        for instruction in self.instructions:
            for used in instruction.ids():
                definition = self._cx.module.definition(used)
                is_value = definition.opcode not in (op.LABEL, op.FUNCTION)
                if is_value and definition.owner is not None and definition not in self._members:
                    found[used] = None
        return list(found)

    def outputs(self) -> list[int]:
        """The values that are used after it. Declines unless a phi or a return could pass them all on."""
        found = []
        for instruction in self.instructions:
            value = instruction.result_id
            if value and self.uses_outside(value):
                require(self._cx.sort_of(value) != 0 and self._cx.has_only_reachable_users(value))
                found.append(value)
        return found

    def uses_outside(self, value: int) -> list[Use]:
        return [use for use in self._cx.module.uses(value) if use.user not in self._members]

    def isolate(self) -> tuple[Block, list[Block], Block]:
        """Give the region blocks of its own, and return the block before, those, and the block after."""
        before = cut(self._cx, self.start)
        last = cut(self._cx, self.end)
        first = self.start.block
        return before, [first] if first is last else [first, *self._between, last], self.end.block

"""The order and depth in which to show a function's blocks. The function need not be valid."""

from __future__ import annotations

from typing import final

from spirvane.grammar import op
from spirvane.grammar.operands import LoopMerge, SelectionMerge
from spirvane.ir.code import Instruction


@final
class ShownBlock:
    def __init__(self, label: Instruction) -> None:
        self.id = label.result_id
        self.instructions = [label]
        self.depth = -1  # Until a block that leads to it says.
        self.is_seen = False
        self.successors: list[tuple[int, int]] = []  # Each label, and how much deeper it is.

    def add(self, instruction: Instruction) -> None:
        previous = self.instructions[-1]
        self.instructions.append(instruction)
        if instruction.opcode in (op.SELECTION_MERGE, op.LOOP_MERGE):
            self.successors.append((instruction.operands[SelectionMerge.MERGE_BLOCK], 0))
        if instruction.opcode == op.LOOP_MERGE:
            self.successors.append((instruction.operands[LoopMerge.CONTINUE_TARGET], 1))
        step = 0 if instruction.opcode == op.BRANCH and previous.opcode != op.LOOP_MERGE else 2
        self.successors += [(target, step) for target in reversed(instruction.targets())]


def split_blocks(instructions: list[Instruction]) -> list[ShownBlock]:
    """The first instruction must be a label."""
    blocks: list[ShownBlock] = []
    for instruction in instructions:
        if instruction.opcode == op.LABEL:
            blocks.append(ShownBlock(instruction))
        else:
            blocks[-1].add(instruction)
    return blocks


def nest(blocks: list[ShownBlock]) -> list[ShownBlock]:
    """Set each block's depth. Returns them as source code would have them, and the unreachable ones last."""
    by_label = {block.id: block for block in blocks}
    blocks[0].depth = 0
    finished: list[ShownBlock] = []
    stack = [(blocks[0].id, False)]
    while stack:
        label, is_finished = stack.pop()
        block = by_label[label]
        if is_finished:
            finished.append(block)
        elif not block.is_seen:
            block.is_seen = True
            stack.append((label, True))
            for successor, step in block.successors:
                if successor in by_label and by_label[successor].depth < 0:
                    by_label[successor].depth = block.depth + step
            stack += [(successor, False) for successor, _ in reversed(block.successors) if successor in by_label]
    return finished[::-1] + [block for block in blocks if not block.is_seen]

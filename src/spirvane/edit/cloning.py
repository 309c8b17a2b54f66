"""Copy an instruction."""

from __future__ import annotations

from spirvane.ir.code import Instruction


def clone(original: Instruction, renamed: dict[int, int]) -> Instruction:
    """A copy that is not yet placed, with its ids mapped. `renamed` should hold its result id."""
    operands = original.operands.copy()
    for index, word in enumerate(operands):
        if original.is_id(index):
            operands[index] = renamed.get(word, word)
    type_id = renamed.get(original.type_id, original.type_id)
    result_id = renamed.get(original.result_id, original.result_id)
    copy = Instruction(original.info, type_id, result_id, operands, original.kinds)
    copy.location = original.location
    return copy

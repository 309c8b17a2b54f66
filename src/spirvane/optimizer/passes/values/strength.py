"""Multiply, and divide unsigned integers, by powers of two with shifts and masks."""

from __future__ import annotations

from typing import Final

from spirvane.edit.annotations import undecorate
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.simplify.folding import splat_bits

_SIDES: Final = {op.I_MUL: 2, op.U_DIV: 1, op.U_MOD: 1}  # On how many the power of two may be.


def reduce_strength(module: Module, functions: list[Function]) -> bool:
    changed = False
    for function in functions:
        for instruction in function.code():
            for side in range(_SIDES.get(instruction.opcode, 0)):
                if _reduce(module, instruction, 1 - side):
                    changed = True
                    break
    return changed


def _reduce(module: Module, instruction: Instruction, side: int) -> bool:
    power = splat_bits(module, instruction.operands[side])
    if power < 2 or power & (power - 1):
        return False
    if instruction.opcode == op.U_MOD:
        opcode, bits = op.BITWISE_AND, power - 1
    else:
        opcode = op.SHIFT_LEFT_LOGICAL if instruction.opcode == op.I_MUL else op.SHIFT_RIGHT_LOGICAL
        bits = power.bit_length() - 1
    undecorate(module, instruction.result_id, Decoration.NO_SIGNED_WRAP)  # The factor may have been negative.
    constant = module.constants.splat(module.types.get(instruction.type_id), bits)
    module.rewrite(instruction, opcode, [instruction.operands[1 - side], constant])
    return True

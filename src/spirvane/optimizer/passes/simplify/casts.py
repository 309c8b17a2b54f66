"""Do without casts between signed and unsigned, where an operation takes or gives either.

    OpBitcast %int (OpIAdd %uint (OpBitcast %uint %i) %u)    =>    OpIAdd %int %i %u

Keeps the CFG.
"""

from __future__ import annotations

from spirvane.grammar import op
from spirvane.grammar.operands import Bitcast
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.simplify.simplifier import erase_unused


def remove_sign_casts(module: Module, functions: list[Function]) -> bool:
    dropped: list[Instruction] = []
    for function in functions:
        for instruction in function.code():
            if instruction.opcode == op.BITCAST or _takes_either(instruction.opcode):
                dropped += _drop_casts(module, instruction)
    changed = bool(dropped)
    erase_unused(module, dropped)
    return changed


def _gives_either(opcode: int) -> bool:
    return opcode in (
        op.I_ADD, op.I_SUB, op.I_MUL, op.S_NEGATE, op.NOT, op.BITWISE_AND, op.BITWISE_OR, op.BITWISE_XOR,
        op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL, op.SHIFT_RIGHT_ARITHMETIC,
    )  # fmt: skip


def _takes_either(opcode: int) -> bool:
    return _gives_either(opcode) or opcode in (
        op.I_EQUAL, op.I_NOT_EQUAL, op.U_LESS_THAN, op.U_LESS_THAN_EQUAL, op.U_GREATER_THAN, op.U_GREATER_THAN_EQUAL,
        op.S_LESS_THAN, op.S_LESS_THAN_EQUAL, op.S_GREATER_THAN, op.S_GREATER_THAN_EQUAL, op.CONVERT_S_TO_F,
        op.CONVERT_U_TO_F, op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN,
    )  # fmt: skip


def _only_changes_sign(module: Module, cast: Instruction) -> bool:
    """Under RelaxedPrecision, the sign says which 16 bits suffice."""
    if cast.opcode != op.BITCAST or module.annotations.is_decorated(cast.result_id):
        return False
    source = module.definition(cast.operands[Bitcast.OPERAND])
    before, after = module.types.get(source.type_id), module.types.get(cast.type_id)
    return before.scalar.is_int and after.scalar.is_int and before.width == after.width


def _drop_casts(module: Module, instruction: Instruction) -> list[Instruction]:
    """Returns what it no longer uses."""
    dropped = []
    if instruction.opcode == op.BITCAST:
        source = module.definition(instruction.operands[Bitcast.OPERAND])
        is_own = source.parent is instruction.parent and module.use_count(source.result_id) == 1
        is_plain = _gives_either(source.opcode) and not module.annotations.is_decorated(source.result_id)
        if is_own and is_plain and _only_changes_sign(module, instruction):
            module.rewrite(instruction, source.opcode, source.operands.copy())
            dropped.append(source)
    elif not module.annotations.is_decorated(instruction.result_id):
        for at, operand in enumerate(instruction.operands):
            cast = module.definition(operand)
            if _only_changes_sign(module, cast):
                module.set_operand(instruction, at, cast.operands[Bitcast.OPERAND])
                dropped.append(cast)
    return dropped

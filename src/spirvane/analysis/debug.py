"""Tell debug instructions from code. They keep nothing alive, so most questions about uses leave them out."""

from __future__ import annotations

from typing import Final

from spirvane.grammar.operands import ExtInst
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

NOT_DEBUG: Final = -1


def debug_number(module: Module, instruction: Instruction) -> int:
    """Which debug instruction it is, or NOT_DEBUG. All the debug sets number alike those that matter here."""
    if module.extended_set(instruction).is_debug_info:
        return instruction.operands[ExtInst.INSTRUCTION]
    return NOT_DEBUG


def is_debug(module: Module, instruction: Instruction) -> bool:
    return module.extended_set(instruction).is_debug_info


def real_users(module: Module, used: int) -> list[Instruction]:
    return [user for user in module.users(used) if not is_debug(module, user)]

"""The one way to replace a value, so that no tool has to remember what its users rely on."""

from __future__ import annotations

from spirvane.analysis.qualifiers import is_non_uniform
from spirvane.edit.non_uniform import mark_non_uniform
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.uses import Use


def replace_value(module: Module, old: Instruction, new: int) -> None:
    """Make the users of `old` read `new`, which must be equal to it and available to them, and erase it."""
    stand_for(module, old, new)
    module.erase(old)


def stand_for(module: Module, old: Instruction, new: int) -> None:
    """Likewise, but erasing `old` is left to the caller."""
    inherit(module, old, new)
    module.replace_uses(old.result_id, new)


def replace_use(module: Module, user: Instruction, index: int, new: int) -> None:
    """Likewise for one operand."""
    if is_non_uniform(module, user.operands[index]):
        mark_non_uniform(module, module.definition(new))
    module.set_operand(user, index, new)


def redirect(module: Module, uses: list[Use], new: int) -> None:
    """Likewise for some of the uses."""
    for use in uses:
        replace_use(module, use.user, use.index, new)


def inherit(module: Module, old: Instruction, new: int) -> None:
    """Give a value what it needs to stand for another."""
    if is_non_uniform(module, old.result_id):
        mark_non_uniform(module, module.definition(new))

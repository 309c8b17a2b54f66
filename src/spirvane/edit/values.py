"""The one way to replace a value, so that no pass has to remember what its users rely on."""

from __future__ import annotations

from spirvane.analysis.qualifiers import is_non_uniform
from spirvane.edit.non_uniform import mark_non_uniform
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


def replace_value(module: Module, old: Instruction, new: int) -> None:
    """Make the users of `old` read `new`, which must be equal to it and available to them, and erase it."""
    inherit(module, old, new)
    module.replace_uses(old.result_id, new)
    module.erase(old)


def inherit(module: Module, old: Instruction, new: int) -> None:
    """Give a value what it needs to stand for another."""
    if is_non_uniform(module, old.result_id):
        mark_non_uniform(module, module.definition(new))

"""What a value's decorations say of it: whether it differs between invocations, and how precise it is."""

from __future__ import annotations

from spirvane.analysis.capabilities import has_capability
from spirvane.grammar.enums import Capability, Decoration
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


def is_non_uniform(module: Module, value: int) -> bool:
    return module.annotations.has(value, Decoration.NON_UNIFORM)


def may_have_non_uniform(module: Module) -> bool:
    return has_capability(module, Capability.SHADER_NON_UNIFORM)  # Shortcut: the decoration needs it.


def is_relaxed(module: Module, value: Instruction) -> bool:
    return module.annotations.has(value.result_id, Decoration.RELAXED_PRECISION)


def is_as_precise(module: Module, one: Instruction, other: Instruction) -> bool:
    """Whether `one` may do the work of `other`. Under RelaxedPrecision it may compute with only 16 bits."""
    return not is_relaxed(module, one) or is_relaxed(module, other)


def has_same_decorations(module: Module, one: Instruction, other: Instruction) -> bool:
    ours, theirs = module.annotations.decorations(one.result_id), module.annotations.decorations(other.result_id)
    if len(ours) != len(theirs):
        return False
    for at, applied in enumerate(ours):
        if applied.decoration != theirs[at].decoration or applied.parameters != theirs[at].parameters:
            return False
    return True

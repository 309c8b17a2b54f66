"""What must stay although nothing in the module uses it."""

from __future__ import annotations

from spirvane.grammar.enums import Decoration, LinkageType
from spirvane.ir.code import Function
from spirvane.ir.module import Module


def is_linked(module: Module, target: int) -> bool:
    """Whether other modules may use it."""
    linkage = module.annotations.find(target, Decoration.LINKAGE_ATTRIBUTES)
    return linkage is not None and linkage.parameters[-1] != LinkageType.IMPORT


def is_pinned(module: Module, function: Function) -> bool:
    """Whether it stays even if nothing uses it. What follows its end may be about anything in it."""
    return is_linked(module, function.id) or function.trailer.first is not None

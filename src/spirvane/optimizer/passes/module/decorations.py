"""Replace decoration groups with decorations of their targets. The driver does this before any other pass."""

from __future__ import annotations

from spirvane.edit.groups import dissolve_groups
from spirvane.ir.module import Module


def flatten_decorations(module: Module) -> bool:
    return dissolve_groups(module)

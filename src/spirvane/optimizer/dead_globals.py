"""Remove functions that nothing reaches."""

from __future__ import annotations

from spirvane.ir.module import Module


def remove_dead_functions(module: Module) -> bool:
    dead = [f for f in module.functions() if not module.use_count(f.id) and not module.annotations.is_decorated(f.id)]
    for function in dead:
        module.erase_function(function)
    return bool(dead)

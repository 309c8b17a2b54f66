"""What a module may use. Declaring a capability also declares those that it implies."""

from __future__ import annotations

from spirvane.grammar import kind
from spirvane.grammar.lookup import enumeration
from spirvane.ir.module import Module


def has_capability(module: Module, capability: int) -> bool:
    """To ask about several, use `enabled_capabilities`."""
    declared = _declared(module)
    return capability in declared or capability in with_implied(declared)


def enabled_capabilities(module: Module) -> set[int]:
    return with_implied(_declared(module))


def with_implied(capabilities: list[int]) -> set[int]:
    """Any that the grammar lacks are left out."""
    enabled: set[int] = set()
    pending = capabilities.copy()
    while pending:
        capability = pending.pop()
        enumerant = enumeration(kind.CAPABILITY).find(capability)
        if capability not in enabled and enumerant is not None:
            enabled.add(capability)
            pending += enumerant.capabilities
    return enabled


def _declared(module: Module) -> list[int]:
    return [instruction.operands[-1] for instruction in module.capabilities.instructions()]

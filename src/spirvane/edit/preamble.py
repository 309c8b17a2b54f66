"""Declare the capabilities and instruction sets that new code needs."""

from __future__ import annotations

from spirvane.grammar import op
from spirvane.grammar.operands import ExtInstImport, OpCapability
from spirvane.ir.code import NO_ID
from spirvane.ir.module import Module
from spirvane.ir.strings import string_words


def require_capability(module: Module, capability: int) -> None:
    if all(declared.operands[OpCapability.CAPABILITY] != capability for declared in module.capabilities.instructions()):
        module.append(module.capabilities, module.create(op.CAPABILITY, NO_ID, [capability]))


def require_import(module: Module, name: str) -> int:
    for declared in module.imports.instructions():
        if declared.string(ExtInstImport.NAME) == name:
            return declared.result_id
    return module.append(module.imports, module.create(op.EXT_INST_IMPORT, NO_ID, string_words(name))).result_id

"""Declare the capabilities, extensions and instruction sets that new code needs."""

from __future__ import annotations

from spirvane.grammar import op
from spirvane.grammar.operands import Extension, ExtInstImport, OpCapability
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.ir.strings import string_words


def require_capability(module: Module, capability: int) -> None:
    if all(declared.operands[OpCapability.CAPABILITY] != capability for declared in module.capabilities.instructions()):
        module.append(module.capabilities, module.create(op.CAPABILITY, NO_ID, [capability]))


def require_extension(module: Module, name: str) -> bool:
    """Returns whether it was missing."""
    is_missing = not _declarations_of(module, name)
    if is_missing:
        module.append(module.extensions, module.create(op.EXTENSION, NO_ID, string_words(name)))
    return is_missing


def remove_extension(module: Module, name: str) -> bool:
    """Returns whether it was there."""
    declarations = _declarations_of(module, name)
    for declaration in declarations:
        module.erase(declaration)
    return bool(declarations)


def _declarations_of(module: Module, extension: str) -> list[Instruction]:
    return [one for one in module.extensions.instructions() if one.string(Extension.NAME) == extension]


def require_import(module: Module, name: str) -> int:
    for declared in module.imports.instructions():
        if declared.string(ExtInstImport.NAME) == name:
            return declared.result_id
    return module.append(module.imports, module.create(op.EXT_INST_IMPORT, NO_ID, string_words(name))).result_id

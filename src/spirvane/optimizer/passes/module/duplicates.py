"""Merge declarations that say the same: constants, types, decorations, capabilities, extensions and imports."""

from __future__ import annotations

from typing import Final

from spirvane.edit.duplicates import merge_declarations, merge_repeats, names_to_keep
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

_MAY_REPEAT: Final = (
    op.TYPE_STRUCT,
    op.TYPE_ARRAY,
    op.TYPE_RUNTIME_ARRAY,
    op.TYPE_POINTER,
    op.TYPE_UNTYPED_POINTER_KHR,
)


def unify_constants(module: Module) -> bool:
    """Types that must be unique go along, since their operands may be constants."""
    candidates = [
        one
        for one in module.globals.instructions()
        if (one.opcode not in _MAY_REPEAT if one.info.is_type else _is_plain_constant(module, one))
    ]
    return merge_declarations(module, candidates, {})


def remove_duplicates(module: Module) -> bool:
    changed = merge_repeats(module, [module.capabilities, module.extensions, module.imports, module.decorations])
    types = [declaration for declaration in module.globals.instructions() if declaration.info.is_type]
    return merge_declarations(module, types, names_to_keep(module)) or changed


def _is_plain_constant(module: Module, instruction: Instruction) -> bool:
    """Two specialization constants with one default can still be given different values."""
    if instruction.opcode in (op.SPEC_CONSTANT_COMPOSITE, op.SPEC_CONSTANT_OP):
        return True
    info = instruction.info
    is_built_in = module.annotations.has(instruction.result_id, Decoration.BUILT_IN)
    return info.is_constant and not info.is_spec_constant and not is_built_in

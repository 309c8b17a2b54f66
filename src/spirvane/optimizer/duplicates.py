"""Merge declarations that say the same: constants, types, decorations, capabilities, extensions and imports."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.declarations import is_continued

_MAY_REPEAT: Final = (
    op.TYPE_STRUCT,
    op.TYPE_ARRAY,
    op.TYPE_RUNTIME_ARRAY,
    op.TYPE_POINTER,
    op.TYPE_UNTYPED_POINTER_KHR,
)

Key = tuple[int, ...]


def unify_constants(module: Module) -> bool:
    return _merge_globals(module, True, False)


def remove_duplicates(module: Module) -> bool:
    changed = False
    for section in [module.capabilities, module.extensions, module.imports, module.decorations]:
        seen: dict[Key, Instruction] = {}
        for instruction in section.instructions():
            first = seen.setdefault((instruction.opcode, *instruction.operands), instruction)
            if first is not instruction:
                module.replace_and_erase(instruction, first.result_id)
                changed = True
    return _merge_globals(module, False, True) or changed


def _merge_globals(module: Module, of_constants: bool, of_aggregates: bool) -> bool:
    """One sweep will do, since operands come first. Types that must be unique are always merged."""
    declarations = module.globals.instructions()
    announced = {one.operands[0] for one in declarations if one.opcode == op.TYPE_FORWARD_POINTER}
    seen: dict[Key, Instruction] = {}
    changed = False
    for instruction in declarations:
        if instruction.info.is_type:
            is_wanted = of_aggregates or instruction.opcode not in _MAY_REPEAT
        else:
            is_wanted = of_constants and _is_plain_constant(module, instruction)
        if is_wanted and not is_continued(instruction) and instruction.result_id not in announced:
            first = seen.setdefault(_key(module, instruction), instruction)
            if first is not instruction:
                module.replace_and_erase(instruction, first.result_id)
                changed = True
    if changed and of_aggregates:
        for copy in module.find_all(op.COPY_LOGICAL):  # Which may only convert between different types.
            if module.definition(copy.operands[0]).type_id == copy.type_id:
                module.rewrite(copy, op.COPY_OBJECT, copy.operands)
    return changed


def _is_plain_constant(module: Module, instruction: Instruction) -> bool:
    """Two specialization constants with one default can still be given different values."""
    if instruction.opcode in (op.SPEC_CONSTANT_COMPOSITE, op.SPEC_CONSTANT_OP):
        return True
    info = instruction.info
    is_built_in = module.annotations.has(instruction.result_id, Decoration.BUILT_IN)
    return info.is_constant and not info.is_spec_constant and not is_built_in


def _key(module: Module, instruction: Instruction) -> Key:
    key = [instruction.opcode, instruction.type_id, len(instruction.operands), *instruction.operands]
    annotations, target = module.annotations, instruction.result_id
    if annotations.is_decorated(target):
        decorations = annotations.decorations(target) + annotations.member_decorations(target)
        for words in sorted([[one.member, one.decoration, *one.parameters] for one in decorations]):
            key += [len(words), *words]
    return tuple(key)

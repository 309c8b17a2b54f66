"""Add, remove and copy names and decorations."""

from __future__ import annotations

from spirvane.edit.cloning import clone
from spirvane.grammar import kind, op
from spirvane.grammar.lookup import enumeration
from spirvane.grammar.operands import Decorate
from spirvane.ir.annotations import WHOLE, Applied
from spirvane.ir.code import NO_ID
from spirvane.ir.module import Module
from spirvane.ir.strings import string_words


def decorate(module: Module, target: int, decoration: int, parameters: list[int], member: int = WHOLE) -> None:
    enumerant = enumeration(kind.DECORATION).find(decoration)
    assert enumerant is not None
    takes_ids = any(operand.kind <= kind.LAST_ID for operand in enumerant.operands)
    if member == WHOLE:
        opcode, place = op.DECORATE_ID if takes_ids else op.DECORATE, [target]
    else:
        opcode, place = op.MEMBER_DECORATE_ID_EXT if takes_ids else op.MEMBER_DECORATE, [target, member]
    module.append(module.decorations, module.create(opcode, NO_ID, [*place, decoration, *parameters]))


def undecorate(module: Module, target: int, decoration: int, member: int = WHOLE) -> None:
    """Decorations that come through a group stay."""
    for applied in module.annotations.decorations(target, member).copy():
        if applied.decoration == decoration and applied.source is applied.instruction:
            module.erase(applied.instruction)


def remove_decorations(module: Module, decorations: list[int]) -> bool:
    """From every id and member. Needs no decoration groups. Returns whether there were any."""
    found = [one for one in module.decorations.instructions() if Applied(one, WHOLE, one).decoration in decorations]
    for annotation in found:
        module.erase(annotation)
    return bool(found)


def copy_decorations(module: Module, source: int, target: int) -> None:
    """Those of the id itself, not of its members."""
    for applied in module.annotations.decorations(source):
        decorated = applied.instruction.operands[Decorate.TARGET]
        module.append(module.decorations, clone(applied.instruction, {decorated: target}))


def add_name(module: Module, target: int, name: str) -> None:
    module.append(module.names, module.create(op.NAME, NO_ID, [target, *string_words(name)]))


def copy_annotations(module: Module, source: int, target: int) -> None:
    """The names and decorations of the id itself."""
    for annotation in module.annotations.about(source):
        section = module.names if annotation.opcode == op.NAME else module.decorations
        module.append(section, clone(annotation, {source: target}))

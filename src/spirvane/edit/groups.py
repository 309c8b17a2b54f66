"""Replace decoration groups with decorations of their targets.

Validators let a group carry a decoration to a target on which it means nothing, such as RowMajor to a matrix type.
Put there directly it would be an error, so it is left out.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.targets import NOT_ON_MEMBERS, wanted_target
from spirvane.grammar import op
from spirvane.grammar.operands import Decorate, GroupDecorate
from spirvane.ir.annotations import WHOLE
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module

_FOR_MEMBERS: Final = {
    op.DECORATE: op.MEMBER_DECORATE,
    op.DECORATE_ID: op.MEMBER_DECORATE_ID_EXT,
    op.DECORATE_STRING: op.MEMBER_DECORATE_STRING,
}


def dissolve_groups(module: Module) -> bool:
    groups = [group for group in module.decorations.instructions() if group.opcode == op.DECORATION_GROUP]
    for group in groups:
        decorations = [applied.instruction for applied in module.annotations.decorations(group.result_id)]
        for user in module.users(group.result_id):
            for decoration in decorations:
                _spread(module, user, decoration)
            module.erase(user)
        module.erase(group)
    return bool(groups)


def _spread(module: Module, application: Instruction, decoration: Instruction) -> None:
    operands = application.operands
    if application.opcode == op.GROUP_DECORATE:
        opcode, step = decoration.opcode, 1
    else:
        opcode, step = _FOR_MEMBERS[decoration.opcode], 2
    for at in range(GroupDecorate.TARGETS, len(operands), step):
        place = operands[at : at + step]
        if not _suits(module, decoration, place):
            continue
        # Through groups a target may get one decoration twice, which it may not directly.
        present = module.annotations.decorations(place[0], place[1] if step == 2 else WHOLE)
        spread = place + decoration.operands[Decorate.DECORATION :]
        if not any(applied.source.operands == spread for applied in present):
            module.insert_before(application, module.create(opcode, NO_ID, spread))


def _suits(module: Module, decoration: Instruction, place: list[int]) -> bool:
    """`place` is an id, or a struct and the index of a member."""
    if len(place) == 2:
        return decoration.operands[Decorate.DECORATION] not in NOT_ON_MEMBERS
    return not wanted_target(module, decoration, module.definition(place[0]))

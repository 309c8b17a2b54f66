"""Drop the members of an interface block that neither of its two stages touches.

    out V { vec3 unread; vec2 uv; }    =>    out V { layout(location = 1) vec2 uv; }

Vulkan matches blocks member by member, so both stages lose the same ones. The others keep their locations.
"""

from __future__ import annotations

from bisect import bisect

from spirvane.analysis.debug import real_users
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.resources import asks_for_sample_shading
from spirvane.analysis.variables import initializer_of
from spirvane.edit.annotations import decorate, undecorate
from spirvane.edit.cloning import clone
from spirvane.edit.declarations import declare_before
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.operands import AccessChain, MemberDecorate, TypeArray
from spirvane.ir.code import NO_ID, TYPE_OPERAND, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.pipeline.sides import Side
from spirvane.reflection.matching import Place

Shape = tuple[tuple[Place, ...], ...]  # The places of each member. It is how a block is known in both stages.


def idle_members(side: Side) -> dict[Shape, set[int]]:
    """Of each block that can lose members."""
    return {
        shape: set(range(len(shape))) - {side.module.constants.index(chain.operands[at]) for chain in chains}
        for _, shape, chains, at in _blocks(side)
    }


def drop_members(side: Side, idle: dict[Shape, set[int]]) -> None:
    module = side.module
    for variable, shape, chains, at in _blocks(side):
        kept = [member for member in range(len(shape)) if member not in idle.get(shape, ())]
        if len(kept) == len(shape):  # Shortcut: it would be copied as it is.
            continue
        numbers = {member: number for number, member in enumerate(kept)}
        for chain in chains:
            index = chain.operands[at]
            number = numbers[module.constants.index(index)]
            module.set_operand(chain, at, module.constants.scalar(module.type_of(index), number))
        struct = _narrower(module, side.value_type(variable).definition, numbers)
        undecorate(module, variable, Decoration.LOCATION)
        for member, number in numbers.items():
            undecorate(module, struct, Decoration.LOCATION, number)
            decorate(module, struct, Decoration.LOCATION, [shape[member][0].location], number)
        old, held = module.type_of(variable), module.types.get(struct)
        if side.is_arrayed(variable):
            held = module.types.array(held, old.element.definition.operands[TypeArray.LENGTH])
        pointer = module.types.pointer(old.storage_class, held)
        declare_before(module, module.definition(variable), pointer.id)
        module.set_operand(module.definition(variable), TYPE_OPERAND, pointer.id)


def _blocks(side: Side) -> list[tuple[int, Shape, list[Instruction], int]]:
    """Those whose users are all chains that choose a member, each with those and the operand that chooses."""
    module, found = side.module, []
    for variable, cells in side.cells.items():
        block, definition = side.value_type(variable), module.definition(variable)
        if not (module.annotations.has(block.id, Decoration.BLOCK) and side.is_free(variable)):
            continue
        if initializer_of(definition) or asks_for_sample_shading(module, definition):
            continue
        at = AccessChain.INDEXES + side.is_arrayed(variable)
        chains = [user for user in real_users(module, variable) if user.in_block]
        starts = side.reflector.specialization.in_scalars.of(block).offsets
        places: list[list[Place]] = [[] for _ in starts]
        for place, cell in cells:
            places[bisect(starts, cell.scalar) - 1].append(place)
        if all(places) and all(is_access_chain(chain.opcode) and len(chain.operands) > at for chain in chains):
            found.append((variable, tuple(tuple(sorted(each)) for each in places), chains, at))
    return found


def _narrower(module: Module, struct: Instruction, numbers: dict[int, int]) -> int:
    """A copy with only some members, and with their names and decorations."""
    members = [struct.operands[member] for member in numbers]
    made = module.insert_after(struct, module.create(op.TYPE_STRUCT, NO_ID, members)).result_id
    for annotation in module.annotations.about(struct.result_id):
        member = annotation.operands[MemberDecorate.MEMBER] if annotation.info.has_member else None
        if member is None or member in numbers:
            copy = clone(annotation, {struct.result_id: made})
            if member is not None:
                copy.operands[MemberDecorate.MEMBER] = numbers[member]
            module.append(module.names if copy.opcode in (op.NAME, op.MEMBER_NAME) else module.decorations, copy)
    return made

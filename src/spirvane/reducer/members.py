"""Remove members of structs that no instruction names. Those that stay keep their offsets."""

from __future__ import annotations

from collections.abc import Iterator

from spirvane.grammar import op
from spirvane.grammar.operands import MemberDecorate
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

Member = tuple[int, int]  # A struct's id, and an index.

# The operand that is indexed, and the first index.
_PATHS = {
    op.ACCESS_CHAIN: (0, 1),
    op.IN_BOUNDS_ACCESS_CHAIN: (0, 1),
    op.PTR_ACCESS_CHAIN: (0, 2),
    op.IN_BOUNDS_PTR_ACCESS_CHAIN: (0, 2),
    op.ARRAY_LENGTH: (0, 1),
    op.COMPOSITE_EXTRACT: (0, 1),
    op.COMPOSITE_INSERT: (1, 2),
}
_BUILDERS = (op.COMPOSITE_CONSTRUCT, op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE)


def _mentions(module: Module) -> Iterator[tuple[Instruction, int, Member]]:
    """Each operand that picks a member."""
    for instruction in module.instructions():
        if instruction.opcode in _PATHS:
            base, first = _PATHS[instruction.opcode]
            outer = module.type_of(instruction.operands[base])
            outer = outer.element if outer.is_pointer else outer
            for at, word in enumerate(instruction.operands[first:], first):
                index = module.constants.bits(word) if instruction.is_id(at) else word
                if outer.is_struct:
                    yield instruction, at, (outer.id, index)
                outer = outer.child(index)


def find_members(module: Module) -> list[Member]:
    named = {member for _, _, member in _mentions(module)}
    structs = [one for one in module.globals.instructions() if one.opcode == op.TYPE_STRUCT]
    members = [(struct.result_id, index) for struct in structs for index in range(len(struct.operands))]
    return [member for member in members if member not in named]


def remove_members(module: Module, chosen: list[Member]) -> None:
    going = set(chosen)
    structs = list(dict.fromkeys(struct for struct, _ in chosen))
    renumbered: dict[Member, int] = {}
    for struct in structs:
        staying = [index for index in range(module.types.get(struct).count) if (struct, index) not in going]
        renumbered |= {(struct, old): new for new, old in enumerate(staying)}
    for instruction, at, member in list(_mentions(module)):
        index = renumbered.get(member, member[1])
        if index != member[1]:
            index_type = module.type_of(instruction.operands[at])
            module.set_operand(
                instruction, at, module.constants.scalar(index_type, index) if instruction.is_id(at) else index
            )
    for struct in structs:
        for note in module.annotations.about(struct):
            if note.info.name.startswith("OpMember"):
                if (struct, note.operands[MemberDecorate.MEMBER]) in going:
                    module.erase(note)
                else:
                    old_index = note.operands[MemberDecorate.MEMBER]
                    module.set_operand(note, MemberDecorate.MEMBER, renumbered[struct, old_index])
        builders = [user for user in module.users(struct) if user.opcode in _BUILDERS]
        for listing in [*builders, module.definition(struct)]:
            module.set_operands(
                listing, [part for at, part in enumerate(listing.operands) if (struct, at) not in going]
            )

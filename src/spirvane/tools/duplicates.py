"""Merge the declarations that several linked modules each had a copy of."""

from __future__ import annotations

from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.ir.code import NO_ID, Instruction, InstructionList
from spirvane.ir.module import Module


def merge_duplicates(module: Module) -> None:
    for section in (module.capabilities, module.extensions, module.imports, module.memory_model):
        _merge_equal(module, section)
    _dissolve_groups(module)
    originals = _originals(module)
    for announcement in module.globals.instructions():
        if announcement.opcode == op.TYPE_FORWARD_POINTER:
            module.set_operand(announcement, 0, originals[announcement.operands[0]])
    for copy, original in originals.items():
        if copy != original:
            module.replace_and_erase(module.definition(copy), original)
    _drop_needless_announcements(module)
    for conversion in module.find_all(op.COPY_LOGICAL):
        if conversion.type_id == module.definition(conversion.operands[0]).type_id:
            module.rewrite(conversion, op.COPY_OBJECT, conversion.operands)


def _merge_equal(module: Module, section: InstructionList) -> None:
    first: dict[tuple[int, ...], Instruction] = {}
    for instruction in section.instructions():
        original = first.setdefault((instruction.opcode, *instruction.operands), instruction)
        if original is not instruction:
            module.replace_and_erase(instruction, original.result_id)


def _dissolve_groups(module: Module) -> None:
    """Decorate each target directly, so that its decorations go when it does."""
    instructions = module.decorations.instructions()
    spreads = [one for one in instructions if one.opcode in (op.GROUP_DECORATE, op.GROUP_MEMBER_DECORATE)]
    for spread in spreads:
        step = 1 if spread.opcode == op.GROUP_DECORATE else 2
        for applied in module.annotations.decorations(spread.operands[0]):
            opcode = applied.instruction.opcode
            if step == 2:
                opcode = op.MEMBER_DECORATE_STRING if opcode == op.DECORATE_STRING else op.MEMBER_DECORATE
            for at in range(1, len(spread.operands), step):
                operands = spread.operands[at : at + step] + applied.instruction.operands[1:]
                module.append(module.decorations, module.create(opcode, NO_ID, operands))
    for instruction in spreads + [one for one in instructions if one.opcode == op.DECORATION_GROUP]:
        module.erase(instruction)


def _is_mergeable(module: Module, declaration: Instruction) -> bool:
    annotations, opcode = module.annotations, declaration.opcode
    if opcode == op.VARIABLE:
        is_input = declaration.operands[0] == StorageClass.INPUT
        return is_input and annotations.has(declaration.result_id, Decoration.BUILT_IN)
    if opcode in (op.SPEC_CONSTANT, op.SPEC_CONSTANT_TRUE, op.SPEC_CONSTANT_FALSE):
        return annotations.has(declaration.result_id, Decoration.SPEC_ID)
    if opcode in (op.TYPE_STRUCT, op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE, op.CONSTANT_DATA_KHR):
        return declaration.next is None or not declaration.next.info.name.endswith("ContinuedINTEL")
    return declaration.info.is_type or declaration.info.is_constant or opcode == op.UNDEF


def _originals(module: Module) -> dict[int, int]:
    """For each declaration, the first that has the same operands and decorations.

    Types may be cyclic. So all forward pointers start as equal, and each round tells apart those whose
    pointees the last round told apart. A module without forward pointers takes one round.
    """
    declarations = module.globals.instructions()
    mergeable = [declaration for declaration in declarations if _is_mergeable(module, declaration)]
    announced = [one.operands[0] for one in declarations if one.opcode == op.TYPE_FORWARD_POINTER]
    originals = dict.fromkeys(announced, NO_ID)
    while True:
        assumed = [originals[pointer] for pointer in announced]
        first: dict[object, int] = {}
        for declaration in mergeable:
            key = _key(module, declaration, originals)
            originals[declaration.result_id] = first.setdefault(key, declaration.result_id)
        if assumed == [originals[pointer] for pointer in announced]:
            return originals


def _key(module: Module, declaration: Instruction, originals: dict[int, int]) -> object:
    def words(instruction: Instruction, start: int) -> tuple[int, ...]:
        numbered = enumerate(instruction.operands[start:], start)
        return tuple(originals.get(word, word) if instruction.is_id(at) else word for at, word in numbered)

    target = declaration.result_id
    decorations = module.annotations.decorations(target) + module.annotations.member_decorations(target)
    return (
        declaration.opcode,
        originals.get(declaration.type_id, declaration.type_id),
        words(declaration, 0),
        frozenset((applied.member, words(applied.instruction, 1)) for applied in decorations),
    )


def _drop_needless_announcements(module: Module) -> None:
    known = set()
    for declaration in module.globals.instructions():
        is_announcement = declaration.opcode == op.TYPE_FORWARD_POINTER
        declared = declaration.operands[0] if is_announcement else declaration.result_id
        if is_announcement and declared in known:
            module.erase(declaration)
        known.add(declared)

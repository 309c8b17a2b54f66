"""Merge declarations that say the same, for the linker and the optimizer.

Hosts find members and specialization constants by name, so those that differ in such a name stay apart.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.declarations import is_continued, types_that_hosts_see
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.operands import CopyLogical, Decorate, TypeForwardPointer
from spirvane.ir.code import NO_ID, Instruction, InstructionList
from spirvane.ir.module import Module

Names = dict[int, tuple[str, ...]]  # By id: its own name, and those of its members.

_MOST_ROUNDS: Final = 32


def merge_repeats(module: Module, sections: list[InstructionList]) -> bool:
    """Keep the first of the instructions that are the same word for word."""
    changed = False
    for section in sections:
        seen: dict[tuple[int, ...], Instruction] = {}
        for instruction in section.instructions():
            first = seen.setdefault((instruction.opcode, *instruction.operands), instruction)
            if first is not instruction:
                replace_value(module, instruction, first.result_id)
                changed = True
    return changed


def merge_declarations(module: Module, candidates: list[Instruction], names: Names) -> bool:
    """The candidates are globals, in order. Needs a module without decoration groups."""
    originals = find_originals(module, candidates, names)
    copies = [copy for copy, original in originals.items() if copy != original]
    if not copies:
        return False
    has_aggregates = any(module.types.get(copy).is_struct or module.types.get(copy).is_array for copy in copies)
    for announcement in _announcements(module):
        pointer = announcement.operands[TypeForwardPointer.POINTER_TYPE]
        module.set_operand(announcement, TypeForwardPointer.POINTER_TYPE, originals.get(pointer, pointer))
    for copy in copies:
        replace_value(module, module.definition(copy), originals[copy])
    _drop_needless_announcements(module)
    if has_aggregates:
        for conversion in module.find_all(op.COPY_LOGICAL):  # Which may only convert between different types.
            if conversion.type_id == module.definition(conversion.operands[CopyLogical.OPERAND]).type_id:
                module.rewrite(conversion, op.COPY_OBJECT, conversion.operands)
    return True


def names_to_keep(module: Module) -> Names:
    """Those of members and of specialization constants, and those of the structs that a host can see."""
    annotations, seen = module.annotations, types_that_hosts_see(module)
    names: Names = {}
    for declaration in module.globals.instructions():
        target = declaration.result_id
        if declaration.opcode == op.TYPE_STRUCT:
            members = [annotations.name(target, index) for index in range(len(declaration.operands))]
            names[target] = (annotations.name(target) if target in seen else "", *members)
        elif declaration.opcode in (op.SPEC_CONSTANT, op.SPEC_CONSTANT_TRUE, op.SPEC_CONSTANT_FALSE):
            names[target] = (annotations.name(target),)
    return names


def find_originals(module: Module, candidates: list[Instruction], names: Names) -> dict[int, int]:
    """For each candidate, the first that has the same operands, decorations and names.

    Types may be cyclic. So all forward pointers start as equal, and each round tells apart those whose
    pointees the last round told apart. A module without forward pointers takes one round.
    """
    announced = {announcement.operands[TypeForwardPointer.POINTER_TYPE] for announcement in _announcements(module)}
    pointers = [candidate.result_id for candidate in candidates if candidate.result_id in announced]
    originals = dict.fromkeys(pointers, NO_ID)
    for _ in range(_MOST_ROUNDS):
        assumed = [originals[pointer] for pointer in pointers]
        _sweep(module, candidates, names, originals)
        if assumed == [originals[pointer] for pointer in pointers]:
            return originals
    # A long chain of forward pointers would take a round for each, so they all stay apart.
    return _sweep(module, [candidate for candidate in candidates if candidate.result_id not in announced], names, {})


def _sweep(module: Module, candidates: list[Instruction], names: Names, originals: dict[int, int]) -> dict[int, int]:
    annotations = module.annotations
    first: dict[object, int] = {}
    for candidate in candidates:
        target = candidate.result_id
        # Shortcut: nothing refers to a declaration with `target == NO_ID`.
        if target == NO_ID or is_continued(candidate):
            continue
        key: object = (originals.get(candidate.type_id, candidate.type_id), _words(candidate, 0, originals))
        if target in names or annotations.is_decorated(target):
            decorations = annotations.decorations(target) + annotations.member_decorations(target)
            stated = frozenset([_words(applied.instruction, Decorate.TARGET + 1, originals) for applied in decorations])
            key = (key, stated, names.get(target))
        originals[target] = first.setdefault(key, target)
    return originals


def _words(instruction: Instruction, start: int, originals: dict[int, int]) -> tuple[int, ...]:
    words = [instruction.opcode]
    for index in range(start, len(instruction.operands)):
        word = instruction.operands[index]
        words.append(originals.get(word, word) if instruction.is_id(index) else word)
    return tuple(words)


def _announcements(module: Module) -> list[Instruction]:
    return [one for one in module.globals.instructions() if one.opcode == op.TYPE_FORWARD_POINTER]


def _drop_needless_announcements(module: Module) -> None:
    known = set()
    for declaration in module.globals.instructions():
        is_announcement = declaration.opcode == op.TYPE_FORWARD_POINTER
        declared = declaration.operands[TypeForwardPointer.POINTER_TYPE] if is_announcement else declaration.result_id
        if is_announcement and declared in known:
            module.erase(declaration)
        known.add(declared)

"""Larger edits, made of Module's small ones: control flow, copies, annotations and the preamble."""

from __future__ import annotations

from spirvane.grammar import kind, op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.lookup import enumeration
from spirvane.ir.annotations import WHOLE
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.strings import string_words
from spirvane.ir.types import Type


def predecessors(module: Module, block: Block) -> list[Block]:
    """From the use lists, so always current, unlike an analysis. Each block comes once."""
    return [user.block for user in module.users(block.id) if user.info.is_terminator]


def successors(module: Module, block: Block) -> list[Block]:
    return [module.block(label) for label in dict.fromkeys(block.terminator.targets())]


def rename_predecessor(module: Module, old: Block, new: Block) -> None:
    """Make all phis that name `old` name `new`."""
    for use in module.uses(old.id):
        if use.user.opcode == op.PHI:
            module.set_operand(use.user, use.index, new.id)


def remove_predecessor(module: Module, block: Block, predecessor: Block) -> None:
    """Drop from the phis of `block` what comes from `predecessor`."""
    for use in module.uses(predecessor.id):
        if use.user.opcode == op.PHI and use.user.parent is block:
            module.remove_incoming(use.user, use.index - 1)


def retarget(module: Module, terminator: Instruction, old: Block, new: Block) -> None:
    """Make a terminator go to `new` wherever it went to `old`. Phis are the caller's concern."""
    for index, word in enumerate(terminator.operands):
        if word == old.id and terminator.is_id(index):
            module.set_operand(terminator, index, new.id)


def split_block(module: Module, start: Instruction, label_id: int = NO_ID) -> Block:
    """Move `start` and all that follows to a new block, and leave the old one without a terminator.

    This takes time in proportion to what moves: to cut a block many times, go from last to first.
    """
    head = start.block
    tail = module.add_block(head.function, head, label_id)
    moving: Instruction | None = start
    while moving is not None:
        following = moving.next
        module.append(tail, moving)
        moving = following
    rename_predecessor(module, head, tail)
    return tail


def clone(original: Instruction, renamed: dict[int, int]) -> Instruction:
    """A copy that is not yet placed, with its ids mapped. `renamed` should hold its result id."""
    operands = original.operands.copy()
    for index, word in enumerate(operands):
        if original.is_id(index):
            operands[index] = renamed.get(word, word)
    type_id = renamed.get(original.type_id, original.type_id)
    result_id = renamed.get(original.result_id, original.result_id)
    copy = Instruction(original.info, type_id, result_id, operands, original.kinds)
    copy.location = original.location
    return copy


def add_local(module: Module, function: Function, pointee: Type) -> Instruction:
    pointer = module.types.pointer(StorageClass.FUNCTION, pointee)
    variable = module.create(op.VARIABLE, pointer.id, [StorageClass.FUNCTION])
    return module.insert_after(function.entry.label, variable)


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


def copy_decorations(module: Module, source: int, target: int) -> None:
    """Those of the id itself, not of its members."""
    for applied in module.annotations.decorations(source):
        module.append(module.decorations, clone(applied.instruction, {applied.instruction.operands[0]: target}))


def add_name(module: Module, target: int, name: str) -> None:
    module.append(module.names, module.create(op.NAME, NO_ID, [target, *string_words(name)]))


def require_capability(module: Module, capability: int) -> None:
    if all(declared.operands[0] != capability for declared in module.capabilities.instructions()):
        module.append(module.capabilities, module.create(op.CAPABILITY, NO_ID, [capability]))


def require_import(module: Module, name: str) -> int:
    for declared in module.imports.instructions():
        if declared.string(0) == name:
            return declared.result_id
    return module.append(module.imports, module.create(op.EXT_INST_IMPORT, NO_ID, string_words(name))).result_id

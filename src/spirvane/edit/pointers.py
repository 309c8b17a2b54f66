"""Expand copies of memory, and keep the types of derived pointers in step with their bases."""

from __future__ import annotations

from spirvane.analysis.pointers import derives_pointer, part_at
from spirvane.edit.builder import Builder
from spirvane.grammar import op
from spirvane.grammar.operands import AccessChain
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type


def expand_copy(module: Module, copy: Instruction, pointee: Type) -> list[Instruction]:
    """Turn an OpCopyMemory into a load and a store, and return the two."""
    target, source = copy.operands
    value = Builder.before(module, copy).value(op.LOAD, pointee, [source])
    module.rewrite(copy, op.STORE, [target, value])
    return [module.definition(value), copy]


def retype(module: Module, derived: Instruction) -> bool:
    """Give a chain or copy the storage class of its base, and the type that its indices lead to."""
    base, old = module.type_of(derived.operands[AccessChain.BASE]), module.types.get(derived.type_id)
    pointee = part_at(module, base.element, derived.operands[AccessChain.INDEXES :])
    is_copy = derived.opcode == op.COPY_OBJECT
    is_right = old is base if is_copy else old.storage_class == base.storage_class and old.element is pointee
    if is_right:
        return False
    module.set_operand(
        derived, TYPE_OPERAND, (base if is_copy else module.types.pointer(base.storage_class, pointee)).id
    )
    return True


def retype_derived(module: Module, users: list[Instruction]) -> None:
    """Retype the users of a pointer that was replaced, and all that derives from them."""
    pending = users.copy()
    while pending:
        user = pending.pop()
        # Shortcut: what derives from a pointer that `retype` leaves alone is right too.
        if derives_pointer(user.opcode) and retype(module, user):
            pending += module.users(user.result_id)

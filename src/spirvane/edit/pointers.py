"""What the passes over variables share: which accesses are ordinary, and which values may live in a phi."""

from __future__ import annotations

from spirvane.analysis.effects import is_access_chain
from spirvane.edit.builder import Builder
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, MemoryAccess, StorageClass
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type


def is_plain_access(instruction: Instruction, pointer: int) -> bool:
    """Whether it loads, stores or copies through the pointer, and may be merged, split or left out."""
    operands = instruction.operands
    if instruction.opcode == op.COPY_MEMORY:
        return len(operands) == 2
    if instruction.opcode == op.LOAD:
        count = 1
    elif instruction.opcode == op.STORE and operands[1] != pointer:
        count = 2
    else:
        return False
    return len(operands) == count or not operands[count] & ~(MemoryAccess.ALIGNED | MemoryAccess.NONTEMPORAL)


def derives_pointer(opcode: int) -> bool:
    """Whether the operands are a base and then its indices, if any."""
    return is_access_chain(opcode) or opcode == op.COPY_OBJECT


def is_plain_variable(module: Module, variable: Instruction) -> bool:
    return variable.opcode == op.VARIABLE and not module.annotations.has(variable.result_id, Decoration.VOLATILE)


def expand_copy(module: Module, copy: Instruction, pointee: Type) -> list[Instruction]:
    """Turn an OpCopyMemory into a load and a store, and return the two."""
    target, source = copy.operands
    value = Builder.before(module, copy).value(op.LOAD, pointee, [source])
    module.rewrite(copy, op.STORE, [target, value])
    return [module.definition(value), copy]


def is_handle(value_type: Type) -> bool:
    """Whether values of the type must be traceable to their source, and so cannot pass through a phi."""
    pending = [value_type]
    seen: set[int] = set()
    while pending:
        part = pending.pop().without_arrays()
        if part.is_struct:
            if part.id not in seen:
                seen.add(part.id)
                pending += part.members
        elif part.is_pointer:
            if part.storage_class != StorageClass.PHYSICAL_STORAGE_BUFFER:
                return True
        elif not (part.scalar.is_scalar or part.element.is_scalar) or part.opcode == op.TYPE_IMAGE:
            return True
    return False


def retype(module: Module, derived: Instruction) -> bool:
    """Give a chain or copy the storage class of its base, and the type that its indices lead to."""
    base, old = module.type_of(derived.operands[0]), module.types.get(derived.type_id)
    pointee = base.element
    for index in derived.operands[1:]:
        pointee = pointee.child(module.constants.bits(index))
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

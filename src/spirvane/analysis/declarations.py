"""Which global declarations cannot be changed without regard to others, or to the host."""

from __future__ import annotations

from spirvane.analysis.variables import is_local_class
from spirvane.grammar import op
from spirvane.grammar.operands import TypePointer
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module


def is_continued(declaration: Instruction) -> bool:
    """Whether the next instruction holds more of its operands, so that it cannot be changed alone."""
    following = declaration.next
    return following is not None and following.opcode in (
        op.TYPE_STRUCT_CONTINUED_INTEL,
        op.CONSTANT_COMPOSITE_CONTINUED_INTEL,
        op.SPEC_CONSTANT_COMPOSITE_CONTINUED_INTEL,
    )


def types_that_hosts_see(module: Module) -> set[int]:
    """All that memory holds, but for that of a single invocation."""
    pending = []
    for declaration in module.globals.instructions():
        is_shared = declaration.opcode in (op.TYPE_POINTER, op.UNTYPED_VARIABLE_KHR)
        if is_shared and not is_local_class(declaration.operands[TypePointer.STORAGE_CLASS]):
            held = declaration.operands[TypePointer.TYPE :]  # An untyped variable may have none.
            pending += [module.types.get(type_id) for type_id in held[:1]]
    seen: set[int] = set()
    while pending:
        whole = pending.pop()
        if whole.id not in seen:
            seen.add(whole.id)
            pending += [whole.element, *whole.members]
    return seen


def is_long_constant(module: Module, declaration: Instruction) -> bool:
    """Whether it is a struct or array whose constituents, or the members of whose type, are continued."""
    composite = module.types.get(declaration.type_id)
    return (
        declaration.opcode in (op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE)
        and (composite.is_struct or composite.is_array)
        and (is_continued(declaration) or is_continued(composite.definition))
    )


def with_continuations(declaration: Instruction) -> list[Instruction]:
    """The declaration, and the instructions that hold the rest of its operands."""
    pieces = [declaration]
    while (following := pieces[-1].next) is not None and is_continued(pieces[-1]):
        pieces.append(following)
    return pieces

"""Edits among a module's global declarations that several passes share."""

from __future__ import annotations

from spirvane.analysis.entry_points import EntryPoint, entry_points
from spirvane.edit.annotations import copy_annotations
from spirvane.grammar import op
from spirvane.grammar.operands import Variable
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type


def declare_before(module: Module, anchor: Instruction, needed: int) -> None:
    """Move a type or constant, and what it is made of, ahead of a declaration that is about to use it."""
    pending = [module.definition(needed)]
    while pending:
        declaration = pending[-1]
        parts = [module.definition(part) for part in [declaration.type_id, *declaration.ids()]]
        late = [part for part in parts if _comes_after(module, anchor, part)]
        if late:
            pending += late
        elif _comes_after(module, anchor, pending.pop()):
            module.insert_before(anchor, declaration)


def _comes_after(module: Module, anchor: Instruction, declaration: Instruction) -> bool:
    # Implied: only what NO_ID stands for fails `is module.globals`, and it comes after nothing.
    return declaration.parent is module.globals and module.globals.precedes(anchor, declaration)


def new_variable(module: Module, storage_class: int, pointee: Type, initializer: int = NO_ID) -> Instruction:
    """One that is not yet placed."""
    operands = [storage_class, initializer] if initializer else [storage_class]
    return module.create(op.VARIABLE, module.types.pointer(storage_class, pointee).id, operands)


def add_sibling(module: Module, original: Instruction, pointee: Type, initializer: int = NO_ID) -> int:
    """A global variable with the storage class, names and decorations of another."""
    variable = new_variable(module, original.operands[Variable.STORAGE_CLASS], pointee, initializer)
    variable.location = original.location
    module.append(module.globals, variable)
    copy_annotations(module, original.result_id, variable.result_id)
    return variable.result_id


def set_interface(module: Module, entry: EntryPoint, variables: list[int]) -> bool:
    """Returns whether that is a change."""
    if variables == entry.interface():
        return False
    module.set_operands(entry.instruction, entry.instruction.operands[: entry.interface_start] + variables)
    return True


def replace_in_interfaces(module: Module, successors: dict[int, list[int]]) -> None:
    for entry in entry_points(module):
        set_interface(module, entry, [new for old in entry.interface() for new in successors.get(old, [old])])

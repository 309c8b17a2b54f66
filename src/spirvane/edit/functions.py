"""Add and remove functions, their parameters and their variables."""

from __future__ import annotations

from spirvane.edit.debug import release
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type


def add_local(module: Module, function: Function, pointee: Type) -> Instruction:
    pointer = module.types.pointer(StorageClass.FUNCTION, pointee)
    variable = module.create(op.VARIABLE, pointer.id, [StorageClass.FUNCTION])
    return module.insert_after(function.entry.label, variable)


def make_return(module: Module, terminator: Instruction) -> None:
    """Turn a terminator into a return, of an undefined value if one is needed."""
    result = module.types.get(terminator.block.function.definition.type_id)
    operands = [] if result.is_void else [module.constants.undefined(result)]
    module.rewrite(terminator, op.RETURN_VALUE if operands else op.RETURN, operands)


def erase_function(module: Module, function: Function) -> None:
    module.erase_function(function)
    release(module, function.definition)

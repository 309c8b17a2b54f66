"""Add and remove functions, their parameters and their variables."""

from __future__ import annotations

from spirvane.edit.debug import release
from spirvane.edit.declarations import new_variable
from spirvane.grammar import op
from spirvane.grammar.enums import FunctionControl, StorageClass
from spirvane.grammar.operands import OpFunction
from spirvane.ir.code import NO_ID, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type


def add_function(module: Module, result: Type, parameters: list[Type], control: int = FunctionControl.NONE) -> Function:
    """It has no blocks yet."""
    signature = module.types.function(result, parameters)
    function = module.add_function(module.create(op.FUNCTION, result.id, [control, signature.id]))
    for parameter in parameters:
        append_parameter(module, function, parameter)
    return function


def append_parameter(module: Module, function: Function, of_type: Type) -> Instruction:
    return module.append(function, module.create(op.FUNCTION_PARAMETER, of_type.id, []))


def update_signature(module: Module, function: Function) -> None:
    """Give a function the type that its result and parameters now call for."""
    parameters = [module.types.get(parameter.type_id) for parameter in function.parameters()]
    module.set_operand(
        function.definition, OpFunction.FUNCTION_TYPE, module.types.function(module.type_of(function.id), parameters).id
    )


def add_local(module: Module, function: Function, pointee: Type, initializer: int = NO_ID) -> Instruction:
    return module.insert_after(function.entry.label, new_variable(module, StorageClass.FUNCTION, pointee, initializer))


def make_return(module: Module, terminator: Instruction) -> None:
    """Turn a terminator into a return, of an undefined value if one is needed."""
    result = module.types.get(terminator.block.function.definition.type_id)
    operands = [] if result.is_void else [module.constants.undefined(result)]
    module.rewrite(terminator, op.RETURN_VALUE if operands else op.RETURN, operands)


def erase_function(module: Module, function: Function) -> None:
    module.erase_function(function)
    release(module, function.definition)

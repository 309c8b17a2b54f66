"""Reductions of functions that must stay: their parameters, their results, and the calls to them."""

from __future__ import annotations

from spirvane.analysis.blocks import bodies, returning_blocks
from spirvane.analysis.calls import calls_to
from spirvane.edit.functions import make_return, update_signature
from spirvane.edit.inlining import inline_call
from spirvane.grammar.operands import FunctionCall
from spirvane.ir.code import TYPE_OPERAND, Function, Instruction
from spirvane.ir.module import Module
from spirvane.reducer.values import discard, do_without


def _only_called(module: Module) -> list[Function]:
    """The functions with a body that nothing but calls refers to."""
    return [one for one in bodies(module) if len(calls_to(module, one)) == module.use_count(one.id)]


def find_parameters(module: Module) -> list[Instruction]:
    """A pointer has no stand-in, so it must be unused."""
    return [
        parameter
        for function in _only_called(module)
        for parameter in function.parameters()
        if not (module.type_of(parameter.result_id).is_pointer and module.use_count(parameter.result_id))
    ]


def remove_parameters(module: Module, chosen: list[Instruction]) -> None:
    going = set(chosen)
    for function in _only_called(module):
        parameters = function.parameters()
        if not going.isdisjoint(parameters):
            for call in calls_to(module, function):
                arguments = call.operands[FunctionCall.ARGUMENTS :]
                kept = [value for value, one in zip(arguments, parameters, strict=True) if one not in going]
                module.set_operands(call, [function.id, *kept])
            for parameter in parameters:
                if parameter in going:
                    discard(module, parameter)
            update_signature(module, function)


def find_results(module: Module) -> list[Function]:
    return [function for function in _only_called(module) if not module.type_of(function.id).is_void]


def remove_results(module: Module, chosen: list[Function]) -> None:
    for function in chosen:
        calls = calls_to(module, function)
        for call in calls:
            do_without(module, call)
        for instruction in [function.definition, *calls]:
            module.set_operand(instruction, TYPE_OPERAND, module.types.void().id)
        for block in returning_blocks(function):
            make_return(module, block.terminator)
        update_signature(module, function)


def find_lone_callees(module: Module) -> list[Function]:
    """Those of one block, which are called once. Flattening brings most functions to that."""
    return [
        function
        for function in _only_called(module)
        if module.use_count(function.id) == 1 and len(function.blocks()) == 1 and returning_blocks(function)
    ]


def inline(module: Module, chosen: list[Function]) -> None:
    for function in chosen:
        [call] = calls_to(module, function)
        if call.block.function is not function:
            inline_call(module, call, True)

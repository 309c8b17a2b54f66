"""Reductions of functions that must stay: their parameters, their results, and the calls to them."""

from __future__ import annotations

from spirvane.analysis.calls import calls_to
from spirvane.grammar import op
from spirvane.ir.code import TYPE_OPERAND, Function, Instruction
from spirvane.ir.module import Module
from spirvane.reducer.values import discard, stand_in


def _only_called(module: Module) -> list[Function]:
    """The functions with a body that nothing but calls refers to."""
    defined = [function for function in module.functions() if not function.is_declaration]
    return [function for function in defined if len(calls_to(module, function)) == module.use_count(function.id)]


def _update_signature(module: Module, function: Function) -> None:
    parameters = [module.types.get(parameter.type_id) for parameter in function.parameters()]
    module.set_operand(function.definition, 1, module.types.function(module.type_of(function.id), parameters).id)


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
                kept = [value for value, one in zip(call.operands[1:], parameters, strict=True) if one not in going]
                module.set_operands(call, [function.id, *kept])
            for parameter in parameters:
                if parameter in going:
                    discard(module, parameter)
            _update_signature(module, function)


def find_results(module: Module) -> list[Function]:
    return [function for function in _only_called(module) if not module.type_of(function.id).is_void]


def remove_results(module: Module, chosen: list[Function]) -> None:
    for function in chosen:
        calls = calls_to(module, function)
        for call in calls:
            if module.use_count(call.result_id):
                module.replace_uses(call.result_id, stand_in(module, module.type_of(function.id)))
        for instruction in [function.definition, *calls]:
            module.set_operand(instruction, TYPE_OPERAND, module.types.void().id)
        for block in function.blocks():
            if block.terminator.opcode == op.RETURN_VALUE:
                module.rewrite(block.terminator, op.RETURN, [])
        _update_signature(module, function)


def find_lone_callees(module: Module) -> list[Function]:
    """Those of one block, which are called once. Flattening brings most functions to that."""
    return [
        function
        for function in _only_called(module)
        if module.use_count(function.id) == 1
        and len(function.blocks()) == 1
        and function.entry.terminator.opcode in (op.RETURN, op.RETURN_VALUE)
    ]


def inline(module: Module, chosen: list[Function]) -> None:
    for function in chosen:
        [call] = calls_to(module, function)
        caller = call.block.function
        if caller is function:
            continue
        for parameter, argument in zip(function.parameters(), call.operands[1:], strict=True):
            module.replace_uses(parameter.result_id, argument)
        *body, leaving = function.entry.instructions()
        for instruction in body:
            if instruction.opcode == op.VARIABLE:
                module.insert_after(caller.entry.label, instruction)
            else:
                module.insert_before(call, instruction)
        if leaving.operands:
            module.replace_uses(call.result_id, leaving.operands[0])
        module.erase(call)
        module.erase_function(function)

"""Inline the calls that stand between a resource or an input and its use, even where they are marked DontInline."""

from __future__ import annotations

from spirvane.analysis.blocks import bodies, has_early_return
from spirvane.analysis.calls import CallGraph, calls_to
from spirvane.analysis.pointers import is_interpolation
from spirvane.edit.pruning import prune_blocks
from spirvane.grammar import op
from spirvane.grammar.enums import FunctionControl, StorageClass
from spirvane.grammar.operands import FunctionCall, GlslInterpolateAtCentroid, OpFunction
from spirvane.ir.code import Function
from spirvane.ir.module import Module
from spirvane.optimizer.passes.control.inline import inline_all
from spirvane.optimizer.passes.control.merge_returns import join_returns
from spirvane.optimizer.passes.legalize.descriptors import References
from spirvane.optimizer.passes.legalize.storage_classes import fix_storage_classes
from spirvane.optimizer.passes.memory.split_locals import split_and_promote


def remove_dont_inline(module: Module) -> bool:
    changes = [_allow_inlining(module, function) for function in module.functions()]
    return any(changes)


def _allow_inlining(module: Module, function: Function) -> bool:
    control = function.definition.operands[OpFunction.FUNCTION_CONTROL]
    module.set_operand(function.definition, OpFunction.FUNCTION_CONTROL, control & ~FunctionControl.DONT_INLINE)
    return bool(control & FunctionControl.DONT_INLINE)


def inline_illegal_calls(module: Module) -> bool:
    """What this leaves may have phis of images."""
    references, calls = References(module), CallGraph(module)
    interpolating: set[Function] = set()
    changed = False
    for function in calls.bottom_up(bodies(module)):
        # Shortcut: with `not calls_to(module, function)` there is nothing to inline.
        if function.is_declaration or not calls_to(module, function):
            continue
        if not interpolating.isdisjoint(calls.callees(function)) or _interpolates_a_value(module, function):
            interpolating.add(function)
        if function in interpolating or _passes_references(module, references, function):
            _allow_inlining(module, function)
            prune_blocks(module, function)
            if has_early_return(module, function, True):  # Shortcut: one return would be joined with itself.
                join_returns(module, function, True)
            changed = True
    if changed:
        inline_all(module)
        fix_storage_classes(module)
        split_and_promote(module, bodies(module))
    return changed


def _interpolates_a_value(module: Module, function: Function) -> bool:
    return any(
        is_interpolation(module, one)
        and module.type_of(one.operands[GlslInterpolateAtCentroid.INTERPOLANT]).storage_class != StorageClass.INPUT
        for one in function.code()
    )


def _passes_references(module: Module, references: References, function: Function) -> bool:
    """Any but a pointer to a whole local variable of data."""
    signature = module.types.get(function.definition.operands[OpFunction.FUNCTION_TYPE])
    for call in calls_to(module, function):
        for parameter, argument in zip(signature.members, call.operands[FunctionCall.ARGUMENTS :], strict=True):
            given = module.definition(argument)
            is_variable = given.opcode in (op.VARIABLE, op.FUNCTION_PARAMETER) and given.type_id == parameter.id
            is_local = parameter.storage_class == StorageClass.FUNCTION and parameter.element not in references.types
            if parameter in references.types and not (is_variable and is_local):
                return True
    return signature.element in references.types

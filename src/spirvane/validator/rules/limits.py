"""The specification's universal limits. Those on nesting, indexes and ids are with the rules that count them."""

from __future__ import annotations

from spirvane.grammar import op
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook


def _check(cx: Checker, instruction: Instruction, count: int, limit: int, what: str) -> None:
    if count > limit:
        cx.error("limit", instruction, f"there may be at most {limit} {what}, found {count}")


def check_struct(cx: Checker, instruction: Instruction) -> None:
    _check(cx, instruction, len(instruction.operands), cx.options.max_struct_members, "members in a struct")


def check_function_type(cx: Checker, instruction: Instruction) -> None:
    _check(cx, instruction, len(instruction.operands) - 1, cx.options.max_function_args, "parameters in a function")


def check_switch(cx: Checker, instruction: Instruction) -> None:
    _check(cx, instruction, len(instruction.targets()) - 1, cx.options.max_switch_branches, "cases in a switch")


def check_totals(cx: Checker) -> None:
    depths: dict[int, int] = {}
    for instruction in cx.globals:
        if instruction.opcode == op.TYPE_STRUCT:
            depth = 1
            for member in instruction.operands:
                depth = max(depth, 1 + depths.get(member, 0))
            depths[instruction.result_id] = depth
            if depth == cx.options.max_struct_depth + 1:
                _check(cx, instruction, depth, depth - 1, "levels of nested structs")
    _check_variables(cx, cx.variables, cx.options.max_global_variables, "variables outside functions")
    bodies = [function for function in cx.module.functions() if not function.is_declaration]
    variables = [variable for function in bodies for variable in function.variables()]
    _check_variables(cx, variables, cx.options.max_local_variables, "variables in functions")


def _check_variables(cx: Checker, variables: list[Instruction], limit: int, what: str) -> None:
    if len(variables) > limit:
        _check(cx, variables[limit], len(variables), limit, what)


def register(rules: Rulebook) -> None:
    rules.on((op.TYPE_STRUCT,), check_struct)
    rules.on((op.TYPE_FUNCTION,), check_function_type)
    rules.on((op.SWITCH,), check_switch)
    rules.on_module(check_totals)

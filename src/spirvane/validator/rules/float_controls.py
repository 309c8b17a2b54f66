"""SPV_KHR_float_controls2: FPFastMathDefault replaces the older ways to say how exact floats must be."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.entry_points import EntryPoint
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration, ExecutionMode, FPFastMathMode
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import OpExecutionMode
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.validator.checker import Checker
from spirvane.validator.faults import quoted
from spirvane.validator.rulebook import Rulebook

_FOR_TRANSFORM: Final = FPFastMathMode.ALLOW_CONTRACT | FPFastMathMode.ALLOW_REASSOC
_KNOWN_BITS: Final = (2 * FPFastMathMode.FAST - 1) | _FOR_TRANSFORM | FPFastMathMode.ALLOW_TRANSFORM


def check_default(cx: Checker, instruction: Instruction) -> None:
    if instruction.operands[OpExecutionMode.MODE] != ExecutionMode.FP_FAST_MATH_DEFAULT:
        return
    if not cx.types.get(instruction.operands[OpExecutionMode.PARAMETERS]).is_float:
        cx.wrong_operand(instruction, OpExecutionMode.PARAMETERS, "a scalar float type", role="Target Type")
    flags = cx.integer_value(instruction.operands[OpExecutionMode.PARAMETERS + 1])
    if flags == NOT_CONSTANT or cx.operand_type(instruction, OpExecutionMode.PARAMETERS + 1).width != 32:
        problem = "must be a 32-bit integer constant that specialization cannot change"
    elif flags & ~_KNOWN_BITS:
        problem = f"have bits that FPFastMathMode lacks, {flags & ~_KNOWN_BITS:#x}"
    elif flags & FPFastMathMode.FAST:
        problem = "cannot include Fast"
    elif flags & FPFastMathMode.ALLOW_TRANSFORM and flags & _FOR_TRANSFORM != _FOR_TRANSFORM:
        problem = "need AllowContract and AllowReassoc with AllowTransform"
    else:
        return
    cx.error("float-controls", instruction, f"the flags of FPFastMathDefault {problem}")


def _older_control(cx: Checker, instruction: Instruction) -> str:
    """The decoration on a result that FPFastMathDefault rules out, if any."""
    for applied in cx.annotations.decorations(instruction.result_id):
        if applied.decoration == Decoration.NO_CONTRACTION:
            return "NoContraction"
        if applied.decoration == Decoration.FP_FAST_MATH_MODE and applied.value & FPFastMathMode.FAST:
            return "FPFastMathMode Fast"
    return ""


def check_older_controls(cx: Checker) -> None:
    entries = {entry for entry in cx.entry_points if entry.has_mode(ExecutionMode.FP_FAST_MATH_DEFAULT)}
    if not entries:
        return
    for entry in cx.entry_points:
        for mode in entry.modes if entry in entries else []:
            number = mode.operands[OpExecutionMode.MODE]
            if number in (ExecutionMode.CONTRACTION_OFF, ExecutionMode.SIGNED_ZERO_INF_NAN_PRESERVE):
                name = spell(kind.EXECUTION_MODE, mode.operands[OpExecutionMode.MODE])
                cx.error("float-controls", mode, f"{name} cannot go with FPFastMathDefault on {quoted(entry.name)}")

    # For each id that such an entry point depends on: an instruction of its call tree that does, and the entry point.
    reached: dict[int, tuple[Instruction, EntryPoint]] = {}
    for instruction in cx.instructions:
        for entry in cx.entry_points_reaching(instruction):
            if entry in entries:
                reached[instruction.result_id] = (instruction, entry)
                _reach_declarations(cx, reached, instruction, entry)
                break
    for result_id, (user, entry) in reached.items():
        definition = cx.definition(result_id)
        control = _older_control(cx, definition)
        owner = user.owner
        if control and owner is not None:
            message = (
                f"%{result_id} is decorated {control}, but entry point {quoted(entry.name)}, which has execution mode"
                f" FPFastMathDefault, uses it in {cx.call_path(entry, owner)}"
            )
            fault = cx.error("float-controls", definition, message)
            if user is not definition:
                fault.note(user, f"this depends on %{result_id}")


def _reach_declarations(
    cx: Checker, reached: dict[int, tuple[Instruction, EntryPoint]], user: Instruction, entry: EntryPoint
) -> None:
    pending = [user]
    while pending:
        instruction = pending.pop()
        for used in [instruction.type_id, *instruction.ids()]:
            definition = cx.definition(used)
            if definition.parent is cx.module.globals and used not in reached:
                reached[used] = (user, entry)
                pending.append(definition)


def register(rules: Rulebook) -> None:
    rules.on((op.EXECUTION_MODE_ID,), check_default)
    rules.on_module(check_older_controls)

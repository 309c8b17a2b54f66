"""Operations in the domain of Python's numbers: on values, or on bit patterns.

    evaluate(op.I_ADD, uvec2, [uvec2, uvec2], [[1, 2], [3, 0xFFFFFFFF]])  ==  [4, 1]

Types and operands must be those of a valid instruction.
"""

from __future__ import annotations

import math
from typing import Final, final

from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, FPRoundingMode
from spirvane.grammar.operands import ExtInst
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.semantics.expressions import GLSL, TRINARY
from spirvane.semantics.numbers import NUMBERS
from spirvane.semantics.plans import Plan, Step, plan_of, scalar_count
from spirvane.semantics.values import Scalar, Undefined, Value, from_bits, to_bits

UNDEFINED: Final = -1  # Among bit patterns, which are never negative.
NO_OPERATION: Final = -1

_SOME_UNDEFINED: Final = Undefined("an operation on operands for which it has no result")
_SET_KEYS: Final = {"GLSL.std.450": GLSL, "SPV_AMD_shader_trinary_minmax": TRINARY}


def operation_key(module: Module, instruction: Instruction) -> int:
    """An opcode, or for an extended instruction GLSL or TRINARY plus its number, or NO_OPERATION."""
    if instruction.opcode != op.EXT_INST:
        return instruction.opcode
    base = _SET_KEYS.get(module.extended_set(instruction).name)
    return NO_OPERATION if base is None else base + instruction.operands[ExtInst.INSTRUCTION]


def operation_arguments(instruction: Instruction) -> list[int]:
    """The ids of the values that it computes with."""
    return instruction.ids()[1:] if instruction.opcode == op.EXT_INST else instruction.ids()


def rounding_of(module: Module, instruction: Instruction) -> int:
    mode = module.annotations.value(instruction.result_id, Decoration.FP_ROUNDING_MODE)
    return FPRoundingMode.RTE if mode == ABSENT else mode


def evaluate(
    key: int, result: Type, types: list[Type], operands: list[list[int]], rounding: int = FPRoundingMode.RTE
) -> list[int] | None:
    """The bits of each scalar of the result, or None if the operation or a type is not modelled.

    Each operand is the bits of its scalars, a matrix column by column. True is 1. A struct result is
    its two members end to end. Any scalar, of operand or result, may be UNDEFINED.
    """
    results = result.members if result.is_struct else [result]
    operation = bind_operation(key, results, types, _SOME_UNDEFINED, rounding)
    if operation is None:
        return None
    values: list[Value] = [
        [_SOME_UNDEFINED if bits == UNDEFINED else from_bits(bits, types[index].scalar) for bits in operand]
        for index, operand in enumerate(operands)
    ]
    found = operation.apply(values)
    scalars = [part.scalar for part in results for _ in range(scalar_count(part))]
    return [
        UNDEFINED if isinstance(value, Undefined) else to_bits(value, scalars[at]) for at, value in enumerate(found)
    ]


def bind_operation(
    key: int, results: list[Type], types: list[Type], undefined: Undefined, rounding: int = FPRoundingMode.RTE
) -> Operation | None:
    """`results` has the result's type, or its members. `undefined` is what it yields where it has no result."""
    plan = plan_of(key, results, types, rounding)
    return None if plan is None else Operation(plan, undefined)


def first_undefined(scalars: Value) -> Undefined | None:
    for scalar in scalars:
        if isinstance(scalar, Undefined):
            return scalar
    return None


def select(operands: list[Value]) -> list[Scalar]:
    """OpSelect, of any type. If both choices are the same, the condition does not matter."""
    conditions, if_true, if_false = operands
    found: list[Scalar] = []
    for at in range(len(if_true)):
        condition, one, other = conditions[at % len(conditions)], if_true[at], if_false[at]
        if isinstance(condition, Undefined):
            is_same = isinstance(one, int | float) and repr(one) == repr(other)
            found.append(one if is_same else condition)
        else:
            found.append(one if condition else other)
    return found


@final
class Operation:
    def __init__(self, plan: Plan, undefined: Undefined) -> None:
        self.plan = plan
        self._undefined = undefined

    def apply(self, operands: list[Value]) -> list[Scalar]:
        """A scalar of the result that depends on an Undefined is that Undefined."""
        plan = self.plan
        if plan.key == op.SELECT:
            return select(operands)
        found: list[Scalar] = [self._undefined] * plan.size
        is_defined = all(first_undefined(operand) is None for operand in operands)
        for step in plan.steps:
            spread = None if is_defined else self._spread(step, operands)
            if spread is not None:
                for place in step.writes:
                    found[place] = spread
                continue
            outcome = plan.take(step, NUMBERS, operands)
            if not outcome.undefined:
                for at, place in enumerate(step.writes):
                    value = outcome.values[at]
                    # All computed NaNs become one, so that results do not depend on the processor.
                    is_nan = isinstance(value, float) and math.isnan(value)
                    found[place] = math.nan if is_nan and not plan.keeps_bits else value
        return found

    def _spread(self, step: Step, operands: list[Value]) -> Scalar:
        """The step's result if it reads an Undefined, or else None."""
        read = [operands[at][place] for at, places in enumerate(step.reads) for place in places]
        unknown = first_undefined(read)
        if unknown is not None and self.plan.deciding is not None:
            for scalar in read:
                if not isinstance(scalar, Undefined) and scalar == self.plan.deciding:
                    return scalar
        return unknown

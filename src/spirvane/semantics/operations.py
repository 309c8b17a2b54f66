"""Operations bound to their types, and their evaluation on values or on bit patterns.

    evaluate(op.I_ADD, uvec2, [uvec2, uvec2], [[1, 2], [3, 0xFFFFFFFF]])  ==  [4, 1]

Types and operands must be those of a valid instruction.
"""

from __future__ import annotations

import math
from typing import Any, Final, final

from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, FPRoundingMode
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import Instruction
from spirvane.ir.constants import to_signed
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.semantics import vectors
from spirvane.semantics.table import GLSL, LANEWISE, PRODUCTS, TRINARY, WHOLE, Row
from spirvane.semantics.values import (
    Scalar,
    Undefined,
    Value,
    from_bits,
    from_number,
    is_modelled,
    round_directed,
    to_bits,
)

UNDEFINED: Final = -1  # Among bit patterns, which are never negative.
NO_OPERATION: Final = -1

_SOME_UNDEFINED: Final = Undefined("an operation on operands for which it has no result")
_SET_KEYS: Final = {"GLSL.std.450": GLSL, "SPV_AMD_shader_trinary_minmax": TRINARY}
_CONVERSIONS_TO_FLOAT: Final = (op.F_CONVERT, op.CONVERT_S_TO_F, op.CONVERT_U_TO_F)


def operation_key(module: Module, instruction: Instruction) -> int:
    """An opcode, or for an extended instruction GLSL or TRINARY plus its number, or NO_OPERATION."""
    if instruction.opcode != op.EXT_INST:
        return instruction.opcode
    base = _SET_KEYS.get(module.extended_set(instruction).name)
    return NO_OPERATION if base is None else base + instruction.operands[1]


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
    if operation is None or not all(is_modelled(part.scalar) for part in results):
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
    if not types or not all(is_modelled(part.scalar) for part in results + types):
        return None
    if key in LANEWISE:
        mode = rounding if key in _CONVERSIONS_TO_FLOAT else FPRoundingMode.RTE
        return _Lanewise(key, results, types, undefined, mode)
    if key in WHOLE:
        return _Whole(key, results[0], types, undefined)
    if key in PRODUCTS:
        return _Product(key, types) if results[0].scalar is types[0].scalar else None
    if key == op.BITCAST:
        return _Bitcast(types[0].scalar, results[0].scalar)
    if key == op.TRANSPOSE:
        return _Transpose(types[0])
    return Select() if key == op.SELECT else None


def scalar_count(numeric: Type) -> int:
    """Of a scalar, vector or matrix."""
    return numeric.count * numeric.element.count if numeric.is_matrix else numeric.lanes


def first_undefined(scalars: Value) -> Undefined | None:
    for scalar in scalars:
        if isinstance(scalar, Undefined):
            return scalar
    return None


class Operation:
    def apply(self, operands: list[Value]) -> list[Scalar]:
        """A scalar of the result that depends on an Undefined is that Undefined."""
        raise AssertionError("each kind of operation has its own")


def _widths(row: Row, result: Type, types: list[Type]) -> list[int]:
    return [types[0].width if letter == "w" else result.width for letter in row[0] if letter in "wr"]


def _attempt(row: Row, arguments: list[Any]) -> Any:
    try:
        return row[1](*arguments)
    except (ValueError, ZeroDivisionError):
        return None
    except OverflowError:
        return math.inf


def _deciding_scalar(key: int, width: int) -> Scalar:
    """The operand that fixes the result whatever the other is, or None."""
    if key in (op.LOGICAL_AND, op.LOGICAL_OR):
        return key == op.LOGICAL_OR
    if key == op.BITWISE_OR:
        return (1 << width) - 1
    return 0 if key in (op.BITWISE_AND, op.I_MUL) else None


@final
class _Lanewise(Operation):
    def __init__(self, key: int, results: list[Type], types: list[Type], undefined: Undefined, rounding: int) -> None:
        self._row = LANEWISE[key]
        self._results = [result.scalar for result in results]
        self._count = scalar_count(results[0])
        self._signed = [(at, types[at].width) for at, letter in enumerate(self._row[0]) if letter == "s"]
        self._widths = _widths(self._row, results[0], types)
        self._deciding = _deciding_scalar(key, results[0].width)
        self._undefined = undefined
        self._rounding = rounding

    def apply(self, operands: list[Value]) -> list[Scalar]:
        # A scalar among vectors serves every lane.
        lanes = [self._lane([each[at % len(each)] for each in operands]) for at in range(self._count)]
        if len(self._results) == 1:
            return [self._fitted(lane, self._results[0]) for lane in lanes]
        return [
            self._fitted(lane if isinstance(lane, Undefined) else lane[member], result)
            for member, result in enumerate(self._results)
            for lane in lanes
        ]

    def _lane(self, arguments: list[Scalar]) -> Any:
        unknown = first_undefined(arguments)
        if unknown is not None:
            for argument in arguments:
                if not isinstance(argument, Undefined) and argument == self._deciding:
                    return argument
            return unknown
        for at, width in self._signed:
            arguments[at] = to_signed(arguments[at], width)
        found = _attempt(self._row, arguments + self._widths)
        return self._undefined if found is None else found

    def _fitted(self, number: Scalar, result: Type) -> Scalar:
        if isinstance(number, Undefined):
            return number
        if self._rounding != FPRoundingMode.RTE:
            return round_directed(number, result.width, self._rounding)
        return from_number(number, result)


@final
class _Whole(Operation):
    def __init__(self, key: int, result: Type, types: list[Type], undefined: Undefined) -> None:
        self._key = key
        self._row = WHOLE[key]
        self._scalar = result.scalar
        self._count = scalar_count(result)
        self._widths = _widths(self._row, result, types)
        self._undefined = undefined

    def apply(self, operands: list[Value]) -> list[Scalar]:
        for operand in operands:
            unknown = first_undefined(operand)
            if unknown is not None:
                deciding = self._key == op.ANY
                if self._key in (op.ANY, op.ALL) and any(scalar is deciding for scalar in operand):
                    return [deciding]
                return [unknown] * self._count
        found = _attempt(self._row, [*operands, *self._widths])
        if found is None:
            return [self._undefined] * self._count
        return [from_number(number, self._scalar) for number in found]


@final
class _Product(Operation):
    def __init__(self, opcode: int, types: list[Type]) -> None:
        self._terms = vectors.product_terms(opcode, types[0], types[1])
        self._width = types[0].width

    def apply(self, operands: list[Value]) -> list[Scalar]:
        found: list[Scalar] = []
        for terms in self._terms:
            left = [operands[0][at] for at, _ in terms]
            right = [operands[1][at] for _, at in terms]
            unknown = first_undefined(left + right)
            found.append(vectors.dot(left, right, self._width) if unknown is None else unknown)
        return found


@final
class _Bitcast(Operation):
    def __init__(self, source: Type, target: Type) -> None:
        self._source = source
        self._target = target

    def apply(self, operands: list[Value]) -> list[Scalar]:
        source, target = self._source, self._target
        taken, made = max(target.width // source.width, 1), max(source.width // target.width, 1)
        found: list[Scalar] = []
        for start in range(0, len(operands[0]), taken):
            parts = operands[0][start : start + taken]
            unknown = first_undefined(parts)
            if unknown is None:
                bits = vectors.join_bits([to_bits(part, source) for part in parts], source.width)
                found += [from_bits(part, target) for part in vectors.split_bits(bits, target.width, made)]
            else:
                found += [unknown] * made
        return found


@final
class _Transpose(Operation):
    def __init__(self, matrix: Type) -> None:
        self._rows = matrix.element.count

    def apply(self, operands: list[Value]) -> list[Scalar]:
        return [scalar for row in range(self._rows) for scalar in operands[0][row :: self._rows]]


@final
class Select(Operation):
    """Of any type. If both choices are the same, the condition does not matter."""

    def apply(self, operands: list[Value]) -> list[Scalar]:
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

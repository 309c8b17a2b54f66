"""Python statements that do an operation on each scalar directly, with the function of semantics/ or an operator.

%r = OpSDiv %i32 %a %seven    =>    r = a // 7 if a < 1073741823 else divide(signed a, 7, 32) & 4294967295
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from spirvane.grammar import op
from spirvane.grammar.extended import Glsl
from spirvane.interpreter.writer import Writer
from spirvane.ir.types import Type
from spirvane.semantics.table import GLSL, LANEWISE
from spirvane.semantics.vectors import product_terms

_ONE_DIGIT = (1 << 30) - 1  # Python is several times quicker with integers up to this.
_OPERATORS: dict[Callable[..., Any], str] = {
    operator.add: "{} + {}", operator.sub: "{} - {}", operator.mul: "{} * {}", operator.floordiv: "{} // {}",
    operator.mod: "{} % {}", operator.and_: "{} & {}", operator.or_: "{} | {}", operator.xor: "{} ^ {}",
    operator.eq: "{} == {}", operator.ne: "{} != {}", operator.lt: "{} < {}", operator.le: "{} <= {}",
    operator.gt: "{} > {}", operator.ge: "{} >= {}", operator.neg: "-{}", operator.pos: "+{}",
    operator.not_: "not {}",
}  # fmt: skip
# What these come to if no signed operand is negative, and no shift is too far.
_USUALLY = {
    op.S_DIV: "{} // {}", op.S_REM: "{} % {}", op.S_MOD: "{} % {}", op.SHIFT_LEFT_LOGICAL: "{} << {}",
    op.SHIFT_RIGHT_LOGICAL: "{} >> {}", op.SHIFT_RIGHT_ARITHMETIC: "{} >> {}",
    **dict.fromkeys((GLSL + Glsl.S_MIN, GLSL + Glsl.U_MIN), "({1} if {1} < {0} else {0})"),
    **dict.fromkeys((GLSL + Glsl.S_MAX, GLSL + Glsl.U_MAX), "({1} if {0} < {1} else {0})"),
}  # fmt: skip
_SHIFTS = (op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL, op.SHIFT_RIGHT_ARITHMETIC)
_NEVER_WRAP = (op.BITWISE_AND, op.BITWISE_OR, op.BITWISE_XOR, op.U_DIV, op.U_MOD)


def lanewise_statements(
    writer: Writer, key: int, result: Type, types: list[Type], operands: list[list[str]], names: list[str]
) -> list[str]:
    letters, function = LANEWISE[key]
    spelling = _OPERATORS.get(function) or f"{writer.constant(function)}({', '.join(['{}'] * len(letters))})"
    widths = [types[0].width if letter == "w" else result.width for letter in letters[len(operands) :]]
    mask = (1 << result.width) - 1
    statements = []
    for lane, name in enumerate(names):
        atoms = [operand[lane % len(operand)] for operand in operands]
        signed = [_signed(atom, types[at].width) if letters[at] == "s" else atom for at, atom in enumerate(atoms)]
        number = spelling.format(*signed, *widths)
        if result.scalar.is_float:
            statements.append(f"float{result.width}[0] = {number}; {name} = float{result.width}[0]")
        elif key in _USUALLY:
            limits = [_least_unusual(types[at].width) if letters[at] == "s" else 0 for at in range(len(atoms))]
            tests = _below(atoms, [limits[0], result.width] if key in _SHIFTS else limits)
            usual = _USUALLY[key].format(*atoms) + f" & {mask}" * (key == op.SHIFT_LEFT_LOGICAL)
            statements.append(f"{name} = {usual}" + f" if {tests} else {number} & {mask}" * bool(tests))
        elif key in (op.I_ADD, op.I_MUL):
            statements.append(f"t = {number}; {name} = t if t < {min(mask, _ONE_DIGIT)} else t & {mask}")
        elif result.scalar.is_int and key not in _NEVER_WRAP:
            statements.append(f"{name} = ({number}) & {mask}")
        else:
            statements.append(f"{name} = {number}")
    return statements


def _least_unusual(width: int) -> int:
    return min(1 << (width - 1), _ONE_DIGIT)


def _below(atoms: list[str], limits: list[int]) -> str:
    """The test that each is below its limit, if it has one. It is empty if that is already known."""
    pairs = zip(atoms, limits, strict=True)
    return " and ".join(f"{atom} < {top}" for atom, top in pairs if top and not (atom.isdecimal() and int(atom) < top))


def _signed(atom: str, width: int) -> str:
    half = 1 << (width - 1)
    if atom.isdecimal():
        return f"({(int(atom) ^ half) - half})"
    return f"({atom} if {atom} < {_least_unusual(width)} else ({atom} ^ {half}) - {half})"


def product_statements(opcode: int, types: list[Type], operands: list[list[str]], names: list[str]) -> list[str]:
    rounder = f"float{types[0].width}[0]"
    statements = []
    for name, terms in zip(names, product_terms(opcode, types[0], types[1]), strict=True):
        for index, (left, right) in enumerate(terms):
            statements.append(f"{rounder} = {operands[0][left]} * {operands[1][right]}")
            statements += [f"{rounder} += {name}"] * (index > 0) + [f"{name} = {rounder}"]
    return statements

"""Extended instructions, and the arithmetic that takes more than one node."""

from __future__ import annotations

from typing import Final

from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import ExtInst, SDotAccSat
from spirvane.ir.code import Instruction
from spirvane.wgsl.ir import Node
from spirvane.wgsl.reader.scope import Scope
from spirvane.wgsl.reader.tables import GLSL
from spirvane.wgsl.types import F16, F32, I32, Type, integer, like, vector

_INTERPOLATIONS: Final = (Glsl.INTERPOLATE_AT_CENTROID, Glsl.INTERPOLATE_AT_SAMPLE, Glsl.INTERPOLATE_AT_OFFSET)


def read_extended(scope: Scope, instruction: Instruction) -> Node | None:
    instructions, number = scope.module.extended_set(instruction), instruction.operands[ExtInst.INSTRUCTION]
    if instructions.is_non_semantic or instructions.is_debug_info:
        if instructions.name == "NonSemantic.DebugPrintf":
            scope.job.warn("debugPrintf calls are left out: WGSL cannot print")
        return None
    result = scope.type_of(instruction)
    if instructions.name == "SPV_AMD_shader_trinary_minmax":
        return _trinary(scope, number, result, scope.values(instruction.operands[ExtInst.OPERANDS :]))
    if instructions.is_glsl:
        arguments = scope.values(instruction.operands[ExtInst.OPERANDS :])
        row = GLSL.get(number)
        if row is not None:
            return scope.apply(row, row.name, result, arguments)
        if number in (Glsl.MODF, Glsl.MODF_STRUCT, Glsl.FREXP, Glsl.FREXP_STRUCT):
            return _split_float(scope, number in (Glsl.MODF, Glsl.MODF_STRUCT), result, arguments)
        if number in _INTERPOLATIONS:
            raise Unsupported("interpolateAt functions", "", "declare the input as centroid or sample")
    name = scope.module.definitions.extended_info(instruction.operands[ExtInst.SET], number).name
    raise Unsupported(f"{name} of {instructions.name}", "", "WGSL has nothing like it")


def _split_float(scope: Scope, is_modf: bool, result: Type, arguments: list[Node]) -> Node:
    """WGSL's modf and frexp return structs that have no name, so each half is an operation of its own."""
    value = arguments[0]
    if is_modf:
        first, second = scope.emit("modf.fract", value.type, [value]), scope.emit("modf.whole", value.type, [value])
    else:
        wider = scope.convert(value, F32) if value.type.scalar is F16 else value  # naga has no frexp of f16.
        first = scope.convert(scope.emit("frexp.fract", wider.type, [wider]), value.type.scalar)
        second = scope.emit("frexp.exp", like(value.type, I32), [wider])
    if len(arguments) == 1:
        return scope.construct(result, [first, scope.bitcast(second, result.child(1))])
    scope.store(arguments[1], scope.bitcast(second, arguments[1].type.element))
    return first


def _trinary(scope: Scope, number: int, result: Type, arguments: list[Node]) -> Node:
    """The set is the least, the greatest and the middle of three, each for floats, unsigned and signed."""
    which, kind = divmod(number - 1, 3)
    x, y, z = [scope.with_sign(argument, kind == 2) if kind else argument for argument in arguments]
    low, high = scope.binary("min", x, y), scope.binary("max", x, y)
    if which == 2:
        return scope.bitcast(scope.binary("max", low, scope.binary("min", high, z)), result)
    return scope.bitcast(scope.binary("max", high, z) if which else scope.binary("min", low, z), result)


def read_outer_product(scope: Scope, result: Type, operands: list[int]) -> Node:
    column, row = scope.values(operands)
    return scope.construct(result, [scope.binary("mul", column, scope.part(row, at)) for at in range(result.count)])


def read_wide(scope: Scope, opcode: int, result: Type, operands: list[int]) -> Node:
    """Arithmetic that yields the low word and what did not fit in it."""
    half = result.child(0)
    left, right = [scope.with_sign(value, False) for value in scope.values(operands)]
    if opcode == op.I_ADD_CARRY:
        low = scope.binary("add", left, right)
        high = scope.convert(scope.compare("lt", low, left), left.type.scalar)
    elif opcode == op.I_SUB_BORROW:
        low = scope.binary("sub", left, right)
        high = scope.convert(scope.compare("lt", left, right), left.type.scalar)
    else:
        low = scope.binary("mul", left, right)
        high = scope.binary("highProduct", left, right)
        if opcode == op.S_MUL_EXTENDED:  # Read as unsigned, a negative factor is too large by 2**width.
            for factor, other in ((left, right), (right, left)):
                is_negative = scope.binary("shr", factor, scope.number(factor.type, half.width - 1))
                high = scope.binary("sub", high, scope.binary("mul", is_negative, other))
    return scope.construct(result, [scope.bitcast(low, half), scope.bitcast(high, half)])


def read_dot_product(scope: Scope, opcode: int, result: Type, operands: list[int]) -> Node:
    signs = (opcode - op.S_DOT) % 3  # Both signed, both unsigned, or only the first signed.
    factors = []
    for index, is_signed in enumerate((signs != 1, signs == 0)):
        factor = scope.with_sign(scope.value(operands[index]), is_signed)
        scalar = factor.type.scalar
        if factor.type is scalar:  # Four bytes in a word.
            places = [scope.uint(place) for place in (0, 8, 16, 24)]
            parts = [scope.emit("extractBits", scalar, [factor, place, scope.uint(8)]) for place in places]
            factor = scope.construct(vector(scalar, 4), parts)
        factors.append(scope.convert(factor, integer(result.width, signs != 1)))
    total = scope.emit("dot", factors[0].type.scalar, factors)
    if opcode >= op.S_DOT_ACC_SAT:
        addend = scope.bitcast(scope.value(operands[SDotAccSat.ACCUMULATOR]), total.type)
        total = scope.binary("addUnsignedSaturated" if signs == 1 else "addSaturated", total, addend)
    return scope.bitcast(total, result)

"""Which function each opcode stands for.

A row's letters say what its function is given: for each operand `s` (read as signed) or `x` (as it
is), then `w` for the width of the first operand and `r` for that of the result.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Final

from spirvane.grammar import op
from spirvane.grammar.extended import AmdTrinaryMinMax, Glsl
from spirvane.semantics import scalars, vectors
from spirvane.semantics.values import float_bits

# An operation's key is its opcode, or one of these plus its number in the extended set.
GLSL: Final = 1 << 16
TRINARY: Final = 2 << 16

Row = tuple[str, Callable[..., Any]]

# The function takes one scalar of each operand. For a result that is a struct, it returns a pair.
LANEWISE: Final[dict[int, Row]] = {
    op.S_NEGATE: ("x", operator.neg),
    op.I_ADD: ("xx", operator.add),
    op.I_SUB: ("xx", operator.sub),
    op.I_MUL: ("xx", operator.mul),
    op.U_DIV: ("xx", operator.floordiv),
    op.U_MOD: ("xx", operator.mod),
    op.S_DIV: ("ssw", scalars.signed_divide),
    op.S_REM: ("ssw", scalars.signed_remainder),
    op.S_MOD: ("ssw", scalars.signed_modulo),
    op.I_ADD_CARRY: ("xxw", scalars.add_carry),
    op.I_SUB_BORROW: ("xx", scalars.subtract_borrow),
    op.U_MUL_EXTENDED: ("xxw", scalars.multiply_extended),
    op.S_MUL_EXTENDED: ("ssw", scalars.multiply_extended),
    op.SHIFT_LEFT_LOGICAL: ("xxw", scalars.shift_left),
    op.SHIFT_RIGHT_LOGICAL: ("xxw", scalars.shift_right),
    op.SHIFT_RIGHT_ARITHMETIC: ("sxw", scalars.shift_right),
    op.BITWISE_OR: ("xx", operator.or_),
    op.BITWISE_XOR: ("xx", operator.xor),
    op.BITWISE_AND: ("xx", operator.and_),
    op.NOT: ("x", operator.invert),
    op.BIT_FIELD_INSERT: ("xxxxw", scalars.insert_field),
    op.BIT_FIELD_S_EXTRACT: ("xxxw", scalars.extract_signed_field),
    op.BIT_FIELD_U_EXTRACT: ("xxxw", scalars.extract_field),
    op.BIT_REVERSE: ("xw", scalars.reverse_bits),
    op.BIT_COUNT: ("x", int.bit_count),
    op.F_NEGATE: ("x", operator.neg),
    op.F_ADD: ("xx", operator.add),
    op.F_SUB: ("xx", operator.sub),
    op.F_MUL: ("xx", operator.mul),
    op.F_DIV: ("xx", scalars.divide),
    op.F_REM: ("xx", math.fmod),
    op.F_MOD: ("xx", operator.mod),
    op.FMA_KHR: ("xxxw", scalars.fused_multiply_add),
    op.VECTOR_TIMES_SCALAR: ("xx", operator.mul),
    op.MATRIX_TIMES_SCALAR: ("xx", operator.mul),
    op.CONVERT_F_TO_U: ("xr", scalars.float_to_unsigned),
    op.CONVERT_F_TO_S: ("xr", scalars.float_to_signed),
    op.CONVERT_S_TO_F: ("s", operator.pos),
    op.CONVERT_U_TO_F: ("x", operator.pos),
    op.U_CONVERT: ("x", operator.pos),
    op.S_CONVERT: ("s", operator.pos),
    op.F_CONVERT: ("x", operator.pos),
    op.QUANTIZE_TO_F16: ("x", scalars.quantize_to_half),
    op.IS_NAN: ("x", math.isnan),
    op.IS_INF: ("x", math.isinf),
    op.LOGICAL_EQUAL: ("xx", operator.eq),
    op.LOGICAL_NOT_EQUAL: ("xx", operator.ne),
    op.LOGICAL_OR: ("xx", operator.or_),
    op.LOGICAL_AND: ("xx", operator.and_),
    op.LOGICAL_NOT: ("x", operator.not_),
    op.I_EQUAL: ("xx", operator.eq),
    op.I_NOT_EQUAL: ("xx", operator.ne),
    op.U_GREATER_THAN: ("xx", operator.gt),
    op.S_GREATER_THAN: ("ss", operator.gt),
    op.U_GREATER_THAN_EQUAL: ("xx", operator.ge),
    op.S_GREATER_THAN_EQUAL: ("ss", operator.ge),
    op.U_LESS_THAN: ("xx", operator.lt),
    op.S_LESS_THAN: ("ss", operator.lt),
    op.U_LESS_THAN_EQUAL: ("xx", operator.le),
    op.S_LESS_THAN_EQUAL: ("ss", operator.le),
    op.F_ORD_EQUAL: ("xx", operator.eq),
    op.F_UNORD_EQUAL: ("xx", lambda left, right: not (left < right or left > right)),
    op.F_ORD_NOT_EQUAL: ("xx", lambda left, right: left < right or left > right),
    op.F_UNORD_NOT_EQUAL: ("xx", operator.ne),
    op.F_ORD_LESS_THAN: ("xx", operator.lt),
    op.F_UNORD_LESS_THAN: ("xx", lambda left, right: not left >= right),
    op.F_ORD_GREATER_THAN: ("xx", operator.gt),
    op.F_UNORD_GREATER_THAN: ("xx", lambda left, right: not left <= right),
    op.F_ORD_LESS_THAN_EQUAL: ("xx", operator.le),
    op.F_UNORD_LESS_THAN_EQUAL: ("xx", lambda left, right: not left > right),
    op.F_ORD_GREATER_THAN_EQUAL: ("xx", operator.ge),
    op.F_UNORD_GREATER_THAN_EQUAL: ("xx", lambda left, right: not left < right),
    GLSL + Glsl.ROUND: ("x", scalars.round_even),
    GLSL + Glsl.ROUND_EVEN: ("x", scalars.round_even),
    GLSL + Glsl.TRUNC: ("x", scalars.truncate),
    GLSL + Glsl.F_ABS: ("x", operator.abs),
    GLSL + Glsl.S_ABS: ("s", operator.abs),
    GLSL + Glsl.F_SIGN: ("x", scalars.sign),
    GLSL + Glsl.S_SIGN: ("s", scalars.sign),
    GLSL + Glsl.FLOOR: ("x", scalars.floor),
    GLSL + Glsl.CEIL: ("x", scalars.ceiling),
    GLSL + Glsl.FRACT: ("x", lambda value: value - scalars.floor(value)),
    GLSL + Glsl.RADIANS: ("x", math.radians),
    GLSL + Glsl.DEGREES: ("x", math.degrees),
    GLSL + Glsl.SIN: ("x", math.sin),
    GLSL + Glsl.COS: ("x", math.cos),
    GLSL + Glsl.TAN: ("x", math.tan),
    GLSL + Glsl.ASIN: ("x", math.asin),
    GLSL + Glsl.ACOS: ("x", math.acos),
    GLSL + Glsl.ATAN: ("x", math.atan),
    GLSL + Glsl.SINH: ("x", scalars.hyperbolic_sine),
    GLSL + Glsl.COSH: ("x", math.cosh),
    GLSL + Glsl.TANH: ("x", math.tanh),
    GLSL + Glsl.ASINH: ("x", math.asinh),
    GLSL + Glsl.ACOSH: ("x", math.acosh),
    GLSL + Glsl.ATANH: ("x", math.atanh),
    GLSL + Glsl.ATAN2: ("xx", scalars.angle),
    GLSL + Glsl.POW: ("xx", scalars.power),
    GLSL + Glsl.EXP: ("x", math.exp),
    GLSL + Glsl.LOG: ("x", math.log),
    GLSL + Glsl.EXP2: ("x", math.exp2),
    GLSL + Glsl.LOG2: ("x", math.log2),
    GLSL + Glsl.SQRT: ("x", math.sqrt),
    GLSL + Glsl.INVERSE_SQRT: ("x", lambda value: 1.0 / math.sqrt(value)),
    GLSL + Glsl.MODF_STRUCT: ("x", scalars.split_whole),
    GLSL + Glsl.F_MIN: ("xx", scalars.minimum),
    GLSL + Glsl.U_MIN: ("xx", scalars.minimum),
    GLSL + Glsl.S_MIN: ("ss", scalars.minimum),
    GLSL + Glsl.F_MAX: ("xx", scalars.maximum),
    GLSL + Glsl.U_MAX: ("xx", scalars.maximum),
    GLSL + Glsl.S_MAX: ("ss", scalars.maximum),
    GLSL + Glsl.F_CLAMP: ("xxx", scalars.clamp),
    GLSL + Glsl.U_CLAMP: ("xxx", scalars.clamp),
    GLSL + Glsl.S_CLAMP: ("sss", scalars.clamp),
    GLSL + Glsl.F_MIX: ("xxxw", scalars.mix),
    GLSL + Glsl.STEP: ("xx", lambda edge, value: 0.0 if value < edge else 1.0),
    GLSL + Glsl.SMOOTH_STEP: ("xxx", scalars.smooth_step),
    GLSL + Glsl.FMA: ("xxxw", scalars.fused_multiply_add),
    GLSL + Glsl.FREXP_STRUCT: ("x", scalars.split_exponent),
    GLSL + Glsl.LDEXP: ("xsw", scalars.scale),
    GLSL + Glsl.FIND_I_LSB: ("x", scalars.lowest_bit),
    GLSL + Glsl.FIND_S_MSB: ("s", scalars.highest_bit),
    GLSL + Glsl.FIND_U_MSB: ("x", scalars.highest_bit),
    GLSL + Glsl.N_MIN: ("xx", scalars.number_minimum),
    GLSL + Glsl.N_MAX: ("xx", scalars.number_maximum),
    GLSL + Glsl.N_CLAMP: ("xxx", scalars.number_clamp),
    TRINARY + AmdTrinaryMinMax.F_MIN3_AMD: ("xxx", partial(scalars.ranked, 0)),
    TRINARY + AmdTrinaryMinMax.U_MIN3_AMD: ("xxx", partial(scalars.ranked, 0)),
    TRINARY + AmdTrinaryMinMax.S_MIN3_AMD: ("sss", partial(scalars.ranked, 0)),
    TRINARY + AmdTrinaryMinMax.F_MID3_AMD: ("xxx", partial(scalars.ranked, 1)),
    TRINARY + AmdTrinaryMinMax.U_MID3_AMD: ("xxx", partial(scalars.ranked, 1)),
    TRINARY + AmdTrinaryMinMax.S_MID3_AMD: ("sss", partial(scalars.ranked, 1)),
    TRINARY + AmdTrinaryMinMax.F_MAX3_AMD: ("xxx", partial(scalars.ranked, 2)),
    TRINARY + AmdTrinaryMinMax.U_MAX3_AMD: ("xxx", partial(scalars.ranked, 2)),
    TRINARY + AmdTrinaryMinMax.S_MAX3_AMD: ("sss", partial(scalars.ranked, 2)),
}


def _integer_dot(signs: str) -> Row:
    return "xxwr", lambda left, right, width, result: vectors.integer_dot(signs, left, right, (), width, result)


# The function takes whole operands, and returns all the scalars of the result.
WHOLE: Final[dict[int, Row]] = {
    op.ANY: ("x", lambda vector: [any(vector)]),
    op.ALL: ("x", lambda vector: [all(vector)]),
    op.S_DOT: _integer_dot("ss"),
    op.U_DOT: _integer_dot("uu"),
    op.SU_DOT: _integer_dot("su"),
    op.S_DOT_ACC_SAT: ("xxxwr", partial(vectors.integer_dot, "ss")),
    op.U_DOT_ACC_SAT: ("xxxwr", partial(vectors.integer_dot, "uu")),
    op.SU_DOT_ACC_SAT: ("xxxwr", partial(vectors.integer_dot, "su")),
    GLSL + Glsl.DETERMINANT: ("x", lambda matrix: [vectors.determinant(matrix)]),
    GLSL + Glsl.MATRIX_INVERSE: ("x", vectors.inverse),
    GLSL + Glsl.PACK_SNORM4X8: ("x", partial(vectors.pack_normalized, True)),
    GLSL + Glsl.PACK_UNORM4X8: ("x", partial(vectors.pack_normalized, False)),
    GLSL + Glsl.PACK_SNORM2X16: ("x", partial(vectors.pack_normalized, True)),
    GLSL + Glsl.PACK_UNORM2X16: ("x", partial(vectors.pack_normalized, False)),
    GLSL + Glsl.PACK_HALF2X16: ("x", vectors.pack_halves),
    GLSL + Glsl.PACK_DOUBLE2X32: ("x", vectors.pack_double),
    GLSL + Glsl.UNPACK_SNORM2X16: ("x", partial(vectors.unpack_normalized, True, 2)),
    GLSL + Glsl.UNPACK_UNORM2X16: ("x", partial(vectors.unpack_normalized, False, 2)),
    GLSL + Glsl.UNPACK_HALF2X16: ("x", vectors.unpack_halves),
    GLSL + Glsl.UNPACK_SNORM4X8: ("x", partial(vectors.unpack_normalized, True, 4)),
    GLSL + Glsl.UNPACK_UNORM4X8: ("x", partial(vectors.unpack_normalized, False, 4)),
    GLSL + Glsl.UNPACK_DOUBLE2X32: ("x", lambda value: vectors.split_bits(float_bits(value[0], 64), 32, 2)),
    GLSL + Glsl.LENGTH: ("x", lambda vector: [vectors.length(vector)]),
    GLSL + Glsl.DISTANCE: ("xx", lambda start, end: [math.dist(start, end)]),
    GLSL + Glsl.CROSS: ("xx", vectors.cross),
    GLSL + Glsl.NORMALIZE: ("x", vectors.normalize),
    GLSL + Glsl.FACE_FORWARD: ("xxxw", vectors.face_forward),
    GLSL + Glsl.REFLECT: ("xxw", vectors.reflect),
    GLSL + Glsl.REFRACT: ("xxxw", vectors.refract),
}

PRODUCTS: Final = frozenset(
    (op.DOT, op.OUTER_PRODUCT, op.VECTOR_TIMES_MATRIX, op.MATRIX_TIMES_VECTOR, op.MATRIX_TIMES_MATRIX)
)

"""What each operation means: its value, and the condition under which it has none, in any Domain `d`."""

from __future__ import annotations

import math
from functools import partial, reduce
from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import FPRoundingMode
from spirvane.grammar.extended import AmdTrinaryMinMax, Glsl
from spirvane.semantics import floats, integers, vectors
from spirvane.semantics.meanings import Meaning, Outcome

# An operation's key is its opcode, or one of these plus its number in the extended set.
GLSL: Final = 1 << 16
TRINARY: Final = 2 << 16

SIGNED: Final = True
UNSIGNED: Final = False

# These take one scalar of each operand, and give one of the result, or one of each of its members.
LANEWISE: Final[dict[int, Meaning]] = {
    op.S_NEGATE: lambda d, form, x: Outcome([integers.negated(d, x, form.width)]),
    op.I_ADD: lambda d, form, x, y: Outcome([d.add(x, y, form.width)]),
    op.I_SUB: lambda d, form, x, y: Outcome([d.subtract(x, y, form.width)]),
    op.I_MUL: lambda d, form, x, y: Outcome([d.multiply(x, y, form.width)]),
    op.U_DIV: partial(integers.divide, UNSIGNED),
    op.S_DIV: partial(integers.divide, SIGNED),
    op.U_MOD: partial(integers.remainder, UNSIGNED),
    op.S_REM: partial(integers.remainder, SIGNED),
    op.S_MOD: integers.modulo,
    op.I_ADD_CARRY: integers.add_carry,
    op.I_SUB_BORROW: integers.subtract_borrow,
    op.U_MUL_EXTENDED: partial(integers.multiply_extended, UNSIGNED),
    op.S_MUL_EXTENDED: partial(integers.multiply_extended, SIGNED),
    op.SHIFT_LEFT_LOGICAL: integers.shift_left,
    op.SHIFT_RIGHT_LOGICAL: partial(integers.shift_right, UNSIGNED),
    op.SHIFT_RIGHT_ARITHMETIC: partial(integers.shift_right, SIGNED),
    op.BITWISE_OR: lambda d, form, x, y: Outcome([d.bit_or(x, y)]),
    op.BITWISE_XOR: lambda d, form, x, y: Outcome([d.bit_xor(x, y)]),
    op.BITWISE_AND: lambda d, form, x, y: Outcome([d.bit_and(x, y)]),
    op.NOT: lambda d, form, x: Outcome([integers.inverted(d, x, form.width)]),
    op.BIT_FIELD_INSERT: integers.insert_field,
    op.BIT_FIELD_U_EXTRACT: partial(integers.extract_field, UNSIGNED),
    op.BIT_FIELD_S_EXTRACT: partial(integers.extract_field, SIGNED),
    op.BIT_REVERSE: lambda d, form, x: Outcome([d.reverse(x, form.width)]),
    op.BIT_COUNT: integers.count_ones,
    op.F_NEGATE: lambda d, form, x: Outcome([d.negate(x)]),
    op.F_ADD: lambda d, form, x, y: Outcome([d.float_add(x, y, form.width)]),
    op.F_SUB: lambda d, form, x, y: Outcome([d.float_subtract(x, y, form.width)]),
    op.F_MUL: lambda d, form, x, y: Outcome([d.float_multiply(x, y, form.width)]),
    op.F_DIV: lambda d, form, x, y: Outcome([d.float_divide(x, y, form.width)]),
    op.F_REM: floats.remainder,
    op.F_MOD: floats.modulo,
    op.FMA_KHR: lambda d, form, x, y, z: Outcome([d.multiply_add(x, y, z, form.width)]),
    op.CONVERT_F_TO_U: partial(floats.to_integer, UNSIGNED),
    op.CONVERT_F_TO_S: partial(floats.to_integer, SIGNED),
    op.CONVERT_U_TO_F: partial(floats.from_integer, UNSIGNED),
    op.CONVERT_S_TO_F: partial(floats.from_integer, SIGNED),
    op.U_CONVERT: lambda d, form, x: Outcome([d.resize(x, form.width, form.result, UNSIGNED)]),
    op.S_CONVERT: lambda d, form, x: Outcome([d.resize(x, form.width, form.result, SIGNED)]),
    op.F_CONVERT: lambda d, form, x: Outcome([d.convert(x, form.width, form.result, form.rounding)]),
    op.QUANTIZE_TO_F16: floats.quantize_to_half,
    op.IS_NAN: lambda d, form, x: Outcome([d.is_nan(x)]),
    op.IS_INF: lambda d, form, x: Outcome([d.is_infinite(x)]),
    op.LOGICAL_EQUAL: lambda d, form, x, y: Outcome([d.same(x, y)]),
    op.LOGICAL_NOT_EQUAL: lambda d, form, x, y: Outcome([d.invert(d.same(x, y))]),
    op.LOGICAL_OR: lambda d, form, x, y: Outcome([d.either(x, y)]),
    op.LOGICAL_AND: lambda d, form, x, y: Outcome([d.both(x, y)]),
    op.LOGICAL_NOT: lambda d, form, x: Outcome([d.invert(x)]),
    op.I_EQUAL: lambda d, form, x, y: Outcome([d.equal(x, y)]),
    op.I_NOT_EQUAL: lambda d, form, x, y: Outcome([d.invert(d.equal(x, y))]),
    op.U_LESS_THAN: lambda d, form, x, y: Outcome([d.less(x, y, form.width, UNSIGNED)]),
    op.S_LESS_THAN: lambda d, form, x, y: Outcome([d.less(x, y, form.width, SIGNED)]),
    op.U_GREATER_THAN: lambda d, form, x, y: Outcome([d.less(y, x, form.width, UNSIGNED)]),
    op.S_GREATER_THAN: lambda d, form, x, y: Outcome([d.less(y, x, form.width, SIGNED)]),
    op.U_LESS_THAN_EQUAL: lambda d, form, x, y: Outcome([d.invert(d.less(y, x, form.width, UNSIGNED))]),
    op.S_LESS_THAN_EQUAL: lambda d, form, x, y: Outcome([d.invert(d.less(y, x, form.width, SIGNED))]),
    op.U_GREATER_THAN_EQUAL: lambda d, form, x, y: Outcome([d.invert(d.less(x, y, form.width, UNSIGNED))]),
    op.S_GREATER_THAN_EQUAL: lambda d, form, x, y: Outcome([d.invert(d.less(x, y, form.width, SIGNED))]),
    op.F_ORD_EQUAL: lambda d, form, x, y: Outcome([d.float_equal(x, y)]),
    op.F_UNORD_EQUAL: lambda d, form, x, y: Outcome([d.invert(floats.differ(d, x, y))]),
    op.F_ORD_NOT_EQUAL: lambda d, form, x, y: Outcome([floats.differ(d, x, y)]),
    op.F_UNORD_NOT_EQUAL: lambda d, form, x, y: Outcome([d.invert(d.float_equal(x, y))]),
    op.F_ORD_LESS_THAN: lambda d, form, x, y: Outcome([d.float_less(x, y)]),
    op.F_UNORD_LESS_THAN: lambda d, form, x, y: Outcome([d.invert(d.float_at_most(y, x))]),
    op.F_ORD_GREATER_THAN: lambda d, form, x, y: Outcome([d.float_less(y, x)]),
    op.F_UNORD_GREATER_THAN: lambda d, form, x, y: Outcome([d.invert(d.float_at_most(x, y))]),
    op.F_ORD_LESS_THAN_EQUAL: lambda d, form, x, y: Outcome([d.float_at_most(x, y)]),
    op.F_UNORD_LESS_THAN_EQUAL: lambda d, form, x, y: Outcome([d.invert(d.float_less(y, x))]),
    op.F_ORD_GREATER_THAN_EQUAL: lambda d, form, x, y: Outcome([d.float_at_most(y, x)]),
    op.F_UNORD_GREATER_THAN_EQUAL: lambda d, form, x, y: Outcome([d.invert(d.float_less(x, y))]),
    GLSL + Glsl.ROUND_EVEN: lambda d, form, x: Outcome([d.whole(x, FPRoundingMode.RTE)]),
    GLSL + Glsl.TRUNC: lambda d, form, x: Outcome([d.whole(x, FPRoundingMode.RTZ)]),
    GLSL + Glsl.FLOOR: lambda d, form, x: Outcome([d.whole(x, FPRoundingMode.RTN)]),
    GLSL + Glsl.CEIL: lambda d, form, x: Outcome([d.whole(x, FPRoundingMode.RTP)]),
    GLSL + Glsl.F_ABS: lambda d, form, x: Outcome([d.magnitude(x)]),
    GLSL + Glsl.S_ABS: integers.absolute,
    GLSL + Glsl.F_SIGN: floats.sign,
    GLSL + Glsl.S_SIGN: integers.sign,
    GLSL + Glsl.FRACT: floats.fraction,
    GLSL + Glsl.RADIANS: partial(floats.times, math.pi / 180),
    GLSL + Glsl.DEGREES: partial(floats.times, 180 / math.pi),
    GLSL + Glsl.SIN: partial(floats.of_finite, "sin"),
    GLSL + Glsl.COS: partial(floats.of_finite, "cos"),
    GLSL + Glsl.TAN: partial(floats.of_finite, "tan"),
    GLSL + Glsl.ASIN: partial(floats.up_to_one, "asin"),
    GLSL + Glsl.ACOS: partial(floats.up_to_one, "acos"),
    GLSL + Glsl.ATAN: partial(floats.everywhere, "atan"),
    GLSL + Glsl.SINH: partial(floats.everywhere, "sinh"),
    GLSL + Glsl.COSH: partial(floats.everywhere, "cosh"),
    GLSL + Glsl.TANH: partial(floats.everywhere, "tanh"),
    GLSL + Glsl.ASINH: partial(floats.everywhere, "asinh"),
    GLSL + Glsl.ACOSH: partial(floats.from_one, "acosh"),
    GLSL + Glsl.ATANH: partial(floats.below_one, "atanh"),
    GLSL + Glsl.EXP: partial(floats.everywhere, "exp"),
    GLSL + Glsl.EXP2: partial(floats.everywhere, "exp2"),
    GLSL + Glsl.LOG: partial(floats.of_positive, "log"),
    GLSL + Glsl.LOG2: partial(floats.of_positive, "log2"),
    GLSL + Glsl.ATAN2: floats.angle,
    GLSL + Glsl.POW: floats.power,
    GLSL + Glsl.SQRT: floats.square_root,
    GLSL + Glsl.INVERSE_SQRT: floats.inverse_square_root,
    GLSL + Glsl.MODF_STRUCT: floats.split_whole,
    GLSL + Glsl.FREXP_STRUCT: floats.split_exponent,
    GLSL + Glsl.LDEXP: floats.scale,
    GLSL + Glsl.F_MIX: floats.mix,
    GLSL + Glsl.STEP: floats.step,
    GLSL + Glsl.SMOOTH_STEP: floats.smooth_step,
    GLSL + Glsl.F_MIN: floats.minimum,
    GLSL + Glsl.N_MIN: floats.number_minimum,
    GLSL + Glsl.U_MIN: partial(integers.minimum, UNSIGNED),
    GLSL + Glsl.S_MIN: partial(integers.minimum, SIGNED),
    GLSL + Glsl.F_MAX: floats.maximum,
    GLSL + Glsl.N_MAX: floats.number_maximum,
    GLSL + Glsl.U_MAX: partial(integers.maximum, UNSIGNED),
    GLSL + Glsl.S_MAX: partial(integers.maximum, SIGNED),
    GLSL + Glsl.F_CLAMP: floats.clamp,
    GLSL + Glsl.N_CLAMP: floats.number_clamp,
    GLSL + Glsl.U_CLAMP: partial(integers.clamp, UNSIGNED),
    GLSL + Glsl.S_CLAMP: partial(integers.clamp, SIGNED),
    GLSL + Glsl.FIND_I_LSB: integers.lowest_bit,
    GLSL + Glsl.FIND_U_MSB: partial(integers.highest_bit, UNSIGNED),
    GLSL + Glsl.FIND_S_MSB: partial(integers.highest_bit, SIGNED),
    TRINARY + AmdTrinaryMinMax.F_MIN3_AMD: partial(floats.ranked, 0),
    TRINARY + AmdTrinaryMinMax.U_MIN3_AMD: partial(integers.ranked, 0, UNSIGNED),
    TRINARY + AmdTrinaryMinMax.S_MIN3_AMD: partial(integers.ranked, 0, SIGNED),
    TRINARY + AmdTrinaryMinMax.F_MID3_AMD: partial(floats.ranked, 1),
    TRINARY + AmdTrinaryMinMax.U_MID3_AMD: partial(integers.ranked, 1, UNSIGNED),
    TRINARY + AmdTrinaryMinMax.S_MID3_AMD: partial(integers.ranked, 1, SIGNED),
    TRINARY + AmdTrinaryMinMax.F_MAX3_AMD: partial(floats.ranked, 2),
    TRINARY + AmdTrinaryMinMax.U_MAX3_AMD: partial(integers.ranked, 2, UNSIGNED),
    TRINARY + AmdTrinaryMinMax.S_MAX3_AMD: partial(integers.ranked, 2, SIGNED),
}
LANEWISE[op.VECTOR_TIMES_SCALAR] = LANEWISE[op.MATRIX_TIMES_SCALAR] = LANEWISE[op.F_MUL]
LANEWISE[GLSL + Glsl.ROUND] = LANEWISE[GLSL + Glsl.ROUND_EVEN]
LANEWISE[GLSL + Glsl.FMA] = LANEWISE[op.FMA_KHR]

# These take whole operands, and give all the scalars of the result.
WHOLE: Final[dict[int, Meaning]] = {
    op.ANY: lambda d, form, vector: Outcome([reduce(d.either, vector)]),
    op.ALL: lambda d, form, vector: Outcome([reduce(d.both, vector)]),
    op.S_DOT: partial(integers.dot, (SIGNED, SIGNED)),
    op.U_DOT: partial(integers.dot, (UNSIGNED, UNSIGNED)),
    op.SU_DOT: partial(integers.dot, (SIGNED, UNSIGNED)),
    op.S_DOT_ACC_SAT: partial(integers.saturating_dot, (SIGNED, SIGNED)),
    op.U_DOT_ACC_SAT: partial(integers.saturating_dot, (UNSIGNED, UNSIGNED)),
    op.SU_DOT_ACC_SAT: partial(integers.saturating_dot, (SIGNED, UNSIGNED)),
    GLSL + Glsl.DETERMINANT: vectors.determinant,
    GLSL + Glsl.MATRIX_INVERSE: vectors.inverse,
    GLSL + Glsl.PACK_UNORM4X8: partial(vectors.pack_normalized, UNSIGNED),
    GLSL + Glsl.PACK_SNORM4X8: partial(vectors.pack_normalized, SIGNED),
    GLSL + Glsl.PACK_UNORM2X16: partial(vectors.pack_normalized, UNSIGNED),
    GLSL + Glsl.PACK_SNORM2X16: partial(vectors.pack_normalized, SIGNED),
    GLSL + Glsl.PACK_HALF2X16: vectors.pack_halves,
    GLSL + Glsl.PACK_DOUBLE2X32: vectors.pack_double,
    GLSL + Glsl.UNPACK_UNORM4X8: partial(vectors.unpack_normalized, UNSIGNED, 8),
    GLSL + Glsl.UNPACK_SNORM4X8: partial(vectors.unpack_normalized, SIGNED, 8),
    GLSL + Glsl.UNPACK_UNORM2X16: partial(vectors.unpack_normalized, UNSIGNED, 16),
    GLSL + Glsl.UNPACK_SNORM2X16: partial(vectors.unpack_normalized, SIGNED, 16),
    GLSL + Glsl.UNPACK_HALF2X16: vectors.unpack_halves,
    GLSL + Glsl.UNPACK_DOUBLE2X32: partial(vectors.bitcast, True, False),
    GLSL + Glsl.LENGTH: vectors.length,
    GLSL + Glsl.DISTANCE: vectors.distance,
    GLSL + Glsl.CROSS: vectors.cross,
    GLSL + Glsl.NORMALIZE: vectors.normalize,
    GLSL + Glsl.FACE_FORWARD: vectors.face_forward,
    GLSL + Glsl.REFLECT: vectors.reflect,
    GLSL + Glsl.REFRACT: vectors.refract,
}

# Each scalar of these is `vectors.dot` of a row and a column.
PRODUCTS: Final = frozenset(
    (op.DOT, op.OUTER_PRODUCT, op.VECTOR_TIMES_MATRIX, op.MATRIX_TIMES_VECTOR, op.MATRIX_TIMES_MATRIX)
)

# The scalar that, as an operand, is also the result, even if another operand is undefined. -1 is all ones, or true.
DECIDING: Final = {
    **dict.fromkeys((op.LOGICAL_AND, op.ALL, op.BITWISE_AND, op.I_MUL), 0),
    **dict.fromkeys((op.LOGICAL_OR, op.ANY, op.BITWISE_OR), -1),
}

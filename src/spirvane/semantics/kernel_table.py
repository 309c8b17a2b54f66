"""The rows of the table that only OpenCL kernels have. `table.py` takes them in."""

from __future__ import annotations

import math
from functools import partial
from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import FPRoundingMode
from spirvane.grammar.extended import OpenCl
from spirvane.semantics import floats, integers, kernel_floats, kernel_integers, vectors
from spirvane.semantics.expressions import OPENCL, OTHER_TYPES, ROUNDED, SATURATED
from spirvane.semantics.meanings import Meaning, Outcome

_OF_C = """
    acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 expm1 hypot log log2 log10 log1p sin sinh tan
    tanh
"""
_ROUGH = "COS DIVIDE EXP EXP2 EXP10 LOG LOG2 LOG10 POWR RECIP RSQRT SIN SQRT TAN"  # As HALF_ and NATIVE_.

_FLOATS: Final[dict[str, Meaning]] = {
    **{name.upper(): partial(kernel_floats.function, name) for name in _OF_C.split()},
    **{
        f"{name.upper()}PI": partial(kernel_floats.in_doubles, partial(kernel_floats.function, name), math.pi)
        for name in ("acos", "asin", "atan", "atan2")
    },
    **{f"{name.upper()}PI": partial(kernel_floats.of_half_turns, name) for name in ("sin", "cos", "tan")},
    "SINCOS": kernel_floats.sine_and_cosine,
    "EXP10": lambda d, form, x: Outcome([d.function("pow", form.width, d.real(10.0, form.width), x)]),
    "POW": kernel_floats.power,
    "POWN": kernel_floats.whole_power,
    "POWR": kernel_floats.positive_power,
    "ROOTN": kernel_floats.root,
    "SQRT": partial(kernel_floats.always, floats.square_root),
    "RSQRT": partial(kernel_floats.always, floats.inverse_square_root),
    "TGAMMA": kernel_floats.gamma,
    "LGAMMA": kernel_floats.log_gamma,
    "LGAMMA_R": kernel_floats.log_gamma,
    "CEIL": lambda d, form, x: Outcome([d.whole(x, FPRoundingMode.RTP)]),
    "FLOOR": lambda d, form, x: Outcome([d.whole(x, FPRoundingMode.RTN)]),
    "TRUNC": lambda d, form, x: Outcome([d.whole(x, FPRoundingMode.RTZ)]),
    "RINT": lambda d, form, x: Outcome([d.whole(x, FPRoundingMode.RTE)]),
    "ROUND": kernel_floats.round_away,
    "FRACT": kernel_floats.fraction,
    "MODF": floats.split_whole,
    "FREXP": kernel_floats.split_exponent,
    "LDEXP": partial(kernel_floats.always, floats.scale),
    "ILOGB": kernel_floats.integer_exponent,
    "LOGB": kernel_floats.float_exponent,
    "NEXTAFTER": kernel_floats.next_after,
    "NAN": lambda d, form, code: Outcome([d.real(math.nan, form.result)]),
    "COPYSIGN": lambda d, form, x, y: Outcome([d.copy_sign(x, y)]),
    "FABS": lambda d, form, x: Outcome([d.magnitude(x)]),
    "FMA": lambda d, form, x, y, z: Outcome([d.multiply_add(x, y, z, form.width)]),
    "MAD": lambda d, form, x, y, z: Outcome([d.float_add(d.float_multiply(x, y, form.width), z, form.width)]),
    "DIVIDE": lambda d, form, x, y: Outcome([d.float_divide(x, y, form.width)]),
    "RECIP": lambda d, form, x: Outcome([d.float_divide(d.real(1.0, form.width), x, form.width)]),
    "FMOD": partial(kernel_floats.always, floats.remainder),
    "REMAINDER": kernel_floats.nearest_remainder,
    "REMQUO": kernel_floats.nearest_remainder,
    "FDIM": kernel_floats.excess,
    "FMAX": floats.number_maximum,
    "FMIN": floats.number_minimum,
    "FMAX_COMMON": floats.maximum,
    "FMIN_COMMON": floats.minimum,
    "MAXMAG": partial(kernel_floats.by_magnitude, True),
    "MINMAG": partial(kernel_floats.by_magnitude, False),
    "FCLAMP": floats.number_clamp,
    "DEGREES": partial(floats.times, 180 / math.pi),
    "RADIANS": partial(floats.times, math.pi / 180),
    "MIX": kernel_floats.mix,
    "STEP": floats.step,
    "SMOOTHSTEP": floats.smooth_step,
    "SIGN": kernel_floats.sign,
}
_FLOATS.update({f"{way}_{name}": _FLOATS[name] for way in ("HALF", "NATIVE") for name in _ROUGH.split()})
# Each has an S_ and a U_ form, and takes first whether it is signed.
_SIGNED_OR_NOT: Final[dict[str, Meaning]] = {
    "ABS": lambda is_signed, d, form, x: integers.absolute(d, form, x) if is_signed else Outcome([x]),
    "ABS_DIFF": kernel_integers.distance,
    "ADD_SAT": kernel_integers.saturating_sum,
    "SUB_SAT": kernel_integers.saturating_difference,
    "MAD_SAT": kernel_integers.saturating_product,
    "HADD": lambda is_signed, *rest: kernel_integers.mean(is_signed, False, *rest),
    "RHADD": lambda is_signed, *rest: kernel_integers.mean(is_signed, True, *rest),
    "MIN": integers.minimum,
    "MAX": integers.maximum,
    "CLAMP": integers.clamp,
    "MUL_HI": kernel_integers.high_product,
    "MAD_HI": kernel_integers.high_product,
    "MUL24": kernel_integers.short_product,
    "MAD24": kernel_integers.short_product,
    "UPSAMPLE": lambda _, d, form, high, low: Outcome(integers.regroup(d, [low, high], form.width, form.result)),
}
_BY_NAME: Final[dict[str, Meaning]] = {
    **_FLOATS,
    **{f"{sign}_{name}": partial(row, sign == "S") for name, row in _SIGNED_OR_NOT.items() for sign in "SU"},
    "CLZ": kernel_integers.leading_zeros,
    "CTZ": lambda d, form, x: kernel_integers.leading_zeros(d, form, d.reverse(x, form.width)),
    "POPCOUNT": integers.count_ones,
    "ROTATE": kernel_integers.rotate,
    "BITSELECT": partial(kernel_integers.choose_bits, False),
    "SELECT": partial(kernel_integers.choose, False),
}

KERNEL_LANEWISE: Final[dict[int, Meaning]] = {
    **{OPENCL + getattr(OpenCl, name): row for name, row in _BY_NAME.items() if hasattr(OpenCl, name)},
    OTHER_TYPES + OpenCl.BITSELECT: partial(kernel_integers.choose_bits, True),
    OTHER_TYPES + OpenCl.SELECT: partial(kernel_integers.choose, True),
    ROUNDED + op.CONVERT_F_TO_S: partial(kernel_floats.to_integer, True, False),
    ROUNDED + op.CONVERT_F_TO_U: partial(kernel_floats.to_integer, False, False),
    SATURATED + op.CONVERT_F_TO_S: partial(kernel_floats.to_integer, True, True),
    SATURATED + op.CONVERT_F_TO_U: partial(kernel_floats.to_integer, False, True),
    SATURATED + op.S_CONVERT: partial(kernel_integers.saturate, True, True),
    SATURATED + op.U_CONVERT: partial(kernel_integers.saturate, False, False),
    op.SAT_CONVERT_S_TO_U: partial(kernel_integers.saturate, True, False),
    op.SAT_CONVERT_U_TO_S: partial(kernel_integers.saturate, False, True),
    op.IS_FINITE: lambda d, form, x: Outcome([d.invert(floats.is_not_finite(d, x))]),
    op.IS_NORMAL: kernel_floats.is_normal,
    op.SIGN_BIT_SET: lambda d, form, x: Outcome([kernel_floats.has_sign_bit(d, x, form.width)]),
    op.LESS_OR_GREATER: lambda d, form, x, y: Outcome([floats.differ(d, x, y)]),
    op.ORDERED: lambda d, form, x, y: Outcome([d.invert(floats.any_nan(d, x, y))]),
    op.UNORDERED: lambda d, form, x, y: Outcome([floats.any_nan(d, x, y)]),
}
KERNEL_WHOLE: Final[dict[int, Meaning]] = {
    OPENCL + OpenCl.CROSS: kernel_floats.cross,
    OPENCL + OpenCl.DISTANCE: vectors.distance,
    OPENCL + OpenCl.FAST_DISTANCE: vectors.distance,
    OPENCL + OpenCl.LENGTH: vectors.length,
    OPENCL + OpenCl.FAST_LENGTH: vectors.length,
    OPENCL + OpenCl.NORMALIZE: kernel_floats.normalize,
    OPENCL + OpenCl.FAST_NORMALIZE: kernel_floats.normalize,
    OPENCL + OpenCl.SHUFFLE: kernel_integers.shuffle,
    OPENCL + OpenCl.SHUFFLE2: kernel_integers.shuffle,
}

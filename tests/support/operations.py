"""Every operation of the table on every width that it takes, with operands on which it may go wrong."""

import random
from functools import cache
from typing import NamedTuple

import numpy as np

import spirvane
from spirvane.grammar import op
from spirvane.grammar.enums import FPRoundingMode
from spirvane.grammar.extended import AmdTrinaryMinMax, Glsl, OpenCl
from spirvane.semantics import expressions
from spirvane.semantics.expressions import GLSL, TRINARY
from support.edges import edge_bits

INTEGERS = ("u8", "u16", "u32", "u64")
FLOATS = ("f16", "f32", "f64")
_RELATIONS = ("LESS_THAN", "LESS_THAN_EQUAL", "GREATER_THAN", "GREATER_THAN_EQUAL")
_EQUALITIES = ("EQUAL", "NOT_EQUAL")
_RANKS = ("MIN3_AMD", "MID3_AMD", "MAX3_AMD")
# "results: operands". I and J stand for any integer, and F and G for any float.
# F:3 is a vector, and F:2x3 a matrix of two columns.
SIGNATURES = {
    "I: I": "S_NEGATE NOT BIT_REVERSE S_ABS S_SIGN FIND_I_LSB FIND_S_MSB FIND_U_MSB",
    "I: I I": "I_ADD I_SUB I_MUL U_DIV U_MOD S_DIV S_REM S_MOD BITWISE_OR BITWISE_XOR BITWISE_AND"
    " U_MIN S_MIN U_MAX S_MAX NON_NEGATIVE+S_REM NON_NEGATIVE+S_MOD",
    "I: I I I": "U_CLAMP S_CLAMP " + " ".join(f"{sign}_{rank}" for sign in "US" for rank in _RANKS),
    "I I: I I": "I_ADD_CARRY I_SUB_BORROW U_MUL_EXTENDED S_MUL_EXTENDED",
    "u32:2 u32:2: u32:2 u32:2": "I_ADD_CARRY",
    "I: I J": "SHIFT_LEFT_LOGICAL SHIFT_RIGHT_LOGICAL SHIFT_RIGHT_ARITHMETIC",
    "I:2: I:2 J u32": "BIT_FIELD_S_EXTRACT BIT_FIELD_U_EXTRACT",
    "I: I I u32 J": "BIT_FIELD_INSERT",
    "I: J": "U_CONVERT S_CONVERT BIT_COUNT",
    "bool: I I": "I_EQUAL I_NOT_EQUAL " + " ".join(f"{sign}_{each}" for sign in "US" for each in _RELATIONS),
    "bool: bool": "LOGICAL_NOT",
    "bool: bool bool": "LOGICAL_EQUAL LOGICAL_NOT_EQUAL LOGICAL_OR LOGICAL_AND",
    "bool: bool:3": "ANY ALL",
    "bool: F": "IS_NAN IS_INF",
    "bool: F F": " ".join(f"F_{how}_{each}" for how in ("ORD", "UNORD") for each in _RELATIONS + _EQUALITIES),
    "F: F": "F_NEGATE ROUND ROUND_EVEN TRUNC F_ABS F_SIGN FLOOR CEIL FRACT RADIANS DEGREES SIN COS TAN ASIN ACOS ATAN"
    " SINH COSH TANH ASINH ACOSH ATANH EXP LOG EXP2 LOG2 SQRT INVERSE_SQRT LENGTH NORMALIZE",
    "F: F F": "F_ADD F_SUB F_MUL F_DIV F_REM F_MOD ATAN2 POW F_MIN F_MAX N_MIN N_MAX STEP",
    "F: F F F": "FMA FMA_KHR F_CLAMP N_CLAMP F_MIX SMOOTH_STEP " + " ".join(f"F_{rank}" for rank in _RANKS),
    "F F: F": "MODF_STRUCT",
    "F u32: F": "FREXP_STRUCT",
    "F: F I": "LDEXP",
    "F: G": "F_CONVERT",
    "F: I": "CONVERT_S_TO_F CONVERT_U_TO_F",
    "I: F": "CONVERT_F_TO_S CONVERT_F_TO_U",
    "f32: f32": "QUANTIZE_TO_F16",
    "F:2: bool:2 F:2 F:2": "SELECT",
    "F:3: F:3": "NORMALIZE",
    "F: F:3": "LENGTH",
    "F: F:3 F:3": "DOT DISTANCE",
    "F:3: F:3 F": "VECTOR_TIMES_SCALAR",
    "F:3: F:3 F:3": "CROSS REFLECT",
    "F:2: F:2 F:2 F:2": "FACE_FORWARD",
    "F:2: F:2 F:2 G": "REFRACT",
    "F:2x3: F:2x3 F": "MATRIX_TIMES_SCALAR",
    "F:2x3: F:3 F:2": "OUTER_PRODUCT",
    "F:2: F:3 F:2x3": "VECTOR_TIMES_MATRIX",
    "F:3: F:2x3 F:2": "MATRIX_TIMES_VECTOR",
    "F:4x3: F:2x3 F:4x2": "MATRIX_TIMES_MATRIX",
    "F:3x2: F:2x3": "TRANSPOSE",
    "F: F:4x4": "DETERMINANT",
    "F:2x2: F:2x2": "MATRIX_INVERSE",
    "F:3x3: F:3x3": "MATRIX_INVERSE",
    "u32: f32:4": "PACK_SNORM4X8 PACK_UNORM4X8",
    "u32: f32:2": "PACK_SNORM2X16 PACK_UNORM2X16 PACK_HALF2X16",
    "f32:4: u32": "UNPACK_SNORM4X8 UNPACK_UNORM4X8",
    "f32:2: u32": "UNPACK_SNORM2X16 UNPACK_UNORM2X16 UNPACK_HALF2X16",
    "f64: u32:2": "PACK_DOUBLE2X32 BITCAST",
    "u32:2: f64": "UNPACK_DOUBLE2X32 BITCAST",
    **dict.fromkeys(("f32: u32", "u16: f16", "f16:4: f32:2", "u32:2: u16:4", "u8:4: f32"), "BITCAST"),
    **dict.fromkeys(("I: u32 u32", "I: u8:3 u8:3", "I: I:2 I:2"), "S_DOT U_DOT SU_DOT"),
    **dict.fromkeys(("I: u32 u32 I", "I: u8:3 u8:3 I", "I: I:2 I:2 I"), "S_DOT_ACC_SAT U_DOT_ACC_SAT SU_DOT_ACC_SAT"),
}

# The same for kernels, at fewer widths. A name is that of OpenCL.std, or of a core instruction with its base key.
_ROUGH = "COS EXP EXP2 EXP10 LOG LOG2 LOG10 RECIP RSQRT SIN SQRT TAN"
_OF_TWO = "ABS_DIFF ADD_SAT SUB_SAT HADD RHADD MIN MAX MUL_HI MUL24"
KERNEL_SIGNATURES = {
    "kernel f32: f32": "ACOS ACOSH ACOSPI ASIN ASINH ASINPI ATAN ATANH ATANPI CBRT CEIL COS COSH COSPI ERF ERFC"
    " EXP EXP2 EXP10 EXPM1 FABS FLOOR LGAMMA LOG LOG2 LOG10 LOG1P LOGB RINT ROUND RSQRT SIN SINH SINPI SQRT TAN TANH"
    " TANPI TGAMMA TRUNC DEGREES RADIANS SIGN "
    + " ".join(f"{way}_{name}" for way in ("HALF", "NATIVE") for name in _ROUGH.split()),
    "kernel f32: f32 f32": "ATAN2 ATAN2PI COPYSIGN FDIM FMAX FMIN FMOD HYPOT MAXMAG MINMAG NEXTAFTER POW POWR"
    " REMAINDER STEP FMAX_COMMON FMIN_COMMON HALF_DIVIDE NATIVE_DIVIDE HALF_POWR NATIVE_POWR",
    "kernel f32: f32 f32 f32": "FMA MAD FCLAMP MIX SMOOTHSTEP OTHER_TYPES+BITSELECT",
    "kernel f64: f64 u32": "POWN ROOTN LDEXP",
    "kernel f16 f16: f16": "FRACT MODF SINCOS",
    "kernel f32 u32: f32": "FREXP LGAMMA_R",
    "kernel f32 u32: f32 f32": "REMQUO",
    "kernel f32: u32": "NAN",
    "kernel u32: f32": "ILOGB "
    + " ".join(f"{way}+CONVERT_F_TO_{sign}" for way in ("ROUNDED", "SATURATED") for sign in "SU"),
    "kernel bool: f32": "+IS_FINITE +IS_NORMAL +SIGN_BIT_SET",
    "kernel bool: f32 f32": "+LESS_OR_GREATER +ORDERED +UNORDERED",
    "kernel u8: u32": "SATURATED+S_CONVERT SATURATED+U_CONVERT +SAT_CONVERT_S_TO_U +SAT_CONVERT_U_TO_S",
    "kernel u8: u8": "S_ABS U_ABS CLZ CTZ POPCOUNT",
    "kernel u32: u32 u32": "ROTATE " + " ".join(f"S_{name} U_{name}" for name in _OF_TWO.split()),
    "kernel u32: u32 u32 u32": "BITSELECT SELECT OTHER_TYPES+SELECT "
    + " ".join(f"S_{name} U_{name}" for name in ("CLAMP", "MAD_HI", "MAD_SAT", "MAD24")),
    "kernel u16: u8 u8": "S_UPSAMPLE U_UPSAMPLE",
    "kernel f32: f32:3": "LENGTH FAST_LENGTH",
    "kernel f32: f32:2 f32:2": "DISTANCE FAST_DISTANCE",
    "kernel f32:3: f32:3": "NORMALIZE FAST_NORMALIZE",
    "kernel f32:4: f32:4 f32:4": "CROSS",
    "kernel u8:2: u8:4 u8:2": "SHUFFLE",
    "kernel u8:2: u8:2 u8:2 u8:2": "SHUFFLE2",
}


class Case(NamedTuple):
    name: str
    results: list
    types: list
    rounding: int

    @property
    def key(self):
        sets = ((op, 0), (Glsl, GLSL), (AmdTrinaryMinMax, TRINARY))
        if "+" in self.name:
            base, name = self.name.split("+")
            return getattr(expressions, base, 0) + getattr(OpenCl if base in ("OPENCL", "OTHER_TYPES") else op, name)
        return next(base + getattr(names, self.name) for names, base in sets if hasattr(names, self.name))

    def __repr__(self):
        return f"{self.name} {list(map(str, self.types))} to {list(map(str, self.results))}, rounding {self.rounding}"


@cache
def _types():
    lines = {"bool": "OpTypeBool"}
    lines |= {name: f"OpTypeInt {name[1:]} 0" for name in INTEGERS}
    lines |= {name: f"OpTypeFloat {name[1:]}" for name in FLOATS}
    ids = {name: number for number, name in enumerate(lines, 1)}
    for scalar in list(lines):
        for rows in (2, 3, 4):
            lines[f"{scalar}:{rows}"], vector = f"OpTypeVector %{ids[scalar]} {rows}", len(lines) + 1
            for columns in (2, 3, 4) if scalar in FLOATS else ():
                lines[f"{scalar}:{columns}x{rows}"] = f"OpTypeMatrix %{vector} {columns}"
    text = "\n".join(f"%{number} = {line}" for number, line in enumerate(lines.values(), 1))
    module = spirvane.load(spirvane.assemble(f"OpMemoryModel Logical GLSL450\n{text}", preserve_numeric_ids=True))
    return {name: module.types.get(number) for number, name in enumerate(lines, 1)}


def cases(signature):
    texts, is_kernel = [signature.removeprefix("kernel ")], signature in KERNEL_SIGNATURES
    for letter, choices in {"I": INTEGERS, "J": INTEGERS, "F": FLOATS, "G": FLOATS}.items():
        texts = list(dict.fromkeys(text.replace(letter, choice) for text in texts for choice in choices))
    for text in texts:
        results, types = ([_types()[name] for name in side.split()] for side in text.split(": "))
        if is_kernel:
            for name in KERNEL_SIGNATURES[signature].split():
                yield Case(name if "+" in name else f"OPENCL+{name}", results, types, FPRoundingMode.RTE)
        for name in SIGNATURES.get(signature, "").split():
            is_directed = name in ("F_CONVERT", "CONVERT_S_TO_F", "CONVERT_U_TO_F")
            for rounding in range(4) if is_directed else [FPRoundingMode.RTE]:
                yield Case(name, results, types, rounding)


def scalar_count(numeric):
    return numeric.count * numeric.element.count if numeric.is_matrix else numeric.lanes


def samples(case, count):
    """Operands as bits. Each set is of edges, of small numbers, of any bits, or of all three."""
    chance = random.Random(repr(case))
    for _ in range(count):
        kinds = chance.choice(([0], [0], [1], [2], [0, 1, 2]))
        yield [
            [_draw(chance, chance.choice(kinds), each.scalar) for _ in range(scalar_count(each))] for each in case.types
        ]


_edges = cache(edge_bits)


def _draw(chance, kind, scalar):
    width = scalar.width
    if scalar.is_bool or kind == 2:
        return chance.getrandbits(1 if scalar.is_bool else width)
    if kind == 0:
        return chance.choice(_edges(f"{'f' if scalar.is_float else 'u'}{width}"))
    if scalar.is_float:
        return int(np.array(chance.uniform(-2, 2), f"f{width // 8}").view(f"u{width // 8}"))
    return chance.randrange(-1, 7) % (1 << width)

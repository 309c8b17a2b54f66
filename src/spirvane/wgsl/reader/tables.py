"""What SPIR-V's opcodes and enumerants are called in the structured IR."""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, Dim, StorageClass
from spirvane.grammar.extended import Glsl


@final
class Row:
    """One operation, written "NAME RESULT OPERANDS" or just "NAME".

    The opcode decides signedness, so a letter says what each integer is cast to: (s)igned, (u)nsigned,
    like the (r)esult, like the (f)irst operand, or (-) as it is. The last letter repeats.
    A name that starts with ! stands for the negation of the operation.
    """

    def __init__(self, text: str) -> None:
        fields = text.split()
        self.name = fields[0].lstrip("!")
        self.is_negated = text.startswith("!")
        self.result = fields[1] if len(fields) > 1 else "-"
        self.operands = list(fields[2]) if len(fields) > 1 else []


def _rows(texts: dict[int, str]) -> dict[int, Row]:
    return {number: Row(text) for number, text in texts.items()}


# fmt: off
CORE: Final = _rows({
    op.F_ADD: "add", op.F_SUB: "sub", op.F_MUL: "mul", op.F_DIV: "div", op.F_REM: "mod", op.F_MOD: "floorMod",
    op.I_ADD: "add r r", op.I_SUB: "sub r r", op.I_MUL: "mul r r", op.S_DIV: "div s s", op.U_DIV: "div u u",
    op.S_REM: "mod s s", op.U_MOD: "mod u u", op.S_MOD: "signedMod s s", op.F_NEGATE: "neg", op.S_NEGATE: "neg s s",
    op.VECTOR_TIMES_SCALAR: "mul", op.MATRIX_TIMES_SCALAR: "mul", op.VECTOR_TIMES_MATRIX: "mul",
    op.MATRIX_TIMES_VECTOR: "mul", op.MATRIX_TIMES_MATRIX: "mul", op.DOT: "dot", op.TRANSPOSE: "transpose",

    op.BITWISE_AND: "and r r", op.BITWISE_OR: "or r r", op.BITWISE_XOR: "xor r r", op.NOT: "not r r",
    op.SHIFT_LEFT_LOGICAL: "shl r ru", op.SHIFT_RIGHT_LOGICAL: "shr u u", op.SHIFT_RIGHT_ARITHMETIC: "shr s su",
    op.BIT_COUNT: "countOneBits r r", op.BIT_REVERSE: "reverseBits r r", op.BIT_FIELD_INSERT: "insertBits r rru",
    op.BIT_FIELD_S_EXTRACT: "extractBits s su", op.BIT_FIELD_U_EXTRACT: "extractBits u u",

    op.LOGICAL_AND: "and", op.LOGICAL_OR: "or", op.LOGICAL_NOT: "not", op.LOGICAL_EQUAL: "eq",
    op.LOGICAL_NOT_EQUAL: "ne", op.ANY: "any", op.ALL: "all", op.IS_NAN: "isNan", op.IS_INF: "isInf",
    op.I_EQUAL: "eq - f", op.I_NOT_EQUAL: "ne - f",
    op.S_LESS_THAN: "lt - s", op.S_LESS_THAN_EQUAL: "le - s", op.S_GREATER_THAN: "gt - s",
    op.S_GREATER_THAN_EQUAL: "ge - s", op.U_LESS_THAN: "lt - u", op.U_LESS_THAN_EQUAL: "le - u",
    op.U_GREATER_THAN: "gt - u", op.U_GREATER_THAN_EQUAL: "ge - u",
    op.F_ORD_EQUAL: "eq", op.F_UNORD_NOT_EQUAL: "ne", op.F_ORD_NOT_EQUAL: "differs", op.F_UNORD_EQUAL: "!differs",
    op.F_ORD_LESS_THAN: "lt", op.F_ORD_LESS_THAN_EQUAL: "le", op.F_ORD_GREATER_THAN: "gt",
    op.F_ORD_GREATER_THAN_EQUAL: "ge", op.F_UNORD_LESS_THAN: "!ge", op.F_UNORD_LESS_THAN_EQUAL: "!gt",
    op.F_UNORD_GREATER_THAN: "!le", op.F_UNORD_GREATER_THAN_EQUAL: "!lt",

    op.CONVERT_F_TO_S: "convert s -", op.CONVERT_F_TO_U: "convert u -", op.CONVERT_S_TO_F: "convert - s",
    op.CONVERT_U_TO_F: "convert - u", op.F_CONVERT: "convert", op.QUANTIZE_TO_F16: "quantize",
    op.S_CONVERT: "convert s s", op.U_CONVERT: "convert u u",

    op.DPDX: "dpdx", op.DPDY: "dpdy", op.FWIDTH: "fwidth", op.DPDX_FINE: "dpdxFine", op.DPDY_FINE: "dpdyFine",
    op.FWIDTH_FINE: "fwidthFine", op.DPDX_COARSE: "dpdxCoarse", op.DPDY_COARSE: "dpdyCoarse",
    op.FWIDTH_COARSE: "fwidthCoarse",
})

GLSL: Final = _rows({
    Glsl.ROUND: "round", Glsl.ROUND_EVEN: "round", Glsl.TRUNC: "trunc", Glsl.F_ABS: "abs", Glsl.S_ABS: "abs s s",
    Glsl.F_SIGN: "sign", Glsl.S_SIGN: "sign s s", Glsl.FLOOR: "floor", Glsl.CEIL: "ceil", Glsl.FRACT: "fract",
    Glsl.RADIANS: "radians", Glsl.DEGREES: "degrees", Glsl.SIN: "sin", Glsl.COS: "cos", Glsl.TAN: "tan",
    Glsl.ASIN: "asin", Glsl.ACOS: "acos", Glsl.ATAN: "atan", Glsl.SINH: "sinh", Glsl.COSH: "cosh", Glsl.TANH: "tanh",
    Glsl.ASINH: "asinh", Glsl.ACOSH: "acosh", Glsl.ATANH: "atanh", Glsl.ATAN2: "atan2", Glsl.POW: "pow",
    Glsl.EXP: "exp", Glsl.LOG: "log", Glsl.EXP2: "exp2", Glsl.LOG2: "log2", Glsl.SQRT: "sqrt",
    Glsl.INVERSE_SQRT: "inverseSqrt", Glsl.DETERMINANT: "determinant", Glsl.MATRIX_INVERSE: "inverse",
    Glsl.F_MIN: "min", Glsl.U_MIN: "min u u", Glsl.S_MIN: "min s s", Glsl.N_MIN: "min",
    Glsl.F_MAX: "max", Glsl.U_MAX: "max u u", Glsl.S_MAX: "max s s", Glsl.N_MAX: "max",
    Glsl.F_CLAMP: "clamp", Glsl.U_CLAMP: "clamp u u", Glsl.S_CLAMP: "clamp s s", Glsl.N_CLAMP: "clamp",
    Glsl.F_MIX: "mix", Glsl.STEP: "step", Glsl.SMOOTH_STEP: "smoothstep", Glsl.FMA: "fma", Glsl.LDEXP: "ldexp - -s",
    Glsl.PACK_SNORM4X8: "pack4x8snorm u -", Glsl.PACK_UNORM4X8: "pack4x8unorm u -",
    Glsl.PACK_SNORM2X16: "pack2x16snorm u -", Glsl.PACK_UNORM2X16: "pack2x16unorm u -",
    Glsl.PACK_HALF2X16: "pack2x16float u -", Glsl.UNPACK_HALF2X16: "unpack2x16float - u",
    Glsl.UNPACK_SNORM2X16: "unpack2x16snorm - u", Glsl.UNPACK_UNORM2X16: "unpack2x16unorm - u",
    Glsl.UNPACK_SNORM4X8: "unpack4x8snorm - u", Glsl.UNPACK_UNORM4X8: "unpack4x8unorm - u",
    Glsl.PACK_DOUBLE2X32: "bitcast", Glsl.UNPACK_DOUBLE2X32: "bitcast",
    Glsl.LENGTH: "length", Glsl.DISTANCE: "distance", Glsl.CROSS: "cross", Glsl.NORMALIZE: "normalize",
    Glsl.FACE_FORWARD: "faceForward", Glsl.REFLECT: "reflect", Glsl.REFRACT: "refract",
    Glsl.FIND_I_LSB: "firstTrailingBit r r", Glsl.FIND_S_MSB: "firstLeadingBit s s",
    Glsl.FIND_U_MSB: "firstLeadingBit u u",
})

# Their operands follow the scope, and for the reductions the group operation.
SUBGROUP: Final = _rows({
    op.GROUP_NON_UNIFORM_ELECT: "subgroupElect", op.GROUP_NON_UNIFORM_ALL: "subgroupAll",
    op.GROUP_NON_UNIFORM_ANY: "subgroupAny", op.GROUP_NON_UNIFORM_BALLOT: "subgroupBallot",
    op.GROUP_NON_UNIFORM_BROADCAST_FIRST: "subgroupBroadcastFirst",
    op.GROUP_NON_UNIFORM_BROADCAST: "subgroupShuffle - -u", op.GROUP_NON_UNIFORM_SHUFFLE: "subgroupShuffle - -u",
    op.GROUP_NON_UNIFORM_SHUFFLE_XOR: "subgroupShuffleXor - -u",
    op.GROUP_NON_UNIFORM_SHUFFLE_UP: "subgroupShuffleUp - -u",
    op.GROUP_NON_UNIFORM_SHUFFLE_DOWN: "subgroupShuffleDown - -u",
    op.GROUP_NON_UNIFORM_QUAD_BROADCAST: "quadBroadcast - -u",
    op.GROUP_NON_UNIFORM_BALLOT_BIT_EXTRACT: "ballotBit - u",
    op.GROUP_NON_UNIFORM_BALLOT_FIND_LSB: "ballotFirst u u",
})
REDUCTIONS: Final = _rows({
    op.GROUP_NON_UNIFORM_I_ADD: "Add", op.GROUP_NON_UNIFORM_F_ADD: "Add", op.GROUP_NON_UNIFORM_I_MUL: "Mul",
    op.GROUP_NON_UNIFORM_F_MUL: "Mul", op.GROUP_NON_UNIFORM_F_MIN: "Min", op.GROUP_NON_UNIFORM_S_MIN: "Min s s",
    op.GROUP_NON_UNIFORM_U_MIN: "Min u u", op.GROUP_NON_UNIFORM_F_MAX: "Max", op.GROUP_NON_UNIFORM_S_MAX: "Max s s",
    op.GROUP_NON_UNIFORM_U_MAX: "Max u u", op.GROUP_NON_UNIFORM_BITWISE_AND: "And",
    op.GROUP_NON_UNIFORM_BITWISE_OR: "Or", op.GROUP_NON_UNIFORM_BITWISE_XOR: "Xor",
    op.GROUP_NON_UNIFORM_LOGICAL_AND: "And", op.GROUP_NON_UNIFORM_LOGICAL_OR: "Or",
    op.GROUP_NON_UNIFORM_LOGICAL_XOR: "Xor",
})
# The older forms, which have no scope.
SUBGROUP_ALIASES: Final = {
    op.SUBGROUP_BALLOT_KHR: op.GROUP_NON_UNIFORM_BALLOT, op.SUBGROUP_ALL_KHR: op.GROUP_NON_UNIFORM_ALL,
    op.SUBGROUP_ANY_KHR: op.GROUP_NON_UNIFORM_ANY, op.SUBGROUP_ALL_EQUAL_KHR: op.GROUP_NON_UNIFORM_ALL_EQUAL,
    op.SUBGROUP_FIRST_INVOCATION_KHR: op.GROUP_NON_UNIFORM_BROADCAST_FIRST,
    op.SUBGROUP_READ_INVOCATION_KHR: op.GROUP_NON_UNIFORM_BROADCAST,
    op.GROUP_NON_UNIFORM_QUAD_ALL_KHR: op.GROUP_NON_UNIFORM_QUAD_ALL_KHR,
    op.GROUP_NON_UNIFORM_QUAD_ANY_KHR: op.GROUP_NON_UNIFORM_QUAD_ANY_KHR,
}

ATOMICS: Final = {
    op.ATOMIC_LOAD: "load", op.ATOMIC_STORE: "store", op.ATOMIC_EXCHANGE: "exchange",
    op.ATOMIC_COMPARE_EXCHANGE: "compare", op.ATOMIC_I_INCREMENT: "add", op.ATOMIC_I_DECREMENT: "sub",
    op.ATOMIC_I_ADD: "add", op.ATOMIC_I_SUB: "sub", op.ATOMIC_S_MIN: "smin", op.ATOMIC_U_MIN: "umin",
    op.ATOMIC_S_MAX: "smax", op.ATOMIC_U_MAX: "umax", op.ATOMIC_AND: "and", op.ATOMIC_OR: "or", op.ATOMIC_XOR: "xor",
    op.ATOMIC_F_ADD_EXT: "fadd", op.ATOMIC_F_MIN_EXT: "fmin", op.ATOMIC_F_MAX_EXT: "fmax",
}

SPACES: Final = {
    StorageClass.FUNCTION: "function", StorageClass.PRIVATE: "private", StorageClass.WORKGROUP: "workgroup",
    StorageClass.UNIFORM: "uniform", StorageClass.STORAGE_BUFFER: "storage", StorageClass.PUSH_CONSTANT: "immediate",
    StorageClass.INPUT: "input", StorageClass.OUTPUT: "output", StorageClass.UNIFORM_CONSTANT: "handle",
}

ATTRIBUTES: Final = {
    Decoration.DESCRIPTOR_SET: "DescriptorSet", Decoration.BINDING: "Binding", Decoration.LOCATION: "Location",
    Decoration.COMPONENT: "Component", Decoration.INDEX: "Index", Decoration.BUILT_IN: "BuiltIn",
    Decoration.FLAT: "Flat", Decoration.NO_PERSPECTIVE: "NoPerspective", Decoration.CENTROID: "Centroid",
    Decoration.SAMPLE: "Sample", Decoration.INVARIANT: "Invariant", Decoration.PER_VERTEX_KHR: "PerVertex",
    Decoration.EXPLICIT_INTERP_AMD: "PerVertex", Decoration.OFFSET: "Offset", Decoration.ROW_MAJOR: "RowMajor",
    Decoration.MATRIX_STRIDE: "MatrixStride", Decoration.NON_WRITABLE: "NonWritable",
    Decoration.COHERENT: "Coherent", Decoration.VOLATILE: "Coherent",
}

DIMENSIONS: Final = {
    Dim.DIM_1D: "1d", Dim.DIM_2D: "2d", Dim.DIM_3D: "3d", Dim.CUBE: "cube", Dim.BUFFER: "buffer",
    Dim.SUBPASS_DATA: "subpass",
}

# In the order of SPIR-V's ImageFormat.
TEXEL_FORMATS: Final = (
    "unknown", "rgba32float", "rgba16float", "r32float", "rgba8unorm", "rgba8snorm", "rg32float", "rg16float",
    "rg11b10ufloat", "r16float", "rgba16unorm", "rgb10a2unorm", "rg16unorm", "rg8unorm", "r16unorm", "r8unorm",
    "rgba16snorm", "rg16snorm", "rg8snorm", "r16snorm", "r8snorm", "rgba32sint", "rgba16sint", "rgba8sint", "r32sint",
    "rg32sint", "rg16sint", "rg8sint", "r16sint", "r8sint", "rgba32uint", "rgba16uint", "rgba8uint", "r32uint",
    "rgb10a2uint", "rg32uint", "rg16uint", "rg8uint", "r16uint", "r8uint", "unknown", "unknown",
)
# fmt: on

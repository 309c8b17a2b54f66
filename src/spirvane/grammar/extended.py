"""Instruction numbers of the extended instruction sets."""

# Written by scripts/generate_grammar.py from the grammars of SPIRV-Headers. Do not edit.
# Their copyright and licence are in the NOTICE file.
# Copyright: 2014-2024 The Khronos Group Inc.
# License: MIT
#
# MODIFICATIONS TO THIS FILE MAY MEAN IT NO LONGER ACCURATELY REFLECTS
# KHRONOS STANDARDS. THE UNMODIFIED, NORMATIVE VERSIONS OF KHRONOS
# SPECIFICATIONS AND HEADER INFORMATION ARE LOCATED AT
# https://www.khronos.org/registry/

from typing import Final


class Glsl:
    ROUND: Final = 1
    ROUND_EVEN: Final = 2
    TRUNC: Final = 3
    F_ABS: Final = 4
    S_ABS: Final = 5
    F_SIGN: Final = 6
    S_SIGN: Final = 7
    FLOOR: Final = 8
    CEIL: Final = 9
    FRACT: Final = 10
    RADIANS: Final = 11
    DEGREES: Final = 12
    SIN: Final = 13
    COS: Final = 14
    TAN: Final = 15
    ASIN: Final = 16
    ACOS: Final = 17
    ATAN: Final = 18
    SINH: Final = 19
    COSH: Final = 20
    TANH: Final = 21
    ASINH: Final = 22
    ACOSH: Final = 23
    ATANH: Final = 24
    ATAN2: Final = 25
    POW: Final = 26
    EXP: Final = 27
    LOG: Final = 28
    EXP2: Final = 29
    LOG2: Final = 30
    SQRT: Final = 31
    INVERSE_SQRT: Final = 32
    DETERMINANT: Final = 33
    MATRIX_INVERSE: Final = 34
    MODF: Final = 35
    MODF_STRUCT: Final = 36
    F_MIN: Final = 37
    U_MIN: Final = 38
    S_MIN: Final = 39
    F_MAX: Final = 40
    U_MAX: Final = 41
    S_MAX: Final = 42
    F_CLAMP: Final = 43
    U_CLAMP: Final = 44
    S_CLAMP: Final = 45
    F_MIX: Final = 46
    I_MIX: Final = 47
    STEP: Final = 48
    SMOOTH_STEP: Final = 49
    FMA: Final = 50
    FREXP: Final = 51
    FREXP_STRUCT: Final = 52
    LDEXP: Final = 53
    PACK_SNORM4X8: Final = 54
    PACK_UNORM4X8: Final = 55
    PACK_SNORM2X16: Final = 56
    PACK_UNORM2X16: Final = 57
    PACK_HALF2X16: Final = 58
    PACK_DOUBLE2X32: Final = 59
    UNPACK_SNORM2X16: Final = 60
    UNPACK_UNORM2X16: Final = 61
    UNPACK_HALF2X16: Final = 62
    UNPACK_SNORM4X8: Final = 63
    UNPACK_UNORM4X8: Final = 64
    UNPACK_DOUBLE2X32: Final = 65
    LENGTH: Final = 66
    DISTANCE: Final = 67
    CROSS: Final = 68
    NORMALIZE: Final = 69
    FACE_FORWARD: Final = 70
    REFLECT: Final = 71
    REFRACT: Final = 72
    FIND_I_LSB: Final = 73
    FIND_S_MSB: Final = 74
    FIND_U_MSB: Final = 75
    INTERPOLATE_AT_CENTROID: Final = 76
    INTERPOLATE_AT_SAMPLE: Final = 77
    INTERPOLATE_AT_OFFSET: Final = 78
    N_MIN: Final = 79
    N_MAX: Final = 80
    N_CLAMP: Final = 81


class OpenCl:
    ACOS: Final = 0
    ACOSH: Final = 1
    ACOSPI: Final = 2
    ASIN: Final = 3
    ASINH: Final = 4
    ASINPI: Final = 5
    ATAN: Final = 6
    ATAN2: Final = 7
    ATANH: Final = 8
    ATANPI: Final = 9
    ATAN2PI: Final = 10
    CBRT: Final = 11
    CEIL: Final = 12
    COPYSIGN: Final = 13
    COS: Final = 14
    COSH: Final = 15
    COSPI: Final = 16
    ERFC: Final = 17
    ERF: Final = 18
    EXP: Final = 19
    EXP2: Final = 20
    EXP10: Final = 21
    EXPM1: Final = 22
    FABS: Final = 23
    FDIM: Final = 24
    FLOOR: Final = 25
    FMA: Final = 26
    FMAX: Final = 27
    FMIN: Final = 28
    FMOD: Final = 29
    FRACT: Final = 30
    FREXP: Final = 31
    HYPOT: Final = 32
    ILOGB: Final = 33
    LDEXP: Final = 34
    LGAMMA: Final = 35
    LGAMMA_R: Final = 36
    LOG: Final = 37
    LOG2: Final = 38
    LOG10: Final = 39
    LOG1P: Final = 40
    LOGB: Final = 41
    MAD: Final = 42
    MAXMAG: Final = 43
    MINMAG: Final = 44
    MODF: Final = 45
    NAN: Final = 46
    NEXTAFTER: Final = 47
    POW: Final = 48
    POWN: Final = 49
    POWR: Final = 50
    REMAINDER: Final = 51
    REMQUO: Final = 52
    RINT: Final = 53
    ROOTN: Final = 54
    ROUND: Final = 55
    RSQRT: Final = 56
    SIN: Final = 57
    SINCOS: Final = 58
    SINH: Final = 59
    SINPI: Final = 60
    SQRT: Final = 61
    TAN: Final = 62
    TANH: Final = 63
    TANPI: Final = 64
    TGAMMA: Final = 65
    TRUNC: Final = 66
    HALF_COS: Final = 67
    HALF_DIVIDE: Final = 68
    HALF_EXP: Final = 69
    HALF_EXP2: Final = 70
    HALF_EXP10: Final = 71
    HALF_LOG: Final = 72
    HALF_LOG2: Final = 73
    HALF_LOG10: Final = 74
    HALF_POWR: Final = 75
    HALF_RECIP: Final = 76
    HALF_RSQRT: Final = 77
    HALF_SIN: Final = 78
    HALF_SQRT: Final = 79
    HALF_TAN: Final = 80
    NATIVE_COS: Final = 81
    NATIVE_DIVIDE: Final = 82
    NATIVE_EXP: Final = 83
    NATIVE_EXP2: Final = 84
    NATIVE_EXP10: Final = 85
    NATIVE_LOG: Final = 86
    NATIVE_LOG2: Final = 87
    NATIVE_LOG10: Final = 88
    NATIVE_POWR: Final = 89
    NATIVE_RECIP: Final = 90
    NATIVE_RSQRT: Final = 91
    NATIVE_SIN: Final = 92
    NATIVE_SQRT: Final = 93
    NATIVE_TAN: Final = 94
    FCLAMP: Final = 95
    DEGREES: Final = 96
    FMAX_COMMON: Final = 97
    FMIN_COMMON: Final = 98
    MIX: Final = 99
    RADIANS: Final = 100
    STEP: Final = 101
    SMOOTHSTEP: Final = 102
    SIGN: Final = 103
    CROSS: Final = 104
    DISTANCE: Final = 105
    LENGTH: Final = 106
    NORMALIZE: Final = 107
    FAST_DISTANCE: Final = 108
    FAST_LENGTH: Final = 109
    FAST_NORMALIZE: Final = 110
    S_ABS: Final = 141
    S_ABS_DIFF: Final = 142
    S_ADD_SAT: Final = 143
    U_ADD_SAT: Final = 144
    S_HADD: Final = 145
    U_HADD: Final = 146
    S_RHADD: Final = 147
    U_RHADD: Final = 148
    S_CLAMP: Final = 149
    U_CLAMP: Final = 150
    CLZ: Final = 151
    CTZ: Final = 152
    S_MAD_HI: Final = 153
    U_MAD_SAT: Final = 154
    S_MAD_SAT: Final = 155
    S_MAX: Final = 156
    U_MAX: Final = 157
    S_MIN: Final = 158
    U_MIN: Final = 159
    S_MUL_HI: Final = 160
    ROTATE: Final = 161
    S_SUB_SAT: Final = 162
    U_SUB_SAT: Final = 163
    U_UPSAMPLE: Final = 164
    S_UPSAMPLE: Final = 165
    POPCOUNT: Final = 166
    S_MAD24: Final = 167
    U_MAD24: Final = 168
    S_MUL24: Final = 169
    U_MUL24: Final = 170
    VLOADN: Final = 171
    VSTOREN: Final = 172
    VLOAD_HALF: Final = 173
    VLOAD_HALFN: Final = 174
    VSTORE_HALF: Final = 175
    VSTORE_HALF_R: Final = 176
    VSTORE_HALFN: Final = 177
    VSTORE_HALFN_R: Final = 178
    VLOADA_HALFN: Final = 179
    VSTOREA_HALFN: Final = 180
    VSTOREA_HALFN_R: Final = 181
    SHUFFLE: Final = 182
    SHUFFLE2: Final = 183
    PRINTF: Final = 184
    PREFETCH: Final = 185
    BITSELECT: Final = 186
    SELECT: Final = 187
    U_ABS: Final = 201
    U_ABS_DIFF: Final = 202
    U_MUL_HI: Final = 203
    U_MAD_HI: Final = 204


class LegacyDebugInfo:
    DEBUG_INFO_NONE: Final = 0
    DEBUG_COMPILATION_UNIT: Final = 1
    DEBUG_TYPE_BASIC: Final = 2
    DEBUG_TYPE_POINTER: Final = 3
    DEBUG_TYPE_QUALIFIER: Final = 4
    DEBUG_TYPE_ARRAY: Final = 5
    DEBUG_TYPE_VECTOR: Final = 6
    DEBUG_TYPEDEF: Final = 7
    DEBUG_TYPE_FUNCTION: Final = 8
    DEBUG_TYPE_ENUM: Final = 9
    DEBUG_TYPE_COMPOSITE: Final = 10
    DEBUG_TYPE_MEMBER: Final = 11
    DEBUG_TYPE_INHERITANCE: Final = 12
    DEBUG_TYPE_PTR_TO_MEMBER: Final = 13
    DEBUG_TYPE_TEMPLATE: Final = 14
    DEBUG_TYPE_TEMPLATE_PARAMETER: Final = 15
    DEBUG_TYPE_TEMPLATE_TEMPLATE_PARAMETER: Final = 16
    DEBUG_TYPE_TEMPLATE_PARAMETER_PACK: Final = 17
    DEBUG_GLOBAL_VARIABLE: Final = 18
    DEBUG_FUNCTION_DECLARATION: Final = 19
    DEBUG_FUNCTION: Final = 20
    DEBUG_LEXICAL_BLOCK: Final = 21
    DEBUG_LEXICAL_BLOCK_DISCRIMINATOR: Final = 22
    DEBUG_SCOPE: Final = 23
    DEBUG_NO_SCOPE: Final = 24
    DEBUG_INLINED_AT: Final = 25
    DEBUG_LOCAL_VARIABLE: Final = 26
    DEBUG_INLINED_VARIABLE: Final = 27
    DEBUG_DECLARE: Final = 28
    DEBUG_VALUE: Final = 29
    DEBUG_OPERATION: Final = 30
    DEBUG_EXPRESSION: Final = 31
    DEBUG_MACRO_DEF: Final = 32
    DEBUG_MACRO_UNDEF: Final = 33


class OpenClDebugInfo:
    DEBUG_INFO_NONE: Final = 0
    DEBUG_COMPILATION_UNIT: Final = 1
    DEBUG_TYPE_BASIC: Final = 2
    DEBUG_TYPE_POINTER: Final = 3
    DEBUG_TYPE_QUALIFIER: Final = 4
    DEBUG_TYPE_ARRAY: Final = 5
    DEBUG_TYPE_VECTOR: Final = 6
    DEBUG_TYPEDEF: Final = 7
    DEBUG_TYPE_FUNCTION: Final = 8
    DEBUG_TYPE_ENUM: Final = 9
    DEBUG_TYPE_COMPOSITE: Final = 10
    DEBUG_TYPE_MEMBER: Final = 11
    DEBUG_TYPE_INHERITANCE: Final = 12
    DEBUG_TYPE_PTR_TO_MEMBER: Final = 13
    DEBUG_TYPE_TEMPLATE: Final = 14
    DEBUG_TYPE_TEMPLATE_PARAMETER: Final = 15
    DEBUG_TYPE_TEMPLATE_TEMPLATE_PARAMETER: Final = 16
    DEBUG_TYPE_TEMPLATE_PARAMETER_PACK: Final = 17
    DEBUG_GLOBAL_VARIABLE: Final = 18
    DEBUG_FUNCTION_DECLARATION: Final = 19
    DEBUG_FUNCTION: Final = 20
    DEBUG_LEXICAL_BLOCK: Final = 21
    DEBUG_LEXICAL_BLOCK_DISCRIMINATOR: Final = 22
    DEBUG_SCOPE: Final = 23
    DEBUG_NO_SCOPE: Final = 24
    DEBUG_INLINED_AT: Final = 25
    DEBUG_LOCAL_VARIABLE: Final = 26
    DEBUG_INLINED_VARIABLE: Final = 27
    DEBUG_DECLARE: Final = 28
    DEBUG_VALUE: Final = 29
    DEBUG_OPERATION: Final = 30
    DEBUG_EXPRESSION: Final = 31
    DEBUG_MACRO_DEF: Final = 32
    DEBUG_MACRO_UNDEF: Final = 33
    DEBUG_IMPORTED_ENTITY: Final = 34
    DEBUG_SOURCE: Final = 35
    DEBUG_MODULE_INTEL: Final = 36


class ShaderDebugInfo:
    DEBUG_INFO_NONE: Final = 0
    DEBUG_COMPILATION_UNIT: Final = 1
    DEBUG_TYPE_BASIC: Final = 2
    DEBUG_TYPE_POINTER: Final = 3
    DEBUG_TYPE_QUALIFIER: Final = 4
    DEBUG_TYPE_ARRAY: Final = 5
    DEBUG_TYPE_VECTOR: Final = 6
    DEBUG_TYPEDEF: Final = 7
    DEBUG_TYPE_FUNCTION: Final = 8
    DEBUG_TYPE_ENUM: Final = 9
    DEBUG_TYPE_COMPOSITE: Final = 10
    DEBUG_TYPE_MEMBER: Final = 11
    DEBUG_TYPE_INHERITANCE: Final = 12
    DEBUG_TYPE_PTR_TO_MEMBER: Final = 13
    DEBUG_TYPE_TEMPLATE: Final = 14
    DEBUG_TYPE_TEMPLATE_PARAMETER: Final = 15
    DEBUG_TYPE_TEMPLATE_TEMPLATE_PARAMETER: Final = 16
    DEBUG_TYPE_TEMPLATE_PARAMETER_PACK: Final = 17
    DEBUG_GLOBAL_VARIABLE: Final = 18
    DEBUG_FUNCTION_DECLARATION: Final = 19
    DEBUG_FUNCTION: Final = 20
    DEBUG_LEXICAL_BLOCK: Final = 21
    DEBUG_LEXICAL_BLOCK_DISCRIMINATOR: Final = 22
    DEBUG_SCOPE: Final = 23
    DEBUG_NO_SCOPE: Final = 24
    DEBUG_INLINED_AT: Final = 25
    DEBUG_LOCAL_VARIABLE: Final = 26
    DEBUG_INLINED_VARIABLE: Final = 27
    DEBUG_DECLARE: Final = 28
    DEBUG_VALUE: Final = 29
    DEBUG_OPERATION: Final = 30
    DEBUG_EXPRESSION: Final = 31
    DEBUG_MACRO_DEF: Final = 32
    DEBUG_MACRO_UNDEF: Final = 33
    DEBUG_IMPORTED_ENTITY: Final = 34
    DEBUG_SOURCE: Final = 35
    DEBUG_FUNCTION_DEFINITION: Final = 101
    DEBUG_SOURCE_CONTINUED: Final = 102
    DEBUG_LINE: Final = 103
    DEBUG_NO_LINE: Final = 104
    DEBUG_BUILD_IDENTIFIER: Final = 105
    DEBUG_STORAGE_PATH: Final = 106
    DEBUG_ENTRY_POINT: Final = 107
    DEBUG_TYPE_MATRIX: Final = 108
    DEBUG_TYPE_VECTOR_ID_EXT: Final = 109
    DEBUG_TYPE_COOPERATIVE_MATRIX_KHR: Final = 110


class ClspvReflection:
    KERNEL: Final = 1
    ARGUMENT_INFO: Final = 2
    ARGUMENT_STORAGE_BUFFER: Final = 3
    ARGUMENT_UNIFORM: Final = 4
    ARGUMENT_POD_STORAGE_BUFFER: Final = 5
    ARGUMENT_POD_UNIFORM: Final = 6
    ARGUMENT_POD_PUSH_CONSTANT: Final = 7
    ARGUMENT_SAMPLED_IMAGE: Final = 8
    ARGUMENT_STORAGE_IMAGE: Final = 9
    ARGUMENT_SAMPLER: Final = 10
    ARGUMENT_WORKGROUP: Final = 11
    SPEC_CONSTANT_WORKGROUP_SIZE: Final = 12
    SPEC_CONSTANT_GLOBAL_OFFSET: Final = 13
    SPEC_CONSTANT_WORK_DIM: Final = 14
    PUSH_CONSTANT_GLOBAL_OFFSET: Final = 15
    PUSH_CONSTANT_ENQUEUED_LOCAL_SIZE: Final = 16
    PUSH_CONSTANT_GLOBAL_SIZE: Final = 17
    PUSH_CONSTANT_REGION_OFFSET: Final = 18
    PUSH_CONSTANT_NUM_WORKGROUPS: Final = 19
    PUSH_CONSTANT_REGION_GROUP_OFFSET: Final = 20
    CONSTANT_DATA_STORAGE_BUFFER: Final = 21
    CONSTANT_DATA_UNIFORM: Final = 22
    LITERAL_SAMPLER: Final = 23
    PROPERTY_REQUIRED_WORKGROUP_SIZE: Final = 24
    SPEC_CONSTANT_SUBGROUP_MAX_SIZE: Final = 25
    ARGUMENT_POINTER_PUSH_CONSTANT: Final = 26
    ARGUMENT_POINTER_UNIFORM: Final = 27
    PROGRAM_SCOPE_VARIABLES_STORAGE_BUFFER: Final = 28
    PROGRAM_SCOPE_VARIABLE_POINTER_RELOCATION: Final = 29
    IMAGE_ARGUMENT_INFO_CHANNEL_ORDER_PUSH_CONSTANT: Final = 30
    IMAGE_ARGUMENT_INFO_CHANNEL_DATA_TYPE_PUSH_CONSTANT: Final = 31
    IMAGE_ARGUMENT_INFO_CHANNEL_ORDER_UNIFORM: Final = 32
    IMAGE_ARGUMENT_INFO_CHANNEL_DATA_TYPE_UNIFORM: Final = 33
    ARGUMENT_STORAGE_TEXEL_BUFFER: Final = 34
    ARGUMENT_UNIFORM_TEXEL_BUFFER: Final = 35
    CONSTANT_DATA_POINTER_PUSH_CONSTANT: Final = 36
    PROGRAM_SCOPE_VARIABLE_POINTER_PUSH_CONSTANT: Final = 37
    PRINTF_INFO: Final = 38
    PRINTF_BUFFER_STORAGE_BUFFER: Final = 39
    PRINTF_BUFFER_POINTER_PUSH_CONSTANT: Final = 40
    NORMALIZED_SAMPLER_MASK_PUSH_CONSTANT: Final = 41
    WORKGROUP_VARIABLE_SIZE: Final = 42


class VkspReflection:
    CONFIGURATION: Final = 1
    START_COUNTER: Final = 2
    STOP_COUNTER: Final = 3
    PUSH_CONSTANTS: Final = 4
    SPECIALIZATION_MAP_ENTRY: Final = 5
    DESCRIPTOR_SET_BUFFER: Final = 6
    DESCRIPTOR_SET_IMAGE: Final = 7
    DESCRIPTOR_SET_SAMPLER: Final = 8


class GraphDebugInfo:
    DEBUG_GRAPH: Final = 1
    DEBUG_OPERATION: Final = 2
    DEBUG_TENSOR: Final = 3


class DebugBreak:
    DEBUG_BREAK: Final = 1


class DebugPrintf:
    DEBUG_PRINTF: Final = 1


class AmdGcnShader:
    CUBE_FACE_INDEX_AMD: Final = 1
    CUBE_FACE_COORD_AMD: Final = 2
    TIME_AMD: Final = 3


class AmdShaderBallot:
    SWIZZLE_INVOCATIONS_AMD: Final = 1
    SWIZZLE_INVOCATIONS_MASKED_AMD: Final = 2
    WRITE_INVOCATION_AMD: Final = 3
    MBCNT_AMD: Final = 4


class AmdExplicitVertexParameter:
    INTERPOLATE_AT_VERTEX_AMD: Final = 1


class AmdTrinaryMinMax:
    F_MIN3_AMD: Final = 1
    U_MIN3_AMD: Final = 2
    S_MIN3_AMD: Final = 3
    F_MAX3_AMD: Final = 4
    U_MAX3_AMD: Final = 5
    S_MAX3_AMD: Final = 6
    F_MID3_AMD: Final = 7
    U_MID3_AMD: Final = 8
    S_MID3_AMD: Final = 9


class Tosa:
    ARGMAX: Final = 0
    AVG_POOL2D: Final = 1
    CONV2D: Final = 2
    CONV3D: Final = 3
    DEPTHWISE_CONV2D: Final = 4
    FFT2D: Final = 5
    MATMUL: Final = 6
    MAX_POOL2D: Final = 7
    RFFT2D: Final = 8
    TRANSPOSE_CONV2D: Final = 9
    CLAMP: Final = 10
    ERF: Final = 11
    SIGMOID: Final = 12
    TANH: Final = 13
    ADD: Final = 14
    ARITHMETIC_RIGHT_SHIFT: Final = 15
    BITWISE_AND: Final = 16
    BITWISE_OR: Final = 17
    BITWISE_XOR: Final = 18
    INTDIV: Final = 19
    LOGICAL_AND: Final = 20
    LOGICAL_LEFT_SHIFT: Final = 21
    LOGICAL_RIGHT_SHIFT: Final = 22
    LOGICAL_OR: Final = 23
    LOGICAL_XOR: Final = 24
    MAXIMUM: Final = 25
    MINIMUM: Final = 26
    MUL: Final = 27
    POW: Final = 28
    SUB: Final = 29
    TABLE: Final = 30
    ABS: Final = 31
    BITWISE_NOT: Final = 32
    CEIL: Final = 33
    CLZ: Final = 34
    COS: Final = 35
    EXP: Final = 36
    FLOOR: Final = 37
    LOG: Final = 38
    LOGICAL_NOT: Final = 39
    NEGATE: Final = 40
    RECIPROCAL: Final = 41
    RSQRT: Final = 42
    SIN: Final = 43
    SELECT: Final = 44
    EQUAL: Final = 45
    GREATER: Final = 46
    GREATER_EQUAL: Final = 47
    REDUCE_ALL: Final = 48
    REDUCE_ANY: Final = 49
    REDUCE_MAX: Final = 50
    REDUCE_MIN: Final = 51
    REDUCE_PRODUCT: Final = 52
    REDUCE_SUM: Final = 53
    CONCAT: Final = 54
    PAD: Final = 55
    RESHAPE: Final = 56
    REVERSE: Final = 57
    SLICE: Final = 58
    TILE: Final = 59
    TRANSPOSE: Final = 60
    GATHER: Final = 61
    SCATTER: Final = 62
    RESIZE: Final = 63
    CAST: Final = 64
    RESCALE: Final = 65


class ArmMotionEngine:
    MIN_SAD: Final = 0
    MIN_SAD_COST: Final = 1
    RAW_SAD: Final = 2


class ArmExperimentalMl:
    CALL: Final = 0

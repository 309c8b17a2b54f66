"""Indices into `Instruction.operands`. Operands that repeat start at theirs."""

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


class AbortKHR:
    MESSAGE_TYPE: Final = 0
    MESSAGE: Final = 1


class AccessChain:
    BASE: Final = 0
    INDEXES: Final = 1


class Any:
    VECTOR: Final = 0


class ArrayLength:
    STRUCTURE: Final = 0
    ARRAY_MEMBER: Final = 1


class AssumeTrueKHR:
    CONDITION: Final = 0


class AtomicCompareExchange:
    POINTER: Final = 0
    MEMORY: Final = 1
    EQUAL: Final = 2
    UNEQUAL: Final = 3
    VALUE: Final = 4
    COMPARATOR: Final = 5


class AtomicFlagClear:
    POINTER: Final = 0
    MEMORY: Final = 1
    SEMANTICS: Final = 2


class AtomicIAdd:
    POINTER: Final = 0
    MEMORY: Final = 1
    SEMANTICS: Final = 2
    VALUE: Final = 3


class AtomicLoad:
    POINTER: Final = 0
    MEMORY: Final = 1
    SEMANTICS: Final = 2


class AtomicStore:
    POINTER: Final = 0
    MEMORY: Final = 1
    SEMANTICS: Final = 2
    VALUE: Final = 3


class BitCastArrayQCOM:
    SOURCE_ARRAY: Final = 0


class BitCount:
    BASE: Final = 0


class Bitcast:
    OPERAND: Final = 0


class BitcastExtractEXT:
    BASE: Final = 0
    OFFSET: Final = 1


class Branch:
    TARGET_LABEL: Final = 0


class BranchConditional:
    CONDITION: Final = 0
    TRUE_LABEL: Final = 1
    FALSE_LABEL: Final = 2
    BRANCH_WEIGHTS: Final = 3


class BufferPointerEXT:
    BUFFER: Final = 0


class ClspvKernel:
    SET: Final = 0
    INSTRUCTION: Final = 1
    KERNEL: Final = 2
    NAME: Final = 3
    NUM_ARGUMENTS: Final = 4
    FLAGS: Final = 5
    ATTRIBUTES: Final = 6


class ColorAttachmentReadEXT:
    ATTACHMENT: Final = 0
    SAMPLE: Final = 1


class CompositeConstructCoopMatQCOM:
    SOURCE_ARRAY: Final = 0


class CompositeConstructReplicateEXT:
    VALUE: Final = 0


class CompositeExtract:
    COMPOSITE: Final = 0
    INDEXES: Final = 1


class CompositeInsert:
    OBJECT: Final = 0
    COMPOSITE: Final = 1
    INDEXES: Final = 2


class Constant:
    VALUE: Final = 0


class ConstantComposite:
    CONSTITUENTS: Final = 0


class ConstantCompositeReplicateEXT:
    VALUE: Final = 0


class ConstantFunctionPointerINTEL:
    FUNCTION: Final = 0


class ConstantSizeOfEXT:
    TYPE: Final = 0


class ControlBarrier:
    EXECUTION: Final = 0
    MEMORY: Final = 1
    SEMANTICS: Final = 2


class ConvertFToS:
    FLOAT_VALUE: Final = 0


class ConvertPtrToU:
    POINTER: Final = 0


class CooperativeMatrixConvertUseEXT:
    MATRIX: Final = 0


class CooperativeMatrixLengthKHR:
    TYPE: Final = 0


class CooperativeMatrixLoadKHR:
    POINTER: Final = 0
    MEMORY_LAYOUT: Final = 1
    STRIDE: Final = 2
    MEMORY_OPERAND: Final = 3
    PARAMETERS: Final = 4


class CooperativeMatrixLoadNV:
    POINTER: Final = 0
    STRIDE: Final = 1
    COLUMN_MAJOR: Final = 2
    MEMORY_ACCESS: Final = 3
    PARAMETERS: Final = 4


class CooperativeMatrixLoadTensorNV:
    POINTER: Final = 0
    OBJECT: Final = 1
    TENSOR_LAYOUT: Final = 2
    MEMORY_OPERAND: Final = 3
    PARAMETERS: Final = 4


class CooperativeMatrixMulAddKHR:
    A: Final = 0
    B: Final = 1
    C: Final = 2
    COOPERATIVE_MATRIX_OPERANDS: Final = 3


class CooperativeMatrixPerElementOpEXT:
    MATRIX: Final = 0
    FUNC: Final = 1
    OPERANDS: Final = 2


class CooperativeMatrixReduceEXT:
    MATRIX: Final = 0
    REDUCE: Final = 1
    COMBINE_FUNC: Final = 2


class CooperativeMatrixStoreKHR:
    POINTER: Final = 0
    OBJECT: Final = 1
    MEMORY_LAYOUT: Final = 2
    STRIDE: Final = 3
    MEMORY_OPERAND: Final = 4
    PARAMETERS: Final = 5


class CooperativeMatrixStoreNV:
    POINTER: Final = 0
    OBJECT: Final = 1
    STRIDE: Final = 2
    COLUMN_MAJOR: Final = 3
    MEMORY_ACCESS: Final = 4
    PARAMETERS: Final = 5


class CooperativeMatrixTransposeNV:
    MATRIX: Final = 0


class CooperativeVectorMatrixMulAddNV:
    INPUT: Final = 0
    INPUT_INTERPRETATION: Final = 1
    MATRIX: Final = 2
    MATRIX_OFFSET: Final = 3
    MATRIX_INTERPRETATION: Final = 4
    BIAS: Final = 5
    BIAS_OFFSET: Final = 6
    BIAS_INTERPRETATION: Final = 7
    M: Final = 8
    K: Final = 9
    MEMORY_LAYOUT: Final = 10
    TRANSPOSE: Final = 11
    MATRIX_STRIDE: Final = 12
    COOPERATIVE_MATRIX_OPERANDS: Final = 13


class CooperativeVectorMatrixMulNV:
    INPUT: Final = 0
    INPUT_INTERPRETATION: Final = 1
    MATRIX: Final = 2
    MATRIX_OFFSET: Final = 3
    MATRIX_INTERPRETATION: Final = 4
    M: Final = 5
    K: Final = 6
    MEMORY_LAYOUT: Final = 7
    TRANSPOSE: Final = 8
    MATRIX_STRIDE: Final = 9
    COOPERATIVE_MATRIX_OPERANDS: Final = 10


class CooperativeVectorReduceSumAccumulateNV:
    POINTER: Final = 0
    OFFSET: Final = 1
    V: Final = 2


class CooperativeVectorStoreNV:
    POINTER: Final = 0
    OFFSET: Final = 1
    OBJECT: Final = 2
    MEMORY_ACCESS: Final = 3
    PARAMETERS: Final = 4


class CopyLogical:
    OPERAND: Final = 0


class CopyMemory:
    TARGET: Final = 0
    SOURCE: Final = 1
    MEMORY_ACCESS: Final = 2
    PARAMETERS: Final = 3


class CopyMemorySized:
    TARGET: Final = 0
    SOURCE: Final = 1
    SIZE: Final = 2
    MEMORY_ACCESS: Final = 3
    PARAMETERS: Final = 4


class CopyObject:
    OPERAND: Final = 0


class DebugDeclare:
    SET: Final = 0
    INSTRUCTION: Final = 1
    LOCAL_VARIABLE: Final = 2
    VARIABLE: Final = 3
    EXPRESSION: Final = 4
    INDEXES: Final = 5


class DebugEntryPoint:
    SET: Final = 0
    INSTRUCTION: Final = 1
    ENTRY_POINT: Final = 2
    COMPILATION_UNIT: Final = 3
    COMPILER_SIGNATURE: Final = 4
    COMMAND_LINE_ARGUMENTS: Final = 5


class DebugExpression:
    SET: Final = 0
    INSTRUCTION: Final = 1
    OPERANDS: Final = 2


class DebugFunctionDefinition:
    SET: Final = 0
    INSTRUCTION: Final = 1
    FUNCTION: Final = 2
    DEFINITION: Final = 3


class DebugGlobalVariable:
    SET: Final = 0
    INSTRUCTION: Final = 1
    NAME: Final = 2
    TYPE: Final = 3
    SOURCE: Final = 4
    LINE: Final = 5
    COLUMN: Final = 6
    PARENT: Final = 7
    LINKAGE_NAME: Final = 8
    VARIABLE: Final = 9
    FLAGS: Final = 10
    STATIC_MEMBER_DECLARATION: Final = 11


class DebugInlinedAt:
    SET: Final = 0
    INSTRUCTION: Final = 1
    LINE: Final = 2
    SCOPE: Final = 3
    INLINED: Final = 4


class DebugLine:
    SET: Final = 0
    INSTRUCTION: Final = 1
    SOURCE: Final = 2
    LINE_START: Final = 3
    LINE_END: Final = 4
    COLUMN_START: Final = 5
    COLUMN_END: Final = 6


class DebugLocalVariable:
    SET: Final = 0
    INSTRUCTION: Final = 1
    NAME: Final = 2
    TYPE: Final = 3
    SOURCE: Final = 4
    LINE: Final = 5
    COLUMN: Final = 6
    PARENT: Final = 7
    FLAGS: Final = 8
    ARG_NUMBER: Final = 9


class DebugOperation:
    SET: Final = 0
    INSTRUCTION: Final = 1
    OP_CODE: Final = 2
    OPERANDS: Final = 3


class DebugScope:
    SET: Final = 0
    INSTRUCTION: Final = 1
    SCOPE: Final = 2
    INLINED_AT: Final = 3


class DebugSource:
    SET: Final = 0
    INSTRUCTION: Final = 1
    FILE: Final = 2
    TEXT: Final = 3


class DebugSourceContinued:
    SET: Final = 0
    INSTRUCTION: Final = 1
    TEXT: Final = 2


class DebugTypeArray:
    SET: Final = 0
    INSTRUCTION: Final = 1
    BASE_TYPE: Final = 2
    COMPONENT_COUNTS: Final = 3


class DebugTypeBasic:
    SET: Final = 0
    INSTRUCTION: Final = 1
    NAME: Final = 2
    SIZE: Final = 3
    ENCODING: Final = 4
    FLAGS: Final = 5
    FP_ENCODING: Final = 6


class DebugTypeComposite:
    SET: Final = 0
    INSTRUCTION: Final = 1
    NAME: Final = 2
    TAG: Final = 3
    SOURCE: Final = 4
    LINE: Final = 5
    COLUMN: Final = 6
    PARENT: Final = 7
    LINKAGE_NAME: Final = 8
    SIZE: Final = 9
    FLAGS: Final = 10
    MEMBERS: Final = 11


class DebugTypeEnum:
    SET: Final = 0
    INSTRUCTION: Final = 1
    NAME: Final = 2
    UNDERLYING_TYPE: Final = 3
    SOURCE: Final = 4
    LINE: Final = 5
    COLUMN: Final = 6
    PARENT: Final = 7
    SIZE: Final = 8
    FLAGS: Final = 9
    VALUE: Final = 10


class DebugTypeInheritance:
    SET: Final = 0
    INSTRUCTION: Final = 1
    PARENT: Final = 2
    OFFSET: Final = 3
    SIZE: Final = 4
    FLAGS: Final = 5


class DebugTypeVector:
    SET: Final = 0
    INSTRUCTION: Final = 1
    BASE_TYPE: Final = 2
    COMPONENT_COUNT: Final = 3


class DebugValue:
    SET: Final = 0
    INSTRUCTION: Final = 1
    LOCAL_VARIABLE: Final = 2
    VALUE: Final = 3
    EXPRESSION: Final = 4
    INDEXES: Final = 5


class Decorate:
    TARGET: Final = 0
    DECORATION: Final = 1
    PARAMETERS: Final = 2


class EmitMeshTasksEXT:
    GROUP_COUNT_X: Final = 0
    GROUP_COUNT_Y: Final = 1
    GROUP_COUNT_Z: Final = 2
    PAYLOAD: Final = 3


class ExtInst:
    SET: Final = 0
    INSTRUCTION: Final = 1
    OPERANDS: Final = 2


class ExtInstImport:
    NAME: Final = 0


class Extension:
    NAME: Final = 0


class FConvert:
    FLOAT_VALUE: Final = 0


class FDot2MixAcc32VALVE:
    VECTOR_1: Final = 0
    VECTOR_2: Final = 1
    ACCUMULATOR: Final = 2


class FunctionCall:
    FUNCTION: Final = 0
    ARGUMENTS: Final = 1


class GenericCastToPtrExplicit:
    POINTER: Final = 0
    STORAGE: Final = 1


class GlslFrexp:
    SET: Final = 0
    INSTRUCTION: Final = 1
    X: Final = 2
    EXP: Final = 3


class GlslInterpolateAtCentroid:
    SET: Final = 0
    INSTRUCTION: Final = 1
    INTERPOLANT: Final = 2


class GlslInterpolateAtOffset:
    SET: Final = 0
    INSTRUCTION: Final = 1
    INTERPOLANT: Final = 2
    OFFSET: Final = 3


class GlslModf:
    SET: Final = 0
    INSTRUCTION: Final = 1
    X: Final = 2
    I: Final = 3


class GraphConstantARM:
    GRAPH_CONSTANT_ID: Final = 0


class GraphDebugGraph:
    SET: Final = 0
    INSTRUCTION: Final = 1
    GRAPH: Final = 2
    NAME: Final = 3


class GraphDebugOperation:
    SET: Final = 0
    INSTRUCTION: Final = 1
    DEBUG_GRAPH: Final = 2
    NAME: Final = 3
    INSTRUCTIONS: Final = 4


class GraphDebugTensor:
    SET: Final = 0
    INSTRUCTION: Final = 1
    TENSOR: Final = 2
    NAME: Final = 3
    INDEX: Final = 4


class GraphEntryPointARM:
    GRAPH: Final = 0
    NAME: Final = 1


class GraphSetOutputARM:
    VALUE: Final = 0
    OUTPUT_INDEX: Final = 1
    ELEMENT_INDEX: Final = 2


class GroupAsyncCopy:
    EXECUTION: Final = 0
    DESTINATION: Final = 1
    SOURCE: Final = 2
    NUM_ELEMENTS: Final = 3
    STRIDE: Final = 4
    EVENT: Final = 5


class GroupDecorate:
    DECORATION_GROUP: Final = 0
    TARGETS: Final = 1


class GroupIAdd:
    EXECUTION: Final = 0
    OPERATION: Final = 1
    X: Final = 2


class GroupMemberDecorate:
    DECORATION_GROUP: Final = 0
    TARGETS: Final = 1


class GroupNonUniformBallotBitCount:
    EXECUTION: Final = 0
    OPERATION: Final = 1
    VALUE: Final = 2


class GroupNonUniformBroadcast:
    EXECUTION: Final = 0
    VALUE: Final = 1
    INVOCATION_ID: Final = 2


class GroupNonUniformElect:
    EXECUTION: Final = 0


class GroupNonUniformIAdd:
    EXECUTION: Final = 0
    OPERATION: Final = 1
    VALUE: Final = 2
    CLUSTER_SIZE: Final = 3


class GroupNonUniformQuadSwap:
    EXECUTION: Final = 0
    VALUE: Final = 1
    DIRECTION: Final = 2


class GroupNonUniformRotateKHR:
    EXECUTION: Final = 0
    VALUE: Final = 1
    DELTA: Final = 2
    CLUSTER_SIZE: Final = 3


class IAdd:
    OPERAND_1: Final = 0
    OPERAND_2: Final = 1


class ImageGather:
    SAMPLED_IMAGE: Final = 0
    COORDINATE: Final = 1
    COMPONENT: Final = 2
    IMAGE_OPERANDS: Final = 3
    PARAMETERS: Final = 4


class ImageGatherQCOM:
    SAMPLED_IMAGE: Final = 0
    COORDINATE: Final = 1
    COMPONENT: Final = 2
    MODE: Final = 3
    IMAGE_OPERANDS: Final = 4
    PARAMETERS: Final = 5


class ImageQueryFormat:
    IMAGE: Final = 0


class ImageQueryLevels:
    IMAGE: Final = 0


class ImageQueryLod:
    SAMPLED_IMAGE: Final = 0
    COORDINATE: Final = 1


class ImageQuerySamples:
    IMAGE: Final = 0


class ImageQuerySize:
    IMAGE: Final = 0


class ImageRead:
    IMAGE: Final = 0
    COORDINATE: Final = 1
    IMAGE_OPERANDS: Final = 2
    PARAMETERS: Final = 3


class ImageSampleImplicitLod:
    SAMPLED_IMAGE: Final = 0
    COORDINATE: Final = 1
    IMAGE_OPERANDS: Final = 2
    PARAMETERS: Final = 3


class ImageSampleWeightedQCOM:
    TEXTURE: Final = 0
    COORDINATES: Final = 1
    WEIGHTS: Final = 2


class ImageTexelPointer:
    IMAGE: Final = 0
    COORDINATE: Final = 1
    SAMPLE: Final = 2


class ImageWrite:
    IMAGE: Final = 0
    COORDINATE: Final = 1
    TEXEL: Final = 2
    IMAGE_OPERANDS: Final = 3
    PARAMETERS: Final = 4


class LegacyDebugTypeComposite:
    SET: Final = 0
    INSTRUCTION: Final = 1
    NAME: Final = 2
    TAG: Final = 3
    SOURCE: Final = 4
    LINE: Final = 5
    COLUMN: Final = 6
    PARENT: Final = 7
    SIZE: Final = 8
    FLAGS: Final = 9
    MEMBERS: Final = 10


class LifetimeStart:
    POINTER: Final = 0
    SIZE: Final = 1


class Line:
    FILE: Final = 0
    LINE: Final = 1
    COLUMN: Final = 2


class Load:
    POINTER: Final = 0
    MEMORY_ACCESS: Final = 1
    PARAMETERS: Final = 2


class LogicalAnd:
    OPERAND_1: Final = 0
    OPERAND_2: Final = 1


class LogicalNot:
    OPERAND: Final = 0


class LoopMerge:
    MERGE_BLOCK: Final = 0
    CONTINUE_TARGET: Final = 1
    LOOP_CONTROL: Final = 2
    PARAMETERS: Final = 3


class MemberDecorate:
    STRUCTURE_TYPE: Final = 0
    MEMBER: Final = 1
    DECORATION: Final = 2
    PARAMETERS: Final = 3


class MemberName:
    TYPE: Final = 0
    MEMBER: Final = 1
    NAME: Final = 2


class MemoryBarrier:
    MEMORY: Final = 0
    SEMANTICS: Final = 1


class ModuleProcessed:
    PROCESS: Final = 0


class Name:
    TARGET: Final = 0
    NAME: Final = 1


class OpCapability:
    CAPABILITY: Final = 0


class OpEntryPoint:
    EXECUTION_MODEL: Final = 0
    ENTRY_POINT: Final = 1
    NAME: Final = 2


class OpExecutionMode:
    ENTRY_POINT: Final = 0
    MODE: Final = 1
    PARAMETERS: Final = 2


class OpFunction:
    FUNCTION_CONTROL: Final = 0
    FUNCTION_TYPE: Final = 1


class OpMemoryModel:
    ADDRESSING_MODEL: Final = 0
    MEMORY_MODEL: Final = 1


class OpenClDebugFunction:
    SET: Final = 0
    INSTRUCTION: Final = 1
    NAME: Final = 2
    TYPE: Final = 3
    SOURCE: Final = 4
    LINE: Final = 5
    COLUMN: Final = 6
    PARENT: Final = 7
    LINKAGE_NAME: Final = 8
    FLAGS: Final = 9
    SCOPE_LINE: Final = 10
    FUNCTION: Final = 11
    DECLARATION: Final = 12


class OpenClDebugTypeInheritance:
    SET: Final = 0
    INSTRUCTION: Final = 1
    CHILD: Final = 2
    PARENT: Final = 3
    OFFSET: Final = 4
    SIZE: Final = 5
    FLAGS: Final = 6


class OpenClPrintf:
    SET: Final = 0
    INSTRUCTION: Final = 1
    FORMAT: Final = 2
    ADDITIONAL_ARGUMENTS: Final = 3


class OpenClUUpsample:
    SET: Final = 0
    INSTRUCTION: Final = 1
    HI: Final = 2
    LO: Final = 3


class OpenClVloadn:
    SET: Final = 0
    INSTRUCTION: Final = 1
    OFFSET: Final = 2
    P: Final = 3
    N: Final = 4


class OpenClVstoren:
    SET: Final = 0
    INSTRUCTION: Final = 1
    DATA: Final = 2
    OFFSET: Final = 3
    P: Final = 4


class Phi:
    VARIABLE: Final = 0


class PredicatedLoadINTEL:
    POINTER: Final = 0
    PREDICATE: Final = 1
    DEFAULT_VALUE: Final = 2
    MEMORY_ACCESS: Final = 3
    PARAMETERS: Final = 4


class PredicatedStoreINTEL:
    POINTER: Final = 0
    OBJECT: Final = 1
    PREDICATE: Final = 2
    MEMORY_ACCESS: Final = 3
    PARAMETERS: Final = 4


class PtrEqual:
    OPERAND_1: Final = 0
    OPERAND_2: Final = 1


class RawAccessChainNV:
    BASE: Final = 0
    BYTE_STRIDE: Final = 1
    ELEMENT_INDEX: Final = 2
    BYTE_OFFSET: Final = 3
    RAW_ACCESS_CHAIN_OPERANDS: Final = 4


class RayQueryInitializeKHR:
    RAY_QUERY: Final = 0
    ACCEL: Final = 1
    RAY_FLAGS: Final = 2
    CULL_MASK: Final = 3
    RAY_ORIGIN: Final = 4
    RAY_T_MIN: Final = 5
    RAY_DIRECTION: Final = 6
    RAY_T_MAX: Final = 7


class RayQueryProceedKHR:
    RAY_QUERY: Final = 0


class ReadClockKHR:
    SCOPE: Final = 0


class ReturnValue:
    VALUE: Final = 0


class SDot:
    VECTOR_1: Final = 0
    VECTOR_2: Final = 1
    PACKED_VECTOR_FORMAT: Final = 2


class SDotAccSat:
    VECTOR_1: Final = 0
    VECTOR_2: Final = 1
    ACCUMULATOR: Final = 2
    PACKED_VECTOR_FORMAT: Final = 3


class SampledImage:
    IMAGE: Final = 0
    SAMPLER: Final = 1


class SamplerImageAddressingModeNV:
    BIT_WIDTH: Final = 0


class Select:
    CONDITION: Final = 0
    OBJECT_1: Final = 1
    OBJECT_2: Final = 2


class SelectionMerge:
    MERGE_BLOCK: Final = 0
    SELECTION_CONTROL: Final = 1


class ShiftLeftLogical:
    BASE: Final = 0
    SHIFT: Final = 1


class Source:
    SOURCE_LANGUAGE: Final = 0
    VERSION: Final = 1
    FILE: Final = 2
    SOURCE: Final = 3


class SourceContinued:
    CONTINUED_SOURCE: Final = 0


class SpecConstant:
    VALUE: Final = 0


class SpecConstantOp:
    OPCODE: Final = 0
    OPERANDS: Final = 1


class Store:
    POINTER: Final = 0
    OBJECT: Final = 1
    MEMORY_ACCESS: Final = 2
    PARAMETERS: Final = 3


class String:
    STRING: Final = 0


class Switch:
    SELECTOR: Final = 0
    DEFAULT: Final = 1
    TARGETS: Final = 2


class TensorQuerySizeARM:
    TENSOR: Final = 0
    DIMENSION: Final = 1


class TensorReadARM:
    TENSOR: Final = 0
    COORDINATES: Final = 1
    TENSOR_OPERANDS: Final = 2
    PARAMETERS: Final = 3


class TensorWriteARM:
    TENSOR: Final = 0
    COORDINATES: Final = 1
    OBJECT: Final = 2
    TENSOR_OPERANDS: Final = 3
    PARAMETERS: Final = 4


class TraceRayKHR:
    ACCEL: Final = 0
    RAY_FLAGS: Final = 1
    CULL_MASK: Final = 2
    SBT_OFFSET: Final = 3
    SBT_STRIDE: Final = 4
    MISS_INDEX: Final = 5
    RAY_ORIGIN: Final = 6
    RAY_TMIN: Final = 7
    RAY_DIRECTION: Final = 8
    RAY_TMAX: Final = 9
    PAYLOAD: Final = 10


class TypeArray:
    ELEMENT_TYPE: Final = 0
    LENGTH: Final = 1


class TypeBufferEXT:
    STORAGE_CLASS: Final = 0


class TypeCooperativeMatrixKHR:
    COMPONENT_TYPE: Final = 0
    SCOPE: Final = 1
    ROWS: Final = 2
    COLUMNS: Final = 3
    USE: Final = 4


class TypeFloat:
    WIDTH: Final = 0
    FLOATING_POINT_ENCODING: Final = 1


class TypeForwardPointer:
    POINTER_TYPE: Final = 0
    STORAGE_CLASS: Final = 1


class TypeFunction:
    RETURN_TYPE: Final = 0
    PARAMETER_TYPES: Final = 1


class TypeGraphARM:
    NUM_INPUTS: Final = 0
    IN_OUT_TYPES: Final = 1


class TypeImage:
    SAMPLED_TYPE: Final = 0
    DIM: Final = 1
    DEPTH: Final = 2
    ARRAYED: Final = 3
    MS: Final = 4
    SAMPLED: Final = 5
    IMAGE_FORMAT: Final = 6
    ACCESS_QUALIFIER: Final = 7


class TypeInt:
    WIDTH: Final = 0
    SIGNEDNESS: Final = 1


class TypeMatrix:
    COLUMN_TYPE: Final = 0
    COLUMN_COUNT: Final = 1


class TypePipe:
    QUALIFIER: Final = 0


class TypePointer:
    STORAGE_CLASS: Final = 0
    TYPE: Final = 1


class TypeSampledImage:
    IMAGE_TYPE: Final = 0


class TypeTensorARM:
    ELEMENT_TYPE: Final = 0
    RANK: Final = 1
    SHAPE: Final = 2


class TypeTensorLayoutNV:
    DIM: Final = 0
    CLAMP_MODE: Final = 1


class TypeVector:
    COMPONENT_TYPE: Final = 0
    COMPONENT_COUNT: Final = 1


class UDiv:
    OPERAND_1: Final = 0
    OPERAND_2: Final = 1


class UntypedAccessChainKHR:
    BASE_TYPE: Final = 0
    BASE: Final = 1
    INDEXES: Final = 2


class UntypedArrayLengthKHR:
    STRUCTURE: Final = 0
    POINTER: Final = 1
    ARRAY_MEMBER: Final = 2


class UntypedImageTexelPointerEXT:
    IMAGE_TYPE: Final = 0
    IMAGE: Final = 1
    COORDINATE: Final = 2
    SAMPLE: Final = 3


class UntypedVariableKHR:
    STORAGE_CLASS: Final = 0
    DATA_TYPE: Final = 1
    INITIALIZER: Final = 2


class Variable:
    STORAGE_CLASS: Final = 0
    INITIALIZER: Final = 1


class VectorExtractDynamic:
    VECTOR: Final = 0
    INDEX: Final = 1


class VectorInsertDynamic:
    VECTOR: Final = 0
    COMPONENT: Final = 1
    INDEX: Final = 2


class VectorShuffle:
    VECTOR_1: Final = 0
    VECTOR_2: Final = 1
    COMPONENTS: Final = 2

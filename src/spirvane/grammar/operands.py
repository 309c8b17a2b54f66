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


class AccessChain:
    BASE: Final = 0
    INDEXES: Final = 1


class ArrayLength:
    STRUCTURE: Final = 0
    ARRAY_MEMBER: Final = 1


class AtomicCompareExchange:
    POINTER: Final = 0
    MEMORY: Final = 1
    EQUAL: Final = 2
    UNEQUAL: Final = 3
    VALUE: Final = 4
    COMPARATOR: Final = 5


class AtomicIAdd:
    POINTER: Final = 0
    MEMORY: Final = 1
    SEMANTICS: Final = 2
    VALUE: Final = 3


class Bitcast:
    OPERAND: Final = 0


class Branch:
    TARGET_LABEL: Final = 0


class BranchConditional:
    CONDITION: Final = 0
    TRUE_LABEL: Final = 1
    FALSE_LABEL: Final = 2
    BRANCH_WEIGHTS: Final = 3


class CompositeExtract:
    COMPOSITE: Final = 0
    INDEXES: Final = 1


class CompositeInsert:
    OBJECT: Final = 0
    COMPOSITE: Final = 1
    INDEXES: Final = 2


class Constant:
    VALUE: Final = 0


class ConstantCompositeReplicateEXT:
    VALUE: Final = 0


class ControlBarrier:
    EXECUTION: Final = 0
    MEMORY: Final = 1
    SEMANTICS: Final = 2


class CopyLogical:
    OPERAND: Final = 0


class CopyMemory:
    TARGET: Final = 0
    SOURCE: Final = 1
    MEMORY_ACCESS: Final = 2
    PARAMETERS: Final = 3


class CopyObject:
    OPERAND: Final = 0


class Decorate:
    TARGET: Final = 0
    DECORATION: Final = 1
    PARAMETERS: Final = 2


class ExtInst:
    SET: Final = 0
    INSTRUCTION: Final = 1
    OPERANDS: Final = 2


class ExtInstImport:
    NAME: Final = 0


class FunctionCall:
    FUNCTION: Final = 0
    ARGUMENTS: Final = 1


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


class GroupDecorate:
    DECORATION_GROUP: Final = 0
    TARGETS: Final = 1


class GroupMemberDecorate:
    DECORATION_GROUP: Final = 0
    TARGETS: Final = 1


class GroupNonUniformElect:
    EXECUTION: Final = 0


class GroupNonUniformIAdd:
    EXECUTION: Final = 0
    OPERATION: Final = 1
    VALUE: Final = 2
    CLUSTER_SIZE: Final = 3


class ImageRead:
    IMAGE: Final = 0
    COORDINATE: Final = 1
    IMAGE_OPERANDS: Final = 2
    PARAMETERS: Final = 3


class Load:
    POINTER: Final = 0
    MEMORY_ACCESS: Final = 1
    PARAMETERS: Final = 2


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


class Name:
    TARGET: Final = 0
    NAME: Final = 1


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


class ReturnValue:
    VALUE: Final = 0


class SDotAccSat:
    VECTOR_1: Final = 0
    VECTOR_2: Final = 1
    ACCUMULATOR: Final = 2
    PACKED_VECTOR_FORMAT: Final = 3


class SampledImage:
    IMAGE: Final = 0
    SAMPLER: Final = 1


class Select:
    CONDITION: Final = 0
    OBJECT_1: Final = 1
    OBJECT_2: Final = 2


class SelectionMerge:
    MERGE_BLOCK: Final = 0
    SELECTION_CONTROL: Final = 1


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


class Switch:
    SELECTOR: Final = 0
    DEFAULT: Final = 1
    TARGETS: Final = 2


class TypeArray:
    ELEMENT_TYPE: Final = 0
    LENGTH: Final = 1


class TypeFloat:
    WIDTH: Final = 0
    FLOATING_POINT_ENCODING: Final = 1


class TypeForwardPointer:
    POINTER_TYPE: Final = 0
    STORAGE_CLASS: Final = 1


class TypeFunction:
    RETURN_TYPE: Final = 0
    PARAMETER_TYPES: Final = 1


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


class TypePointer:
    STORAGE_CLASS: Final = 0
    TYPE: Final = 1


class TypeSampledImage:
    IMAGE_TYPE: Final = 0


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


class UntypedVariableKHR:
    STORAGE_CLASS: Final = 0
    DATA_TYPE: Final = 1
    INITIALIZER: Final = 2


class Variable:
    STORAGE_CLASS: Final = 0
    INITIALIZER: Final = 1


class VectorShuffle:
    VECTOR_1: Final = 0
    VECTOR_2: Final = 1
    COMPONENTS: Final = 2

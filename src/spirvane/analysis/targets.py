"""What each decoration may be put on."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.variables import VARIABLES
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Capability, Decoration
from spirvane.grammar.operands import Decorate
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

_MEMORY_OBJECTS: Final = (*VARIABLES, op.FUNCTION_PARAMETER, op.RAW_ACCESS_CHAIN_NV, op.BUFFER_POINTER_EXT)
_MEMORY_OBJECT: Final = "a variable or a pointer parameter"

# Decorations, the opcodes of what they may decorate, and those in words.
_TARGET_ROWS: Final[list[tuple[tuple[int, ...], tuple[int, ...], str]]] = [
    (
        (Decoration.SPEC_ID,),
        (op.SPEC_CONSTANT, op.SPEC_CONSTANT_TRUE, op.SPEC_CONSTANT_FALSE, op.SPEC_CONSTANT_DATA_KHR),
        "a scalar specialization constant",
    ),
    (
        (
            Decoration.BLOCK, Decoration.BUFFER_BLOCK, Decoration.GLSL_SHARED, Decoration.GLSL_PACKED,
            Decoration.C_PACKED,
        ),
        (op.TYPE_STRUCT,),
        "a struct type",
    ),
    (
        (Decoration.ARRAY_STRIDE,),
        (op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY, op.TYPE_POINTER, op.TYPE_UNTYPED_POINTER_KHR),
        "an array or pointer type",
    ),
    ((Decoration.ARRAY_STRIDE_ID_EXT,), (op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY), "an array type"),
    (
        (
            Decoration.NO_PERSPECTIVE, Decoration.FLAT, Decoration.PATCH, Decoration.CENTROID, Decoration.SAMPLE,
            Decoration.RESTRICT, Decoration.ALIASED, Decoration.VOLATILE, Decoration.COHERENT, Decoration.NON_WRITABLE,
            Decoration.NON_READABLE, Decoration.XFB_BUFFER, Decoration.XFB_STRIDE, Decoration.COMPONENT,
            Decoration.STREAM, Decoration.RESTRICT_POINTER, Decoration.ALIASED_POINTER, Decoration.PER_PRIMITIVE_EXT,
        ),
        _MEMORY_OBJECTS,
        _MEMORY_OBJECT,
    ),
    (
        (
            Decoration.INVARIANT, Decoration.CONSTANT, Decoration.LOCATION, Decoration.INDEX, Decoration.BINDING,
            Decoration.DESCRIPTOR_SET, Decoration.INPUT_ATTACHMENT_INDEX, Decoration.BUILT_IN,
        ),
        VARIABLES,
        "a variable",
    ),
    (
        (Decoration.ROW_MAJOR, Decoration.COL_MAJOR, Decoration.MATRIX_STRIDE, Decoration.OFFSET_ID_EXT),
        (),
        "a member of a struct",
    ),
]  # fmt: skip
_TARGETS: Final = {decoration: row for row in _TARGET_ROWS for decoration in row[0]}

NOT_ON_MEMBERS: Final = frozenset(
    (
        Decoration.SPEC_ID, Decoration.BLOCK, Decoration.BUFFER_BLOCK, Decoration.ARRAY_STRIDE, Decoration.GLSL_SHARED,
        Decoration.GLSL_PACKED, Decoration.C_PACKED, Decoration.ALIASED, Decoration.CONSTANT, Decoration.UNIFORM,
        Decoration.UNIFORM_ID, Decoration.SATURATED_CONVERSION, Decoration.INDEX, Decoration.BINDING,
        Decoration.DESCRIPTOR_SET, Decoration.FUNC_PARAM_ATTR, Decoration.FP_ROUNDING_MODE,
        Decoration.FP_FAST_MATH_MODE, Decoration.LINKAGE_ATTRIBUTES, Decoration.NO_CONTRACTION,
        Decoration.INPUT_ATTACHMENT_INDEX, Decoration.ALIGNMENT, Decoration.MAX_BYTE_OFFSET, Decoration.ALIGNMENT_ID,
        Decoration.MAX_BYTE_OFFSET_ID, Decoration.NO_SIGNED_WRAP, Decoration.NO_UNSIGNED_WRAP, Decoration.NON_UNIFORM,
        Decoration.RESTRICT_POINTER, Decoration.ALIASED_POINTER, Decoration.COUNTER_BUFFER,
        Decoration.ARRAY_STRIDE_ID_EXT,
    )
)  # fmt: skip

FOR_WORKGROUP_SIZE: Final = "a constant, when it is WorkgroupSize"


def wanted_target(module: Module, decorate: Instruction, target: Instruction) -> str:
    """What the decoration belongs on, in words, or "" if the target is that."""
    decoration = decorate.operands[Decorate.DECORATION]
    if decoration not in _TARGETS:
        return ""
    is_size = decoration == Decoration.BUILT_IN and decorate.operands[Decorate.PARAMETERS] == BuiltIn.WORKGROUP_SIZE
    if is_size and has_capability(module, Capability.SHADER):
        return "" if target.info.is_constant else FOR_WORKGROUP_SIZE
    _, opcodes, wanted = _TARGETS[decoration]
    fits = target.opcode in opcodes and (wanted != _MEMORY_OBJECT or module.types.get(target.type_id).is_pointer)
    return "" if fits else wanted

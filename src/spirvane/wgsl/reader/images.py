"""Translate image instructions to the IR's texture operations, whose text names each further argument.

    %9:vec4<f32> = sample %combined, %coordinate, %7, %8 "lod offset"

Which WGSL function that is depends on the texture's other uses, so a lowering chooses it.
"""

from __future__ import annotations

from typing import Final

from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, ImageOperands
from spirvane.ir.code import Instruction
from spirvane.wgsl.ir import Node
from spirvane.wgsl.reader.scope import Scope
from spirvane.wgsl.types import COMBINED, F32, I32, Type, vector

# The operation, and the roles of the operands that come before the mask.
_OPERATIONS: Final = {
    op.IMAGE_SAMPLE_IMPLICIT_LOD: "sample at", op.IMAGE_SAMPLE_EXPLICIT_LOD: "sample at",
    op.IMAGE_SAMPLE_DREF_IMPLICIT_LOD: "sample at dref", op.IMAGE_SAMPLE_DREF_EXPLICIT_LOD: "sample at dref",
    op.IMAGE_SAMPLE_PROJ_IMPLICIT_LOD: "sample projected", op.IMAGE_SAMPLE_PROJ_EXPLICIT_LOD: "sample projected",
    op.IMAGE_SAMPLE_PROJ_DREF_IMPLICIT_LOD: "sample projected dref",
    op.IMAGE_SAMPLE_PROJ_DREF_EXPLICIT_LOD: "sample projected dref",
    op.IMAGE_GATHER: "gather at component", op.IMAGE_DREF_GATHER: "gather at dref", op.IMAGE_FETCH: "fetch at",
    op.IMAGE_READ: "fetch at", op.IMAGE_WRITE: "write at texel", op.IMAGE_QUERY_SIZE: "size",
    op.IMAGE_QUERY_SIZE_LOD: "size lod", op.IMAGE_QUERY_LEVELS: "levels", op.IMAGE_QUERY_SAMPLES: "samples",
    op.IMAGE_QUERY_LOD: "detail at",
}  # fmt: skip
_OPTIONAL: Final = {
    ImageOperands.BIAS: "bias", ImageOperands.LOD: "lod", ImageOperands.GRAD: "ddx ddy",
    ImageOperands.CONST_OFFSET: "offset", ImageOperands.OFFSET: "offset", ImageOperands.CONST_OFFSETS: "offsets",
    ImageOperands.SAMPLE: "sample",
}  # fmt: skip
_AXES: Final = {"1d": 1, "2d": 2, "3d": 3}


def read_image_operation(scope: Scope, instruction: Instruction, result: Type) -> Node:
    opcode, operands = instruction.opcode, instruction.operands
    if opcode == op.SAMPLED_IMAGE:
        image, sampler = scope.values(operands)
        return scope.emit("combine", scope.program.types.combined(image.type), [image, sampler])
    if opcode == op.IMAGE:
        return scope.emit("image_of", result, scope.values(operands))
    if opcode not in _OPERATIONS:
        raise Unsupported(instruction.info.name, "", "WGSL has nothing like it")
    name, *roles = _OPERATIONS[opcode].split()
    arguments = scope.values(operands[: len(roles) + 1])
    if len(operands) > len(arguments):
        mask, start = operands[len(arguments)], len(arguments) + 1
        if mask & (ImageOperands.MIN_LOD | ImageOperands.OFFSETS):
            raise Unsupported("sampling with a least level or varying offsets", "", "set lodMinClamp on the sampler")
        if mask & (ImageOperands.NON_PRIVATE_TEXEL | ImageOperands.VOLATILE_TEXEL):
            declared = arguments[0]
            while declared.arguments:
                declared = declared.arguments[0]
            declared.annotate("Coherent", 0)
            scope.program.ops.add("coherent")
        optional = [role for bit, text in _OPTIONAL.items() if mask & bit for role in text.split()]
        roles += optional
        arguments += scope.values(operands[start : start + len(optional)])
    texture = arguments[0].type.element if arguments[0].type.kind == COMBINED else arguments[0].type
    if "projected" in roles:
        roles[0] = "at"
        _project(scope, arguments, _AXES[texture.dimension], "dref" in roles)
    if texture.dimension == "subpass":
        position = scope.declarations.builtin(BuiltIn.FRAG_COORD, vector(F32, 4), "position")
        arguments[1] = scope.convert(scope.resize(position, 2), I32)
    node = scope.emit(name, result, arguments)
    node.text = " ".join(roles)
    return node


def _project(scope: Scope, arguments: list[Node], axes: int, has_reference: bool) -> None:
    divisor = scope.part(arguments[1], axes)
    arguments[1] = scope.binary("div", scope.resize(arguments[1], axes), divisor)
    if has_reference:
        arguments[2] = scope.binary("div", arguments[2], divisor)

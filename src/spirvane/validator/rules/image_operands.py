"""The optional operands of an image access: Bias, Lod, Offset and the rest."""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Dim, ImageFormat, ImageOperands
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import TypeImage
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import Pattern, lanes_of, parse_pattern, scalar_of
from spirvane.validator.rules.image_types import RULE, Image, is_signed_format
from spirvane.validator.rules.scopes import check_memory_scope

# What an access does. These are bits.
IMPLICIT_LOD: Final = 1
EXPLICIT_LOD: Final = 2
FETCH: Final = 4
GATHER: Final = 8
READ: Final = 16
WRITE: Final = 32
_ALL: Final = 63

WITH_LEVELS: Final = (Dim.DIM_1D, Dim.DIM_2D, Dim.DIM_3D, Dim.CUBE)
_FLAT: Final = (Dim.DIM_1D, Dim.DIM_2D, Dim.DIM_3D, Dim.RECT, Dim.BUFFER, Dim.SUBPASS_DATA)

_OFFSETS: Final = (
    ImageOperands.CONST_OFFSET | ImageOperands.OFFSET | ImageOperands.CONST_OFFSETS | ImageOperands.OFFSETS
)
_CONSTANT: Final = ImageOperands.CONST_OFFSET | ImageOperands.CONST_OFFSETS
_PER_AXIS: Final = ImageOperands.GRAD | ImageOperands.CONST_OFFSET | ImageOperands.OFFSET
_COHERENCE: Final = ImageOperands.MAKE_TEXEL_AVAILABLE | ImageOperands.MAKE_TEXEL_VISIBLE
_INTEGER_LOD: Final = parse_pattern("int32")


@final
class _Operand:
    def __init__(self, bit: int, accesses: int, pattern: str, dims: tuple[int, ...]) -> None:
        self.bit = bit
        self.accesses = accesses
        self.pattern = parse_pattern(pattern)
        self.dims = dims


# In the order of their parameters: the accesses that may have it, its type, and the images that it suits.
_OPERANDS: Final = (
    _Operand(ImageOperands.BIAS, IMPLICIT_LOD, "float32", WITH_LEVELS),
    _Operand(ImageOperands.LOD, EXPLICIT_LOD | FETCH, "float32", WITH_LEVELS),
    _Operand(ImageOperands.GRAD, EXPLICIT_LOD, "floats32", ()),
    _Operand(ImageOperands.CONST_OFFSET, _ALL, "ints32", _FLAT),
    _Operand(ImageOperands.OFFSET, _ALL, "ints32", _FLAT),
    _Operand(ImageOperands.CONST_OFFSETS, GATHER, "array4<vec2<int32>>", _FLAT),
    _Operand(ImageOperands.SAMPLE, FETCH | READ | WRITE, "int32", ()),
    _Operand(ImageOperands.MIN_LOD, IMPLICIT_LOD, "float32", WITH_LEVELS),
    _Operand(ImageOperands.MAKE_TEXEL_AVAILABLE, WRITE, "int32", ()),
    _Operand(ImageOperands.MAKE_TEXEL_VISIBLE, READ, "int32", ()),
)


def _name(bits: int) -> str:
    return spell(kind.IMAGE_OPERANDS, bits)


def check_image_operands(
    cx: Checker, instruction: Instruction, index: int, access: int, image: Image, texel: Type
) -> None:
    """`index` is that of the mask, which may be absent."""
    mask = instruction.operands[index] if index < len(instruction.operands) else 0
    if cx.is_vulkan and image.format != ImageFormat.UNKNOWN and image.sampled_type.is_int:
        _check_signedness(cx, instruction, mask, image)
    if image.is_multisampled and not mask & ImageOperands.SAMPLE:
        cx.error("image", instruction, f"{instruction.info.name} of a multisampled image needs image operand Sample")
    if not mask or not _check_mask(cx, instruction, mask, access, texel):
        return
    for operand in _OPERANDS:
        if mask & operand.bit:
            if not _check_suits(cx, instruction, operand, mask, access, image):
                return
            is_integer = operand.bit == ImageOperands.LOD and not access & (EXPLICIT_LOD | GATHER)
            for _ in range(2 if operand.bit == ImageOperands.GRAD else 1):
                index += 1
                pattern = _INTEGER_LOD if is_integer else operand.pattern
                _check_parameter(cx, instruction, index, operand.bit, pattern, image)


def _check_signedness(cx: Checker, instruction: Instruction, mask: int, image: Image) -> None:
    extension = mask & (ImageOperands.SIGN_EXTEND | ImageOperands.ZERO_EXTEND)
    is_signed = mask & ImageOperands.SIGN_EXTEND != 0 if extension else image.sampled_type.is_signed
    if is_signed != is_signed_format(image.format):
        cause = _name(extension) if extension else f"the sampled type {image.sampled_type}"
        found = spell(kind.IMAGE_FORMAT, image.format)
        message = f"{cause} makes the access {'signed' if is_signed else 'unsigned'}, unlike the format {found}"
        cx.error("image", instruction, message, RULE + "Image-04965")


def _check_mask(cx: Checker, instruction: Instruction, mask: int, access: int, texel: Type) -> bool:
    offsets, levels = mask & _OFFSETS, mask & (ImageOperands.LOD | ImageOperands.GRAD)
    scalar = scalar_of(texel)
    vuid = ""
    if offsets & (offsets - 1) or levels & (levels - 1):
        message = f"image operands {_name(offsets if offsets & (offsets - 1) else levels)} exclude each other"
    elif mask & _COHERENCE and not mask & ImageOperands.NON_PRIVATE_TEXEL:
        message = f"image operand {_name(mask & _COHERENCE)} needs NonPrivateTexel too"
    elif mask & ImageOperands.SIGN_EXTEND and access != WRITE and not scalar.is_int:
        message = f"image operand SignExtend needs a texel of integers, found {texel}"
    elif mask & ImageOperands.ZERO_EXTEND and access != WRITE and (not scalar.is_int or scalar.is_signed):
        message = f"image operand ZeroExtend needs a texel of unsigned integers, found {texel}"
    elif cx.env.is_opencl and mask & ImageOperands.CONST_OFFSET:
        message = "OpenCL has no image operand ConstOffset"
    elif (
        mask & ImageOperands.OFFSET
        and cx.is_vulkan
        and access != GATHER
        and not (cx.options.allow_offset_texture_operand or cx.options.before_hlsl_legalization)
    ):
        message = "in Vulkan, only a gather takes image operand Offset, unless --allow-offset-texture-operand is given"
        vuid = "VUID-RuntimeSpirv-Offset-10213"
    else:
        return True
    cx.error("image", instruction, message, vuid)
    return False


def _check_suits(
    cx: Checker, instruction: Instruction, operand: _Operand, mask: int, access: int, image: Image
) -> bool:
    bit, accesses = operand.bit, operand.accesses
    if bit == ImageOperands.MIN_LOD and mask & ImageOperands.GRAD:
        accesses |= EXPLICIT_LOD
    if bit == ImageOperands.LOD and cx.has_capability(Capability.IMAGE_READ_WRITE_LOD_AMD):
        accesses |= READ | WRITE
    if (
        bit in (ImageOperands.BIAS, ImageOperands.LOD)
        and instruction.opcode in (op.IMAGE_GATHER, op.IMAGE_SPARSE_GATHER)
        and cx.has_capability(Capability.IMAGE_GATHER_BIAS_LOD_AMD)
    ):
        accesses |= GATHER
    if not access & accesses:
        unless = " without Grad" if bit == ImageOperands.MIN_LOD and access == EXPLICIT_LOD else ""
        cx.error("image", instruction, f"{instruction.info.name} cannot have image operand {_name(bit)}{unless}")
        return False
    if operand.dims and image.dim not in operand.dims:
        return image.require(cx, instruction, TypeImage.DIM, operand.dims, f"image operand {_name(bit)}")
    if bit in (ImageOperands.SAMPLE, ImageOperands.LOD) and image.is_multisampled != (bit == ImageOperands.SAMPLE):
        allowed = (int(not image.is_multisampled),)
        return image.require(cx, instruction, TypeImage.MS, allowed, f"image operand {_name(bit)}")
    return True


def _check_parameter(
    cx: Checker, instruction: Instruction, index: int, bit: int, pattern: Pattern, image: Image
) -> None:
    found = cx.operand_type(instruction, index)
    if not pattern.admits(found):
        cx.wrong_operand(instruction, index, str(pattern), role=_name(bit))
    elif bit & _PER_AXIS and lanes_of(found) != image.axes:
        expected = f"one number for each of the image's {image.axes} axes"
        cx.wrong_operand(instruction, index, expected, role=_name(bit))
    elif bit & _CONSTANT and not cx.definition(instruction.operands[index]).info.is_constant:
        name = cx.definition(instruction.operands[index]).info.name
        cx.error("operand-value", instruction, f"image operand {_name(bit)} must be a constant, found {name}")
    elif bit & _COHERENCE:
        check_memory_scope(cx, instruction, index)

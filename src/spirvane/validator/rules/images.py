"""Sampling, fetching, gathering, reading, writing and querying images."""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Dim, ExecutionModel, ImageFormat
from spirvane.grammar.lookup import enumeration, spell
from spirvane.grammar.operands import (
    ColorAttachmentReadEXT,
    ImageGather,
    ImageGatherQCOM,
    ImageQueryFormat,
    ImageQueryLevels,
    ImageQueryLod,
    ImageQuerySamples,
    ImageQuerySize,
    ImageRead,
    ImageTexelPointer,
    ImageWrite,
    TypeImage,
    UntypedImageTexelPointerEXT,
)
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.patterns import is_vector, lanes_of, scalar_of
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.derivatives import require_derivatives
from spirvane.validator.rules.image_operands import (
    EXPLICIT_LOD,
    FETCH,
    GATHER,
    IMPLICIT_LOD,
    READ,
    WITH_LEVELS,
    WRITE,
    check_image_operands,
)
from spirvane.validator.rules.image_types import EITHER_USE, FOR_SAMPLING, FOR_STORAGE, RULE, Image
from spirvane.validator.signatures import Row, register_rows

_IN_MEMORY: Final = (Dim.DIM_1D, Dim.DIM_2D, Dim.DIM_3D, Dim.CUBE, Dim.RECT, Dim.BUFFER)
_FETCHABLE: Final = (Dim.DIM_1D, Dim.DIM_2D, Dim.DIM_3D, Dim.RECT, Dim.BUFFER)
_PROJECTABLE: Final = (Dim.DIM_1D, Dim.DIM_2D, Dim.DIM_3D, Dim.RECT)
_GATHERABLE: Final = (Dim.DIM_2D, Dim.CUBE, Dim.RECT)
_READABLE: Final = (*_IN_MEMORY, Dim.SUBPASS_DATA)
_LAYERED: Final = (Dim.DIM_1D, Dim.DIM_2D, Dim.CUBE)
_ATOMIC_FORMATS: Final = (ImageFormat.R32F, ImageFormat.R32I, ImageFormat.R32UI, ImageFormat.R64I, ImageFormat.R64UI)
_STORAGE_CAPABILITIES: Final = {
    Dim.DIM_1D: Capability.IMAGE_1D,
    Dim.RECT: Capability.IMAGE_RECT,
    Dim.BUFFER: Capability.IMAGE_BUFFER,
}


def _require_components(cx: Checker, instruction: Instruction, image: Image, texel: Type) -> None:
    if scalar_of(texel) is not image.sampled_type and not image.sampled_type.is_void:
        _wrong_texel(cx, instruction, image, texel)


def _wrong_texel(cx: Checker, instruction: Instruction, image: Image, texel: Type) -> None:
    message = (
        f"the texel of {instruction.info.name} must be made of {image.sampled_type}, as its image is, found {texel}"
    )
    cx.error("result-type" if instruction.type_id else "operand-type", instruction, message)


def _require_coordinates(cx: Checker, instruction: Instruction, count: int) -> None:
    if lanes_of(cx.operand_type(instruction, ImageRead.COORDINATE)) < count:
        cx.wrong_operand(instruction, ImageRead.COORDINATE, f"a vector of at least {count} components for this image")


@final
class _Access:
    """An instruction that moves texels, and its sparse twin. Its name tells much about it."""

    def __init__(self, name: str, access: int, texel: str, operands: str, dims: tuple[int, ...]) -> None:
        self._access = access
        self._dims = dims
        self._mask_index = operands.count(",") + 1
        self._is_projective = "Proj" in name
        self._compares = "Dref" in name
        self.rows = [Row(f"Image{name}", f"{texel} <- {operands}", self.check)]
        if access != WRITE and not name.endswith("QCOM"):
            self.rows.append(Row(f"ImageSparse{name}", f"struct2 0:int 1:{texel} <- {operands}", self.check))

    def check(self, cx: Checker, instruction: Instruction) -> None:
        image = Image(cx.operand_type(instruction, ImageRead.IMAGE))
        texel = cx.operand_type(instruction, ImageWrite.TEXEL) if self._access == WRITE else cx.result_type(instruction)
        if texel.is_struct:
            texel = texel.members[1]
        if not self._suits(cx, instruction, image):
            return
        if self._compares and scalar_of(texel) is not image.sampled_type:
            _wrong_texel(cx, instruction, image, texel)
        else:
            _require_components(cx, instruction, image, texel)
        is_by_face = image.dim == Dim.CUBE and self._access & (READ | WRITE) != 0  # The face is part of the layer.
        _require_coordinates(cx, instruction, 3 if is_by_face else image.axes + image.is_arrayed + self._is_projective)
        if self._access == IMPLICIT_LOD:
            require_derivatives(cx, instruction)
        elif self._access == GATHER and not self._compares:
            _check_component(cx, instruction)
        elif self._access == READ:
            _check_read(cx, instruction, image, texel)
        elif self._access == WRITE:
            _check_write(cx, instruction, image)
        check_image_operands(cx, instruction, self._mask_index, self._access, image, texel)

    def _suits(self, cx: Checker, instruction: Instruction, image: Image) -> bool:
        dims = _IN_MEMORY if instruction.opcode == op.IMAGE_SPARSE_READ else self._dims
        vuid = RULE + "OpImage-04777" if self._compares and image.dim == Dim.DIM_3D else ""
        if not image.require(cx, instruction, TypeImage.DIM, dims, "", vuid):
            return False
        if vuid and cx.is_vulkan:
            cx.error("image", instruction, "Vulkan cannot compare depths in an image whose Dim is 3D", vuid)
            return False
        if self._access == FETCH:
            return image.require(cx, instruction, TypeImage.SAMPLED, (FOR_SAMPLING,))
        if self._access & (READ | WRITE):
            return image.require(cx, instruction, TypeImage.SAMPLED, (EITHER_USE, FOR_STORAGE))
        if self._is_projective and not image.require(cx, instruction, TypeImage.ARRAYED, (0,)):
            return False
        return image.require(cx, instruction, TypeImage.MS, (0,))


def _check_component(cx: Checker, instruction: Instruction) -> None:
    component = cx.definition(instruction.operands[ImageGather.COMPONENT])
    if cx.is_vulkan and not component.info.is_constant:
        message = f"in Vulkan, Component of a gather must be a constant, found {component.info.name}"
        cx.error("operand-value", instruction, message, RULE + "OpImageGather-04664")
    if instruction.opcode == op.IMAGE_GATHER_QCOM:
        _check_gather_mode(cx, instruction, cx.integer_value(instruction.operands[ImageGatherQCOM.MODE]))


def _check_gather_mode(cx: Checker, instruction: Instruction, number: int) -> None:
    if number == NOT_CONSTANT:
        return
    mode = enumeration(kind.GATHER_MODES).find(number)
    if mode is None:
        cx.error("operand-value", instruction, f"{number} is not a gather mode")
    else:
        cx.require_capability(instruction, mode.capabilities[0], f"gather mode {mode.name}")


def _check_storage(cx: Checker, instruction: Instruction, image: Image, without_format: int) -> None:
    if cx.is_vulkan and image.format == ImageFormat.UNKNOWN and image.dim != Dim.SUBPASS_DATA:
        cx.require_capability(instruction, without_format, "access to an image whose format is Unknown")
    if image.sampled != FOR_STORAGE:
        return
    if image.dim in _STORAGE_CAPABILITIES:
        what = f"access to a storage image whose Dim is {spell(kind.DIM, image.dim)}"
        cx.require_capability(instruction, _STORAGE_CAPABILITIES[image.dim], what)
    if image.is_arrayed and image.dim == Dim.CUBE:
        cx.require_capability(instruction, Capability.IMAGE_CUBE_ARRAY, "access to a storage array of cubes")
    if image.is_arrayed and image.is_multisampled:
        cx.require_capability(instruction, Capability.IMAGE_MS_ARRAY, "access to a multisampled storage array")


def _check_read(cx: Checker, instruction: Instruction, image: Image, texel: Type) -> None:
    _check_storage(cx, instruction, image, Capability.STORAGE_IMAGE_READ_WITHOUT_FORMAT)
    if cx.env.is_opencl and image.is_depth:
        if not texel.is_float:
            cx.wrong_result(instruction, "a float scalar for a depth image in OpenCL")
    elif (cx.is_vulkan or cx.env.is_opencl) and lanes_of(texel) != 4:
        cx.wrong_result(instruction, "a texel of 4 components", RULE + "Result-04780")
    if image.dim == Dim.SUBPASS_DATA:
        cx.require_models(instruction, (ExecutionModel.FRAGMENT,), "reading a subpass input")
        place = cx.definition(instruction.operands[ImageRead.COORDINATE])
        is_origin = place.opcode == op.CONSTANT_NULL or (
            place.opcode == op.CONSTANT_COMPOSITE and all(cx.integer_value(part) == 0 for part in place.operands)
        )
        if not is_origin:
            message = "Coordinate of a subpass input must be the constant (0, 0)"
            cx.error("operand-value", instruction, message, RULE + "SubpassData-04660")


def _check_write(cx: Checker, instruction: Instruction, image: Image) -> None:
    _check_storage(cx, instruction, image, Capability.STORAGE_IMAGE_WRITE_WITHOUT_FORMAT)
    if cx.env.is_opencl and len(instruction.operands) > ImageWrite.IMAGE_OPERANDS:
        cx.error("image", instruction, "in OpenCL, OpImageWrite cannot have image operands")


def _check_texel_pointer(cx: Checker, instruction: Instruction) -> None:
    is_typed = instruction.opcode == op.IMAGE_TEXEL_POINTER
    if is_typed:
        declared = cx.operand_type(instruction, ImageTexelPointer.IMAGE).element
    else:
        declared = cx.types.get(instruction.operands[UntypedImageTexelPointerEXT.IMAGE_TYPE])
    if declared.opcode != op.TYPE_IMAGE:
        cx.wrong_operand(instruction, ImageTexelPointer.IMAGE, "an OpTypeImage")
        return
    image, texel = Image(declared), cx.result_type(instruction).element
    if not image.require(cx, instruction, TypeImage.DIM, _LAYERED if image.is_arrayed else _IN_MEMORY):
        return
    formats: tuple[int, ...] = _ATOMIC_FORMATS
    if is_vector(texel):
        cx.require_capability(instruction, Capability.ATOMIC_FLOAT16_VECTOR_NV, "a pointer to a texel of f16")
        wanted = ImageFormat.RG16F if texel.count == 2 else ImageFormat.RGBA16F
        image.require(cx, instruction, TypeImage.IMAGE_FORMAT, (wanted,))
    else:
        if texel is not image.sampled_type and cx.result_type(instruction).opcode == op.TYPE_POINTER:
            cx.wrong_result(instruction, f"a pointer to {image.sampled_type}, the image's sampled type")
        if cx.has_capability(Capability.ATOMIC_FLOAT16_VECTOR_NV):
            formats += (ImageFormat.RG16F, ImageFormat.RGBA16F)
        if cx.is_vulkan:
            rule = "OpImageTexelPointer-04658" if is_typed else "OpUntypedImageTexelPointerEXT-11416"
            image.require(cx, instruction, TypeImage.IMAGE_FORMAT, formats, vuid=RULE + rule)
    coordinate = ImageTexelPointer.COORDINATE if is_typed else UntypedImageTexelPointerEXT.COORDINATE
    count = min(image.axes + image.is_arrayed, 3)
    if lanes_of(cx.operand_type(instruction, coordinate)) != count:
        cx.wrong_operand(instruction, coordinate, f"{count} integer(s) for this image")
    if not image.is_multisampled and cx.integer_value(instruction.operands[coordinate + 1]) != 0:
        cx.error("operand-value", instruction, "Sample must be the constant 0, since the image is not multisampled")


def _require_levels(cx: Checker, instruction: Instruction, image: Image) -> bool:
    vuid = RULE + "OpImageQuerySizeLod-04659"
    return image.require(cx, instruction, TypeImage.DIM, WITH_LEVELS) and (
        not cx.is_vulkan or image.require(cx, instruction, TypeImage.SAMPLED, (FOR_SAMPLING,), vuid=vuid)
    )


def _check_size(cx: Checker, instruction: Instruction) -> None:
    image = Image(cx.operand_type(instruction, ImageQuerySize.IMAGE))
    if instruction.opcode == op.IMAGE_QUERY_SIZE_LOD:
        if _require_levels(cx, instruction, image):
            image.require(cx, instruction, TypeImage.MS, (0,))
    elif not image.require(cx, instruction, TypeImage.DIM, _IN_MEMORY):
        return
    elif image.dim in WITH_LEVELS and not image.is_multisampled:
        image.require(cx, instruction, TypeImage.SAMPLED, (EITHER_USE, FOR_STORAGE), "a size without a level of detail")
    count = (2 if image.dim == Dim.CUBE else image.axes) + image.is_arrayed
    if lanes_of(cx.result_type(instruction)) != count:
        cx.wrong_result(instruction, f"{count} integer(s) for this image")


def _check_levels(cx: Checker, instruction: Instruction) -> None:
    _require_levels(cx, instruction, Image(cx.operand_type(instruction, ImageQueryLevels.IMAGE)))


def _check_lod(cx: Checker, instruction: Instruction) -> None:
    image = Image(cx.operand_type(instruction, ImageQueryLod.SAMPLED_IMAGE))
    require_derivatives(cx, instruction)
    if _require_levels(cx, instruction, image):
        _require_coordinates(cx, instruction, image.axes)


def _check_samples(cx: Checker, instruction: Instruction) -> None:
    image = Image(cx.operand_type(instruction, ImageQuerySamples.IMAGE))
    if image.require(cx, instruction, TypeImage.DIM, (Dim.DIM_2D,)):
        image.require(cx, instruction, TypeImage.MS, (1,))


def _check_channels(cx: Checker, instruction: Instruction) -> None:
    Image(cx.operand_type(instruction, ImageQueryFormat.IMAGE)).require(cx, instruction, TypeImage.DIM, _READABLE)


def _check_attachment(cx: Checker, instruction: Instruction) -> None:
    cx.require_models(instruction, (ExecutionModel.FRAGMENT,))
    if instruction.opcode == op.COLOR_ATTACHMENT_READ_EXT:
        image = Image(cx.operand_type(instruction, ColorAttachmentReadEXT.ATTACHMENT))
        image.require(cx, instruction, TypeImage.DIM, (Dim.TILE_IMAGE_DATA_EXT,))
        _require_components(cx, instruction, image, cx.result_type(instruction))


_COLOR: Final = "vec4<int|fp>"
_SAMPLE: Final = "SampledImage, floats32"
_COMPARE: Final = "SampledImage, floats32, float32"

ACCESSES: Final = (
    _Access("SampleImplicitLod", IMPLICIT_LOD, _COLOR, _SAMPLE, _IN_MEMORY),
    _Access("SampleExplicitLod", EXPLICIT_LOD, _COLOR, "SampledImage, numbers32", _IN_MEMORY),
    _Access("SampleProjImplicitLod", IMPLICIT_LOD, _COLOR, _SAMPLE, _PROJECTABLE),
    _Access("SampleProjExplicitLod", EXPLICIT_LOD, _COLOR, _SAMPLE, _PROJECTABLE),
    _Access("SampleDrefImplicitLod", IMPLICIT_LOD, "number", _COMPARE, _IN_MEMORY),
    _Access("SampleDrefExplicitLod", EXPLICIT_LOD, "number", _COMPARE, _IN_MEMORY),
    _Access("SampleProjDrefImplicitLod", IMPLICIT_LOD, "number", _COMPARE, _PROJECTABLE),
    _Access("SampleProjDrefExplicitLod", EXPLICIT_LOD, "number", _COMPARE, _PROJECTABLE),
    _Access("Gather", GATHER, _COLOR, "SampledImage, floats32, int32", _GATHERABLE),
    _Access("GatherQCOM", GATHER, _COLOR, "SampledImage, floats32, int32, int32", _GATHERABLE),
    _Access("DrefGather", GATHER, _COLOR, _COMPARE, _GATHERABLE),
    _Access("Fetch", FETCH, _COLOR, "Image, ints32", _FETCHABLE),
    _Access("Read", READ, "ints|fps", "Image, numbers32", _READABLE),
    _Access("Write", WRITE, "_", "Image, numbers32, ints|fps", _IN_MEMORY),
)

_TEXEL_POINTER: Final = "ptr<number|Void|vec2/4<float16>>|UntypedPointerKHR in:Image"

ROWS: Final = (
    Row("Image", "Image <- SampledImage element=R"),
    Row("ImageTexelPointer", f"{_TEXEL_POINTER} <- ptr<Image>, ints32, int", _check_texel_pointer),
    Row("UntypedImageTexelPointerEXT", f"{_TEXEL_POINTER} <- _, UntypedPointerKHR, ints32, int", _check_texel_pointer),
    Row("ImageSparseTexelsResident", "bool <- int"),
    Row("ImageQuerySize ImageQuerySizeLod", "ints <- Image, int32", _check_size),
    Row("ImageQueryLevels", "int <- Image", _check_levels),
    Row("ImageQueryLod", "vec2<fp> <- SampledImage, floats32", _check_lod),
    Row("ImageQuerySamples", "int <- Image", _check_samples),
    Row("ImageQueryFormat ImageQueryOrder", "int <- Image", _check_channels),
    Row("ColorAttachmentReadEXT", "ints|fps <- Image, int32", _check_attachment),
    Row("DepthAttachmentReadEXT", "float32 <- int32", _check_attachment),
    Row("StencilAttachmentReadEXT", "int32 <- int32", _check_attachment),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS + tuple([row for access in ACCESSES for row in access.rows]))

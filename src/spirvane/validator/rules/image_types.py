"""Image and sampled image types."""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Dim, ImageFormat
from spirvane.grammar.environments import SPIRV_1_6
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import TypeImage, TypeSampledImage
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.faults import either
from spirvane.validator.rulebook import Rulebook

RULE: Final = "VUID-StandaloneSpirv-"

# Values of the operand Sampled.
EITHER_USE: Final = 0
FOR_SAMPLING: Final = 1
FOR_STORAGE: Final = 2


@final
class Image:
    """What an image type, or the image type of a sampled image, declares."""

    def __init__(self, declared: Type) -> None:
        self.type = declared.element if declared.opcode == op.TYPE_SAMPLED_IMAGE else declared
        operands = self.type.definition.operands
        self.sampled_type = self.type.element
        self.dim = operands[TypeImage.DIM]
        self.is_depth = operands[TypeImage.DEPTH] == 1
        self.is_arrayed = operands[TypeImage.ARRAYED] != 0
        self.is_multisampled = operands[TypeImage.MS] != 0
        self.sampled = operands[TypeImage.SAMPLED]
        self.format = operands[TypeImage.IMAGE_FORMAT]

    @property
    def axes(self) -> int:
        """How many coordinates pick a point within one layer."""
        if self.dim in (Dim.DIM_1D, Dim.BUFFER):
            return 1
        return 3 if self.dim in (Dim.DIM_3D, Dim.CUBE) else 2

    def require(
        self, cx: Checker, user: Instruction, index: int, allowed: tuple[int, ...], what: str = "", vuid: str = ""
    ) -> bool:
        """One operand of the type must have one of these values, for the sake of `what` or else of `user`."""
        declaration = self.type.definition
        found = declaration.operands[index]
        if found in allowed:
            return True
        operand = declaration.info.operands[index]
        is_enumerant = index in (TypeImage.DIM, TypeImage.IMAGE_FORMAT)
        names = [spell(operand.kind, one) if is_enumerant else str(one) for one in [*allowed, found]]
        message = f"{what or user.info.name} needs an image whose {operand.name} is {either(names[:-1])}"
        fault = cx.error("image", user, f"{message}, found {names[-1]}", vuid)
        if user is not declaration:
            fault.note(declaration, "the image's type is declared here")
        return False


def is_signed_format(image_format: int) -> bool:
    return ImageFormat.RGBA32I <= image_format <= ImageFormat.R8I or image_format == ImageFormat.R64I


def _check_sampled_type(cx: Checker, instruction: Instruction, image: Image) -> bool:
    found = image.sampled_type
    if cx.is_vulkan:
        is_allowed = found.is_scalar and (found.width == 32 or (found.is_int and found.width == 64))
        expected = "a 32-bit float or a 32- or 64-bit integer"
    elif cx.env.is_opencl:
        is_allowed, expected = found.is_void, "void in OpenCL"
    else:
        is_allowed, expected = found.is_void or found.is_int or found.is_float, "void, an integer or a float"
    if not is_allowed:
        cx.wrong_operand(instruction, TypeImage.SAMPLED_TYPE, expected, RULE + "OpTypeImage-04656")
    return is_allowed


def _check_format(cx: Checker, instruction: Instruction, image: Image) -> None:
    is_integer = image.format >= ImageFormat.RGBA32I
    width = 64 if image.format in (ImageFormat.R64I, ImageFormat.R64UI) else 32
    if image.sampled_type.is_int != is_integer or image.sampled_type.width != width:
        expected = f"a {width}-bit {'integer' if is_integer else 'float'} for {spell(kind.IMAGE_FORMAT, image.format)}"
        cx.wrong_operand(instruction, TypeImage.SAMPLED_TYPE, expected, RULE + "Image-04965")


def _check_image_type(cx: Checker, instruction: Instruction) -> None:
    image = Image(cx.types.get(instruction.result_id))
    is_sound = _check_sampled_type(cx, instruction, image)

    def require(index: int, allowed: tuple[int, ...], what: str, vuid: str = "") -> bool:
        return image.require(cx, instruction, index, allowed, what, vuid and RULE + vuid)

    if not (
        require(TypeImage.DEPTH, (0, 1, 2), "SPIR-V")
        and require(TypeImage.ARRAYED, (0, 1), "SPIR-V")
        and require(TypeImage.MS, (0, 1), "SPIR-V")
        and require(TypeImage.SAMPLED, (0, 1, 2), "SPIR-V")
    ):
        return
    if image.dim in (Dim.SUBPASS_DATA, Dim.TILE_IMAGE_DATA_EXT):
        is_tile = image.dim == Dim.TILE_IMAGE_DATA_EXT
        what = f"Dim {spell(kind.DIM, image.dim)}"
        is_sound = require(TypeImage.SAMPLED, (FOR_STORAGE,), what, "" if is_tile else "OpTypeImage-06214") and is_sound
        is_sound = require(TypeImage.IMAGE_FORMAT, (ImageFormat.UNKNOWN,), what) and is_sound
        if is_tile or cx.is_vulkan:
            require(TypeImage.ARRAYED, (0,), what, "" if is_tile else "OpTypeImage-06214")
        if is_tile and require(TypeImage.DEPTH, (0,), what) and image.sampled_type.is_void and is_sound:
            cx.wrong_operand(instruction, TypeImage.SAMPLED_TYPE, f"an integer or a float for {what}")
    elif image.is_multisampled and image.sampled == FOR_STORAGE:
        cx.require_capability(instruction, Capability.STORAGE_IMAGE_MULTISAMPLE, "a multisampled storage image")
    if cx.env.is_opencl:
        if image.is_arrayed:
            require(TypeImage.DIM, (Dim.DIM_1D, Dim.DIM_2D), "an array of layers in OpenCL")
        require(TypeImage.MS, (0,), "OpenCL")
        require(TypeImage.SAMPLED, (EITHER_USE,), "OpenCL")
        if len(instruction.operands) <= TypeImage.ACCESS_QUALIFIER:
            cx.error("image", instruction, "OpenCL needs an image to have an access qualifier")
    elif cx.is_vulkan and is_sound:
        require(TypeImage.SAMPLED, (FOR_SAMPLING, FOR_STORAGE), "Vulkan", "OpTypeImage-04657")
        if image.dim == Dim.RECT:
            cx.error("image", instruction, "Vulkan has no images whose Dim is Rect", RULE + "OpTypeImage-09638")
        if image.format != ImageFormat.UNKNOWN:
            _check_format(cx, instruction, image)


def _check_sampled_image_type(cx: Checker, instruction: Instruction) -> None:
    declared = cx.types.get(instruction.operands[TypeSampledImage.IMAGE_TYPE])
    if declared.opcode != op.TYPE_IMAGE:
        cx.wrong_operand(instruction, TypeSampledImage.IMAGE_TYPE, "an OpTypeImage")
        return
    image = Image(declared)
    image.require(cx, instruction, TypeImage.SAMPLED, (EITHER_USE, FOR_SAMPLING), vuid=RULE + "OpTypeImage-04657")
    if image.dim == Dim.BUFFER and cx.version >= SPIRV_1_6:
        cx.error("image", instruction, "from SPIR-V 1.6, an image whose Dim is Buffer cannot be sampled")


def register(rules: Rulebook) -> None:
    rules.on([op.TYPE_IMAGE], _check_image_type)
    rules.on([op.TYPE_SAMPLED_IMAGE], _check_sampled_image_type)

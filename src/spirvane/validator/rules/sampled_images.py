"""Where a sampled image may come from and go, and the textures of Qualcomm's image processing."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, Decoration
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import ImageSampleWeightedQCOM, Load, SampledImage, TypeImage
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.image_types import Image
from spirvane.validator.signatures import Row, register_rows

_PROCESSING_DECORATIONS: Final = (
    Decoration.WEIGHT_TEXTURE_QCOM,
    Decoration.BLOCK_MATCH_TEXTURE_QCOM,
    Decoration.BLOCK_MATCH_SAMPLER_QCOM,
)


def _takes_sampled_image(cx: Checker, user: Instruction) -> bool:
    if user.info.category == "Image":
        return True  # The row of one that takes a plain image refuses the type.
    if user.opcode == op.STORE:
        return cx.has_capability(Capability.BINDLESS_TEXTURE_NV)
    return user.opcode in (op.COPY_OBJECT, op.CONVERT_SAMPLED_IMAGE_TO_UNV)


def _without_depth(image: Image) -> list[int]:
    operands = image.type.definition.operands
    return operands[: TypeImage.DEPTH] + operands[TypeImage.DEPTH + 1 :]


def _check_sampled_image(cx: Checker, instruction: Instruction) -> None:
    wanted, image = Image(cx.result_type(instruction)), Image(cx.operand_type(instruction, SampledImage.IMAGE))
    if wanted.type is not image.type and _without_depth(wanted) != _without_depth(image):
        cx.wrong_operand(instruction, SampledImage.IMAGE, f"{wanted.type}, or differ from it only in Depth")
    for user in cx.users(instruction.result_id):
        is_unlegalized = cx.options.before_hlsl_legalization and user.opcode in (op.PHI, op.SELECT)
        if not user.in_block or cx.only_describes(user) or is_unlegalized:
            continue
        if user.parent is not instruction.parent:
            message = f"the sampled image %{instruction.result_id} must be used in the block that makes it"
        elif not _takes_sampled_image(cx, user):
            message = f"{user.info.name} cannot take %{instruction.result_id}, the result of OpSampledImage"
        else:
            continue
        cx.error("image", user, message).note(instruction, f"%{instruction.result_id} is defined here")


def _require_decorated(cx: Checker, instruction: Instruction, index: int, part: int, decoration: int) -> None:
    """`part` picks the image or the sampler, if the operand is an OpSampledImage."""
    load = cx.definition(instruction.operands[index])
    if load.opcode == op.SAMPLED_IMAGE:
        load = cx.definition(load.operands[part])
    if load.opcode != op.LOAD or not cx.annotations.has(load.operands[Load.POINTER], decoration):
        subject = f"{cx.operand_name(instruction, index)} of {instruction.info.name}"
        message = f"{subject} must be loaded from a variable decorated {spell(kind.DECORATION, decoration)}"
        cx.error("decoration", instruction, message)


def _check_weights(cx: Checker, instruction: Instruction) -> None:
    _require_decorated(cx, instruction, ImageSampleWeightedQCOM.WEIGHTS, 0, Decoration.WEIGHT_TEXTURE_QCOM)


def _check_block_match(cx: Checker, instruction: Instruction) -> None:
    for index in (0, 2):
        _require_decorated(cx, instruction, index, 0, Decoration.BLOCK_MATCH_TEXTURE_QCOM)
        if "Window" in instruction.info.name:
            _require_decorated(cx, instruction, index, 1, Decoration.BLOCK_MATCH_SAMPLER_QCOM)


def _check_processing_textures(cx: Checker) -> None:
    """What is decorated for image processing serves nothing else."""
    if not (cx.has_extension("SPV_QCOM_image_processing") or cx.has_extension("SPV_QCOM_image_processing2")):
        return
    reserved: set[int] = set()
    for instruction in cx.instructions:
        if instruction.opcode == op.LOAD:
            if any(cx.annotations.has(instruction.operands[Load.POINTER], one) for one in _PROCESSING_DECORATIONS):
                reserved.add(instruction.result_id)
        elif instruction.opcode == op.SAMPLED_IMAGE:
            if instruction.operands[SampledImage.IMAGE] in reserved:
                reserved.add(instruction.result_id)
        elif instruction.info.category == "Image" and not instruction.info.name.endswith("QCOM"):
            used = instruction.ids()
            if not reserved.isdisjoint(used):
                message = f"{instruction.info.name} cannot use a texture that is decorated for image processing"
                cx.error("decoration", instruction, message)


ROWS: Final = (
    Row("SampledImage", "SampledImage <- Image, Sampler", _check_sampled_image),
    Row("ImageSampleWeightedQCOM", "_", _check_weights),
    Row(
        "ImageBlockMatchSSDQCOM ImageBlockMatchSADQCOM ImageBlockMatchWindowSSDQCOM ImageBlockMatchWindowSADQCOM"
        " ImageBlockMatchGatherSSDQCOM ImageBlockMatchGatherSADQCOM",
        "_",
        _check_block_match,
    ),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)
    rules.on_module(_check_processing_textures)

"""What the application relies on in a module's variables: how it binds them, and what counts even unread."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.variables import any_member_has, is_storage_buffer
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Capability, Decoration, Dim, StorageClass
from spirvane.grammar.operands import TypeImage, Variable
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_HANDLE_KINDS: Final = {
    op.TYPE_SAMPLER: "sampler",
    op.TYPE_ACCELERATION_STRUCTURE_KHR: "acceleration_structure",
    op.TYPE_TENSOR_ARM: "tensor",
}
_FOR_STORAGE: Final = 2  # As the Sampled operand of an image type.


def descriptor_kind(module: Module, storage_class: int, single: Type) -> str:
    """Vulkan's type of descriptor for what a variable holds, or for one element of that."""
    if storage_class != StorageClass.UNIFORM_CONSTANT:
        return "storage_buffer" if is_storage_buffer(module, storage_class, single) else "uniform_buffer"
    image = single.element if single.opcode == op.TYPE_SAMPLED_IMAGE else single
    if image.opcode != op.TYPE_IMAGE:
        return _HANDLE_KINDS.get(single.opcode, "other")
    operands = image.definition.operands
    is_storage = operands[TypeImage.SAMPLED] == _FOR_STORAGE
    if operands[TypeImage.DIM] == Dim.BUFFER:
        return "storage_texel_buffer" if is_storage else "uniform_texel_buffer"
    if operands[TypeImage.DIM] == Dim.SUBPASS_DATA:
        return "input_attachment"
    return "combined_image_sampler" if single is not image else "storage_image" if is_storage else "sampled_image"


def asks_for_sample_shading(module: Module, variable: Instruction) -> bool:
    """Merely having such an input makes a fragment shader run once for each sample."""
    annotations = module.annotations
    block = module.types.get(variable.type_id).element.without_arrays()
    for applied in annotations.decorations(variable.result_id) + annotations.member_decorations(block.id):
        is_of_sample = applied.value in (BuiltIn.SAMPLE_ID, BuiltIn.SAMPLE_POSITION)
        if applied.decoration == Decoration.SAMPLE or (applied.decoration == Decoration.BUILT_IN and is_of_sample):
            return variable.operands[Variable.STORAGE_CLASS] == StorageClass.INPUT
    return False


def counts_unread(module: Module, variable: Instruction) -> bool:
    """Whether an input does its work by being there: it is passed through, or asks for sample shading."""
    block = module.types.get(variable.type_id).element.without_arrays()
    is_passed = module.annotations.has(variable.result_id, Decoration.PASSTHROUGH_NV)
    return (
        is_passed
        or any_member_has(module, block, Decoration.PASSTHROUGH_NV)
        or asks_for_sample_shading(module, variable)
    )


def is_found_by_location(module: Module, variable: int) -> bool:
    """OpTraceNV and OpExecuteCallableNV name their data by its Location, so no code need mention the variable."""
    return (
        module.annotations.has(variable, Decoration.LOCATION)
        and module.type_of(variable).storage_class in (StorageClass.RAY_PAYLOAD_KHR, StorageClass.CALLABLE_DATA_KHR)
        and has_capability(module, Capability.RAY_TRACING_NV)
    )


def counter_of(module: Module, variable: int) -> int:
    """The buffer that counts the elements of this one, or NO_ID. The host finds it only through its owner."""
    return max(module.annotations.value(variable, Decoration.COUNTER_BUFFER), 0)

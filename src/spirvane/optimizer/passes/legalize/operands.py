"""Finish the resources that instructions take. Keeps the CFG.

    %t = OpCompositeExtract (OpLoad %maps) 2    =>    %t = OpLoad (OpAccessChain %maps %two)

A NonUniform index gets the capability for its kind of descriptor. A compiler cannot know of that need where the
index was an argument of a call. A resource that turned out undefined is refused, as no driver can bind it.
"""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import bodies
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.qualifiers import is_non_uniform
from spirvane.edit.preamble import require_capability
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration, Dim, StorageClass
from spirvane.grammar.operands import TypeImage
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.legality import refuse
from spirvane.optimizer.passes.legalize.descriptors import DESCRIPTOR_STORAGE, NEVER_ASSIGNED, reach_through_load
from spirvane.validator.rules.image_types import FOR_STORAGE

# What a NonUniform index needs: for a descriptor that is only read, and for one of storage.
_FOR_BUFFERS: Final = (
    Capability.UNIFORM_BUFFER_ARRAY_NON_UNIFORM_INDEXING, Capability.STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
)  # fmt: skip
_FOR_IMAGES: Final = (
    Capability.SAMPLED_IMAGE_ARRAY_NON_UNIFORM_INDEXING, Capability.STORAGE_IMAGE_ARRAY_NON_UNIFORM_INDEXING,
)  # fmt: skip
_BY_DIMENSION: Final = {
    Dim.BUFFER: (
        Capability.UNIFORM_TEXEL_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
        Capability.STORAGE_TEXEL_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
    ),
    Dim.SUBPASS_DATA: (
        Capability.INPUT_ATTACHMENT_ARRAY_NON_UNIFORM_INDEXING, Capability.INPUT_ATTACHMENT_ARRAY_NON_UNIFORM_INDEXING,
    ),
}  # fmt: skip


def fix_resource_operands(module: Module) -> bool:
    changed = False
    declared = len(module.capabilities.instructions())
    for function in bodies(module):
        for instruction in function.code():
            if is_access_chain(instruction.opcode):
                _allow_non_uniform_index(module, instruction)
            elif instruction.opcode == op.COMPOSITE_EXTRACT and _is_loaded_from_descriptors(module, instruction):
                reach_through_load(module, instruction)
                changed = True
            elif instruction.info.category == "Image":
                for operand in instruction.ids():
                    if module.definition(operand).opcode == op.UNDEF and module.type_of(operand).is_descriptor:
                        raise refuse(module, instruction, NEVER_ASSIGNED)
    return changed or len(module.capabilities.instructions()) > declared


def _is_loaded_from_descriptors(module: Module, extract: Instruction) -> bool:
    load = module.definition(extract.operands[0])
    return load.opcode == op.LOAD and module.type_of(load.operands[0]).storage_class == StorageClass.UNIFORM_CONSTANT


def _allow_non_uniform_index(module: Module, chain: Instruction) -> None:
    array = module.type_of(chain.operands[0])
    is_bound = module.definition(chain.operands[0]).opcode == op.VARIABLE and array.storage_class in DESCRIPTOR_STORAGE
    # Implied: without `array.element.is_array` the first index picks a member, and is constant.
    if is_bound and array.element.is_array and any(is_non_uniform(module, index) for index in chain.operands[1:2]):
        descriptor = array.element.without_arrays()
        if descriptor.opcode != op.TYPE_ACCELERATION_STRUCTURE_KHR:
            require_capability(module, _capability_for(module, array.storage_class, descriptor))


def _capability_for(module: Module, storage: int, descriptor: Type) -> int:
    if descriptor.is_struct:
        is_storage = storage == StorageClass.STORAGE_BUFFER
        return _FOR_BUFFERS[int(is_storage or module.annotations.has(descriptor.id, Decoration.BUFFER_BLOCK))]
    image = descriptor.element if descriptor.opcode == op.TYPE_SAMPLED_IMAGE else descriptor
    if image.opcode != op.TYPE_IMAGE:
        return _FOR_IMAGES[0]
    operands = image.definition.operands
    return _BY_DIMENSION.get(operands[TypeImage.DIM], _FOR_IMAGES)[int(operands[TypeImage.SAMPLED] == FOR_STORAGE)]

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
from spirvane.analysis.resources import descriptor_kind
from spirvane.analysis.variables import is_descriptor_class
from spirvane.edit.preamble import require_capability
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, StorageClass
from spirvane.grammar.operands import AccessChain, CompositeExtract, Load
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.legality import refuse
from spirvane.optimizer.passes.legalize.descriptors import NEVER_ASSIGNED, reach_through_load

# What a NonUniform index needs, by the kind of descriptor. Samplers count as sampled images.
_INDEXING: Final = {
    "uniform_buffer": Capability.UNIFORM_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
    "storage_buffer": Capability.STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
    "storage_image": Capability.STORAGE_IMAGE_ARRAY_NON_UNIFORM_INDEXING,
    "uniform_texel_buffer": Capability.UNIFORM_TEXEL_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
    "storage_texel_buffer": Capability.STORAGE_TEXEL_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
    "input_attachment": Capability.INPUT_ATTACHMENT_ARRAY_NON_UNIFORM_INDEXING,
}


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
    load = module.definition(extract.operands[CompositeExtract.COMPOSITE])
    if load.opcode != op.LOAD:
        return False
    return module.type_of(load.operands[Load.POINTER]).storage_class == StorageClass.UNIFORM_CONSTANT


def _allow_non_uniform_index(module: Module, chain: Instruction) -> None:
    array, indices = module.type_of(chain.operands[AccessChain.BASE]), chain.operands[AccessChain.INDEXES :]
    base = module.definition(chain.operands[AccessChain.BASE])
    is_bound = base.opcode == op.VARIABLE and is_descriptor_class(array.storage_class)
    # Implied: without `array.element.is_array` the first index picks a member, and is constant.
    if is_bound and array.element.is_array and any(is_non_uniform(module, index) for index in indices[:1]):
        kind = descriptor_kind(module, array.storage_class, array.element.without_arrays())
        if kind != "acceleration_structure":
            require_capability(module, _INDEXING.get(kind, Capability.SAMPLED_IMAGE_ARRAY_NON_UNIFORM_INDEXING))

"""What a module declares first: its capabilities, extensions and memory model, and what client APIs allow of them."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import AddressingModel, Capability, MemoryModel
from spirvane.grammar.environments import SPIRV_1_3, SPIRV_1_4, Environment, format_version
from spirvane.grammar.lookup import enumeration, spell
from spirvane.grammar.operands import SamplerImageAddressingModeNV
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.faults import either
from spirvane.validator.rulebook import Rulebook

# The capabilities that each version of an API adds, without an extension.
_VULKAN_CAPABILITIES: Final = {
    (1, 0): " Matrix Shader Geometry Tessellation Float16 Float64 Int8 Int16 Int64 Int64Atomics TessellationPointSize"
    " GeometryPointSize ImageGatherExtended StorageImageMultisample UniformBufferArrayDynamicIndexing"
    " SampledImageArrayDynamicIndexing StorageBufferArrayDynamicIndexing StorageImageArrayDynamicIndexing"
    " ClipDistance CullDistance ImageCubeArray SampleRateShading InputAttachment SparseResidency MinLod Sampled1D"
    " Image1D SampledCubeArray SampledBuffer ImageBuffer ImageMSArray StorageImageExtendedFormats ImageQuery"
    " DerivativeControl InterpolationFunction TransformFeedback GeometryStreams StorageImageReadWithoutFormat"
    " StorageImageWriteWithoutFormat MultiViewport ",
    (1, 1): " GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot"
    " GroupNonUniformShuffle GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformQuad"
    " DrawParameters StorageBuffer16BitAccess UniformAndStorageBuffer16BitAccess StoragePushConstant16"
    " StorageInputOutput16 DeviceGroup MultiView VariablePointersStorageBuffer VariablePointers ",
    (1, 2): " ShaderLayer ShaderViewportIndex StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess"
    " StoragePushConstant8 DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve RoundingModeRTE RoundingModeRTZ"
    " ShaderNonUniform RuntimeDescriptorArray InputAttachmentArrayDynamicIndexing"
    " UniformTexelBufferArrayDynamicIndexing StorageTexelBufferArrayDynamicIndexing"
    " UniformBufferArrayNonUniformIndexing SampledImageArrayNonUniformIndexing StorageBufferArrayNonUniformIndexing"
    " StorageImageArrayNonUniformIndexing InputAttachmentArrayNonUniformIndexing"
    " UniformTexelBufferArrayNonUniformIndexing StorageTexelBufferArrayNonUniformIndexing VulkanMemoryModel"
    " VulkanMemoryModelDeviceScope PhysicalStorageBufferAddresses ",
    (1, 3): " DemoteToHelperInvocation DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked"
    " DotProduct ",
    (1, 4): " FloatControls2 ",
}
_OPENCL_CAPABILITIES: Final = {
    (1, 2): " Addresses Linkage Kernel Vector16 Float16Buffer Float16 Float64 Int8 Int16 Int64 ImageBasic ",
    (2, 0): " DeviceEnqueue GenericPointer Groups Pipes ",
    (2, 2): " SubgroupDispatch PipeStorage ",
}
_OPENCL_WITH_IMAGES: Final = ("LiteralSampler", "Sampled1D", "Image1D", "SampledBuffer", "ImageBuffer")

_OLDEST_VERSIONS: Final = {
    "SPV_KHR_vulkan_memory_model": SPIRV_1_3,
    "SPV_QCOM_cooperative_matrix_conversion": SPIRV_1_3,
    "SPV_KHR_workgroup_memory_explicit_layout": SPIRV_1_4,
    "SPV_KHR_opacity_micromap": SPIRV_1_4,
    "SPV_EXT_mesh_shader": SPIRV_1_4,
    "SPV_EXT_shader_invocation_reorder": SPIRV_1_4,
    "SPV_NV_shader_invocation_reorder": SPIRV_1_4,
    "SPV_NV_cluster_acceleration_structure": SPIRV_1_4,
    "SPV_NV_linear_swept_spheres": SPIRV_1_4,
    "SPV_QCOM_image_processing": SPIRV_1_4,
    "SPV_QCOM_image_processing2": SPIRV_1_4,
}


def _lists(table: dict[tuple[int, int], str], env: Environment, name: str) -> bool:
    word = f" {name} "
    return any(version <= env.api_version and word in names for version, names in table.items())


def _opencl_allows(cx: Checker, name: str) -> bool:
    if name in _OPENCL_WITH_IMAGES:
        return cx.has_capability(Capability.IMAGE_BASIC)
    return _lists(_OPENCL_CAPABILITIES, cx.env, name) and not (name == "Int64" and cx.env.is_embedded)


def check_capability(cx: Checker, instruction: Instruction) -> None:
    capability = enumeration(kind.CAPABILITY).find(instruction.operands[-1])
    assert capability is not None
    if cx.is_vulkan:
        is_allowed = capability.number == Capability.SHADER or _lists(_VULKAN_CAPABILITIES, cx.env, capability.name)
    else:
        is_allowed = not cx.env.is_opencl or _opencl_allows(cx, capability.name)
    # If only the extension can bring it, the lack of that has been reported.
    is_extension_only = bool(capability.extensions) and capability.first_version > cx.version
    if not is_allowed and not is_extension_only and cx.extensions.isdisjoint(capability.extensions):
        unless = f" without extension {either(capability.extensions)}" if capability.extensions else ""
        cx.error("capability", instruction, f"{cx.env.name} does not allow capability {capability.name}{unless}")

    has_vulkan_model = cx.has_capability(Capability.VULKAN_MEMORY_MODEL)
    if capability.number == Capability.COOPERATIVE_MATRIX_KHR and cx.is_shader and not has_vulkan_model:
        cx.error("capability", instruction, "in a shader, CooperativeMatrixKHR needs capability VulkanMemoryModel")


def check_extension(cx: Checker, instruction: Instruction) -> None:
    name = instruction.string(int(instruction.opcode != op.EXTENSION))
    oldest = _OLDEST_VERSIONS.get(name, 0)
    if cx.version < oldest:
        message = f"{name} needs SPIR-V {format_version(oldest)}, but the module is {format_version(cx.version)}"
        cx.error("version", instruction, message)


def check_memory_model(cx: Checker, instruction: Instruction) -> None:
    addressing, model = instruction.operands
    if model != MemoryModel.VULKAN and cx.has_capability(Capability.VULKAN_MEMORY_MODEL):
        message = f"capability VulkanMemoryModel needs the Vulkan memory model, found {spell(kind.MEMORY_MODEL, model)}"
        cx.error("capability", instruction, message)
    if cx.is_vulkan and addressing not in (AddressingModel.LOGICAL, AddressingModel.PHYSICAL_STORAGE_BUFFER64):
        found = spell(kind.ADDRESSING_MODEL, addressing)
        message = f"Vulkan needs addressing model Logical or PhysicalStorageBuffer64, found {found}"
        cx.error("environment", instruction, message, "VUID-StandaloneSpirv-None-04635")
    if cx.env.is_opencl and addressing not in (AddressingModel.PHYSICAL32, AddressingModel.PHYSICAL64):
        found = spell(kind.ADDRESSING_MODEL, addressing)
        cx.error("environment", instruction, f"OpenCL needs addressing model Physical32 or Physical64, found {found}")
    if cx.env.is_opencl and model != MemoryModel.OPENCL:
        found = spell(kind.MEMORY_MODEL, model)
        cx.error("environment", instruction, f"OpenCL needs memory model OpenCL, found {found}")


def check_sampler_addressing(cx: Checker, instruction: Instruction) -> None:
    if instruction.operands[SamplerImageAddressingModeNV.BIT_WIDTH] not in (32, 64):
        width = instruction.operands[SamplerImageAddressingModeNV.BIT_WIDTH]
        cx.error("operand-value", instruction, f"the Bit Width must be 32 or 64, found {width}")


def check_singletons(cx: Checker) -> None:
    section = cx.module.memory_model.instructions()
    for opcode, name, is_needed in (
        (op.MEMORY_MODEL, "OpMemoryModel", True),
        (
            op.SAMPLER_IMAGE_ADDRESSING_MODE_NV,
            "OpSamplerImageAddressingModeNV",
            cx.has_capability(Capability.BINDLESS_TEXTURE_NV),
        ),
    ):
        found = [instruction for instruction in section if instruction.opcode == opcode]
        if is_needed and not found:
            cx.error("layout", NO_INSTRUCTION, f"the module has no {name}")
        elif len(found) > 1:
            cx.error("layout", found[1], f"a module may have only one {name}").note(found[0], "the first is here")
    if len(section) == 2 and section[0].opcode != op.MEMORY_MODEL and section[1].opcode == op.MEMORY_MODEL:
        cx.error("layout", section[0], "OpSamplerImageAddressingModeNV must come after OpMemoryModel")


def register(rules: Rulebook) -> None:
    rules.on((op.CAPABILITY, op.CONDITIONAL_CAPABILITY_INTEL), check_capability)
    rules.on((op.EXTENSION, op.CONDITIONAL_EXTENSION_INTEL), check_extension)
    rules.on((op.MEMORY_MODEL,), check_memory_model)
    rules.on((op.SAMPLER_IMAGE_ADDRESSING_MODE_NV,), check_sampler_addressing)
    rules.on_module(check_singletons)

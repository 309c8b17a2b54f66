"""What a job needs of a device, in AmberScript's words."""

from __future__ import annotations

from collections.abc import Iterator

from spirvane.devices import registry
from spirvane.devices.job import Job
from spirvane.devices.needs import PORTABILITY_FEATURES, needs_of
from spirvane.formats.binary.reader import read_stream

# Amber knows the features of Vulkan 1.0, and these, which it asks for by way of their extensions.
_EXTENDED = {
    feature: (structure, extension)
    for structure, extension, features in (
        ("VariablePointerFeatures", "variable_pointers", "variablePointers variablePointersStorageBuffer"),
        ("Float16Int8Features", "shader_float16_int8", "shaderFloat16 shaderInt8"),
        ("Storage8BitFeatures", "8bit_storage", "storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess"),
        ("Storage8BitFeatures", "8bit_storage", "storagePushConstant8"),
        ("Storage16BitFeatures", "16bit_storage", "storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess"),
        ("Storage16BitFeatures", "16bit_storage", "storagePushConstant16 storageInputOutput16"),
        ("ShaderSubgroupExtendedTypesFeatures", "shader_subgroup_extended_types", "shaderSubgroupExtendedTypes"),
    )
    for feature in features.split()
}
_OPERATIONS = ("basic", "vote", "arithmetic", "ballot", "shuffle", "shuffleRelative", "clustered", "quad")
_SPIRV_1_4 = 0x10400


def _lines() -> dict[str, list[str]]:
    """By the last word of a way to meet a need."""
    lines = {name: [f"DEVICE_FEATURE {name}"] for name in registry.STRUCTURES["Features"][2].split()}
    for feature, (structure, extension) in _EXTENDED.items():
        lines[feature] = [f"DEVICE_EXTENSION VK_KHR_{extension}", f"DEVICE_FEATURE {structure}.{feature}"]
    for name in _OPERATIONS:
        bit = f"VK_SUBGROUP_FEATURE_{name.replace('R', '_R').upper()}_BIT"
        lines[bit] = [f"DEVICE_FEATURE SubgroupSupportedOperations.{name}"]
    for stage in ("fragment", "compute"):
        lines[f"subgroups in {stage} shaders"] = [f"DEVICE_FEATURE SubgroupSupportedStages.{stage}"]
    return lines


_LINES = _lines()


def requirements(job: Job) -> list[str]:
    """What Amber has no word for is a comment. Raises Unsupported for a module that Vulkan does not allow."""
    return sorted(set(_requirements(job)))


def _requirements(job: Job) -> Iterator[str]:
    for ways, reason, is_optional in needs_of(job):
        names = [way.rpartition(".")[2] if " " not in way else way for way in ways]
        if is_optional or not names or names[0] in ("queue that draws", *PORTABILITY_FEATURES):
            continue
        known = next((_LINES[name] for name in names if name in _LINES), None)
        extensions = [f"DEVICE_EXTENSION {name}" for name in names if name.startswith("VK_") and "_BIT" not in name]
        yield from known or extensions[:1] or [f"# The device must have {names[0]}, for {' '.join(reason.split())}."]
    for shader in job.shaders.values():
        if isinstance(shader.code, bytes) and read_stream(shader.code).version == _SPIRV_1_4:
            yield from ("DEVICE_EXTENSION VK_KHR_shader_float_controls", "DEVICE_EXTENSION VK_KHR_spirv_1_4")

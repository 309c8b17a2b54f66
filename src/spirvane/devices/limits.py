"""How much of each limited thing a job takes, against the limits that a Vulkan or WebGPU device reports."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from spirvane.devices.description import DeviceInfo
from spirvane.devices.job import Buffer, Job, Resource, Sampler, Slot, Texture, extent_of
from spirvane.errors import Unsupported
from spirvane.workload.slots import describe_slot

_LONGEST_OPEN_ARRAY = 1024
# For each kind of descriptor, the middle of its limits' names in Vulkan and in WebGPU.
_DESCRIPTORS = {
    "uniform buffers": ("UniformBuffers", "uniform-buffers"),
    "storage buffers": ("StorageBuffers", "storage-buffers"),
    "samplers": ("Samplers", "samplers"),
    "sampled images": ("SampledImages", "sampled-textures"),
    "storage images": ("StorageImages", "storage-textures"),
}


class _Demand(NamedTuple):
    what: str
    amount: int
    vulkan: str  # The limit's name, or empty if the API has none.
    webgpu: str = ""


def check_limits(job: Job, device: DeviceInfo) -> None:
    """Raises Unsupported with all that the job passes."""
    passed = {}
    for demand in _demands(job):
        name = getattr(demand, device.api)
        if demand.amount > device.limits.get(name, demand.amount):
            passed[name] = f"{demand.what}: {demand.amount}, but {device.name} allows {device.limits[name]}"
    if passed:
        raise Unsupported(f"a run beyond the device's {' and '.join(passed)}", "; ".join(passed.values()))


def array_lengths(job: Job, device: DeviceInfo) -> dict[Slot, int]:
    """Arrays that have no length share the room that is left, since an index beyond one can crash a driver."""
    counts, lengths = _descriptor_counts(job), dict(job.counts)
    for slot in job.open_arrays:
        kinds = _kinds(job.resources[slot])
        demands = [each for each in _of_descriptors(job, counts) if each.what in (*kinds, "resources")]
        room = min(device.limits[each.vulkan] - each.amount for each in demands) // len(job.open_arrays)
        given = lengths.get(slot, 1)
        lengths[slot] = max(given, min(given + room, _LONGEST_OPEN_ARRAY))
    return lengths


def _demands(job: Job) -> Iterator[_Demand]:
    yield from _of_dispatch(job) if "compute" in job.shaders else _of_draw(job)
    yield _Demand("bytes of push constants", len(job.push_constants), "maxPushConstantsSize", "max-immediate-size")
    yield _Demand("descriptor sets", len(job.groups()), "maxBoundDescriptorSets", "max-bind-groups")
    yield from _of_descriptors(job, _descriptor_counts(job))
    for slot, resource in job.resources.items():
        place = describe_slot(slot)
        yield _Demand(f"bindings up to {place}", slot[1] + 1, "", "max-bindings-per-bind-group")
        if isinstance(resource, Buffer):
            use = "uniform" if resource.kind == "uniform" else "storage"
            names = f"max{use.capitalize()}BufferRange", f"max-{use}-buffer-binding-size"
            yield _Demand(f"bytes at {place}", len(resource.data), *names)
        elif isinstance(resource, Texture):
            yield from _of_texture(resource, place)


def _of_dispatch(job: Job) -> Iterator[_Demand]:
    for index, axis in enumerate("xyz"):
        names = f"maxComputeWorkGroupSize[{index}]", f"max-compute-workgroup-size-{axis}"
        yield _Demand(f"a workgroup's size in {axis}", job.workgroup_size[index], *names)
        names = f"maxComputeWorkGroupCount[{index}]", "max-compute-workgroups-per-dimension"
        yield _Demand(f"workgroups in {axis}", job.workgroups[index], *names)
    names = "maxComputeWorkGroupInvocations", "max-compute-invocations-per-workgroup"
    yield _Demand("invocations in a workgroup", math.prod(job.workgroup_size), *names)
    names = "maxComputeSharedMemorySize", "max-compute-workgroup-storage-size"
    yield _Demand("bytes of shared memory", job.shared_bytes, *names)


def _of_draw(job: Job) -> Iterator[_Demand]:
    for side, length in zip(("Width", "Height"), job.size, strict=True):
        yield _Demand(f"the target's {side.lower()}", length, f"maxFramebuffer{side}", "max-texture-dimension-2d")
    yield _Demand("colour outputs", 1 + max(job.targets, default=-1), "maxColorAttachments", "max-color-attachments")
    yield _Demand("bytes in a pixel's outputs", 16 * len(job.targets), "", "max-color-attachment-bytes-per-sample")
    attributes = 1 + max(job.attributes, default=-1)
    yield _Demand("locations of vertex inputs", attributes, "maxVertexInputAttributes", "max-vertex-attributes")
    yield _Demand("components of vertex outputs", 4 * job.varyings, "maxVertexOutputComponents")
    if "fragment" in job.shaders:
        yield _Demand("components of fragment inputs", 4 * job.varyings, "maxFragmentInputComponents")
    yield _Demand("locations between the stages", job.varyings, "", "max-inter-stage-shader-variables")


def _of_texture(texture: Texture, place: str) -> Iterator[_Demand]:
    width, height, outer = extent_of(texture.texels)
    if texture.view == "buffer":
        yield _Demand(f"texels at {place}", width, "maxTexelBufferElements")
        return
    shape = "Cube" if texture.view.startswith("cube") else texture.dimension.upper()
    names = f"maxImageDimension{shape}", f"max-texture-dimension-{texture.dimension}"
    yield _Demand(f"a side of the image at {place}", max(width, height, outer if shape == "3D" else 1), *names)
    if shape != "3D":
        yield _Demand(f"layers at {place}", outer, "maxImageArrayLayers", "max-texture-array-layers")


def _of_descriptors(job: Job, counts: Counter[str]) -> Iterator[_Demand]:
    for what, (vulkan, webgpu) in _DESCRIPTORS.items():
        yield _Demand(what, counts[what], f"maxPerStageDescriptor{vulkan}", f"max-{webgpu}-per-shader-stage")
        yield _Demand(what, counts[what], f"maxDescriptorSet{vulkan}")
    yield _Demand("resources", counts.total() - counts["samplers"] + len(job.targets), "maxPerStageResources")


def _descriptor_counts(job: Job) -> Counter[str]:
    counts: Counter[str] = Counter()
    for group in job.groups():
        for slot in group:
            counts.update(dict.fromkeys(_kinds(job.resources[slot]), job.counts.get(slot, 1)))
    return counts


def _kinds(resource: Resource) -> list[str]:
    if isinstance(resource, Buffer):
        return ["uniform buffers" if resource.kind == "uniform" else "storage buffers"]
    if isinstance(resource, Sampler):
        return ["samplers"]
    return ["storage images" if resource.storage_access else "sampled images", *["samplers"] * bool(resource.sampler)]

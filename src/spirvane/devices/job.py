"""One dispatch or draw, described alike for every API."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spirvane.errors import SpirvError, Unsupported
from spirvane.workload.slots import describe_slot

Slot = tuple[int, ...]  # (descriptor set, binding), and then the index of any element of an array but the first.
Array = NDArray[Any]  # Of float32, int32 or uint32. The last axis has four channels.


class DeviceMissing(SpirvError):
    """There is no driver, or no package to reach it with."""


class DeviceError(SpirvError):
    """The driver refused or failed the job."""


def lacking(what: str, device: str, why: str) -> Unsupported:
    """A refusal, and no fault of the driver."""
    return Unsupported(f"running on a device that has no {what}", f"{device}; {why}")


class Format(NamedTuple):
    vulkan: str
    webgpu: str
    dtype: str
    channels: int

    @property
    def scale(self) -> int:
        """The stored value that stands for 1.0, or 0 if the format is not normalized."""
        return int(np.iinfo(self.dtype).max) if self.webgpu.endswith("norm") else 0

    def encode(self, texels: Array) -> bytes:
        values = texels[..., : self.channels]
        if self.scale:
            values = np.rint(np.clip(values, -1 if self.dtype[0] == "i" else 0, 1) * self.scale)
        return values.astype(self.dtype).tobytes()

    def decode(self, data: bytes, like: Array) -> Array:
        values = np.frombuffer(data, self.dtype).reshape(*like.shape[:-1], self.channels)
        texels = np.zeros_like(like)
        texels[..., 3] = 1
        texels[..., : self.channels] = np.maximum(values / self.scale, -1) if self.scale else values
        return texels


def _formats() -> dict[str, Format]:
    kinds = {
        "32f": ("SFLOAT", "float", "f4"), "32i": ("SINT", "sint", "i4"), "32ui": ("UINT", "uint", "u4"),
        "16f": ("SFLOAT", "float", "f2"), "16i": ("SINT", "sint", "i2"), "16ui": ("UINT", "uint", "u2"),
        "8i": ("SINT", "sint", "i1"), "8ui": ("UINT", "uint", "u1"),
        "16": ("UNORM", "unorm", "u2"), "16Snorm": ("SNORM", "snorm", "i2"),
        "8": ("UNORM", "unorm", "u1"), "8Snorm": ("SNORM", "snorm", "i1"),
    }  # fmt: skip
    formats = {}
    for channels in ("r", "rg", "rgba"):
        for suffix, (vulkan, webgpu, dtype) in kinds.items():
            bits = 8 * int(dtype[1])
            layout = "".join(f"{channel.upper()}{bits}" for channel in channels)
            row = Format(f"VK_FORMAT_{layout}_{vulkan}", f"{channels}{bits}{webgpu}", dtype, len(channels))
            formats[channels.capitalize() + suffix] = row
    return formats


FORMATS = _formats()  # By SPIR-V's names.
DEPTH_FORMAT = Format("VK_FORMAT_D32_SFLOAT", "depth32float", "f4", 1)


def widest_format(values: Array) -> Format:
    return FORMATS[{"f": "Rgba32f", "i": "Rgba32i", "u": "Rgba32ui"}[values.dtype.kind]]


@dataclass(frozen=True)
class Shader:
    code: bytes | str  # SPIR-V or WGSL.
    entry_point: str = "main"
    constants: Mapping[int, np.generic] = field(default_factory=dict)  # By SpecId.


@dataclass(frozen=True)
class Buffer:
    data: bytes
    kind: str = "storage"  # Or uniform, or read-only-storage.


@dataclass(frozen=True)
class Sampler:
    filter: str = "nearest"  # Or linear.
    address_mode: str = "repeat"  # Or clamp-to-edge, mirror-repeat, or on Vulkan clamp-to-border.
    mipmap: str = "nearest"  # Or linear.
    compare: str = ""  # One of WebGPU's functions, such as less-equal, makes it a comparison sampler.

    @property
    def blends(self) -> bool:
        """Whether it mixes texels, rather than picking one or comparing them."""
        return not self.compare and "linear" in (self.filter, self.mipmap)


@dataclass(frozen=True)
class Texture:
    texels: Array  # (layers or depth, height, width, 4)
    view: str = "2d"  # One of WebGPU's view dimensions, or on Vulkan 1d-array or buffer.
    sampler: Sampler | None = None  # Makes it a combined image sampler, which only Vulkan has.
    storage_access: str = ""  # read-only, write-only or read-write makes it a storage image.
    stored_as: Format | None = None  # By default, four channels of 32 bits.
    smaller: tuple[Array, ...] = ()  # The mip levels after the first.

    @property
    def format(self) -> Format:
        return self.stored_as or widest_format(self.texels)

    @property
    def levels(self) -> tuple[Array, ...]:
        return self.texels, *self.smaller

    @property
    def dimension(self) -> str:
        """Of the image behind the view."""
        return self.view[:2] if self.view[0].isdecimal() else "2d"

    def in_halves(self) -> Texture | None:
        """For a device that cannot filter floats of 32 bits. None if a texel would change."""
        with np.errstate(over="ignore"):
            is_exact = all(np.array_equal(level.astype(np.float16), level) for level in self.levels)
        return replace(self, stored_as=FORMATS["Rgba16f"]) if is_exact and self.stored_as is None else None


def extent_of(texels: Array) -> tuple[int, int, int]:
    """Width, height, and layers or depth."""
    return texels.shape[2], texels.shape[1], texels.shape[0]


Resource = Buffer | Sampler | Texture
VERTEX_STORES = "vertex-writable-storage"  # A feature of wgpu.
KEPT_PIPELINES = 16  # By each device, so that a kernel that is called again is not compiled again.


def _shape(resource: Resource) -> object:
    if isinstance(resource, Texture):
        return resource.view, resource.sampler, resource.storage_access, resource.format, resource.texels.dtype
    return resource.kind if isinstance(resource, Buffer) else resource


@dataclass(frozen=True)
class Job:
    """`shaders` has "compute", or "vertex" and "fragment" for a list of triangles with no culling.

    With "vertex" alone, each vertex is a point that leaves nothing but what the shader writes to resources.
    """

    shaders: Mapping[str, Shader]
    resources: Mapping[Slot, Resource] = field(default_factory=dict)
    push_constants: bytes = b""
    workgroups: tuple[int, int, int] = (1, 1, 1)
    size: tuple[int, int] = (8, 8)  # Width and height.
    vertex_count: int = 3
    attributes: Mapping[int, Array] = field(default_factory=dict)  # By location: (vertices, 4).
    targets: Mapping[int, str] = field(default_factory=lambda: {0: "float32"})  # By location. They start as zeros.
    gives_depth: bool = False  # Whether the depths of the fragments are wanted. They too start as zeros.
    clips_depth: bool = False  # Whether triangles may reach beyond the near and far planes.
    counts: Mapping[Slot, int] = field(default_factory=dict)  # Of arrays. The first element stands in for absent ones.
    layout: Mapping[Slot, Mapping[str, Any]] = field(default_factory=dict)  # GPUBindGroupLayoutEntry, where known.
    open_arrays: frozenset[Slot] = frozenset()  # Those that have no length. Their counts are of the elements given.
    # What the shaders take of a device's limits.
    workgroup_size: tuple[int, int, int] = (1, 1, 1)
    shared_bytes: int = 0
    varyings: int = 0  # Locations.
    features: frozenset[str] = frozenset()  # Of WebGPU or wgpu, that it cannot do without.
    maintenance8: bool | None = False  # Whether signed remainders need that feature of Vulkan. None only prefers it.

    def groups(self) -> list[list[Slot]]:
        """The bindings of each descriptor set from 0 on."""
        groups: list[list[Slot]] = [[] for _ in range(1 + max((slot[0] for slot in self.resources), default=-1))]
        for slot in self.resources:
            if len(slot) == 2:
                groups[slot[0]].append(slot)
        return groups

    def pipeline_key(self) -> tuple[object, ...]:
        """All that the pipeline of a dispatch depends on."""
        shader = self.shaders["compute"]
        constants = [(spec_id, value.tobytes()) for spec_id, value in shader.constants.items()]
        shapes = [(slot, _shape(resource), self.layout.get(slot)) for slot, resource in self.resources.items()]
        return shader.code, shader.entry_point, len(self.push_constants), repr((constants, shapes, self.counts))

    def filtered(self) -> dict[Slot, Texture]:
        """The textures that a sampler may blend the floats of."""
        loose = [each for each in self.resources.values() if isinstance(each, Sampler)]
        return {
            slot: each
            for slot, each in self.resources.items()
            if isinstance(each, Texture) and each.texels.dtype.kind == "f"
            if not each.storage_access and each.view != "buffer" and each.format != DEPTH_FORMAT
            if any(way.blends for way in ([each.sampler] if each.sampler else loose))
        }

    def with_halves(self, slots: Iterable[Slot], feature: str, device: str) -> Job:
        """Raises Unsupported, which names the feature, unless 16 bits hold every texel of those textures."""
        resources = dict(self.resources)
        for slot in slots:
            texture = resources[slot]
            if not isinstance(texture, Texture) or (halves := texture.in_halves()) is None:
                raise lacking(feature, device, f"needed to filter {describe_slot(slot)}, which float16 cannot hold")
            resources[slot] = halves
        return replace(self, resources=resources)

    def blank_depths(self) -> Texture:
        return Texture(np.zeros((1, self.size[1], self.size[0], 4), np.float32), stored_as=DEPTH_FORMAT)

    def blank_targets(self) -> dict[int, Texture]:
        shape = (1, self.size[1], self.size[0], 4)
        return {location: Texture(np.zeros(shape, dtype)) for location, dtype in sorted(self.targets.items())}


@dataclass
class Outputs:
    buffers: dict[Slot, bytes] = field(default_factory=dict)
    images: dict[Slot, Array] = field(default_factory=dict)  # Storage images.
    colors: dict[int, Array] = field(default_factory=dict)  # By location: (height, width, 4).
    depths: Array | None = None  # (height, width, 1)

"""What reflection finds. `id` is the variable's id in the module."""

from __future__ import annotations

from dataclasses import dataclass, field

from spirvane.reflection.datatypes import DataType, aligned_size, vulkan_format


@dataclass(frozen=True)
class ImageType:
    dimension: str  # 1D, 2D, 3D, Cube, Rect, Buffer or SubpassData.
    is_arrayed: bool
    is_multisampled: bool
    is_depth: bool
    format: str  # As SPIR-V spells it: Rgba8, R32ui, Unknown...
    texel: DataType  # Of one channel.


@dataclass(frozen=True)
class _Block:
    # Such as "lights.color". In an entry point's lists, those that it uses; in the module's, those that any does.
    used_members: tuple[str, ...] = field(default=(), compare=False, kw_only=True)

    def uses(self, member: str) -> bool:
        """Whether all or a part of a member, such as "lights" or "lights.color", is used."""
        return any(f"{used}.".startswith(f"{member}.") or member.startswith(f"{used}.") for used in self.used_members)


@dataclass(frozen=True)
class Descriptor(_Block):
    name: str
    set: int
    binding: int | None
    kind: str  # As Vulkan's descriptor types: uniform_buffer, storage_image, combined_image_sampler...
    count: int  # Of an array of descriptors; 0 if it has no length; 1 for a single one.
    access: str  # read, write, read_write or none.
    type: DataType  # Of one descriptor: for a buffer, its block.
    image: ImageType | None
    id: int
    input_attachment_index: int | None = None
    user_type: str | None = None  # As HLSL declared it: rwstructuredbuffer:<float4>...
    counter: Descriptor | None = None  # The buffer that counts this one's elements.

    @property
    def is_buffer(self) -> bool:
        return self.kind in ("uniform_buffer", "storage_buffer")

    @property
    def has_sampler(self) -> bool:
        return self.kind in ("sampler", "combined_image_sampler")

    def slot(self, index: int = 0) -> tuple[int, ...]:
        """(set, binding), and for any element of an array but the first, (set, binding, index)."""
        return (self.set, self.binding or 0, index) if index else (self.set, self.binding or 0)


@dataclass(frozen=True)
class PushConstants(_Block):
    name: str
    type: DataType
    id: int

    @property
    def offset(self) -> int:
        """Of the range that holds all its members. Vulkan wants that in whole words."""
        return min((member.offset for member in self.type.members), default=0) // 4 * 4

    @property
    def size(self) -> int:
        """Of that range."""
        return self.type.size + -self.type.size % 4 - self.offset


@dataclass(frozen=True)
class Payload:
    """What ray-tracing stages hand each other, or a task shader its mesh shaders."""

    name: str
    kind: str
    location: int | None
    type: DataType
    id: int

    @property
    def size(self) -> int:
        return self.type.size if self.kind == "shader_record" else aligned_size(self.type)


@dataclass(frozen=True)
class SpecConstant:
    name: str
    spec_id: int
    type: DataType
    default: bool | int | float


@dataclass(frozen=True)
class StageVariable:
    """An input or output. Each member of an interface block is one."""

    name: str
    location: int | None
    component: int
    index: int  # Of the second output of dual-source blending, 1.
    builtin: str | None
    interpolation: str  # smooth, flat or noperspective.
    type: DataType
    id: int
    first_scalar: int  # Where a member starts among its block's scalars.
    vertices: int | None  # The length of the variable's outer array, if that is over vertices or primitives.
    value_type: DataType  # The type without that array.
    rate: str  # What it has one value for: vertex, patch or primitive.
    semantic: str | None  # HLSL's.
    is_used: bool = True

    @property
    def format(self) -> str | None:
        """The VkFormat of it, or of each of its columns or elements."""
        part = self.value_type
        while part.element is not None and part.kind != "vector":
            part = part.element
        return None if self.location is None else vulkan_format(part.element or part, part.scalars)


@dataclass(frozen=True)
class EntryPointInfo:
    """It lists only the descriptors and push constants that its code mentions."""

    name: str
    stage: str
    workgroup_size: tuple[int, int, int] | None
    inputs: list[StageVariable]
    outputs: list[StageVariable]
    descriptors: list[Descriptor]
    push_constants: list[PushConstants]
    spec_constants: list[SpecConstant]
    stage_flag: int  # As VkShaderStageFlagBits; 0 for a stage that Vulkan lacks.
    workgroup_size_ids: tuple[int | None, ...] | None  # The SpecId that sets each size, if any is set by one.
    payloads: list[Payload] = field(default_factory=list)


@dataclass(frozen=True)
class Reflection:
    entry_points: list[EntryPointInfo]
    descriptors: list[Descriptor]
    push_constants: list[PushConstants]
    spec_constants: list[SpecConstant]

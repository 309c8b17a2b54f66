"""What reflection finds. `id` is the variable's id in the module."""

from __future__ import annotations

from dataclasses import dataclass

from spirvane.reflection.datatypes import DataType


@dataclass(frozen=True)
class ImageType:
    dimension: str  # 1D, 2D, 3D, Cube, Rect, Buffer or SubpassData.
    is_arrayed: bool
    is_multisampled: bool
    is_depth: bool
    format: str  # As SPIR-V spells it: Rgba8, R32ui, Unknown...
    texel: DataType  # Of one channel.


@dataclass(frozen=True)
class Descriptor:
    name: str
    set: int
    binding: int | None
    kind: str  # As Vulkan's descriptor types: uniform_buffer, storage_image, combined_image_sampler...
    count: int  # Of an array of descriptors; 0 if it has no length; 1 for a single one.
    access: str  # read, write, read_write or none.
    type: DataType  # Of one descriptor: for a buffer, its block.
    image: ImageType | None
    id: int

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
class PushConstants:
    name: str
    type: DataType
    id: int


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
    vertices: int | None = None  # The length of the variable's outer array, if that is over vertices or primitives.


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


@dataclass(frozen=True)
class Reflection:
    entry_points: list[EntryPointInfo]
    descriptors: list[Descriptor]
    push_constants: list[PushConstants]
    spec_constants: list[SpecConstant]

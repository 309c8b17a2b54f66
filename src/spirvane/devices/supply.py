"""Make the resources of a job from a run's inputs, and put what the device left in them into a result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spirvane.devices.handles import COMPARES, FILTERS, PICKS
from spirvane.devices.job import DEPTH_FORMAT, FORMATS, Array, Buffer, Resource, Sampler, Slot, Texture
from spirvane.errors import Unsupported
from spirvane.reflection.model import Descriptor, EntryPointInfo
from spirvane.workload.images import GivenImage, channel_format
from spirvane.workload.inputs import Inputs
from spirvane.workload.results import RunResult
from spirvane.workload.slots import as_bytes, describe, slots_given

_STORAGE_ACCESS = {"read": "read-only", "write": "write-only"}
_MOST_ELEMENTS = 1 << 12  # Of an array of descriptors.


def refusal(feature: str, place: str = "") -> Unsupported:
    return Unsupported(f"running on a device with {feature}", place, "the interpreter can run it")


class Supplied(NamedTuple):
    resource: Resource
    # For one that the shader can write: takes the result, and the buffer's bytes or the image's texels after the run.
    keep: Callable[[RunResult, Any], None] | None = None


class Supply:
    """`inputs` are complete, and `uses` is what `sampling_uses` found."""

    def __init__(self, entry: EntryPointInfo, inputs: Inputs, uses: dict[int, set[str]]) -> None:
        self.entry = entry
        self.inputs = inputs
        self._uses: dict[Slot, set[str]] = {}  # Of the samplers.
        self._depths: set[Slot] = set()
        self._descriptors: dict[Slot, list[Descriptor]] = {}
        # Where variables share a binding, one that writes comes first and decides its kind.
        for descriptor in sorted(entry.descriptors, key=lambda each: "write" not in each.access):
            slot, found = descriptor.slot(), uses.get(descriptor.id, set())
            self._descriptors.setdefault(slot, []).append(descriptor)
            self._uses.setdefault(slot, set()).update(found if descriptor.has_sampler else ())
            if descriptor.image and COMPARES in found:
                self._depths.add(slot)

    def descriptors(self, slot: Slot) -> list[Descriptor]:
        return self._descriptors.get(slot[:2], [])

    def is_depth(self, slot: Slot) -> bool:
        """An image that is compared has depths, which are its first channel."""
        return slot[:2] in self._depths

    def as_declared(self) -> tuple[dict[Slot, Supplied], dict[Slot, int]]:
        """All that the SPIR-V needs, and the lengths of its arrays of descriptors."""
        supplied: dict[Slot, Supplied] = {}
        counts = {}
        for first, sharing in self._descriptors.items():
            descriptor = next((each for each in sharing if each.image), sharing[0])
            if any(
                _species(other) != _species(descriptor) or other.image not in (None, descriptor.image)
                for other in sharing
            ):
                raise refusal("two kinds of resource at one binding", describe(descriptor))
            longest = max(sharing, key=lambda each: each.count or _MOST_ELEMENTS)
            if longest.count > _MOST_ELEMENTS:
                raise refusal(f"an array of more than {_MOST_ELEMENTS} descriptors", describe(longest))
            if descriptor.is_buffer or descriptor.image:
                slots = slots_given(longest, self.inputs.buffers if descriptor.is_buffer else self.inputs.images)
            else:
                # Without a length, it ends with one that is not given, to stand in for all later ones.
                given = (slot[2] for slot in self.inputs.samplers if slot[2:] and slot[:2] == first)
                count = longest.count or min(2 + max(given, default=0), _MOST_ELEMENTS)
                slots = [descriptor.slot(index) for index in range(count)]
            supplied |= {slot: self._declared(descriptor, slot) for slot in slots}
            counts[first] = longest.count or len(slots)
        return supplied, {slot: count for slot, count in counts.items() if count > 1}

    def _declared(self, descriptor: Descriptor, slot: Slot) -> Supplied:
        if descriptor.is_buffer:
            kind = "storage" if "write" in descriptor.access else "read-only-storage"
            return self.buffer(slot, "uniform" if descriptor.kind == "uniform_buffer" else kind)
        if descriptor.image is None:
            return Supplied(self._declared_sampler(descriptor, slot))
        texture, keep = self.texture(descriptor, slot)
        if any(each.has_sampler for each in self.descriptors(slot)) and texture.view != "buffer":
            texture = replace(texture, sampler=self._declared_sampler(descriptor, slot))
        return Supplied(texture, keep)

    def _declared_sampler(self, descriptor: Descriptor, slot: Slot) -> Sampler:
        uses = self._uses[slot[:2]]
        samplers = {self.sampler(slot, use) for use in uses or [PICKS]}
        if len(samplers) > 1:
            raise refusal(f"one sampler that {' and '.join(sorted(uses))}", describe(descriptor))
        return samplers.pop()

    def sampler(self, slot: Slot, use: str = FILTERS) -> Sampler:
        given = self.inputs.sampler(slot)
        address = given.address.replace("mirrored", "mirror").replace("_", "-")
        if use == PICKS:
            return Sampler("nearest", address, "nearest")
        compare = given.compare.replace("_or", "").replace("_", "-") if use == COMPARES else ""
        return Sampler(given.filter, address, given.mipmap, compare)

    def buffer(self, slot: Slot, kind: str, least: int = 0) -> Supplied:
        """It is padded to `least` bytes."""
        data = as_bytes(self.inputs.buffers[slot], "a buffer")
        if not data:
            raise refusal("an empty buffer", describe(self.descriptors(slot)[0]))

        def keep(result: RunResult, after: bytes) -> None:
            result.buffers[slot] = after[: len(data)]

        padding = -len(data) % 16 if kind == "uniform" else 0  # Drivers check bounds in whole vectors.
        return Supplied(Buffer((data + bytes(padding)).ljust(least, b"\0"), kind), keep if kind == "storage" else None)

    def push_constants(self) -> bytes:
        pushed = as_bytes(self.inputs.push_constants, "push_constants") if self.entry.push_constants else b""
        return pushed + bytes(-len(pushed) % 4)

    def texture(self, descriptor: Descriptor, slot: Slot) -> tuple[Texture, Callable[[RunResult, Array], None] | None]:
        """With a function that takes its texels in any shape, if it is a storage image."""
        name, image = describe(descriptor), descriptor.image
        assert image is not None
        is_storage = descriptor.kind.startswith("storage")
        if image.is_multisampled or image.dimension == "Rect":
            raise refusal("a multisampled or rectangle image", name)
        if image.texel.size != 4 or (is_storage and image.format not in (*FORMATS, "Unknown")):
            raise refusal("an image whose format is packed, or whose channels are not read as 32 bits", name)
        source = GivenImage(name, image, self.inputs.images[slot])
        levels = [_as_texels(level, source.axes, self.is_depth(slot)) for level in source.levels]
        view = image.dimension.lower() + "-array" * image.is_arrayed
        if is_storage:
            access = _STORAGE_ACCESS.get(descriptor.access, "read-write")
            return Texture(levels[0], view, None, access, FORMATS.get(image.format)), partial(_keep_image, source, slot)
        if self.is_depth(slot) and not all(((level >= 0) & (level <= 1)).all() for level in levels):
            raise refusal("a depth outside 0 to 1", name)
        return Texture(levels[0], view, None, "", DEPTH_FORMAT if self.is_depth(slot) else None, (*levels[1:],)), None


def _species(descriptor: Descriptor) -> object:
    """Equal for variables that one descriptor can serve. An image and a sampler make a combined one."""
    if descriptor.kind in ("sampler", "sampled_image", "combined_image_sampler"):
        return "sampled"
    return descriptor.kind


def _as_texels(level: Array, axes: list[str], is_depth: bool) -> Array:
    height = level.shape[axes.index("height")] if "height" in axes else 1
    given = level.reshape(-1, height, *level.shape[-2:])[..., : 1 if is_depth else 4]
    texels = np.full((*given.shape[:-1], 4), (0, 0, 0, 1), level.dtype)
    texels[..., : given.shape[-1]] = given
    return texels


def _keep_image(source: GivenImage, slot: Slot, result: RunResult, texels: Array) -> None:
    level = source.levels[0]
    count = min(level.shape[-1], len(channel_format(source.image)[1]))
    level[..., :count] = texels.reshape(*level.shape[:-1], 4)[..., :count]
    result.images[slot] = source.as_given()

"""Make up textures and samplers that all differ, so that a wrong level, layer, face, sample or sampler shows.

A seed alone gives one level and the default sampler, and stored inputs rely on that. So this is a further step, which
those that compare modules take.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from spirvane.reflection.model import Descriptor, EntryPointInfo, ImageType
from spirvane.workload.budget import MEMORY_LIMIT, Budget
from spirvane.workload.generating import Maker
from spirvane.workload.images import axes_of
from spirvane.workload.inputs import Inputs
from spirvane.workload.packing import Array
from spirvane.workload.samplers import Sampler
from spirvane.workload.slots import Slot

# Each is long in another direction. Their count shares no factor with that of the ranges of numbers.
_EXTENTS = (
    {"layers": 16, "samples": 8, "depth": 8, "height": 16, "width": 16},
    {"layers": 4, "samples": 8, "depth": 4, "height": 32, "width": 64},
    {"layers": 2, "samples": 4, "depth": 4, "height": 16, "width": 512},
)
_SHRINKING = ("depth", "height", "width")
_MOST_SAMPLERS = 4096  # In an array. The next is for one that has no length.
_OPEN_SAMPLERS = 64
# Only what every device has, and no comparison that is nearly always true or false.
_WAYS = {
    "filter": ("linear", "nearest"),
    "address": ("repeat", "clamp_to_edge", "mirrored_repeat"),
    "mipmap": ("linear", "nearest"),
    "compare": ("less_or_equal", "greater", "less", "greater_or_equal"),
}


def is_texture(descriptor: Descriptor) -> bool:
    return descriptor.kind in ("sampled_image", "combined_image_sampler")


def vary_textures(
    entry: EntryPointInfo, inputs: Inputs, given: Collection[Slot], seed: int, memory_limit: int = MEMORY_LIMIT
) -> Inputs:
    """Replace each texture that is not `given`. A sampler that is left out is made up only if it may read one."""
    maker, textures = Maker(seed, Budget(memory_limit)), {each.slot(): each for each in entry.descriptors}
    images: dict[Slot, tuple[Array, ...] | Array] = {}
    for slot in inputs.images:
        descriptor = textures.get(slot[:2])
        if descriptor and descriptor.image and is_texture(descriptor) and slot not in given:
            levels = tuple(
                maker.texels(f"{slot} level {number}", descriptor.image, extents)
                for number, extents in enumerate(_levels(descriptor.image, seed))
            )
            images[slot] = levels if len(levels) > 1 else levels[0]
    if not images:
        return inputs
    slots = [slot for slot in images if textures[slot[:2]].has_sampler]
    for descriptor in entry.descriptors:
        if descriptor.kind == "sampler":
            slots += map(descriptor.slot, range(min(descriptor.count or _OPEN_SAMPLERS, _MOST_SAMPLERS)))
    ranked = sorted(set(slots))
    samplers = {slot: _sampler(rank, len(ranked), seed) for rank, slot in enumerate(ranked)}
    return replace(inputs, images={**inputs.images, **images}, samplers={**samplers, **inputs.samplers})


def _levels(image: ImageType, seed: int) -> list[dict[str, int]]:
    """The extents of each."""
    extents, axes = dict(_EXTENTS[seed % len(_EXTENTS)]), axes_of(image)
    if image.dimension == "Cube":
        extents["width"] = extents["height"]
        extents["layers"] = 6 * min(extents["layers"], 4) if image.is_arrayed else 6
    if image.is_multisampled or image.dimension == "Rect":
        return [extents]
    count = max(extents[axis] for axis in _SHRINKING if axis in axes).bit_length()
    return [extents | {axis: max(extents[axis] >> level, 1) for axis in _SHRINKING} for level in range(count)]


def _sampler(rank: int, count: int, seed: int) -> Sampler:
    """No two of 48 are the same. Each bit of the rank picks the filter in turn, since that is what shows most."""
    bits = max((count - 1).bit_length(), 1)
    rounds, turn = divmod(seed, bits)
    code = (rank >> turn | rank << (bits - turn)) % (1 << bits)
    chosen = {}
    for place, (name, choices) in enumerate(_WAYS.items()):
        code, digit = divmod(code, len(choices))
        chosen[name] = choices[(digit + rounds // max(place, 1)) % len(choices)]
    return Sampler(**chosen)

"""Serve the bindings of a translation, as a host program would: by what each says, and nothing else.

A new kind of binding needs one row in `_SERVERS`. Its function makes the resource from the run's inputs, and says how
its contents become a result.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from spirvane.devices.handles import COMPARES, FILTERS, PICKS
from spirvane.devices.job import DEPTH_FORMAT, FORMATS, Buffer, Slot, widest_format
from spirvane.devices.supply import Supplied, Supply, refusal
from spirvane.workload.results import RunResult
from spirvane.workload.slots import DEVICE_MEMORY, FIRST_ADDRESS, as_bytes

Binding = Mapping[str, Any]  # One of `WgslOutput.bindings`.

DRAW_PARAMETERS = ("BaseVertex", "BaseInstance", "DrawIndex", "ViewIndex")  # In the order of their uniform.
_SAMPLER_USES = {"comparison": COMPARES, "filtering": FILTERS, "non-filtering": PICKS}
_FORMATS = {each.webgpu: each for each in FORMATS.values()}
_WIDEST_ROW = 8192
_ADDRESS_MODES = {"repeat": 1, "mirrored_repeat": 2}
_UNORDERED_COMPARISONS = {"equal": 2, "not_equal": 5, "always": 7, "never": 8}


def serve(supply: Supply, binding: Binding) -> Supplied:
    return _SERVERS[binding["kind"]](supply, binding)


def _source(binding: Binding, given: Mapping[Slot, Any] | None = None) -> Slot:
    """The first element of an array stands in for one that is not given, which no defined run reads."""
    first = (binding["set"], binding["source_binding"] or 0)
    slot = (*first, binding["element"]) if binding["element"] else first
    if given is not None and first not in given:
        raise refusal("a resource that the module does not describe", binding["name"])
    return slot if given is None or slot in given else first


def _is_stand_in(binding: Binding, slot: Slot) -> bool:
    return slot != _source(binding)


def _buffer(supply: Supply, binding: Binding) -> Supplied:
    slot, details = _source(binding, supply.inputs.buffers), binding["entry"]["buffer"]
    resource, keep = supply.buffer(slot, details["type"], details["minBindingSize"])
    return Supplied(resource, None if _is_stand_in(binding, slot) else keep)


def _push_constants(supply: Supply, binding: Binding) -> Supplied:
    details = binding["entry"]["buffer"]
    return Supplied(Buffer(supply.push_constants().ljust(details["minBindingSize"], b"\0"), details["type"]))


def _heap(supply: Supply, binding: Binding) -> Supplied:
    """An address is an offset into it, and the inputs' memory does not start at 0."""
    data = as_bytes(supply.inputs.buffers.get(DEVICE_MEMORY, b""), "device memory")

    def keep(result: RunResult, after: bytes) -> None:
        result.buffers[DEVICE_MEMORY] = after[FIRST_ADDRESS:][: len(data)]

    kind = binding["entry"]["buffer"]["type"]
    return Supplied(Buffer(bytes(FIRST_ADDRESS) + data, kind), keep if kind == "storage" and data else None)


def _draw_parameters(supply: Supply, binding: Binding) -> Supplied:
    given = supply.inputs.stage_inputs
    words = [int(given[name].flat[0]) & 0xFFFFFFFF if name in given else 0 for name in DRAW_PARAMETERS]
    data = struct.pack(f"<{len(words)}I", *words)
    return Supplied(Buffer(data.ljust(binding["entry"]["buffer"]["minBindingSize"], b"\0"), "uniform"))


def _sampler_states(supply: Supply, binding: Binding) -> Supplied:
    data = b""
    for source in binding["samplers"]:
        given = supply.inputs.sampler(_source(source))
        if given.address == "clamp_to_border":
            raise refusal("the address mode clamp_to_border on wgpu", binding["name"])
        address = [_ADDRESS_MODES.get(given.address, 0)] * 3
        filters = [given.filter == "linear", given.mipmap == "linear"]
        data += struct.pack("<5I2f2I12x", *address, *filters, 0, 0, _UNORDERED_COMPARISONS.get(given.compare, 0), 0)
    return Supplied(Buffer(data, "uniform"))


def _sampler(supply: Supply, binding: Binding) -> Supplied:
    return Supplied(supply.sampler(_source(binding), _SAMPLER_USES[binding["entry"]["sampler"]["type"]]))


def _texture(supply: Supply, binding: Binding) -> Supplied:
    slot, entry = _source(binding, supply.inputs.images), binding["entry"]
    is_storage, details = "storageTexture" in entry, entry.get("storageTexture") or entry["texture"]
    images = [each for each in supply.descriptors(slot) if each.image]
    if len({(each.image, each.kind.startswith("storage")) for each in images}) > 1:
        raise refusal("two kinds of resource at one binding", binding["name"])
    texture, keep = supply.texture(images[0], slot)
    if texture.view == "buffer":  # Row by row, at any width.
        count = texture.texels.shape[2]
        width = next(width for width in range(min(count, _WIDEST_ROW), 0, -1) if count % width == 0)
        texture = replace(texture, texels=texture.texels.reshape(1, -1, width, 4))
    if is_storage and details["format"] not in _FORMATS:
        raise refusal(f"the format {details['format']}", binding["name"])
    stored_as = (
        _FORMATS[details["format"]] if is_storage else DEPTH_FORMAT if details["sampleType"] == "depth" else None
    )
    access = details.get("access", "")
    texture = replace(texture, view=details["viewDimension"], storage_access=access, stored_as=stored_as)
    return Supplied(texture, keep if "write" in access and not _is_stand_in(binding, slot) else None)


def _texels(supply: Supply, binding: Binding) -> Supplied:
    """The one channel of an image that atomics reach."""
    slot = _source(binding, supply.inputs.images)
    texture, keep_image = supply.texture(next(each for each in supply.descriptors(slot) if each.image), slot)
    texels, kind = texture.texels, binding["entry"]["buffer"]["type"]

    def keep(result: RunResult, after: bytes) -> None:
        if keep_image and not _is_stand_in(binding, slot):
            keep_image(
                result, widest_format(texels)._replace(channels=1).decode(after[: texels[..., 0].nbytes], texels)
            )

    return Supplied(Buffer(texels[..., 0].tobytes(), kind), keep if kind == "storage" else None)


_SERVERS: dict[str, Callable[[Supply, Binding], Supplied]] = {
    "uniform": _buffer,
    "storage": _buffer,
    "push-constants": _push_constants,
    "heap": _heap,
    "texels": _texels,
    "draw-parameters": _draw_parameters,
    "sampler-states": _sampler_states,
    "texture": _texture,
    "cube-faces": _texture,
    "depth-texture": _texture,
    "storage-texture": _texture,
    "sampler": _sampler,
    "non-filtering-sampler": _sampler,
    "comparison-sampler": _sampler,
}

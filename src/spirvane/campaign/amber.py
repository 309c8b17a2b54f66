"""Write a finding as AmberScript, which driver teams run with Amber."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from spirvane.campaign.amber_needs import requirements
from spirvane.devices.job import Buffer, Format, Job, Sampler, Shader, Slot, Texture
from spirvane.devices.running import DeviceRun
from spirvane.errors import Unsupported
from spirvane.formats.api import disassemble
from spirvane.formats.binary.reader import read_stream
from spirvane.workload.inputs import Inputs
from spirvane.workload.packing import columns
from spirvane.workload.results import RunResult
from spirvane.workload.slots import as_bytes

_MOST_EXPECTATIONS = 8  # For each buffer or image.
_ADDRESS_MODES = {"clamp-to-edge": "clamp_to_edge", "repeat": "repeat", "mirror-repeat": "mirrored_repeat"}
_CONSTANT_TYPES = {"float32": "float", "int32": "int32", "uint32": "uint32", "bool": "uint32"}


def amber_script(binary: bytes, inputs: Inputs, expected: RunResult, actual: RunResult | None, tolerance: float) -> str:
    """It runs the module, and expects the right values in the first places where `actual` is wrong."""
    try:
        job = DeviceRun(binary, inputs, "vulkan").job
        lines = [*requirements(job), *_script(job)]
    except Unsupported as error:
        return f"#!amber\n# There is no script for this case: {error.feature}.\n"
    if actual is not None:
        lines += _expectations(job, expected, actual, tolerance)
    return "\n".join(["#!amber", *lines, ""])


def _name(slot: Slot) -> str:
    return f"set{slot[0]}_binding{slot[1]}"


def _data(values: Any) -> str:
    """Amber reads a number as a float only if it has a point."""
    numbers = np.ravel(values)
    if numbers.dtype.kind == "f" and not np.isfinite(numbers).all():
        raise Unsupported("a NaN or an infinity in an image or a constant")
    words = [np.format_float_positional(each, trim="0") for each in numbers] if numbers.dtype.kind == "f" else numbers
    return textwrap.fill(" ".join(map(str, words)), 100, break_long_words=False, break_on_hyphens=False)


def _words(data: bytes) -> Any:
    return np.frombuffer(data + bytes(-len(data) % 4), np.uint32)


def _script(job: Job) -> Iterator[str]:
    if job.counts or job.gives_depth:
        raise Unsupported("an array of descriptors, or a depth output")
    is_compute = "compute" in job.shaders
    if not is_compute and "fragment" not in job.shaders:
        raise Unsupported("a vertex shader")
    pipeline = [f"PIPELINE {'compute' if is_compute else 'graphics'} pipeline"]
    for stage, shader in job.shaders.items():
        yield from _shader(stage, shader)
        pipeline.append(_attachment(stage, shader))
    for slot, resource in job.resources.items():
        name = _name(slot)
        if isinstance(resource, Buffer):
            yield f"BUFFER {name} DATA_TYPE uint32 DATA\n{_data(_words(resource.data))}\nEND"
            binding = f"BUFFER {name} AS {'uniform' if resource.kind == 'uniform' else 'storage'}"
        elif isinstance(resource, Sampler):
            yield _sampler(name, resource)
            binding = f"SAMPLER {name}"
        else:
            yield _image(name, resource)
            binding = f"BUFFER {name} AS {'storage_image' if resource.storage_access else 'sampled_image'}"
            if resource.sampler:
                yield _sampler(f"{name}_sampler", resource.sampler)
                binding = f"BUFFER {name} AS combined_image_sampler SAMPLER {name}_sampler"
        pipeline.append(f"BIND {binding} DESCRIPTOR_SET {slot[0]} BINDING {slot[1]}")
    if job.push_constants:
        yield f"BUFFER pushed DATA_TYPE uint32 DATA\n{_data(_words(job.push_constants))}\nEND"
        pipeline.append("BIND BUFFER pushed AS push_constant")
    if not is_compute:
        yield "BUFFER vertices DATA_TYPE float SIZE 3 FILL 0.0"  # A draw needs some, though the shader reads none.
        pipeline += ["VERTEX_DATA vertices LOCATION 0", "FRAMEBUFFER_SIZE {} {}".format(*job.size)]
        targets = job.blank_targets()
        for location in range(max(targets, default=-1) + 1):  # Amber allows no gaps.
            target = targets.get(location) or targets[max(targets)]
            yield f"BUFFER color{location} FORMAT {target.format.vulkan.removeprefix('VK_FORMAT_')}"
            pipeline.append(f"BIND BUFFER color{location} AS color LOCATION {location}")
    yield "\n  ".join(pipeline) + "\nEND"
    if is_compute:
        yield "RUN pipeline {} {} {}".format(*job.workgroups)
    else:
        yield "CLEAR_COLOR pipeline 0 0 0 0\nCLEAR pipeline"
        yield "RUN pipeline DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 3"


def _shader(stage: str, shader: Shader) -> Iterator[str]:
    assert isinstance(shader.code, bytes)
    text, form = disassemble(shader.code).rstrip(), "SPIRV-ASM"
    if "END" in text:  # Even inside a string, that would end the shader.
        text, form = _data([f"0x{byte:02x}" for byte in shader.code]), "SPIRV-HEX"
    yield f"SHADER {stage} {stage}_shader {form} TARGET_ENV spv1.{read_stream(shader.code).version >> 8 & 0xFF}"
    yield f"{text}\nEND"


def _attachment(stage: str, shader: Shader) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", shader.entry_point, re.ASCII):
        raise Unsupported("an entry point whose name is not a word")
    line = f"ATTACH {stage}_shader ENTRY_POINT {shader.entry_point}"
    for spec_id, value in shader.constants.items():
        if value.dtype.name not in _CONSTANT_TYPES:
            raise Unsupported("a specialization constant that is not of 32 bits")
        number = _data(value.astype(np.uint32) if value.dtype == bool else value)
        line += f" SPECIALIZE {spec_id} AS {_CONSTANT_TYPES[value.dtype.name]} {number}"
    return line


def _sampler(name: str, sampler: Sampler) -> str:
    if sampler.address_mode not in _ADDRESS_MODES or sampler.compare:
        raise Unsupported("a sampler that has a border or compares")
    mode = _ADDRESS_MODES[sampler.address_mode]
    filters = f"MAG_FILTER {sampler.filter} MIN_FILTER {sampler.filter}"
    return f"SAMPLER {name} {filters} ADDRESS_MODE_U {mode} ADDRESS_MODE_V {mode}"


def _image(name: str, texture: Texture) -> str:
    if texture.view != "2d" or texture.smaller:
        raise Unsupported("an image that is not one layer and level of 2D")
    texels = np.frombuffer(texture.format.encode(texture.texels), texture.format.dtype)
    heading = f"IMAGE {name} FORMAT {texture.format.vulkan.removeprefix('VK_FORMAT_')} DIM_2D"
    return f"{heading} WIDTH {texture.texels.shape[2]} HEIGHT {texture.texels.shape[1]} DATA\n{_data(texels)}\nEND"


def _expectations(job: Job, expected: RunResult, actual: RunResult, tolerance: float) -> Iterator[str]:
    for slot, resource in job.resources.items():
        if isinstance(resource, Buffer) and slot in expected.buffers and slot in actual.buffers:
            yield from _buffer_expectations(slot, expected, as_bytes(actual.buffers[slot], "a buffer"), tolerance)
        elif isinstance(resource, Texture) and slot in expected.images and slot in actual.images:
            pair = expected.images[slot], actual.images[slot]
            yield from _texel_expectations(_name(slot), resource.format, *pair, tolerance)
    for location, target in job.blank_targets().items():
        if location in expected.outputs and location in actual.outputs:
            pair = expected.outputs[location], actual.outputs[location]
            yield from _texel_expectations(f"color{location}", target.format, *pair, tolerance)


def _texel_expectations(name: str, stored: Format, wanted: Any, found: Any, tolerance: float) -> Iterator[str]:
    """Amber takes the offset of a whole texel, and then its channels from the first, as they are stored."""
    if wanted.shape != found.shape:
        return
    is_float = np.dtype(stored.dtype).kind == "f"
    right, wrong = (_as_stored(stored, each) for each in (wanted, found))
    is_open = np.ma.getmaskarray(wanted).reshape(-1, wanted.shape[-1])[:, : stored.channels] | ~np.isfinite(right)
    is_stated = ~np.logical_or.accumulate(is_open, axis=1)
    sizes = np.where(is_stated, abs(right), 0).max(axis=1)
    margins = np.maximum(sizes, 1) * tolerance if is_float else np.full(len(right), np.ceil(stored.scale * tolerance))
    with np.errstate(invalid="ignore"):
        is_wrong = is_stated & ~(abs(right - wrong) <= margins[:, None])
    for index in np.flatnonzero(is_wrong.any(axis=1))[:_MOST_EXPECTATIONS]:
        offset = index * stored.channels * np.dtype(stored.dtype).itemsize
        yield _expect(name, offset, right[index, is_stated[index]].astype(stored.dtype), margins[index])


def _as_stored(stored: Format, image: Any) -> Any:
    """A row of doubles for each texel."""
    values = np.ma.getdata(image).reshape(-1, image.shape[-1])
    if values.dtype.kind == "u" and (stored.scale or np.dtype(stored.dtype).kind == "f"):
        values = values / np.iinfo(values.dtype).max
    with np.errstate(all="ignore"):
        return np.frombuffer(stored.encode(values), stored.dtype).reshape(len(values), -1).astype(float)


def _buffer_expectations(slot: Slot, expected: RunResult, found: bytes, tolerance: float) -> Iterator[str]:
    """Buffers are declared as words, so the margin of a float is in units of its last place."""
    data = as_bytes(expected.buffers[slot], "a buffer")
    if len(found) != len(data):
        return
    words, is_float = _words(data), np.zeros(len(_words(data)), bool)
    for descriptor in expected.entry.descriptors if expected.entry else []:
        if descriptor.slot() == slot and descriptor.is_buffer:
            for column in columns(descriptor.type, descriptor.type.length_in(len(data))):
                is_float[column.bytes()[:, 0] // 4] |= column.scalar.kind == "float" and column.scalar.size == 4
    with np.errstate(all="ignore"):
        sizes = abs(words.view(np.float32))
        margins = np.where(is_float, np.nan_to_num(np.maximum(sizes, 1) * tolerance / np.spacing(sizes)) // 1, 0)
    is_defined = _words(expected.undefined_bytes.get(slot, b"").ljust(len(data), b"\0")) == 0
    errors = abs(words.astype(float) - _words(found))
    for index in np.flatnonzero(is_defined & (errors > margins))[:_MOST_EXPECTATIONS]:
        yield _expect(_name(slot), 4 * index, words[index], margins[index])


def _expect(name: str, offset: int, values: Any, margin: float) -> str:
    tolerance = f" TOLERANCE {_data(margin)}" if margin else ""
    return f"EXPECT {name} IDX {offset}{tolerance} EQ {' '.join(_data(values).split())}"

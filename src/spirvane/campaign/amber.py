"""Write a finding as AmberScript, which driver teams run with Amber."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from spirvane.devices.job import Buffer, Job, Sampler, Shader, Slot, Texture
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
_CONSTANT_TYPES = {"f": "float", "i": "int32", "u": "uint32", "b": "uint32"}


def amber_script(binary: bytes, inputs: Inputs, expected: RunResult, actual: RunResult | None, tolerance: float) -> str:
    """It runs the module, and expects the right values in the first places where `actual` is wrong."""
    try:
        lines = list(_script(DeviceRun(binary, inputs, "vulkan").job))
    except Unsupported as error:
        return f"#!amber\n# There is no script for this case: {error.feature}.\n"
    if actual is not None:
        lines += _expectations(expected, actual, tolerance)
    return "\n".join(["#!amber", *lines, ""])


def _name(slot: Slot) -> str:
    return f"set{slot[0]}_binding{slot[1]}"


def _data(values: Any) -> str:
    """Amber reads a number as a float only if it has a point."""
    numbers = np.ravel(values)
    words = [np.format_float_positional(each, trim="0") for each in numbers] if numbers.dtype.kind == "f" else numbers
    return textwrap.fill(" ".join(map(str, words)), 100, break_long_words=False, break_on_hyphens=False)


def _words(data: bytes) -> Any:
    return np.frombuffer(data + bytes(-len(data) % 4), np.uint32)


def _script(job: Job) -> Iterator[str]:
    if job.counts or job.gives_depth:
        raise Unsupported("an array of descriptors, or a depth output")
    is_compute = "compute" in job.shaders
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
        for location, target in job.blank_targets().items():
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
        number = _data(value.astype(np.uint32) if value.dtype == bool else value)
        line += f" SPECIALIZE {spec_id} AS {_CONSTANT_TYPES[value.dtype.kind]} {number}"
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


def _expectations(expected: RunResult, actual: RunResult, tolerance: float) -> Iterator[str]:
    for slot in sorted(expected.buffers.keys() & actual.buffers.keys()):
        yield from _buffer_expectations(slot, expected, as_bytes(actual.buffers[slot], "a buffer"), tolerance)
    pairs = [(f"color{port}", each, actual.outputs.get(port)) for port, each in expected.outputs.items()]
    pairs += [(_name(slot), each, actual.images.get(slot)) for slot, each in expected.images.items()]
    for name, wanted, found in pairs:
        if found is None or found.shape != wanted.shape or wanted.shape[-1] != 4 or wanted.dtype.itemsize != 4:
            continue
        margins = np.ravel(np.maximum(abs(np.ma.getdata(wanted)), 1) * tolerance * (wanted.dtype.kind == "f"))
        errors = abs(wanted.astype(float) - np.ma.getdata(found)).filled(0).ravel()
        for index in np.flatnonzero(errors > margins)[:_MOST_EXPECTATIONS]:
            yield _expect(name, index, wanted.ravel()[index], margins[index])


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
        yield _expect(_name(slot), index, words[index], margins[index])


def _expect(name: str, word: int, value: Any, margin: float) -> str:
    return f"EXPECT {name} IDX {4 * word}{f' TOLERANCE {_data(margin)}' if margin else ''} EQ {_data(value)}"

"""Shaders to transform, their inputs, and the check that every variant must pass."""

import struct
from functools import cache

import spirvane
from support import peers

UNIFORMS = {(0, 0): struct.pack("<iIfiI", 1, 7, 0.5, 0, 1234)}
_BUFFERS = {**UNIFORMS, (0, 1): struct.pack("<16I", 0x9E3779B1, 34, 12, *range(13))}


def subject(name="everything.comp", target_env="vulkan1.2"):
    return peers.build_shader(f"subjects/{name}", target_env)


@cache
def outcome(binary):
    """All that a run of a subject shows. Undefined behaviour raises."""
    result = spirvane.run(binary, buffers=_BUFFERS, size=(2, 2), strict=True)
    buffers = {slot: bytes(contents) for slot, contents in result.buffers.items()}
    return buffers, {port: rows.tolist() for port, rows in result.outputs.items()}


def check_variant(original, variant, target_env="vulkan1.2"):
    assert peers.complaint(variant, target_env) == ""
    assert outcome(variant) == outcome(original)


def opcodes(binary):
    return [instruction.info.name for instruction in spirvane.load(binary).instructions()]


def fact(index, words, binding=0):
    element = {"descriptorSet": 0, "binding": binding, "index": index}
    return {"constantUniformFact": {"uniformBufferElementDescriptor": element, "constantWord": words}}

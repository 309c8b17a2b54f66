"""Make up the inputs that were left out, from a seed and the entry point's reflection.

They are tame: small integers that suit indices and loop counts, and floats of few bits that are never 0.
Some seeds give no negative numbers. What goes in a slot depends only on the seed, the slot and its type.
"""

from __future__ import annotations

import math
import zlib
from collections import deque
from dataclasses import replace

import numpy as np

from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import EntryPointInfo, ImageType
from spirvane.workload.budget import MEMORY_LIMIT, Budget
from spirvane.workload.builtins import PROVIDED
from spirvane.workload.images import axes_of, channel_format
from spirvane.workload.inputs import Inputs, vertex_count
from spirvane.workload.packing import Array, check_size, columns, port_types, scalar_count
from spirvane.workload.slots import DEVICE_MEMORY, FIRST_ADDRESS

RUNTIME_LENGTH = 1024
_DESCRIPTORS_IN_AN_ARRAY = 16
_SCRATCH_BYTES = 64  # For each number, while it is made and put in its place.
_MOST_POINTEES = 32  # Further device addresses are null.
_EXTENTS = {"layers": 2, "samples": 4, "depth": 4, "height": 16, "width": 16}
# The least integer, the first that is too large, the largest float, and whether numbers may be negative.
_RANGES = ((1, 4, 1, False), (0, 16, 4, True), (1, 8, 2, False), (0, 3, 1, True), (0, 64, 8, False))


def generate_inputs(entry: EntryPointInfo, inputs: Inputs, seed: int, memory_limit: int = MEMORY_LIMIT) -> Inputs:
    maker = Maker(seed, Budget(memory_limit))
    buffers, images, ports = dict(inputs.buffers), dict(inputs.images), dict(inputs.stage_inputs)
    # Where variables share a binding, the largest decides.
    for descriptor in sorted(entry.descriptors, key=lambda each: -each.type.size_for(RUNTIME_LENGTH)):
        for index in range(min(descriptor.count or _DESCRIPTORS_IN_AN_ARRAY, _DESCRIPTORS_IN_AN_ARRAY)):
            slot = descriptor.slot(index)
            if descriptor.is_buffer and slot not in buffers:
                buffers[slot] = maker.block(slot, descriptor.type)
            elif descriptor.image and slot not in images:
                images[slot] = maker.image(slot, descriptor.image, inputs.size)
    pushed = inputs.push_constants
    if entry.push_constants and isinstance(pushed, bytes) and not pushed:
        pushed = maker.block("push constants", max((each.type for each in entry.push_constants), key=_size))
    if maker.pointees:
        buffers.setdefault(DEVICE_MEMORY, maker.device_memory())
    rows = {"fragment": 3, "compute": 1}.get(entry.stage) or vertex_count(inputs)
    for port, (scalar, count) in port_types(entry.inputs).items():
        if port not in ports and port not in PROVIDED:
            ports[port] = maker.numbers(maker.chance(port), scalar, (rows, max(count, 4)))
    return replace(inputs, buffers=buffers, images=images, push_constants=pushed, stage_inputs=ports, seed=None)


def _size(block: DataType) -> int:
    return block.size


class Maker:
    def __init__(self, seed: int, budget: Budget) -> None:
        self._budget = budget
        self._seed = seed
        self._least, self._limit, self._largest_float, self._is_signed = _RANGES[seed % len(_RANGES)]
        self.pointees: deque[tuple[int, DataType]] = deque()
        self._pointee_count = 0
        self._next_address = FIRST_ADDRESS

    def chance(self, key: object) -> np.random.RandomState:
        """NumPy promises that this generator's numbers never change."""
        return np.random.RandomState(zlib.crc32(f"{self._seed} {key}".encode(errors="replace")))

    def numbers(self, chance: np.random.RandomState, scalar: DataType, shape: tuple[int, ...]) -> Array:
        self._reserve(math.prod(shape), math.prod(shape) * scalar.size)
        shares, signs = chance.random_sample(shape), np.where(chance.random_sample(shape) < 0.5, -1, 1)
        if scalar.kind == "float":
            numbers = (np.floor(shares * 32) + 1) * self._largest_float / 32
        else:
            numbers = np.floor(shares * 2 if scalar.kind == "bool" else self._least + shares * self._span)
        is_signed = self._is_signed and scalar.kind in ("float", "int")
        return np.array(numbers * signs if is_signed else numbers, scalar.dtype())

    def _reserve(self, count: int, size: int) -> None:
        self._budget.require(count * _SCRATCH_BYTES, "generating the inputs")
        self._budget.take(size, "the generated inputs")

    @property
    def _span(self) -> int:
        return self._limit - self._least

    def block(self, key: object, block: DataType) -> bytes:
        size = check_size(block.size_for(RUNTIME_LENGTH))
        self._reserve(scalar_count(block, RUNTIME_LENGTH), size)
        data, chance = bytearray(size), self.chance(key)
        for column in columns(block, RUNTIME_LENGTH):
            if column.scalar.pointee is None:
                column.write(data, 0, self.numbers(chance, column.scalar, column.offsets.shape))
            else:
                column.write(data, 0, np.array([self._allocate(column.scalar.pointee) for _ in column.offsets]))
        return bytes(data)

    def _allocate(self, pointee: DataType) -> int:
        if self._pointee_count == _MOST_POINTEES:
            return 0
        address = self._next_address
        self._pointee_count += 1
        self._next_address += (pointee.size_for(RUNTIME_LENGTH) + 255) // 256 * 256
        self.pointees.append((address, pointee))
        return address

    def device_memory(self) -> bytes:
        memory = bytearray()
        while self.pointees:
            address, pointee = self.pointees.popleft()
            memory += bytes(address - FIRST_ADDRESS - len(memory)) + self.block(address, pointee)
            check_size(len(memory))
        return bytes(memory)

    def image(self, key: object, image: ImageType, target_size: tuple[int, int]) -> Array:
        extents = dict(_EXTENTS)
        if image.dimension == "Cube":
            extents["layers"] = 12 if image.is_arrayed else 6
        elif image.dimension == "Buffer":
            extents["width"] = RUNTIME_LENGTH
        elif image.dimension == "SubpassData":
            extents["width"], extents["height"] = target_size
        return self.texels(key, image, extents)

    def texels(self, key: object, image: ImageType, extents: dict[str, int]) -> Array:
        shape = (*(extents[axis] for axis in axes_of(image)), len(channel_format(image)[1]))
        if image.texel.kind == "float":
            self._reserve(math.prod(shape), math.prod(shape) * image.texel.size)
            return np.array(np.floor(self.chance(key).random_sample(shape) * 32 + 1) / 32, image.texel.dtype())
        return self.numbers(self.chance(key), image.texel, shape)

"""Make the floats of some inputs ordinary, so that a difference that remains is no liberty of a compiler's.

Vulkan lets a compiler ignore NaN, infinities and the sign of zero, and round in another way. A solver finds exactly the
inputs on which that shows: those values, sums that cancel, and numbers on the edge of a comparison.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import EntryPointInfo
from spirvane.workload.inputs import Inputs
from spirvane.workload.packing import Array, columns
from spirvane.workload.slots import as_bytes

_LARGEST = 64.0  # In magnitude. The smallest is its reciprocal.


def with_ordinary_floats(entry: EntryPointInfo, inputs: Inputs) -> Inputs:
    """Each float gets a moderate magnitude, and then moves by a few percent. `inputs` are complete."""
    chance = np.random.default_rng(0)

    def ordinary(numbers: Array) -> Array:
        with np.errstate(all="ignore"):
            size = np.nan_to_num(abs(numbers.astype(np.float64)), nan=1).clip(1 / _LARGEST, _LARGEST)
        moved: Array = np.where(np.signbit(numbers), -size, size) * chance.uniform(1.02, 1.1, numbers.shape)
        return moved.astype(numbers.dtype)

    def in_blocks(contents: Any, blocks: list[DataType]) -> bytes:
        data = bytearray(as_bytes(contents, "a buffer"))
        for block in [block for block in blocks if block.size <= len(data)]:
            for column in columns(block, block.length_in(len(data))):
                if column.scalar.kind == "float":
                    column.write(data, 0, ordinary(column.read(data)))
        return bytes(data)

    def blocks_at(binding: tuple[int, ...]) -> list[DataType]:
        return [each.type for each in entry.descriptors if each.is_buffer and each.slot() == binding]

    return replace(
        inputs,
        buffers={slot: in_blocks(data, blocks_at(slot[:2])) for slot, data in inputs.buffers.items()},
        push_constants=in_blocks(inputs.push_constants, [each.type for each in entry.push_constants]),
        stage_inputs={
            port: ordinary(rows) if rows.dtype.kind == "f" else rows for port, rows in inputs.stage_inputs.items()
        },
        spec_constants={
            key: float(ordinary(np.array(value))) if isinstance(value, float) else value
            for key, value in inputs.spec_constants.items()
        },
    )

"""A result as text: all that the shader can write, by name and type."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from spirvane.reflection.datatypes import DataType
from spirvane.terminal import printable
from spirvane.workload.results import RunResult, numeric_shape
from spirvane.workload.slots import Slot, as_bytes, describe_port, describe_slot, slots_given

_SHOWN = 16  # Of a longer array, in brief.


def result_text(result: RunResult, is_brief: bool) -> str:
    assert result.entry is not None
    lines: list[str] = []
    for descriptor in result.entry.descriptors:
        contents = result.buffers if descriptor.is_buffer else result.images
        for index, slot in enumerate(slots_given(descriptor, contents) if "write" in descriptor.access else []):
            name = descriptor.name + f"[{index}]" * (descriptor.count != 1) if descriptor.name else describe_slot(slot)
            if descriptor.image:
                lines.append(_entry(name, f"{descriptor.image.format} image", contents[slot], is_brief))
            else:
                lines += _block_lines(result, slot, name, descriptor.type, is_brief)
    for variable in result.entry.outputs:
        numbers = result.output(variable)
        if numbers is not None and (variable.builtin is None or np.ma.count(numbers)):
            name = variable.name or variable.builtin or describe_port(variable.location or 0)
            lines.append(
                _entry(name, variable.type.name, numbers[..., 0] if variable.type.is_number else numbers, is_brief)
            )
    if result.discarded is not None and result.discarded.any():
        lines.append(f"{result.discarded.sum()} of {result.discarded.size} fragments were discarded")
    return "".join(f"{line}\n" for line in lines)


def _block_lines(result: RunResult, slot: Slot, name: str, block: DataType, is_brief: bool) -> Iterator[str]:
    length = block.length_in(len(as_bytes(result.buffers[slot], name)))
    stack: list[tuple[str, int, DataType | None]] = [(name, 0, block)]
    while stack:
        path, offset, part = stack.pop()
        if part is None:
            yield printable(path)
        elif numeric_shape(part, length) is not None:
            yield _entry(path, part.name, result.read(slot, offset, part), is_brief)
        elif part.nests_numbers:
            parts = part.parts(length)
            if is_brief and part.element and len(parts) > _SHOWN:
                stack.append((f"{path}: {len(parts) - _SHOWN} more elements", 0, None))
                del parts[_SHOWN:]
            stack += [(path + step, offset + start, child) for step, start, child in reversed(parts)]


def _entry(name: str, type_name: str, numbers: Any, is_brief: bool) -> str:
    numbers = np.ma.asarray(numbers)
    flat, is_undefined = np.ma.getdata(numbers).ravel(), np.ma.getmaskarray(numbers).ravel()
    text = np.array2string(
        np.arange(numbers.size).reshape(numbers.shape),
        max_line_width=100,
        separator=", ",
        prefix="    ",
        formatter={"int": lambda at: "undefined" if is_undefined[at] else str(flat[at])},
        threshold=4 * _SHOWN if is_brief else sys.maxsize,
        edgeitems=_SHOWN // 2 if numbers.ndim == 1 else 2,
    )
    text = re.sub("\n+", "\n", text)
    heading = printable(f"{name}: {type_name}" + f", of shape {numbers.shape}" * ("..." in text) + " =")
    return f"{heading}\n    {text}" if "\n" in text else f"{heading} {text}"

"""What the JSON files of inputs and of results have in common. docs/running.md describes both."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from spirvane.documents import check_keys
from spirvane.errors import SpirvError, UsageError
from spirvane.files import decode_text, read_file
from spirvane.workload.arrays import ArrayBytes
from spirvane.workload.encoding import Folder, decode, encode
from spirvane.workload.packing import check_size
from spirvane.workload.slots import DEVICE_MEMORY, Slot, as_bytes

VERSION = 1
Parsed = TypeVar("Parsed")


def dump_record(record: dict[str, Any]) -> str:
    """With a line for each entry of each section."""
    lines = [f' "version": {VERSION}']
    for key, value in record.items():
        if not isinstance(value, Mapping):
            lines += [] if value is None else [f' "{key}": {json.dumps(value, default=encode)}']
        elif value:
            entries = [f"  {json.dumps(_key_text(at))}: {json.dumps(value[at], default=encode)}" for at in value]
            lines.append(f' "{key}": {{\n' + ",\n".join(entries) + "\n }")
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _key_text(key: object) -> str:
    return ".".join(map(str, key)) if isinstance(key, tuple) else str(key)


def read_document(path: str | os.PathLike[str], parse: Callable[[str, Folder], Parsed], folder: Folder) -> Parsed:
    try:
        return parse(decode_text(read_file(path)), folder)
    except SpirvError as error:
        error.file = os.fspath(path)
        raise


def section(record: dict[str, Any], name: str, key_of: Callable[[str], Any], convert: Callable[[Any], Any]) -> Any:
    entries, found = record.get(name, {}), {}
    if not isinstance(entries, dict):
        raise UsageError(f'"{name}" must be an object')
    for key, value in entries.items():
        try:
            if key_of(key) in found:
                raise UsageError("it is there twice")
            found[key_of(key)] = convert(value)
        except UsageError as error:
            raise UsageError(f'in "{name}", at {key!r}: {error}') from None
    return found


def parse_slot(key: str) -> Slot:
    if key == DEVICE_MEMORY:
        return key
    if not re.fullmatch(r"[0-9]{1,10}(\.[0-9]{1,10}){1,2}", key):
        raise UsageError('expected "SET.BINDING" or "SET.BINDING.INDEX"')
    numbers = tuple(map(int, key.split(".")))
    return numbers[:2] if numbers[2:] == (0,) else numbers


def number_or_name(key: str) -> int | str:
    return int(key) if re.fullmatch("[0-9]{1,10}", key) else key


def parse_bytes(value: Any, folder: Folder) -> bytes:
    if isinstance(value, dict) and list(value) == ["zeros"] and isinstance(value["zeros"], int) and value["zeros"] >= 0:
        folder.budget.take(check_size(value["zeros"]), "the buffers of zeros")
        return bytes(value["zeros"])
    if isinstance(value, dict) and "base64" not in value:
        check_keys(value, ("base64", "zeros"))
    data = decode(value, folder)
    if not isinstance(data, bytes | np.ndarray):
        raise UsageError('expected the name of a file, {"base64": TEXT} or {"zeros": BYTES}')
    if isinstance(data, bytes):
        return data
    typed = ArrayBytes(as_bytes(data, "it"))
    typed.dtype = data.dtype
    return typed

"""The JSON files of inputs and of results. docs/running.md describes both."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from spirvane.documents import check_keys, parse_record
from spirvane.errors import Diagnostic, SpirvError, UsageError
from spirvane.files import confined, decode_text, read_file
from spirvane.workload.arrays import ArrayBytes
from spirvane.workload.budget import MEMORY_LIMIT
from spirvane.workload.encoding import Folder, decode, encode, with_levels
from spirvane.workload.inputs import DEVICE_MEMORY, Inputs, Slot, as_bytes
from spirvane.workload.naming import make_sampler
from spirvane.workload.packing import check_size
from spirvane.workload.results import RunResult
from spirvane.workload.textures import levels_of

VERSION = 1
Parsed = TypeVar("Parsed")
_RESULT_FLAGS = ("depends_on_order", "may_round", "is_interpreted")
_RESULT_KEYS = ["buffers", "images", "outputs", "discarded", "undefined", "undefined_bytes", *_RESULT_FLAGS]
_DIAGNOSTIC_KEYS = ("code", "message", "offset", "line", "excerpt", "source")


def inputs_json(inputs: Inputs) -> str:
    """It names no other file."""
    record = {each.name: getattr(inputs, each.name) for each in fields(Inputs)}
    record["push_constants"] = as_bytes(inputs.push_constants, "push_constants") or None
    record["buffers"] = {slot: as_bytes(data, "a buffer") for slot, data in inputs.buffers.items()}
    record["images"] = {slot: with_levels(image) for slot, image in inputs.images.items()}
    record["values"] = {name: with_levels(value) for name, value in inputs.values.items()}
    record["stage_inputs"] = {
        port: rows.tolist() if isinstance(rows, np.ndarray) else rows for port, rows in inputs.stage_inputs.items()
    }
    return _dump(record)


def result_json(result: RunResult) -> str:
    record = {key: getattr(result, key) for key in _RESULT_KEYS}
    record["buffers"] = {slot: as_bytes(data, "a buffer") for slot, data in result.buffers.items()}
    record["undefined"] = [{key: getattr(each, key) for key in _DIAGNOSTIC_KEYS} for each in result.undefined] or None
    return _dump(record)


def _dump(record: dict[str, Any]) -> str:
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


def read_inputs(path: str | os.PathLike[str], root: str | None = None, memory_limit: int = MEMORY_LIMIT) -> Inputs:
    """With `root`, it and the files that it names must all be under that folder."""
    folder = Folder(os.path.dirname(path), root, memory_limit)
    return _read(path if root is None else confined(path, root), parse_inputs, folder)


def read_result(path: str | os.PathLike[str]) -> RunResult:
    return _read(path, parse_result, Folder(os.path.dirname(path)))


def _read(path: str | os.PathLike[str], parse: Callable[[str, Folder], Parsed], folder: Folder) -> Parsed:
    try:
        return parse(decode_text(read_file(path)), folder)
    except SpirvError as error:
        error.file = os.fspath(path)
        raise


def parse_inputs(text: str, folder: Folder | None = None) -> Inputs:
    """Without a folder, it can name no file."""
    record, folder = parse_record(text, [each.name for each in fields(Inputs)], VERSION), folder or Folder()
    record |= {
        "spec_constants": _section(record, "spec_constants", _number_or_name, lambda value: value),
        "push_constants": _bytes(record["push_constants"], folder) if "push_constants" in record else b"",
        "buffers": _section(record, "buffers", _slot, lambda value: _bytes(value, folder)),
        "images": _section(record, "images", _slot, lambda value: decode(value, folder)),
        "samplers": _section(record, "samplers", _slot, lambda value: make_sampler(value, "it")),
        "stage_inputs": _section(record, "stage_inputs", _number_or_name, lambda value: decode(value, folder)),
        "values": _section(record, "values", str, lambda value: decode(value, folder)),
    }
    return Inputs(**record)


def parse_result(text: str, folder: Folder | None = None) -> RunResult:
    folder = folder or Folder()

    def array(value: Any) -> Any:
        decoded = decode(value, folder)
        return decoded if np.ma.isMaskedArray(decoded) else np.ma.MaskedArray(levels_of(decoded)[0])

    record = parse_record(text, _RESULT_KEYS, VERSION)
    findings = record.get("undefined", [])
    if not isinstance(findings, list) or not all(isinstance(each, dict) and "code" in each for each in findings):
        raise UsageError('"undefined" must be a list of objects, each with a "code"')
    check_keys([key for each in findings for key in each], _DIAGNOSTIC_KEYS, 'an entry of "undefined"')
    result = RunResult(
        _section(record, "buffers", _slot, lambda value: _bytes(value, folder)),
        _section(record, "images", _slot, array),
        _section(record, "outputs", _number_or_name, array),
        np.ma.getdata(array(record["discarded"])) != 0 if "discarded" in record else None,
        [
            Diagnostic(
                str(each["code"]), str(each.get("message", "")), **{key: each.get(key) for key in _DIAGNOSTIC_KEYS[2:]}
            )
            for each in findings
        ],
        _section(record, "undefined_bytes", _slot, lambda value: _bytes(value, folder)),
    )
    for flag in _RESULT_FLAGS:
        setattr(result, flag, bool(record.get(flag)))
    return result


def _section(record: dict[str, Any], name: str, key_of: Callable[[str], Any], convert: Callable[[Any], Any]) -> Any:
    section, found = record.get(name, {}), {}
    if not isinstance(section, dict):
        raise UsageError(f'"{name}" must be an object')
    for key, value in section.items():
        try:
            if key_of(key) in found:
                raise UsageError("it is there twice")
            found[key_of(key)] = convert(value)
        except UsageError as error:
            raise UsageError(f'in "{name}", at {key!r}: {error}') from None
    return found


def _slot(key: str) -> Slot:
    if key == DEVICE_MEMORY:
        return key
    if not re.fullmatch(r"[0-9]{1,10}(\.[0-9]{1,10}){1,2}", key):
        raise UsageError('expected "SET.BINDING" or "SET.BINDING.INDEX"')
    numbers = tuple(map(int, key.split(".")))
    return numbers[:2] if numbers[2:] == (0,) else numbers


def _number_or_name(key: str) -> int | str:
    return int(key) if re.fullmatch("[0-9]{1,10}", key) else key


def _bytes(value: Any, folder: Folder) -> bytes:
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

"""A reflection as JSON and as tables. Both list each struct once, and refer to it by name."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import Descriptor, EntryPointInfo, PushConstants, Reflection, StageVariable
from spirvane.reflection.pipeline import Pipeline
from spirvane.terminal import printable

VERSION = 1
Row = dict[str, Any]


def reflection_json(reflection: Reflection) -> Row:
    return {
        "version": VERSION,
        "entry_points": [_entry_point(entry) for entry in reflection.entry_points],
        "descriptors": [_descriptor(descriptor) for descriptor in reflection.descriptors],
        "push_constants": [_push_constants(block) for block in reflection.push_constants],
        "spec_constants": [
            {"id": each.spec_id, "name": each.name, "type": each.type.name, "default": _finite(each.default)}
            for each in reflection.spec_constants
        ],
        "structs": [_struct(struct) for struct in _structs(reflection)],
    }


def pipeline_json(pipeline: Pipeline) -> Row:
    layout = ("set", "binding", "name", "kind", "count", "stages", "stage_flags")
    return {
        "version": VERSION,
        "stages": [_entry_point(entry) for entry in pipeline.stages],
        "bindings": [{key: getattr(each, key) for key in layout} for each in pipeline.bindings],
        "push_constant_ranges": [asdict(each) for each in pipeline.push_constant_ranges],
        "vertex_attributes": [asdict(each) for each in pipeline.vertex_attributes],
        "errors": [{"code": each.code, "message": each.message} for each in pipeline.errors],
        "warnings": [{"code": each.code, "message": each.message} for each in pipeline.warnings],
    }


def pipeline_tables(pipeline: Pipeline) -> str:
    found = pipeline_json(pipeline)
    found["stages"] = [{"stage": entry.stage, "entry_point": entry.name} for entry in pipeline.stages]
    keys = ("stages", "vertex_attributes", "bindings", "push_constant_ranges")
    return "\n".join(_table(key.replace("_", " ").capitalize(), found[key]) for key in keys if found[key])


def reflection_tables(reflection: Reflection) -> str:
    found = reflection_json(reflection)
    sections = []
    for entry in found["entry_points"]:
        title = f"Entry point {entry['name']} ({entry['stage']})"
        if "workgroup_size" in entry:
            ids = entry.get("workgroup_size_ids", [None] * 3)
            sizes = zip(entry["workgroup_size"], ids, strict=True)
            title += ", workgroup size " + _cell([size if at is None else f"{size} (id {at})" for size, at in sizes])
        rows = [{"": way, **row} for way, key in (("in", "inputs"), ("out", "outputs")) for row in entry[key]]
        sections.append(_table(title, rows))
        if entry["payloads"]:
            sections.append(_table(f"Payloads of {entry['name']}", entry["payloads"]))
    for key, title in (
        ("descriptors", "Descriptors"),
        ("push_constants", "Push constants"),
        ("spec_constants", "Specialization constants"),
    ):
        if found[key]:
            sections.append(_table(title, found[key]))
    sections += [_table(f"Struct {each['name']}, {each['size']} bytes", each["members"]) for each in found["structs"]]
    return "\n".join(sections)


def _finite(number: float) -> float | str:
    return number if math.isfinite(number) else str(number)


def _present(row: Row) -> Row:
    return {key: value for key, value in row.items() if value is not None}


def _entry_point(entry: EntryPointInfo) -> Row:
    return _present(
        {
            "name": entry.name,
            "stage": entry.stage,
            "workgroup_size": entry.workgroup_size and list(entry.workgroup_size),
            "inputs": [_stage_variable(variable) for variable in entry.inputs],
            "outputs": [_stage_variable(variable) for variable in entry.outputs],
            "descriptors": [[each.set, each.binding] for each in entry.descriptors],
            "push_constants": [block.name for block in entry.push_constants],
            "stage_flag": entry.stage_flag,
            "workgroup_size_ids": entry.workgroup_size_ids and list(entry.workgroup_size_ids),
            "used_members": {
                "descriptors": [list(each.used_members) for each in entry.descriptors],
                "push_constants": [list(block.used_members) for block in entry.push_constants],
            },
            "payloads": [
                _present({key: getattr(each, key) for key in ("name", "kind", "location", "size")})
                | {"type": each.type.name}
                for each in entry.payloads
            ],
        }
    )


def _stage_variable(variable: StageVariable) -> Row:
    return _present(
        {
            "name": variable.name,
            "type": variable.type.name,
            "location": variable.location,
            "component": variable.component or None,
            "index": variable.index or None,
            "builtin": variable.builtin,
            "interpolation": None if variable.interpolation == "smooth" else variable.interpolation,
            "vertices": variable.vertices,
            "rate": None if variable.rate == "vertex" else variable.rate,
            "semantic": variable.semantic,
            "format": variable.format,
            "unused": not variable.is_used or None,
        }
    )


def _descriptor(descriptor: Descriptor) -> Row:
    row: Row = {key: getattr(descriptor, key) for key in ("set", "binding", "name", "kind", "count", "access")}
    if image := descriptor.image:
        row |= {"type": image.texel.name, "dimension": image.dimension, "format": image.format}
        row |= {"arrayed": image.is_arrayed, "multisampled": image.is_multisampled, "depth": image.is_depth}
    else:
        row["type"] = descriptor.type.name
    if descriptor.is_buffer:
        row |= {"size": descriptor.type.size, "used_members": list(descriptor.used_members)}
    counter = descriptor.counter and [descriptor.counter.set, descriptor.counter.binding]
    index = descriptor.input_attachment_index
    return row | _present({"input_attachment_index": index, "user_type": descriptor.user_type, "counter": counter})


def _push_constants(block: PushConstants) -> Row:
    row = {"name": block.name, "type": block.type.name, "size": block.type.size}
    return row | {"range_offset": block.offset, "range_size": block.size, "used_members": list(block.used_members)}


def _structs(reflection: Reflection) -> list[DataType]:
    roots = [each.type for each in reflection.descriptors] + [each.type for each in reflection.push_constants]
    roots += [each.type for entry in reflection.entry_points for each in entry.inputs + entry.outputs]
    roots += [each.type for entry in reflection.entry_points for each in entry.payloads]
    seen: dict[DataType, None] = {}
    stack = roots[::-1]
    while stack:
        whole = stack.pop()
        if whole not in seen:
            seen[whole] = None
            stack += [part for part in (whole.element, whole.pointee) if part]
            stack += [member.type for member in reversed(whole.members)]
    return [each for each in seen if each.kind == "struct"]


def _struct(struct: DataType) -> Row:
    members = []
    for member in struct.members:
        row: Row = {"offset": member.offset, "name": member.name, "type": member.type.name, "size": member.type.size}
        inner = member.type
        while inner.kind == "array" and inner.element:
            row.setdefault("array_strides", []).append(inner.stride)
            inner = inner.element
        if inner.kind == "matrix":
            row |= {"matrix_stride": inner.matrix_stride, "row_major": inner.is_row_major}
        members.append(row)
    return {"name": struct.name, "size": struct.size, "members": members}


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return printable(", ".join(map(str, value)))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else printable(str(value))


def _table(title: str, rows: Sequence[Row]) -> str:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    lines = [[key.replace("_", " ") for key in keys]] if rows else []
    lines += [[_cell(row.get(key)) for key in keys] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = ["  ".join(["", *map(str.ljust, line, widths)]).rstrip() for line in lines]
    return "\n".join([printable(title), *padded, ""])

"""The rows of a vertex shader's inputs and outputs.

A translated one runs as a compute shader, since WebGPU has no way to read a vertex's outputs:

    @vertex fn main(@location(0) at: vec2f) -> Outputs    =>    fn main(at: vec2f) -> Outputs

A new entry point calls it for each vertex. One buffer has a row for each: its attributes, then room for its outputs.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from spirvane.devices.job import Array, Buffer, Job, Shader, Slot
from spirvane.devices.supply import Supplied, refusal
from spirvane.reflection.model import EntryPointInfo, StageVariable
from spirvane.workload.inputs import Inputs, vertex_count
from spirvane.workload.packing import port_types
from spirvane.workload.results import RunResult
from spirvane.workload.slots import Port

_ATTRIBUTE = r"@\w+(?:\([^)]*\))?\s*"
_DECLARATION = re.compile(rf"@(?:location|builtin)\((\w+)\)\s*(?:{_ATTRIBUTE})*([^\s:]+): (\w+(?:<[^>]*>)?)")
_BUILT_IN_INPUTS = {"vertex_index": "spv_id.x", "instance_index": "0u"}
_BUILT_IN_OUTPUTS = {"position": "Position", "clip_distances": "ClipDistance"}
_WORDS = {"float": ("f32", np.float32), "int": ("i32", np.int32), "uint": ("u32", np.uint32)}
_WHOLE = "_"  # In place of a member, for a result that is no struct. It is not an identifier.
_WORKGROUP_SIZE = 256
_COMPUTE_STAGE = 4  # GPUShaderStage


def as_dispatch(job: Job, entry: EntryPointInfo, inputs: Inputs) -> tuple[Job, Slot, Supplied]:
    """The job that stands in for a draw, and the buffer that it needs besides."""
    shader, count = job.shaders["vertex"], vertex_count(inputs)
    assert isinstance(shader.code, str)
    head = re.search(rf"@vertex\s+(fn {shader.entry_point}\([^{{]*)-> ((?:{_ATTRIBUTE})*)([^{{]*) \{{", shader.code)
    assert head is not None
    struct = re.search(rf"struct {re.escape(head[3])} \{{([^}}]*)", shader.code)
    members = struct[1] if struct else f"{head[2]}{_WHOLE}: {head[3]}"
    arguments, attributes = _arguments(head[1], entry, inputs.stage_inputs, count)
    stores, places = _stores(members, entry, attributes.shape[1])
    rows = np.hstack([attributes, np.zeros((count, len(stores)), np.uint32)])
    slot = (0, 1 + max((binding for group, binding in job.layout if group == 0), default=-1))
    code = f"""{shader.code.replace(head[0], re.sub(_ATTRIBUTE, "", head[0].removeprefix("@vertex")))}
        @group(0) @binding({slot[1]}) var<storage, read_write> spv_rows: array<array<u32, {rows.shape[1]}>>;
        @compute @workgroup_size({_WORKGROUP_SIZE}) fn spv_vertices(@builtin(global_invocation_id) spv_id: vec3u) {{
            if spv_id.x >= {count} {{ return; }}
            let spv_row = &spv_rows[spv_id.x];
            let spv_outputs = {shader.entry_point}({", ".join(arguments)});
            {" ".join(stores)}
        }}"""

    dispatch = replace(
        job,
        shaders={"compute": Shader(code, "spv_vertices")},
        workgroups=(-(-count // _WORKGROUP_SIZE), 1, 1),
        workgroup_size=(_WORKGROUP_SIZE, 1, 1),
        layout={at: {**each, "visibility": _COMPUTE_STAGE} for at, each in job.layout.items()},
    )
    return dispatch, slot, output_rows(rows, entry, places)


def output_rows(rows: Array, entry: EntryPointInfo, places: Mapping[Port, slice]) -> Supplied:
    """The buffer that starts as these words, and in which a vertex leaves each port at its place in its row."""

    def keep(result: RunResult, data: bytes) -> None:
        words = np.frombuffer(data, np.uint32).reshape(rows.shape)
        for port, (scalar, lanes) in port_types(entry.outputs).items():
            if port in places:
                values = words[:, places[port]].view(scalar.dtype() if scalar.size == 8 else _WORDS[scalar.kind][1])
                shape = len(rows), 4 if isinstance(port, int) else lanes
                result.outputs[port] = output = np.ma.MaskedArray(np.zeros(shape, scalar.dtype()), True)
                output[:, : values.shape[1]] = values

    return Supplied(Buffer(rows.tobytes()), keep)


def attribute_rows(variables: list[StageVariable], tables: Mapping[Port, Array], count: int) -> dict[int, Array]:
    """For a draw. Every input that is declared needs them, even if it is not used."""
    attributes = {}
    for port, (scalar, _) in port_types(variables).items():
        if isinstance(port, int):
            if scalar.size == 8:
                raise refusal("a vertex input of 64 bits", f"location {port}")
            attributes[port] = rows = np.zeros((count, 4), _WORDS[scalar.kind][1])
            if port in tables and tables[port].dtype == scalar.dtype():
                rows[:, : tables[port].shape[1]] = tables[port][:, :4]
    return attributes


def _lanes(of_type: str) -> int:
    found = re.search(r"vec(\d)|, (\d+)>", of_type)
    return int(found[1] or found[2]) if found else 1


def _arguments(head: str, entry: EntryPointInfo, tables: Mapping[Port, Array], count: int) -> tuple[list[str], Array]:
    """An expression for each parameter, and the words that they read for each vertex."""
    arguments, words = [], np.zeros((count, 0), np.uint32)
    types = port_types(entry.inputs)
    for port, _, of_type in _DECLARATION.findall(head):
        if port in _BUILT_IN_INPUTS:
            arguments.append(_BUILT_IN_INPUTS[port])
        elif int(port) not in types:
            arguments.append(f"{of_type}()")  # The shader does not use it.
        else:
            name, dtype = _WORDS[types[int(port)][0].kind]
            given, values = tables[int(port)][:, : _lanes(of_type)], np.zeros((count, _lanes(of_type)), dtype)
            values[:, : given.shape[1]] = given
            start, words = words.shape[1], np.hstack([words, values.view(np.uint32)])
            lanes = [f"bitcast<{name}>((*spv_row)[{at}])" for at in range(start, words.shape[1])]
            arguments.append(f"{of_type}({f'vec{len(lanes)}' if lanes[1:] else ''}({', '.join(lanes)}))")
    return arguments, words


def _stores(members: str, entry: EntryPointInfo, start: int) -> tuple[list[str], dict[Port, slice]]:
    """A statement for each word of output, and where in a row each port's words are."""
    stores: list[str] = []
    places: dict[Port, slice] = {}
    types = port_types(entry.outputs)
    for text, member, of_type in _DECLARATION.findall(members):
        port: Port = _BUILT_IN_OUTPUTS.get(text) or int(text)
        name, first = _WORDS[types[port][0].kind][0] if port in types else "f32", start + len(stores)
        parts = [f"[{lane}]" for lane in range(_lanes(of_type))] if re.match("vec|array", of_type) else [""]
        value = "spv_outputs" if member == _WHOLE else f"spv_outputs.{member}"
        for at, part in enumerate(parts, first):
            stores.append(f"(*spv_row)[{at}] = bitcast<u32>({name}({value}{part}));")
        places[port] = slice(first, first + len(parts))
    return stores, places

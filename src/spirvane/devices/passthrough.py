"""The vertex shader that gives a fragment shader on a device the inputs that the interpreter gives it.

It draws one front-facing triangle, twice as wide and as high as the target, from the target's top left corner.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from spirvane.errors import Unsupported
from spirvane.formats.api import assemble
from spirvane.reflection.model import StageVariable
from spirvane.workload.builtins import DEPTH
from spirvane.workload.packing import Array, channels, port_types
from spirvane.workload.slots import Port

# A translation reads these as varyings, at this step from `distance_location`, so here they clip nothing.
DISTANCES = {"ClipDistance": 0, "CullDistance": 2}
_INTERPOLATIONS = {"flat": "Flat", "noperspective": "NoPerspective"}
_TYPES = {"float": "OpTypeFloat 32", "int": "OpTypeInt 32 1", "uint": "OpTypeInt 32 0"}


class _Output(NamedTuple):
    decorations: list[str]
    kind: str
    rows: Array  # One for each vertex.


def distance_location(variables: list[StageVariable]) -> int:
    return 1 + max((port for port in port_types(variables) if isinstance(port, int)), default=-1)


def vertex_shader(name: str, variables: list[StageVariable], tables: Mapping[Port, Array], is_y_up: bool) -> bytes:
    """`variables` are the fragment shader's inputs, and `tables` their complete values."""
    down = -1 if is_y_up else 1
    corners = np.array([[-1, -down, DEPTH, 1], [-1, 3 * down, DEPTH, 1], [3, -down, DEPTH, 1]], np.float32)
    outputs = [_Output(["BuiltIn Position"], "float", corners)]
    located = [variable for variable in variables if variable.location is not None or variable.builtin in DISTANCES]
    interpolations = {channel.port: each.interpolation for each in located for channel in channels(each)}
    for port, (scalar, count) in port_types(located).items():
        if scalar.size != 4 or scalar.kind not in _TYPES:
            raise Unsupported("running on a device with a stage input that is not of 32 bits", f"location {port}")
        given = np.zeros((3, count), scalar.dtype())
        if port in tables:
            given[:, : tables[port].shape[1]] = tables[port][:, :count]
        rows = given[[0, 0, 0]]
        if scalar.kind == "float" and interpolations[port] != "flat" and len(tables.get(port, ())) == 3:
            rows[1:] = 2 * given[[2, 1]] - given[0]
        extra = [_INTERPOLATIONS[interpolations[port]]] if interpolations[port] in _INTERPOLATIONS else []
        first = port if isinstance(port, int) else distance_location(variables) + DISTANCES[port]
        for start in range(0, count, 4):
            outputs.append(_Output([f"Location {first + start // 4}", *extra], scalar.kind, rows[:, start : start + 4]))
    return assemble(_text(name, outputs), target_env="spv1.0")


def _text(name: str, outputs: list[_Output]) -> str:
    decorations, declarations, code = [], [], []
    for kind, declaration in _TYPES.items():
        declarations += [f"%{kind}1 = {declaration}"]
        declarations += [f"%{kind}{count} = OpTypeVector %{kind}1 {count}" for count in (2, 3, 4)]
    for number, (notes, kind, rows) in enumerate(outputs):
        it, count = f"%o{number}", rows.shape[1]
        decorations += [f"OpDecorate {it} {note}" for note in notes]
        declarations += [f"{it}_type = OpTypePointer Output %{kind}{count}", f"{it} = OpVariable {it}_type Output"]
        for lane, words in enumerate(rows.view(np.uint32).T.tolist()):
            declarations += [f"{it}_{lane}_{row} = OpConstant %{kind}1 !{word}" for row, word in enumerate(words)]
            code.append(f"{it}_{lane}_later = OpSelect %{kind}1 %is_second {it}_{lane}_1 {it}_{lane}_2")
            code.append(f"{it}_{lane} = OpSelect %{kind}1 %is_first {it}_{lane}_0 {it}_{lane}_later")
        lanes = " ".join(f"{it}_{lane}" for lane in range(count))
        code += [f"{it}_all = OpCompositeConstruct %{kind}{count} {lanes}"] * (count > 1)
        code.append(f"OpStore {it} {it}_all" if count > 1 else f"OpStore {it} {lanes}")
    escaped = name.replace("\\", "\\\\").replace('"', '\\"')
    interface = " ".join(f"%o{number}" for number in range(len(outputs)))
    return f"""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "{escaped}" %index {interface}
        OpDecorate %index BuiltIn VertexIndex
        {" ".join(decorations)}
        {" ".join(declarations)}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %function = OpTypeFunction %void
        %index_type = OpTypePointer Input %uint1
        %index = OpVariable %index_type Input
        %zero = OpConstant %uint1 0
        %one = OpConstant %uint1 1
        %main = OpFunction %void None %function
        %entry = OpLabel
        %vertex = OpLoad %uint1 %index
        %is_first = OpIEqual %bool %vertex %zero
        %is_second = OpIEqual %bool %vertex %one
        {" ".join(code)}
        OpReturn
        OpFunctionEnd"""

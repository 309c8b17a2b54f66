"""Join the lanes that a constructor takes one by one from the same value.

vec4f(v.x, v.y, v.z, 1.0)             =>    vec4f(v.xyz, 1.0)
vec2f(x, x)                           =>    vec2f(x)
vec3f(uv, layer).xy                   =>    uv
mat2x2f(a[0] + b[0], a[1] + b[1])     =>    a + b
"""

from __future__ import annotations

from typing import final

from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import NO_NODE, Node
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import MATRIX, VECTOR


def join_lanes(job: Job) -> None:
    _Lanes(job.program).run()


@final
class _Lanes(Rewriter):
    def visit(self, node: Node) -> Node | None:
        parts = node.arguments
        if (node.op == "swizzle" or node.op == "extract") and parts[0].op == "construct" and not node.name:
            return self._take_back(node)
        if node.op != "construct" or not parts:
            return None
        if node.type.kind != VECTOR:
            if node.type.kind == MATRIX:
                _join_columns(node)
            return None
        if all(part is parts[0] for part in parts):
            if parts[0].type.lanes == 1:
                node.arguments = parts[:1]
            return None
        runs: list[list[Node]] = []
        for part in parts:
            if runs and _source(part) is not NO_NODE and _source(part) is _source(runs[-1][0]):
                runs[-1].append(part)
            else:
                runs.append([part])
        if len(runs) < len(parts):
            node.arguments = [run[0] if len(run) == 1 else self._join(run) for run in runs]
            if len(runs) == 1:
                node.op = "let"
                return None if node.name else node.arguments[0]
        return None

    def _take_back(self, node: Node) -> Node | None:
        """The operands of a constructor, if the node picks exactly their lanes from it."""
        whole = node.arguments[0]
        if whole.name or whole.type.kind != VECTOR or len(whole.arguments) == 1:
            return None
        if node.op == "extract" and node.arguments[1].op != "constant":
            return None
        start = node.arguments[1].bits if node.op == "extract" else "xyzw".find(node.text)
        taken = []
        lane = 0
        for part in whole.arguments:
            if start <= lane and lane + part.type.lanes <= start + node.type.lanes:
                taken.append(part)
            lane += part.type.lanes
        return self.join(taken) if start >= 0 and sum(part.type.lanes for part in taken) == node.type.lanes else None

    def _join(self, run: list[Node]) -> Node:
        return self.swizzle(_source(run[0]), [part.arguments[1].bits for part in run])


def _join_columns(node: Node) -> None:
    op = node.arguments[0].op
    if op != "add" and op != "sub":
        return
    wholes = [side.arguments[0] for side in node.arguments[0].arguments if side.op == "extract"]
    if len(wholes) != 2 or any(whole.type is not node.type for whole in wholes):
        return
    for index, column in enumerate(node.arguments):
        if column.op != op or column.name or column.attributes:
            return
        for side, whole in zip(column.arguments, wholes, strict=True):
            if side.op != "extract" or side.arguments[0] is not whole or side.arguments[1].lane_bits() != [index]:
                return
    node.op = op
    node.arguments = wholes


def _source(part: Node) -> Node:
    if part.op != "extract" or part.name or part.arguments[0].type.kind != VECTOR:
        return NO_NODE
    whole, lane = part.arguments
    return whole if lane.op == "constant" and lane.bits < whole.type.count else NO_NODE

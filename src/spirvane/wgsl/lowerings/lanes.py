"""Join the lanes that a constructor takes one by one from the same vector.

vec4f(v.x, v.y, v.z, 1.0)    =>    vec4f(v.xyz, 1.0)
"""

from __future__ import annotations

from typing import final

from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import NO_NODE, Node
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import VECTOR


def join_lanes(job: Job) -> None:
    _Lanes(job.program).run()


@final
class _Lanes(Rewriter):
    def visit(self, node: Node) -> Node | None:
        parts = node.arguments
        if node.op != "construct" or node.type.kind != VECTOR or all(part is parts[0] for part in parts):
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

    def _join(self, run: list[Node]) -> Node:
        return self.swizzle(_source(run[0]), [part.arguments[1].bits for part in run])


def _source(part: Node) -> Node:
    if part.op != "extract" or part.name or part.arguments[0].type.kind != VECTOR:
        return NO_NODE
    whole, lane = part.arguments
    return whole if lane.op == "constant" and lane.bits < whole.type.count else NO_NODE

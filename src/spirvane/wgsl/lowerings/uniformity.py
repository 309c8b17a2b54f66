"""Predict WGSL's uniformity analysis: which operations it would find in control flow that may diverge.

As in WGSL's specification, each function gets a graph of what depends on what, and a summary for its
callers. This is never more hopeful than the specification. It recurses into regions, whose depth
must have been checked.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.wgsl.ir import Function, Node, Program, Region
from spirvane.wgsl.operations import DERIVATIVES, is_subgroup_operation

# The kinds of operation that need uniform control flow.
BARRIER: Final = 0
FENCE: Final = 1
DERIVATIVE: Final = 2
SUBGROUP: Final = 3
_KINDS: Final = 4

_DIVERGENT: Final = 0  # The first two vertices of each graph.
_START: Final = 1

_NEXT: Final = 1  # The ways out of a region.
_BREAK: Final = 2
_CONTINUE: Final = 4
_RETURN: Final = 8

_UNIFORM_BUILTINS: Final = ("@builtin(workgroup_id)", "@builtin(num_workgroups)", "@builtin(num_subgroups)")


@final
class Uniformity:
    def __init__(self, program: Program) -> None:
        self.failures: dict[int, Function] = {}  # By kind, a function in which it may be divergent.
        self.shared_loads: list[Node] = []  # Barriers are uniform only if these use workgroupUniformLoad.
        self.summaries: dict[Function, _Summary] = {}
        for function in program.functions:
            self.summaries[function] = _Graph(self, function).summarize()


@final
class _Sources:
    """What a search of a function's graph came to."""

    def __init__(self) -> None:
        self.is_divergent = False
        self.parameters: list[int] = []


@final
class _Summary:
    def __init__(self) -> None:
        self.needs: dict[int, _Sources] = {}  # By kind: it needs uniform calls, and these parameters.
        self.result = _Sources()
        self.written: dict[int, _Sources] = {}  # By parameter: what it points to afterwards.


@final
class _Graph:
    def __init__(self, analysis: Uniformity, function: Function) -> None:
        self._analysis = analysis
        self._function = function
        self._edges: list[list[int]] = [[], []]
        self._values: dict[Node, int] = {}  # For a pointer, its indices.
        self._contents: dict[Node, int] = {}  # Of local variables, here and now.
        self._merged: dict[Node, int] = {}  # For each, all that it holds within the innermost construct.
        self._changed: list[Node] = []  # Those of them that the region in hand has assigned.
        self._shared_loads: dict[int, Node] = {}
        self._needs: list[list[int]] = [[] for _ in range(_KINDS)]
        self._results: list[int] = []
        self._flow = _START
        self._assigned = _variables_assigned(function)

    def summarize(self) -> _Summary:
        function, summary = self._function, _Summary()
        for parameter in function.parameters:  # Their vertices come straight after _START.
            is_uniform = parameter.text in _UNIFORM_BUILTINS or (
                function.stage == "compute" and "subgroup_size" in parameter.text
            )
            vertex = self._vertex([_DIVERGENT] if function.stage and not is_uniform else [])
            (self._contents if parameter.type.space else self._values)[parameter] = vertex
        outer = self._merged = {parameter: self._vertex([vertex]) for parameter, vertex in self._contents.items()}
        self._region(function.body)
        for kind, vertices in enumerate(self._needs):
            if vertices:
                summary.needs[kind] = self._search(vertices, kind == BARRIER)
                if summary.needs[kind].is_divergent:
                    self._analysis.failures.setdefault(kind, function)
        summary.result = self._search(self._results, False)
        for index, parameter in enumerate(function.parameters):
            if parameter in outer:
                summary.written[index] = self._search([outer[parameter]], False)
        return summary

    def _search(self, starts: list[int], may_change_loads: bool) -> _Sources:
        sources = _Sources()
        seen = set(starts)
        pending = list(dict.fromkeys(starts))
        while pending:
            vertex = pending.pop()
            if vertex in self._shared_loads and may_change_loads:
                self._analysis.shared_loads.append(self._shared_loads[vertex])
            elif vertex == _DIVERGENT or vertex in self._shared_loads:
                sources.is_divergent = True
            elif 0 <= vertex - _START - 1 < len(self._function.parameters):
                sources.parameters.append(vertex - _START - 1)
            for target in self._edges[vertex]:
                if target not in seen:
                    seen.add(target)
                    pending.append(target)
        return sources

    def _vertex(self, edges: list[int]) -> int:
        self._edges.append(edges)
        return len(self._edges) - 1

    def _operands(self, node: Node) -> list[int]:
        return [self._values[argument] for argument in node.arguments if argument in self._values]

    def _assign(self, variable: Node, vertex: int) -> None:
        self._contents[variable] = vertex
        if variable in self._merged:
            self._edges[self._merged[variable]].append(vertex)
            self._changed.append(variable)

    def _region(self, region: Region) -> int:
        exits = 0
        for node in region.nodes:
            op = node.op
            own = _NEXT
            if node.regions:
                own = self._construct(node)
            elif op == "return":
                self._results += [self._flow, *self._operands(node)]
                own = _RETURN
            elif op == "break" or op == "continue":
                own = _BREAK if op == "break" else _CONTINUE
            elif op == "break_if":
                self._flow = self._vertex([self._flow, *self._operands(node)])
                own = _BREAK | _NEXT
            else:
                self._operation(node)
            exits |= own & ~_NEXT
        return exits | _NEXT  # Whether a region can complete makes no difference to what must be uniform.

    def _construct(self, node: Node) -> int:
        before, outer, changed, is_loop = self._flow, self._merged, self._changed, node.op == "loop"
        entering = {
            variable: self._contents[variable] for variable in self._assigned[node] if variable in self._contents
        }
        merged = self._merged = {variable: self._vertex([vertex]) for variable, vertex in entering.items()}
        inside = self._flow = self._vertex([before, *self._operands(node)])
        exits, ends = 0, []
        starts, stale = merged if is_loop else entering, list(merged)
        for region in node.regions:
            for variable in stale:
                self._contents[variable] = starts[variable]
            stale = self._changed = []
            if not is_loop:
                self._flow = inside
            exits |= self._region(region)
            ends.append(self._flow)
        if is_loop:
            self._edges[inside] += ends
        exits &= ~(_BREAK | _CONTINUE if is_loop else _BREAK if node.op == "switch" else 0)
        self._flow = before if exits == _NEXT else self._vertex(ends)
        self._merged, self._changed = outer, changed
        for variable, vertex in merged.items():
            self._assign(variable, vertex)
        return exits

    def _operation(self, node: Node) -> None:
        op, edges = node.op, self._operands(node)
        if op == "var":
            self._contents[node] = self._vertex([self._flow, *edges])
        elif op == "store":
            pointer = node.arguments[0]
            root = pointer.root
            if root in self._contents:
                self._assign(
                    root, self._vertex([self._flow, *edges] + ([] if root is pointer else [self._contents[root]]))
                )
        elif op == "load":
            self._load(node, edges)
        elif op == "call":
            self._call(node)
        elif op == "barrier" or op == "fence":
            self._needs[BARRIER if op == "barrier" else FENCE].append(self._flow)
        elif op in DERIVATIVES:
            self._needs[DERIVATIVE].append(self._flow)
            self._values[node] = _DIVERGENT
        elif is_subgroup_operation(op):
            self._needs[SUBGROUP].append(self._flow)
            if op in ("subgroupShuffleUp", "subgroupShuffleDown", "subgroupShuffleXor"):
                self._needs[SUBGROUP].append(self._values.get(node.arguments[1], _START))
            self._values[node] = _DIVERGENT
        elif op.startswith("atomic") or (op == "textureLoad" and node.arguments[0].type.access == "read_write"):
            self._values[node] = _DIVERGENT
        elif edges:
            self._values[node] = edges[0] if len(edges) == 1 else self._vertex(edges)

    def _load(self, node: Node, edges: list[int]) -> None:
        root = node.arguments[0].root
        space = root.type.space
        if root in self._contents:
            edges.append(self._contents[root])
        elif space == "workgroup":
            edges.append(self._flow)
            self._shared_loads[len(self._edges)] = node
        elif space == "private" or "Writable" in root.attributes:
            edges.append(_DIVERGENT)
        self._values[node] = self._vertex(edges)

    def _call(self, node: Node) -> None:
        summary = self._analysis.summaries[node.function]
        passed = [self._contents.get(value, self._values.get(value, _START)) for value in node.arguments]
        for kind, sources in summary.needs.items():
            self._needs[kind] += [self._flow] + [passed[index] for index in sources.parameters]
        self._values[node] = self._outcome(summary.result, passed)
        for index, sources in summary.written.items():
            self._assign(node.arguments[index], self._outcome(sources, passed))

    def _outcome(self, sources: _Sources, passed: list[int]) -> int:
        if sources.is_divergent:
            return _DIVERGENT
        return self._vertex([self._flow] + [passed[index] for index in sources.parameters])


def _variables_assigned(function: Function) -> dict[Node, dict[Node, None]]:
    """For each construct, the local variables that may change in it."""
    assigned: dict[Node, dict[Node, None]] = {}
    for construct in reversed(function.nodes()):
        if construct.regions:
            found: dict[Node, None] = {}
            for region in construct.regions:
                for node in region.nodes:
                    if node.regions:
                        found.update(assigned[node])
                    elif node.op == "store" or node.op == "call":
                        for argument in node.arguments:
                            if argument.type.space == "function":
                                found[argument.root] = None
            assigned[construct] = found
    return assigned

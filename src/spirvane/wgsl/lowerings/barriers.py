"""Meet WGSL's demand that barriers, derivatives and subgroup operations be in uniform control flow.

The last two can be excused by a directive. A barrier cannot, but it may depend on workgroup memory that
is read with workgroupUniformLoad. WGSL has no memory barrier without a control barrier, so one joins
the control barrier next to it, or becomes one where that is allowed.
"""

from __future__ import annotations

from typing import final

from spirvane.errors import Unsupported
from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import Node, Region
from spirvane.wgsl.lowerings.uniformity import BARRIER, DERIVATIVE, FENCE, SUBGROUP, Uniformity
from spirvane.wgsl.operations import has_convergent
from spirvane.wgsl.options import Job, place_of
from spirvane.wgsl.types import VECTOR


def lower_barriers(job: Job) -> None:
    program = job.program
    has_barriers = "barrier" in program.ops or "fence" in program.ops
    is_straight = not program.has_any(["if", "loop", "switch"]) and "enable subgroups" not in program.directives
    if not has_barriers and (is_straight or not has_convergent(program.ops)):
        return
    if "fence" in program.ops:
        for function in program.functions:
            for region in function.regions():
                _join_neighbours(region)
    uniformity = Uniformity(program)
    if BARRIER in uniformity.failures:
        raise Unsupported(
            "a barrier in control flow that WGSL cannot prove uniform",
            place_of(uniformity.failures[BARRIER]),
            "let its conditions depend only on uniform or read-only buffers, workgroup memory and the workgroup's id",
        )
    for load in uniformity.shared_loads:
        load.op = "workgroupUniformLoad"
        program.ops.add(load.op)
    for kind, rule in ((DERIVATIVE, "derivative_uniformity"), (SUBGROUP, "subgroup_uniformity")):
        if kind in uniformity.failures and (kind == DERIVATIVE or job.options.dialect != "naga"):
            program.require(f"diagnostic(off, {rule})")
    if has_barriers:
        is_compute = all(entry.stage == "compute" for entry in program.entry_points())
        _Barriers(job, is_compute and FENCE not in uniformity.failures).run()


def _join_neighbours(region: Region) -> None:
    kept: list[Node] = []
    for node in region.nodes:
        if kept and node.op in ("barrier", "fence") and kept[-1].op in ("barrier", "fence"):
            kept[-1].text += f" {node.text}"
            kept[-1].op = "barrier" if node.op == "barrier" else kept[-1].op
        else:
            kept.append(node)
    region.nodes = kept


@final
class _Barriers(Rewriter):
    def __init__(self, job: Job, keeps_fences: bool) -> None:
        super().__init__(job.program)
        self._job = job
        self._keeps_fences = keeps_fences
        self._memories = []  # Those that can change.
        if any("Writable" in variable.attributes for variable in job.program.globals):
            self._memories.append("storage")
        if any(variable.type.access == "read_write" for variable in job.program.globals):
            self._memories.append("texture")

    def visit(self, node: Node) -> Node | None:
        if node.op == "workgroupUniformLoad" and node.arguments[0].op == "access":
            whole, lane = node.arguments[0].arguments
            if whole.type.element.kind == VECTOR:  # Whose lanes have no address.
                return self.extract(self.emit(node.op, whole.type.element, [whole]), lane)
        if node.op == "fence" and not self._keeps_fences:
            self._job.warn(
                "memory and subgroup barriers are left out: WGSL has them only where a whole workgroup waits"
            )
            return node
        if node.op != "barrier" and node.op != "fence":
            return None
        memories = [memory for memory in self._memories if memory in node.text]
        for memory in ["workgroup", *memories] if "workgroup" in node.text or not memories else memories:
            self.statement(f"{memory}Barrier", [])
        return node

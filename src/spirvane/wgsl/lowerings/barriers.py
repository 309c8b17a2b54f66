"""Meet WGSL's demand that barriers, derivatives and subgroup operations be in uniform control flow.

The last two can be excused by a directive. A barrier cannot, but it may depend on workgroup memory that
is read with workgroupUniformLoad, and failing that `convergence` rearranges the code. WGSL has no memory
barrier without a control barrier, so one joins the control barrier next to it, or becomes one.
"""

from __future__ import annotations

from typing import final

from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import Node, Program, Region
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
        _drop_idle_fences(job)
    uniformity = Uniformity(program)
    if BARRIER in uniformity.failures or FENCE in uniformity.failures:
        _settle_fences(program)
        uniformity = Uniformity(program)
    if BARRIER in uniformity.failures:
        from spirvane.wgsl.lowerings.convergence import converge_barriers

        converge_barriers(program)
        uniformity = Uniformity(program)
    for load in uniformity.shared_loads:
        load.op = "workgroupUniformLoad"
        program.ops.add(load.op)
    for kind, rule in ((DERIVATIVE, "derivative_uniformity"), (SUBGROUP, "subgroup_uniformity")):
        if kind in uniformity.failures and (kind == DERIVATIVE or job.options.dialect != "naga"):
            program.require(f"diagnostic(off, {rule})")
    if has_barriers:
        _Barriers(program).run()


def _changing_memories(program: Program) -> list[str]:
    memories = []
    if any(variable.type.space == "workgroup" for variable in program.globals):
        memories.append("workgroup")
    if any("Writable" in variable.attributes for variable in program.globals):
        memories.append("storage")
    if any(variable.type.access == "read_write" for variable in program.globals):
        memories.append("texture")
    return memories


def _orders_alone(program: Program, fence: Node) -> bool:
    """Otherwise no invocation can tell that another has passed it, except at a control barrier."""
    return "subgroup" in fence.text or any(op.startswith("atomic") for op in program.ops)


def _drop_idle_fences(job: Job) -> None:
    """Those on memory that never changes, and those of stages that have no barriers."""
    program = job.program
    memories = _changing_memories(program)
    drawing = sum([1 << number for number, entry in enumerate(program.entry_points()) if entry.stage != "compute"])
    for function, reaching in program.reaching().items():
        for region in function.regions():
            _join_neighbours(region)
            kept = []
            for node in region.nodes:
                if node.op != "fence":
                    kept.append(node)
                elif any(memory in node.text for memory in memories):
                    if not reaching & drawing:
                        kept.append(node)
                    elif _orders_alone(program, node):
                        job.differ("memory-order", place_of(function), "use a compute shader")
            region.nodes = kept


def _settle_fences(program: Program) -> None:
    """Make each a control barrier, or leave its work to those that there are."""
    regions = [region for function in program.functions for region in function.regions()]
    left: dict[str, None] = {}
    for region in regions:
        for node in region.nodes:
            if node.op == "fence":
                if _orders_alone(program, node):
                    node.op = "barrier"
                else:
                    left[node.text] = None
    for region in regions if left else []:
        region.nodes = [node for node in region.nodes if node.op != "fence"]
        for node in region.nodes:
            if node.op == "barrier":
                node.text = " ".join([node.text, *left])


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
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._memories = [memory for memory in _changing_memories(program) if memory != "workgroup"]

    def visit(self, node: Node) -> Node | None:
        if node.op == "workgroupUniformLoad" and node.arguments[0].op == "access":
            whole, lane = node.arguments[0].arguments
            if whole.type.element.kind == VECTOR:  # Whose lanes have no address.
                return self.extract(self.emit(node.op, whole.type.element, [whole]), lane)
        if node.op != "barrier" and node.op != "fence":
            return None
        memories = [memory for memory in self._memories if memory in node.text]
        for memory in ["workgroup", *memories] if "workgroup" in node.text or not memories else memories:
            self.statement(f"{memory}Barrier", [])
        return node

"""Refuse what a stage cannot do in WGSL, and what is beyond the limits of WGSL's compilers."""

from __future__ import annotations

from typing import Final

from spirvane.errors import Unsupported
from spirvane.wgsl.ir import Function, Node
from spirvane.wgsl.operations import DERIVATIVES, has_convergent, is_subgroup_operation
from spirvane.wgsl.options import Job, place_of

_MOST_PARAMETERS: Final = 255
_MOST_CASES: Final = 16383


def check_counts(job: Job) -> None:
    for function in job.program.functions:
        if len(function.parameters) > _MOST_PARAMETERS:
            raise Unsupported("a function with this many parameters", place_of(function), "add -O, which inlines it")
        for node in function.nodes() if "switch" in job.program.ops else []:
            if node.op == "switch" and sum([len(case.cases or []) for case in node.regions]) > _MOST_CASES:
                raise Unsupported("a switch with this many cases", place_of(function), "use a table")


def check_stages(job: Job) -> None:
    program = job.program
    is_picky = program.has_any(["discard", "barrier"]) or has_convergent(program.ops)
    stages: dict[str, int] = {}  # Those that need a look, with a bit for each of their entry points.
    for number, entry in enumerate(program.entry_points()):
        if (
            is_picky
            or (entry.stage == "vertex" and any(is_writable(each.variable) for each in job.resources))
            or (entry.stage != "compute" and "atomic" in program.ops)
        ):
            stages[entry.stage] = stages.get(entry.stage, 0) | 1 << number
    if stages:
        for function, reaching in program.reaching().items():
            for stage, entries in stages.items():
                if reaching & entries:
                    _check_stage(function, stage)


def is_writable(variable: Node) -> bool:
    return "Writable" in variable.attributes or "write" in variable.type.access


def _check_stage(function: Function, stage: str) -> None:
    for node in function.nodes():
        op = node.op
        if stage != "fragment" and (op in DERIVATIVES or op == "discard"):
            advice = "sample with an explicit level"
            raise Unsupported("derivatives or discard outside a fragment shader", place_of(function), advice)
        if stage != "compute" and op == "barrier":
            raise Unsupported("barriers outside a compute shader", place_of(function), "remove them")
        if stage == "vertex":
            if is_subgroup_operation(op):
                raise Unsupported("subgroup operations in a vertex shader", place_of(function), "use a compute shader")
            for argument in node.arguments:
                if is_writable(argument):
                    raise Unsupported("writes to memory in a vertex shader", place_of(function), "use a compute shader")

"""Refuse what a stage cannot do in WGSL, and what is beyond the limits of WGSL's compilers."""

from __future__ import annotations

from typing import Final

from spirvane.errors import Unsupported
from spirvane.wgsl.ir import Function, Region
from spirvane.wgsl.operations import DERIVATIVES, is_subgroup_operation
from spirvane.wgsl.options import Job, place_of

_DEEPEST_STATEMENT: Final = 124  # Tint takes 127, and counts a statement and its braces as a level each.
_MOST_PARAMETERS: Final = 255
_MOST_CASES: Final = 16383


def check_nesting(job: Job) -> None:
    """What runs after this may recurse into regions."""
    for function in job.program.functions:
        if len(function.parameters) > _MOST_PARAMETERS:
            raise Unsupported("a function with this many parameters", place_of(function), "add -O, which inlines it")
        pending: list[tuple[Region, int]] = [(function.body, 1)]
        while pending:
            region, depth = pending.pop()
            if depth > _DEEPEST_STATEMENT:
                raise Unsupported(
                    "control flow nested this deeply", place_of(function), "move inner parts to functions"
                )
            for node in region.nodes:
                if node.regions:
                    if sum([len(case.cases or []) for case in node.regions]) > _MOST_CASES:
                        raise Unsupported("a switch with this many cases", place_of(function), "use a table")
                    pending.append((node.regions[0], depth + 2))
                    pending += [(inner, depth + (3 if node.op == "loop" else 2)) for inner in node.regions[1:]]


def check_stages(job: Job) -> None:
    program = job.program
    is_picky = any(op in DERIVATIVES or op in ("discard", "barrier") or is_subgroup_operation(op) for op in program.ops)
    for entry in program.entry_points():
        if (
            is_picky
            or (entry.stage == "vertex" and job.resources)
            or (entry.stage != "compute" and "atomic" in program.ops)
        ):
            for function in program.reached_from(entry):
                _check_stage(function, entry.stage)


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
                if "Writable" in argument.attributes or "write" in argument.type.access:
                    raise Unsupported("writes to memory in a vertex shader", place_of(function), "use a compute shader")

"""Give loops and functions the ways out that WGSL demands, even where control never gets that far."""

from __future__ import annotations

from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Node, Region
from spirvane.wgsl.operations import JUMPS
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import NOTHING


def add_returns(job: Job) -> None:
    builder = Builder(job.program)
    for function in job.program.functions:
        if not _always_returns(function.body):
            builder.region = function.body
            builder.statement("return", [] if function.result is NOTHING else [job.program.zero(function.result)])


def _always_returns(body: Region) -> bool:
    """As plainly as naga needs it."""
    pending = [body]
    while pending:
        region = pending.pop()
        if region.last_op == "if":
            pending += region.nodes[-1].regions
        elif region.last_op != "return":
            return False
    return True


def end_loops(job: Job) -> None:
    """An endless loop gets a break that is never taken. It recurses into regions, so check their depth first."""
    builder = Builder(job.program)
    for function in job.program.functions:
        _exits(builder, function.body)


def _exits(builder: Builder, region: Region) -> set[str]:
    """The jumps that can leave a region, with "" for its end."""
    exits = {""}
    for node in region.nodes:
        if node.regions or node.op in JUMPS:
            own = (
                _construct_exits(builder, node)
                if node.regions
                else {"break", ""}
                if node.op == "break_if"
                else {node.op}
            )
            if "" in exits:
                exits = (exits - {""}) | own
    return exits


def _construct_exits(builder: Builder, node: Node) -> set[str]:
    parts = [_exits(builder, region) for region in node.regions]
    if node.op == "loop":
        inside = parts[0] | (parts[1] if parts[0] & {"", "continue"} else set())
        exits = inside & {"return"}
        if "break" not in inside and not exits:
            body = node.regions[0]
            builder.region = test = Region()
            builder.region = builder.nest("if", [builder.boolean(False)])[0]
            builder.statement("break", [])
            body.nodes = test.nodes + body.nodes
            return {""}
        return exits | {""} if "break" in inside else exits
    exits = {jump for part in parts for jump in part}
    return (exits - {"break"}) | {""} if node.op == "switch" and "break" in exits else exits

"""Keep statements within the depth that WGSL's compilers take. What runs after this may recurse into regions.

Tint counts a level for a statement, one for its braces, and one for a case or an `else if`. A chain of `if`s
that goes too deep is laid flat in a switch, which its arms leave:

    if a { x } else if b { y } else { z }    =>    switch 0 { default: { if a { x; break }  if b { y; break }  z } }
"""

from __future__ import annotations

from typing import Final

from spirvane.errors import Unsupported
from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import DEFAULT, Function, Node, Region
from spirvane.wgsl.lowerings.exits import add_returns
from spirvane.wgsl.operations import JUMPS
from spirvane.wgsl.options import Job, place_of
from spirvane.wgsl.printer.inlining import forget_plan, plan_expressions
from spirvane.wgsl.types import BOOL

_DEEPEST_STATEMENT: Final = 124  # Tint takes 127, and an endless loop has yet to get its `if`.
_SHORTEST_CHAIN: Final = 5  # The switch takes three levels itself, so a shorter one gains nothing.


def limit_nesting(job: Job) -> None:
    job.deep_functions = [function for function in job.program.functions if _is_too_deep(function)]
    flatten_chains(job)


def flatten_chains(job: Job) -> None:
    """In the functions that `limit_nesting` found, which fit only thanks to `else if`, or not at all."""
    if job.deep_functions:
        plan_expressions(job.program)  # Only that shows which `else` holds nothing but an `if`.
        for function in job.deep_functions:
            _flatten_in(Builder(job.program), function)
        forget_plan(job.program)
        add_returns(job)
        check_nesting(job)


def check_nesting(job: Job) -> None:
    if job.deep_functions:
        plan_expressions(job.program)
        for function in job.deep_functions:
            if _is_too_deep(function):
                advice = "move inner parts to functions"
                raise Unsupported("control flow nested this deeply", place_of(function), advice)
        forget_plan(job.program)


def _is_too_deep(function: Function) -> bool:
    return _heights(function)[function.body] >= _DEEPEST_STATEMENT


def _heights(function: Function) -> dict[Region, int]:
    """How many levels lie below each region's own."""
    heights: dict[Region, int] = {}
    for region in reversed(function.regions()):
        height = 0
        for node in region.nodes:
            if node.regions:
                height = max(height, _height(node, heights))
        heights[region] = height
    return heights


def _height(node: Node, heights: dict[Region, int]) -> int:
    return max([_levels(node, index) + heights[region] for index, region in enumerate(node.regions)])


def _levels(node: Node, index: int) -> int:
    """How much deeper one of a construct's regions is than the region around it."""
    if node.op == "loop":
        return 2 + index
    if node.op == "if" and index == 1:
        first, second = node.regions[0].statements(), node.regions[1].statements()
        return 1 if first and len(second) == 1 and second[0].op == "if" else 2
    return 3 if node.op == "switch" else 2


def _flatten_in(builder: Builder, function: Function) -> None:
    heights = _heights(function)
    pending = [(function.body, 0)]
    while pending:
        region, depth = pending.pop()
        nodes, region.nodes = region.nodes, []
        for node in nodes:
            is_deep = bool(node.regions) and depth + _height(node, heights) >= _DEEPEST_STATEMENT
            chain = _chain(node, heights) if is_deep else []
            if len(chain) < _SHORTEST_CHAIN:
                region.nodes.append(node)
                if is_deep:
                    pending += [(inner, depth + _levels(node, index)) for index, inner in enumerate(node.regions)]
            else:
                builder.region = region
                pending.append((_flatten(builder, chain, heights), depth + 3))


def _chain(first: Node, heights: dict[Region, int]) -> list[Node]:
    """An `if`, the one that ends its deeper arm, and so on."""
    chain = [first] if first.op == "if" else []
    for link in chain:
        deeper = link.regions[_deeper_side(link, heights)]
        if deeper.last_op == "if":
            chain.append(deeper.nodes[-1])
    return chain


def _deeper_side(branch: Node, heights: dict[Region, int]) -> int:
    return int(heights[branch.regions[1]] >= heights[branch.regions[0]])


def _flatten(builder: Builder, chain: list[Node], heights: dict[Region, int]) -> Region:
    """Build the switch, and return its only case."""
    breaking = _regions_that_break(chain[0])
    flag = builder.variable(BOOL, "is_done") if breaking else None
    if flag is not None:
        builder.store(flag, builder.boolean(False))
    case = builder.nest("switch", [builder.uint(0)], 1)[0]
    case.cases = [DEFAULT]
    if flag is not None:
        builder.region = builder.nest("if", [builder.load(flag)])[0]
        builder.statement("break", [])
        for region in breaking:
            builder.region = region
            jump = region.nodes.pop()
            builder.store(flag, builder.boolean(True))
            region.nodes.append(jump)
    case.nodes.append(chain[0])
    for link in chain:
        side = _deeper_side(link, heights)
        builder.region = link.regions[1 - side]
        if builder.region.last_op not in JUMPS:
            builder.statement("break", [])
        case.nodes += link.regions[side].nodes
        link.regions[side].nodes = []
        heights[link.regions[side]] = 0
    return case


def _regions_that_break(branch: Node) -> list[Region]:
    """Those that leave the loop or switch around an `if`."""
    found = []
    pending = branch.regions.copy()
    while pending:
        region = pending.pop()
        if region.last_op == "break":
            found.append(region)
        pending += [arm for node in region.nodes if node.op == "if" for arm in node.regions]
    return found

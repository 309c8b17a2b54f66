"""Do without the variable that compilers make for `c ? a : b`.

    if c { t = a } else { t = b }           =>    t = select(b, a, c)          if both are cheap
    if c { t = a } else { t = b }  x = t    =>    if c { x = a } else { x = b }

A `return` moves into the arms as the assignment does. It only makes the output read like its source.
"""

from __future__ import annotations

from typing import Final

from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import NO_NODE, Function, Node, Region
from spirvane.wgsl.operations import BINARY
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import VECTOR

_CHEAP: Final = frozenset((*BINARY, "neg", "not", "extract", "swizzle", "construct", "convert", "bitcast"))
_MOST_NODES: Final = 6  # In an arm that is computed whether or not it is chosen.


def join_choices(job: Job) -> None:
    for function in job.program.functions:
        counts = {node: 0 for node in function.body.nodes if node.op == "var" and not node.name}
        if counts:
            _join_in(Builder(job.program), function, counts)


def _join_in(builder: Builder, function: Function, counts: dict[Node, int]) -> None:
    """`counts` is to hold how often each nameless variable is used, and each load of one."""
    for node in function.nodes():
        for argument in node.arguments:
            if argument in counts:
                counts[argument] += 1
                if node.op == "load" and argument.op == "var":
                    counts[node] = 0
    for region in function.regions():  # Outer before inner, so that a destination moves down a whole chain.
        nodes, region.nodes = region.nodes, []
        builder.region = region
        for node in nodes:
            if node.op == "if" and _target(node) in counts and all(_is_cheap(arm) for arm in node.regions):
                _select(builder, node)
            elif len(region.nodes) < 2 or not _move_into_arms(node, region, counts):
                region.nodes.append(node)


def _target(branch: Node) -> Node:
    """What both arms end by storing to."""
    first, second = branch.regions
    if first.last_op != "store" or second.last_op != "store":
        return NO_NODE
    target = first.nodes[-1].arguments[0]
    return target if target.op == "var" and target is second.nodes[-1].arguments[0] else NO_NODE


def _is_cheap(arm: Region) -> bool:
    if len(arm.nodes) > _MOST_NODES or arm.nodes[-1].arguments[1].type.kind > VECTOR:
        return False
    for node in arm.nodes[:-1]:
        if node.op == "load":
            pointer = node.arguments[0]
            if pointer.type.space not in ("function", "private", "uniform"):
                return False
            if any(index.op != "constant" for index in pointer.path()):
                return False
        elif node.op != "access" and node.op not in _CHEAP:
            return False
    return True


def _select(builder: Builder, branch: Node) -> None:
    first, second = branch.regions[0].nodes, branch.regions[1].nodes
    builder.region.nodes += first[:-1] + second[:-1]
    target, if_true = first[-1].arguments
    builder.store(target, builder.select(branch.arguments[0], if_true, second[-1].arguments[1]))


def _move_into_arms(user: Node, region: Region, counts: dict[Node, int]) -> bool:
    """If the region ends with a choice and the only load of its variable, which `user` alone uses."""
    branch, load = region.nodes[-2], region.nodes[-1]
    if branch.op != "if" or load.op != "load" or counts.get(load) != 1 or user.op not in ("store", "return"):
        return False
    variable = load.arguments[0]
    if not user.arguments or user.arguments[-1] is not load or variable is not _target(branch):
        return False
    if counts[variable] != 3 or user.attributes or user.arguments[0] is variable:
        return False
    for arm in branch.regions:
        last = arm.nodes[-1]
        last.op = user.op
        last.arguments = [*user.arguments[:-1], last.arguments[1]]
    if user.op == "store" and user.arguments[0] in counts:
        counts[user.arguments[0]] += 1
    region.nodes.pop()
    return True

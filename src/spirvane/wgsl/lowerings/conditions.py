"""Turn the branches that compilers make of && and || back into those operators.

    phi = a;  if a { phi = b }    =>    phi = a && b

In WGSL it is harmless to compute b early, if that only reads memory.
"""

from __future__ import annotations

from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Node, Region
from spirvane.wgsl.operations import EFFECTS, PURE, READS, is_convergent
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import BOOL


def join_conditions(job: Job) -> None:
    builder = Builder(job.program)
    for function in job.program.functions:
        stores: dict[Node, int] = {
            node: 0 for node in function.body.nodes if "Phi" in node.attributes and node.type.element is BOOL
        }
        if not stores:
            continue
        for node in function.nodes():
            if node.op == "store" and node.arguments[0] in stores:
                stores[node.arguments[0]] += 1
        for region in reversed(function.regions()):
            nodes, region.nodes = region.nodes, []
            builder.region = region
            for node in nodes:
                if node.op != "if" or not _join(builder, node, stores):
                    region.nodes.append(node)


def _join(builder: Builder, branch: Node, stores: dict[Node, int]) -> bool:
    before = builder.region.nodes
    if_true, if_false = branch.regions
    arm = if_true if if_true.nodes else if_false
    if not before or before[-1].op != "store" or arm.last_op != "store" or (if_true.nodes and if_false.nodes):
        return False
    variable, left = before[-1].arguments
    if stores.get(variable) != 2 or arm.nodes[-1].arguments[0] is not variable or not _is_harmless(arm, stores):
        return False
    condition, is_and = branch.arguments[0], arm is if_true
    is_inverted = False
    if left.op == "constant":  # As in `a ? b : false`.
        is_inverted = is_and == bool(left.bits)
        left, is_and = condition, not left.bits
    elif condition.op == "not" and _is_same(condition.arguments[0], left, before):
        is_and = not is_and
    elif not _is_same(condition, left, before):
        return False
    store = before.pop()
    left = builder.negate(left) if is_inverted else left
    before += arm.nodes[:-1]
    store.arguments[1] = builder.binary("and" if is_and else "or", left, arm.nodes[-1].arguments[1])
    before.append(store)
    stores[variable] = 1
    return True


def _is_same(one: Node, other: Node, before: list[Node]) -> bool:
    """A phi is loaded again for each use."""
    if one is other:
        return True
    if one.op != "load" or other.op != "load" or one.arguments[0] is not other.arguments[0]:
        return False
    recent = before[-4:-1]
    return one in recent and other in recent and all(node.op != "store" for node in recent[recent.index(one) :])


def _is_harmless(arm: Region, stores: dict[Node, int]) -> bool:
    for node in arm.nodes[:-1]:
        is_joined = node.op == "store" and stores.get(node.arguments[0]) == 1
        if not is_joined and (EFFECTS.get(node.op, PURE) > READS or node.op == "call" or is_convergent(node.op)):
            return False
    return True

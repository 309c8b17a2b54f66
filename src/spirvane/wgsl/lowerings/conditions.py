"""Turn the branches that compilers make of && and || back into those operators.

    phi = a;  if a { phi = b }    =>    phi = a && b

In WGSL it is harmless to compute b early, if that only reads memory.
"""

from __future__ import annotations

from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Function, Node, Region
from spirvane.wgsl.operations import EFFECTS, PURE, READS, is_convergent
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import BOOL


def join_conditions(job: Job) -> None:
    for function in job.program.functions:
        _join_in(Builder(job.program), function, set())


def join_calls(job: Job) -> None:
    """Again, for a b that calls functions. Only once they take values does it show which of them are harmless."""
    functions = job.program.functions
    if any(_is_condition(node) for function in functions for node in function.body.nodes):
        harmless: set[Function] = set()
        for function in functions:
            if harmless:
                _join_in(Builder(job.program), function, harmless)
            if not function.stage and all(_stays_inside(node, harmless) for node in function.nodes()):
                harmless.add(function)


def _is_condition(variable: Node) -> bool:
    return "Phi" in variable.attributes and variable.type.element is BOOL


def _join_in(builder: Builder, function: Function, harmless: set[Function]) -> None:
    stores = {node: 0 for node in function.body.nodes if _is_condition(node)}
    if not stores:
        return
    uses: dict[Node, int] = {}
    for node in function.nodes():
        if node.op == "store" and node.arguments[0] in stores:
            stores[node.arguments[0]] += 1
        for argument in node.arguments if harmless else []:
            if argument.type.space == "function" and argument.op == "var":
                uses[argument] = uses.get(argument, 0) + 1
    for region in reversed(function.regions()):
        nodes, region.nodes = region.nodes, []
        builder.region = region
        for node in nodes:
            if node.op != "if" or not _join(builder, node, stores, uses, harmless):
                region.nodes.append(node)


def _join(
    builder: Builder, branch: Node, stores: dict[Node, int], uses: dict[Node, int], harmless: set[Function]
) -> bool:
    before = builder.region.nodes
    if_true, if_false = branch.regions
    arm = if_true if if_true.nodes else if_false
    if not before or before[-1].op != "store" or arm.last_op != "store" or (if_true.nodes and if_false.nodes):
        return False
    variable, left = before[-1].arguments
    if stores.get(variable) != 2 or arm.nodes[-1].arguments[0] is not variable:
        return False
    if not _is_harmless(arm, stores, uses, harmless):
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


def _is_harmless(arm: Region, stores: dict[Node, int], uses: dict[Node, int], harmless: set[Function]) -> bool:
    unread: set[Node] = set()  # Copies of arguments, which only one load in the arm may see.
    for node in arm.nodes[:-1]:
        if node.op != "store":
            if not _only_reads(node, harmless):
                return False
            if node.op == "load":
                unread.discard(node.arguments[0])
        elif stores.get(node.arguments[0]) != 1:
            if uses.get(node.arguments[0]) != 2:
                return False
            unread.add(node.arguments[0])
    return not unread


def _only_reads(node: Node, harmless: set[Function]) -> bool:
    if node.callee is not None:
        return node.callee in harmless
    return EFFECTS.get(node.op, PURE) <= READS and not is_convergent(node.op)


def _stays_inside(node: Node, harmless: set[Function]) -> bool:
    """Whether the function's caller cannot tell that the node ran. A loop might never end."""
    if node.op == "store":
        root = node.arguments[0].root
        return root.op == "var" and root.type.space == "function"
    return node.op in ("if", "switch", "break", "return") or _only_reads(node, harmless)

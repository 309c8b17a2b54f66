"""Give the arms of an `else if` chain one variable for its result, where SPIR-V has a phi at each level.

else { if c { inner = a } else { inner = b }  outer = inner }    =>    else if c { outer = a } else { outer = b }
"""

from __future__ import annotations

from spirvane.wgsl.ir import Function, Node, Region
from spirvane.wgsl.options import Job


def join_phis(job: Job) -> None:
    for function in job.program.functions:
        uses: dict[Node, list[Node]] = {node: [] for node in function.body.nodes if "Phi" in node.attributes}
        if len(uses) > 1:
            _join_in(function, uses)


def _join_in(function: Function, uses: dict[Node, list[Node]]) -> None:
    """`uses` is to hold what uses each phi's variable, and each load of one."""
    nodes, phis = function.nodes(), set(uses)
    first_load: dict[Node, int] = {}
    for node in nodes:
        for argument in node.arguments:
            if argument in uses:
                uses[argument].append(node)
        if node.op == "load" and node.arguments[0] in phis:
            uses[node] = []
            first_load.setdefault(node.arguments[0], node.position)
    joined: set[Node] = set()
    for node in nodes:  # Outer before inner, so that each store moves once.
        if node.op == "if":
            for arm in node.regions:
                copies = _final_copies(arm, phis)
                if copies and all(_can_join(store, arm, uses, first_load) for store in copies):
                    del arm.nodes[-2 * len(copies) :]
                    for store in copies:
                        outer, inner = store.arguments[0], store.arguments[1].arguments[0]
                        joined.add(inner)
                        for user in uses[inner]:
                            user.arguments[0] = outer
    function.body.nodes = [node for node in function.body.nodes if node not in joined]


def _final_copies(arm: Region, phis: set[Node]) -> list[Node]:
    """The stores, if the arm ends with an `if`, and then nothing but copies from phis to phis."""
    start = len(arm.nodes)
    while start and arm.nodes[start - 1].op in ("load", "store") and arm.nodes[start - 1].arguments[0] in phis:
        start -= 1
    tail = arm.nodes[start:]
    stores = [node for node in tail if node.op == "store"]
    is_copying = {store.arguments[1] for store in stores} == set(tail) - set(stores) and len(tail) == 2 * len(stores)
    return stores if start and arm.nodes[start - 1].op == "if" and is_copying else []


def _can_join(store: Node, arm: Region, uses: dict[Node, list[Node]], first_load: dict[Node, int]) -> bool:
    """Whether the inner phi is set in the arm and read only for this copy, and the outer one is read only later."""
    outer, load = store.arguments[0], store.arguments[1]
    for user in uses[load.arguments[0]]:
        if user is not load and not (user.op == "store" and arm.nodes[0].position <= user.position < load.position):
            return False
    return len(uses[load]) == 1 and first_load.get(outer, 0) > store.position

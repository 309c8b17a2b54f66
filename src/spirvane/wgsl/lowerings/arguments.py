"""Pass a variable itself where compilers of GLSL pass a copy of it and then copy that back.

    var param = count;  bump(&param);  count = param    =>    bump(&count)

Only a whole local can be passed, and only if nothing else uses it meanwhile. If no caller reads its copy again, the
function takes a value and makes the copy itself. It only makes the output read like its source.
"""

from __future__ import annotations

from spirvane.wgsl.ir import NO_NODE, Function, Node
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import NOTHING, POINTER


def pass_originals(job: Job) -> None:
    functions = job.program.functions
    if not any(parameter.type.kind == POINTER for function in functions for parameter in function.parameters):
        return
    feeds: dict[Node, list[tuple[Node, Node]]] = {}
    for function in functions:
        _pass_in(function, feeds)
    dropped: set[Node] = set()
    for function in functions:
        for index, parameter in enumerate(function.parameters):
            sites = feeds.get(parameter)
            if sites is not None and all(store is not NO_NODE for _, store in sites):
                _take_value(function, index)
                for call, store in sites:
                    call.arguments[index] = store.arguments[1]
                    dropped.add(store)
    for function in functions:
        _drop(function, dropped)


def _take_value(function: Function, index: int) -> None:
    variable = function.parameters[index]
    value = function.parameters[index] = Node("param", variable.type.element, [])
    value.name = f"initial_{variable.name}" if variable.name else ""
    variable.op = "var"
    function.body.nodes = [variable, Node("store", NOTHING, [variable, value]), *function.body.nodes]


def _drop(function: Function, dropped: set[Node]) -> None:
    for region in function.regions() if dropped else []:
        region.nodes = [node for node in region.nodes if node not in dropped]


def _pass_in(function: Function, feeds: dict[Node, list[tuple[Node, Node]]]) -> None:
    """`feeds` gets each call for each pointer parameter, with the store that fills a copy for it alone, or NO_NODE."""
    nodes = function.nodes()
    calls = [node for node in nodes if node.callee is not None]
    if not calls:
        return
    uses: dict[Node, list[Node]] = {}  # By local variable or parameter.
    earlier: dict[Node, Node] = {}  # For a store, the use of its variable before it.
    copies_back: dict[Node, Node] = {}  # By the load that they store.
    for node in nodes:
        for argument in node.arguments:
            if argument.type.space == "function":
                own = uses.setdefault(argument.root, [])
                if node.op == "store" and argument.op != "access":
                    copies_back[node.arguments[1]] = node
                    if own:
                        earlier[node] = own[-1]
                own.append(node)
    candidates = [
        copy
        for copy, own in uses.items()
        if copy.op == "var" and 2 <= len(own) <= 3 and own[-2].op == "call" and own[-1] in copies_back
    ]
    stretches, in_loops = _find_stretches(function)
    dropped: set[Node] = set()
    touched: set[Node] = set()
    for copy in candidates:
        own = uses[copy]
        call, load = own[-2], own[-1]
        back = copies_back[load]
        original, last = back.arguments[0], earlier.get(back)
        if load.op != "load" or original is copy or copy in touched:
            continue
        if len(own) == 3:
            first = own[0]
            if first.op != "store" or last is None or last.op != "load" or first.arguments != [copy, last]:
                continue
            is_sound = last.arguments[0] is original and stretches[last] == stretches[back]
        else:  # In a loop, the copy would keep what an earlier call left in it.
            is_sound = call not in in_loops and (last is None or last.position < call.position)
        if is_sound and stretches[call] == stretches[back]:
            call.arguments[call.arguments.index(copy)] = load.arguments[0] = original
            dropped.update([back, *own[:-2]])
            touched.add(original)
    _drop(function, dropped)
    for call in calls:
        for index, argument in enumerate(call.arguments):
            if argument.type.kind == POINTER:
                own = uses[argument] if argument.op == "var" and argument in uses and argument not in touched else []
                is_fed = len(own) == 2 and own[0].op == "store" and stretches[own[0]] == stretches[call]
                feeds.setdefault(call.function.parameters[index], []).append((call, own[0] if is_fed else NO_NODE))


def _find_stretches(function: Function) -> tuple[dict[Node, int], set[Node]]:
    """A number for each stretch of nodes without control flow between them, and the nodes that are in loops."""
    stretches: dict[Node, int] = {}
    in_loops: set[Node] = set()
    for region in function.regions():
        stretch = len(stretches)
        for node in region.nodes:
            stretches[node] = stretch
            if node.regions:
                stretch = len(stretches)
                if node.op == "loop" or node in in_loops:
                    for inner in node.regions:
                        in_loops.update(inner.nodes)
    return stretches, in_loops

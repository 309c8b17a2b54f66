"""Declare a struct once where SPIR-V has it for each layout, and copy it whole.

    a.x = b.x;  a.y = b.y    =>    a = b                  Light(b.x, b.y)    =>    b

Needs every type to have its final members and attributes. It only makes the output read like its source.
"""

from __future__ import annotations

from typing import final

from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import NO_NODE, Function, Node, Region
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import ARRAY, MATRIX, POINTER, STRUCT, Type, Types


def join_twins(job: Job) -> None:
    program = job.program
    names = [of_type.name for of_type in program.types.by_text.values() if of_type.name]
    joined = _find_twins(program.types) if len(set(names)) < len(names) else {}
    if not joined:
        return
    _retype(program.globals + program.constants, joined)
    for function in program.functions:
        function.result = joined.get(function.result, function.result)
        _retype(function.parameters + function.nodes(), joined)
        _Constructors(program).rewrite(function)
        for region in function.regions():
            _join_stores(region)
        _drop_unused_steps(function)


def _find_twins(types: Types) -> dict[Type, Type]:
    """Each type that gives way, with the one that takes its place."""
    joined: dict[Type, Type] = {}
    firsts: dict[object, Type] = {}
    for of_type in list(types.by_text.values()):
        if of_type.kind == STRUCT:
            for member in of_type.members:
                member.type = joined.get(member.type, member.type)
            form = (of_type.name, *[(member.name, member.text, member.type) for member in of_type.members])
            first = firsts.setdefault(form, of_type)
            if first is not of_type:
                joined[of_type] = first
        elif of_type.element in joined:
            element = joined[of_type.element]
            is_pointer = of_type.kind == POINTER
            joined[of_type] = (
                types.pointer(of_type.space, element) if is_pointer else types.array(element, of_type.count)
            )
    return joined


def _retype(nodes: list[Node], joined: dict[Type, Type]) -> None:
    for node in nodes:
        node.type = joined.get(node.type, node.type)


def _whole_of(part: Node, op: str, index: int) -> Node:
    is_part = part.op == op and part.arguments[1].op == "constant" and part.arguments[1].bits == index
    return part.arguments[0] if is_part else NO_NODE


@final
class _Constructors(Rewriter):
    def visit(self, node: Node) -> Node | None:
        if node.op != "construct" or not node.arguments or node.type.kind not in (ARRAY, STRUCT):
            return None
        whole = _whole_of(node.arguments[0], "extract", 0)
        is_copy = all(_whole_of(part, "extract", index) is whole for index, part in enumerate(node.arguments))
        return whole if is_copy and whole.type is node.type else None


def _join_stores(region: Region) -> None:
    run: list[Node] = []  # The latest stores, between which nothing looks at memory.
    dropped: set[Node] = set()
    for node in region.nodes:
        if node.op == "store" and not node.attributes:
            run.append(node)
            while _completes_copy(run):
                count = node.arguments[1].arguments[0].type.count
                dropped.update(run[-count:-1])
                del run[-count:-1]
                node.arguments = [argument.arguments[0] for argument in node.arguments]
        elif node.op != "access" and node.op != "extract":
            run.clear()
    if dropped:
        region.nodes = [node for node in region.nodes if node not in dropped]


def _completes_copy(run: list[Node]) -> bool:
    """Whether the last stores put each part of one value, in order, into the same part of one place."""
    pointer, value = run[-1].arguments
    if pointer.op != "access" or value.op != "extract":
        return False
    target, source = pointer.arguments[0], value.arguments[0]
    count = source.type.count
    if source.type is not target.type.element or not MATRIX <= source.type.kind <= STRUCT or count > len(run):
        return False
    root, path = target.root, target.path()
    for back in range(1, count + 1):
        pointer, value = run[-back].arguments
        place = _whole_of(pointer, "access", count - back)
        if _whole_of(value, "extract", count - back) is not source or place.root is not root or place.path() != path:
            return False
    return True


def _drop_unused_steps(function: Function) -> None:
    """They would count as uses of their variables."""
    used: set[Node] = set()
    for node in reversed(function.nodes()):
        if node in used or (node.op != "access" and node.op != "extract"):
            used.add(node)
            used.update(node.arguments)
    for region in function.regions():
        region.nodes = [node for node in region.nodes if node in used]

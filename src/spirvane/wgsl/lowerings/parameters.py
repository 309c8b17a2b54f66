"""Copy a function for each texture, sampler or module-scope variable that it is passed.

    tap(&lights[i], shadow_map)    =>    tap_1(i)

Afterwards every handle and pointer leads visibly to its declaration, and the only pointers that are
passed are distinct, whole, local variables. That is all that WGSL allows everywhere.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import Unsupported
from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Function, Node, Region
from spirvane.wgsl.options import Job, place_of

_MOST_COPIES: Final = 1000  # Of one function. Nested calls can multiply them.


def specialize_parameters(job: Job) -> None:
    if any(_is_reference(parameter) for function in job.program.functions for parameter in function.parameters):
        _Specializer(job).run()


def _is_reference(value: Node) -> bool:
    return value.type.is_handle or value.type.space != ""


def derivation(reference: Node) -> list[Node]:
    """The nodes that a pointer or handle is made from, down to declarations and indices. Arguments come first."""
    found = []
    pending = [reference]
    while pending:
        node = pending.pop()
        found.append(node)
        if is_step(node):
            pending += node.arguments
    found.reverse()
    return found


def is_step(node: Node) -> bool:
    """Whether the node makes a pointer or handle from another."""
    return node.op == "access" or (node.type.is_handle and len(node.arguments) > 0)


@final
class _Specializer:
    def __init__(self, job: Job) -> None:
        self._program = job.program
        self._globals = set(job.program.globals)
        self._variants: dict[Function, dict[tuple[object, ...], Function]] = {}

    def run(self) -> None:
        done: list[Function] = []
        for original in reversed(self._program.functions):  # So a function is copied before it is changed.
            variants = [original] if original.stage else list(self._variants.get(original, {}).values())
            for function in reversed(variants):
                for node in function.nodes():
                    if node.callee is not None:
                        self._redirect(node)
                done.append(function)
        self._program.functions = done[::-1]

    def _redirect(self, call: Node) -> None:
        key: list[object] = []
        passed: list[Node] = []
        roots: dict[Node, int] = {}
        slots: list[int] = []  # For each node of the derivations that is passed, its place in `passed`.
        derivations = [derivation(argument) for argument in call.arguments]
        for nodes in derivations:
            for node in nodes:
                if is_step(node) or self._is_known(node, nodes):
                    key.append(node.op if is_step(node) else node)
                    continue
                slot = roots.setdefault(node, len(passed)) if _is_reference(node) else len(passed)
                if slot == len(passed):
                    passed.append(node)
                slots.append(slot)
                key += [slot, node.type]
        variants = self._variants.setdefault(call.function, {})
        variant = variants.get(tuple(key))
        if variant is None:
            if len(variants) >= _MOST_COPIES:
                feature = "a function that is passed this many different resources"
                raise Unsupported(feature, place_of(call.function), "add -O, which inlines functions")
            is_plain = passed == call.arguments
            variant = call.function if is_plain else self._copy(call.function, derivations, passed, slots)
            variants[tuple(key)] = variant
        call.callee = variant
        call.arguments = passed

    def _is_known(self, node: Node, nodes: list[Node]) -> bool:
        return (node in self._globals and _is_reference(node)) or (node.is_constant and len(nodes) > 1)

    def _copy(
        self, original: Function, derivations: list[list[Node]], passed: list[Node], slots: list[int]
    ) -> Function:
        function = Function(original.name, original.result)
        function.parameters = [Node("param", node.type, []) for node in passed]
        builder = Builder(self._program)
        builder.region = function.body
        copies: dict[Node, Node] = {}
        slots.reverse()
        for parameter, nodes in zip(original.parameters, derivations, strict=True):
            rebuilt: dict[Node, Node] = {}
            for node in nodes:
                if is_step(node):
                    rebuilt[node] = builder.copy(node, [rebuilt[argument] for argument in node.arguments])
                elif self._is_known(node, nodes):
                    rebuilt[node] = node
                else:
                    rebuilt[node] = function.parameters[slots.pop()]
                    rebuilt[node].name = parameter.name if len(nodes) == 1 or _is_reference(node) else "index"
            copies[parameter] = rebuilt[nodes[-1]]
        pending = [(original.body, function.body)]
        while pending:
            source, builder.region = pending.pop()
            for node in source.nodes:
                twin = copies[node] = builder.copy(node, [copies.get(value, value) for value in node.arguments])
                twin.regions = [Region() for _ in node.regions]
                for index, region in enumerate(node.regions):
                    twin.regions[index].cases = region.cases
                    pending.append((region, twin.regions[index]))
        return function

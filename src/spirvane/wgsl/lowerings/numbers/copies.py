"""Find out whether the bits of a 16-bit float can pass through a bitcast and leave the shader unchanged.

Vulkan keeps every bit of such a copy. It lets arithmetic flush subnormals and change a NaN, as packing does.
"""

from __future__ import annotations

from collections import defaultdict

from spirvane.wgsl.ir import Function, Node, Program
from spirvane.wgsl.types import F16, POINTER, STRUCT, Type

_MOVES = frozenset(("let", "load", "extract", "swizzle", "construct", "composite", "select", "transpose", "var"))
_BUFFERS = ("storage", "uniform", "immediate")
_EXPONENT, _FRACTION = 0x7C00, 0x03FF

Holder = Node | Function  # A value, a variable, or the result of a function.


def copies_halves(program: Program) -> bool:
    """It may say so of a program that does not, since a variable or a composite counts as one value."""
    flow = _Flow(program)
    from_casts, from_outside = flow.reached(flow.unpacked), flow.reached(flow.received)
    return not from_casts.isdisjoint(flow.packed + flow.sent) or not from_outside.isdisjoint(flow.packed)


class _Flow:
    def __init__(self, program: Program) -> None:
        self._targets: dict[Holder, list[Holder]] = defaultdict(list)
        self.unpacked: list[Holder] = []  # Cast from words.
        self.packed: list[Holder] = []  # Cast to words.
        self.received: list[Holder] = [node for node in program.globals if node.type.space in _BUFFERS]
        self.received += [node for node in program.constants if _is_subnormal(node)]
        self.sent: list[Holder] = [*program.entry_points()]
        for node in program.constants + program.globals:
            self._add(node)
        for function in program.functions:
            self.received += function.parameters if function.stage else []
            for node in function.nodes():
                self._add(node)
                if node.op == "return" and node.arguments:
                    self._link(node.arguments[0], function)

    def reached(self, sources: list[Holder]) -> set[Holder]:
        found, pending = set(sources), list(sources)
        while pending:
            fresh = set(self._targets[pending.pop()]) - found
            found |= fresh
            pending += fresh
        return found

    def _add(self, node: Node) -> None:
        arguments = node.arguments
        if node.op == "bitcast":
            self.unpacked += [node] if node.type.scalar is F16 else []
            self.packed += arguments if arguments[0].type.scalar is F16 else []
        elif node.op == "store" and arguments[0].type.space == "storage":
            self.sent.append(arguments[1])
        elif node.op == "store":
            self._link(arguments[1], arguments[0].root)
        elif node.callee is not None:
            self._targets[node.callee].append(node)
            for argument, parameter in zip(arguments, node.callee.parameters, strict=True):
                self._link(argument, parameter)
                if parameter.type.kind == POINTER:
                    self._link(parameter, argument.root)
        elif _may_hold_halves(node.type) and (node.op in _MOVES or node.op.startswith(("subgroup", "quad"))):
            for argument in arguments:
                self._link(argument, node)

    def _link(self, source: Node, target: Holder) -> None:
        if _may_hold_halves(source.type):
            self._targets[source.root].append(target)


def _may_hold_halves(of_type: Type) -> bool:
    held = (of_type.element if of_type.kind == POINTER else of_type).without_arrays()
    return held.scalar is F16 or held.kind == STRUCT


def _is_subnormal(constant: Node) -> bool:
    return constant.type is F16 and not constant.bits & _EXPONENT and constant.bits & _FRACTION != 0

"""Keep drivers from fusing or regrouping `precise` arithmetic, which WGSL lets them do to any.

    precise float sum = a + b;    =>    let sum = spv_rounded_f32(a + b);

The helper returns its argument by way of integer arithmetic that no compiler sees through: it flips the lowest
bit if the square of the bits is 5 or 7 modulo 8, which no square is. It needs no input, and keeps a value uniform.
"""

from __future__ import annotations

from functools import reduce
from typing import Final, final

from spirvane.wgsl.builder import Visiting
from spirvane.wgsl.ir import Function, Node, Program
from spirvane.wgsl.lowerings.polyfills import call_helper
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import F32, MATRIX, VECTOR

_MOVES: Final = ("let", "extract", "swizzle", "construct", "neg", "transpose")  # They round nothing.


def shield_precise(job: Job) -> None:
    for function in job.program.functions:
        _Precise(job.program, function).builder.rewrite(function)


@final
class _Precise:
    def __init__(self, program: Program, function: Function) -> None:
        self.builder = Visiting(program, self.visit)
        self._precise = {node.arguments[0] for node in function.nodes() if node.op == "precise"}
        self._settled: set[Node] = set()  # No rounded operation is in sight behind these.

    def visit(self, node: Node) -> Node | None:
        op, arguments = node.op, node.arguments
        if op == "precise":
            value = self._shield(arguments[0])
            if self.builder.region.nodes:
                value.name = node.name
            elif node.name:
                value = self._settle(self.builder.emit("let", value.type, [value]))
                value.name = node.name
            return value
        if op in _MOVES:
            if all(self._is_settled(part) or not part.type.is_float for part in arguments):
                self._settled.add(node)
        elif op == "load":
            if arguments[0].type.space not in ("function", "private"):
                self._settled.add(node)
        elif node in self._precise:
            arguments[:] = [self._shield(part) if part.type.is_float else part for part in arguments]
            if op == "dot":
                return self._dot(arguments[0], arguments[1])
            if op == "mul" and any(part.type.kind == MATRIX for part in arguments):
                return self._product(arguments[0], arguments[1])
        return None

    def _is_settled(self, value: Node) -> bool:
        is_given = value.op == "override" or (value.op == "param" and self.builder.function.stage != "")
        return is_given or value.is_constant or value in self._settled

    def _settle(self, value: Node) -> Node:
        self._settled.add(value)
        return value

    def _shield(self, value: Node) -> Node:
        of_type = value.type
        if self._is_settled(value):
            return value
        if of_type.kind == MATRIX:
            return self._settle(
                self.builder.construct(of_type, [self._shield(column) for column in self._parts(value)])
            )
        wide = self.builder.convert(value, F32)
        call = self.builder.emit("rounded", wide.type, [wide])
        call_helper(self.builder.program, call, "rounded")
        return self._settle(self.builder.convert(call, of_type.scalar))

    def _parts(self, value: Node) -> list[Node]:
        return [self.builder.part(value, index) for index in range(value.type.count)]

    def _times(self, left: Node, right: Node) -> Node:
        return self._shield(self.builder.binary("mul", left, right))

    def _sum(self, terms: list[Node]) -> Node:
        return reduce(lambda total, term: self._shield(self.builder.binary("add", total, term)), terms)

    def _dot(self, left: Node, right: Node) -> Node:
        return self._sum(self._parts(self._times(left, right)))

    def _product(self, left: Node, right: Node) -> Node:
        """Spelled out, or its products would be fused with its sums."""
        if left.type.kind == VECTOR:
            return self._settle(self.builder.join([self._dot(left, column) for column in self._parts(right)]))
        if right.type.kind == VECTOR:
            return self._sum(list(map(self._times, self._parts(left), self._parts(right))))
        if right.type.kind == MATRIX:
            columns = [self._product(left, column) for column in self._parts(right)]
        else:
            columns = [self._times(column, right) for column in self._parts(left)]
        return self._settle(
            self.builder.construct(self.builder.program.types.matrix(left.type.element, len(columns)), columns)
        )

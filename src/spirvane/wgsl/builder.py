"""Append nodes to a region, and rewrite a program node by node."""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from spirvane.wgsl.ir import NO_FUNCTION, Function, Node, Program, Region
from spirvane.wgsl.literals import bits_of
from spirvane.wgsl.types import BOOL, NOTHING, POINTER, U32, VECTOR, Type, integer, like, vector


class Builder:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.region = Region()

    def emit(self, op: str, of_type: Type, arguments: list[Node]) -> Node:
        node = Node(op, of_type, arguments)
        self.program.ops.add(op)
        self.region.nodes.append(node)
        return node

    def statement(self, op: str, arguments: list[Node]) -> Node:
        return self.emit(op, NOTHING, arguments)

    def nest(self, op: str, arguments: list[Node], count: int = 2) -> list[Region]:
        """An `if`, `loop` or `switch` with empty regions."""
        node = self.statement(op, arguments)
        node.regions = [Region() for _ in range(count)]
        return node.regions

    # Constants

    def uint(self, value: int) -> Node:
        return self.program.constant(U32, value)

    def boolean(self, value: bool) -> Node:
        return self.program.constant(BOOL, int(value))

    def number(self, of_type: Type, value: float) -> Node:
        """The same number in every lane."""
        scalar = of_type.scalar
        return self.splat(self.program.constant(scalar, bits_of(scalar, value)), of_type.lanes)

    # Values

    def binary(self, op: str, left: Node, right: Node) -> Node:
        return self.emit(op, left.type, [left, right])

    def compare(self, op: str, left: Node, right: Node) -> Node:
        return self.emit(op, like(left.type, BOOL), [left, right])

    def negate(self, condition: Node) -> Node:
        return self.emit("not", condition.type, [condition])

    def select(self, condition: Node, if_true: Node, if_false: Node) -> Node:
        return self.emit("select", if_true.type, [if_false, if_true, condition])

    def bitcast(self, value: Node, to: Type) -> Node:
        """Between integers with as many lanes, the width may change too. The value's own sign says how."""
        if value.type is to:
            return value
        if value.op == "bitcast" and value.arguments[0].type is to and not value.name:
            return value.arguments[0]
        source = value.type
        if not source.is_integer or not to.is_integer or source.lanes != to.lanes:
            return self.emit("bitcast", to, [value])
        if not value.is_constant:
            return self.emit("bitcast" if source.width == to.width else "convert", to, [value])
        sign = 1 << source.width - 1 if source.is_signed else 0
        return self.construct(
            to, [self.program.constant(to.scalar, (bits ^ sign) - sign) for bits in value.lane_bits()]
        )

    def as_scalar(self, value: Node, scalar: Type) -> Node:
        """The same bits in each lane, as another scalar type."""
        return value if value.type.scalar is scalar else self.bitcast(value, like(value.type, scalar))

    def with_sign(self, value: Node, is_signed: bool) -> Node:
        return self.as_scalar(value, integer(value.type.width, is_signed))

    def convert(self, value: Node, scalar: Type) -> Node:
        """The same number in each lane, as another scalar type."""
        if value.type.scalar is scalar or (value.type.is_integer and scalar.is_integer):
            return self.as_scalar(value, scalar)
        return self.emit("convert", like(value.type, scalar), [value])

    def construct(self, of_type: Type, parts: list[Node]) -> Node:
        if len(parts) == 1 and parts[0].type is of_type:
            return parts[0]
        if len(parts) == of_type.count and all(part.is_constant for part in parts):
            return self.program.composite(of_type, parts)
        return self.emit("construct", of_type, parts)

    def splat(self, scalar: Node, lanes: int) -> Node:
        return self.construct(vector(scalar.type, lanes), [scalar] * lanes)

    def join(self, parts: list[Node]) -> Node:
        """One vector from scalars and vectors."""
        return self.construct(vector(parts[0].type.scalar, sum(part.type.lanes for part in parts)), parts)

    def extract(self, value: Node, index: Node) -> Node:
        part = value.type.child(index.bits)
        if index.op == "constant" and index.bits < value.type.count:
            if value.op == "zero":
                return self.program.zero(part)
            if (value.op == "composite" or value.op == "construct") and len(value.arguments) == value.type.count:
                return value.arguments[index.bits]
        return self.emit("extract", part, [value, index])

    def part(self, value: Node, index: int) -> Node:
        return self.extract(value, self.uint(index))

    def swizzle(self, value: Node, lanes: list[int]) -> Node:
        """A scalar counts as a vector of one lane."""
        if len(lanes) == value.type.lanes and all(lanes[at] == at for at in range(len(lanes))):
            return value
        if value.type.kind != VECTOR:
            return self.splat(value, len(lanes))
        if len(lanes) == 1 or value.is_constant or len(lanes) > 4 or value.type.count > 4:
            return self.join([self.part(value, lane) for lane in lanes])
        node = self.emit("swizzle", vector(value.type.element, len(lanes)), [value])
        node.text = "".join(["xyzw"[lane] for lane in lanes])
        return node

    def resize(self, value: Node, lanes: int) -> Node:
        """Drop the last lanes, or add zeros."""
        if lanes == value.type.lanes:
            return value
        if lanes < value.type.lanes:
            return self.swizzle(value, list(range(lanes)))
        return self.join([value] + [self.program.zero(value.type.scalar)] * (lanes - value.type.lanes))

    # Memory

    def variable(self, of_type: Type, name: str) -> Node:
        node = self.emit("var", self.program.types.pointer("function", of_type), [])
        node.name = name
        return node

    def access(self, pointer: Node, index: Node) -> Node:
        part = self.program.types.pointer(pointer.type.space, pointer.type.element.child(index.bits))
        return self.emit("access", part, [pointer, index])

    def step(self, base: Node, index: Node) -> Node:
        """One step into memory or into a value."""
        return self.access(base, index) if base.type.kind == POINTER else self.extract(base, index)

    def load(self, pointer: Node) -> Node:
        return self.emit("load", pointer.type.element, [pointer])

    def store(self, pointer: Node, value: Node) -> Node:
        return self.statement("store", [pointer, value])

    def copy(self, node: Node, arguments: list[Node]) -> Node:
        """The same operation on other arguments, without regions."""
        twin = self.emit(node.op, node.type, arguments)
        twin.name = node.name
        twin.text = node.text
        twin.attributes = node.attributes
        twin.callee = node.callee
        return twin

    def count_up(self, limit: int | Node) -> Node:
        """Open a loop over range(limit) and yield its index. Building goes on in its body."""
        end = self.uint(limit) if isinstance(limit, int) else self.bitcast(limit, U32)
        counter = self.variable(U32, "i")
        self.store(counter, self.uint(0))
        body, self.region = self.nest("loop", [])
        self.store(counter, self.binary("add", self.load(counter), self.uint(1)))
        self.region = body
        self.region = self.nest("if", [self.compare("lt", self.load(counter), end)])[1]
        self.statement("break", [])
        self.region = body
        return self.load(counter)


class Rewriter(Builder):
    """Visits every node after its arguments. What `visit` builds goes in the node's place."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.function = NO_FUNCTION

    def visit(self, node: Node) -> Node | None:
        """Return None to keep the node, after whatever was built. Otherwise it goes, and its uses get the result.

        A node that returns itself only leaves its region. Each of its users must then be rewritten too.
        """
        return None

    def run(self) -> None:
        for function in self.program.functions:
            self.rewrite(function)

    def rewrite(self, function: Function) -> None:
        self.function = function
        built = Region()
        has_replaced = False
        pending = [function.body]
        while pending:
            region = pending.pop()
            nodes = region.nodes
            for index, node in enumerate(nodes):
                if has_replaced:
                    redirect(node)
                self.region = built
                replacement = self.visit(node)
                if replacement is not None or built.nodes:
                    if region.nodes is nodes:  # Most regions stay as they are, so one is copied at its first change.
                        region.nodes = nodes[:index]
                    region.nodes += built.nodes
                    built.nodes.clear()
                if replacement is not None:
                    has_replaced = True
                    if replacement is not node:
                        node.replacement = replacement
                    continue
                if region.nodes is not nodes:
                    region.nodes.append(node)
                if node.regions:
                    pending += node.regions


@final
class Visiting(Rewriter):
    """For a lowering that is not compiled, and so cannot inherit from what is."""

    def __init__(self, program: Program, visit: Callable[[Node], Node | None]) -> None:
        super().__init__(program)
        self._visit = visit

    def visit(self, node: Node) -> Node | None:
        return self._visit(node)


def redirect(node: Node) -> None:
    """Make a node use the replacements of its arguments."""
    arguments = node.arguments
    for index in range(len(arguments)):
        replacement = arguments[index].replacement
        while replacement is not None:
            arguments[index] = replacement
            replacement = replacement.replacement

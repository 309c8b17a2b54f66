"""The structured IR: typed values in nested regions.

A value is visible after its definition, in its own region and those nested in it. There are no phis:
whatever outlives a region goes through a variable. `operations.py` lists what a node can be.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.wgsl.types import NOTHING, SCALAR, Type, Types

NO_ATTRIBUTES: Final[dict[str, int]] = {}
_NO_REGIONS: Final[list[Region]] = []


@final
class Node:
    """An instruction, and the value that it yields."""

    def __init__(self, op: str, of_type: Type, arguments: list[Node]) -> None:
        self.op = op
        self.type = of_type
        self.arguments = arguments
        self.regions = _NO_REGIONS  # Shared, as are the attributes: assign, and do not change in place.
        self.attributes = NO_ATTRIBUTES  # SPIR-V's decorations, by name.
        self.bits = 0  # Of a scalar constant.
        self.name = ""  # In the source.
        self.text = ""  # A swizzle's letters, a texture operation's roles, or a declaration's WGSL attributes.
        self.callee: Function | None = None
        self.replacement: Node | None = None  # A Rewriter redirects uses to this as it meets them.
        self.position = 0  # In its function, as of the last call of `Function.nodes`.
        self.uses = 0  # These four are kept by the printer.
        self.last_use = 0
        self.size = 0
        self.is_inline = False

    @property
    def is_constant(self) -> bool:
        return self.op == "constant" or self.op == "composite" or self.op == "zero"

    @property
    def function(self) -> Function:
        """What a call calls."""
        callee = self.callee
        assert callee is not None
        return callee

    @property
    def root(self) -> Node:
        """The variable or parameter that a pointer leads into."""
        node = self
        while node.op == "access":
            node = node.arguments[0]
        return node

    def path(self) -> list[Node]:
        """The indices that lead from the root to a pointer."""
        indices = []
        node = self
        while node.op == "access":
            indices.append(node.arguments[1])
            node = node.arguments[0]
        indices.reverse()
        return indices

    def lane_bits(self) -> list[int]:
        """The bits of each lane of a constant scalar or vector, and [] for anything else."""
        if self.op == "constant":
            return [self.bits]
        if self.type.lanes == 1 or not self.is_constant:
            return []
        return [0] * self.type.lanes if self.op == "zero" else [lane.bits for lane in self.arguments]

    def annotate(self, attribute: str, value: int) -> None:
        self.attributes = self.attributes.copy()
        self.attributes[attribute] = value


@final
class Region:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.cases: list[int] | None = None  # In a switch: the selector's bits, with DEFAULT among them.

    @property
    def last_op(self) -> str:
        return self.nodes[-1].op if self.nodes else ""


DEFAULT: Final = -1


@final
class Function:
    def __init__(self, name: str, result: Type) -> None:
        self.name = name
        self.result = result
        self.parameters: list[Node] = []
        self.body = Region()
        self.stage = ""  # The rest is for entry points, which nothing calls.
        self.interface: list[Node] = []
        self.workgroup_size: list[Node] = []
        self.result_text = ""  # The WGSL attributes of the result.

    def nodes(self) -> list[Node]:
        """A snapshot in the order of the text, which also sets each node's position."""
        found: list[Node] = []
        pending = self.body.nodes[::-1]
        while pending:
            node = pending.pop()
            node.position = len(found)
            found.append(node)
            for index in range(len(node.regions) - 1, -1, -1):
                pending += node.regions[index].nodes[::-1]
        return found

    def regions(self) -> list[Region]:
        """Outer before inner."""
        found = [self.body]
        for region in found:
            for node in region.nodes:
                if node.regions:
                    found += node.regions
        return found


@final
class Program:
    def __init__(self) -> None:
        self.types = Types()
        self.globals: list[Node] = []
        self.functions: list[Function] = []  # A callee comes before its callers.
        self.helpers: dict[str, str] = {}  # Functions that are given as WGSL, by name.
        self.directives: list[str] = []  # Such as "enable f16".
        self.ops: set[str] = set()  # All that were ever used, so that a lowering with nothing to do is skipped.
        self.constants: list[Node] = []  # Each after its parts.
        self._scalars: dict[Type, dict[int, Node]] = {}

    def entry_points(self) -> list[Function]:
        return [function for function in self.functions if function.stage]

    def require(self, directive: str) -> None:
        if directive not in self.directives:
            self.directives.append(directive)

    def constant(self, scalar: Type, bits: int) -> Node:
        """A scalar. Equal ones are the same node, and negative integers wrap."""
        known = self._scalars.get(scalar)
        if known is None:
            known = self._scalars[scalar] = {}
        bits &= 0xFFFFFFFF
        node = known.get(bits)
        if node is None:
            node = known[bits] = self._add_constant("constant", scalar, [])
            node.bits = bits
        return node

    def composite(self, of_type: Type, parts: list[Node]) -> Node:
        return self._add_constant("composite", of_type, parts)

    def zero(self, of_type: Type) -> Node:
        return self.constant(of_type, 0) if of_type.kind == SCALAR else self._add_constant("zero", of_type, [])

    def _add_constant(self, op: str, of_type: Type, parts: list[Node]) -> Node:
        node = Node(op, of_type, parts)
        self.constants.append(node)
        return node

    def declare(self, op: str, of_type: Type, name: str, attributes: dict[str, int] = NO_ATTRIBUTES) -> Node:
        node = Node(op, of_type, [])
        node.name = name
        node.attributes = attributes
        self.globals.append(node)
        self.ops.add(op)
        return node

    def reaching(self) -> dict[Function, int]:
        """For each function, the entry points that reach it, as a bit for each of `entry_points()`."""
        found = dict.fromkeys(self.functions, 0)
        for number, entry in enumerate(self.entry_points()):
            found[entry] = 1 << number
        for function in reversed(self.functions):
            for region in function.regions():
                for node in region.nodes:
                    callee = node.callee
                    if callee is not None:
                        found[callee] |= found[function]
        return found


NO_NODE: Final = Node("nothing", NOTHING, [])

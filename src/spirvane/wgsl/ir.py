"""The structured IR: typed values in nested regions.

A value is visible after its definition, in its own region and those nested in it. There are no phis:
whatever outlives a region goes through a variable. `operations.py` lists what a node can be.
Nothing here leads back to itself, so the cycle collector need not track it.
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
        self.is_constant = False  # Whether it is among its program's constants.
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
        self.is_closed = False  # Whether the reader has left it for good.

    @property
    def last_op(self) -> str:
        return self.nodes[-1].op if self.nodes else ""

    def statements(self) -> list[Node]:
        return [node for node in self.nodes if not node.is_inline]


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
        pending = [(self.body, 0)]
        while pending:
            region, start = pending.pop()
            nodes = region.nodes
            for index in range(start, len(nodes)):
                node = nodes[index]
                node.position = len(found)
                found.append(node)
                if node.regions:
                    pending.append((region, index + 1))
                    pending += [(inner, 0) for inner in reversed(node.regions) if inner.nodes]
                    break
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

    def has_any(self, ops: list[str]) -> bool:
        """Whether one of these operations may be in use."""
        return not self.ops.isdisjoint(ops)

    def require(self, directive: str) -> None:
        if directive not in self.directives:
            self.directives.append(directive)

    def constant(self, scalar: Type, bits: int) -> Node:
        """A scalar. Equal ones are the same node, and negative integers wrap."""
        known = self._scalars.get(scalar)
        if known is None:
            known = self._scalars[scalar] = {}
        bits &= 0xFFFFFFFF if scalar.width == 32 else (1 << scalar.width) - 1
        node = known.get(bits)
        if node is None:
            node = known[bits] = self.add_constant(Node("constant", scalar, []))
            node.bits = bits
        return node

    def composite(self, of_type: Type, parts: list[Node]) -> Node:
        return self.add_constant(Node("composite", of_type, parts))

    def zero(self, of_type: Type) -> Node:
        return self.constant(of_type, 0) if of_type.kind == SCALAR else self.add_constant(Node("zero", of_type, []))

    def add_constant(self, node: Node) -> Node:
        node.is_constant = True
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
        for function in reversed(self.functions if "call" in self.ops else []):
            for region in function.regions():
                for node in region.nodes:
                    callee = node.callee
                    if callee is not None:
                        found[callee] |= found[function]
        return found


NO_NODE: Final = Node("nothing", NOTHING, [])
NO_FUNCTION: Final = Function("", NOTHING)

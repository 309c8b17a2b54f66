"""Decide which values are written where they are used, which get a `let`, and which are not needed.

A value moves down to its use unless something in between would change it: a write to the memory that
it reads, a loop, or for derivatives and the like any control flow.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.wgsl.ir import NO_NODE, Function, Node, Program
from spirvane.wgsl.operations import EFFECTS, ORDERS, PURE, READS, WRITES, has_convergent, is_convergent
from spirvane.wgsl.types import BOOL, POINTER

_LARGEST_EXPRESSION: Final = 24  # In operations. It keeps lines short, and nesting far below any parser's limit.
_NEVER: Final = 1 << 40


def plan_expressions(program: Program) -> None:
    """Set each node's `uses`, `last_use` and `is_inline`. A node that is not needed is inline, with no uses."""
    planner = _Planner(has_convergent(program.ops))
    for function in program.functions:
        planner.plan(function)
    for node in program.globals + [constant for constant in reversed(program.constants) if constant.arguments]:
        if node.uses or not node.is_constant:
            for argument in node.arguments:
                argument.uses += 1


def forget_plan(program: Program) -> None:
    """For a lowering that only wanted to know how the program would be printed."""
    nodes = program.globals + program.constants
    for function in program.functions:
        nodes += function.parameters + function.nodes()
    for node in nodes:
        node.uses = node.last_use = node.size = 0
        node.is_inline = False


@final
class _Planner:
    def __init__(self, any_convergent: bool) -> None:
        self._any_convergent = any_convergent
        self._writers: set[Function] = set()  # Those with effects beyond their own variables.
        self._convergent: set[Function] = set()
        self._guarded: set[Node] = set()  # On the right of && or ||, where they might not be evaluated.
        # The walk goes backwards, and these are the nearest positions after the node in hand.
        self._next_write: dict[Node, int] = {}
        self._next_shared_write = _NEVER
        self._next_unknown_write = _NEVER
        self._next_loop = _NEVER
        self._next_order = _NEVER
        self._next_observer = _NEVER  # A statement, or a value that a call or an atomic operation could change.

    def plan(self, function: Function) -> None:
        nodes = self._live_nodes(function)
        for node in reversed(nodes):
            _measure(node)
        self._next_write = {}
        self._next_shared_write = self._next_unknown_write = self._next_loop = self._next_order = _NEVER
        self._next_observer = _NEVER
        follower = NO_NODE
        for node in nodes:
            self._place(function, node, follower)
            follower = follower if node.op == "access" else node

    def _effect(self, node: Node) -> int:
        callee = node.callee
        if callee is None:
            return EFFECTS.get(node.op, PURE)
        return WRITES if callee in self._writers else READS

    def _live_nodes(self, function: Function) -> list[Node]:
        """Last first."""
        live = []
        for node in reversed(function.nodes()):
            is_needed = node.uses > 0 or self._effect(node) > READS or node.callee is not None
            if node.op == "if":
                is_needed = any(not inner.is_inline for region in node.regions for inner in region.nodes)
            node.is_inline = not is_needed
            if is_needed:
                live.append(node)
                for argument in node.arguments:
                    argument.uses += 1
        return live

    def _place(self, function: Function, node: Node, follower: Node) -> None:
        effect = self._effect(node)
        callee = node.callee
        is_delicate = self._any_convergent and (
            is_convergent(node.op) if callee is None else callee in self._convergent
        )
        if is_delicate:
            self._convergent.add(function)
        if effect > READS:
            is_unnamed = node.uses == 1 and not node.name
            node.is_inline = is_unnamed and (_takes_whole(follower, node) or self._can_delay(node, effect))
        elif is_delicate and (node.last_use > self._next_order or node in self._guarded):
            node.is_inline = False
        else:
            node.is_inline = node.op == "access" or self._can_move(node, effect, follower)
        is_moved = node.is_inline and effect <= READS
        for argument in node.arguments:
            argument.last_use = max(argument.last_use, node.last_use if is_moved else node.position)
            if is_moved:
                argument.uses += node.uses - 1
                if self._guarded and node in self._guarded:
                    self._guarded.add(argument)
        if node.type is BOOL and (node.op == "and" or node.op == "or"):
            self._guarded.add(node.arguments[1])
        if effect > READS:
            self._note_effect(function, node, effect)
        if not node.is_inline or is_delicate or (effect != PURE and not _is_private_read(node)):
            self._next_observer = node.position

    def _can_delay(self, node: Node, effect: int) -> bool:
        """Whether a write can happen within the next statement, since nothing else there can tell when it does."""
        if effect != WRITES or node.last_use > self._next_observer or node in self._guarded:
            return False
        return all(argument.type.space != "function" for argument in node.arguments)

    def _can_move(self, node: Node, effect: int, follower: Node) -> bool:
        if node.name or node.op == "var" or node.uses == 0 or (node.uses > 1 and not _is_cheap(node)):
            return False
        if node.size > _LARGEST_EXPRESSION and not _takes_whole(follower, node):
            return False
        if effect == PURE:
            return node.last_use < self._next_loop or _is_cheap(node)
        if node.callee is not None:
            return node.last_use <= min(self._next_shared_write, self._next_loop)
        root = node.arguments[0].root
        if not _can_change(root):
            return node.last_use < self._next_loop or _is_cheap(node)
        limit = min(self._next_write.get(root, _NEVER), self._next_loop)
        return node.last_use <= (limit if root.type.space == "function" else min(limit, self._next_unknown_write))

    def _note_effect(self, function: Function, node: Node, effect: int) -> None:
        position = node.position
        if node.op == "loop":
            self._next_loop = position
        if effect == ORDERS or node.callee is not None:
            self._next_order = position
        is_shared = not node.regions and node.op not in ("return", "break", "continue", "break_if")
        for argument in node.arguments:
            if argument.type.kind == POINTER or argument.type.access:
                root = argument.root
                self._next_write[root] = position
                if node.op == "store" and root.op == "var" and root.type.space == "function":
                    is_shared = False
        if is_shared:
            self._writers.add(function)
            self._next_shared_write = position
            if node.op != "store":
                self._next_unknown_write = position


def _measure(node: Node) -> None:
    """An argument that is too large gets a name, and so adds nothing."""
    size = int(node.op != "access")
    for argument in node.arguments:
        if argument.op == "access" or (
            argument.size <= _LARGEST_EXPRESSION and not argument.name and (argument.uses == 1 or _is_cheap(argument))
        ):
            size += argument.size
    node.size = 0 if node.op == "var" else size


def _is_cheap(node: Node) -> bool:
    """Whether it reads well when it is written several times, as `light.color.x` does."""
    if node.op == "load":
        return all(index.op == "constant" for index in node.arguments[0].path())
    return node.op == "swizzle" or (node.op == "extract" and node.arguments[1].op == "constant")


def _is_private_read(node: Node) -> bool:
    """Whether it loads what only this function's own statements can change."""
    if node.op != "load":
        return False
    pointer = node.arguments[0]
    return pointer.type.space == "function" or not _can_change(pointer.root)


def _can_change(root: Node) -> bool:
    space = root.type.space
    if space == "storage":
        return "Writable" in root.attributes
    return space not in ("", "uniform", "immediate") or root.type.access == "read_write"


def _takes_whole(statement: Node, value: Node) -> bool:
    """Whether the value is all that a statement computes."""
    is_statement = statement.op in ("store", "var", "return", "if") or (statement.op == "let" and statement.name != "")
    return is_statement and len(statement.arguments) > 0 and statement.arguments[-1] is value

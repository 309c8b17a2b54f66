"""Print the bodies of functions. It recurses into regions, whose depth must have been checked."""

from __future__ import annotations

from typing import Final

from spirvane.wgsl.ir import DEFAULT, NO_FUNCTION, Function, Node, Region
from spirvane.wgsl.literals import spell_literal
from spirvane.wgsl.operations import BINARY, COMPARISONS
from spirvane.wgsl.printer.expressions import Expressions, without_splat
from spirvane.wgsl.printer.suggestions import Suggestions, needs_suggestion
from spirvane.wgsl.types import BOOL, NOTHING, SCALAR

INDENT: Final = "    "


class Statements(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._current = NO_FUNCTION
        self._suggestions: Suggestions | None = None  # Made when first needed.

    def begin_function(self, function: Function) -> None:
        self.names.begin_function()
        self._current = function
        self._suggestions = None

    def block(self, region: Region, indent: str, implied: str) -> None:
        """`implied` is the jump that need not be written at its end."""
        self._statements(region.statements(), indent, implied)

    def _statements(self, nodes: list[Node], indent: str, implied: str) -> None:
        mark = self.names.open_scope()
        self._in_open_scope(nodes, indent, implied)
        self.names.close_scope(mark)

    def _in_open_scope(self, nodes: list[Node], indent: str, implied: str) -> None:
        if nodes and nodes[-1].op == implied and not nodes[-1].arguments:
            nodes.pop()
        for index, node in enumerate(nodes):
            op = node.op
            if op == "if":
                self._if(node, indent)
            elif op == "loop":
                self._loop(node, nodes[index - 1] if index and _begins(nodes[index - 1], node) else None, indent)
            elif op == "switch":
                self._switch(node, indent)
            elif index + 1 == len(nodes) or not _begins(node, nodes[index + 1]):
                self.lines.append(f"{indent}{self._simple(node)};")

    def _simple(self, node: Node) -> str:
        op, arguments = node.op, node.arguments
        if op == "store":
            return self._assignment(arguments[0], arguments[1])
        if op == "var":
            tail = f" = {self.value(arguments[0])}" if arguments else f": {self.type(node.type.element)}"
            return f"var {self._declare(node)}{tail}"
        if op == "return":
            return f"return {self.value(arguments[0])}" if arguments else op
        if op == "break_if":
            return f"break if {self._condition(arguments[0])}"
        if op == "keep":
            return f"_ = {self.value(arguments[0])}"
        if op == "break" or op == "continue" or op == "discard":
            return op
        text = self.expression(node)
        if node.uses and node.type is not NOTHING:
            return f"let {self._declare(node)} = {text}"
        return f"_ = {text}" if op == "workgroupUniformLoad" else text

    def _condition(self, node: Node) -> str:
        return self.negation(node.arguments[0]) if node.is_inline and node.op == "not" else self.value(node)

    def _declare(self, node: Node) -> str:
        wanted = node.name
        if needs_suggestion(node):
            if self._suggestions is None:
                self._suggestions = Suggestions(self._current)
            wanted = self._suggestions.name(node)
        name = self.declared[node] = self.names.claim_local(wanted, "value")
        return name

    def _assignment(self, pointer: Node, value: Node) -> str:
        target = self.reference(pointer)
        if value.is_inline and value.op in BINARY and value.op not in COMPARISONS and value.type is not BOOL:
            left, right = value.arguments[0], value.arguments[1]
            if left.op == "load" and left.is_inline and self.value(left) == target:
                symbol = BINARY[value.op]
                is_one = right.op == "constant" and right.bits == 1 and value.type.kind == SCALAR
                if is_one and value.type.is_integer and symbol in ("+", "-") and not target.startswith("*"):
                    return target + symbol * 2
                return f"{target} {symbol}= {self.value(without_splat(value, right))}"
        return f"{target} = {self.value(value)}"

    def _if(self, node: Node, indent: str) -> None:
        opening = "if"
        while True:
            first, second = node.regions[0].statements(), node.regions[1].statements()
            condition = self._condition(node.arguments[0]) if first else self.negation(node.arguments[0])
            first, second = (first, second) if first else (second, first)
            self.lines.append(f"{indent}{opening} {condition} {{")
            self._statements(first, indent + INDENT, "")
            if len(second) != 1 or second[0].op != "if":
                break
            node, opening = second[0], "} else if"
        if second:
            self.lines.append(f"{indent}}} else {{")
            self._statements(second, indent + INDENT, "")
        self.lines.append(f"{indent}}}")

    def _switch(self, node: Node, indent: str) -> None:
        selector, inner = node.arguments[0], indent + INDENT
        self.lines.append(f"{indent}switch {self.typed(selector)} {{")
        for case in node.regions:
            cases = case.cases or []
            labels = ["default" if bits == DEFAULT else spell_literal(selector.type, bits, False) for bits in cases]
            self.lines.append(f"{inner}{'default' if cases == [DEFAULT] else 'case ' + ', '.join(labels)}: {{")
            self.block(case, inner + INDENT, "break")
            self.lines.append(f"{inner}}}")
        self.lines.append(f"{indent}}}")

    def _loop(self, node: Node, counter: Node | None, indent: str) -> None:
        body, continuing = node.regions[0].statements(), node.regions[1].statements()
        inner = indent + INDENT
        mark = self.names.open_scope()
        if _has_head(body, continuing):
            start = "" if counter is None else self._simple(counter)
            test = body.pop(0)
            is_negated = bool(test.regions[0].statements())
            condition = self.negation(test.arguments[0]) if is_negated else self._condition(test.arguments[0])
            head = (
                f"for ({start}; {condition}; {self._simple(continuing.pop())})" if continuing else f"while {condition}"
            )
            self.lines.append(f"{indent}{head} {{")
        else:
            self.lines.append(f"{indent}loop {{")
        self._in_open_scope(body, inner, "continue")  # The continuing block sees its names.
        if continuing:
            self.lines.append(f"{inner}continuing {{")
            self._statements(continuing, inner + INDENT, "")
            self.lines.append(f"{inner}}}")
        self.lines.append(f"{indent}}}")
        self.names.close_scope(mark)


def _has_head(body: list[Node], continuing: list[Node]) -> bool:
    """Whether a loop begins with its test, and ends with at most one assignment."""
    if not body or body[0].op != "if" or len(continuing) > 1 or (continuing and continuing[0].op != "store"):
        return False
    inside = body[0].regions[0].statements() + body[0].regions[1].statements()
    return len(inside) == 1 and inside[0].op == "break"


def _begins(variable: Node, loop: Node) -> bool:
    """Whether a declaration can be the first part of a `for`."""
    if variable.op != "var" or loop.op != "loop" or not variable.arguments:
        return False
    continuing = loop.regions[1].statements()
    if not continuing or not _has_head(loop.regions[0].statements(), continuing):
        return False
    return continuing[0].arguments[0] is variable and variable.last_use <= continuing[0].position

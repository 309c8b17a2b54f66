"""Put other numeric types in the place of some, throughout a program."""

from __future__ import annotations

from abc import ABC, abstractmethod

from spirvane.errors import Unsupported
from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Function, Node, Program, Region
from spirvane.wgsl.options import place_of
from spirvane.wgsl.types import ARRAY, MATRIX, POINTER, Member, Type

# These move a value without looking at it, so they work on any type.
_MOVES = frozenset(("load", "store", "call", "return", "let", "choose", "reshape", "var"))


class Retyper(ABC):
    """Structs are changed in place. Arrays and pointers follow what they hold."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.builder = Builder(program)
        self._types: dict[Type, Type] = {}
        self._before: dict[Node, Type] = {}
        self._replacements: dict[Node, Node] = {}

    @abstractmethod
    def substitute(self, numeric: Type) -> Type:
        """What holds a scalar, vector or matrix from now on."""

    @abstractmethod
    def lower(self, node: Node, result: Type, sources: list[Type]) -> Node | None:
        """Build what replaces a node, or return None to keep it.

        The node and its arguments have their new types. `result` and `sources` are the old ones.
        """

    def scalar(self, constant: Node) -> Node:
        return constant

    def declare(self, declaration: Node) -> None:
        declaration.type = self.retyped(declaration.type)

    def receive(self, value: Node, of_type: Type) -> Node:
        """At each use of an override or a stage input, which the host supplies."""
        return value

    def lay_out(self, member: Member) -> None:
        member.type = self.retyped(member.type)

    def retyped(self, of_type: Type) -> Type:
        return self.substitute(of_type) if of_type.kind <= MATRIX else self._types.get(of_type, of_type)

    def is_replaced(self, of_type: Type) -> bool:
        return of_type.kind <= MATRIX and self.substitute(of_type) is not of_type

    def run(self) -> None:
        self._change_types()
        self._change_constants()
        for declaration in self.program.globals:
            self._before[declaration] = declaration.type
            self.declare(declaration)
            declaration.arguments = [self._replacements.get(each, each) for each in declaration.arguments]
        for function in self.program.functions:
            try:
                self._change_function(function)
            except Unsupported as refusal:
                raise Unsupported(refusal.feature, place_of(function), refusal.advice) from None

    def _change_types(self) -> None:
        types = self.program.types
        known = list(types.by_text.values())
        for each in known:
            if each.kind == ARRAY:
                self._types[each] = types.array(self.retyped(each.element), each.count)
            elif each.kind == POINTER:
                self._types[each] = types.pointer(each.space, self.retyped(each.element))
        for each in known:
            for member in each.members:
                self.lay_out(member)

    def _change_constants(self) -> None:
        program, replacements = self.program, self._replacements
        for constant in list(program.constants):
            of_type = self.retyped(constant.type)
            if of_type is constant.type and not any(part in replacements for part in constant.arguments):
                continue
            if constant.op == "composite":
                parts = [replacements.get(part, part) for part in constant.arguments]
                replacements[constant] = program.composite(of_type, parts)
                replacements[constant].name = constant.name
            else:
                replacements[constant] = program.zero(of_type) if constant.op == "zero" else self.scalar(constant)
        program.constants = [constant for constant in program.constants if constant not in replacements]

    def _change_function(self, function: Function) -> None:
        function.result = self.retyped(function.result)
        for parameter in function.parameters:
            self._before[parameter], parameter.type = parameter.type, self.retyped(parameter.type)
        for region in function.regions():
            nodes, region.nodes = region.nodes, []
            for node in nodes:
                self.builder.region = region
                self._change_node(node, region)

    def _change_node(self, node: Node, region: Region) -> None:
        result = self._before[node] = node.type
        node.type = self.retyped(result)
        sources = [self._before.get(argument, argument.type) for argument in node.arguments]
        node.arguments = [self._replacements.get(argument, argument) for argument in node.arguments]
        for index, argument in enumerate(node.arguments):
            if argument.op in ("override", "input") and self.is_replaced(sources[index]):
                node.arguments[index] = self.receive(argument, sources[index])
        is_concerned = node.op not in _MOVES and any(map(self.is_replaced, (result, *sources)))
        start = len(region.nodes)
        replacement = self.lower(node, result, sources) if is_concerned else None
        if replacement is None:
            region.nodes.append(node)
            return
        self._replacements[node] = replacement
        if len(region.nodes) > start and region.nodes[-1] is replacement:
            replacement.name = node.name

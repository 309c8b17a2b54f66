"""Map one function's ids to nodes, and keep each node visible where it is used.

SPIR-V lets a value be used wherever its definition dominates, such as after the loop that made it.
Such a value goes through a variable. A pointer or texture cannot, and is computed again.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.ir.code import Instruction
from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Function, Node, Region
from spirvane.wgsl.reader.declarations import Declarations
from spirvane.wgsl.reader.tables import Row
from spirvane.wgsl.types import F16, F32, NOTHING, Type, integer, like

_ROUNDING: Final = ("add", "sub", "mul", "div", "mod", "floorMod", "dot", "fma", "convert")


@final
class _Definition:
    def __init__(self, node: Node, region: Region) -> None:
        self.node = node
        self.region = region
        self.end = len(region.nodes)  # Where a store of it would go.
        self.variable: Node | None = None


class Scope(Builder):
    def __init__(self, declarations: Declarations, functions: dict[int, Function]) -> None:
        super().__init__(declarations.program)
        self.declarations = declarations
        self.module = declarations.module
        self.job = declarations.job
        self.functions = functions
        self.prologue = Region()  # Variables, and constants that are computed from overrides.
        self.phis: dict[int, Node] = {}
        self._definitions: dict[int, _Definition] = {}
        self._escaped: list[_Definition] = []

    def translate(self, instruction: Instruction, opcode: int, operands: list[int]) -> Node | None:
        """Build an instruction's nodes, and return its value if it has one. The subclass does this."""
        return None

    def read(self, instruction: Instruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode == op.SPEC_CONSTANT_OP:
            opcode, operands = operands[0], operands[1:]
        node = self.translate(instruction, opcode, operands)
        if node is not None and instruction.result_id:
            may_be_precise = self.declarations.may_be_precise and node.op in _ROUNDING
            if (
                may_be_precise
                and node.type.scalar in (F32, F16)
                and self.declarations.is_precise(instruction.result_id)
            ):
                node = self.emit("precise", node.type, [node])
            if not node.name and self.region.nodes and self.region.nodes[-1] is node:
                node.name = self.module.annotations.name(instruction.result_id)
            self.define(instruction.result_id, node)

    def define(self, result_id: int, node: Node) -> None:
        self._definitions[result_id] = _Definition(node, self.region)

    def type_of(self, instruction: Instruction) -> Type:
        return self.declarations.type(instruction.type_id) if instruction.type_id else NOTHING

    def value(self, result_id: int) -> Node:
        declared = self.declarations.values[result_id]
        if declared is not None:
            return declared
        definition = self._definitions.get(result_id)
        if definition is None:
            node = self.declarations.mention(result_id)
            if node is not None:
                return node
            if result_id in self.phis:
                # A phi's variable changes only on the way into its block, so it can be read at each use.
                return self.load(self.phis[result_id])
            return self._compute(result_id, self.prologue)
        node = definition.node
        if not definition.region.is_closed or node.is_constant:
            return node
        if node.type.space or node.type.is_handle:
            return self._compute(result_id, self.region)
        if definition.variable is None:
            definition.variable = self.local(node.type, node.name)
            self._escaped.append(definition)
        return self.load(definition.variable)

    def values(self, ids: list[int]) -> list[Node]:
        return [self.value(one) for one in ids]

    def local(self, of_type: Type, name: str) -> Node:
        """A variable that the whole function sees."""
        region, self.region = self.region, self.prologue
        variable = self.variable(of_type, name)
        self.region = region
        return variable

    def literal(self, constant: int, role: str) -> int:
        node = self.value(constant)
        if node.op != "constant":
            raise Unsupported(f"{role} that is not a constant", "", "fix specialization constants with --spec")
        return node.bits

    def apply(self, row: Row, name: str, result: Type, arguments: list[Node]) -> Node:
        """Build an operation of the tables, with the casts that it calls for."""
        if row.operands:
            first = arguments[0].type
            for index, argument in enumerate(arguments):
                letter = row.operands[min(index, len(row.operands) - 1)]
                arguments[index] = self.bitcast(argument, _cast(argument.type, letter, result, first))
        node = self.emit(name, _cast(result, row.result, result, result), arguments)
        return self.negate(node) if row.is_negated else self.bitcast(node, result)

    def finish(self, body: Region) -> None:
        """Store the values that outlive their regions, and put the prologue first."""
        stores: dict[Region, dict[int, list[Node]]] = {}
        for definition in self._escaped:
            assert definition.variable is not None
            store = Node("store", NOTHING, [definition.variable, definition.node])
            stores.setdefault(definition.region, {}).setdefault(definition.end, []).append(store)
        for region, by_place in stores.items():
            nodes = by_place.get(0, [])
            for index, node in enumerate(region.nodes):
                nodes.append(node)
                nodes += by_place.get(index + 1, [])
            region.nodes = nodes
        if self.prologue.nodes:
            body.nodes = self.prologue.nodes + body.nodes

    def _compute(self, result_id: int, region: Region) -> Node:
        """Read a definition into a region, after those that it needs."""
        current, self.region = self.region, region
        pending = [result_id]
        while pending:
            instruction = self.module.definition(pending[-1])
            if self.declarations.is_refused(pending[-1]):
                raise self.declarations.refusal(pending[-1])
            missing = [part for part in instruction.ids() if self._needs_computing(part)]
            if missing:
                pending += missing
            elif self._needs_computing(pending.pop()):
                self.read(instruction)
        self.region = current
        return self._definitions[result_id].node

    def _needs_computing(self, result_id: int) -> bool:
        definition = self._definitions.get(result_id)
        if definition is None:
            return result_id not in self.phis and self.declarations.mention(result_id) is None
        return definition.region.is_closed and bool(definition.node.type.space or definition.node.type.is_handle)


def _cast(of_type: Type, letter: str, result: Type, first: Type) -> Type:
    if letter == "-":
        return of_type
    is_signed = letter == "s" or (letter != "u" and (result if letter == "r" else first).is_signed)
    return of_type if of_type.is_signed == is_signed else like(of_type, integer(of_type.width, is_signed))

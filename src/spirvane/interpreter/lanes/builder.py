"""A graph as it is being built, and the registers that each id stands for in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spirvane.analysis.layout import Layout
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.interpreter.lanes.arrays import Array
from spirvane.interpreter.lanes.columns import Causes, Column, settled
from spirvane.interpreter.lanes.graph import ARITHMETIC, EFFECT, NO_REGISTER, PURE, Action, Declined, Graph, Node, Step
from spirvane.interpreter.lanes.machine import Machine
from spirvane.interpreter.scalar.memory import STRAY_INDEX
from spirvane.interpreter.scalar.program import Program
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.semantics.values import Scalar, Undefined

LARGEST_VALUE = 1024  # In scalars.
_MOST_STEPS = 400_000


@dataclass
class Pointer:
    """It points `start` plus `scale` times its `index` into a space, or into the registers of a variable."""

    layout: Layout
    storage_class: int
    root: int = 0  # The variable.
    space: int = NO_REGISTER  # It holds a Space, or a column with the number of one.
    cells: list[int] = field(default_factory=list)
    start: int = 0
    index: int = NO_REGISTER
    scale: int = 1
    is_buffer_array: bool = False  # Then `space` holds the number of each buffer.


class Builder:
    def __init__(self, program: Program, in_tables: set[int]) -> None:
        """Variables are kept in registers, but for those `in_tables`. Any that turn out to belong there are added."""
        self.program = program
        self.writer = program.writer
        self.module = program.writer.module
        self.in_tables = in_tables
        self.graph = Graph()
        self.node = Node()
        self.causes = Causes()
        self.causes.number(Undefined(STRAY_INDEX))
        self.pointers: dict[int, Pointer] = {}
        self.tables: dict[int, int] = {}  # The register of each variable's.
        self._steps = 0
        self.zero = self.constant(np.zeros(1, np.intp))
        self._values: dict[int, list[int]] = {}
        self._literals: dict[tuple[Any, ...], int] = {}
        self._unsettled: set[int] = set()  # Computed floats, in which a NaN may have any bits.
        self._settled: dict[int, int] = {}  # For those, in this node.
        self._known: dict[int, int] = {}  # What each cell holds, if this node has used it.
        self._changed: dict[int, None] = {}

    @property
    def site(self) -> Instruction:
        return self.writer.site

    # Registers

    def fresh(self, count: int) -> list[int]:
        registers = self.graph.registers
        self.spend(count)
        registers += [None] * count
        return list(range(len(registers) - count, len(registers)))

    def constant(self, column: Column) -> int:
        [register] = self.fresh(1)
        self.graph.registers[register] = column
        self.graph.fixed.add(register)
        return register

    def literal(self, scalar: Scalar, of_type: Type) -> int:
        if isinstance(scalar, float) and scalar != scalar:
            return self.constant(self.causes.column([scalar], of_type))
        key = (of_type.id, scalar.cause, scalar.origin) if isinstance(scalar, Undefined) else (of_type.id, repr(scalar))
        if key not in self._literals:
            self._literals[key] = self.constant(self.causes.column([scalar], of_type))
        return self._literals[key]

    def binding(self, bind: Callable[[Machine], Any]) -> int:
        register = self.constant(None)
        self.graph.bindings[register] = bind
        return register

    def known(self, register: int) -> Array | None:
        """What it holds, if that is a defined constant."""
        held = self.graph.registers[register]
        return held if isinstance(held, np.ndarray) else None

    def cause(self, text: str) -> Array:
        return self.causes.number(self.writer.undefined(text))

    # Values

    def leaves(self, of_type: Type) -> list[Type]:
        """The type of each scalar."""
        if not of_type.is_composite:
            leaves = [of_type]
        elif self.writer.size(of_type) > LARGEST_VALUE:
            raise Declined
        else:
            leaves = [leaf for _, leaf in self.writer.specialization.in_scalars.of(of_type).leaves()]
        if any(leaf.is_pointer and leaf.storage_class != StorageClass.PHYSICAL_STORAGE_BUFFER for leaf in leaves):
            raise Declined
        return leaves

    def value(self, value: int) -> list[int]:
        if value not in self._values:
            definition = self.module.definition(value)
            if not (definition.info.is_constant or definition.opcode == op.UNDEF):
                raise Declined  # A pointer that is used as a value.
            leaves = self.leaves(self.module.type_of(value))
            self._values[value] = list(map(self.literal, self.writer.specialization.value(value), leaves))
        return self._values[value]

    def values(self, values: Iterable[int]) -> list[int]:
        return [register for value in values for register in self.value(value)]

    def define(self, result: int, registers: list[int]) -> None:
        self.spend(1 + len(registers) // 16)
        self._values[result] = registers

    def copy(self, result: int, value: int) -> None:
        self.pointers.pop(result, None)  # It may be left from when its function was last inlined.
        if value in self.pointers:
            self.pointers[result] = self.pointers[value]
        else:
            self.define(result, self.value(value))

    # Steps

    def compute(self, action: Action, inputs: Sequence[int], count: int, kind: int = PURE) -> list[int]:
        return self.emit(action, list(map(self._settle, inputs)), count, kind)

    def effect(self, action: Action, inputs: Sequence[int] = ()) -> None:
        self.compute(action, inputs, 0, EFFECT)

    def emit(self, action: Action, inputs: Sequence[int], count: int, kind: int = PURE) -> list[int]:
        """As `compute`, for an action to which all NaNs are alike."""
        outputs = self.fresh(count)
        self.spend(1 + len(inputs) // 16)
        self.node.steps.append(Step(action, inputs, outputs, kind))
        return outputs

    def unsettle(self, floats: Iterable[int]) -> None:
        self._unsettled.update(floats)

    def spend(self, steps: int) -> None:
        """Inlining can make a small module endlessly large."""
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise Declined

    def _settle(self, register: int) -> int:
        if register in self._unsettled and register not in self._settled:
            [self._settled[register]] = self.emit(lambda _, column: [settled(column)], [register], 1, ARITHMETIC)
        return self._settled.get(register, register)

    # A cell is a register that is assigned many times: a scalar of a variable, a phi, or what a function returns.

    def read(self, cells: Sequence[int]) -> list[int]:
        self.spend(len(cells) // 16)
        for cell in cells:
            if cell not in self._known:
                [self._known[cell]] = self.fresh(1)
                self.node.steps.append(Step(None, [cell], [self._known[cell]], ARITHMETIC))
        return [self._known[cell] for cell in cells]

    def write(self, cells: Sequence[int], registers: Sequence[int]) -> None:
        self.spend(len(cells))
        self._known.update(zip(cells, registers, strict=True))
        self._changed.update(dict.fromkeys(cells))

    def begin(self, node: Node) -> None:
        self.graph.nodes.append(node)
        self.node = node

    def split(self) -> Node:
        self.end(node := Node())
        self.begin(node)
        return node

    def end(self, *targets: Node) -> None:
        for cell in self._changed:
            source = self._settle(self._known[cell])
            self.node.steps.append(Step(None, [source], [cell], ARITHMETIC))
        self.node.targets, self.node.site = list(targets), self.site
        self._known, self._changed, self._settled = {}, {}, {}

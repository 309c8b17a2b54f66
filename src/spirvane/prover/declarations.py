"""What one module declares for an entry point: its types, and the variables that join it to the world."""

from __future__ import annotations

from dataclasses import replace
from typing import Final, NamedTuple, final

from spirvane.analysis.entry_points import EntryPoint, variables_used
from spirvane.analysis.layout import IN_SCALARS, PACKED, Layouts
from spirvane.analysis.variables import stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import TypeArray
from spirvane.interpreter.loading import LoadedModule
from spirvane.ir.annotations import WHOLE
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.prover.logic import Undecided
from spirvane.prover.values import ADDRESS_WIDTH, Region
from spirvane.prover.world import World
from spirvane.reflection.model import StageVariable
from spirvane.semantics.values import is_modelled
from spirvane.workload.packing import channels
from spirvane.workload.slots import Port

MOST_SCALARS: Final = 1 << 13  # In a value, or in a variable that is not in a region.

_HANDLES: Final = (op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE)
# On a stage's variable, these say where it is, or say nothing of its value.
_NO_QUALIFIERS: Final = (
    Decoration.LOCATION, Decoration.COMPONENT, Decoration.INDEX, Decoration.BUILT_IN, Decoration.RELAXED_PRECISION,
    Decoration.USER_SEMANTIC, Decoration.USER_TYPE_GOOGLE, Decoration.NON_UNIFORM, Decoration.VOLATILE,
)  # fmt: skip


class Wire(NamedTuple):
    """One scalar of a stage's input or output. Those of two modules are the same if all of this is."""

    port: Port
    channel: int
    vertex: int
    width: int
    is_float: bool
    qualifiers: frozenset[tuple[int, ...]]


class Handle(NamedTuple):
    """Likewise, the variable of an image or a sampler."""

    slot: tuple[int, int]
    signature: int
    attachment: int
    is_coherent: bool
    is_volatile: bool


@final
class Declarations:
    def __init__(self, world: World, loaded: LoadedModule, entry: EntryPoint) -> None:
        self.module = module = loaded.module
        self.loaded = loaded
        self.entry = entry
        self.variables = variables_used(module, loaded.calls, module.function(entry.function_id))
        self.in_bytes = Layouts(module)
        self.packed = Layouts(module, None, PACKED)
        self.in_scalars = Layouts(module, None, IN_SCALARS)
        self.regions: dict[int, Region] = {}  # By variable.
        self.signatures: dict[int, int] = {}  # By type: the same number in both modules, if it is built alike.
        self.unsized: set[int] = set()  # The types in which specialization or a buffer decides a length.
        self._widths: dict[Type, list[int]] = {}
        self._wires: dict[int, list[Wire]] = {}
        for declaration in module.globals.instructions():
            if declaration.info.is_type:
                self._sign(world, module.types.get(declaration.result_id))
        self.reflected = reflected = loaded.reflector({}).entry_point(entry)
        self.inputs, self.outputs = _by_variable(reflected.inputs), _by_variable(reflected.outputs)

    def _sign(self, world: World, declared: Type) -> None:
        definition = declared.definition
        parts = [] if declared.is_pointer else [part for part in definition.ids() if part in self.signatures]
        literals = [word for at, word in enumerate(definition.operands) if not definition.is_id(at)]
        description = (declared.opcode, declared.count, *literals, None, *(self.signatures[part] for part in parts))
        self.signatures[declared.id] = world.number(description)
        if (declared.is_array and not declared.count) or not self.unsized.isdisjoint(parts):
            self.unsized.add(declared.id)

    def length_of(self, array: Type) -> int:
        """The id of the constant."""
        return array.definition.operands[TypeArray.LENGTH]

    def widths(self, of_type: Type) -> list[int]:
        """Of each scalar."""
        if of_type not in self._widths:
            layout = self.in_scalars.of(of_type)
            if of_type.id in self.unsized:
                raise Undecided("a value or local variable whose length is specialized is not modelled")
            if layout.scalars > MOST_SCALARS:
                raise Undecided(f"a value or local variable has more than {MOST_SCALARS:,} scalars")
            self._widths[of_type] = [width_of(leaf) for _, leaf in layout.leaves()]
        return self._widths[of_type]

    def qualifiers(self, target: int, member: int = WHOLE) -> frozenset[tuple[int, ...]]:
        applied = self.module.annotations.decorations(target, member)
        return frozenset(
            (each.decoration, *each.parameters) for each in applied if each.decoration not in _NO_QUALIFIERS
        )

    def wires(self, variable: Instruction) -> list[Wire]:
        """One for each scalar of an input or output."""
        held, key = stored_type(self.module, variable), variable.result_id
        if key in self._wires:
            return self._wires[key]
        widths, parts = self.widths(held), self.inputs.get(key) or self.outputs.get(key) or []
        vertices = range(parts[0].vertices or 1) if parts else ()
        if parts and parts[0].vertices and parts[0].type.scalars == len(widths) and parts[0].type.element:
            parts = [replace(parts[0], type=parts[0].type.element)]  # The outer array takes no locations.
        places = [(channel, vertex) for vertex in vertices for part in parts for channel in channels(part)]
        if len(places) != len(widths) or any(part.location is None and part.builtin is None for part in parts):
            raise Undecided("an input or output has neither a location nor a built-in")
        found: list[Wire] = []
        stack = [(held, self.qualifiers(key))]
        while stack:
            part, qualifiers = stack.pop()
            if not part.is_composite:
                channel, vertex = places[len(found)]
                found.append(Wire(channel.port, channel.number, vertex, part.width, part.is_float, qualifiers))
            for index in reversed(range(part.count if self.in_scalars.of(part).scalars else 0)):
                own = self.qualifiers(part.id, index) if part.is_struct else frozenset()
                stack.append((part.child(index), qualifiers | own))
        self._wires[key] = found
        return found

    def slot(self, variable: int) -> tuple[int, int]:
        notes = self.module.annotations
        if not notes.has(variable, Decoration.BINDING):
            raise Undecided("a resource has no binding")
        return max(notes.value(variable, Decoration.DESCRIPTOR_SET), 0), notes.value(variable, Decoration.BINDING)

    def handle(self, variable: Instruction) -> Handle:
        key, notes = variable.result_id, self.module.annotations
        signature = self.signatures[stored_type(self.module, variable).without_arrays().id]
        marks = notes.has(key, Decoration.COHERENT), notes.has(key, Decoration.VOLATILE)
        return Handle(self.slot(key), signature, notes.value(key, Decoration.INPUT_ATTACHMENT_INDEX), *marks)


def width_of(leaf: Type) -> int:
    if is_address(leaf) or leaf.opcode in _HANDLES:
        return ADDRESS_WIDTH
    if not is_modelled(leaf):
        name = (
            "a pointer in memory" if leaf.is_pointer else "this float" if leaf.is_float else leaf.definition.info.name
        )
        raise Undecided(f"{name} is not modelled")
    return leaf.width


def is_address(of_type: Type) -> bool:
    return of_type.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER


def _by_variable(parts: list[StageVariable]) -> dict[int, list[StageVariable]]:
    found: dict[int, list[StageVariable]] = {}
    for part in parts:
        found.setdefault(part.id, []).append(part)
    return found

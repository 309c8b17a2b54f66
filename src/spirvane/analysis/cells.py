"""The memory that a shader declares for itself, cut into cells, and which cells each pointer may reach.

A cell is a scalar, or an array or struct that is too big to take apart. Sets of a variable's cells are bits of an int.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.debug import is_debug
from spirvane.analysis.flow import control_flow
from spirvane.analysis.leaves import Shapes
from spirvane.analysis.linkage import is_linked
from spirvane.analysis.pointers import derives_pointer
from spirvane.analysis.variables import is_block
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import AccessChain, CopyMemory, FunctionCall, Store, Variable
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_MOST_CELLS: Final = 64  # Of one type.


class Span(NamedTuple):
    """Some neighbouring cells. Unless it is exact, only an unknown part of them is meant."""

    first: int
    length: int
    is_exact: bool

    @property
    def cells(self) -> range:
        return range(self.first, self.first + self.length)

    @property
    def bits(self) -> int:
        return (1 << self.length) - 1 << self.first


class Place(NamedTuple):
    root: Instruction  # A variable, or a parameter that points to a local one.
    span: Span


class Cells:
    def __init__(self, module: Module, calls: CallGraph) -> None:
        self._module = module
        self._sizes: dict[Type, int] = {}
        self._shapes = Shapes(module, self._is_split)
        self._places: dict[int, Place] = {}
        self._written: dict[Instruction, int] = {}  # The cells of each root that anything may write.
        self._escaped: set[Instruction] = set()
        self._passed: dict[Instruction, list[Instruction]] = {}  # By parameter: the roots of its arguments.
        for variable in module.globals.instructions():
            if variable.opcode == op.VARIABLE and self._is_own(variable):
                self._add_root(variable)
        self._recursive = calls.reaching_recursion()
        for function in calls.bottom_up(calls.functions):
            if not function.is_declaration:
                self._survey(function)
        pending = list(self._escaped)
        while pending:
            roots = self._passed.pop(pending.pop(), [])
            self._escaped.update(roots)
            pending += roots

    def count(self, of_type: Type) -> int:
        return self._shapes.count(of_type)

    def part(self, whole: Type, indices: list[int], span: Span | None = None) -> Span:
        """Where some indices lead, from `span` if `whole` lies there. An index that is not known is negative."""
        first, length, is_exact = span or Span(0, self.count(whole), True)
        for index in indices:
            if not is_exact or self._shapes.is_leaf(whole) or not 0 <= index < whole.count:
                return Span(first, length, False)
            first += self._shapes.offset(whole, index)
            whole = whole.child(index)
            length = self.count(whole)
        return Span(first, length, is_exact)

    def place(self, pointer: int) -> Place | None:
        """None for other memory, and for a variable that may also be reached in ways that are not followed."""
        place = self._places.get(pointer)
        return None if place is None or place.root in self._escaped else place

    def writes(self, instruction: Instruction) -> list[tuple[Place, int]]:
        """What it may write through its operands: each place, with the cells of its root."""
        if instruction.opcode == op.FUNCTION_CALL:
            return [
                (place, self._written.get(parameter, 0) << place.span.first if place.span.is_exact else place.span.bits)
                for parameter, argument in bound_parameters(self._module, instruction)
                if (place := self.place(argument)) is not None and parameter in self._written
            ]
        if instruction.opcode in (op.LOAD, op.ATOMIC_LOAD) or derives_pointer(instruction.opcode):
            return []
        pointers = instruction.ids()
        if instruction.opcode == op.COPY_MEMORY:
            pointers = [instruction.operands[CopyMemory.TARGET]]
        places = [place for pointer in pointers if (place := self.place(pointer)) is not None]
        return [(place, place.span.bits) for place in places if not is_debug(self._module, instruction)]

    def _is_split(self, declared: Type) -> bool:
        size = declared.count * self._sizes.get(declared.element, 1)
        if declared.is_struct:
            size = sum(self._sizes.get(member, 1) for member in declared.members)
        if 0 < size <= _MOST_CELLS:
            self._sizes[declared] = size
        return declared in self._sizes

    def _is_own(self, variable: Instruction) -> bool:
        storage, module = variable.operands[Variable.STORAGE_CLASS], self._module
        if storage == StorageClass.WORKGROUP:  # Blocks there overlap each other.
            return not is_block(module, module.types.get(variable.type_id).element)
        return storage in (StorageClass.PRIVATE, StorageClass.OUTPUT) and not is_linked(module, variable.result_id)

    def _add_root(self, root: Instruction) -> None:
        self._places[root.result_id] = Place(root, self.part(self._module.types.get(root.type_id).element, []))

    def _survey(self, function: Function) -> None:
        module = self._module
        for root in function.parameters() + function.variables():
            pointer = module.types.get(root.type_id)
            if pointer.opcode == op.TYPE_POINTER and pointer.storage_class == StorageClass.FUNCTION:
                self._add_root(root)
        code = [one for block in control_flow(module, function).order() for one in block.instructions()]
        for instruction in code:
            base = instruction.operands[AccessChain.BASE] if derives_pointer(instruction.opcode) else 0
            if base in self._places:
                root, span = self._places[base]
                indices = [module.constants.index(index) for index in instruction.operands[AccessChain.INDEXES :]]
                self._places[instruction.result_id] = Place(
                    root, self.part(module.type_of(base).element, indices, span)
                )
        for instruction in code:
            if instruction.opcode == op.FUNCTION_CALL:
                self._note_call(instruction)
            elif not derives_pointer(instruction.opcode):
                self._escaped.update(self._places[one].root for one in self._lost(instruction) if one in self._places)
            for place, bits in self.writes(instruction):
                self._written[place.root] = self._written.get(place.root, 0) | bits

    def _lost(self, instruction: Instruction) -> list[int]:
        """The operands that may live on in some other form, if they are pointers."""
        if instruction.opcode == op.STORE:
            return [instruction.operands[Store.OBJECT]]
        keeps = self._module.types.get(instruction.type_id).is_pointer or instruction.opcode in (
            op.RETURN_VALUE, op.CONVERT_PTR_TO_U, op.BITCAST, op.COMPOSITE_CONSTRUCT, op.COMPOSITE_INSERT,
        )  # fmt: skip
        return instruction.ids() if keeps and instruction.opcode != op.LOAD else []

    def _note_call(self, call: Instruction) -> None:
        callee = self._module.function(call.operands[FunctionCall.FUNCTION])
        takers: dict[Instruction, Instruction] = {}
        for parameter, argument in bound_parameters(self._module, call):
            if argument not in self._places:
                continue
            root = self._places[argument].root
            self._passed.setdefault(parameter, []).append(root)
            if callee in self._recursive or parameter.result_id not in self._places:
                self._escaped.add(parameter)
            elif takers.setdefault(root, parameter) is not parameter:  # A write through one changes the other.
                self._escaped.update((parameter, takers[root]))


def bound_parameters(module: Module, call: Instruction) -> list[tuple[Instruction, int]]:
    """Each parameter of the function called, with its argument."""
    parameters = module.function(call.operands[FunctionCall.FUNCTION]).parameters()
    return list(zip(parameters, call.operands[FunctionCall.ARGUMENTS :], strict=False))

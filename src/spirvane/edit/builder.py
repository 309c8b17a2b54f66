"""Write new instructions at one place in a block."""

from __future__ import annotations

from spirvane.analysis.pointers import part_at
from spirvane.edit.annotations import copy_decorations
from spirvane.edit.cloning import clone
from spirvane.edit.preamble import require_import
from spirvane.grammar import op
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Block, Instruction, Location
from spirvane.ir.module import Module
from spirvane.ir.types import Type


class Builder:
    """New instructions go last in the block, or before the anchor if there is one. All get the same location."""

    def __init__(
        self, module: Module, block: Block, location: Location | None = None, anchor: Instruction = NO_INSTRUCTION
    ) -> None:
        self.module = module
        self.block = block
        self.location = location
        self.anchor = anchor

    @staticmethod
    def before(module: Module, anchor: Instruction) -> Builder:
        return Builder(module, anchor.block, anchor.location, anchor)

    def place(self, instruction: Instruction) -> Instruction:
        instruction.location = self.location
        if self.anchor is NO_INSTRUCTION:
            return self.module.append(self.block, instruction)
        return self.module.insert_before(self.anchor, instruction)

    def copy(self, original: Instruction, renamed: dict[int, int]) -> Instruction:
        """With its decorations, and with its operands renamed. `renamed` gains its result."""
        if not original.result_id:
            return self.place(clone(original, renamed))
        renamed[original.result_id] = self.module.fresh_id()
        made = self.place(clone(original, renamed))
        copy_decorations(self.module, original.result_id, made.result_id)
        return made

    def value(self, opcode: int, result: Type, operands: list[int]) -> int:
        return self.place(self.module.create(opcode, result.id, operands)).result_id

    def statement(self, opcode: int, operands: list[int]) -> Instruction:
        return self.place(self.module.create(opcode, NO_ID, operands))

    def branch(self, target: Block) -> Instruction:
        return self.statement(op.BRANCH, [target.id])

    def call(self, function: int, arguments: list[int]) -> int:
        return self.value(op.FUNCTION_CALL, self.module.type_of(function), [function, *arguments])

    # Arithmetic

    def like(self, opcode: int, operands: list[int]) -> int:
        """An operation whose result has the type of its first operand."""
        return self.value(opcode, self.module.type_of(operands[0]), operands)

    def test(self, opcode: int, operands: list[int]) -> int:
        """An operation that gives a bool for each lane of its first operand."""
        types = self.module.types
        return self.value(opcode, types.vector(types.boolean(), self.module.type_of(operands[0]).lanes), operands)

    def glsl(self, number: int, result: Type, operands: list[int]) -> int:
        return self.value(op.EXT_INST, result, [require_import(self.module, "GLSL.std.450"), number, *operands])

    def cast(self, value: int, wanted: Type) -> int:
        return value if self.module.type_of(value) is wanted else self.value(op.BITCAST, wanted, [value])

    def index_as(self, index: int, wanted: Type) -> int:
        """The same index in another integer type."""
        if self.module.type_of(index).width == wanted.width:
            return self.cast(index, wanted)
        return self.value(op.S_CONVERT, wanted, [index])

    def select(self, condition: int, chosen: int, otherwise: int) -> int:
        """The condition may be a scalar, whatever the values are."""
        result = self.module.type_of(chosen)
        return self.value(op.SELECT, result, [self.condition_for(condition, result), chosen, otherwise])

    def condition_for(self, condition: int, selected: Type) -> int:
        """Before SPIR-V 1.4, it takes a vector to select a vector."""
        given = self.module.type_of(condition)
        if given.is_vector or not selected.is_vector:
            return condition
        return self.construct(self.module.types.vector(given, selected.count), [condition] * selected.count)

    # Memory

    def load(self, pointer: int) -> int:
        return self.value(op.LOAD, self.module.type_of(pointer).element, [pointer])

    def store(self, pointer: int, value: int) -> Instruction:
        return self.statement(op.STORE, [pointer, value])

    def chain(self, base: int, indices: list[int]) -> int:
        """The indices are ids. The result is a new pointer, even with none."""
        pointer = self.module.type_of(base)
        pointee = part_at(self.module, pointer.element, indices)
        return self.value(op.ACCESS_CHAIN, self.module.types.pointer(pointer.storage_class, pointee), [base, *indices])

    def access_chain(self, base: int, indices: list[int]) -> int:
        """As `chain`, but with no indices the result is the base."""
        return self.chain(base, indices) if indices else base

    def member(self, base: int, index: int) -> int:
        """A pointer to one part of what `base` points to."""
        return self.chain(base, [self.module.constants.uint(index)])

    # Composites. Their indices are literals.

    def construct(self, composite: Type, parts: list[int]) -> int:
        return self.value(op.COMPOSITE_CONSTRUCT, composite, parts)

    def extract(self, composite: int, indices: list[int]) -> int:
        """With no indices, the result is the composite."""
        part = self.module.type_of(composite)
        for index in indices:
            part = part.child(index)
        return self.value(op.COMPOSITE_EXTRACT, part, [composite, *indices]) if indices else composite

    def part(self, composite: int, index: int) -> int:
        return self.value(op.COMPOSITE_EXTRACT, self.module.type_of(composite).child(index), [composite, index])

    def parts(self, composite: int) -> list[int]:
        return [self.part(composite, index) for index in range(self.module.type_of(composite).count)]

    def insert(self, part: int, composite: int, index: int) -> int:
        return self.value(op.COMPOSITE_INSERT, self.module.type_of(composite), [part, composite, index])

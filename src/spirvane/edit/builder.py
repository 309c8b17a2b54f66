"""Write new instructions at one place in a block."""

from __future__ import annotations

from typing import final

from spirvane.grammar import op
from spirvane.ir.code import NO_ID, Block, Instruction, Location
from spirvane.ir.module import Module
from spirvane.ir.types import Type


@final
class Builder:
    """New instructions go before the anchor and share its source location, or last in the block."""

    def __init__(self, module: Module, block: Block, anchor: Instruction | None = None) -> None:
        self.module = module
        self.block = block
        self.anchor = anchor
        self.location: Location | None = None if anchor is None else anchor.location

    @staticmethod
    def before(module: Module, anchor: Instruction) -> Builder:
        return Builder(module, anchor.block, anchor)

    def place(self, instruction: Instruction) -> Instruction:
        instruction.location = self.location
        if self.anchor is None:
            return self.module.append(self.block, instruction)
        return self.module.insert_before(self.anchor, instruction)

    def value(self, opcode: int, result: Type, operands: list[int]) -> int:
        return self.place(self.module.create(opcode, result.id, operands)).result_id

    def statement(self, opcode: int, operands: list[int]) -> Instruction:
        return self.place(self.module.create(opcode, NO_ID, operands))

    def load(self, pointer: int) -> int:
        return self.value(op.LOAD, self.module.type_of(pointer).element, [pointer])

    def store(self, pointer: int, value: int) -> Instruction:
        return self.statement(op.STORE, [pointer, value])

    def access_chain(self, base: int, indices: list[int]) -> int:
        """The indices are ids. With none, the result is the base."""
        if not indices:
            return base
        pointer = self.module.type_of(base)
        pointee = pointer.element
        for index in indices:
            pointee = pointee.child(self.module.constants.bits(index))
        return self.value(op.ACCESS_CHAIN, self.module.types.pointer(pointer.storage_class, pointee), [base, *indices])

    def extract(self, composite: int, indices: list[int]) -> int:
        """The indices are literals. With none, the result is the composite."""
        part = self.module.type_of(composite)
        for index in indices:
            part = part.child(index)
        return self.value(op.COMPOSITE_EXTRACT, part, [composite, *indices]) if indices else composite

    def construct(self, composite: Type, parts: list[int]) -> int:
        return self.value(op.COMPOSITE_CONSTRUCT, composite, parts)

    def select(self, condition: int, chosen: int, otherwise: int) -> int:
        """The condition is a scalar, whatever the values are."""
        result = self.module.type_of(chosen)
        return self.value(op.SELECT, result, [self.condition_for(condition, result), chosen, otherwise])

    def condition_for(self, condition: int, selected: Type) -> int:
        """Before SPIR-V 1.4, it takes a vector to select a vector."""
        if not selected.is_vector:
            return condition
        lanes = self.module.types.vector(self.module.type_of(condition), selected.count)
        return self.construct(lanes, [condition] * selected.count)

    def index_as(self, index: int, wanted: Type) -> int:
        """The same index in another integer type."""
        found = self.module.type_of(index)
        if found is wanted:
            return index
        return self.value(op.BITCAST if found.width == wanted.width else op.S_CONVERT, wanted, [index])

    def branch(self, target: Block) -> Instruction:
        return self.statement(op.BRANCH, [target.id])

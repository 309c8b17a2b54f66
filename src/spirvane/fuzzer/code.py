"""Write new instructions before one place, and have the context keep track of them."""

from __future__ import annotations

from typing import Final, final

from spirvane.edit.annotations import decorate
from spirvane.edit.preamble import require_import
from spirvane.fuzzer.context import Context
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_CONTRACTIBLE: Final = (op.F_ADD, op.F_SUB, op.F_MUL, op.F_DIV, op.F_NEGATE)


def can_select(module: Module, plain: Type) -> bool:
    return plain.is_scalar or plain.is_vector or module.version >= SPIRV_1_4


@final
class Code:
    def __init__(self, cx: Context, anchor: Instruction) -> None:
        self.cx = cx
        self.module = cx.module
        self.anchor = anchor
        # Arithmetic that stands in for precise arithmetic must be precise too.
        self._is_precise = cx.module.annotations.has(anchor.result_id, Decoration.NO_CONTRACTION)

    def place(self, instruction: Instruction) -> Instruction:
        instruction.location = self.anchor.location
        return self.cx.track(self.module.insert_before(self.anchor, instruction))

    def value(self, opcode: int, result: Type, operands: list[int]) -> int:
        made = self.place(self.module.create(opcode, result.id, operands)).result_id
        if self._is_precise and opcode in _CONTRACTIBLE:
            decorate(self.module, made, Decoration.NO_CONTRACTION, [])
        return made

    def statement(self, opcode: int, operands: list[int]) -> Instruction:
        return self.place(self.module.create(opcode, NO_ID, operands))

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

    def select(self, condition: int, if_true: int, if_false: int) -> int:
        return self.value(op.SELECT, self.module.type_of(if_true), [self.spread(condition, if_true), if_true, if_false])

    def spread(self, condition: int, value: int) -> int:
        """A condition that can choose the value. Before SPIR-V 1.4 that takes a bool for each lane."""
        bools, lanes = self.module.type_of(condition), self.module.type_of(value).lanes
        if bools.lanes == lanes or self.module.version >= SPIRV_1_4:
            return condition
        return self.construct(self.module.types.vector(bools, lanes), [condition] * lanes)

    def load(self, pointer: int) -> int:
        return self.value(op.LOAD, self.module.type_of(pointer).element, [pointer])

    def store(self, pointer: int, value: int) -> Instruction:
        return self.statement(op.STORE, [pointer, value])

    def chain(self, base: int, indices: list[int]) -> int:
        """The indices are ids."""
        pointer = self.module.type_of(base)
        pointee = pointer.element
        for index in indices:
            pointee = pointee.child(self.module.constants.bits(index))
        return self.value(op.ACCESS_CHAIN, self.module.types.pointer(pointer.storage_class, pointee), [base, *indices])

    def member(self, base: int, index: int) -> int:
        """A pointer to one part of what `base` points to."""
        return self.chain(base, [self.module.constants.uint(index)])

    def extract(self, composite: int, index: int) -> int:
        return self.value(op.COMPOSITE_EXTRACT, self.module.type_of(composite).child(index), [composite, index])

    def parts(self, composite: int) -> list[int]:
        return [self.extract(composite, index) for index in range(self.module.type_of(composite).count)]

    def insert(self, part: int, composite: int, index: int) -> int:
        return self.value(op.COMPOSITE_INSERT, self.module.type_of(composite), [part, composite, index])

    def construct(self, composite: Type, parts: list[int]) -> int:
        return self.value(op.COMPOSITE_CONSTRUCT, composite, parts)

    def call(self, function: int, arguments: list[int]) -> int:
        return self.value(op.FUNCTION_CALL, self.module.type_of(function), [function, *arguments])

    def redefine(self, value: int) -> None:
        """Make the anchor compute `value`. It keeps its id, so other records do not come to depend on this one."""
        module, made = self.module, self.cx.made
        last = module.definition(value)
        if last is not self.anchor.previous or not made or last is not made[-1] or module.use_count(value):
            self.cx.rewrite(self.anchor, op.COPY_OBJECT, [value])
            return
        self.cx.rewrite(self.anchor, last.opcode, last.operands.copy())
        module.erase(made.pop())
        if value == module.bound - 1:
            module.bound = value

"""The builder as transformations use it: it writes before one place, and the context keeps track of what it makes."""

from __future__ import annotations

from typing import final

from spirvane.edit.annotations import decorate
from spirvane.edit.builder import Builder
from spirvane.fuzzer.context import Context
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type


def can_select(module: Module, plain: Type) -> bool:
    return plain.is_scalar or plain.is_vector or module.version >= SPIRV_1_4


@final
class Code(Builder):
    def __init__(self, cx: Context, anchor: Instruction) -> None:
        super().__init__(cx.module, anchor.block, anchor.location, anchor)
        self.cx = cx

    def place(self, instruction: Instruction) -> Instruction:
        instruction.location = self.location
        return self.cx.track(self.module.insert_before(self.anchor, instruction))

    def value(self, opcode: int, result: Type, operands: list[int]) -> int:
        """Arithmetic that stands in for precise arithmetic is precise too."""
        made = self.place(self.module.create(opcode, result.id, operands)).result_id
        is_contractible = opcode in (op.F_ADD, op.F_SUB, op.F_MUL, op.F_DIV, op.F_NEGATE)
        if is_contractible and self.module.annotations.has(self.anchor.result_id, Decoration.NO_CONTRACTION):
            decorate(self.module, made, Decoration.NO_CONTRACTION, [])
        return made

    def condition_for(self, condition: int, selected: Type) -> int:
        """It stays a scalar wherever it may, so that compilers meet that form."""
        return condition if self.module.version >= SPIRV_1_4 else super().condition_for(condition, selected)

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

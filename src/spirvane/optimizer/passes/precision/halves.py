"""Compute with 16-bit floats wherever RelaxedPrecision allows it, for drivers that ignore the decoration.

    %r = OpFMul %float %x %y (RelaxedPrecision)    =>    OpFConvert %float (OpFMul %half (OpFConvert %x) ...)

Each value is converted at most once, where it is defined. What only moves or compares halves follows them, since that
changes no bit. Memory, images and derivatives keep their 32 bits. Keeps the CFG.
"""

from __future__ import annotations

import math
import struct
from typing import Final, final

from spirvane.analysis.blocks import bodies
from spirvane.analysis.qualifiers import is_relaxed
from spirvane.edit.annotations import remove_decorations
from spirvane.edit.builder import Builder
from spirvane.edit.preamble import require_capability
from spirvane.edit.values import redirect
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import ExtInst, FConvert
from spirvane.ir.code import TYPE_OPERAND, Function, Instruction, is_block_prefix
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.passes.precision.relax import compares_singles, is_single

_MOVES: Final = frozenset([
    op.COMPOSITE_CONSTRUCT, op.COMPOSITE_EXTRACT, op.COMPOSITE_INSERT, op.VECTOR_SHUFFLE, op.VECTOR_EXTRACT_DYNAMIC,
    op.VECTOR_INSERT_DYNAMIC, op.COPY_OBJECT, op.TRANSPOSE, op.PHI, op.SELECT, op.F_NEGATE,
])  # fmt: skip
_ARITHMETIC: Final = frozenset([
    op.F_ADD, op.F_SUB, op.F_MUL, op.F_DIV, op.F_REM, op.F_MOD, op.DOT, op.OUTER_PRODUCT, op.VECTOR_TIMES_SCALAR,
    op.MATRIX_TIMES_SCALAR, op.VECTOR_TIMES_MATRIX, op.MATRIX_TIMES_VECTOR, op.MATRIX_TIMES_MATRIX, op.CONVERT_S_TO_F,
    op.CONVERT_U_TO_F,
])  # fmt: skip
_ONLY_FOR_SINGLES: Final = (
    Glsl.UNPACK_SNORM2X16, Glsl.UNPACK_UNORM2X16, Glsl.UNPACK_HALF2X16, Glsl.UNPACK_SNORM4X8, Glsl.UNPACK_UNORM4X8,
)  # fmt: skip
_GREATEST_HALF: Final = 65504.0
_LEAST_NORMAL_HALF: Final = 2.0**-14


def convert_to_halves(module: Module) -> bool:
    for function in bodies(module):
        _Converter(module, function).run()
    return remove_decorations(module, [Decoration.RELAXED_PRECISION])  # Nothing is converted without one.


def _as_half(number: float) -> float:
    return float(*struct.unpack("<e", struct.pack("<e", number)))


def _is_in_range(number: float) -> bool:
    """A constant such as 1e-6 or 1e9 is there to keep a result from being zero or infinite, which as a half it is."""
    return not math.isfinite(number) or number == 0 or _LEAST_NORMAL_HALF <= abs(number) <= _GREATEST_HALF


@final
class _Converter:
    def __init__(self, module: Module, function: Function) -> None:
        self._module = module
        self._function = function
        self._chosen: dict[Instruction, None] = {}
        self._narrowed: dict[int, int] = {}

    def run(self) -> None:
        module = self._module
        for instruction in self._function.code():
            if self._suits(instruction):
                self._chosen[instruction] = None
        if not self._chosen:
            return
        require_capability(module, Capability.FLOAT16)
        for instruction in self._chosen:
            for at, operand in enumerate(instruction.operands):
                if instruction.is_id(at) and self._needs_narrowing(operand):
                    module.set_operand(instruction, at, self._narrow(operand))
        for instruction in self._chosen:
            if is_single(module.types.get(instruction.type_id)):
                self._retype(instruction)

    def _needs_narrowing(self, value: int) -> bool:
        return is_single(self._module.type_of(value)) and self._module.definition(value) not in self._chosen

    def _suits(self, instruction: Instruction) -> bool:
        module, opcode = self._module, instruction.opcode
        is_exact = opcode in _MOVES or compares_singles(module, instruction)
        is_function = module.extended_set(instruction).is_glsl and (
            instruction.operands[ExtInst.INSTRUCTION] not in _ONLY_FOR_SINGLES
        )
        if not (is_exact or is_function or opcode in _ARITHMETIC):
            return False
        if not (is_single(module.types.get(instruction.type_id)) or compares_singles(module, instruction)):
            return False
        values = [operand for operand in instruction.ids() if module.definition(operand).type_id]
        if not all(module.type_of(value).scalar.is_scalar for value in values):
            return False  # A pointer, an array or a struct cannot be converted.
        outside = [self._numbers(value) for value in values if self._needs_narrowing(value)]
        if not all(_is_in_range(number) for numbers in outside for number in numbers):
            return False
        if is_relaxed(module, instruction):
            return True
        follows = any(module.definition(value) in self._chosen and is_single(module.type_of(value)) for value in values)
        return is_exact and follows and all(one and one == [*map(_as_half, one)] for one in outside)

    def _numbers(self, value: int) -> list[float]:
        """Those of a constant with no part that is left open, and otherwise none."""
        module, definition = self._module, self._module.definition(value)
        if definition.opcode == op.CONSTANT:
            return [*struct.unpack("<f", struct.pack("<I", module.constants.bits(value)))]
        if definition.opcode == op.CONSTANT_COMPOSITE:
            parts = [self._numbers(part) for part in definition.operands]  # At most two levels deep.
            return [number for part in parts for number in part] if all(parts) else []
        return [0.0] if definition.opcode == op.CONSTANT_NULL else []

    def _narrow(self, value: int) -> int:
        if value not in self._narrowed:
            module, definition = self._module, self._module.definition(value)
            half = self._half_of(module.type_of(value))
            if definition.opcode in (op.UNDEF, op.CONSTANT_NULL):
                made = module.intern(definition.opcode, half.id, [])
            elif not self._numbers(value):
                made = _convert(self._after(definition), value, half)
            elif half.is_scalar:
                made = module.constants.scalar(half, int.from_bytes(struct.pack(">e", *self._numbers(value))))
            else:
                made = module.constants.composite(half, [self._narrow(part) for part in definition.operands])
            self._narrowed[value] = made
        return self._narrowed[value]

    def _retype(self, instruction: Instruction) -> None:
        module, single = self._module, self._module.types.get(instruction.type_id)
        half = self._half_of(single)
        module.set_operand(instruction, TYPE_OPERAND, half.id)
        uses = []
        for use in module.uses(instruction.result_id):
            is_narrowing = use.user.opcode == op.F_CONVERT and use.user.type_id == half.id
            if is_narrowing and not module.annotations.is_decorated(use.user.result_id):  # As with a rounding mode.
                module.rewrite(use.user, op.COPY_OBJECT, [use.user.operands[FConvert.FLOAT_VALUE]])
            elif use.user not in self._chosen:
                uses.append(use)
        if uses:
            redirect(module, uses, _convert(self._after(instruction), instruction.result_id, single))

    def _half_of(self, single: Type) -> Type:
        types = self._module.types
        column = types.vector(types.floating(16), (single.element if single.is_matrix else single).lanes)
        return types.matrix(column, single.count) if single.is_matrix else column

    def _after(self, definition: Instruction) -> Builder:
        if not definition.in_block:
            return Builder.before(self._module, self._function.entry.body_start)
        anchor = definition.block.body_start if is_block_prefix(definition.opcode) else definition.next
        assert anchor is not None
        return Builder(self._module, definition.block, definition.location, anchor)


def _convert(builder: Builder, value: int, wanted: Type) -> int:
    if not wanted.is_matrix:
        return builder.value(op.F_CONVERT, wanted, [value])
    return builder.construct(wanted, [builder.value(op.F_CONVERT, wanted.element, [c]) for c in builder.parts(value)])

"""Compute the result of an instruction whose operands are constants. The arithmetic is that of semantics/."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.capabilities import enabled_capabilities
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration
from spirvane.grammar.operands import (
    CompositeExtract,
    CompositeInsert,
    ConstantComposite,
    ConstantCompositeReplicateEXT,
    CopyObject,
    ExtInst,
    Select,
    VectorShuffle,
)
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.passes.simplify.floats import PLAIN, FloatModes
from spirvane.semantics.operations import UNDEFINED, evaluate, operation_key, rounding_of
from spirvane.semantics.values import float_from_bits

UNUSED_LANE: Final = 0xFFFFFFFF  # Among the indices of a shuffle.
_LARGEST_REBUILT: Final = 64  # Parts of a composite. Each insertion into a constant copies all of them.


def is_known(definition: Instruction) -> bool:
    """Whether it is a fixed constant or an OpUndef outside functions, which constants may be made of."""
    if definition.opcode == op.UNDEF:
        # Implied: the simplifier moves each one out of its function before it meets the users.
        return not definition.in_block
    return definition.info.is_constant and not definition.info.is_spec_constant


def constant_part(module: Module, whole: int, path: list[int]) -> int:
    """A part of a constant or an OpUndef, or NO_ID if it cannot be told."""
    for index in path:
        definition = module.definition(whole)
        composite = module.types.get(definition.type_id)
        if definition.opcode in (op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE):
            whole = definition.operands[index] if index < len(definition.operands) else NO_ID
        elif definition.opcode in (op.CONSTANT_COMPOSITE_REPLICATE_EXT, op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT):
            whole = definition.operands[ConstantCompositeReplicateEXT.VALUE]
        elif definition.opcode == op.CONSTANT_NULL:
            whole = module.constants.zero(composite.child(index))
        elif definition.opcode == op.UNDEF:
            whole = module.constants.undefined(composite.child(index))
        else:
            return NO_ID
    return whole


def splat_bits(module: Module, value: int) -> int:
    """The bits of a scalar constant, or those that all lanes of a vector constant share, or NOT_CONSTANT."""
    definition = module.definition(value)
    if definition.opcode == op.CONSTANT_NULL:
        return 0
    if definition.opcode not in (op.CONSTANT_COMPOSITE, op.CONSTANT_COMPOSITE_REPLICATE_EXT):
        return module.constants.bits(value)
    lanes = definition.operands
    bits = module.constants.bits(lanes[ConstantComposite.CONSTITUENTS]) if lanes else NOT_CONSTANT
    for lane in definition.operands:
        if module.constants.bits(lane) != bits:
            return NOT_CONSTANT
    return bits if module.types.get(definition.type_id).is_vector else NOT_CONSTANT


@final
class Folder:
    """Methods return the id of a constant, or NO_ID where they decline."""

    def __init__(self, module: Module, fast_math: bool = False) -> None:
        self.module = module
        self.floats = FloatModes(module, fast_math)
        enabled = enabled_capabilities(module)
        self._has_int8 = Capability.INT8 in enabled
        self._has_int16 = Capability.INT16 in enabled
        self._has_float16 = Capability.FLOAT16 in enabled

    def can_compute_with(self, numeric: Type) -> bool:
        """A narrow type may be there for loads, stores and conversions alone."""
        if numeric.width == 16:
            return self._has_float16 if numeric.scalar.is_float else self._has_int16
        return numeric.width != 8 or self._has_int8

    def fold(self, instruction: Instruction, opcode: int, operands: list[int]) -> int:
        """What the instruction would yield as this operation on these operands, whose ids must be `is_known`."""
        module = self.module
        result = module.types.get(instruction.type_id)
        if not self.can_compute_with(result):
            return NO_ID
        if opcode == op.COPY_OBJECT:
            return operands[CopyObject.OPERAND]
        if opcode == op.COMPOSITE_EXTRACT:
            return constant_part(module, operands[CompositeExtract.COMPOSITE], operands[CompositeExtract.INDEXES :])
        if opcode == op.COMPOSITE_INSERT:
            inserted = operands[CompositeInsert.OBJECT]
            whole = operands[CompositeInsert.COMPOSITE]
            path = operands[CompositeInsert.INDEXES :]
            return self._insert(inserted, whole, path)
        if opcode == op.COMPOSITE_CONSTRUCT:
            parts = [lane for part in operands for lane in self._parts(part)] if result.is_vector else operands
            return self._composite(result, parts)
        if opcode == op.VECTOR_SHUFFLE:
            return self._shuffle(result, operands)
        if opcode == op.SELECT and module.constants.bits(operands[Select.CONDITION]) != NOT_CONSTANT:
            return operands[Select.OBJECT_1 if module.constants.bits(operands[Select.CONDITION]) else Select.OBJECT_2]
        if opcode == op.EXT_INST:
            return self._fold_arithmetic(instruction, operation_key(module, instruction), operands[ExtInst.OPERANDS :])
        return self._fold_arithmetic(instruction, opcode, operands)

    def scalars(self, constant: int) -> list[int]:
        """The bits of each scalar of a scalar, vector or matrix. Any that is not fixed is UNDEFINED."""
        module = self.module
        numeric = module.type_of(constant)
        lanes = self._parts(constant) if numeric.is_vector or numeric.is_matrix else [constant]
        if numeric.is_matrix:
            return [bits for column in lanes for bits in self.scalars(column)]
        return [max(module.constants.bits(lane), UNDEFINED) for lane in lanes]

    def constant(self, result: Type, scalars: list[int]) -> int:
        """The reverse of `scalars`, which also makes the pairs that some operations return."""
        if result.is_scalar:
            return self.module.constants.scalar(result, scalars[0])
        size = len(scalars) // result.count
        parts = [self.constant(result.child(at), scalars[at * size : (at + 1) * size]) for at in range(result.count)]
        return self.module.constants.composite(result, parts)

    def _fold_arithmetic(self, instruction: Instruction, key: int, arguments: list[int]) -> int:
        module = self.module
        arguments = arguments[: len(instruction.ids())]  # Literals follow the ids.
        result = module.types.get(instruction.type_id)
        types = [module.type_of(argument) for argument in arguments]
        only_moves = key in (op.BITCAST, op.SELECT, op.TRANSPOSE)
        for numeric in [result.child(0) if result.is_struct else result, *types]:
            scalar = numeric.scalar
            if scalar.is_float and not only_moves and not self.floats.allows(instruction, scalar.width, PLAIN):
                return NO_ID
        if module.annotations.has(instruction.result_id, Decoration.SATURATED_CONVERSION):
            return NO_ID
        found = evaluate(key, result, types, [self.scalars(one) for one in arguments], rounding_of(module, instruction))
        if found is None or UNDEFINED in found:
            return NO_ID
        if result.scalar.is_float and not only_moves and any(_is_nan(bits, result.width) for bits in found):
            return NO_ID  # Which NaN it is depends on the device.
        return self.constant(result, found)

    def _parts(self, constant: int) -> list[int]:
        """A scalar is its own only part."""
        composite = self.module.type_of(constant)
        if not composite.is_composite:
            return [constant]
        return [constant_part(self.module, constant, [index]) for index in range(composite.count)]

    def _composite(self, result: Type, parts: list[int]) -> int:
        module = self.module
        if len(parts) != result.count or NO_ID in parts:
            return NO_ID
        if parts and all(module.definition(part).opcode == op.UNDEF for part in parts):
            return module.constants.undefined(result)
        return module.constants.composite(result, parts)

    def _shuffle(self, result: Type, operands: list[int]) -> int:
        first, second = operands[VectorShuffle.VECTOR_1], operands[VectorShuffle.VECTOR_2]
        if not (self.module.type_of(first).is_vector and self.module.type_of(second).is_vector):
            return NO_ID
        both = self._parts(operands[VectorShuffle.VECTOR_1]) + self._parts(operands[VectorShuffle.VECTOR_2])
        picked = operands[VectorShuffle.COMPONENTS :]
        lanes = [both[at] if at < len(both) else self.module.constants.undefined(result.element) for at in picked]
        return self._composite(result, lanes)

    def _insert(self, part: int, whole: int, path: list[int]) -> int:
        levels = []
        for index in path:
            composite = self.module.type_of(whole)
            if not index < composite.count <= _LARGEST_REBUILT:
                return NO_ID
            levels.append((composite, self._parts(whole)))
            whole = levels[-1][1][index]
        for index in reversed(path):
            composite, parts = levels.pop()
            parts[index] = part
            part = self._composite(composite, parts)
        return part


def _is_nan(bits: int, width: int) -> bool:
    value = float_from_bits(bits, width)
    return value != value

"""The values of a module's constants once it is specialized, and the array lengths that follow."""

from __future__ import annotations

import struct
from typing import Final, final

from spirvane.analysis.layout import IN_LOCATIONS, IN_SCALARS, NATURAL, PACKED, Layouts
from spirvane.errors import Unsupported, UsageError
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.lookup import opcode_info
from spirvane.grammar.operands import ConstantCompositeReplicateEXT, SpecConstantOp, TypeArray
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT, to_signed
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.semantics.operations import bind_operation, select
from spirvane.semantics.values import Scalar, Undefined, Value, from_bits, from_number, is_modelled

MAX_SCALARS: Final = 1 << 22  # In one value or variable.
UNUSED_COMPONENT: Final = 0xFFFFFFFF  # Among the indices of a shuffle.


@final
class Specialization:
    """`overrides` maps a SpecId to the bits of its value. Others keep their defaults."""

    def __init__(self, module: Module, overrides: dict[int, int]) -> None:
        self._module = module
        self._overrides = overrides
        self._values: dict[int, list[Scalar]] = {}
        lengths: dict[int, int] = {}
        self.in_bytes = Layouts(module, lengths)
        self.packed = Layouts(module, lengths, PACKED)
        self.natural = Layouts(module, lengths, NATURAL)
        self.in_scalars = Layouts(module, lengths, IN_SCALARS)
        self.in_locations = Layouts(module, lengths, IN_LOCATIONS)
        for instruction in module.globals.instructions():
            if instruction.opcode == op.TYPE_ARRAY and not module.types.get(instruction.result_id).count:
                length = instruction.operands[TypeArray.LENGTH]
                lengths[instruction.result_id] = self.positive(length, "the length of an array")

    def positive(self, constant: int, role: str) -> int:
        """The value of an integer constant that must be at least 1."""
        bits, of_type = self.value(constant)[0], self._module.type_of(constant)
        number = to_signed(bits, of_type.width) if isinstance(bits, int) and of_type.is_signed else bits
        if isinstance(number, Undefined) or number < 1:
            found = "undefined" if isinstance(number, Undefined) else number
            raise UsageError(f"with these specialization constants {role} (%{constant}) is {found}")
        return int(number)

    def size(self, of_type: Type) -> int:
        """How many scalars a value of the type has."""
        count = self.in_scalars.of(of_type).scalars
        if count > MAX_SCALARS:
            raise Unsupported("a value this large", f"{of_type}; the limit is {MAX_SCALARS} scalars")
        return count

    def zero(self, of_type: Type) -> list[Scalar]:
        """A null pointer is 0."""
        self.size(of_type)
        return [from_bits(0, leaf) if is_modelled(leaf) else 0 for _, leaf in self.in_scalars.of(of_type).leaves()]

    def value(self, constant: int) -> list[Scalar]:
        """Of a constant or an OpUndef. Do not change the list."""
        stack = [constant]
        while stack:
            definition = self._module.definition(stack.pop())
            if definition.result_id not in self._values:
                missing = [part for part in definition.ids() if part not in self._values]
                if missing and (definition.info.is_constant or definition.opcode == op.UNDEF):
                    stack += [definition.result_id, *missing]
                else:
                    self._values[definition.result_id] = self._evaluate(definition)
        return self._values[constant]

    def _evaluate(self, definition: Instruction) -> list[Scalar]:
        module, opcode = self._module, definition.opcode
        if definition.info.is_type:  # No other constant has a type among its operands.
            place = f"%{definition.result_id}; only a device knows it"
            raise Unsupported("a constant that depends on the length of a cooperative matrix", place)
        of_type = module.types.get(definition.type_id)
        size = self.size(of_type)
        if opcode == op.UNDEF:
            return [Undefined("OpUndef", definition)] * size
        if opcode == op.CONSTANT_NULL:
            return self.zero(of_type)
        if opcode in (op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE):
            return [scalar for part in definition.operands for scalar in self._values[part]]
        if opcode in (op.CONSTANT_COMPOSITE_REPLICATE_EXT, op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT):
            repeated = definition.operands[ConstantCompositeReplicateEXT.VALUE]
            return self._values[repeated] * self.in_scalars.of(of_type).count
        if opcode == op.SPEC_CONSTANT_OP:
            return self._operate(definition, of_type)
        bits = module.constants.default_bits(definition)
        if bits == NOT_CONSTANT or not is_modelled(of_type):
            raise Unsupported(f"{definition.info.name} of this type", f"%{definition.result_id}: {of_type}")
        spec_id = module.annotations.value(definition.result_id, Decoration.SPEC_ID)
        return [from_bits(self._overrides.get(spec_id, bits), of_type)]

    def _operate(self, definition: Instruction, result: Type) -> list[Scalar]:
        opcode, ids = definition.operands[SpecConstantOp.OPCODE], definition.ids()
        literals = definition.operands[1 + len(ids) :]
        types = [self._module.type_of(part) for part in ids]
        operands: list[Value] = [self._values[part] for part in ids]
        name = opcode_info(opcode).name
        undefined = Undefined(f"{name} on operands for which it has no result", definition)
        # The validator does not look into these operations, so their operands may be anything.
        try:
            if opcode == op.VECTOR_SHUFFLE:
                both = [*operands[0], *operands[1]]
                found = [undefined if index == UNUSED_COMPONENT else both[index] for index in literals]
            elif opcode == op.COMPOSITE_EXTRACT:
                start, part = self.in_scalars.of(types[0]).locate(literals)
                found = list(operands[0][start : start + part.size])
            elif opcode == op.COMPOSITE_INSERT:
                start, part = self.in_scalars.of(types[1]).locate(literals)
                found = [*operands[1][:start], *operands[0], *operands[1][start + part.size :]]
            elif opcode == op.SELECT:
                found = select(operands)
            else:
                operation = bind_operation(opcode, [result], types, undefined)
                found = [] if operation is None else [_fitted(each, result) for each in operation.apply(operands)]
        except (TypeError, AttributeError, LookupError, ValueError, ArithmeticError, AssertionError, struct.error):
            found = []
        if len(found) != self.size(result):
            raise Unsupported(f"OpSpecConstantOp {name} on these operands", f"%{definition.result_id}")
        return found


def _fitted(scalar: Scalar, result: Type) -> Scalar:
    """Operands of the wrong type give a scalar of the wrong type."""
    is_kept = isinstance(scalar, Undefined) or (result.scalar.is_float and scalar != scalar)
    return scalar if is_kept else from_number(scalar, result.scalar)

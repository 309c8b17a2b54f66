"""Decide what becomes of each specialization constant.

Most become overrides. One is fixed instead if the user gave its value, or if it sizes something whose
size WGSL needs at compile time: any array but the outermost of a workgroup variable.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.workgroups import is_size_constant
from spirvane.errors import Unsupported, UsageError
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, ExecutionMode, StorageClass
from spirvane.grammar.operands import OpExecutionMode, SpecConstant, SpecConstantOp, TypeArray, TypePointer
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.module import Module
from spirvane.semantics.specialization import Specialization
from spirvane.semantics.values import Undefined, float_bits, to_bits
from spirvane.wgsl.options import Job

_LARGEST_OVERRIDE_ID: Final = 65535
# What both compilers can evaluate when a pipeline is created.
_OVERRIDE_OPERATIONS: Final = (op.I_ADD, op.I_SUB, op.I_MUL, op.U_DIV, op.S_DIV, op.SHIFT_LEFT_LOGICAL)


@final
class SpecConstants:
    def __init__(self, module: Module, job: Job, declarations: list[Instruction]) -> None:
        self._module = module
        self.fixed: set[int] = set()
        self.sizes: set[int] = set()  # Not fixed, but needed at module scope.
        self._given: dict[int, int] = {}
        self._values: Specialization | None = None
        constants = [instruction for instruction in declarations if instruction.info.is_spec_constant]
        if constants:
            self._find_sizes(declarations, constants)
            self._fix(constants, job)

    def bits(self, constant: int) -> int:
        """Of a fixed scalar."""
        if self._values is None:
            try:
                self._values = Specialization(self._module, self._given)
            except UsageError as error:
                if self._given:
                    raise
                raise Unsupported("defaults that give an array no length", str(error), "use --spec") from None
        value = self._values.value(constant)[0]
        return 0 if isinstance(value, Undefined) else to_bits(value, self._module.type_of(constant))

    def _find_sizes(self, declarations: list[Instruction], constants: list[Instruction]) -> None:
        module = self._module
        expressible: set[int] = set()
        for constant in constants:
            is_operation = constant.opcode == op.SPEC_CONSTANT_OP
            is_plain = not is_operation or constant.operands[SpecConstantOp.OPCODE] in _OVERRIDE_OPERATIONS
            has_parts = all(part in expressible or module.constants.is_fixed(part) for part in constant.ids())
            if is_plain and has_parts and module.types.get(constant.type_id).is_int:
                expressible.add(constant.result_id)
        for size in workgroup_size_ids(module, constants):
            (self.sizes if size in expressible else self.fixed).add(size)
        for array in declarations:
            if array.opcode == op.TYPE_ARRAY:
                length = array.operands[TypeArray.LENGTH]
                can_vary = length in expressible and self._is_workgroup_only(array.result_id)
                (self.sizes if can_vary else self.fixed).add(length)
        for constant in reversed(constants):
            for group in (self.fixed, self.sizes):
                if constant.result_id in group:
                    group.update(constant.ids())

    def _is_workgroup_only(self, array: int) -> bool:
        for pointer in self._module.users(array):
            is_pointer = pointer.opcode == op.TYPE_POINTER
            if not is_pointer or pointer.operands[TypePointer.STORAGE_CLASS] != StorageClass.WORKGROUP:
                return False
            for use in self._module.uses(pointer.result_id):
                if use.index != TYPE_OPERAND or use.user.opcode != op.VARIABLE:
                    return False
        return True

    def _fix(self, constants: list[Instruction], job: Job) -> None:
        module = self._module
        for constant in constants:
            result = constant.result_id
            spec_id = module.annotations.value(result, Decoration.SPEC_ID)
            if spec_id in job.options.spec:
                self._given[spec_id] = self._encode(job.options.spec[spec_id], result, spec_id)
            elif spec_id == ABSENT:
                if not all(part in self.fixed or module.constants.is_fixed(part) for part in constant.ids()):
                    continue
            elif result in self.fixed or spec_id > _LARGEST_OVERRIDE_ID or not self._is_finite(constant):
                cause = "sizes an array or workgroup" if result in self.fixed else "cannot be an override"
                job.warn(
                    f"specialization constant {spec_id} {cause}, so it is fixed at its default; "
                    f"choose its value with --spec {spec_id}=VALUE"
                )
            else:
                continue
            self.fixed.add(result)

    def _is_finite(self, constant: Instruction) -> bool:
        scalar = self._module.types.get(constant.type_id)
        exponent = 0x7C00 if scalar.width == 16 else 0x7F800000
        return not scalar.is_float or constant.operands[SpecConstant.VALUE] & exponent != exponent

    def _encode(self, value: float, constant: int, spec_id: int) -> int:
        scalar = self._module.type_of(constant)
        if scalar.is_float:
            return float_bits(value, scalar.width)
        low, high = (0, 2) if scalar.is_bool else (-(1 << scalar.width - 1), 1 << scalar.width)
        if not (low <= value < high and value == int(value)):
            raise UsageError(f"specialization constant {spec_id} is of type {scalar}, and cannot be {value:g}")
        return int(value) & (high - 1)


def workgroup_size_ids(module: Module, constants: list[Instruction]) -> list[int]:
    """All that any entry point takes as a dimension of its workgroup."""
    found = []
    for mode in module.execution_modes.instructions():
        if mode.operands[OpExecutionMode.MODE] == ExecutionMode.LOCAL_SIZE_ID:
            found += mode.operands[OpExecutionMode.PARAMETERS :]
    for constant in constants:
        if is_size_constant(module, constant):
            found += constant.ids()
    return found

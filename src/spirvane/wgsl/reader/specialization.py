"""Decide what becomes of each specialization constant.

Most become overrides. The outermost array of a workgroup variable follows its override, and any other array
is as long as the defaults make it. One is fixed if the user gave its value, or if WGSL could not compute with it.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.workgroups import is_size_constant
from spirvane.errors import Unsupported, UsageError
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, ExecutionMode, StorageClass
from spirvane.grammar.operands import OpExecutionMode, SpecConstant, SpecConstantOp, TypeArray, TypePointer, TypeVector
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.module import Module
from spirvane.semantics.specialization import Specialization
from spirvane.semantics.values import Undefined, float_bits, to_bits
from spirvane.wgsl.options import Job

_LARGEST_OVERRIDE_ID: Final = 65535
# What both compilers can evaluate when a pipeline is created.
_OVERRIDE_OPERATIONS: Final = (
    op.I_ADD, op.I_SUB, op.I_MUL, op.U_DIV, op.S_DIV, op.U_MOD, op.S_REM, op.S_MOD, op.S_NEGATE, op.NOT,
    op.SHIFT_LEFT_LOGICAL, op.SHIFT_RIGHT_LOGICAL, op.SHIFT_RIGHT_ARITHMETIC, op.BITWISE_AND, op.BITWISE_OR,
    op.BITWISE_XOR, op.LOGICAL_AND, op.LOGICAL_OR, op.LOGICAL_NOT, op.LOGICAL_EQUAL, op.LOGICAL_NOT_EQUAL,
    op.I_EQUAL, op.I_NOT_EQUAL, op.U_LESS_THAN, op.S_LESS_THAN, op.U_GREATER_THAN, op.S_GREATER_THAN,
    op.U_LESS_THAN_EQUAL, op.S_LESS_THAN_EQUAL, op.U_GREATER_THAN_EQUAL, op.S_GREATER_THAN_EQUAL, op.SELECT,
    op.COMPOSITE_EXTRACT,
)  # fmt: skip


@final
class SpecConstants:
    def __init__(self, module: Module, job: Job, declarations: list[Instruction]) -> None:
        self._module = module
        self.fixed: set[int] = set()
        self.sizes: set[int] = set()  # Not fixed, but needed at module scope.
        self.reserved: set[int] = set()  # Those of them that a pipeline must not raise.
        self._following: set[int] = set()  # The array types whose length is an override.
        self.carriers: dict[
            int, tuple[bool, int]
        ] = {}  # By shared id: whether its override is signed, and the default.
        self._lengths: set[int] = set()  # Of arrays and workgroups.
        self._given: dict[int, int] = {}
        self._values: Specialization | None = None
        constants = [instruction for instruction in declarations if instruction.info.is_spec_constant]
        if constants:
            self._find_sizes(declarations, constants)
            self._fix(constants, job)
            self._find_carriers(constants)

    def follows(self, array: Instruction) -> bool:
        return array.result_id in self._following and array.operands[TypeArray.LENGTH] not in self.fixed

    def bits(self, constant: int) -> int:
        """Of a scalar, if the pipeline sets nothing."""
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
            is_plain = constant.opcode == op.SPEC_CONSTANT_COMPOSITE or (
                self._is_word(constant)
                and (
                    constant.opcode != op.SPEC_CONSTANT_OP
                    or constant.operands[SpecConstantOp.OPCODE] in _OVERRIDE_OPERATIONS
                )
            )
            if is_plain and all(part in expressible or module.constants.is_fixed(part) for part in constant.ids()):
                expressible.add(constant.result_id)
        self._lengths.update(workgroup_size_ids(module, constants))
        for array in declarations:
            if array.opcode == op.TYPE_ARRAY:
                length = array.operands[TypeArray.LENGTH]
                self._lengths.add(length)
                if length in expressible:
                    if self._is_workgroup_only(array.result_id):
                        self._following.add(array.result_id)
                    else:
                        self.reserved.add(length)
            elif array.opcode == op.TYPE_VECTOR_ID_EXT:
                self.fixed.add(array.operands[TypeVector.COMPONENT_COUNT])
        for length in self._lengths:
            (self.sizes if length in expressible else self.fixed).add(length)
        for constant in reversed(constants):
            for group in (self.fixed, self.sizes):
                if constant.result_id in group:
                    group.update(constant.ids())

    def _is_word(self, constant: Instruction) -> bool:
        scalar = self._module.types.get(constant.type_id)
        return scalar.is_bool or (scalar.is_int and scalar.width == 32)

    def _find_carriers(self, constants: list[Instruction]) -> None:
        """Unlike constants with one id are computed from one override.

        WGSL cannot ask whether it was set. So their defaults may differ only if one is a length, which is never 0.
        """
        module = self._module
        groups: dict[int, list[Instruction]] = {}
        for constant in constants:
            spec_id = module.annotations.value(constant.result_id, Decoration.SPEC_ID)
            if spec_id != ABSENT and constant.result_id not in self.fixed:
                groups.setdefault(spec_id, []).append(constant)
        for spec_id, group in groups.items():
            if len(group) > 1 and all(self._is_word(constant) for constant in group):
                defaults = {module.constants.default_bits(constant) for constant in group}
                is_signed = any(module.types.get(constant.type_id).is_signed for constant in group)
                if len(defaults) > 1:
                    if any(constant.result_id in self._lengths for constant in group):
                        self.carriers[spec_id] = (is_signed, 0)
                elif any(constant.type_id != group[0].type_id for constant in group):
                    self.carriers[spec_id] = (is_signed, defaults.pop())

    def _is_workgroup_only(self, array: int) -> bool:
        for pointer in self._module.users(array):
            if pointer.opcode == op.CONSTANT_NULL and all(
                user.opcode == op.VARIABLE for user in self._module.users(pointer.result_id)
            ):
                continue
            is_pointer = pointer.opcode == op.TYPE_POINTER
            if not is_pointer or pointer.operands[TypePointer.STORAGE_CLASS] != StorageClass.WORKGROUP:
                return False
            for use in self._module.uses(pointer.result_id):
                if use.index != TYPE_OPERAND or use.user.opcode != op.VARIABLE:
                    return False
        return True

    def _fix(self, constants: list[Instruction], job: Job) -> None:
        module = self._module
        needed = {module.annotations.value(constant, Decoration.SPEC_ID) for constant in self.fixed}
        for constant in constants:
            result = constant.result_id
            spec_id = module.annotations.value(result, Decoration.SPEC_ID)
            if spec_id in job.options.spec:
                self._given[spec_id] = self._encode(job.options.spec[spec_id], result, spec_id)
            elif spec_id == ABSENT:
                if not all(part in self.fixed or module.constants.is_fixed(part) for part in constant.ids()):
                    continue
            elif spec_id in needed or spec_id > _LARGEST_OVERRIDE_ID or not self._can_override(constant):
                job.warn(
                    f"specialization constant {spec_id} cannot be an override, so a pipeline that sets it fails; "
                    f"choose its value with --spec {spec_id}=VALUE"
                )
            else:
                continue
            self.fixed.add(result)

    def _can_override(self, constant: Instruction) -> bool:
        scalar = self._module.types.get(constant.type_id)
        if scalar.width == 64:  # An integer is given as 32 bits.
            lifted = self._module.constants.default_bits(constant) + (1 << 31 if scalar.is_signed else 0)
            return scalar.is_int and lifted % (1 << 64) < 1 << 32
        exponent = 0x7C00 if scalar.width == 16 else 0x7F800000
        return not scalar.is_float or constant.operands[SpecConstant.VALUE] & exponent != exponent

    def _encode(self, value: int | float, constant: int, spec_id: int) -> int:
        scalar = self._module.type_of(constant)
        if scalar.is_float:
            return float_bits(float(value), scalar.width)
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

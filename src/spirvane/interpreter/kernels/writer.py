"""The writer for a kernel, in which all memory is bytes with the layout of OpenCL C."""

from __future__ import annotations

from typing import Any

from spirvane.analysis.layout import Layouts
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, FPRoundingMode, FunctionParameterAttribute, StorageClass
from spirvane.grammar.extended import OpenCl
from spirvane.grammar.operands import ExtInst
from spirvane.interpreter.kernels.addresses import Addresses
from spirvane.interpreter.scalar.memory import Memory
from spirvane.interpreter.scalar.monitor import Monitor
from spirvane.interpreter.scalar.writer import TypeSurvey, Writer
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.semantics.expressions import OPENCL, OTHER_TYPES, ROUNDED, SATURATED
from spirvane.semantics.specialization import Specialization
from spirvane.semantics.values import Scalar

OPENCL_STD = "OpenCL.std"
_TO_INTEGERS = (op.CONVERT_F_TO_S, op.CONVERT_F_TO_U)


def is_by_value(module: Module, parameter: Instruction) -> bool:
    """Whether it is a pointer that stands for a copy of what it points to."""
    wanted = Decoration.FUNC_PARAM_ATTR, FunctionParameterAttribute.BY_VAL
    return any((each.decoration, each.value) == wanted for each in module.annotations.decorations(parameter.result_id))


class KernelWriter(Writer):
    is_structured = False
    in_bytes = (
        StorageClass.FUNCTION, StorageClass.WORKGROUP, StorageClass.CROSS_WORKGROUP, StorageClass.UNIFORM_CONSTANT,
        StorageClass.GENERIC, StorageClass.INPUT,
    )  # fmt: skip

    def __init__(self, module: Module, types: TypeSurvey, specialization: Specialization, monitor: Monitor) -> None:
        super().__init__(module, types, specialization, monitor)
        self.pointer_bytes = specialization.natural.pointer_bytes
        self.addresses = Addresses(8 * self.pointer_bytes)
        self.spaces: dict[Memory, int] = {}  # The storage class of each memory that is not an invocation's own.
        self.leftovers: list[dict[int, Any]] = []  # What a workgroup that went astray may leave for the next.

    def layouts(self, storage_class: int) -> Layouts:
        return self.specialization.natural

    def key_of(self, instruction: Instruction) -> int:
        notes, opcode, result = self.module.annotations, instruction.opcode, self.module.types.get(instruction.type_id)
        if self.module.extended_set(instruction).name == OPENCL_STD:
            number = instruction.operands[ExtInst.INSTRUCTION]
            is_other = {OpenCl.SELECT: result.is_vector, OpenCl.BITSELECT: result.scalar.is_float}.get(number)
            return (OTHER_TYPES if is_other else OPENCL) + number
        is_saturated = notes.has(instruction.result_id, Decoration.SATURATED_CONVERSION)
        if is_saturated and opcode in (*_TO_INTEGERS, op.S_CONVERT, op.U_CONVERT):
            return SATURATED + opcode
        return ROUNDED + opcode if opcode in _TO_INTEGERS else super().key_of(instruction)

    def rounding_of(self, instruction: Instruction) -> int:
        is_stated = self.module.annotations.has(instruction.result_id, Decoration.FP_ROUNDING_MODE)
        return (
            super().rounding_of(instruction)
            if is_stated or instruction.opcode not in _TO_INTEGERS
            else FPRoundingMode.RTZ
        )

    def take_parameter(self, parameter: Instruction) -> None:
        super().take_parameter(parameter)
        if parameter.result_id in self.pointers and is_by_value(self.module, parameter):
            self.site, pointer = parameter, self.pointers[parameter.result_id]
            size, name = pointer.layout.reserved, f"the parameter %{parameter.result_id}"

            def copy(source: Memory, offset: Scalar) -> tuple[Memory, int]:
                memory = Memory(self.monitor, name, bytes(size), False)
                memory.copy(0, source, offset, size, parameter)
                return memory, 0

            self.line(f"{pointer.memory}, {pointer.offset} = {self.constant(copy)}{pointer.address}")
            self.line(f"{self.atom(parameter.result_id)} = {pointer.address}")

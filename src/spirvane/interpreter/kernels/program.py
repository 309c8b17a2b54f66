"""A kernel and all that it calls, translated to Python and compiled."""

from __future__ import annotations

from typing import Any

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.entry_points import EntryPoint
from spirvane.analysis.variables import stored_type
from spirvane.grammar import kind
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.extended import OpenCl
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import ExtInst, Variable
from spirvane.interpreter.kernels import groups, library, pointers
from spirvane.interpreter.kernels.writer import OPENCL_STD, KernelWriter
from spirvane.interpreter.scalar.program import Program, global_name
from spirvane.interpreter.scalar.writer import Pointer
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import Instruction
from spirvane.semantics.values import Scalar

_WRITERS = {**pointers.WRITERS, **groups.WRITERS}


class KernelProgram(Program):
    """Before a run, put the kernel's `arguments` in the namespace. Each cell is the memory of a built-in."""

    writer: KernelWriter
    waiting_opcodes = Program.waiting_opcodes | groups.WRITERS.keys()

    def __init__(self, writer: KernelWriter, calls: CallGraph, entry: EntryPoint) -> None:
        self.built_ins: list[tuple[str, Instruction]] = []
        self.lasting: list[Instruction] = []  # The variables in global and constant memory.
        super().__init__(writer, calls, entry)

    def start(self, cells: list[Scalar]) -> Any:
        return self.namespace[f"f{self.function.id}"](cells, (), *self.namespace["arguments"])

    def _declare(self, variable: Instruction) -> None:
        writer, storage_class, result = self.writer, variable.operands[Variable.STORAGE_CLASS], variable.result_id
        writer.site, held = variable, stored_type(writer.module, variable)
        writer.size(held)
        built_in = writer.module.annotations.value(result, Decoration.BUILT_IN)
        memory = global_name(result) if built_in == ABSENT else f"cells[{len(self.built_ins)}]"
        writer.pointers[result] = Pointer(memory, "0", writer.layouts(storage_class).of(held), storage_class, result)
        if built_in != ABSENT:
            self.built_ins.append((spell(kind.BUILT_IN, built_in), variable))
        elif storage_class == StorageClass.WORKGROUP:
            self._share([variable])
        elif storage_class in (StorageClass.CROSS_WORKGROUP, StorageClass.UNIFORM_CONSTANT):
            self.lasting.append(variable)
        else:
            raise writer.refusal(f"a kernel with the storage class {spell(kind.STORAGE_CLASS, storage_class)}")

    def _write_instruction(self, instruction: Instruction) -> None:
        writer = self.writer
        is_library = writer.module.extended_set(instruction).name == OPENCL_STD
        number = instruction.operands[ExtInst.INSTRUCTION] if is_library else None
        if number == OpenCl.PRINTF:
            library.write_printf(writer, self.printer, instruction)
        elif write := (_WRITERS.get(instruction.opcode) if number is None else library.WRITERS.get(number)):
            write(writer, instruction)
        elif "Image" in instruction.info.name:
            raise writer.refusal("a kernel with images")
        else:
            super()._write_instruction(instruction)

"""An entry point and all that it calls, translated to Python. Each function is compiled when it is first called."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import TracebackType
from typing import Any

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.entry_points import EntryPoint, variables_used
from spirvane.analysis.variables import initializer_of, stored_type
from spirvane.errors import Unsupported
from spirvane.grammar import kind, op
from spirvane.grammar.enums import BuiltIn, Decoration, ExecutionMode, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import FunctionCall, Variable
from spirvane.interpreter.scalar import atomics, collectives, computing, images, pointers
from spirvane.interpreter.scalar.control import FunctionWriter, Halt, OutOfSteps, write_call
from spirvane.interpreter.scalar.printing import DEBUG_PRINTF, Printer, write_debug_printf
from spirvane.interpreter.scalar.writer import IN_BYTES, SMALL, Pointer, Writer
from spirvane.ir.code import NO_INSTRUCTION, Function, Instruction
from spirvane.semantics.specialization import MAX_SCALARS
from spirvane.semantics.values import Scalar

_DEEPEST_CALLS = 32  # Chains of calls above this height go through the scheduler, not Python's stack.
_IN_CELLS = (StorageClass.PRIVATE, StorageClass.INPUT, StorageClass.OUTPUT)
# An interlock orders only the fragments of one pixel, and each pixel has one.
WITHOUT_EFFECT = (
    op.NOP, op.PHI, op.UNDEF, op.SELECTION_MERGE, op.LOOP_MERGE, op.ASSUME_TRUE_KHR,
    op.BEGIN_INVOCATION_INTERLOCK_EXT, op.END_INVOCATION_INTERLOCK_EXT,
)  # fmt: skip
_ROUNDING = ("Arithmetic", "Conversion", "Extension", "Derivative", "Image", "Atomic", "Non-Uniform")
_EXACT = (op.BITCAST, op.F_NEGATE)
_OTHER_ARITHMETIC = (ExecutionMode.ROUNDING_MODE_RTZ, ExecutionMode.DENORM_FLUSH_TO_ZERO)


def _is_helper(writer: Writer, instruction: Instruction) -> None:
    writer.define(instruction.result_id, "[monitor.current.is_helper]")


_WRITERS: dict[int, Callable[[Writer, Instruction], None]] = {
    **computing.WRITERS,
    **pointers.WRITERS,
    **atomics.WRITERS,
    **collectives.WRITERS,
    **images.WRITERS,
    op.IS_HELPER_INVOCATION_EXT: _is_helper,
}


class Program:
    """Before a run, put the memory of each resource in `namespace`, under `global_name` of its variable."""

    waiting_opcodes = frozenset((*collectives.WRITERS, *images.WITH_DERIVATIVES))

    def __init__(self, writer: Writer, calls: CallGraph, entry: EntryPoint) -> None:
        for mode in _OTHER_ARITHMETIC:
            if entry.has_mode(mode):
                raise Unsupported(f"running with the execution mode {spell(kind.EXECUTION_MODE, mode)}")
        self.writer, module = writer, writer.module
        self.namespace = writer.namespace
        self.printer = Printer(writer.monitor)
        self.probes = [self.printer, *writer.probes]
        self.namespace.update(Halt=Halt, OutOfSteps=OutOfSteps)
        self.cells: list[Scalar] = []  # What each invocation's variables start as.
        self.cell_offsets: dict[int, int] = {}
        # Each piece of Workgroup memory: the variables that lie in it, its size, and whether it starts as zeros.
        self.shared: list[tuple[list[Instruction], int, bool]] = []
        self.may_round = False  # Whether it computes floats, which a device may round in another way.
        self.has_atomics = False
        self._shared_blocks: list[Instruction] = []
        self.helper_cells: list[int] = []
        self._waiting: set[int] = set()
        self._generators: set[int] = set()
        self._first_lines: dict[str, int] = {}  # Of each compiled function, by its file name.

        self.function = root = module.function(entry.function_id)
        self.used = {variable.result_id: variable for variable in variables_used(module, calls, root)}
        outputs = [at for at in entry.interface() if module.type_of(at).storage_class == StorageClass.OUTPUT]
        for variable in dict.fromkeys([*self.used, *outputs]):
            self._declare(module.definition(variable))
        if self._shared_blocks:
            self._share(self._shared_blocks)
        heights: dict[Function, int] = {}
        stacks: dict[Function, int] = {}  # The bytes of each function's values, with those of its costliest callee.
        for function in calls.bottom_up([root]):
            callees = calls.callees(function)
            if function.is_declaration or not all(callee in heights for callee in callees):
                raise Unsupported("running a function that is recursive or has no body", f"%{function.id}")
            heights[function] = 1 + max((heights[callee] for callee in callees), default=0)
            self._write_function(function, callees, heights[function])
            stacks[function] = self._frame_bytes(function) + max((stacks[callee] for callee in callees), default=0)
        self.stack_bytes = stacks[root]  # Of one invocation, at most.
        self.waits = root.id in self._waiting  # If so, all the invocations of a group have their stacks at once.
        self.is_generator = root.id in self._generators
        self.is_fenced = self.has_atomics and bool(writer.releases)  # If not, nothing can order two groups.

    def start(self, cells: list[Scalar]) -> Any:
        """Call the entry point. This gives a generator if `is_generator`."""
        return self.namespace[f"f{self.function.id}"](cells, ())

    def may_write(self, variable: int) -> bool:
        return variable in self.writer.written or 0 in self.writer.written

    def is_buffer_array(self, variable: int) -> bool:
        return self.writer.pointers[variable].is_buffer_array

    def site_of(self, traceback: TracebackType | None) -> Instruction:
        """The instruction that was running when an exception was raised."""
        site = NO_INSTRUCTION
        while traceback is not None:
            if (first := self._first_lines.get(traceback.tb_frame.f_code.co_filename)) is not None:
                site = self.writer.sites[first + traceback.tb_lineno - 1]
            traceback = traceback.tb_next
        return site

    def _frame_bytes(self, function: Function) -> int:
        module, size = self.writer.module, 0
        for each in function.code():
            held = stored_type(module, each) if each.opcode == op.VARIABLE else module.types.get(each.type_id)
            size += scalar_bytes(self.writer.specialization.size(held) if held.is_composite else 1)
        return size

    def _declare(self, variable: Instruction) -> None:
        writer, storage_class, result = self.writer, variable.operands[Variable.STORAGE_CLASS], variable.result_id
        writer.site, held = variable, stored_type(writer.module, variable)
        writer.check_type(held)
        pointer = Pointer(global_name(result), "0", writer.layouts(storage_class).of(held), storage_class, result)
        writer.pointers[result] = pointer
        if storage_class in _IN_CELLS:
            pointer.memory, pointer.offset = "cells", str(len(self.cells))
            self.cell_offsets[result] = len(self.cells)
            if writer.module.annotations.value(result, Decoration.BUILT_IN) == BuiltIn.HELPER_INVOCATION:
                self.helper_cells.append(len(self.cells))
            initializer = initializer_of(variable)
            blank = [writer.undefined(f"the uninitialized variable %{result}")]
            self.cells += writer.specialization.value(initializer) if initializer else blank * writer.size(held)
            if len(self.cells) > MAX_SCALARS:
                raise writer.refusal("with private variables this large")
        elif storage_class == StorageClass.WORKGROUP:
            writer.size(held)
            if writer.module.annotations.has(held.id, Decoration.BLOCK):
                self._shared_blocks.append(variable)
            else:
                self._share([variable])
        elif storage_class in IN_BYTES:
            pointer.is_buffer_array = held.is_array
            if held.element.is_array:
                raise writer.refusal("with an array of arrays of buffers")
        elif storage_class != StorageClass.UNIFORM_CONSTANT:
            raise writer.refusal(f"with the storage class {spell(kind.STORAGE_CLASS, storage_class)}")

    def _share(self, variables: list[Instruction]) -> None:
        writer = self.writer
        initializers = [writer.module.definition(at) for at in map(initializer_of, variables) if at]
        layouts = [writer.pointers[variable.result_id].layout for variable in variables]
        size = max(layout.size + -layout.size % layout.alignment for layout in layouts)
        if any(initializer.opcode != op.CONSTANT_NULL for initializer in initializers):
            raise writer.refusal("with a shared variable whose initializer is not null")
        if size > 8 * MAX_SCALARS:
            raise writer.refusal("with a shared variable this large")
        self.shared.append((variables, size, bool(initializers)))

    def _write_function(self, function: Function, callees: list[Function], height: int) -> None:
        writer, first = self.writer, len(self.writer.lines)
        waits = any(callee.id in self._waiting for callee in callees) or any(
            each.opcode in self.waiting_opcodes for each in function.code()
        )
        FunctionWriter(writer, function, self._write_instruction, waits).write()
        if waits:
            self._waiting.add(function.id)
        if waits or height > _DEEPEST_CALLS:
            self._generators.add(function.id)
            writer.line("yield")  # Never reached. It makes this a generator even if no other yield is reachable.
        name = f"f{function.id}"
        self.namespace[name] = partial(self._compile_and_call, name, first, len(writer.lines))

    def _compile_and_call(self, name: str, first: int, end: int, *arguments: object) -> object:
        """Compiling takes longer than a small run, and lanes or a branch that is never taken may make it needless."""
        file_name = f"<shader {name}>"
        self._first_lines[file_name] = first
        exec(compile("\n".join(self.writer.lines[first:end]), file_name, "exec"), self.namespace)
        return self.namespace[name](*arguments)

    def _write_instruction(self, instruction: Instruction) -> None:
        writer, opcode = self.writer, instruction.opcode
        imported = writer.module.extended_set(instruction)
        if instruction.info.category in _ROUNDING and writer.module.types.get(instruction.type_id).scalar.is_float:
            self.may_round = self.may_round or opcode not in _EXACT
        self.has_atomics = self.has_atomics or instruction.info.category == "Atomic"
        if opcode == op.DEMOTE_TO_HELPER_INVOCATION:
            writer.line("".join(f"cells[{cell}] = " for cell in self.helper_cells) + "monitor.current.is_helper = True")
        elif opcode == op.FUNCTION_CALL:
            callee = instruction.operands[FunctionCall.FUNCTION]
            write_call(writer, instruction, callee in self._generators, callee in self._waiting)
        elif imported.name == DEBUG_PRINTF:
            write_debug_printf(writer, self.printer, instruction)
        elif opcode not in WITHOUT_EFFECT and not imported.is_non_semantic and not imported.is_debug_info:
            _WRITERS.get(opcode, computing.write_operation)(writer, instruction)


def scalar_bytes(count: int) -> int:
    """A reference takes 8 bytes, and in a large value, which a loop can fill, each may lead to an object of its own."""
    return count * (8 if count <= SMALL else 40)


def global_name(variable: int) -> str:
    return f"g{variable}"

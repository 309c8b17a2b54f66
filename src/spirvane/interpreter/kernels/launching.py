"""Give a kernel its arguments, its variables and the built-ins of each work-item."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import chain, repeat

from spirvane.analysis.variables import initializer_of
from spirvane.errors import Unsupported
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import Variable
from spirvane.interpreter.kernels.program import KernelProgram
from spirvane.interpreter.scalar.memory import Access, Memory
from spirvane.interpreter.scalar.monitor import READ, Invocation, Monitor
from spirvane.interpreter.scalar.program import global_name
from spirvane.interpreter.scalar.resources import Resources
from spirvane.interpreter.scalar.stages import Grid, Interface
from spirvane.interpreter.scalar.writer import SMALL
from spirvane.ir.code import Instruction
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import Descriptor, EntryPointInfo
from spirvane.semantics.values import Scalar, Undefined
from spirvane.validator.faults import quoted
from spirvane.workload.builtins import PROVIDED, Seat
from spirvane.workload.inputs import Inputs
from spirvane.workload.results import RunResult
from spirvane.workload.slots import as_bytes, describe

_COPIES = 2  # Of a variable: its bytes, and the record of which are undefined.


def _global_size(seat: Seat) -> list[int]:
    return [size * count for size, count in zip(seat.group_size, seat.groups, strict=True)]


def _linear_id(seat: Seat) -> list[int]:
    (x, y, z), (width, height, _) = seat.place, _global_size(seat)
    return [(z * height + y) * width + x]


def _subgroup_size(seat: Seat) -> list[int]:
    """The last may be smaller."""
    return [min(seat.subgroup_size, math.prod(seat.group_size) - (seat.rank - seat.lane))]


_PROVIDED: dict[int | str, Callable[[Seat], Sequence[float]]] = {
    **PROVIDED,
    "GlobalSize": _global_size,
    "GlobalOffset": lambda seat: [0],
    "GlobalLinearId": _linear_id,
    "EnqueuedWorkgroupSize": PROVIDED["WorkgroupSize"],
    "SubgroupSize": _subgroup_size,
    "SubgroupMaxSize": PROVIDED["SubgroupSize"],
    "NumEnqueuedSubgroups": PROVIDED["NumSubgroups"],
}


def _is_padding(whole: DataType, offset: int) -> bool:
    """Clang spells some as an array of bytes in a struct."""
    found = whole.find(offset)
    return found is None or (found[2].size == 1 and "." in found[0] and found[0].endswith("]"))


class KernelResources(Resources):
    _program: KernelProgram

    def __init__(
        self, program: KernelProgram, monitor: Monitor, entry: EntryPointInfo, inputs: Inputs, grid: Grid
    ) -> None:
        self._arguments: list[Scalar] = []
        self._locals: list[tuple[int, Descriptor]] = []  # With their places among the arguments.
        self._spaces: dict[Memory, int] = {}  # Of all that outlasts a workgroup.
        super().__init__(program, monitor, entry, inputs, grid)
        program.namespace.update(arguments=self._arguments, local_size=inputs.local_size)

    def _bind(self, entry: EntryPointInfo) -> list[Memory]:
        writer = self._program.writer
        for descriptor in entry.descriptors:
            declared = writer.module.type_of(descriptor.id)
            if declared.storage_class == StorageClass.WORKGROUP:
                self._locals.append((len(self._arguments), descriptor))
                self._arguments.append(None)
                continue
            [memory] = self._memories(descriptor, self._can_race and "write" in descriptor.access)
            if declared.is_pointer:
                self._spaces[memory] = declared.storage_class
                self._arguments.append((memory, 0))
            else:
                access = Access(
                    writer.module.definition(descriptor.id), READ, writer.specialization.natural.of(declared)
                )
                scalars = memory.load(0, access)
                self._arguments += scalars if len(scalars) <= SMALL else [scalars]
        variables = [self._variable(each) for each in self._program.lasting]
        writer.addresses.start(list(self._spaces))
        return variables

    def _variable(self, variable: Instruction) -> Memory:
        writer, result, storage_class = (
            self._program.writer,
            variable.result_id,
            variable.operands[Variable.STORAGE_CLASS],
        )
        layout, name = writer.pointers[result].layout, f"the variable %{result}"
        self._monitor.budget.take(_COPIES * layout.reserved, "the global variables")
        first = Memory(self._monitor, name, bytes(layout.reserved), False)
        if initializer := initializer_of(variable):
            first.store(
                0, Access(variable, READ, layout, writer.pointer_bytes), writer.specialization.value(initializer)
            )
        is_watched = self._can_race and storage_class == StorageClass.CROSS_WORKGROUP
        memory = self._program.namespace[global_name(result)] = Memory(
            self._monitor, name, bytes(first.data), is_watched
        )
        self._spaces[memory] = storage_class
        return memory

    def collect(self, result: RunResult) -> None:
        """Compilers copy the padding of structs and write that of vectors, which is no fault."""
        for descriptor in result.entry.descriptors if result.entry else []:
            if (memory := self._buffers.get(descriptor.slot())) is not None:
                memory.stores = {at: each for at, each in memory.stores.items() if not _is_padding(descriptor.type, at)}
        super().collect(result)

    def start_group(self) -> None:
        super().start_group()
        writer = self._program.writer
        for place, descriptor in self._locals:
            size = len(as_bytes(self._inputs.buffers[descriptor.slot()], "a buffer"))
            memory = Memory(self._monitor, describe(descriptor), bytes(size), self._can_race)
            cause = f"the uninitialized local memory of {quoted(descriptor.name)}"
            memory.forget(Undefined(cause, writer.module.definition(descriptor.id)))
            self._shared.append(memory)
            self._arguments[place] = memory, 0
        writer.spaces = self._spaces | dict.fromkeys(self._shared, StorageClass.WORKGROUP)
        writer.addresses.start(list(self._spaces))
        for table in writer.leftovers:
            table.clear()


class KernelInterface(Interface):
    def __init__(self, program: KernelProgram, monitor: Monitor, entry: EntryPointInfo, inputs: Inputs) -> None:
        super().__init__(program, monitor, entry, inputs)
        provided = {**_PROVIDED, "WorkDim": lambda seat: [len(inputs.global_size or ())]}
        self._built_ins: list[tuple[str, Callable[[Seat], Sequence[float]], int, int]] = []
        for name, variable in program.built_ins:
            layout = program.writer.pointers[variable.result_id].layout
            if name not in provided or not layout.type.scalar.is_int:
                raise Unsupported(f"running a kernel with the built-in {name} as {layout.type}")
            self._built_ins.append((name, provided[name], layout.scalars, layout.type.width // 8))

    def invocation(self, seat: Seat, number: int) -> Invocation:
        invocation = super().invocation(seat, number)
        for name, provide, count, size in self._built_ins:
            numbers = zip(range(count), chain(provide(seat), repeat(0)), strict=False)
            data = b"".join((int(each) % (1 << 8 * size)).to_bytes(size, "little") for _, each in numbers)
            invocation.cells.append(Memory(self._monitor, name, data, False))
        return invocation

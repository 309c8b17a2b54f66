"""Give a program the memory of its buffers, images, push constants and shared variables."""

from __future__ import annotations

from typing import Any

import numpy as np

from spirvane.errors import Unsupported, UsageError
from spirvane.interpreter.scalar.ledger import Ledger
from spirvane.interpreter.scalar.memory import Memory
from spirvane.interpreter.scalar.monitor import Monitor
from spirvane.interpreter.scalar.program import Program, global_name
from spirvane.interpreter.scalar.stages import Grid
from spirvane.interpreter.scalar.textures import Texture
from spirvane.ir.code import Instruction
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import Descriptor, EntryPointInfo
from spirvane.semantics.values import Undefined
from spirvane.validator.faults import quoted
from spirvane.workload.images import axes_of, levels_of
from spirvane.workload.inputs import Inputs
from spirvane.workload.results import RunResult
from spirvane.workload.slots import DEVICE_MEMORY, FIRST_ADDRESS, Slot, as_bytes, describe, slots_given

_COPIES = 3  # As it was given, as it is worked on, and as a result or a record of what is undefined.
_MOST_SAMPLERS = 4096  # In an array.


def check_resources(entry: EntryPointInfo, inputs: Inputs) -> None:
    """Raises UsageError with all that is missing or too small."""
    faults = []
    for descriptor in entry.descriptors:
        role = "argument" if entry.stage == "kernel" else descriptor.kind.replace("_", " ")
        if descriptor.is_buffer:
            for index, slot in enumerate(slots_given(descriptor, inputs.buffers)):
                name = f"the {role} {describe(descriptor, index)}"
                faults += _check_block(name, descriptor.type, inputs.buffers.get(slot))
        elif descriptor.image and descriptor.slot() not in inputs.images:
            shape = ", ".join(axes_of(descriptor.image))
            faults.append(
                f"the {role} {describe(descriptor)} is missing: it needs an array of shape ({shape}, channels)"
            )
        elif not descriptor.image and not descriptor.has_sampler:
            raise Unsupported(f"running with a descriptor of type {descriptor.type.name}", describe(descriptor))
    for block in entry.push_constants:
        pushed = as_bytes(inputs.push_constants, "push_constants")
        faults += _check_block(f"the push constant block {quoted(block.name)}", block.type, pushed or None)
    if faults:
        raise UsageError("; ".join(faults))


def _check_block(name: str, block: DataType, given: Any) -> list[str]:
    tail = block.runtime_array
    fixed = [f"{block.size} bytes"] if block.size or not tail else []
    owner = f" of {quoted(tail.name)}" if tail and block.members else ""
    needed = " plus ".join(fixed + ([f"{tail.type.stride} bytes for each element{owner}"] if tail else []))
    if given is None:
        return [f"{name} is missing: it needs {needed}"]
    size = len(as_bytes(given, name))
    return [f"{name} has {size} bytes, but needs {needed}"] if size < block.size else []


def uninitialized_shared(variable: Instruction) -> Undefined:
    return Undefined(f"the uninitialized shared variable %{variable.result_id}", variable)


class Resources:
    def __init__(self, program: Program, monitor: Monitor, entry: EntryPointInfo, inputs: Inputs, grid: Grid) -> None:
        self._program = program
        self._monitor = monitor
        self._inputs = inputs
        self._can_race = can_race = grid.invocations > 1
        self._buffers: dict[Slot, Memory] = {}
        self._textures: dict[Slot, Texture] = {}  # Storage images.
        self._shared: list[Memory] = []
        given = [*inputs.buffers.values(), *(level for image in inputs.images.values() for level in levels_of(image))]
        size = sum(each.nbytes if isinstance(each, np.ndarray) else len(as_bytes(each, "a buffer")) for each in given)
        monitor.budget.take(_COPIES * size, "the buffers and images")
        monitor.budget.take(_COPIES * sum(size for _, size, _ in program.shared), "the shared variables")
        variables = self._bind(entry)
        pushed = Memory(monitor, "the push constants", as_bytes(inputs.push_constants, "push_constants"), False)
        program.namespace.update({global_name(block.id): pushed for block in entry.push_constants})
        addressed = as_bytes(inputs.buffers.get(DEVICE_MEMORY, b""), "device memory")
        self._buffers[DEVICE_MEMORY] = Memory(monitor, "device memory", addressed, can_race, FIRST_ADDRESS)
        program.namespace["device_memory"] = self._buffers[DEVICE_MEMORY]
        lasting: list[tuple[Any, int, int]] = [
            (each, len(each.data), 2) for each in [*self._buffers.values(), *variables]
        ]
        self._histories = []
        for each, size, shift in [
            *lasting,
            *((each, each.levels[0][..., 0].size, 0) for each in self._textures.values()),
        ]:
            if each.history is not None and grid.groups > 1:
                each.history.ledger = Ledger(
                    size, shift, grid.invocations, program.is_fenced, monitor.budget, each.name
                )
            self._histories += [] if each.history is None else [each.history]

    def _bind(self, entry: EntryPointInfo) -> list[Memory]:
        """Returns any memory that it makes that is no buffer, and yet outlasts a group."""
        writable = {each.slot() for each in entry.descriptors if "write" in each.access}
        written = {
            each.slot() for each in entry.descriptors if "write" in each.access and self._program.may_write(each.id)
        }
        for descriptor in entry.descriptors:
            if descriptor.is_buffer:
                memories = self._memories(descriptor, self._can_race and descriptor.slot() in written)
                bound = memories if self._program.is_buffer_array(descriptor.id) else memories[0]
            else:
                bound = self._handles(descriptor, self._can_race and descriptor.slot() in writable)
            self._program.namespace[global_name(descriptor.id)] = bound
        return []

    def _memories(self, descriptor: Descriptor, is_watched: bool) -> list[Memory]:
        slots = slots_given(descriptor, self._inputs.buffers)
        for index, slot in enumerate(slots):
            if slot not in self._buffers:
                name = describe(descriptor, index)
                self._buffers[slot] = Memory(
                    self._monitor, name, as_bytes(self._inputs.buffers[slot], name), is_watched
                )
        return [self._buffers[slot] for slot in slots]

    def _handles(self, descriptor: Descriptor, is_watched: bool) -> list[Any]:
        inputs, image = self._inputs, descriptor.image
        if image is None:
            count = min(descriptor.count or _MOST_SAMPLERS, _MOST_SAMPLERS)
            return [inputs.sampler(descriptor.slot(index)) for index in range(count)]
        handles: list[Any] = []
        for index, slot in enumerate(slots_given(descriptor, inputs.images)):
            is_storage, name = descriptor.kind.startswith("storage"), describe(descriptor, index)
            texture = Texture(self._monitor, name, image, inputs.images[slot], is_storage and is_watched)
            if is_storage:
                texture = self._textures.setdefault(slot, texture)
                if texture.image != image:
                    raise Unsupported("running with storage images of two types at one binding", name)
            handles.append((texture, inputs.sampler(slot)) if descriptor.type.name == "SampledImage" else texture)
        return handles

    def start_group(self) -> None:
        for variables, size, is_zeroed in self._program.shared:
            name = f"the shared variable %{variables[0].result_id}"
            memory = Memory(self._monitor, name, bytes(size), self._can_race)
            self._shared.append(memory)
            if not is_zeroed:
                memory.forget(uninitialized_shared(variables[0]))
            self._program.namespace.update({global_name(each.result_id): memory for each in variables})

    def end_group(self, is_last: bool) -> None:
        for history in [*self._histories, *(memory.history for memory in self._shared if memory.history)]:
            history.end_group(is_last)
        self._shared.clear()

    def collect(self, result: RunResult) -> None:
        for slot, given in self._inputs.buffers.items():
            memory = self._buffers.get(slot)
            data = as_bytes(given, f"the buffer at {slot}") if memory is None else bytes(memory.data[memory.start :])
            is_array = isinstance(given, np.ndarray | np.generic)
            result.buffers[slot] = np.ndarray(given.shape, given.dtype, bytearray(data)) if is_array else data
            if memory is not None and 1 in memory.unknown:
                result.undefined_bytes[slot] = bytes(memory.unknown[memory.start :])
                memory.report_undefined()
        for slot, given in self._inputs.images.items():
            texture = self._textures.get(slot)
            result.images[slot] = np.ma.array(levels_of(given)[0], copy=True) if texture is None else texture.contents()

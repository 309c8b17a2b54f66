"""A kernel's arguments as descriptors, so that they are given, made up, shown and compared as a shader's are.

The argument at a position is the buffer at set 0 and that binding. A pointer's is an array, and any other's the value.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from spirvane.analysis.entry_points import EntryPoint
from spirvane.errors import Unsupported, UsageError
from spirvane.grammar.enums import Decoration, FunctionParameterAttribute, StorageClass
from spirvane.interpreter.kernels.writer import is_by_value
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.reflection.datatypes import DataType, Member
from spirvane.reflection.model import Descriptor, EntryPointInfo
from spirvane.reflection.reflector import Reflector
from spirvane.workload.inputs import Inputs
from spirvane.workload.naming import flattened

_MADE_UP_SIZE = 16  # Of a workgroup, if all inputs may be made up.
_WIDEST_CHOSEN = 64


class _Elements(DataType):
    """What a pointer leads to: a block that is nothing but its runtime array."""

    @property
    def runtime_array(self) -> Member:
        return Member(self.name, 0, self)


def kernel_info(module: Module, reflector: Reflector, entry: EntryPoint, inputs: Inputs) -> EntryPointInfo:
    descriptors: list[Descriptor] = []
    taken: set[str] = set()
    for position, parameter in enumerate(module.function(entry.function_id).parameters()):
        name = module.annotations.name(parameter.result_id)
        name = name if name and name not in taken else f"arg{position}"
        taken.add(name)
        given = inputs.arguments[position : position + 1] or [
            inputs.values.get(name, inputs.buffers.get((0, position)))
        ]
        descriptors.append(_descriptor(module, reflector, parameter, name, position, given[0]))
    return replace(reflector.entry_point(entry), inputs=[], outputs=[], descriptors=descriptors)


def _descriptor(
    module: Module, reflector: Reflector, parameter: Instruction, name: str, position: int, given: Any
) -> Descriptor:
    declared = module.types.get(parameter.type_id)
    held = declared.element if declared.is_pointer else declared
    described = reflector.data_type(held, reflector.specialization.natural)
    if not declared.is_pointer and described.kind == "opaque":
        raise Unsupported(f"running a kernel with an argument of type {described.name}", repr(name))
    if not _is_unsigned(given, described):
        described = _signed(described)
    size = reflector.specialization.natural.of(held).reserved
    if not declared.is_pointer or is_by_value(module, parameter):
        described = replace(described, size=size) if declared.is_pointer else described
        return Descriptor(name, 0, position, "uniform_buffer", 1, "read", described, None, parameter.result_id)
    if described.kind == "opaque" or not size:
        described, size = DataType("uint", "u8", 1), 1
    elements = _Elements("array", f"array<{described.name}>", 0, 0, 0, size, described)
    notes = [(each.decoration, each.value) for each in module.annotations.decorations(parameter.result_id)]
    is_constant = declared.storage_class == StorageClass.UNIFORM_CONSTANT
    is_read = is_constant or (Decoration.FUNC_PARAM_ATTR, FunctionParameterAttribute.NO_WRITE) in notes
    access = "none" if declared.storage_class == StorageClass.WORKGROUP else "read" if is_read else "read_write"
    return Descriptor(name, 0, position, "storage_buffer", 1, access, elements, None, parameter.result_id)


def _is_unsigned(given: Any, whole: DataType) -> bool:
    """A kernel's integers have no sign, so what is given for them decides. Most are signed."""
    if isinstance(given, np.ndarray | np.generic):
        return bool(given.dtype.kind == "u")
    widths = [8 * part.size for part in whole.inside_out() if part.kind == "uint"]
    numbers = flattened(given) if len(widths) == 1 else None
    return numbers is not None and any(each >= 1 << (widths[0] - 1) for each in numbers)


def _signed(whole: DataType) -> DataType:
    made: dict[DataType, DataType] = {}
    for part in whole.inside_out():
        members = [replace(member, type=made[member.type]) for member in part.members]
        made[part] = new = replace(part, element=part.element and made[part.element], members=members)
        if part.kind == "uint":
            new.kind, new.name = "int", f"i{8 * part.size}"
        elif part.element and new.element:
            new.name = part.name.replace(f"<{part.element.name}", f"<{new.element.name}", 1)
        new.seal()
    return made[whole]


def bind_arguments(entry: EntryPointInfo, inputs: Inputs) -> Inputs:
    """The same inputs with names in place of positions, and with both sizes."""
    names = [each.name for each in entry.descriptors]
    if len(inputs.arguments) > len(names):
        listed = ", ".join(map(repr, names)) or "none"
        raise UsageError(f"{len(inputs.arguments)} arguments are too many for {entry.name!r}, which takes {listed}")
    values = {**dict(zip(names, inputs.arguments, strict=False)), **inputs.values}
    total, local = _sizes(entry, inputs)
    counts = [*(whole // part for whole, part in zip(total, local, strict=True)), 1, 1]
    workgroups = counts[0], counts[1], counts[2]
    if inputs.workgroups not in ((1, 1, 1), workgroups):
        raise UsageError(f"the global size {total} has {workgroups} workgroups, not {inputs.workgroups}")
    return replace(inputs, arguments=(), values=values, global_size=total, local_size=local, workgroups=workgroups)


def _sizes(entry: EntryPointInfo, inputs: Inputs) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Global and local, in as many dimensions as were given."""
    total, local, required = inputs.global_size or (), inputs.local_size or (), entry.workgroup_size
    if required and local and _padded(local) != required:
        raise UsageError(f"{entry.name!r} requires the local size {required}, found {local}")
    if not local and not required and total:
        local = (next(size for size in range(_WIDEST_CHOSEN, 0, -1) if total[0] % size == 0),)
    shape = _padded(local or required or (1 if inputs.seed is None else _MADE_UP_SIZE,))
    whole = _padded(total) if total else tuple(map(math.prod, zip(shape, inputs.workgroups, strict=True)))
    if any(one % other for one, other in zip(whole, shape, strict=True)):
        raise UsageError(f"the global size {whole} must be a multiple of the local size {shape}")
    dimensions = max(len(total), len(local), *(axis + 1 for axis in range(3) if whole[axis] != 1), 1)
    return whole[:dimensions], shape[:dimensions]


def _padded(size: tuple[int, ...]) -> tuple[int, ...]:
    return (*size, 1, 1)[:3]

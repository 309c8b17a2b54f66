"""The steps that make and follow pointers. But for device addresses, the variable of each is known before running."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import gcd
from typing import Any

import numpy as np

from spirvane.analysis.variables import initializer_of, stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import Load, Variable
from spirvane.interpreter.lanes.arrays import SIGNED, UNSIGNED, Array
from spirvane.interpreter.lanes.builder import LARGEST_VALUE, Builder, Pointer
from spirvane.interpreter.lanes.columns import (
    Column,
    Flawed,
    causes_of,
    data_of,
    dtype_of,
    first_causes,
    flawed,
    spread,
)
from spirvane.interpreter.lanes.graph import EFFECT, NO_REGISTER, Declined
from spirvane.interpreter.lanes.machine import Machine
from spirvane.interpreter.lanes.memory import STRAY, Access, Buffer, Leaf, Space, Table
from spirvane.interpreter.scalar.memory import OUT_OF_BOUNDS
from spirvane.interpreter.scalar.pointers import PLAIN_CHAINS, pointer_stride
from spirvane.interpreter.scalar.program import global_name
from spirvane.interpreter.scalar.resources import uninitialized_shared
from spirvane.ir.code import Instruction

_ADDRESSES = StorageClass.PHYSICAL_STORAGE_BUFFER
_STEPPING_CHAINS = (op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN)
_FARTHEST = 1 << 56  # An offset beyond any memory, of which a few can still be added.
HALF = 32  # A sampled image is the number of its texture, and above these bits that of its sampler.


# Variables


def declare(builder: Builder, variable: Instruction) -> None:
    """Of any storage class. A function's is declared anew at each call."""
    result, storage_class = variable.result_id, variable.operands[Variable.STORAGE_CLASS]
    writer, held = builder.writer, stored_type(builder.module, variable)
    if variable.opcode != op.VARIABLE or (storage_class == StorageClass.WORKGROUP and writer.has_shared_blocks):
        raise Declined
    pointer = builder.pointers[result] = Pointer(writer.specialization.in_scalars.of(held), storage_class, result)
    initializer = initializer_of(variable)
    if storage_class == StorageClass.WORKGROUP:
        cause = None if initializer else builder.causes.number(uninitialized_shared(variable))
        pointer.space = _table(builder, pointer, cause)
    elif storage_class == StorageClass.UNIFORM_CONSTANT:
        pointer.space = builder.binding(partial(Handles, result))
    elif storage_class == StorageClass.FUNCTION or result in builder.program.cell_offsets:
        unwritten = writer.undefined(f"the uninitialized variable %{result}")
        if result in builder.in_tables or pointer.layout.size > LARGEST_VALUE:
            pointer.space = _table(builder, pointer, None)
        else:
            pointer.cells = builder.fresh(pointer.layout.size)
        if initializer:
            _move_in(builder, pointer, builder.value(initializer))
        elif pointer.space == NO_REGISTER:
            builder.write(pointer.cells, [builder.literal(unwritten, leaf) for leaf in builder.leaves(held)])
        else:
            cause = builder.causes.number(unwritten)
            builder.effect(lambda machine, table: table.forget(machine, cause), [pointer.space])
    else:
        pointer.layout, pointer.is_buffer_array = writer.specialization.in_bytes.of(held), held.is_array
        pointer.space = builder.binding(partial(_buffers if held.is_array else _buffer, global_name(result)))


def _table(builder: Builder, pointer: Pointer, cause: Array | None) -> int:
    if pointer.root not in builder.tables:
        widest, stack, seen = 1, [pointer.layout.type], set()
        while stack:
            part = stack.pop()
            if not part.is_composite:
                widest = max(widest, dtype_of(builder.leaves(part)[0]).itemsize)
            elif part.id not in seen:
                seen.add(part.id)
                stack += part.members if part.is_struct else [part.element]
        size, is_shared = pointer.layout.size, pointer.storage_class == StorageClass.WORKGROUP
        builder.graph.group_bytes += size * (widest + 8) * is_shared
        builder.graph.lane_bytes += size * (widest + 4) * (not is_shared)
        builder.tables[pointer.root] = builder.binding(partial(Table, size, UNSIGNED[8 * widest], cause, is_shared))
    return builder.tables[pointer.root]


def _buffer(name: str, machine: Machine) -> Any:
    return machine.space_of(machine.run.namespace[name], Buffer)


def _buffers(name: str, machine: Machine) -> Any:
    return machine.run.once(name, lambda: np.array(list(map(machine.run.number_of, machine.run.namespace[name]))))


class Handles(Space):
    """The images or samplers of one variable."""

    def __init__(self, variable: int, machine: Machine) -> None:
        run = machine.run

        def numbers() -> Array:
            handles = [each if isinstance(each, tuple) else (each,) for each in run.namespace[global_name(variable)]]
            return np.array([sum(run.number_of(part) << HALF * at for at, part in enumerate(each)) for each in handles])

        self._numbers = run.once(variable, numbers).view(np.uint64)

    def places(self, machine: Machine, access: Access, index: Array, leaf: Leaf) -> Array:
        places = index * access.scale + leaf.offset
        machine.forbid(places >= len(self._numbers))
        return places

    def get(self, machine: Machine, places: Array, dtype: Any) -> Column:
        return self._numbers[places]


# Loads and stores


def pointer_of(builder: Builder, value: int) -> Pointer:
    if value in builder.pointers:
        return builder.pointers[value]
    of_type = builder.module.type_of(value)
    if of_type.storage_class != _ADDRESSES or of_type.opcode != op.TYPE_POINTER:
        raise Declined
    if 0 not in builder.tables:
        builder.tables[0] = builder.binding(partial(_buffer, "device_memory"))
    [index] = builder.compute(lambda _, address: [_viewed(address, SIGNED[64])], builder.value(value), 1)
    layout = builder.writer.specialization.in_bytes.of(of_type.element)
    return Pointer(layout, _ADDRESSES, space=builder.tables[0], index=index)


def _viewed(column: Column, dtype: Any) -> Column:
    return flawed(data_of(column).view(dtype), first_causes([column]))


def access_for(builder: Builder, pointer: Pointer) -> tuple[Access, list[int]]:
    """With the registers of the space and of the index."""
    layout, types = pointer.layout, builder.leaves(pointer.layout.type)
    is_in_bytes = builder.writer.specialization.in_scalars.of(layout.type) is not layout
    if is_in_bytes and any(leaf.is_bool for leaf in types):
        raise Declined
    leaves = [Leaf(pointer.start + offset, dtype_of(leaf)) for offset, leaf in layout.leaves()]
    index, scale = (builder.zero, 8) if pointer.index == NO_REGISTER else (pointer.index, pointer.scale)
    end = pointer.start + layout.size
    if end > _FARTHEST:
        raise Declined
    return Access(builder.site, scale, leaves, pointer.start, end, builder.cause(OUT_OF_BOUNDS)), [pointer.space, index]


def in_each_space(method: Callable[..., Any], kind: Any, machine: Machine, space: Any, *columns: Column) -> Any:
    """Call `method(space, *columns)`. A column of numbers picks a memory for each lane, and `kind` makes its Space."""
    if isinstance(space, Space):
        return method(space, *columns)

    def apply(number: int, *columns: Column) -> Any:
        return method(machine.space_of(machine.run.objects[number], kind), *columns)

    return machine.by_key(space, apply, *columns)


def load(builder: Builder, pointer: Pointer) -> list[int]:
    if pointer.space == NO_REGISTER and pointer.index == NO_REGISTER:
        return builder.read(pointer.cells[pointer.start : pointer.start + pointer.layout.size])
    access, inputs = access_for(builder, pointer)
    if pointer.space == NO_REGISTER:
        scalars = list(map(builder.known, builder.read(pointer.cells)))
        if any(each is None or each.dtype != access.leaves[0].dtype for each in scalars) or not access.leaves:
            builder.in_tables.add(pointer.root)
            return builder.fresh(len(access.leaves))
        inputs[0] = builder.constant(Constants(np.concatenate(scalars)))  # type: ignore[arg-type]

    def apply(machine: Machine, space: Any, index: Column) -> Any:
        return in_each_space(lambda space, index: space.load(machine, access, index), Buffer, machine, space, index)

    return builder.compute(apply, inputs, len(access.leaves), EFFECT)


class Constants(Space):
    """A variable that has just been given a constant, as compilers do in order to index one."""

    def __init__(self, scalars: Array) -> None:
        self._scalars = scalars

    def places(self, machine: Machine, access: Access, index: Array, leaf: Leaf) -> Array:
        return index * access.scale + leaf.offset

    def get(self, machine: Machine, places: Array, dtype: Any) -> Column:
        return self._scalars.take(places)


def store(builder: Builder, pointer: Pointer, registers: list[int]) -> None:
    _move_in(builder, pointer, registers)
    if pointer.storage_class == StorageClass.OUTPUT:
        builder.effect(partial(_note_output, builder.site), registers)


def _move_in(builder: Builder, pointer: Pointer, registers: list[int]) -> None:
    if pointer.space != NO_REGISTER:
        access, inputs = access_for(builder, pointer)

        def apply(machine: Machine, *columns: Column) -> Any:
            return in_each_space(lambda space, *rest: space.store(machine, access, *rest), Buffer, machine, *columns)

        builder.effect(apply, inputs + registers)
    elif pointer.index == NO_REGISTER:
        builder.write(pointer.cells[pointer.start : pointer.start + len(registers)], registers)
    else:
        builder.in_tables.add(pointer.root)


def _note_output(site: Instruction, machine: Machine, *columns: Column) -> Sequence[Column]:
    for column in columns:
        if type(column) is Flawed:
            causes = spread(column.causes, machine.lanes.count)
            for cause in set(np.unique(causes).tolist()) - {0}:
                sites = machine.undefined_stores.setdefault(cause, np.zeros(machine.width, np.intp))
                sites[machine.lanes.ids[causes == cause]] = 1 + machine.run.number_of(site)
    return ()


def _load(builder: Builder, instruction: Instruction) -> None:
    builder.define(instruction.result_id, load(builder, pointer_of(builder, instruction.operands[Load.POINTER])))


def _store(builder: Builder, instruction: Instruction) -> None:
    target, value = instruction.operands[:2]
    store(builder, pointer_of(builder, target), builder.value(value))


def _copy_memory(builder: Builder, instruction: Instruction) -> None:
    target, source = instruction.operands[:2]
    store(builder, pointer_of(builder, target), load(builder, pointer_of(builder, source)))


# Access chains


def _access_chain(builder: Builder, instruction: Instruction) -> None:
    base, *indices = instruction.operands
    pointer = replace(pointer_of(builder, base))
    is_address = pointer.storage_class == _ADDRESSES
    terms = [] if pointer.index == NO_REGISTER else [(pointer.index, pointer.scale, 0)]  # With a stride and a bound.
    if instruction.opcode in _STEPPING_CHAINS:
        if not is_address:
            raise Declined
        terms.append((builder.value(indices.pop(0))[0], pointer_stride(builder.writer, base, pointer.layout), 0))
    for index in indices:
        layout, [register] = pointer.layout, builder.value(index)
        width, known = builder.module.type_of(index).width, builder.known(register)
        limit = min(layout.count or 1 << width, 1 << (width - 1))  # Indices are signed.
        if layout.stride >= _FARTHEST:
            raise Declined
        if pointer.is_buffer_array:
            [pointer.space] = builder.compute(_pick_buffer, [pointer.space, register], 1, EFFECT)
            pointer.is_buffer_array = False
        elif known is not None and known.item() < limit:
            pointer.start += layout.offset_of(known.item())
        else:
            terms.append(
                (register, layout.stride, limit if is_address else min(limit, _FARTHEST // (layout.stride or 1)))
            )
        pointer.layout = layout.child(known.item() if known is not None and layout.type.is_struct else 0)
    if len(terms) > (pointer.index != NO_REGISTER):
        pointer.scale = gcd(*(stride for _, stride, _ in terms)) or 1
        offset = partial(_offset, [(stride // pointer.scale, limit) for _, stride, limit in terms])
        [pointer.index] = builder.compute(offset, [register for register, _, _ in terms], 1)
    builder.pointers[instruction.result_id] = pointer
    if is_address and pointer.start < _FARTHEST:  # It may be stored, compared or cast.
        start = np.array([pointer.start])

        def address(machine: Machine, index: Column) -> list[Column]:
            machine.forbid(causes_of(index) == STRAY)  # What `scalar` says of it depends on the index.
            return [flawed((data_of(index) + start).view(np.uint64), first_causes([index]))]

        builder.define(instruction.result_id, builder.compute(address, [pointer.index], 1))


def _offset(terms: list[tuple[int, int]], machine: Machine, *indices: Column) -> list[Column]:
    """A term with no bound is signed."""
    total, strays = None, None
    for (factor, limit), index in zip(terms, indices, strict=True):
        data = data_of(index)
        if not limit:
            data = data.view(SIGNED[8 * data.itemsize])
        elif int(data.max()) >= limit:
            strays = data >= limit if strays is None else strays | (data >= limit)
        term = data.astype(np.int64, copy=False)
        term = term if factor == 1 else term * factor
        total = term if total is None else total + term
    return [flawed(total, first_causes(indices, None if strays is None else strays * STRAY))]


def _pick_buffer(machine: Machine, numbers: Array, index: Column) -> list[Column]:
    if type(index) is Flawed:
        machine.blame(index.causes != 0)
    machine.forbid(index >= len(numbers))
    return [numbers[index]]


def _array_length(builder: Builder, instruction: Instruction) -> None:
    block, member = instruction.operands
    pointer, dtype = pointer_of(builder, block), dtype_of(builder.module.types.get(instruction.type_id))
    if pointer.index != NO_REGISTER:
        raise Declined
    start, stride = pointer.start + pointer.layout.offsets[member], max(pointer.layout.members[member].stride, 1)

    def length(buffer: Buffer) -> list[Column]:
        return [np.array([max(len(buffer.memory.data) - start, 0) // stride], dtype)]

    builder.define(instruction.result_id, builder.compute(partial(in_each_space, length, Buffer), [pointer.space], 1))


BUILDERS: dict[int, Callable[[Builder, Instruction], None]] = {
    op.LOAD: _load,
    op.STORE: _store,
    op.COPY_MEMORY: _copy_memory,
    op.VARIABLE: declare,
    op.ARRAY_LENGTH: _array_length,
    **dict.fromkeys(PLAIN_CHAINS + _STEPPING_CHAINS, _access_chain),
}

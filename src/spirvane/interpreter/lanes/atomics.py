"""The steps of atomic operations and fences. The lanes that meet at one place take their turns in order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import AtomicIAdd
from spirvane.interpreter.lanes.arrays import ARRAYS, Array
from spirvane.interpreter.lanes.builder import Builder
from spirvane.interpreter.lanes.columns import Column, Flawed, blank, spread, take
from spirvane.interpreter.lanes.computing import on_scalars
from spirvane.interpreter.lanes.graph import EFFECT, NO_REGISTER, Declined
from spirvane.interpreter.lanes.machine import Machine
from spirvane.interpreter.lanes.memory import Buffer, Space
from spirvane.interpreter.lanes.pointers import access_for, in_each_space, pointer_of
from spirvane.interpreter.lanes.runs import Runs
from spirvane.interpreter.lanes.textures import Texels
from spirvane.interpreter.scalar.atomics import IN_HELPER, UPDATES, operands_of, order_of
from spirvane.interpreter.scalar.monitor import ATOMIC_READ, ATOMIC_WRITE, UNCOMMUTING
from spirvane.ir.code import Instruction


class _Atomic:
    def __init__(self, builder: Builder, instruction: Instruction) -> None:
        opcode, pointer = instruction.opcode, pointer_of(builder, instruction.operands[AtomicIAdd.POINTER])
        held = pointer.layout.type
        if not held.is_scalar or pointer.space == NO_REGISTER:
            raise Declined
        builder.node.shared_atomics += pointer.storage_class == StorageClass.WORKGROUP
        self._access, self.inputs = access_for(builder, pointer)
        is_step = opcode in (op.ATOMIC_I_INCREMENT, op.ATOMIC_I_DECREMENT)
        self.inputs += [builder.literal(1, held)] if is_step else builder.values(operands_of(instruction))
        self._space = Texels if pointer.storage_class == StorageClass.IMAGE else Buffer
        self._kind = ATOMIC_READ if opcode == op.ATOMIC_LOAD else ATOMIC_WRITE
        self._order = order_of(builder.module, instruction)
        self._is_used = builder.module.use_count(instruction.result_id) > 0
        self._in_helper = blank(self._access.leaves[0].dtype, builder.cause(IN_HELPER))
        operation = partial(on_scalars, builder, scalar=held, arity=2, cause="an atomic operation")
        # From the old value and the operands to the new; and if possible, from two operands to one that does both.
        self._update: Callable[..., Array] = lambda old, value: value
        self._join: Callable[..., Array] | None = self._update
        if opcode == op.ATOMIC_COMPARE_EXCHANGE:
            is_equal, self._join = operation(op.I_EQUAL), None
            self._update = lambda old, value, expected: ARRAYS.select(is_equal(old, expected), value, old)
        elif opcode in UPDATES:
            self._update = operation(UPDATES[opcode])
            self._join = None if held.is_float else operation(op.I_ADD) if UPDATES[opcode] == op.I_SUB else self._update

    def __call__(self, machine: Machine, *columns: Column) -> Sequence[Column]:
        def in_space(space: Space, *columns: Column) -> Sequence[Column]:
            return space.within_bounds(machine, self._access, partial(self._apply, machine, space), *columns)

        def unless_helper(is_helper: bool, *columns: Column) -> Any:
            if is_helper and self._kind == ATOMIC_READ:
                machine.blame()
            return [self._in_helper] if is_helper else in_each_space(in_space, self._space, machine, *columns)

        space, *rest = columns
        if isinstance(space, Space):
            return machine.by_key(machine.are_helpers(), lambda key, *rest: unless_helper(key, space, *rest), *rest)
        return machine.by_key(machine.are_helpers(), unless_helper, *columns)

    def _apply(self, machine: Machine, space: Space, index: Array, *operands: Column) -> list[Column]:
        [leaf], count = self._access.leaves, machine.lanes.count
        places = spread(space.places(machine, self._access, index, leaf), count)
        if space.journal is not None:
            space.journal.note(machine, self._kind, places, space.size_of(leaf.dtype), self._order)
        found = space.get(machine, places, leaf.dtype)
        for column in (found, *operands):
            if type(column) is Flawed:
                machine.blame(column.causes != 0)
            if leaf.dtype.kind == "f" and self._order != UNCOMMUTING:  # The lesser of two zeros is the earlier.
                machine.forbid(np.signbit(column) & (column == 0))
        if self._kind == ATOMIC_READ:
            return [found]
        low = places.min()
        rising = (places - low).astype(np.uint16) if places.max() - low < 1 << 16 else places  # Those sort quicker.
        rising = rising.argsort(kind="stable")
        places = places[rising]
        runs, first = Runs(places), found[rising]
        values = [spread(take(operand, rising), count) for operand in operands]
        if self._join is None:
            after = runs.fold(self._update, self._update(first, *values), *values)
        else:
            after = spread(self._update(first, runs.scan(self._join, values[0])), count)
        space.save(machine, places[runs.lasts], leaf.dtype)
        space.put(machine, places[runs.lasts], after[runs.lasts], self._access.site)
        if self._is_used:
            found[rising] = runs.shifted(after, first)
        return [found]


def release(machine: Machine) -> Sequence[Column]:
    """A fence also releases what the rest of the workgroup did before its last barrier."""
    groups, is_fencing = machine.seating.groups, np.zeros(len(machine.barrier_times), bool)
    is_fencing[machine.lanes.share(groups)] = True
    times = (machine.barrier_times * is_fencing)[groups]
    machine.fence_times = times if machine.fence_times is None else np.maximum(times, machine.fence_times)
    machine.clock += 1
    machine.fence_times[machine.lanes.ids] = machine.clock
    return ()


def build_release(builder: Builder, instruction: Instruction) -> None:
    if builder.program.is_fenced and instruction in builder.writer.releases:
        builder.effect(release)


def _atomic(builder: Builder, instruction: Instruction) -> None:
    build_release(builder, instruction)
    atomic = _Atomic(builder, instruction)
    builder.define(instruction.result_id, builder.compute(atomic, atomic.inputs, 1, EFFECT))


BUILDERS: dict[int, Callable[[Builder, Instruction], None]] = {
    **dict.fromkeys((*UPDATES, op.ATOMIC_LOAD, op.ATOMIC_STORE, op.ATOMIC_EXCHANGE), _atomic),
    op.ATOMIC_COMPARE_EXCHANGE: _atomic,
    op.MEMORY_BARRIER: build_release,
}

"""The steps at which lanes look at each other: barriers, subgroup operations and derivatives.

Any subgroup operation can be left to the function that `scalar` has for it, one subgroup at a time. The usual ones
also have a quick way, for when their operands are defined.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from spirvane.grammar import op
from spirvane.grammar.enums import GroupOperation, Scope
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import ControlBarrier, GroupNonUniformIAdd
from spirvane.interpreter.lanes.arrays import ARRAYS, Array
from spirvane.interpreter.lanes.atomics import build_release
from spirvane.interpreter.lanes.builder import Builder
from spirvane.interpreter.lanes.columns import Column, Flawed, blank, choose, data_of, spread, take
from spirvane.interpreter.lanes.computing import on_scalars
from spirvane.interpreter.lanes.machine import Machine
from spirvane.interpreter.lanes.neighbours import build_wait, find_lanes, quad_of
from spirvane.interpreter.lanes.runs import Runs
from spirvane.interpreter.scalar import collectives
from spirvane.interpreter.scalar.subgroups import Meeting
from spirvane.ir.code import Instruction
from spirvane.semantics.expressions import GLSL
from spirvane.workload.builtins import lane_mask

# Takes the machine, its subgroups, and the columns of each operand. None leaves it to the general way.
Quick = Callable[..., Sequence[Column] | None]


def _subgroup_operation(builder: Builder, instruction: Instruction) -> None:
    resolve, operands, cause = collectives.subgroup_operation(builder.writer, instruction)
    types = [leaf for operand in operands for leaf in builder.leaves(builder.module.type_of(operand))]
    spans = list(pairwise(accumulate((len(builder.value(operand)) for operand in operands), initial=0)))
    results, missing = builder.leaves(builder.module.types.get(instruction.type_id)), builder.writer.undefined(cause)
    causes, quick = builder.causes, _quick_way(builder, instruction, builder.cause(cause))

    def apply(machine: Machine, *columns: Column) -> Sequence[Column]:
        count, runs = machine.lanes.count, Runs(machine.lanes.share(machine.seating.subgroups))
        if quick is not None and Flawed not in map(type, columns):
            wide = [spread(column, count) for column in columns]
            if (found := quick(machine, runs, *(wide[start:end] for start, end in spans))) is not None:
                return found
        scalars = [causes.scalars(column, of_type, count) for column, of_type in zip(columns, types, strict=True)]
        values = [list(zip(*scalars[start:end], strict=True)) for start, end in spans]
        lanes, rows = machine.lanes.share(machine.seating.lanes).tolist(), []
        for first, last in zip(runs.firsts.tolist(), runs.lasts.tolist(), strict=True):
            brought = {lanes[at]: [value[at] for value in values] for at in range(first, last + 1)}
            answers = resolve(Meeting(brought, machine.grid.subgroup_size, [missing] * len(results)))  # type: ignore[arg-type]
            rows += [answers[lane] for lane in brought]
        return [causes.column([row[at] for row in rows], of_type) for at, of_type in enumerate(results)]

    build_wait(builder)
    builder.define(instruction.result_id, builder.compute(apply, builder.values(operands), len(results)))


def _quick_way(builder: Builder, instruction: Instruction, cause: Array) -> Quick | None:
    opcode, result = instruction.opcode, builder.module.types.get(instruction.type_id)
    if opcode in collectives.SHUFFLES:
        return partial(_shuffle, collectives.SHUFFLES[opcode], cause)
    if opcode in collectives.COMBINATIONS:
        combine = on_scalars(builder, collectives.COMBINATIONS[opcode][0], result.scalar, 2, instruction.info.name)
        identity = builder.causes.column([collectives.identity_of(opcode, result)], result.scalar)
        return partial(_combine, combine, identity, instruction.operands[GroupNonUniformIAdd.OPERATION])
    if opcode == op.GROUP_NON_UNIFORM_BALLOT_BIT_COUNT and result.width == 32:
        return partial(_count_bits, instruction.operands[GroupNonUniformIAdd.OPERATION])
    return _QUICK.get(opcode)


def _shuffle(
    source_of: Callable[..., Array],
    cause: Array,
    machine: Machine,
    runs: Runs,
    value: list[Array],
    *others: list[Array],
) -> list[Column] | None:
    if any(other.itemsize > 4 for [other] in others) or len(others) > 1:
        return None
    lanes, numbers = machine.lanes.share(machine.seating.lanes), [other.astype(np.int64) for [other] in others]
    places, is_here = find_lanes(machine, source_of(lanes, machine.grid.subgroup_size, *numbers))
    return [choose(is_here, take(column, places), blank(column.dtype, cause)) for column in value]


def _combine(
    combine: Any, identity: Array, how: int, machine: Machine, runs: Runs, value: list[Array], *clusters: list[Array]
) -> list[Column] | None:
    if clusters:
        span = clusters[0][0].item(0)
        if not 0 < span <= machine.grid.subgroup_size:
            return None
        runs = Runs(machine.lanes.share(machine.seating.subgroups + machine.seating.lanes // span))
    totals = [runs.fold(combine, each, each) if each.dtype.kind == "f" else runs.scan(combine, each) for each in value]
    if how == GroupOperation.EXCLUSIVE_SCAN:
        return [runs.shifted(total, identity) for total in totals]
    return totals if how == GroupOperation.INCLUSIVE_SCAN else [runs.to_all(total[runs.lasts]) for total in totals]


def _vote(combine: np.ufunc, machine: Machine, runs: Runs, votes: list[Array]) -> list[Column]:
    return [runs.to_all(combine.reduceat(votes[0], runs.firsts))]


def _ballot(machine: Machine, runs: Runs, votes: list[Array]) -> list[Column]:
    lanes = machine.lanes.share(machine.seating.lanes)
    bits, words = votes[0].astype(np.uint32) << (lanes & 31).astype(np.uint32), [ARRAYS.integer(0, 32)] * 4
    for word in range((machine.grid.subgroup_size + 31) // 32):
        [words[word]] = _vote(np.bitwise_or, machine, runs, [bits * (lanes >> 5 == word)])
    return words


def _count_bits(how: int, machine: Machine, runs: Runs, words: list[Array]) -> list[Column]:
    lanes, size = machine.lanes.share(machine.seating.lanes), machine.grid.subgroup_size
    end = {GroupOperation.INCLUSIVE_SCAN: lanes + 1, GroupOperation.EXCLUSIVE_SCAN: lanes}.get(how, size)
    kept = [
        (word & mask).astype(np.uint32)
        for word, mask in zip(words[: (size + 31) // 32], lane_mask(0, end), strict=False)
    ]
    return [sum(ARRAYS.count_ones(word, 32) for word in kept)]


_QUICK: dict[int, Quick] = {
    op.GROUP_NON_UNIFORM_ELECT: lambda machine, runs: [runs.ranks == 0],
    op.GROUP_NON_UNIFORM_ALL: partial(_vote, np.logical_and),
    op.GROUP_NON_UNIFORM_ANY: partial(_vote, np.logical_or),
    op.GROUP_NON_UNIFORM_BALLOT: _ballot,
    op.GROUP_NON_UNIFORM_BROADCAST_FIRST: lambda _, runs, value: [runs.to_all(each[runs.firsts]) for each in value],
}


def _derivative(builder: Builder, instruction: Instruction) -> None:
    axes, is_coarse = collectives.DERIVATIVES[instruction.opcode]
    scalar, cause = builder.module.types.get(instruction.type_id).scalar, builder.cause(collectives.PART_OF_QUAD)
    operation = partial(on_scalars, builder, scalar=scalar, cause=instruction.info.name)
    subtract, add = operation(op.F_SUB, arity=2), operation(op.F_ADD, arity=2)
    absolute = operation(GLSL + Glsl.F_ABS, arity=1)

    def apply(machine: Machine, column: Column) -> list[Column]:
        first, is_whole = quad_of(machine)
        corner = 0 if is_coarse else machine.lanes.share(machine.seating.lanes) & 3
        slopes = [subtract(take(column, first + (corner | at)), take(column, first + (corner & ~at))) for at in axes]
        found = slopes[0] if len(axes) == 1 else add(*map(absolute, slopes))
        return [choose(is_whole, found, blank(data_of(found).dtype, cause))]

    build_wait(builder)
    value = builder.values(instruction.operands)
    builder.define(instruction.result_id, [builder.emit(apply, [register], 1)[0] for register in value])


def _pass_barrier(spans_group: bool, machine: Machine) -> Sequence[Column]:
    lanes, seating = machine.lanes, machine.seating
    if lanes.count < machine.width:
        runs = Runs(lanes.share(seating.groups if spans_group else seating.subgroups))
        sizes = machine.grid.group_size if spans_group else seating.subgroup_sizes[lanes.ids[runs.firsts]]
        is_partial = runs.to_all(runs.lengths != sizes)
        if spans_group:
            machine.forbid(is_partial)
            machine.has_parted = True
        elif is_partial.any():
            machine.has_strayed = True
            return ()  # It is taken to order nothing, so `scalar` decides about any accesses that rely on it.
    machine.has_subgroup_barriers |= not spans_group
    for watcher in machine.watchers:
        watcher.pass_barrier(machine, spans_group)
    if spans_group:
        machine.clock += 1
        machine.barriers += 1
        machine.barrier_times[lanes.ids[:: machine.grid.group_size] // machine.grid.group_size] = machine.clock
        for table in machine.tables:
            table.tidy()
    return ()


def _barrier(builder: Builder, instruction: Instruction) -> None:
    scope = builder.known(builder.value(instruction.operands[ControlBarrier.EXECUTION])[0])
    if builder.program.has_atomics:  # It gets a node of its own, so that the code on each side can be run in turns.
        builder.split().waits = True
    builder.effect(partial(_pass_barrier, scope is None or scope.item() != Scope.SUBGROUP))
    if builder.program.has_atomics:
        builder.split()
    build_release(builder, instruction)


BUILDERS: dict[int, Callable[[Builder, Instruction], None]] = {
    **dict.fromkeys(collectives.SUBGROUP_OPERATIONS, _subgroup_operation),
    **dict.fromkeys(collectives.DERIVATIVES, _derivative),
    op.CONTROL_BARRIER: _barrier,
}

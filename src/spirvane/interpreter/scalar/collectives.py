"""Write the instructions at which invocations wait for each other: barriers, subgroup operations, derivatives."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from spirvane.grammar import op
from spirvane.grammar.enums import GroupOperation, Scope
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import ControlBarrier, GroupNonUniformIAdd
from spirvane.interpreter.scalar import subgroups
from spirvane.interpreter.scalar.atomics import is_release, write_release
from spirvane.interpreter.scalar.subgroups import Meeting, Results
from spirvane.interpreter.scalar.writer import Writer
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.semantics.expressions import GLSL
from spirvane.semantics.operations import Operation, bind_operation
from spirvane.semantics.values import Scalar, Undefined, Value, from_number

Resolver = Callable[[Meeting], Results]
PART_OF_QUAD = "a derivative that only part of the quad computes"


@dataclass
class Collective:
    """An invocation waits by yielding (position, collective, operands), and is sent its result."""

    site: Instruction
    resolve: Resolver | None  # None for a barrier.
    missing: list[Undefined]
    spans_workgroup: bool = False


def _ballot_reader(read: Callable[..., Any]) -> Resolver:
    return partial(subgroups.read_ballot, read)


# The lane to read, from a lane, the subgroup's size and the other operands. Any of them may be an array.
SHUFFLES: dict[int, Callable[..., Any]] = {
    op.GROUP_NON_UNIFORM_BROADCAST: lambda lane, size, source: source,
    op.GROUP_NON_UNIFORM_SHUFFLE: lambda lane, size, source: source,
    op.GROUP_NON_UNIFORM_SHUFFLE_XOR: lambda lane, size, mask: lane ^ mask,
    op.GROUP_NON_UNIFORM_SHUFFLE_UP: lambda lane, size, delta: lane - delta,
    op.GROUP_NON_UNIFORM_SHUFFLE_DOWN: lambda lane, size, delta: lane + delta,
    op.GROUP_NON_UNIFORM_ROTATE_KHR: subgroups.rotated,
    op.GROUP_NON_UNIFORM_QUAD_BROADCAST: lambda lane, size, index: (lane & ~3 | index) + size * (index > 3),
    op.GROUP_NON_UNIFORM_QUAD_SWAP: lambda lane, size, direction: lane ^ (direction + 1),
}
_SCOPED: dict[int, Resolver] = {
    **{opcode: partial(subgroups.shuffle, source_of) for opcode, source_of in SHUFFLES.items()},
    op.GROUP_NON_UNIFORM_ELECT: subgroups.elect,
    op.GROUP_NON_UNIFORM_ALL: partial(subgroups.vote, all, 0),
    op.GROUP_NON_UNIFORM_ANY: partial(subgroups.vote, any, 0),
    op.GROUP_NON_UNIFORM_ALL_EQUAL: subgroups.all_equal,
    op.GROUP_NON_UNIFORM_BROADCAST_FIRST: subgroups.broadcast_first,
    op.GROUP_NON_UNIFORM_BALLOT: subgroups.ballot,
    op.GROUP_NON_UNIFORM_INVERSE_BALLOT: _ballot_reader(lambda bits, lane, size: bool(bits >> lane & 1)),
    op.GROUP_NON_UNIFORM_BALLOT_BIT_EXTRACT: _ballot_reader(
        lambda bits, lane, size, index: bool(bits >> index & 1) if index < size else None
    ),
    op.GROUP_NON_UNIFORM_BALLOT_FIND_LSB: _ballot_reader(
        lambda bits, lane, size: (bits & -bits).bit_length() - 1 if bits else None
    ),
    op.GROUP_NON_UNIFORM_BALLOT_FIND_MSB: _ballot_reader(
        lambda bits, lane, size: bits.bit_length() - 1 if bits else None
    ),
}
_UNSCOPED: dict[int, Resolver] = {
    op.SUBGROUP_BALLOT_KHR: subgroups.ballot,
    op.SUBGROUP_FIRST_INVOCATION_KHR: subgroups.broadcast_first,
    op.SUBGROUP_ALL_KHR: _SCOPED[op.GROUP_NON_UNIFORM_ALL],
    op.SUBGROUP_ANY_KHR: _SCOPED[op.GROUP_NON_UNIFORM_ANY],
    op.SUBGROUP_ALL_EQUAL_KHR: subgroups.all_equal,
    op.SUBGROUP_READ_INVOCATION_KHR: _SCOPED[op.GROUP_NON_UNIFORM_SHUFFLE],
    op.GROUP_NON_UNIFORM_QUAD_ALL_KHR: partial(subgroups.vote, all, 4),
    op.GROUP_NON_UNIFORM_QUAD_ANY_KHR: partial(subgroups.vote, any, 4),
}
# The operation that joins two lanes, and its identity for a width.
COMBINATIONS: dict[int, tuple[int, Callable[[int], float]]] = {
    op.GROUP_NON_UNIFORM_I_ADD: (op.I_ADD, lambda width: 0),
    op.GROUP_NON_UNIFORM_F_ADD: (op.F_ADD, lambda width: 0),
    op.GROUP_NON_UNIFORM_I_MUL: (op.I_MUL, lambda width: 1),
    op.GROUP_NON_UNIFORM_F_MUL: (op.F_MUL, lambda width: 1),
    op.GROUP_NON_UNIFORM_S_MIN: (GLSL + Glsl.S_MIN, lambda width: (1 << (width - 1)) - 1),
    op.GROUP_NON_UNIFORM_U_MIN: (GLSL + Glsl.U_MIN, lambda width: -1),
    op.GROUP_NON_UNIFORM_F_MIN: (GLSL + Glsl.N_MIN, lambda width: math.inf),
    op.GROUP_NON_UNIFORM_S_MAX: (GLSL + Glsl.S_MAX, lambda width: 1 << (width - 1)),
    op.GROUP_NON_UNIFORM_U_MAX: (GLSL + Glsl.U_MAX, lambda width: 0),
    op.GROUP_NON_UNIFORM_F_MAX: (GLSL + Glsl.N_MAX, lambda width: -math.inf),
    op.GROUP_NON_UNIFORM_BITWISE_AND: (op.BITWISE_AND, lambda width: -1),
    op.GROUP_NON_UNIFORM_BITWISE_OR: (op.BITWISE_OR, lambda width: 0),
    op.GROUP_NON_UNIFORM_BITWISE_XOR: (op.BITWISE_XOR, lambda width: 0),
    op.GROUP_NON_UNIFORM_LOGICAL_AND: (op.LOGICAL_AND, lambda width: 1),
    op.GROUP_NON_UNIFORM_LOGICAL_OR: (op.LOGICAL_OR, lambda width: 0),
    op.GROUP_NON_UNIFORM_LOGICAL_XOR: (op.LOGICAL_NOT_EQUAL, lambda width: 0),
}
# The bits of a lane's number that it differences along (1 is x and 2 is y), and whether it is coarse.
DERIVATIVES = {
    op.DPDX: ((1,), False), op.DPDY: ((2,), False), op.FWIDTH: ((1, 2), False),
    op.DPDX_FINE: ((1,), False), op.DPDY_FINE: ((2,), False), op.FWIDTH_FINE: ((1, 2), False),
    op.DPDX_COARSE: ((1,), True), op.DPDY_COARSE: ((2,), True), op.FWIDTH_COARSE: ((1, 2), True),
}  # fmt: skip


def wait(writer: Writer, resolve: Resolver, operands: list[int], missing: list[Undefined]) -> str:
    """An expression that waits for the subgroup, and gives this lane's result."""
    collective = writer.constant(Collective(writer.site, resolve, missing))
    return f"(yield {writer.position}, {collective}, {writer.wholes(operands)})"


def _define(writer: Writer, resolve: Resolver, operands: list[int], cause: str) -> None:
    missing = [writer.undefined(cause)] * writer.size(writer.module.types.get(writer.site.type_id))
    writer.define(writer.site.result_id, wait(writer, resolve, operands, missing))


def operation_on(writer: Writer, key: int, arity: int) -> Operation:
    result = writer.module.types.get(writer.site.type_id)
    operation = bind_operation(key, [result], [result] * arity, writer.undefined(writer.site.info.name))
    if operation is None:
        raise writer.refusal()
    return operation


def identity_of(opcode: int, result: Type) -> Scalar:
    return from_number(COMBINATIONS[opcode][1](result.width), result.scalar)


def subgroup_operation(writer: Writer, instruction: Instruction) -> tuple[Resolver, list[int], str]:
    """With the ids of the values that each lane brings, and why a result may be missing."""
    opcode, operands = instruction.opcode, instruction.ids()
    if opcode not in _UNSCOPED and writer.atom(operands.pop(0)) != str(Scope.SUBGROUP):
        raise writer.refusal("a group operation whose scope is not Subgroup")
    resolve = _SCOPED.get(opcode) or _UNSCOPED.get(opcode)
    if resolve is None:
        how = instruction.operands[GroupNonUniformIAdd.OPERATION]
        if how > GroupOperation.CLUSTERED_REDUCE:
            raise writer.refusal("a partitioned group operation")
        if opcode == op.GROUP_NON_UNIFORM_BALLOT_BIT_COUNT:
            resolve = _ballot_reader(partial(subgroups.count_bits, how))
        else:
            result = writer.module.types.get(instruction.type_id)
            start = [identity_of(opcode, result)] * result.lanes
            resolve = partial(subgroups.combine, operation_on(writer, COMBINATIONS[opcode][0], 2), start, how)
    return resolve, operands, f"{instruction.info.name} on a lane that is not active"


def _subgroup_operation(writer: Writer, instruction: Instruction) -> None:
    _define(writer, *subgroup_operation(writer, instruction))


def _derivative(writer: Writer, instruction: Instruction) -> None:
    axes, is_coarse = DERIVATIVES[instruction.opcode]
    subtract, add = operation_on(writer, op.F_SUB, 2), operation_on(writer, op.F_ADD, 2)
    absolute = operation_on(writer, GLSL + Glsl.F_ABS, 1)

    def at_lane(meeting: Meeting, lane: int) -> Value:
        quad, corner = subgroups.quad(meeting, lane), 0 if is_coarse else lane & 3
        if quad is None:
            return meeting.missing
        slopes = [subtract.apply([quad[corner | axis], quad[corner & ~axis]]) for axis in axes]
        return slopes[0] if len(axes) == 1 else add.apply([absolute.apply([slope]) for slope in slopes])

    def resolve(meeting: Meeting) -> Results:
        return {lane: at_lane(meeting, lane) for lane in meeting.operands}

    _define(writer, resolve, instruction.operands, PART_OF_QUAD)


def _barrier(writer: Writer, instruction: Instruction) -> None:
    execution, memory = (writer.atom(scope) for scope in instruction.operands[:2])
    barrier = Collective(instruction, None, [], execution != str(Scope.SUBGROUP))
    writer.line(f"yield {writer.position}, {writer.constant(barrier)}, None")
    semantics = instruction.operands[ControlBarrier.SEMANTICS]
    if memory not in (str(Scope.WORKGROUP), str(Scope.SUBGROUP)) and is_release(writer, semantics):
        write_release(writer, instruction)


SUBGROUP_OPERATIONS = (*_SCOPED, *_UNSCOPED, *COMBINATIONS, op.GROUP_NON_UNIFORM_BALLOT_BIT_COUNT)
WRITERS: dict[int, Callable[[Writer, Instruction], None]] = {
    **dict.fromkeys(SUBGROUP_OPERATIONS, _subgroup_operation),
    **dict.fromkeys(DERIVATIVES, _derivative),
    op.CONTROL_BARRIER: _barrier,
}

"""Write the functions that a whole workgroup or subgroup calls together.

Each member leaves its operands, waits at a barrier, and takes its result. The first to go on works out all of them.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from spirvane.grammar import op
from spirvane.grammar.enums import GroupOperation, Scope, StorageClass
from spirvane.grammar.operands import GroupIAdd
from spirvane.interpreter.kernels.writer import KernelWriter
from spirvane.interpreter.scalar import subgroups
from spirvane.interpreter.scalar.collectives import COMBINATIONS, Collective, Resolver, identity_of, operation_on
from spirvane.interpreter.scalar.memory import bad_access
from spirvane.interpreter.scalar.subgroups import Meeting, Results
from spirvane.ir.code import Instruction
from spirvane.semantics.operations import first_undefined
from spirvane.semantics.values import Scalar, Undefined, Value

_NON_UNIFORM = {
    op.GROUP_I_ADD: op.GROUP_NON_UNIFORM_I_ADD, op.GROUP_F_ADD: op.GROUP_NON_UNIFORM_F_ADD,
    op.GROUP_S_MIN: op.GROUP_NON_UNIFORM_S_MIN, op.GROUP_S_MAX: op.GROUP_NON_UNIFORM_S_MAX,
    op.GROUP_U_MIN: op.GROUP_NON_UNIFORM_U_MIN, op.GROUP_U_MAX: op.GROUP_NON_UNIFORM_U_MAX,
    op.GROUP_F_MIN: op.GROUP_NON_UNIFORM_F_MIN, op.GROUP_F_MAX: op.GROUP_NON_UNIFORM_F_MAX,
}  # fmt: skip


def _wait(writer: KernelWriter, instruction: Instruction) -> bool:
    """Returns whether that is for the whole workgroup."""
    spans_workgroup = writer.atom(instruction.operands[GroupIAdd.EXECUTION]) != str(Scope.SUBGROUP)
    writer.line(f"yield {writer.position}, {writer.constant(Collective(instruction, None, [], spans_workgroup))}, None")
    return spans_workgroup


def _meet(writer: KernelWriter, instruction: Instruction, resolve: Resolver, values: list[int]) -> None:
    monitor, size = writer.monitor, writer.size(writer.module.types.get(instruction.type_id))
    missing = [writer.undefined(f"{instruction.info.name} on a work-item that is not there")] * size
    left: dict[int, list[Value]] = {}
    results: dict[int, Value] = {}

    def leave(operands: list[Value]) -> None:
        left[monitor.current.stamp.number] = operands

    def take() -> Value:
        if (number := monitor.current.stamp.number) not in results:
            members = sorted(left)
            found = resolve(Meeting({rank: left.pop(each) for rank, each in enumerate(members)}, len(members), missing))
            results.update({members[rank]: value for rank, value in found.items()})
        return results.pop(number, missing)

    writer.leftovers += [left, results]
    writer.line(writer.call(leave, values))
    _wait(writer, instruction)
    writer.define(instruction.result_id, f"{writer.constant(take)}()")


def _combine(writer: KernelWriter, instruction: Instruction) -> None:
    alike, result = _NON_UNIFORM[instruction.opcode], writer.module.types.get(instruction.type_id)
    how = instruction.operands[GroupIAdd.OPERATION]
    if how > GroupOperation.EXCLUSIVE_SCAN:
        raise writer.refusal("a clustered or partitioned group operation")
    operation, start = operation_on(writer, COMBINATIONS[alike][0], 2), [identity_of(alike, result)] * result.lanes
    _meet(writer, instruction, partial(subgroups.combine, operation, start, how), instruction.ids()[1:])


def _vote(writer: KernelWriter, instruction: Instruction) -> None:
    decide = all if instruction.opcode == op.GROUP_ALL else any
    _meet(writer, instruction, partial(subgroups.vote, decide, 0), instruction.ids()[1:])


def _broadcast(writer: KernelWriter, instruction: Instruction) -> None:
    def resolve(meeting: Meeting) -> Results:
        source, rank = meeting.operands[min(meeting.operands)][1], 0
        if first_undefined(source) is not None:
            return {}
        for at, size in reversed(list(zip(source, writer.namespace["local_size"], strict=False))):
            rank = rank * size + at
        return dict.fromkeys(meeting.operands, meeting.operands[rank][0]) if rank in meeting.operands else {}

    _meet(writer, instruction, resolve, instruction.ids()[1:])


def _copy(writer: KernelWriter, instruction: Instruction) -> None:
    """One member does it all. The stride is on the side of global memory."""
    _, destination, origin, count, stride, event = instruction.operands
    target, source = writer.pointer(destination), writer.pointer(origin)
    size, is_gathering = target.layout.reserved, target.storage_class == StorageClass.WORKGROUP

    def copy(there: Any, here: Any, amount: Scalar, step: Scalar) -> None:
        if isinstance(unknown := first_undefined([there[1], here[1], amount, step]), Undefined):
            bad_access(writer.monitor, instruction, unknown, 0)
            return
        writes, reads = (size, size * step) if is_gathering else (size * step, size)
        for index in range(min(amount, max(len(there[0].data), len(here[0].data)) + 1)):
            there[0].copy(there[1] + index * writes, here[0], here[1] + index * reads, size, instruction)

    def resolve(meeting: Meeting) -> Results:
        return {rank: [rank == 0] for rank in meeting.operands}

    _meet(writer, instruction, resolve, [])
    arguments = f"{target.address}, {source.address}, {writer.atom(count)}, {writer.atom(stride)}"
    writer.line(f"if {writer.atom(instruction.result_id)}: {writer.constant(copy)}({arguments})")
    writer.alias(instruction.result_id, writer.atoms(event))


WRITERS: dict[int, Callable[[KernelWriter, Instruction], Any]] = {
    **dict.fromkeys(_NON_UNIFORM, _combine),
    **dict.fromkeys((op.GROUP_ALL, op.GROUP_ANY), _vote),
    op.GROUP_BROADCAST: _broadcast,
    op.GROUP_ASYNC_COPY: _copy,
    op.GROUP_WAIT_EVENTS: _wait,
}

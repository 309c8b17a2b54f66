"""Write atomic operations and fences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from spirvane.grammar import op
from spirvane.grammar.enums import MemorySemantics, StorageClass
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import AtomicCompareExchange, AtomicIAdd
from spirvane.interpreter.scalar.memory import Access
from spirvane.interpreter.scalar.monitor import ATOMIC_READ, ATOMIC_WRITE, UNCOMMUTING
from spirvane.interpreter.scalar.pointers import access_for, viewed_as
from spirvane.interpreter.scalar.writer import Writer
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.semantics.expressions import GLSL
from spirvane.semantics.operations import bind_operation, select
from spirvane.semantics.values import Value

UPDATES = {
    op.ATOMIC_I_INCREMENT: op.I_ADD,
    op.ATOMIC_I_DECREMENT: op.I_SUB,
    op.ATOMIC_I_ADD: op.I_ADD,
    op.ATOMIC_I_SUB: op.I_SUB,
    op.ATOMIC_S_MIN: GLSL + Glsl.S_MIN,
    op.ATOMIC_U_MIN: GLSL + Glsl.U_MIN,
    op.ATOMIC_S_MAX: GLSL + Glsl.S_MAX,
    op.ATOMIC_U_MAX: GLSL + Glsl.U_MAX,
    op.ATOMIC_AND: op.BITWISE_AND,
    op.ATOMIC_OR: op.BITWISE_OR,
    op.ATOMIC_XOR: op.BITWISE_XOR,
    op.ATOMIC_F_ADD_EXT: op.F_ADD,
    op.ATOMIC_F_MIN_EXT: GLSL + Glsl.N_MIN,
    op.ATOMIC_F_MAX_EXT: GLSL + Glsl.N_MAX,
}
IN_HELPER = "an atomic operation in a helper invocation"
_CONDITIONAL = (op.ATOMIC_COMPARE_EXCHANGE, op.ATOMIC_COMPARE_EXCHANGE_WEAK)
_RELEASES = MemorySemantics.RELEASE | MemorySemantics.ACQUIRE_RELEASE | MemorySemantics.SEQUENTIALLY_CONSISTENT


def is_release(writer: Writer, semantics: int) -> bool:
    atom = writer.atom(semantics)
    return not atom.isdecimal() or bool(int(atom) & _RELEASES)


def order_of(module: Module, atomic: Instruction) -> int:
    """Integer updates of one kind give the same total in any order, as long as nobody looks on the way."""
    if atomic.opcode == op.ATOMIC_LOAD:
        return op.ATOMIC_LOAD
    if module.use_count(atomic.result_id) or atomic.opcode == op.ATOMIC_F_ADD_EXT:
        return UNCOMMUTING
    update = UPDATES.get(atomic.opcode, UNCOMMUTING)
    return op.I_ADD if update == op.I_SUB else update


def operands_of(atomic: Instruction) -> list[int]:
    """The values that it combines with the old one."""
    is_conditional = atomic.opcode in _CONDITIONAL
    return atomic.operands[AtomicCompareExchange.VALUE if is_conditional else AtomicIAdd.VALUE :]


def _update(writer: Writer, opcode: int, held: Type) -> Callable[[list[Value]], Value]:
    """From the old value and the operands to the new value."""
    is_conditional = opcode in _CONDITIONAL
    if opcode not in UPDATES and not is_conditional:
        return lambda values: values[-1]
    key = op.I_EQUAL if is_conditional else UPDATES[opcode]
    operation = bind_operation(key, [held], [held, held], writer.undefined("an atomic operation"))
    if operation is None:
        raise writer.refusal()
    if is_conditional:
        return lambda values: select([operation.apply([values[0], values[2]]), values[1], values[0]])
    return operation.apply


def _atomic(writer: Writer, instruction: Instruction) -> None:
    module, monitor, opcode = writer.module, writer.monitor, instruction.opcode
    values = operands_of(instruction)
    held = module.type_of(instruction.result_id or values[0])
    pointer = viewed_as(writer, instruction.operands[AtomicIAdd.POINTER], held)
    if pointer.storage_class not in (*writer.in_bytes, StorageClass.IMAGE):
        raise writer.refusal("an atomic operation on an invocation's own memory")
    read = Access(instruction, ATOMIC_READ, pointer.layout)
    write = None if opcode == op.ATOMIC_LOAD else access_for(writer, pointer, ATOMIC_WRITE)
    update = _update(writer, opcode, held)
    order = order_of(writer.module, instruction)
    in_helper = [writer.undefined(IN_HELPER)] * held.lanes

    def run(memory: Any, offset: Any, operands: list[Value]) -> Value:
        if monitor.current.is_helper and write is not None:
            return in_helper
        monitor.acquire()
        if memory.history is not None and isinstance(offset, int):
            memory.history.note_order(offset, order)
        old: Value = memory.load(offset, read)
        if write is not None:
            memory.store(offset, write, update([old, *operands]))
        return old

    if is_release(writer, instruction.operands[AtomicIAdd.SEMANTICS]):
        write_release(writer, instruction)
    is_step = opcode in (op.ATOMIC_I_INCREMENT, op.ATOMIC_I_DECREMENT)
    operands = "[[1]]" if is_step else writer.wholes(values)
    call = f"{writer.constant(run)}({pointer.memory}, {pointer.offset}, {operands})"
    writer.line(f"{writer.target(instruction.result_id)} = {call}" if instruction.result_id else call)


def write_release(writer: Writer, instruction: Instruction) -> None:
    writer.releases.add(instruction)
    writer.line("monitor.release()")


WRITERS: dict[int, Callable[[Writer, Instruction], None]] = {
    **dict.fromkeys((*UPDATES, op.ATOMIC_LOAD, op.ATOMIC_STORE, op.ATOMIC_EXCHANGE), _atomic),
    **dict.fromkeys(_CONDITIONAL, _atomic),
    op.MEMORY_BARRIER: write_release,
}

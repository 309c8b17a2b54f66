"""Write the instructions that make, cast, follow and compare a kernel's pointers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from spirvane.analysis.variables import initializer_of, stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import MemorySemantics, StorageClass
from spirvane.grammar.operands import AccessChain, Bitcast, Load
from spirvane.interpreter.kernels.writer import KernelWriter
from spirvane.interpreter.scalar import computing, pointers
from spirvane.interpreter.scalar.memory import Access, Memory
from spirvane.interpreter.scalar.monitor import READ, WRITE
from spirvane.interpreter.scalar.writer import Pointer, listed
from spirvane.ir.code import Instruction
from spirvane.ir.constants import to_signed
from spirvane.semantics.operations import first_undefined
from spirvane.semantics.values import Scalar, Undefined, Value, join_bits, split_bits

_ELEMENT_CHAINS = (op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN)
_SEMANTICS = {
    StorageClass.WORKGROUP: MemorySemantics.WORKGROUP_MEMORY,
    StorageClass.CROSS_WORKGROUP: MemorySemantics.CROSS_WORKGROUP_MEMORY,
}


def _converted(writer: KernelWriter, access: Access, convert: Callable[[Any], Any], scalars: str) -> str:
    """Memory holds each pointer as a number."""
    marks = [leaf.is_pointer for _, _, leaf in access.leaves]

    def apply(values: Value) -> list[Scalar]:
        return [convert(each) if is_pointer else each for each, is_pointer in zip(values, marks, strict=True)]

    return f"{writer.constant(apply)}({scalars})" if any(marks) else scalars


def load(writer: KernelWriter, pointer: Pointer, target: str) -> None:
    if pointer.names:
        pointers.load(writer, pointer, target)
        return
    writer.size(pointer.layout.type)
    access = Access(writer.site, READ, pointer.layout, writer.pointer_bytes)
    loaded = f"{pointer.memory}.load({pointer.offset}, {writer.constant(access)})"
    writer.line(f"{target} = {_converted(writer, access, writer.addresses.pointer, loaded)}")


def store(writer: KernelWriter, pointer: Pointer, scalars: str) -> None:
    if pointer.names:
        pointers.store(writer, pointer, scalars)
        return
    access = Access(writer.site, WRITE, pointer.layout, writer.pointer_bytes)
    scalars = _converted(writer, access, writer.addresses.number, scalars)
    writer.line(f"{pointer.memory}.store({pointer.offset}, {writer.constant(access)}, {scalars})")


def _variable(writer: KernelWriter, variable: Instruction) -> None:
    result, held, monitor = variable.result_id, stored_type(writer.module, variable), writer.monitor
    if pointers.fits_in_locals(writer, variable):
        pointers.write_variable(writer, variable)
        return
    layout, blank = writer.specialization.natural.of(held), writer.undefined(f"the uninitialized variable %{result}")

    def make() -> Memory:
        memory = Memory(monitor, f"the variable %{result}", bytes(layout.reserved), False)
        memory.forget(blank)
        return memory

    writer.line(f"m{result} = {writer.constant(make)}()")
    pointer = writer.pointers[result] = Pointer(f"m{result}", "0", layout, StorageClass.FUNCTION, result)
    if initializer := initializer_of(variable):
        store(writer, pointer, writer.whole(initializer))


def _load(writer: KernelWriter, instruction: Instruction) -> None:
    pointer = pointers.viewed_as(
        writer, instruction.operands[Load.POINTER], writer.module.types.get(instruction.type_id)
    )
    load(writer, pointer, writer.target(instruction.result_id))


def _store(writer: KernelWriter, instruction: Instruction) -> None:
    target, value = instruction.operands[:2]
    store(writer, pointers.viewed_as(writer, target, writer.module.type_of(value)), writer.whole(value))


def _copy_memory(writer: KernelWriter, instruction: Instruction) -> None:
    target, source = map(writer.pointer, instruction.operands[:2])
    is_sized = instruction.opcode == op.COPY_MEMORY_SIZED
    size = writer.atom(instruction.ids()[2]) if is_sized else str(target.layout.reserved)
    writer.line(f"{target.memory}.copy({target.offset}, *{source.address}, {size}, {writer.constant(instruction)})")


def stepped(writer: KernelWriter, base: Pointer, steps: list[tuple[int, int]], constant: int, name: str) -> Pointer:
    """By each index times its stride. As in C, a pointer may stray until it is followed."""
    terms, atoms = [], []
    for index, stride in steps:
        atom, width = writer.atom(index), writer.module.type_of(index).width
        if atom.isdecimal():
            constant += to_signed(int(atom), width) * stride
        else:
            terms.append(f"(({atom} ^ {1 << (width - 1)}) - {1 << (width - 1)}) * {stride}")
            atoms.append(atom)
    if not terms and not constant:
        return replace(base)
    blamed = f"{writer.constant(first_undefined)}({listed([base.offset, *atoms])})"
    writer.attempt(f"{name} = {' + '.join([base.offset, *terms, str(constant)])}", f"{name} = {blamed}")
    return replace(base, offset=name)


def _access_chain(writer: KernelWriter, instruction: Instruction) -> None:
    base, indices = writer.pointer(instruction.operands[AccessChain.BASE]), instruction.operands[AccessChain.INDEXES :]
    if base.names:
        pointers.WRITERS[instruction.opcode](writer, instruction)
        return
    layout, constant = base.layout, 0
    steps = [(indices.pop(0), layout.reserved)] if instruction.opcode in _ELEMENT_CHAINS else []
    for index in indices:
        member = int(writer.atom(index)) if layout.type.is_struct else 0
        steps += [] if layout.type.is_struct else [(index, layout.stride)]
        constant, layout = constant + layout.offset_of(member), layout.child(member)
    pointer = stepped(writer, base, steps, constant, f"o{instruction.result_id}")
    writer.pointers[instruction.result_id] = replace(pointer, layout=layout)


def _cast(writer: KernelWriter, instruction: Instruction) -> None:
    value, result = instruction.operands[Bitcast.OPERAND], instruction.result_id
    source, target = writer.module.type_of(value), writer.module.type_of(result)
    addresses, width = writer.addresses, 8 * writer.pointer_bytes

    def apply(operands: list[Value]) -> list[Scalar]:
        parts = list(map(addresses.number, operands[0]))
        if (unknown := first_undefined(parts)) is not None:
            return [unknown] * target.lanes
        bits = join_bits(parts, source.width or width)
        return [addresses.pointer(bits)] if target.is_pointer else split_bits(bits, target.width, target.lanes)

    if source.is_pointer and target.is_pointer:
        writer.alias(result, writer.atoms(value))
    elif not source.is_pointer and not target.is_pointer:
        computing.WRITERS[op.BITCAST](writer, instruction)
    elif source.scalar.is_float or target.scalar.is_float:
        raise writer.refusal("a cast between a pointer and floats")
    else:
        writer.define(result, writer.call(apply, [value]))


def _ask_space(writer: KernelWriter, instruction: Instruction) -> None:
    """Of a generic pointer."""
    wanted = writer.module.types.get(instruction.type_id).storage_class

    def apply(operands: list[Value]) -> list[Scalar]:
        pointer = operands[0][0]
        if not isinstance(pointer, tuple):
            return [pointer]
        space = writer.spaces.get(pointer[0], StorageClass.FUNCTION)
        if instruction.opcode == op.GENERIC_PTR_MEM_SEMANTICS:
            return [_SEMANTICS.get(space, 0)]
        return [pointer if space == wanted else 0]

    writer.define(instruction.result_id, writer.call(apply, instruction.ids()))


def _compare(writer: KernelWriter, instruction: Instruction) -> None:
    stride = writer.specialization.natural.of(writer.module.type_of(instruction.ids()[0]).element).reserved or 1
    mask = (1 << writer.module.types.get(instruction.type_id).width) - 1

    def apply(operands: list[Value]) -> list[Scalar]:
        one, other = (writer.addresses.number(each[0]) for each in operands)
        if isinstance(unknown := first_undefined([one, other]), Undefined):
            return [unknown]
        if instruction.opcode == op.PTR_DIFF:
            return [(one - other) // stride & mask]
        return [(one == other) == (instruction.opcode == op.PTR_EQUAL)]

    writer.define(instruction.result_id, writer.call(apply, instruction.operands))


def _size_of(writer: KernelWriter, instruction: Instruction) -> None:
    pointee = writer.module.type_of(instruction.ids()[0]).element
    writer.alias(instruction.result_id, [str(writer.specialization.natural.of(pointee).reserved)])


WRITERS: dict[int, Callable[[KernelWriter, Instruction], None]] = {
    op.VARIABLE: _variable,
    op.LOAD: _load,
    op.STORE: _store,
    op.SIZE_OF: _size_of,
    **dict.fromkeys((op.COPY_MEMORY, op.COPY_MEMORY_SIZED), _copy_memory),
    **dict.fromkeys(pointers.PLAIN_CHAINS + _ELEMENT_CHAINS, _access_chain),
    **dict.fromkeys((op.BITCAST, op.CONVERT_PTR_TO_U, op.CONVERT_U_TO_PTR), _cast),
    **dict.fromkeys((op.PTR_CAST_TO_GENERIC, op.GENERIC_CAST_TO_PTR), _cast),
    **dict.fromkeys((op.GENERIC_CAST_TO_PTR_EXPLICIT, op.GENERIC_PTR_MEM_SEMANTICS), _ask_space),
    **dict.fromkeys((op.PTR_EQUAL, op.PTR_NOT_EQUAL, op.PTR_DIFF), _compare),
    **dict.fromkeys((op.LIFETIME_START, op.LIFETIME_STOP), lambda writer, instruction: None),
}

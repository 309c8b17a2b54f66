"""Write the instructions that make, follow and compare pointers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from spirvane.analysis.layout import Layout
from spirvane.analysis.variables import initializer_of, stored_type
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import AccessChain, Load, PtrEqual, UntypedAccessChainKHR
from spirvane.interpreter.scalar.memory import Access, stray_index
from spirvane.interpreter.scalar.monitor import READ, WRITE
from spirvane.interpreter.scalar.writer import IN_BYTES, SMALL, Pointer, Writer, listed
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.types import Type
from spirvane.semantics.values import Scalar, Undefined, Value

PLAIN_CHAINS = (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN)
_UNTYPED_CHAINS = (
    op.UNTYPED_ACCESS_CHAIN_KHR, op.UNTYPED_IN_BOUNDS_ACCESS_CHAIN_KHR, op.UNTYPED_PTR_ACCESS_CHAIN_KHR,
    op.UNTYPED_IN_BOUNDS_PTR_ACCESS_CHAIN_KHR,
)  # fmt: skip
_ELEMENT_CHAINS = (op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN, *_UNTYPED_CHAINS[2:])


def load(writer: Writer, pointer: Pointer, target: str) -> None:
    """Assign what the pointer points to, as a sequence of scalars."""
    memory, offset, count = pointer.memory, pointer.offset, writer.size(pointer.layout.type)
    if pointer.storage_class in IN_BYTES:
        writer.line(f"{target} = {memory}.load({offset}, {writer.constant(access_for(writer, pointer, READ))})")
    elif pointer.names:
        writer.line(_moves(target, listed(_locals(pointer))))
    else:
        quick = f"{target} = {memory}[{offset}:{offset} + {count}]"
        _write_guarded(writer, pointer, f"{target[1:-1]} = {memory}[{offset}]" if count == 1 else quick, f"{target} = ")


def store(writer: Writer, pointer: Pointer, scalars: str) -> None:
    memory, offset, count = pointer.memory, pointer.offset, writer.size(pointer.layout.type)
    if pointer.storage_class in IN_BYTES:
        writer.line(f"{memory}.store({offset}, {writer.constant(access_for(writer, pointer, WRITE))}, {scalars})")
    elif pointer.names:
        writer.line(_moves(listed(_locals(pointer)), scalars))
    else:
        quick = f"{memory}[{offset}:{offset} + {count}] = {scalars}"
        _write_guarded(writer, pointer, f"{memory}[{offset}] = {scalars[1:-1]}" if count == 1 else quick, "")
        if pointer.storage_class == StorageClass.OUTPUT:
            writer.line(f"monitor.note_output({writer.constant(writer.site)}, {scalars})")


def access_for(writer: Writer, pointer: Pointer, kind: int) -> Access:
    access = Access(writer.site, kind, pointer.layout)
    if pointer.is_buffer_array or not all(leaf.is_scalar or _is_address(leaf) for _, _, leaf in access.leaves):
        raise writer.refusal("with handles or logical pointers in a buffer")
    if kind != READ:
        writer.written.add(pointer.root)
    return access


def viewed_as(writer: Writer, value: int, of_type: Type) -> Pointer:
    """The pointer. An untyped one takes its layout from the type that it is used with."""
    pointer = writer.pointer(value)
    if writer.module.type_of(value).opcode == op.TYPE_POINTER or pointer.layout.type is of_type:
        return pointer
    if pointer.storage_class not in writer.in_bytes or pointer.is_buffer_array:
        raise writer.refusal("with an untyped pointer that reinterprets this memory")
    writer.check_type(of_type)
    return replace(pointer, layout=writer.layouts(pointer.storage_class).of(of_type))


def _is_address(of_type: Type) -> bool:
    return of_type.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER


def _locals(pointer: Pointer) -> list[str]:
    return pointer.names[int(pointer.offset) :][: pointer.layout.size]


def _moves(targets: str, sources: str) -> str:
    """Python builds no list for a single assignment, nor for up to three at once."""
    return "pass" if targets == "[]" else f"{targets[1:-1]} = {sources[1:-1]}"


def _write_guarded(writer: Writer, pointer: Pointer, quick: str, assignment: str) -> None:
    if pointer.offset.isdecimal() and pointer.storage_class != StorageClass.UNIFORM_CONSTANT:
        writer.line(quick)
    else:
        arguments = f"{writer.constant(writer.site)}, {pointer.offset}, {pointer.layout.size}"
        writer.attempt(quick, f"{assignment}bad_access(monitor, {arguments})")


def write_variable(writer: Writer, variable: Instruction) -> None:
    result, held = variable.result_id, stored_type(writer.module, variable)
    size, layout = writer.size(held), writer.specialization.in_scalars.of(held)
    pointer = writer.pointers[result] = Pointer(f"m{result}", "0", layout, StorageClass.FUNCTION, result)
    initializer = initializer_of(variable)
    blank = writer.constant(writer.undefined(f"the uninitialized variable %{result}"))
    if fits_in_locals(writer, variable):
        pointer.names = [f"m{result}_{index}" for index in range(size)]
        store(writer, pointer, writer.whole(initializer) if initializer else listed([blank] * size))
    else:
        writer.line(f"m{result} = " + (f"[*{writer.whole(initializer)}]" if initializer else f"[{blank}] * {size}"))


def fits_in_locals(writer: Writer, variable: Instruction) -> bool:
    """Whether it is small, and only loaded and stored through constant indices."""
    module, held = writer.module, stored_type(writer.module, variable)
    if not 0 < writer.size(held) <= SMALL:
        return False
    pending = [(variable.result_id, writer.specialization.in_scalars.of(held))]
    while pending:
        pointer, whole = pending.pop()
        for use in module.uses(pointer):
            user = use.user
            if user.opcode in PLAIN_CHAINS:
                part = whole
                for index in map(module.constants.bits, user.operands[AccessChain.INDEXES :]):
                    if index == NOT_CONSTANT or index >= part.count:
                        return False
                    part = part.child(index)
                pending.append((user.result_id, part))
            elif user.opcode in (op.LOAD, op.STORE) and not use.index:
                continue
            elif user.in_block and not module.extended_set(user).is_debug_info:
                return False
    return True


def _load(writer: Writer, instruction: Instruction) -> None:
    pointer = viewed_as(writer, instruction.operands[Load.POINTER], writer.module.types.get(instruction.type_id))
    load(writer, pointer, writer.target(instruction.result_id))


def _store(writer: Writer, instruction: Instruction) -> None:
    target, value = instruction.operands[:2]
    store(writer, viewed_as(writer, target, writer.module.type_of(value)), writer.whole(value))


def _copy_memory(writer: Writer, instruction: Instruction) -> None:
    target, source = instruction.operands[:2]
    held = writer.module.type_of(target).element
    held = held if held.id else writer.module.type_of(source).element
    size = writer.size(held)
    scalars = listed(f"t{index}" for index in range(size)) if size <= SMALL else "t"
    load(writer, viewed_as(writer, source, held), scalars)
    store(writer, viewed_as(writer, target, held), scalars)


def _access_chain(writer: Writer, instruction: Instruction) -> None:
    module, result, operands = writer.module, instruction.result_id, instruction.operands
    if instruction.opcode in _UNTYPED_CHAINS:
        base_id, indices = operands[1], operands[2:]
        base = viewed_as(writer, base_id, module.types.get(operands[UntypedAccessChainKHR.BASE_TYPE]))
    else:
        base_id, indices = operands[0], operands[1:]
        base = writer.pointer(base_id)
    chain = _Chain(writer, base)
    if instruction.opcode in _ELEMENT_CHAINS:
        if base.storage_class not in IN_BYTES or base.is_buffer_array:
            raise writer.refusal("pointer arithmetic outside buffers and shared memory")
        chain.step_over(indices[0], pointer_stride(writer, base_id, base.layout))
        indices = indices[1:]
    for index in indices:
        chain.step_into(index)
    writer.pointers[result] = chain.finish(result)


def pointer_stride(writer: Writer, value: int, pointee: Layout) -> int:
    stride = writer.module.annotations.value(writer.module.type_of(value).id, Decoration.ARRAY_STRIDE)
    is_decorated = writer.layouts(writer.module.type_of(value).storage_class) is writer.specialization.in_bytes
    return stride if is_decorated and stride != ABSENT else pointee.size


class _Chain:
    """The offset of an access chain: a constant, terms that are known only when running, and their checks."""

    def __init__(self, writer: Writer, base: Pointer) -> None:
        self._writer = writer
        self._base = base
        self._layout = base.layout
        self._picks_buffer = base.is_buffer_array
        self._memory = ""
        self._constant = int(base.offset) if base.offset.isdecimal() else 0
        self._terms = [] if base.offset.isdecimal() else [base.offset]
        self._checked: list[tuple[str, int, int]] = []  # An index, its bound and its width.

    def step_over(self, index: int, stride: int) -> None:
        atom, width = self._writer.atom(index), self._writer.module.type_of(index).width
        self._terms.append(f"(({atom} ^ {1 << (width - 1)}) - {1 << (width - 1)}) * {stride}")
        self._checked.append((atom, 1 << width, width))

    def step_into(self, index: int) -> None:
        layout = self._layout
        atom, width = self._writer.atom(index), self._writer.module.type_of(index).width
        limit = min(layout.count or 1 << width, 1 << (width - 1))  # Indices are signed.
        if self._picks_buffer:
            self._memory, self._picks_buffer = f"{self._base.memory}[{atom}]", False
            self._checked.append((atom, limit, width))
        elif layout.type.is_struct or (atom.isdecimal() and int(atom) < limit):
            self._constant += layout.offset_of(int(atom))
        else:
            self._terms.append(atom if layout.stride == 1 else f"{atom} * {layout.stride}")
            self._checked.append((atom, limit, width))
        self._layout = layout.child(int(atom) if layout.type.is_struct else 0)

    def finish(self, result: int) -> Pointer:
        writer, base = self._writer, self._base
        pointer = replace(base, offset=str(self._constant), layout=self._layout, is_buffer_array=self._picks_buffer)
        if not self._terms and not self._checked:
            return pointer
        pointer.offset = f"o{result}"
        total = " + ".join(self._terms + [str(self._constant)] * (self._constant > 0 or not self._terms))
        checks = " and ".join(f"{atom} < {limit}" for atom, limit, _ in self._checked)
        if base.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER:
            total = f"({total}) & {(1 << 64) - 1}"
        quick = f"o{result} = {total}" + (f" if {checks} else decline()" if checks else "")
        explain = partial(stray_index, writer.site, [(limit, width) for _, limit, width in self._checked])
        stray = f"o{result} = {writer.constant(explain)}({base.offset}, {listed(atom for atom, _, _ in self._checked)})"
        if self._memory:
            pointer.memory = f"m{result}"
            quick, stray = f"{quick}; m{result} = {self._memory}", f"{stray}; m{result} = {base.memory}[0]"
        writer.attempt(quick, stray)
        return pointer


def _array_length(writer: Writer, instruction: Instruction) -> None:
    *declared, block, member = instruction.operands
    pointer = viewed_as(writer, block, writer.module.types.get(declared[0])) if declared else writer.pointer(block)
    if pointer.storage_class not in IN_BYTES:
        raise writer.refusal("with a runtime array outside a buffer")
    start, stride = pointer.layout.offsets[member], max(pointer.layout.members[member].stride, 1)
    length = writer.constant(lambda memory, offset: max(len(memory.data) - offset - start, 0) // stride)
    name = writer.names(instruction.result_id)[0]
    writer.attempt(f"{name} = {length}({pointer.memory}, {pointer.offset})", f"{name} = {pointer.offset}")


def _compare(writer: Writer, instruction: Instruction) -> None:
    opcode, first = instruction.opcode, instruction.operands[PtrEqual.OPERAND_1]
    stride = max(pointer_stride(writer, first, writer.pointer(first).layout), 1)
    mask = (1 << writer.module.types.get(instruction.type_id).width) - 1
    unrelated = writer.undefined("the difference of pointers into different objects")

    def apply(addresses: Value) -> list[Scalar]:
        # A null pointer, or a device address, is a number.
        (one, here), (other, there) = (each if isinstance(each, tuple) else (None, each) for each in addresses)
        if unknown := [offset for offset in (here, there) if isinstance(offset, Undefined)]:
            return unknown[:1]
        if opcode == op.PTR_DIFF:
            return [(here - there) // stride & mask if one is other else unrelated]
        return [(one is other and here == there) == (opcode == op.PTR_EQUAL)]

    sides = [writer.pointers[at].address if at in writer.pointers else writer.atom(at) for at in instruction.operands]
    writer.define(instruction.result_id, f"{writer.constant(apply)}({listed(sides)})")


WRITERS: dict[int, Callable[[Writer, Instruction], None]] = {
    op.LOAD: _load,
    op.STORE: _store,
    op.COPY_MEMORY: _copy_memory,
    **dict.fromkeys((op.VARIABLE, op.UNTYPED_VARIABLE_KHR), write_variable),
    **dict.fromkeys(PLAIN_CHAINS + _UNTYPED_CHAINS + _ELEMENT_CHAINS, _access_chain),
    **dict.fromkeys((op.ARRAY_LENGTH, op.UNTYPED_ARRAY_LENGTH_KHR), _array_length),
    **dict.fromkeys((op.PTR_EQUAL, op.PTR_NOT_EQUAL, op.PTR_DIFF), _compare),
}

"""Write the functions of OpenCL.std that touch memory. The others are rows of the table of semantics."""

from __future__ import annotations

from collections.abc import Callable

from spirvane.grammar import op
from spirvane.grammar.enums import FPRoundingMode
from spirvane.grammar.extended import OpenCl
from spirvane.grammar.operands import ExtInst
from spirvane.interpreter.kernels.pointers import load, stepped, store
from spirvane.interpreter.kernels.writer import KernelWriter
from spirvane.interpreter.scalar.computing import no_result
from spirvane.interpreter.scalar.memory import Access
from spirvane.interpreter.scalar.monitor import READ
from spirvane.interpreter.scalar.printing import Printer, formatted, letters_of
from spirvane.interpreter.scalar.writer import Pointer, listed
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.semantics.operations import bind_operation, operation_arguments
from spirvane.semantics.values import Scalar, Undefined, Value

_ALIGNED = (OpenCl.VLOADA_HALFN, OpenCl.VSTOREA_HALFN, OpenCl.VSTOREA_HALFN_R)
_WITH_MODE = (OpenCl.VSTORE_HALF_R, OpenCl.VSTORE_HALFN_R, OpenCl.VSTOREA_HALFN_R)
_LONGEST_STRING = 1 << 16


def _elements(writer: KernelWriter, instruction: Instruction, index: int, base: int, lanes: int) -> list[Pointer]:
    """Where each scalar of the vector with this index is."""
    pointer = writer.pointer(base)
    is_padded = lanes == 3 and instruction.operands[ExtInst.INSTRUCTION] in _ALIGNED
    size = pointer.layout.size
    first = stepped(writer, pointer, [(index, size * (lanes + is_padded))], 0, "first")
    return [stepped(writer, first, [], lane * size, f"o_{lane}") for lane in range(lanes)]


def _converted(writer: KernelWriter, atom: str, source: Type, target: Type, rounding: int) -> str:
    """An expression for a list of one scalar."""
    operation = (
        None if source is target else bind_operation(op.F_CONVERT, [target], [source], no_result(writer), rounding)
    )
    return f"[{atom}]" if operation is None else f"{writer.constant(operation.apply)}([[{atom}]])"


def _load_vector(writer: KernelWriter, instruction: Instruction) -> None:
    index, base = operation_arguments(instruction)
    result = writer.module.types.get(instruction.type_id)
    elements = _elements(writer, instruction, index, base, result.lanes)
    for name, element in zip(writer.names(instruction.result_id), elements, strict=True):
        load(writer, element, "[t]")
        writer.line(f"[{name}] = {_converted(writer, 't', element.layout.type, result.scalar, FPRoundingMode.RTE)}")


def _store_vector(writer: KernelWriter, instruction: Instruction) -> None:
    data, index, base = operation_arguments(instruction)
    has_mode = instruction.operands[ExtInst.INSTRUCTION] in _WITH_MODE
    rounding, source = instruction.operands[-1] if has_mode else FPRoundingMode.RTE, writer.module.type_of(data)
    for atom, element in zip(
        writer.atoms(data), _elements(writer, instruction, index, base, source.lanes), strict=True
    ):
        store(writer, element, _converted(writer, atom, source.scalar, element.layout.type, rounding))


def _with_second_result(writer: KernelWriter, instruction: Instruction) -> None:
    *values, target = operation_arguments(instruction)
    pointer, first = writer.pointer(target), writer.module.types.get(instruction.type_id)
    types = list(map(writer.module.type_of, values))
    operation = bind_operation(writer.key_of(instruction), [first, pointer.layout.type], types, no_result(writer))
    if operation is None:
        raise writer.refusal()
    seconds = [f"t{lane}" for lane in range(first.lanes)]
    writer.line(f"{listed(writer.names(instruction.result_id) + seconds)} = {writer.call(operation.apply, values)}")
    store(writer, pointer, listed(seconds))


def write_printf(writer: KernelWriter, printer: Printer, instruction: Instruction) -> None:
    ids = operation_arguments(instruction)
    types = list(map(writer.module.type_of, ids))
    if not all(each.is_pointer or each.scalar.is_scalar for each in types):
        raise writer.refusal("printf of what is no number, vector or pointer")
    letter = Access(instruction, READ, writer.specialization.natural.of(types[0].element))

    def string_at(pointer: Scalar) -> str:
        memory, offset = pointer if isinstance(pointer, tuple) else writer.namespace["unusable"](pointer)
        text = bytearray()
        while len(text) < _LONGEST_STRING:
            [byte] = memory.load(offset if isinstance(offset, Undefined) else offset + len(text), letter)
            if isinstance(byte, Undefined) or not byte:
                break
            text.append(byte)
        return text.decode(errors="replace")

    def text_of(operands: list[Value]) -> str:
        pattern = string_at(operands[0][0])
        arguments = [
            (
                of_type,
                [(string_at if kind == "s" else writer.addresses.number)(value[0])] if of_type.is_pointer else value,
            )
            for of_type, value, kind in zip(types[1:], operands[1:], letters_of(pattern), strict=False)
        ]
        return formatted(pattern, arguments, ",")

    if types[0].element.width != 8 or not types[0].element.is_int:
        raise writer.refusal("printf with a format that is no pointer to bytes")
    writer.line(writer.call(lambda operands: printer.print(lambda: text_of(operands)), ids))
    writer.alias(instruction.result_id, ["0"])


_LOADS = (OpenCl.VLOADN, OpenCl.VLOAD_HALF, OpenCl.VLOAD_HALFN, OpenCl.VLOADA_HALFN)
_STORES = (OpenCl.VSTOREN, OpenCl.VSTORE_HALF, OpenCl.VSTORE_HALFN, OpenCl.VSTOREA_HALFN, *_WITH_MODE)
_SPLITTING = (OpenCl.FRACT, OpenCl.FREXP, OpenCl.MODF, OpenCl.SINCOS, OpenCl.REMQUO, OpenCl.LGAMMA_R)
WRITERS: dict[int, Callable[[KernelWriter, Instruction], None]] = {
    **dict.fromkeys(_LOADS, _load_vector),
    **dict.fromkeys(_STORES, _store_vector),
    **dict.fromkeys(_SPLITTING, _with_second_result),
    OpenCl.PREFETCH: lambda writer, instruction: None,
}

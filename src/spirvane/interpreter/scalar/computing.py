"""Write the instructions that compute a value from other values.

The code first takes a shortcut. Anything unusual, such as an undefined operand or result,
raises there; then the whole operation is done again the general way.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import (
    Bitcast,
    CompositeConstructReplicateEXT,
    CopyObject,
    ExtInst,
    GlslInterpolateAtOffset,
    GlslModf,
    Select,
)
from spirvane.interpreter.scalar import pointers
from spirvane.interpreter.scalar.shortcuts import shortcut
from spirvane.interpreter.scalar.writer import NEGATIVE_REMAINDER, Writer, listed
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.semantics.expressions import GLSL
from spirvane.semantics.operations import (
    Operation,
    bind_operation,
    first_undefined,
    operation_arguments,
    select,
)
from spirvane.semantics.specialization import UNUSED_COMPONENT
from spirvane.semantics.values import Scalar, Undefined, Value, join_bits, rounded, split_bits

WITH_POINTER = {GLSL + Glsl.MODF: GLSL + Glsl.MODF_STRUCT, GLSL + Glsl.FREXP: GLSL + Glsl.FREXP_STRUCT}
# There is one sample, at the centre, and it is always covered.
AT_CENTRE = (GLSL + Glsl.INTERPOLATE_AT_CENTROID, GLSL + Glsl.INTERPOLATE_AT_SAMPLE)
_ARITHMETIC = (op.F_ADD, op.F_SUB, op.F_MUL, op.F_DIV, op.VECTOR_TIMES_SCALAR, op.DOT, op.MATRIX_TIMES_VECTOR)
STRAY_COMPONENT = "a vector index out of bounds"
UNUSED = "an unused component of a shuffle"


def write_operation(writer: Writer, instruction: Instruction) -> None:
    module = writer.module
    key, arguments = writer.key_of(instruction), operation_arguments(instruction)
    if key in WITH_POINTER:
        _write_split(writer, instruction, WITH_POINTER[key])
        return
    if key in AT_CENTRE:
        pointers.load(writer, writer.pointer(arguments[0]), writer.target(instruction.result_id))
        return
    if key == GLSL + Glsl.INTERPOLATE_AT_OFFSET:
        _write_offset_input(writer, instruction)
        return
    result, types = module.types.get(instruction.type_id), [module.type_of(argument) for argument in arguments]
    rounding = writer.rounding_of(instruction)
    results = result.members if result.is_struct else [result]
    operation = bind_operation(key, results, types, no_result(writer), rounding)
    if operation is None:
        raise writer.refusal()
    if not writer.is_small(instruction.result_id):  # A long vector.
        writer.define(instruction.result_id, writer.call(operation.apply, arguments))
        return
    operands = [writer.atoms(argument) for argument in arguments]
    names = writer.names(instruction.result_id)
    # Python takes longer to compile nested lists, and most of these lines never run.
    regrouping = writer.constant(partial(_apply_to_scalars, operation, operands))
    general = f"{', '.join(names)}, = {regrouping}({', '.join(chain.from_iterable(operands))})"
    quick = shortcut(writer, operation.plan, operands, names)
    if results[0].scalar.is_float and not operation.plan.keeps_bits and _may_show_bits(module, instruction):
        quick += f"; decline() if {' or '.join(f'{name} != {name}' for name in names)} else None"
    writer.attempt(quick, general)


def _apply_to_scalars(operation: Operation, operands: list[list[str]], *scalars: Scalar) -> list[Scalar]:
    rest = iter(scalars)
    return operation.apply([list(islice(rest, len(operand))) for operand in operands])


def _may_show_bits(module: Module, instruction: Instruction) -> bool:
    """Only the general way makes all NaNs one, but which it is makes no difference to arithmetic."""
    return any(use.user.in_block and use.user.opcode not in _ARITHMETIC for use in module.uses(instruction.result_id))


def no_result(writer: Writer) -> Undefined:
    site = writer.site
    if writer.lacks_maintenance8 and site.opcode in (op.S_REM, op.S_MOD):
        return writer.undefined(f"{site.info.name} {NEGATIVE_REMAINDER}")
    is_extended = site.opcode == op.EXT_INST
    extended = writer.module.extended_set(site).find(site.operands[ExtInst.INSTRUCTION]) if is_extended else None
    return writer.undefined(f"{(extended or site.info).name} on operands for which it has no result")


def _write_split(writer: Writer, instruction: Instruction, key: int) -> None:
    value, pointer = instruction.operands[GlslModf.X], writer.pointer(instruction.operands[GlslModf.I])
    first = writer.module.type_of(value)
    operation = bind_operation(key, [first, pointer.layout.type], [first], no_result(writer))
    if operation is None:
        raise writer.refusal()
    seconds = [f"t{lane}" for lane in range(first.lanes)]
    firsts = [f"s{lane}" for lane in range(first.lanes)]
    writer.line(f"{listed(firsts + seconds)} = {writer.call(operation.apply, [value])}")
    writer.define(instruction.result_id, listed(firsts))
    pointers.store(writer, pointer, listed(seconds))


def _write_offset_input(writer: Writer, instruction: Instruction) -> None:
    """Inputs are linear in the position, and `slopes` has the two derivatives of each cell."""
    pointer = writer.pointer(instruction.operands[GlslInterpolateAtOffset.INTERPOLANT])
    width = writer.module.types.get(instruction.type_id).width

    def apply(centres: Value, slopes: Value, offset: Value) -> list[Scalar]:
        if (unknown := first_undefined([*centres, *offset])) is not None:
            return [unknown] * len(centres)
        return [rounded(at + x * offset[0] + y * offset[1], width) for at, (x, y) in zip(centres, slopes, strict=True)]

    target = writer.target(instruction.result_id)
    slopes = listed(f"t{lane}" for lane in range(pointer.layout.size))
    pointers.load(writer, pointer, target)
    pointers.load(writer, replace(pointer, memory="slopes"), slopes)
    offset = instruction.operands[GlslInterpolateAtOffset.OFFSET]
    writer.line(f"{target} = {writer.constant(apply)}({target}, {slopes}, {writer.whole(offset)})")


def _select(writer: Writer, instruction: Instruction) -> None:
    result = instruction.result_id
    conditions = writer.atoms(instruction.operands[Select.CONDITION])
    if writer.is_small(result):
        choices = zip(*map(writer.atoms, instruction.operands[Select.OBJECT_1 :]), writer.names(result), strict=True)
        quick = [
            f"{name} = {one} if {conditions[lane % len(conditions)]} else {other}"
            for lane, (one, other, name) in enumerate(choices)
        ]
        general = f"{writer.whole(result)} = {writer.call(select, instruction.operands)}"
        writer.attempt("; ".join(quick) or "pass", general)
    else:
        writer.define(result, writer.call(select, instruction.operands))


def _bitcast(writer: Writer, instruction: Instruction) -> None:
    """Also converts between device addresses and integers."""
    value, result = instruction.operands[Bitcast.OPERAND], instruction.result_id
    source, target = writer.module.type_of(value), writer.module.type_of(result)
    for end in (source, target):
        if end.is_pointer and end.storage_class != StorageClass.PHYSICAL_STORAGE_BUFFER:
            raise writer.refusal("a cast of a pointer that is not a device address")
    if source.scalar.is_float or target.scalar.is_float:
        write_operation(writer, instruction)
    elif (source.width or 64) == (target.width or 64):
        writer.alias(result, writer.atoms(value))
    elif source.is_pointer or target.is_pointer:
        writer.define(result, writer.call(partial(_regroup, source.width or 64, target), [value]))
    else:
        write_operation(writer, instruction)


def _regroup(width: int, target: Type, operands: list[Value]) -> list[Scalar]:
    unknown = [scalar for scalar in operands[0] if isinstance(scalar, Undefined)]
    return unknown[:1] * target.lanes or split_bits(join_bits(operands[0], width), target.width or 64, target.lanes)


def _copy(writer: Writer, instruction: Instruction) -> None:
    writer.copy(instruction.result_id, instruction.operands[CopyObject.OPERAND])


def _construct(writer: Writer, instruction: Instruction) -> None:
    result, parts = instruction.result_id, instruction.operands
    if instruction.opcode == op.COMPOSITE_CONSTRUCT_REPLICATE_EXT:
        count = writer.specialization.in_scalars.of(writer.module.type_of(result)).count
        writer.define(result, f"[*{writer.whole(parts[CompositeConstructReplicateEXT.VALUE])}] * {count}")
    elif writer.is_small(result):
        writer.alias(result, [atom for part in parts for atom in writer.atoms(part)])
    else:
        writer.define(result, listed(f"*{writer.whole(part)}" for part in parts))


def _extract(writer: Writer, instruction: Instruction) -> None:
    result, (whole, *path) = instruction.result_id, instruction.operands
    start, count = locate(writer, whole, path)
    if writer.is_small(result):
        writer.alias(result, writer.atoms(whole, start, count))
    else:
        writer.define(result, f"{writer.whole(whole)}[{start}:{start + count}]")


def _insert(writer: Writer, instruction: Instruction) -> None:
    result, (part, whole, *path) = instruction.result_id, instruction.operands
    start, count = locate(writer, whole, path)
    if writer.is_small(result):
        atoms = writer.atoms(whole)
        writer.alias(result, atoms[:start] + writer.atoms(part) + atoms[start + count :])
    else:
        name = writer.whole(whole)
        writer.define(result, f"[*{name}[:{start}], *{writer.whole(part)}, *{name}[{start + count}:]]")


def locate(writer: Writer, whole: int, path: list[int]) -> tuple[int, int]:
    writer.check_type(writer.module.type_of(whole))
    layout = writer.specialization.in_scalars.of(writer.module.type_of(whole))
    start, part = layout.locate(path)
    if start + part.size > layout.size:
        raise writer.refusal("with a literal index beyond a specialized length")
    return start, part.size


def _shuffle(writer: Writer, instruction: Instruction) -> None:
    first, second, *indices = instruction.operands
    atoms = dict(enumerate(writer.atoms(first) + writer.atoms(second)))
    if UNUSED_COMPONENT in indices:
        atoms[UNUSED_COMPONENT] = writer.constant(writer.undefined(UNUSED))
    writer.alias(instruction.result_id, [atoms[index] for index in indices])


def _index_dynamically(writer: Writer, instruction: Instruction) -> None:
    stray = writer.undefined(STRAY_COMPONENT)

    def apply(operands: list[Value]) -> Value:
        vector, index = operands[0], operands[-1][0]
        is_insertion = len(operands) == 3
        if isinstance(index, Undefined) or index >= len(vector):
            return [index if isinstance(index, Undefined) else stray] * (len(vector) if is_insertion else 1)
        return [*vector[:index], *operands[1], *vector[index + 1 :]] if is_insertion else [vector[index]]

    writer.define(instruction.result_id, writer.call(apply, instruction.operands))


WRITERS: dict[int, Callable[[Writer, Instruction], None]] = {
    op.SELECT: _select,
    op.VECTOR_SHUFFLE: _shuffle,
    op.COMPOSITE_EXTRACT: _extract,
    op.COMPOSITE_INSERT: _insert,
    **dict.fromkeys((op.BITCAST, op.CONVERT_PTR_TO_U, op.CONVERT_U_TO_PTR), _bitcast),
    **dict.fromkeys((op.COPY_OBJECT, op.COPY_LOGICAL, op.EXPECT_KHR), _copy),
    **dict.fromkeys((op.COMPOSITE_CONSTRUCT, op.COMPOSITE_CONSTRUCT_REPLICATE_EXT), _construct),
    **dict.fromkeys((op.VECTOR_EXTRACT_DYNAMIC, op.VECTOR_INSERT_DYNAMIC), _index_dynamically),
}

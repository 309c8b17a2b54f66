"""The steps that compute a value from other values, by the table of semantics."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from spirvane.grammar import op
from spirvane.grammar.enums import FPRoundingMode
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import Bitcast, CopyObject, GlslInterpolateAtOffset, GlslModf, Select
from spirvane.interpreter.lanes import pointers
from spirvane.interpreter.lanes.arrays import ARRAYS, UNSIGNED, Array
from spirvane.interpreter.lanes.builder import Builder
from spirvane.interpreter.lanes.columns import (
    Column,
    Flawed,
    blank,
    causes_of,
    choose,
    data_of,
    dtype_of,
    first_causes,
    flawed,
    settled,
)
from spirvane.interpreter.lanes.graph import ARITHMETIC, NO_REGISTER, PURE, Action, Declined
from spirvane.interpreter.lanes.machine import Machine
from spirvane.interpreter.scalar.computing import AT_CENTRE, STRAY_COMPONENT, UNUSED, WITH_POINTER, locate, no_result
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.semantics.expressions import GLSL
from spirvane.semantics.integers import regroup
from spirvane.semantics.operations import operation_arguments, rounding_of
from spirvane.semantics.plans import Plan, Step, plan_of
from spirvane.semantics.specialization import UNUSED_COMPONENT

_SLOW = range(GLSL + Glsl.SIN, GLSL + Glsl.LOG2 + 1)  # The transcendental functions.


def lift(plan: Plan, step: Step, cause: Array) -> Action:
    """One step of a plan, on the columns that it reads."""
    meaning, form, deciding = plan.meaning, plan.form, plan.deciding
    spans = None if plan.is_lanewise else list(pairwise(accumulate(map(len, step.reads), initial=0)))

    def apply(machine: Machine, *columns: Column) -> Sequence[Column]:
        if Flawed in map(type, columns):
            return apply_to_flawed(machine, columns)
        outcome = meaning(ARRAYS, form, *(columns if spans is None else [list(columns[at:end]) for at, end in spans]))
        if outcome.undefined is None or not np.count_nonzero(outcome.undefined):
            return outcome.values
        causes = outcome.undefined * cause
        return [Flawed(value, causes) for value in outcome.values]

    def apply_to_flawed(machine: Machine, columns: Sequence[Column]) -> Sequence[Column]:
        results = apply(machine, *map(data_of, columns))
        causes: Any = first_causes([*columns, results[0]])
        for column in columns if deciding is not None else ():
            causes = causes * ((data_of(column) != deciding) | (causes_of(column) != 0))
        return [flawed(data_of(result), causes) for result in results]

    return apply


def on_scalars(builder: Builder, key: int, scalar: Type, arity: int, cause: str) -> Callable[..., Column]:
    """An operation for other steps to use. It takes columns, and gives one."""
    plan = _plan(key, [scalar], [scalar] * arity)
    apply = lift(plan, plan.steps[0], builder.cause(cause))
    if scalar.is_float:
        return lambda *columns: settled(apply(None, *columns)[0])
    return lambda *columns: apply(None, *columns)[0]


def _plan(key: int, results: list[Type], types: list[Type], rounding: int = FPRoundingMode.RTE) -> Plan:
    plan = plan_of(key, results, types, rounding)
    if plan is None:
        raise Declined
    return plan


def _operate(builder: Builder, key: int, results: list[Type], arguments: list[int]) -> list[int]:
    plan = _plan(key, results, list(map(builder.module.type_of, arguments)), rounding_of(builder.module, builder.site))
    operands, cause = list(map(builder.value, arguments)), builder.causes.number(no_result(builder.writer))
    found, action = [NO_REGISTER] * plan.size, lift(plan, plan.steps[0], cause)
    kind = ARITHMETIC if plan.keeps_bits or (plan.is_lanewise and key not in _SLOW) else PURE
    for step in plan.steps:  # They all read as many scalars.
        inputs = [operands[at][place] for at, places in enumerate(step.reads) for place in places]
        outputs = (builder.compute if plan.keeps_bits else builder.emit)(action, inputs, len(step.writes), kind)
        for place, output in zip(step.writes, outputs, strict=True):
            found[place] = output
    if not plan.keeps_bits:
        leaves = [leaf for result in results for leaf in builder.leaves(result)]
        builder.unsettle(register for register, leaf in zip(found, leaves, strict=True) if leaf.is_float)
    return found


def build_operation(builder: Builder, instruction: Instruction) -> None:
    module = builder.module
    key, arguments = builder.writer.key_of(instruction), operation_arguments(instruction)
    result = module.types.get(instruction.type_id)
    if key in WITH_POINTER:
        pointer = pointers.pointer_of(builder, instruction.operands[GlslModf.I])
        found = _operate(builder, WITH_POINTER[key], [result, pointer.layout.type], arguments[:1])
        pointers.store(builder, pointer, found[result.lanes :])
        found = found[: result.lanes]
    elif key in AT_CENTRE:
        found = pointers.load(builder, pointers.pointer_of(builder, arguments[0]))
    elif key == GLSL + Glsl.INTERPOLATE_AT_OFFSET:
        found = _offset_input(builder, instruction)
    else:
        found = _operate(builder, key, result.members if result.is_struct else [result], arguments)
    builder.define(instruction.result_id, found)


def _offset_input(builder: Builder, instruction: Instruction) -> list[int]:
    pointer = pointers.pointer_of(builder, instruction.operands[GlslInterpolateAtOffset.INTERPOLANT])
    if pointer.index != NO_REGISTER:
        raise Declined
    start = builder.program.cell_offsets[pointer.root] + pointer.start

    def apply(machine: Machine, *columns: Column) -> list[Column]:
        *centres, across, down = (data_of(column).astype(np.float64) for column in columns)
        slopes, dtype = machine.run.interface.slopes[start:], data_of(columns[0]).dtype
        found = [at + x * across + y * down for at, (x, y) in zip(centres, slopes, strict=False)]
        return [settled(flawed(each.astype(dtype), first_causes(columns))) for each in found]

    centres = pointers.load(builder, pointer)
    offset = builder.value(instruction.operands[GlslInterpolateAtOffset.OFFSET])
    return builder.compute(apply, centres + offset, len(centres))


def _pick(machine: Machine, condition: Column, if_true: Column, if_false: Column) -> list[Column]:
    """If both choices are the same, the condition does not matter."""
    if type(condition) is not Flawed:
        return [choose(condition, if_true, if_false)]
    one, other = data_of(if_true), data_of(if_false)
    bits = UNSIGNED[8 * one.itemsize]
    is_same = (one.view(bits) == other.view(bits)) | ((one != one) & (other != other))
    is_same = is_same & (causes_of(if_true) == 0) & (causes_of(if_false) == 0)
    chosen = choose(condition.data | (condition.causes != 0), if_true, if_false)
    return [flawed(data_of(chosen), first_causes([Flawed(one, condition.causes * ~is_same), chosen]))]


def _select(builder: Builder, instruction: Instruction) -> None:
    conditions, *choices = map(builder.value, instruction.operands[Select.CONDITION :])
    lanes = [[conditions[at % len(conditions)], *pair] for at, pair in enumerate(zip(*choices, strict=True))]
    builder.define(instruction.result_id, [builder.compute(_pick, inputs, 1, ARITHMETIC)[0] for inputs in lanes])


def _bitcast(builder: Builder, instruction: Instruction) -> None:
    """Also converts between device addresses and integers."""
    value, result = instruction.operands[Bitcast.OPERAND], instruction.result_id
    source, target = builder.module.type_of(value), builder.module.type_of(result)
    widths = source.width or 64, target.width or 64

    def recast(machine: Machine, *columns: Column) -> list[Column]:
        return [flawed(part, first_causes(columns)) for part in regroup(ARRAYS, list(map(data_of, columns)), *widths)]

    if widths[0] == widths[1] and not source.scalar.is_float and not target.scalar.is_float:
        builder.define(result, builder.value(value))
    elif source.is_pointer or target.is_pointer:
        builder.define(result, builder.compute(recast, builder.value(value), target.lanes))
    else:
        build_operation(builder, instruction)


def _copy(builder: Builder, instruction: Instruction) -> None:
    builder.copy(instruction.result_id, instruction.operands[CopyObject.OPERAND])


def _construct(builder: Builder, instruction: Instruction) -> None:
    """Repeating serves OpCompositeConstructReplicateEXT."""
    parts, size = (
        builder.values(instruction.operands),
        len(builder.leaves(builder.module.types.get(instruction.type_id))),
    )
    builder.define(instruction.result_id, parts * (size // max(len(parts), 1)))


def _extract(builder: Builder, instruction: Instruction) -> None:
    whole, *path = instruction.operands
    start, count = locate(builder.writer, whole, path)
    builder.define(instruction.result_id, builder.value(whole)[start : start + count])


def _insert(builder: Builder, instruction: Instruction) -> None:
    part, whole, *path = instruction.operands
    (start, count), registers = locate(builder.writer, whole, path), builder.value(whole)
    builder.define(instruction.result_id, registers[:start] + builder.value(part) + registers[start + count :])


def _shuffle(builder: Builder, instruction: Instruction) -> None:
    first, second, *indices = instruction.operands
    registers = dict(enumerate(builder.values([first, second])))
    if UNUSED_COMPONENT in indices:
        registers[UNUSED_COMPONENT] = builder.literal(
            builder.writer.undefined(UNUSED), builder.module.type_of(first).scalar
        )
    builder.define(instruction.result_id, [registers[index] for index in indices])


def _index_dynamically(builder: Builder, instruction: Instruction) -> None:
    result, length = builder.module.types.get(instruction.type_id), builder.module.type_of(instruction.ids()[0]).lanes
    stray = blank(dtype_of(result.scalar), builder.cause(STRAY_COMPONENT))

    def apply(machine: Machine, *columns: Column) -> list[Column]:
        index, found = data_of(columns[-1]), [stray] * result.lanes
        for at, component in enumerate(columns[:length]):
            if result.is_vector:
                found[at] = choose(index < length, choose(index == at, columns[length], component), stray)
            else:
                found[0] = choose(index == at, component, found[0])
        return [flawed(data_of(each), first_causes([columns[-1], each])) for each in found]

    builder.define(instruction.result_id, builder.compute(apply, builder.values(instruction.operands), result.lanes))


BUILDERS: dict[int, Callable[[Builder, Instruction], None]] = {
    op.SELECT: _select,
    op.VECTOR_SHUFFLE: _shuffle,
    op.COMPOSITE_EXTRACT: _extract,
    op.COMPOSITE_INSERT: _insert,
    **dict.fromkeys((op.BITCAST, op.CONVERT_PTR_TO_U, op.CONVERT_U_TO_PTR), _bitcast),
    **dict.fromkeys((op.COPY_OBJECT, op.COPY_LOGICAL, op.EXPECT_KHR), _copy),
    **dict.fromkeys((op.COMPOSITE_CONSTRUCT, op.COMPOSITE_CONSTRUCT_REPLICATE_EXT), _construct),
    **dict.fromkeys((op.VECTOR_EXTRACT_DYNAMIC, op.VECTOR_INSERT_DYNAMIC), _index_dynamically),
}

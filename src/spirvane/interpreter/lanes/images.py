"""The steps that use images. They run the code of `scalar` on arrays, and on numbers for any lane that is odd."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.interpreter.lanes.arrays import SIGNED, Array
from spirvane.interpreter.lanes.builder import Builder, Pointer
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
    take,
)
from spirvane.interpreter.lanes.graph import EFFECT, PURE, Declined
from spirvane.interpreter.lanes.machine import Machine
from spirvane.interpreter.lanes.neighbours import build_wait, quad_of
from spirvane.interpreter.lanes.pointers import HALF, load, pointer_of
from spirvane.interpreter.lanes.textures import ArrayCalculator, Texels
from spirvane.interpreter.scalar.images import USES, WITH_DERIVATIVES, ImageUse, Operands, use_of
from spirvane.interpreter.scalar.textures import BEYOND_FORMAT
from spirvane.ir.code import Instruction

_LOW_HALF = (1 << HALF) - 1


class _Use:
    """An action. Its inputs are the handle and the scalars of the other operands that are needed."""

    def __init__(self, builder: Builder, use: ImageUse, handle: int) -> None:
        self._use = use
        self._causes = builder.causes
        self._invalid = builder.causes.number(use.invalid)
        self._beyond_format = builder.cause(BEYOND_FORMAT)
        self._opcode = use.site.opcode
        values = [use.needed(role, builder.value(each)) for role, each in zip(use.roles[1:], use.ids[1:], strict=True)]
        self._spans = list(pairwise(accumulate(map(len, values), initial=0)))
        self._types = [
            of_type.without_arrays().scalar for of_type, value in zip(use.types[1:], values, strict=True) for _ in value
        ]
        self.inputs = [handle, *(register for value in values for register in value)]

    def __call__(self, machine: Machine, handle: Column, *columns: Column) -> Sequence[Column]:
        if type(handle) is Flawed:
            machine.blame(handle.causes != 0)
        quad: list[Column] = []
        if self._opcode in WITH_DERIVATIVES and self._needs_detail(machine, handle):
            first, is_whole = quad_of(machine)
            point = columns[slice(*self._spans[0])]
            quad = [is_whole, *(take(column, first + corner) for corner in range(4) for column in point)]
        return machine.by_key(handle, partial(self._apply, machine), *columns, *quad)

    def _needs_detail(self, machine: Machine, handle: Array) -> bool:
        if len(handle) > 1 or self._opcode == op.IMAGE_QUERY_LOD:
            return True
        return len(machine.run.objects[handle.item() & _LOW_HALF].levels) > 1

    def _apply(self, machine: Machine, number: int, *columns: Column) -> Sequence[Column]:
        use, texture = self._use, machine.run.objects[number & _LOW_HALF]
        image = (
            (texture, machine.run.objects[number >> HALF]) if use.types[0].opcode == op.TYPE_SAMPLED_IMAGE else texture
        )
        own, quad = columns[: len(self._types)], columns[len(self._types) :]
        operands: Operands = {"image": [image], "quad": None}
        numbers = list(map(_as_numbers, own, self._types))
        operands.update((role, numbers[slice(*span)]) for role, span in zip(use.roles[1:], self._spans, strict=True))
        if self._opcode in (op.IMAGE_WRITE, op.IMAGE_TEXEL_POINTER):
            return self._locate(machine, operands, own)
        if self._opcode in (op.IMAGE_FETCH, op.IMAGE_READ):
            return self._read(machine, operands, first_causes(own))
        if not isinstance(image, tuple):
            return self._query(machine, image, own)
        calculator = operands["calculator"] = ArrayCalculator(machine.run, texture)
        if quad:
            count, points = (len(quad) - 1) // 4, quad[1:]
            operands["quad"] = [
                [data_of(each).astype(np.float64) for each in points[at * count :][:count]] for at in range(3)
            ]
            calculator.suspect(
                reduce(np.logical_or, [each.causes for each in points if type(each) is Flawed], ~quad[0])
            )
        found = USES[self._opcode][0](use, operands)
        if found is None:
            return self._one_by_one(machine, image, *columns)
        results = [flawed(result, first_causes(own)) for result in self._results(found)]
        if calculator.is_odd is None:
            return results

        def mend(is_odd: bool, *both: Column) -> Sequence[Column]:
            return self._one_by_one(machine, image, *both[len(results) :]) if is_odd else both[: len(results)]

        return machine.by_key(calculator.is_odd & (causes_of(results[0]) == 0), mend, *results, *columns)

    def _results(self, numbers: Sequence[Any]) -> list[Array]:
        dtype = dtype_of(self._use.result.scalar)
        return [np.atleast_1d(each).astype(dtype) for each in numbers[: self._use.result.lanes]]

    def _one_by_one(self, machine: Machine, image: Any, *columns: Column) -> list[Column]:
        use, count, own = self._use, machine.lanes.count, len(self._types)
        types = self._types + self._types[:1] * (len(columns) - own)
        rows = zip(*(self._causes.scalars(*each, count) for each in zip(columns, types, strict=True)), strict=True)
        found = []
        for row in rows if columns else [()]:
            size = (len(row) - own - 1) // 4
            quad = [row[own + 1 + at * size :][:size] for at in range(4)] if len(row) > own and row[own] else None
            found.append(use.run(USES[self._opcode][0], [[image], *(row[slice(*span)] for span in self._spans)], quad))
        return [self._causes.column(scalars, use.result.scalar) for scalars in zip(*found, strict=True)]

    def _query(self, machine: Machine, image: Any, columns: Sequence[Column]) -> Sequence[Column]:
        def ask(_: int, *columns: Column) -> list[Column]:
            lanes, machine.lanes = machine.lanes, machine.lanes.part(np.zeros(1, np.intp))
            found = self._one_by_one(machine, image, *(take(column, np.zeros(1, np.intp)) for column in columns))
            machine.lanes = lanes
            return found

        if Flawed in map(type, columns):
            return self._one_by_one(machine, image, *columns)
        return machine.by_key(columns[0], ask, *columns) if columns else ask(0)

    def _find(self, machine: Machine, operands: Operands) -> tuple[Texels, Array, Array]:
        """The number of each lane's texel, and whether it is in the image."""
        texels = machine.space_of(operands["image"][0], Texels)
        index = self._use.place(operands, machine.places_of(machine.lanes))
        return texels, *texels.find(operands.get("level", [np.zeros(1, np.int64)])[0], index)

    def _read(self, machine: Machine, operands: Operands, causes: Array | None) -> Sequence[Column]:
        texels, places, is_inside = self._find(machine, operands)
        missing = [blank(dtype_of(self._use.result.scalar), self._invalid)] * self._use.result.lanes

        def read(is_inside: bool, places: Array) -> Sequence[Column]:
            return self._results(texels.read(machine, places)) if is_inside else missing

        found = machine.by_key(is_inside if causes is None else is_inside & (causes == 0), read, places)
        return found if causes is None else [choose(causes != 0, Flawed(data_of(each), causes), each) for each in found]

    def _locate(self, machine: Machine, operands: Operands, columns: Sequence[Column]) -> Sequence[Column]:
        """For a texel pointer, or to write."""
        start, end = self._spans[1] if self._opcode == op.IMAGE_WRITE else (0, 0)
        if (causes := first_causes([*columns[:start], *columns[end:]])) is not None:
            machine.blame(causes != 0)
        texels, places, is_inside = self._find(machine, operands)
        if self._opcode == op.IMAGE_TEXEL_POINTER:
            machine.forbid(~is_inside)
            return [places]

        def write(is_written: bool, places: Array, *texel: Column) -> Sequence[Column]:
            if is_written:
                texels.write(machine, self._use.site, places, texel, self._beyond_format)
            return ()

        return machine.by_key(is_inside & ~machine.are_helpers(), write, places, *columns[start:end])


def _as_numbers(column: Column, scalar: Any) -> Array:
    data = data_of(column)
    return data.astype(np.float64) if scalar.is_float else data.view(SIGNED[scalar.width]).astype(np.int64)


def _use(builder: Builder, instruction: Instruction) -> None:
    use = use_of(builder.writer, instruction)
    action = _Use(builder, use, builder.value(use.ids[0])[0])
    if instruction.opcode in WITH_DERIVATIVES:
        build_wait(builder)
    kind = EFFECT if instruction.opcode in (op.IMAGE_READ, op.IMAGE_WRITE) else PURE
    found = builder.compute(action, action.inputs, use.result.lanes if instruction.result_id else 0, kind)
    builder.define(instruction.result_id, found)
    builder.unsettle(found if use.result.scalar.is_float else [])


def _texel_pointer(builder: Builder, instruction: Instruction) -> None:
    use, texel = (
        ImageUse(builder.writer, ["image", "point", "sample"]),
        builder.module.type_of(instruction.result_id).element,
    )
    if not texel.is_int:
        raise Declined
    [handle] = load(builder, pointer_of(builder, use.ids[0]))
    action = _Use(builder, use, handle)
    [index] = builder.compute(action, action.inputs, 1, EFFECT)
    layout = builder.writer.specialization.in_scalars.of(texel)
    builder.pointers[instruction.result_id] = Pointer(layout, StorageClass.IMAGE, space=handle, index=index)


def _pair(machine: Machine, image: Column, sampler: Column) -> list[Column]:
    return [flawed(data_of(image) | data_of(sampler) << np.uint64(HALF), first_causes([image, sampler]))]


def _unpair(machine: Machine, pair: Column) -> list[Column]:
    return [flawed(data_of(pair) & np.uint64(_LOW_HALF), first_causes([pair]))]


def _handle(action: Callable[..., list[Column]], builder: Builder, instruction: Instruction) -> None:
    builder.define(instruction.result_id, builder.compute(action, builder.values(instruction.operands), 1))


BUILDERS: dict[int, Callable[[Builder, Instruction], None]] = {
    **dict.fromkeys(USES, _use),
    op.IMAGE_TEXEL_POINTER: _texel_pointer,
    op.SAMPLED_IMAGE: partial(_handle, _pair),
    op.IMAGE: partial(_handle, _unpair),
}

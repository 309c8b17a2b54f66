"""The texels of an image, for many lanes at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from spirvane.interpreter.lanes.arrays import ARRAYS, SIGNED, Array
from spirvane.interpreter.lanes.columns import Column, data_of, first_causes, spread
from spirvane.interpreter.lanes.machine import Machine, Run
from spirvane.interpreter.lanes.memory import Access, Leaf, Space, note_undefined
from spirvane.interpreter.lanes.races import Journal
from spirvane.interpreter.scalar.monitor import WRITE
from spirvane.interpreter.scalar.sampling import Calculator
from spirvane.interpreter.scalar.textures import Texture
from spirvane.ir.code import Instruction
from spirvane.semantics.values import Scalar, Value
from spirvane.workload.images import quantize

_FARTHEST = 2.0**40  # In texels. Python's integers go further than NumPy's.


class Atlas:
    """The texels of all levels, in one row for each. The texture's levels become views of it."""

    def __init__(self, texture: Texture) -> None:
        rows = [level.reshape(-1, level.shape[-1]) for level in texture.levels]
        self._texture = texture
        self.rows = np.ascontiguousarray(rows[0]) if len(rows) == 1 else np.concatenate(rows)
        self._starts = np.cumsum([0, *map(len, rows)])
        parts = np.split(self.rows, self._starts[1:-1])
        texture.levels = [part.reshape(level.shape) for part, level in zip(parts, texture.levels, strict=True)]
        self._shapes = np.array([level.shape[:-1] for level in texture.levels]).T
        self._last: tuple[Any, list[Array]] = (None, [])

    @cached_property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.rows).all())

    def shape(self, level: Any) -> list[Array]:
        """With where the level starts, in front."""
        if self._last[0] is not level:  # A filter asks again for each texel.
            self._last = level, [self._starts[level], *(sizes[level] for sizes in self._shapes)]
        return self._last[1]

    def number(self, level: Any, index: Sequence[Array]) -> Array:
        (start, _, *sizes), number = self.shape(level), index[0]
        for at, size in zip(index[1:], sizes, strict=True):
            number = number * size + at
        return number + start if len(self._starts) > 2 else number

    def texel(self, numbers: Array) -> list[Array]:
        """Four channels."""
        rows = self.rows.take(np.atleast_1d(numbers), 0, mode="wrap")
        channels = list(rows.T[: len(self._texture.bits)])
        return channels + [np.array([each], rows.dtype) for each in self._texture.constant_texel(0, 1)[len(channels) :]]


def _atlas(run: Run, texture: Texture) -> Atlas:
    return run.once((Atlas, id(texture)), lambda: Atlas(texture))  # type: ignore[no-any-return]


class ArrayCalculator(Calculator):
    """Where Python's numbers would raise, or outgrow NumPy's, it marks the lane as odd and goes on."""

    def __init__(self, run: Run, texture: Texture) -> None:
        self._atlas = _atlas(run, texture)
        self._is_in_powers = all(size.bit_count() == 1 for size in texture.extent(0))
        self.is_odd: Array | None = None

    def suspect(self, is_odd: Array) -> None:
        if np.count_nonzero(is_odd):
            self.is_odd = np.atleast_1d(is_odd if self.is_odd is None else self.is_odd | is_odd)

    def any(self, numbers: Array) -> bool:
        return bool(numbers.any() if isinstance(numbers, np.ndarray) else numbers)

    def floor(self, numbers: Array) -> Array:
        return self._whole(np.floor(np.atleast_1d(numbers)))

    def round(self, numbers: Array) -> Array:
        return self._whole(np.rint(numbers))

    def divide(self, left: Array, right: Array) -> Array:
        self.suspect(right == 0)
        return left / right

    def weigh(self, weight: Array, channel: Array) -> Array:
        product = np.multiply(weight, channel, dtype=np.float64)
        return product if self._atlas.is_finite else np.where(weight == 0, 0.0, product)

    def modulo(self, number: Array, size: Array) -> Array:
        return number & (size - 1) if self._is_in_powers else number - number // size * size  # `%` is slower still.

    def select(self, condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
        return np.where(condition, if_true, if_false)

    def pick(self, index: Scalar, choices: Value) -> Scalar:
        if isinstance(choices[0], int):
            return np.array(choices)[index]
        return reduce(lambda found, at: np.where(index == at, choices[at], found), range(1, len(choices)), choices[0])

    def clamp(self, number: Scalar, low: Scalar, high: Scalar) -> Scalar:
        return np.minimum(np.maximum(number, low), high)

    def log2(self, number: Scalar) -> Scalar:
        return ARRAYS.function("log2", 32, number).astype(np.float64)

    def extent(self, texture: Texture, level: Scalar) -> Value:
        return self._atlas.shape(level)[: -1 - texture.dimensions : -1]

    def texel(self, texture: Texture, level: Scalar, index: tuple[Scalar, ...]) -> list[Scalar]:
        return self._atlas.texel(self._atlas.number(level, index))

    def _whole(self, numbers: Array) -> Array:
        """Lanes that all agree, as they mostly do on the level, get one number."""
        low, high = numbers.min(), numbers.max()
        if not -_FARTHEST < low <= high < _FARTHEST:
            is_odd = ~(abs(numbers) < _FARTHEST)
            self.suspect(is_odd)
            return np.where(is_odd, 0, numbers).astype(np.int64)
        return (numbers[:1] if low == high else numbers).astype(np.int64)


class Texels(Space):
    """A place is the number of a texel. To an atomic operation, it holds the first channel."""

    def __init__(self, texture: Texture, machine: Machine) -> None:
        self._texture = texture
        self._atlas = _atlas(machine.run, texture)
        self._unknown: Array = texture.unknown.reshape(-1, texture.levels[0].shape[-1])
        self._has_unknown = bool(texture.stores)
        if texture.history is not None:
            self.journal = Journal(machine, len(self._atlas.rows), texture.history.ledger, False)

    def find(self, level: Array, index: Sequence[Array]) -> tuple[Array, Array]:
        """The places, and which of them are in the image."""
        nearest = level.clip(0, len(self._texture.levels) - 1)
        tests = [
            at.view(np.uint64) < size.view(np.uint64)
            for at, size in zip(index, self._atlas.shape(nearest)[1:], strict=True)
        ]
        return self._atlas.number(nearest, index), reduce(ARRAYS.both, tests, level == nearest)

    def read(self, machine: Machine, places: Array) -> list[Array]:
        self._admit(machine, places)
        self.note_read(machine, places, 1)
        return self._atlas.texel(places)

    def write(self, machine: Machine, site: Instruction, places: Array, texel: Sequence[Column], lost: Array) -> None:
        """`lost` is the cause of a channel that is not given, or that the format cannot hold."""
        texture, rows, places = self._texture, self._atlas.rows, spread(places, machine.lanes.count)
        self._admit(machine, places)
        if self.journal is None or self.journal.note(machine, WRITE, places, 1):
            self.save(machine, places, rows.dtype)
        for channel, bits in enumerate(texture.bits[: rows.shape[-1]]):
            causes = lost
            if channel < len(texel):
                stored, is_lost = quantize(self._numbers(data_of(texel[channel])), texture.encoding, bits)
                rows[places, channel], causes = stored, first_causes([texel[channel]], is_lost * lost)
            if len(at := spread(causes, len(places)).nonzero()[0]):
                machine.undo.append((self._unknown[:, channel], places[at], False))
                rows[places[at], channel], self._unknown[places[at], channel], self._has_unknown = 0, True, True
                indices = np.transpose(np.unravel_index(places[at], texture.unknown.shape[:-1])).tolist()
                note_undefined(machine, texture.stores, [(*index, channel) for index in indices], at, causes, site)

    def places(self, machine: Machine, access: Access, index: Array, leaf: Leaf) -> Array:
        if not self._texture.bits[0] == 8 * leaf.dtype.itemsize == 8 * self._atlas.rows.itemsize:
            machine.blame()
        if self._atlas.rows.shape[-1] > 1 < len(self._texture.bits):
            machine.blame()
        self._admit(machine, index)
        return index

    def get(self, machine: Machine, places: Array, dtype: Any) -> Column:
        return self._atlas.rows[places, 0].view(dtype)

    def save(self, machine: Machine, places: Array, dtype: Any) -> None:
        super().save(machine, places, dtype)
        machine.undo.append((self._atlas.rows, places, self._atlas.rows.take(places, 0)))

    def put(self, machine: Machine, places: Array, column: Column, site: Instruction) -> None:
        self._atlas.rows[places, 0] = column.view(self._atlas.rows.dtype)

    def _numbers(self, data: Array) -> Array:
        return data.view(SIGNED[8 * data.itemsize]) if self._texture.image.texel.kind == "int" else data

    def _admit(self, machine: Machine, places: Array) -> None:
        if self.journal is not None and len(self._texture.levels) > 1:
            machine.forbid(places >= len(self._unknown))  # Only the first level is watched.
        if self._has_unknown:
            machine.forbid(self._unknown.take(places, 0, mode="wrap").any(axis=1))

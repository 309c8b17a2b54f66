"""Filter textures as Vulkan describes it, in double precision.

A number here may be an array with an element for each invocation. So nothing branches on one, but through a Calculator.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any

from spirvane.interpreter.scalar.textures import Texture
from spirvane.semantics.numbers import NUMBERS
from spirvane.semantics.values import Scalar, Value
from spirvane.workload.samplers import COMPARISONS, Sampler

# For each face of a cube, the axis and the sign of the direction that s follows, and then those of t.
_FACES = (((2, 2, 0, 0, 0, 0), (-1, 1, 1, 1, 1, -1)), ((1, 1, 2, 2, 1, 1), (-1, -1, 1, -1, -1, -1)))
_GATHERED = ((0, 1), (1, 1), (1, 0), (0, 0))


class Calculator:
    """For Python's numbers. What has no result raises ValueError or an ArithmeticError."""

    any: Callable[[Any], bool] = bool
    floor: Callable[[Any], Any] = math.floor
    round: Callable[[Any], Any] = round
    divide: Callable[[Any, Any], Any] = operator.truediv
    modulo: Callable[[Any, Any], Any] = operator.mod  # By the size of a level, or twice that.
    weigh: Callable[[Any, Any], Any] = operator.mul  # A weight of zero must give zero, if it is ever passed.

    def select(self, condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
        return if_true if condition else if_false

    def pick(self, index: Scalar, choices: Value) -> Scalar:
        return choices[index]

    def clamp(self, number: Scalar, low: Scalar, high: Scalar) -> Scalar:
        return low if number < low else high if number > high else number

    def log2(self, number: Scalar) -> Scalar:
        """In single precision, where all ways of computing it agree."""
        return NUMBERS.function("log2", 32, number) if number else -math.inf

    def extent(self, texture: Texture, level: Scalar) -> Value:
        return texture.extent(level)

    def texel(self, texture: Texture, level: Scalar, index: tuple[Scalar, ...]) -> list[Scalar]:
        return texture.texel(level, index)


CALCULATOR = Calculator()


def greater(c: Calculator, one: Scalar, other: Scalar) -> Scalar:
    return c.select(one < other, other, one)


def _wrap(c: Calculator, mode: str, at: Scalar, size: Scalar) -> Scalar:
    if mode == "repeat":
        return c.modulo(at, size)
    if mode == "mirrored_repeat":
        at = c.modulo(at, 2 * size)
        return c.select(at < size, at, 2 * size - 1 - at)
    return c.clamp(at, 0, size - 1)


def _face_of(c: Calculator, direction: Value) -> Scalar:
    x, y, z = map(abs, direction)
    axis = c.select((z >= y) & (z >= x), 2, c.select(y >= x, 1, 0))
    return 2 * axis + (c.pick(axis, direction) < 0)


def _on_face(c: Calculator, face: Scalar, direction: Value) -> list[Scalar]:
    major = abs(c.pick(face // 2, direction))
    along = [c.pick(face, signs) * c.pick(c.pick(face, axes), direction) for axes, signs in _FACES]
    return [c.divide(0.5 * each, major) + 0.5 for each in along]


def level_of_detail(c: Calculator, texture: Texture, point: Value, slopes: list[Value]) -> Scalar:
    """`slopes` are the point's derivatives along x and y."""
    if texture.image.dimension == "Cube":
        face = _face_of(c, point)
        major, minors = c.pick(face // 2, point), [c.pick(face, axes) for axes, _ in _FACES]

        def on_face(slope: Value, axis: Scalar) -> Scalar:
            turn = c.pick(axis, slope) * major - c.pick(axis, point) * c.pick(face // 2, slope)
            return c.divide(0.5 * turn, major * major)

        slopes = [[on_face(slope, axis) for axis in minors] for slope in slopes]
    steps = [map(operator.mul, slope, texture.extent(0)) for slope in slopes]
    return 0.5 * c.log2(greater(c, *(reduce(operator.add, [each * each for each in step]) for step in steps)))


class Lookup:
    """One filtered read."""

    def __init__(
        self, c: Calculator, texture: Texture, sampler: Sampler, point: Value, layer: Scalar, reference: Scalar | None
    ) -> None:
        self._calculator = c
        self._texture = texture
        self._sampler = sampler
        self._reference = reference
        self._is_cube = texture.image.dimension == "Cube"
        layers = texture.count("layers") // (6 if self._is_cube else 1)
        self._layer = c.clamp(c.round(layer), 0, layers - 1) if texture.image.is_arrayed else 0
        self._face = _face_of(c, point) if self._is_cube else 0
        self._point = _on_face(c, self._face, point) if self._is_cube else point

    def sample(self, detail: Scalar, offset: Value) -> list[Scalar]:
        c, last = self._calculator, len(self._texture.levels) - 1
        detail = c.clamp(detail, 0.0, float(last))
        if self._sampler.mipmap == "nearest" or not self._texture.is_float:
            return self._filter(-c.floor(0.5 - detail), offset)
        level = c.floor(detail)
        weights = [(level, 1 - (detail - level)), (c.clamp(level + 1, 0, last), detail - level)]
        return self._blend([(weight, self._filter(at, offset)) for at, weight in weights if c.any(weight)])

    def gather(self, channel: Scalar, offsets: list[Value]) -> list[Scalar]:
        """With one offset, the four texels around the point. With four, the first texel of each."""
        c, extent = self._calculator, self._texture.extent(0)
        corner = [c.floor(at - 0.5) for at in self._scaled(extent)]
        steps = offsets if len(offsets) == 4 else [list(map(operator.add, step, offsets[0])) for step in _GATHERED]
        places = [list(map(self._address, map(operator.add, corner, step), extent)) for step in steps]
        return [c.pick(channel, self._texel(0, place, extent)) for place in places]

    def _scaled(self, extent: Value) -> Value:
        return self._point if self._texture.image.dimension == "Rect" else list(map(operator.mul, self._point, extent))

    def _filter(self, level: Scalar, offset: Value) -> list[Scalar]:
        c = self._calculator
        extent = c.extent(self._texture, level)
        position = [at + step if c.any(step) else at for at, step in zip(self._scaled(extent), offset, strict=False)]
        if self._sampler.filter == "nearest" or not self._texture.is_float:
            nearest = [c.floor(at) for at in position]
            if self._is_cube:
                nearest = [c.clamp(at, 0, size - 1) for at, size in zip(nearest, extent, strict=True)]
            return self._texel(level, list(map(self._address, nearest, extent)), extent)
        sides = []
        for at, size in zip(position, extent, strict=True):
            centred = at - 0.5
            low = c.floor(centred)
            share = centred - low
            sides.append([(1 - share, self._address(low, size)), (share, self._address(low + 1, size))])
        weighted = []
        for corner in product(*sides):
            weights, place = zip(*corner, strict=True)
            if c.any(weight := reduce(operator.mul, weights)):
                weighted.append((weight, self._texel(level, place, extent)))
        return self._blend(weighted)

    def _address(self, at: Scalar, size: Scalar) -> Scalar:
        """Only a border, or the next face of a cube, is still outside afterwards."""
        is_kept = self._is_cube or self._sampler.address == "clamp_to_border"
        return at if is_kept else _wrap(self._calculator, self._sampler.address, at, size)

    def _texel(self, level: Scalar, place: Value, extent: Value) -> list[Scalar]:
        c, texture = self._calculator, self._texture
        layers = [self._layer] * texture.image.is_arrayed
        if self._is_cube:
            texel = self._cube_texel(level, place[0], place[1], extent[0])
        elif self._sampler.address == "clamp_to_border":
            inside = [c.clamp(at, 0, size - 1) for at, size in zip(place, extent, strict=True)]
            is_inside = reduce(operator.and_, map(operator.eq, place, inside))
            pairs = zip(c.texel(texture, level, (*layers, *inside[::-1])), texture.constant_texel(0, 0), strict=True)
            texel = [c.select(is_inside, channel, border) for channel, border in pairs]
        else:
            texel = c.texel(texture, level, (*layers, *place[::-1]))
        if self._reference is None:
            return texel
        return [1 * COMPARISONS[self._sampler.compare](self._reference, texel[0])] * 4

    def _cube_texel(self, level: Scalar, x: Scalar, y: Scalar, size: Scalar) -> list[Scalar]:
        """Beyond a corner is the mean of the three texels that meet there."""
        c = self._calculator
        inside_x, inside_y = c.clamp(x, 0, size - 1), c.clamp(y, 0, size - 1)
        is_corner = (x != inside_x) & (y != inside_y)
        if not c.any(is_corner):
            return self._side_texel(level, x, y, size)
        texels = [self._side_texel(level, *at, size) for at in ((inside_x, inside_y), (x, inside_y), (inside_x, y))]
        mean = self._blend([(1 / 3, texel) for texel in texels]) if self._texture.is_float else texels[0]
        choices = zip(mean, *texels[1:], strict=True)
        return [c.select(is_corner, one, c.select(y == inside_y, beside, below)) for one, beside, below in choices]

    def _side_texel(self, level: Scalar, x: Scalar, y: Scalar, size: Scalar) -> list[Scalar]:
        """Beyond an edge lies the next face."""
        c, face = self._calculator, self._face
        if c.any((x < 0) | (x >= size) | (y < 0) | (y >= size)):
            direction = [1.0 - 2 * (face & 1)] * 3
            for at, (axes, signs) in zip((x, y), _FACES, strict=True):
                along, axis = c.pick(face, signs) * ((2 * at + 1) / size - 1), c.pick(face, axes)
                direction = [c.select(axis == number, along, each) for number, each in enumerate(direction)]
            face = _face_of(c, direction)
            x, y = (c.clamp(c.floor(at * size), 0, size - 1) for at in _on_face(c, face, direction))
        return c.texel(self._texture, level, (6 * self._layer + face, y, x))

    def _blend(self, weighted: list[tuple[Scalar, list[Scalar]]]) -> list[Scalar]:
        weigh, total = self._calculator.weigh, [0.0] * 4
        for weight, texel in weighted:
            total = [before + weigh(weight, channel) for before, channel in zip(total, texel, strict=True)]
        return total

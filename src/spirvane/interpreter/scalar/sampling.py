"""Filter textures as Vulkan describes it, in double precision."""

from __future__ import annotations

import math
import operator
from itertools import product
from typing import Any

from spirvane.interpreter.scalar.textures import Texture
from spirvane.semantics.values import Value
from spirvane.workload.samplers import COMPARISONS, WRAPS, Sampler

# For each face of a cube, the axis and sign of the direction that s and t follow.
_FACES = (
    ((2, -1), (1, -1)), ((2, 1), (1, -1)), ((0, 1), (2, 1)), ((0, 1), (2, -1)), ((0, 1), (1, -1)), ((0, -1), (1, -1)),
)  # fmt: skip
_GATHERED = ((0, 1), (1, 1), (1, 0), (0, 0))


def face_of(direction: Value) -> int:
    axis = max((2, 1, 0), key=lambda axis: abs(direction[axis]))
    return 2 * axis + int(direction[axis] < 0)


def on_face(face: int, direction: Value) -> list[float]:
    major = abs(direction[face // 2])
    return [0.5 * sign * direction[axis] / major + 0.5 for axis, sign in _FACES[face]]


def level_of_detail(texture: Texture, point: Value, slopes: list[Value]) -> float:
    """`slopes` are the point's derivatives along x and y."""
    if texture.image.dimension == "Cube":
        face = face_of(point)
        major = point[face // 2]
        slopes = [
            [0.5 * (slope[axis] * major - point[axis] * slope[face // 2]) / (major * major) for axis, _ in _FACES[face]]
            for slope in slopes
        ]
    scale = max(math.hypot(*map(operator.mul, slope, texture.extent(0))) for slope in slopes)
    return math.log2(scale) if scale else -math.inf


class Lookup:
    """One filtered read. A point that is not finite raises ValueError or an ArithmeticError."""

    def __init__(self, texture: Texture, sampler: Sampler, point: Value, layer: float, reference: float | None) -> None:
        self._texture = texture
        self._sampler = sampler
        self._reference = reference
        self._is_cube = texture.image.dimension == "Cube"
        layers = texture.count("layers") // (6 if self._is_cube else 1)
        self._layer = min(max(round(layer), 0), layers - 1)
        self._face = face_of(point) if self._is_cube else 0
        self._point = on_face(self._face, point) if self._is_cube else point

    def sample(self, detail: float, offset: Value) -> list[Any]:
        detail = min(max(detail, 0.0), len(self._texture.levels) - 1)
        if self._sampler.mipmap == "nearest" or not self._texture.is_float:
            return self._filter(math.ceil(detail - 0.5), offset)
        level = math.floor(detail)
        weights = [(level, 1 - (detail - level)), (level + 1, detail - level)]
        return _blend([(weight, self._filter(at, offset)) for at, weight in weights if weight])

    def gather(self, channel: int, offsets: list[Value]) -> list[Any]:
        """With one offset, the four texels around the point. With four, the first texel of each."""
        corner = [math.floor(at - 0.5) for at in self._scaled(0)]
        steps = offsets if len(offsets) == 4 else [list(map(operator.add, step, offsets[0])) for step in _GATHERED]
        return [self._texel(0, list(map(operator.add, corner, step)))[channel] for step in steps]

    def _scaled(self, level: int) -> list[float]:
        if self._texture.image.dimension == "Rect":
            return list(self._point)
        return list(map(operator.mul, self._point, self._texture.extent(level)))

    def _filter(self, level: int, offset: Value) -> list[Any]:
        position = list(map(operator.add, self._scaled(level), offset))
        if self._sampler.filter == "nearest" or not self._texture.is_float:
            nearest = [math.floor(at) for at in position]
            if self._is_cube:
                nearest = list(map(WRAPS["clamp_to_edge"], nearest, self._texture.extent(level)))
            return self._texel(level, nearest)
        sides = []
        for at in position:
            low = math.floor(at - 0.5)
            sides.append([(low, 1 - (at - 0.5 - low)), (low + 1, at - 0.5 - low)])
        corners = [(math.prod(weight for _, weight in corner), [at for at, _ in corner]) for corner in product(*sides)]
        return _blend([(weight, self._texel(level, place)) for weight, place in corners if weight])

    def _texel(self, level: int, place: list[int]) -> list[Any]:
        texture, extent = self._texture, self._texture.extent(level)
        if self._is_cube:
            texel = self._cube_texel(level, place[0], place[1], extent[0])
        else:
            wrapped = list(map(WRAPS[self._sampler.address], place, extent))
            index = (*[self._layer] * texture.image.is_arrayed, *wrapped[::-1])
            texel = texture.texel(level, index) if texture.contains(level, index) else texture.constant_texel(0, 0)
        if self._reference is None:
            return texel
        return [int(COMPARISONS[self._sampler.compare](self._reference, texel[0]))] * 4

    def _cube_texel(self, level: int, x: int, y: int, size: int) -> list[Any]:
        """Beyond an edge lies the next face. Beyond a corner is the mean of the three texels that meet there."""
        clamp, face = WRAPS["clamp_to_edge"], self._face
        inside_x, inside_y = clamp(x, size), clamp(y, size)
        if x != inside_x and y != inside_y:
            places = ((inside_x, inside_y), (x, inside_y), (inside_x, y))
            texels = [self._cube_texel(level, *place, size) for place in places]
            return _blend([(1 / 3, texel) for texel in texels]) if self._texture.is_float else texels[0]
        if (x, y) != (inside_x, inside_y):
            direction = [-1.0 if face % 2 else 1.0] * 3
            for at, (axis, sign) in zip((x, y), _FACES[face], strict=True):
                direction[axis] = sign * ((2 * at + 1) / size - 1)
            face = face_of(direction)
            x, y = (clamp(math.floor(at * size), size) for at in on_face(face, direction))
        return self._texture.texel(level, (6 * self._layer + face, y, x))


def _blend(weighted: list[tuple[float, list[Any]]]) -> list[Any]:
    total = [0.0] * 4
    for weight, texel in weighted:
        total = [before + weight * channel for before, channel in zip(total, texel, strict=True)]
    return total

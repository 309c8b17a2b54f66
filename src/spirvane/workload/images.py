"""Images as arrays: their axes, formats and levels."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvane.errors import Unsupported, UsageError
from spirvane.reflection.model import ImageType

_DIMENSIONS = {"1D": 1, "2D": 2, "3D": 3, "Cube": 2, "Rect": 2, "Buffer": 1, "SubpassData": 2}
_FORMAT = re.compile(r"(R|Rg|Rgba)(8|16|32|64)(f|i|ui|Snorm|)")
_PACKED_FORMATS = {
    "Rgb10A2": ("", [10, 10, 10, 2]),
    "Rgb10a2ui": ("ui", [10, 10, 10, 2]),
    "R11fG11fB10f": ("uf", [11, 11, 10]),
}


def axes_of(image: ImageType) -> list[str]:
    """The axes of an image's array, outermost first, before that of the channels."""
    if image.dimension not in _DIMENSIONS or not image.texel.is_number:
        raise Unsupported(f"running with an image of dimension {image.dimension} and type {image.texel.name}")
    outer = ["layers"] * (image.is_arrayed or image.dimension == "Cube") + ["samples"] * image.is_multisampled
    return outer + ["depth", "height", "width"][-_DIMENSIONS[image.dimension] :]


def channel_format(image: ImageType) -> tuple[str, list[int]]:
    """How channels are encoded ("f", "uf", "i", "ui", "Snorm" or "" for unorm), and the bits of each."""
    if match := _FORMAT.fullmatch(image.format):
        return match[3], [int(match[2])] * len(match[1])
    plain = {"float": "f", "int": "i", "uint": "ui"}[image.texel.kind], [8 * image.texel.size] * 4
    return _PACKED_FORMATS.get(image.format, plain)


def quantize(numbers: NDArray[Any], encoding: str, bits: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """What a channel gives back once each number is stored in it, and which of them it cannot hold."""
    if encoding in ("i", "ui"):
        low = -(1 << (bits - 1)) if encoding == "i" else 0
        return numbers, (numbers < low) | (numbers > low + (1 << bits) - 1)
    with np.errstate(all="ignore"):
        numbers = numbers.astype(np.float64)
        if encoding == "f":
            stored = np.where(np.isnan(numbers), np.nan, numbers).astype(f"f{bits // 8}")
        elif encoding == "uf":
            step = np.ldexp(1.0, np.maximum(np.frexp(numbers)[1] - 1, -14) - (bits - 5))
            top = np.where(np.isinf(numbers), np.inf, 65536.0 - 2.0 ** (15 - (bits - 5)))
            stored = np.minimum(np.rint(np.maximum(numbers, 0.0) / step) * step, top) + 0.0
        else:
            largest = (1 << (bits - bool(encoding))) - 1
            clamped = np.where(np.isnan(numbers), 0.0, numbers).clip(-1.0 if encoding else 0.0, 1.0)
            stored = np.rint(clamped * largest) / largest + 0.0
    return stored, np.zeros(numbers.shape, bool)


def from_floats(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """To an array of unsigned bytes or shorts, in which the largest value stands for 1."""
    largest = np.iinfo(dtype).max
    return np.rint(np.nan_to_num(values.astype(np.float64)).clip(0, 1) * largest).astype(dtype)  # type: ignore[no-any-return]


def levels_of(given: Any) -> list[NDArray[Any]]:
    """An image is given as an array, or as a tuple of arrays, one for each mip level."""
    try:
        levels = [np.asarray(level) for level in (given if isinstance(given, tuple) else [given])]
    except ValueError:
        levels = []
    if not levels or any(level.dtype.kind not in "fiub" for level in levels):
        raise UsageError("an image must be an array of numbers, or a tuple with one for each mip level")
    return levels


class GivenImage:
    """What a user gave for an image, checked, with its `levels` holding what the image's format would."""

    def __init__(self, name: str, image: ImageType, given: Any) -> None:
        self.name = name
        self.image = image
        self.axes = axes_of(image)
        self.dimensions = _DIMENSIONS[image.dimension]
        self.is_float = image.texel.kind == "float"
        self.encoding, self.bits = channel_format(image)
        self._given = levels_of(given)
        self.levels = [self._convert(level) for level in self._given]
        self._check_levels()

    def _convert(self, given: NDArray[Any]) -> NDArray[Any]:
        rank, texel = len(self.axes), self.image.texel
        texels = given[..., None] if given.ndim == rank < 3 else given
        if texels.ndim == rank + 2 and len(texels) == 1:
            texels = texels[0]
        if texels.ndim != rank + 1 or not texels.size or texels.shape[-1] > 4:
            shape = ", ".join(self.axes)
            raise UsageError(f"{self.name} needs an array of shape ({shape}, 1 to 4 channels), found {given.shape}")
        if given.dtype.kind not in ("fiub" if self.is_float else "iub"):
            raise UsageError(f"{self.name} holds {texel.name}, found an array of {given.dtype}")
        if self.image.dimension == "Cube" and (len(texels) % 6 or texels.shape[1] != texels.shape[2]):
            raise UsageError(f"{self.name} needs six square faces for each cube, found shape {given.shape}")
        with np.errstate(all="ignore"):
            scaled = texels / np.iinfo(given.dtype).max if self._is_normalized(given) else texels
            level = np.array(scaled, texel.dtype())
        if not self.is_float and given.dtype.itemsize > texel.size and (level != texels).any():
            raise UsageError(f"{self.name} has a value that {texel.name} cannot hold")
        for channel, bits in enumerate(self.bits[: level.shape[-1]]):
            if bits != 8 * texel.size:
                level[..., channel], is_lost = quantize(level[..., channel], self.encoding, bits)
                if is_lost.any():
                    raise UsageError(f"{self.name} has a value that the format {self.image.format} cannot hold")
        return level

    def _is_normalized(self, given: NDArray[Any]) -> bool:
        return self.is_float and given.dtype.kind == "u" and given.dtype.itemsize <= 2

    def _check_levels(self) -> None:
        *outer, channels = self.levels[0].shape
        for number, level in enumerate(self.levels):
            sizes = [max(size >> number, 1) for size in outer[-self.dimensions :]]
            if level.shape != (wanted := (*outer[: -self.dimensions], *sizes, channels)):
                raise UsageError(f"level {number} of {self.name} needs shape {wanted}, found {level.shape}")

    def extent(self, level: int) -> tuple[int, ...]:
        """Width first."""
        return tuple(self.levels[level].shape[-2 : -2 - self.dimensions : -1])

    def count(self, axis: str) -> int:
        return int(self.levels[0].shape[self.axes.index(axis)]) if axis in self.axes else 1

    def as_given(self, mask: NDArray[Any] | None = None) -> NDArray[Any]:
        """The first level, in the shape and with the scale that it was given in."""
        given, texels = self._given[0], self.levels[0]
        mask = np.zeros(texels.shape, bool) if mask is None else mask
        texels = from_floats(texels, given.dtype) if self._is_normalized(given) else texels
        return np.ma.MaskedArray(texels.reshape(given.shape), mask.reshape(given.shape), fill_value=0)

"""An image during a run, with what was stored in it and by whom."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvane.interpreter.scalar.memory import Access
from spirvane.interpreter.scalar.monitor import Finding, History, Monitor
from spirvane.ir.code import Instruction
from spirvane.ir.constants import to_signed
from spirvane.reflection.model import ImageType
from spirvane.semantics.values import Scalar, Undefined, Value
from spirvane.workload.images import GivenImage, quantize

BEYOND_FORMAT = "a value that the image's format cannot hold"


class Texture(GivenImage):
    """An index is a tuple with a number for each of `axes_of`."""

    def __init__(self, monitor: Monitor, name: str, image: ImageType, given: Any, is_watched: bool) -> None:
        super().__init__(name, image, given)
        self.history = History(monitor, name, "texel") if is_watched else None
        self._monitor = monitor
        self.unknown = np.zeros(self.levels[0].shape, bool)
        self.stores: dict[tuple[int, ...], Finding] = {}  # Of undefined values, by index and channel.

    def contains(self, level: int, index: tuple[int, ...]) -> bool:
        if not 0 <= level < len(self.levels):
            return False
        return all(0 <= at < size for at, size in zip(index, self.levels[level].shape, strict=False))

    def texel(self, level: int, index: tuple[int, ...]) -> list[Any]:
        """Four numbers, with signed integers as such."""
        channels: list[Any] = self.levels[level][index].tolist()[: len(self.bits)]
        if self.stores:
            for channel in range(len(channels)):
                if finding := self.stores.get((*index, channel)):
                    channels[channel] = finding.value
        return channels + self.constant_texel(0, 1)[len(channels) :]

    def constant_texel(self, colour: int, alpha: int) -> list[Any]:
        return [float(each) if self.is_float else each for each in (colour, colour, colour, alpha)]

    def note(self, site: Instruction, kind: int, index: tuple[int, ...]) -> None:
        if self.history is not None and not self._monitor.current.is_helper:
            self.history.note(site, kind, self.number_of(index), [0])

    def number_of(self, index: tuple[int, ...]) -> int:
        number = 0
        for at, size in zip(index, self.levels[0].shape, strict=False):
            number = number * size + at
        return number

    def write(self, site: Instruction, index: tuple[int, ...], scalars: Value, width: int) -> None:
        """`width` is that of the scalars. Channels that they do not reach become undefined."""
        for channel, bits in enumerate(self.bits[: self.levels[0].shape[-1]]):
            number = scalars[channel] if channel < len(scalars) else None
            if isinstance(number, int | float):
                number = to_signed(int(number), width) if self.image.texel.kind == "int" else number
                stored, is_lost = quantize(np.array([number]), self.encoding, bits)
                number = None if is_lost[0] else stored[0]
            if number is None:
                number = Undefined(BEYOND_FORMAT, site)
            is_unknown = self.unknown[*index, channel] = isinstance(number, Undefined)
            if is_unknown:
                self.stores[*index, channel] = Finding(
                    "undefined-output", site, "", self._monitor.current.place, number
                )
            else:
                self.stores.pop((*index, channel), None)
            self.levels[0][*index, channel] = 0 if is_unknown else number

    # An atomic operation sees an image as memory, with a texel's number for its offset.

    def load(self, number: Scalar, access: Access) -> Value:
        if isinstance(number, Undefined):
            return [number]
        index = self._index_of(number)
        self.note(access.site, access.kind, index)
        value = self.texel(0, index)[0]
        return [value & ((1 << 8 * access.size) - 1) if isinstance(value, int) else value]

    def store(self, number: Scalar, access: Access, scalars: Value) -> None:
        if not isinstance(number, Undefined):
            index = self._index_of(number)
            self.note(access.site, access.kind, index)
            self.write(access.site, index, [*scalars, *self.texel(0, index)[1:]], 8 * access.size)

    def _index_of(self, number: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(number, self.levels[0].shape[:-1])))

    def contents(self) -> NDArray[Any]:
        """The first level, masked where it is undefined."""
        for place, finding in sorted(self.stores.items()):
            cause = "" if finding.value is None else finding.value.cause
            finding.message = f"texel {place[-2::-1]} of {self.name} is left undefined, by {cause}"
            self._monitor.record(finding)
        return self.as_given(self.unknown)

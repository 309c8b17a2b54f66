"""Find the first place where one result is not what another allows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from operator import attrgetter
from typing import Any

import numpy as np

from spirvane.reflection.model import Descriptor
from spirvane.terminal import printable
from spirvane.workload.images import channel_format
from spirvane.workload.outcome import UNDEFINED_OUTPUT, Outcome
from spirvane.workload.packing import Array, channels, columns
from spirvane.workload.slots import Port, Slot, as_bytes, describe_port, describe_slot

SAME_BITS = -1.0  # A tolerance under which even the two zeros differ. A device or another compiler may mix them up.
_PLACE = attrgetter("invocation")


@dataclass(frozen=True)
class Difference:
    place: str
    expected: str
    actual: str

    def __str__(self) -> str:
        return f"{self.place}: expected {self.expected}, found {self.actual}"


def find_difference(
    expected: Outcome, actual: Outcome, tolerance: float = 0.0, guide: Outcome | None = None
) -> Difference | None:
    return next(differences(expected, actual, tolerance, guide), None)


def differences(
    expected: Outcome, actual: Outcome, tolerance: float = 0.0, guide: Outcome | None = None
) -> Iterator[Difference]:
    """The first in each buffer, image and output. Where `expected` is undefined, `actual` may be anything.

    Floats match if both are NaN, or within `tolerance` times the larger of 1 and the expected magnitude.
    If `expected` came from a device, `guide` is the interpreter's result, which knows the types and what is defined.
    """
    guide = guide or expected
    if not guide.is_comparable:
        return
    if fatal := [each for each in actual.undefined if each.code != UNDEFINED_OUTPUT]:
        yield Difference("the run", "defined behaviour", f"{fatal[0].code}: {fatal[0].message}")
        return
    if guide.entry and guide.entry.stage == "kernel":  # Unlike debugPrintf, its printf is part of what it does.
        for wanted, printed in zip_longest(sorted(expected.printed, key=_PLACE), sorted(actual.printed, key=_PLACE)):
            if wanted != printed:
                yield Difference(
                    "printf", *(f"{it.text!r} in {it.invocation}" if it else "no more" for it in (wanted, printed))
                )
                break
    pair = _Pair(expected, actual, tolerance, guide)
    found = [pair.discards(), *map(pair.buffer, expected.buffers), *map(pair.image, expected.images)]
    yield from filter(None, [*found, *map(pair.output, expected.outputs)])


def _unequal(expected: Array, actual: Array, tolerance: float) -> Any:
    with np.errstate(all="ignore"):
        if expected.dtype.kind != "f":
            return expected != actual.astype(expected.dtype)
        wide, other = expected.astype(np.float64), actual.astype(expected.dtype).astype(np.float64)
        is_near = np.isfinite(wide) & (abs(wide - other) <= tolerance * np.maximum(abs(wide), 1))
    is_equal = (wide == other) & (np.signbit(wide) == np.signbit(other))
    return ~(is_equal | is_near | (np.isnan(wide) & np.isnan(other)))


class _Pair:
    def __init__(self, expected: Outcome, actual: Outcome, tolerance: float, guide: Outcome) -> None:
        self._expected = expected
        self._actual = actual
        self._tolerance = tolerance
        self._guide = guide
        self._descriptors: dict[Slot, list[Descriptor]] = {}
        for descriptor in guide.entry.descriptors if guide.entry else []:
            self._descriptors.setdefault(descriptor.slot(), []).append(descriptor)

    def _describe(self, slot: Slot) -> tuple[str, list[Descriptor]]:
        descriptors = self._descriptors.get(slot[:2], [])
        name = printable(descriptors[0].name) if descriptors else ""
        return f"{name}[{slot[2]}]" if name and len(slot) == 3 else name, descriptors

    def _absence(self, slot: Slot) -> Difference | None:
        """A runner need not give back what the shader cannot write."""
        is_written = any("write" in descriptor.access for descriptor in self._describe(slot)[1])
        return Difference(describe_slot(slot), "its contents", "nothing") if is_written else None

    def discards(self) -> Difference | None:
        wanted, found = self._expected.discarded, self._actual.discarded
        if wanted is None or found is None or wanted.shape != found.shape or (wanted == found).all():
            return None
        y, x = np.argwhere(wanted != found)[0]
        return Difference(f"fragment ({x}, {y})", *(("a discard", "none") if wanted[y, x] else ("no discard", "one")))

    def buffer(self, slot: Slot) -> Difference | None:
        if slot not in self._actual.buffers:
            return self._absence(slot)
        wanted, found = (as_bytes(result.buffers[slot], "a buffer") for result in (self._expected, self._actual))
        if len(wanted) != len(found):
            return Difference(describe_slot(slot), f"{len(wanted)} bytes", str(len(found)))
        free, unknown = (
            np.frombuffer(result.undefined_bytes.get(slot, b"").ljust(len(wanted), b"\0")[: len(wanted)], bool)
            for result in (self._guide, self._actual)
        )
        is_wrong = (np.frombuffer(wanted, np.uint8) != np.frombuffer(found, np.uint8)) & ~free
        name, descriptors = self._describe(slot)
        blocks = [each.type for each in descriptors if each.is_buffer and each.type.size <= len(wanted)]
        for block in blocks if is_wrong.any() else []:
            for column in columns(block, block.length_in(len(wanted))):
                if column.scalar.kind == "float":
                    is_near = ~_unequal(column.read(wanted), column.read(found), self._tolerance)
                    is_wrong[column.bytes()[is_near]] = False
        is_wrong |= unknown & ~free
        if not is_wrong.any():
            return None
        offset = int(is_wrong.argmax())
        path, start, scalar = (blocks[0].find(offset) if blocks else None) or ("", offset, None)
        dtype = scalar.dtype() if scalar and start + scalar.size <= len(wanted) else np.dtype(np.uint8)
        before, after = (str(np.frombuffer(data, dtype, 1, start)[0]) for data in (wanted, found))
        place = f"{name}{path} ({describe_slot(slot)}, byte {start})".lstrip()
        return Difference(place, before, "an undefined value" if unknown[offset] else after)

    def image(self, slot: Slot) -> Difference | None:
        if slot not in self._actual.images:
            return self._absence(slot)
        name, descriptors = self._describe(slot)
        wanted, tolerance = self._expected.images[slot], self._tolerance
        for image in [each.image for each in descriptors if each.image and tolerance > 0]:
            encoding, bits = channel_format(image)
            # A value that is rounded differently may land on the next step of the format.
            steps = {"": 2.0 ** -min(bits), "Snorm": 2.0 ** (1 - min(bits)), "uf": 2**-5, "f": 2**-10 * (bits[0] == 16)}
            tolerance += 1.01 * steps.get(encoding, 0)
        found = self._actual.images[slot]
        if (
            tolerance > 0
            and wanted.dtype == found.dtype
            and any(each.image and each.image.texel.kind == "float" for each in descriptors)
            and wanted.dtype.kind == "u"
        ):
            tolerance += 1.01 / np.iinfo(wanted.dtype).max
            wanted, found = (each / np.iinfo(wanted.dtype).max for each in (wanted, found))
        place = f"{name} ({describe_slot(slot)})".lstrip()
        return _compare_arrays(place, wanted, found, self._guide.images.get(slot), tolerance)

    def output(self, port: Port) -> Difference | None:
        wanted, found = self._expected.outputs[port], self._actual.outputs.get(port)
        if found is None and not self._actual.is_interpreted and isinstance(port, str):
            return None  # Devices give back only colours and depths.
        if port == "FragDepth" and not self._actual.is_interpreted:
            wanted = np.ma.masked_invalid(wanted).clip(0, 1)
        if found is None or (found.shape[:-1] == wanted.shape[:-1] and found.shape != wanted.shape):
            padded = np.ma.MaskedArray(np.zeros(wanted.shape, wanted.dtype), True)
            if found is not None:
                padded[..., : found.shape[-1]] = found[..., : wanted.shape[-1]]
            found = padded
        if (
            self._guide.discarded is not None
            and self._guide.discarded.shape == wanted.shape[:-1]
            and self._actual.is_interpreted
        ):
            wanted = np.ma.masked_where(np.broadcast_to(self._guide.discarded[..., None], wanted.shape), wanted)
        variables = self._guide.entry.outputs if self._guide.entry else []
        names = [each.name for each in variables if any(channel.port == port for channel in channels(each))]
        place = f"{printable(', '.join(names))} ({describe_port(port)})".lstrip()
        return _compare_arrays(place, wanted, found, self._guide.outputs.get(port), self._tolerance)


def _compare_arrays(place: str, wanted: Any, found: Any, guide: Any, tolerance: float) -> Difference | None:
    if wanted.shape != found.shape:
        return Difference(place, f"the shape {wanted.shape}", str(found.shape))
    free, unknown = np.ma.getmaskarray(wanted), np.ma.getmaskarray(found)
    if guide is not None and guide.shape == wanted.shape:
        free = free | np.ma.getmaskarray(guide)
    is_wrong = (_unequal(np.ma.getdata(wanted), np.ma.getdata(found), tolerance) | unknown) & ~free
    if not is_wrong.any():
        return None
    index = tuple(np.argwhere(is_wrong)[0].tolist())
    return Difference(
        f"{place} at {list(index)}", str(wanted[index]), "an undefined value" if unknown[index] else str(found[index])
    )

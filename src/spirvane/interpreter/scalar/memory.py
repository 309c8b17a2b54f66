"""Memory that is addressed in bytes: buffers, push constants and shared variables.

An invocation's own variables are plain lists of scalars instead. Either way a pointer is a memory and
an offset, and the offset of a pointer that has left its object is an Undefined that says how.
"""

from __future__ import annotations

import math
import struct
from typing import Any, Final, final

from spirvane.analysis.layout import Layout, scalar_bytes
from spirvane.interpreter.scalar.monitor import READ, WRITE, Finding, History, Monitor
from spirvane.ir.code import Instruction
from spirvane.ir.constants import to_signed
from spirvane.ir.types import Type
from spirvane.semantics.values import Scalar, Undefined, Value, from_bits, to_bits

_LETTERS: Final = {
    (False, 1): "B",
    (False, 2): "H",
    (False, 4): "I",
    (False, 8): "Q",
    (True, 2): "e",
    (True, 4): "f",
    (True, 8): "d",
}
STRAY_INDEX: Final = "index "
OUT_OF_BOUNDS: Final = "an access out of bounds"


def stray_index(site: Instruction, limits: list[tuple[int, int]], base: Scalar, indices: list[Scalar]) -> Undefined:
    """The offset of a bad access chain. `limits` has the bound and the width of each index."""
    for part in [base, *indices]:
        if isinstance(part, Undefined):
            return part
    for index, (limit, width) in zip(indices, limits, strict=True):
        if index >= limit:
            length = f" into {limit} elements" if limit < 1 << (width - 1) else ""
            return Undefined(f"{STRAY_INDEX}{to_signed(index, width)}{length}", site)
    return Undefined(f"{STRAY_INDEX}{indices[0]} into the buffers that were given", site)


def bad_access(monitor: Monitor, site: Instruction, offset: Scalar, count: int) -> list[Scalar]:
    """Report the use of a bad pointer, and return what a load through it gives."""
    if not isinstance(offset, Undefined):
        monitor.report("out-of-bounds", site, f"there is no descriptor {offset} in the array")
    elif offset.cause.startswith(STRAY_INDEX):
        monitor.report("out-of-bounds", site, f"{offset.cause} is out of bounds", offset)
    else:
        monitor.report("undefined-address", site, f"the address comes from {offset.cause}", offset)
    return [Undefined(OUT_OF_BOUNDS, site)] * count


@final
class Access:
    """What one instruction reads or writes, and how that is laid out."""

    def __init__(self, site: Instruction, kind: int, layout: Layout, pointer_bytes: int = 8) -> None:
        self.site = site
        self.kind = kind
        self.size = layout.size
        self.leaves = [
            (at, pointer_bytes if leaf.is_pointer else scalar_bytes(leaf), leaf) for at, leaf in layout.leaves()
        ]
        self.offsets = [offset for offset, _, _ in self.leaves]
        self.has_floats = any(leaf.is_float for _, _, leaf in self.leaves)
        ends = [0] + [offset + size for offset, size, _ in self.leaves]
        gaps = [offset - end for offset, end in zip(self.offsets, ends, strict=False)]
        self.packer: struct.Struct | None = None  # Moves all the scalars at once, but clears padding if it stores.
        if min(gaps, default=0) >= 0:
            letters = ["?3x" if leaf.is_bool else _LETTERS[leaf.is_float, size] for _, size, leaf in self.leaves]
            self.packer = struct.Struct("<" + "".join(map("{}x{}".format, gaps, letters)))
        self.is_dense = not any(gaps)


def _are_plain(scalars: Value) -> bool:
    """Whether `struct` can move them. It may change the payload of a NaN."""
    for scalar in scalars:
        if isinstance(scalar, Undefined) or (isinstance(scalar, float) and math.isnan(scalar)):
            return False
    return True


@final
class Memory:
    def __init__(self, monitor: Monitor, name: str, data: bytes, is_watched: bool, start: int = 0) -> None:
        """Only memory that `is_watched` is checked for races. `start` is the address of the first byte."""
        self.name = name
        self.data = bytearray(start) + data
        self.start = start
        self._end = len(self.data)
        self.unknown = bytearray()  # 1 for each undefined byte. Empty until there is one.
        self.history = History(monitor, name, "byte") if is_watched else None
        self._monitor = monitor
        self.stores: dict[int, Finding] = {}  # Of undefined values, by offset.
        self._blank = Undefined("part of an undefined value")

    def forget(self, blank: Undefined) -> None:
        """Make all of it undefined."""
        self.unknown = bytearray(b"\1" * len(self.data))
        self._blank = blank

    def load(self, offset: Any, access: Access) -> Value:
        if not isinstance(offset, int) or not self.start <= offset <= self._end - access.size:
            return self._refuse(offset, access)
        if self.history is not None and not self._monitor.current.is_helper:
            self.history.note(access.site, access.kind, offset, access.offsets)
        if access.packer is not None and not (self.unknown and self.unknown.find(1, offset, offset + access.size) >= 0):
            scalars: Value = access.packer.unpack_from(self.data, offset)
            if not access.has_floats or _are_plain(scalars):
                return scalars
        return [self._load_scalar(offset + at, size, leaf) for at, size, leaf in access.leaves]

    def store(self, offset: Any, access: Access, scalars: Value) -> None:
        if self._monitor.current.is_helper:
            return
        if not isinstance(offset, int) or not self.start <= offset <= self._end - access.size:
            self._refuse(offset, access)
            return
        if self.history is not None:
            self.history.note(access.site, access.kind, offset, access.offsets)
        if access.is_dense and access.packer is not None and _are_plain(scalars):
            access.packer.pack_into(self.data, offset, *scalars)
            if self.unknown:
                self.unknown[offset : offset + access.size] = bytes(access.size)
        else:
            for (at, size, leaf), scalar in zip(access.leaves, scalars, strict=True):
                self._store_scalar(offset + at, size, leaf, scalar, access.site)

    def copy(self, offset: Any, source: Memory, start: Any, size: Any, site: Instruction) -> None:
        """Bytes of any type. Those that were undefined still are."""
        if not source._holds(start, size, site, READ) or not self._holds(offset, size, site, WRITE):
            return
        marks = source.unknown[start : start + size]
        causes = [
            (at - start, source.stores[at].value if at in source.stores else source._blank)
            for at in range(start, start + len(marks) if 1 in marks else start)
            if source.unknown[at]
        ]
        self.data[offset : offset + size] = source.data[start : start + size]
        if causes or self.unknown:
            self.unknown = self.unknown or bytearray(len(self.data))
            self.unknown[offset : offset + size] = marks or bytes(size)
        for at, cause in causes:
            self.stores[offset + at] = Finding("undefined-output", site, "", self._monitor.current.place, cause)

    def _holds(self, offset: Any, size: Any, site: Instruction, kind: int) -> bool:
        """Notes the access, or reports it."""
        if isinstance(offset, Undefined) or isinstance(size, Undefined):
            bad_access(self._monitor, site, offset if isinstance(offset, Undefined) else size, 0)
        elif not self.start <= offset <= self._end - size:
            self._report_outside(offset, size, site)
        else:
            if self.history is not None:
                self.history.note(site, kind, offset, list(range(size)))
            return True
        return False

    def report_undefined(self) -> None:
        """At the end of a run, for memory that is an output."""
        for offset, finding in sorted(self.stores.items()):
            if self.unknown[offset] and finding.value is not None:
                finding.message = f"byte {offset} of {self.name} is left undefined, by {finding.value.cause}"
                self._monitor.record(finding)

    def _load_scalar(self, offset: int, size: int, leaf: Type) -> Scalar:
        if 1 in self.unknown[offset : offset + size]:
            return self.stores[offset].value if offset in self.stores else self._blank
        return from_bits(int.from_bytes(self.data[offset : offset + size], "little"), leaf)

    def _store_scalar(self, offset: int, size: int, leaf: Type, scalar: Scalar, site: Instruction) -> None:
        is_unknown = isinstance(scalar, Undefined)
        self.data[offset : offset + size] = (0 if is_unknown else to_bits(scalar, leaf)).to_bytes(size, "little")
        if is_unknown:
            self.unknown = self.unknown or bytearray(len(self.data))
            self.stores[offset] = Finding("undefined-output", site, "", self._monitor.current.place, scalar)
        if self.unknown:
            self.unknown[offset : offset + size] = bytes([is_unknown]) * size

    def _refuse(self, offset: Scalar, access: Access) -> Value:
        if isinstance(offset, Undefined):
            return bad_access(self._monitor, access.site, offset, len(access.leaves))
        self._report_outside(offset, access.size, access.site)
        return [Undefined(OUT_OF_BOUNDS, access.site)] * len(access.leaves)

    def _report_outside(self, offset: int, size: int, site: Instruction) -> None:
        first = offset - self.start
        message = (
            f"bytes {first} to {first + size - 1} are outside {self.name}, which has {len(self.data) - self.start}"
        )
        self._monitor.report("out-of-bounds", site, message)

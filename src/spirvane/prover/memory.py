"""Buffers and workgroup memory, as a log of what was done to each region.

Blocks are executed in an order that their branches allow, so one log serves all paths: each entry says on which it
happened. A load looks back through it, and ends at the first store that surely hit.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple, final

from spirvane.prover.logic import Term
from spirvane.prover.paths import Path
from spirvane.prover.values import EVERYWHERE, Extent, Region, Scalar, choose
from spirvane.prover.world import CONTENTS, World

Extents = Mapping[Region, Extent]


class Stored(NamedTuple):
    """One unit."""

    path: Path
    extent: Extent
    condition: Term
    address: Term
    scalar: Scalar
    is_float: bool  # Whether it is a whole one.


class Forgotten(NamedTuple):
    """From here on the extent holds anything, but the same in both modules if they have come to the same event."""

    path: Path
    extent: Extent
    position: Term


class Moment(NamedTuple):
    path: Path
    lengths: dict[Region, int]  # Of the logs.


class Unit(NamedTuple):
    """What is at an address."""

    scalar: Scalar
    is_written: Term  # Since it was last forgotten.
    is_float: Term


def overlap(one: Extent, other: Extent) -> bool:
    return one[0] < other[1] and other[0] < one[1]


@final
class Memory:
    def __init__(self, world: World) -> None:
        self._world = world
        self._terms = world.terms
        self.logs: dict[Region, list[Stored | Forgotten]] = {region: [] for region in world.regions.values()}
        self.loaded: set[Region] = set()

    def now(self, path: Path) -> Moment:
        return Moment(path, {region: len(log) for region, log in self.logs.items()})

    def everything(self) -> Extents:
        """That can change."""
        return {region: EVERYWHERE for region in self.logs if not region.is_constant}

    def forget(self, path: Path, extents: Extents, position: Term) -> None:
        for region, extent in extents.items():
            self.logs[region].append(Forgotten(path, extent, position))

    def load(self, region: Region, address: Term, extent: Extent, path: Path) -> Scalar:
        self.loaded.add(region)
        return self.look(region, address, extent, path, len(self.logs[region])).scalar

    def look(self, region: Region, address: Term, extent: Extent, path: Path, length: int) -> Unit:
        """After so many entries. The address lies in the extent, or else behaviour is undefined already."""
        terms, log = self._terms, self.logs[region]
        layers: list[tuple[Term, Unit]] = []
        terms.spend(length // 4)
        for at in range(length - 1, -1, -1):
            entry = log[at]
            if not overlap(entry.extent, extent):
                continue
            hits = path.decide(self._hits(entry, address, extent))
            hits = hits if hits is terms.false else terms.both(path.given(entry.path), hits)
            if hits is terms.false:
                continue
            if isinstance(entry, Stored):
                layers.append((hits, Unit(entry.scalar, terms.true, terms.boolean(entry.is_float))))
            else:
                scalar = self._world.opaque(("forgotten", region), 8 * region.unit, entry.position, address)
                self._world.if_alone[scalar.value] = partial(self._before, region, address, extent, path, at)
                layers.append((hits, Unit(scalar, terms.false, terms.false)))
            if hits is terms.true:
                break
        else:
            layers.append((terms.true, Unit(self._initial(region, address), terms.false, terms.false)))
        _, found = layers.pop()
        for hits, (scalar, is_written, is_float) in reversed(layers):
            found = Unit(
                choose(terms, hits, scalar, found.scalar),
                terms.select(hits, is_written, found.is_written),
                terms.select(hits, is_float, found.is_float),
            )
        return found

    def _before(self, region: Region, address: Term, extent: Extent, path: Path, length: int) -> Term:
        return self.look(region, address, extent, path, length).scalar.value

    def _initial(self, region: Region, address: Term) -> Scalar:
        if region.is_workgroup:  # It is not called undefined, which would let B do anything if A has a race.
            return self._world.opaque(("shared", region), 8 * region.unit, address)
        return Scalar(self._terms.unknown((CONTENTS, region), 8 * region.unit, address), self._terms.false)

    def _hits(self, entry: Stored | Forgotten, address: Term, extent: Extent) -> Term:
        terms = self._terms
        if isinstance(entry, Stored):
            return terms.both(entry.condition, terms.equal(entry.address, address))
        (start, end), width = entry.extent, address.width
        is_above = start <= extent[0] or terms.less(terms.integer(start - 1, width), address, width, False)
        is_below = extent[1] <= end or terms.less(address, terms.integer(end, width), width, False)
        return terms.all_of(side for side in (is_above, is_below) if isinstance(side, Term))

    def recent(self, region: Region, extent: Extent, moment: Moment) -> Iterator[tuple[Term, Stored | Forgotten]]:
        """What may have happened in the extent since all of it was last forgotten, and on what condition."""
        terms, log = self._terms, self.logs[region]
        for at in range(moment.lengths[region] - 1, -1, -1):
            entry = log[at]
            terms.spend()
            happened = moment.path.given(entry.path) if overlap(entry.extent, extent) else terms.false
            is_covering = entry.extent[0] <= extent[0] and extent[1] <= entry.extent[1]
            if happened is not terms.false:
                yield happened, entry
            if isinstance(entry, Forgotten) and happened is terms.true and is_covering:
                return

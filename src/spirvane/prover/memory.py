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
from spirvane.prover.values import EVERYWHERE, OFFSET_WIDTH, Extent, Region, Scalar, choose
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


_Sources = list[tuple[Term, Stored | Forgotten]]  # What a load may see, latest first, with the condition for each.


class Moment(NamedTuple):
    path: Path
    lengths: dict[Region, int]  # Of the logs.


class Unit(NamedTuple):
    """What is at an address."""

    scalar: Scalar
    is_written: Term  # Since it was last forgotten.
    is_float: Term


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
        return self._contents(region, address, self._sources(region, address, extent, path, len(self.logs[region])))

    def look(self, region: Region, address: Term, extent: Extent, moment: Moment) -> Unit:
        terms, sources = self._terms, self._sources(region, address, extent, moment.path, moment.lengths[region])
        is_written = is_float = terms.false
        for hits, entry in reversed(sources):
            is_written = terms.select(hits, terms.boolean(isinstance(entry, Stored)), is_written)
            is_float = terms.select(hits, terms.boolean(isinstance(entry, Stored) and entry.is_float), is_float)
        return Unit(self._contents(region, address, sources), is_written, is_float)

    def _sources(self, region: Region, address: Term, extent: Extent, path: Path, length: int) -> _Sources:
        """Among so many entries. The address lies in the extent, or else behaviour is undefined already."""
        terms, log = self._terms, self.logs[region]
        found: _Sources = []
        seen: set[Term] = set()
        for at in range(length - 1, -1, -1):
            entry = log[at]
            if not entry.extent.overlaps(extent):
                continue
            hits = path.decide(self._hits(entry, address, extent))
            hits = hits if hits is terms.false else terms.both(path.given(entry.path), hits)
            if hits is terms.false or hits in seen:
                continue
            seen.add(hits)
            found.append((hits, entry))
            if isinstance(entry, Forgotten):
                before = partial(self._before, region, address, extent, path, at)
                self._world.if_alone[self._forgotten(region, address, entry).value] = before
            if hits is terms.true:
                terms.spend(length - at)
                return found
        terms.spend(length)
        return found

    def _contents(self, region: Region, address: Term, sources: _Sources) -> Scalar:
        found = self._initial(region, address)
        for hits, entry in reversed(sources):
            scalar = entry.scalar if isinstance(entry, Stored) else self._forgotten(region, address, entry)
            found = scalar if hits is self._terms.true else choose(self._terms, hits, scalar, found)
        return found

    def _before(self, region: Region, address: Term, extent: Extent, path: Path, length: int) -> Term:
        return self._contents(region, address, self._sources(region, address, extent, path, length)).value

    def _forgotten(self, region: Region, address: Term, entry: Forgotten) -> Scalar:
        return self._world.opaque(("forgotten", region), 8 * region.unit, entry.position, address)

    def _initial(self, region: Region, address: Term) -> Scalar:
        if region.is_workgroup:  # It is not called undefined, which would let B do anything if A has a race.
            return self._world.opaque(("shared", region), 8 * region.unit, address)
        return Scalar(self._terms.unknown((CONTENTS, region), 8 * region.unit, address), self._terms.false)

    def _hits(self, entry: Stored | Forgotten, address: Term, extent: Extent) -> Term:
        terms = self._terms
        if isinstance(entry, Stored):
            return terms.both(entry.condition, terms.equal(entry.address, address))
        offset, (start, end, _) = terms.resize(address, address.width, OFFSET_WIDTH, False), entry.extent
        limits = []
        if start > extent.start:
            limits.append(terms.less(terms.integer(start - 1, OFFSET_WIDTH), offset, OFFSET_WIDTH, False))
        if end < min(extent.end, 1 << OFFSET_WIDTH):
            limits.append(terms.less(offset, terms.integer(end, OFFSET_WIDTH), OFFSET_WIDTH, False))
        return terms.all_of(limits)

    def recent(self, region: Region, extent: Extent, moment: Moment) -> Iterator[tuple[Term, Stored | Forgotten]]:
        """What may have happened in the extent since all of it was last forgotten, and on what condition."""
        terms, log = self._terms, self.logs[region]
        for at in range(moment.lengths[region] - 1, -1, -1):
            entry = log[at]
            terms.spend()
            happened = moment.path.given(entry.path) if entry.extent.overlaps(extent) else terms.false
            if happened is not terms.false:
                yield happened, entry
            if isinstance(entry, Forgotten) and happened is terms.true and entry.extent.covers(extent):
                return

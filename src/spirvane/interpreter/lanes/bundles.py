"""The lanes that are at one place in the code, and their values.

Code only ever computes for the lanes that run it, with no mask. When a branch parts them, nothing is copied: a value
stays with the set of lanes that made it, and a smaller set picks out its share when it first reads it. When sets
meet again, only the values that differ between them are joined.
"""

from __future__ import annotations

import heapq
import weakref
from collections.abc import Iterable

import numpy as np

from spirvane.interpreter.lanes.arrays import Array
from spirvane.interpreter.lanes.columns import Column, Flawed, choose, join, take
from spirvane.interpreter.lanes.graph import Graph, Node


class Lanes:
    """Some of the invocations of a slice, which are numbered from 0 to `width`. `ids` rise."""

    __slots__ = ("__weakref__", "_parent", "_places", "_ranks", "count", "ids", "quad", "width")

    def __init__(self, ids: Array, width: int) -> None:
        self.ids = ids
        self.count = len(ids)
        self.width = width
        self.quad: tuple[Array, Array] | None = None  # A cache for neighbours.py.
        self._parent: weakref.ref[Lanes] | None = None  # Or a loop would keep the lanes of every iteration alive.
        self._places = ids
        self._ranks: Array | None = None

    def part(self, places: Array) -> Lanes:
        part = Lanes(places if self.count == self.width else self.ids.take(places, mode="wrap"), self.width)
        part._parent, part._places = weakref.ref(self), places
        return part

    def share(self, everyone: Array) -> Array:
        """From an array with an element for each lane of the slice."""
        return everyone if self.count == self.width else everyone.take(self.ids, mode="wrap")

    def parent(self) -> Lanes | None:
        return None if self._parent is None else self._parent()

    def places_in(self, whole: Lanes) -> Array:
        return self._places if self.parent() is whole else whole.places_of(self.ids)

    def places_of(self, ids: Array) -> Array:
        """Any place stands for an id that is not among these."""
        if self.count == self.width:
            return ids
        if self._ranks is None:
            if 16 * len(ids) < self.count or 64 * self.count < self.width:
                return np.minimum(self.ids.searchsorted(ids), self.count - 1)
            self._ranks = np.zeros(self.width, np.intp)
            self._ranks[self.ids] = np.arange(self.count)
        return self._ranks.take(ids, mode="wrap")


class Held:
    """A column, with the lanes that it is for and the last share that was taken of it."""

    __slots__ = ("column", "lanes", "reader", "share")

    def __init__(self, lanes: Lanes, column: Column) -> None:
        self.lanes = self.reader = lanes
        self.column = self.share = column

    def read(self, lanes: Lanes) -> Column:
        column = self.column
        if lanes is self.lanes or (type(column) is not Flawed and len(column) == 1):
            return column
        if lanes is not self.reader:
            if lanes.parent() is self.reader:
                self.share = take(self.share, lanes.places_in(self.reader))
            else:
                self.share = column if lanes.count == self.lanes.count else take(column, lanes.places_in(self.lanes))
            self.reader = lanes
        return self.share


class Bundle:
    __slots__ = ("held", "lanes")

    def __init__(self, lanes: Lanes, held: dict[int, Held]) -> None:
        self.lanes = lanes
        self.held = held  # By register.

    def part(self, places: Array) -> Bundle:
        return Bundle(self.lanes.part(places), self.held.copy())

    def shrink(self, other: Bundle, live: Iterable[int]) -> None:
        """To wait with the other, let go of the rest of each column that it does not hold too."""
        held, lanes = self.held, self.lanes
        self.held = {at: held[at] if held[at] is other.held[at] else Held(lanes, held[at].read(lanes)) for at in live}


class Agenda:
    """The bundles that wait at each node."""

    def __init__(self) -> None:
        self.numbers: list[int] = []  # A heap.
        self._waiting: dict[int, list[Bundle]] = {}

    def add(self, node: Node, bundle: Bundle) -> None:
        others = self._waiting.setdefault(node.number, [])
        if not others:
            heapq.heappush(self.numbers, node.number)
        elif len(others) > 1:
            bundle.shrink(others[0], node.live)
        others.append(bundle)

    def pop(self, graph: Graph, everyone: Lanes) -> tuple[Node, Bundle]:
        """The first node, with all that wait there."""
        node = graph.nodes[heapq.heappop(self.numbers)]
        bundles = self._waiting.pop(node.number)
        return node, bundles[0] if len(bundles) == 1 else _merge(bundles, node.live, everyone)


def _merge(bundles: list[Bundle], live: Iterable[int], everyone: Lanes) -> Bundle:
    first, *others = bundles
    lanes = _union([bundle.lanes for bundle in bundles], everyone)
    held, places = {}, None
    for register in live:
        held[register] = kept = first.held[register]
        for other in others:
            if other.held[register] is not kept:
                places = places or [bundle.lanes.places_in(lanes) for bundle in bundles]
                parts = [bundle.held[register].read(bundle.lanes) for bundle in bundles]
                held[register] = Held(lanes, join(parts, places, lanes.count))
                break
    return Bundle(lanes, held)


def either(condition: Array, if_true: Bundle, if_false: Bundle, live: Iterable[int]) -> Bundle:
    """Of two bundles of the same lanes."""
    lanes, held = if_true.lanes, {}
    for register in live:
        one, other = if_true.held[register], if_false.held[register]
        held[register] = one if one is other else Held(lanes, choose(condition, one.read(lanes), other.read(lanes)))
    return Bundle(lanes, held)


def _union(sets: list[Lanes], everyone: Lanes) -> Lanes:
    count, parent = sum(each.count for each in sets), sets[0].parent()
    if count == everyone.count:
        return everyone
    if parent is not None and parent.count == count and all(each.parent() is parent for each in sets):
        return parent
    if 16 * count < everyone.count:
        return everyone.part(np.sort(np.concatenate([each.ids for each in sets])))
    is_in = np.zeros(everyone.count, bool)
    for each in sets:
        is_in[each.ids] = True
    return everyone.part(is_in.nonzero()[0])

"""Pair up the items of two sequences, in order and in close to linear time."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Final

Pair = tuple[int, int]
Gap = tuple[range, range]

_SMALL_AREA: Final = 10_000  # Up to here a quadratic search is quick, and it finds more pairs.


def align(old_keys: Sequence[Sequence[int]], new_keys: Sequence[Sequence[int]]) -> list[Pair]:
    """Each sequence comes as several lists of keys, strictest first. Each list pairs what the earlier ones left."""
    pairs: list[Pair] = []
    for old, new in zip(old_keys, new_keys, strict=True):
        for _ in range(2):  # A large gap is only cut at anchors; the second round fills in between them.
            pairs = sorted(pairs + [pair for gap in gaps(pairs, len(old), len(new)) for pair in _fill(old, new, gap)])
    return pairs


def gaps(pairs: list[Pair], old_count: int, new_count: int) -> list[Gap]:
    """The unpaired items before each pair, and after the last."""
    starts = [(-1, -1), *pairs]
    ends = [*pairs, (old_count, new_count)]
    return [(range(start[0] + 1, end[0]), range(start[1] + 1, end[1])) for start, end in zip(starts, ends, strict=True)]


def _fill(old: Sequence[int], new: Sequence[int], gap: Gap) -> list[Pair]:
    left, right = gap
    pairs = []
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while left and right and old[left[end]] == new[right[end]]:
            pairs.append((left[end], right[end]))
            left, right = left[rest], right[rest]
    if len(left) * len(right) > _SMALL_AREA:
        return pairs + _anchors(old, new, left, right)
    if left and right:
        matcher = SequenceMatcher(None, old[left.start : left.stop], new[right.start : right.stop], autojunk=False)
        pairs += [(left[a + at], right[b + at]) for a, b, size in matcher.get_matching_blocks() for at in range(size)]
    return pairs


def _anchors(old: Sequence[int], new: Sequence[int], left: range, right: range) -> list[Pair]:
    """Pair the keys that both sides have equally often, and keep the longest chain that does not cross."""
    places: dict[int, tuple[list[int], list[int]]] = {}
    for side, (keys, indexes) in enumerate([(old, left), (new, right)]):
        for index in indexes:
            places.setdefault(keys[index], ([], []))[side].append(index)
    balanced = [zip(olds, news, strict=True) for olds, news in places.values() if len(olds) == len(news)]
    ends: list[Pair] = []  # For each length, the chain of that length that ends earliest.
    before: dict[Pair, Pair | None] = {}
    for pair in sorted(pair for pairs in balanced for pair in pairs):
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = []
    last = ends[-1] if ends else None
    while last is not None:
        chain.append(last)
        last = before[last]
    return chain

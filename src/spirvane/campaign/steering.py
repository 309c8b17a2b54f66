"""Spend more variants on the shaders and transformations that have given rare signatures."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterable, Sequence

from spirvane.campaign.records import Group, Recipe

# Small variants are quicker to try and to shrink, and one failure hides fewer others. None is the fuzzer's own count.
_COUNTS = (16, 16, 16, 16, 24, 24, 24, 24, 32, 32, 32, 48, 48, 64, 96, None)
_UNSTEERED = 4.0  # Against 1 for a group that has been seen once, and 1/n for one that has been seen n times.
_LEAST_LAG = 64


def horizon(variant: int) -> int:
    """A variant depends on those before this one alone. The rest may still be running, so timing has no say."""
    return max(0, variant - max(_LEAST_LAG, variant // 8))


class Steering:
    def __init__(self, usable: Sequence[int]) -> None:
        self._usable = usable
        self._sizes: Counter[Group] = Counter()
        self._leads: dict[Group, tuple[int, tuple[str, ...]]] = {}  # The shader and the kinds of its first case.

    def learn(self, group: Group, shader: int, kinds: Iterable[str] | None) -> None:
        """Of one failure, with the kinds of transformation that it needs if it has been shrunk."""
        self._sizes[group] += 1
        if kinds is not None:
            self._leads.setdefault(group, (shader, tuple(kinds)))

    def recipe(self, seed: int, variant: int) -> Recipe:
        chance = random.Random(f"{seed} {variant} steering")
        shader, count = self._usable[variant % len(self._usable)], chance.choice(_COUNTS)
        weights = [_UNSTEERED, *(1 / self._sizes[group] for group in self._leads)]
        fruitful, kinds = chance.choices([(shader, ()), *self._leads.values()], weights)[0]
        return Recipe(chance.choice((shader, fruitful)), count, kinds)

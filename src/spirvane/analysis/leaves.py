"""Composite types seen as flat sequences of leaves, for the passes that split global variables."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from typing import Final, final

from spirvane.ir.module import Module
from spirvane.ir.types import Type

UNCOUNTABLE: Final = 1 << 32


@final
class Leaf:
    def __init__(self, path: list[int], leaf_type: Type) -> None:
        self.path = path
        self.type = leaf_type


@final
class Shapes:
    def __init__(self, module: Module, is_split: Callable[[Type], bool]) -> None:
        """A type of which `is_split` is false is a leaf."""
        self._counts: dict[Type, int] = {}
        self._offsets: dict[Type, list[int]] = {}
        for declaration in module.globals.instructions():
            declared = module.types.get(declaration.result_id)
            if declared.is_composite and is_split(declared):
                count = declared.count * self.count(declared.element)
                if declared.is_struct:
                    offsets = self._offsets[declared] = [0]
                    for member in declared.members:
                        offsets.append(offsets[-1] + self.count(member))
                    count = offsets[-1]
                self._counts[declared] = min(count, UNCOUNTABLE) or UNCOUNTABLE

    def is_leaf(self, part: Type) -> bool:
        return part not in self._counts

    def count(self, whole: Type) -> int:
        """UNCOUNTABLE if it has a part that is empty, or whose length is not fixed."""
        return self._counts.get(whole, 1)

    def offset(self, whole: Type, index: int) -> int:
        """How many leaves come before one of its parts."""
        return self._offsets[whole][index] if whole.is_struct else index * self.count(whole.element)

    def index_at(self, whole: Type, position: int) -> int:
        """Which of its parts holds a leaf."""
        if whole.is_struct:
            return bisect_right(self._offsets[whole], position) - 1
        return position // self.count(whole.element)

    def leaves(self, whole: Type) -> list[Leaf]:
        found = []
        pending = [Leaf([], whole)]
        while pending:
            part = pending.pop()
            if self.is_leaf(part.type):
                found.append(part)
            else:
                pending += [Leaf([*part.path, at], part.type.child(at)) for at in reversed(range(part.type.count))]
        return found

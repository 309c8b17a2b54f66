"""Delta debugging: find few items of a list that are enough to keep a module interesting."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from spirvane.reducer.oracle import Oracle

Item = TypeVar("Item")


def minimize(
    items: Sequence[Item],
    build: Callable[[list[Item]], bytes | None],
    oracle: Oracle,
    on_progress: Callable[[list[Item], bytes], object] | None = None,
    *,
    until_stable: bool = True,
) -> list[Item]:
    """The items to keep, in their order. All of them together are taken to be interesting.

    `build` makes the module for some items, or returns None for one that is not worth testing.
    `on_progress` gets each better result, so that a caller loses nothing to an interruption.
    With `until_stable`, no single item of the result can go. Finding k needed items among n takes
    about 1.5 k log2(n / k) calls of the test.
    """
    kept = list(range(len(items)))
    pending = [range(len(items))]  # A stack of runs to try to drop. One that must stay is split in two.
    changed = False

    def attempts() -> Iterator[tuple[tuple[list[int], list[range]], bytes]]:
        """What is tried, and what is then left to try, for as long as every attempt fails."""
        stack = pending.copy()
        while stack:
            run = stack.pop()
            rest = [index for index in kept if index not in run]
            binary = build([items[index] for index in rest]) if run else None
            if binary is not None:
                yield (rest, stack.copy()), binary
            if len(run) > 1:
                # The later half is tried first, since later items tend to depend on earlier ones.
                stack += [run[: len(run) // 2], run[len(run) // 2 :]]

    while True:
        found = oracle.first(attempts())
        if found is not None:
            (kept, pending), binary = found
            changed = True
            if on_progress is not None:
                on_progress([items[index] for index in kept], binary)
        elif changed and until_stable:
            pending = [range(index, index + 1) for index in kept]
            changed = False
        else:
            return [items[index] for index in kept]

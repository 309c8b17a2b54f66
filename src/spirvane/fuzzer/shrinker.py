"""Find few transformations that still make an interesting variant."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Final, final

from spirvane.fuzzer.randomness import Random
from spirvane.fuzzer.records import DECLARED, FRESH, Choice, Transformation, Variant
from spirvane.fuzzer.transformations.donation import DONOR, KEPT
from spirvane.reducer.delta import minimize
from spirvane.reducer.oracle import Oracle

Replay = Callable[[Sequence[Transformation], Random | None], Variant]

_REPAIRS: Final = 12  # Tries to do without one record that others depend on.
_MOST_TO_REPAIR: Final = 40  # With more records than this left, the tries would cost too many tests.


@final
class Shrinker:
    def __init__(self, replay: Replay, oracle: Oracle, on_progress: Callable[[Variant], object] | None) -> None:
        self._replay = replay
        self._oracle = oracle
        self._on_progress = on_progress
        self._best = Variant(b"", [], False, [])

    def shrink(self, records: Sequence[Transformation]) -> Variant:
        start = self._replay(records, None)
        self._oracle.require(start.binary)
        self._accept(start)
        self._drop_records()
        while self._bypass_record():
            self._drop_records()
        if self._reduce_donations():
            self._drop_records()
        return self._best

    def _accept(self, variant: Variant) -> None:
        self._best = variant
        if self._on_progress is not None:
            self._on_progress(variant)

    def _build(self, records: list[Transformation]) -> bytes:
        return self._replay(records, None).binary

    def _keep(self, records: list[Transformation], _: bytes) -> None:
        self._accept(self._replay(records, None))

    def _drop_records(self) -> None:
        """Replay renames what it keeps, which may let one more go, so this repeats until none does."""
        count = -1
        while count != len(self._best.transformations):
            count = len(self._best.transformations)
            minimize(self._best.transformations, self._build, self._oracle, self._keep, until_stable=False)

    def _bypass_record(self) -> bool:
        """A record may be needed only for something that a later one works on. Aim the later one elsewhere."""
        found = None if len(self._best.transformations) > _MOST_TO_REPAIR else self._oracle.first(self._bypasses())
        if found is not None:
            self._accept(found[0])
        return found is not None

    def _bypasses(self) -> Iterator[tuple[Variant, bytes]]:
        records = self._best.transformations
        for seed in range(_REPAIRS):
            for at in range(len(records) - 1):
                if _is_referred_to(records, at):
                    variant = self._replay(records[:at] + records[at + 1 :], Random(seed))
                    yield variant, variant.binary

    def _reduce_donations(self) -> bool:
        start, at = self._best, 0
        while at < len(self._best.transformations):
            records = self._best.transformations
            if DONOR in records[at].fields:
                build, keep = partial(self._build_keeping, records, at), partial(self._keep_keeping, records, at)
                minimize(records[at].fields.get(KEPT, []), build, self._oracle, keep)
            at += 1
        return self._best is not start

    def _build_keeping(self, records: list[Transformation], at: int, kept: list[Choice]) -> bytes:
        return self._build(_keeping(records, at, kept))

    def _keep_keeping(self, records: list[Transformation], at: int, kept: list[Choice], binary: bytes) -> None:
        self._keep(_keeping(records, at, kept), binary)


def _keeping(records: list[Transformation], at: int, kept: list[Choice]) -> list[Transformation]:
    return [*records[:at], Transformation(records[at].kind, {**records[at].fields, KEPT: kept}), *records[at + 1 :]]


def _is_referred_to(records: list[Transformation], at: int) -> bool:
    made = {*records[at].fields.get(FRESH, []), *records[at].fields.get(DECLARED, [])}
    return any(not made.isdisjoint(choices) for later in records[at + 1 :] for choices in later.fields.values())

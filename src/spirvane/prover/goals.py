"""What must be impossible for B's trace to refine A's.

Each of A's events needs one of B's at the same position, with the same operands and the same memory. Every path of A
ends in an event, so B then has no more of them either.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, final

from spirvane.prover.declarations import Wire
from spirvane.prover.logic import Term, Undecided, reached
from spirvane.prover.memory import Stored
from spirvane.prover.traces import Event, Trace
from spirvane.prover.values import Extent, Region, Scalar
from spirvane.prover.world import CONTENTS, SIZE, SPECIALIZED, World
from spirvane.workload.slots import describe_port


class Goal(NamedTuple):
    violation: Term
    doubt: str  # What it would mean, as a clause.


@final
class Comparison:
    def __init__(self, world: World, first: Trace, second: Trace) -> None:
        self._world = world
        self._terms = world.terms
        self._first = first
        self._second = second

    def goals(self) -> list[Goal]:
        """Without those that the normal form of the terms settles."""
        return self._distinct(self._all())

    def swept(self, goals: list[Goal], until: float) -> list[Goal]:
        violations = [goal.violation for goal in goals]
        violations = self._world.sweeper.sweep(self._first.terms(), self._second.terms(), violations, until)
        return self._distinct(Goal(violation, goal.doubt) for violation, goal in zip(violations, goals, strict=True))

    def _distinct(self, goals: Iterable[Goal]) -> list[Goal]:
        found = {goal.violation: goal for goal in goals if goal.violation is not self._terms.false}
        return [goal for goal in found.values() if goal.violation not in self._first.faults]

    def _all(self) -> Iterator[Goal]:
        terms, first, second = self._terms, self._first, self._second
        if extra := second.built_ins - first.built_ins:  # One that is not written has a value all the same.
            raise Undecided(f"only B writes {min(extra)}")
        is_same_size = terms.all_of(map(terms.equal, first.size, second.size))
        yield Goal(terms.invert(is_same_size), "the workgroups' sizes may differ")
        by_kind: dict[Hashable, list[Event]] = {}
        twins: dict[Hashable, Event] = {}
        for event in second.events:
            by_kind.setdefault(event.kind, []).append(event)
            twins[event.kind, event.position, event.moment.path.condition] = event
        for event in first.events:
            twin = twins.get((event.kind, event.position, event.moment.path.condition))
            yield from self._answered(event, [twin] if twin else by_kind.get(event.kind, []))
        for fault, cause in second.faults.items():
            yield Goal(fault, f"only B may have {cause}")
        for cause, risks in second.risks.items():
            ours = first.risks.get(cause, {})
            is_safe = terms.invert(terms.any_of(ours))
            yield from (
                Goal(terms.both(risk, is_safe), f"only B may have {cause}") for risk in risks if risk not in ours
            )

    def _answered(self, event: Event, others: list[Event]) -> Iterator[Goal]:
        terms, happens = self._terms, event.moment.path.condition
        chances = [
            (terms.both(other.moment.path.condition, terms.equal(event.position, other.position)), other)
            for other in others
        ]
        chances = [(when, other) for when, other in chances if terms.both(happens, when) is not terms.false]
        is_missed = terms.both(happens, terms.invert(terms.any_of(when for when, _ in chances)))
        yield Goal(is_missed, f"B may not come to {event.name} just when A does")
        for when, other in chances:
            for holds, doubt in self._alike(event, other):
                yield Goal(terms.both(terms.both(happens, when), terms.invert(holds)), doubt)

    def _alike(self, event: Event, other: Event) -> Iterator[tuple[Term, str]]:
        terms = self._terms
        for key, wanted in event.scalars.items():
            found = other.scalars.get(key, Scalar(wanted.value, terms.true))
            what = (
                f"the output at {describe_port(key.port)}" if isinstance(key, Wire) else f"an operand of {event.name}"
            )
            yield self._world.refines(wanted, found), f"{what} may differ"
        for region, extent in event.extents.items():
            if not region.is_workgroup or region in self._second.memory.loaded:
                yield from self._same_memory(region, extent, event, other)

    def _same_memory(self, region: Region, extent: Extent, event: Event, other: Event) -> Iterator[tuple[Term, str]]:
        """It was alike wherever it was forgotten, so it can differ only where either module has stored since."""
        world, terms = self._world, self._terms
        sides = [(self._first.memory, event.moment), (self._second.memory, other.moment)]
        ours, theirs = (list(memory.recent(region, extent, moment)) for memory, moment in sides)
        if [(when, entry[1:]) for when, entry in ours] == [(when, entry[1:]) for when, entry in theirs]:
            return
        stores = [(terms.both(when, each.condition), each) for when, each in ours + theirs if isinstance(each, Stored)]
        for (happened, _), entry in {(when, each.address): each for when, each in stores}.items():
            wanted, found = (memory.look(region, entry.address, entry.extent, at) for memory, at in sides)
            is_same = world.refines(wanted.scalar, found.scalar)
            if event.is_final and wanted.is_float is not terms.false:  # Nothing here will look at a NaN's bits.
                floats = [Scalar(terms.quiet(value), undefined) for value, undefined in (wanted.scalar, found.scalar)]
                is_same = terms.either(is_same, terms.both(wanted.is_float, world.refines(*floats)))
            is_plain = entry.address.is_constant and not region.is_wide
            where = f"byte {entry.address.detail} of {region.name}" if is_plain else region.name
            yield terms.implies(happened, is_same), f"{where} may differ at {event.name}"
            # Even storing what is there already could undo another invocation's store.
            is_allowed = terms.implies(happened, terms.implies(found.is_written, wanted.is_written))
            if is_allowed is not terms.true and not self._all_store_alike:
                yield is_allowed, f"only B may store to {where}"

    @cached_property
    def _all_store_alike(self) -> bool:
        """Whether all invocations of A store to the same places, so that none stores where one does not."""
        first = self._first
        deciding = reached(
            term for each in first.stores() for term in (each.path.condition, each.condition, each.address)
        )
        is_common = all(term.detail[0] in (CONTENTS, SIZE, SPECIALIZED) for term in deciding if term.kind == "unknown")
        return is_common and all(event.is_final for event in first.events)

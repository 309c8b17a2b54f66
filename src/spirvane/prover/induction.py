"""Match loops that do not end within the bounds, by executing one iteration that stands for any.

The loops of A and B are paired in the order in which they are entered. Entering one and going round again are events,
so both modules must do each under the same conditions, and one ends just if the other does. What a loop changes is
unknown at its header, and scalars that are always equal there are the same unknown.

Which those are is found in rounds, as in optimistic value numbering. At first nothing is thought to change, and then
all that starts equal is thought to stay so. Each round executes both modules, and drops the guesses that its back edges
do not bear out. A round that drops none has proved them all.

A loop that only A has must do nothing that others see, and must end. Its one iteration then stands for its last.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Final, NamedTuple, final

from spirvane.prover.logic import BOOL, Term, Undecided, reached
from spirvane.prover.machine import NO_LOOP, POSITION, Machine
from spirvane.prover.memory import Moment
from spirvane.prover.paths import State
from spirvane.prover.traces import Trace
from spirvane.prover.values import Extent, Region, Scalar
from spirvane.prover.world import MOST_GUESSES, World

_SECONDS_FOR_A_FLAG: Final = 1.0


class _Cell(NamedTuple):
    is_phi: bool
    key: int
    lane: int


@dataclass(eq=False)
class Visit:
    """Of one module to one loop."""

    site: int
    number: int
    is_reference: bool
    outer: int  # The number of the loop around it.
    header: State
    moment: Moment
    entering: Term  # The condition, where behaviour is defined so far. Likewise the next.
    events: int  # How many came before its iteration.
    repeating: Term | None = None
    is_idle: bool = False  # Whether it has no events and no stores.


@dataclass(eq=False)
class _Group:
    """Scalars that are thought equal. Those of B may be defined where those of A are not."""

    colour: int
    first: Scalar
    unknown: Scalar
    members: list[tuple[Visit, _Cell]] = field(default_factory=list)


@final
class Induction:
    def __init__(self, world: World) -> None:
        self._world = world
        self._terms = world.terms
        self.has_counted_loops = False  # Whether a larger bound might have unrolled one.
        self._changing: dict[int, dict[_Cell, None]] = {}  # By site.
        self._undefined: set[tuple[int, _Cell]] = set()  # Those that may become so.
        self._colours: dict[tuple[int, int, _Cell], int] = {}  # Scalars of different colours are not thought equal.
        self._unpaired: set[int] = set()  # The sites of the loops that only A has.
        self._extents: dict[int, dict[Region, Extent]] = {}  # By number: the memory that it changes in either module.
        self.start_round()

    def start_round(self) -> None:
        self._visits: dict[bool, list[Visit]] = {True: [], False: []}  # A's and B's, that are to be paired.
        self._groups: dict[int, list[_Group]] = {}
        self._next: dict[tuple[Visit, _Cell], Scalar] = {}
        self._has_new_loops = self._world.is_rehearsal = False
        self._may_not_end = False

    def guess_again(self) -> None:
        self._colours.clear()

    def carried(self) -> Iterator[Term]:
        """All that goes into an iteration."""
        for scalar in [*self._next.values(), *(group.first for groups in self._groups.values() for group in groups)]:
            yield from scalar

    @property
    def is_used(self) -> bool:
        return bool(self._changing)

    def has(self, site: int) -> bool:
        return site in self._changing

    def enter(self, machine: Machine, site: int, is_counted: bool) -> Visit:
        """Leaves the machine in the state of any iteration's start."""
        terms, is_reference, path = self._terms, machine.reference is None, machine.state.path
        if site not in self._changing:
            self._changing[site] = {}
            self._has_new_loops = self._world.is_rehearsal = True
            self.has_counted_loops |= is_counted
        is_paired, trace = site not in self._unpaired, machine.trace
        number = len(self._visits[is_reference]) if is_paired else NO_LOOP - 1 - len(self._groups)
        if is_paired:
            extents = dict(self._extents.get(number, {}))
            trace.memory.forget(path, extents, machine.event(("enter", number), "entering a loop", {}, extents))
        header = State(path, dict(machine.state.cells), dict(machine.state.carried))
        moment, entering = trace.memory.now(path), self._reaching(machine)
        visit = Visit(site, number, is_reference, machine.loop, header, moment, entering, len(trace.events))
        self._visits[is_reference] += [visit] * is_paired
        groups = self._groups.setdefault(number, [])
        index = {(group.colour, group.first): group for group in groups}
        copies: dict[tuple[bool, int], list[Scalar]] = {}
        for cell in self._changing[site]:
            if cell[:2] not in copies:
                copies[cell[:2]] = list(_scalars(machine, header, cell.is_phi, cell.key))
            colour, first = self._colours.get((site, number, cell), 0), path.narrow(copies[cell[:2]][cell.lane])
            group = index.get((colour, first)) or self._group(visit, cell, colour, first)
            index[colour, first] = group
            group.members.append((visit, cell))
            copies[cell[:2]][cell.lane] = group.unknown
        terms.spend(len(groups))
        for (is_phi, key), scalars in copies.items():
            (header.carried if is_phi else header.cells)[key] = scalars
        machine.state, machine.loop = header._replace(cells=dict(header.cells)), number
        return visit

    def _reaching(self, machine: Machine) -> Term:
        """Only faults that came before count: a later one may follow from the very guess that is being tested."""
        is_faulty = machine.trace.is_faulty if machine.reference is None else self._terms.false
        return self._terms.both(machine.state.path.condition, self._terms.invert(is_faulty))

    def _group(self, visit: Visit, cell: _Cell, colour: int, first: Scalar) -> _Group:
        terms, groups = self._terms, self._groups[visit.number]
        if not visit.is_reference and (partner := self._partner(visit)):
            ours = [each for each in groups if each.colour == colour and each.members[0][0] is partner]
            found = self._like(terms.both(visit.entering, partner.entering), [each.first for each in ours], first)
            if found is not None:
                return next(each for each in ours if each.first == found)
        unknown = self._world.opaque(("carried", visit.number, len(groups)), first.value.width)
        if first.undefined is terms.false and (visit.site, cell) not in self._undefined:
            unknown = Scalar(unknown.value, terms.false)
        groups.append(_Group(colour, first, unknown))
        return groups[-1]

    def _partner(self, visit: Visit) -> Visit | None:
        return self._visits[True][visit.number] if 0 <= visit.number < len(self._visits[True]) else None

    def _like(self, premise: Term, ours: list[Scalar], own: Scalar) -> Scalar | None:
        """One of A's scalars that B's refines. One that is surely undefined would do for any, so it comes last."""
        world, is_undefined = self._world, self._terms.true
        alike = [each for each in ours if each.value.width == own.value.width and not world.is_rehearsal]
        alike.sort(key=lambda each: (each.undefined is is_undefined, world.distance([(each, own)])))
        guesses = alike[:MOST_GUESSES] + [each for each in alike[MOST_GUESSES:] if each.undefined is is_undefined]
        return next((each for each in guesses if world.shows(premise, [(each, own)])), None)

    def leave(self, machine: Machine, visit: Visit, again: State | None) -> None:
        """`again` is the state on the back edge."""
        machine.loop = visit.outer
        if again is None:
            return
        machine.state, trace, changing = again, machine.trace, self._changing[visit.site]
        visit.repeating = self._reaching(machine)
        visit.is_idle = (
            len(trace.events) == visit.events and trace.memory.now(again.path).lengths == visit.moment.lengths
        )
        for cell in changing:
            self._next[visit, cell] = again.path.narrow(_scalars(machine, again, cell.is_phi, cell.key)[cell.lane])
        for cell in list(self._changes(machine, visit, again)):
            changing[cell], self._world.is_rehearsal = None, True
        if visit.site in self._unpaired:
            self._may_not_end |= not visit.is_idle or not self._ends(machine, visit, visit.repeating)
            machine.fault(self._terms.true, "another iteration after the last")
            return
        extents = self._extents.setdefault(visit.number, {})
        machine.event(("repeat", visit.number), "repeating a loop", {}, dict(extents))
        for region, log in trace.memory.logs.items():
            for entry in log[visit.moment.lengths[region] :]:
                start, end, _ = extents.get(region, entry.extent)
                hull = Extent(min(start, entry.extent.start), max(end, entry.extent.end))
                self._world.is_rehearsal |= hull != extents.get(region)
                extents[region] = hull

    def _ends(self, machine: Machine, visit: Visit, repeating: Term) -> bool:
        """It does if some scalar grows in each iteration, or some scalar shrinks, since it has only so many values."""
        terms, true = self._terms, machine.defined(self._terms.true)
        for group in self._groups[visit.number]:
            before, (after, undefined) = group.unknown.value, self._next[group.members[0]]
            for pair, is_signed in product([(before, after), (after, before)], [True, False] if after.width else []):
                moves = Scalar(
                    terms.less(*pair, after.width, is_signed), terms.either(group.unknown.undefined, undefined)
                )
                if self._world.shows(repeating, [(true, moves)]):
                    return True
        return False

    def _changes(self, machine: Machine, visit: Visit, again: State) -> Iterator[_Cell]:
        """Of those that were thought to stay as they are."""
        world, terms, narrow = self._world, self._terms, again.path.narrow
        for is_phi, values in ((False, again.cells), (True, again.carried)):
            for key, value in values.items():
                if key == POSITION or (is_phi and value == visit.header.carried[key]):
                    continue
                before, after = (_scalars(machine, state, is_phi, key) for state in (visit.header, again))
                self._terms.spend(len(before))
                for lane, (old, new) in enumerate(zip(before, after, strict=True)):
                    cell = _Cell(is_phi, key, lane)
                    if old == new or cell in self._changing[visit.site] or narrow(old) == narrow(new):
                        continue
                    # A flag that ends the loop has its first value whenever the loop goes on.
                    is_kept = terms.both(world.refines(old, new), world.refines(new, old))
                    is_changed = terms.both(again.path.condition, terms.invert(is_kept))
                    if old.value.width != BOOL or not world.solver.rules_out(is_changed, _SECONDS_FOR_A_FLAG):
                        yield cell

    def end_round(self, first: Trace) -> bool:
        """Whether all guesses held."""
        extra = len(self._visits[True]) - len(self._visits[False])
        if extra and not self._world.is_rehearsal:
            self._leave_unpaired(first, extra)
        if self._has_new_loops:
            self._extents.clear()  # The loops now have other numbers.
        if self._has_new_loops or self._world.is_rehearsal:
            self.guess_again()
            return False
        failed = [group for groups in self._groups.values() for group in groups if not self._check(group)]
        if self._may_not_end and not failed:
            raise Undecided("only A has a loop, which may never end")
        return not failed

    def _leave_unpaired(self, first: Trace, count: int) -> None:
        """Some of A's loops, that seem to have no result."""
        found = []
        for visit in self._visits[True] if count > 0 else []:
            own = {group.unknown.value for group in self._groups[visit.number] if group.members[0][0] is visit}
            carried = (term for (other, _), scalar in self._next.items() if other is not visit for term in scalar)
            if visit.is_idle:
                found.append(
                    (not own.isdisjoint(reached(first.values())), not own.isdisjoint(reached(carried)), visit.site)
                )
        if not found:
            raise Undecided("their loops do not pair up")
        self._unpaired.add(min(found)[-1])
        self._has_new_loops = True

    def _check(self, group: _Group) -> bool:
        """Splits it unless all its members come round with the same value."""
        parts: dict[Scalar, list[tuple[Visit, _Cell]]] = {}
        for visit, cell in group.members:
            if visit.repeating is None:
                continue
            scalar, partner = self._next[visit, cell], self._partner(visit)
            if scalar not in parts and not visit.is_reference and partner and partner.repeating:
                ours = [each for each, members in parts.items() if members[0][0] is partner]
                scalar = self._like(self._terms.both(visit.repeating, partner.repeating), ours, scalar) or scalar
            parts.setdefault(scalar, []).append((visit, cell))
        if len(parts) > 1:
            for rank, members in enumerate(parts.values()):
                colour = self._world.number(("colour", group, rank)) + 1
                self._colours.update({(visit.site, visit.number, cell): colour for visit, cell in members})
            return False
        if group.unknown.undefined is self._terms.false and any(
            each.undefined is not self._terms.false for each in parts
        ):
            self._undefined.update((visit.site, cell) for visit, cell in group.members)
            return False
        return True


def _scalars(machine: Machine, state: State, is_phi: bool, key: int) -> list[Scalar]:
    found = state.carried[key] if is_phi else state.cells.get(key) or machine.initial(key)
    if not isinstance(found, list):
        raise Undecided("a pointer that a loop changes is not modelled")
    return found

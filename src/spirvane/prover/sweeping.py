"""Make B's terms A's, from the inputs upward, with one small question for each place where they part.

    f(select(c, x, y)) * big    and    select(c, f(x), f(y)) * big    =>    one term, and z3 never sees `big`

Samples suggest the pairs. Each is proved equal for all inputs, and what is built on it is built again.
"""

from __future__ import annotations

import heapq
import time
from collections.abc import Iterable
from typing import Final, final

from spirvane.prover.logic import BOOL, Term, reached
from spirvane.prover.samples import Row, Samples, is_balanced
from spirvane.prover.solver import Solver
from spirvane.prover.terms import COMPUTED, Terms

_SECONDS: Final = 0.3  # For one pair.
_MOST_CANDIDATES: Final = 2
_MOST_APART: Final = 400  # Terms that only one of a pair is built from.
_MOST_SHARED: Final = 48  # Terms that both are built from. Any others become variables.
_OURS, _THEIRS, _BOTH = 1, 2, 3


@final
class Sweeper:
    def __init__(self, terms: Terms, solver: Solver) -> None:
        self._terms = terms
        self._solver = solver
        self.samples = Samples(terms)
        self._equals: dict[Term, Term] = {}  # Of B's, what it was proved equal to.
        self._tried: set[tuple[Term, Term]] = set()

    def sweep(self, ours: Iterable[Term], theirs: Iterable[Term], roots: list[Term], until: float) -> list[Term]:
        """The roots, with the same values, but as much of `theirs` made `ours` as there was time to show."""
        terms, own, other = self._terms, set(reached(ours)), set(reached(theirs))
        candidates: dict[tuple[int, Row], list[Term]] = {}
        for term in sorted(own - other, key=lambda term: term.number):
            candidates.setdefault((term.width, self.samples.of(term)), []).append(term)
        built: dict[Term, Term] = {}
        for term in reached(roots, own):
            new = self._equals.get(term) or terms.rebuild(term, [built.get(part, part) for part in term.parts])
            if term in other and new not in own and time.monotonic() < until and self._is_well_sampled(new):
                alike = candidates.get((term.width, self.samples.of(term)), [])
                found = next((each for each in _nearest(alike, new) if self._are_equal(each, new)), None)
                if found is not None:
                    new = self._equals[term] = found
            built[term] = new
        return [built.get(root, root) for root in roots]

    def _is_well_sampled(self, term: Term) -> bool:
        """A condition that samples seldom meet looks like any other such, and a choice on it like one of its arms."""
        condition = term.parts[0] if term.kind == "select" else term
        return not term.is_constant and (condition.width != BOOL or is_balanced(self.samples.of(condition)))

    def _are_equal(self, ours: Term, theirs: Term) -> bool:
        if (ours, theirs) in self._tried or (kept := self._neighbourhood(ours, theirs)) is None:
            return False
        terms, local = self._terms, dict[Term, Term]()

        def variable(term: Term) -> Term:
            cut = term if term.is_constant else terms.unknown(("any", term.number), term.width)
            return terms.quiet(cut) if term.kind in COMPUTED else cut

        for term in sorted(kept, key=lambda term: term.number):
            parts = tuple(local.get(part) or variable(part) for part in term.parts)
            local[term] = terms.make(term.kind, term.width, parts, term.detail)
        left, right = (local.get(term) or variable(term) for term in (ours, theirs))
        claim = terms.equal(left, right) if left.width else terms.same(left, right)
        if self._solver.is_impossible(terms.invert(claim), _SECONDS):
            return True
        self._tried.add((ours, theirs))
        return False

    def _neighbourhood(self, ours: Term, theirs: Term) -> list[Term] | None:
        """What only one of them is built from, and the nearest of the rest. None if they are too far apart."""
        sides, found = {ours: _OURS, theirs: _THEIRS}, list[Term]()
        waiting, apart = sorted((-term.number, term) for term in sides), 2
        while apart:  # Latest first, so that a term's sides are known before its turn.
            _, term = heapq.heappop(waiting)
            if sides[term] != _BOTH:
                apart -= 1
                found.append(term)
            for part in term.parts:
                before = sides.get(part, 0)
                sides[part] = before | sides[term]
                apart += (sides[part] != _BOTH) - (0 < before < _BOTH)
                if not before:
                    heapq.heappush(waiting, (-part.number, part))
            self._terms.spend()
            if len(found) > _MOST_APART:
                return None
        # Conditions are often related far down, and are cheap. Of other terms, one level may say enough.
        shared = list(dict.fromkeys(part for term in found for part in term.parts if sides[part] == _BOTH))
        seen, first = set(shared), len(shared)
        for at, term in enumerate(shared):
            if at < first + _MOST_SHARED and (term.width == BOOL or (at < first and term.kind not in COMPUTED)):
                found.append(term)
                shared += [part for part in term.parts if part not in seen]
                seen.update(term.parts)
        return found


def _nearest(alike: list[Term], term: Term) -> list[Term]:
    """Those that share the most with it."""
    return heapq.nsmallest(_MOST_CANDIDATES, alike, key=lambda each: -len(set(each.parts) & set(term.parts)))

"""What the two modules of a proof share: terms, the solver, regions of memory, and what is known of the inputs."""

from __future__ import annotations

import operator
import time
from collections.abc import Callable, Hashable, Iterable
from typing import Final, final

from spirvane.prover.logic import BOOL, Term
from spirvane.prover.solver import Solver
from spirvane.prover.sweeping import Sweeper
from spirvane.prover.terms import Terms
from spirvane.prover.values import Region, Scalar

# An unknown's name is a tuple that starts with one of these, if it is something that a run can be given.
INPUT: Final = "input"  # Then the port, the channel, whether it is a float, and qualifiers.
SPECIALIZED: Final = "specialized"  # Then the SpecId and the default.
CONTENTS: Final = "contents"  # Then the region. It takes an address.
SIZE: Final = "size"  # Then the slot. It takes the index of a descriptor.
BASE: Final = "base"  # Likewise, for the address of a buffer that is Aliased.
COUNT: Final = "count"  # Then the slot, of an array of descriptors that has no length.
UNMAPPED: Final = "unmapped"  # It takes a device address.
MAYBE: Final = "maybe undefined"  # Then the name of what it is about.

MOST_GUESSES: Final = 3  # At which of A's values one of B's is.
_SECONDS_FOR_A_GUESS: Final = 1.0


@final
class World:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.solver = Solver(terms)
        self.sweeper = Sweeper(terms, self.solver)
        self.device = Region("device memory")
        self.device.is_wide = True
        self.regions: dict[Hashable, Region] = {"device": self.device}
        self.facts: dict[Term, None] = {}  # That hold of all inputs.
        # For an unknown that stands for the work of other invocations, its value if there are none.
        self.if_alone: dict[Term, Callable[[], Term]] = {}
        self.is_rehearsal = False  # Whether the modules will be executed again, whatever is found now.
        self.unused: set[Hashable] = set()  # Coherent loads that need be no events, since their results decide nothing.
        self._impossible: dict[Term, bool] = {}
        self._numbers: dict[Hashable, int] = {}

    def number(self, description: Hashable) -> int:
        """One for each description, so that those of nested things stay flat."""
        return self._numbers.setdefault(description, len(self._numbers))

    def opaque(self, name: Hashable, width: int, *operands: Term) -> Scalar:
        """A function of the operands, of which it is not even known where it is defined."""
        terms = self.terms
        return Scalar(terms.unknown(name, width, *operands), terms.unknown((MAYBE, name), BOOL, *operands))

    def equal(self, left: Term, right: Term) -> Term:
        if left.width != right.width:
            return self.terms.false
        return self.terms.equal(left, right) if left.width else self.terms.same(left, right)

    def refines(self, wanted: Scalar, found: Scalar) -> Term:
        """Where `wanted` is defined, `found` is too, and is the same."""
        terms = self.terms
        is_same = terms.both(terms.invert(found.undefined), self.equal(wanted.value, found.value))
        return terms.either(wanted.undefined, is_same)

    def never(self, condition: Term) -> bool:
        """Whether one short try has shown that it cannot hold."""
        if condition not in self._impossible:
            is_met = any(self.sweeper.samples.of(condition))
            self._impossible[condition] = not is_met and self.solver.is_impossible(condition, _SECONDS_FOR_A_GUESS / 4)
        return self._impossible[condition]

    def distance(self, pairs: Iterable[tuple[Scalar, Scalar]]) -> int:
        """0 if the values of each pair are one term, and otherwise more for each sample on which they differ."""
        sample = self.sweeper.samples.of
        apart = [(one.value, other.value) for one, other in pairs if one.value is not other.value]
        return sum(1 + sum(map(operator.ne, sample(one), sample(other))) for one, other in apart)

    def shows(self, premise: Term, pairs: list[tuple[Scalar, Scalar]]) -> bool:
        """Whether a short try proves that, given the premise, the second of each pair refines the first."""
        terms, samples = self.terms, self.sweeper.samples
        is_wrong = terms.invert(terms.all_of(self.refines(*pair) for pair in pairs))
        premise = terms.all_of([premise, *self.facts])
        if is_wrong.is_constant or self.is_rehearsal or any(samples.of(terms.both(is_wrong, premise))):
            return is_wrong is terms.false
        if self.solver.rules_out(terms.both(is_wrong, premise), _SECONDS_FOR_A_GUESS):
            return True
        seconds = _SECONDS_FOR_A_GUESS / (8 if any(samples.of(is_wrong)) else 1)  # Unlikely, if it needs the premise.
        ours, theirs = ([term for pair in pairs for term in pair[side]] for side in (0, 1))
        [is_wrong] = self.sweeper.sweep(ours, theirs, [is_wrong], time.monotonic() + seconds)
        return self.solver.is_impossible(terms.both(is_wrong, premise), seconds)

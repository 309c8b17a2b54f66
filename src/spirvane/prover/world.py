"""What the two modules of a proof share: terms, the solver, regions of memory, and what is known of the inputs."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable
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

    def shows(self, premise: Term, pairs: list[tuple[Scalar, Scalar]]) -> bool:
        """Whether a short try proves that, given the premise, the second of each pair refines the first."""
        terms = self.terms
        is_wrong = terms.invert(terms.all_of(self.refines(*pair) for pair in pairs))
        doubt = terms.all_of([is_wrong, premise, *self.facts])
        if is_wrong.is_constant or any(self.sweeper.samples.of(doubt)):
            return is_wrong is terms.false
        if self.solver.rules_out(doubt, _SECONDS_FOR_A_GUESS):
            return True
        ours, theirs = ([term for pair in pairs for term in pair[side]] for side in (0, 1))
        [is_wrong] = self.sweeper.sweep(ours, theirs, [is_wrong], time.monotonic() + _SECONDS_FOR_A_GUESS)
        return self.solver.is_impossible(terms.all_of([is_wrong, premise, *self.facts]), _SECONDS_FOR_A_GUESS)

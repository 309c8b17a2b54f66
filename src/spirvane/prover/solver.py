"""Ask z3 whether a condition can be true.

terms = Terms()
x = terms.unknown("x", 32)
Solver(terms).proves(terms.equal(terms.add(x, x, 32), terms.shift_left(x, terms.integer(1, 32), 32)), seconds=1)
"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, Final, final

from spirvane.errors import UsageError, missing_extra
from spirvane.prover.logic import BOOL, Logic, OutOfTime, Term, reached
from spirvane.prover.outlines import outline

if TYPE_CHECKING:
    from spirvane.prover.lowering import Lowering

_MOST_MILLISECONDS: Final = (1 << 31) - 1
_MOST_EXACT: Final = 200  # Operations that become large circuits, in one question.
_OUTLINE_STEPS: Final = ("skip", "smt")
_ROUGH_STEPS: Final = ("simplify", "propagate-values", "solve-eqs", "simplify", "smt")
# These look at the clock while they make circuits, which "smt" by itself does not.
_EXACT_STEPS: Final = ("simplify", "propagate-values", "fpa2bv", "simplify", "ackermannize_bv", "bit-blast", "smt")


def require_z3() -> None:
    """Raises UsageError if it is missing, without taking the time to load it."""
    from importlib.util import find_spec

    if find_spec("z3") is None:
        raise UsageError(f"proofs need z3, but {missing_extra('proofs', ImportError(name='z3-solver'))}")


@final
class Model:
    """Values of the unknowns. A rough one may give a float operation a result that it does not have."""

    def __init__(self, model: Any, lowering: Lowering) -> None:
        self._model = model
        self._lowering = lowering

    def value(self, term: Term) -> int:
        """Its bits. True is 1."""
        found = self._model.eval(self._lowering.lower(term), model_completion=True)
        return int(bool(found)) if term.width == BOOL else int(found.as_long())


@final
class Answer:
    """With neither a model nor `is_impossible`, the solver gave up."""

    def __init__(self, is_impossible: bool = False, model: Model | None = None) -> None:
        self.is_impossible = is_impossible
        self.model = model


@final
class Solver:
    """z3 is loaded by the first question that the normal form of the terms does not answer."""

    def __init__(self, logic: Logic) -> None:
        self._logic = logic
        self._context: Any = None
        self._lowerings: dict[bool, Lowering] = {}
        self._settled: dict[tuple[Term, bool], Answer] = {}
        self._outlines: dict[Term, bool] = {}
        self._tactics: dict[tuple[str, ...], Any] = {}
        self.questions = 0  # That z3 was asked.

    def proves(self, claim: Term, seconds: float) -> bool:
        """Whether it was shown to be always true, roughly or else exactly."""
        return self.decide(self._logic.invert(claim), seconds).is_impossible

    def decide(self, condition: Term, seconds: float) -> Answer:
        """Roughly, and then exactly if that may say more. Each try has the seconds."""
        answer = self.find(condition, seconds, is_exact=False)
        if answer.is_impossible or not self.has_rough_parts(condition):
            return answer
        return self.find(condition, seconds, is_exact=True)

    def has_rough_parts(self, condition: Term) -> int:
        """How many."""
        from spirvane.prover.lowering import is_rough

        return sum(map(is_rough, reached([condition])))

    def is_impossible(self, condition: Term, seconds: float) -> bool:
        """Whether it cannot be true in outline, or else roughly."""
        return self.rules_out(condition, seconds) or self.find(condition, seconds, is_exact=False).is_impossible

    def rules_out(self, condition: Term, seconds: float) -> bool:
        """Whether its outline alone cannot be true."""
        if condition.is_constant:
            return not condition.detail
        if condition not in self._outlines:
            solver = self._start(_OUTLINE_STEPS)
            solver.from_string(outline(self._logic, condition))
            self._outlines[condition] = self._check(solver, seconds) == "unsat"
        return self._outlines[condition]

    def find(self, condition: Term, seconds: float, is_exact: bool) -> Answer:
        """Look for values that make it true, or with no seconds, recall an earlier answer.

        Raises OutOfTime once the terms' deadline has passed.
        """
        if condition is self._logic.false:
            return Answer(is_impossible=True)
        if (condition, is_exact) in self._settled:
            return self._settled[condition, is_exact]
        if not seconds or (is_exact and self.has_rough_parts(condition) > _MOST_EXACT):
            return Answer()
        from spirvane.prover.lowering import Lowering

        solver = self._start(_EXACT_STEPS if is_exact else _ROUGH_STEPS)
        if is_exact not in self._lowerings:
            self._lowerings[is_exact] = Lowering(self._logic, self._context, is_exact)
        lowering = self._lowerings[is_exact]
        solver.add(lowering.lower(condition))
        outcome = self._check(solver, seconds)
        if outcome == "unknown":
            return Answer()
        answer = Answer(model=Model(solver.model(), lowering)) if outcome == "sat" else Answer(is_impossible=True)
        self._settled[condition, is_exact] = answer
        return answer

    def _start(self, steps: tuple[str, ...]) -> Any:
        import z3

        self._context = self._context or z3.Context()
        if steps not in self._tactics:
            self._tactics[steps] = z3.Then(*steps, ctx=self._context)
        return self._tactics[steps].solver()

    def _check(self, solver: Any, seconds: float) -> str:
        left = self._logic.deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime
        solver.set(ctrl_c=False, timeout=int(min(1000 * max(min(seconds, left), 0) + 1, _MOST_MILLISECONDS)))
        self.questions += 1
        return str(solver.check())

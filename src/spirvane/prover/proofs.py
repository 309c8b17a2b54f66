"""The search for a verdict on one entry point, from the cheapest way to the costliest."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from typing import Final, final

from spirvane.analysis.entry_points import EntryPoint
from spirvane.errors import Unsupported, UsageError
from spirvane.interpreter.loading import LoadedModule
from spirvane.prover.control import Bounds, Execution
from spirvane.prover.declarations import Declarations
from spirvane.prover.goals import Comparison, Goal
from spirvane.prover.induction import Induction
from spirvane.prover.logic import OutOfTime, Term, Undecided, reached
from spirvane.prover.machine import Again
from spirvane.prover.matching import match
from spirvane.prover.terms import Terms
from spirvane.prover.traces import Trace
from spirvane.prover.witnesses import Witness, Witnesses
from spirvane.prover.world import World
from spirvane.workload.inputs import Inputs

SAME: Final = "same"
BOUNDED: Final = "bounded"
UNKNOWN: Final = "unknown"
DIFFERENT: Final = "different"

_FOR_INDUCTION: Final = (Bounds(8, 2), Bounds(130, 4))
_FOR_UNROLLING: Final = (Bounds(130, 3), Bounds(130, 7), Bounds(1100, 31), Bounds(1100, 127))
_SEEDS: Final = 3
_MOST_OPEN_GOALS: Final = 4  # That a counterexample is looked for.

_Traces = tuple[Trace, Trace]


@dataclass(frozen=True)
class Proof:
    """True only if the verdict is "same"."""

    verdict: str  # "same", "bounded", "different" or "unknown".
    reason: str
    inputs: Inputs | None = None  # That show the difference.

    def __bool__(self) -> bool:
        return self.verdict == SAME


class _Refuted(Exception):
    def __init__(self, witness: Witness) -> None:
        self.witness = witness


def prove_entry(modules: list[LoadedModule], entries: list[EntryPoint], deadline: float) -> Proof:
    world = World(Terms(deadline))
    try:
        first, second = (Declarations(world, *pair) for pair in zip(modules, entries, strict=True))
        return _Search(world, first, second).verdict()
    except _Refuted as refuted:
        return Proof(DIFFERENT, str(refuted.witness.difference), refuted.witness.inputs)
    except (Unsupported, UsageError) as error:  # From reflection.
        return Proof(UNKNOWN, str(error))


@final
class _Search:
    def __init__(self, world: World, first: Declarations, second: Declarations) -> None:
        self._world = world
        self._terms = world.terms
        self._sides = first, second
        self._witnesses = Witnesses(world, first, second)
        self._is_tested = False

    def verdict(self) -> Proof:
        try:
            with self._share(0.9):
                match(self._world, *self._sides)
                return self._search()
        except (Undecided, Unsupported) as open_question:
            self._test()
            return Proof(UNKNOWN, str(open_question))

    @property
    def _left(self) -> float:
        return self._terms.deadline - time.monotonic()

    @contextmanager
    def _share(self, share: float) -> Iterator[None]:
        """Of the time that is left."""
        deadline = self._terms.deadline
        self._terms.deadline = time.monotonic() + share * self._left
        try:
            yield
        finally:
            self._terms.deadline = deadline

    def _search(self) -> Proof:
        doubt = ""
        for bounds in _FOR_INDUCTION:
            induction = Induction(self._world)
            try:
                with self._share(0.5 if doubt else 1):
                    traces = self._execute(bounds, induction)
                if not induction.is_used:
                    return self._conclude(bounds, traces)
                with self._share(0.7):
                    return self._by_induction(bounds, induction, traces)
            except Undecided as open_question:
                if not induction.is_used and not (doubt and isinstance(open_question, OutOfTime)):
                    raise
                doubt = doubt or str(open_question)
            self._test()
            if not induction.has_counted_loops:
                break
        best = Proof(UNKNOWN, doubt)
        with suppress(Undecided):
            for bounds in _FOR_UNROLLING:
                with self._share(1 if best.verdict == UNKNOWN else 0.4):
                    found = self._conclude(bounds, self._execute(bounds, None))
                if found.verdict == SAME:
                    return found
                best = Proof(BOUNDED, f"{found.reason}; beyond that, {doubt}") if found.verdict == BOUNDED else best
        return best

    def _execute(self, bounds: Bounds, induction: Induction | None) -> _Traces:
        while True:
            self._world.if_alone.clear()
            self._world.is_rehearsal = False
            if induction is not None:
                induction.start_round()
            with suppress(Again):
                first = Execution(self._world, self._sides[0], None, bounds, induction).run()
                self._witnesses.size = first.size
                return first, Execution(self._world, self._sides[1], first, bounds, induction).run()

    def _finds_unused_loads(self, traces: _Traces, carried: Iterable[Term] = ()) -> bool:
        unused, carried = set[Hashable](), list(carried)
        for trace in traces:
            used = set(reached(chain(carried, trace.conditions(), trace.values()) if trace.shared_loads else ()))
            unused |= {site for site, results in trace.shared_loads.items() if used.isdisjoint(results)}
        self._world.unused |= unused
        return bool(unused)

    def _by_induction(self, bounds: Bounds, induction: Induction, traces: _Traces) -> Proof:
        while not (has_held := induction.end_round(traces[0])) or self._finds_unused_loads(traces, induction.carried()):
            if has_held:
                induction.guess_again()
            traces = self._execute(bounds, induction)
        self._settle(*traces, is_refutable=False)
        return self._same(traces[0], "; its loops are matched by induction")

    def _same(self, first: Trace, how: str = "") -> Proof:
        if first.is_faulty is self._terms.true:
            cause = first.faults.get(self._terms.true, "undefined behaviour")
            return Proof(SAME, f"A has {cause} for every input, so B may do anything")
        return Proof(SAME, f"B does what A does for every input{how}")

    def _conclude(self, bounds: Bounds, traces: _Traces) -> Proof:
        """From traces in which every loop is unrolled."""
        while self._finds_unused_loads(traces):
            traces = self._execute(bounds, None)
        terms, solver, (first, second) = self._terms, self._world.solver, traces
        self._settle(first, second, is_refutable=True)
        is_cut, is_defined = terms.either(first.is_cut, second.is_cut), self._premise(first)

        def never(condition: Term) -> bool:
            return not any(self._world.sweeper.samples.of(condition)) and solver.is_impossible(
                condition, self._left / 8
            )

        if never(terms.both(is_cut, is_defined)):
            return self._same(first)
        if never(terms.both(terms.invert(is_cut), is_defined)):
            return Proof(UNKNOWN, "no input ends within the bound")
        bound = min(trace.bound for trace in (first, second) if trace.bound) - 1
        return Proof(BOUNDED, f"B does what A does wherever no loop repeats more than {bound} times")

    def _premise(self, first: Trace) -> Term:
        return self._terms.all_of([self._terms.invert(first.is_faulty), *self._world.facts])

    def _settle(self, first: Trace, second: Trace, is_refutable: bool) -> None:
        """Returns only if no goal can be violated."""
        terms, solver = self._terms, self._world.solver
        premise = terms.all_of([self._premise(first), terms.invert(first.is_cut), terms.invert(second.is_cut)])
        unsettled: list[Goal] = []
        for goal in self._open_goals(Comparison(self._world, first, second), premise):
            condition = terms.both(premise, goal.violation)
            if solver.is_impossible(condition, self._left / 4):
                continue
            is_rough, search = solver.has_rough_parts(condition), terms.both(condition, terms.invert(first.is_vague))
            if is_refutable:
                self._refute(search, is_exact=False)
                self._test()
            if solver.find(condition, self._left / 2, is_exact=True).is_impossible:
                continue
            if is_refutable and (is_rough or not solver.find(condition, 0, is_exact=False).model):
                self._refute(search, is_exact=True)
            unsettled.append(goal)
            if not is_refutable or len(unsettled) == _MOST_OPEN_GOALS:
                break
        if unsettled:
            raise Undecided(unsettled[0].doubt)

    def _open_goals(self, comparison: Comparison, premise: Term) -> list[Goal]:
        """None if they fall all at once. Those that seem to be violated come first."""
        terms, solver, sample = self._terms, self._world.solver, self._world.sweeper.samples.of
        goals = comparison.goals()
        is_wrong = terms.both(premise, terms.any_of(goal.violation for goal in goals))
        if solver.rules_out(is_wrong, self._left / 5):
            return []
        if any(sample(is_wrong)):
            return sorted(goals, key=lambda goal: not any(sample(terms.both(premise, goal.violation))))
        goals = comparison.swept(goals, time.monotonic() + self._left / 2)
        is_wrong = terms.both(premise, terms.any_of(goal.violation for goal in goals))
        if solver.is_impossible(is_wrong, self._left / 8):
            return []
        model = solver.find(is_wrong, 0, is_exact=False).model
        return sorted(goals, key=lambda goal: not (model and model.value(goal.violation)))

    def _refute(self, condition: Term, is_exact: bool) -> None:
        for wish in self._witnesses.wishes(condition):
            wanted = self._terms.both(condition, wish)
            answer = self._world.solver.find(wanted, self._left / 3, is_exact)
            if answer.model and (witness := self._witnesses.from_model(answer.model, wanted)):
                raise _Refuted(witness)
            if not answer.model and not answer.is_impossible:
                return

    def _test(self) -> None:
        """A few runs find the plain differences, even in what is not modelled."""
        for seed in range(0 if self._is_tested else _SEEDS):
            if witness := self._witnesses.from_seed(seed):
                raise _Refuted(witness)
        self._is_tested = True

"""The conditions under which code runs, and the states that meet where branches join.

Paths form a tree. States are joined on what tells their paths apart below their common ancestor, so a value does not
depend on the branches around the one that made it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, final

from spirvane.prover.logic import Logic, Term, are_opposite
from spirvane.prover.values import Scalar, Value, choose_value


@final
class Path:
    def __init__(self, terms: Logic, parent: Path | None = None, step: Term | None = None) -> None:
        self._terms = terms
        self.parent = parent or self
        self.step = step or terms.true  # What it adds to its parent.
        self.depth: int = parent.depth + 1 if parent else 0
        self.condition: Term = terms.both(parent.condition, self.step) if parent else terms.true
        self._known: dict[Term, Term] = dict(parent._known) if parent else {}
        self._others: dict[Path, Term] = {}
        terms.spend(len(self._known) // 16)
        pending = [self.step] if parent else []
        while pending:
            fact = pending.pop()
            if fact not in self._known:
                self._known[fact], self._known[terms.invert(fact)] = terms.true, terms.false
                pending += fact.parts if fact.kind == "both" else ()

    def where(self, condition: Term) -> Path:
        return self if condition is self._terms.true else Path(self._terms, self, condition)

    def decide(self, condition: Term) -> Term:
        """The same on this path, and a constant if it plainly settles it."""
        known, terms = self._known, self._terms
        if condition in known:
            return known[condition]
        inner = condition.parts[0] if condition.kind == "invert" else condition
        if inner.kind != "both":
            return condition
        found = terms.both(*(known.get(part, part) for part in inner.parts))
        return found if inner is condition else terms.invert(found)

    def narrow(self, scalar: Scalar) -> Scalar:
        """The same on this path, without the choices that it settles."""
        value, undefined = scalar
        while value.kind == "select" and (truth := self.decide(value.parts[0])).is_constant:
            value = value.parts[1 if truth.detail else 2]
        value = value if value.width else self.decide(value)
        undefined = undefined if undefined.is_constant else self.decide(undefined)
        return scalar if scalar == (value, undefined) else Scalar(value, undefined)

    def given(self, other: Path) -> Term:
        """The condition for having been on the other, if this one is taken."""
        if other not in self._others:
            mine, theirs, steps = self, other, []
            while mine is not theirs:
                self._terms.spend()
                if mine.depth > theirs.depth:
                    mine = mine.parent
                else:
                    steps.append(self.decide(theirs.step))
                    theirs = theirs.parent
            self._others[other] = self._terms.all_of(reversed(steps))
        return self._others[other]


class State(NamedTuple):
    path: Path
    cells: dict[int, list[Scalar]]  # By variable, unless it is as it started. The lists are never changed.
    carried: dict[int, Value]  # On an edge: the target's phis, and the values that leave a loop.


class _Arrival(NamedTuple):
    condition: Term  # Beyond the path that it has climbed to.
    step: Term | None  # By which it climbed there, unless several states did.
    state: State


def join(terms: Logic, states: list[State], initial: Callable[[int], list[Scalar]]) -> State:
    """No two of the paths may be taken together."""
    if len(states) == 1:
        return states[0]
    levels: dict[int, dict[Path, _Arrival]] = {}

    def arrive(path: Path, arrival: _Arrival) -> None:
        level = levels.setdefault(path.depth, {})
        earlier = level.get(path)
        if earlier is not None:
            is_fork = earlier.step and arrival.step and are_opposite(earlier.step, arrival.step)
            telling = arrival.step if is_fork and arrival.step else arrival.condition
            state = _choose(terms, telling, arrival.state, earlier.state, initial)
            arrival = _Arrival(terms.either(arrival.condition, earlier.condition), None, state)
        level[path] = arrival

    for state in states:
        arrive(state.path, _Arrival(terms.true, None, state))
    depth = max(levels)
    while len(levels) > 1 or len(levels[depth]) > 1:
        for path, (condition, _, state) in levels.pop(depth).items():
            arrive(path.parent, _Arrival(terms.both(path.step, condition), path.step, state))
        depth -= 1
    [(path, (condition, _, state))] = levels[depth].items()
    return state._replace(path=path.where(condition))


def _choose(terms: Logic, condition: Term, one: State, other: State, initial: Callable[[int], list[Scalar]]) -> State:
    cells = {**one.cells, **other.cells}
    terms.spend(len(cells) // 4)
    for key in cells:
        mine, theirs = one.cells.get(key), other.cells.get(key)
        if mine is not theirs:
            chosen = choose_value(terms, condition, mine or initial(key), theirs or initial(key))
            assert isinstance(chosen, list)
            cells[key] = chosen
    carried = {key: choose_value(terms, condition, value, other.carried[key]) for key, value in one.carried.items()}
    return State(one.path, cells, carried)

"""Passes spend the randomness: which kinds of transformation to try, how often, and in what order."""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import UsageError
from spirvane.fuzzer.catalog import FAMILIES, KINDS, SUCCESSORS
from spirvane.fuzzer.kinds import Kind
from spirvane.fuzzer.randomness import Random
from spirvane.fuzzer.records import Fields
from spirvane.fuzzer.transformations.composites import LINEAR_ALGEBRA
from spirvane.fuzzer.transformations.constants import SCALAR_TYPES
from spirvane.fuzzer.transformer import Transformer
from spirvane.spelling import suggestion

STRATEGIES: Final = ("looped", "random", "simple")

_ENABLED_PERCENT: Final = 55
_LINEAR_ALGEBRA_PERCENT: Final = 70
_MOST_PER_TURN: Final = 7  # Of one kind, each time that its pass is run.
_MOST_PER_SWEEP: Final = 30  # In a sweep over the module, unless it was asked for by name.
_PATIENCE: Final = 4  # Attempts in a row that do not apply before a pass gives up its turn.
_NAMED_PATIENCE: Final = 8  # For each instruction, so that a pass that was asked for finds even a lone site.
_IDLE_ROUNDS: Final = 3
_NOTHING_GIVEN: Final[Fields] = {}


@final
class Turn:
    """One run of one pass, which may add records until there are `limit` in all."""

    def __init__(self, transformer: Transformer, random: Random, excluded: int, limit: int, patience: int) -> None:
        self.transformer = transformer
        self.random = random
        self.patience = patience
        self._excluded = excluded
        self._limit = limit

    def attempt(self, kind: Kind, given: Fields) -> bool:
        """What is not given is drawn."""
        is_allowed = len(self.transformer.done) < self._limit and not kind.flags & self._excluded
        return is_allowed and self.transformer.attempt(kind, given, self.random)


class Pass:
    """This one tries the kind that it is named after, at random places."""

    def __init__(self, name: str, summary: str, family: str) -> None:
        self.name = name
        self.summary = summary
        self.family = family

    def run(self, turn: Turn) -> None:
        kind = KINDS[self.name]
        wanted, failures = turn.random.between(1, _MOST_PER_TURN), 0
        while wanted and failures < turn.patience:
            draws = turn.random.draws
            if turn.attempt(kind, _NOTHING_GIVEN):
                wanted, failures = wanted - 1, 0
            elif turn.random.draws == draws:  # Chance had no part in it, so another attempt would end the same way.
                return
            else:
                failures += 1


@final
class _AddUsefulConstructs(Pass):
    def run(self, turn: Turn) -> None:
        for scalar in range(SCALAR_TYPES):
            turn.attempt(KINDS["add-type"], {"type": [scalar]})
        for scalar in range(SCALAR_TYPES):
            for sample in range(2):
                turn.attempt(KINDS["add-constant"], {"type": [scalar], "sample": [sample]})
        for uniform in turn.transformer.cx.facts.uniforms:
            turn.attempt(KINDS["add-uniform-constants"], {"uniform": [*uniform.address]})


@final
class _ReplaceLinearAlgebra(Pass):
    def run(self, turn: Turn) -> None:
        transformer = turn.transformer
        for kind in LINEAR_ALGEBRA:
            for instruction in transformer.cx.with_opcode(kind.opcode):
                is_current = instruction.opcode == kind.opcode and instruction.is_placed
                if is_current and turn.random.chance(_LINEAR_ALGEBRA_PERCENT):
                    turn.attempt(kind, {"instruction": [transformer.refer_to(instruction)]})


PASSES: Final[list[Pass]] = [
    _AddUsefulConstructs(
        "add-useful-constructs", "Declare the basic types and constants, and those of known uniforms", "declarations"
    ),
    _ReplaceLinearAlgebra(
        "replace-linear-algebra", "Write vector and matrix operations out in scalars", "linear algebra"
    ),
    *[Pass(kind.name, kind.summary, family) for family, kinds in FAMILIES.items() for kind in kinds],
]
_BY_NAME: Final = {one.name: one for one in PASSES}


def find_pass(name: str) -> Pass:
    found = _BY_NAME.get(name)
    if found is None:
        raise UsageError(f"no pass is called {name!r} (--list-passes names them all){suggestion(name, _BY_NAME)}")
    return found


@final
class Schedule:
    """`excluded` holds the flags of the kinds to leave out."""

    def __init__(self, transformer: Transformer, seed: int, excluded: int) -> None:
        self._transformer = transformer
        self._random = Random(seed)
        self._excluded = excluded

    def run_named(self, passes: list[Pass], count: int | None) -> None:
        """Once each in order, or with a count, round and round until it is reached or nothing applies."""
        done, idle_rounds = self._transformer.done, 0
        patience = _NAMED_PATIENCE * max(self._transformer.cx.size, 25)
        while idle_rounds < _IDLE_ROUNDS:
            before = len(done)
            for chosen in passes:
                self._run(chosen, 1 << 60 if count is None else count, patience)
            if count is None or len(done) >= count:
                return
            idle_rounds = idle_rounds + 1 if len(done) == before else 0

    def run_random(self, count: int | None, strategy: str, enable_all: bool, favored: list[Pass]) -> None:
        random, done = self._random, self._transformer.done
        if count is None:
            count = random.between(180, 340) + min(self._transformer.cx.size // 8, 1000)
        enabled = [one for one in PASSES if enable_all or random.chance(_ENABLED_PERCENT)]
        enabled += favored * (len(enabled) // (2 * len(favored)) + 1) if favored else []  # A third of the turns.
        if not self._run_among(enabled, count, strategy) and len(done) < count:
            self._run_among(PASSES.copy(), count, strategy)  # The few that this seed enabled have nothing to work on.

    def _run_among(self, enabled: list[Pass], count: int, strategy: str) -> bool:
        """False if they ran out of things to do."""
        random, done = self._random, self._transformer.done
        by_family: dict[str, list[Pass]] = {family: [] for family in FAMILIES}
        for at, one in enumerate(enabled):
            by_family[one.family].append(one)
            other = random.below(at + 1)
            enabled[at], enabled[other] = enabled[other], one
        recommended: list[Pass] = []
        turns = idle_turns = 0
        while len(done) < count:
            if idle_turns >= _IDLE_ROUNDS * len(enabled):
                return False
            if recommended and random.chance(50):
                chosen = recommended.pop()
            else:
                turns += 1
                chosen = enabled[turns % len(enabled) if strategy == "looped" else random.below(len(enabled))]
            before = len(done)
            self._run(chosen, min(count, before + _MOST_PER_SWEEP), _PATIENCE)
            idle_turns = idle_turns + 1 if len(done) == before else 0
            if len(done) > before and strategy != "simple":
                families = SUCCESSORS[chosen.family]
                successors = by_family[families[random.below(len(families))]]
                if successors:
                    recommended.append(successors[random.below(len(successors))])
        return True

    def _run(self, chosen: Pass, limit: int, patience: int) -> None:
        chosen.run(Turn(self._transformer, self._random, self._excluded, limit, patience))

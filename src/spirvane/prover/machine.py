"""One execution of one entry point on terms: the state that instructions work on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Final, final

from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.prover.declarations import Declarations
from spirvane.prover.logic import Term, Undecided
from spirvane.prover.memory import Extents
from spirvane.prover.paths import Path, State
from spirvane.prover.traces import Event, Trace
from spirvane.prover.values import ADDRESS_WIDTH, OFFSET_WIDTH, Place, Pointer, Scalar, Value, pick
from spirvane.prover.world import World

# Cells that are no variable.
POSITION: Final = -1
DEMOTED: Final = -2
NO_LOOP: Final = -1


class Again(Exception):
    """Memory must be modelled in smaller units, which the region now says."""


@final
class Machine:
    def __init__(
        self,
        world: World,
        side: Declarations,
        reference: Trace | None,
        declare: Callable[[Machine, Instruction], Value],
        start: Callable[[Machine, Instruction], list[Scalar]],
    ) -> None:
        """`reference` is A's trace, if this is B. `declare` evaluates a module-scope id, `start` a variable's cells."""
        self.world = world
        self.terms = terms = world.terms
        self.side = side
        self.module = side.module
        self.reference = reference
        self.trace = Trace(world)
        self.values: dict[int, Value] = {}
        self.root = Path(terms)
        self.state = State(self.root, {}, {})
        self.loop = NO_LOOP
        self._declare = declare
        self._start = start
        self._initial = {POSITION: [self.defined(terms.integer(0, 32))], DEMOTED: [self.defined(terms.false)]}

    # Values

    def defined(self, value: Term) -> Scalar:
        return Scalar(value, self.terms.false)

    def filled(self, of_type: Type, undefined: Term) -> list[Scalar]:
        """With zeros."""
        widths = self.side.widths(of_type)
        self.terms.spend(len(widths))
        zeros = {width: Scalar(self.terms.integer(0, width), undefined) for width in set(widths)}
        return [zeros[width] for width in widths]

    def value(self, key: int) -> Value:
        if key not in self.values:
            self._declare_all(key)
        return self.values[key]

    def _declare_all(self, key: int) -> None:
        """What is declared outside functions is the same on all paths."""
        state, self.state = self.state, State(self.root, {}, {})
        stack = [key]
        while stack:
            definition = self.module.definition(stack.pop())
            missing = (
                [part for part in definition.ids() if part not in self.values] if definition.info.is_constant else []
            )
            if missing:
                stack += [definition.result_id, *missing]
            elif definition.result_id not in self.values:
                self.values[definition.result_id] = self._declare(self, definition)
        self.state = state

    def scalars(self, key: int) -> list[Scalar]:
        """A pointer into device memory is its address."""
        value, path = self.value(key), self.state.path
        if isinstance(value, Pointer):
            if any(place.variable for _, place in value.places) or not value.places:
                raise Undecided("this use of a pointer is not modelled")
            return pick(self.terms, [(when, [Scalar(self.address(at), value.invalid)]) for when, at in value.places])
        self.terms.spend(len(value))
        return [path.narrow(scalar) for scalar in value] if path.depth else value

    def scalar(self, key: int) -> Scalar:
        return self.scalars(key)[0]

    def offset(self, place: Place, beyond: int = 0) -> Term:
        start = self.terms.integer(place.start + beyond, OFFSET_WIDTH)
        return self.terms.add(place.moved, start, OFFSET_WIDTH) if place.moved else start

    def address(self, place: Place, beyond: int = 0) -> Term:
        terms, offset = self.terms, self.offset(place, beyond)
        if place.base is None:
            return offset
        return terms.add(place.base, terms.resize(offset, OFFSET_WIDTH, ADDRESS_WIDTH, False), ADDRESS_WIDTH)

    # Cells

    def initial(self, variable: int) -> list[Scalar]:
        if variable not in self._initial:
            self._initial[variable] = self._start(self, self.module.definition(variable))
        return self._initial[variable]

    def cells(self, variable: int) -> list[Scalar]:
        return self.state.cells.get(variable) or self.initial(variable)

    def counter(self, cell: int) -> Term:
        """POSITION or DEMOTED."""
        return self.state.path.narrow(self.cells(cell)[0]).value

    # The trace

    def reaching(self, condition: Term) -> Term:
        path = self.state.path
        return self.terms.both(path.condition, path.decide(condition))

    def fault(self, condition: Term, cause: str) -> None:
        """Behaviour is undefined if the condition holds here."""
        if condition is not self.terms.false and (condition := self.reaching(condition)) not in self.trace.faults:
            self.trace.faults[condition] = cause
            self.trace.is_faulty = self.terms.either(self.trace.is_faulty, condition)

    def risk(self, condition: Term, cause: str) -> None:
        if condition is not self.terms.false:
            self.trace.risks.setdefault(cause, {})[self.reaching(condition)] = None

    def event(
        self, kind: Hashable, name: str, scalars: Mapping[Hashable, Scalar], extents: Extents, is_final: bool = False
    ) -> Term:
        """Returns its position."""
        terms, trace, position = self.terms, self.trace, self.counter(POSITION)
        trace.events.append(Event(kind, name, position, trace.memory.now(self.state.path), scalars, extents, is_final))
        self.state.cells[POSITION] = [self.defined(terms.add(position, terms.integer(1, 32), 32))]
        return position


Handler = Callable[[Machine, Instruction], Value | None]


def refusal(machine: Machine, instruction: Instruction, how: str = "") -> Undecided:
    imported = machine.module.extended_set(instruction)
    name = f"this instruction of {imported.name}" if imported.name else instruction.info.name
    return Undecided(f"{name}{how} is not modelled")

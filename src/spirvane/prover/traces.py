"""What executing a module on terms leaves: its events, and the conditions under which it goes wrong.

An event is anything that others can see, or whose result is theirs to decide: a barrier, an atomic operation, a write
to an image, a discard, the end. Its position counts the events before it, and is a term like any other, so two modules
may come to the same event by quite different branches.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple, final

from spirvane.prover.declarations import Wire
from spirvane.prover.logic import Term
from spirvane.prover.memory import Extents, Memory, Moment, Stored
from spirvane.prover.values import Scalar
from spirvane.prover.world import World


class Event(NamedTuple):
    kind: Hashable
    name: str
    position: Term
    moment: Moment
    scalars: Mapping[Hashable, Scalar]
    extents: Extents  # The memory that must be alike by now.
    is_final: bool  # Whether the invocation ends with it.


class Exchange(NamedTuple):
    """A derivative or a subgroup operation: its result depends on who takes part, and on the operands of them all."""

    kind: Hashable
    loop: int  # The number of the innermost loop that is matched by induction, or -1.
    active: Term
    demoted: Term
    scalars: tuple[Scalar, ...]


@final
class Trace:
    def __init__(self, world: World) -> None:
        self.memory = Memory(world)
        self.events: list[Event] = []
        self.exchanges: dict[Exchange, None] = {}
        self.shared_loads: dict[Hashable, list[Term]] = {}  # The results of those that may be left out.
        self.faults: dict[Term, str] = {}  # The conditions for undefined behaviour, with its cause.
        self.is_faulty = world.terms.false  # Whether any of those holds.
        # By cause, the conditions for what may or may not be undefined behaviour. B may run only A's risks.
        self.risks: dict[str, dict[Term, None]] = {}
        self.is_cut = world.terms.false  # Whether a loop goes on beyond where it was followed.
        self.bound = 0  # The fewest iterations after which one was cut off.
        self.is_vague = world.terms.false  # Whether the bits of a computed NaN are looked at.
        self.built_ins: set[str] = set()  # The outputs that it stores to.
        self.size: list[Term] = []  # Of a workgroup.

    def terms(self) -> Iterator[Term]:
        """All that a comparison looks at."""
        yield from (*self.faults, *chain(*self.risks.values()), self.is_cut, *self.conditions(), *self.values())

    def conditions(self) -> Iterator[Term]:
        yield from (term for event in self.events for term in (event.position, event.moment.path.condition))
        yield from (entry.path.condition for entry in self.stores())

    def values(self) -> Iterator[Term]:
        """Those that others see."""
        yield from (term for event in self.events for scalar in event.scalars.values() for term in scalar)
        yield from (term for entry in self.stores() for term in (entry.condition, entry.address, *entry.scalar))
        yield from (term for exchange in self.exchanges for scalar in exchange.scalars for term in scalar)

    def stores(self) -> Iterator[Stored]:
        return (entry for log in self.memory.logs.values() for entry in log if isinstance(entry, Stored))

    def note_output(self, wire: Wire) -> None:
        if (port := str(wire.port))[0].isalpha():  # Each distance is an output of its own.
            self.built_ins.add(f"{port}[{wire.channel}]" if port.endswith("Distance") else port)

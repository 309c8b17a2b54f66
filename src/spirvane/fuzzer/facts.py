"""What transformations know about the module and a compiler does not. Everything is named by id."""

from __future__ import annotations

from typing import Final, final

from spirvane.fuzzer.uniforms import Uniform
from spirvane.grammar import op

INVERTIBLE: Final = (op.I_ADD, op.I_SUB, op.BITWISE_XOR)


@final
class Equation:
    """A result is left `opcode` right, in wrapping integer arithmetic."""

    def __init__(self, opcode: int, left: int, right: int) -> None:
        self.opcode = opcode
        self.left = left
        self.right = right


@final
class Facts:
    def __init__(self, uniforms: list[Uniform]) -> None:
        self.uniforms = uniforms
        # Blocks that never run. Their code is changed freely, so it must never move to a live block.
        self.dead: set[int] = set()
        # Blocks that no branch leads to. Nothing is put in them, and nothing is made to lead to them.
        self.unreachable: set[int] = set()
        # Values that are defined, and could be any other defined value without changing the outcome. That
        # holds for all uses at once, not for each alone: x ^ y ^ y needs both to stay the same y.
        self.irrelevant: set[int] = set()
        # Variables whose pointees are irrelevant in that sense.
        self.scratch: set[int] = set()
        # Functions that end, and touch nothing that matters, whatever their arguments.
        self.live_safe: set[int] = set()
        # Those and the functions made from them. One may be called between any two instructions, so none
        # may keep a value that matters in a global variable.
        self.donated: set[int] = set()
        # The original's selections and logic. It decides by their operands, so those may be branched on.
        self.decided: set[int] = set()
        self.equations: dict[int, Equation] = {}  # By result. They outlast changes to its instruction.
        self._inherited = [self.dead, self.unreachable, self.irrelevant, self.scratch, self.decided]
        self._synonyms: dict[int, list[int]] = {}

    def synonyms(self, value: int) -> list[int]:
        """Ids of the same type and value wherever both are available. Check each with `are_synonyms`."""
        return self._synonyms.get(value, [])

    def are_synonyms(self, value: int, other: int) -> bool:
        members = self._synonyms.get(value)
        return members is not None and members is self._synonyms.get(other) and value != other

    def add_synonym(self, value: int, fresh: int) -> None:
        if value not in self.irrelevant:  # Its definition may change yet.
            members = self._synonyms.setdefault(value, [value])
            members.append(fresh)
            self._synonyms[fresh] = members

    def forget(self, value: int) -> None:
        """For a value that is now also computed where its facts need not hold."""
        self._synonyms.pop(value, None)
        self.equations.pop(value, None)
        self.irrelevant.discard(value)
        self.decided.discard(value)

    def inherit(self, original: int, copy: int) -> None:
        for known in self._inherited:
            if original in known:
                known.add(copy)

"""One transformation under way, and the source of its choices.

A kind of transformation is one function. It asks its Chooser for each choice, states its precondition
with `require`, and only then edits. When fuzzing, choices are drawn at random and written down; that
is the record. On replay they are read back. Drawn or read, every choice passes the same checks, so no
record, however damaged, can make a kind do what the fuzzer could not have made it do.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.edit.values import replace_use
from spirvane.fuzzer.code import Code
from spirvane.fuzzer.context import Context, name_of
from spirvane.fuzzer.operands import Operand, is_replaceable
from spirvane.fuzzer.randomness import Random
from spirvane.fuzzer.records import Choice, Fields
from spirvane.fuzzer.type_classes import PLAIN, SAMPLES, sample_constant
from spirvane.grammar import op
from spirvane.ir.code import NO_INSTRUCTION, Function, Instruction
from spirvane.ir.types import Type

_TRIES: Final = 12


class Declined(Exception):
    """The precondition does not hold. Nothing has been changed."""


def require(condition: bool) -> None:
    if not condition:
        raise Declined


@final
class Chooser:
    def __init__(self, cx: Context, given: Fields, names: dict[str, Instruction], random: Random | None) -> None:
        """Choices come from `given`. One that is missing or no longer fits is drawn from `random`, if any."""
        self.cx = cx
        self.module = cx.module
        self.facts = cx.facts
        self.given = given
        self.random = random
        self.fields: Fields = {}
        self._names = names

    # These choices always succeed.

    def number(self, key: str, limit: int) -> int:
        chosen = self._recall(key)
        if not isinstance(chosen, int):
            chosen = 0 if self.random is None else self.random.below(limit)
        self.note(key, chosen % limit)
        return chosen % limit

    def flag(self, key: str) -> bool:
        return self.number(key, 2) == 1

    def permutation(self, key: str, count: int) -> list[int]:
        """Of two or more, and never the order that they are in."""
        order = list(range(count))
        for at in range(count - 1, 0, -1):
            other = self.number(key, at + 1)
            order[at], order[other] = order[other], order[at]
        return order[::-1] if order == list(range(count)) else order

    def filler(self, key: str, place: Instruction, plain: Type) -> int:
        """Any defined value of the type. It may declare a constant, so it counts as an edit."""
        found = self._recall_instruction(key)
        fits = self._fills(found, place, plain) and self.cx.is_available(found, place)
        if not fits and self.random is not None and self.random.chance(60):
            module = self.module
            candidates = [one for one in self.cx.nearby(place) if self._fills(module.definition(one), place, plain)]
            found, fits = self._draw_among(candidates), len(candidates) > 0
        if fits:
            return self._noted(key, found).result_id
        return sample_constant(self.module, plain, self.number(key, SAMPLES))

    def _fills(self, found: Instruction, place: Instruction, plain: Type) -> bool:
        """Whether it would do, if it is available."""
        cx = self.cx
        if found.type_id != plain.id or not found.is_placed or not cx.sort_of(found.result_id):
            return False
        if found in cx.made:  # A record can name only what was there before it.
            return False
        return cx.is_defined(found.result_id) or cx.is_dead(place)

    # These decline if there is nothing to choose.

    def site(self, key: str, opcodes: tuple[int, ...]) -> Instruction:
        """An instruction in a reachable block. With no opcodes, any."""
        found = self._recall_instruction(key)
        for _ in range(_TRIES):
            if self.cx.is_code(found) and (not opcodes or found.opcode in opcodes):
                return self._noted(key, found)
            found = self._draw(opcodes)
        raise Declined

    def place(self, key: str = "place", dead: bool = False) -> Instruction:
        """An instruction that code may go before, in a dead block if asked."""
        found = self._recall_instruction(key)
        for _ in range(_TRIES):
            if self.cx.is_place(found) and (not dead or self.cx.is_dead(found)):
                return self._noted(key, found)
            require(not dead or len(self.facts.dead) > 0)
            found = self._draw(())
        raise Declined

    def operand(self, classes: int, opcodes: tuple[int, ...] = (), constant: bool = False) -> Operand:
        """A use of a value, or of a fixed constant if asked, that an equal value could stand in for."""
        user = self._recall_instruction("user")
        recalled = self._recall("operand")
        index = recalled if isinstance(recalled, int) else -1
        for _ in range(_TRIES):
            if (
                self.cx.is_code(user)
                and (not opcodes or user.opcode in opcodes)
                and is_replaceable(self.cx, user, index, classes)
                and (not constant or self.module.constants.is_fixed(user.operands[index]))
            ):
                self._noted("user", user)
                self.note("operand", index)
                return Operand(self.module, user, index)
            user = self._draw(opcodes)
            index = self.random.below(len(user.operands)) if self.random is not None and user.operands else -1
        raise Declined

    def function(self, key: str = "function") -> Function:
        """One with a body."""
        found = self._recall_instruction(key)
        if found.opcode != op.FUNCTION:
            found = self._draw((op.FUNCTION,))
        function = found.owner
        if function is None or function.is_declaration:
            raise Declined
        self._noted(key, found)
        return function

    def one_of(self, key: str, candidates: list[Instruction]) -> Instruction:
        found = self._recall_instruction(key)
        if self.random is not None and candidates and found not in candidates:
            found = candidates[self.random.below(len(candidates))]
        require(found in candidates)
        return self._noted(key, found)

    def among(self, key: str, ids: list[int]) -> int:
        return self.one_of(key, [self.module.definition(one) for one in ids]).result_id

    def use_of(self, value: int, after: Instruction) -> Operand:
        """A replaceable use of the value at which `after` is available."""
        found: dict[Instruction, Operand] = {}
        for use in self.module.uses(value):
            if self.cx.is_code(use.user) and is_replaceable(self.cx, use.user, use.index, PLAIN):
                operand = Operand(self.module, use.user, use.index)
                if self.cx.is_available(after, operand.place):
                    found[use.user] = operand
        return found[self.one_of("user", list(found))]

    # Editing

    def code(self, anchor: Instruction) -> Code:
        return Code(self.cx, anchor)

    def substitute(self, operand: Operand, synonym: int) -> None:
        """Make the use read a new value that equals the old one."""
        replace_use(self.module, operand.user, operand.index, synonym)
        self.facts.add_synonym(operand.value, synonym)

    # The record

    def note(self, key: str, choice: Choice) -> None:
        chosen = self.fields.get(key)
        if chosen is None:
            self.fields[key] = [choice]
        else:
            chosen.append(choice)

    def _noted(self, key: str, instruction: Instruction) -> Instruction:
        self.note(key, name_of(instruction))
        return instruction

    def _recall(self, key: str) -> Choice:
        """The next choice under the key, or ''."""
        given = self.given.get(key) if self.given else None
        if given is None:
            return ""
        done = len(self.fields.get(key, []))
        return given[done] if done < len(given) else ""

    def _recall_instruction(self, key: str) -> Instruction:
        if not self.given:
            return NO_INSTRUCTION
        name = self._recall(key)
        found = self._names.get(name, NO_INSTRUCTION) if isinstance(name, str) else NO_INSTRUCTION
        return found if found.is_placed else NO_INSTRUCTION

    def _draw(self, opcodes: tuple[int, ...]) -> Instruction:
        found = NO_INSTRUCTION if self.random is None else self.cx.draw(self.random, opcodes)
        if found is NO_INSTRUCTION:
            raise Declined
        return found

    def _draw_among(self, candidates: list[int]) -> Instruction:
        if self.random is None or not candidates:
            return NO_INSTRUCTION
        return self.module.definition(candidates[self.random.below(len(candidates))])

"""Names and decorations, indexed by their target.

The target of an annotation does not count as a use of it: annotations keep nothing alive, are not
redirected with an id's uses, and go when their target is erased.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.ir.code import Instruction

WHOLE: Final = -1  # In place of a member's index: the id itself.
ABSENT: Final = -1  # In place of a decoration's value.


def has_target(opcode: int) -> bool:
    """Whether the first operand is an id that the instruction names or decorates."""
    return opcode in (op.NAME, op.DECORATE, op.DECORATE_ID, op.DECORATE_STRING) or _has_member(opcode)


def _has_member(opcode: int) -> bool:
    return opcode in (op.MEMBER_NAME, op.MEMBER_DECORATE, op.MEMBER_DECORATE_STRING, op.MEMBER_DECORATE_ID_EXT)


@final
class Applied:
    """One decoration on one id or member."""

    def __init__(self, instruction: Instruction, member: int, source: Instruction) -> None:
        start = 2 if _has_member(instruction.opcode) else 1
        self.instruction = instruction
        self.source = source  # The same, or the OpGroupDecorate that passes it on from a group.
        self.member = member
        self.decoration = instruction.operands[start]
        self._start = start + 1

    @property
    def parameters(self) -> list[int]:
        return self.instruction.operands[self._start :]

    @property
    def value(self) -> int:
        """The first parameter, or 0 if there is none."""
        operands = self.instruction.operands
        return operands[self._start] if self._start < len(operands) else 0


@final
class _Notes:
    def __init__(self) -> None:
        self.names: list[Instruction] = []
        self.decorations: list[Applied] = []
        self.members: dict[int, _Notes] | None = None


_NO_NOTES: Final = _Notes()


@final
class Annotations:
    def __init__(self) -> None:
        self._notes: list[_Notes] = []

    def name(self, target: int, member: int = WHOLE) -> str:
        names = self._find(target, member).names
        return names[0].string(1 if member == WHOLE else 2) if names else ""

    def decorations(self, target: int, member: int = WHOLE) -> list[Applied]:
        """Decoration groups are seen through. Do not change the list, or edit while going through it."""
        return self._find(target, member).decorations

    def member_decorations(self, target: int) -> list[Applied]:
        return [applied for notes in self._member_notes(target) for applied in notes.decorations]

    def is_decorated(self, target: int) -> bool:
        """Whether the id or any member of it has a decoration."""
        notes = self._find(target, WHOLE)
        return bool(notes.decorations) or (notes.members is not None and bool(self.member_decorations(target)))

    def find(self, target: int, decoration: int, member: int = WHOLE) -> Applied | None:
        for applied in self._find(target, member).decorations:
            if applied.decoration == decoration:
                return applied
        return None

    def has(self, target: int, decoration: int, member: int = WHOLE) -> bool:
        return self.find(target, decoration, member) is not None

    def value(self, target: int, decoration: int, member: int = WHOLE) -> int:
        """The first parameter of a decoration, or ABSENT."""
        applied = self.find(target, decoration, member)
        return ABSENT if applied is None else applied.value

    def about(self, target: int) -> list[Instruction]:
        """The instructions that name or decorate the id or its members directly."""
        whole = self._find(target, WHOLE)
        found: list[Instruction] = []
        if whole is not _NO_NOTES:
            for notes in [whole, *self._member_notes(target)]:
                found += notes.names
                found += [applied.source for applied in notes.decorations if applied.source is applied.instruction]
        return found

    def add(self, instruction: Instruction) -> None:
        if has_target(instruction.opcode):
            member = _member(instruction)
            notes = self._create(instruction.operands[0], member)
            if instruction.opcode in (op.NAME, op.MEMBER_NAME):
                notes.names.append(instruction)
            else:
                notes.decorations.append(Applied(instruction, member, instruction))
            return
        # Only what the group has directly, or groups that decorate groups would multiply.
        group = self.decorations(instruction.operands[0])
        decorations = [applied.source for applied in group if applied.source is applied.instruction]
        for target, member in _targets(instruction):
            for decoration in decorations:
                self._create(target, member).decorations.append(Applied(decoration, member, instruction))

    def remove(self, instruction: Instruction) -> None:
        for target, member in _targets(instruction):
            notes = self._create(target, member)
            notes.names = [name for name in notes.names if name is not instruction]
            notes.decorations = [applied for applied in notes.decorations if applied.source is not instruction]

    def _find(self, target: int, member: int) -> _Notes:
        notes = self._notes[target] if target < len(self._notes) else _NO_NOTES
        if member == WHOLE:
            return notes
        return _NO_NOTES if notes.members is None else notes.members.get(member, _NO_NOTES)

    def _member_notes(self, target: int) -> list[_Notes]:
        members = self._find(target, WHOLE).members
        return [] if members is None else list(members.values())

    def _create(self, target: int, member: int) -> _Notes:
        if target >= len(self._notes):
            self._notes.extend([_NO_NOTES] * (target + 64 - len(self._notes)))
        notes = self._notes[target]
        if notes is _NO_NOTES:
            notes = self._notes[target] = _Notes()
        if member == WHOLE:
            return notes
        if notes.members is None:
            notes.members = {}
        if member not in notes.members:
            notes.members[member] = _Notes()
        return notes.members[member]


def _targets(instruction: Instruction) -> list[tuple[int, int]]:
    operands = instruction.operands
    if instruction.opcode == op.GROUP_DECORATE:
        return [(target, WHOLE) for target in operands[1:]]
    if instruction.opcode == op.GROUP_MEMBER_DECORATE:
        return [(operands[at], operands[at + 1]) for at in range(1, len(operands), 2)]
    return [(operands[0], _member(instruction))]


def _member(annotation: Instruction) -> int:
    return annotation.operands[1] if _has_member(annotation.opcode) else WHOLE

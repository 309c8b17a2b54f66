"""Names and decorations, indexed by their target.

The target of an annotation does not count as a use of it: annotations keep nothing alive, are not
redirected with an id's uses, and go when their target is erased.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from spirvane.grammar import op
from spirvane.grammar.operands import Decorate, GroupDecorate, GroupMemberDecorate, MemberDecorate, MemberName, Name
from spirvane.ir.code import Instruction

WHOLE: Final = -1  # In place of a member's index: the id itself.
ABSENT: Final = -1  # In place of a decoration's value.


@final
class Applied:
    """One decoration on one id or member."""

    def __init__(self, instruction: Instruction, member: int, source: Instruction) -> None:
        start = MemberDecorate.DECORATION if instruction.info.has_member else Decorate.DECORATION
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


_LAST_BIT: Final = 61
_NO_NAMES: Final[list[Instruction]] = []
_UNDECORATED: Final[list[Applied]] = []


@final
class _Notes:
    """Its lists are replaced when they start or shrink, so that the empty ones can be shared."""

    def __init__(self) -> None:
        self.names = _NO_NAMES
        self.decorations = _UNDECORATED
        self.members: dict[int, _Notes] | None = None
        self.member_decorations: list[Applied] | None = _UNDECORATED  # Gathered when first needed.


_NO_NOTES: Final = _Notes()


@final
class Annotations:
    def __init__(self) -> None:
        self._notes: list[_Notes] = []
        self._seen: i64 = 0  # A bit for each decoration that was ever added. The rare ones share the last.
        self._new_names: list[Instruction] = []  # Indexed when a name is first asked for.

    def name(self, target: int, member: int = WHOLE) -> str:
        self._index_names()
        names = self._find(target, member).names
        return names[0].string(Name.NAME if member == WHOLE else MemberName.NAME) if names else ""

    def decorations(self, target: i64, member: int = WHOLE) -> list[Applied]:
        """Decoration groups are seen through. Do not change the list, or edit while going through it."""
        return self._find(target, member).decorations

    def member_decorations(self, target: i64) -> list[Applied]:
        """Do not change the list."""
        whole = self._whole(target)
        found = whole.member_decorations
        if found is None:
            found = whole.member_decorations = [applied for notes in _parts(whole) for applied in notes.decorations]
        return found

    def all_decorations(self, target: i64) -> list[Applied]:
        """Those of the id, and then those of its members. Do not change the list."""
        own, of_members = self._whole(target).decorations, self.member_decorations(target)
        return own + of_members if own and of_members else own if own else of_members

    def is_decorated(self, target: i64) -> bool:
        """Whether the id or any member of it has a decoration."""
        return len(self._whole(target).decorations) > 0 or len(self.member_decorations(target)) > 0

    def may_have(self, decoration: i64) -> bool:
        """False if nothing in the module has it."""
        return self._seen >> min(decoration, _LAST_BIT) & 1 != 0

    def find(self, target: i64, decoration: int, member: int = WHOLE) -> Applied | None:
        if self.may_have(decoration):
            for applied in self._find(target, member).decorations:
                if applied.decoration == decoration:
                    return applied
        return None

    def has(self, target: i64, decoration: int, member: int = WHOLE) -> bool:
        return self.find(target, decoration, member) is not None

    def value(self, target: i64, decoration: int, member: int = WHOLE) -> int:
        """The first parameter of a decoration, or ABSENT."""
        applied = self.find(target, decoration, member)
        return ABSENT if applied is None else applied.value

    def is_annotated(self, target: i64) -> bool:
        """False only if `about` would find nothing."""
        self._index_names()
        return self._whole(target) is not _NO_NOTES

    def about(self, target: i64) -> list[Instruction]:
        """The instructions that name or decorate the id or its members directly."""
        found: list[Instruction] = []
        if self.is_annotated(target):
            whole = self._whole(target)
            for notes in [whole] if whole.members is None else [whole, *_parts(whole)]:
                found += notes.names
                for applied in notes.decorations:
                    if applied.source is applied.instruction:
                        found.append(applied.source)
        return found

    def take(self, target: i64) -> list[Instruction]:
        """Forget a target that is going, and return what `about` would have."""
        found = self.about(target)
        self._notes[target] = _NO_NOTES
        return found

    def add(self, instruction: Instruction) -> None:
        if instruction.opcode in (op.NAME, op.MEMBER_NAME):
            self._new_names.append(instruction)
        elif instruction.info.has_target:
            self._apply(instruction.operands[Decorate.TARGET], Applied(instruction, _member(instruction), instruction))
        else:
            # Only what the group has directly, or groups that decorate groups would multiply.
            group = self.decorations(instruction.operands[GroupDecorate.DECORATION_GROUP])
            decorations = [applied.source for applied in group if applied.source is applied.instruction]
            for target, member in _targets(instruction):
                for decoration in decorations:
                    self._apply(target, Applied(decoration, member, instruction))

    def remove(self, instruction: Instruction) -> None:
        self._index_names()
        for target, member in _targets(instruction):
            notes = self._create(target, member)
            if instruction.opcode in (op.NAME, op.MEMBER_NAME):
                notes.names = [name for name in notes.names if name is not instruction]
            else:
                notes.decorations = [applied for applied in notes.decorations if applied.source is not instruction]

    def _apply(self, target: i64, applied: Applied) -> None:
        self._seen |= 1 << min(applied.decoration, _LAST_BIT)
        notes = self._create(target, applied.member)
        if notes.decorations:
            notes.decorations.append(applied)
        else:
            notes.decorations = [applied]

    def _index_names(self) -> None:
        if self._new_names:
            for name in self._new_names:
                notes = self._create(name.operands[Name.TARGET], _member(name))
                if notes.names:
                    notes.names.append(name)
                else:
                    notes.names = [name]
            self._new_names = []

    def _whole(self, target: i64) -> _Notes:
        return self._notes[target] if target < len(self._notes) else _NO_NOTES

    def _find(self, target: i64, member: int) -> _Notes:
        notes = self._whole(target)
        if member == WHOLE:
            return notes
        return _NO_NOTES if notes.members is None else notes.members.get(member, _NO_NOTES)

    def _create(self, target: i64, member: int) -> _Notes:
        """The notes that the caller is about to change."""
        if target >= len(self._notes):
            self._notes.extend([_NO_NOTES] * (target + 64 - len(self._notes)))
        notes = self._notes[target]
        if notes is _NO_NOTES:
            notes = self._notes[target] = _Notes()
        if member == WHOLE:
            return notes
        notes.member_decorations = None
        if notes.members is None:
            notes.members = {}
        part = notes.members.get(member)
        if part is None:
            part = notes.members[member] = _Notes()
        return part


def _parts(whole: _Notes) -> list[_Notes]:
    return [] if whole.members is None else list(whole.members.values())


def _targets(instruction: Instruction) -> list[tuple[int, int]]:
    operands = instruction.operands
    if instruction.opcode == op.GROUP_DECORATE:
        return [(target, WHOLE) for target in operands[GroupDecorate.TARGETS :]]
    if instruction.opcode == op.GROUP_MEMBER_DECORATE:
        return [(operands[at], operands[at + 1]) for at in range(GroupMemberDecorate.TARGETS, len(operands), 2)]
    return [(operands[Decorate.TARGET], _member(instruction))]


def _member(annotation: Instruction) -> int:
    return annotation.operands[MemberDecorate.MEMBER] if annotation.info.has_member else WHOLE

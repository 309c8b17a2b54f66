"""Use lists: for each id, the operands that name it.

Every placed instruction owns a run of slots, one for its type and one for each operand. The slots
that name one id form a doubly linked list in flat arrays, so an edit takes constant time and a
use allocates nothing.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import extend, vec
from mypy_extensions import i32

from spirvane.ir.code import NO_INSTRUCTION, Instruction

_END: Final = 0  # Slot 0 belongs to nobody, so writing to it is harmless.
_CHUNK: Final = 256
_ZEROS: Final = vec[i32]([0] * _CHUNK)
_NOBODY: Final = [NO_INSTRUCTION] * _CHUNK


@final
class Use:
    def __init__(self, user: Instruction, index: int) -> None:
        self.user = user
        self.index = index  # Among the user's operands, or TYPE_OPERAND.


@final
class UseLists:
    def __init__(self) -> None:
        self._newest = vec[i32]()  # By id.
        self._counts = vec[i32]()
        self._older = vec[i32]()  # By slot.
        self._newer = vec[i32]()
        self._owners: list[Instruction] = []
        self._free_slot = 1
        self._visit = 0

    def count(self, used: int) -> int:
        return int(self._counts[used]) if used < len(self._counts) else 0

    def uses(self, used: int) -> list[Use]:
        found = []
        slot = self._newest_slot(used)
        while slot != _END:
            user = self._owners[slot]
            found.append(Use(user, slot - user.first_slot - 1))
            slot = int(self._older[slot])
        found.reverse()
        return found

    def users(self, used: int) -> list[Instruction]:
        self._visit += 1
        found = []
        slot = self._newest_slot(used)
        while slot != _END:
            user = self._owners[slot]
            if user.last_visit != self._visit:
                user.last_visit = self._visit
                found.append(user)
            slot = int(self._older[slot])
        found.reverse()
        return found

    def add_all(self, user: Instruction, start: int) -> None:
        """Record the type, and the operands from `start` on."""
        count = len(user.operands)
        if count >= user.slot_count:
            # An instruction that has outgrown its slots gets room to grow again.
            self._allocate(user, 2 * count + 1 if user.slot_count else count + 1)
        if user.type_id:
            self.add(user, -1, user.type_id)
        for index in range(start, count):
            if user.is_id(index):
                self.add(user, index, user.operands[index])

    def remove_all(self, user: Instruction, start: int) -> None:
        if user.type_id:
            self.remove(user, -1, user.type_id)
        for index in range(start, len(user.operands)):
            if user.is_id(index):
                self.remove(user, index, user.operands[index])

    def add(self, user: Instruction, index: int, used: int) -> None:
        while used >= len(self._newest):
            self._newest = extend(self._newest, _ZEROS)
            self._counts = extend(self._counts, _ZEROS)
        slot = user.first_slot + 1 + index
        older = self._newest[used]
        self._owners[slot] = user
        self._older[slot] = older
        self._newer[slot] = _END
        self._newer[int(older)] = slot
        self._newest[used] = slot
        self._counts[used] += 1

    def remove(self, user: Instruction, index: int, used: int) -> None:
        slot = user.first_slot + 1 + index
        older, newer = self._older[slot], self._newer[slot]
        self._owners[slot] = NO_INSTRUCTION
        self._newer[int(older)] = newer
        if newer == _END:
            self._newest[used] = older
        else:
            self._older[int(newer)] = older
        self._counts[used] -= 1

    def _newest_slot(self, used: int) -> int:
        return int(self._newest[used]) if used < len(self._newest) else _END

    def _allocate(self, user: Instruction, count: int) -> None:
        user.first_slot = self._free_slot
        user.slot_count = count
        self._free_slot += count
        while self._free_slot > len(self._owners):
            self._owners.extend(_NOBODY)
            self._older = extend(self._older, _ZEROS)
            self._newer = extend(self._newer, _ZEROS)

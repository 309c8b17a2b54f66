"""Use lists: for each id, the operands that name it.

Every placed instruction owns a run of slots, one for its type and one for each operand. The slots
that name one id form a doubly linked list in flat arrays, so an edit takes constant time and a
use allocates nothing.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import extend, vec
from mypy_extensions import i32, i64

from spirvane.grammar import kind
from spirvane.ir.code import NO_INSTRUCTION, Instruction

_END: Final = 0  # Slot 0 belongs to nobody, so writing to it is harmless.
_CHUNK: Final = 256
_ZEROS: Final = vec[i32]([0] * (2 * _CHUNK))
_NOBODY: Final = [NO_INSTRUCTION] * _CHUNK
_LONGEST_REUSED: Final = 16  # Of the runs that erased instructions leave.


@final
class Use:
    def __init__(self, user: Instruction, index: int) -> None:
        self.user = user
        self.index = index  # Among the user's operands, or TYPE_OPERAND.


@final
class UseLists:
    def __init__(self) -> None:
        self._heads = vec[i32]()  # For each id: its newest slot, and its count.
        self._links = vec[i32]()  # For each slot: the next older, and the next newer.
        self._owners: list[Instruction] = []
        self._free_slot: i64 = 1
        self._free_runs = _ZEROS[: _LONGEST_REUSED + 1]  # By length. Each links to the next.
        self._visit: i32 = 0

    def count(self, used: i64) -> int:
        return int(self._heads[2 * used + 1]) if 2 * used < len(self._heads) else 0

    def uses(self, used: i64) -> list[Use]:
        found = []
        slot = self._newest_slot(used)
        while slot != _END:
            user = self._owners[slot]
            found.append(Use(user, slot - int(user.first_slot) - 1))
            slot = int(self._links[2 * slot])
        if len(found) > 1:
            found.reverse()
        return found

    def users(self, used: i64) -> list[Instruction]:
        self._visit += 1
        found = []
        slot = self._newest_slot(used)
        while slot != _END:
            user = self._owners[slot]
            if user.last_visit != self._visit:
                user.last_visit = self._visit
                found.append(user)
            slot = int(self._links[2 * slot])
        if len(found) > 1:
            found.reverse()
        return found

    def add_all(self, user: Instruction) -> None:
        operands, kinds = user.operands, user.kinds
        count: i64 = len(operands)
        if count >= int(user.slot_count):
            # An instruction that has outgrown its slots gets room to grow again.
            self._allocate(user, 2 * count + 1 if user.slot_count else count + 1)
        slot: i64 = int(user.first_slot)
        if user.type_id:
            self._link(slot, user.type_id)
        index: i64 = 1 if user.info.has_target else 0
        while index < count:
            if kinds[index] <= kind.LAST_ID:
                self._link(slot + 1 + index, operands[index])
            index += 1

    def remove_all(self, user: Instruction) -> None:
        operands, kinds = user.operands, user.kinds
        slot: i64 = int(user.first_slot)
        if user.type_id:
            self._unlink(slot, user.type_id)
        index: i64 = 1 if user.info.has_target else 0
        while index < len(operands):
            if kinds[index] <= kind.LAST_ID:
                self._unlink(slot + 1 + index, operands[index])
            index += 1

    def add(self, user: Instruction, index: i64, used: i64) -> None:
        self._link(int(user.first_slot) + 1 + index, used)

    def remove(self, user: Instruction, index: i64, used: i64) -> None:
        self._unlink(int(user.first_slot) + 1 + index, used)

    def release(self, user: Instruction) -> None:
        """Take back the slots of an instruction whose uses have been removed."""
        first: i64 = int(user.first_slot)
        count: i64 = int(user.slot_count)
        self._assign(first, count, NO_INSTRUCTION)
        if 0 < count <= _LONGEST_REUSED:
            self._links[2 * first] = self._free_runs[count]
            self._free_runs[count] = user.first_slot
        user.slot_count = 0

    def _link(self, slot: i64, used: i64) -> None:
        while 2 * used >= len(self._heads):
            self._heads = extend(self._heads, _ZEROS)
        older: i64 = int(self._heads[2 * used])
        self._links[2 * slot] = int(older)
        self._links[2 * slot + 1] = _END
        self._links[2 * older + 1] = self._heads[2 * used] = int(slot)
        self._heads[2 * used + 1] += 1

    def _unlink(self, slot: i64, used: i64) -> None:
        older: i64 = int(self._links[2 * slot])
        newer: i64 = int(self._links[2 * slot + 1])
        self._links[2 * older + 1] = int(newer)
        if newer == _END:
            self._heads[2 * used] = int(older)
        else:
            self._links[2 * newer] = int(older)
        self._heads[2 * used + 1] -= 1

    def _newest_slot(self, used: i64) -> i64:
        return int(self._heads[2 * used]) if 2 * used < len(self._heads) else _END

    def _allocate(self, user: Instruction, count: i64) -> None:
        if user.slot_count:
            self.release(user)
        first: i64 = int(self._free_runs[count]) if count <= _LONGEST_REUSED else _END
        if first != _END:
            self._free_runs[count] = self._links[2 * first]
        else:
            first = self._free_slot
            self._free_slot += count
            while self._free_slot > len(self._owners):
                self._owners.extend(_NOBODY)
                self._links = extend(self._links, _ZEROS)
        user.first_slot = int(first)
        user.slot_count = int(count)
        self._assign(first, count, user)

    def _assign(self, first: i64, count: i64, owner: Instruction) -> None:
        owners = self._owners
        for slot in range(first, first + count):
            owners[slot] = owner

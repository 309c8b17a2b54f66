"""Renumber ids: densely, or so that like things in different modules get like numbers."""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

_FEWEST_SLOTS: Final = 1 << 14  # All small modules share this range, and so the ids of what they have in common.
_WINDOW: Final = 3  # How many opcodes before an instruction help to identify it.


def compact_ids(module: Module) -> bool:
    """Number ids from 1, in order of first mention."""
    _erase_idle_markers(module)
    new_ids: dict[int, int] = {}
    for instruction in module.instructions():
        for mentioned in [instruction.type_id, instruction.result_id, *instruction.ids()]:
            if mentioned and mentioned not in new_ids:
                new_ids[mentioned] = len(new_ids) + 1
    return _apply(module, new_ids)


def canonicalize_ids(module: Module) -> bool:
    """Derive each id from what it stands for, so that a collection of modules compresses well.

    A declaration is known by its name or else its contents, and code by its function and the opcodes
    before it. The numbers that the input had make no difference.
    """
    _erase_idle_markers(module)
    definitions = [instruction for instruction in module.instructions() if instruction.result_id]
    size = _FEWEST_SLOTS
    while size < 2 * len(definitions):
        size *= 2
    slots = _Slots(max(min(size, module.max_bound // 2), len(definitions)))
    digests: dict[int, int] = {}
    new_ids: dict[int, int] = {}
    for instruction in definitions:
        digest = digests[instruction.result_id] = _digest(module, instruction, digests)
        new_ids[instruction.result_id] = slots.take(digest) + 1
    return _apply(module, new_ids)


def _apply(module: Module, new_ids: dict[int, int]) -> bool:
    if module.bound == max(new_ids.values(), default=0) + 1 and all(old == new for old, new in new_ids.items()):
        return False
    module.renumber(new_ids)
    return True


def _erase_idle_markers(module: Module) -> None:
    """A marker that no instruction is under is never written, and would leave a gap."""
    in_force: set[Instruction] = set()
    if module.markers.first is not None:
        for instruction in module.instructions():
            location = instruction.location
            if location is not None:
                in_force.update([location.line, location.debug_line, location.scope])
    for marker in module.markers.instructions():
        # Implied: the driver has detached the markers, so none has a `use_count`.
        if marker not in in_force and not module.use_count(marker.result_id):
            module.erase(marker)


def _digest(module: Module, instruction: Instruction, digests: dict[int, int]) -> int:
    digest = _mix(0, instruction.opcode)
    owner = instruction.owner
    if owner is not None and instruction.opcode != op.FUNCTION:
        digest = _mix(digest, digests[owner.id])
    name = module.annotations.name(instruction.result_id)
    if name:
        for letter in name:
            digest = _mix(digest, ord(letter))
        return digest
    digest = _mix(digest, digests.get(instruction.type_id, 0))
    for index, word in enumerate(instruction.operands):
        if not instruction.is_id(index):
            digest = _mix(digest, word)
        elif not module.definition(word).in_block:
            digest = _mix(digest, digests.get(word, 0))
    neighbour = instruction.previous if instruction.in_block else None
    for _ in range(_WINDOW):
        if neighbour is not None:
            digest = _mix(digest, neighbour.opcode)
            neighbour = neighbour.previous
    return digest


def _mix(digest: int, word: int) -> int:
    digest = ((digest ^ word) * 0x1000193 + 0x9E3779B9) & 0xFFFFFFFF
    return digest ^ digest >> 15


@final
class _Slots:
    """Hands out the first free slot from a wanted one on, in amortized near-constant time."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._skip_to: dict[int, int] = {}

    def take(self, wanted: int) -> int:
        slot = wanted % self._size
        passed = []
        while slot in self._skip_to:
            passed.append(slot)
            slot = self._skip_to[slot]
        for taken in [*passed, slot]:
            self._skip_to[taken] = (slot + 1) % self._size
        return slot

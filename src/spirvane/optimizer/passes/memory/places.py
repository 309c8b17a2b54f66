"""Where a load or a store goes, and whether two of them may meet.

Two places are apart if they are in different regions, or differ in a constant index. All buffers are one region,
because any two descriptors may be for the same memory.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.effects import is_coherent, is_read_only, is_volatile
from spirvane.analysis.pointers import derives_pointer, is_logical_pointer, is_plain_access
from spirvane.analysis.variables import is_block, is_buffer_class
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import AccessChain, Load
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

# A region is a variable's id, or one of these.
BUFFERS: Final = -1
RAYS: Final = -2  # Payloads and attributes, which the shaders of a pipeline pass to each other.
READ_ONLY: Final = -3
UNKNOWN: Final = -4  # It may be anywhere, or each access must happen as written.

_LONGEST_PATH: Final = 32  # In indices or in chains. Following any length would be quadratic.
_MOST_PARTS: Final = 256  # Of a type that is looked through, likewise.


@final
class Place:
    """Each step of the path is a constant index, or the negated id of any other."""

    def __init__(self, region: int, variable: int, path: list[int], descriptor_steps: int) -> None:
        self.region = region
        self.variable = variable
        self.path = path
        self.descriptor_steps = descriptor_steps  # The first steps pick one of an array of buffers.

    def contains(self, other: Place) -> bool:
        if self.variable != other.variable or len(self.path) > len(other.path):
            return False
        for at, step in enumerate(self.path):
            if step != other.path[at]:
                return False
        return True

    def may_overlap(self, other: Place) -> bool:
        if self.variable != other.variable:
            return self.region == other.region
        for at in range(min(len(self.path), len(other.path))):
            ours, theirs = self.path[at], other.path[at]
            if ours != theirs and at < self.descriptor_steps:
                return True
            if ours != theirs and ours >= 0 and theirs >= 0:
                return False
        return True

    def ancestor(self, steps: int) -> Place:
        return Place(self.region, self.variable, self.path[:steps], self.descriptor_steps)

    def fixed_from(self) -> int:
        """The length of the shortest ancestor within which it lies at a known offset."""
        steps = len(self.path)
        while steps > self.descriptor_steps and self.path[steps - 1] >= 0:
            steps -= 1
        return steps

    def picks_descriptor(self) -> bool:
        """Whether invocations may differ in which buffer it is in."""
        return any(step < 0 for step in self.path[: self.descriptor_steps])


ANYWHERE: Final = Place(UNKNOWN, NO_ID, [], 0)


@final
class Places:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._known: dict[int, Place] = {}

    def accessed_by(self, access: Instruction) -> Place:
        """By a load or a store."""
        pointer = access.operands[Load.POINTER]
        if not is_plain_access(access, pointer):
            return ANYWHERE
        place = self._known.get(pointer)
        if place is None:
            place = self._known[pointer] = self._find(pointer)
        return place

    def type_at(self, place: Place) -> Type:
        part = self._module.type_of(place.variable).element
        for step in place.path:
            part = part.child(max(step, 0))
        return part

    def _find(self, pointer: int) -> Place:
        module = self._module
        source = module.definition(pointer)
        path: list[int] = []
        for _ in range(_LONGEST_PATH):
            if not derives_pointer(source.opcode):
                break
            for at in range(len(source.operands) - 1, AccessChain.BASE, -1):
                index = module.constants.index(source.operands[at])
                path.append(index if index >= 0 else -source.operands[at])
            source = module.definition(source.operands[AccessChain.BASE])
        if source.opcode != op.VARIABLE or len(path) > _LONGEST_PATH or is_volatile(module, pointer):
            return ANYWHERE
        path.reverse()
        held, steps = module.types.get(source.type_id), 0
        while is_buffer_class(module.types.get(source.type_id).storage_class) and held.element.is_array:
            held, steps = held.element, steps + 1
        return Place(self._region(pointer, source), source.result_id, path, steps)

    def _region(self, pointer: int, variable: Instruction) -> int:
        module = self._module
        declared = module.types.get(variable.type_id)
        storage = declared.storage_class
        if storage in (StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.OUTPUT):
            return variable.result_id
        if is_read_only(module, pointer):
            return READ_ONLY
        if is_buffer_class(storage):
            return UNKNOWN if is_coherent(module, pointer) else BUFFERS
        if storage == StorageClass.WORKGROUP:  # Its blocks overlap.
            return UNKNOWN if is_block(module, declared.element) else variable.result_id
        is_for_rays = storage in (
            StorageClass.RAY_PAYLOAD_KHR, StorageClass.INCOMING_RAY_PAYLOAD_KHR, StorageClass.HIT_ATTRIBUTE_KHR,
            StorageClass.CALLABLE_DATA_KHR, StorageClass.INCOMING_CALLABLE_DATA_KHR,
        )  # fmt: skip
        return RAYS if is_for_rays else UNKNOWN


def plain_size(whole: Type) -> int:
    """How many scalars it has, or 0 unless it is small, and such that any module may build it and take it apart.

    Narrow numbers may be there for loads and stores alone.
    """
    size = 0
    pending = [(whole, 1)]
    for part, copies in pending:
        is_address = part.is_pointer and not is_logical_pointer(part)
        if part.is_bool or is_address or (part.is_scalar and part.width >= 32):
            size += copies
        elif not part.is_composite or not part.count or len(pending) > _MOST_PARTS:
            return 0
        elif part.is_struct:
            pending += [(member, copies) for member in part.members]
        else:
            pending.append((part.element, copies * part.count))
    return size if size <= _MOST_PARTS else 0

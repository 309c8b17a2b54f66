"""Which accesses to memory may meet, and in which order of their laps.

Two buffers may be the same one unless either is Restrict, since that is all that GLSL promises. Accesses to one
variable are told apart index by index, with the GCD test and Banerjee's bounds.
"""

from __future__ import annotations

from math import gcd
from typing import Final, NamedTuple

from spirvane.analysis.debug import is_debug
from spirvane.analysis.effects import OBSERVABLE, PINNED, READS, SHARED, WRITES, effects, is_coherent, is_volatile
from spirvane.analysis.pointers import derives_pointer, is_plain_access
from spirvane.analysis.variables import is_buffer_class, is_local_class, is_stage_class
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import AccessChain, ImageWrite, Load
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.loops.counting import Counting, Linear

# The lap of one access, as against that of the other.
EARLIER: Final = 1
SAME_LAP: Final = 2
LATER: Final = 4
ANY_LAP: Final = EARLIER | SAME_LAP | LATER

_MOST_ACCESSES: Final = 128  # In one loop, since each is compared with each.
_LONGEST_DERIVATION: Final = 16
_MOST_USERS: Final = 64  # Of a variable that is looked through for loads.
_MANY_LAPS: Final = 1 << 30
_TEXELS: Final = (op.IMAGE_READ, op.IMAGE_SPARSE_READ, op.IMAGE_WRITE)


class Access(NamedTuple):
    instruction: Instruction
    writes: bool
    storage: int
    root: Instruction  # What the pointer derives from. NO_INSTRUCTION for a texel.
    indices: list[Linear | None]
    last_lap: int
    is_regular: bool  # Whether it happens in every lap. Its indices are then in bounds, and so cannot wrap.


def find_accesses(module: Module, counting: Counting, code: list[Instruction]) -> list[Access] | None:
    """In order. None if the code has an effect that must keep its place: a call, a barrier, a coherent access..."""
    accesses = []
    for instruction in code:
        found = effects(module, instruction)
        if instruction.info.is_terminator and not instruction.targets() and instruction.opcode != op.UNREACHABLE:
            return None
        if (found & PINNED and not found & WRITES) or not found & (READS | OBSERVABLE) or is_debug(module, instruction):
            continue
        if found & SHARED or not _is_ordinary(module, instruction):
            return None
        access = _describe(module, counting, instruction, bool(found & WRITES))
        if not _is_never_read(module, access.root):
            accesses.append(access)
    return accesses if len(accesses) <= _MOST_ACCESSES else None


def _is_ordinary(module: Module, instruction: Instruction) -> bool:
    if instruction.opcode in (op.LOAD, op.STORE):
        pointer = instruction.operands[Load.POINTER]
        is_plain = is_plain_access(instruction, pointer)
    elif instruction.opcode == op.IMAGE_WRITE:
        image = module.definition(instruction.operands[ImageWrite.IMAGE])
        is_plain = image.opcode == op.LOAD and len(instruction.operands) == ImageWrite.IMAGE_OPERANDS
        pointer = image.operands[Load.POINTER] if is_plain else 0
    else:
        return instruction.opcode in _TEXELS
    return is_plain and not is_volatile(module, pointer) and not is_coherent(module, pointer)


def _describe(module: Module, counting: Counting, instruction: Instruction, writes: bool) -> Access:
    loop, block = counting.loop, instruction.block
    if instruction.opcode in _TEXELS:
        return Access(instruction, writes, StorageClass.IMAGE, NO_INSTRUCTION, [], 0, False)
    root, indices = module.definition(instruction.operands[Load.POINTER]), list[Linear | None]()
    pointer = module.types.get(root.type_id)
    for _ in range(_LONGEST_DERIVATION):
        if derives_pointer(root.opcode):
            indices[:0] = map(counting.linear, root.operands[AccessChain.INDEXES :])
            root = module.definition(root.operands[AccessChain.BASE])
    if is_buffer_class(pointer.storage_class) and module.types.get(root.type_id).element.is_array:
        indices[:1] = [None]  # Two descriptors may be for one buffer.
    is_regular = block in loop.members and loop.runs_every_lap(block)
    return Access(instruction, writes, pointer.storage_class, root, indices, counting.last_lap(block), is_regular)


def _is_never_read(module: Module, root: Instruction) -> bool:
    """Other optimizers leave the stores to a variable behind when they turn it into values."""
    is_local = root.opcode == op.VARIABLE and module.types.get(root.type_id).storage_class == StorageClass.FUNCTION
    if not is_local or module.use_count(root.result_id) > _MOST_USERS:
        return False
    return all(
        user.opcode == op.STORE and is_plain_access(user, root.result_id) for user in module.users(root.result_id)
    )


def meeting_laps(module: Module, one: Access, other: Access) -> int:
    """The orders of laps in which the two may touch the same memory, with one of them writing it."""
    if not (one.writes or other.writes):
        return 0
    if one.root is not other.root or one.root.opcode not in (op.VARIABLE, op.FUNCTION_PARAMETER):
        return ANY_LAP if _may_overlap(module, one, other) else 0
    last, other_last = max(one.last_lap, 0), max(other.last_lap, 0)
    # Robust access defines what happens out of bounds, so rely on the bounds only where nothing else limits the laps.
    cannot_wrap = one.is_regular and other.is_regular and max(last, other_last) >= _MANY_LAPS
    orders = ANY_LAP
    for index, other_index in zip(one.indices, other.indices, strict=False):
        if index is not None and other_index is not None and index.width == other_index.width:
            orders &= equal_in(index, other_index, last, other_last, cannot_wrap)
    return orders


def _may_overlap(module: Module, one: Access, other: Access) -> bool:
    if one.storage != other.storage and not (_is_external(one.storage) and _is_external(other.storage)):
        return False
    kinds = {one.root.opcode, other.root.opcode}
    if one.storage == StorageClass.FUNCTION and kinds == {op.VARIABLE, op.FUNCTION_PARAMETER}:
        return False
    if kinds != {op.VARIABLE}:
        return True
    return _is_external(one.storage) and not (_is_restricted(module, one.root) or _is_restricted(module, other.root))


def _is_restricted(module: Module, variable: Instruction) -> bool:
    block, has = module.types.get(variable.type_id).element.without_arrays(), module.annotations.has
    on_members = block.is_struct and all(has(block.id, Decoration.RESTRICT, member) for member in range(block.count))
    return on_members or has(variable.result_id, Decoration.RESTRICT)


def _is_external(storage: int) -> bool:
    """Whether the application decides what memory it is. A texel buffer or an address may reach any buffer."""
    return not is_local_class(storage) and not is_stage_class(storage)


def equal_in(index: Linear, other: Linear, last: int, other_last: int, cannot_wrap: bool) -> int:
    """The orders of laps in which two indices may be equal, given the last lap of each."""
    gap, size = index.plus(other, -1), 1 << index.width
    if not gap.is_known:
        return ANY_LAP
    if gap.constant % (gcd(index.step, other.step, 0 if cannot_wrap else size) or size):
        return 0
    end, both = max(last, other_last), min(last, other_last)
    corners = {
        EARLIER: [(0, 1), (0, end), (end - 1, end)],
        SAME_LAP: [(0, 0), (both, both)],
        LATER: [(1, 0), (end, 0), (end, end - 1)],
    }
    orders = 0
    for order, laps in corners.items():
        gaps = [gap.constant + index.step * lap - other.step * other_lap for lap, other_lap in laps]
        low, high = min(gaps), max(gaps)
        if low <= 0 <= high or (not cannot_wrap and high // size * size >= low):
            orders |= order
    return orders

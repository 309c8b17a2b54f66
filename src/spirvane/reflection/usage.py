"""Find which parts of a variable each entry point uses.

A part is followed through access chains, loads, composites, local copies and calls, until something computes with it
or writes it. Where it cannot be followed, all of it counts as used, so nothing that is called unused is needed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.debug import is_debug
from spirvane.analysis.effects import is_access_chain
from spirvane.analysis.entry_points import EntryPoint
from spirvane.analysis.layout import Layout
from spirvane.analysis.linkage import is_linked
from spirvane.analysis.variables import is_local_class
from spirvane.grammar import op
from spirvane.grammar.operands import (
    AccessChain,
    ArrayLength,
    CompositeExtract,
    CompositeInsert,
    CopyMemory,
    FunctionCall,
    Select,
    Store,
    Variable,
    VectorShuffle,
)
from spirvane.ir.code import Function, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.module import Module
from spirvane.reflection.datatypes import DataType

Path = tuple[int, ...]  # Indices into a type.
Name = TypeVar("Name")
ANY = NOT_CONSTANT  # An index that is known only when the shader runs.
EVERY_SCALAR = -1

_MOST_VISITS = 64  # Of one id, so that the time stays linear.
_LONGEST_PATH = 64
_MOST_SCALARS = 1 << 16


class Access(NamedTuple):
    path: Path
    is_write: bool


class _Trail(NamedTuple):
    """A value that holds a part of the variable, or a pointer to it or to a copy."""

    id: int
    part: Path  # Of the variable.
    within: Path  # Where in the value that part is.
    is_copy: bool
    users: int  # A bit for each entry point that can get here.


class Usage:
    """Entry points go by their position. One more position, `anyone`, stands for all of them and the exports."""

    def __init__(self, module: Module, calls: CallGraph, entries: list[EntryPoint]) -> None:
        self.anyone = len(entries)
        self._module = module
        roots = {function: 1 << self.anyone for function in module.functions() if is_linked(module, function.id)}
        for position, entry in enumerate(entries):
            function = module.function(entry.function_id)
            roots[function] = roots.get(function, 0) | 1 << position | 1 << self.anyone
        self._reached_by = calls.from_callers(roots)
        self._parameters: dict[Function, list[Instruction]] = {}
        self._visits: Counter[int] = Counter()
        self._named: dict[int, dict[Any, int]] = {}

    def of(self, variable: int, position: int, name: Callable[[Path], Name]) -> list[Name]:
        """The names of the parts that an entry point uses. A variable's paths are named once, for all entry points."""
        if variable not in self._named:
            named = self._named[variable] = {}
            for access, users in self.accesses(variable).items():
                part = name(access.path)
                named[part] = named.get(part, 0) | users
        return [part for part, users in self._named[variable].items() if users >> position & 1]

    def accesses(self, variable: int) -> dict[Access, int]:
        """Each with a bit for every entry point that makes it."""
        found: dict[Access, int] = {}
        pending = [_Trail(variable, (), (), False, (2 << self.anyone) - 1)]
        seen = set(pending)
        for trail in pending:
            for use in self._module.uses(trail.id):
                user = use.user
                if user.opcode in (op.ENTRY_POINT, op.DECORATE_ID) or is_debug(self._module, user):
                    continue
                users = trail.users & self._reached_by[user.block.function] if user.in_block else trail.users
                for step in self._steps(trail._replace(users=users), user, use.index) if users else []:
                    if isinstance(step, _Trail) and step not in seen:
                        seen.add(step)
                        self._visits[step.id] += 1
                        if self._can_follow(step):
                            pending.append(step)
                        else:
                            step = Access(step.part, False)
                    if isinstance(step, Access):
                        found[step] = found.get(step, 0) | users
        return found

    def _can_follow(self, trail: _Trail) -> bool:
        held = self._module.type_of(trail.id)
        if trail.is_copy and held.is_pointer and not is_local_class(held.storage_class):
            return False  # The part is a device address, and what that leads to is no part of the variable.
        return self._visits[trail.id] <= _MOST_VISITS and len(trail.part + trail.within) <= _LONGEST_PATH

    def _steps(self, trail: _Trail, user: Instruction, index: int) -> list[_Trail | Access]:
        """Where one use takes the part, or what it does with it."""
        module, opcode, operands = self._module, user.opcode, user.operands
        onward = trail._replace(id=user.result_id)
        if opcode == op.LOAD:
            return [onward._replace(is_copy=True)]
        if opcode in (op.COPY_OBJECT, op.COPY_LOGICAL, op.PHI) or (opcode == op.SELECT and index != Select.CONDITION):
            return [onward]
        if is_access_chain(opcode) and index == AccessChain.BASE:
            return _inside(onward, chain_path(module, user))
        if opcode == op.COMPOSITE_EXTRACT:
            return _inside(onward, tuple(operands[CompositeExtract.INDEXES :]))
        if opcode == op.ARRAY_LENGTH:
            return [Access((*trail.part, operands[ArrayLength.ARRAY_MEMBER]), False)]
        if opcode in (op.STORE, op.COPY_MEMORY) and index == Store.POINTER:
            return [] if trail.is_copy else [Access(trail.part, True)]
        if opcode == op.FUNCTION_CALL:
            return self._call(trail, user, index)
        if opcode == op.RETURN_VALUE and not is_linked(module, user.block.function.id):
            return [trail._replace(id=user.block.function.id)]
        if opcode == op.COPY_MEMORY and index == CopyMemory.SOURCE:
            return [self._stored(trail, operands[CopyMemory.TARGET])]
        if module.type_of(trail.id).is_pointer:
            may_write = user.info.is_unknown and not trail.is_copy
            return [Access(trail.part, False), Access(trail.part, may_write)]
        return self._value_steps(trail, user, index)

    def _value_steps(self, trail: _Trail, user: Instruction, index: int) -> list[_Trail | Access]:
        module, opcode, operands = self._module, user.opcode, user.operands
        onward, result = trail._replace(id=user.result_id), module.types.get(user.type_id)
        if opcode == op.STORE:
            return [self._stored(trail, operands[Store.POINTER])]
        if opcode == op.COMPOSITE_CONSTRUCT and result.is_composite and len(operands) == result.count:
            return [onward._replace(within=(index, *trail.within))]
        if opcode == op.COMPOSITE_INSERT:
            place = operands[CompositeInsert.INDEXES :] if index == CompositeInsert.OBJECT else []
            return [onward._replace(within=(*place, *trail.within))]
        if opcode == op.VECTOR_SHUFFLE:
            count = module.type_of(trail.id).count
            first = 0 if index == VectorShuffle.VECTOR_1 else module.type_of(operands[VectorShuffle.VECTOR_1]).count
            lanes = [(at, lane - first) for at, lane in enumerate(operands[VectorShuffle.COMPONENTS :])]
            taken = [(at, step) for at, lane in lanes if 0 <= lane < count for step in _inside(onward, (lane,))]
            if count:
                return [step._replace(within=(at,)) for at, step in taken if isinstance(step, _Trail)]
        return [Access(trail.part, False)]

    def _call(self, trail: _Trail, call: Instruction, index: int) -> list[_Trail | Access]:
        if index == FunctionCall.FUNCTION:  # The function stands for what it returns.
            return [trail._replace(id=call.result_id)]
        callee = self._module.function(call.operands[FunctionCall.FUNCTION])
        if callee.is_declaration:
            return [Access(trail.part, False)]
        if callee not in self._parameters:
            self._parameters[callee] = callee.parameters()
        return [trail._replace(id=self._parameters[callee][index - FunctionCall.ARGUMENTS].result_id)]

    def _stored(self, trail: _Trail, pointer: int) -> _Trail | Access:
        module, within = self._module, trail.within
        target = module.definition(pointer)
        for _ in range(_LONGEST_PATH):
            if not is_access_chain(target.opcode):
                break
            within = chain_path(module, target) + within
            target = module.definition(target.operands[AccessChain.BASE])
        is_local = target.opcode == op.VARIABLE and is_local_class(target.operands[Variable.STORAGE_CLASS])
        if is_local and not is_linked(module, target.result_id):
            return _Trail(target.result_id, trail.part, within, True, trail.users)
        return Access(trail.part, False)


def _inside(trail: _Trail, indices: Path) -> list[_Trail | Access]:
    """After stepping into the value. Empty if the indices lead away from the part."""
    if any(one != other and ANY not in (one, other) for one, other in zip(indices, trail.within, strict=False)):
        return []
    return [trail._replace(part=trail.part + indices[len(trail.within) :], within=trail.within[len(indices) :])]


def chain_path(module: Module, chain: Instruction) -> Path:
    return tuple(module.constants.index(index) for index in chain.operands[AccessChain.INDEXES :])


def scalars_at(whole: Layout, path: Path) -> int:
    """A bit for each scalar that the path can lead to. `whole` is measured IN_SCALARS."""
    if whole.scalars > _MOST_SCALARS:
        return EVERY_SCALAR
    parts = [whole]
    for index in path:
        if parts[-1].type.definition.info.is_unknown:  # It has parts, but we cannot tell them apart.
            return EVERY_SCALAR
        parts.append(parts[-1].child(index))
    bits = (1 << parts.pop().scalars) - 1
    for part, index in zip(reversed(parts), reversed(path), strict=True):
        if 0 <= index < part.count:
            bits <<= part.offset_of(index)
        elif bits:  # One copy for each element.
            bits *= ((1 << part.scalars) - 1) // ((1 << part.stride) - 1)
    return bits


def member_at(block: DataType, arrays: int, path: Path) -> tuple[Path, str]:
    """The numbers and the name of the member that a path leads to, from so many arrays around the block."""
    part, numbers, names = block, [], []
    for index in path[arrays:]:
        if part.kind == "struct":
            numbers.append(index)
            names.append(part.members[index].name)
            part = part.members[index].type
        elif part.element is not None:
            part = part.element
    return tuple(numbers), ".".join(names)


def member_names(block: DataType, found: dict[Path, str]) -> tuple[str, ...]:
    """In order. A struct's name stands for all of it."""
    if () in found:
        return tuple(member.name for member in block.members)
    return tuple(found[at] for at in sorted(found) if not any(at[:length] in found for length in range(len(at))))

"""Remove the members of structs that nothing reads, and renumber the rest.

    struct { a: Offset 0, b: Offset 16 }; OpAccessChain %u 1    =>    struct { b: Offset 16 }; OpAccessChain %u 0

A member lives or dies for every value of its type. A struct stays whole wherever something outside the module could
tell: in a stage's interface, a storage buffer or a linked symbol, and in a buffer without offsets. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.debug import is_debug
from spirvane.analysis.declarations import is_continued
from spirvane.analysis.effects import is_access_chain, is_removable
from spirvane.analysis.variables import is_local_class, is_storage_buffer
from spirvane.edit.debug import stop_describing
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import AddressingModel, Capability, Decoration, StorageClass
from spirvane.grammar.operands import (
    AccessChain,
    ArrayLength,
    CompositeExtract,
    CompositeInsert,
    CopyLogical,
    CopyMemory,
    Load,
    MemberDecorate,
    OpMemoryModel,
    SpecConstantOp,
    Store,
)
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_LISTING_MEMBERS: Final = (op.COMPOSITE_CONSTRUCT, op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE)
# These declare, hold or pass on a struct without looking into it.
_INDIFFERENT: Final = frozenset([
    op.TYPE_STRUCT, op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY, op.TYPE_FUNCTION, op.VARIABLE, op.UNDEF, op.CONSTANT_NULL,
    op.FUNCTION, op.FUNCTION_PARAMETER, op.FUNCTION_CALL, op.RETURN_VALUE, op.PHI, op.SELECT, op.COPY_OBJECT,
    op.COMPOSITE_INSERT, op.ENTRY_POINT, *_LISTING_MEMBERS,
])  # fmt: skip
_READ_AT_OFFSETS: Final = (StorageClass.UNIFORM, StorageClass.PUSH_CONSTANT, StorageClass.SHADER_RECORD_BUFFER_KHR)
_PHYSICAL: Final = (AddressingModel.PHYSICAL32, AddressingModel.PHYSICAL64)

_Numbers = dict[Type, dict[int, int]]  # For each struct that shrinks, the new index of each member that stays.


def remove_dead_members(module: Module) -> bool:
    models = [one for one in module.memory_model.instructions() if one.opcode == op.MEMORY_MODEL]
    if any(model.operands[OpMemoryModel.ADDRESSING_MODEL] in _PHYSICAL for model in models):
        return False  # Code may compute with the sizes and places of members.
    code = [one for one in module.instructions() if not one.info.is_annotation]
    numbers = _Liveness(module, code).numbers()
    if not numbers:
        return False
    changed_types = set(numbers)
    for declaration in module.globals.instructions():
        declared = module.types.get(declaration.result_id)
        if not changed_types.isdisjoint([declared.element, *declared.members]):
            changed_types.add(declared)
    for instruction in code:
        if instruction.opcode != op.FUNCTION and module.types.get(instruction.type_id) in changed_types:
            stop_describing(module, instruction)  # A debugger would show each member under another's name.
    for instruction in code:
        if instruction.is_placed:
            _renumber(module, instruction, numbers)
    for struct, kept in numbers.items():
        _shrink(module, struct, kept)
    return True


def _operation(instruction: Instruction) -> tuple[int, int]:
    """Its opcode and where its operands start, seeing through OpSpecConstantOp."""
    if instruction.opcode == op.SPEC_CONSTANT_OP:
        return instruction.operands[SpecConstantOp.OPCODE], SpecConstantOp.OPCODE + 1
    return instruction.opcode, 0


def _members_named(module: Module, instruction: Instruction) -> list[tuple[int, Type, int]]:
    """Each operand that picks a member: its place, the struct, and the member."""
    (opcode, start), operands = _operation(instruction), instruction.operands
    if opcode == op.COMPOSITE_EXTRACT:
        whole, first = module.type_of(operands[start + CompositeExtract.COMPOSITE]), CompositeExtract.INDEXES
    elif opcode == op.COMPOSITE_INSERT:
        whole, first = module.types.get(instruction.type_id), CompositeInsert.INDEXES
    elif is_access_chain(opcode) or opcode == op.ARRAY_LENGTH:
        whole = module.type_of(operands[start + AccessChain.BASE]).element
        first = ArrayLength.ARRAY_MEMBER if opcode == op.ARRAY_LENGTH else AccessChain.INDEXES
    else:
        return []
    found = []
    for at in range(start + first, len(operands)):
        index = module.constants.bits(operands[at]) if instruction.is_id(at) else operands[at]
        if whole.is_struct:
            found.append((at, whole, index))
        whole = whole.child(index)
    return found


@final
class _Liveness:
    def __init__(self, module: Module, code: list[Instruction]) -> None:
        self._module = module
        self._read: dict[Type, set[int]] = {}
        self._whole: set[Type] = set()
        self._twins: dict[Type, set[Type]] = {}  # OpCopyLogical needs them to keep the same members.
        self._at_offsets: set[Type] = set()
        self._is_workgroup_own = not has_capability(module, Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_KHR)
        for instruction in code:
            is_linked = module.annotations.has(instruction.result_id, Decoration.LINKAGE_ATTRIBUTES)
            if is_linked or is_continued(instruction) or not self._follow(instruction):
                for mentioned in [instruction.result_id, *instruction.ids()]:
                    self._keep_whole(module.types.get(mentioned))
                    self._keep_whole(module.type_of(mentioned))

    def numbers(self) -> _Numbers:
        found: _Numbers = {}
        seen: set[Type] = set()
        for declaration in self._module.globals.instructions():
            struct = self._module.types.get(declaration.result_id)
            if struct.is_struct and struct not in seen:
                family = [struct]
                seen.add(struct)
                for one in family:
                    twins = sorted(self._twins.get(one, set()) - seen, key=lambda twin: twin.id)
                    seen.update(twins)
                    family += twins
                read = sorted({member for one in family for member in self._read.get(one, ())})
                if len(read) < struct.count and self._whole.isdisjoint(family):
                    found |= {one: {old: new for new, old in enumerate(read)} for one in family}
        return found

    def _follow(self, instruction: Instruction) -> bool:
        """Note what it needs. False if that may be every member of all that it mentions."""
        module, operands = self._module, instruction.operands
        opcode, _ = _operation(instruction)
        if opcode in (op.COMPOSITE_EXTRACT, op.ARRAY_LENGTH) or is_access_chain(opcode):
            for _, struct, member in _members_named(module, instruction):
                self._read.setdefault(struct, set()).add(member)
            return True
        if opcode == op.COPY_LOGICAL:
            self._pair(module.types.get(instruction.type_id), module.type_of(operands[CopyLogical.OPERAND]))
            return True
        if opcode == op.TYPE_POINTER:
            return self._may_shrink(module.types.get(instruction.result_id))
        if opcode == op.LOAD:
            is_typed = module.type_of(operands[Load.POINTER]).opcode == op.TYPE_POINTER
            return is_typed and is_removable(module, instruction)
        if opcode == op.STORE:
            return self._is_own(module.type_of(operands[Store.POINTER]))
        if opcode == op.COPY_MEMORY:
            is_typed = module.type_of(operands[CopyMemory.SOURCE]).opcode == op.TYPE_POINTER
            return is_typed and self._is_own(module.type_of(operands[CopyMemory.TARGET]))
        return opcode in _INDIFFERENT or is_debug(module, instruction)

    def _is_own(self, pointer: Type) -> bool:
        """Whether only this module sees the memory, and only as the type that it has."""
        is_workgroup = pointer.storage_class == StorageClass.WORKGROUP and self._is_workgroup_own
        return pointer.opcode == op.TYPE_POINTER and (is_workgroup or is_local_class(pointer.storage_class))

    def _may_shrink(self, pointer: Type) -> bool:
        if pointer.storage_class not in _READ_AT_OFFSETS:
            return self._is_own(pointer)
        module, pending = self._module, [pointer.element.without_arrays()]
        while pending:
            struct = pending.pop()
            # Shortcut: each is looked at once, and nothing else has members.
            if struct.is_struct and struct not in self._at_offsets:
                self._at_offsets.add(struct)
                if not all(module.annotations.has(struct.id, Decoration.OFFSET, at) for at in range(struct.count)):
                    self._keep_whole(struct)
                pending += [member.without_arrays() for member in struct.members]
        return not is_storage_buffer(module, pointer.storage_class, pointer.element)

    def _pair(self, one: Type, other: Type) -> None:
        pending = [(one, other)]
        while pending:
            one, other = [each.without_arrays() for each in pending.pop()]
            # Shortcut: each pair is looked at once, and nothing else has members.
            if one.is_struct and other not in self._twins.setdefault(one, set()):
                self._twins[one].add(other)
                self._twins.setdefault(other, set()).add(one)
                pending += zip(one.members, other.members, strict=False)

    def _keep_whole(self, outer: Type) -> None:
        pending = [outer]
        while pending:
            part = pending.pop()
            if part not in self._whole:
                self._whole.add(part)
                pending += [part.element, *part.members]


def _renumber(module: Module, instruction: Instruction, numbers: _Numbers) -> None:
    result = module.types.get(instruction.type_id)
    if instruction.opcode in _LISTING_MEMBERS and result in numbers:
        module.set_operands(instruction, [instruction.operands[member] for member in numbers[result]])
    for at, struct, member in _members_named(module, instruction):
        new = numbers[struct].get(member) if struct in numbers else member
        if new is None:  # Only an insertion can name a dead member.
            _, start = _operation(instruction)
            replace_value(module, instruction, instruction.operands[start + CompositeInsert.COMPOSITE])
            return
        if new != member:
            index_type = module.type_of(instruction.operands[at])
            module.set_operand(
                instruction, at, module.constants.scalar(index_type, new) if instruction.is_id(at) else new
            )


def _shrink(module: Module, struct: Type, kept: dict[int, int]) -> None:
    for annotation in module.annotations.about(struct.id):
        if annotation.info.has_member:
            new = kept.get(annotation.operands[MemberDecorate.MEMBER])
            if new is None:
                module.erase(annotation)
            else:
                module.set_operand(annotation, MemberDecorate.MEMBER, new)
    module.set_operands(struct.definition, [struct.definition.operands[member] for member in kept])

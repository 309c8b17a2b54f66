"""Questions about pointers and variables that several families of rules ask."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.bit_sets import members
from spirvane.analysis.entry_points import EntryPoint
from spirvane.grammar import kind, op
from spirvane.grammar.enums import AddressingModel, BuiltIn, Capability, Decoration, StorageClass
from spirvane.grammar.lookup import opcode_table, spell
from spirvane.grammar.operands import UntypedVariableKHR, Variable
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.faults import either

TYPED_CHAINS: Final = (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN)
UNTYPED_CHAINS: Final = (
    op.UNTYPED_ACCESS_CHAIN_KHR, op.UNTYPED_IN_BOUNDS_ACCESS_CHAIN_KHR,
    op.UNTYPED_PTR_ACCESS_CHAIN_KHR, op.UNTYPED_IN_BOUNDS_PTR_ACCESS_CHAIN_KHR,
)  # fmt: skip
ELEMENT_CHAINS: Final = TYPED_CHAINS[2:] + UNTYPED_CHAINS[2:]  # They step over whole pointees first.

VARIABLE_POINTER_NEEDS: Final = (
    "a logical pointer can vary only in StorageBuffer, with VariablePointersStorageBuffer,"
    " or in Workgroup, with VariablePointers"
)

_BASE_OPERANDS: Final = opcode_table({1: [*TYPED_CHAINS, op.COPY_OBJECT, op.RAW_ACCESS_CHAIN_NV], 2: [*UNTYPED_CHAINS]})


def initializer(variable: Instruction) -> int:
    index = Variable.INITIALIZER if variable.opcode == op.VARIABLE else UntypedVariableKHR.INITIALIZER
    return variable.operands[index] if index < len(variable.operands) else NO_ID


def base_index(instruction: Instruction) -> int:
    """Which operand is the pointer that a chain or copy starts from, or -1 for any other instruction."""
    return _BASE_OPERANDS[instruction.opcode] - 1


def origin(cx: Checker, pointer: int) -> Instruction:
    """The first instruction behind a pointer that is neither an access chain nor a copy."""
    passed = []
    while pointer not in cx.origins and base_index(cx.definition(pointer)) >= 0:
        passed.append(pointer)
        step = cx.definition(pointer)
        pointer = step.operands[base_index(step)]
    found = cx.origins.get(pointer, pointer)
    for derived in passed:
        cx.origins[derived] = found
    return cx.definition(found)


def is_heap(cx: Checker, variable: Instruction) -> bool:
    built_in = cx.annotations.value(variable.result_id, Decoration.BUILT_IN)
    return built_in in (BuiltIn.SAMPLER_HEAP_EXT, BuiltIn.RESOURCE_HEAP_EXT)


def is_laid_out(cx: Checker, storage_class: int) -> bool:
    """Whether memory of this class has explicit offsets and strides."""
    if storage_class == StorageClass.WORKGROUP:
        return cx.has_capability(Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_KHR)
    return storage_class in (
        StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER, StorageClass.PHYSICAL_STORAGE_BUFFER,
        StorageClass.PUSH_CONSTANT,
    )  # fmt: skip


def is_logical(cx: Checker, declared: Type) -> bool:
    """Whether it is a pointer that has no address."""
    return (
        declared.is_pointer
        and declared.storage_class != StorageClass.PHYSICAL_STORAGE_BUFFER
        and cx.addressing_model in (AddressingModel.LOGICAL, AddressingModel.PHYSICAL_STORAGE_BUFFER64)
    )


def may_vary(cx: Checker, storage_class: int) -> bool:
    """Whether the module's capabilities allow variable pointers into this class."""
    if storage_class == StorageClass.STORAGE_BUFFER:
        return cx.has_capability(Capability.VARIABLE_POINTERS_STORAGE_BUFFER)
    return storage_class == StorageClass.WORKGROUP and cx.has_capability(Capability.VARIABLE_POINTERS)


def static_uses(cx: Checker, declaration: Instruction, ignored: int = 0) -> list[tuple[EntryPoint, Instruction]]:
    """The entry points whose code names a declaration, or another that is built on it, each with one such use.

    `ignored` has a bit for each entry point to leave out.
    """
    found: list[tuple[EntryPoint, Instruction]] = []
    everyone = (1 << len(cx.entry_points)) - 1
    pending = [declaration]
    seen = {declaration}
    for used in pending:
        last_owner = None
        for user in cx.users(used.result_id):
            owner = user.owner
            if owner is None:
                if user.result_id and user not in seen:
                    seen.add(user)
                    pending.append(user)
            elif owner is not last_owner:
                last_owner = owner
                fresh = cx.reaching(user) & ~ignored
                ignored |= fresh
                found += [(cx.entry_points[number], user) for number in members(fresh)]
                if ignored == everyone:
                    return found
    return found


def spell_classes(*storage_classes: int) -> str:
    return either([spell(kind.STORAGE_CLASS, storage_class) for storage_class in storage_classes])


def parts(outer: Type) -> list[Type]:
    """A type and all that it holds, short of pointees, each after its own parts."""
    found = [] if outer is NO_TYPE else [outer]
    if outer.is_scalar or outer.is_pointer:
        return found
    if outer.is_vector and outer.element.is_scalar:
        return [outer.element, outer]
    seen = {outer.id, NO_TYPE.id}
    for holder in found:
        for inner in [] if holder.is_pointer else [holder.element, *holder.members]:
            if inner.id not in seen:
                seen.add(inner.id)
                found.append(inner)
    return sorted(found, key=place_of_type) if len(found) > 1 else found


def place_of_type(declared: Type) -> int:
    """Pointers first, since only they can be declared after what holds them."""
    return 0 if declared.is_pointer else declared.definition.offset

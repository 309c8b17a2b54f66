"""Within a block, reuse what was last stored or loaded, and drop a store that is overwritten before anything reads it.

    OpStore %p %a; %x = OpLoad %p    =>    uses of %x read %a

This is for the memory that cannot be promoted: arrays with dynamic indices, outputs, Workgroup memory and buffers.
All buffers may be the same one. A store to a buffer is not forwarded, because robust access may discard it.
Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.effects import READS, WRITES, effects, is_access_chain, is_coherent, is_volatile, pointer_root
from spirvane.analysis.pointers import is_plain_access
from spirvane.analysis.qualifiers import is_as_precise
from spirvane.analysis.variables import is_buffer_class
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import AccessChain, Load, Store
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import NO_TYPE

# A region is a variable's id, or one of these.
_BUFFERS: Final = -1
_UNKNOWN: Final = -2
_READ_ONLY: Final = -3
_MOST_FACTS: Final = 16  # About one region. Each access looks at them all.


def forward_stores(module: Module, functions: list[Function]) -> bool:
    forwarder = _Forwarder(module)
    for function in functions:
        for block in function.blocks():
            forwarder.visit(block)
    return forwarder.changed


@final
class _Fact:
    """What is at an address, and the store that put it there if nothing may have read it since."""

    def __init__(self, pointer: int, value: int, unread_store: Instruction | None) -> None:
        self.pointer = pointer
        self.value = value
        self.is_stored = unread_store is not None
        self.unread_store = unread_store


@final
class _Forwarder:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._facts: dict[int, list[_Fact]] = {}
        self.changed = False

    def visit(self, block: Block) -> None:
        self._facts.clear()
        for instruction in block.instructions():
            if instruction.opcode in (op.LOAD, op.STORE):
                region = self._region(instruction)
                if region == _UNKNOWN:
                    self._facts.clear()
                elif region != _READ_ONLY:
                    facts = self._facts.setdefault(region, [])
                    del facts[:-_MOST_FACTS]
                    if instruction.opcode == op.LOAD:
                        self._load(instruction, facts)
                    else:
                        self._store(instruction, facts, region != _BUFFERS)
            # Shortcut: without `self._facts` there is nothing to forget.
            elif self._facts and effects(self._module, instruction) & (READS | WRITES):
                self._facts.clear()

    def _region(self, access: Instruction) -> int:
        module, pointer = self._module, access.operands[Load.POINTER]
        storage = module.type_of(pointer).storage_class
        if storage in (StorageClass.INPUT, StorageClass.UNIFORM_CONSTANT, StorageClass.PUSH_CONSTANT):
            return _READ_ONLY
        if not is_plain_access(access, pointer) or is_volatile(module, pointer):
            return _UNKNOWN
        root = pointer_root(module, pointer)
        if root.opcode != op.VARIABLE:
            return _UNKNOWN
        if is_buffer_class(storage):
            return _UNKNOWN if is_coherent(module, pointer) else _BUFFERS
        if storage == StorageClass.WORKGROUP:  # Its blocks overlap.
            is_block = module.annotations.has(module.types.get(root.type_id).element.id, Decoration.BLOCK)
            return _UNKNOWN if is_block else root.result_id
        is_own = storage in (StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.OUTPUT)
        return root.result_id if is_own else _UNKNOWN

    def _load(self, load: Instruction, facts: list[_Fact]) -> None:
        module, pointer = self._module, load.operands[Load.POINTER]
        for fact in facts:
            known = module.definition(fact.value)
            is_exact = fact.is_stored or is_as_precise(module, known, load)
            if fact.pointer == pointer and known.type_id == load.type_id and is_exact:
                replace_value(module, load, fact.value)
                self.changed = True
                return
        for fact in facts:
            # Shortcut: `fact.unread_store` would stay None.
            if fact.unread_store is not None and self._may_overlap(fact.pointer, pointer):
                fact.unread_store = None
        facts.append(_Fact(pointer, load.result_id, None))

    def _store(self, store: Instruction, facts: list[_Fact], is_forwarded: bool) -> None:
        pointer = store.operands[Store.POINTER]
        for fact in facts:
            if fact.pointer == pointer and fact.unread_store is not None:
                self._module.erase(fact.unread_store)
                self.changed = True
        facts[:] = [fact for fact in facts if not self._may_overlap(fact.pointer, pointer)]
        facts.append(_Fact(pointer, store.operands[Store.OBJECT] if is_forwarded else NO_ID, store))

    def _may_overlap(self, first: int, second: int) -> bool:
        """Two chains from one base are apart if they differ in a constant index, other than that of a descriptor."""
        module = self._module
        one, other = module.definition(first), module.definition(second)
        if (
            not (is_access_chain(one.opcode) and is_access_chain(other.opcode))
            or one.operands[AccessChain.BASE] != other.operands[AccessChain.BASE]
        ):
            return True
        base = module.type_of(one.operands[AccessChain.BASE])
        is_buffer = is_buffer_class(base.storage_class)
        is_whole = is_buffer and module.definition(one.operands[AccessChain.BASE]).opcode == op.VARIABLE
        part = base.element if is_whole else NO_TYPE
        for at in range(AccessChain.INDEXES, min(len(one.operands), len(other.operands))):
            left, right = module.constants.index(one.operands[at]), module.constants.index(other.operands[at])
            if part.is_array and one.operands[at] != other.operands[at]:
                return True
            if left != right and left >= 0 and right >= 0:
                return False
            part = part.element
        return True

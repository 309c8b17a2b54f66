"""Reuse what was last stored or loaded on every path here, and drop the stores that change nothing or are overwritten.

    OpStore %p %a ... %x = OpLoad %p    =>    uses of %x read %a

This is for the memory that cannot be promoted: arrays with dynamic indices, outputs, Workgroup memory and buffers.
Nothing is known across a back edge, or across any other instruction that touches memory: a barrier, an atomic, a call,
EmitVertex. Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.effects import READS, WRITES, effects
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.analysis.qualifiers import is_as_precise
from spirvane.analysis.variables import is_local_class
from spirvane.edit.values import replace_value
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, ExecutionModel, StorageClass
from spirvane.grammar.operands import Load, Store
from spirvane.ir.code import NO_ID, Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.memory.places import BUFFERS, READ_ONLY, UNKNOWN, Place, Places, plain_size

_MOST_FACTS: Final = 32  # Each access looks at them all.


def forward_stores(module: Module, functions: list[Function]) -> bool:
    forwarder = _Forwarder(module)
    for function in functions:
        forwarder.visit(control_flow(module, function))
    return forwarder.changed


@final
class _Fact:
    """What is at a place."""

    def __init__(self, place: Place, value: int, is_stored: bool) -> None:
        self.place = place
        self.value = value
        self.is_stored = is_stored


@final
class _Forwarder:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._places = Places(module)
        self._has_helpers: bool | None = None
        self._stored: set[int] = set()
        self._stores_twice = False  # To one variable.
        self.changed = False

    def visit(self, flow: ControlFlow) -> None:
        self._stored.clear()
        self._stores_twice = False
        known: dict[Block, list[_Fact]] = {}  # At the end of each block.
        for block in flow.order():
            known[block] = self._forward(block, _known_before(flow, block, known))
        if self._stores_twice:  # Shortcut: nothing could be overwritten.
            doomed: dict[Block, list[Place]] = {}  # At the start of each block: what is stored to before it is read.
            for block in reversed(flow.order()):
                doomed[block] = self._drop_overwritten(block, _doomed_after(flow, block, doomed))

    def _forward(self, block: Block, facts: list[_Fact]) -> list[_Fact]:
        for instruction in block.instructions():
            if instruction.opcode in (op.LOAD, op.STORE):
                if self._is_constant(instruction):
                    continue
                place = self._places.accessed_by(instruction)
                if place.region == UNKNOWN:
                    facts = []
                elif instruction.opcode == op.STORE:
                    facts = self._store(instruction, place, facts)
                elif place.region != READ_ONLY:  # Value numbering sees to those, and they would crowd out the rest.
                    self._load(instruction, place, facts)
                if len(facts) > _MOST_FACTS:
                    facts.pop(0)
            # Shortcut: without `facts` there is nothing to forget.
            elif facts and effects(self._module, instruction) & WRITES:
                facts = []
        return facts

    def _is_constant(self, access: Instruction) -> bool:
        storage = self._module.type_of(access.operands[Load.POINTER]).storage_class
        return storage in (StorageClass.INPUT, StorageClass.UNIFORM_CONSTANT, StorageClass.PUSH_CONSTANT)

    def _load(self, load: Instruction, place: Place, facts: list[_Fact]) -> None:
        module = self._module
        for fact in facts:
            if not fact.place.contains(place):
                continue
            known, inner = module.definition(fact.value), place.path[len(fact.place.path) :]
            if not (fact.is_stored or is_as_precise(module, known, load)):
                continue
            if known.type_id == load.type_id:
                replace_value(module, load, fact.value)
            elif self._has_part(fact, inner):
                module.rewrite(load, op.COMPOSITE_EXTRACT, [fact.value, *inner])
            else:
                continue
            self.changed = True
            return
        facts.append(_Fact(place, load.result_id, False))

    def _has_part(self, fact: _Fact, path: list[int]) -> bool:
        part = self._module.type_of(fact.value)
        if part is not self._places.type_at(fact.place) or not plain_size(part):
            return False
        for index in path:
            if not 0 <= index < part.count:
                return False
            part = part.child(index)
        return True

    def _store(self, store: Instruction, place: Place, facts: list[_Fact]) -> list[_Fact]:
        value = store.operands[Store.OBJECT]
        kept = []
        for fact in facts:
            if not fact.place.may_overlap(place):
                kept.append(fact)
            elif fact.value == value and _is_same(fact.place, place) and self._is_needless(fact):
                self._module.erase(store)
                self.changed = True
                return facts
        self._stores_twice = self._stores_twice or place.variable in self._stored
        self._stored.add(place.variable)
        is_only_for_stores = self._module.annotations.has(value, Decoration.FP_ROUNDING_MODE)
        if not (is_only_for_stores or (place.region == BUFFERS and self._may_be_helper())):
            kept.append(_Fact(place, value, True))
        return kept

    def _is_needless(self, fact: _Fact) -> bool:
        """Whether storing the value again does nothing. The first store marks an output or a buffer as written."""
        variable = fact.place.variable
        return variable in self._stored or is_local_class(self._module.type_of(variable).storage_class)

    def _may_be_helper(self) -> bool:
        """What a helper invocation stores to a buffer is discarded."""
        if self._has_helpers is None:
            models = [entry.model for entry in entry_points(self._module)]
            self._has_helpers = not models or ExecutionModel.FRAGMENT in models
        return self._has_helpers

    def _drop_overwritten(self, block: Block, doomed: list[Place]) -> list[Place]:
        for instruction in reversed(block.instructions()):
            if instruction.opcode == op.STORE:
                place = self._places.accessed_by(instruction)
                if place.region == UNKNOWN:
                    doomed = []
                elif _is_within(place, doomed):
                    self._module.erase(instruction)
                    self.changed = True
                else:
                    doomed.append(place)
                    if len(doomed) > _MOST_FACTS:
                        doomed.pop(0)
            elif not doomed:  # Shortcut: there is nothing to forget.
                continue
            elif instruction.opcode == op.LOAD:
                if not self._is_constant(instruction):
                    place = self._places.accessed_by(instruction)
                    if place.region == READ_ONLY:  # A buffer, which may be bound over one that is written.
                        place = Place(BUFFERS, NO_ID, [], 0)
                    doomed = [] if place.region == UNKNOWN else [one for one in doomed if not one.may_overlap(place)]
            elif effects(self._module, instruction) & (READS | WRITES):
                doomed = []
        return doomed


def _is_same(one: Place, other: Place) -> bool:
    return one.variable == other.variable and one.path == other.path


def _is_within(place: Place, others: list[Place]) -> bool:
    for other in others:
        if other.contains(place):
            return True
    return False


def _known_before(flow: ControlFlow, block: Block, known: dict[Block, list[_Fact]]) -> list[_Fact]:
    """A fact that all predecessors share arose in a block that dominates this one."""
    facts: list[_Fact] | None = None
    for source in flow.predecessors(block):
        brought = known.get(source)
        if not brought:
            return []
        facts = brought.copy() if facts is None else [fact for fact in facts if fact in brought]
    return facts or []


def _doomed_after(flow: ControlFlow, block: Block, doomed: dict[Block, list[Place]]) -> list[Place]:
    places: list[Place] | None = None
    for target in flow.successors(block):
        theirs = doomed.get(target)
        if not theirs:
            return []
        places = theirs.copy() if places is None else [place for place in places if _is_within(place, theirs)]
    return places or []

"""Reach memory with fewer instructions: load or store a composite whole, and copy what is loaded only to be stored.

    OpStore (OpAccessChain %v 0) %a; OpStore (OpAccessChain %v 1) %b    =>    OpStore %v (OpCompositeConstruct %a %b)
    %a = OpLoad (OpAccessChain %v 0); %b = OpLoad (OpAccessChain %v 1)   =>    extractions from OpLoad %v
    OpStore %p (OpLoad %q)                                               =>    OpCopyMemory %p %q

Nothing is stored that was not before. More is loaded only where that can neither race nor reach past what is bound.
Keeps the CFG.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.effects import READS, WRITES, effects
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.analysis.pointers import is_only_picked_from
from spirvane.analysis.qualifiers import is_as_precise
from spirvane.analysis.variables import any_member_has, is_buffer_class, is_local_class
from spirvane.edit.builder import Builder
from spirvane.edit.values import inherit
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import CompositeExtract, Load, Store
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.optimizer.passes.memory.places import READ_ONLY, UNKNOWN, Place, Places, plain_size
from spirvane.optimizer.passes.simplify.simplifier import erase_unused

_MOST_WAITING: Final = 64  # Accesses that may yet be joined by another. Each access looks at them all.
_MOST_COPIES: Final = 4  # Of one load.
_FREELY_LOADED: Final = 64  # Scalars. Of a larger composite, a share must be needed:
_GREATEST_WASTE: Final = 4

_Access = tuple[Instruction, Place]


def gather_accesses(module: Module, functions: list[Function]) -> bool:
    edits = sum([function.edit_count for function in functions])
    for function in functions:
        gatherer = _Gatherer(module, control_flow(module, function))
        for block in gatherer.flow.preorder():
            gatherer.gather_stores(block)
            gatherer.gather_loads(block)
    return edits != sum([function.edit_count for function in functions])


def copy_memory(module: Module, functions: list[Function]) -> bool:
    places = Places(module)
    changes = [_copy_in(module, places, block) for function in functions for block in function.blocks()]
    return any(changes)


def _copy_in(module: Module, places: Places, block: Block) -> bool:
    changed = False
    fresh: dict[int, Place] = {}  # The loads that would still give the same.
    for instruction in block.instructions():
        if instruction.opcode not in (op.LOAD, op.STORE):
            if fresh and effects(module, instruction) & WRITES:  # Shortcut: without `fresh`, nothing is forgotten.
                fresh = _untouched(fresh, None)
            continue
        place = places.accessed_by(instruction)
        if place.region == UNKNOWN:
            fresh = _untouched(fresh, None)
        elif instruction.opcode == op.LOAD:
            if _is_only_stored(module, instruction) and len(instruction.operands) == Load.MEMORY_ACCESS:
                fresh[instruction.result_id] = place
                if len(fresh) > _MOST_WAITING:
                    del fresh[next(iter(fresh))]
        else:
            load = module.definition(instruction.operands[Store.OBJECT])
            source = fresh.get(load.result_id)
            if source is not None and _may_copy(module, places, (instruction, place), source):
                operands = [instruction.operands[Store.POINTER], load.operands[Load.POINTER]]
                module.rewrite(instruction, op.COPY_MEMORY, operands)
                erase_unused(module, [load])
                changed = True
            fresh = _untouched(fresh, place)
    return changed


def _untouched(loads: dict[int, Place], written: Place | None) -> dict[int, Place]:
    """None stands for anywhere."""
    return {
        load: place
        for load, place in loads.items()
        if place.region == READ_ONLY or (written is not None and not written.may_overlap(place))
    }


def _may_copy(module: Module, places: Places, access: _Access, source: Place) -> bool:
    store, target = access
    copied = places.type_at(target)
    if len(store.operands) > Store.MEMORY_ACCESS or copied is not places.type_at(source) or not plain_size(copied):
        return False
    if target.picks_descriptor() or source.picks_descriptor():  # A driver may look for NonUniform on loads alone.
        return False
    return copied.is_scalar or copied.is_vector or not target.may_overlap(source)  # The rest goes piece by piece.


@final
class _Gatherer:
    def __init__(self, module: Module, flow: ControlFlow) -> None:
        self.flow = flow
        self._module = module
        self._places = Places(module)
        self._loaded: dict[tuple[int, ...], Instruction] = {}  # By variable and path, of what is read-only.

    def gather_stores(self, block: Block) -> None:
        waiting: list[_Access] = []  # Those that could as well happen here.
        for instruction in block.instructions():
            if instruction.opcode in (op.LOAD, op.STORE):
                place = self._places.accessed_by(instruction)
                if place.region == UNKNOWN:
                    waiting = []
                    continue
                waiting = [one for one in waiting[-_MOST_WAITING:] if not one[1].may_overlap(place)]
                if instruction.opcode == op.STORE and len(instruction.operands) == Store.MEMORY_ACCESS:
                    waiting.append((instruction, place))
                    while self._join_stores(waiting):
                        pass
            elif waiting and effects(self._module, instruction) & (READS | WRITES):  # Shortcut: `waiting`.
                waiting = []

    def _join_stores(self, waiting: list[_Access]) -> bool:
        """If the last store completes a composite, store that whole."""
        module = self._module
        last, place = waiting[-1]
        if place.fixed_from() == len(place.path):
            return False
        parent = place.ancestor(len(place.path) - 1)
        whole = self._places.type_at(parent)
        # Implied: with another `len(one[1].path)`, its value has another type, which is refused below.
        siblings = [one for one in waiting if len(one[1].path) == len(place.path) and parent.contains(one[1])]
        by_index = {one.path[-1]: store for store, one in siblings}
        # Shortcut: with another `len(by_index)`, the lists differ too.
        if len(by_index) != whole.count or sorted(by_index) != list(range(whole.count)):
            return False
        stores = [by_index[index] for index in range(whole.count)]
        parts = [store.operands[Store.OBJECT] for store in stores]
        is_constant = all(module.constants.is_fixed(part) for part in parts)
        cost = 1 + bool(parent.path) + (not is_constant)
        if cost >= sum([self._cost(store) for store in stores]) or not self._is_movable_whole(whole):
            return False
        if any(module.type_of(part) is not whole.child(index) for index, part in enumerate(parts)):
            return False
        pointers = [module.definition(store.operands[Store.POINTER]) for store in stores]
        builder = Builder.before(module, last)
        value = module.constants.composite(whole, parts) if is_constant else builder.construct(whole, parts)
        module.set_operands(last, [self._pointer_to(parent, last), value])
        for sibling in siblings:
            waiting.remove(sibling)
            if sibling[0] is not last:
                module.erase(sibling[0])
        waiting.append((last, parent))
        erase_unused(module, pointers)
        return True

    def _cost(self, access: Instruction) -> int:
        """In instructions, with a chain that serves nothing else."""
        pointer = self._module.definition(access.operands[Load.POINTER])
        return 1 + (pointer.opcode != op.VARIABLE and self._module.use_count(pointer.result_id) == 1)

    def _is_movable_whole(self, whole: Type) -> bool:
        """Drivers expect the blocks of built-ins, and arrays of blocks, to be reached by member."""
        module, held = self._module, whole.without_arrays()
        if any_member_has(module, held, Decoration.BUILT_IN):
            return False
        if whole.is_array and module.annotations.has(held.id, Decoration.BLOCK):
            return False
        return plain_size(whole) > 0

    def _pointer_to(self, ancestor: Place, access: Instruction) -> int:
        module = self._module
        indices = [module.constants.uint(step) if step >= 0 else -step for step in ancestor.path]
        pointer = Builder.before(module, access).access_chain(ancestor.variable, indices)
        inherit(module, module.definition(access.operands[Load.POINTER]), pointer)
        return pointer

    def gather_loads(self, block: Block) -> None:
        constant: list[_Access] = []
        others: list[_Access] = []  # Since the last write.
        for instruction in block.instructions():
            place = self._places.accessed_by(instruction) if instruction.opcode == op.LOAD else None
            if place is not None and place.region != UNKNOWN:
                if self._is_ordinary(instruction, place):
                    (constant if place.region == READ_ONLY else others).append((instruction, place))
            # Shortcut: without `others` there is nothing to join.
            elif others and (place is not None or effects(self._module, instruction) & WRITES):
                self._join_all(others)
                others = []
        self._join_all(others)
        self._join_all([access for access in constant if not self._reuse(*access)])

    def _is_ordinary(self, load: Instruction, place: Place) -> bool:
        part = self._module.type_of(place.variable).element
        for step in place.path:
            if step >= part.count > 0:
                return False
            part = part.child(max(step, 0))
        return len(load.operands) == Load.MEMORY_ACCESS and plain_size(part) > 0

    def _reuse(self, load: Instruction, place: Place) -> bool:
        """Take it from a composite that a dominating block has loaded."""
        for steps in range(place.fixed_from(), len(place.path)):
            whole = self._loaded.get((place.variable, *place.path[:steps]))
            if whole is not None and self.flow.is_available(whole, load) and is_as_precise(self._module, whole, load):
                self._extract(load, whole.result_id, place.path[steps:])
                return True
        return False

    def _extract(self, load: Instruction, whole: int, path: list[int]) -> None:
        pointer = self._module.definition(load.operands[Load.POINTER])
        self._module.rewrite(load, op.COMPOSITE_EXTRACT if path else op.COPY_OBJECT, [whole, *path])
        erase_unused(self._module, [pointer])

    def _join_all(self, loads: list[_Access]) -> None:
        """Try the largest composites first."""
        pending = _grouped(loads, -1)
        for steps, group in pending:
            if not self._join_loads(group[0][1].ancestor(steps), group):
                pending += _grouped([access for access in group if len(access[1].path) > steps], steps + 1)
                for load, place in group:
                    # Shortcut: a load that `_narrow` has erased would be available nowhere.
                    if len(place.path) == steps and not self._narrow(load, place):
                        self._remember(load, place)

    def _remember(self, load: Instruction, place: Place) -> None:
        if place.region == READ_ONLY:
            self._loaded[place.variable, *place.path] = load

    def _join_loads(self, ancestor: Place, loads: list[_Access]) -> bool:
        module, steps = self._module, len(ancestor.path)
        whole = self._places.type_at(ancestor)
        saved = sum([self._cost(load) - self._cost_as_part(load, len(place.path) > steps) for load, place in loads])
        # At the same cost, the lanes of a vector can be shuffled, and serve later blocks.
        is_lanes = whole.is_vector and not steps and ancestor.region == READ_ONLY
        is_gain = saved + is_lanes > 1 + bool(steps)
        if not is_gain or all(len(place.path) == steps for _, place in loads):
            return False
        if not self._is_movable_whole(whole) or not self._may_load(ancestor, whole, loads):
            return False
        first = loads[0][0]
        pointer = self._pointer_to(ancestor, first)
        value = Builder.before(module, first).load(pointer)
        self._remember(module.definition(value), ancestor)
        for load, place in loads:
            self._extract(load, value, place.path[steps:])
        return True

    def _cost_as_part(self, load: Instruction, is_part: bool) -> int:
        """An extraction, unless its users are extractions too, and a store that could have been a copy."""
        module = self._module
        return int(is_part and not is_only_picked_from(module, load)) + int(_is_only_stored(module, load))

    def _may_load(self, ancestor: Place, whole: Type, loads: list[_Access]) -> bool:
        storage = self._module.type_of(ancestor.variable).storage_class
        paths = {tuple(place.path[len(ancestor.path) :]): load for load, place in loads}
        outermost = [load for path, load in paths.items() if not any(path[:at] in paths for at in range(len(path)))]
        needed, size = sum([plain_size(self._module.types.get(load.type_id)) for load in outermost]), plain_size(whole)
        if needed == size:
            return True
        if size > max(_FREELY_LOADED, _GREATEST_WASTE * needed):
            return False
        if storage == StorageClass.INPUT:
            # To load a member is to need it from the stage before. A patch may have fewer vertices than its array.
            is_within = not whole.is_array or (whole.count - 1,) in {path[:1] for path in paths}
            return is_within and not whole.without_arrays().is_struct
        if ancestor.region != READ_ONLY:
            return is_local_class(storage)
        # An application need bind no more than what is read.
        ends = [self._extreme(whole, True)] + [self._extreme(whole, False)] * (not is_buffer_class(storage))
        return all(any(end[:at] in paths for at in range(len(end) + 1)) for end in ends)

    def _extreme(self, part: Type, is_last: bool) -> tuple[int, ...]:
        """The path to the scalar with the lowest or the highest offset."""
        path = []
        while part.is_composite:
            index = part.count - 1 if is_last else 0
            if part.is_struct:
                offsets = [self._module.annotations.value(part.id, Decoration.OFFSET, at) for at in range(part.count)]
                index = offsets.index(max(offsets) if is_last else min(offsets))
            path.append(index)
            part = part.child(index)
        return tuple(path)

    def _narrow(self, load: Instruction, place: Place) -> bool:
        """If only one part is used, the chain may as well lead to that."""
        module = self._module
        chain = module.definition(load.operands[Load.POINTER])
        if module.use_count(load.result_id) != 1 or not is_only_picked_from(module, load):
            return False
        extract = module.users(load.result_id)[0]
        if self._cost(load) == 1 and not _is_only_stored(module, extract):
            return False
        inner = extract.operands[CompositeExtract.INDEXES :]
        part = Place(place.region, place.variable, place.path + inner, place.descriptor_steps)
        pointer = self._pointer_to(part, load)
        module.rewrite(extract, op.COPY_OBJECT, [Builder.before(module, load).load(pointer)])
        module.erase(load)
        erase_unused(module, [chain])
        return True


def _is_only_stored(module: Module, value: Instruction) -> bool:
    users = module.users(value.result_id) if module.use_count(value.result_id) <= _MOST_COPIES else []
    return bool(users) and all(user.opcode == op.STORE and user.parent is value.parent for user in users)


def _grouped(loads: list[_Access], steps: int) -> list[tuple[int, list[_Access]]]:
    """By their ancestors of this length, or with -1 by the largest that each could be extracted from."""
    groups: dict[tuple[int, ...], list[_Access]] = {}
    for load, place in loads:
        length = place.fixed_from() if steps < 0 else steps
        groups.setdefault((place.variable, *place.path[:length]), []).append((load, place))
    return [(len(key) - 1, group) for key, group in groups.items()]

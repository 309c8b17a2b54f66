"""Keep one copy of code that is there twice: in both arms of a selection, in cases of a switch, or in functions.

    if (c) { x = a * b; p = x + 1; } else { x = a * b; p = x + 2; }    =>    x = a * b; p = x + (c ? 1 : 2);

What both arms start with moves before the branch, and what all arms end with moves to where they meet. Nothing moves
that depends on which invocations run it together.
"""

from __future__ import annotations

from itertools import islice
from typing import Final

from spirvane.analysis.blocks import bodies, entrances
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.effects import (
    OBSERVABLE,
    PARTIAL,
    READS,
    WRITES,
    depends_on_lanes,
    effects,
    is_access_chain,
)
from spirvane.analysis.flow import ControlFlow, control_flow
from spirvane.analysis.linkage import is_pinned
from spirvane.edit.blocks import add_phi
from spirvane.edit.builder import Builder
from spirvane.edit.functions import erase_function
from spirvane.edit.pruning import prune_blocks
from spirvane.edit.values import replace_value, stand_for
from spirvane.grammar import op
from spirvane.grammar.operands import SelectionMerge, Store
from spirvane.ir.code import Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.memory.places import UNKNOWN, Places, plain_size
from spirvane.optimizer.passes.simplify.simplifier import erase_unused

_Shape = tuple[object, ...]

_FARTHEST: Final = 16  # In instructions, that a store moves past.
_MOST_SUNK: Final = 256  # Stores, or phis, at one join. Each goes after all its phis, which takes a search.


def merge_equal_code(module: Module, functions: list[Function]) -> bool:
    edits = sum([function.edit_count for function in functions])
    for function in functions:
        flow, places = control_flow(module, function), Places(module)
        headers = [block for block in flow.order() if block.merge is not None]
        for header in reversed(headers):
            if header.terminator.opcode == op.BRANCH_CONDITIONAL:
                _hoist(module, flow, places, header)
        for header in reversed(headers):
            join = module.block(header.body_end.operands[SelectionMerge.MERGE_BLOCK])
            # Shortcut: unless it `is_reachable`, it is pruned below.
            if flow.is_reachable(join) and not join.is_loop_header:
                _sink(module, flow, places, join)
        for header in headers:
            if header.terminator.opcode == op.SWITCH:
                _merge_cases(module, header)
        prune_blocks(module, function)
    return edits != sum([function.edit_count for function in functions])


def merge_equal_functions(module: Module) -> bool:
    """Only those that are nothing but called. Callees go first, since merging them makes their callers equal."""
    if len(bodies(module)) < 3:  # Shortcut: one is the entry point, or is pinned.
        return False
    calls = CallGraph(module)
    firsts: dict[_Shape, Function] = {}
    changed = False
    for function in calls.bottom_up(calls.functions):
        if is_pinned(module, function) or any(one.opcode != op.FUNCTION_CALL for one in module.users(function.id)):
            continue
        code = [one for block in function.blocks() for one in [block.label, *block.instructions()]]
        first = firsts.setdefault(_shape(module, [function.definition, *function.parameters(), *code]), function)
        if first is not function:
            stand_for(module, function.definition, first.id)
            erase_function(module, function)
            changed = True
    return changed


def _shape(module: Module, code: list[Instruction]) -> _Shape:
    """Equal for code that differs only in the ids that it defines."""
    own = {instruction.result_id: -1 - at for at, instruction in enumerate(code) if instruction.result_id}
    return tuple(
        (
            one.opcode,
            one.type_id,
            tuple(own.get(word, word) if one.is_id(at) else word for at, word in enumerate(one.operands)),
            tuple((each.decoration, *each.parameters) for each in module.annotations.decorations(one.result_id)),
        )
        for one in code
    )


def _may_move(module: Module, places: Places, instruction: Instruction) -> bool:
    """Whether invocations that now run it in different arms may run it together."""
    if instruction.opcode in (op.LOAD, op.STORE):
        place = places.accessed_by(instruction)
        # Shortcut: an `UNKNOWN` place has no type, and so no size.
        is_plain = place.region != UNKNOWN and plain_size(places.type_at(place)) > 0
        return is_plain and not place.picks_descriptor()
    is_pure = effects(module, instruction) & ~PARTIAL == 0
    return is_pure and (is_access_chain(instruction.opcode) or not depends_on_lanes(module, instruction))


def _hoist(module: Module, flow: ControlFlow, places: Places, header: Block) -> None:
    arms = flow.successors(header)
    if len(arms) != 2 or any(len(entrances(module, arm)) != 1 for arm in arms):
        return
    ours, theirs = [_opening(module, places, arm) for arm in arms]
    # Each is looked at again when one of its operands has moved. Until all have, it can have no twin.
    twins: list[dict[_Shape, Instruction]] = [{}, {}]
    pending = [*ours, *theirs]
    for one in pending:
        side = int(one in theirs)
        if one.parent is not arms[side]:
            continue
        shape = _shape(module, [one])
        twin = twins[1 - side].pop(shape, None)
        if twin is None:
            twins[side][shape] = one
            continue
        users = module.users(one.result_id) + module.users(twin.result_id)
        module.insert_before(header.body_end, twin)
        replace_value(module, one, twin.result_id)
        pending += [user for user in users if user in ours or user in theirs]


def _opening(module: Module, places: Places, arm: Block) -> dict[Instruction, None]:
    """The values that an arm computes before it does anything observable."""
    found: dict[Instruction, None] = {}
    for instruction in arm.instructions():
        if effects(module, instruction) & OBSERVABLE and not module.extended_set(instruction).is_debug_info:
            break
        if _may_move(module, places, instruction):
            found[instruction] = None
    return found


def _sink(module: Module, flow: ControlFlow, places: Places, join: Block) -> None:
    sources = flow.predecessors(join)
    if len(sources) < 2 or any(source.terminator.opcode != op.BRANCH for source in sources):
        return
    for _ in range(_MOST_SUNK):
        stores = [_last_store(module, source) for source in sources]
        # Shortcut: once `_sink_stores` has refused, it would again.
        if not (_are_alike(module, stores) and _sink_stores(module, places, join, stores)):
            break
    pending = join.phis()
    for phi in islice(pending, _MOST_SUNK):
        values = [module.definition(value) for value, _ in phi.incoming()]
        is_own = all(
            module.use_count(one.result_id) == 1 and one.parent is module.block(label)
            for one, (_, label) in zip(values, phi.incoming(), strict=True)
        )
        if is_own and _are_alike(module, values) and all(_may_move(module, places, one) for one in values):
            pending += _sink_values(module, join, phi, values)


def _last_store(module: Module, block: Block) -> Instruction:
    """Or the terminator, unless the store could as well come last."""
    instruction = block.terminator.previous
    for _ in range(_FARTHEST):
        if instruction is not None and instruction.opcode == op.STORE:
            return instruction
        if instruction is None or effects(module, instruction) & (READS | WRITES):
            break
        instruction = instruction.previous
    return block.terminator


def _are_alike(module: Module, instructions: list[Instruction]) -> bool:
    """Whether they differ only in which values they take."""
    shapes = {
        (
            one.opcode,
            one.type_id,
            tuple(
                module.type_of(word) if module.type_of(word).id and one.is_id(at) else word
                for at, word in enumerate(one.operands)
            ),
            tuple((each.decoration, *each.parameters) for each in module.annotations.decorations(one.result_id)),
        )
        for one in instructions
    }
    return len(shapes) == 1


def _sink_stores(module: Module, places: Places, join: Block, stores: list[Instruction]) -> bool:
    first = stores[0]
    if not all(_may_move(module, places, store) for store in stores):
        return False
    pointers = [module.definition(store.operands[Store.POINTER]) for store in stores]
    pointer = pointers[0]
    is_outside = all(one is pointer for one in pointers)
    if not is_outside and len({_shape(module, [one]) for one in pointers}) > 1:
        return False
    if not is_outside and not is_access_chain(pointer.opcode):
        return False
    builder = Builder.before(module, join.body_start)
    incoming = [word for store in stores for word in (store.operands[Store.OBJECT], store.block.id)]
    value = add_phi(module, join, module.type_of(first.operands[Store.OBJECT]).id, incoming).result_id
    address = pointer if is_outside else builder.copy(pointer, {})
    builder.statement(op.STORE, [address.result_id, value, *first.operands[Store.MEMORY_ACCESS :]])
    for store in stores:
        module.erase(store)
    erase_unused(module, pointers)
    return True


def _sink_values(module: Module, join: Block, phi: Instruction, values: list[Instruction]) -> list[Instruction]:
    """One operation on a phi, for a phi of operations that differ in one operand. Returns the new phi."""
    first = values[0]
    differing = [at for at, word in enumerate(first.operands) if any(one.operands[at] != word for one in values)]
    if len(differing) != 1 or module.types.get(first.type_id).is_pointer:
        return []
    at = differing[0]
    operand = module.type_of(first.operands[at])
    if not (operand.is_scalar or operand.is_vector) or not plain_size(operand):
        return []
    gathered = add_phi(module, join, operand.id, [word for one in values for word in (one.operands[at], one.block.id)])
    module.insert_before(join.body_start, first)
    module.set_operand(first, at, gathered.result_id)
    replace_value(module, phi, first.result_id)
    erase_unused(module, values[1:])
    return [gathered]


def _merge_cases(module: Module, header: Block) -> None:
    """Cases of one block that do the same become one. An empty one goes straight to the merge block."""
    switch = header.terminator
    join = module.block(header.body_end.operands[SelectionMerge.MERGE_BLOCK])
    brought: dict[int, list[int]] = {}  # To the phis there, by label.
    for phi in join.phis():
        for value, label in phi.incoming():
            brought.setdefault(label, []).append(value)
    firsts: dict[_Shape, int] = {}
    renamed: dict[int, int] = {}
    for label in dict.fromkeys(switch.targets()):
        case = module.block(label)
        code, ending = case.instructions(), case.terminator
        is_closed = ending.opcode in (op.RETURN, op.RETURN_VALUE) or ending.targets() == [join.id]
        if not is_closed or len(entrances(module, case)) != 1:
            continue
        if any(depends_on_lanes(module, one) for one in code):
            continue
        own = {one.result_id: -1 - at for at, one in enumerate(code)}
        shape = (_shape(module, code), *[own.get(value, value) for value in brought.get(label, [])])
        is_idle = len(code) == 1 and ending.opcode == op.BRANCH and not brought
        first = join.id if is_idle else firsts.setdefault(shape, label)
        if first != label:
            renamed[label] = first
    if renamed:
        module.set_operands(
            switch, [renamed.get(word, word) if switch.is_id(at) else word for at, word in enumerate(switch.operands)]
        )

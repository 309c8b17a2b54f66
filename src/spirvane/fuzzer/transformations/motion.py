"""Move instructions, and wrap or copy whole regions."""

from __future__ import annotations

from typing import Final

from spirvane.analysis import effects
from spirvane.analysis.blocks import place_of_use, predecessors
from spirvane.analysis.flow import control_flow
from spirvane.edit.values import redirect
from spirvane.fuzzer.blocks import duplicate_blocks, empty_block, end_block, new_block, new_phi, open_selection
from spirvane.fuzzer.chooser import Chooser, Declined, require
from spirvane.fuzzer.kinds import DIVERGES, NOT_WGSL, Coded, Kind
from spirvane.fuzzer.operands import is_computation
from spirvane.fuzzer.regions import Region
from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import Branch, Load, Variable
from spirvane.ir.code import NO_INSTRUCTION, Instruction

_MOST_USES: Final = 32


def _local_root(chooser: Chooser, access: Instruction) -> Instruction:
    """The local variable that a plain load or store touches, or NO_INSTRUCTION."""
    if (access.opcode, len(access.operands)) not in ((op.LOAD, 1), (op.STORE, 2)):
        return NO_INSTRUCTION
    root = effects.pointer_root(chooser.module, access.operands[Load.POINTER])
    is_local = root.opcode == op.VARIABLE and root.operands[Variable.STORAGE_CLASS] == StorageClass.FUNCTION
    return root if is_local else NO_INSTRUCTION


def swap_instructions(chooser: Chooser) -> None:
    module, first = chooser.module, chooser.place("first")
    second = first.next or NO_INSTRUCTION
    require(chooser.cx.is_place(second) and chooser.cx.is_place(second.next or NO_INSTRUCTION))
    require(first.result_id not in second.ids())
    one, other = effects.effects(module, first), effects.effects(module, second)
    roots = [_local_root(chooser, first), _local_root(chooser, second)]
    require(not (one | other) & effects.PINNED)
    require(
        effects.PURE in (one, other)
        or not (one | other) & ~(effects.READS | effects.PARTIAL)
        or (NO_INSTRUCTION not in roots and roots[0] is not roots[1])
    )
    module.insert_before(first, second)


def _speculatable(chooser: Chooser) -> Instruction:
    found = chooser.site("instruction", ())
    require(is_computation(chooser.module, found) and effects.is_speculatable(chooser.module, found))
    require(chooser.cx.sort_of(found.result_id) != 0 and not chooser.cx.is_dead(found))
    return found


def hoist_instruction(chooser: Chooser) -> None:
    module, moved = chooser.module, _speculatable(chooser)
    flow = control_flow(module, moved.block.function)
    above = flow.dominators().parent(moved.block)
    if above is None:
        raise Declined
    place = above.body_end
    require(all(chooser.cx.is_available(module.definition(one), place) for one in moved.ids()))
    # Not into a loop: what is known of a value after the loop need not hold on the way round.
    loop = flow.constructs().innermost(above).loop
    require(loop is None or not flow.structural_dominators().dominates(module.block(loop.merge_id), moved.block))
    chooser.facts.decided.discard(moved.result_id)
    module.insert_before(place, moved)


def sink_instruction(chooser: Chooser) -> None:
    cx, module, moved = chooser.cx, chooser.module, _speculatable(chooser)
    require(0 < module.use_count(moved.result_id) < _MOST_USES and cx.has_only_reachable_users(moved.result_id))
    places = [place_of_use(module, use.user, use.index) for use in module.uses(moved.result_id)]
    require(all(cx.is_place(place) for place in places))
    first = chooser.one_of("place", places)
    require(first is not moved.next and all(place is first or cx.is_available(first, place) for place in places))
    module.insert_before(first, moved)


def copy_into_predecessors(chooser: Chooser) -> None:
    cx, module, root = chooser.cx, chooser.module, _speculatable(chooser)
    block = root.block
    sources = predecessors(module, block)
    require(0 < len(sources) < _MOST_USES and not block.is_loop_header)
    require(all(source.id not in chooser.facts.unreachable and source is not block for source in sources))
    inside = [module.definition(one) for one in root.ids() if module.definition(one).parent is block]
    require(all(definition.opcode == op.PHI for definition in inside))
    incoming = []
    for source in sources:
        renamed = {phi.result_id: value for phi in inside for value, label in phi.incoming() if label == source.id}
        incoming += [chooser.code(source.body_end).copy(root, renamed).result_id, source.id]
    module.insert_after(block.label, root)
    cx.rewrite(root, op.PHI, incoming)


def wrap_in_selection(chooser: Chooser) -> None:
    cx, module, region = chooser.cx, chooser.module, Region(chooser)
    outputs = [(value, region.uses_outside(value)) for value in region.outputs()]
    before, blocks, after = region.isolate()
    is_true = chooser.flag("condition")
    targets = [blocks[0].id, after.id] if is_true else [after.id, blocks[0].id]
    open_selection(cx, before, after, op.BRANCH_CONDITIONAL, [module.constants.boolean(is_true), *targets])
    for value, uses in outputs:
        plain = module.type_of(value)
        redirect(
            module, uses, new_phi(cx, after, plain, [value, blocks[-1].id, module.constants.zero(plain), before.id])
        )


def wrap_in_loop(chooser: Chooser) -> None:
    """do { region } while (false)"""
    cx, module = chooser.cx, chooser.module
    before, blocks, after = Region(chooser).isolate()
    header = new_block(cx, before, blocks[0])
    module.set_operand(before.terminator, Branch.TARGET_LABEL, header.id)
    latch = empty_block(cx, blocks[-1])
    module.set_operand(blocks[-1].terminator, Branch.TARGET_LABEL, latch.id)
    end_block(cx, latch, op.BRANCH_CONDITIONAL, [module.constants.boolean(False), header.id, after.id])
    chooser.code(header.terminator).statement(op.LOOP_MERGE, [after.id, latch.id, 0])


def wrap_in_switch(chooser: Chooser) -> None:
    before, blocks, after = Region(chooser).isolate()
    selector = chooser.module.constants.uint(chooser.number("selector", 4))
    cases = [chooser.number("case", 4), blocks[0].id] if chooser.flag("has_case") else []
    open_selection(chooser.cx, before, after, op.SWITCH, [selector, blocks[0].id, *cases])


def duplicate_region(chooser: Chooser) -> None:
    """Invocations may take different copies, so nothing in it may depend on their running together."""
    cx, module, region = chooser.cx, chooser.module, Region(chooser)
    require(not any(effects.is_convergent(module, instruction) for instruction in region.instructions))
    outputs = [(value, region.uses_outside(value)) for value in region.outputs()]
    condition = chooser.filler("condition", region.start, module.types.boolean())
    before, blocks, after = region.isolate()
    renamed: dict[int, int] = {}
    copies = duplicate_blocks(cx, blocks, blocks[-1], renamed)
    open_selection(cx, before, after, op.BRANCH_CONDITIONAL, [condition, blocks[0].id, copies[0].id])
    for value, uses in outputs:
        incoming = [value, blocks[-1].id, renamed[value], copies[-1].id]
        redirect(module, uses, new_phi(cx, after, module.type_of(value), incoming))


KINDS: Final[list[Kind]] = [
    Coded(swap_instructions, "Exchange two neighbouring instructions that are independent"),
    Coded(hoist_instruction, "Move a computation up to the block that dominates its own"),
    Coded(sink_instruction, "Move a computation down to its first use"),
    Coded(copy_into_predecessors, "Compute a value in each predecessor, and merge the results"),
    Coded(wrap_in_selection, "Put a region in an if that is always taken"),
    Coded(wrap_in_loop, "Put a region in a loop that runs once"),
    Coded(wrap_in_switch, "Put a region in the only case of a switch"),
    Coded(duplicate_region, "Branch on any condition between a region and its copy", NOT_WGSL | DIVERGES),
]

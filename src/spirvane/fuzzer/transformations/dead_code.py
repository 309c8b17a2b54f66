"""Add code that never runs. Each guard is a constant, which other transformations go on to hide."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.blocks import place_of_use
from spirvane.analysis.constructs import CONTINUE, FUNCTION_BODY, LOOP, SELECTION, SWITCH, Construct
from spirvane.analysis.flow import control_flow
from spirvane.analysis.variables import is_local_class
from spirvane.fuzzer.blocks import CountedLoop, cut, cutting_place, is_in_continue, new_block, open_selection
from spirvane.fuzzer.chooser import Chooser, Declined, require
from spirvane.fuzzer.dominance import may_be_under
from spirvane.fuzzer.kinds import NOT_WGSL, SHADER, Coded, Kind
from spirvane.grammar import op
from spirvane.grammar.enums import ExecutionModel, MemorySemantics, Scope, StorageClass
from spirvane.grammar.environments import SPIRV_1_6
from spirvane.grammar.operands import Branch, Store
from spirvane.ir.code import Block, Instruction

_MOST_BYPASSED: Final = 8  # Blocks whose values are checked before a new edge goes around them.
_WRITABLE: Final = (StorageClass.OUTPUT, StorageClass.WORKGROUP, StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER)


def _guard(chooser: Chooser, never: Block, always: Block) -> list[int]:
    """The operands of a conditional branch."""
    if chooser.flag("condition"):
        return [chooser.module.constants.boolean(True), always.id, never.id]
    return [chooser.module.constants.boolean(False), never.id, always.id]


def _dead_block(chooser: Chooser, place: Instruction) -> Block:
    header = cut(chooser.cx, place)
    dead = new_block(chooser.cx, header, place.block)
    chooser.facts.dead.add(dead.id)
    open_selection(chooser.cx, header, place.block, op.BRANCH_CONDITIONAL, _guard(chooser, dead, place.block))
    return dead


def add_dead_block(chooser: Chooser) -> None:
    _dead_block(chooser, cutting_place(chooser))


def add_dead_loop(chooser: Chooser) -> None:
    chooser.facts.dead.add(CountedLoop(chooser.cx, cutting_place(chooser), chooser.module.constants.uint(0)).body.id)


def add_dead_switch(chooser: Chooser) -> None:
    """Its cases are dead, and some fall through."""
    cx, place = chooser.cx, cutting_place(chooser)
    header, count = cut(cx, place), chooser.number("cases", 4) + 1
    first, stride = chooser.number("first", 1000), chooser.number("stride", 3) ** 5 + 1
    cases: list[int] = []
    target = place.block
    for at in range(count):
        target = new_block(cx, header, target if chooser.flag("falls") else place.block)
        chooser.facts.dead.add(target.id)
        cases = [first + 1 + at * stride, target.id, *cases]
    open_selection(cx, header, place.block, op.SWITCH, [chooser.module.constants.uint(first), place.block.id, *cases])


def _enclosing(chooser: Chooser, place: Instruction, wanted: int) -> Construct:
    """The innermost construct of a kind, if a branch from the place may leave for its merge block."""
    block = place.block
    opening = op.LOOP_MERGE if wanted == LOOP else op.SWITCH if wanted == SWITCH else op.SELECTION_MERGE
    require(not chooser.cx.is_shader or may_be_under(chooser.module, block, chooser.facts.unreachable, opening))
    construct: Construct | None = control_flow(chooser.module, block.function).constructs().innermost(block)
    while construct is not None and construct.kind not in (FUNCTION_BODY, CONTINUE):
        if construct.header is not block:  # The place comes before a construct that its own block starts.
            if construct.kind == wanted and construct.continue_id != construct.header.id:
                return construct
            require(construct.kind != LOOP and wanted != SELECTION)
        construct = construct.parent
    raise Declined


def _require_no_bypassed_use(chooser: Chooser, place: Instruction, construct: Construct, target: Block) -> None:
    """With an edge from the place to the target, some definitions no longer dominate what comes after."""
    module = chooser.module
    flow = control_flow(module, target.function)
    dominators, structural = flow.dominators(), flow.structural_dominators()
    bypassed = dominators.parent(target)
    for _ in range(_MOST_BYPASSED):
        if bypassed is None or (bypassed is not place.block and dominators.dominates(bypassed, place.block)):
            return
        instruction = place if bypassed is place.block else bypassed.first
        while instruction is not None:
            for use in module.uses(instruction.result_id) if instruction.result_id else []:
                require(chooser.cx.is_code(use.user))
                block = place_of_use(module, use.user, use.index).block
                require(structural.dominates(construct.header, block) and not structural.dominates(target, block))
                require(not structural.dominates(module.block(construct.merge_id), block))
            instruction = instruction.next
        bypassed = dominators.parent(bypassed)
    raise Declined


def _add_dead_edge(chooser: Chooser, wanted: int, is_continue: bool) -> None:
    cx, module, place = chooser.cx, chooser.module, cutting_place(chooser)
    construct = _enclosing(chooser, place, wanted)
    target = module.block(construct.continue_id if is_continue else construct.merge_id)
    require(target.id not in chooser.facts.unreachable and all(cx.sort_of(phi.result_id) for phi in target.phis()))
    _require_no_bypassed_use(chooser, place, construct, target)
    if wanted == SELECTION or chooser.flag("bare"):
        source = cut(cx, place)
        cx.rewrite(source.terminator, op.BRANCH_CONDITIONAL, _guard(chooser, target, place.block))
    else:
        source = _dead_block(chooser, place)
        module.set_operand(source.terminator, Branch.TARGET_LABEL, target.id)
    for phi in target.phis():
        module.add_incoming(phi, module.constants.zero(module.types.get(phi.type_id)), source.id)


def add_dead_break(chooser: Chooser) -> None:
    _add_dead_edge(chooser, LOOP, False)


def add_dead_continue(chooser: Chooser) -> None:
    _add_dead_edge(chooser, LOOP, True)


def add_dead_switch_break(chooser: Chooser) -> None:
    _add_dead_edge(chooser, SWITCH, False)


def add_dead_selection_exit(chooser: Chooser) -> None:
    _add_dead_edge(chooser, SELECTION, False)


def _exit_place(chooser: Chooser) -> Instruction:
    place = cutting_place(chooser)
    require(not is_in_continue(chooser.cx, place.block))
    return place


def add_dead_return(chooser: Chooser) -> None:
    place = _exit_place(chooser)
    result = chooser.module.type_of(place.block.function.id)
    require(result.is_void or chooser.cx.classes.of(result) != 0)
    operands = [] if result.is_void else [chooser.filler("value", place, result)]
    chooser.cx.rewrite(_dead_block(chooser, place).terminator, op.RETURN_VALUE if operands else op.RETURN, operands)


def add_dead_kill(chooser: Chooser) -> None:
    require(chooser.cx.is_only_stage(ExecutionModel.FRAGMENT))
    place = _exit_place(chooser)
    opcode = op.TERMINATE_INVOCATION if chooser.module.version >= SPIRV_1_6 else op.KILL
    chooser.cx.rewrite(_dead_block(chooser, place).terminator, opcode, [])


def add_dead_unreachable(chooser: Chooser) -> None:
    chooser.cx.rewrite(_dead_block(chooser, _exit_place(chooser)).terminator, op.UNREACHABLE, [])


def add_dead_barrier(chooser: Chooser) -> None:
    require(chooser.cx.is_only_stage(ExecutionModel.GL_COMPUTE))
    place, constants = chooser.place(dead=True), chooser.module.constants
    scope = constants.uint(Scope.WORKGROUP)
    semantics = constants.uint(MemorySemantics.ACQUIRE_RELEASE | MemorySemantics.WORKGROUP_MEMORY)
    chooser.code(place).statement(op.CONTROL_BARRIER, [scope, scope, semantics])


def _is_writable(chooser: Chooser, pointer: int) -> bool:
    module = chooser.module
    given = module.type_of(pointer)
    if given.storage_class in _WRITABLE:
        stores = [use for use in module.uses(pointer) if use.user.opcode == op.STORE and use.index == Store.POINTER]
        return len(stores) > 0 and len(stores[0].user.operands) == 2 and chooser.cx.classes.of(given.element) != 0
    return is_local_class(given.storage_class) and chooser.cx.classes.of(given.element) != 0


def add_dead_store(chooser: Chooser) -> None:
    place = chooser.place(dead=True)
    pointer = chooser.among("pointer", [one for one in chooser.cx.nearby(place) if _is_writable(chooser, one)])
    chooser.code(place).store(pointer, chooser.filler("value", place, chooser.module.type_of(pointer).element))


KINDS: Final[list[Kind]] = [
    Coded(add_dead_block, "Add a block that never runs"),
    Coded(add_dead_loop, "Add a loop whose body never runs"),
    Coded(add_dead_switch, "Add a switch whose cases never run"),
    Coded(add_dead_break, "Add a break from a loop that is never taken", SHADER),
    Coded(add_dead_continue, "Add a continue that is never taken", SHADER),
    Coded(add_dead_switch_break, "Add a break from a switch that is never taken", SHADER),
    Coded(add_dead_selection_exit, "Add an early exit from an if that is never taken", SHADER),
    Coded(add_dead_return, "Add a return that never runs"),
    Coded(add_dead_kill, "Add a discard that never runs", SHADER),
    Coded(add_dead_unreachable, "Add an OpUnreachable behind a branch that is never taken"),
    Coded(add_dead_barrier, "Put a barrier in a dead block", SHADER | NOT_WGSL),
    Coded(add_dead_store, "Overwrite memory that matters, in a dead block", NOT_WGSL),
]

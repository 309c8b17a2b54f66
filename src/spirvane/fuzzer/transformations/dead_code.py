"""Add code that never runs. Each guard is a constant, which other transformations go on to hide."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.constructs import CONTINUE, FUNCTION_BODY, LOOP, SELECTION, SWITCH, Construct
from spirvane.analysis.flow import control_flow
from spirvane.fuzzer.blocks import CountedLoop, cut, cutting_place, is_in_continue, new_block, open_selection
from spirvane.fuzzer.kinds import NOT_WGSL, SHADER, Coded, Kind
from spirvane.fuzzer.operands import place_of_use
from spirvane.fuzzer.step import Declined, Step, require
from spirvane.grammar import op
from spirvane.grammar.enums import ExecutionModel, MemorySemantics, Scope, StorageClass
from spirvane.grammar.environments import SPIRV_1_6
from spirvane.ir.code import Block, Instruction

_MOST_BYPASSED: Final = 8  # Blocks whose values are checked before a new edge goes around them.
_WRITABLE: Final = (StorageClass.OUTPUT, StorageClass.WORKGROUP, StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER)


def _guard(step: Step, never: Block, always: Block) -> list[int]:
    """The operands of a conditional branch."""
    if step.flag("condition"):
        return [step.module.constants.boolean(True), always.id, never.id]
    return [step.module.constants.boolean(False), never.id, always.id]


def _dead_block(step: Step, place: Instruction) -> Block:
    header = cut(step.cx, place)
    dead = new_block(step.cx, header, place.block)
    step.facts.dead.add(dead.id)
    open_selection(step.cx, header, place.block, op.BRANCH_CONDITIONAL, _guard(step, dead, place.block))
    return dead


def add_dead_block(step: Step) -> None:
    _dead_block(step, cutting_place(step))


def add_dead_loop(step: Step) -> None:
    step.facts.dead.add(CountedLoop(step.cx, cutting_place(step), step.module.constants.uint(0)).body.id)


def add_dead_switch(step: Step) -> None:
    """Its cases are dead, and some fall through."""
    cx, place = step.cx, cutting_place(step)
    header, count = cut(cx, place), step.number("cases", 4) + 1
    first, stride = step.number("first", 1000), step.number("stride", 3) ** 5 + 1
    cases: list[int] = []
    target = place.block
    for at in range(count):
        target = new_block(cx, header, target if step.flag("falls") else place.block)
        step.facts.dead.add(target.id)
        cases = [first + 1 + at * stride, target.id, *cases]
    open_selection(cx, header, place.block, op.SWITCH, [step.module.constants.uint(first), place.block.id, *cases])


def _enclosing(step: Step, place: Instruction, wanted: int) -> Construct:
    """The innermost construct of a kind, if a branch from the place may leave for its merge block."""
    block = place.block
    construct: Construct | None = control_flow(step.module, block.function).constructs().innermost(block)
    while construct is not None and construct.kind not in (FUNCTION_BODY, CONTINUE):
        if construct.header is not block:  # The place comes before a construct that its own block starts.
            if construct.kind == wanted and construct.continue_id != construct.header.id:
                return construct
            require(construct.kind != LOOP and wanted != SELECTION)
        construct = construct.parent
    raise Declined


def _require_no_bypassed_use(step: Step, place: Instruction, construct: Construct, target: Block) -> None:
    """With an edge from the place to the target, some definitions no longer dominate what comes after."""
    module = step.module
    flow = control_flow(module, target.function)
    dominators, structural = flow.dominators(), flow.structural_dominators()
    bypassed = dominators.parent(target)
    for _ in range(_MOST_BYPASSED):
        if bypassed is None or (bypassed is not place.block and dominators.dominates(bypassed, place.block)):
            return
        instruction = place if bypassed is place.block else bypassed.first
        while instruction is not None:
            for use in module.uses(instruction.result_id) if instruction.result_id else []:
                require(step.cx.is_code(use.user))
                block = place_of_use(module, use.user, use.index).block
                require(structural.dominates(construct.header, block) and not structural.dominates(target, block))
                require(not structural.dominates(module.block(construct.merge_id), block))
            instruction = instruction.next
        bypassed = dominators.parent(bypassed)
    raise Declined


def _add_dead_edge(step: Step, wanted: int, is_continue: bool) -> None:
    cx, module, place = step.cx, step.module, cutting_place(step)
    construct = _enclosing(step, place, wanted)
    target = module.block(construct.continue_id if is_continue else construct.merge_id)
    require(target.id not in step.facts.unreachable and all(cx.sort_of(phi.result_id) for phi in target.phis()))
    _require_no_bypassed_use(step, place, construct, target)
    if wanted == SELECTION or step.flag("bare"):
        source = cut(cx, place)
        cx.rewrite(source.terminator, op.BRANCH_CONDITIONAL, _guard(step, target, place.block))
    else:
        source = _dead_block(step, place)
        module.set_operand(source.terminator, 0, target.id)
    for phi in target.phis():
        module.add_incoming(phi, module.constants.zero(module.types.get(phi.type_id)), source.id)


def add_dead_break(step: Step) -> None:
    _add_dead_edge(step, LOOP, False)


def add_dead_continue(step: Step) -> None:
    _add_dead_edge(step, LOOP, True)


def add_dead_switch_break(step: Step) -> None:
    _add_dead_edge(step, SWITCH, False)


def add_dead_selection_exit(step: Step) -> None:
    _add_dead_edge(step, SELECTION, False)


def _exit_place(step: Step) -> Instruction:
    place = cutting_place(step)
    require(not is_in_continue(step.cx, place.block))
    return place


def add_dead_return(step: Step) -> None:
    place = _exit_place(step)
    result = step.module.type_of(place.block.function.id)
    require(result.is_void or step.cx.sorts.of(result) != 0)
    operands = [] if result.is_void else [step.filler("value", place, result)]
    step.cx.rewrite(_dead_block(step, place).terminator, op.RETURN_VALUE if operands else op.RETURN, operands)


def add_dead_kill(step: Step) -> None:
    require(step.cx.is_only_stage(ExecutionModel.FRAGMENT))
    place = _exit_place(step)
    opcode = op.TERMINATE_INVOCATION if step.module.version >= SPIRV_1_6 else op.KILL
    step.cx.rewrite(_dead_block(step, place).terminator, opcode, [])


def add_dead_unreachable(step: Step) -> None:
    step.cx.rewrite(_dead_block(step, _exit_place(step)).terminator, op.UNREACHABLE, [])


def add_dead_barrier(step: Step) -> None:
    require(step.cx.is_only_stage(ExecutionModel.GL_COMPUTE))
    place, constants = step.place(dead=True), step.module.constants
    scope = constants.uint(Scope.WORKGROUP)
    semantics = constants.uint(MemorySemantics.ACQUIRE_RELEASE | MemorySemantics.WORKGROUP_MEMORY)
    step.code(place).statement(op.CONTROL_BARRIER, [scope, scope, semantics])


def _is_writable(step: Step, pointer: int) -> bool:
    module = step.module
    given = module.type_of(pointer)
    if given.storage_class in _WRITABLE:
        stores = [use for use in module.uses(pointer) if use.user.opcode == op.STORE and use.index == 0]
        return len(stores) > 0 and len(stores[0].user.operands) == 2 and step.cx.sorts.of(given.element) != 0
    return given.storage_class in (StorageClass.FUNCTION, StorageClass.PRIVATE) and step.cx.sorts.of(given.element) != 0


def add_dead_store(step: Step) -> None:
    place = step.place(dead=True)
    pointer = step.among("pointer", [one for one in step.cx.nearby(place) if _is_writable(step, one)])
    step.code(place).store(pointer, step.filler("value", place, step.module.type_of(pointer).element))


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

"""Remove the barriers that have nothing to order.

Those are the ones before an entry point's first access to shared memory or after its last, and one whose neighbour
does all that it does, with no such access between them. Keeps the CFG.
"""

from __future__ import annotations

from spirvane.analysis.blocks import returning_blocks
from spirvane.analysis.debug import is_debug
from spirvane.analysis.effects import CONVERGENT, OBSERVABLE, PINNED, READS, effects
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.variables import is_local_class
from spirvane.grammar import op
from spirvane.grammar.enums import MemorySemantics, Scope
from spirvane.grammar.operands import Load
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module


def remove_idle_barriers(module: Module, functions: list[Function]) -> bool:
    changed = False
    for function in functions:
        idle = _find_idle(module, function)
        for barrier in idle:
            module.erase(barrier)
            changed = True
    return changed


def _find_idle(module: Module, function: Function) -> list[Instruction]:
    barriers = [one for one in function.code() if one.opcode in (op.CONTROL_BARRIER, op.MEMORY_BARRIER)]
    if not barriers:  # Shortcut: none would be found.
        return []
    idle: dict[Instruction, None] = {}
    if any(entry.function_id == function.id for entry in entry_points(module)):
        ends = [block.instructions()[::-1] for block in returning_blocks(function)]
        for code in [function.entry.instructions(), *ends]:
            for instruction in code:
                if _only_orders(module, instruction):
                    idle[instruction] = None
                elif _is_shared(module, instruction):
                    break
    survivors: dict[Instruction, Instruction] = {}  # The neighbour that covers each.
    for barrier in barriers:
        earlier = barrier.previous
        while earlier is not None and not _is_shared(module, earlier):
            earlier = earlier.previous
        earlier = earlier and survivors.get(earlier, earlier)
        if earlier is None:
            continue
        if _covers(module, earlier, barrier):
            idle[barrier], survivors[barrier] = None, earlier
        elif _covers(module, barrier, earlier):
            idle[earlier] = None
    return list(idle)


def _only_orders(module: Module, instruction: Instruction) -> bool:
    """Whether it is a barrier, and makes no writes available or visible, which another dispatch may need."""
    if instruction.opcode not in (op.CONTROL_BARRIER, op.MEMORY_BARRIER):
        return False
    semantics = module.constants.bits(instruction.operands[-1])  # If it is not constant, all bits are set.
    return not semantics & (MemorySemantics.MAKE_AVAILABLE | MemorySemantics.MAKE_VISIBLE)


def _is_shared(module: Module, instruction: Instruction) -> bool:
    """Whether another invocation could tell on which side of a barrier it is."""
    found = effects(module, instruction)
    if instruction.opcode in (op.LOAD, op.STORE) and is_local_class(
        module.type_of(instruction.operands[Load.POINTER]).storage_class
    ):
        return False
    return (
        found != OBSERVABLE | PINNED
        and bool(found & (READS | OBSERVABLE | CONVERGENT))
        and not is_debug(module, instruction)
    )


def _covers(module: Module, stronger: Instruction, weaker: Instruction) -> bool:
    """Whether one of two neighbours does all that the other does."""
    if not (_only_orders(module, stronger) and _only_orders(module, weaker)):
        return False
    if weaker.opcode == op.CONTROL_BARRIER:
        return stronger.operands == weaker.operands
    scope, semantics = [module.constants.bits(operand) for operand in weaker.operands]
    wider, more = [module.constants.bits(operand) for operand in stronger.operands[-2:]]
    # No scope beyond the workgroup sees its memory.
    is_local = semantics == MemorySemantics.ACQUIRE_RELEASE | MemorySemantics.WORKGROUP_MEMORY
    return (wider == scope >= 0 or (is_local and wider == Scope.WORKGROUP)) and not semantics & ~more

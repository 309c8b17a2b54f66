"""Give each instruction, other than those of control flow, to what knows its meaning."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.extended import Glsl
from spirvane.grammar.operands import GlslModf
from spirvane.ir.code import Instruction
from spirvane.prover import accesses, computing, opaque, pointers
from spirvane.prover.machine import Handler, Machine
from spirvane.prover.values import Scalar, Value
from spirvane.semantics.expressions import GLSL
from spirvane.semantics.operations import operation_key

_WITH_POINTER: Final = {GLSL + Glsl.MODF: GLSL + Glsl.MODF_STRUCT, GLSL + Glsl.FREXP: GLSL + Glsl.FREXP_STRUCT}
_INTERPOLATING: Final = (Glsl.INTERPOLATE_AT_CENTROID, Glsl.INTERPOLATE_AT_SAMPLE, Glsl.INTERPOLATE_AT_OFFSET)
_WITHOUT_EFFECT: Final = (op.NOP, op.PHI, op.SELECTION_MERGE, op.LOOP_MERGE)


def _split(machine: Machine, instruction: Instruction) -> list[Scalar]:
    module, value, target = machine.module, instruction.operands[GlslModf.X], instruction.operands[GlslModf.I]
    results = [module.type_of(value), module.type_of(target).element]
    both = computing.apply(machine, instruction, _WITH_POINTER[operation_key(module, instruction)], results, [value])
    accesses.store(machine, pointers.pointer_of(machine, target), both[len(both) // 2 :])
    return both[: len(both) // 2]


_HANDLERS: Final[dict[int, Handler]] = {
    **computing.HANDLERS,
    **pointers.HANDLERS,
    **accesses.HANDLERS,
    **opaque.HANDLERS,
    **dict.fromkeys(_WITH_POINTER, _split),
    **{GLSL + number: opaque.interpolate for number in _INTERPOLATING},
    **dict.fromkeys(_WITHOUT_EFFECT, lambda machine, instruction: None),
}


def execute(machine: Machine, instruction: Instruction) -> Value | None:
    handler = _HANDLERS.get(operation_key(machine.module, instruction))
    if handler is not None:
        return handler(machine, instruction)
    imported, category = machine.module.extended_set(instruction), instruction.info.category
    if imported.is_non_semantic or imported.is_debug_info:
        return None
    if category == "Atomic":
        return opaque.atomic(machine, instruction)
    if category in opaque.CATEGORIES or imported.name in opaque.SETS:
        return opaque.execute(machine, instruction)
    return computing.compute(machine, instruction)

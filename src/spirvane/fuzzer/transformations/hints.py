"""Controls and decorations, which steer a compiler down other paths."""

from __future__ import annotations

from typing import Final

from spirvane.fuzzer.kinds import NOT_WGSL, ROUNDS, SHADER, Coded, Kind
from spirvane.fuzzer.sorts import FLOATS, INTS
from spirvane.fuzzer.step import Step, require
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration, ExecutionModel, LoopControl, MemorySemantics, Scope
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.ir.code import Instruction
from spirvane.ir.edits import decorate, undecorate

# Each kind of control starts with two bits that exclude each other: Inline, Flatten or Unroll, and its opposite.
_DO_OR_DO_NOT: Final = 3
_FLOAT_ARITHMETIC: Final = (op.F_ADD, op.F_SUB, op.F_MUL, op.F_DIV, op.DOT, op.VECTOR_TIMES_SCALAR)
_INTEGER_ARITHMETIC: Final = (op.I_ADD, op.I_SUB, op.I_MUL, op.SHIFT_LEFT_LOGICAL)


def _set_control(step: Step, instruction: Instruction, index: int) -> None:
    operands, control = instruction.operands.copy(), step.number("control", _DO_OR_DO_NOT)
    require(operands[index] <= _DO_OR_DO_NOT and operands[index] != control)
    operands[index] = control
    step.module.set_operands(instruction, operands)


def set_function_control(step: Step) -> None:
    _set_control(step, step.function().definition, 0)


def set_selection_control(step: Step) -> None:
    _set_control(step, step.site("merge", (op.SELECTION_MERGE,)), 1)


def set_loop_control(step: Step) -> None:
    _set_control(step, step.site("merge", (op.LOOP_MERGE,)), 2)


def set_loop_counts(step: Step) -> None:
    require(step.module.version >= SPIRV_1_4)
    merge = step.site("merge", (op.LOOP_MERGE,))
    require(merge.operands[2] <= _DO_OR_DO_NOT)
    control = LoopControl.PEEL_COUNT if step.flag("peel") else LoopControl.PARTIAL_COUNT
    step.module.set_operands(merge, [*merge.operands[:2], control, step.number("count", 4) + 1])


def set_branch_weights(step: Step) -> None:
    branch = step.site("branch", (op.BRANCH_CONDITIONAL,))
    require(len(branch.operands) == 3)
    step.module.set_operands(branch, [*branch.operands, *[1 << step.number("weight", 16) for _ in range(2)]])


def _undecorated(step: Step, opcodes: tuple[int, ...]) -> Instruction:
    found = step.site("instruction", opcodes)
    require(step.cx.sort_of(found.result_id) & (INTS | FLOATS) != 0)
    require(not step.module.annotations.is_decorated(found.result_id))
    return found


def add_no_contraction(step: Step) -> None:
    require(Capability.FLOAT_CONTROLS2 not in step.cx.capabilities)  # Which replaces the decoration.
    decorate(step.module, _undecorated(step, _FLOAT_ARITHMETIC).result_id, Decoration.NO_CONTRACTION, [])


def relax_dead_precision(step: Step) -> None:
    found = _undecorated(step, _FLOAT_ARITHMETIC + _INTEGER_ARITHMETIC)
    require(step.cx.is_dead(found) and step.module.types.get(found.type_id).width == 32)
    decorate(step.module, found.result_id, Decoration.RELAXED_PRECISION, [])


def promise_no_dead_wrap(step: Step) -> None:
    require(step.module.version >= SPIRV_1_4)
    found = _undecorated(step, _INTEGER_ARITHMETIC)
    require(step.cx.is_dead(found))
    decoration = Decoration.NO_SIGNED_WRAP if step.flag("signed") else Decoration.NO_UNSIGNED_WRAP
    decorate(step.module, found.result_id, decoration, [])


def remove_relaxed_precision(step: Step) -> None:
    value = step.site("instruction", ()).result_id
    require(step.cx.sort_of(value) != 0 and step.module.annotations.has(value, Decoration.RELAXED_PRECISION))
    undecorate(step.module, value, Decoration.RELAXED_PRECISION)


def add_memory_barrier(step: Step) -> None:
    require(step.cx.is_only_stage(ExecutionModel.GL_COMPUTE) and step.cx.may_touch_memory())
    place, constants = step.place(), step.module.constants
    memory = MemorySemantics.WORKGROUP_MEMORY if step.flag("workgroup") else MemorySemantics.UNIFORM_MEMORY
    operands = [constants.uint(Scope.WORKGROUP), constants.uint(MemorySemantics.ACQUIRE_RELEASE | memory)]
    step.code(place).statement(op.MEMORY_BARRIER, operands)


KINDS: Final[list[Kind]] = [
    Coded(set_function_control, "Set or clear Inline and DontInline"),
    Coded(set_selection_control, "Set or clear Flatten and DontFlatten"),
    Coded(set_loop_control, "Set or clear Unroll and DontUnroll"),
    Coded(set_loop_counts, "Ask for a loop to be peeled or partly unrolled"),
    Coded(set_branch_weights, "Say how likely each side of a branch is"),
    Coded(add_no_contraction, "Mark float arithmetic NoContraction", SHADER | ROUNDS),
    Coded(relax_dead_precision, "Mark arithmetic in a dead block RelaxedPrecision", SHADER),
    Coded(promise_no_dead_wrap, "Mark arithmetic in a dead block NoSignedWrap or NoUnsignedWrap"),
    Coded(remove_relaxed_precision, "Compute a RelaxedPrecision value in full", ROUNDS),
    Coded(add_memory_barrier, "Add a memory barrier", SHADER | NOT_WGSL),
]

"""Controls and decorations, which steer a compiler down other paths."""

from __future__ import annotations

from typing import Final

from spirvane.edit.annotations import decorate, undecorate
from spirvane.fuzzer.chooser import Chooser, require
from spirvane.fuzzer.kinds import NOT_WGSL, ROUNDS, SHADER, Coded, Kind
from spirvane.fuzzer.type_classes import FLOATS, INTS
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration, ExecutionModel, LoopControl, MemorySemantics, Scope
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.operands import BranchConditional, LoopMerge, OpFunction, SelectionMerge
from spirvane.ir.code import Instruction

# Each kind of control starts with two bits that exclude each other: Inline, Flatten or Unroll, and its opposite.
_DO_OR_DO_NOT: Final = 3
_FLOAT_ARITHMETIC: Final = (op.F_ADD, op.F_SUB, op.F_MUL, op.F_DIV, op.DOT, op.VECTOR_TIMES_SCALAR)
_INTEGER_ARITHMETIC: Final = (op.I_ADD, op.I_SUB, op.I_MUL, op.SHIFT_LEFT_LOGICAL)


def _set_control(chooser: Chooser, instruction: Instruction, index: int) -> None:
    operands, control = instruction.operands.copy(), chooser.number("control", _DO_OR_DO_NOT)
    require(operands[index] <= _DO_OR_DO_NOT and operands[index] != control)
    operands[index] = control
    chooser.module.set_operands(instruction, operands)


def set_function_control(chooser: Chooser) -> None:
    _set_control(chooser, chooser.function().definition, OpFunction.FUNCTION_CONTROL)


def set_selection_control(chooser: Chooser) -> None:
    _set_control(chooser, chooser.site("merge", (op.SELECTION_MERGE,)), SelectionMerge.SELECTION_CONTROL)


def set_loop_control(chooser: Chooser) -> None:
    _set_control(chooser, chooser.site("merge", (op.LOOP_MERGE,)), LoopMerge.LOOP_CONTROL)


def set_loop_counts(chooser: Chooser) -> None:
    require(chooser.module.version >= SPIRV_1_4)
    merge = chooser.site("merge", (op.LOOP_MERGE,))
    require(merge.operands[LoopMerge.LOOP_CONTROL] <= _DO_OR_DO_NOT)
    control = LoopControl.PEEL_COUNT if chooser.flag("peel") else LoopControl.PARTIAL_COUNT
    labels = merge.operands[: LoopMerge.LOOP_CONTROL]
    chooser.module.set_operands(merge, [*labels, control, chooser.number("count", 4) + 1])


def set_branch_weights(chooser: Chooser) -> None:
    branch = chooser.site("branch", (op.BRANCH_CONDITIONAL,))
    require(len(branch.operands) == BranchConditional.BRANCH_WEIGHTS)
    chooser.module.set_operands(branch, [*branch.operands, *[1 << chooser.number("weight", 16) for _ in range(2)]])


def _undecorated(chooser: Chooser, opcodes: tuple[int, ...]) -> Instruction:
    found = chooser.site("instruction", opcodes)
    require(chooser.cx.sort_of(found.result_id) & (INTS | FLOATS) != 0)
    require(not chooser.module.annotations.is_decorated(found.result_id))
    return found


def add_no_contraction(chooser: Chooser) -> None:
    require(Capability.FLOAT_CONTROLS2 not in chooser.cx.capabilities)  # Which replaces the decoration.
    decorate(chooser.module, _undecorated(chooser, _FLOAT_ARITHMETIC).result_id, Decoration.NO_CONTRACTION, [])


def relax_dead_precision(chooser: Chooser) -> None:
    found = _undecorated(chooser, _FLOAT_ARITHMETIC + _INTEGER_ARITHMETIC)
    require(chooser.cx.is_dead(found) and chooser.module.types.get(found.type_id).width == 32)
    decorate(chooser.module, found.result_id, Decoration.RELAXED_PRECISION, [])


def promise_no_dead_wrap(chooser: Chooser) -> None:
    require(chooser.module.version >= SPIRV_1_4)
    found = _undecorated(chooser, _INTEGER_ARITHMETIC)
    require(chooser.cx.is_dead(found))
    decoration = Decoration.NO_SIGNED_WRAP if chooser.flag("signed") else Decoration.NO_UNSIGNED_WRAP
    decorate(chooser.module, found.result_id, decoration, [])


def remove_relaxed_precision(chooser: Chooser) -> None:
    value = chooser.site("instruction", ()).result_id
    require(chooser.cx.sort_of(value) != 0 and chooser.module.annotations.has(value, Decoration.RELAXED_PRECISION))
    undecorate(chooser.module, value, Decoration.RELAXED_PRECISION)


def add_memory_barrier(chooser: Chooser) -> None:
    require(chooser.cx.is_only_stage(ExecutionModel.GL_COMPUTE) and chooser.cx.may_touch_memory())
    place, constants = chooser.place(), chooser.module.constants
    memory = MemorySemantics.WORKGROUP_MEMORY if chooser.flag("workgroup") else MemorySemantics.UNIFORM_MEMORY
    operands = [constants.uint(Scope.WORKGROUP), constants.uint(MemorySemantics.ACQUIRE_RELEASE | memory)]
    chooser.code(place).statement(op.MEMORY_BARRIER, operands)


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

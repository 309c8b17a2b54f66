"""Which liberties the optimizer may take with a floating-point instruction.

By default, none: only what the module itself states with FPFastMathMode or FPFastMathDefault. With --fast-math, all
that Vulkan permits. Neither reaches NoContraction, or what an Invariant output depends on.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.entry_points import EntryPoint, entry_points
from spirvane.analysis.invariance import invariant_values
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration, ExecutionMode, FPFastMathMode
from spirvane.grammar.operands import Decorate
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

NO_NAN: Final = FPFastMathMode.NOT_NAN
NO_INF: Final = FPFastMathMode.NOT_INF
NO_SIGNED_ZERO: Final = FPFastMathMode.NSZ
RECIPROCAL: Final = FPFastMathMode.ALLOW_RECIP
REASSOCIATE: Final = FPFastMathMode.ALLOW_REASSOC
TRANSFORM: Final = FPFastMathMode.ALLOW_TRANSFORM  # By any other law of real numbers, such as the distributive one.
PLAIN: Final = 1 << 24  # Results round to nearest, and denormals need not be flushed. Every float fold needs this.
FINITE: Final = NO_NAN | NO_INF
FAST: Final = FINITE | NO_SIGNED_ZERO | RECIPROCAL | REASSOCIATE | TRANSFORM


@final
class FloatModes:
    """A function may serve several entry points, so the strictest of them decides for the whole module."""

    def __init__(self, module: Module, fast_math: bool) -> None:
        self._module = module
        self._fast_math = fast_math
        self._defaults: list[int] = []  # By width in bytes. Most modules never need them.
        self._invariant: set[Instruction] | None = None
        self._first_unseen = module.bound

    def allows(self, instruction: Instruction, width: int, liberties: int) -> bool:
        allowed = self._default(width) if width in (16, 32, 64) else 0
        for applied in self._module.annotations.decorations(instruction.result_id):
            if applied.decoration == Decoration.NO_CONTRACTION:
                return False
            if applied.decoration == Decoration.FP_FAST_MATH_MODE:
                allowed = allowed & PLAIN | _from_mask(applied.value)
        needed = liberties | PLAIN
        return allowed & needed == needed and (needed == PLAIN or not self.is_invariant(instruction))

    def may_allow(self, instruction: Instruction) -> bool:
        """False if it is sure to allow nothing but what is exact."""
        anywhere = self._default(16) | self._default(32) | self._default(64)
        # Shortcut: the caller would ask for each liberty, and be refused.
        return anywhere & FAST != 0 or self._module.annotations.has(instruction.result_id, Decoration.FP_FAST_MATH_MODE)

    def _default(self, width: int) -> int:
        if not self._defaults:
            self._defaults = _defaults_of(self._module, self._fast_math)
        return self._defaults[width >> 3]

    def is_invariant(self, instruction: Instruction) -> bool:
        if self._invariant is None:
            self._invariant = invariant_values(self._module)
        return instruction in self._invariant or (bool(self._invariant) and instruction.result_id >= self._first_unseen)


def states_liberties(module: Module) -> bool:
    return any(entry.has_mode(ExecutionMode.FP_FAST_MATH_DEFAULT) for entry in entry_points(module)) or any(
        annotation.opcode == op.DECORATE and annotation.operands[Decorate.DECORATION] == Decoration.FP_FAST_MATH_MODE
        for annotation in module.decorations.instructions()
    )


def _defaults_of(module: Module, fast_math: bool) -> list[int]:
    if module.is_newer:  # Something unknown may change how floats round.
        return [0] * 9
    unstated = PLAIN | FAST if fast_math and not has_capability(module, Capability.KERNEL) else PLAIN
    entries = entry_points(module)
    defaults = [PLAIN | FAST if entries else unstated] * 9
    for entry in entries:
        for width in (16, 32, 64):
            defaults[width >> 3] &= _allowed_by(module, entry, width, unstated)
    return defaults


def _from_mask(mask: int) -> int:
    return FAST if mask & FPFastMathMode.FAST else mask & FAST


def _allowed_by(module: Module, entry: EntryPoint, width: int, unstated: int) -> int:
    allowed = unstated
    stated: dict[int, int] = {}
    for declaration in entry.modes:
        mode, parameters = declaration.operands[1], declaration.operands[2:]
        if mode == ExecutionMode.FP_FAST_MATH_DEFAULT:
            stated[module.types.get(parameters[0]).width] = max(module.constants.bits(parameters[1]), 0)
        elif mode in (ExecutionMode.DENORM_FLUSH_TO_ZERO, ExecutionMode.ROUNDING_MODE_RTZ) and parameters[0] == width:
            return 0
        elif mode == ExecutionMode.CONTRACTION_OFF or (
            mode in (ExecutionMode.SIGNED_ZERO_INF_NAN_PRESERVE, ExecutionMode.DENORM_PRESERVE)
            and parameters[0] == width
        ):
            allowed = PLAIN
    return PLAIN | _from_mask(stated.get(width, 0)) if stated else allowed

"""Which liberties the optimizer may take with a floating-point instruction."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.entry_points import EntryPoint, entry_points
from spirvane.grammar.enums import Capability, Decoration, ExecutionMode, FPFastMathMode
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

NO_NAN: Final = FPFastMathMode.NOT_NAN
NO_INF: Final = FPFastMathMode.NOT_INF
NO_SIGNED_ZERO: Final = FPFastMathMode.NSZ
RECIPROCAL: Final = FPFastMathMode.ALLOW_RECIP
REASSOCIATE: Final = FPFastMathMode.ALLOW_REASSOC
PLAIN: Final = 1 << 24  # Results round to nearest, and denormals need not be flushed. Every float fold needs this.
FINITE: Final = NO_NAN | NO_INF
FAST: Final = FINITE | NO_SIGNED_ZERO | RECIPROCAL | REASSOCIATE

_WIDTHS: Final = (16, 32, 64)


@final
class FloatModes:
    """A function may serve several entry points, so the strictest of them decides for the whole module."""

    def __init__(self, module: Module) -> None:
        self._annotations = module.annotations
        is_kernel = any(declared.operands[-1] == Capability.KERNEL for declared in module.capabilities.instructions())
        self._defaults = dict.fromkeys(_WIDTHS, PLAIN if is_kernel else PLAIN | FAST)
        for entry in entry_points(module):
            for width in _WIDTHS:
                self._defaults[width] &= _allowed_by(module, entry, width)

    def allowed(self, instruction: Instruction, width: int) -> int:
        allowed = self._defaults.get(width, 0)
        for applied in self._annotations.decorations(instruction.result_id):
            if applied.decoration == Decoration.NO_CONTRACTION:
                return 0
            if applied.decoration == Decoration.FP_FAST_MATH_MODE:
                allowed = allowed & PLAIN | _from_mask(applied.value)
        return allowed


def _from_mask(mask: int) -> int:
    return FAST if mask & FPFastMathMode.FAST else mask & FAST


def _allowed_by(module: Module, entry: EntryPoint, width: int) -> int:
    allowed = PLAIN | FAST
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
    return allowed & (PLAIN | _from_mask(stated.get(width, 0))) if stated else allowed

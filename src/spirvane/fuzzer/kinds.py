"""What the fuzzer knows about a kind of transformation, and how one is carried out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from spirvane.fuzzer.chooser import Chooser, Declined
from spirvane.fuzzer.context import name_of
from spirvane.fuzzer.records import DECLARED, FRESH, Transformation
from spirvane.ir.code import Instruction

ROUNDS: Final = 1  # It may change how floats round.
DECLARES: Final = 2  # It only adds types and constants.
SHADER: Final = 4  # It needs structured control flow, Private variables or GLSL.std.450.
NOT_WGSL: Final = 8  # What it makes has no counterpart in WGSL, or can fail WGSL's uniformity analysis.
DIVERGES: Final = 16  # Invocations may part ways, and inside non-uniform control flow a subgroup need not rejoin.

_SPARE_IDS: Final = 1 << 17  # More than any one transformation takes.


class Kind:
    def __init__(self, name: str, summary: str, flags: int) -> None:
        self.name = name
        self.summary = summary
        self.flags = flags

    @property
    def may_change_rounding(self) -> bool:
        return bool(self.flags & ROUNDS)

    @property
    def only_declares(self) -> bool:
        return bool(self.flags & DECLARES)

    def apply(self, chooser: Chooser) -> None:
        """Raises Declined, before any edit, if the transformation does not apply. This one never does."""
        raise Declined

    def attempt(self, chooser: Chooser) -> Transformation | None:
        """The record of what was done, or None if the module is as it was."""
        cx, module = chooser.cx, chooser.module
        bound, last_global = module.bound, module.globals.last
        if (self.flags & SHADER and not cx.is_shader) or bound + _SPARE_IDS > module.max_bound:
            return None
        if self.flags & DIVERGES and cx.has_subgroup_operations:
            return None
        cx.made, cx.declared = [], []
        try:
            self.apply(chooser)
        except Declined:
            assert module.bound == bound and not cx.made, f"{self.name} declined after an edit"
            return None
        if cx.made:
            chooser.fields[FRESH] = [name_of(instruction) for instruction in cx.made]
        declared: Instruction | None = module.globals.first if last_global is None else last_global.next
        while declared is not None:
            cx.declared.append(declared)
            chooser.note(DECLARED, name_of(declared))
            declared = declared.next
        return Transformation(self.name, chooser.fields)


@final
class Coded(Kind):
    """A kind that is a function, and is named after it."""

    def __init__(self, function: Callable[[Chooser], None], summary: str, flags: int = 0) -> None:
        super().__init__(function.__name__.replace("_", "-"), summary, flags)
        self._function = function

    def apply(self, chooser: Chooser) -> None:
        self._function(chooser)

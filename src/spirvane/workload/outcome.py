"""What a run leaves behind, whether the interpreter or a device made it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from spirvane.errors import Diagnostic
from spirvane.reflection.model import EntryPointInfo
from spirvane.workload.observations import Printed
from spirvane.workload.packing import Array
from spirvane.workload.slots import Port, Slot

UNDEFINED_OUTPUT = "undefined-output"


@dataclass(eq=False)
class Outcome:
    """All that is compared between two runs."""

    buffers: dict[Slot, Any] = field(default_factory=dict)  # Each is bytes, or an array if it was given as one.
    images: dict[Slot, Any] = field(default_factory=dict)
    outputs: dict[Port, Any] = field(default_factory=dict)  # (height, width, channels) or (vertices, channels).
    discarded: Array | None = None  # (height, width). The outputs of a discarded fragment are zeros.
    undefined: list[Diagnostic] = field(default_factory=list)
    undefined_bytes: dict[Slot, bytes] = field(default_factory=dict)  # 1 for each, in the buffers that have any.
    depends_on_order: bool = False  # Of atomic operations, so that a device may rightly get another result.
    may_round: bool = False  # Floats are computed or interpolated, so that a device may differ slightly.
    is_interpreted: bool = False
    entry: EntryPointInfo | None = None
    printed: list[Printed] = field(default_factory=list, kw_only=True)

    @property
    def is_comparable(self) -> bool:
        """False after undefined behaviour or at the step limit. Outputs that are merely undefined are masked."""
        return all(diagnostic.code == UNDEFINED_OUTPUT for diagnostic in self.undefined)

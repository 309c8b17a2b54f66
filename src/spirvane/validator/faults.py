"""What rules find, and how that becomes diagnostics.

A rule writes an id as `%{id}` and text from the module with `quoted`. Names, excerpts and source lines
are looked up only for the faults that are shown, so a valid module pays nothing for them.
"""

from __future__ import annotations

from typing import final

from spirvane.ir.code import Instruction
from spirvane.terminal import printable


@final
class Fault:
    def __init__(self, code: str, instruction: Instruction, message: str, vuid: str) -> None:
        self.code = code
        self.instruction = instruction  # NO_INSTRUCTION for the module as a whole.
        self.message = message
        self.vuid = vuid
        self.notes: list[Fault] = []

    def note(self, instruction: Instruction, message: str) -> Fault:
        """Point to a second place that explains the fault."""
        self.notes.append(Fault(self.code, instruction, message, ""))
        return self


def quoted(text: str) -> str:
    """A string of the module, safe to print and never taken for an id."""
    return '"' + printable(text).replace('"', "?") + '"'


def either(names: list[str]) -> str:
    """As in "A, B or C"."""
    return " or ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)

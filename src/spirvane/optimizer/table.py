"""The flag of every pass. A pass's file is imported when its flag is first used.

A pass is a function that takes a valid module, leaves it valid, and returns whether it changed it:

    def name(module) -> bool
    def name(module, options) -> bool            with `options=True` in its row
    def name(module, [options,] value) -> bool   with a `Value`, whose parser raises ValueError on bad text
"""

from __future__ import annotations

from typing import Final, final


@final
class Value:
    """What follows a flag, after `=`. One without a default may also be the next word."""

    def __init__(self, placeholder: str, parser: str, default: str | None = None) -> None:
        self.placeholder = placeholder
        self.parser = parser
        self.default = default


@final
class Pass:
    """Functions are named as FILE.FUNCTION within this package. Flags that share a row are synonyms."""

    def __init__(
        self, flags: str, function: str, summary: str, *, options: bool = False, value: Value | None = None
    ) -> None:
        self.flags = flags.split()
        self.function = function
        self.summary = summary
        self.takes_options = options
        self.value = value


# fmt: off
PASSES: Final[list[Pass]] = [
    # Calls and control flow

    # Memory

    # Dead code
    Pass("--eliminate-dead-functions", "dead_globals.remove_dead_functions",
         "Remove functions that no entry point or export reaches"),

    # Values

    # Specialization constants

    # Interfaces and descriptors

    # The module as a whole
]
# fmt: on

PASS_OF_FLAG: Final = {flag: row for row in PASSES for flag in row.flags}

"""What a user may ask of all passes at once, and the parsers of the values that single passes take."""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar.environments import DEFAULT_ENVIRONMENT, find_environment

DEFAULT_PEELING_THRESHOLD: Final = 1000


@final
class Options:
    def __init__(
        self,
        target_env: str = DEFAULT_ENVIRONMENT,
        preserve_bindings: bool = False,
        preserve_interface: bool = False,
        preserve_spec_constants: bool = False,
        fast_math: bool = False,
    ) -> None:
        self.environment = find_environment(target_env)
        self.preserve_bindings = preserve_bindings  # Keep unused variables that have a descriptor set or binding.
        self.preserve_interface = preserve_interface  # Keep the interface lists of entry points as they are.
        self.preserve_spec_constants = preserve_spec_constants  # Keep unused constants that have a SpecId.
        self.fast_math = fast_math  # Take the liberties with floats that Vulkan permits.
        self.loop_peeling_threshold = DEFAULT_PEELING_THRESHOLD  # The most instructions that peeling a loop may add.


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdecimal()):
        raise ValueError("expected a whole number")
    return int(text)


def positive_number(text: str) -> int:
    if not whole_number(text):
        raise ValueError("expected a number above 0")
    return int(text)

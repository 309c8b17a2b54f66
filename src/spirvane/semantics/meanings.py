"""What the meaning of an operation is given besides its operands, and what it returns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar, final

V = TypeVar("V")


@final
class Form:
    """What an operation may know before it has values: the widths of its scalars, and its FPRoundingMode."""

    def __init__(self, widths: list[int], results: list[int], rounding: int) -> None:
        self.widths = widths  # Of each operand.
        self.results = results  # Of the result, or of each of its members.
        self.width = widths[0]
        self.result = results[0]
        self.rounding = rounding


@final
class Outcome(Generic[V]):
    """The scalars of a result, and the condition under which they mean nothing. None is never."""

    def __init__(self, values: list[V], undefined: V | None = None) -> None:
        self.values = values
        self.undefined = undefined


# Takes a Domain, a Form and the operands.
Meaning = Callable[..., "Outcome[Any]"]

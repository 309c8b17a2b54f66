"""A transformation as data, and a module with the transformations that made it."""

from __future__ import annotations

from typing import Final, final

Choice = int | str  # A number, a line of donated code, or an instruction's name.
Fields = dict[str, list[Choice]]

# Two fields name what a transformation made, so that later records can refer to it.
FRESH: Final = "fresh"  # Code.
DECLARED: Final = "declared"  # Types, constants and global variables, which it may also find in place.


@final
class Transformation:
    """The `kind` of one transformation, and in `fields` every choice that it made. Treat it as immutable.

    An instruction is named "%12" by its result, or else "@345" by a number of its own. Names are those
    of the variant that the record belongs to; replay follows them when dropped records shift the ids.
    """

    def __init__(self, kind: str, fields: Fields) -> None:
        self.kind = kind
        self.fields = fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transformation) and self.kind == other.kind and self.fields == other.fields

    def __hash__(self) -> int:
        return hash(self.kind)

    def __reduce__(self) -> tuple[object, ...]:
        return Transformation, (self.kind, self.fields)

    def __repr__(self) -> str:
        return f"Transformation({self.kind!r}, {self.fields!r})"


@final
class Variant:
    """A `binary` that computes what the original does, and the `transformations` that lead to it.

    `may_change_rounding` says whether any of those may change how floats round. `warnings` names the
    facts and donors that were left out.
    """

    def __init__(
        self, binary: bytes, transformations: list[Transformation], may_change_rounding: bool, warnings: list[str]
    ) -> None:
        self.binary = binary
        self.transformations = transformations
        self.may_change_rounding = may_change_rounding
        self.warnings = warnings

    def __reduce__(self) -> tuple[object, ...]:
        return Variant, (self.binary, self.transformations, self.may_change_rounding, self.warnings)

    def __repr__(self) -> str:
        return f"<Variant: {len(self.binary)} bytes, {len(self.transformations)} transformations>"

"""The locations of a stage's inputs and outputs. In WGSL each holds one scalar or vector."""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import Unsupported, UsageError
from spirvane.grammar.enums import BuiltIn
from spirvane.wgsl.types import BOOL, SCALAR, STRUCT, VECTOR, Type, vector

_DEEPEST: Final = 12
_MOST_LOCATIONS: Final = 1024
# WGSL's fragment stage cannot read these, so each has two locations, at this step from the first of all.
DISTANCES: Final = {BuiltIn.CLIP_DISTANCE: 0, BuiltIn.CULL_DISTANCE: 2}
MOST_DISTANCES: Final = 8
_INHERITED: Final = ("Flat", "NoPerspective", "Centroid", "Sample", "Invariant", "Component", "Index", "PerVertex")


@final
class Leaf:
    """A built-in, or a scalar or vector at a location."""

    def __init__(self, name: str, of_type: Type, attributes: dict[str, int], path: list[int]) -> None:
        self.name = name
        self.type = of_type
        self.attributes = attributes
        self.path = path  # From the variable.
        self.builtin = attributes.get("BuiltIn", -1)
        self.component = attributes.get("Component", 0)
        self.location = -1


@final
class Slot:
    """The leaves that share a location."""

    def __init__(self, first: Leaf) -> None:
        self.leaves = [first]
        self.location = first.location
        self.blend_source = first.attributes.get("Index", 0)

    @property
    def name(self) -> str:
        return self.leaves[0].name if len(self.leaves) == 1 else f"location_{self.location}"

    @property
    def type(self) -> Type:
        lanes = 1
        for leaf in self.leaves:
            lanes = max(lanes, leaf.component + leaf.type.lanes)
        return vector(self.leaves[0].type.scalar, lanes)

    @property
    def interpolation(self) -> str:
        attributes = self.leaves[0].attributes
        if "Flat" in attributes or self.type.is_integer:
            return " @interpolate(flat)"
        kind = "linear" if "NoPerspective" in attributes else "perspective"
        sampling = ", sample" if "Sample" in attributes else ", centroid" if "Centroid" in attributes else ""
        return f" @interpolate({kind}{sampling})" if sampling or kind == "linear" else ""


def leaves_of(name: str, of_type: Type, attributes: dict[str, int]) -> list[Leaf]:
    """In the order of the type's parts."""
    if of_type.depth > _DEEPEST:
        raise Unsupported("a stage input or output nested this deeply", _place(name), "flatten it")
    leaves: list[Leaf] = []
    location = -1
    pending = [Leaf(name, of_type, attributes, [])]
    while pending:
        leaf = pending.pop()
        inner = leaf.type
        location = leaf.attributes.get("Location", location)
        if "PerVertex" in leaf.attributes:
            raise Unsupported(
                "inputs that are not interpolated, but given for each vertex", _place(name), "use flat inputs"
            )
        if len(leaves) + inner.count > _MOST_LOCATIONS:
            raise Unsupported("a stage input or output this large", _place(name), "use a buffer")
        if leaf.builtin >= 0:
            leaves.append(leaf)
        elif inner.kind in (SCALAR, VECTOR):
            if location < 0 or inner.scalar is BOOL or leaf.component + inner.lanes > 4:
                raise Unsupported(
                    "a stage input or output without a valid location", _place(name), "give it one, and a numeric type"
                )
            leaf.location = location
            location += 1
            leaves.append(leaf)
        else:
            pending += [_part(leaf, index) for index in range(inner.count - 1, -1, -1)]
    return leaves


def _place(name: str) -> str:
    return f"the variable {name!r}"


def _part(whole: Leaf, index: int) -> Leaf:
    attributes: dict[str, int] = {name: whole.attributes[name] for name in _INHERITED if name in whole.attributes}
    name = str(index)
    if whole.type.kind == STRUCT:
        attributes |= whole.type.members[index].attributes
        name = whole.type.members[index].name or name
    return Leaf(
        f"{whole.name}_{name}" if whole.name else name, whole.type.child(index), attributes, [*whole.path, index]
    )


def locate_distances(whole: Leaf, location: int, others: list[Leaf]) -> list[Leaf]:
    """An array of distances as four to a location."""
    if whole.type.count > MOST_DISTANCES:
        raise Unsupported("this many clip or cull distances", _place(whole.name), f"use at most {MOST_DISTANCES}")
    taken = {leaf.location for leaf in others}
    parts = [_part(whole, index) for index in range(whole.type.count)]
    for index, part in enumerate(parts):
        part.location, part.component = location + index // 4, index % 4
        if part.location in taken:
            raise UsageError(f"distances would go to location {part.location}, which is in use; choose another")
    return parts


def slots_of(leaves: list[Leaf]) -> list[Slot]:
    """In the order of their locations."""
    slots: dict[tuple[int, int], Slot] = {}
    for leaf in leaves:
        if leaf.builtin < 0:
            key = (leaf.location, leaf.attributes.get("Index", 0))
            if key not in slots:
                slots[key] = Slot(leaf)
            elif slots[key].type.scalar is leaf.type.scalar:
                slots[key].leaves.append(leaf)
            else:
                raise Unsupported("different types at one location", f"location {leaf.location}", "give each its own")
    return [slots[key] for key in sorted(slots)]

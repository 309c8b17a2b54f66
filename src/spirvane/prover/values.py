"""What an id stands for while a module is executed on terms: its scalars, or the places that it may point to."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Final, NamedTuple, final

from spirvane.analysis.layout import Layout
from spirvane.prover.logic import Logic, Term, Undecided

OFFSET_WIDTH: Final = 32  # A bound buffer has less than 4 GiB.
ADDRESS_WIDTH: Final = 64  # Also that of the term for an image or a sampler.


class Extent(NamedTuple):
    """The offsets at which something may lie, in bytes."""

    start: int
    end: int
    step: int = 1

    def overlaps(self, other: Extent) -> bool:
        if self.start >= other.end or other.start >= self.end:
            return False
        return (self.start - other.start) % (math.gcd(self.step, other.step) or 1) == 0

    def covers(self, other: Extent) -> bool:
        """This one has no gaps."""
        return self.start <= other.start and other.end <= self.end


EVERYWHERE: Final = Extent(0, 1 << 64)


class Scalar(NamedTuple):
    value: Term
    undefined: Term  # When this holds, the value means nothing.


@final
class Region:
    """Memory that is addressed in bytes, and that no other region overlaps. Both modules have the same object."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.slot: tuple[int, int] | None = None  # Of a buffer.
        self.unit = 4  # In bytes. Every access is of whole units, at a multiple of this.
        self.is_wide = False  # Whether an address is more than an offset.
        self.is_constant = False
        self.is_workgroup = False
        self.is_dropped = False  # Whether it is a workgroup variable that only A has.


@dataclass(frozen=True)
class Place:
    """Part of a region, or else of a variable: one that holds its scalars in cells, or an array of descriptors."""

    variable: int
    layout: Layout
    start: int = 0  # The part of the offset that is constant.
    moved: Term | None = None  # The rest of it.
    farthest: int = 0  # That `moved` can be, if the indices are in bounds.
    strides: int = 0  # The greatest common divisor of all that makes `moved` and `base`.
    region: Region | None = None
    base: Term | None = None  # What a wide region adds to the offset.
    size: Term | None = None  # Of the buffer.
    is_open: bool = False  # Whether it may lie beyond the size.
    is_buffer_array: bool = False
    is_shared: bool = False  # Coherent or Volatile.
    is_volatile: bool = False


class Pointer(NamedTuple):
    places: list[tuple[Term, Place]]  # With the condition for each. Unless it is invalid, just one holds.
    invalid: Term


Value = list[Scalar] | Pointer


def choose(terms: Logic, condition: Term, if_true: Scalar, if_false: Scalar) -> Scalar:
    if if_true == if_false:
        return if_true
    undefined = terms.select(condition, if_true.undefined, if_false.undefined)
    if terms.true in (if_true.undefined, if_false.undefined):
        return Scalar((if_false if if_true.undefined is terms.true else if_true).value, undefined)
    return Scalar(terms.select(condition, if_true.value, if_false.value), undefined)


def choose_value(terms: Logic, condition: Term, if_true: Value, if_false: Value) -> Value:
    if if_true is if_false:
        return if_true
    if isinstance(if_true, list) and isinstance(if_false, list):
        terms.spend(len(if_true))
        return [choose(terms, condition, one, other) for one, other in zip(if_true, if_false, strict=True)]
    if isinstance(if_true, list) or isinstance(if_false, list):
        raise Undecided("a choice between these pointers is not modelled")
    ones, others = (_conditions(terms, each) for each in (if_true, if_false))
    places = [
        (terms.select(condition, ones.get(place, terms.false), others.get(place, terms.false)), place)
        for place in {**ones, **others}
    ]
    return Pointer(places, terms.select(condition, if_true.invalid, if_false.invalid))


def _conditions(terms: Logic, pointer: Pointer) -> dict[Place, Term]:
    found: dict[Place, Term] = {}
    for condition, place in pointer.places:
        found[place] = terms.either(found.get(place, terms.false), condition)
    return found


def pick(terms: Logic, choices: list[tuple[Term, list[Scalar]]]) -> list[Scalar]:
    """The first whose condition holds, or else the last."""
    found = choices[-1][1]
    for condition, scalars in reversed(choices[:-1]):
        found = [choose(terms, condition, one, other) for one, other in zip(scalars, found, strict=True)]
    return found


def any_undefined(terms: Logic, scalars: list[Scalar]) -> Term:
    return terms.any_of(scalar.undefined for scalar in scalars)

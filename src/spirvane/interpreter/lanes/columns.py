"""A column is one scalar of a value in every lane: an array, or a Flawed if it is undefined in any."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from spirvane.interpreter.lanes.arrays import ARRAYS, FLOATS, UNSIGNED, Array, with_one_nan
from spirvane.ir.types import Type
from spirvane.semantics.values import Scalar, Undefined, from_bits, to_bits

Column = Any
CAUSE = np.dtype(np.uint32)
DEFINED = np.zeros(1, CAUSE)


class Flawed:
    """`causes` has the number of an Undefined for each lane, or 0. Where it is not 0, `data` is anything."""

    __slots__ = ("causes", "data")

    def __init__(self, data: Array, causes: Array) -> None:
        self.data = data
        self.causes = causes


class Causes:
    """Numbers for the ways in which a scalar comes to be undefined, so that lanes pass on what `scalar` would."""

    def __init__(self) -> None:
        self.all: list[Any] = [None]
        self._numbers: dict[tuple[str, object], Array] = {}

    def number(self, undefined: Undefined) -> Array:
        key = undefined.cause, undefined.origin
        if key not in self._numbers:
            self._numbers[key] = np.array([len(self.all)], CAUSE)
            self.all.append(undefined)
        return self._numbers[key]

    def column(self, scalars: Sequence[Scalar], of_type: Type) -> Column:
        """From a scalar for each lane."""
        dtype = dtype_of(of_type)
        bits = [0 if isinstance(each, Undefined) else to_bits(each, of_type) for each in scalars]
        data = np.array(bits, UNSIGNED[8 * dtype.itemsize]).view(dtype)
        causes = [self.number(each)[0] if isinstance(each, Undefined) else 0 for each in scalars]
        return Flawed(data, np.array(causes, CAUSE)) if any(causes) else data

    def scalars(self, column: Column, of_type: Type, count: int) -> list[Scalar]:
        data = spread(data_of(column), count)
        found: list[Scalar] = data.tolist()
        if of_type.is_float:
            for at in np.flatnonzero(np.isnan(data)).tolist():
                found[at] = from_bits(data.view(UNSIGNED[of_type.width]).item(at), of_type)
        if type(column) is Flawed:
            causes = spread(column.causes, count).tolist()
            return [self.all[cause] if cause else scalar for scalar, cause in zip(found, causes, strict=True)]
        return found


def dtype_of(scalar: Type) -> np.dtype[Any]:
    """A device address and the number of a handle have 64 bits."""
    return np.dtype(bool) if scalar.is_bool else (FLOATS if scalar.is_float else UNSIGNED)[scalar.width or 64]


def blank(dtype: Any, cause: Array) -> Flawed:
    return Flawed(np.zeros(1, dtype), cause)


def data_of(column: Column) -> Array:
    return column.data if type(column) is Flawed else column


def causes_of(column: Column) -> Array:
    return column.causes if type(column) is Flawed else DEFINED


def flawed(data: Array, causes: Array | None) -> Column:
    return Flawed(data, causes) if causes is not None and np.count_nonzero(causes) else data


def first_causes(columns: Iterable[Column], last: Array | None = None) -> Array | None:
    """In each lane, that of the first column that is undefined there, or else `last`."""
    found = None
    for causes in [*(column.causes for column in columns if type(column) is Flawed), last]:
        if causes is not None:
            found = causes if found is None else ARRAYS.select(found != 0, found, causes)
    return found


def choose(condition: Array, if_true: Column, if_false: Column) -> Column:
    if type(if_true) is not Flawed and type(if_false) is not Flawed:
        return ARRAYS.select(condition, if_true, if_false)
    data = ARRAYS.select(condition, data_of(if_true), data_of(if_false))
    return flawed(data, ARRAYS.select(condition, causes_of(if_true), causes_of(if_false)))


def settled(column: Column) -> Column:
    """A float that was computed, once its bits can be seen."""
    return Flawed(with_one_nan(column.data), column.causes) if type(column) is Flawed else with_one_nan(column)


def spread(array: Array, count: int) -> Array:
    return array if len(array) == count else array.repeat(count)


def take(column: Column, places: Array) -> Column:
    if type(column) is Flawed:
        return flawed(take(column.data, places), take(column.causes, places))
    return column if len(column) == 1 else column.take(places, mode="wrap")  # It is the quickest mode.


def join(parts: Sequence[Column], places: Sequence[Array], count: int) -> Column:
    """One column from those of several sets of lanes, given where each set lies in it."""
    first = parts[0]
    if any(type(part) is Flawed for part in parts):
        data, causes = list(map(data_of, parts)), list(map(causes_of, parts))
        return Flawed(join(data, places, count), join(causes, places, count))
    if len(first) == 1 and all(len(part) == 1 and part.tobytes() == first.tobytes() for part in parts[1:]):
        return first
    whole = np.empty(count, first.dtype)
    for part, at in zip(parts, places, strict=True):
        whole[at] = part
    return whole

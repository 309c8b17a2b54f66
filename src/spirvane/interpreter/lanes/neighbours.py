"""Find the other lanes of a subgroup or a quad among those that are running."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spirvane.interpreter.lanes.arrays import Array
from spirvane.interpreter.lanes.builder import Builder
from spirvane.interpreter.lanes.columns import Column
from spirvane.interpreter.lanes.machine import Machine
from spirvane.interpreter.lanes.runs import Runs


def find_lanes(machine: Machine, sources: Array) -> tuple[Array, Array]:
    """For each running lane: the place of that lane of its subgroup, and whether that is running at all."""
    lanes, seating = machine.lanes, machine.seating
    is_there = (sources >= 0) & (sources < lanes.share(seating.subgroup_sizes))
    ids = lanes.share(seating.subgroups) + sources * is_there
    places = lanes.places_of(ids)
    return places, is_there & (lanes.ids.take(places) == ids)


def quad_of(machine: Machine) -> tuple[Array, Array]:
    """For each running lane: the place of the first of its quad, and whether the other three follow it."""
    lanes = machine.lanes
    if lanes.quad is None:
        seats = lanes.share(machine.seating.lanes)
        first, is_there = find_lanes(machine, seats & ~3)
        last, is_last_there = find_lanes(machine, seats | 3)
        is_whole = is_there & is_last_there & (last - first == 3)
        lanes.quad = (first, np.ones(1, bool)) if is_whole.all() else (first * is_whole, is_whole)
    return lanes.quad


def build_wait(builder: Builder) -> None:
    """If `scalar` has only some of a subgroup wait here, the others overtake them. Only atomics can tell."""
    if builder.program.has_atomics:
        builder.node.waits = True
        builder.effect(_note_wait)


def _note_wait(machine: Machine) -> Sequence[Column]:
    lanes, seating = machine.lanes, machine.seating
    if lanes.count < machine.width and not machine.has_strayed:
        runs = Runs(lanes.share(seating.subgroups))
        machine.has_strayed = bool((runs.lengths != seating.subgroup_sizes[lanes.ids[runs.firsts]]).any())
    return ()

"""The built-in inputs of each stage. A user may override any, and must give those that are not here."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

DEPTH = 0.5  # Of every fragment.


class Seat(NamedTuple):
    """Where an invocation is. For a fragment the group is its quad. With arrays for numbers, it stands for many."""

    place: tuple[int, ...]
    rank: int  # In its group.
    subgroup_size: int
    local: tuple[int, ...] = (0, 0, 0)
    group: tuple[int, ...] = (0, 0, 0)
    group_size: tuple[int, ...] = (1, 1, 1)
    groups: tuple[int, ...] = (1, 1, 1)
    is_padding: bool = False
    centre: tuple[float, ...] = (0.5, 0.5)

    @property
    def lane(self) -> int:
        return self.rank % self.subgroup_size


def lane_mask(start: Any, end: Any) -> list[Any]:
    """The four words of a ballot in which these lanes are set."""
    bounds = [[np.clip(at - first, 0, 32, dtype=np.int64) for at in (start, end)] for first in range(0, 128, 32)]
    return [(1 << high) - (1 << low) for low, high in bounds]


_ZEROS = "InstanceIndex InstanceId BaseVertex BaseInstance DrawIndex DeviceIndex ViewIndex PrimitiveId Layer SampleId"

PROVIDED: dict[int | str, Callable[[Seat], Sequence[float]]] = {
    "GlobalInvocationId": lambda seat: seat.place,
    "LocalInvocationId": lambda seat: seat.local,
    "LocalInvocationIndex": lambda seat: [seat.rank],
    "WorkgroupId": lambda seat: seat.group,
    "WorkgroupSize": lambda seat: seat.group_size,
    "NumWorkgroups": lambda seat: seat.groups,
    "SubgroupSize": lambda seat: [seat.subgroup_size],
    "SubgroupId": lambda seat: [seat.rank // seat.subgroup_size],
    "NumSubgroups": lambda seat: [-(-math.prod(seat.group_size) // seat.subgroup_size)],
    "SubgroupLocalInvocationId": lambda seat: [seat.lane],
    "SubgroupEqMask": lambda seat: lane_mask(seat.lane, seat.lane + 1),
    "SubgroupGeMask": lambda seat: lane_mask(seat.lane, seat.subgroup_size),
    "SubgroupGtMask": lambda seat: lane_mask(seat.lane + 1, seat.subgroup_size),
    "SubgroupLeMask": lambda seat: lane_mask(0, seat.lane + 1),
    "SubgroupLtMask": lambda seat: lane_mask(0, seat.lane),
    "VertexIndex": lambda seat: seat.place,
    "VertexId": lambda seat: seat.place,
    "FragCoord": lambda seat: [*seat.centre, DEPTH, 1.0],
    "FrontFacing": lambda seat: [True],
    "HelperInvocation": lambda seat: [seat.is_padding],
    "SampleMask": lambda seat: [1 - seat.is_padding],
    "SamplePosition": lambda seat: [0.5, 0.5],
    **dict.fromkeys([*_ZEROS.split(), "ViewportIndex"], lambda seat: [0]),
}

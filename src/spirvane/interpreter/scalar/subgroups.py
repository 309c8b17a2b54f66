"""What the operations of a subgroup compute, given the operands of each active lane."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from spirvane.grammar.enums import GroupOperation
from spirvane.semantics.operations import Operation, first_undefined
from spirvane.semantics.values import Scalar, Undefined, Value, join_bits, split_bits

Results = dict[int, Value]


@dataclass
class Meeting:
    """The lanes of one subgroup that have come to the same instruction together."""

    operands: dict[int, list[Value]]  # By lane, lowest first.
    subgroup_size: int
    missing: list[Undefined]  # The result where there is none.

    def to_all(self, value: Value) -> Results:
        return dict.fromkeys(self.operands, value)

    def unknown(self, scalars: Value) -> Value | None:
        """The result, if it depends on all these scalars and one is undefined."""
        found = first_undefined(scalars)
        return None if found is None else [found] * len(self.missing)


def elect(meeting: Meeting) -> Results:
    first = min(meeting.operands)
    return {lane: [lane == first] for lane in meeting.operands}


def vote(decide: Callable[[Value], bool], span: int, meeting: Meeting) -> Results:
    """Among the lanes of each `span`, or with 0 among all."""
    results = {}
    for lanes in _clusters(meeting, span):
        votes = [meeting.operands[lane][0][0] for lane in lanes]
        results.update(dict.fromkeys(lanes, meeting.unknown(votes) or [decide(votes)]))
    return results


def all_equal(meeting: Meeting) -> Results:
    values = [operands[0] for operands in meeting.operands.values()]
    unknown = meeting.unknown([scalar for value in values for scalar in value])
    return meeting.to_all(
        unknown or [all(one == other for value in values[1:] for one, other in zip(value, values[0], strict=True))]
    )


def broadcast_first(meeting: Meeting) -> Results:
    return meeting.to_all(meeting.operands[min(meeting.operands)][0])


def shuffle(source_of: Callable[..., int], meeting: Meeting) -> Results:
    """`source_of` takes a lane, the subgroup's size and the lane's other operands."""
    results = {}
    for lane, (_, *others) in meeting.operands.items():
        scalars = [operand[0] for operand in others]
        unknown = meeting.unknown(scalars)
        source = None if unknown else meeting.operands.get(source_of(lane, meeting.subgroup_size, *scalars))
        results[lane] = unknown or meeting.missing if source is None else source[0]
    return results


def rotated(lane: int, size: int, delta: int, cluster: int = 0) -> int:
    span = cluster or size
    return lane - lane % span + (lane + delta) % span


def ballot(meeting: Meeting) -> Results:
    votes = {lane: operands[0][0] for lane, operands in meeting.operands.items()}
    unknown = meeting.unknown(list(votes.values()))
    return meeting.to_all(unknown or split_bits(sum(1 << lane for lane in votes if votes[lane]), 32, 4))


def read_ballot(read: Callable[..., Scalar], meeting: Meeting) -> Results:
    """`read` takes the ballot's bits, the lane, the subgroup's size and any index. None is undefined."""
    size, results = meeting.subgroup_size, {}
    for lane, (mask, *others) in meeting.operands.items():
        words, indices = mask[: (size + 31) // 32], [operand[0] for operand in others]
        unknown = meeting.unknown([*words, *indices])
        found = None if unknown else read(join_bits(words, 32) & ((1 << size) - 1), lane, size, *indices)
        results[lane] = unknown or meeting.missing if found is None else [found]
    return results


def count_bits(how: int, bits: int, lane: int, size: int) -> int:
    end = {GroupOperation.INCLUSIVE_SCAN: lane + 1, GroupOperation.EXCLUSIVE_SCAN: lane}.get(how, size)
    return (bits & ((1 << end) - 1)).bit_count()


def combine(operation: Operation, identity: Value, how: int, meeting: Meeting) -> Results:
    """From the lowest lane up. A device may take another order, and so round differently."""
    first = meeting.operands[min(meeting.operands)]
    span = first[1][0] if how == GroupOperation.CLUSTERED_REDUCE else 0
    if isinstance(span, Undefined) or span > meeting.subgroup_size:
        return meeting.to_all(meeting.missing)
    results: Results = {}
    for lanes in _clusters(meeting, span):
        totals = [meeting.operands[lanes[0]][0]]
        for lane in lanes[1:]:
            totals.append(operation.apply([totals[-1], meeting.operands[lane][0]]))
        if how == GroupOperation.EXCLUSIVE_SCAN:
            totals = [identity, *totals[:-1]]
        elif how != GroupOperation.INCLUSIVE_SCAN:
            totals = totals[-1:] * len(lanes)
        results.update(zip(lanes, totals, strict=True))
    return results


def quad(meeting: Meeting, lane: int) -> list[Value] | None:
    """The first operand of the top left, top right, bottom left and bottom right lanes, if all are here."""
    lanes = range(lane & ~3, (lane & ~3) + 4)
    return [meeting.operands[each][0] for each in lanes] if all(each in meeting.operands for each in lanes) else None


def _clusters(meeting: Meeting, span: int) -> list[list[int]]:
    clusters: dict[int, list[int]] = {}
    for lane in meeting.operands:
        clusters.setdefault(lane // span if span else 0, []).append(lane)
    return list(clusters.values())

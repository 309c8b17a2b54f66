"""Put a pipeline's stages in order, and match the outputs of each with the inputs of the next."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from spirvane.analysis.interface import component_count, location_count
from spirvane.errors import Diagnostic, Unsupported, UsageError
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import EntryPointInfo, StageVariable

# As VkShaderStageFlagBits.
VERTEX, CONTROL, EVALUATION, GEOMETRY, FRAGMENT, COMPUTE, TASK, MESH = (1 << bit for bit in range(8))
_RAY_STAGES = 0x3F00
_ORDER = (TASK, MESH, VERTEX, CONTROL, EVALUATION, GEOMETRY, FRAGMENT)
# The stages that each can hand its outputs to.
_SUCCESSORS = {
    TASK: MESH, MESH: FRAGMENT, VERTEX: CONTROL | GEOMETRY | FRAGMENT, CONTROL: EVALUATION,
    EVALUATION: GEOMETRY | FRAGMENT, GEOMETRY: FRAGMENT,
}  # fmt: skip
_MOST_PARTS = 1 << 14  # Devices have a few hundred components in all.


class Place(NamedTuple):
    """Where 32 bits pass between stages. Patch variables have locations of their own."""

    is_patch: bool
    location: int
    component: int


class Cell(NamedTuple):
    """What is at a place. A 64-bit number is at two."""

    variable: StageVariable
    scalar: int  # Its position among the scalars of the module's variable, for one vertex.
    type: DataType


def in_order(entries: Sequence[EntryPointInfo], names: Iterable[str] | None = None) -> list[int]:
    """The positions of the pipeline's entry points, first stage first. Raises UsageError if they make no pipeline."""
    wanted = None if names is None else set(names)
    present = ", ".join(f"{entry.name} ({entry.stage})" for entry in entries) or "none"
    if missing := sorted((wanted or set()) - {entry.name for entry in entries}):
        raise UsageError(f"no module has an entry point called {missing[0]!r}; they have {present}")
    chosen = [at for at, entry in enumerate(entries) if wanted is None or entry.name in wanted]
    if not chosen:
        raise UsageError("a pipeline needs at least one entry point")
    if all(entries[at].stage_flag & _RAY_STAGES for at in chosen):
        return chosen
    chosen.sort(key=lambda at: _ORDER.index(entries[at].stage_flag) if entries[at].stage_flag in _ORDER else -1)
    for earlier, later in pairwise(chosen):
        if not _SUCCESSORS.get(entries[earlier].stage_flag, 0) & entries[later].stage_flag:
            raise UsageError(
                f"in a pipeline, no {entries[later].stage} stage follows a {entries[earlier].stage} stage; "
                f"give all the stages of one pipeline, or choose among {present} with --entry-point"
            )
    return chosen


def are_joined(earlier: EntryPointInfo, later: EntryPointInfo) -> bool:
    """Whether the one's outputs are the other's inputs."""
    return earlier.stage_flag != TASK and bool(_SUCCESSORS.get(earlier.stage_flag, 0) & later.stage_flag)


def cells(variables: Iterable[StageVariable]) -> list[tuple[Place, Cell]]:
    """Built-ins have none."""
    found = []
    for variable in variables:
        scalar = variable.first_scalar
        for location, vector in vectors(variable):
            number = vector.element or vector
            words = component_count(8 * number.size)
            for word in range(words * vector.scalars):
                further, component = divmod(variable.component + word, 4)
                place = Place(variable.rate == "patch", location + further, component)
                found.append((place, Cell(variable, scalar + word // words, number)))
            scalar += vector.scalars
        if len(found) > 8 * _MOST_PARTS:
            raise Unsupported("an interface this large", variable.name)
    return found


def vectors(variable: StageVariable) -> Iterator[tuple[int, DataType]]:
    """The scalars, vectors and columns that it is made of, each with its first location."""
    location, pending = variable.location, [variable.value_type]
    if location is None:
        return
    if variable.value_type.scalars > _MOST_PARTS:
        raise Unsupported("an interface this large", variable.name)
    while pending:
        part = pending.pop()
        if part.kind in ("struct", "array", "matrix"):
            pending += [child for _, _, child in reversed(part.parts() if part.scalars else [])]
        else:
            yield location, part
            location += location_count(8 * (part.element or part).size, part.scalars)


def mismatches(earlier: EntryPointInfo, later: EntryPointInfo) -> list[Diagnostic]:
    """One for each input that the stage before does not provide. An output may have more components than its input."""
    provided = dict(cells(earlier.outputs))
    faults: dict[tuple[int, int], Diagnostic] = {}
    for place, cell in cells(later.inputs):
        given, wanted = provided.get(place) or provided.get(place._replace(is_patch=not place.is_patch)), cell.variable
        if given is None:
            fault = f"the {earlier.stage} stage has no output there"
        elif given.variable.rate != wanted.rate:
            fault = f"{_output(earlier, given)} is per {given.variable.rate}, not per {wanted.rate}"
        elif (given.type.kind == "float", given.type.size) != (cell.type.kind == "float", cell.type.size):
            fault = f"{_output(earlier, given)} is {given.variable.value_type.name}"
        else:
            continue
        where = f"location {place.location}" + (f", component {place.component}" if place.component else "")
        subject = f"the {later.stage} input {_name(wanted)} is {wanted.value_type.name}"
        message = f"{subject} and takes {where}, but {fault}"
        faults.setdefault((wanted.id, wanted.first_scalar), Diagnostic("stage-interface", message))
    return list(faults.values())


def _output(entry: EntryPointInfo, cell: Cell) -> str:
    return f"the {entry.stage} output {_name(cell.variable)}"


def _name(variable: StageVariable) -> str:
    return variable.name or f"%{variable.id}"

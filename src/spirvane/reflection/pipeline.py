"""Merge what the stages of a pipeline need into one layout, and say where they disagree."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import or_

from spirvane.errors import Diagnostic
from spirvane.reflection.datatypes import DataType, vulkan_format
from spirvane.reflection.matching import VERTEX, are_joined, in_order, mismatches, vectors
from spirvane.reflection.model import Descriptor, EntryPointInfo

_COMBINED = "combined_image_sampler"
_HALVES = {_COMBINED, "sampler", "sampled_image"}  # One combined descriptor serves all of these.

_Declared = tuple[EntryPointInfo, Descriptor]


@dataclass(frozen=True)
class Binding:
    """As VkDescriptorSetLayoutBinding."""

    set: int
    binding: int
    name: str
    kind: str
    count: int
    stages: tuple[str, ...]
    stage_flags: int
    descriptors: list[Descriptor]  # As each stage declares it.


@dataclass(frozen=True)
class PushConstantRange:
    """As VkPushConstantRange."""

    offset: int
    size: int
    stages: tuple[str, ...]
    stage_flags: int


@dataclass(frozen=True)
class VertexAttribute:
    location: int
    name: str
    format: str | None
    size: int


@dataclass(frozen=True)
class Pipeline:
    stages: list[EntryPointInfo]
    bindings: list[Binding]
    push_constant_ranges: list[PushConstantRange]
    vertex_attributes: list[VertexAttribute]
    errors: list[Diagnostic]  # What Vulkan does not allow.
    warnings: list[Diagnostic]  # What it allows, but is seldom meant.


def merge_stages(entries: list[EntryPointInfo], names: Iterable[str] | None) -> Pipeline:
    stages = [entries[at] for at in in_order(entries, names)]
    pipeline = Pipeline(stages, [], _ranges(stages), _attributes(stages[0]), [], [])
    for earlier, later in pairwise(stages):
        if are_joined(earlier, later):
            pipeline.errors.extend(mismatches(earlier, later))
    by_slot: dict[tuple[int, ...], list[_Declared]] = {}
    for stage in stages:
        for descriptor in stage.descriptors:
            if descriptor.binding is None:
                message = f"{descriptor.name} of the {stage.stage} stage has no binding"
                pipeline.errors.append(Diagnostic("stage-descriptor", message))
            else:
                by_slot.setdefault(descriptor.slot(), []).append((stage, descriptor))
    pipeline.bindings.extend(_binding(by_slot[slot], pipeline) for slot in sorted(by_slot))
    pushed = [(stage, block.type) for stage in stages for block in stage.push_constants]
    _compare_blocks("stage-push-constants", "the push constants", pushed, pipeline)
    payloads = [(stage, each.type) for stage in stages for each in stage.payloads if each.kind == "task_payload"]
    _compare_blocks("stage-payload", "the task payload", payloads, pipeline)
    return pipeline


def _stages_and_flags(stages: Iterable[EntryPointInfo]) -> tuple[tuple[str, ...], int]:
    flags = {stage.stage: stage.stage_flag for stage in stages}
    return tuple(flags), reduce(or_, flags.values())


def _ranges(stages: list[EntryPointInfo]) -> list[PushConstantRange]:
    """Vulkan lets a stage be in only one range, so the shaders of a ray-tracing stage share theirs."""
    spans: dict[int, tuple[int, int]] = {}
    pushing = [(stage, block) for stage in stages for block in stage.push_constants if block.size]
    for stage, block in pushing:
        start, end = spans.get(stage.stage_flag, (block.offset, 0))
        spans[stage.stage_flag] = min(start, block.offset), max(end, block.offset + block.size)
    sharing: dict[tuple[int, int], list[EntryPointInfo]] = {}
    for stage, _ in pushing:
        sharing.setdefault(spans[stage.stage_flag], []).append(stage)
    return [
        PushConstantRange(start, end - start, *_stages_and_flags(sharing[start, end])) for start, end in sorted(sharing)
    ]


def _attributes(first: EntryPointInfo) -> list[VertexAttribute]:
    """One for each column or element. Inputs that share a location are one attribute."""
    found: dict[int, VertexAttribute] = {}
    for variable in first.inputs if first.stage_flag == VERTEX else []:
        parts = list(vectors(variable))
        for index, (location, vector) in enumerate(parts):
            number = vector.element or vector
            lanes = variable.component // (2 if number.size == 8 else 1) + vector.scalars
            name = f"{variable.name}[{index}]" if len(parts) > 1 else variable.name
            if location in found:
                name, lanes = f"{found[location].name}, {name}", max(lanes, found[location].size // number.size)
            found[location] = VertexAttribute(location, name, vulkan_format(number, lanes), lanes * number.size)
    return [found[location] for location in sorted(found)]


def _binding(declared: list[_Declared], pipeline: Pipeline) -> Binding:
    _, first = declared[0]
    place = f"set {first.set}, binding {first.binding}"
    kinds, counts = {each.kind for _, each in declared}, {each.count for _, each in declared}
    is_combined = len(kinds) > 1 and kinds <= _HALVES

    def differ(what: dict[str, _Declared], faults: list[Diagnostic]) -> None:
        if len(what) > 1:
            ways = [f"{way} ({each.name}) in the {stage.stage} stage" for way, (stage, each) in what.items()]
            faults.append(Diagnostic("stage-descriptor", f"{place} is {', but '.join(ways)}"))

    differ({} if is_combined else {one[1].kind: one for one in declared}, pipeline.errors)
    differ({f"an array of {one[1].count}": one for one in declared if one[1].count}, pipeline.warnings)
    # An array, or a binding that one stage declares twice, is meant to be seen in several ways.
    if counts == {1} and len(kinds) == 1 and len({id(stage) for stage, _ in declared}) == len(declared):
        differ({_image_shape(one[1]): one for one in declared}, pipeline.warnings)
        blocks = [(stage, each.type) for stage, each in declared if each.is_buffer]
        _compare_blocks("stage-descriptor", place, blocks, pipeline)
    return Binding(
        first.set,
        first.binding or 0,
        first.name,
        _COMBINED if is_combined else first.kind,
        max(counts) if all(counts) else 0,
        *_stages_and_flags(stage for stage, _ in declared),
        [each for _, each in declared],
    )


def _image_shape(descriptor: Descriptor) -> str:
    image = descriptor.image
    if image is None:
        return ""
    traits = "multisampled " * image.is_multisampled + image.dimension + " array" * image.is_arrayed
    return f"a {traits} image of {image.texel.name}"


def _compare_blocks(code: str, place: str, blocks: list[tuple[EntryPointInfo, DataType]], pipeline: Pipeline) -> None:
    """A stage may leave members out. Those that it has must lie where the others have them, and be of one type."""
    first_by: dict[int | str, tuple[EntryPointInfo, int, int, str]] = {}  # By offset, and by name.
    for stage, block in blocks if len(blocks) > 1 else []:
        shapes = _shapes(block)
        parts = [(member.name, member.offset, member.type) for member in block.members] or [("_0", 0, block)]
        for index, (name, offset, part) in enumerate(parts):
            own = stage, offset, shapes[part], f"{name}: {part.name} at offset {offset}"
            keys: list[int | str] = [offset] if name == f"_{index}" else [name, offset]
            rivals = [first_by.setdefault(key, own) for key in keys]
            if rival := next((each for each in rivals if each[0] is not stage and each[1:3] != own[1:3]), None):
                message = f"in {place}, the {rival[0].stage} stage has {rival[3]}, but the {stage.stage} stage {own[3]}"
                pipeline.warnings.append(Diagnostic(code, message))
                break


def _shapes(block: DataType) -> dict[DataType, int]:
    """A hash of the layout of each part. Names, signs and the lengths of arrays do not count."""
    shapes: dict[DataType, int] = {}
    for part in block.inside_out():
        if part.element is not None:
            count = 0 if part.kind == "array" else part.count
            shapes[part] = hash((shapes[part.element], count, part.stride, part.is_row_major))
        elif part.members:
            shapes[part] = hash(tuple((member.offset, shapes[member.type]) for member in part.members))
        else:
            shapes[part] = hash((part.kind == "float", part.size))
    return shapes

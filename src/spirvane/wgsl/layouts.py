"""Say where each resource went, in the terms of WebGPU's bind group layouts, and read such a list back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Final

from spirvane.documents import check_keys
from spirvane.errors import UsageError
from spirvane.wgsl.ir import Node
from spirvane.wgsl.lowerings.bindings import ADDED_KINDS, KINDS, LAST_SLOT
from spirvane.wgsl.lowerings.textures import source_dimension
from spirvane.wgsl.options import Job, Resource, resource_key
from spirvane.wgsl.types import COMPARISON_SAMPLER, I32, NON_FILTERING_SAMPLER, PLAIN_SAMPLER, U32

_VISIBILITIES: Final = {"vertex": 1, "fragment": 2, "compute": 4}  # GPUShaderStage
_KEYS: Final = (
    "name", "kind", "set", "source_binding", "element", "group", "binding", "entry", "source_dimension", "samplers",
)  # fmt: skip
_SAMPLER_TYPES: Final = {
    PLAIN_SAMPLER: "filtering",
    NON_FILTERING_SAMPLER: "non-filtering",
    COMPARISON_SAMPLER: "comparison",
}
_ACCESSES: Final = {"read": "read-only", "write": "write-only", "read_write": "read-write"}


def describe_resources(job: Job, names: Mapping[Node, str]) -> list[dict[str, Any]]:
    """In the order of their places. Where stages declare one resource alike, a layout needs one entry for all."""
    if not job.resources:
        return []
    alike: dict[object, list[Resource]] = {}
    for each in sorted(job.resources, key=lambda resource: (resource.group, resource.binding)):
        of_type, is_writable = each.variable.type, "Writable" in each.variable.attributes
        alike.setdefault((each.group, each.binding, each.key, of_type.space or of_type, is_writable), []).append(each)
    return [_describe(job, group, names[group[0].variable]) for group in alike.values()]


def _describe(job: Job, alike: list[Resource], wgsl_name: str) -> dict[str, Any]:
    visibility = 0
    for each in alike:
        for entry in each.entry_points:
            visibility |= _VISIBILITIES[entry.stage]
    resource = alike[0] if len(alike) == 1 else max(alike, key=_demand)
    described: dict[str, Any] = {
        "name": wgsl_name,
        "kind": resource.kind,
        "set": resource.set,
        "source_binding": resource.source_binding if resource.source_binding >= 0 else None,
        "element": resource.element,
        "group": resource.group,
        "binding": resource.binding,
        "entry": {"binding": resource.binding, "visibility": visibility, **_details(resource)},
    }
    if dimension := source_dimension(resource.variable):
        described["source_dimension"] = dimension.replace("_", "-")
    if resource.kind == "sampler-states":
        described["samplers"] = [
            {"set": group, "source_binding": binding, "element": element}
            for group, binding, element in job.stated_samplers
        ]
    return described


def _demand(resource: Resource) -> int:
    attributes = resource.variable.attributes
    return attributes.get("Size", 0) + int("Sampled" in attributes)


def _details(resource: Resource) -> dict[str, Any]:
    of_type, attributes = resource.variable.type, resource.variable.attributes
    if of_type.space:
        kind = (
            "uniform" if of_type.space == "uniform" else "storage" if "Writable" in attributes else "read-only-storage"
        )
        return {"buffer": {"type": kind, "minBindingSize": attributes.get("Size", 0)}}
    if not of_type.dimension:
        return {"sampler": {"type": _SAMPLER_TYPES[of_type]}}
    view = {"viewDimension": of_type.dimension.replace("_", "-")}
    if of_type.flavor == "storage":
        return {"storageTexture": {"access": _ACCESSES[of_type.access], "format": of_type.format, **view}}
    floats = "depth" if of_type.flavor == "depth" else "float" if "Sampled" in attributes else "unfilterable-float"
    sample_type = "sint" if of_type.element is I32 else "uint" if of_type.element is U32 else floats
    return {"texture": {"sampleType": sample_type, **view, "multisampled": of_type.flavor == "multisampled"}}


def read_binding_map(entries: Iterable[Any]) -> dict[str, tuple[int, int]]:
    slots = {}
    for index, entry in enumerate(entries):
        place = f"entry {index} of the binding map"
        check_keys(entry if isinstance(entry, Mapping) else (), _KEYS, place)
        if not isinstance(entry, Mapping) or entry.get("kind") not in KINDS:
            raise UsageError(f"{place} needs a kind, one of: {' '.join(KINDS)}")
        source = -1 if entry["kind"] in ADDED_KINDS.values() else _number(entry, "source_binding", None, place)
        key = resource_key(_number(entry, "set", 0, place), source, _number(entry, "element", 0, place), entry["kind"])
        slots[key] = (_number(entry, "group", None, place), _number(entry, "binding", None, place))
        if max(slots[key]) > LAST_SLOT:
            raise UsageError(f"{place} needs a group and a binding of at most {LAST_SLOT}")
    return slots


def _number(entry: Mapping[Any, Any], field: str, default: int | None, place: str) -> int:
    value = entry.get(field, default)
    if not isinstance(value, int) or not 0 <= value < 1 << 32:
        raise UsageError(f"{place} needs a whole number as its {field}, found {value!r}")
    return int(value)

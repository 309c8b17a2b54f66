"""Give every resource a group and a binding.

A resource keeps SPIR-V's numbers if it can, buffers before textures before samplers. Those that the
translation added, and those that collide, take the numbers above all that their group declares.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.bit_sets import members
from spirvane.errors import Unsupported, UsageError
from spirvane.wgsl.ir import Function, Node, Program
from spirvane.wgsl.lowerings.textures import source_dimension
from spirvane.wgsl.options import Job, Resource
from spirvane.wgsl.types import COMPARISON_SAMPLER, NON_FILTERING_SAMPLER, PLAIN_SAMPLER, SAMPLER

# In the order in which they claim numbers.
KINDS: Final = (
    "storage", "uniform", "texels", "storage-texture", "depth-texture", "texture", "comparison-sampler", "sampler",
    "non-filtering-sampler", "cube-faces", "push-constants", "heap", "draw-parameters", "sampler-states",
)  # fmt: skip
# The buffers that have no binding in the module, by their attributes.
ADDED_KINDS: Final = {
    "PushConstant": "push-constants",
    "Heap": "heap",
    "DrawParameters": "draw-parameters",
    "SamplerStates": "sampler-states",
}
LAST_SLOT: Final = (1 << 31) - 1  # WGSL takes a group or a binding as an i32.


def entry_points_using(program: Program) -> dict[Node, list[Function]]:
    """For each module-scope declaration that any does."""
    entries = program.entry_points()
    if len(entries) == 1:
        return dict.fromkeys(program.globals, entries)
    users = dict.fromkeys(program.globals, 0)
    for function, reaching in program.reaching().items():
        for used in {argument for node in function.nodes() for argument in node.arguments if argument in users}:
            users[used] |= reaching
    return {used: [entries[number] for number in members(bits)] for used, bits in users.items() if bits}


def assign_bindings(job: Job) -> None:
    variables = [
        node for node in job.program.globals if node.op == "resource" or node.type.space in ("uniform", "storage")
    ]
    if variables:
        users = entry_points_using(job.program)
        job.resources = [Resource(variable, _kind(variable), users.get(variable, [])) for variable in variables]
        if any(variable.type is NON_FILTERING_SAMPLER for variable in variables):
            _tell_samplers_apart(job.resources)
        _Binder(job).run()


def _tell_samplers_apart(resources: list[Resource]) -> None:
    """A sampler that also filters is bound twice, and a binding map must be able to name each."""
    filtering = {resource.key for resource in resources if resource.variable.type is PLAIN_SAMPLER}
    for index, resource in enumerate(resources):
        if resource.variable.type is NON_FILTERING_SAMPLER and resource.key in filtering:
            resources[index] = Resource(resource.variable, "non-filtering-sampler", resource.entry_points)


def _kind(variable: Node) -> str:
    of_type = variable.type
    if "Texels" in variable.attributes:
        return "texels"
    if of_type.space:
        for attribute in variable.attributes:
            if attribute in ADDED_KINDS:
                return ADDED_KINDS[attribute]
        return of_type.space
    if of_type.kind == SAMPLER:
        return "comparison-sampler" if of_type is COMPARISON_SAMPLER else "sampler"
    if not of_type.flavor and source_dimension(variable).startswith("cube"):
        return "cube-faces"
    return f"{of_type.flavor}-texture" if of_type.flavor in ("depth", "storage") else "texture"


@final
class _Binder:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._holders: dict[tuple[int, int], list[Resource]] = {}
        self._users: dict[tuple[int, int], set[Function]] = {}  # The entry points of each slot's holders.
        self._next: dict[int, int] = {}  # By group.
        for group, binding in [*job.source_slots, *job.options.binding_map.values()]:
            self._next[group] = max(self._next.get(group, 0), binding + 1)

    def run(self) -> None:
        job = self._job
        resources = sorted(
            job.resources, key=lambda one: (KINDS.index(one.kind), one.set, one.source_binding, one.element)
        )
        for resource in resources:
            slot = self._chosen_slot(resource)
            if slot is not None and not self._claim(resource, slot):
                rival = self._holders[slot][0].variable.name
                raise UsageError(
                    f"{resource.variable.name!r} and {rival!r} would both be at group {slot[0]}, binding {slot[1]}"
                )
        for resource in resources:
            if resource.group < 0 and _is_original(resource):
                self._claim(resource, (resource.set, resource.source_binding))
        moved: dict[str, tuple[int, int]] = {}
        for resource in resources:
            if resource.group < 0 and not (resource.key in moved and self._claim(resource, moved[resource.key])):
                moved[resource.key] = (resource.set, self._next.get(resource.set, 0))
                self._claim(resource, moved[resource.key])

    def _chosen_slot(self, resource: Resource) -> tuple[int, int] | None:
        options = self._job.options
        if resource.kind == "push-constants" and options.push_constant_slot is not None:
            return options.push_constant_slot
        slot = options.binding_map.get(resource.key)
        if slot is None and options.sampler_binding_offset and "Split" in resource.variable.attributes:
            slot = (resource.set, resource.source_binding + options.sampler_binding_offset)
            if resource.element or any(
                other.key != resource.key and other.source_binding == resource.source_binding
                for other in self._holders.get(slot, [])
            ):
                return None
            if slot in self._job.source_slots:
                raise UsageError(
                    f"the sampler binding offset puts {resource.variable.name!r} at set {slot[0]}, binding {slot[1]}, "
                    "which the module uses; choose a larger one"
                )
        return slot

    def _claim(self, resource: Resource, slot: tuple[int, int]) -> bool:
        if max(slot) > LAST_SLOT:
            place = f"{resource.variable.name or resource.kind!r} at group {slot[0]}, binding {slot[1]}"
            raise Unsupported("a group or binding this large", place, "move it with --binding-map")
        holders = self._holders.setdefault(slot, [])
        users = self._users.setdefault(slot, set())
        if holders and not (users.isdisjoint(resource.entry_points) and self._can_share(resource, holders[0])):
            return False
        holders.append(resource)
        users.update(resource.entry_points)
        resource.group, resource.binding = slot
        resource.variable.text = f"@group({slot[0]}) @binding({slot[1]})"
        self._next[slot[0]] = max(self._next.get(slot[0], 0), slot[1] + 1)
        return True

    def _can_share(self, one: Resource, other: Resource) -> bool:
        if not self._job.options.is_pipeline:
            return True
        first, second = one.variable, other.variable  # One entry of a layout must describe both.
        is_alike = first.type is second.type or first.type.space != ""
        return (
            one.key == other.key and is_alike and ("Writable" in first.attributes) == ("Writable" in second.attributes)
        )


def _is_original(resource: Resource) -> bool:
    return resource.source_binding >= 0 and not resource.element and "Split" not in resource.variable.attributes

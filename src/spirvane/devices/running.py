"""Turn a module and its inputs into a job for a device, and the device's outputs into a result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spirvane.devices.bindings import DRAW_PARAMETERS, serve
from spirvane.devices.epilogues import with_captured_outputs, with_y_negated
from spirvane.devices.job import VERTEX_STORES, Job, Outputs, Resource, Sampler, Shader, Slot, Texture
from spirvane.devices.passthrough import DISTANCES, distance_location, vertex_shader
from spirvane.devices.stages import Pair, Stage
from spirvane.devices.supply import Supplied, Supply, refusal
from spirvane.devices.vertices import as_dispatch, attribute_rows, output_rows
from spirvane.grammar.enums import ExecutionMode
from spirvane.interpreter.loading import LoadedModule
from spirvane.wgsl.api import WgslOutput
from spirvane.workload.budget import MEMORY_LIMIT
from spirvane.workload.builtins import PROVIDED
from spirvane.workload.images import levels_of
from spirvane.workload.inputs import Inputs, vertex_count
from spirvane.workload.packing import port_types
from spirvane.workload.results import RunResult
from spirvane.workload.slots import as_bytes, describe_slot

Translate = Callable[..., WgslOutput]

_MOST_SETS, _MOST_BINDINGS = 32, 1 << 20  # Drivers size their tables by the largest number.


class DeviceRun:
    """`api` is "vulkan" or "webgpu". With `translate`, which is `to_wgsl`, the job has WGSL in place of SPIR-V.

    With `fragment`, the source is the vertex shader of a draw.
    Raises Unsupported for what a job cannot describe. The device chooses its own subgroup size.
    """

    def __init__(
        self,
        source: bytes | LoadedModule,
        inputs: Inputs,
        api: str,
        translate: Translate | None = None,
        fragment: bytes | LoadedModule | None = None,
        memory_limit: int = MEMORY_LIMIT,
    ) -> None:
        self._api, self._translate = api, translate
        if fragment is None:
            stage = Stage(_loaded(source), inputs, memory_limit)
            stages, self._entry, uses = [stage], stage.entry, stage.uses
            self._inputs = stage.runner.complete(inputs)
        else:
            pair = Pair(_loaded(source), _loaded(fragment), inputs, memory_limit)
            stages, self._entry, uses = [pair.vertex, pair.fragment], pair.entry, pair.uses
            self._inputs = pair.complete(inputs)
        self._stages = {stage.entry.stage: stage for stage in stages}
        for stage in stages:
            self._check_inputs(stage)
        self._supply = Supply(self._entry, self._inputs, uses)
        self._supplied: dict[Slot, Supplied] = {}
        job = Job(
            {name: stage.shader() for name, stage in self._stages.items()},
            push_constants=self._supply.push_constants(),
            workgroups=self._inputs.workgroups,
            size=self._inputs.size,
            targets={},
            workgroup_size=self._entry.workgroup_size or (1, 1, 1),
            shared_bytes=stages[0].shared_bytes(),
            maintenance8=any(stage.loaded.has_signed_remainders for stage in stages) and self._inputs.maintenance8,
        )
        if "fragment" in self._stages:
            job = self._with_fragments(job, self._stages["fragment"])
        if "vertex" in self._stages and (fragment is not None or not translate):
            job = self._with_vertices(job, self._stages["vertex"])
        job = self._translated(job, translate) if translate else self._as_declared(job)
        self.job = replace(job, resources={slot: each.resource for slot, each in self._supplied.items()})
        for slot, resource in self.job.resources.items():
            if feature := _lacked(api, slot, resource, slot in job.counts or slot in job.open_arrays):
                raise refusal(feature, describe_slot(slot))

    def _check_inputs(self, stage: Stage) -> None:
        follows_vertices = len(self._stages) > 1 and stage.entry.stage == "fragment"
        for variable in stage.entry.inputs:
            is_served = self._translate and variable.builtin in (*DRAW_PARAMETERS, *DISTANCES)
            is_missing = variable.builtin not in PROVIDED and not follows_vertices
            is_given = is_missing or variable.builtin in self._inputs.stage_inputs
            if variable.location is None and is_given and not is_served:
                raise refusal("a built-in input that is given a value", variable.builtin or "")
        if stage.runner.uses_addresses and not self._translate:
            raise refusal("device addresses")

    def _with_fragments(self, job: Job, stage: Stage) -> Job:
        entry, declared, targets = stage.entry, stage.runner.declared_inputs, {}
        for port, (scalar, count) in port_types([each for each in entry.outputs if not each.builtin]).items():
            if not isinstance(port, int) or scalar.size > 4:
                raise refusal("this kind of output", f"location {port}")
            if count < 4 and self._api == "webgpu" and not self._translate:
                raise refusal("an output of fewer than four channels in SPIR-V on wgpu", f"location {port}")
            targets[port] = f"{scalar.kind}32"
        if "vertex" not in self._stages:
            vertex = vertex_shader(entry.name, declared, self._inputs.stage_inputs, self._api == "webgpu")
            job = replace(job, shaders={**job.shaders, "vertex": Shader(vertex, entry.name)})
        writes_depth = any(each.builtin == "FragDepth" for each in entry.outputs)
        gives_depth = writes_depth and not stage.modes.has_mode(ExecutionMode.EARLY_FRAGMENT_TESTS)
        return replace(job, targets=targets, gives_depth=gives_depth, varyings=distance_location(declared))

    def _with_vertices(self, job: Job, stage: Stage) -> Job:
        count, entry = vertex_count(self._inputs), stage.entry
        writes = "fragment" not in self._stages or any("write" in each.access for each in entry.descriptors)
        return replace(
            job,
            vertex_count=count,
            attributes=attribute_rows(stage.runner.declared_inputs, self._inputs.stage_inputs, count),
            varyings=max(job.varyings, distance_location(entry.outputs)),
            features=frozenset([VERTEX_STORES] * writes),
            clips_depth=True,
        )

    def _as_declared(self, job: Job) -> Job:
        self._supplied, counts = self._supply.as_declared()
        open_arrays = frozenset(each.slot() for each in self._entry.descriptors if not each.count)
        job = replace(job, counts=counts, open_arrays=open_arrays)
        stage = self._stages.get("vertex")
        if stage is None or ("fragment" in self._stages and self._api == "vulkan"):
            return job
        if "fragment" in self._stages:
            code = with_y_negated(stage.loaded.binary, stage.entry.name, stage.spec)
        else:
            code, binding, places = with_captured_outputs(stage.loaded.binary, stage.entry.name, stage.spec)
            width = max((place.stop for place in places.values()), default=1)
            self._supplied[0, binding] = output_rows(
                np.zeros((job.vertex_count, width), np.uint32), stage.entry, places
            )
        return replace(job, shaders={**job.shaders, "vertex": replace(job.shaders["vertex"], code=code)})

    def _translated(self, job: Job, translate: Translate) -> Job:
        entry = self._entry
        first, *second = (
            job.shaders[stage].code for stage in ("vertex", "fragment", "compute") if stage in job.shaders
        )
        options: dict[str, Any] = {"fragment": second[0]} if second else {"stage": entry.stage}
        if len(self._stages) > 1:
            options["flip_y"] = True  # So that the picture is Vulkan's.
        elif second:
            options["distance_location"] = distance_location(self._stages["fragment"].runner.declared_inputs)
        spec = {key: value.item() for shader in job.shaders.values() for key, value in shader.constants.items()}
        output = translate(first, entry_point=self._inputs.entry_point, spec=spec, dialect="naga", **options)
        bindings: dict[Slot, Any] = {(each["group"], each["binding"]): each for each in output.bindings}
        self._supplied = {slot: serve(self._supply, each) for slot, each in bindings.items()}
        is_buffered = any(each["kind"] == "push-constants" for each in output.bindings)
        job = replace(
            job,
            shaders={each.stage: Shader(output.source, each.wgsl_name) for each in output.entry_points},
            push_constants=b"" if is_buffered else job.push_constants,
            layout={slot: each["entry"] for slot, each in bindings.items()},
            features=job.features.union(output.requirements["requiredFeatures"]),
        )
        if entry.stage == "vertex":
            job, slot, rows = as_dispatch(job, entry, self._inputs)
            self._supplied[slot] = rows
        return job

    def result(self, outputs: Outputs) -> RunResult:
        """In the shapes and types that the interpreter would give."""
        inputs, result = self._inputs, RunResult(entry=self._entry, inputs=self._inputs)
        result.buffers = {slot: as_bytes(data, "a buffer") for slot, data in inputs.buffers.items()}
        result.images = {slot: np.ma.array(levels_of(image)[0]) for slot, image in inputs.images.items()}
        for slot, (resource, keep) in self._supplied.items():
            if keep:
                keep(result, (outputs.images if isinstance(resource, Texture) else outputs.buffers)[slot])
        for slot, given in inputs.buffers.items():
            if isinstance(given, np.ndarray | np.generic):
                result.buffers[slot] = np.ndarray(given.shape, given.dtype, bytearray(result.buffers[slot]))
        for port, (scalar, count) in port_types(self._entry.outputs).items():
            if isinstance(port, int) and port in outputs.colors:
                colors = outputs.colors[port].astype(scalar.dtype())
                result.outputs[port] = np.ma.MaskedArray(colors, np.resize(np.arange(4) >= count, colors.shape))
        if outputs.depths is not None:
            result.outputs["FragDepth"] = np.ma.MaskedArray(outputs.depths.clip(0, 1))
        return result


def _loaded(source: bytes | LoadedModule) -> LoadedModule:
    return source if isinstance(source, LoadedModule) else LoadedModule(source)


def _lacked(api: str, slot: Slot, resource: Resource, is_array: bool) -> str:
    if slot[0] >= _MOST_SETS or slot[1] >= _MOST_BINDINGS:
        return "a set or binding this large"
    if isinstance(resource, Texture) and resource.view.removesuffix("-array") == "subpassdata":
        return "a subpass input"
    if api == "webgpu":
        if is_array:
            return "an array of descriptors in SPIR-V on wgpu"
        if isinstance(resource, Texture) and resource.sampler:
            return "a combined image sampler in SPIR-V on wgpu"
        if isinstance(resource, Texture) and resource.view in ("buffer", "1d-array"):
            return "a texel buffer or an array of 1D images in SPIR-V on wgpu"
        if isinstance(resource, Texture) and resource.view == "1d" and resource.smaller:
            return "a 1D image with mip levels on wgpu"
        if isinstance(resource, Sampler) and resource.address_mode == "clamp-to-border":
            return "the address mode clamp_to_border on wgpu"
    return ""

"""Turn a module and its inputs into a job for a device, and the device's outputs into a result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spirvane.devices.bindings import DRAW_PARAMETERS, serve
from spirvane.devices.handles import sampling_uses
from spirvane.devices.job import Job, Outputs, Resource, Sampler, Shader, Slot, Texture
from spirvane.devices.passthrough import DISTANCES, distance_location, vertex_shader
from spirvane.devices.supply import Supplied, Supply, refusal
from spirvane.devices.vertices import as_dispatch
from spirvane.grammar.enums import ExecutionMode
from spirvane.interpreter.loading import LoadedModule
from spirvane.interpreter.runner import Runner
from spirvane.wgsl.api import WgslOutput
from spirvane.workload.builtins import PROVIDED
from spirvane.workload.images import levels_of
from spirvane.workload.inputs import Inputs
from spirvane.workload.packing import port_types
from spirvane.workload.results import RunResult
from spirvane.workload.slots import as_bytes, describe_slot

Translate = Callable[..., WgslOutput]

_MOST_SETS, _MOST_BINDINGS = 32, 1 << 20  # Drivers size their tables by the largest number.


class DeviceRun:
    """`api` is "vulkan" or "webgpu". With `translate`, which is `to_wgsl`, the job has WGSL in place of SPIR-V.

    Raises Unsupported for what a job cannot describe. The device chooses its own subgroup size.
    """

    def __init__(
        self, source: bytes | LoadedModule, inputs: Inputs, api: str, translate: Translate | None = None
    ) -> None:
        loaded = source if isinstance(source, LoadedModule) else LoadedModule(source)
        runner = Runner(loaded, inputs)
        self._entry = entry = runner.entry
        self._inputs = inputs = runner.complete(inputs)
        self._supplied: dict[Slot, Supplied] = {}
        if entry.stage == "vertex" and not translate:
            raise refusal("a vertex shader in SPIR-V")
        for variable in entry.inputs:
            is_served = translate and variable.builtin in (*DRAW_PARAMETERS, *DISTANCES)
            is_given = variable.builtin not in PROVIDED or variable.builtin in inputs.stage_inputs
            if variable.location is None and is_given and not is_served:
                raise refusal("a built-in input that is given a value", variable.builtin or "")
        if runner.uses_addresses and not translate:
            raise refusal("device addresses")
        modes = loaded.entry_points[entry.name, entry.stage]
        self._supply = Supply(entry, inputs, sampling_uses(loaded, modes))
        shaders = {entry.stage: Shader(loaded.binary, entry.name, self._constants())}
        if entry.stage == "fragment":
            if translate:
                translate = partial(translate, distance_location=distance_location(runner.declared_inputs))
            vertex = vertex_shader(entry.name, runner.declared_inputs, inputs.stage_inputs, api == "webgpu")
            shaders["vertex"] = Shader(vertex, entry.name)
        writes_depth = any(each.builtin == "FragDepth" for each in entry.outputs)
        job = Job(
            shaders,
            push_constants=self._supply.push_constants(),
            workgroups=inputs.workgroups,
            size=inputs.size,
            targets=self._targets() if entry.stage == "fragment" else {},
            gives_depth=writes_depth and not modes.has_mode(ExecutionMode.EARLY_FRAGMENT_TESTS),
        )
        if translate:
            job = self._translated(job, translate)
        else:
            self._supplied, counts = self._supply.as_declared()
            job = replace(job, counts=counts)
        self.job = replace(job, resources={slot: each.resource for slot, each in self._supplied.items()})
        for slot, resource in self.job.resources.items():
            if feature := _lacked(api, slot, resource, slot in job.counts):
                raise refusal(feature, describe_slot(slot))

    def _constants(self) -> dict[int, Any]:
        given = self._inputs.spec_constants
        return {
            each.spec_id: np.array(given[each.spec_id]).astype(bool if each.type.kind == "bool" else each.type.dtype())[
                ()
            ]
            for each in self._entry.spec_constants
            if each.spec_id in given
        }

    def _targets(self) -> dict[int, str]:
        targets = {}
        for port, (scalar, _) in port_types([each for each in self._entry.outputs if not each.builtin]).items():
            if not isinstance(port, int) or scalar.size > 4:
                raise refusal("this kind of output", f"location {port}")
            targets[port] = f"{scalar.kind}32"
        return targets

    def _translated(self, job: Job, translate: Translate) -> Job:
        entry = self._entry
        first, *second = (
            job.shaders[stage].code for stage in ("vertex", "fragment", "compute") if stage in job.shaders
        )
        which = {"fragment": second[0]} if second else {"stage": entry.stage}
        constants = {spec_id: value.item() for spec_id, value in job.shaders[entry.stage].constants.items()}
        output = translate(first, entry_point=entry.name, spec=constants, dialect="naga", **which)
        bindings: dict[Slot, Any] = {(each["group"], each["binding"]): each for each in output.bindings}
        self._supplied = {slot: serve(self._supply, each) for slot, each in bindings.items()}
        is_buffered = any(each["kind"] == "push-constants" for each in output.bindings)
        job = replace(
            job,
            shaders={each.stage: Shader(output.source, each.wgsl_name) for each in output.entry_points},
            push_constants=b"" if is_buffered else job.push_constants,
            layout={slot: each["entry"] for slot, each in bindings.items()},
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
            result.outputs["FragDepth"] = np.ma.MaskedArray(outputs.depths)
        return result


def _lacked(api: str, slot: Slot, resource: Resource, is_array: bool) -> str:
    if slot[0] >= _MOST_SETS or slot[1] >= _MOST_BINDINGS:
        return "a set or binding this large"
    if isinstance(resource, Texture) and resource.view.removesuffix("-array") == "subpassdata":
        return "a subpass input"
    if api == "webgpu":
        if is_array:
            return "an array of descriptors in SPIR-V on wgpu"
        if isinstance(resource, Texture) and resource.view in ("buffer", "1d-array"):
            return "a texel buffer or an array of 1D images in SPIR-V on wgpu"
        if isinstance(resource, Texture) and resource.view == "1d" and resource.smaller:
            return "a 1D image with mip levels on wgpu"
        if isinstance(resource, Sampler) and resource.address_mode == "clamp-to-border":
            return "the address mode clamp_to_border on wgpu"
    return ""

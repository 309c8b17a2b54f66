"""Turn a module and its inputs into a job for a device, and the device's outputs into a result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spirvane.devices.job import FORMATS, Buffer, Job, Outputs, Resource, Sampler, Shader, Slot, Texture
from spirvane.devices.passthrough import vertex_shader
from spirvane.errors import Unsupported
from spirvane.interpreter.runner import Runner
from spirvane.reflection.model import Descriptor
from spirvane.workload.builtins import PROVIDED
from spirvane.workload.images import GivenImage, channel_format, levels_of
from spirvane.workload.inputs import Inputs
from spirvane.workload.packing import port_types
from spirvane.workload.results import RunResult
from spirvane.workload.slots import as_bytes, describe

_ADDRESS_MODES = {"clamp_to_edge": "clamp-to-edge", "repeat": "repeat", "mirrored_repeat": "mirror-repeat"}
_STORAGE_ACCESS = {"read": "read-only", "write": "write-only"}
_MOST_SETS, _MOST_BINDINGS = 32, 1 << 20  # Drivers size their tables by the largest number.


def _refusal(feature: str, place: str = "") -> Unsupported:
    return Unsupported(f"running on a device with {feature}", place, "the interpreter can run it")


class DeviceRun:
    """`api` is "vulkan" or "webgpu". With `translate`, which is `to_wgsl`, the job has WGSL in place of SPIR-V.

    Raises Unsupported for what a job cannot describe. The device chooses its own subgroup size.
    """

    def __init__(self, binary: bytes, inputs: Inputs, api: str, translate: Callable[..., Any] | None = None) -> None:
        runner = Runner(binary, inputs)
        self._entry = entry = runner.entry
        self._inputs = inputs = runner.complete(inputs)
        self._textures: dict[Slot, GivenImage] = {}
        self._sources: dict[Slot, Slot] = {}  # For each slot of the job that gives a result, that of the inputs.
        if entry.stage == "vertex":
            raise _refusal("a vertex shader")
        for variable in entry.inputs:
            if variable.location is None and (
                variable.builtin not in PROVIDED or variable.builtin in inputs.stage_inputs
            ):
                raise _refusal("a built-in input that is given a value", variable.builtin or "")
        if runner.uses_addresses:
            raise _refusal("device addresses")
        if runner.compares_depths:
            raise _refusal("depth comparisons")
        constants: dict[int, Any] = {
            each.spec_id: np.array(inputs.spec_constants[each.spec_id]).astype(
                bool if each.type.kind == "bool" else each.type.dtype()
            )[()]
            for each in entry.spec_constants
            if each.spec_id in inputs.spec_constants
        }
        shaders = {entry.stage: Shader(binary, entry.name, constants)}
        if entry.stage == "fragment":
            vertex = vertex_shader(entry.name, runner.declared_inputs, inputs.stage_inputs, api == "webgpu")
            shaders["vertex"] = Shader(vertex, entry.name)
        pushed = as_bytes(inputs.push_constants, "push_constants") if entry.push_constants else b""
        pushed += bytes(-len(pushed) % 4)
        job = Job(shaders, {}, pushed, inputs.workgroups, inputs.size, targets=self._targets())
        self.job = self._translated(job, translate) if translate else replace(job, resources=self._resources())
        for slot in self.job.resources:
            if slot[0] >= _MOST_SETS or slot[1] >= _MOST_BINDINGS:
                raise _refusal("a set or binding this large", f"set {slot[0]}, binding {slot[1]}")

    def _targets(self) -> dict[int, str]:
        targets = {}
        for port, (scalar, _) in port_types([each for each in self._entry.outputs if not each.builtin]).items():
            if not isinstance(port, int) or scalar.size > 4:
                raise _refusal("this kind of output", f"location {port}")
            targets[port] = f"{scalar.kind}32"
        return targets

    def _resources(self) -> dict[Slot, Resource]:
        resources: dict[Slot, Resource] = {}
        # Where variables share a buffer, one that writes decides its kind.
        for descriptor in sorted(self._entry.descriptors, key=lambda each: "write" in each.access):
            slot = (descriptor.set, descriptor.binding or 0)
            if descriptor.count != 1:
                raise _refusal("an array of descriptors", describe(descriptor))
            resource = self._resource(descriptor, slot) if descriptor.kind != "sampler" else self._sampler(slot)
            if type(resources.get(slot, resource)) is not type(resource):
                raise _refusal("two kinds of resource at one binding", describe(descriptor))
            if isinstance(resource, Texture) and descriptor.has_sampler:
                resource = replace(resource, sampler=self._sampler(slot))
            resources[slot], self._sources[slot] = resource, slot
        return resources

    def _translated(self, job: Job, translate: Callable[..., Any]) -> Job:
        entry = self._entry
        first, *second = (
            job.shaders[stage].code for stage in ("vertex", "fragment", "compute") if stage in job.shaders
        )
        which = {"fragment": second[0]} if second else {"stage": entry.stage}
        constants = {spec_id: value.item() for spec_id, value in job.shaders[entry.stage].constants.items()}
        output = translate(first, entry_point=entry.name, spec=constants, dialect="naga", **which)
        resources: dict[Slot, Resource] = {}
        for binding in output.bindings:
            slot, details = (binding["group"], binding["binding"]), binding["entry"]
            source: Any = (binding["set"], binding["source_binding"] or 0)
            source = (*source, binding["element"]) if binding["element"] else source
            if binding["kind"] == "push-constants":
                resources[slot] = Buffer(job.push_constants, details["buffer"]["type"])
            elif binding["kind"] == "depth-texture":
                raise _refusal("a depth texture", binding["name"])
            elif binding["kind"] == "sampler":
                resources[slot] = self._sampler(source)
            else:
                resources[slot], self._sources[slot] = self._bound_resource(source, details), source
        shaders = {each.stage: Shader(output.source, each.wgsl_name) for each in output.entry_points}
        return replace(job, shaders=shaders, resources=resources, push_constants=b"")

    def _bound_resource(self, source: Slot, details: dict[str, Any]) -> Resource:
        """As the translation declares it."""
        for descriptor in self._entry.descriptors:
            if descriptor.slot() == source[:2] and (descriptor.is_buffer if "buffer" in details else descriptor.image):
                if source not in (self._inputs.buffers if descriptor.is_buffer else self._inputs.images):
                    break
                resource = self._resource(descriptor, source)
                if isinstance(resource, Buffer):
                    return replace(resource, kind=details["buffer"]["type"])
                return replace(resource, storage_access=details.get("storageTexture", {}).get("access", ""))
        raise _refusal("an array of descriptors that is not given in full", str(source))

    def _resource(self, descriptor: Descriptor, slot: Slot) -> Buffer | Texture:
        name, image = describe(descriptor), descriptor.image
        if image is None:
            data = as_bytes(self._inputs.buffers[slot], name)
            if not data:
                raise _refusal("an empty buffer", name)
            if descriptor.kind == "uniform_buffer":
                return Buffer(data + bytes(-len(data) % 16), "uniform")  # Drivers check bounds in whole vectors.
            return Buffer(data, "storage" if "write" in descriptor.access else "read-only-storage")
        texture = self._textures[slot] = GivenImage(name, image, self._inputs.images[slot])
        is_plain = image.dimension == "2D" and not image.is_multisampled and not image.is_depth
        if (
            not is_plain
            or len(texture.levels) > 1
            or image.texel.size != 4
            or image.format not in (*FORMATS, "Unknown")
        ):
            raise _refusal("an image that is not one level of 2D colours in a common format", name)
        level = texture.levels[0] if image.is_arrayed else texture.levels[0][None]
        texels = np.full((*level.shape[:-1], 4), (0, 0, 0, 1), level.dtype)
        texels[..., : level.shape[-1]] = level
        access = _STORAGE_ACCESS.get(descriptor.access, "read-write") if descriptor.kind == "storage_image" else ""
        return Texture(texels, image.is_arrayed, None, access, image.format)

    def _sampler(self, slot: Slot) -> Sampler:
        given, texture = self._inputs.sampler(slot), self._textures.get(slot)
        if given.address not in _ADDRESS_MODES:
            raise _refusal(f"the address mode {given.address}")
        return Sampler(
            given.filter if texture is None or texture.is_float else "nearest", _ADDRESS_MODES[given.address]
        )

    def result(self, outputs: Outputs) -> RunResult:
        """In the shapes and types that the interpreter would give."""
        inputs, result = self._inputs, RunResult(entry=self._entry, inputs=self._inputs)
        result.buffers = {slot: as_bytes(data, "a buffer") for slot, data in inputs.buffers.items()}
        result.images = {slot: np.ma.array(levels_of(image)[0]) for slot, image in inputs.images.items()}
        for slot, source in self._sources.items():
            resource = self.job.resources[slot]
            if isinstance(resource, Buffer) and resource.kind == "storage":
                result.buffers[source] = outputs.buffers[slot]
            elif slot in outputs.images:
                level = self._textures[source].levels[0]
                count = min(level.shape[-1], len(channel_format(self._textures[source].image)[1]))
                level[..., :count] = outputs.images[slot].reshape(*level.shape[:-1], 4)[..., :count]
                result.images[source] = self._textures[source].as_given()
        for slot, given in inputs.buffers.items():
            if isinstance(given, np.ndarray | np.generic):
                result.buffers[slot] = np.ndarray(given.shape, given.dtype, bytearray(result.buffers[slot]))
        for port, (scalar, count) in port_types(self._entry.outputs).items():
            if isinstance(port, int):
                colors = outputs.colors[port].astype(scalar.dtype())
                result.outputs[port] = np.ma.MaskedArray(colors, np.resize(np.arange(4) >= count, colors.shape))
        return result

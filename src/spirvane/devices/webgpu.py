"""Run a job on wgpu, which reads both WGSL and SPIR-V with naga."""

from __future__ import annotations

from typing import Any

import wgpu

from spirvane.devices.job import (
    Array,
    Buffer,
    DeviceError,
    DeviceMissing,
    Job,
    Outputs,
    Resource,
    Sampler,
    Shader,
    Texture,
    widest_format,
)

_FEATURES = {
    "shader-f16", "subgroups", "subgroup", "float32-filterable", "clip-distances", "dual-source-blending",
    "texture-adapter-specific-format-features",
}  # fmt: skip
_SAMPLE_TYPES = {"f": "float", "i": "sint", "u": "uint"}


class WebGpuDevice:
    def __init__(self, wanted: str = "") -> None:
        """The first adapter whose name contains `wanted`."""
        adapters = [each for each in wgpu.gpu.enumerate_adapters_sync() if wanted.lower() in each.summary.lower()]
        if not adapters:
            raise DeviceMissing(f"wgpu finds no adapter{f' called {wanted!r}' if wanted else ''}; install a driver")
        self.name = f"wgpu {wgpu.__version__}, {adapters[0].summary}"
        self._device = adapters[0].request_device_sync(required_features=sorted(_FEATURES & adapters[0].features))

    def compile(self, code: bytes | str) -> Any:
        try:
            return self._device.create_shader_module(code=code)
        except wgpu.GPUError as error:
            raise DeviceError(str(error).strip()) from None

    def run(self, job: Job) -> Outputs:
        if job.push_constants:
            raise DeviceError("WebGPU has no push constants")
        try:
            return self._run(job)
        except wgpu.GPUError as error:
            raise DeviceError(str(error).strip()) from None

    def _run(self, job: Job) -> Outputs:
        device = self._device
        objects = {slot: self._create(resource) for slot, resource in job.resources.items()}
        layouts, groups = [], []
        for index, group in enumerate(job.groups()):
            entries = [_layout_entry(binding, resource, job) for binding, resource in group.items()]
            layouts.append(device.create_bind_group_layout(entries=entries))
            entries = [{"binding": at, "resource": _bindable(group[at], objects[index, at])} for at in group]
            groups.append(device.create_bind_group(layout=layouts[-1], entries=entries))
        layout = device.create_pipeline_layout(bind_group_layouts=layouts)

        encoder = device.create_command_encoder()
        outputs = Outputs()
        if "compute" in job.shaders:
            pipeline = device.create_compute_pipeline(layout=layout, compute=self._stage(job.shaders["compute"]))
            commands = _bound(encoder.begin_compute_pass(), pipeline, groups)
            commands.dispatch_workgroups(*job.workgroups)
            commands.end()
            device.queue.submit([encoder.finish()])
        else:
            outputs.colors = self._draw(job, encoder, layout, groups)
        for slot, resource in job.resources.items():
            if isinstance(resource, Buffer):
                outputs.buffers[slot] = bytes(device.queue.read_buffer(objects[slot]))[: len(resource.data)]
            elif isinstance(resource, Texture) and resource.storage_access:
                outputs.images[slot] = self._read(resource, objects[slot])
        return outputs

    def _draw(self, job: Job, encoder: Any, layout: Any, groups: list[Any]) -> dict[int, Array]:
        blanks = job.blank_targets()
        targets = {at: self._texture(blank, "RENDER_ATTACHMENT") for at, blank in blanks.items()}
        if sorted(targets) != list(range(len(targets))):
            raise DeviceError("wgpu needs fragment outputs at locations that count up from 0")
        streams = [
            {
                "array_stride": 16,
                "attributes": [
                    {"format": f"{_SAMPLE_TYPES[values.dtype.kind]}32x4", "offset": 0, "shader_location": at}
                ],
            }
            for at, values in job.attributes.items()
        ]
        formats = [{"format": blank.format.webgpu} for blank in blanks.values()]
        pipeline = self._device.create_render_pipeline(
            layout=layout,
            vertex={**self._stage(job.shaders["vertex"]), "buffers": streams},
            fragment={**self._stage(job.shaders["fragment"]), "targets": formats},
        )
        attachments = [
            {"view": each.create_view(), "load_op": "load", "store_op": "store"} for each in targets.values()
        ]
        commands = _bound(encoder.begin_render_pass(color_attachments=attachments), pipeline, groups)
        for index, values in enumerate(job.attributes.values()):
            commands.set_vertex_buffer(index, self._create(Buffer(widest_format(values).encode(values)), "VERTEX"))
        commands.draw(job.vertex_count)
        commands.end()
        self._device.queue.submit([encoder.finish()])
        return {at: self._read(blanks[at], target)[0] for at, target in targets.items()}

    def _stage(self, shader: Shader) -> dict[str, Any]:
        constants = {str(spec_id): float(value.item()) for spec_id, value in shader.constants.items()}
        return {"module": self.compile(shader.code), "entry_point": shader.entry_point, "constants": constants}

    def _create(self, resource: Resource, usage: str = "STORAGE|UNIFORM|COPY_SRC") -> Any:
        if isinstance(resource, Buffer):
            padding = bytes(-len(resource.data) % (16 if resource.kind == "uniform" else 4))
            return self._device.create_buffer_with_data(data=resource.data + padding, usage=usage)
        if isinstance(resource, Sampler):
            modes = {f"address_mode_{axis}": resource.address_mode for axis in "uvw"}
            return self._device.create_sampler(mag_filter=resource.filter, min_filter=resource.filter, **modes)
        if resource.sampler is not None:
            raise DeviceError("WebGPU has no combined image samplers")
        return self._texture(resource, "STORAGE_BINDING" if resource.storage_access else "TEXTURE_BINDING")

    def _texture(self, texture: Texture, usage: str) -> Any:
        created = self._device.create_texture(
            size=texture.extent, format=texture.format.webgpu, usage=f"{usage}|COPY_SRC|COPY_DST"
        )
        data = texture.format.encode(texture.texels)
        self._device.queue.write_texture({"texture": created}, data, _rows(texture), texture.extent)
        return created

    def _read(self, texture: Texture, created: Any) -> Array:
        data = self._device.queue.read_texture({"texture": created}, _rows(texture), texture.extent)
        return texture.format.decode(bytes(data), texture.texels)


def _rows(texture: Texture) -> dict[str, int]:
    row = texture.format.encode(texture.texels[0, 0])
    return {"offset": 0, "bytes_per_row": len(row), "rows_per_image": texture.extent[1]}


def _bound(commands: Any, pipeline: Any, groups: list[Any]) -> Any:
    commands.set_pipeline(pipeline)
    for index, group in enumerate(groups):
        commands.set_bind_group(index, group)
    return commands


def _dimension(texture: Texture) -> str:
    return "2d-array" if texture.is_arrayed else "2d"


def _bindable(resource: Resource, created: Any) -> Any:
    if isinstance(resource, Texture):
        return created.create_view(dimension=_dimension(resource))
    return {"buffer": created, "size": created.size} if isinstance(resource, Buffer) else created


def _layout_entry(binding: int, resource: Resource, job: Job) -> dict[str, Any]:
    details: dict[str, Any]
    is_writable = False
    if isinstance(resource, Buffer):
        details, is_writable = {"buffer": {"type": resource.kind}}, resource.kind == "storage"
    elif isinstance(resource, Sampler):
        details = {"sampler": {"type": "filtering"}}
    elif resource.storage_access:
        access = {"access": resource.storage_access, "format": resource.format.webgpu}
        details, is_writable = {"storage_texture": {**access, "view_dimension": _dimension(resource)}}, True
    else:
        sample_type = _SAMPLE_TYPES[resource.texels.dtype.kind]
        details = {"texture": {"sample_type": sample_type, "view_dimension": _dimension(resource)}}
    stages = [stage.upper() for stage in job.shaders if not (is_writable and stage == "vertex")]
    return {"binding": binding, "visibility": "|".join(stages), **details}

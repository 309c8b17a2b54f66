"""Run a job on wgpu, which reads both WGSL and SPIR-V with naga."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, cast

import wgpu

from spirvane.devices.description import DeviceInfo, distinct, pick
from spirvane.devices.job import (
    DEPTH_FORMAT,
    KEPT_PIPELINES,
    VERTEX_STORES,
    Array,
    Buffer,
    DeviceError,
    Job,
    Outputs,
    Resource,
    Sampler,
    Shader,
    Slot,
    Texture,
    extent_of,
    lacking,
    widest_format,
)
from spirvane.devices.limits import check_limits

_FEATURES = {
    "shader-f16", "subgroups", "subgroup", "float32-filterable", "clip-distances", "dual-source-blending",
    "primitive-index", "immediates", "texture-adapter-specific-format-features", "texture-format16bit-norm",
    VERTEX_STORES,
}  # fmt: skip
_FILTERS = "float32-filterable"
# wgpu cannot be asked what it allows of a format, or of an old backend. These are its ways of saying no, and ours.
_LACKS = {
    r"(?:Features|Downlevel flags) .*?\b([A-Z][A-Z0-9_]{4,})\b.* are required but not": r"\1",
    r"usages \w+\((.*?)\) are not allowed on a texture of type (\w+)": r"\1 in \2",
    r"unsupported (capability|extension set|extension) (\S+)": r"\1 \2",
    r"Capability Capabilities\((.*?)\) is (?:required|not supported)": r"\1",
}
_SAMPLE_TYPES = {"f": "float", "i": "sint", "u": "uint"}
_DEPTH_STATE = {"format": DEPTH_FORMAT.webgpu, "depth_write_enabled": True, "depth_compare": "always"}
_UNUSED_TARGET = "r8unorm"
_COPY_DEPTHS = """
@group(0) @binding(0) var depths: texture_2d<f32>;
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i / 2) * 4 - 1, f32(i % 2) * 4 - 1, 0, 1);
}
@fragment fn copy(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {
    return textureLoad(depths, vec2u(at.xy), 0).x;
}"""


@cache
def _adapters() -> list[tuple[DeviceInfo, Any]]:
    adapters = wgpu.gpu.enumerate_adapters_sync()
    names = distinct(f"{each.info['device']} via {each.info['backend_type']}" for each in adapters)
    return [(_described(name, adapter), adapter) for name, adapter in zip(names, adapters, strict=True)]


def _described(name: str, adapter: Any) -> DeviceInfo:
    """wgpu does not say how large subgroups are, and WGSL has no way to ask for a behaviour of floats."""
    info, version = adapter.info, wgpu.__version__
    kind = info["adapter_type"].lower().removesuffix("gpu").replace("unknown", "other")
    driver = " ".join(filter(None, (info["vendor"], info["description"], f"under wgpu {version}")))
    return DeviceInfo("webgpu", name, kind, version, driver, (), {}, (*sorted(adapter.features),), {**adapter.limits})


def list_devices() -> list[DeviceInfo]:
    return [info for info, _ in _adapters()]


class WebGpuDevice:
    def __init__(self, wanted: str = "") -> None:
        self.info, adapter = _adapters()[pick([info.name for info in list_devices()], wanted, "adapter for wgpu")]
        self._device = adapter.request_device_sync(required_features=sorted(_FEATURES & adapter.features))
        self._pipelines: dict[object, Any] = {}  # The newest is last.

    def compile(self, code: bytes | str) -> Any:
        try:
            return self._device.create_shader_module(code=code)
        except wgpu.GPUError as error:
            raise DeviceError(str(error).strip()) from None

    def run(self, job: Job) -> Outputs:
        offered = self._device.features | ({"subgroups"} if "subgroup" in self._device.features else set())
        if missing := sorted(job.features & _FEATURES - offered):
            raise lacking(", and no ".join(missing), self.info.name, "needed by the shader")
        check_limits(job, replace(self.info, limits=self._device.limits))
        job = replace(job, layout={slot: job.layout.get(slot) or _layout_entry(slot, job) for slot in job.resources})
        try:
            return self._run(job if _FILTERS in offered else self._without_wide_filters(job))
        except (wgpu.GPUError, DeviceError) as error:
            for pattern, what in _LACKS.items():
                if lack := re.search(pattern, str(error)):
                    raise lacking(lack.expand(what), self.info.name, "wgpu needs it for this run") from None
            raise DeviceError(str(error).strip()) from None

    def _without_wide_filters(self, job: Job) -> Job:
        """Textures of floats go in 16 bits if a sampler may blend them, and are otherwise bound as unfilterable."""
        filtered = job.filtered()
        layout = dict(job.layout)
        for slot, entry in job.layout.items():
            if slot not in filtered and entry.get("texture", {}).get("sampleType") == "float":
                layout[slot] = {**entry, "texture": {**entry["texture"], "sampleType": "unfilterable-float"}}
            elif not filtered and entry.get("sampler", {}).get("type") == "filtering":
                is_blending = cast(Sampler, job.resources[slot]).blends
                layout[slot] = entry if is_blending else {**entry, "sampler": {"type": "non-filtering"}}
        filterable = [slot for slot in filtered if layout[slot]["texture"]["sampleType"] == "float"]
        return replace(job.with_halves(filterable, _FILTERS, self.info.name), layout=layout)

    def _run(self, job: Job) -> Outputs:
        device = self._device
        objects = {slot: self._create(resource) for slot, resource in job.resources.items()}
        layouts, groups = [], []
        for group in job.groups():
            entries = [_snake_case(job.layout[slot]) for slot in group]
            layouts.append(device.create_bind_group_layout(entries=entries))
            entries = [
                {"binding": slot[1], "resource": _bindable(job.resources[slot], objects[slot])} for slot in group
            ]
            groups.append(device.create_bind_group(layout=layouts[-1], entries=entries))
        layout = device.create_pipeline_layout(bind_group_layouts=layouts, immediate_size=len(job.push_constants))

        encoder = device.create_command_encoder()
        outputs = Outputs()
        if "compute" in job.shaders:
            pipeline = self._compute_pipeline(job, layout)
            commands = _bound(encoder.begin_compute_pass(), pipeline, groups, job.push_constants)
            commands.dispatch_workgroups(*job.workgroups)
            commands.end()
            device.queue.submit([encoder.finish()])
        else:
            outputs = self._draw(job, encoder, layout, groups)
        for slot, resource in job.resources.items():
            if isinstance(resource, Buffer):
                outputs.buffers[slot] = bytes(device.queue.read_buffer(objects[slot]))[: len(resource.data)]
            elif isinstance(resource, Texture) and resource.storage_access:
                outputs.images[slot] = self._read(resource, objects[slot])
        return outputs

    def _compute_pipeline(self, job: Job, layout: Any) -> Any:
        key, kept = job.pipeline_key(), self._pipelines
        pipeline = kept[key] = kept.pop(key, None) or self._device.create_compute_pipeline(
            layout=layout, compute=self._stage(job.shaders["compute"])
        )
        if len(kept) > KEPT_PIPELINES:
            del kept[next(iter(kept))]
        return pipeline

    def _draw(self, job: Job, encoder: Any, layout: Any, groups: list[Any]) -> Outputs:
        """There is always a depth attachment, since a pass needs some attachment. Gaps get targets that stay blank."""
        blanks, size, is_drawn = job.blank_targets(), (*job.size, 1), "fragment" in job.shaders
        formats = [
            {"format": blanks[at].format.webgpu} if at in blanks else {"format": _UNUSED_TARGET, "write_mask": 0}
            for at in range(1 + max(blanks, default=-1))
        ]
        *targets, depths = [
            self._device.create_texture(size=size, format=each["format"], usage="RENDER_ATTACHMENT|COPY_SRC")
            for each in (*formats, _DEPTH_STATE)
        ]
        streams = [
            {
                "array_stride": 16,
                "attributes": [
                    {"format": f"{_SAMPLE_TYPES[values.dtype.kind]}32x4", "offset": 0, "shader_location": at}
                ],
            }
            for at, values in job.attributes.items()
        ]
        pipeline = self._device.create_render_pipeline(
            layout=layout,
            vertex={**self._stage(job.shaders["vertex"]), "buffers": streams},
            fragment={**self._stage(job.shaders["fragment"]), "targets": formats} if is_drawn else None,
            primitive={"topology": "triangle-list" if is_drawn else "point-list"},
            depth_stencil=_DEPTH_STATE,
        )
        commands = _bound(_begin(encoder, targets, depths.create_view()), pipeline, groups, job.push_constants)
        for index, values in enumerate(job.attributes.values()):
            commands.set_vertex_buffer(index, self._create(Buffer(widest_format(values).encode(values)), "VERTEX"))
        commands.draw(job.vertex_count)
        commands.end()
        self._device.queue.submit([encoder.finish()])
        colors = {at: self._read(blank, targets[at])[0] for at, blank in blanks.items()}
        written = self._read(job.blank_depths(), depths)[0, ..., :1] if job.gives_depth else None
        return Outputs(colors=colors, depths=written)

    def _stage(self, shader: Shader) -> dict[str, Any]:
        constants = {str(spec_id): float(value.item()) for spec_id, value in shader.constants.items()}
        return {"module": self.compile(shader.code), "entry_point": shader.entry_point, "constants": constants}

    def _create(self, resource: Resource, usage: str = "STORAGE|UNIFORM|COPY_SRC") -> Any:
        if isinstance(resource, Buffer):
            padding = bytes(-len(resource.data) % (16 if resource.kind == "uniform" else 4))
            return self._device.create_buffer_with_data(data=resource.data + padding, usage=usage)
        if isinstance(resource, Sampler):
            fields = {f"address_mode_{axis}": resource.address_mode for axis in "uvw"}
            fields |= {"mag_filter": resource.filter, "min_filter": resource.filter, "mipmap_filter": resource.mipmap}
            return self._device.create_sampler(compare=resource.compare or None, **fields)
        return self._texture(resource, "STORAGE_BINDING" if resource.storage_access else "TEXTURE_BINDING")

    def _texture(self, texture: Texture, usage: str) -> Any:
        is_depth = texture.format == DEPTH_FORMAT
        created = self._device.create_texture(
            size=extent_of(texture.texels),
            dimension=texture.dimension,
            mip_level_count=len(texture.levels),
            format=texture.format.webgpu,
            usage=f"{usage}|COPY_SRC|{'RENDER_ATTACHMENT' if is_depth else 'COPY_DST'}",
        )
        for number, level in enumerate(texture.levels):
            if is_depth:
                self._draw_depths(created, number, level)
            else:
                place, data = {"texture": created, "mip_level": number}, texture.format.encode(level)
                self._device.queue.write_texture(place, data, _rows(texture, level), extent_of(level))
        return created

    def _draw_depths(self, created: Any, number: int, level: Array) -> None:
        """WebGPU copies into no depth format that would keep a float's bits."""
        device, pipeline = self._device, self._depth_copier
        encoder = device.create_command_encoder()
        for layer, texels in enumerate(level):
            source = self._texture(Texture(texels[None]), "TEXTURE_BINDING").create_view()
            entries = [{"binding": 0, "resource": source}]
            group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
            view = created.create_view(
                dimension="2d", base_mip_level=number, mip_level_count=1, base_array_layer=layer, array_layer_count=1
            )
            commands = _bound(_begin(encoder, [], view), pipeline, [group], b"")
            commands.draw(3)
            commands.end()
        device.queue.submit([encoder.finish()])

    @cached_property
    def _depth_copier(self) -> Any:
        module = self.compile(_COPY_DEPTHS)
        return self._device.create_render_pipeline(
            layout="auto",
            vertex={"module": module, "entry_point": "cover"},
            fragment={"module": module, "entry_point": "copy", "targets": []},
            depth_stencil=_DEPTH_STATE,
        )

    def _read(self, texture: Texture, created: Any) -> Array:
        """The first level."""
        texels = texture.texels
        data = self._device.queue.read_texture({"texture": created}, _rows(texture, texels), extent_of(texels))
        return texture.format.decode(bytes(data), texels)


def _rows(texture: Texture, level: Array) -> dict[str, int]:
    return {"offset": 0, "bytes_per_row": len(texture.format.encode(level[0, 0])), "rows_per_image": level.shape[1]}


def _begin(encoder: Any, targets: list[Any], depths: Any) -> Any:
    """Every attachment starts as zeros."""
    return encoder.begin_render_pass(
        color_attachments=[{"view": each.create_view(), "load_op": "clear", "store_op": "store"} for each in targets],
        depth_stencil_attachment={
            "view": depths,
            "depth_clear_value": 0,
            "depth_load_op": "clear",
            "depth_store_op": "store",
        },
    )


def _bound(commands: Any, pipeline: Any, groups: list[Any], immediates: bytes) -> Any:
    commands.set_pipeline(pipeline)
    for index, group in enumerate(groups):
        commands.set_bind_group(index, group)
    if immediates:
        commands.set_immediates(0, immediates, 0, len(immediates))
    return commands


def _bindable(resource: Resource, created: Any) -> Any:
    if isinstance(resource, Texture):
        return created.create_view(dimension=resource.view)
    return {"buffer": created, "size": created.size} if isinstance(resource, Buffer) else created


def _snake_case(entry: Mapping[str, Any]) -> dict[str, Any]:
    """wgpu spells WebGPU's keys as Python does."""
    return {
        re.sub("(?=[A-Z])", "_", key).lower(): _snake_case(value) if isinstance(value, Mapping) else value
        for key, value in entry.items()
    }


def _layout_entry(slot: Slot, job: Job) -> dict[str, Any]:
    """For a shader that came without one."""
    details: dict[str, Any]
    resource, is_writable = job.resources[slot], False
    if isinstance(resource, Buffer):
        details, is_writable = {"buffer": {"type": resource.kind}}, resource.kind == "storage"
    elif isinstance(resource, Sampler):
        details = {"sampler": {"type": "comparison" if resource.compare else "filtering"}}
    elif resource.storage_access:
        access = {"access": resource.storage_access, "format": resource.format.webgpu}
        details, is_writable = {"storageTexture": {**access, "viewDimension": resource.view}}, True
    else:
        sample_type = "depth" if resource.format == DEPTH_FORMAT else _SAMPLE_TYPES[resource.texels.dtype.kind]
        details = {"texture": {"sampleType": sample_type, "viewDimension": resource.view}}
    is_hidden = is_writable and VERTEX_STORES not in job.features
    stages = [stage.upper() for stage in job.shaders if not (is_hidden and stage == "vertex")]
    return {"binding": slot[1], "visibility": "|".join(stages), **details}

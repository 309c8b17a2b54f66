"""Run a job on a Vulkan driver, once it is sure that the device has all that the job needs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import vulkan as vk

from spirvane.devices.description import DeviceInfo, pick
from spirvane.devices.job import (
    KEPT_PIPELINES,
    Buffer,
    DeviceError,
    Job,
    Outputs,
    Sampler,
    Slot,
    Texture,
    lacking,
    widest_format,
)
from spirvane.devices.limits import array_lengths, check_limits
from spirvane.devices.needs import choose, needs_of
from spirvane.devices.vulkan_objects import LAYOUT, Context, HostBuffer, Image, Objects, TexelBuffer
from spirvane.devices.vulkan_physical import Handle, physical_devices
from spirvane.workload.slots import describe_slot

_KEPT_CONTEXTS = 4  # A driver takes long to make one, and allows few.
_IMAGE_USES = ("SAMPLED_IMAGE", "STORAGE_IMAGE")


def list_devices() -> list[DeviceInfo]:
    return [physical.info for physical in physical_devices()]


class VulkanDevice:
    def __init__(self, wanted: str = "") -> None:
        found = physical_devices()
        self._physical = found[pick([each.name for each in found], wanted, "Vulkan 1.2 device")]
        self.info = self._physical.info
        self._contexts: dict[frozenset[str], Context] = {}  # The one that was used last comes last.

    def run(self, job: Job) -> Outputs:
        ways = choose(needs_of(job), self._physical.offers, self.info.name)
        check_limits(job, self.info)
        job = replace(self._in_known_formats(job), counts=array_lengths(job, self.info))
        try:
            with Objects(self._context(frozenset(ways))) as objects:
                return _Run(objects, job).finish()
        except vk.VkError as error:
            raise DeviceError(f"the driver returned {type(error).__name__}") from None

    def _context(self, ways: frozenset[str]) -> Context:
        if ways not in self._contexts and len(self._contexts) == _KEPT_CONTEXTS:
            self._contexts.pop(next(iter(self._contexts))).close()
        context = self._contexts.pop(ways) if ways in self._contexts else Context(self._physical, ways)
        self._contexts[ways] = context
        return context

    def _in_known_formats(self, job: Job) -> Job:
        """Raises Unsupported if the device cannot use a format as the job does."""
        for place, texture, use in _format_uses(job):
            if not self._supports(texture, use):
                raise lacking(f"{use} in {texture.format.vulkan}", self.info.name, f"needed for {place}")
        use = "SAMPLED_IMAGE_FILTER_LINEAR"
        unfilterable = [slot for slot, texture in job.filtered().items() if not self._supports(texture, use)]
        return job.with_halves(unfilterable, f"{use} for floats of 32 bits", self.info.name)

    def _supports(self, texture: Texture, use: str) -> bool:
        features = self._physical.format_features(texture.format.vulkan, texture.view == "buffer")
        return bool(features & getattr(vk, f"VK_FORMAT_FEATURE_{use}_BIT"))


def _format_uses(job: Job) -> Iterator[tuple[str, Texture, str]]:
    for slot, resource in job.resources.items():
        if isinstance(resource, Texture):
            uses = ("UNIFORM_TEXEL_BUFFER", "STORAGE_TEXEL_BUFFER") if resource.view == "buffer" else _IMAGE_USES
            yield describe_slot(slot), resource, uses[bool(resource.storage_access)]
    if "fragment" in job.shaders:
        yield from ((f"location {at}", blank, "COLOR_ATTACHMENT") for at, blank in job.blank_targets().items())
    if job.gives_depth:
        yield "the depths", job.blank_depths(), "DEPTH_STENCIL_ATTACHMENT"


class _Run:
    def __init__(self, objects: Objects, job: Job) -> None:
        self._objects = objects
        self._lasting = objects  # The owner of what a pipeline is made from.
        self._job = job
        self._commands = objects.begin()
        self._buffers: dict[Slot, HostBuffer] = {}
        self._storage_images: dict[Slot, Image] = {}
        self._texel_buffers: dict[Slot, TexelBuffer] = {}
        self._targets: dict[int, Image] = {}
        self._depths: list[Image] = []  # At most one.

    def finish(self) -> Outputs:
        if "compute" in self._job.shaders:
            self._dispatch()
        else:
            self._draw()
        self._objects.barrier()
        for image in [*self._storage_images.values(), *self._attachments()]:
            image.copy_out()
        self._objects.submit()
        return Outputs(
            {slot: bytes(buffer.mapped) for slot, buffer in self._buffers.items()},
            {slot: image.texels() for slot, image in (self._storage_images | self._texel_buffers).items()},
            {location: image.texels()[0] for location, image in self._targets.items()},
            self._depths[0].texels()[0, ..., :1] if self._depths else None,
        )

    def _attachments(self) -> list[Image]:
        return [*self._targets.values(), *self._depths]

    def _dispatch(self) -> None:
        key, pipelines = self._job.pipeline_key(), self._objects.context.pipelines
        if key in pipelines:
            self._bind_resources(vk.VK_PIPELINE_BIND_POINT_COMPUTE)
            pipelines[key] = pipelines.pop(key)
        else:
            self._lasting = Objects(self._objects.context)
            try:
                layout, stage = self._bind_resources(vk.VK_PIPELINE_BIND_POINT_COMPUTE), self._stage("compute")
                info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
                pipeline = vk.vkCreateComputePipelines(self._objects.device, None, 1, [info], None)[0]
            except vk.VkError:
                self._lasting.close()
                raise
            pipelines[key] = self._lasting.own("Pipeline", pipeline), self._lasting
        if len(pipelines) > KEPT_PIPELINES:
            pipelines.pop(next(iter(pipelines)))[1].close()
        vk.vkCmdBindPipeline(self._commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipelines[key][0])
        self._objects.barrier()
        vk.vkCmdDispatch(self._commands, *self._job.workgroups)

    def _draw(self) -> None:
        objects, job = self._objects, self._job
        layout = self._bind_resources(vk.VK_PIPELINE_BIND_POINT_GRAPHICS)
        for location, blank in job.blank_targets().items():
            self._targets[location] = Image(objects, blank, vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT)
        if job.gives_depth:
            self._depths.append(Image(objects, job.blank_depths(), vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT))
        for index, values in enumerate(job.attributes.values()):
            vk.vkCmdBindVertexBuffers(self._commands, index, 1, [HostBuffer(objects, values.tobytes()).handle], [0])
        render_pass = self._render_pass()
        views = [target.view for target in self._attachments()] or None
        frame = objects.create(
            "Framebuffer", renderPass=render_pass, pAttachments=views, width=job.size[0], height=job.size[1], layers=1
        )
        area = vk.VkRect2D(extent=vk.VkExtent2D(*job.size))
        pipeline = objects.own("Pipeline", self._graphics_pipeline(layout, render_pass, area))
        objects.barrier()
        start = vk.VkRenderPassBeginInfo(renderPass=render_pass, framebuffer=frame, renderArea=area)
        vk.vkCmdBeginRenderPass(self._commands, start, vk.VK_SUBPASS_CONTENTS_INLINE)
        vk.vkCmdBindPipeline(self._commands, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline)
        vk.vkCmdDraw(self._commands, job.vertex_count, 1, 0, 0)
        vk.vkCmdEndRenderPass(self._commands)

    def _render_pass(self) -> Handle:
        """The fields left at zero load and store each target."""
        attachments = [
            vk.VkAttachmentDescription(format=target.format, samples=1, initialLayout=LAYOUT, finalLayout=LAYOUT)
            for target in self._attachments()
        ]
        indices = {location: index for index, location in enumerate(self._targets)}
        references = [
            vk.VkAttachmentReference(indices.get(location, 0xFFFFFFFF), LAYOUT) for location in self._locations()
        ]
        depths = vk.VkAttachmentReference(len(indices), LAYOUT) if self._depths else None
        subpasses = [vk.VkSubpassDescription(pColorAttachments=references or None, pDepthStencilAttachment=depths)]
        return self._objects.create("RenderPass", pAttachments=attachments or None, pSubpasses=subpasses)

    def _locations(self) -> range:
        return range(1 + max(self._targets, default=-1))

    def _graphics_pipeline(self, layout: Handle, render_pass: Handle, area: Handle) -> Handle:
        job = self._job
        streams = [vk.VkVertexInputBindingDescription(binding=index, stride=16) for index in range(len(job.attributes))]
        attributes = [
            vk.VkVertexInputAttributeDescription(location, index, getattr(vk, widest_format(values).vulkan), 0)
            for index, (location, values) in enumerate(job.attributes.items())
        ]
        viewport = vk.VkViewport(width=job.size[0], height=job.size[1], maxDepth=1.0)
        blending = [vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0xF) for _ in self._locations()]
        stages, is_drawn = [self._stage(stage) for stage in job.shaders], "fragment" in job.shaders
        info = vk.VkGraphicsPipelineCreateInfo(
            pStages=stages,
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
                pVertexBindingDescriptions=streams or None, pVertexAttributeDescriptions=attributes or None
            ),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST if is_drawn else vk.VK_PRIMITIVE_TOPOLOGY_POINT_LIST
            ),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(pViewports=[viewport], pScissors=[area]),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
                depthClampEnable=job.gives_depth and not job.clips_depth,
                rasterizerDiscardEnable=not is_drawn,
                lineWidth=1.0,
            ),
            pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
                depthTestEnable=True, depthWriteEnable=True, depthCompareOp=vk.VK_COMPARE_OP_ALWAYS
            ),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(pAttachments=blending or None),
            layout=layout,
            renderPass=render_pass,
        )
        return vk.vkCreateGraphicsPipelines(self._objects.device, None, 1, [info], None)[0]

    def _stage(self, stage: str) -> Handle:
        shader = self._job.shaders[stage]
        entries, data = [], b""
        for spec_id, value in shader.constants.items():
            encoded = (np.uint32(value.item()) if isinstance(value, np.bool_) else value).tobytes()
            entries.append(vk.VkSpecializationMapEntry(spec_id, len(data), len(encoded)))
            data += encoded
        specialization = vk.VkSpecializationInfo(
            pMapEntries=entries or None, dataSize=len(data), pData=vk.ffi.from_buffer(data)
        )
        return vk.VkPipelineShaderStageCreateInfo(
            stage=getattr(vk, f"VK_SHADER_STAGE_{stage.upper()}_BIT"),
            module=self._lasting.create("ShaderModule", codeSize=len(shader.code), pCode=shader.code),
            pName=shader.entry_point,
            pSpecializationInfo=specialization,
        )

    def _bind_resources(self, bind_point: int) -> Handle:
        """Returns the pipeline layout."""
        pushed = self._job.push_constants
        sets = [self._descriptor_set(group) for group in self._job.groups()]
        ranges = [vk.VkPushConstantRange(vk.VK_SHADER_STAGE_ALL, 0, len(pushed))] if pushed else None
        layouts = [set_layout for set_layout, _ in sets] or None
        layout = self._lasting.create("PipelineLayout", pSetLayouts=layouts, pPushConstantRanges=ranges)
        for index, (_, handle) in enumerate(sets):
            vk.vkCmdBindDescriptorSets(self._commands, bind_point, layout, index, 1, [handle], 0, None)
        if pushed:
            vk.vkCmdPushConstants(
                self._commands, layout, vk.VK_SHADER_STAGE_ALL, 0, len(pushed), vk.ffi.from_buffer(pushed)
            )
        return layout

    def _descriptor_set(self, group: list[Slot]) -> tuple[Handle, Handle]:
        objects = self._objects
        described = {slot[1]: self._descriptors(slot) for slot in group}
        bindings = [
            vk.VkDescriptorSetLayoutBinding(binding, kind, len(infos), vk.VK_SHADER_STAGE_ALL)
            for binding, (kind, _, infos) in described.items()
        ]
        layout = self._lasting.create("DescriptorSetLayout", pBindings=bindings or None)
        sizes = [vk.VkDescriptorPoolSize(kind, len(infos)) for kind, _, infos in described.values()]
        pool = objects.create("DescriptorPool", maxSets=1, pPoolSizes=sizes or None)
        wanted = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[layout])
        sets = vk.vkAllocateDescriptorSets(objects.device, wanted)
        for binding, (kind, field, infos) in described.items():
            write = vk.VkWriteDescriptorSet(
                dstSet=sets[0], dstBinding=binding, descriptorCount=len(infos), descriptorType=kind, **{field: infos}
            )
            vk.vkUpdateDescriptorSets(objects.device, 1, [write], 0, None)
        return layout, sets[0]

    def _descriptors(self, slot: Slot) -> tuple[int, str, list[Handle]]:
        """The type of a binding, the field that writes it, and what to write for each element."""
        kind, field, first = self._descriptor(slot)
        later = [(*slot, index) for index in range(1, self._job.counts.get(slot, 1))]
        infos = [first]
        for each in later:
            stand_in = infos[-1] if kind == "SAMPLER" else first
            infos.append(self._descriptor(each)[2] if each in self._job.resources else stand_in)
        return getattr(vk, f"VK_DESCRIPTOR_TYPE_{kind}"), field, infos

    def _descriptor(self, slot: Slot) -> tuple[str, str, Handle]:
        objects, resource = self._objects, self._job.resources[slot]
        if isinstance(resource, Buffer):
            buffer = self._buffers[slot] = HostBuffer(objects, resource.data)
            kind = "UNIFORM_BUFFER" if resource.kind == "uniform" else "STORAGE_BUFFER"
            return kind, "pBufferInfo", vk.VkDescriptorBufferInfo(buffer.handle, 0, len(resource.data))
        if isinstance(resource, Sampler):
            return "SAMPLER", "pImageInfo", vk.VkDescriptorImageInfo(sampler=objects.sampler(resource))
        if resource.view == "buffer":
            texels = self._texel_buffers[slot] = TexelBuffer(objects, resource)
            return (
                f"{'STORAGE' if resource.storage_access else 'UNIFORM'}_TEXEL_BUFFER",
                "pTexelBufferView",
                texels.view,
            )
        if resource.storage_access:
            image = self._storage_images[slot] = Image(objects, resource, vk.VK_IMAGE_USAGE_STORAGE_BIT)
            return "STORAGE_IMAGE", "pImageInfo", vk.VkDescriptorImageInfo(None, image.view, LAYOUT)
        image = Image(objects, resource, vk.VK_IMAGE_USAGE_SAMPLED_BIT)
        sampler = objects.sampler(resource.sampler) if resource.sampler else None
        kind = "COMBINED_IMAGE_SAMPLER" if resource.sampler else "SAMPLED_IMAGE"
        return kind, "pImageInfo", vk.VkDescriptorImageInfo(sampler, image.view, LAYOUT)

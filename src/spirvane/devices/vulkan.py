"""Run a job on a Vulkan driver. The modules must be valid: a driver may end the process on others."""

from __future__ import annotations

import numpy as np
import vulkan as vk

from spirvane.devices.job import KEPT_PIPELINES, Buffer, DeviceError, Job, Outputs, Sampler, Slot, widest_format
from spirvane.devices.vulkan_objects import LAYOUT, Context, Handle, HostBuffer, Image, Objects, TexelBuffer

Pipelines = dict[object, tuple[Handle, Objects]]  # Each with what it was made from. The newest is last.


class VulkanDevice:
    def __init__(self, wanted: str = "") -> None:
        self._context = Context(wanted)
        self.name = self._context.name
        self._pipelines: Pipelines = {}

    def run(self, job: Job) -> Outputs:
        try:
            with Objects(self._context) as objects:
                return _Run(objects, job).finish(self._pipelines)
        except vk.VkError as error:
            raise DeviceError(f"the driver returned {type(error).__name__}") from None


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

    def finish(self, pipelines: Pipelines) -> Outputs:
        if "compute" in self._job.shaders:
            self._dispatch(pipelines)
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

    def _dispatch(self, pipelines: Pipelines) -> None:
        key = self._job.pipeline_key()
        if key in pipelines:
            self._bind_resources(vk.VK_PIPELINE_BIND_POINT_COMPUTE)
            pipelines[key] = pipelines.pop(key)
        else:
            self._lasting = Objects(self._objects.context)
            layout, stage = self._bind_resources(vk.VK_PIPELINE_BIND_POINT_COMPUTE), self._stage("compute")
            info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
            pipeline = vk.vkCreateComputePipelines(self._objects.device, None, 1, [info], None)[0]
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
        stages = [self._stage("vertex"), self._stage("fragment")]
        info = vk.VkGraphicsPipelineCreateInfo(
            pStages=stages,
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
                pVertexBindingDescriptions=streams or None, pVertexAttributeDescriptions=attributes or None
            ),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
            ),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(pViewports=[viewport], pScissors=[area]),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
                depthClampEnable=job.gives_depth, lineWidth=1.0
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
        infos = [self._descriptor(each)[2] if each in self._job.resources else first for each in later]
        return getattr(vk, f"VK_DESCRIPTOR_TYPE_{kind}"), field, [first, *infos]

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

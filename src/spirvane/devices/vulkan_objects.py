"""A Vulkan device, and the memory objects of one job on it."""

from __future__ import annotations

from contextlib import ExitStack

import vulkan as vk

from spirvane.devices.job import DEPTH_FORMAT, Array, Sampler, Texture, extent_of
from spirvane.devices.vulkan_physical import Handle, Physical

_HOST_MEMORY = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_BUFFER_USAGE = (
    vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)
_RESPELLED = {"mirror-repeat": "mirrored-repeat", "less-equal": "less-or-equal", "greater-equal": "greater-or-equal"}
LAYOUT = vk.VK_IMAGE_LAYOUT_GENERAL  # It suits every use, so an image changes layout only once.


class Context:
    """A logical device, with only these of the physical one's offers turned on."""

    def __init__(self, physical: Physical, ways: frozenset[str]) -> None:
        self.physical = physical
        self.device = physical.create_device(ways)
        self.queue = vk.vkGetDeviceQueue(self.device, physical.family, 0)
        self.pipelines: dict[object, tuple[Handle, Objects]] = {}  # With what each was made from. The newest is last.

    def close(self) -> None:
        for _, parts in self.pipelines.values():
            parts.close()
        vk.vkDestroyDevice(self.device, None)


def _constant(family: str, name: str) -> int:
    """Vulkan's enumerant for what WebGPU calls `name`."""
    return int(getattr(vk, f"VK_{family}_{_RESPELLED.get(name, name).upper().replace('-', '_')}"))


class Objects(ExitStack):
    """Everything made here is destroyed at the end of the `with` statement."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.device = context.device
        self._samplers: dict[Sampler, Handle] = {}  # A device has few, and an array of them may be long.

    def begin(self) -> Handle:
        pool = self.create("CommandPool", queueFamilyIndex=self.context.physical.family)
        wanted = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        self.commands = vk.vkAllocateCommandBuffers(self.device, wanted)[0]
        vk.vkBeginCommandBuffer(self.commands, vk.VkCommandBufferBeginInfo())
        return self.commands

    def submit(self) -> None:
        self.barrier()
        vk.vkEndCommandBuffer(self.commands)
        vk.vkQueueSubmit(self.context.queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[self.commands])], None)
        vk.vkQueueWaitIdle(self.context.queue)

    def barrier(self, *images: Handle) -> None:
        """All that follows, on the host too, sees all that came before."""
        accesses = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
        memory = vk.VkMemoryBarrier(srcAccessMask=accesses, dstAccessMask=accesses | vk.VK_ACCESS_HOST_READ_BIT)
        stages = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        later = stages | vk.VK_PIPELINE_STAGE_HOST_BIT
        vk.vkCmdPipelineBarrier(
            self.commands, stages, later, 0, 1, [memory], 0, None, len(images), list(images) or None
        )

    def create(self, what: str, **fields: object) -> Handle:
        """Vulkan names the functions and the structure for each kind of object alike."""
        info = getattr(vk, f"Vk{what}CreateInfo")(**fields)
        return self.own(what, getattr(vk, f"vkCreate{what}")(self.device, info, None))

    def own(self, what: str, handle: Handle) -> Handle:
        self.callback(getattr(vk, f"vkDestroy{what}"), self.device, handle, None)
        return handle

    def allocate(self, what: str, handle: Handle, properties: int) -> Handle:
        needs = getattr(vk, f"vkGet{what}MemoryRequirements")(self.device, handle)
        types = self.context.physical.memory.memoryTypes
        suitable = [
            at for at in range(32) if needs.memoryTypeBits >> at & 1 and not properties & ~types[at].propertyFlags
        ]
        wanted = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=suitable[0])
        memory = vk.vkAllocateMemory(self.device, wanted, None)
        self.callback(vk.vkFreeMemory, self.device, memory, None)
        getattr(vk, f"vkBind{what}Memory")(self.device, handle, memory, 0)
        return memory

    def sampler(self, sampler: Sampler) -> Handle:
        if sampler not in self._samplers:
            fields = {f"addressMode{axis}": _constant("SAMPLER_ADDRESS_MODE", sampler.address_mode) for axis in "UVW"}
            self._samplers[sampler] = self.create(
                "Sampler",
                magFilter=_constant("FILTER", sampler.filter),
                minFilter=_constant("FILTER", sampler.filter),
                mipmapMode=_constant("SAMPLER_MIPMAP_MODE", sampler.mipmap),
                compareEnable=bool(sampler.compare),
                compareOp=_constant("COMPARE_OP", sampler.compare or "never"),
                maxLod=vk.VK_LOD_CLAMP_NONE,
                **fields,
            )
        return self._samplers[sampler]


class HostBuffer:
    def __init__(self, objects: Objects, data: bytes) -> None:
        self.handle = objects.create("Buffer", size=len(data), usage=_BUFFER_USAGE)
        self.mapped = vk.vkMapMemory(
            objects.device, objects.allocate("Buffer", self.handle, _HOST_MEMORY), 0, len(data), 0
        )
        self.mapped[:] = data


class TexelBuffer:
    def __init__(self, objects: Objects, texture: Texture) -> None:
        self._texture = texture
        data = texture.format.encode(texture.texels)
        self._buffer = HostBuffer(objects, data)
        texel_format = getattr(vk, texture.format.vulkan)
        self.view = objects.create("BufferView", buffer=self._buffer.handle, format=texel_format, range=len(data))

    def texels(self) -> Array:
        return self._texture.format.decode(bytes(self._buffer.mapped), self._texture.texels)


class Image:
    """Making one records the commands that fill it."""

    def __init__(self, objects: Objects, texture: Texture, usage: int) -> None:
        self._objects = objects
        self._texture = texture
        self.format = getattr(vk, texture.format.vulkan)
        self._aspect = vk.VK_IMAGE_ASPECT_DEPTH_BIT if texture.format == DEPTH_FORMAT else vk.VK_IMAGE_ASPECT_COLOR_BIT
        self._copies = [
            (HostBuffer(objects, texture.format.encode(level)), self._region(number, level))
            for number, level in enumerate(texture.levels)
        ]
        first = self._copies[0][1]
        layers = first.imageSubresource.layerCount
        self._handle = objects.create(
            "Image",
            flags=vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT if texture.view.startswith("cube") else 0,
            imageType=_constant("IMAGE_TYPE", texture.dimension),
            format=self.format,
            usage=usage | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
            extent=first.imageExtent,
            mipLevels=len(self._copies),
            arrayLayers=layers,
            samples=1,
        )
        objects.allocate("Image", self._handle, 0)
        whole = vk.VkImageSubresourceRange(aspectMask=self._aspect, levelCount=len(self._copies), layerCount=layers)
        view_type = _constant("IMAGE_VIEW_TYPE", texture.view)
        self.view = objects.create(
            "ImageView", image=self._handle, viewType=view_type, format=self.format, subresourceRange=whole
        )
        written = vk.VK_ACCESS_TRANSFER_WRITE_BIT
        objects.barrier(
            vk.VkImageMemoryBarrier(dstAccessMask=written, newLayout=LAYOUT, image=self._handle, subresourceRange=whole)
        )
        for staging, region in self._copies:
            vk.vkCmdCopyBufferToImage(objects.commands, staging.handle, self._handle, LAYOUT, 1, [region])

    def _region(self, number: int, level: Array) -> Handle:
        width, height, outer = extent_of(level)
        depth, layers = (outer, 1) if self._texture.view == "3d" else (1, outer)
        part = vk.VkImageSubresourceLayers(aspectMask=self._aspect, mipLevel=number, layerCount=layers)
        return vk.VkBufferImageCopy(imageSubresource=part, imageExtent=vk.VkExtent3D(width, height, depth))

    def copy_out(self) -> None:
        staging, region = self._copies[0]
        vk.vkCmdCopyImageToBuffer(self._objects.commands, self._handle, LAYOUT, staging.handle, 1, [region])

    def texels(self) -> Array:
        """Of the first level, after `copy_out` has been submitted."""
        return self._texture.format.decode(bytes(self._copies[0][0].mapped), self._texture.texels)

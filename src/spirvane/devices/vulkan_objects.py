"""A Vulkan device, and the memory objects of one job on it."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import vulkan as vk

from spirvane.devices.job import Array, DeviceMissing, Sampler, Texture

Handle = Any
_HOST_MEMORY = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_BUFFER_USAGE = (
    vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)
_ADDRESS_MODES = {
    "repeat": vk.VK_SAMPLER_ADDRESS_MODE_REPEAT,
    "mirror-repeat": vk.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
    "clamp-to-edge": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
}
LAYOUT = vk.VK_IMAGE_LAYOUT_GENERAL  # It suits every use, so an image changes layout only once.


class Context:
    """The first Vulkan 1.2 device whose name contains `wanted`, with all its core features on."""

    def __init__(self, wanted: str) -> None:
        application = vk.VkApplicationInfo(pApplicationName="spirvane", apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        try:
            instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
            found = [(each, vk.vkGetPhysicalDeviceProperties(each)) for each in vk.vkEnumeratePhysicalDevices(instance)]
        except vk.VkError:
            found = []
        usable = [pair for pair in found if wanted.lower() in pair[1].deviceName.lower() and _minor(pair[1]) >= 2]
        if not usable:
            names = ", ".join(properties.deviceName for _, properties in found) or "none; lavapipe needs no GPU"
            raise DeviceMissing(f"no Vulkan 1.2 device{f' is called {wanted!r}' if wanted else ''} (found: {names})")
        physical, properties = usable[0]
        self.name = f"{properties.deviceName}, driver {properties.driverVersion:#x}"
        self.memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)
        needed = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT
        families = [family.queueFlags & needed for family in vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)]
        self.family = families.index(max(families))

        chain = [vk.VkPhysicalDeviceVulkan13Features()] if _minor(properties) >= 3 else [None]
        for link in (vk.VkPhysicalDeviceVulkan12Features, vk.VkPhysicalDeviceVulkan11Features):
            chain.append(link(pNext=chain[-1]))
        features = vk.VkPhysicalDeviceFeatures2(pNext=chain[-1])
        vk.vkGetPhysicalDeviceFeatures2(physical, vk.ffi.addressof(features))
        queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])]
        self.device = vk.vkCreateDevice(physical, vk.VkDeviceCreateInfo(pNext=features, pQueueCreateInfos=queues), None)
        self.queue = vk.vkGetDeviceQueue(self.device, self.family, 0)


def _minor(properties: Handle) -> int:
    return int(vk.VK_VERSION_MINOR(properties.apiVersion))


class Objects(ExitStack):
    """Everything made here is destroyed at the end of the `with` statement."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.device = context.device

    def begin(self) -> Handle:
        pool = self.create("CommandPool", queueFamilyIndex=self.context.family)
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
        types = self.context.memory.memoryTypes
        suitable = [
            at for at in range(32) if needs.memoryTypeBits >> at & 1 and not properties & ~types[at].propertyFlags
        ]
        wanted = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=suitable[0])
        memory = vk.vkAllocateMemory(self.device, wanted, None)
        self.callback(vk.vkFreeMemory, self.device, memory, None)
        getattr(vk, f"vkBind{what}Memory")(self.device, handle, memory, 0)
        return memory

    def sampler(self, sampler: Sampler) -> Handle:
        mode = vk.VK_FILTER_LINEAR if sampler.filter == "linear" else vk.VK_FILTER_NEAREST
        addressing = {f"addressMode{axis}": _ADDRESS_MODES[sampler.address_mode] for axis in "UVW"}
        return self.create("Sampler", magFilter=mode, minFilter=mode, **addressing)


class HostBuffer:
    def __init__(self, objects: Objects, data: bytes) -> None:
        self.handle = objects.create("Buffer", size=len(data), usage=_BUFFER_USAGE)
        self.mapped = vk.vkMapMemory(
            objects.device, objects.allocate("Buffer", self.handle, _HOST_MEMORY), 0, len(data), 0
        )
        self.mapped[:] = data


class Image:
    """Making one records the commands that fill it."""

    def __init__(self, objects: Objects, texture: Texture, usage: int) -> None:
        self._objects = objects
        self._texture = texture
        self.format = getattr(vk, texture.format.vulkan)
        width, height, layers = texture.extent
        extent = vk.VkExtent3D(width, height, 1)
        usage |= vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        shape = {"extent": extent, "mipLevels": 1, "arrayLayers": layers, "samples": 1}
        self._handle = objects.create("Image", imageType=vk.VK_IMAGE_TYPE_2D, format=self.format, usage=usage, **shape)
        objects.allocate("Image", self._handle, 0)
        color = vk.VK_IMAGE_ASPECT_COLOR_BIT
        whole = vk.VkImageSubresourceRange(aspectMask=color, levelCount=1, layerCount=layers)
        view_type = vk.VK_IMAGE_VIEW_TYPE_2D_ARRAY if texture.is_arrayed else vk.VK_IMAGE_VIEW_TYPE_2D
        self.view = objects.create(
            "ImageView", image=self._handle, viewType=view_type, format=self.format, subresourceRange=whole
        )

        self._staging = HostBuffer(objects, texture.format.encode(texture.texels))
        part = vk.VkImageSubresourceLayers(aspectMask=color, layerCount=layers)
        self._regions = [vk.VkBufferImageCopy(imageSubresource=part, imageExtent=extent)]
        written = vk.VK_ACCESS_TRANSFER_WRITE_BIT
        objects.barrier(
            vk.VkImageMemoryBarrier(dstAccessMask=written, newLayout=LAYOUT, image=self._handle, subresourceRange=whole)
        )
        vk.vkCmdCopyBufferToImage(objects.commands, self._staging.handle, self._handle, LAYOUT, 1, self._regions)

    def copy_out(self) -> None:
        vk.vkCmdCopyImageToBuffer(self._objects.commands, self._handle, LAYOUT, self._staging.handle, 1, self._regions)

    def texels(self) -> Array:
        """After `copy_out` has been submitted."""
        return self._texture.format.decode(bytes(self._staging.mapped), self._texture.texels)

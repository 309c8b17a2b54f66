"""The Vulkan devices of this machine: what each offers, and a logical device with a chosen part of that."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, NamedTuple

import vulkan as vk

from spirvane.devices.description import FLOAT_MODES, DeviceInfo, distinct
from spirvane.devices.needs import PORTABILITY_FEATURES
from spirvane.devices.registry import CAPABILITIES, DEPENDENCIES, STRUCTURES

Handle = Any
_OLDEST, _NEWEST = 2, 4  # Minor versions.
_ENUMERATION, _SUBSET = "VK_KHR_portability_enumeration", "VK_KHR_portability_subset"
_CORE = "Features"  # The one structure with no head of its own.
_KINDS = ("other", "integrated", "discrete", "virtual", "cpu")
_HEAD_WORDS = vk.ffi.sizeof("VkBaseOutStructure") // 4


class _Switch(NamedTuple):
    """What must be turned on to get something. A version or a property takes nothing."""

    extension: str = ""
    structure: str = ""
    member: str = ""


class _Chain:
    """Structures of features, laid out by hand because the binding lacks the newer ones: a head, and then booleans."""

    def __init__(self, structures: Iterable[str]) -> None:
        self._words: dict[str, Any] = {}
        self.head = vk.ffi.NULL
        for name in [*sorted(set(structures) - {_CORE}), _CORE]:
            number, _, members = STRUCTURES[name]
            words = self._words[name] = vk.ffi.new("uint32_t[]", _HEAD_WORDS + len(members.split()) + 1)
            link = vk.ffi.cast("VkBaseOutStructure *", words)
            link.sType, link.pNext = number or vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, self.head
            self.head = link

    def turn_on(self, structure: str, member: str) -> None:
        self._words[structure][_HEAD_WORDS + STRUCTURES[structure][2].split().index(member)] = 1

    def members_on(self, structure: str) -> list[str]:
        members = enumerate(STRUCTURES[structure][2].split(), _HEAD_WORDS)
        return [member for index, member in members if self._words[structure][index]]


@cache
def physical_devices() -> list[Physical]:
    """Those of Vulkan 1.2 or later. The loader hides a partial driver, such as MoltenVK, unless it is asked."""
    try:
        is_asked = any(each.extensionName == _ENUMERATION for each in vk.vkEnumerateInstanceExtensionProperties(None))
        info = vk.VkInstanceCreateInfo(
            flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if is_asked else 0,
            pApplicationInfo=vk.VkApplicationInfo(
                pApplicationName="spirvane", apiVersion=vk.VK_MAKE_VERSION(1, _NEWEST, 0)
            ),
            ppEnabledExtensionNames=[_ENUMERATION] if is_asked else None,
        )
        handles = vk.vkEnumeratePhysicalDevices(vk.vkCreateInstance(info, None))
    except vk.VkError:
        return []
    found = [(each, vk.vkGetPhysicalDeviceProperties(each)) for each in handles]
    found = [pair for pair in found if vk.VK_VERSION_MINOR(pair[1].apiVersion) >= _OLDEST]
    names = distinct(properties.deviceName for _, properties in found)
    return [Physical(name, *pair) for name, pair in zip(names, found, strict=True)]


class Physical:
    def __init__(self, name: str, handle: Handle, properties: Handle) -> None:
        self.name = name
        self.handle = handle
        self._properties = properties
        self._minor = min(vk.VK_VERSION_MINOR(properties.apiVersion), _NEWEST)
        self.memory = vk.vkGetPhysicalDeviceMemoryProperties(handle)
        needed = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT
        families = [family.queueFlags & needed for family in vk.vkGetPhysicalDeviceQueueFamilyProperties(handle)]
        self.family = families.index(max(families))
        self._can_draw = max(families) & vk.VK_QUEUE_GRAPHICS_BIT
        self._since_1_1 = self._query(vk.VkPhysicalDeviceVulkan11Properties())
        self._since_1_2 = self._query(vk.VkPhysicalDeviceVulkan12Properties())

    def _query(self, properties: Handle) -> Handle:
        head = vk.VkPhysicalDeviceProperties2(pNext=properties)
        vk.vkGetPhysicalDeviceProperties2(self.handle, vk.ffi.addressof(head))
        return properties

    @cached_property
    def offers(self) -> dict[str, _Switch]:
        """By every name that a Need may use."""
        extensions = [each.extensionName for each in vk.vkEnumerateDeviceExtensionProperties(self.handle, None)]
        offers = {name: _Switch(name) for name in extensions}
        offers |= {f"Vulkan 1.{minor}": _Switch() for minor in range(self._minor + 1)}
        offers |= dict.fromkeys(self._properties_held(), _Switch())
        if _SUBSET not in offers:
            offers |= dict.fromkeys(PORTABILITY_FEATURES, _Switch())
        for structure, (_, provider, _) in STRUCTURES.items():
            if provider in offers:
                chain = _Chain([structure])  # One at a time, since a promoted structure may not join its successor.
                vk.vkGetPhysicalDeviceFeatures2(self.handle, vk.ffi.cast("VkPhysicalDeviceFeatures2 *", chain.head))
                for member in chain.members_on(structure):
                    switch = _Switch(offers[provider].extension, structure, member)
                    offers[f"{structure}.{member}"] = switch
                    offers.setdefault(member, switch)
        return offers

    def _properties_held(self) -> list[str]:
        subgroups = self._since_1_1
        bits = {way for ways in CAPABILITIES.values() for way in ways if way.startswith("VK_SUBGROUP_")}
        held = [bit for bit in bits if subgroups.subgroupSupportedOperations & getattr(vk, bit, 0)]
        for stage in ("vertex", "fragment", "compute"):
            if subgroups.subgroupSupportedStages & getattr(vk, f"VK_SHADER_STAGE_{stage.upper()}_BIT"):
                held.append(f"subgroups in {stage} shaders")
        held += ["subgroupQuadOperationsInAllStages"] * subgroups.subgroupQuadOperationsInAllStages
        held += ["queue that draws"] * self._can_draw
        return held + [f"shader{mode}Float{width}" for width, modes in self._float_modes().items() for mode in modes]

    def _float_modes(self) -> dict[int, tuple[str, ...]]:
        return {
            width: tuple(mode for mode in FLOAT_MODES if getattr(self._since_1_2, f"shader{mode}Float{width}"))
            for width in (16, 32, 64)
        }

    @cached_property
    def info(self) -> DeviceInfo:
        properties, usual = self._properties, self._since_1_1.subgroupSize
        sizes: tuple[int, ...] = (usual,)
        if self._minor >= 3:
            later = self._query(vk.VkPhysicalDeviceVulkan13Properties())
            sizes += (*(1 << bit for bit in range(8) if later.minSubgroupSize <= 1 << bit <= later.maxSubgroupSize),)
        limits: dict[str, int] = {}
        for name, field in vk.ffi.typeof("VkPhysicalDeviceLimits").fields:
            value = getattr(properties.limits, name)
            if name.startswith("max") and "uint32_t" in field.type.cname:
                limits |= {name: value} if isinstance(value, int) else {f"{name}[{i}]": n for i, n in enumerate(value)}
        driver = [vk.ffi.string(each) for each in (self._since_1_2.driverName, self._since_1_2.driverInfo)]
        version = properties.apiVersion
        return DeviceInfo(
            "vulkan",
            self.name,
            _KINDS[properties.deviceType],
            f"1.{vk.VK_VERSION_MINOR(version)}.{vk.VK_VERSION_PATCH(version)}",
            b" ".join(driver).decode(errors="replace"),
            (*dict.fromkeys(sizes),),
            self._float_modes(),
            tuple(sorted({switch.member or switch.extension for switch in self.offers.values()} - {""})),
            limits,
        )

    def create_device(self, ways: Iterable[str]) -> Handle:
        switches = [self.offers[way] for way in ways]
        chain = _Chain(switch.structure for switch in switches if switch.structure)
        for _, structure, member in switches:
            if structure:
                chain.turn_on(structure, member)
        extensions, pending = set(), [_SUBSET, *(switch.extension for switch in switches)]
        while pending:
            if (name := pending.pop()) in self.offers:
                extensions.add(name)
                pending += DEPENDENCIES.get(name, ())
        # The binding copies the structures of a list, but keeps alive nothing that they point to. So this has a name.
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])
        names = sorted(extensions) or None
        info = vk.VkDeviceCreateInfo(pNext=chain.head, pQueueCreateInfos=[queue], ppEnabledExtensionNames=names)
        return vk.vkCreateDevice(self.handle, info, None)

    def format_features(self, name: str, is_buffer: bool) -> int:
        found = vk.vkGetPhysicalDeviceFormatProperties(self.handle, getattr(vk, name))
        return int(found.bufferFeatures if is_buffer else found.optimalTilingFeatures)

"""What a device says of itself, and how a name picks one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from spirvane.devices.job import DeviceMissing

FLOAT_MODES = ("DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve", "RoundingModeRTE", "RoundingModeRTZ")


@dataclass(frozen=True)
class DeviceInfo:
    api: str  # vulkan or webgpu.
    name: str  # After "API:", it picks this device.
    kind: str  # discrete, integrated, virtual, cpu or other.
    version: str  # Of Vulkan, or of wgpu.
    driver: str
    # All that a shader may meet, the usual one first. Empty if the device does not say.
    subgroup_sizes: tuple[int, ...]
    # By width, the execution modes that it honours. A module that declares none is promised none of them.
    float_modes: Mapping[int, tuple[str, ...]]
    features: tuple[str, ...]  # In the API's spelling. Vulkan's extensions are among them.
    limits: Mapping[str, int]  # Likewise.

    def __str__(self) -> str:
        return f"{self.name}, {self.driver}"


def distinct(names: Iterable[str]) -> list[str]:
    """A second card of one model gets " #2"."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} #{seen[name]}" if seen[name] > 1 else name)
    return numbered


def pick(names: list[str], wanted: str, what: str) -> int:
    """The index of the device that has this name, or else of the first whose name contains it."""
    matches = [index for index, name in enumerate(names) if wanted.lower() in name.lower()]
    if not names:
        raise DeviceMissing(f"there is no {what}; install a driver (lavapipe needs no GPU)")
    if not matches:
        raise DeviceMissing(f"no {what} is called {wanted!r} (found: {', '.join(names)})")
    return min(matches, key=lambda index: names[index].lower() != wanted.lower())

"""Open a driver once in each process. These functions are meant to be called through Isolated."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Any

from spirvane.devices.description import DeviceInfo
from spirvane.devices.job import DeviceMissing, Job, Outputs
from spirvane.errors import missing_extra

_CLASSES = {"vulkan": "VulkanDevice", "webgpu": "WebGpuDevice"}


def _backend(api: str) -> Any:
    try:
        return import_module(f"spirvane.devices.{api}")
    except ImportError as error:
        raise DeviceMissing(missing_extra("devices", error)) from None
    except OSError:
        raise DeviceMissing("the Vulkan loader (libvulkan) is not installed, or not on the library path") from None


@cache
def _open(api: str, wanted: str) -> Any:
    return getattr(_backend(api), _CLASSES[api])(wanted)


def list_devices(api: str) -> list[DeviceInfo]:
    return list(_backend(api).list_devices())


def device_info(api: str, wanted: str) -> DeviceInfo:
    info: DeviceInfo = _open(api, wanted).info
    return info


def device_name(api: str, wanted: str) -> str:
    return str(device_info(api, wanted))


def run_job(api: str, wanted: str, job: Job) -> Outputs:
    outputs: Outputs = _open(api, wanted).run(job)
    return outputs


def compile_on_wgpu(code: bytes | str) -> None:
    _open("webgpu", "").compile(code)

"""Open a driver once in each process. These functions are meant to be called through Isolated."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Any

from spirvane.devices.job import DeviceMissing, Job, Outputs
from spirvane.errors import missing_extra

_CLASSES = {"vulkan": "VulkanDevice", "webgpu": "WebGpuDevice"}


@cache
def _open(api: str, wanted: str) -> Any:
    try:
        backend = import_module(f"spirvane.devices.{api}")
    except ImportError as error:
        raise DeviceMissing(missing_extra("devices", error)) from None
    except OSError:
        raise DeviceMissing("the Vulkan loader (libvulkan) is not installed, or not on the library path") from None
    return getattr(backend, _CLASSES[api])(wanted)


def device_name(api: str, wanted: str) -> str:
    return str(_open(api, wanted).name)


def run_job(api: str, wanted: str, job: Job) -> Outputs:
    outputs: Outputs = _open(api, wanted).run(job)
    return outputs


def compile_on_wgpu(code: bytes | str) -> None:
    _open("webgpu", "").compile(code)

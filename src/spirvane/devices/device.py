"""A driver by the name that users give it, in a child process that is kept for later calls."""

from __future__ import annotations

import os
import threading
from functools import cache, partial
from typing import Any

from spirvane.devices.description import DeviceInfo
from spirvane.devices.drivers import device_info, list_devices, run_job
from spirvane.devices.isolation import Isolated
from spirvane.devices.job import DeviceError, Job, Outputs
from spirvane.devices.running import DeviceRun, Translate
from spirvane.errors import UsageError
from spirvane.interpreter.loading import LoadedModule
from spirvane.wgsl.api import to_wgsl
from spirvane.workload.budget import MEMORY_LIMIT
from spirvane.workload.inputs import Inputs
from spirvane.workload.results import RunResult

_APIS = {"vulkan": "vulkan", "webgpu": "webgpu", "naga": "webgpu"}
_SECONDS, _MEGABYTES = 120, 8192
_DRIVER_VARIABLES = ("VK_", "WGPU_", "LD_", "DYLD_")


class Device:
    """Threads take turns."""

    def __init__(self, name: str) -> None:
        kind, _, self._wanted = name.partition(":")
        self._api = _APIS[kind]
        self._translates = kind == "webgpu"
        self._child = Isolated(_SECONDS, _MEGABYTES)
        self._turn = threading.Lock()

    def info(self) -> DeviceInfo:
        with self._turn:
            return self._child.call(device_info, self._api, self._wanted)

    def all_of_its_api(self) -> list[DeviceInfo]:
        with self._turn:
            return self._child.call(list_devices, self._api)

    def run(
        self,
        source: bytes | LoadedModule,
        inputs: Inputs,
        translate: Translate | None = None,
        fragment: bytes | LoadedModule | None = None,
        memory_limit: int = MEMORY_LIMIT,
        **options: Any,
    ) -> RunResult:
        """`options` are for the translation, if there is one."""
        if options and not self._translates:
            raise UsageError(f"only the device webgpu, which translates, takes {' and '.join(options)}")
        translation = partial(translate or to_wgsl, **options) if self._translates else None
        prepared = DeviceRun(source, inputs, self._api, translation, fragment, memory_limit)
        return prepared.result(self._submit(prepared.job))

    def _submit(self, job: Job) -> Outputs:
        with self._turn:
            try:
                return self._child.call(run_job, self._api, self._wanted, job)
            except DeviceError as error:
                if "lost" in str(error).lower():
                    self._child.close()  # A lost device stays lost.
                raise


def open_device(name: str) -> Device:
    if not isinstance(name, str) or name.partition(":")[0] not in _APIS:
        raise UsageError(f"a device is one of {', '.join(_APIS)}, with an optional :NAME; found {name!r}")
    settings = frozenset(item for item in os.environ.items() if item[0].startswith(_DRIVER_VARIABLES))
    return _kept(name, os.getpid(), settings)


@cache
def _kept(name: str, *_: object) -> Device:
    """A forked process must not share its parent's pipes, and other variables may lead to another driver."""
    return Device(name)

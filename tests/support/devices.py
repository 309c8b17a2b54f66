"""Real compilers and drivers as judges: Tint, naga, lavapipe and wgpu. Each is started once and kept."""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

from spirvane.devices import drivers
from spirvane.devices.isolation import Isolated
from spirvane.devices.job import DeviceError
from support import peers

_LIBRARIES = os.environ.get("LD_LIBRARY_PATH", "")


def environment(is_validated=False):
    """The variables that lead a process to lavapipe, or to the driver whose manifest SPIRVANE_TEST_DRIVER names."""
    driver = os.environ.get("SPIRVANE_TEST_DRIVER") or next(peers.need("share/vulkan/icd.d").glob("lvp_*.json"))
    libraries = [peers.need("lib"), *[peers.need("layers/lib") for _ in range(is_validated)], _LIBRARIES]
    variables = {"VK_DRIVER_FILES": str(driver), "LD_LIBRARY_PATH": os.pathsep.join(map(str, filter(None, libraries)))}
    if is_validated:
        variables |= {
            "VK_LAYER_PATH": str(peers.need("layers/share/vulkan/explicit_layer.d")),
            "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
            "VK_KHRONOS_VALIDATION_LOG_FILENAME": _layer_log().name,
            "VK_KHRONOS_VALIDATION_REPORT_FLAGS": "error,warn",
            "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
            "VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT": "false",
            "VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING": "false",
        }
    return variables


@cache
def _layer_log():
    return tempfile.NamedTemporaryFile()


def layer_messages():
    """Since the last call. Each process writes where it left off, which leaves zeros before that."""
    log = Path(_layer_log().name)
    text = log.read_text(errors="replace").replace("\0", "")
    log.write_text("")
    return text


@cache
def _child(is_validated):
    return Isolated(120, 4096, environment(is_validated))


def on_vulkan(job):
    return _child("VK_INSTANCE_LAYERS" in os.environ).call(drivers.run_job, "vulkan", "", job)


def on_webgpu(job):
    return _child("VK_INSTANCE_LAYERS" in os.environ).call(drivers.run_job, "webgpu", "", job)


def on_webgpu_without(feature, job):
    return _child(False).call(_run_without, feature, job)


def _run_without(feature, job):
    from spirvane.devices import webgpu

    with mock.patch.object(webgpu, "_FEATURES", webgpu._FEATURES - {feature}):
        device = webgpu.WebGpuDevice()
    return device.run(job)


def naga_complaint(wgsl):
    """'' if naga accepts it."""
    try:
        _child(False).call(drivers.compile_on_wgpu, wgsl)
    except DeviceError as error:
        return str(error)
    return ""


@cache
def _dawn():
    peers.need("node_modules/webgpu")
    command = ["node", Path(__file__).with_name("dawn.mjs"), peers.FOLDER]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8", env=os.environ | environment())


def _ask_dawn(**request):
    print(json.dumps(request), file=_dawn().stdin, flush=True)
    return json.loads(next(line for line in _dawn().stdout if line.startswith("= "))[2:])


def tint_complaint(wgsl):
    """'' if Tint accepts it."""
    return _ask_dawn(source=wgsl)


def pipeline_complaint(output, constants=None):
    """'' if Dawn makes a pipeline of a WgslOutput with one entry point or a pair, given only what it requires."""
    stages = {entry.stage: entry.wgsl_name for entry in output.entry_points}
    request = {"bindings": output.bindings, "requirements": output.requirements, "constants": constants or {}}
    return _ask_dawn(source=output.source, stages=stages, **request)

"""Real compilers and drivers as judges: Tint, naga, lavapipe and wgpu. Each is started once and kept."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

from spirvane.devices import drivers
from spirvane.devices.isolation import Isolated
from spirvane.devices.job import DeviceError
from support import peers


def environment():
    """The variables that lead a process to lavapipe."""
    drivers_folder = peers.need("share/vulkan/icd.d")
    return {"VK_DRIVER_FILES": str(next(drivers_folder.glob("lvp_*.json"))), "LD_LIBRARY_PATH": str(peers.need("lib"))}


@cache
def _child():
    return Isolated(120, 4096, environment())


def on_vulkan(job):
    return _child().call(drivers.run_job, "vulkan", "", job)


def on_webgpu(job):
    return _child().call(drivers.run_job, "webgpu", "", job)


def naga_complaint(wgsl):
    """'' if naga accepts it."""
    try:
        _child().call(drivers.compile_on_wgpu, wgsl)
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

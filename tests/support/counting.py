"""Count the compute pipelines that a device's child process makes. Both functions run there."""

from importlib import import_module

_MADE = []


def start(api):
    if api == "vulkan":
        owner, name = import_module("vulkan"), "vkCreateComputePipelines"
    else:
        owner, name = import_module("wgpu.backends.wgpu_native").GPUDevice, "create_compute_pipeline"
    create = getattr(owner, name)
    setattr(owner, name, lambda *given, **named: _MADE.append(name) or create(*given, **named))


def pipelines():
    return len(_MADE)

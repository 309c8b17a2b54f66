"""The parts of a run that differ between a shader and an OpenCL kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spirvane.analysis.entry_points import EntryPoint
from spirvane.errors import UsageError
from spirvane.interpreter.scalar.program import Program
from spirvane.interpreter.scalar.resources import Resources
from spirvane.interpreter.scalar.stages import Interface
from spirvane.interpreter.scalar.writer import Writer
from spirvane.ir.module import Module
from spirvane.reflection.model import EntryPointInfo
from spirvane.reflection.reflector import Reflector
from spirvane.workload.inputs import Inputs
from spirvane.workload.naming import Named


class Way(NamedTuple):
    describe: Callable[[Module, Reflector, EntryPoint, Inputs], EntryPointInfo]
    named: Callable[[Reflector, EntryPointInfo], Sequence[Named]]  # What can be given by name, but for stage inputs.
    bind: Callable[[EntryPointInfo, Inputs], Inputs]
    writer: Callable[..., Writer]
    program: Callable[..., Program]
    resources: Callable[..., Resources]
    interface: Callable[..., Interface]
    has_lanes: bool


def _bind_shader(entry: EntryPointInfo, inputs: Inputs) -> Inputs:
    if inputs.arguments or inputs.global_size or inputs.local_size:
        raise UsageError(f"arguments, global_size and local_size are for OpenCL kernels, not the {entry.stage} stage")
    return inputs


_SHADER = Way(
    lambda module, reflector, entry, inputs: reflector.entry_point(entry),
    lambda reflector, entry: reflector.resources(),
    _bind_shader,
    Writer,
    Program,
    Resources,
    Interface,
    has_lanes=True,
)


def way_of(stage: str) -> Way:
    if stage != "kernel":
        return _SHADER
    from spirvane.interpreter.kernels.arguments import bind_arguments, kernel_info
    from spirvane.interpreter.kernels.launching import KernelInterface, KernelResources
    from spirvane.interpreter.kernels.program import KernelProgram
    from spirvane.interpreter.kernels.writer import KernelWriter

    return Way(
        kernel_info,
        lambda reflector, entry: entry.descriptors,
        bind_arguments,
        KernelWriter,
        KernelProgram,
        KernelResources,
        KernelInterface,
        has_lanes=False,
    )

"""The public function that runs a shader, in the interpreter or on a device."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from spirvane.arguments import as_binary
from spirvane.errors import UsageError
from spirvane.interpreter.api import merge_inputs
from spirvane.interpreter.debugging.probes import Watch
from spirvane.interpreter.runner import STEP_LIMIT, Runner
from spirvane.workload.budget import MEMORY_LIMIT
from spirvane.workload.inputs import Inputs
from spirvane.workload.results import RunResult, UndefinedBehavior


def run(
    binary: bytes,
    inputs: Inputs | None = None,
    *,
    device: str | None = None,
    fragment: bytes | None = None,
    allow: Iterable[str] = (),
    array_sizes: Mapping[str, int] | None = None,
    strict: bool = False,
    step_limit: int = STEP_LIMIT,
    memory_limit: int = MEMORY_LIMIT,
    trace: int | Sequence[int] | None = None,
    coverage: bool = False,
    profile: bool = False,
    **given: Any,
) -> RunResult:
    """Run a compute, vertex or fragment shader on the CPU. What it is given is not changed.

    Further keywords are the fields of Inputs: `entry_point`, `stage`, `workgroups`, `buffers`, `values`, `seed`...
    Whatever is undefined is listed in the result's `undefined`, or with `strict` raises UndefinedBehavior.
    `step_limit` caps the loop iterations and calls of each workgroup, quad or vertex, and `memory_limit` the
    MiB of the whole run.

    The result has what debugPrintf `printed`. With `trace`, which names an invocation, a fragment or a vertex, it has
    each source line that this one ran. With `coverage` or `profile`, it has those counts for the whole run.

    With `device`, a driver runs it instead: "vulkan", "webgpu" (as WGSL) or "naga" (as SPIR-V on wgpu), each with an
    optional ":NAME" of an adapter. The driver lives in a child process, which serves later calls too.
    With `fragment` too, the binary is a vertex shader, and the device draws triangles with the two.
    `allow` and `array_sizes` are those of `to_wgsl`, for "webgpu".
    """
    binary, inputs = as_binary(binary), merge_inputs(inputs, given)
    options: dict[str, Any] = {name: it for name, it in (("allow", allow), ("array_sizes", array_sizes)) if it}
    watch = Watch(trace, coverage, profile)
    if device is not None:
        from spirvane.devices.device import open_device

        if strict or step_limit != STEP_LIMIT:
            raise UsageError("strict and step_limit are for the interpreter; a device reports nothing undefined")
        if watch:
            raise UsageError("trace, coverage and profile are for the interpreter; a device shows only its results")
        second = None if fragment is None else as_binary(fragment)
        return open_device(device).run(binary, inputs, fragment=second, memory_limit=memory_limit, **options)
    if options or fragment is not None:
        raise UsageError("fragment, allow and array_sizes need a device")
    result = Runner(binary, inputs, memory_limit=memory_limit, watch=watch).run(inputs, step_limit)
    if strict and result.undefined:
        raise UndefinedBehavior(result.undefined)
    return result

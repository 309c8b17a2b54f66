"""The translator's public function."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from spirvane.arguments import as_binary, as_list
from spirvane.collector import PausedCollector
from spirvane.errors import UsageError
from spirvane.wgsl.differences import DIFFERENCES
from spirvane.wgsl.driver import lower
from spirvane.wgsl.ir import Program
from spirvane.wgsl.layouts import describe_resources, read_binding_map
from spirvane.wgsl.lowerings.bindings import LAST_SLOT
from spirvane.wgsl.options import Job, Options
from spirvane.wgsl.printer.module import Printer
from spirvane.wgsl.reader.tables import TEXEL_FORMATS
from spirvane.wgsl.requirements import find_requirements
from spirvane.wgsl.translation import read_binaries

CHOICES = {
    "allow": tuple(sorted(DIFFERENCES)),
    "dialect": ("standard", "naga"),
    "emit": ("wgsl", "ir", "lowered"),
    "storage_format": tuple(sorted({*TEXEL_FORMATS, "bgra8unorm"} - {"unknown"})),
}
_LAST_LOCATION = 1023
_LONGEST_RESOURCE_ARRAY = 1000  # The bindings that a group may have.


class WgslEntryPoint(NamedTuple):
    name: str  # In the module.
    stage: str
    wgsl_name: str


class WgslOutput(NamedTuple):
    source: str
    entry_points: list[WgslEntryPoint]
    bindings: list[dict[str, Any]]  # Each one's "entry" is a GPUBindGroupLayoutEntry.
    warnings: list[str]  # Where WebGPU cannot do quite what Vulkan does.
    requirements: dict[str, Any]  # A GPUDeviceDescriptor, with the features and limits beyond WebGPU's defaults.


def to_wgsl(
    binary: bytes,
    *,
    entry_point: str | None = None,
    stage: str | None = None,
    fragment: bytes | None = None,
    optimize: bool = False,
    spec: Mapping[int | str, float] | None = None,
    dialect: str = "standard",
    flip_y: bool = False,
    immediates: bool = False,
    push_constant_slot: tuple[int, int] | None = None,
    sampler_binding_offset: int = 0,
    distance_location: int | None = None,
    binding_map: Iterable[Mapping[str, Any]] = (),
    storage_format: str | None = None,
    array_sizes: Mapping[str, int] | None = None,
    allow: Iterable[str] = (),
    emit: str = "wgsl",
) -> WgslOutput:
    """Translate a module's entry points, or those with the name and stage given.

    With `fragment`, `binary` holds a vertex shader and the two become one pipeline. `spec` fixes specialization
    constants, by id or name. `binding_map` has the form of a result's `bindings`. `allow` has the codes of the
    differences from Vulkan that you accept. The other options are the flags of `spirvane wgsl`.

    Raises InvalidModule for an invalid module, and Unsupported for one that WGSL cannot express.
    """
    allowed = [] if allow == () else as_list(allow, str, "allow")
    chosen = [("dialect", dialect), ("emit", emit), ("storage_format", storage_format)]
    for name, value in chosen + [("allow", code) for code in allowed]:
        if value is not None and value not in CHOICES[name]:
            raise UsageError(f"{name} cannot be {value!r}; use one of: {' '.join(CHOICES[name])}")
    for number in (sampler_binding_offset, *(push_constant_slot or ())):
        if not 0 <= number <= LAST_SLOT:
            raise UsageError(f"groups, bindings and their offsets cannot be negative or above {LAST_SLOT}")
    if not 0 <= (distance_location or 0) <= _LAST_LOCATION:
        raise UsageError(f"the location of distances must be from 0 to {_LAST_LOCATION}, found {distance_location}")
    if fragment is not None and stage is not None:
        raise UsageError("a pipeline has both a vertex and a fragment stage, so no stage can be chosen")
    options = Options()
    options.entry_point, options.stage, options.is_pipeline = entry_point, stage, fragment is not None
    options.optimize, options.flip_y, options.immediates = bool(optimize), bool(flip_y), bool(immediates)
    options.dialect, options.storage_format = dialect, storage_format or ""
    options.push_constant_slot = push_constant_slot and (push_constant_slot[0], push_constant_slot[1])
    options.sampler_binding_offset, options.allow = sampler_binding_offset, allowed
    options.distance_location = distance_location
    for name, size in (array_sizes or {}).items():
        if not isinstance(size, int) or not 0 < size <= _LONGEST_RESOURCE_ARRAY:
            raise UsageError(f"the size of {name!r} must be from 1 to {_LONGEST_RESOURCE_ARRAY}, found {size!r}")
        options.array_sizes[str(name)] = size
    if binding_map != ():
        options.binding_map = read_binding_map(as_list(binding_map, object, "binding_map"))
    with PausedCollector():
        binaries = [as_binary(binary), *([] if fragment is None else [as_binary(fragment, "fragment")])]
        return _translate(Job(Program(), options), binaries, spec or {}, emit)


def _translate(job: Job, binaries: list[bytes], spec: Mapping[int | str, float], emit: str) -> WgslOutput:
    read_binaries(job, binaries, spec, emit == "ir")
    if emit != "ir":
        lower(job)
    if emit != "wgsl":
        from spirvane.wgsl.text.writer import write_program

        return WgslOutput(write_program(job.program), [], [], list(job.warnings), {})
    printer = Printer(job.program, job.options.dialect)
    source = printer.print()
    entries = [WgslEntryPoint(each.name, each.stage, printer.functions[each]) for each in job.program.entry_points()]
    bindings = describe_resources(job, printer.declared)
    return WgslOutput(source, entries, bindings, list(job.warnings), find_requirements(job, printer.needs_f16))

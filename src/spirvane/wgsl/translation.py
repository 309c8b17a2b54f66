"""Take modules through validation and the reader."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final

from spirvane.analysis.entry_points import select_entry_points
from spirvane.errors import Unsupported, UsageError
from spirvane.formats.binary.loader import load_module
from spirvane.grammar.enums import Capability, Decoration
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT, find_environment
from spirvane.grammar.operands import OpCapability
from spirvane.ir.annotations import ABSENT
from spirvane.ir.module import Module
from spirvane.validator.driver import check_binary
from spirvane.validator.options import NEEDS_OFFSETS, for_job
from spirvane.wgsl.options import Job
from spirvane.wgsl.reader.module import read_module

# Any block layout will do, since a lowering keeps the bytes where they are.
_ANY_LAYOUT: Final = for_job({"skip_block_layout": True, NEEDS_OFFSETS: True})
_POINTER_CAPABILITIES: Final = (
    Capability.VARIABLE_POINTERS, Capability.VARIABLE_POINTERS_STORAGE_BUFFER, Capability.UNTYPED_POINTERS_KHR,
    Capability.PHYSICAL_STORAGE_BUFFER_ADDRESSES, Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_KHR,
    Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_8_BIT_ACCESS_KHR,
    Capability.WORKGROUP_MEMORY_EXPLICIT_LAYOUT_16_BIT_ACCESS_KHR,
)  # fmt: skip


def read_binaries(job: Job, binaries: list[bytes], spec: Mapping[int | str, Any], keeps_uncalled: bool) -> None:
    """One module, or the vertex and the fragment module of a pipeline."""
    options = job.options
    unmatched = dict(spec)
    for index, binary in enumerate(binaries):
        module = _without_pointers(job, _load(binary, options.optimize))
        try:
            stage = ("vertex", "fragment")[index] if options.is_pipeline else options.stage
            entries = select_entry_points(module, options.entry_point, stage)
            if not entries and not keeps_uncalled:
                raise Unsupported("a module without entry points", "", "link it with one that has")
            if options.is_pipeline and len(entries) > 1:
                raise UsageError(f"the {stage} module has several {stage} entry points; choose with --entry-point")
            if spec:
                for key, spec_id in spec_ids(module):
                    if key in spec:
                        is_integer = hasattr(spec[key], "__index__")  # NumPy's are too.
                        options.spec[spec_id] = int(spec[key]) if is_integer else float(spec[key])
                        unmatched.pop(key, None)
            read_module(job, module, entries, keeps_uncalled)
        finally:
            module.release()
    for key in unmatched:
        job.warn(f"there is no specialization constant {key!r} to set")


def _load(binary: bytes, optimizes: bool) -> Module:
    if not optimizes:
        return check_binary(binary, find_environment(DEFAULT_ENVIRONMENT), _ANY_LAYOUT, 0, {})
    from spirvane.optimizer.api import optimize

    # Unused resources stay, so that no added binding takes one of their numbers.
    keep = ["--skip-block-layout", "--preserve-bindings", "--preserve-interface"]
    module = load_module(optimize(binary, ["-O", *keep], warn=lambda message: None))
    return _load(binary, False) if module.has_unknowns else module  # Which refuses it, and says why.


def _without_pointers(job: Job, module: Module) -> Module:
    job.aliases.clear()
    for declaration in module.capabilities.instructions():
        if declaration.operands[OpCapability.CAPABILITY] in _POINTER_CAPABILITIES:
            from spirvane.wgsl.pointers.numbering import number_pointers

            return number_pointers(job, module)
    return module


def spec_ids(module: Module) -> list[tuple[int | str, int]]:
    """Each id, by itself and by the name of its constant."""
    found: list[tuple[int | str, int]] = []
    for constant in module.globals.instructions():
        spec_id = module.annotations.value(constant.result_id, Decoration.SPEC_ID)
        if spec_id != ABSENT:
            found += [(spec_id, spec_id), (module.annotations.name(constant.result_id), spec_id)]
    return found

"""Read a suite of shaders, give each its inputs, and set aside those whose result is not certain."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from pathlib import Path

from spirvane.campaign.records import PASSED, Settings, Subject
from spirvane.campaign.targets import find_target
from spirvane.campaign.trial import Trial
from spirvane.campaign.workers import Task
from spirvane.errors import InvalidModule, SpirvError
from spirvane.formats.binary.reader import read_stream
from spirvane.formats.source import read_source
from spirvane.interpreter.equivalence import EQUIV_STEP_LIMIT
from spirvane.interpreter.runner import STEP_LIMIT, Runner
from spirvane.terminal import printable
from spirvane.validator.api import validate
from spirvane.workload.arrays import ArrayBytes
from spirvane.workload.inputs import Inputs, inputs_json, parse_inputs, read_inputs
from spirvane.workload.textures import is_texture

_BUILT_IN = Path(__file__).with_name("suite")
_SEEDS = range(5)  # Each draws from other ranges.
# The first Vulkan that takes each version of SPIR-V, by its minor number.
_ENVIRONMENTS = ("vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3")


def built_in_files() -> list[tuple[str, str]]:
    return [(path.name, str(path)) for path in sorted(_BUILT_IN.glob("*.spv"))]


def built_in_binaries() -> list[bytes]:
    return [Path(path).read_bytes() for _, path in built_in_files()]


def read_subject(name: str, path: str, target_env: str | None, suite: str | None = None) -> Subject:
    """With the inputs that lie beside it, which may be partial, or none.

    Those end up in findings, which are shared, so they must come from the `suite` folder, or else the shader's own.
    """
    beside, name = Path(path).with_suffix(".inputs.json"), printable(name)
    try:
        binary = read_source(path, target_env).binary
        inputs = read_inputs(beside, suite or str(beside.parent)) if os.path.lexists(beside) else None
        return Subject(name, binary, "" if inputs is None else standalone(binary, inputs), target_env or "")
    except (SpirvError, OSError) as error:
        return Subject(name, b"", set_aside=_first_line(error.report() if isinstance(error, SpirvError) else error))


def standalone(binary: bytes, inputs: Inputs) -> str:
    """The text of an inputs file that names no other. It has buffers as bytes, so their types are checked first."""
    if any(isinstance(each, ArrayBytes) for each in (inputs.push_constants, *inputs.buffers.values())):
        Runner(binary, inputs).complete(inputs)
    return inputs_json(inputs)


def digest(subjects: Iterable[Subject]) -> str:
    return hashlib.sha256(repr([(each.name, each.binary, each.inputs) for each in subjects]).encode()).hexdigest()


def _prepare(subject: Subject, settings: Settings | None = None) -> Subject:
    try:
        return subject if subject.set_aside else _with_inputs(_with_environment(subject), settings)
    except SpirvError as error:
        return _set_aside(_first_line(error), subject)


def _set_aside(reason: str, subject: Subject, *_: object) -> Subject:
    return Subject(subject.name, b"", set_aside=reason)


def _with_environment(subject: Subject) -> Subject:
    """Under Vulkan's rules if the shader keeps them, so that drivers can take its variants."""
    minor = min(read_stream(subject.binary).version >> 8 & 0xFF, len(_ENVIRONMENTS) - 1)
    for name in [subject.target_env] if subject.target_env else [_ENVIRONMENTS[minor], "spv1.6"]:
        faults = validate(subject.binary, target_env=name)
        if not faults:
            return replace(subject, target_env=name)
    raise InvalidModule(faults)


def _with_inputs(subject: Subject, settings: Settings | None) -> Subject:
    """Made-up textures have levels and samplers that differ, unless a target then departs from the interpreter."""
    choices = [parse_inputs(subject.inputs)] if subject.inputs else [Inputs(seed=seed) for seed in _SEEDS]
    runner = Runner(subject.binary, choices[0])
    if runner.entry.stage == "kernel":
        raise SpirvError("it is an OpenCL kernel")
    can_vary = not subject.inputs and any(map(is_texture, runner.entry.descriptors))
    for is_varied, choice in product((True, False) if can_vary else (False,), choices):
        inputs = replace(runner.complete(choice, is_varied), maintenance8=bool(choice.maintenance8))
        # Made-up inputs often give a loop no end.
        result = runner.run(inputs, STEP_LIMIT if subject.inputs else EQUIV_STEP_LIMIT)
        if result.depends_on_order:
            raise SpirvError("its result depends on the order of atomic operations")
        if not result.undefined:
            ready = replace(subject, inputs=inputs_json(inputs))
            if not is_varied or settings is None or _suits_targets(ready, settings):
                return ready
    raise SpirvError(f"{result.undefined[0].code}: {result.undefined[0].message}")


def _suits_targets(subject: Subject, settings: Settings) -> bool:
    """Vulkan lets a driver estimate the level of detail, and round either way at the edge of a texel."""
    trial = Trial(settings, subject)
    runs = [(name, find_target(name, settings).passes_for(None)) for name in settings.targets]
    return all(trial.try_once(name, subject.binary, False, passes).kind == PASSED for name, passes in runs)


def _first_line(error: object) -> str:
    return printable(str(error).partition("\n")[0])


PREPARE = Task(_prepare, _set_aside)

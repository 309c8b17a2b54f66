"""`wgsl --verify`: run the translation on wgpu beside the original in the interpreter."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from spirvane.devices.device import open_device
from spirvane.devices.handles import sampling_uses
from spirvane.devices.job import DeviceError, DeviceMissing
from spirvane.devices.supply import Supply
from spirvane.errors import Unsupported
from spirvane.interpreter.equivalence import EQUIV_STEP_LIMIT, can_show_a_difference
from spirvane.interpreter.loading import LoadedModule
from spirvane.interpreter.runner import Runner
from spirvane.wgsl.translation import spec_ids
from spirvane.workload.comparison import Difference, find_difference
from spirvane.workload.images import GivenImage
from spirvane.workload.inputs import Inputs
from spirvane.workload.results import RunResult
from spirvane.workload.samplers import Sampler
from spirvane.workload.slots import describe
from spirvane.workload.textures import is_texture

TOLERANCE = 2e-3  # For shaders that compute with floats. The others must be exact.
# One run for each, which is also enough to meet every range of the generated numbers.
_SAMPLERS = [Sampler(*way) for way in product(("linear", "nearest"), ("clamp_to_edge", "repeat", "mirrored_repeat"))]
_RUNS_WITH_LEVELS = 3
_ADVICE = "give inputs that suit it with --inputs, or leave out --verify"


class Mismatch(NamedTuple):
    difference: Difference
    inputs: Inputs


def verify_translation(binary: bytes, given: Inputs, tolerance: float, options: Mapping[str, Any]) -> Mismatch | None:
    """Of the entry points that `given` selects, each translated alone with `options`, which are `to_wgsl`'s.

    Raises Unsupported if one of them cannot be compared at all.
    """
    loaded = LoadedModule(binary)
    for entry in loaded.select(given.entry_point, given.stage):
        chosen = replace(given, entry_point=entry.name, stage=entry.stage)
        if mismatch := _Verifier(binary, loaded, chosen, tolerance, options).run():
            return mismatch
    return None


class _Verifier:
    def __init__(
        self, binary: bytes, loaded: LoadedModule, given: Inputs, tolerance: float, options: Mapping[str, Any]
    ) -> None:
        known = dict(spec_ids(loaded.module))  # In a folder, only some modules have each.
        constants = {key: each for key, each in given.spec_constants.items() if key in known}
        # The translation has the exact remainder of negative numbers.
        self._given = replace(given, spec_constants=constants, maintenance8=True)
        self._binary = binary
        self._tolerance = tolerance
        self._options = options
        self._runner = Runner(loaded, self._given)
        entry = self._runner.entry
        self._uses = sampling_uses(loaded, loaded.entry_points[entry.name, entry.stage])

    def run(self) -> Mismatch | None:
        compared, obstacle = False, ""
        for seed, sampler in enumerate(_SAMPLERS, self._given.seed or 0):
            inputs = self._inputs(seed, sampler)
            expected = self._runner.run(inputs, EQUIV_STEP_LIMIT)
            if not can_show_a_difference(expected, inputs):
                obstacle = f"is undefined: {expected.undefined[0].message}"
            elif difference := self._difference(inputs, expected):
                if not expected.depends_on_order:
                    return Mismatch(difference, inputs)
                obstacle = "depends on the order of atomic operations"
            else:
                compared = True
        if not compared:
            place = f"entry point {self._given.entry_point!r} {obstacle}"
            raise Unsupported("verifying a shader that has no certain result on any input tried", place, _ADVICE)
        return self._run_with_levels()

    def _run_with_levels(self) -> Mismatch | None:
        """Drivers may pick levels in their own ways, so a run counts only if Vulkan gives the interpreter's result."""
        start = self._given.seed or 0
        for seed in range(start, start + _RUNS_WITH_LEVELS * any(map(is_texture, self._runner.entry.descriptors))):
            inputs = self._inputs(seed, None)
            expected = self._runner.run(inputs, EQUIV_STEP_LIMIT)
            if not can_show_a_difference(expected, inputs) or expected.depends_on_order:
                continue
            try:
                original = self._on_vulkan(inputs)
                is_steady = not find_difference(expected, original, self._tolerance * expected.may_round)
                if is_steady and (difference := self._difference(inputs, expected)):
                    return Mismatch(difference, inputs)
            except (Unsupported, DeviceError, DeviceMissing):
                break
        return None

    def _inputs(self, seed: int, sampler: Sampler | None) -> Inputs:
        """Varied, if there is no sampler. An image that is compared keeps one channel, as it does on any device."""
        entry = self._runner.entry
        samplers = {each.slot(): sampler for each in entry.descriptors if each.has_sampler and sampler}
        given = replace(self._given, seed=seed, samplers={**samplers, **self._given.samplers})
        inputs = self._runner.complete(given, sampler is None)
        supply, depths = Supply(entry, inputs, self._uses), {}
        for slot in filter(supply.is_depth, inputs.images):
            descriptor = next(each for each in supply.descriptors(slot) if each.image)
            assert descriptor.image is not None
            image = GivenImage(describe(descriptor), descriptor.image, inputs.images[slot])
            depths[slot] = tuple(level[..., :1] for level in image.levels)
        return replace(inputs, images={**inputs.images, **depths})

    def _on_vulkan(self, inputs: Inputs) -> RunResult:
        """A driver without `maintenance8` still shows how it rounds."""
        return open_device("vulkan").run(self._binary, replace(inputs, maintenance8=None))

    def _difference(self, inputs: Inputs, expected: RunResult) -> Difference | None:
        tolerance = self._tolerance * expected.may_round
        actual = open_device("webgpu").run(self._binary, inputs, **self._options)
        if self._options.get("flip_y") and "Position" in actual.outputs:
            actual.outputs["Position"][:, 1] *= -1
        difference = find_difference(expected, actual, tolerance)
        if difference is None:
            return None
        # A driver rounds, filters and forms subgroups its own way. What it also does to the original is not our doing.
        try:
            original = self._on_vulkan(inputs)
        except (Unsupported, DeviceError, DeviceMissing):
            return difference
        return find_difference(original, actual, tolerance, expected) and difference

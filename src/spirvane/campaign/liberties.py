"""Find out whether a result rests on something that the specification leaves open. If so, nobody is blamed for another.

The interpreter makes one choice of each. It runs again with others, on other inputs or on twins of the module.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from spirvane.campaign import twins
from spirvane.formats.binary.loader import load_module
from spirvane.formats.binary.writer import write_module
from spirvane.interpreter.runner import Runner
from spirvane.ir.module import Module
from spirvane.reflection.model import EntryPointInfo
from spirvane.workload.comparison import find_difference
from spirvane.workload.images import levels_of
from spirvane.workload.inputs import Inputs
from spirvane.workload.results import RunResult

ANY_SUBGROUP_SIZE = (32, 1, 2, 4, 8, 16, 64, 128)
_SUBGROUP_BUILT_INS = ("Subgroup", "NumSubgroups")
_ORDER = "the order of atomic operations"
_SUBTEXEL = 1 / 16  # Vulkan asks for four bits of a position within a texel.
_SUBGROUP_OPERATIONS = ("OpGroupNonUniform", "OpSubgroup")


class Freedom(NamedTuple):
    """How much a target may choose."""

    subgroup_sizes: Sequence[int]
    runs_shaders: bool  # If not, it makes a module, which the interpreter runs with its own samplers and subgroups.


class _Choice(NamedTuple):
    what: str
    edit: Callable[[Module], bool] | None = None
    inputs: Inputs | None = None


def open_choice(binary: bytes, expected: RunResult, tolerance: float, freedom: Freedom, step_limit: int) -> str:
    """What `expected`, the interpreter's result, depends on. Empty if every correct target must give it."""
    entry, inputs = expected.entry, expected.inputs
    assert entry and inputs
    if expected.depends_on_order:
        return _ORDER
    module = load_module(binary)
    names = {twins.name_of(module, each) for each in twins.code_of(module)}
    samples = any(map(twins.is_sampling, twins.code_of(module)))
    module.release()
    if found := _beyond_trying(entry, inputs, names, samples, freedom):
        return found
    for what, edit, other in _choices(entry, inputs, names, freedom):
        twin = _edited(binary, edit) if edit else binary
        if twin is not None:
            given = replace(other or inputs, seed=0)
            result = Runner(twin, given).run(given, step_limit)
            if result.depends_on_order or find_difference(expected, result, tolerance):
                return _ORDER if result.depends_on_order else what
    return ""


def sees_subgroups(entry: EntryPointInfo) -> bool:
    return any((each.builtin or "").startswith(_SUBGROUP_BUILT_INS) for each in entry.inputs)


def _edited(binary: bytes, edit: Callable[[Module], bool]) -> bytes | None:
    module = load_module(binary)
    twin = write_module(module) if edit(module) else None
    module.release()
    return twin


def _beyond_trying(entry: EntryPointInfo, inputs: Inputs, names: set[str], samples: bool, freedom: Freedom) -> str:
    """The choices that the interpreter has no other way to make."""
    if not freedom.runs_shaders:
        return ""
    shared = [name for name in names if name.startswith(_SUBGROUP_OPERATIONS)]
    built_ins = {each.builtin for each in entry.inputs}
    leaves_quad = sees_subgroups(entry) or any("Quad" not in name for name in shared)
    if entry.stage != "compute" and (leaves_quad or (shared and entry.stage == "vertex")):
        return "which vertices or fragments share a subgroup"
    sees_helpers = "HelperInvocation" in built_ins or "OpIsHelperInvocationEXT" in names
    if sees_helpers and (shared or samples or any(name.startswith(("OpDPd", "OpFwidth")) for name in names)):
        return "which invocations are helpers"
    if entry.stage == "vertex" and any(name.startswith("OpAtomic") for name in names):
        return "how often each vertex is shaded"
    if samples and any(len(levels_of(image)) > 1 for image in inputs.images.values()):
        return "how the level of detail is estimated"
    return ""


def _choices(entry: EntryPointInfo, inputs: Inputs, names: set[str], freedom: Freedom) -> Iterator[_Choice]:
    shares = any(name.startswith(_SUBGROUP_OPERATIONS) for name in names)
    if entry.stage == "compute" and (shares or sees_subgroups(entry)):
        if freedom.runs_shaders:
            for size in freedom.subgroup_sizes:
                yield _Choice("the size of subgroups", inputs=replace(inputs, subgroup_size=size))
            scatter = partial(twins.scatter_invocations, entry.workgroup_size or (1, 1, 1))
            yield _Choice("which invocations share a subgroup", scatter)
        # Invocations need not reconverge, nor need a subgroup be full. Either is much like a smaller size.
        for size in (1, 4) if shares else ():
            yield _Choice("which invocations are active together", inputs=replace(inputs, subgroup_size=size))
    if freedom.runs_shaders:
        if not names.isdisjoint(("OpSRem", "OpSMod")):
            yield _Choice("the remainder of a negative number", inputs=replace(inputs, maintenance8=False))
        sides = [side for image in inputs.images.values() for side in levels_of(image)[0].shape[-3:-1] if side > 1]
        for offset in (_SUBTEXEL, -_SUBTEXEL):
            yield _Choice("how textures are filtered", partial(twins.move_samples, offset / min(sides or [1])))
    yield _Choice("whether a derivative is fine or coarse", twins.regrain_derivatives)
    yield _Choice("the width of relaxed integers", twins.narrow_integers)
    for number in (0.0, -0.0):
        yield _Choice("the sign of a zero", partial(twins.replace_floats, "zero", number))
    yield _Choice("subnormal floats", partial(twins.replace_floats, "subnormal", 0.0))
    yield _Choice("a NaN or an infinity", partial(twins.replace_floats, "not finite", 1.5))
    for seed in range(3):
        for sign in (1, -1):
            yield _Choice("how floats round", partial(twins.round_otherwise, seed, sign))

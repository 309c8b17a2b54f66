"""The lowerings, in the order that they run."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Final, final

from spirvane.wgsl.lowerings.arguments import pass_originals
from spirvane.wgsl.lowerings.barriers import lower_barriers
from spirvane.wgsl.lowerings.bindings import assign_bindings
from spirvane.wgsl.lowerings.choices import join_choices
from spirvane.wgsl.lowerings.conditions import join_calls, join_conditions
from spirvane.wgsl.lowerings.constants import hide_constants, lower_non_finite
from spirvane.wgsl.lowerings.exits import add_returns, end_loops
from spirvane.wgsl.lowerings.halves import pack_halves
from spirvane.wgsl.lowerings.inputs import lower_inputs
from spirvane.wgsl.lowerings.lanes import join_lanes
from spirvane.wgsl.lowerings.limits import check_counts, check_stages
from spirvane.wgsl.lowerings.memory import lower_memory
from spirvane.wgsl.lowerings.nesting import check_nesting, flatten_chains, limit_nesting
from spirvane.wgsl.lowerings.outputs import lower_outputs
from spirvane.wgsl.lowerings.parameters import specialize_parameters
from spirvane.wgsl.lowerings.phis import join_phis
from spirvane.wgsl.lowerings.polyfills import POLYFILLED, add_polyfills
from spirvane.wgsl.lowerings.resource_arrays import split_resource_arrays
from spirvane.wgsl.lowerings.switches import lower_loop_breaks, merge_fallthroughs
from spirvane.wgsl.lowerings.textures import lower_textures
from spirvane.wgsl.lowerings.twins import join_twins
from spirvane.wgsl.lowerings.variables import localize_privates, pass_by_value, place_variables
from spirvane.wgsl.lowerings.zeroing import zero_workgroup
from spirvane.wgsl.options import Job


@final
class Lowering:
    def __init__(self, name: str, run: Callable[[Job], None], triggers: tuple[str, ...] = ()) -> None:
        self.name = name
        self.run = run
        self.triggers = list(triggers)  # If there are any, it runs only on a program that has one of these operations.


def _rare(module: str, function: str) -> Callable[[Job], None]:
    """A lowering that is imported by the first shader that needs it."""
    return lambda job: getattr(import_module(f"spirvane.wgsl.lowerings.{module}"), function)(job)


LOWERINGS: Final = [
    Lowering("split-vectors", _rare("numbers.vectors", "split_vectors"), ("long",)),
    Lowering("pair-words", _rare("numbers.wide", "pair_words"), ("wide",)),
    Lowering("specialize-parameters", specialize_parameters, ("call",)),
    Lowering("split-resource-arrays", split_resource_arrays, ("var", "resource")),
    Lowering("buffer-images", _rare("image_atomics", "buffer_images"), ("texel_atomic",)),
    Lowering("check-coherent-images", _rare("coherence", "check_coherent_images"), ("coherent",)),
    Lowering("lower-textures", lower_textures, ("resource",)),
    Lowering("zero-workgroup", zero_workgroup, ("var",)),
    Lowering("lower-memory", lower_memory, ("var",)),
    Lowering("widen-integers", _rare("numbers.narrow", "widen_integers"), ("narrow",)),
    Lowering("leave-after-discards", _rare("discards", "leave_after_discards"), ("kill",)),
    Lowering("merge-fallthroughs", merge_fallthroughs, ("fallthrough",)),
    Lowering("lower-loop-breaks", lower_loop_breaks, ("break_loop",)),
    Lowering("join-conditions", join_conditions, ("if",)),
    Lowering("join-phis", join_phis, ("if",)),
    Lowering("add-returns", add_returns),
    Lowering("settle-modes", _rare("modes", "settle_modes"), ("mode",)),
    Lowering("lower-inputs", lower_inputs, ("input",)),
    Lowering("lower-outputs", lower_outputs),
    Lowering("add-polyfills", add_polyfills, POLYFILLED),
    Lowering("lower-non-finite", lower_non_finite),
    Lowering("pack-halves", pack_halves, ("half",)),
    Lowering("check-counts", check_counts),
    Lowering("limit-nesting", limit_nesting, ("if", "loop", "switch")),
    Lowering("end-loops", end_loops, ("loop",)),
    Lowering("join-twins", join_twins),
    Lowering("localize-privates", localize_privates, ("var",)),
    Lowering("pass-by-value", pass_by_value, ("call",)),
    Lowering("pass-originals", pass_originals, ("call",)),
    Lowering("join-calls", join_calls, ("call",)),
    Lowering("join-choices", join_choices, ("if",)),
    Lowering("place-variables", place_variables, ("var",)),
    Lowering("join-lanes", join_lanes, ("construct",)),
    Lowering("shield-precise", _rare("precision", "shield_precise"), ("precise",)),
    Lowering("hide-constants", hide_constants),
    Lowering("assign-bindings", assign_bindings, ("var", "resource")),
    Lowering("check-stages", check_stages),
    Lowering("flatten-chains", flatten_chains),  # Again, since a new declaration can break an `else if`.
    Lowering("lower-barriers", lower_barriers),
    Lowering("check-nesting", check_nesting),
]


def lower(job: Job) -> None:
    _verify(job, "reading", False)
    for lowering in LOWERINGS:
        if not lowering.triggers or job.program.has_any(lowering.triggers):
            lowering.run(job)
            _verify(job, lowering.name, False)
    _verify(job, "all lowerings", True)


def _verify(job: Job, after: str, is_lowered: bool) -> None:
    if job.options.verify:
        from spirvane.wgsl.verifier import verify

        verify(job.program, after, is_lowered)

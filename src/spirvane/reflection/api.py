"""The public functions that describe the interface of a module, and of a pipeline."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable

from spirvane.arguments import as_binaries, as_list
from spirvane.collector import PausedCollector
from spirvane.errors import UsageError
from spirvane.formats.source import Source
from spirvane.reflection.model import Reflection
from spirvane.reflection.pipeline import Pipeline, merge_stages
from spirvane.reflection.reflector import Reflector, SpecValues
from spirvane.validator.api import loaded


def reflect(
    binary: bytes, *, spec_constants: SpecValues | None = None, warn: Callable[[str], object] = warnings.warn
) -> Reflection:
    """The module's entry points, descriptors, push constants and specialization constants.

    Array lengths and workgroup sizes are those that follow from `spec_constants`, a mapping from
    names or ids to values, and from the defaults of the rest. `warn` is told if something that the built-in grammar
    lacks declares or decorates anything, so that the description may be incomplete.
    """
    with (
        PausedCollector(),
        loaded(binary, False, True, skip_block_layout=True, needs_offsets=True, allow_late_counters=True) as module,
    ):
        if module.has_unknowns:
            from spirvane.analysis.unknowns import Reach
            from spirvane.edit.anchors import drop_anchors

            reach = Reach(module)
            if any(not module.definition(one).in_block for one in reach.obscure):
                warn(f"there are no rules for {reach.summary()}, so the description may be incomplete")
            drop_anchors(module, reach.named_or_reached())  # What unknown words may use counts as used.
        return Reflector(module, spec_constants or {}).reflection()


def reflect_pipeline(
    binaries: Iterable[bytes],
    *,
    entry_points: Iterable[str] | None = None,
    spec_constants: SpecValues | None = None,
    warn: Callable[[str], object] = warnings.warn,
) -> Pipeline:
    """One layout for the stages of a pipeline, in any order, with `errors` and `warnings` where they disagree.

    The stages are the modules' entry points, or those with one of the names in `entry_points`. A name in
    `spec_constants` holds for each module that has it. Raises UsageError if the stages make no pipeline.
    """
    names = None if entry_points is None else as_list(entry_points, str, "the entry points")
    unclaimed = {key for key in spec_constants or {} if isinstance(key, str)}
    entries = []
    for position, binary in enumerate(as_binaries(binaries, "the modules"), 1):
        with Source(f"input {position}", binary):
            reflection = reflect(binary, warn=warn)
            own = {each.name for each in reflection.spec_constants if each.name}
            if given := {
                key: value for key, value in (spec_constants or {}).items() if key in own or type(key) is not str
            }:
                reflection = reflect(binary, spec_constants=given, warn=lambda message: None)
        unclaimed -= own
        entries += reflection.entry_points
    if unclaimed:
        raise UsageError(f"no stage has a specialization constant called {min(unclaimed)!r}")
    return merge_stages(entries, names)

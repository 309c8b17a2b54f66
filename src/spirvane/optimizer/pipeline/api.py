"""The public function that optimizes the stages of a pipeline together."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from spirvane.analysis.capabilities import has_capability
from spirvane.arguments import as_binaries, as_list
from spirvane.errors import InvalidModule, Unsupported
from spirvane.formats.source import Source
from spirvane.grammar.enums import Capability
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT
from spirvane.ir.module import Module
from spirvane.optimizer.api import optimize
from spirvane.optimizer.pipeline.blocks import drop_members, idle_members
from spirvane.optimizer.pipeline.outputs import demand_of, trim_outputs
from spirvane.optimizer.pipeline.sides import Side
from spirvane.optimizer.plan import PROVE, Plan
from spirvane.reflection.matching import are_joined, in_order, mismatches
from spirvane.reflection.model import EntryPointInfo
from spirvane.reflection.reflector import Reflector
from spirvane.validator.api import loaded
from spirvane.validator.options import WILL_BE_LEGALIZED

_REMOVE_DEAD = "--eliminate-dead-code-aggressive"
_ONLY_FOR_THE_USERS_PASSES = ("verify", "proof_timeout", "print_all", "time_report", WILL_BE_LEGALIZED)
_MOST_ROUNDS = 8  # An output that is read back dies only after the outputs that were computed from it.


def optimize_pipeline(
    binaries: Iterable[bytes],
    passes: Iterable[str | Callable[[Module], object]] = ("-O",),
    *,
    entry_points: Iterable[str] | None = None,
    target_env: str = DEFAULT_ENVIRONMENT,
    warn: Callable[[str], object] = warnings.warn,
    **options: bool | float | str,
) -> list[bytes]:
    """Optimize each module as `optimize` does, and then remove what no later stage of the pipeline reads.

    The stages are the modules' entry points, or those with one of the names in `entry_points`. The results come in
    the order of the inputs, and are right only for use with each other.

    Raises UsageError if the stages make no pipeline, and InvalidModule if one reads what the one before does not give.
    """
    names = None if entry_points is None else as_list(entry_points, str, "the entry points")
    passes = as_list(passes, object, "the passes")
    # But for a proof's, all warnings are about unknown things, and a module with those is refused below.
    settings = {"target_env": target_env, "warn": lambda message: None, **options, **Plan(passes).settings}
    proving: dict[str, Any] = {"warn": warn} if settings.get("verify") == PROVE else {}
    modules = []
    for position, binary in enumerate(as_binaries(binaries, "the modules"), 1):
        with Source(f"input {position}", binary):
            binary = optimize(binary, passes, **settings | proving)
        tidy = [_REMOVE_DEAD, *[flag for flag in passes if flag in ("-O", "-Os")][-1:]]
        modules.append(_Module(f"input {position}", binary, tidy, settings))
    found = [(module, entry) for module in modules for entry in module.entry_points()]
    stages = [_Stage(*found[at]) for at in in_order([entry for _, entry in found], names)]
    for later, earlier in pairwise(reversed(stages)):
        # Shortcut: a stage that is not joined to the next has no outputs.
        if are_joined(earlier.info, later.info):
            _trim(earlier, later, bool(settings.get("preserve_interface")))
    return [module.binary for module in modules]


class _Module:
    def __init__(self, name: str, binary: bytes, tidy: list[Any], settings: dict[str, Any]) -> None:
        self.binary = binary
        self._name = name
        self._tidy = tidy
        self._settings = {key: value for key, value in settings.items() if key not in _ONLY_FOR_THE_USERS_PASSES}
        self.run([_REMOVE_DEAD])

    def run(self, passes: list[Any]) -> None:
        with Source(self._name, self.binary):
            self.binary = optimize(self.binary, passes, **self._settings)

    def tidy(self) -> None:
        self.run(self._tidy)

    @contextmanager
    def opened(self) -> Iterator[Module]:
        with Source(self._name, self.binary), loaded(self.binary, True, skip_block_layout=True) as module:
            yield module

    def entry_points(self) -> list[EntryPointInfo]:
        with self.opened() as module:
            if has_capability(module, Capability.GEOMETRY_SHADER_PASSTHROUGH_NV):
                raise Unsupported("a pipeline whose geometry shader passes its inputs through")
            return Reflector(module, {}).reflection().entry_points


class _Stage:
    def __init__(self, module: _Module, info: EntryPointInfo) -> None:
        self.module = module
        self.info = info

    @contextmanager
    def side(self, is_output: bool) -> Iterator[Side]:
        with self.module.opened() as module:
            yield Side(module, self.info, is_output)

    def edit(self, is_output: bool, change: Callable[[Side], None]) -> bool:
        """Returns whether the module has changed."""

        def pipeline(module: Module) -> None:
            change(Side(module, self.info, is_output))

        before = self.module.binary
        self.module.run([pipeline, _REMOVE_DEAD])
        return self.module.binary != before


def _trim(earlier: _Stage, later: _Stage, keeps_variables: bool) -> None:
    with earlier.side(True) as outputs, later.side(False) as inputs:
        if faults := mismatches(outputs.info, inputs.info):
            raise InvalidModule(faults)
        demand = demand_of(inputs)
    for _ in range(_MOST_ROUNDS):
        # Shortcut: further rounds would change nothing.
        if not earlier.edit(True, lambda side: trim_outputs(side, demand, keeps_variables)):
            break
        earlier.module.tidy()
    with earlier.side(True) as outputs, later.side(False) as inputs:
        unread, unwritten = idle_members(inputs), idle_members(outputs)
    idle = {shape: unread[shape] & members for shape, members in unwritten.items() if shape in unread}
    # Shortcut: without `any(idle.values())`, nothing would be dropped.
    if any(idle.values()) and not keeps_variables:
        earlier.edit(True, lambda side: drop_members(side, idle))
        later.edit(False, lambda side: drop_members(side, idle))

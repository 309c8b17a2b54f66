"""A module with all that its entry points share, so that running each costs only what it reaches."""

from __future__ import annotations

from functools import cached_property

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.entry_points import EntryPoint, entry_points, select_entry_points
from spirvane.errors import CannotJudge, Diagnostic, InvalidModule
from spirvane.formats.binary.reader import read_stream
from spirvane.grammar import op
from spirvane.interpreter.debug_info import without_opencl_debug_info
from spirvane.interpreter.scalar.writer import TypeSurvey
from spirvane.ir.module import Module
from spirvane.reflection.reflector import Reflector, SpecValues
from spirvane.validator.api import load_valid
from spirvane.validator.explain import Explainer
from spirvane.validator.faults import Fault


def load_runnable(binary: bytes) -> Module:
    """A kernel whose only faults are in its debug information is loaded without that."""
    try:
        return _load(binary)
    except (InvalidModule, CannotJudge):
        if (plain := without_opencl_debug_info(bytes(binary))) == binary:
            raise
    return _load(plain)


def _load(binary: bytes) -> Module:
    """Any layout can be run, and so can variables that hold pointers."""
    return load_valid(binary, skip_block_layout=True, needs_offsets=True, relax_logical_pointer=True)


class LoadedModule:
    def __init__(self, binary: bytes, names: dict[int, str] | None = None) -> None:
        """`names` are what assembly text calls the ids."""
        self.binary = bytes(binary)
        self._names = names or {}
        self.module = load_runnable(binary)
        self.entry_points = {(entry.name, entry.stage): entry for entry in entry_points(self.module)}
        self.calls = CallGraph(self.module)
        self.types = TypeSurvey(self.module)
        self._reflected: tuple[SpecValues, Reflector] | None = None

    def select(self, name: str | None, stage: str | None) -> list[EntryPoint]:
        """Raises UsageError if the name and stage rule out all."""
        exact = self.entry_points.get((name, stage)) if name and stage else None
        return [exact] if exact else select_entry_points(self.module, name, stage)

    def reflector(self, spec_values: SpecValues) -> Reflector:
        if self._reflected is None or self._reflected[0] != spec_values:
            self._reflected = dict(spec_values), Reflector(self.module, spec_values, self.calls)
        return self._reflected[1]

    @cached_property
    def has_signed_remainders(self) -> bool:
        return any(each.opcode in (op.S_REM, op.S_MOD) for each in self.module.instructions())

    def explain(self, faults: list[Fault]) -> list[Diagnostic]:
        return self._explainer.diagnostics(faults, 0)

    @cached_property
    def _explainer(self) -> Explainer:
        stream = read_stream(self.binary)
        return Explainer(stream.definitions, stream.instructions, self._names)

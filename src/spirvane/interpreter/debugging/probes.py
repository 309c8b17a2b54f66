"""Choose the probes for what a user wants to see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from spirvane.errors import UsageError
from spirvane.interpreter.loading import LoadedModule
from spirvane.interpreter.scalar.monitor import Place
from spirvane.interpreter.scalar.writer import Probe, Writer

_AXES = {"vertex": 1, "fragment": 2}


@dataclass(frozen=True)
class Watch:
    """True if anything is to be watched."""

    trace: int | Sequence[int] | None = None
    coverage: bool = False
    profile: bool = False

    def __bool__(self) -> bool:
        return self.trace is not None or bool(self.coverage or self.profile)

    def probes(self, writer: Writer, loaded: LoadedModule, stage: str) -> list[Probe]:
        from spirvane.interpreter.debugging.counting import Counting
        from spirvane.interpreter.debugging.lines import Lines
        from spirvane.interpreter.debugging.tracing import Tracing

        lines = Lines(loaded)
        if self.coverage and not lines.has_source:
            raise UsageError("coverage needs source lines, and the module has none; compile it with -g")
        found: list[Probe] = (
            [] if self.trace is None else [Tracing(writer, lines, self._place(stage), stage == "kernel")]
        )
        return found + ([Counting(writer, lines, self.coverage, self.profile)] if self.coverage or self.profile else [])

    def check_place(self, stage: str, extent: Place) -> None:
        if self.trace is not None and any(at >= size for at, size in zip(self._place(stage), extent, strict=True)):
            raise UsageError(f"cannot trace {self._place(stage)}: the run's extent is {' by '.join(map(str, extent))}")

    def _place(self, stage: str) -> Place:
        axes = _AXES.get(stage, 3)
        numbers: list[Any] = list(self.trace) if isinstance(self.trace, list | tuple) else [self.trace]
        if not 0 < len(numbers) <= axes or not all(isinstance(each, Integral) and int(each) >= 0 for each in numbers):
            raise UsageError(f"trace takes up to {axes} whole number(s) in the {stage} stage, found {self.trace!r}")
        return (*map(int, numbers), *[0] * (axes - len(numbers)))


NO_WATCH = Watch()

"""--verify: run a module before and after, and find the pass that made the difference."""

from __future__ import annotations

from typing import Final

from spirvane.errors import ChangedByPass, Unsupported
from spirvane.interpreter.api import equiv
from spirvane.optimizer.driver import Driver
from spirvane.optimizer.passes.simplify.floats import states_liberties
from spirvane.optimizer.steps import Step

_FAST_MATH_TOLERANCE: Final = 1e-3  # Regrouped float arithmetic rounds differently.


class Verifier:
    """A pass that changes the interface on purpose is not compared. The stretches before and after it are."""

    def __init__(self, driver: Driver, binary: bytes) -> None:
        is_exact = not (driver.options.fast_math or states_liberties(driver.module))
        self._tolerance = 0.0 if is_exact else _FAST_MATH_TOLERANCE
        self._start = binary
        self._since: list[tuple[str, bytes]] = []

    def record(self, driver: Driver, step: Step) -> None:
        binary = driver.binary()
        if step.keeps_behavior:
            self._since.append((step.name, binary))
        else:
            self.check()
            self._start, self._since = binary, []

    def check(self) -> None:
        if not self._since:
            return
        outcome = equiv(self._start, self._since[-1][1], tolerance=self._tolerance)
        if outcome.difference is not None:
            for name, binary in self._since:
                difference = equiv(self._start, binary, outcome.inputs, runs=1, tolerance=self._tolerance).difference
                # Implied: the last `binary is` known to differ on these inputs.
                if difference is not None or binary is self._since[-1][1]:
                    raise ChangedByPass(name, str(difference or outcome.difference), outcome.inputs)
        if outcome.untested:
            place = ", ".join([f"entry point {name!r}" for name in outcome.untested])
            advice = "compare the modules with `spirvane equiv --inputs`"
            raise Unsupported("verifying a shader that is undefined on all random inputs", place, advice)

"""The public function that compares modules by running them."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

from spirvane.arguments import as_binary
from spirvane.errors import UsageError
from spirvane.interpreter.equivalence import EQUIV_STEP_LIMIT, RUNS, Equivalence, compare_modules
from spirvane.spelling import suggestion
from spirvane.workload.inputs import Inputs


def equiv(
    first: bytes,
    second: bytes,
    inputs: Inputs | None = None,
    *,
    runs: int = RUNS,
    tolerance: float = 0.0,
    step_limit: int = EQUIV_STEP_LIMIT,
    **given: Any,
) -> Equivalence:
    """Test that `second` does what `first` does, wherever that is defined. This is testing, not proof.

    Each entry point is run `runs` times. Inputs are given as to `run`, and the rest come from consecutive seeds.
    Floats may differ by `tolerance` times the larger of 1 and their magnitude.
    """
    if not isinstance(runs, int) or runs < 1 or not tolerance >= 0:
        raise UsageError(f"runs must be above 0 and tolerance at least 0, found {runs!r} and {tolerance!r}")
    return compare_modules(
        as_binary(first), as_binary(second), merge_inputs(inputs, given), runs, tolerance, step_limit
    )


def merge_inputs(inputs: Inputs | None, given: dict[str, Any]) -> Inputs:
    if not isinstance(inputs, Inputs | None):
        raise UsageError(f"inputs must be an Inputs, found {type(inputs).__name__}; Inputs.load reads a file")
    known = [each.name for each in fields(Inputs)]
    for name in given.keys() - known:
        raise UsageError(f"there is no input called {name!r}{suggestion(name, known)}")
    return replace(inputs or Inputs(), **given)

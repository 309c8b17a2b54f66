"""The public functions that run shaders."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

from spirvane.arguments import as_binary
from spirvane.errors import UsageError
from spirvane.interpreter.equivalence import EQUIV_STEP_LIMIT, RUNS, Equivalence, compare_modules
from spirvane.interpreter.runner import STEP_LIMIT, Runner
from spirvane.spelling import suggestion
from spirvane.workload.budget import MEMORY_LIMIT
from spirvane.workload.inputs import Inputs
from spirvane.workload.results import RunResult, UndefinedBehavior


def run(
    binary: bytes,
    inputs: Inputs | None = None,
    *,
    strict: bool = False,
    step_limit: int = STEP_LIMIT,
    memory_limit: int = MEMORY_LIMIT,
    **given: Any,
) -> RunResult:
    """Run a compute, vertex or fragment shader on the CPU. What it is given is not changed.

    Further keywords are the fields of Inputs: `entry_point`, `stage`, `workgroups`, `buffers`, `values`, `seed`...
    Whatever is undefined is listed in the result's `undefined`, or with `strict` raises UndefinedBehavior.
    `step_limit` caps the loop iterations and calls of each workgroup, quad or vertex, and `memory_limit` the
    MiB of the whole run.
    """
    inputs = _merged(inputs, given)
    result = Runner(as_binary(binary), inputs, memory_limit=memory_limit).run(inputs, step_limit)
    if strict and result.undefined:
        raise UndefinedBehavior(result.undefined)
    return result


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
    return compare_modules(as_binary(first), as_binary(second), _merged(inputs, given), runs, tolerance, step_limit)


def _merged(inputs: Inputs | None, given: dict[str, Any]) -> Inputs:
    if not isinstance(inputs, Inputs | None):
        raise UsageError(f"inputs must be an Inputs, found {type(inputs).__name__}; Inputs.load reads a file")
    known = [each.name for each in fields(Inputs)]
    for name in given.keys() - known:
        raise UsageError(f"there is no input called {name!r}{suggestion(name, known)}")
    return replace(inputs or Inputs(), **given)

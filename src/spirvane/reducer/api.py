"""The public function that reduces a module."""

from __future__ import annotations

from collections.abc import Callable

from spirvane.analysis.blocks import bodies
from spirvane.arguments import as_binary
from spirvane.errors import Diagnostic, UsageError
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT
from spirvane.reducer.driver import Reducer
from spirvane.reducer.oracle import Oracle
from spirvane.validator.api import faults_for_job, load_valid


def reduce(
    binary: bytes,
    is_interesting: Callable[[bytes], bool],
    *,
    target_env: str = DEFAULT_ENVIRONMENT,
    jobs: int = 1,
    step_limit: int | None = None,
    on_progress: Callable[[bytes], object] | None = None,
    target_function: int = 0,
    fail_on_validation_error: bool = False,
    **options: object,
) -> bytes:
    """A small module that `is_interesting` still accepts. It need not compute what the input does.

    The test sees only modules that are valid for `target_env` and `options`, which are those of
    `validate`, and none of them twice. It is called at most `step_limit` times after the first, from
    `jobs` threads at once. `on_progress` gets each smaller module as it is found. With `target_function`,
    only the code of the function with that id is reduced. `fail_on_validation_error` raises if a
    reduction that should keep any module valid does not; otherwise such a candidate is skipped.

    Raises InvalidModule for invalid input, and SpirvError if the test does not accept the input.
    """
    binary = as_binary(binary)
    module = load_valid(binary, target_env=target_env, max_errors=0, **options)
    functions = [function.id for function in bodies(module)]
    module.release()
    if target_function and target_function not in functions:
        raise UsageError(f"the target function {target_function} is not the id of a function with a body")

    def faults_of(candidate: bytes) -> list[Diagnostic]:
        return faults_for_job(candidate, target_env=target_env, max_errors=1, **options)

    oracle = Oracle(is_interesting, jobs, step_limit)
    oracle.require(binary)
    return Reducer(binary, oracle, faults_of, target_function, fail_on_validation_error, on_progress).run()

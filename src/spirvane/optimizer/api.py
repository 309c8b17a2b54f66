"""The optimizer's public function."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from spirvane.arguments import as_binary
from spirvane.collector import PausedCollector
from spirvane.errors import CANNOT_JUDGE, Diagnostic, InvalidModule, UsageError
from spirvane.formats.binary.writer import write_module
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT
from spirvane.ir.module import DEFAULT_MAX_BOUND, Module
from spirvane.optimizer.driver import Driver, time_table
from spirvane.optimizer.legality import require_legal
from spirvane.optimizer.options import DEFAULT_PEELING_THRESHOLD, Options
from spirvane.optimizer.plan import PROVE, Plan
from spirvane.optimizer.steps import Step
from spirvane.validator.api import faults_for_job, loaded
from spirvane.validator.options import WILL_BE_LEGALIZED


def optimize(
    binary: bytes,
    passes: Iterable[str | Callable[[Module], object]] = ("-O",),
    *,
    target_env: str = DEFAULT_ENVIRONMENT,
    warn: Callable[[str], object] = warnings.warn,
    **options: bool | float | str,
) -> bytes:
    """Apply passes to a module, in the order given, and return the result.

    Each of `passes` is one of spirv-opt's flags, such as "-O" or "--scalar-replacement=8", or a function
    that edits a Module. `options` are the other flags of `spirvane opt`, with underscores:
    `preserve_bindings=True`, `max_id_bound=100_000`, `scalar_block_layout=True`. `warn` is told what is left
    unoptimized because the module holds something that the built-in grammar lacks, and what `verify="prove"`
    could not settle.

    Raises InvalidModule if the input is invalid, a function leaves it so, or `verify` finds a difference,
    Unsupported if "--legalize-hlsl" cannot make it legal, and UsageError for a wrong flag.
    """
    if isinstance(passes, str):
        raise UsageError(f"passes must be a list of flags, such as {passes.split()}")
    passes = list(passes)
    if not all(isinstance(each, str) or callable(each) for each in passes):
        raise UsageError(f"each pass must be a flag or a function, found {passes}")
    plan = Plan(passes)
    with PausedCollector():
        return _run(as_binary(binary), plan, warn, **{"target_env": target_env, **options, **plan.settings})


def _run(
    binary: bytes,
    plan: Plan,
    warn: Callable[[str], object],
    *,
    fast_math: bool = False,
    preserve_bindings: bool = False,
    preserve_interface: bool = False,
    preserve_spec_constants: bool = False,
    loop_peeling_threshold: int = DEFAULT_PEELING_THRESHOLD,
    skip_validation: bool = False,
    validate_after_all: bool = False,
    print_all: bool = False,
    time_report: bool = False,
    verify: bool | str = False,
    proof_timeout: float | None = None,
    **rules: Any,
) -> bytes:
    """`rules` are for the validator."""
    if isinstance(verify, str) and verify != PROVE:
        raise UsageError(f"write --verify or --verify={PROVE}, found {verify!r}")
    if proof_timeout is not None and (verify != PROVE or not 0 < proof_timeout < math.inf):
        raise UsageError(f"--proof-timeout is for --verify={PROVE}, and must be above 0")
    options = Options(rules["target_env"], preserve_bindings, preserve_interface, preserve_spec_constants, fast_math)
    options.loop_peeling_threshold = loop_peeling_threshold
    with loaded(binary, skip_validation, True, **rules) as module:
        module.max_bound = rules.get("max_id_bound", DEFAULT_MAX_BOUND)
        driver = Driver(module, options)
        if module.has_unknowns:
            from spirvane.optimizer.guard import Guard

            driver.guard = Guard(module, warn)
        if print_all:
            driver.before_step.append(_print_before)
        if validate_after_all or (plan.has_user_passes and not skip_validation):
            driver.after_change.append(partial(_validate, validate_after_all, rules))
        if time_report:
            driver.timings = {}
        if verify:
            _run_verified(driver, plan, binary, verify == PROVE, proof_timeout, warn)
        else:
            driver.run(plan)
        if print_all:
            _print("after the last pass", driver)
        if driver.timings is not None:
            print(time_table(driver.timings), file=sys.stderr)
        result = write_module(driver.module)
        if rules.get(WILL_BE_LEGALIZED):
            require_legal(driver.module, result, rules)
        return result


def _run_verified(
    driver: Driver, plan: Plan, binary: bytes, by_proof: bool, seconds: float | None, warn: Callable[[str], object]
) -> None:
    from spirvane.optimizer.verification import Verifier  # It loads the interpreter and NumPy.

    if by_proof:
        from spirvane.optimizer.proving import ProvingVerifier

        verifier: Verifier = ProvingVerifier(driver, binary, seconds, warn)
    else:
        verifier = Verifier(driver, binary)
    driver.after_change.append(verifier.record)
    driver.run(plan)
    verifier.check()


def _print_before(driver: Driver, step: Step) -> None:
    _print(f"before {step.name}", driver)


def _print(moment: str, driver: Driver) -> None:
    from spirvane.formats.api import disassemble

    print(f"; The module {moment}\n{disassemble(driver.binary())}", file=sys.stderr)


def _validate(after_all: bool, rules: dict[str, Any], driver: Driver, step: Step) -> None:
    """A user's own pass is always checked, because the passes after it rely on a valid module."""
    if after_all or step.is_users:
        faults = [fault for fault in faults_for_job(driver.binary(), **rules) if fault.code != CANNOT_JUDGE]
        if faults:
            raise InvalidModule([Diagnostic("broken-by-pass", f"{step.name} left the module invalid"), *faults])

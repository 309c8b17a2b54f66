"""The public functions that check a module."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.declarations import is_long_constant
from spirvane.arguments import as_binary
from spirvane.collector import PausedCollector
from spirvane.errors import CannotJudge, Diagnostic, InvalidModule, Unsupported, UsageError, is_unforeseen
from spirvane.grammar.enums import Capability
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT, find_environment
from spirvane.ir.module import Module
from spirvane.validator.driver import check_binary, load_walkable
from spirvane.validator.options import Options, for_job

_DEFAULTS = Options({})
_JOB_DEFAULTS = for_job({})


def validate(
    binary: bytes, *, target_env: str = DEFAULT_ENVIRONMENT, max_errors: int = 0, **options: object
) -> list[Diagnostic]:
    """The module's independent faults, in order, or the first `max_errors` of them. Empty if it is valid.

    What the built-in grammar lacks comes last, with the code "cannot-judge". With only those, it may be valid.

    The options are spirv-val's flags with underscores, such as `scalar_block_layout=True` or
    `max_struct_depth=100`. No bytes make this raise; a wrong argument raises UsageError.
    """
    return _faults(binary, target_env, max_errors, Options(options) if options else _DEFAULTS)


def faults_for_job(
    binary: bytes, *, target_env: str = DEFAULT_ENVIRONMENT, max_errors: int = 0, **options: object
) -> list[Diagnostic]:
    """As `validate`, but only those for which a job would refuse the module."""
    return _faults(binary, target_env, max_errors, _job_rules(options))


def load_valid(
    binary: bytes, *, target_env: str = DEFAULT_ENVIRONMENT, max_errors: int = 0, **options: object
) -> Module:
    """Read and check a module in one go. Takes what `validate` takes, and raises InvalidModule with what it finds.

    Raises CannotJudge if it finds only what the built-in grammar lacks.
    """
    with PausedCollector():
        return _workable(_load(binary, target_env, max_errors, _job_rules(options)))


@contextmanager
def loaded(
    binary: bytes,
    is_trusted: bool,
    carries: bool = False,
    /,
    *,
    target_env: str = DEFAULT_ENVIRONMENT,
    max_errors: int = 0,
    **options: object,
) -> Iterator[Module]:
    """The module for the length of a job. Of one that is trusted, only what keeps a job from hanging is checked.

    If the job then fails as it could not on a valid module, this raises InvalidModule with the module's faults.
    What the built-in grammar lacks raises CannotJudge, unless the job `carries` such things and does not fail on them.
    """
    module, rules = None, _job_rules(options)
    try:
        module = load_walkable(binary, find_environment(target_env), rules) if is_trusted else None
        module = _load(binary, target_env, max_errors, rules, carries) if module is None else module
        yield _workable(module)
    except Exception as error:
        if (is_trusted or (module is not None and module.has_unknowns)) and is_unforeseen(error):
            try:
                _load(binary, target_env, max_errors, rules).release()
            except (InvalidModule, CannotJudge) as cause:
                raise cause from None
        raise
    finally:
        if module is not None:
            module.release()


def _workable(module: Module) -> Module:
    """Every job takes a constant to have an operand for each part that it knows its type to have."""
    for constant in module.globals.instructions() if has_capability(module, Capability.LONG_COMPOSITES_INTEL) else []:
        if is_long_constant(module, constant) and len(constant.operands) != module.types.get(constant.type_id).count:
            place = f"%{module.annotations.name(constant.result_id) or constant.result_id}"
            raise Unsupported("working on a constant that is continued in a further instruction", place)
    return module


def _job_rules(options: dict[str, object]) -> Options:
    return for_job(options) if options else _JOB_DEFAULTS


def _faults(binary: bytes, target_env: str, max_errors: int, rules: Options) -> list[Diagnostic]:
    with PausedCollector():
        try:
            _load(binary, target_env, max_errors, rules).release()
        except (InvalidModule, CannotJudge) as error:
            return error.diagnostics
    return []


def _load(binary: bytes, target_env: str, max_errors: int, rules: Options, carries: bool = False) -> Module:
    if not isinstance(max_errors, int) or max_errors < 0:
        raise UsageError(f"max_errors must be a whole number, found {max_errors!r}")
    return check_binary(as_binary(binary), find_environment(target_env), rules, max_errors, {}, carries)

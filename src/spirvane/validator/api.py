"""The public functions that check a module."""

from __future__ import annotations

from spirvane.collector import PausedCollector
from spirvane.errors import Diagnostic, InvalidModule, UsageError
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT, find_environment
from spirvane.ir.module import Module
from spirvane.validator.driver import check_binary
from spirvane.validator.options import Options

_DEFAULTS = Options({})


def validate(
    binary: bytes, *, target_env: str = DEFAULT_ENVIRONMENT, max_errors: int = 0, **options: object
) -> list[Diagnostic]:
    """The module's independent faults, in order, or the first `max_errors` of them. Empty if it is valid.

    The options are spirv-val's flags with underscores, such as `scalar_block_layout=True` or
    `max_struct_depth=100`. No bytes make this raise; an unknown option or environment raises UsageError.
    """
    with PausedCollector():
        try:
            _load(binary, target_env, max_errors, options).release()
        except InvalidModule as error:
            return error.diagnostics
    return []


def load_valid(
    binary: bytes, *, target_env: str = DEFAULT_ENVIRONMENT, max_errors: int = 0, **options: object
) -> Module:
    """Read and check a module in one go. Takes what `validate` takes, and raises InvalidModule with what it finds."""
    with PausedCollector():
        return _load(binary, target_env, max_errors, options)


def _load(binary: bytes, target_env: str, max_errors: int, options: dict[str, object]) -> Module:
    if not isinstance(max_errors, int) or max_errors < 0:
        raise UsageError(f"max_errors must be a whole number, found {max_errors!r}")
    rules = Options(options) if options else _DEFAULTS
    return check_binary(bytes(binary), find_environment(target_env), rules, max_errors, {})

"""The public function that lints a module."""

from __future__ import annotations

from collections.abc import Iterable

from spirvane.arguments import as_binary, as_list
from spirvane.errors import Diagnostic
from spirvane.linter.checks import check_binary, chosen_codes


def lint(binary: bytes, *, disable: Iterable[str] = (), skip_validation: bool = False) -> list[Diagnostic]:
    """What the module may do that is undefined although it is valid, in order. Empty if nothing was found.

    `disable` has the codes of checks to leave out, such as "derivative-after-discard".
    Raises InvalidModule if the module is invalid, and UsageError for an unknown code.
    """
    return check_binary(as_binary(binary), chosen_codes(as_list(disable, str, "disable")), skip_validation, {})

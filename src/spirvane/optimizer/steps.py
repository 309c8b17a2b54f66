"""A pass with its value, ready to run."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import final

from spirvane.errors import UsageError
from spirvane.ir.code import Function
from spirvane.ir.module import Module
from spirvane.optimizer.options import Options
from spirvane.optimizer.table import WHOLE_MODULE, Pass

UserPass = Callable[[Module], object]


class Step:
    def __init__(self, name: str, scope: int, keeps_behavior: bool, is_users: bool) -> None:
        self.name = name
        self.scope = scope
        self.keeps_behavior = keeps_behavior
        self.is_users = is_users
        self.home = ""  # The function of its row.

    def run(self, module: Module, functions: list[Function], options: Options) -> bool:
        """Whether it may have changed the module."""
        raise AssertionError("each kind of step has its own")


@final
class UserStep(Step):
    def __init__(self, function: UserPass) -> None:
        super().__init__(getattr(function, "__name__", repr(function)), WHOLE_MODULE, True, True)
        self._function = function

    def run(self, module: Module, functions: list[Function], options: Options) -> bool:
        self._function(module)
        return True


@final
class PassStep(Step):
    def __init__(self, row: Pass, text: str | None = None, flag: str = "") -> None:
        """`text` is the value, and `flag` the one of its synonyms that the user wrote."""
        flag = flag or row.flags[0]
        super().__init__(flag if text is None else f"{flag}={text}", row.scope, row.keeps_behavior, False)
        self.home = row.function
        self._row = row
        self._function: Callable[..., object] | None = None
        self._values: list[object] = []
        if row.value is None:
            if text is not None:
                raise UsageError(f"{flag} takes no value, found {text!r}")
        elif text is not None:
            self._values.append(parse_value(flag, _find(row.value.parser), text))
        elif row.value.default is None:
            raise UsageError(f"{flag} needs a value: {flag}={row.value.placeholder}")
        else:
            self._values.append(row.value.default)

    def run(self, module: Module, functions: list[Function], options: Options) -> bool:
        function = self._function
        if function is None:
            function = self._function = _find(self._row.function)
        arguments: list[object] = [module] if self.scope == WHOLE_MODULE else [module, functions]
        if self._row.takes_options:
            arguments.append(options)
        return bool(function(*arguments, *self._values))


def parse_value(flag: str, parser: Callable[..., object], text: str) -> object:
    try:
        return parser(text)
    except ValueError as error:
        raise UsageError(f"{flag} cannot take {text!r}: {error}") from None


def _find(name: str) -> Callable[..., object]:
    file, _, function = name.rpartition(".")
    package = "spirvane.optimizer.passes" if "." in file else "spirvane.optimizer"
    found: Callable[..., object] = getattr(import_module(f"{package}.{file}"), function)
    return found

"""Take a binary through the stages of validation. Each stage makes the module safe for the next."""

from __future__ import annotations

from importlib import import_module
from typing import Final, final

from spirvane.errors import Diagnostic, InvalidModule
from spirvane.formats.loader import build_module
from spirvane.formats.reader import read_stream
from spirvane.grammar.environments import Environment
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.validator.checker import Checker
from spirvane.validator.explain import explain
from spirvane.validator.ids import check_ids
from spirvane.validator.options import Options
from spirvane.validator.rulebook import Rulebook

# The files under rules/.
FAMILIES: Final = (
    # The structure of a module.
    "",
    # Operations.
    "",
    # Memory and interfaces.
    "",
)


def _collect_rules() -> Rulebook:
    rules = Rulebook()
    for family in " ".join(FAMILIES).split():
        import_module(f"spirvane.validator.rules.{family}").register(rules)
    return rules


_RULES: Final = _collect_rules()


def check_binary(binary: bytes, env: Environment, options: Options, max_errors: int) -> Module:
    """The module, if it is valid. Otherwise this raises InvalidModule. A `max_errors` of 0 is no limit."""
    stream = read_stream(binary)
    module = build_module(stream)
    cx = Checker(module, stream.instructions, env, options)
    check_ids(cx)
    if not cx.faults:
        _Run(cx).apply_rules()
    if cx.faults:
        diagnostics: list[Diagnostic] = explain(cx.faults, stream, max_errors)
        module.release()
        raise InvalidModule(diagnostics)
    return module


@final
class _Run:
    def __init__(self, cx: Checker) -> None:
        self._cx = cx
        self._doubtful: set[int] = set()  # The ids whose users would only repeat a fault.
        self._types_are_sound = True

    def apply_rules(self) -> None:
        cx = self._cx
        declarations = cx.module.globals
        for instruction in declarations.instructions():
            self._check(instruction)
        for instruction in cx.instructions:
            if instruction.parent is not declarations:
                self._check(instruction)
        if self._types_are_sound:
            for rule in _RULES.module_rules:
                rule(cx)

    def _check(self, instruction: Instruction) -> None:
        cx = self._cx
        before = len(cx.faults)
        if before and self._is_in_doubt(instruction):
            if instruction.result_id and (not instruction.in_block or instruction.type_id in self._doubtful):
                self._doubtful.add(instruction.result_id)
            return
        for rule in _RULES.for_opcode(instruction.opcode):
            rule(cx, instruction)
        if len(cx.faults) > before:
            if instruction.result_id:
                self._doubtful.add(instruction.result_id)
            if instruction.info.category == "Type-Declaration":
                self._types_are_sound = False

    def _is_in_doubt(self, instruction: Instruction) -> bool:
        return instruction.type_id in self._doubtful or not self._doubtful.isdisjoint(instruction.ids())

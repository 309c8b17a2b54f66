"""Hold each new instruction to the validator's rules, and declare whatever the validator says that it lacks."""

from __future__ import annotations

import re

from spirvane.edit.preamble import require_capability, require_extension
from spirvane.errors import UsageError
from spirvane.grammar import kind
from spirvane.grammar.environments import Environment
from spirvane.grammar.lookup import enumeration
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.validator.availability import Needs
from spirvane.validator.checker import Checker
from spirvane.validator.families import ALL_RULES
from spirvane.validator.options import Options
from spirvane.validator.rules.derivatives import require_derivatives

# Of several that would do, the first is the plainest. Kernel is OpenCL's.
_LACK = re.compile(r"needs (capability|extension) (?:Kernel(?:, | or ))?(?!Kernel\b)(\w+)")


class Checking:
    """Rules on the whole module are left for the end. An instruction that is refused is erased."""

    def __init__(self, module: Module, env: Environment) -> None:
        self._module = module
        self._env = env
        self._last_global = module.globals.last  # That was checked.
        self.restart()

    def restart(self) -> None:
        """After a change to the capabilities, extensions or execution modes."""
        self._cx = Checker(self._module, [], self._env, Options({}))

    def check(self, instruction: Instruction) -> None:
        """With the types and constants that were declared for it."""
        try:
            self.check_globals()
            self._check(instruction)
        except UsageError:
            self._module.erase(instruction)
            self.restart()
            raise

    def check_globals(self) -> None:
        declarations = self._module.globals
        while new := self._last_global.next if self._last_global else declarations.first:
            try:
                if new.info.is_type:
                    self._cx.add_type(self._module.types.get(new.result_id))
                self._check(new)
            except UsageError:
                while declarations.last and declarations.last is not self._last_global:
                    self._module.erase(declarations.last)
                self.restart()
                raise
            self._last_global = new

    def check_declaration(self, declaration: Instruction) -> None:
        """Of the last global, with its decorations."""
        self.check_globals()
        try:
            for annotation in self._module.annotations.about(declaration.result_id):
                self._check(annotation)
        except UsageError:
            self._last_global = declaration.previous
            self._module.erase(declaration)
            raise

    def require(self, capability: int) -> None:
        if not self._cx.has_capability(capability):
            require_capability(self._module, capability)
            declaration = self._module.capabilities.last
            assert declaration is not None
            self.restart()
            try:
                self._check(declaration)
            except UsageError:
                self._module.erase(declaration)
                self.restart()
                raise

    def supply(self, message: str) -> bool:
        """Declare what a fault's message asks for. Returns whether that is news."""
        lack = _LACK.search(message)
        if lack is None:
            return False
        if lack[1] == "extension":
            is_new = require_extension(self._module, lack[2])
            self.restart()
        else:
            capability = enumeration(kind.CAPABILITY).numbers()[lack[2]]
            is_new = not self._cx.has_capability(capability)
            self.require(capability)
        return is_new

    def _check(self, instruction: Instruction) -> None:
        while message := self._first_fault(instruction):
            if not self.supply(message):
                raise UsageError(re.sub(r"%(\d+)", self._name, message))

    def _first_fault(self, instruction: Instruction) -> str:
        cx = self._cx
        cx.faults.clear()
        for rule in ALL_RULES.for_opcode(instruction.opcode):
            rule.check(cx, instruction)
        if instruction.info.category == "Derivative":  # Vulkan asks more of these than the validator does.
            require_derivatives(cx, instruction)
        Needs(cx).check(instruction)  # Last, since a rule knows better which of the grammar's choices is needed.
        return cx.faults[0].message if cx.faults else ""

    def _name(self, match: re.Match[str]) -> str:
        return self._module.annotations.name(int(match[1])) or match[0]

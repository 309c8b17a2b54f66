"""When each rule runs, and what it may take for granted.

Before any rule runs, the module has been read and laid out, and its ids are sound:

- Every instruction has the operands that the grammar asks for, and every enumerant is known.
- Every id is defined, and every result type is a type.
- An id is defined before its use, but for the operands of OpPhi, labels, callees, forward pointers, debug
  information and the sections before the types. So chains of definitions end, except through those.
- Branches and merges name blocks of their own function, so `control_flow` is safe.
- Each entry point names an OpFunction.

Nothing more is sure: an operand may be a value of any type, or no value at all. `Type` and `Checker`
answer any question about any id, but look at an opcode before indexing that instruction's operands.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import final

from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker

InstructionRule = Callable[[Checker, Instruction], None]
ModuleRule = Callable[[Checker], None]


class Rule:
    """Compiled, calling a method costs far less than calling a function that is passed around."""

    def check(self, cx: Checker, instruction: Instruction) -> None:
        raise AssertionError("each kind of rule has its own")


@final
class _Function(Rule):
    def __init__(self, function: InstructionRule, skips_code: bool) -> None:
        self._function = function
        self._skips_code = skips_code

    def check(self, cx: Checker, instruction: Instruction) -> None:
        if not (self._skips_code and instruction.in_block):
            function = self._function
            function(cx, instruction)


@final
class Rulebook:
    def __init__(self) -> None:
        self.module_rules: list[ModuleRule] = []
        self._by_opcode: dict[int, list[Rule]] = {}

    def on(self, opcodes: Iterable[int], rule: InstructionRule | Rule) -> None:
        """Run a rule on each instruction with one of these opcodes.

        Types, constants and module-scope variables go first. An instruction is skipped if it uses an id
        whose definition has a fault, so a rule sees only well-formed types, and causes no cascade.
        """
        added = rule if isinstance(rule, Rule) else _Function(rule, False)
        for opcode in opcodes:
            self._by_opcode.setdefault(opcode, []).append(added)

    def on_globals(self, opcodes: Iterable[int], rule: InstructionRule) -> None:
        """Likewise, but only outside functions."""
        self.on(opcodes, _Function(rule, True))

    def on_module(self, rule: ModuleRule) -> None:
        """Run a rule once, after those on instructions, unless a type has a fault."""
        self.module_rules.append(rule)

    def for_opcode(self, opcode: int) -> list[Rule]:
        return self._by_opcode.get(opcode, [])

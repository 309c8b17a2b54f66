"""Entry points with their execution modes and interfaces."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.bit_sets import members
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.variables import is_variable
from spirvane.errors import UsageError
from spirvane.grammar import kind, op
from spirvane.grammar.enums import ExecutionModel
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import OpEntryPoint, OpExecutionMode
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.ir.strings import string_end

_SHORT_STAGES: Final = {ExecutionModel.GL_COMPUTE: "compute"}


@final
class EntryPoint:
    def __init__(self, instruction: Instruction, modes: list[Instruction]) -> None:
        start = int(instruction.opcode == op.CONDITIONAL_ENTRY_POINT_INTEL)
        self.instruction = instruction
        self.model = instruction.operands[start]
        self.function_id = instruction.operands[start + OpEntryPoint.ENTRY_POINT]
        self.name = instruction.string(start + 2)
        self.interface_start = string_end(instruction.operands, start + 2)
        self.modes = modes  # Operand 1 of each is the mode, and its parameters follow.

    @property
    def stage(self) -> str:
        """As users write it: "vertex", "fragment", "compute", "geometry"..."""
        return _SHORT_STAGES.get(self.model) or spell(kind.EXECUTION_MODEL, self.model).lower()

    def interface(self) -> list[int]:
        return self.instruction.operands[self.interface_start :]

    def find_mode(self, mode: int) -> Instruction | None:
        for instruction in self.modes:
            if instruction.operands[OpExecutionMode.MODE] == mode:
                return instruction
        return None

    def has_mode(self, mode: int) -> bool:
        return self.find_mode(mode) is not None


def entry_points(module: Module) -> list[EntryPoint]:
    modes: dict[int, list[Instruction]] = {}
    for mode in module.execution_modes.instructions():
        modes.setdefault(mode.operands[OpExecutionMode.ENTRY_POINT], []).append(mode)
    found = [EntryPoint(instruction, []) for instruction in module.entry_points.instructions()]
    for entry in found:
        entry.modes = modes.get(entry.function_id, entry.modes)
    return found


def select_entry_points(module: Module, name: str | None, stage: str | None) -> list[EntryPoint]:
    """Those with the name and stage that a user gave. Raises UsageError if that rules out all."""
    entries = entry_points(module)
    chosen = [entry for entry in entries if name in (None, entry.name) and stage in (None, entry.stage)]
    if not chosen and (name is not None or stage is not None):
        wanted = " ".join(part for part in [stage, "entry point", name and f"called {name!r}"] if part)
        present = ", ".join(f"{entry.name} ({entry.stage})" for entry in entries) or "none"
        raise UsageError(f"the module has no {wanted}; it has {present}")
    return chosen


def variables_used(module: Module, calls: CallGraph, root: Function) -> list[Instruction]:
    """The module-scope variables that a function or its callees mention, in the order of their declarations.

    The first call finds them for all functions, so after editing code, ask with a new call graph.
    """
    usage = calls.cached_variables
    if not isinstance(usage, _Usage):
        usage = calls.cached_variables = _Usage(module, calls)
    return [usage.variables[number] for number in members(usage.reached[root])]


@final
class _Usage:
    def __init__(self, module: Module, calls: CallGraph) -> None:
        declared = module.globals.instructions()
        self.variables = [one for one in declared if is_variable(one)]
        mentioned: dict[Function, int] = {}
        for number, variable in enumerate(self.variables):
            users = module.users(variable.result_id)
            for function in {user.block.function for user in users if user.in_block}:
                mentioned[function] = mentioned.get(function, 0) | 1 << number
        self.reached = calls.from_callees(mentioned)

"""Modules that lend functions. A record holds the lent function as assembly text, with all that it needs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, final

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.capabilities import has_capability
from spirvane.errors import SpirvError
from spirvane.formats.api import assemble, disassemble
from spirvane.formats.binary.writer import write_module
from spirvane.fuzzer.randomness import Random
from spirvane.grammar import op
from spirvane.grammar.enums import Capability
from spirvane.grammar.environments import format_version
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.validator.api import load_valid

MOST_DONATED: Final = 500  # Instructions in one donation.
_VERSION: Final = "; Version: "  # How the first line starts.


def load_donor(binary: bytes) -> Module:
    """Layouts do not matter, since no buffer is donated as one. Raises SpirvError if it cannot serve."""
    module = load_valid(binary, skip_block_layout=True)
    if not has_capability(module, Capability.SHADER):
        module.release()
        raise SpirvError("it is not a shader")
    return module


def read_donation(lines: list[str]) -> Module:
    target_env = "spv" + lines[0].removeprefix(_VERSION)
    return load_donor(assemble("\n".join(lines), target_env=target_env))


@final
class Donors:
    """A donor is not read until it is drawn."""

    def __init__(self, binaries: Sequence[bytes], warnings: list[str]) -> None:
        self._binaries = list(enumerate(binaries, 1))
        self._warnings = warnings

    def draw(self, random: Random) -> list[str]:
        """The lines of a valid module whose last function is to be donated, or [] if the draw was a bad one."""
        if not self._binaries:
            return []
        at = random.below(len(self._binaries))
        try:
            module = load_donor(self._binaries[at][1])
        except SpirvError as error:
            self._warnings.append(f"left out donor {self._binaries.pop(at)[0]}: {str(error).splitlines()[0]}")
            return []
        functions = module.functions()
        lines = _excerpt(module, functions[random.below(len(functions))]) if functions else []
        module.release()
        return lines


def _excerpt(module: Module, root: Function) -> list[str]:
    """Cut the module down to a library of the function and its callees."""
    needed = CallGraph(module).bottom_up([root])
    if sum(len(function.code()) for function in needed) > MOST_DONATED:
        return []
    for instruction in module.instructions():
        if _is_inessential(module, instruction):
            module.erase(instruction)
    for function in module.functions():
        if function not in needed:
            module.erase_function(function)
    for instruction in module.globals.instructions()[::-1]:
        if instruction.result_id and not module.use_count(instruction.result_id):
            module.erase(instruction)
    module.move_function_last(root)
    module.append(module.capabilities, module.create(op.CAPABILITY, 0, [Capability.LINKAGE]))
    text = disassemble(write_module(module), raw_id=True, header=False, indent=False)
    return [_VERSION + format_version(module.version), *text.splitlines()]


def _is_inessential(module: Module, instruction: Instruction) -> bool:
    if not instruction.is_placed:
        return False
    imported = module.extended_set(instruction)
    sections = [
        module.entry_points,
        module.execution_modes,
        module.sources,
        module.names,
        module.processes,
        module.markers,
    ]
    return imported.is_non_semantic or imported.is_debug_info or instruction.parent in sections

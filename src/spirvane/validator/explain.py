"""Turn faults into diagnostics that use the module's own names and show the instruction and its source line."""

from __future__ import annotations

import re
from typing import Final, final

from spirvane.errors import Diagnostic
from spirvane.formats.binary.reader import Stream
from spirvane.formats.text.names import FriendlyNames
from spirvane.formats.text.printer import InstructionPrinter
from spirvane.grammar import op
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.operands import Constant, DebugLine, DebugSource, ExtInst, Line, String
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.ir.definitions import Definitions, is_extended
from spirvane.ir.module import Module
from spirvane.terminal import printable
from spirvane.validator.faults import Fault, quoted

_LONGEST_EXCERPT: Final = 200


def explain(faults: list[Fault], stream: Stream, max_errors: int, names: dict[int, str]) -> list[Diagnostic]:
    """In the order of the module, each once. A `max_errors` of 0 is no limit. `names` outrank those of OpName."""
    return Explainer(stream.definitions, stream.instructions, names).diagnostics(faults, max_errors)


def locate(module: Module, instruction: Instruction) -> Diagnostic:
    """Only the excerpt and the source line, for a job that refuses an instruction of a loaded module."""
    return Explainer(module.definitions, module.instructions(), {}).diagnostic(Fault("", instruction, "", ""))


@final
class Explainer:
    def __init__(self, definitions: Definitions, instructions: list[Instruction], names: dict[int, str]) -> None:
        self._definitions = definitions
        self._names = FriendlyNames(instructions)
        self._names.override(names)
        self._printer = InstructionPrinter(definitions, self._names)

    def diagnostics(self, faults: list[Fault], max_errors: int) -> list[Diagnostic]:
        distinct = {(fault.instruction.offset, fault.message, fault.vuid): fault for fault in faults}
        ordered = sorted(distinct.values(), key=lambda fault: fault.instruction.offset)
        return [self.diagnostic(fault) for fault in ordered[: max_errors or len(ordered)]]

    def diagnostic(self, fault: Fault) -> Diagnostic:
        message = re.sub(r'"[^"]*"|%(\d+)', self._rename, fault.message)
        diagnostic = Diagnostic(fault.code, message, vuid=fault.vuid or None)
        if fault.instruction is not NO_INSTRUCTION:
            diagnostic.offset = fault.instruction.offset
            diagnostic.excerpt = self._excerpt(fault.instruction)
            diagnostic.source = self._source(fault.instruction)
        diagnostic.notes = [self.diagnostic(note) for note in fault.notes]
        return diagnostic

    def _rename(self, match: re.Match[str]) -> str:
        return f"%{self._names.name(int(match[1]))}" if match[1] else match[0]

    def _excerpt(self, instruction: Instruction) -> str:
        text = self._printer.format(instruction).strip()
        shown = printable(text[:_LONGEST_EXCERPT])
        return shown + " ..." if len(text) > _LONGEST_EXCERPT else shown

    def _source(self, instruction: Instruction) -> str | None:
        found = source_line(self._definitions, instruction)
        return None if found is None else f"{quoted(found[0])[1:-1]}:{found[1]}"


def source_line(definitions: Definitions, instruction: Instruction) -> tuple[str, int] | None:
    """The name of its file, as the module has it, and its line."""
    location = instruction.location
    if location is None:
        return None
    if location.line is not NO_INSTRUCTION:
        return _place(definitions, location.line.operands[Line.FILE], location.line.operands[Line.LINE])
    if location.debug_line is NO_INSTRUCTION:
        return None
    source = definitions.get(location.debug_line.operands[DebugLine.SOURCE])
    line = definitions.get(location.debug_line.operands[DebugLine.LINE_START])
    is_source = is_extended(source.opcode) and source.operands[ExtInst.INSTRUCTION] == ShaderDebugInfo.DEBUG_SOURCE
    if is_source and len(source.operands) > DebugSource.FILE and line.opcode == op.CONSTANT:
        return _place(definitions, source.operands[DebugSource.FILE], line.operands[Constant.VALUE])
    return None


def _place(definitions: Definitions, file_id: int, line: int) -> tuple[str, int] | None:
    file = definitions.get(file_id)
    return (file.string(String.STRING), line) if file.opcode == op.STRING else None

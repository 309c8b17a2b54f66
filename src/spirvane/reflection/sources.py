"""What a module says of how it was made: its source files and its compiler's command. It need not be valid."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from spirvane.formats.binary.reader import Stream
from spirvane.grammar import op
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.operands import (
    DebugEntryPoint,
    DebugSource,
    DebugSourceContinued,
    ExtInst,
    ModuleProcessed,
    OpEntryPoint,
    Source,
    SourceContinued,
    String,
)
from spirvane.ir.code import Instruction
from spirvane.ir.definitions import is_extended

_NOT_DEBUG = -1
_PROCESS_COMMENT = "// OpModuleProcessed "  # How glslang notes one before SPIR-V 1.1.


class SourceFile(NamedTuple):
    name: str  # As the module has it, so it may be any path at all.
    text: str  # Empty if the module has only the name.


def source_files(stream: Stream) -> list[SourceFile]:
    """In the module's order, each once. A linked module may have several texts under one name."""
    pieces: list[tuple[str, list[str]]] = []
    for instruction in stream.instructions:
        number = _debug_number(stream, instruction)
        if instruction.opcode == op.SOURCE:
            text = instruction.string(Source.SOURCE) if len(instruction.operands) > Source.SOURCE else ""
            pieces.append((_string(stream, instruction, Source.FILE), [text]))
        elif number == ShaderDebugInfo.DEBUG_SOURCE:
            text = _string(stream, instruction, DebugSource.TEXT)
            pieces.append((_string(stream, instruction, DebugSource.FILE), [text]))
        elif pieces and instruction.opcode == op.SOURCE_CONTINUED:
            pieces[-1][1].append(instruction.string(SourceContinued.CONTINUED_SOURCE))
        elif pieces and number == ShaderDebugInfo.DEBUG_SOURCE_CONTINUED:
            pieces[-1][1].append(_string(stream, instruction, DebugSourceContinued.TEXT))
    found = dict.fromkeys((name, "".join(texts)) for name, texts in pieces)
    with_text, numbers = {name for name, text in found if text and name}, count()
    return [
        SourceFile(name or f"unnamed-{next(numbers)}.hlsl", text)
        for name, text in found
        if text or name not in with_text
    ]


def entry_point_names(stream: Stream) -> list[str]:
    return [each.string(OpEntryPoint.NAME) for each in stream.instructions if each.opcode == op.ENTRY_POINT]


def compiler_commands(stream: Stream) -> list[str]:
    """Each compiler with its arguments, where debug information has them, and each process that the module notes."""
    return list(dict.fromkeys(_commands(stream)))


def _commands(stream: Stream) -> Iterator[str]:
    for instruction in stream.instructions:
        if instruction.opcode == op.MODULE_PROCESSED:
            yield instruction.string(ModuleProcessed.PROCESS)
        elif _debug_number(stream, instruction) == ShaderDebugInfo.DEBUG_ENTRY_POINT:
            parts = DebugEntryPoint.COMPILER_SIGNATURE, DebugEntryPoint.COMMAND_LINE_ARGUMENTS
            yield " ".join(_string(stream, instruction, part).strip() for part in parts)
    for source in source_files(stream):
        for line in source.text.partition("#line")[0].splitlines():
            if line.startswith(_PROCESS_COMMENT):
                yield line.removeprefix(_PROCESS_COMMENT)


def _debug_number(stream: Stream, instruction: Instruction) -> int:
    if (
        is_extended(instruction.opcode)
        and stream.definitions.imported_set(instruction.operands[ExtInst.SET]).is_debug_info
    ):
        return instruction.operands[ExtInst.INSTRUCTION]
    return _NOT_DEBUG


def _string(stream: Stream, user: Instruction, index: int) -> str:
    """Empty unless the operand is there and names an OpString."""
    if index >= len(user.operands):
        return ""
    named = stream.definitions.get(user.operands[index])
    return named.string(String.STRING) if named.opcode == op.STRING else ""

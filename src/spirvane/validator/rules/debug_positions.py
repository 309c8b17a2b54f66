"""The lines and columns of debug information must be within the source text that it embeds."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.lookup import InstructionSet
from spirvane.grammar.operands import DebugLine, DebugSource, DebugSourceContinued, ExtInst, String
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.debug_info import number_at

# The operand Source of each instruction that follows it with a Line and a Column.
_SOURCE_INDEX: Final = {
    ShaderDebugInfo.DEBUG_LEXICAL_BLOCK: 2,
    ShaderDebugInfo.DEBUG_TYPEDEF: 4,
    ShaderDebugInfo.DEBUG_TYPE_ENUM: 4,
    ShaderDebugInfo.DEBUG_TYPE_COMPOSITE: 4,
    ShaderDebugInfo.DEBUG_TYPE_MEMBER: 4,
    ShaderDebugInfo.DEBUG_GLOBAL_VARIABLE: 4,
    ShaderDebugInfo.DEBUG_LOCAL_VARIABLE: 4,
    ShaderDebugInfo.DEBUG_FUNCTION: 4,
    ShaderDebugInfo.DEBUG_FUNCTION_DECLARATION: 4,
    ShaderDebugInfo.DEBUG_TYPE_TEMPLATE_PARAMETER: 5,
}


def _has_sources(imported: InstructionSet) -> bool:
    return imported.is_debug_info and imported.name != "DebugInfo"


def _line_widths(cx: Checker, instructions: list[Instruction]) -> dict[int, list[int]]:
    """For each DebugSource that has text, the last column of each line, which is that of its end."""
    pieces: dict[int, list[str]] = {}
    current: list[str] = []
    for instruction in instructions:
        operands = instruction.operands
        if operands[ExtInst.INSTRUCTION] == ShaderDebugInfo.DEBUG_SOURCE:
            current = pieces[instruction.result_id] = []
        elif operands[ExtInst.INSTRUCTION] != ShaderDebugInfo.DEBUG_SOURCE_CONTINUED:
            continue
        is_first = operands[ExtInst.INSTRUCTION] == ShaderDebugInfo.DEBUG_SOURCE
        index = DebugSource.TEXT if is_first else DebugSourceContinued.TEXT
        if index < len(operands) and cx.definition(operands[index]).opcode == op.STRING:
            current.append(cx.definition(operands[index]).string(String.STRING))
    texts = {source: "".join(parts).encode("utf-8", "surrogateescape") for source, parts in pieces.items()}
    return {source: [len(line) + 1 for line in text.split(b"\n")] for source, text in texts.items() if text}


def _check_position(cx: Checker, instruction: Instruction, widths: list[int], line: int, column: int) -> bool:
    if widths and line > len(widths):
        cx.error("operand-value", instruction, f"the source text has {len(widths)} line(s), found line {line}")
    elif widths and line > 0 and column > widths[line - 1]:
        message = f"line {line} of the source text ends at column {widths[line - 1]}, found column {column}"
        cx.error("operand-value", instruction, message)
    else:
        return True
    return False


def _check_span(cx: Checker, instruction: Instruction, widths: list[int]) -> None:
    span = instruction.operands[DebugLine.LINE_START : DebugLine.COLUMN_END + 1]
    first, last, start, end = [cx.integer_value(word) for word in span]
    if min(first, last, start, end) < 0:
        return  # An operand is not a constant, which has been reported.
    if first == 0:
        cx.error("operand-value", instruction, "lines are numbered from 1, found Line Start 0")
    elif (last, end) < (first, start):
        cx.error("operand-value", instruction, f"the span ends at {last}:{end}, before its start at {first}:{start}")
    elif _check_position(cx, instruction, widths, last, end):
        _check_position(cx, instruction, widths, first, start)


def check_debug_positions(cx: Checker) -> None:
    module = cx.module
    imports = module.imports.instructions()
    if not any(_has_sources(module.definitions.imported_set(one.result_id)) for one in imports):
        return
    instructions = [one for one in cx.instructions if _has_sources(module.extended_set(one))]
    sources = _line_widths(cx, instructions)
    for instruction in instructions:
        operands = instruction.operands
        if operands[ExtInst.INSTRUCTION] == ShaderDebugInfo.DEBUG_LINE:
            _check_span(cx, instruction, sources.get(operands[DebugLine.SOURCE], []))
        elif operands[ExtInst.INSTRUCTION] in _SOURCE_INDEX:
            at = _SOURCE_INDEX[operands[ExtInst.INSTRUCTION]]
            line, column = number_at(cx, instruction, at + 1), number_at(cx, instruction, at + 2)
            _check_position(cx, instruction, sources.get(operands[at], []), line, column)


def register(rules: Rulebook) -> None:
    rules.on_module(check_debug_positions)

"""Find the instructions that hold something which the built-in grammar lacks, and say what that is."""

from __future__ import annotations

from spirvane.grammar import kind, op
from spirvane.grammar.lookup import CORE, Entry, as_terminator, enumeration
from spirvane.grammar.operands import ExtInst, ExtInstImport
from spirvane.ir.code import Instruction
from spirvane.ir.definitions import Definitions, is_extended


def find_unknowns(definitions: Definitions, instructions: list[Instruction]) -> list[Instruction]:
    """An unknown opcode that is the last thing in its block also becomes a terminator."""
    ends_block = False
    for instruction in reversed(instructions):
        opcode = instruction.opcode
        if instruction.info.is_unknown and ends_block:
            instruction.info = as_terminator(instruction.info)
        is_debug = is_extended(opcode) and definitions.imported_set(instruction.operands[ExtInst.SET]).is_debug_info
        if not is_debug and opcode not in (op.LINE, op.NO_LINE):
            ends_block = opcode in (op.LABEL, op.FUNCTION_END)
    return [instruction for instruction in instructions if unknown_part(definitions, instruction)[0]]


def unknown_part(definitions: Definitions, instruction: Instruction) -> tuple[str, bool]:
    """The first thing in it that is unknown, such as "Capability 9999", or "". And whether a loaded grammar has it."""
    if instruction.info.is_unknown:
        return _describe("opcode", instruction.opcode, CORE.find(instruction.opcode))
    if instruction.opcode == op.EXT_INST_IMPORT and (imported := definitions.imported_set(instruction.result_id)):
        name = instruction.string(ExtInstImport.NAME).replace('"', "?")
        return f'instruction set "{name}"' if imported.is_unknown else "", bool(imported.name)
    for index, word in enumerate(instruction.operands):
        operand_kind = instruction.kinds[index]
        if operand_kind >= kind.FIRST_ENUMERATION:
            names = enumeration(operand_kind)
            for part in names.parts(word) if word or not names.is_mask else []:
                if _is_unknown(names.find(part)):
                    return _describe(names.name, part, names.find(part))
        elif operand_kind == kind.LITERAL_SPEC_CONSTANT_OP_INTEGER and _is_unknown(CORE.find(word)):
            return _describe("opcode", word, CORE.find(word))
        elif operand_kind == kind.LITERAL_EXT_INST_INTEGER:
            imported = definitions.imported_set(instruction.operands[ExtInst.SET])
            if _is_unknown(imported.find(word)) and not imported.is_non_semantic:
                return _describe(f"{imported.name or 'extended'} instruction", word, imported.find(word))
        elif operand_kind == kind.UNKNOWN:
            return f"operand {index + 1} of {instruction.info.name}", False
    return "", False


def unknown_words(instruction: Instruction) -> list[int]:
    """Those that may be ids, or may not. The type and result of an unknown opcode are guesses, so they count."""
    words = [word for index, word in enumerate(instruction.operands) if instruction.kinds[index] == kind.UNKNOWN]
    guessed = [instruction.type_id, instruction.result_id] if is_unread(instruction) else []
    return [word for word in guessed if word] + words


def is_unread(instruction: Instruction) -> bool:
    """Whether no grammar has its opcode."""
    return instruction.info.is_unknown and CORE.find(instruction.opcode) is None


def _is_unknown(entry: Entry | None) -> bool:
    return entry is None or entry.is_unknown


def _describe(sort: str, number: int, entry: Entry | None) -> tuple[str, bool]:
    return (f"{sort} {number}", False) if entry is None else (f"{sort} {entry.name}", True)

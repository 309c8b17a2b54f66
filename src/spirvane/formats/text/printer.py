"""One instruction as assembly text."""

from __future__ import annotations

from typing import Final, final

from librt.strings import StringWriter
from mypy_extensions import i64

from spirvane.formats.text.names import FriendlyNames
from spirvane.formats.text.numbers import SINGLE, join_words, number_type, numeral
from spirvane.grammar import kind, op
from spirvane.grammar.lookup import CORE, enumeration, opcode_info
from spirvane.grammar.operands import ExtInst, Switch
from spirvane.ir.code import Instruction
from spirvane.ir.definitions import Definitions
from spirvane.ir.strings import string_end
from spirvane.terminal import printable_lines

RED: Final = "\x1b[31m"
GREEN: Final = "\x1b[32m"
YELLOW: Final = "\x1b[33m"
BLUE: Final = "\x1b[34m"
GREY: Final = "\x1b[1;30m"
_RESET: Final = "\x1b[0m"
_SPACE: Final = 32


@final
class InstructionPrinter:
    def __init__(self, definitions: Definitions, names: FriendlyNames, colour: bool = False) -> None:
        self.names = names
        self._definitions = definitions
        self._colour = colour

    def format(self, instruction: Instruction) -> str:
        text = StringWriter()
        if instruction.result_id:
            self.write_id(text, self.names.name(instruction.result_id), BLUE)
            text.write(" = ")
        self.write_operation(text, instruction)
        return text.getvalue()

    def paint(self, text: str, colour: str) -> str:
        return f"{colour}{text}{_RESET}" if self._colour else text

    def write_id(self, text: StringWriter, name: str, colour: str) -> None:
        if self._colour:
            text.write(self.paint(f"%{name}", colour))
        else:
            text.append(ord("%"))
            text.write(name)

    def write_operation(self, text: StringWriter, instruction: Instruction) -> None:
        """All but the result."""
        text.write(instruction.info.name)
        if instruction.info.is_unknown and CORE.find(instruction.opcode) is None:
            count = 1 + int(instruction.info.has_type) + int(instruction.info.has_result) + len(instruction.operands)
            text.write(f"({instruction.opcode}, {count})")
        if instruction.type_id:
            self._write_use(text, instruction.type_id)
        self.write_operands(text, instruction, 0)

    def write_operands(self, text: StringWriter, instruction: Instruction, start: i64) -> None:
        """Each with a space before it."""
        operands, kinds = instruction.operands, instruction.kinds
        for index in range(start, len(operands)):
            operand_kind: i64 = kinds[index]
            if operand_kind <= kind.LAST_ID:
                self._write_use(text, operands[index])
            elif self._definitions.has_unknowns and self._has_no_name(instruction, index):
                self._write_unchecked(text, instruction, index)
                return
            elif operand_kind != kind.CONTINUATION:
                text.append(_SPACE)
                if operand_kind >= kind.FIRST_ENUMERATION:
                    text.write(enumeration(operand_kind).spell(operands[index]))
                elif operand_kind == kind.LITERAL_STRING:
                    self._write_string(text, instruction, index)
                elif operand_kind == kind.LITERAL_INTEGER and not self._colour:
                    text.write(numeral(operands[index]))
                else:
                    text.write(self.paint(self._literal(instruction, index), RED))

    def _has_no_name(self, instruction: Instruction, index: int) -> bool:
        word, operand_kind = instruction.operands[index], instruction.kinds[index]
        if operand_kind >= kind.FIRST_ENUMERATION:
            names = enumeration(operand_kind)
            return any(names.find(part) is None for part in names.parts(word))
        if operand_kind == kind.LITERAL_EXT_INST_INTEGER:
            imported = self._definitions.imported_set(instruction.operands[ExtInst.SET])
            return imported.find(word) is None and not imported.is_non_semantic
        if operand_kind == kind.LITERAL_CONTEXT_DEPENDENT_NUMBER and instruction.opcode == op.SWITCH:
            # The assembler cannot tell the type of what it takes as bare words.
            return self._definitions.get(instruction.operands[Switch.SELECTOR]).info.is_unknown
        is_operation = operand_kind == kind.LITERAL_SPEC_CONSTANT_OP_INTEGER
        return operand_kind == kind.UNKNOWN or (is_operation and CORE.find(word) is None)

    def _write_unchecked(self, text: StringWriter, instruction: Instruction, start: int) -> None:
        """After a !, the assembler takes only ids, strings and numbers."""
        is_string = False
        for index in range(start, len(instruction.operands)):
            word, operand_kind = instruction.operands[index], instruction.kinds[index]
            is_string = operand_kind == kind.LITERAL_STRING or (is_string and operand_kind == kind.CONTINUATION)
            if operand_kind <= kind.LAST_ID:
                self._write_use(text, word)
            elif not is_string:
                mark = "!" if index == start or operand_kind >= kind.FIRST_ENUMERATION else ""
                if index == start and operand_kind == kind.UNKNOWN:  # It may come after the last operand that we know.
                    mark = "" if instruction.info.is_unknown and CORE.find(instruction.opcode) is None else "!!"
                text.write(" " + self.paint(f"{mark}{word}", RED))
            elif operand_kind == kind.LITERAL_STRING:
                text.append(_SPACE)
                self._write_string(text, instruction, index)

    def _write_use(self, text: StringWriter, used: i64) -> None:
        text.append(_SPACE)
        if self._colour:
            self.write_id(text, self.names.name(used), YELLOW)
        else:
            text.append(ord("%"))
            text.write(self.names.name(used))

    def _write_string(self, text: StringWriter, instruction: Instruction, index: i64) -> None:
        text.append(ord('"'))
        words = instruction.operands
        end: i64 = string_end(words, index)
        if self._colour or not _is_ascii(words, index, end):
            escaped = instruction.string(index).replace("\\", "\\\\").replace('"', '\\"')
            text.write(self.paint(printable_lines(escaped), GREEN) if self._colour else escaped)
        else:
            for at in range(index, end):
                word: i64 = words[at]
                while word & 0xFF:
                    if word & 0xFF == ord('"') or word & 0xFF == ord("\\"):
                        text.append(ord("\\"))
                    text.append(int(word & 0xFF))
                    word >>= 8
        text.append(ord('"'))

    def _literal(self, instruction: Instruction, index: int) -> str:
        operands, operand_kind = instruction.operands, instruction.kinds[index]
        word = operands[index]
        if operand_kind == kind.LITERAL_CONTEXT_DEPENDENT_NUMBER:
            declaration = self._definitions.number_type(instruction.info, instruction.type_id, operands)
            number = number_type(declaration.opcode, declaration.operands)
            literal = number.format(join_words(operands, index, number.word_count))
            return literal or " ".join([f"!{part:#x}" for part in operands[index : index + number.word_count]])
        if operand_kind == kind.LITERAL_EXT_INST_INTEGER:
            imported = self._definitions.imported_set(operands[ExtInst.SET])
            extended = imported.find(word)
            # Where spirv-as would not know the name, it still takes the number.
            return str(word) if extended is None or imported.name in _SETS_BY_NUMBER else extended.name
        if operand_kind == kind.LITERAL_SPEC_CONSTANT_OP_INTEGER:
            return opcode_info(word).name.removeprefix("Op")
        return SINGLE.format(word) if operand_kind == kind.LITERAL_FLOAT else numeral(word)


def _is_ascii(words: list[int], start: i64, end: i64) -> bool:
    for at in range(start, end):
        if words[at] & 0x80808080:
            return False
    return True


_SETS_BY_NUMBER: Final = ("NonSemantic.DebugPrintf", "NonSemantic.DebugBreak")

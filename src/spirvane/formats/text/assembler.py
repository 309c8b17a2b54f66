"""Turn assembly text into a binary. The syntax is that of spirv-as, and so is the numbering of ids.

An instruction runs until the next one starts, wherever lines end. `!5` is the word 5 in any position,
and turns off the checks on the rest of its instruction.
"""

from __future__ import annotations

import re
from typing import Final, final

from librt.strings import BytesWriter, write_u32_le
from librt.vecs import append, vec
from mypy_extensions import i64, u32

from spirvane.errors import InvalidModule
from spirvane.formats.binary.reader import HEADER_WORDS
from spirvane.formats.binary.writer import write_header
from spirvane.formats.text.names import is_legal_name
from spirvane.formats.text.numbers import SIGNED_WORD, SINGLE, WORD, NumberType, number_type, split_words
from spirvane.formats.text.tokens import Tokens, quoted
from spirvane.grammar import kind, op
from spirvane.grammar.lookup import (
    CORE,
    MAX_WORDS,
    NO_SET,
    UNKNOWN_NON_SEMANTIC,
    Opcode,
    Operand,
    enumeration,
    find_extended_set,
    opcode_info,
)
from spirvane.grammar.operands import ExtInst, ExtInstImport
from spirvane.ir.definitions import Expectations
from spirvane.ir.strings import read_string, string_words
from spirvane.spelling import suggestion

_GENERATOR: Final = 0  # The specification allows 0 for a tool that has no registered number.
_UNKNOWN: Final = r"OpUnknown\((\w+),(!?)(\w+)\)"
_NUMERIC_ID: Final = r"%(?:0|[1-9][0-9]{0,9})"
_LARGEST_ID: Final = 0xFFFFFFFE
_HALF_WORD: Final = NumberType(16, False)


@final
class _Id:
    """An id, with what later literals need to know of it."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.declares: NumberType | None = None  # If it is a number type.
        self.holds: NumberType | None = None  # If it is a value of one.
        self.imports = NO_SET


_NO_ID: Final = _Id(0)


@final
class Assembler:
    def __init__(self, text: str, preserve_numeric_ids: bool) -> None:
        self._tokens = Tokens(text)
        self._items = self._tokens.items
        self._at = 0
        self._token, self._following = self._items[0], self._items[1]
        self._words = vec[i64]()
        self._start = 0  # Among the words, of the instruction in hand.
        self._starts = vec[i64]()  # Of each instruction: its first token, then its first word.
        self._opcodes = CORE.numbers()
        self._expected = Expectations()
        self._type = self._last_id = _NO_ID  # In the instruction in hand.
        self._selector_type: NumberType | None = None

        self._ids: dict[str, _Id] = {}
        self._next_id = 1
        if preserve_numeric_ids:
            numeric = [token for token in dict.fromkeys(self._items) if re.fullmatch(_NUMERIC_ID, token)]
            self._ids = {token: _Id(int(token[1:])) for token in numeric if int(token[1:]) <= _LARGEST_ID}
        self._preserved = {preserved.number for preserved in self._ids.values()}

    def binary(self, version: int) -> bytes:
        while len(self._token):
            self._start = len(self._words)
            self._starts = append(append(self._starts, self._at), self._start)
            self._instruction()
        data = BytesWriter()
        data.write(write_header(version, _GENERATOR, max(self._next_id, max(self._preserved, default=0) + 1)))
        for word in self._words:
            write_u32_le(data, u32(word))
        return data.getvalue()

    def lines(self) -> dict[int, int]:
        """After `binary`: the line of the instruction at each word offset."""
        lines, starts = self._tokens.lines(), list(self._starts)
        return {HEADER_WORDS + starts[index + 1]: lines[starts[index]] for index in range(0, len(starts), 2)}

    def names(self) -> dict[int, str]:
        """After `binary`: what the text calls each id, without the %."""
        return {found.number: token[1:] for token, found in self._ids.items()}

    # Instructions

    def _instruction(self) -> None:
        first, names_result = self._at, self._names_result()
        if self._at_immediate():
            self._unchecked_operands()
            return
        if names_result:
            self._advance(2)
        elif self._token.startswith("OpUnknown"):
            self._unknown_instruction()
            return
        info = self._opcode(names_result)
        self._emit(info.number)
        self._type, self._selector_type = _NO_ID, None
        is_checked = not info.has_type or self._result_type(info)
        result = self._id(first) if names_result else _NO_ID
        if not (is_checked and self._operands(info)):
            self._unchecked_operands()
        count = len(self._words) - self._start
        if count > MAX_WORDS:
            raise self._tokens.error(first, "word-count", f"{info.name} has {count} words; at most {MAX_WORDS} fit")
        self._words[self._start] |= count << 16
        if names_result:
            self._describe(result, info, count - 2)

    def _opcode(self, names_result: bool) -> Opcode:
        name = self._token
        number = self._opcodes.get(name)
        if number is None:
            if name.startswith("%") and not names_result:
                raise self._error("syntax", f"expected an instruction, found {quoted(name)} with no ' = ' after it")
            hint = suggestion(name, self._opcodes)
            raise self._error("unknown-opcode", f"expected an opcode, found {quoted(name)}{hint}")
        info = opcode_info(number)
        if info.has_result and not names_result:
            raise self._error("syntax", f"{name} needs a result: write '%name = {name}'")
        if names_result and not info.has_result:
            raise self._tokens.error(self._at - 2, "syntax", f"{name} has no result")
        self._advance()
        return info

    def _result_type(self, info: Opcode) -> bool:
        """False if it is an immediate."""
        if self._at_boundary():
            raise self._missing(info, "Result Type")
        if self._at_immediate():
            self._emit(self._number(WORD, self._token[1:]))
        else:
            self._type = self._id(self._at)
        self._advance()
        return self._type is not _NO_ID

    def _operands(self, info: Opcode) -> bool:
        """False if it stops at an immediate."""
        expected = self._expected
        expected.start(info)
        while not self._at_boundary():
            operand = expected.take()
            if self._at_immediate():
                return operand is None
            if operand is None:
                if self._starts_line():
                    return True  # More likely a misspelt instruction, which the caller reports.
                raise self._error("operand-count", f"{info.name} takes no more operands, found {quoted(self._token)}")
            if operand.kind <= kind.LAST_ID:
                self._last_id = self._id(self._at)
                if info.number == op.SWITCH and len(self._words) == self._start + 2:
                    self._selector_type = self._last_id.holds
            else:
                self._literal(info, operand, expected)
            self._advance()
        missing = expected.missing()
        if missing is not None:
            raise self._missing(info, missing.name)
        return True

    def _unknown_instruction(self) -> None:
        """OpUnknown(opcode, word count) and the other words. After a !, the count need not be right."""
        first = self._at
        ends = [index for index, token in enumerate(self._items[first : first + 6]) if token.endswith(")")]
        match = re.fullmatch(_UNKNOWN, "".join(self._items[first : first + ends[0] + 1])) if ends else None
        if match is None:
            raise self._error("syntax", "expected OpUnknown(opcode, word count)")
        count = self._number(_HALF_WORD, match[3])
        self._emit(count << 16 | self._number(_HALF_WORD, match[1]))
        self._advance(ends[0] + 1)
        self._unchecked_operands()
        found = len(self._words) - self._start
        if found != count and not match[2]:
            raise self._tokens.error(first, "word-count", f"expected {count} words, found {found}")

    def _describe(self, result: _Id, info: Opcode, operand_count: int) -> None:
        if info.has_type:
            result.holds = self._type.declares
        elif info.number in (op.TYPE_INT, op.TYPE_FLOAT, op.EXT_INST_IMPORT) and operand_count >= info.fewest_plain:
            operands = [int(word) for word in self._words[self._start + 2 :]]
            if info.is_type:
                result.declares = number_type(info.number, operands)
            else:
                result.imports = find_extended_set(read_string(operands, ExtInstImport.NAME))

    # Operands

    def _id(self, index: int) -> _Id:
        token = self._items[index]
        found = self._ids.get(token)
        if found is None:
            if not _is_id(token):
                rule = ", made of letters, digits and _" if token.startswith("%") else " such as %name"
                raise self._tokens.error(index, "syntax", f"expected an id{rule}, found {quoted(token)}")
            while len(self._preserved) and self._next_id in self._preserved:
                self._next_id += 1
            found = self._ids[token] = _Id(self._next_id)
            self._next_id += 1
        self._emit(found.number)
        return found

    def _literal(self, info: Opcode, operand: Operand, expected: Expectations) -> None:
        token = self._token
        if operand.kind >= kind.FIRST_ENUMERATION:
            names = enumeration(operand.kind)
            value = names.numbers().get(token, -1)
            if value < 0:
                value = 0
                for part in token.split("|") if names.is_mask else [token]:
                    value |= self._named(names.numbers(), part, "unknown-enumerant", names.name)
            self._emit(value)
            expected.follow(operand.kind, value)
        elif operand.kind == kind.LITERAL_STRING:
            self._string()
        elif operand.kind == kind.LITERAL_CONTEXT_DEPENDENT_NUMBER:
            number = self._context_type(info)
            for word in split_words(self._number(number, token), number.word_count):
                self._emit(word)
        elif operand.kind == kind.LITERAL_EXT_INST_INTEGER:
            expected.push(self._extended_instruction().operands[ExtInst.OPERANDS :])
        elif operand.kind == kind.LITERAL_SPEC_CONSTANT_OP_INTEGER:
            inner = opcode_info(self._named(self._opcodes, f"Op{token}", "unknown-opcode", "operation"))
            if not inner.has_type:
                raise self._error("unknown-opcode", f"{token} is not an operation with a result")
            self._emit(inner.number)
            expected.push(inner.operands)
        else:
            self._emit(self._number(SINGLE if operand.kind == kind.LITERAL_FLOAT else WORD, token))

    def _context_type(self, info: Opcode) -> NumberType:
        is_switch = info.number == op.SWITCH
        number = self._selector_type if is_switch else self._type.declares
        if number is None or number.word_count > MAX_WORDS:
            subject = "the selector must have an integer type" if is_switch else "the type must be an integer or float"
            raise self._error("literal-type", f"this number cannot be encoded: {subject}, declared earlier")
        return number

    def _extended_instruction(self) -> Opcode:
        imported = self._last_id.imports
        if imported is NO_SET:
            message = f"{self._items[self._at - 1]} must be an earlier import of a known instruction set"
            raise self._tokens.error(self._at - 1, "extended-set", message)
        if imported.is_non_semantic and self._token[0].isdigit():
            self._emit(self._number(WORD, self._token))
            return UNKNOWN_NON_SEMANTIC
        number = self._named(imported.numbers(), self._token, "unknown-opcode", f"{imported.name} instruction")
        self._emit(number)
        return imported.find(number) or UNKNOWN_NON_SEMANTIC

    def _unchecked_operands(self) -> None:
        """With no signature to go by, a token's own form says what it is."""
        while not self._at_boundary():
            token = self._token
            if token.startswith("%"):
                self._id(self._at)
            elif token.startswith('"'):
                self._string()
            elif self._at_immediate():
                self._emit(self._number(WORD, token[1:]))
            else:
                self._emit(self._number(SINGLE if "." in token else SIGNED_WORD if token[0] == "-" else WORD, token))
            self._advance()

    def _string(self) -> None:
        for word in string_words(self._tokens.string(self._at)):
            self._emit(word)

    def _number(self, number: NumberType, text: str) -> int:
        try:
            return number.parse(text)
        except ValueError as wanted:
            raise self._error("literal", f"expected {wanted}, found {quoted(self._token)}") from None

    def _named(self, numbers: dict[str, int], name: str, code: str, what: str) -> int:
        found = numbers.get(name)
        if found is None:
            raise self._error(code, f"no {what} is called {quoted(name)}{suggestion(name, numbers)}")
        return found

    def _emit(self, word: int) -> None:
        self._words = append(self._words, word)

    # The place in the text

    def _advance(self, count: int = 1) -> None:
        self._at += count
        self._token = self._following if count == 1 else self._items[self._at]
        self._following = self._items[self._at + 1]

    def _at_boundary(self) -> bool:
        token = self._token
        if len(token) > 2 and ord(token[0]) == ord("O") and ord(token[1]) == ord("p"):
            return ord("A") <= ord(token[2]) <= ord("Z")
        return not len(token) or self._names_result()

    def _names_result(self) -> bool:
        return len(self._following) == 1 and ord(self._following[0]) == ord("=")

    def _at_immediate(self) -> bool:
        return ord(self._token[0]) == ord("!")

    def _starts_line(self) -> bool:
        lines = self._tokens.lines()
        return lines[self._at] != lines[self._at - 1]

    def _error(self, code: str, message: str) -> InvalidModule:
        return self._tokens.error(self._at, code, message)

    def _missing(self, info: Opcode, operand: str) -> InvalidModule:
        message = f"{info.name} lacks its operand {operand}, after {quoted(self._items[self._at - 1])}"
        return self._tokens.error(self._at - 1, "operand-count", message)


def _is_id(token: str) -> bool:
    return len(token) > 1 and ord(token[0]) == ord("%") and is_legal_name(token, 1)

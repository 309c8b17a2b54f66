"""Turn assembly text into a binary. The syntax is that of spirv-as, and so is the numbering of ids.

An instruction runs until the next one starts, wherever lines end. `!5` is the word 5 in any position,
and turns off the checks on the rest of its instruction. After the last operand it starts a new one, but `!!5` does not.
"""

from __future__ import annotations

import re
import struct
from typing import Final, final

from librt.strings import BytesWriter, read_u32_le, write_u32_le
from mypy_extensions import i64

from spirvane.errors import InvalidModule
from spirvane.formats.binary.reader import HEADER_WORDS
from spirvane.formats.binary.writer import write_header
from spirvane.formats.text.numbers import SIGNED_WORD, SINGLE, WORD, NumberType, number_type
from spirvane.formats.text.recognition import stated_bound
from spirvane.formats.text.tokens import END, EQUALS, ID, IMMEDIATE, NO_TOKEN, OPCODE, STRING, Token, Tokens, quoted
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
from spirvane.ir.strings import read_string
from spirvane.spelling import suggestion

_GENERATOR: Final = 0  # The specification allows 0 for a tool that has no registered number.
_UNKNOWN: Final = r"OpUnknown\((\w+),(!?)(\w+)\)"
_HALF_WORD: Final = NumberType(16, False)
_NUMERIC_ID: Final = r"%(?:0|[1-9][0-9]{0,9})"
_LARGEST_ID: Final = 0xFFFFFFFE


@final
class Assembler:
    def __init__(self, text: str, preserve_numeric_ids: bool) -> None:
        self._tokens = Tokens(text)
        self._items = self._tokens.items
        self._at: i64 = 0
        self._words = BytesWriter()
        self._starts = BytesWriter()  # Two words for each instruction: its first token, and its first byte.
        self._expected = Expectations()
        # Of the instruction in hand.
        self._start: i64 = 0
        self._type = NO_TOKEN
        self._first_operand: i64 = 0

        bound = stated_bound(text)
        self._next_id: i64 = max(bound, 1)
        self._preserved: set[int] = set()
        if preserve_numeric_ids or bound:
            self._preserve_numeric_ids()

    def _preserve_numeric_ids(self) -> None:
        for token in self._distinct_ids():
            text = self._tokens.spelling(token)
            if re.fullmatch(_NUMERIC_ID, text) and int(text[1:]) <= _LARGEST_ID:
                token.number = int(text[1:])
                self._preserved.add(token.number)

    def _distinct_ids(self) -> list[Token]:
        return [token for token in dict.fromkeys(self._items) if token.form == ID]

    def binary(self, version: int) -> bytes:
        while self._items[self._at].form != END:
            self._start = len(self._words)
            write_u32_le(self._starts, int(self._at))
            write_u32_le(self._starts, int(self._start))
            self._instruction()
        bound = max(int(self._next_id), max(self._preserved) + 1 if self._preserved else 0)
        return write_header(version, _GENERATOR, bound) + self._words.getvalue()

    def lines(self) -> dict[int, int]:
        """After `binary`: the line of the instruction at each word offset."""
        lines, starts = self._tokens.lines(), struct.iter_unpack("<II", self._starts.getvalue())
        return {HEADER_WORDS + start // 4: lines[first] for first, start in starts}

    def names(self) -> dict[int, str]:
        """After `binary`: what the text calls each id, without the %."""
        return {token.number: self._tokens.spelling(token)[1:] for token in self._distinct_ids()}

    # Instructions

    def _instruction(self) -> None:
        first = self._at
        names_result = self._items[first + 1].form == EQUALS
        if names_result:
            self._at += 2
        info = self._items[self._at].opcode
        if info is None and not names_result and self._raw_instruction():
            return
        if info is None or info.has_result != names_result:
            info = self._opcode(names_result)
        self._at += 1
        self._emit(info.number)
        self._type = NO_TOKEN
        is_checked = not info.has_type or self._result_type(info)
        result = self._id(first) if names_result else NO_TOKEN
        if not (is_checked and self._operands(info)):
            self._unchecked_operands()
        count = self._word_count()
        if count > MAX_WORDS:
            raise self._tokens.error(first, "word-count", f"{info.name} has {count} words; at most {MAX_WORDS} fit")
        self._words[self._start + 2] = int(count & 0xFF)
        if count > 0xFF:
            self._words[self._start + 3] = int(count >> 8)
        if info.has_type:
            result.holds = self._type.declares
        elif info.number in (op.TYPE_INT, op.TYPE_FLOAT, op.EXT_INST_IMPORT) and count - 2 >= info.fewest_plain:
            self._describe(result, info)

    def _opcode(self, names_result: bool) -> Opcode:
        name = self._text()
        number = CORE.numbers().get(name)
        if number is None:
            if name.startswith("%") and not names_result:
                raise self._error("syntax", f"expected an instruction, found {quoted(name)} with no ' = ' after it")
            hint = suggestion(name, CORE.numbers())
            raise self._error("unknown-opcode", f"expected an opcode, found {quoted(name)}{hint}")
        info = self._items[self._at].opcode = opcode_info(number)
        if info.has_result and not names_result:
            raise self._error("syntax", f"{name} needs a result: write '%name = {name}'")
        if names_result and not info.has_result:
            raise self._tokens.error(self._at - 2, "syntax", f"{name} has no result")
        return info

    def _result_type(self, info: Opcode) -> bool:
        """False if it is an immediate."""
        form = self._form()
        if form == END:
            raise self._missing(info, "Result Type")
        if form == IMMEDIATE:
            self._emit(self._number(WORD, self._text()[1:]))
        else:
            self._type = self._id(self._at)
        self._at += 1
        return form != IMMEDIATE

    def _operands(self, info: Opcode) -> bool:
        """False if it stops at an immediate."""
        self._first_operand = self._at
        # Most instructions have only ids, or start with them, and those need no more of the signature than this.
        kinds = info.plain_kinds
        taken: i64 = 0
        form = self._form()
        while form == ID and taken < len(kinds) and kinds[taken] <= kind.LAST_ID:
            self._id(self._at)
            self._at += 1
            taken += 1
            form = self._form()
        spare: i64 = taken - info.fewest_plain
        if form == END and spare >= 0 and not spare & (info.plain_step - 1):
            return True

        expected = self._expected
        expected.start(info)
        for _ in range(taken):
            expected.take()
        while form != END:
            operand = expected.take()
            if form == IMMEDIATE:
                return operand is None and not self._text().startswith("!!")
            if operand is None:
                if self._starts_line():
                    return True  # More likely a misspelt instruction, which the caller reports.
                raise self._error("operand-count", f"{info.name} takes no more operands, found {quoted(self._text())}")
            if operand.kind <= kind.LAST_ID:
                self._id(self._at)
            else:
                self._literal(info, operand, expected)
            self._at += 1
            form = self._form()
        missing = expected.missing()
        if missing is not None:
            raise self._missing(info, missing.name)
        return True

    def _raw_instruction(self) -> bool:
        """Whether there was one here that no signature checks."""
        if self._form() == IMMEDIATE:
            self._unchecked_operands()
        elif self._text().startswith("OpUnknown"):
            self._unknown_instruction()
        else:
            return False
        return True

    def _unknown_instruction(self) -> None:
        """OpUnknown(opcode, word count) and the other words. After a !, the count need not be right."""
        first = self._at
        texts = [self._tokens.spelling(token) for token in self._items[first : first + 6]]
        ends = [index for index, text in enumerate(texts) if text.endswith(")")]
        match = re.fullmatch(_UNKNOWN, "".join(texts[: ends[0] + 1])) if ends else None
        if match is None:
            raise self._error("syntax", "expected OpUnknown(opcode, word count)")
        count = self._number(_HALF_WORD, match[3])
        self._emit(count << 16 | self._number(_HALF_WORD, match[1]))
        self._at += ends[0] + 1
        self._unchecked_operands()
        found = self._word_count()
        if found != count and not match[2]:
            raise self._tokens.error(first, "word-count", f"expected {count} words, found {found}")

    def _describe(self, result: Token, info: Opcode) -> None:
        """For the declaration of a number type, or an import."""
        data = BytesWriter()
        for at in range(self._start + 8, len(self._words)):
            data.append(self._words[at])
        written = data.getvalue()
        operands = [int(read_u32_le(written, at)) for at in range(0, len(written), 4)]
        if info.is_type:
            result.declares = number_type(info.number, operands)
        else:
            result.imports = find_extended_set(read_string(operands, ExtInstImport.NAME))

    # Operands

    def _id(self, index: i64) -> Token:
        token = self._items[index]
        if token.form != ID:
            text = self._tokens.spelling(token)
            rule = ", made of letters, digits and _" if text.startswith("%") else " such as %name"
            raise self._tokens.error(index, "syntax", f"expected an id{rule}, found {quoted(text)}")
        if token.number < 0:
            while len(self._preserved) and self._next_id in self._preserved:
                self._next_id += 1
            token.number = self._next_id
            self._next_id += 1
        self._emit(token.number)
        return token

    def _enumerant(self, operand_kind: i64) -> i64:
        token = self._items[self._at]
        if token.operand_kind != operand_kind:
            names, text = enumeration(operand_kind), self._text()
            value = names.numbers().get(text, -1)
            if value < 0:
                value = 0
                for part in text.split("|") if names.is_mask else [text]:
                    value |= self._named(names.numbers(), part, "unknown-enumerant", names.name)
            token.operand_kind, token.number = operand_kind, value
        return token.number

    def _literal(self, info: Opcode, operand: Operand, expected: Expectations) -> None:
        if operand.kind >= kind.FIRST_ENUMERATION:
            value = self._enumerant(operand.kind)
            self._emit(value)
            expected.follow(operand.kind, value)
        elif operand.kind == kind.LITERAL_STRING:
            self._string()
        elif operand.kind == kind.LITERAL_CONTEXT_DEPENDENT_NUMBER:
            number = self._context_type(info)
            self._emit_wide(self._number(number, self._text()), number.word_count)
        elif operand.kind == kind.LITERAL_EXT_INST_INTEGER:
            expected.push(self._extended_instruction().operands[ExtInst.OPERANDS :])
        elif operand.kind == kind.LITERAL_SPEC_CONSTANT_OP_INTEGER:
            token = self._text()
            inner = opcode_info(self._named(CORE.numbers(), f"Op{token}", "unknown-opcode", "operation"))
            if not inner.has_type:
                raise self._error("unknown-opcode", f"{token} is not an operation with a result")
            self._emit(inner.number)
            expected.push(inner.operands)
        else:
            self._emit(self._number(SINGLE if operand.kind == kind.LITERAL_FLOAT else WORD, self._text()))

    def _context_type(self, info: Opcode) -> NumberType:
        is_switch = info.number == op.SWITCH
        number = self._items[self._first_operand].holds if is_switch else self._type.declares
        if number is None or number.word_count > MAX_WORDS:
            subject = "the selector must have an integer type" if is_switch else "the type must be an integer or float"
            raise self._error("literal-type", f"this number cannot be encoded: {subject}, declared earlier")
        return number

    def _extended_instruction(self) -> Opcode:
        token, imported = self._text(), self._items[self._at - 1].imports
        if imported is NO_SET:
            message = f"{self._previous_text()} must be an earlier import of a known set; or write !NUMBER"
            raise self._tokens.error(self._at - 1, "extended-set", message)
        if imported.is_non_semantic and token[0].isdigit():
            self._emit(self._number(WORD, token))
            return UNKNOWN_NON_SEMANTIC
        number = self._named(imported.numbers(), token, "unknown-opcode", f"{imported.name} instruction")
        self._emit(number)
        return imported.find(number) or UNKNOWN_NON_SEMANTIC

    def _unchecked_operands(self) -> None:
        """With no signature to go by, a token's own form says what it is."""
        while self._form() != END:
            token = self._text()
            if token.startswith("%"):
                self._id(self._at)
            elif self._form() == STRING:
                self._string()
            elif token.startswith("!"):
                self._emit(self._number(WORD, token[1:].removeprefix("!")))
            else:
                self._emit(self._number(SINGLE if "." in token else SIGNED_WORD if token[0] == "-" else WORD, token))
            self._at += 1

    def _string(self) -> None:
        data = self._tokens.string(self._at).encode("utf-8", "surrogateescape")
        self._words.write(data)
        for _ in range(4 - (len(data) & 3)):
            self._words.append(0)

    def _number(self, number: NumberType, text: str) -> int:
        try:
            return number.parse(text)
        except ValueError as wanted:
            raise self._error("literal", f"expected {wanted}, found {quoted(self._text())}") from None

    def _named(self, numbers: dict[str, int], name: str, code: str, what: str) -> int:
        found = numbers.get(name)
        if found is None:
            raise self._error(code, f"no {what} is called {quoted(name)}{suggestion(name, numbers)}")
        return found

    def _emit(self, word: i64) -> None:
        write_u32_le(self._words, int(word))

    def _emit_wide(self, bits: int, count: int) -> None:
        if count == 1:
            self._emit(bits)
        else:
            self._words.write(bits.to_bytes(4 * count, "little"))

    def _word_count(self) -> i64:
        return (len(self._words) - self._start) >> 2

    # The place in the text

    def _text(self) -> str:
        return self._tokens.spelling(self._items[self._at])

    def _previous_text(self) -> str:
        return self._tokens.spelling(self._items[self._at - 1])

    def _form(self) -> i64:
        """That of the token in hand, but END for all that ends the instruction before."""
        form = self._items[self._at].form
        return END if form == OPCODE or self._items[self._at + 1].form == EQUALS else form

    def _starts_line(self) -> bool:
        lines = self._tokens.lines()
        return lines[self._at] != lines[self._at - 1]

    def _error(self, code: str, message: str) -> InvalidModule:
        return self._tokens.error(self._at, code, message)

    def _missing(self, info: Opcode, operand: str) -> InvalidModule:
        message = f"{info.name} lacks its operand {operand}, after {quoted(self._previous_text())}"
        return self._tokens.error(self._at - 1, "operand-count", message)

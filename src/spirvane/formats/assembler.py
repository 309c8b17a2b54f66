"""Turn assembly text into a binary. The syntax is that of spirv-as, and so is the numbering of ids.

An instruction runs until the next one starts, wherever lines end. `!5` is the word 5 in any position,
and turns off the checks on the rest of its instruction.
"""

from __future__ import annotations

import re
from typing import Final, final

from librt.strings import BytesWriter, write_u32_le

from spirvane.errors import InvalidModule
from spirvane.formats.numbers import SIGNED_WORD, SINGLE, WORD, NumberType, number_type, split_words
from spirvane.formats.reader import HEADER_WORDS
from spirvane.formats.tokens import END, Tokens, quoted
from spirvane.formats.writer import write_header
from spirvane.grammar import kind, op
from spirvane.grammar.lookup import (
    CORE,
    MAX_WORDS,
    NO_SET,
    UNKNOWN_NON_SEMANTIC,
    InstructionSet,
    Opcode,
    Operand,
    enumeration,
    find_extended_set,
    opcode_info,
)
from spirvane.ir.definitions import Expectations, Malformed
from spirvane.ir.strings import read_string, string_words
from spirvane.spelling import suggestion

_GENERATOR: Final = 0  # The specification allows 0 for a tool that has no registered number.
_ID: Final = re.compile(r"%[A-Za-z0-9_.-]+")
_NUMERIC_ID: Final = re.compile(r"%(?:0|[1-9][0-9]{0,9})")
_LARGEST_ID: Final = 0xFFFFFFFE
_NO_RESULT: Final = -1


@final
class Assembler:
    def __init__(self, text: str, preserve_numeric_ids: bool) -> None:
        self._tokens = Tokens(text)
        self._items = self._tokens.items
        self._at = 0
        self._words: list[int] = []  # Those of the instruction in hand.
        self._data = BytesWriter()
        self._starts: list[int] = []  # The first token of each instruction, then its offset in words.

        self._ids: dict[str, int] = {}
        self._next_id = 1
        if preserve_numeric_ids:
            numeric = [token for token in dict.fromkeys(self._items) if _NUMERIC_ID.fullmatch(token)]
            self._ids = {token: int(token[1:]) for token in numeric if int(token[1:]) <= _LARGEST_ID}
        self._preserved = set(self._ids.values())

        self._opcodes = CORE.numbers()
        self._number_types: dict[int, NumberType] = {}
        self._value_types: dict[int, int] = {}
        self._sets: dict[int, InstructionSet] = {}

    def binary(self, version: int) -> bytes:
        while self._items[self._at] != END:
            self._starts.append(self._at)
            self._starts.append(HEADER_WORDS + len(self._data) // 4)
            self._words = []
            self._instruction()
            for word in self._words:
                write_u32_le(self._data, word)
        bound = max(self._next_id, max(self._preserved, default=0) + 1)
        return write_header(version, _GENERATOR, bound) + self._data.getvalue()

    def lines(self) -> dict[int, int]:
        """After `binary`: the line of the instruction at each word offset."""
        lines, starts = self._tokens.lines(), self._starts
        return {starts[index + 1]: lines[starts[index]] for index in range(0, len(starts), 2)}

    # Instructions

    def _instruction(self) -> None:
        items, first = self._items, self._at
        if items[first].startswith("!"):
            self._unchecked_operands()
            return
        result = first if items[first + 1] == "=" else _NO_RESULT
        self._at = first if result == _NO_RESULT else first + 2
        if items[self._at] == "OpUnknown" and result == _NO_RESULT:
            self._unknown_instruction()
            return
        info = self._opcode(result)
        words = self._words
        words.append(0)
        is_checked = not info.has_type or self._result_type(info)
        if info.has_result:
            words.append(self._id(result))
        is_checked = is_checked and self._operands(info)
        if not is_checked:
            self._unchecked_operands()
        if len(words) > MAX_WORDS:
            raise self._tokens.error(
                first, "word-count", f"{info.name} has {len(words)} words; at most {MAX_WORDS} fit"
            )
        words[0] = len(words) << 16 | info.number
        if info.has_result:
            self._remember(info, first)

    def _opcode(self, result: int) -> Opcode:
        name = self._items[self._at]
        number = self._opcodes.get(name)
        if number is None:
            if name.startswith("%") and result == _NO_RESULT:
                raise self._error("syntax", f"expected an instruction, found {quoted(name)} with no ' = ' after it")
            hint = suggestion(name, self._opcodes)
            raise self._error("unknown-opcode", f"expected an opcode, found {quoted(name)}{hint}")
        info = opcode_info(number)
        if info.has_result and result == _NO_RESULT:
            raise self._error("syntax", f"{name} needs a result: write '%name = {name}'")
        if not info.has_result and result != _NO_RESULT:
            raise self._tokens.error(result, "syntax", f"{name} has no result")
        self._at += 1
        return info

    def _result_type(self, info: Opcode) -> bool:
        """False if it is an immediate."""
        if self._at_boundary():
            raise self._missing(info, "Result Type")
        is_immediate = self._items[self._at].startswith("!")
        self._words.append(self._immediate() if is_immediate else self._id(self._at))
        self._at += 1
        return not is_immediate

    def _operands(self, info: Opcode) -> bool:
        """False if it stops at an immediate."""
        expected = Expectations(info)
        while not self._at_boundary():
            operand = expected.take()
            token = self._items[self._at]
            if token.startswith("!"):
                return operand is None
            if operand is None:
                if token[:2].lower() == "op" or self._starts_line():
                    return True  # More likely a misspelt instruction, which the caller reports.
                raise self._error("operand-count", f"{info.name} takes no more operands, found {quoted(token)}")
            if operand.kind <= kind.LAST_ID:
                self._words.append(self._id(self._at))
            else:
                self._literal(info, operand, expected)
            self._at += 1
        missing = expected.missing()
        if missing is not None:
            raise self._missing(info, missing.name)
        return True

    def _unknown_instruction(self) -> None:
        """OpUnknown(opcode, word count) and the other words. After a !, the count need not be right."""
        first = self._at
        if self._items[first + 1 : first + 6 : 2] != ["(", ",", ")"]:
            raise self._error("syntax", "expected OpUnknown(opcode, word count)")
        half = NumberType(16, False)
        self._at = first + 2
        opcode = self._number(half, self._items[self._at])
        self._at = first + 4
        count = self._number(half, self._items[self._at].removeprefix("!"))
        self._words.append(count << 16 | opcode)
        self._at = first + 6
        self._unchecked_operands()
        if len(self._words) != count and not self._items[first + 4].startswith("!"):
            raise self._tokens.error(first + 4, "word-count", f"expected {count} words, found {len(self._words)}")

    def _remember(self, info: Opcode, first: int) -> None:
        """Keep what later literals depend on."""
        words = self._words
        if info.has_type:
            self._value_types[words[2]] = words[1]
        elif (info.number == op.TYPE_INT and len(words) > 3) or (info.number == op.TYPE_FLOAT and len(words) > 2):
            self._number_types[words[1]] = number_type(info.number, words[2:])
        elif info.number == op.EXT_INST_IMPORT:
            self._sets[words[1]] = find_extended_set(read_string(words, 2))

    def _at_boundary(self) -> bool:
        token = self._items[self._at]
        if token.startswith("Op"):
            return len(token) > 2 and token[2].isupper()
        return token == END or self._items[self._at + 1] == "="

    # Operands

    def _id(self, index: int) -> int:
        token = self._items[index]
        found = self._ids.get(token)
        if found is not None:
            return found
        if not _ID.fullmatch(token):
            rule = ", made of letters, digits and _" if token.startswith("%") else " such as %name"
            raise self._tokens.error(index, "syntax", f"expected an id{rule}, found {quoted(token)}")
        while self._next_id in self._preserved:
            self._next_id += 1
        self._ids[token] = self._next_id
        self._next_id += 1
        return self._next_id - 1

    def _literal(self, info: Opcode, operand: Operand, expected: Expectations) -> None:
        token, words = self._items[self._at], self._words
        if operand.kind >= kind.FIRST_ENUMERATION:
            names = enumeration(operand.kind)
            value = 0
            for part in token.split("|") if names.is_mask else [token]:
                value |= self._named(names.numbers(), part, "unknown-enumerant", names.name)
            words.append(value)
            expected.follow(operand.kind, value)
        elif operand.kind == kind.LITERAL_INTEGER:
            words.append(self._number(WORD, token))
        elif operand.kind == kind.LITERAL_STRING:
            if not token.startswith('"'):
                raise self._error("syntax", f"expected a string in double quotes, found {quoted(token)}")
            words += string_words(self._tokens.string(self._at))
        elif operand.kind == kind.LITERAL_CONTEXT_DEPENDENT_NUMBER:
            number = self._context_type(info)
            words += split_words(self._number(number, token), number.word_count)
        elif operand.kind == kind.LITERAL_EXT_INST_INTEGER:
            expected.push(self._extended_instruction().operands[2:])
        elif operand.kind == kind.LITERAL_SPEC_CONSTANT_OP_INTEGER:
            words.append(self._named(self._opcodes, f"Op{token}", "unknown-opcode", "operation"))
            try:
                expected.follow(operand.kind, words[-1])
            except Malformed:
                raise self._error("unknown-opcode", f"{token} is not an operation with a result") from None
        else:
            words.append(self._number(SINGLE, token))

    def _context_type(self, info: Opcode) -> NumberType:
        is_switch = info.number == op.SWITCH
        number = self._number_types.get(self._value_types.get(self._words[1], 0) if is_switch else self._words[1])
        if number is None or number.word_count > MAX_WORDS:
            subject = "the selector must have an integer type" if is_switch else "the type must be an integer or float"
            raise self._error("literal-type", f"this number cannot be encoded: {subject}, declared earlier")
        return number

    def _extended_instruction(self) -> Opcode:
        token, imported = self._items[self._at], self._sets.get(self._words[-1], NO_SET)
        if imported is NO_SET:
            message = f"{self._items[self._at - 1]} must be an earlier import of a known instruction set"
            raise self._tokens.error(self._at - 1, "extended-set", message)
        if imported.is_non_semantic and token[0].isdigit():
            self._words.append(self._number(WORD, token))
            return UNKNOWN_NON_SEMANTIC
        self._words.append(self._named(imported.numbers(), token, "unknown-opcode", f"{imported.name} instruction"))
        return imported.find(self._words[-1]) or UNKNOWN_NON_SEMANTIC

    def _unchecked_operands(self) -> None:
        """With no signature to go by, a token's own form says what it is."""
        while not self._at_boundary():
            token = self._items[self._at]
            if token.startswith("!"):
                self._words.append(self._immediate())
            elif token.startswith("%"):
                self._words.append(self._id(self._at))
            elif token.startswith('"'):
                self._words += string_words(self._tokens.string(self._at))
            else:
                number = SINGLE if "." in token else SIGNED_WORD if token.startswith("-") else WORD
                self._words.append(self._number(number, token))
            self._at += 1

    def _immediate(self) -> int:
        return self._number(WORD, self._items[self._at][1:])

    def _number(self, number: NumberType, text: str) -> int:
        try:
            return number.parse(text)
        except ValueError as wanted:
            raise self._error("literal", f"expected {wanted}, found {quoted(self._items[self._at])}") from None

    def _named(self, numbers: dict[str, int], name: str, code: str, what: str) -> int:
        found = numbers.get(name)
        if found is None:
            raise self._error(code, f"no {what} is called {quoted(name)}{suggestion(name, numbers)}")
        return found

    # Errors

    def _error(self, code: str, message: str) -> InvalidModule:
        return self._tokens.error(self._at, code, message)

    def _missing(self, info: Opcode, operand: str) -> InvalidModule:
        message = f"{info.name} lacks its operand {operand}, after {quoted(self._items[self._at - 1])}"
        return self._tokens.error(self._at - 1, "operand-count", message)

    def _starts_line(self) -> bool:
        lines = self._tokens.lines()
        return lines[self._at] != lines[self._at - 1]

"""Split assembly text into tokens. Those that are spelled alike are one object, which keeps what was learnt of it.

Making and hashing a `str` for each token would cost more than all the rest of assembling.
"""

from __future__ import annotations

import re
import struct
from typing import Final, final

from librt.strings import BytesWriter, read_i64_le, read_u32_le, write_u32_le
from mypy_extensions import i64

from spirvane.errors import Diagnostic, InvalidModule
from spirvane.formats.text.numbers import NumberType
from spirvane.grammar.lookup import NO_SET, Opcode

# What a token is, to look at.
END: Final = 0
OPCODE: Final = 1
ID: Final = 2
IMMEDIATE: Final = 3
EQUALS: Final = 4
STRING: Final = 5
OTHER: Final = 6

_IS_IN_WORD: Final = bytes([not (chr(code).isspace() or chr(code) in '";') for code in range(128)])
_IS_IN_NAME: Final = bytes([chr(code).isalnum() or chr(code) == "_" for code in range(128)])
_PADDING: Final = b";" * 8  # Ends the last word, and lets eight bytes be read from anywhere.
_HASH_PRIME: Final = 0x7FFFFFED
_SCATTER: Final = 0x9E3779B1
_PROBES: Final = 4
_WIDEST_EXCERPT: Final = 160


@final
class Token:
    def __init__(self, form: i64, start: i64, length: i64, key: i64) -> None:
        self.form = form
        self.start = start  # Where it first appears.
        self.length = length
        self.key = key  # Up to eight of its characters.
        self.text = ""  # Made when it is first asked for.
        # The rest is the assembler's.
        self.number: i64 = -1  # Of an id, or of an enumerant of the kind below.
        self.operand_kind: i64 = -1
        self.opcode: Opcode | None = None
        self.declares: NumberType | None = None  # If it is the id of a number type.
        self.holds: NumberType | None = None  # If it is that of a value of one.
        self.imports = NO_SET


NO_TOKEN: Final = Token(END, 0, 0, 0)


@final
class Tokens:
    def __init__(self, text: str) -> None:
        # Where only some lines end in CRLF, those are a string's own, and stay.
        if "\r" in text and text.count("\r\n") == text.count("\n"):
            text = text.replace("\r\n" if "\n" in text else "\r", "\n")
        self._text = text = text.removeprefix("\ufeff")
        # One byte for each character. Any but ASCII is a fault in a word, so it need not be told from another.
        self._data = (text if text.isascii() else re.sub(r"[^\S\n]", " ", text)).encode("ascii", "replace") + _PADDING
        self._table = [NO_TOKEN] * (len(text) // 16 + _PROBES + 1)
        self._crowded_out: dict[str, Token] = {}  # So that no choice of names makes a search long.
        self._starts = BytesWriter()  # A word for each token.
        self.items: list[Token] = []
        self._scan()
        self.items += [NO_TOKEN] * 4  # So that looking ahead is always safe.

    def _scan(self) -> None:
        data, is_in_word, items, starts = self._data, _IS_IN_WORD, self.items, self._starts
        at: i64 = 0
        end: i64 = len(self._text)
        while at < end:
            start = at
            while (int(read_u32_le(data, at)) + 0x44444444) & 0x80808080 == 0x80808080:  # Four that come after ";".
                at += 4
            while is_in_word[data[at]]:
                at += 1
            if at > start:
                items.append(self._word(start, at - start))
                write_u32_le(starts, int(start))
            if data[at] == ord(" "):
                at += 1
            elif data[at] == ord('"'):
                start, at = at, self._closing_quote(at) + 1
                items.append(Token(STRING, start, at - start, 0))
                write_u32_le(starts, int(start))
            else:
                at = self._find("\n", at) + 1 if data[at] == ord(";") else at + 1
                while read_u32_le(data, at) == 0x20202020:
                    at += 4
                while data[at] == ord(" "):
                    at += 1

    def _word(self, start: i64, length: i64) -> Token:
        data, table = self._data, self._table
        one: i64 = 1
        if length < 8:
            mixed = key = read_i64_le(data, start) & ((one << 8 * length) - 1)
        else:
            key = read_i64_le(data, start + length - 8)
            mixed = key ^ read_i64_le(data, start) >> 1
        slot = (mixed % _HASH_PRIME * _SCATTER & 0xFFFFFFFF) * (len(table) - _PROBES) >> 32
        for probe in range(slot, slot + _PROBES):
            token = table[probe]
            if token.key == key and token.length == length and (length <= 8 or self._starts_alike(token, start)):
                return token
            if token is NO_TOKEN:
                token = table[probe] = Token(self._form(start, length), start, length, key)
                return token
        token = Token(self._form(start, length), start, length, key)
        return self._crowded_out.setdefault(self.spelling(token), token)

    def _starts_alike(self, token: Token, start: i64) -> bool:
        """Compares all but the last eight characters."""
        at: i64 = 0
        while at < token.length - 8:
            if read_i64_le(self._data, start + at) != read_i64_le(self._data, token.start + at):
                return False
            at += 8
        return True

    def _form(self, start: i64, length: i64) -> i64:
        data, is_in_name = self._data, _IS_IN_NAME
        first = data[start]
        if first == ord("%"):
            at = start + 1
            while is_in_name[data[at]]:
                at += 1
            return ID if 1 < at - start == length else OTHER
        if first == ord("O") and data[start + 1] == ord("p") and ord("A") <= data[start + 2] <= ord("Z"):
            return OPCODE
        return IMMEDIATE if first == ord("!") else EQUALS if first == ord("=") and length == 1 else OTHER

    def _closing_quote(self, opening: i64) -> i64:
        """The length of the text if there is none."""
        at = self._find('"', opening + 1)
        while at < len(self._text) and self._is_escaped(at):
            at = self._find('"', at + 1)
        return at

    def _is_escaped(self, at: i64) -> bool:
        start = at
        while self._data[start - 1] == ord("\\"):
            start -= 1
        return (at - start) & 1 == 1

    def _find(self, character: str, start: i64) -> i64:
        found = self._text.find(character, start)
        return len(self._text) if found < 0 else found

    def spelling(self, token: Token) -> str:
        if not len(token.text) and token is not NO_TOKEN:
            token.text = self._text[token.start : token.start + token.length]
        return token.text

    def string(self, index: i64) -> str:
        token = self.items[index]
        if token.form != STRING:
            message = f"expected a string in double quotes, found {quoted(self.spelling(token))}"
            raise self.error(index, "syntax", message)
        if token.start + token.length > len(self._text):
            raise self.error(index, "syntax", "this string has no closing quote")
        content = self._text[token.start + 1 : token.start + token.length - 1]
        if content.find("\0") >= 0:
            raise self.error(index, "syntax", "a string cannot hold a null character")
        return re.sub(r"(?s)\\(.)", r"\1", content) if content.find("\\") >= 0 else content

    def lines(self) -> list[int]:
        """The line of each token."""
        lines, line, counted = [], 1, 0
        for start in self._places():
            line += self._text.count("\n", counted, start)
            counted = start
            lines.append(line)
        return lines

    def error(self, index: int, code: str, message: str) -> InvalidModule:
        text, starts = self._text, self._places()
        at = starts[index] if index < len(starts) else len(text.rstrip())
        line_start = text.rfind("\n", 0, at) + 1
        shown_start = max(line_start, at - _WIDEST_EXCERPT // 2)
        excerpt = text[shown_start : shown_start + _WIDEST_EXCERPT].partition("\n")[0].rstrip()
        line, column = text.count("\n", 0, at) + 1, at - line_start + 1
        if shown_start > line_start:  # A caret would have to be as far out as the column.
            return InvalidModule([Diagnostic(code, f"{message} (column {column})", line=line, excerpt=excerpt)])
        return InvalidModule([Diagnostic(code, message, line=line, column=column, excerpt=excerpt)])

    def _places(self) -> list[int]:
        return list(struct.unpack(f"<{len(self._starts) // 4}I", self._starts.getvalue()))


def quoted(token: str) -> str:
    """A token as a message shows it."""
    if not token:
        return "the end of the text"
    return repr(token if len(token) <= 60 else token[:60] + "...")

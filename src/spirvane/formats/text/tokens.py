"""Split assembly text into tokens. Their places are worked out only when a message needs them."""

from __future__ import annotations

import re
from typing import Final, final

from spirvane.errors import Diagnostic, InvalidModule

_WORD: Final = re.compile(r"\S+")
_ESCAPE: Final = re.compile(r"\\(.)", re.DOTALL)
_WIDEST_EXCERPT: Final = 160
END: Final = ""


@final
class Tokens:
    def __init__(self, text: str) -> None:
        # Where only some lines end in CRLF, those are a string's own, and stay.
        if "\r" in text and text.count("\r\n") == text.count("\n"):
            text = text.replace("\r\n" if "\n" in text else "\r", "\n")
        self._text = text.removeprefix("\ufeff")
        self._spans = _spans(self._text)
        self.items: list[str] = []
        for start, end, is_string in self._spans:
            if is_string:
                self.items.append(self._text[start:end])
            else:
                self.items.extend(self._text[start:end].split())
        self.items += [END, END, END]  # So that looking ahead is always safe.

    def string(self, index: int) -> str:
        token = self.items[index]
        if not token.startswith('"'):
            raise self.error(index, "syntax", f"expected a string in double quotes, found {quoted(token)}")
        if _closing_quote(token, 0) == len(token):
            raise self.error(index, "syntax", "this string has no closing quote")
        content = token[1:-1]
        if "\0" in content:
            raise self.error(index, "syntax", "a string cannot hold a null character")
        return _ESCAPE.sub(r"\1", content) if "\\" in content else content

    def lines(self) -> list[int]:
        """The line of each token."""
        lines, line, counted = [], 1, 0
        for start in self._starts():
            line += self._text.count("\n", counted, start)
            counted = start
            lines.append(line)
        return lines

    def error(self, index: int, code: str, message: str) -> InvalidModule:
        text, starts = self._text, self._starts()
        at = starts[index] if index < len(starts) else len(text.rstrip())
        line_start = text.rfind("\n", 0, at) + 1
        shown_start = max(line_start, at - _WIDEST_EXCERPT // 2)
        excerpt = text[shown_start : shown_start + _WIDEST_EXCERPT].partition("\n")[0].rstrip()
        line, column = text.count("\n", 0, at) + 1, at - line_start + 1
        if shown_start > line_start:  # A caret would have to be as far out as the column.
            return InvalidModule([Diagnostic(code, f"{message} (column {column})", line=line, excerpt=excerpt)])
        return InvalidModule([Diagnostic(code, message, line=line, column=column, excerpt=excerpt)])

    def _starts(self) -> list[int]:
        starts = []
        for start, end, is_string in self._spans:
            starts += [start] if is_string else [word.start() for word in _WORD.finditer(self._text, start, end)]
        return starts


def _spans(text: str) -> list[tuple[int, int, bool]]:
    """The start and end of each string, and of each run of plain words. Comments are left out."""
    spans = []
    at, quote, comment = 0, _find(text, '"', 0), _find(text, ";", 0)
    while at < len(text):
        spans.append((at, min(quote, comment), False))
        if quote < comment:
            at = _closing_quote(text, quote) + 1
            spans.append((quote, at, True))
        else:
            at = _find(text, "\n", comment)
        quote = _find(text, '"', at) if quote < at else quote
        comment = _find(text, ";", at) if comment < at else comment
    return spans


def _closing_quote(text: str, opening: int) -> int:
    """The length of the text if there is none."""
    at = opening + 1
    while at < len(text) and ord(text[at]) != ord('"'):
        at += 2 if ord(text[at]) == ord("\\") else 1
    return min(at, len(text))


def _find(text: str, character: str, start: int) -> int:
    found = text.find(character, start)
    return len(text) if found < 0 else found


def quoted(token: str) -> str:
    """A token as a message shows it."""
    if token == END:
        return "the end of the text"
    return repr(token if len(token) <= 60 else token[:60] + "...")

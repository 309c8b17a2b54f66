"""Split assembly text into tokens. Their places are worked out only when a message needs them."""

from __future__ import annotations

import re
from typing import Final, final

from spirvane.errors import Diagnostic, InvalidModule

# A comment matches too, with an empty group. A string may lack its closing quote.
_TOKEN: Final = re.compile(
    r"""[ \t\n\r\f\v]*(?:([^ \t\n\r\f\v;"(),]+|"[^"\\]*(?:\\.[^"\\]*)*"?|[(),])|;[^\n]*|$)""", re.DOTALL
)
_STRING: Final = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"', re.DOTALL)
_ESCAPE: Final = re.compile(r"\\(.)", re.DOTALL)
_WIDEST_EXCERPT: Final = 160
END: Final = ""


@final
class Tokens:
    def __init__(self, text: str) -> None:
        # Where only some lines end in CRLF, those are a string's own, and stay.
        if "\r" in text and text.count("\r\n") == text.count("\n"):
            text = text.replace("\r\n", "\n")
        self._text = text.removeprefix("\ufeff")
        self.items: list[str] = list(filter(None, _TOKEN.findall(self._text)))
        self.items += [END, END, END]  # So that looking ahead is always safe.

    def string(self, index: int) -> str:
        match = _STRING.fullmatch(self.items[index])
        if match is None:
            raise self.error(index, "syntax", "this string has no closing quote")
        content: str = match[1]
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
        return [match.start(1) for match in _TOKEN.finditer(self._text) if match[1]]


def quoted(token: str) -> str:
    """A token as a message shows it."""
    if token == END:
        return "the end of the text"
    return repr(token if len(token) <= 60 else token[:60] + "...")

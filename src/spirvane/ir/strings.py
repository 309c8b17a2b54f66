"""Literal strings as words. Bytes that are not UTF-8 survive as lone surrogates."""

from librt.strings import BytesWriter, read_u32_le, write_u32_le
from mypy_extensions import i64


def string_words(text: str) -> list[int]:
    data = text.encode("utf-8", "surrogateescape") + b"\0\0\0\0"
    return [int(read_u32_le(data, at)) for at in range(0, len(data) - 3, 4)]


def string_end(words: list[int], start: i64) -> int:
    """The index after the string that begins at `start`, or -1 if it has no terminator."""
    for index in range(start, len(words)):
        word: i64 = words[index]
        if not (word & 0xFF000000 and word & 0xFF0000 and word & 0xFF00 and word & 0xFF):
            return index + 1
    return -1


def read_string(words: list[int], start: i64) -> str:
    data = BytesWriter()
    for index in range(start, len(words)):
        word: i64 = words[index]
        if not (word & 0xFF000000 and word & 0xFF0000 and word & 0xFF00 and word & 0xFF):
            while word & 0xFF:
                data.append(int(word & 0xFF))
                word >>= 8
            break
        write_u32_le(data, int(word))
    return data.getvalue().decode("utf-8", "surrogateescape")

"""Literal strings as words. Bytes that are not UTF-8 survive as lone surrogates."""

from librt.strings import BytesWriter, read_u32_le


def string_words(text: str) -> list[int]:
    data = text.encode("utf-8", "surrogateescape") + b"\0\0\0\0"
    return [int(read_u32_le(data, at)) for at in range(0, len(data) - 3, 4)]


def string_end(words: list[int], start: int) -> int:
    """The index after the string that begins at `start`, or -1 if it has no terminator."""
    for index in range(start, len(words)):
        word = words[index]
        if not (word & 0xFF000000 and word & 0xFF0000 and word & 0xFF00 and word & 0xFF):
            return index + 1
    return -1


def read_string(words: list[int], start: int) -> str:
    data = BytesWriter()
    for index in range(start, len(words)):
        word = words[index]
        while word & 0xFF:
            data.append(word & 0xFF)
            word >>= 8
        if len(data) < 4 * (index + 1 - start):
            break
    return data.getvalue().decode("utf-8", "surrogateescape")

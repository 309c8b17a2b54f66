"""Get a binary out of a text file: assembly, or a hex dump such as a C array."""

from __future__ import annotations

import re
from typing import Final

from spirvane.errors import Diagnostic, InvalidModule
from spirvane.grammar import tables
from spirvane.grammar.environments import SPIRV_1_6, parse_version

_COMMENT: Final = r"//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_HEX_PREFIX: Final = r"(?:0?[xX])?"
_HEX_MAGIC: Final = (
    rf"(?i)[\s,]*{_HEX_PREFIX}(?:0?{tables.MAGIC:x}|0?3[\s,]+{_HEX_PREFIX}0?2|0?7[\s,]+{_HEX_PREFIX}23)\b"
)
_USUAL_HEADERS: Final = {f"; SPIR-V\n; Version: 1.{minor}\n": parse_version(f"1.{minor}") for minor in range(7)}
NUMBERED_IDS: Final = "; Bare numbers may be ids, so all ids keep their numbers. They are below "
_STARTS_AS_ASSEMBLY: Final = r"\s*(?:[;%!]|Op[A-Z])"
_OTHER_LANGUAGES: Final = {
    r"(?m)^[ \t]*#[ \t]*version\b": "GLSL; compile it first, with `glslang -V` for example",
    r"@(?:vertex|fragment|compute|group)\b": "WGSL; compile it to SPIR-V first",
    r"\[numthreads\(|:[ \t]*SV_": "HLSL or Slang; compile it first, with `dxc -spirv` or `slangc` for example",
    r"\A(?:\udcff\udcfe|\udcfe\udcff)": "UTF-16; save it as UTF-8",
}


def stated_version(text: str) -> int:
    """The version in the header comment that `dis` writes, or else the newest."""
    usual = _USUAL_HEADERS.get(text[:24])
    if usual is not None:
        return usual
    comments = re.match(r"\ufeff?(?:\s*+;[^\r\n]*+)*+", text)
    top = text[: max(comments.end() if comments else 0, 1000)].removeprefix("\ufeff")
    match = re.search(r"(?m)^[ \t]*;[ \t]*Version:[ \t]*(1\.[0-9])[ \t]*$", "\n".join(top.splitlines()))
    return parse_version(match[1]) if match else SPIRV_1_6


def is_assembly(text: str) -> bool:
    return bool(re.match(_STARTS_AS_ASSEMBLY, text))


def stated_bound(text: str) -> int:
    """0, unless `dis` has said at the top that the text has words which it could not tell from ids."""
    at = text.find(NUMBERED_IDS, 0, 2000)
    match = re.match(r"[0-9]{1,10}", text[at + len(NUMBERED_IDS) :]) if at >= 0 else None
    return min(int(match[0]), 0xFFFFFFFF) if match else 0


def read_hex_dump(text: str) -> bytes | None:
    """Words or bytes in hex, bare or between the braces of an array. None if the text is no such thing."""
    code = re.sub(_COMMENT, " ", text)
    if "{" in code:
        code = code.partition("{")[2].partition("}")[0]
    if not re.match(_HEX_MAGIC, code):
        return None
    items = code.replace(",", " ").split()
    size = 4 if len(items[0]) > 4 else 1
    data = bytearray()
    for index, item in enumerate(items):
        match = re.fullmatch(rf"{_HEX_PREFIX}([0-9a-fA-F]{{1,{2 * size}}})[uU]?", item)
        if match is None:
            message = f"expected a {'word' if size == 4 else 'byte'} in hex, found {item[:40]!r}"
            raise InvalidModule([Diagnostic("hex-dump", message, offset=index * size // 4)])
        data += int(match[1], 16).to_bytes(size, "little")
    return bytes(data)


def refuse_other_content(text: str) -> None:
    """Name what was given in place of a module, where that is plain."""
    if not text.strip():
        raise _not_spirv("the input is empty")
    for pattern, advice in _OTHER_LANGUAGES.items():
        if re.search(pattern, text):
            raise _not_spirv(f"this is not SPIR-V: it looks like {advice}")
    if "\0" in text:
        found = text[:4].encode("utf-8", "surrogateescape")[:4].hex(" ")
        raise _not_spirv(f"expected text or the magic number {tables.MAGIC:#010x}, found bytes {found}")


def _not_spirv(message: str) -> InvalidModule:
    return InvalidModule([Diagnostic("header", message)])

"""Extensions that the grammar has never heard of. They leave a module valid, but their rules go unchecked."""

from __future__ import annotations

from functools import cache
from typing import Final

from spirvane.errors import Diagnostic
from spirvane.formats.binary.reader import HEADER_WORDS, Stream
from spirvane.grammar import op, tables
from spirvane.ir.strings import read_string
from spirvane.validator.faults import quoted

_PREAMBLE_BYTES: Final = 1 << 15  # Room for every capability and extension that there is.

# These add no opcode or enumerant, so the grammar does not mention them.
_UNMENTIONED: Final = (
    "SPV_AMD_gcn_shader", "SPV_AMD_gpu_shader_half_float", "SPV_AMD_gpu_shader_int16",
    "SPV_AMD_shader_trinary_minmax", "SPV_KHR_non_semantic_info", "SPV_VALIDATOR_ignore_type_decl_unique",
)  # fmt: skip


@cache
def _known_extensions() -> frozenset[str]:
    known = list(_UNMENTIONED)
    for rows in [tables.INSTRUCTIONS, *[rows for _, _, rows in tables.ENUMERATIONS.values()]]:
        for row in rows.values():
            if not row.endswith("|"):
                known += row[row.rindex("|") + 1 :].split()
    return frozenset(known)


def unknown_extensions(binary: bytes) -> list[Diagnostic]:
    """For a binary whose header is sound. It reads bare words, which is quicker than reading the module again."""
    stream = Stream(binary[:_PREAMBLE_BYTES])
    words = stream.words(0, stream.length)
    found = []
    offset = HEADER_WORDS
    while offset < len(words) and words[offset] >> 16 and words[offset] & 0xFFFF in (op.CAPABILITY, op.EXTENSION):
        end = offset + (words[offset] >> 16)
        if words[offset] & 0xFFFF == op.EXTENSION and end <= len(words):
            name = read_string(words[offset + 1 : end], 0)
            if name not in _known_extensions():
                message = f"extension {quoted(name)} is unknown, or newer than our grammar (SPIR-V {tables.REVISION})"
                found.append(Diagnostic("unknown-extension", message, offset=offset))
        offset = end
    return found

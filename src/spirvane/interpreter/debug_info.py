"""Blank out OpenCL.DebugInfo.100, which llvm-spirv writes with faults. Lines, names and every offset stay."""

from __future__ import annotations

import struct

from spirvane.grammar import op
from spirvane.grammar.operands import ExtInst
from spirvane.ir.strings import read_string

_SET = "OpenCL.DebugInfo.100"
_HEADER_WORDS = 5
_OPERANDS_AT = 3  # In an OpExtInst, after the opcode, the type and the result.
_NO_LINE = 1 << 16 | op.NO_LINE


def without_opencl_debug_info(binary: bytes) -> bytes:
    """Each of its instructions becomes as many words of OpNoLine, and then the OpLine that was in force."""
    if _SET.encode() not in binary or len(binary) % 4:
        return binary
    words = list(struct.unpack(f"<{len(binary) // 4}I", binary))
    at, sets = _HEADER_WORDS, set()
    line: list[int] = []
    while at < len(words) and 0 < (count := words[at] >> 16) <= len(words) - at:
        opcode, whole = words[at] & 0xFFFF, words[at : at + count]
        if opcode == op.EXT_INST_IMPORT and count > 2 and read_string([*whole, 0], 2) == _SET:
            sets.add(whole[1])
        elif (
            opcode == op.EXT_INST and count > max(len(line), _OPERANDS_AT) and whole[_OPERANDS_AT + ExtInst.SET] in sets
        ):
            words[at : at + count] = [_NO_LINE] * (count - len(line)) + line
        elif opcode in (op.LINE, op.NO_LINE, op.LABEL, op.FUNCTION_END):
            line = whole if opcode == op.LINE else []
        at += count
    return struct.pack(f"<{len(words)}I", *words)

"""Read a binary as a plain stream of instructions, which need not make a valid module."""

from __future__ import annotations

import sys
from array import array
from typing import Final, final

from spirvane.errors import Diagnostic, InvalidModule
from spirvane.grammar import tables
from spirvane.grammar.lookup import CORE
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Instruction
from spirvane.ir.definitions import ID_LIMIT, NOT_IN_GRAMMAR, Definitions, Malformed

HEADER_WORDS: Final = 5
_LITTLE_MAGIC: Final = tables.MAGIC.to_bytes(4, "little")
_BIG_MAGIC: Final = tables.MAGIC.to_bytes(4, "big")


def has_magic_number(data: bytes) -> bool:
    return data[:4] in (_LITTLE_MAGIC, _BIG_MAGIC)


def _refusal(code: str, message: str, offset: int) -> InvalidModule:
    return InvalidModule([Diagnostic(code, message, offset=offset)])


def read_words(binary: bytes) -> list[int]:
    """The words of a binary in either byte order, which has at least a whole header."""
    if not binary:
        raise _refusal("header", "the module is empty", 0)
    if not has_magic_number(binary):
        raise _refusal(
            "header", f"expected the magic number {tables.MAGIC:#010x}, found bytes {binary[:4].hex(' ')}", 0
        )
    if len(binary) < 4 * HEADER_WORDS:
        raise _refusal("truncated", "the module ends inside its header", len(binary) // 4)
    if len(binary) % 4:
        raise _refusal("truncated", f"the module ends inside a word, after {len(binary)} bytes", len(binary) // 4)
    words = array("I", binary)
    if binary.startswith(_LITTLE_MAGIC) != (sys.byteorder == "little"):
        words.byteswap()
    return words.tolist()


@final
class Stream:
    """A header and the instructions read so far. Their operands fit the grammar, and no id is defined twice."""

    def __init__(self, words: list[int]) -> None:
        self.version = words[1]
        self.generator = words[2]
        self.bound = words[3]
        self.schema = words[4]
        self.instructions: list[Instruction] = []
        self.definitions = Definitions()

    def read_instruction(self, words: list[int], offset: int) -> Instruction:
        """Add the instruction at `offset`, or raise Malformed and add nothing."""
        first = words[offset]
        end = offset + (first >> 16)
        if end == offset:
            raise Malformed("word-count", "an instruction has a word count of 0")
        info = CORE.find(first & 0xFFFF)
        if info is None:
            raise Malformed("unknown-opcode", f"opcode {first & 0xFFFF} {NOT_IN_GRAMMAR}")
        if end > len(words):
            raise Malformed("truncated", f"{info.name} has {first >> 16} words, but only {len(words) - offset} remain")
        start = offset + 1 + int(info.has_type) + int(info.has_result)
        if start > end:
            raise Malformed("operand-count", f"{info.name} lacks its result id")
        type_id = _checked_id(words[offset + 1]) if info.has_type else NO_ID
        result_id = _checked_id(words[start - 1]) if info.has_result else NO_ID
        operands = words[start:end]
        instruction = Instruction(
            info, type_id, result_id, operands, self.definitions.classify(info, type_id, operands)
        )
        instruction.offset = offset
        for index in range(len(operands)):
            if instruction.is_id(index):
                _checked_id(operands[index])
        if result_id:
            earlier = self.definitions.get(result_id)
            if earlier is not NO_INSTRUCTION:
                raise Malformed("duplicate-id", f"%{result_id} is already defined, by {earlier.info.name}")
            self.definitions.add(instruction)
        self.instructions.append(instruction)
        return instruction


def _checked_id(word: int) -> int:
    if not 0 < word < ID_LIMIT:
        raise Malformed("id-range", f"an id must be from 1 to {ID_LIMIT - 1}, found {word}")
    return word


def read_stream(binary: bytes) -> Stream:
    """Raises InvalidModule at the first instruction that cannot be read."""
    words = read_words(binary)
    stream = Stream(words)
    offset = HEADER_WORDS
    try:
        while offset < len(words):
            stream.read_instruction(words, offset)
            offset += words[offset] >> 16
    except Malformed as fault:
        raise _refusal(fault.args[0], fault.args[1], offset) from None
    return stream

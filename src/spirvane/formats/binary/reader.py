"""Read a binary as a plain stream of instructions, which need not make a valid module."""

from __future__ import annotations

from array import array
from typing import Any, Final, final

from librt.strings import read_u32_le

from spirvane.errors import Diagnostic, InvalidModule
from spirvane.grammar import tables
from spirvane.grammar.lookup import CORE
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Instruction
from spirvane.ir.definitions import ID_LIMIT, NOT_IN_GRAMMAR, Definitions, Malformed

HEADER_WORDS: Final = 5
_LITTLE_MAGIC: Final = tables.MAGIC.to_bytes(4, "little")
_BIG_MAGIC: Final = tables.MAGIC.to_bytes(4, "big")
_SMALL_NUMBERS: Final = list(range(1024))
_ONE_WORD: Final[list[Any]] = [0]  # Typed so that mypyc stores an object as it is.


def has_magic_number(data: bytes) -> bool:
    return data[:4] in (_LITTLE_MAGIC, _BIG_MAGIC)


def _refusal(code: str, message: str, offset: int) -> InvalidModule:
    return InvalidModule([Diagnostic(code, message, offset=offset)])


def _little_endian(binary: bytes) -> bytes:
    """Raises InvalidModule unless the binary has a header and whole words."""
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
    if binary.startswith(_LITTLE_MAGIC):
        return binary
    words = array("I", binary)
    words.byteswap()
    return words.tobytes()


@final
class Stream:
    """A header and the instructions read so far. Their operands fit the grammar, and no id is defined twice."""

    def __init__(self, binary: bytes) -> None:
        self._binary = _little_endian(binary)
        self.length = len(binary) // 4
        self.version = self.word(1)
        self.generator = self.word(2)
        self.bound = self.word(3)
        self.schema = self.word(4)
        self.instructions: list[Instruction] = []
        self.definitions = Definitions()
        # One object for each id, not for each use of it. Fewer objects mean fewer cache misses.
        count = min(self.bound, self.length)
        self._numbers: list[Any] = _SMALL_NUMBERS if count <= len(_SMALL_NUMBERS) else list(range(count))

    def word(self, offset: int) -> int:
        return int(read_u32_le(self._binary, 4 * offset))

    def words(self, start: int, end: int) -> list[int]:
        numbers = self._numbers
        found = _ONE_WORD * (end - start)
        for index in range(end - start):
            word = self.word(start + index)
            if word < len(numbers):
                found[index] = numbers[word]
            else:
                found[index] = word
        return found

    def read_instruction(self, offset: int) -> Instruction:
        """Add the instruction at `offset`, or raise Malformed and add nothing."""
        first = self.word(offset)
        end = offset + (first >> 16)
        if end == offset:
            raise Malformed("word-count", "an instruction has a word count of 0")
        info = CORE.find(first & 0xFFFF)
        if info is None:
            raise Malformed("unknown-opcode", f"opcode {first & 0xFFFF} {NOT_IN_GRAMMAR}")
        if end > self.length:
            raise Malformed("truncated", f"{info.name} has {first >> 16} words, but only {self.length - offset} remain")
        start = offset + 1 + int(info.has_type) + int(info.has_result)
        if start > end:
            raise Malformed("operand-count", f"{info.name} lacks its result id")
        type_id = _checked_id(self.word(offset + 1)) if info.has_type else NO_ID
        result_id = _checked_id(self.word(start - 1)) if info.has_result else NO_ID
        operands = self.words(start, end)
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
    stream = Stream(binary)
    offset = HEADER_WORDS
    try:
        while offset < stream.length:
            stream.read_instruction(offset)
            offset += stream.word(offset) >> 16
    except Malformed as fault:
        raise _refusal(fault.args[0], fault.args[1], offset) from None
    return stream

"""Read a binary as a plain stream of instructions, which need not make a valid module."""

from __future__ import annotations

from typing import Any, Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from spirvane.errors import Diagnostic, InvalidModule
from spirvane.grammar import kind, op, tables
from spirvane.grammar.environments import SPIRV_1_6
from spirvane.grammar.lookup import CORE, LOADED_FOLDERS, Opcode, unknown_opcode
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Instruction
from spirvane.ir.definitions import ID_LIMIT, Definitions, Malformed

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
    from array import array

    words = array("I", binary)
    words.byteswap()
    return words.tobytes()


@final
class Stream:
    """A header and the instructions read so far. Their operands fit the grammar, and no id is defined twice."""

    def __init__(self, binary: bytes) -> None:
        self._binary = _little_endian(binary)
        self.length: i64 = len(binary) // 4
        self.version: int = self.word(1)
        self.generator: int = self.word(2)
        self.bound: int = self.word(3)
        self.schema: int = self.word(4)
        self.instructions: list[Instruction] = []
        self.highest = NO_INSTRUCTION  # The one with the highest result id.
        count = min(self.bound, self.length)
        self.definitions = Definitions(count)
        # One object for each id, and one list for each sole operand. Fewer objects mean fewer cache misses.
        self._numbers: list[Any] = _SMALL_NUMBERS if count <= len(_SMALL_NUMBERS) else list(range(count))
        self._sole_operands: list[list[int] | None] = [None] * count
        self._no_operands: list[int] = []
        self.unknowns: list[Instruction] = []  # Those that hold what the built-in grammar lacks, after `finish`.
        self._known_results: set[int] | None = None
        self._first_function = self.length

    @property
    def has_newer_version(self) -> bool:
        return self.version > SPIRV_1_6 and not self.version & 0xFF0000FF

    @property
    def has_unknowns(self) -> bool:
        return len(self.unknowns) > 0 or self.has_newer_version

    def finish(self) -> None:
        if self.definitions.has_unknowns or LOADED_FOLDERS:
            from spirvane.ir.unknowns import find_unknowns

            self.unknowns = find_unknowns(self.definitions, self.instructions)

    def word(self, offset: i64) -> i64:
        return int(read_u32_le(self._binary, 4 * offset))

    def words(self, start: i64, end: i64) -> list[int]:
        count = end - start
        if count == 2:
            return [self._boxed(start), self._boxed(start + 1)]
        if count == 3:
            return [self._boxed(start), self._boxed(start + 1), self._boxed(start + 2)]
        found = _ONE_WORD * count
        for index in range(count):
            found[index] = self._boxed(start + index)
        return found

    def _boxed(self, offset: i64) -> Any:
        word: i64 = int(read_u32_le(self._binary, 4 * offset))
        if word < len(self._numbers):
            return self._numbers[word]
        return word

    def _operands(self, start: i64, end: i64) -> list[int]:
        if end == start:
            return self._no_operands
        word = self.word(start)
        if end > start + 1 or word >= len(self._sole_operands):
            return self.words(start, end)
        found = self._sole_operands[word]
        if found is None:
            found = self._sole_operands[word] = [self._boxed(start)]
        return found

    def read_instruction(self, offset: i64) -> i64:
        """Add the instruction at `offset` and return the offset of the next, or raise Malformed and add nothing."""
        first = self.word(offset)
        end = offset + (first >> 16)
        if end == offset:
            raise Malformed("word-count", "an instruction has a word count of 0")
        info = CORE.find(first & 0xFFFF)
        if info is None:
            info = self._guess(first & 0xFFFF, offset, min(end, self.length))
        if end > self.length:
            raise Malformed("truncated", f"{info.name} has {first >> 16} words, but only {self.length - offset} remain")
        start = offset + (3 if info.has_type else 2 if info.has_result else 1)
        if start > end:
            raise Malformed("operand-count", f"{info.name} lacks its result id")
        type_id: i64 = _checked_id(self.word(offset + 1)) if info.has_type else NO_ID
        result_id: i64 = _checked_id(self.word(start - 1)) if info.has_result else NO_ID
        operands, definitions = self._operands(start, end), self.definitions
        kinds = definitions.classify(info, type_id, operands)
        for index in range(end - start):
            if kinds[index] <= kind.LAST_ID:
                _checked_id(self.word(start + index))
        instruction = Instruction(info, type_id, result_id, operands, kinds)
        instruction.offset = int(offset)
        if result_id:
            earlier = definitions.get(result_id)
            if earlier is not NO_INSTRUCTION:
                raise Malformed("duplicate-id", f"%{result_id} is already defined, by {earlier.info.name}")
            definitions.add(instruction)
            if result_id > self.highest.result_id:
                self.highest = instruction
        self.instructions.append(instruction)
        return end

    def _guess(self, opcode: int, offset: i64, end: i64) -> Opcode:
        """A result is the first word, or follows a type. It is an id that no other instruction defines.

        So that what uses the result has a definition and a type to look at. No edit relies on the guess.
        """
        self.definitions.has_unknowns = True
        if end > offset + 1 and self._is_free(self.word(offset + 1)):
            return unknown_opcode(opcode, "r", offset < self._first_function)
        is_typed = end > offset + 2 and self.definitions.get(self.word(offset + 1)).info.is_type
        return unknown_opcode(opcode, "tr" if is_typed and self._is_free(self.word(offset + 2)) else "")

    def _is_free(self, word: int) -> bool:
        known = self._known_results
        if known is None:
            known = self._known_results = set()
            offset: i64 = HEADER_WORDS
            while offset < self.length:
                info = CORE.find(self.word(offset) & 0xFFFF)
                if info is not None and info.has_result and offset + 1 + int(info.has_type) < self.length:
                    known.add(self.word(offset + 1 + int(info.has_type)))
                    if info.number == op.FUNCTION:
                        self._first_function = min(self._first_function, offset)
                offset += max(self.word(offset) >> 16, 1)
        is_id = 0 < word < min(self.bound, ID_LIMIT)
        return is_id and word not in known and self.definitions.get(word) is NO_INSTRUCTION


def _checked_id(word: i64) -> i64:
    if not 0 < word < ID_LIMIT:
        raise Malformed("id-range", f"an id must be from 1 to {ID_LIMIT - 1}, found {word}")
    return word


def read_stream(binary: bytes) -> Stream:
    """Raises InvalidModule at the first instruction that cannot be read."""
    stream = Stream(binary)
    offset: i64 = HEADER_WORDS
    try:
        while offset < stream.length:
            offset = stream.read_instruction(offset)
    except Malformed as fault:
        raise _refusal(fault.args[0], fault.args[1], offset) from None
    stream.finish()
    return stream

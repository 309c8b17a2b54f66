"""Print a binary as assembly text, laid out as spirv-dis does.

Words that cannot be read become `OpUnknown(opcode, word count) words...`, which assembles again. An
enumerant that has no name becomes `!number`.
"""

from __future__ import annotations

from typing import Final, NamedTuple, final

from librt.strings import StringWriter
from mypy_extensions import i64

from spirvane.errors import CANNOT_JUDGE, Diagnostic
from spirvane.formats.binary.loader import GLOBALS_SECTION, section_of
from spirvane.formats.binary.reader import HEADER_WORDS, Stream
from spirvane.formats.text.names import FriendlyNames
from spirvane.formats.text.numbers import numeral
from spirvane.formats.text.outline import nest, split_blocks
from spirvane.formats.text.printer import BLUE, GREY, InstructionPrinter
from spirvane.grammar import op, tables
from spirvane.grammar.environments import format_version
from spirvane.grammar.lookup import opcode_info
from spirvane.grammar.operands import Decorate, Name
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.definitions import Malformed
from spirvane.terminal import printable

_OPCODE_COLUMN: Final = 15
_COMMENT_COLUMN: Final = 50
_DEEPEST_INDENT: Final = 200  # Keeps the text linear in the size of the module.
_SPACES: Final = [" " * count for count in range(_OPCODE_COLUMN + 1)]
_HEADINGS: Final = {
    section_of(op.STRING): "Debug Information",
    section_of(op.NAME): "Debug Information",
    section_of(op.MODULE_PROCESSED): "Debug Information",
    section_of(op.DECORATE): "Annotations",
    GLOBALS_SECTION: "Types, variables and constants",
}


class Style(NamedTuple):
    raw_id: bool
    header: bool
    indent: bool
    nested_indent: bool
    reorder_blocks: bool
    offsets: bool
    comment: bool
    colour: bool


@final
class Disassembler:
    def __init__(self, binary: bytes, style: Style) -> None:
        self._stream = Stream(binary)
        self.faults: list[Diagnostic] = []
        self.unknowns: dict[str, Diagnostic] = {}  # Where each thing first is that no grammar has.
        self._unread: dict[int, str] = {}  # By offset: why the words there are not an instruction.
        self._remarks_on: dict[Instruction, str] = {}  # What is unknown in each.
        self._has_bare_ids = False
        self._read()

        self._style = style
        self._margin: i64 = _OPCODE_COLUMN if style.indent else 0
        self._has_comments = style.comment or style.offsets or bool(self._unread) or bool(self._remarks_on)
        # An id among unread words is a bare number, so the other ids must keep their numbers too.
        names = FriendlyNames([] if style.raw_id or self._has_bare_ids else self._stream.instructions)
        self._printer = InstructionPrinter(self._stream.definitions, names, style.colour)
        self._plain_printer = InstructionPrinter(self._stream.definitions, names)
        self._text = StringWriter()
        self._comment_column = 0
        self._headings: set[str] = set()
        self._decorations: dict[int, list[str]] = {}

    def text(self) -> str:
        if self._style.header:
            self._write_header()
        if self._has_bare_ids:
            from spirvane.formats.text.recognition import NUMBERED_IDS

            self._text.write(self._printer.paint(f"{NUMBERED_IDS}{numeral(self._stream.bound)}\n", GREY))
        is_outlined = self._style.nested_indent or self._style.reorder_blocks
        held: list[Instruction] = []  # The blocks of a function.
        for instruction in self._stream.instructions:
            if held and instruction.opcode == op.FUNCTION_END:
                self._write_blocks(held)
                held = []
            if held or (is_outlined and instruction.opcode == op.LABEL):
                held.append(instruction)
            else:
                self._write_line(instruction, 0)
        if held:
            self._write_blocks(held)
        return self._text.getvalue()

    def _read(self) -> None:
        offset: i64 = HEADER_WORDS
        while offset < self._stream.length:
            try:
                offset = self._stream.read_instruction(offset)
            except Malformed as fault:
                self.faults.append(Diagnostic(fault.args[0], fault.args[1], offset=offset))
                self._stream.instructions.append(self._stand_in(offset, fault.args[1]))
                offset += max(self._stream.word(offset) >> 16, 1)
        self._has_bare_ids = bool(self.faults)
        if self._stream.definitions.has_unknowns:
            self._note_unknowns()

    def _note_unknowns(self) -> None:
        from spirvane.ir.unknowns import is_unread, unknown_part, unknown_words

        for index, instruction in enumerate(self._stream.instructions):
            what, is_loaded = unknown_part(self._stream.definitions, instruction)
            if what and not is_loaded:
                remark = printable(f"{what} is not in the grammar")
                self.unknowns.setdefault(what, Diagnostic(CANNOT_JUDGE, remark, offset=instruction.offset))
                if is_unread(instruction):  # Its result is a guess, so it is shown as the words that it is.
                    self._stream.instructions[index] = self._stand_in(instruction.offset, remark)
                else:
                    self._remarks_on[instruction] = remark
            if what and any(0 < word < self._stream.bound for word in unknown_words(instruction)):
                self._has_bare_ids = True

    def _stand_in(self, offset: int, reason: str) -> Instruction:
        self._unread[offset] = reason
        stand_in = Instruction(opcode_info(op.NOP), NO_ID, NO_ID, [], b"")
        stand_in.offset = offset
        return stand_in

    def _write_header(self) -> None:
        stream = self._stream
        tool = tables.GENERATORS.get(stream.generator >> 16) or f"Unknown({stream.generator >> 16})"
        header = (
            f"; SPIR-V\n; Version: {format_version(stream.version)}\n"
            f"; Generator: {tool}; {numeral(stream.generator & 0xFFFF)}\n"
            f"; Bound: {numeral(stream.bound)}\n; Schema: {numeral(stream.schema)}\n"
        )
        self._text.write(self._printer.paint(header, GREY))

    def _write_blocks(self, instructions: list[Instruction]) -> None:
        blocks = split_blocks(instructions)
        ordered = nest(blocks)
        for block in ordered if self._style.reorder_blocks else blocks:
            if self._style.nested_indent:
                self._text.write("\n")
            indent = min(2 * max(block.depth, 0), _DEEPEST_INDENT)
            for instruction in block.instructions:
                inset = indent if instruction.opcode == op.LABEL else indent + 2
                self._write_line(instruction, inset if self._style.nested_indent else 0)

    def _write_line(self, instruction: Instruction, inset: i64) -> None:
        if self._has_comments and self._style.comment:
            self._write_heading(instruction)
        self._write_instruction(self._text, self._printer, instruction, inset)
        if self._has_comments:
            self._write_comment(instruction, inset)
        self._text.append(ord("\n"))

    def _write_instruction(
        self, text: StringWriter, printer: InstructionPrinter, instruction: Instruction, inset: i64
    ) -> None:
        margin = self._margin
        if instruction.result_id:
            name = printer.names.name(instruction.result_id)
            padding = margin - len(name) - 4
            if padding > 0:
                text.write(_SPACES[padding])
            printer.write_id(text, name, BLUE)
            text.append(ord(" "))  # Three of these take less time than one `write`.
            text.append(ord("="))
            text.append(ord(" "))
        else:
            text.write(_SPACES[margin])
        if inset:
            text.write(" " * inset)
        if instruction.opcode == op.NOP and instruction.offset in self._unread:
            text.write(self._unknown(instruction.offset))
        else:
            printer.write_operation(text, instruction)

    def _unknown(self, offset: int) -> str:
        """A ! marks a word count that does not match the words that follow."""
        first = self._stream.word(offset)
        count = first >> 16
        operands = self._stream.words(offset + 1, min(offset + count, self._stream.length))
        mark = "" if len(operands) == count - 1 else "!"
        return " ".join([f"OpUnknown({first & 0xFFFF}, {mark}{count})", *map(str, operands)])

    def _write_heading(self, instruction: Instruction) -> None:
        section = section_of(instruction.opcode)
        if instruction.opcode == op.FUNCTION:
            heading = f"Function {self._printer.names.name(instruction.result_id)}"
            self._text.write("\n" if self._style.nested_indent else "")
        else:
            heading = _HEADINGS.get(section, "") if section != GLOBALS_SECTION or instruction.info.is_type else ""
        if heading and heading not in self._headings:
            self._headings.add(heading)
            self._text.write(f"\n{_SPACES[self._margin]}; {heading}\n")

    def _write_comment(self, instruction: Instruction, inset: i64) -> None:
        """Comments on neighbouring lines start in the same column."""
        remarks = [f"{4 * instruction.offset:#010x}"] if self._style.offsets else []
        if instruction.offset in self._unread:
            remarks.append(self._unread[instruction.offset])
        elif instruction in self._remarks_on:
            remarks.append(self._remarks_on[instruction])
        elif self._style.comment:
            remarks += self._remarks(instruction)
        if not remarks:
            self._comment_column = 0
            return
        line = StringWriter()
        self._write_instruction(line, self._plain_printer, instruction, inset)
        column = (max(len(line) + 2, self._comment_column, _COMMENT_COLUMN) + 3) & ~3
        self._comment_column = min(column, 256)
        self._text.write(" " * (column - len(line)) + "; " + ", ".join(remarks))

    def _remarks(self, instruction: Instruction) -> list[str]:
        if instruction.opcode == op.NAME:
            return [f"id %{instruction.operands[Name.TARGET]}"]
        if instruction.opcode == op.DECORATE:
            decoration = StringWriter()
            self._printer.write_operands(decoration, instruction, Decorate.DECORATION)
            # A line break in a string would end the comment, and the rest would be read as code.
            remark = " ".join(decoration.getvalue()[1:].splitlines())
            self._decorations.setdefault(instruction.operands[Decorate.TARGET], []).append(remark)
        return self._decorations.get(instruction.result_id, [])

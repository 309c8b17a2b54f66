"""Write a module as a little-endian binary."""

from __future__ import annotations

from typing import final

from librt.strings import BytesWriter, write_u32_le

from spirvane.errors import Unsupported
from spirvane.grammar import op, tables
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.lookup import MAX_WORDS
from spirvane.grammar.operands import ExtInst
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, NO_LOCATION, Function, Instruction, InstructionList, is_block_prefix
from spirvane.ir.module import Module


def write_module(module: Module) -> bytes:
    writer = _Writer(module.bound)
    for section in module.sections_and_strays():
        writer.write_section(section)
    for function in module.functions():
        writer.write_function(function)
    writer.write_section(module.graphs)
    return write_header(module.version, module.generator, writer.bound) + writer.data.getvalue()


def write_header(version: int, generator: int, bound: int) -> bytes:
    data = BytesWriter()
    for word in [tables.MAGIC, version, generator, bound, 0]:
        write_u32_le(data, word)
    return data.getvalue()


@final
class _Writer:
    def __init__(self, bound: int) -> None:
        self.data = BytesWriter()
        self.bound = bound
        self._line = NO_INSTRUCTION  # The markers in force.
        self._debug_line = NO_INSTRUCTION
        self._scope = NO_INSTRUCTION
        self._written_markers: set[int] = set()

    def write_section(self, section: InstructionList) -> None:
        instruction = section.first
        while instruction is not None:
            self._write_with_line(instruction)
            instruction = instruction.next

    def write_function(self, function: Function) -> None:
        self._write_with_line(function.definition)
        self.write_section(function)
        for block in function.blocks():
            self._write_with_line(block.label)
            merge = block.merge
            instruction = block.first
            while instruction is not None:
                if merge is not None and instruction.next is None:
                    self._write(instruction)  # Nothing may come between a merge and its branch.
                else:
                    if not is_block_prefix(instruction.opcode):
                        self._write_debug_markers(instruction)
                    self._write_with_line(instruction)
                instruction = instruction.next
            self._line = self._debug_line = self._scope = NO_INSTRUCTION
        self._write_words(op.FUNCTION_END, NO_ID, NO_ID, [])
        self._line = NO_INSTRUCTION
        self.write_section(function.trailer)

    def _write_with_line(self, instruction: Instruction) -> None:
        location = instruction.location
        line = NO_INSTRUCTION if location is None else _if_placed(location.line)
        if line is not self._line:
            self._line = line
            self._write_words(op.NO_LINE if line is NO_INSTRUCTION else op.LINE, NO_ID, NO_ID, line.operands)
        self._write(instruction)

    def _write_debug_markers(self, instruction: Instruction) -> None:
        location = instruction.location
        if location is None:
            location = NO_LOCATION
        self._scope = self._switch(self._scope, location.scope, ShaderDebugInfo.DEBUG_NO_SCOPE)
        self._debug_line = self._switch(self._debug_line, location.debug_line, ShaderDebugInfo.DEBUG_NO_LINE)

    def _switch(self, current: Instruction, wanted: Instruction, ending: int) -> Instruction:
        """Put a marker in force. One that is written more than once needs a new id each time."""
        wanted = _if_placed(wanted)
        if wanted is current:
            return current
        if wanted is NO_INSTRUCTION:
            self._write_words(op.EXT_INST, current.type_id, self._fresh_id(), [current.operands[ExtInst.SET], ending])
        elif wanted.result_id in self._written_markers:
            self._write_words(wanted.opcode, wanted.type_id, self._fresh_id(), wanted.operands)
        else:
            self._written_markers.add(wanted.result_id)
            self._write(wanted)
        return wanted

    def _fresh_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def _write(self, instruction: Instruction) -> None:
        self._write_words(instruction.opcode, instruction.type_id, instruction.result_id, instruction.operands)

    def _write_words(self, opcode: int, type_id: int, result_id: int, operands: list[int]) -> None:
        count = 1 + int(type_id != NO_ID) + int(result_id != NO_ID) + len(operands)
        if count > MAX_WORDS:
            raise Unsupported("a result with an instruction too long to encode", f"{count} words")
        data = self.data
        write_u32_le(data, count << 16 | opcode)
        if type_id:
            write_u32_le(data, type_id)
        if result_id:
            write_u32_le(data, result_id)
        for word in operands:
            write_u32_le(data, word)


def _if_placed(marker: Instruction) -> Instruction:
    """Erasing a marker removes it from every location."""
    return NO_INSTRUCTION if marker.parent is None else marker

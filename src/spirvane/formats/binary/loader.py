"""Arrange a stream of instructions into sections, functions and blocks.

This checks only that functions and blocks begin and end properly; the rest is the validator's job.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import Diagnostic, InvalidModule
from spirvane.formats.binary.reader import Stream, read_stream
from spirvane.grammar import op
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.lookup import opcode_table
from spirvane.grammar.operands import ExtInst
from spirvane.ir.code import (
    NO_INSTRUCTION,
    NO_LOCATION,
    Block,
    Function,
    Instruction,
    InstructionList,
    Location,
    is_block_prefix,
)
from spirvane.ir.definitions import is_extended
from spirvane.ir.module import Module

# The opcodes of each of Module.sections() but the last, which takes all others.
_SECTION_OPCODES: Final = (
    [op.CAPABILITY, op.CONDITIONAL_CAPABILITY_INTEL],
    [op.EXTENSION, op.CONDITIONAL_EXTENSION_INTEL],
    [op.EXT_INST_IMPORT],
    [op.MEMORY_MODEL, op.SAMPLER_IMAGE_ADDRESSING_MODE_NV],
    [op.ENTRY_POINT, op.CONDITIONAL_ENTRY_POINT_INTEL],
    [op.EXECUTION_MODE, op.EXECUTION_MODE_ID],
    [op.STRING, op.SOURCE, op.SOURCE_CONTINUED, op.SOURCE_EXTENSION],
    [op.NAME, op.MEMBER_NAME],
    [op.MODULE_PROCESSED],
    [
        op.DECORATE, op.MEMBER_DECORATE, op.DECORATE_ID, op.DECORATE_STRING, op.MEMBER_DECORATE_STRING,
        op.MEMBER_DECORATE_ID_EXT, op.DECORATION_GROUP, op.GROUP_DECORATE, op.GROUP_MEMBER_DECORATE,
    ],
)  # fmt: skip
GLOBALS_SECTION: Final = len(_SECTION_OPCODES)
_SECTIONS: Final = opcode_table(dict(enumerate(_SECTION_OPCODES)), GLOBALS_SECTION)


def section_of(opcode: int) -> int:
    """The index in Module.sections() of an instruction outside functions."""
    return _SECTIONS[opcode]


def _homes_of_unknowns(instructions: list[Instruction]) -> dict[Instruction, int]:
    """An unknown opcode goes with the section before it. But what has a result may be the first of the types."""
    homes: dict[Instruction, int] = {}
    section = 0
    run: list[Instruction] = []  # From the first with a result on.
    for instruction in instructions:
        if instruction.info.is_unknown:
            homes[instruction] = section
            if run or instruction.result_id:
                run.append(instruction)
        elif instruction.opcode not in (op.LINE, op.NO_LINE):
            section = section_of(instruction.opcode)
            for unknown in run if section == GLOBALS_SECTION else []:
                homes[unknown] = section
            run.clear()
    return homes


def load_module(binary: bytes) -> Module:
    return build_module(read_stream(binary))


def build_module(stream: Stream) -> Module:
    """The module takes over the stream's instructions. Only OpFunctionEnd stays unplaced."""
    bound = max(stream.bound, stream.highest.result_id + 1 if stream.highest.result_id else 0)
    loader = _Loader(Module(stream.version, stream.generator, bound, stream.definitions))
    if stream.unknowns:
        loader.homes = _homes_of_unknowns(stream.instructions)
    for instruction in stream.instructions:
        loader.take(instruction)
    if loader.function is not None:
        raise _misplaced(loader.function.definition, "starts a function that has no OpFunctionEnd")
    loader.module.adopt(stream.instructions)
    loader.module.has_unknowns = stream.has_unknowns
    return loader.module


def _misplaced(instruction: Instruction, problem: str) -> InvalidModule:
    message = f"{instruction.info.name} {problem}"
    return InvalidModule([Diagnostic("layout", message, offset=instruction.offset, excerpt=repr(instruction))])


@final
class _Loader:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.function: Function | None = None
        self._block: Block | None = None
        self._sections = module.sections()
        self._location = NO_LOCATION
        self._previous_function: Function | None = None
        self._waiting: list[Instruction] = []  # Older debug instructions may come between blocks.
        self._has_unknown_body = False
        self.homes: dict[Instruction, int] = {}

    def take(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        if (opcode in (op.LINE, op.NO_LINE) or is_extended(opcode)) and self._take_marker(instruction):
            self.module.markers.link(instruction, None)
            return
        if self._location is not NO_LOCATION:
            instruction.location = self._location
        if self._block is not None:
            self._take_in_block(self._block, instruction)
        elif self.function is not None:
            self._take_between_blocks(self.function, instruction)
        else:
            self._take_outside_functions(instruction)

    def _take_marker(self, marker: Instruction) -> bool:
        line, debug_line, scope = self._location.line, self._location.debug_line, self._location.scope
        if not is_extended(marker.opcode):
            line = marker if marker.opcode == op.LINE else NO_INSTRUCTION
        elif self.function is None or not self.module.extended_set(marker).is_debug_info:
            return False
        elif marker.operands[ExtInst.INSTRUCTION] in (ShaderDebugInfo.DEBUG_SCOPE, ShaderDebugInfo.DEBUG_NO_SCOPE):
            scope = marker if marker.operands[ExtInst.INSTRUCTION] == ShaderDebugInfo.DEBUG_SCOPE else NO_INSTRUCTION
        elif marker.operands[ExtInst.INSTRUCTION] in (ShaderDebugInfo.DEBUG_LINE, ShaderDebugInfo.DEBUG_NO_LINE):
            is_line = marker.operands[ExtInst.INSTRUCTION] == ShaderDebugInfo.DEBUG_LINE
            debug_line = marker if is_line else NO_INSTRUCTION
        else:
            return False
        self._location = Location(line, debug_line, scope)
        return True

    def _take_in_block(self, block: Block, instruction: Instruction) -> None:
        if instruction.opcode in (op.LABEL, op.FUNCTION, op.FUNCTION_END, op.FUNCTION_PARAMETER):
            raise _misplaced(instruction, f"comes before block %{block.id} has its terminator")
        if is_block_prefix(instruction.opcode) and is_extended(block.terminator.opcode):
            # Older debug instructions may come among phis and variables; we keep those first.
            anchor = block.terminator
            while anchor.previous is not None and is_extended(anchor.previous.opcode):
                anchor = anchor.previous
            block.link(instruction, anchor)
        else:
            block.link(instruction, None)
        if instruction.info.is_terminator:
            self._block = None
            self._location = NO_LOCATION

    def _take_between_blocks(self, function: Function, instruction: Instruction) -> None:
        if instruction.opcode == op.LABEL:
            block = self._block = Block(instruction, function)
            function.link_block(block, function.last_block)
            if self._waiting:
                self._place_waiting(block, None)
        elif is_extended(instruction.opcode) and self.module.extended_set(instruction).is_debug_info:
            self._waiting.append(instruction)
        elif (instruction.opcode == op.FUNCTION_PARAMETER or instruction.info.is_unknown) and function.is_declaration:
            function.link(instruction, None)
        elif instruction.opcode == op.FUNCTION_END:
            if self._waiting:
                if function.last_block is None:
                    raise _misplaced(self._waiting[0], f"is in function %{function.id}, which has no blocks")
                self._place_waiting(function.last_block, function.last_block.body_end)
            self._previous_function = function
            self.function = None
            self._location = NO_LOCATION
        elif instruction.opcode == op.FUNCTION_PARAMETER:
            raise _misplaced(instruction, "must come before the function's first block")
        else:
            raise _misplaced(instruction, f"is in function %{function.id}, but in none of its blocks")

    def _place_waiting(self, block: Block, following: Instruction | None) -> None:
        for waiting in self._waiting:
            block.link(waiting, following)
        self._waiting.clear()

    def _take_outside_functions(self, instruction: Instruction) -> None:
        module, opcode = self.module, instruction.opcode
        if opcode == op.FUNCTION:
            self.function = module.adopt_function(instruction)
        elif opcode in (op.LABEL, op.FUNCTION_PARAMETER, op.FUNCTION_END) or instruction.info.is_terminator:
            raise _misplaced(instruction, "must be inside a function")
        elif module.graphs.first is not None or opcode in (op.GRAPH_ENTRY_POINT_ARM, op.GRAPH_ARM):
            module.adopt_declaration(module.graphs, instruction)
        elif self._previous_function is not None and (is_extended(opcode) or self._stays_behind(instruction)):
            module.adopt_declaration(self._previous_function.trailer, instruction)
        elif instruction.info.is_unknown and self.homes[instruction] != GLOBALS_SECTION:
            # Apart from the section, so that whatever reads one finds only the opcodes that it expects.
            module.adopt_declaration(module.strays.setdefault(self.homes[instruction], InstructionList()), instruction)
        else:
            module.adopt_declaration(self._sections[section_of(opcode)], instruction)

    def _stays_behind(self, instruction: Instruction) -> bool:
        """Whether it stays after the function that it follows. An unknown opcode there may start a new sort of body."""
        if instruction.info.is_unknown:
            self._has_unknown_body = True
        return self._has_unknown_body

"""The source line of each instruction, with its text if the module holds that."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from spirvane.formats.binary.reader import read_stream
from spirvane.grammar import op
from spirvane.interpreter.loading import LoadedModule
from spirvane.ir.code import Instruction
from spirvane.reflection.sources import source_files
from spirvane.terminal import printable
from spirvane.validator.explain import source_line
from spirvane.validator.faults import Fault

_DIRECTIVE = re.compile(r'\s*#\s*line\s+([0-9]{1,9})(?:\s+"([^"]*)")?')
_CHECKSUM = "//__CSK_"  # What llvm-spirv has in place of the text.
_LONGEST_TEXT = 200
_NOT_RUN = (op.NOP, op.UNDEF, op.VARIABLE, op.SELECTION_MERGE, op.LOOP_MERGE, op.LIFETIME_START, op.LIFETIME_STOP)


class Line(NamedTuple):
    file: str  # Empty in a module without lines, where each instruction stands for one.
    number: int


class Lines:
    def __init__(self, loaded: LoadedModule) -> None:
        self._loaded = loaded
        self._module = loaded.module
        self._found: dict[object, Line | None] = {}
        self.has_source = any(
            self.in_source(each) for function in loaded.module.functions() for each in function.code()
        )

    def is_code(self, instruction: Instruction) -> bool:
        return instruction.opcode not in _NOT_RUN and not self._module.extended_set(instruction).is_debug_info

    def in_source(self, instruction: Instruction) -> Line | None:
        """Line 0 is how compilers say that there is none."""
        if instruction.location not in self._found:
            name, number = source_line(self._module.definitions, instruction) or ("", 0)
            self._found[instruction.location] = Line(printable(name) or "unnamed", number) if number else None
        return self._found[instruction.location]

    def of(self, instruction: Instruction) -> Line | None:
        return self.in_source(instruction) if self.has_source else Line("", instruction.offset)

    def text(self, instruction: Instruction) -> str:
        if self.has_source:
            return printable(self._texts.get(self.of(instruction), "").expandtabs(4).strip()[:_LONGEST_TEXT])
        return self._loaded.explain([Fault("", instruction, "", "")])[0].excerpt or ""

    @cached_property
    def _texts(self) -> dict[Line | None, str]:
        texts: dict[Line | None, str] = {}
        for name, text in source_files(read_stream(self._loaded.binary)):
            number = 1
            for line in [] if text.startswith(_CHECKSUM) else re.split("\r\n|\r|\n", text):
                if directive := _DIRECTIVE.match(line):
                    name, number = directive[2] or name, int(directive[1])
                else:
                    texts[Line(printable(name), number)] = line
                    number += 1
        return texts

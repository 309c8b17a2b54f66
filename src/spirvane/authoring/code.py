"""The module that a Builder is writing, and the place in it where the next instruction goes."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spirvane.authoring.checking import Checking
from spirvane.edit.annotations import add_name, decorate
from spirvane.edit.builder import Builder
from spirvane.edit.functions import add_function
from spirvane.edit.preamble import require_capability
from spirvane.errors import UsageError
from spirvane.grammar import op
from spirvane.grammar.enums import AddressingModel, Capability, MemoryModel
from spirvane.grammar.environments import Environment
from spirvane.grammar.lookup import MAX_WORDS
from spirvane.ir.annotations import WHOLE
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Block, Function, Instruction, InstructionList, Location
from spirvane.ir.definitions import Definitions
from spirvane.ir.module import Module
from spirvane.ir.strings import string_words

Decorated = tuple[int, ...]  # A decoration and its parameters.
_OUR_FILES = (os.path.dirname(__file__) + os.sep, contextlib.__file__)


def caller() -> tuple[str, int]:
    """The file and line of the user's Python that is being run."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_OUR_FILES):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def as_name(given: object) -> str:
    if not isinstance(given, str) or not given or not given.isprintable():
        raise UsageError(f"a name must be printable text, found {given!r}")
    return given


@dataclass(eq=False)
class Scope:
    """The body of a function or of a construct. What is made in it can be used until it closes."""

    noun: str
    function: Function
    line: int
    is_open: bool = True

    def __str__(self) -> str:
        return f"{self.noun} of line {self.line}"


class Code:
    def __init__(self, env: Environment, model: int, name: str) -> None:
        self.env = env
        self.model = model
        self.module = module = Module(env.spirv_version, 0, 1, Definitions())
        self.main = add_function(module, module.types.void(), [])
        require_capability(module, Capability.SHADER)
        models = [AddressingModel.LOGICAL, MemoryModel.GLSL450]
        module.append(module.memory_model, module.create(op.MEMORY_MODEL, NO_ID, models))
        entry_point = module.create(op.ENTRY_POINT, NO_ID, [model, self.main.id, *string_words(name)])
        module.append(module.entry_points, entry_point)
        add_name(module, self.main.id, name)
        self.checking = Checking(module, env)
        self.block = module.add_block(self.main, None)
        self.scope = Scope("the entry point", self.main, caller()[1])
        self.tentative: list[Instruction] = []  # Loads and pointers that go unless something uses them.
        self.is_built = False
        self._anchor = NO_INSTRUCTION
        self._files: dict[str, int] = {}
        self._locations: dict[tuple[str, int], Location] = {}

    def check_open(self) -> None:
        if self.is_built:
            raise UsageError("this Builder has been built, so nothing can be added; make another")

    def check_visible(self, scope: Scope | None) -> None:
        """None is the scope of constants and resources."""
        if scope is not None and scope.function is not self.block.function:
            advice = "pass it as an argument, or return it"
            raise UsageError(f"a value that was made in {scope} is used in another function; {advice}")
        if scope is not None and not scope.is_open:
            advice = "make a variable() before it, and store() or += the value there"
            raise UsageError(f"a value that was made in {scope} is used after its end; {advice}")

    @contextlib.contextmanager
    def inside(self, noun: str, block: Block) -> Iterator[None]:
        outer = self.scope
        self.block, self.scope = block, Scope(noun, block.function, caller()[1])
        try:
            yield
        finally:
            self.scope.is_open = False
            self.scope = outer

    @contextlib.contextmanager
    def before(self, anchor: Instruction) -> Iterator[None]:
        self._anchor = anchor
        try:
            yield
        finally:
            self._anchor = NO_INSTRUCTION

    # In blocks

    @property
    def has_ended(self) -> bool:
        return self.block.terminator.info.is_terminator

    @property
    def writer(self) -> Builder:
        """What it writes is not checked."""
        self.check_open()
        if self._anchor is not NO_INSTRUCTION:
            return Builder(self.module, self._anchor.block, self.location(), self._anchor)
        if self.block.terminator.opcode == op.SWITCH:
            raise UsageError("in a switch, code must be inside a case() or default()")
        if self.has_ended:
            raise UsageError("nothing can follow break_(), continue_(), return_() or discard() in the same construct")
        return Builder(self.module, self.block, self.location())

    def add(self, opcode: int, type_id: int, operands: list[int]) -> int:
        instruction = self.writer.place(self._create(opcode, type_id, operands))
        self.checking.check(instruction)
        return instruction.result_id

    def new_block(self) -> Block:
        """It comes right after the current one, so make a construct's blocks last to first."""
        return self.module.add_block(self.block.function, self.block)

    def location(self) -> Location:
        file, line = place = caller()
        if place not in self._locations:
            module = self.module
            if file not in self._files:
                self._files[file] = self.string(file)
            marker = module.append(module.markers, module.create(op.LINE, NO_ID, [self._files[file], line, 0]))
            self._locations[place] = Location(marker, NO_INSTRUCTION, NO_INSTRUCTION)
        return self._locations[place]

    def drop_lines(self, in_functions: bool) -> None:
        """Those of declarations always go, since naga cannot read them."""
        module = self.module
        for instruction in module.instructions() if in_functions else module.globals.instructions():
            instruction.location = None
        for file in self._files.values() if in_functions else []:
            for instruction in [*module.users(file), module.definition(file)]:
                module.erase(instruction)

    # Outside functions

    def declare(
        self, opcode: int, type_id: int, operands: list[int], name: str = "", decorations: Sequence[Decorated] = ()
    ) -> int:
        """A new type, constant or variable, even if there is one like it. Its rules may ask for its decorations."""
        self.check_open()
        module = self.module
        declaration = module.append(module.globals, self._create(opcode, type_id, operands))
        declaration.location = self.location() if opcode == op.VARIABLE else None
        if name:
            add_name(module, declaration.result_id, name)
        for decoration, *parameters in decorations:
            decorate(module, declaration.result_id, decoration, parameters)
        self.checking.check_declaration(declaration)
        return declaration.result_id

    def string(self, text: str) -> int:
        self.check_open()
        return self.module.append(self.module.sources, self._create(op.STRING, NO_ID, string_words(text))).result_id

    def state(self, section: InstructionList, opcode: int, operands: list[int]) -> None:
        """A decoration or an execution mode."""
        self.check_open()
        self.checking.check(self.module.append(section, self._create(opcode, NO_ID, operands)))

    def decorate(self, target: int, decoration: int, *parameters: int, member: int = WHOLE) -> None:
        decorate(self.module, target, decoration, list(parameters), member)
        assert self.module.decorations.last is not None
        self.checking.check(self.module.decorations.last)

    def _create(self, opcode: int, type_id: int, operands: list[int]) -> Instruction:
        if len(operands) > MAX_WORDS - 3:
            raise UsageError(f"an instruction can have {MAX_WORDS - 3} operands at most, found {len(operands)}")
        return self.module.create(opcode, type_id, operands)

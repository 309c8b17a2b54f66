"""A module, and the edits that keep its indexes current.

An edit takes time in proportion to the operands or uses that it changes, never to the module's size.
"""

from __future__ import annotations

from importlib import import_module
from typing import Final, final

from mypy_extensions import i64

from spirvane.errors import Unsupported, WrongEdit
from spirvane.grammar import kind, op
from spirvane.grammar.environments import format_version
from spirvane.grammar.lookup import CORE, NO_SET, InstructionSet, Opcode
from spirvane.grammar.operands import BranchConditional, Constant, ExtInst
from spirvane.ir.annotations import Annotations
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, TYPE_OPERAND, Block, Function, Instruction, InstructionList
from spirvane.ir.constants import Constants
from spirvane.ir.definitions import ID_LIMIT, Declarer, Definitions, Malformed, is_extended
from spirvane.ir.types import Type, Types
from spirvane.ir.uses import Use, UseLists

DEFAULT_MAX_BOUND: Final = 0x3FFFFF
_NO_TYPES: Final = Types(Declarer(), Definitions())  # Of a module that was released.
_NO_CONSTANTS: Final = Constants(Declarer(), Definitions(), _NO_TYPES)


@final
class Module(Declarer):
    def __init__(self, version: int, generator: int, bound: int, definitions: Definitions) -> None:
        self.version = version
        self.generator = generator
        self.bound = bound
        self.max_bound = DEFAULT_MAX_BOUND
        self.size = 0  # In instructions.
        self.max_size = DEFAULT_MAX_BOUND  # Nothing enforces it: what multiplies code asks for `room` first.

        self.capabilities = InstructionList()
        self.extensions = InstructionList()
        self.imports = InstructionList()
        self.memory_model = InstructionList()
        self.entry_points = InstructionList()
        self.execution_modes = InstructionList()
        self.sources = InstructionList()  # OpString and OpSource...
        self.names = InstructionList()
        self.processes = InstructionList()  # OpModuleProcessed
        self.decorations = InstructionList()
        self.globals = InstructionList()  # Types, constants, variables, and extended instructions.
        self.graphs = InstructionList()  # Written after the functions.
        self.markers = InstructionList()  # Those of all Locations. Written where they are needed.
        self._functions: dict[Function, None] = {}

        # For what the built-in grammar lacks. analysis/unknowns.py says what follows from it.
        self.has_unknowns = False
        self.strays: dict[int, InstructionList] = {}  # Unknown opcodes before the types, after the section of each key.
        self.fixed_ids: set[int] = set()  # Numbers that their words may mean as ids. Renumbering leaves these.
        self.is_newer = False  # Whether known instructions may mean more than they did.
        self.breaks_known_rules = False  # Which something unknown may allow.

        self.definitions = definitions
        self.annotations = Annotations()
        self._use_lists = UseLists()
        self._unlisted: list[Instruction] | None = None  # Those that were read, until their uses are first needed.
        self._interned: dict[object, Instruction] | None = None
        self.types = Types(self, definitions)
        self.constants = Constants(self, definitions, self.types)

    # For users. The formats are a later layer, so these reach them by their public names.

    def __bytes__(self) -> bytes:
        binary: bytes = import_module("spirvane").dump(self)
        return binary

    def __str__(self) -> str:
        text: str = import_module("spirvane").disassemble(self.__bytes__())
        return text

    def __repr__(self) -> str:
        counts = f"{len(self._functions)} function(s), {self.size} instructions"
        return f"<Module of SPIR-V {format_version(self.version)}: {counts}>"

    def __reduce__(self) -> tuple[object, ...]:
        """Any copy is a whole one, with the same ids."""
        return import_module("spirvane").load, (self.__bytes__(),)

    # For the loader, which links instructions into blocks itself

    def adopt_declaration(self, container: InstructionList, instruction: Instruction) -> None:
        container.link(instruction, None)
        self._index_declaration(instruction)

    def adopt_function(self, definition: Instruction) -> Function:
        function = definition.parent = Function(definition)
        self._functions[function] = None
        return function

    def adopt(self, instructions: list[Instruction]) -> None:
        self.size = len(instructions) - len(self._functions)  # OpFunctionEnd is not kept.
        self._unlisted = instructions

    # Queries

    @property
    def room(self) -> int:
        """How many instructions may be added. Half of the ids that are left stay for later edits."""
        return min(self.max_size - self.size, (self.max_bound - self.bound) // 2)

    def sections(self) -> list[InstructionList]:
        """Those that come before the functions, in order."""
        return [
            self.capabilities, self.extensions, self.imports, self.memory_model, self.entry_points,
            self.execution_modes, self.sources, self.names, self.processes, self.decorations, self.globals,
        ]  # fmt: skip

    def sections_and_strays(self) -> list[InstructionList]:
        found = self.sections()
        for index in sorted(self.strays, reverse=True) if self.strays else []:
            found.insert(index + 1, self.strays[index])
        return found

    def functions(self) -> list[Function]:
        return list(self._functions)

    def instructions(self) -> list[Instruction]:
        """A snapshot of everything placed, OpFunction, OpLabel and (last) markers included."""
        found = []
        for section in self.sections_and_strays():
            found += section.instructions()
        for function in self._functions:
            found.append(function.definition)
            found += function.parameters()
            for block in function.blocks():
                found.append(block.label)
                found += block.instructions()
            found += function.trailer.instructions()
        return found + self.graphs.instructions() + self.markers.instructions()

    def find_all(self, opcode: int) -> list[Instruction]:
        """A snapshot, so erasing as you go is safe."""
        return [instruction for instruction in self.instructions() if instruction.opcode == opcode]

    def definition(self, result_id: i64) -> Instruction:
        """NO_INSTRUCTION if there is none."""
        return self.definitions.get(result_id) if result_id >= 0 else NO_INSTRUCTION

    def type_of(self, value: i64) -> Type:
        """NO_TYPE if the id is not a value."""
        return self.types.get(self.definitions.get(value).type_id)

    def block(self, label: int) -> Block:
        return self.definitions.get(label).block

    def function(self, function_id: int) -> Function:
        function = self.definitions.get(function_id).parent
        assert isinstance(function, Function)
        return function

    def extended_set(self, instruction: Instruction) -> InstructionSet:
        """NO_SET unless it is an extended instruction, whose number is then operand 1."""
        if not is_extended(instruction.opcode):
            return NO_SET
        return self.definitions.imported_set(instruction.operands[ExtInst.SET])

    def use_count(self, used: int) -> int:
        return self._uses.count(used)

    def uses(self, used: int) -> list[Use]:
        """A snapshot, oldest first. Being named or decorated is not a use."""
        return self._uses.uses(used)

    def users(self, used: int) -> list[Instruction]:
        """As `uses`, with each instruction once."""
        return self._uses.users(used)

    # New instructions

    def fresh_id(self) -> int:
        if self.bound >= self.max_bound:
            raise Unsupported("a result with too many ids", f"the limit is {self.max_bound}", "raise --max-id-bound")
        self.bound += 1
        return self.bound - 1

    def create(self, opcode: int, type_id: int, operands: list[int], result_id: int = NO_ID) -> Instruction:
        """An instruction that is not yet placed. It owns `operands`, and gets a fresh id if it needs one."""
        info = _known(opcode)
        if info.has_result and not result_id:
            result_id = self.fresh_id()
        return Instruction(info, type_id, result_id, operands, self._kinds(info, type_id, operands))

    def _kinds(self, info: Opcode, type_id: int, operands: list[int]) -> bytes:
        try:
            kinds = self.definitions.classify(info, type_id, operands)
        except Malformed as error:
            raise WrongEdit(error.args[1]) from None
        for index, word in enumerate(operands):
            if not 0 <= word < ID_LIMIT:
                _check_word(word, kinds[index] <= kind.LAST_ID)
        if not 0 <= type_id < ID_LIMIT:
            _check_word(type_id, True)
        return kinds

    def intern(self, opcode: int, type_id: int, operands: list[int]) -> int:
        """The id of a type, constant or OpUndef, which is declared now if it is missing."""
        found = self.find_interned(opcode, type_id, operands)
        return found or self.append(self.globals, self.create(opcode, type_id, operands.copy())).result_id

    def find_interned(self, opcode: int, type_id: int, operands: list[int]) -> int:
        """NO_ID if there is no such declaration. A decorated aggregate, pointer or constant does not count."""
        if self._interned is None:
            self._interned = {}
            for instruction in self.globals.instructions():
                self._offer(self._interned, instruction)
        found = self._interned.get(_key(opcode, type_id, operands), NO_INSTRUCTION)
        return found.result_id if self._is_shareable(found) else NO_ID

    # Placing, moving and erasing

    def append(self, container: InstructionList, instruction: Instruction) -> Instruction:
        """Place an instruction last. One that is placed already moves, as with the two methods below."""
        return self._place(container, instruction, None)

    def insert_before(self, anchor: Instruction, instruction: Instruction) -> Instruction:
        return instruction if anchor is instruction else self._place(_container(anchor), instruction, anchor)

    def insert_after(self, anchor: Instruction, instruction: Instruction) -> Instruction:
        """After a label is first in its block, and after an OpFunction is first among its parameters."""
        container = _container(anchor)
        following = container.first if anchor.opcode in (op.LABEL, op.FUNCTION) else anchor.next
        stays = following is instruction or anchor is instruction
        return instruction if stays else self._place(container, instruction, following)

    def erase(self, instruction: Instruction) -> None:
        """Remove an instruction with its names and decorations. Its uses are the caller's concern."""
        if instruction.opcode in (op.LABEL, op.FUNCTION):
            raise WrongEdit(f"an {instruction.info.name} cannot be erased alone")
        _note_edit(instruction)
        _container(instruction).unlink(instruction)
        self._forget(instruction)

    def add_block(self, function: Function, after: Block | None, label_id: int = NO_ID) -> Block:
        """An empty block, placed first if `after` is None."""
        block = Block(self.create(op.LABEL, NO_ID, [], label_id), function)
        function.link_block(block, after)
        self._register(block.label)
        return block

    def move_block(self, block: Block, after: Block) -> None:
        """A block that moves to another function takes a new number there."""
        function = after.function
        block.function.unlink_block(block)
        if block.function is not function:
            block.function = function
            block.number = function.block_limit
            function.block_limit += 1
        function.link_block(block, after)

    def erase_block(self, block: Block) -> None:
        for instruction in block.instructions():
            self.erase(instruction)
        block.function.unlink_block(block)
        block.label.parent = None
        self._forget(block.label)

    def add_function(self, definition: Instruction) -> Function:
        """Place an OpFunction last, as yet without parameters or blocks."""
        self._register(definition)
        return self.adopt_function(definition)

    def move_function_last(self, function: Function) -> None:
        self._functions[function] = self._functions.pop(function)

    def erase_function(self, function: Function) -> None:
        """Its trailer goes with it."""
        for block in function.blocks():
            self.erase_block(block)
        for instruction in function.parameters() + function.trailer.instructions():
            self.erase(instruction)
        del self._functions[function]
        function.definition.parent = None
        self._forget(function.definition)

    # Changing placed instructions

    def set_operand(self, instruction: Instruction, index: int, word: int) -> None:
        """Change one word, or with TYPE_OPERAND the type. The word must leave the operands' kinds as they are."""
        if not TYPE_OPERAND <= index < len(instruction.operands):
            raise WrongEdit(f"this {instruction.info.name} has no operand {index}")
        if not 0 <= word < ID_LIMIT:
            _check_word(word, index == TYPE_OPERAND or instruction.is_id(index))
        needs_reindexing = instruction.info.is_annotation or _is_internable(instruction)
        if needs_reindexing:
            self._unindex(instruction)
        elif index == TYPE_OPERAND or instruction.is_id(index):
            old = instruction.type_id if index == TYPE_OPERAND else instruction.operands[index]
            uses = self._uses
            uses.remove(instruction, index, old)
            uses.add(instruction, index, word)
        if index == TYPE_OPERAND:
            instruction.type_id = word
        elif len(instruction.operands) == 1:
            instruction.operands = [word]
        else:
            instruction.operands[index] = word
        if needs_reindexing:
            self._index(instruction)
        else:
            is_choice = instruction.opcode in (op.BRANCH_CONDITIONAL, op.SWITCH)
            _note_edit(instruction, index > BranchConditional.CONDITION or not is_choice)

    def set_operands(self, instruction: Instruction, operands: list[int]) -> None:
        self.rewrite(instruction, instruction.opcode, operands)

    def rewrite(self, instruction: Instruction, opcode: int, operands: list[int]) -> None:
        """Make it another operation with the same result, type, place and decorations."""
        info = _known(opcode)
        kinds = self._kinds(info, instruction.type_id, operands)
        _note_edit(instruction)
        self._unindex(instruction)
        instruction.info = info
        instruction.opcode = opcode
        instruction.operands = operands
        instruction.kinds = kinds
        self._index(instruction)
        _note_edit(instruction)

    def add_incoming(self, phi: Instruction, value: int, label: int) -> None:
        count, uses = len(phi.operands), self._uses
        if count + 2 >= phi.slot_count or not count:
            self.set_operands(phi, [*phi.operands, value, label])
            return
        phi.operands += [value, label]
        uses.add(phi, count, value)
        uses.add(phi, count + 1, label)

    def remove_incoming(self, phi: Instruction, index: int) -> None:
        """Drop the pair whose value is operand `index`. The last pair takes its place."""
        for half in (1, 0):
            last = len(phi.operands) - 1
            self.set_operand(phi, index + half, phi.operands[last])
            self._uses.remove(phi, last, phi.operands.pop())

    def replace_uses(self, old: int, new: int) -> None:
        for use in self._uses.uses(old):
            self.set_operand(use.user, use.index, new)

    def renumber(self, new_ids: dict[int, int]) -> None:
        """Give every id the number that it maps to. Types, `constants` and analyses obtained earlier are void."""
        instructions = self.instructions()
        if self.fixed_ids:
            new_ids = _around(self.fixed_ids, new_ids)
        self.bound = max(self.fixed_ids, default=0) + 1
        self.size = 0
        self.definitions = Definitions()
        self.annotations = Annotations()
        self._use_lists = UseLists()
        self._unlisted = None
        self._interned = None
        self.types = Types(self, self.definitions)
        self.constants = Constants(self, self.definitions, self.types)
        for instruction in instructions:
            instruction.type_id = new_ids.get(instruction.type_id, NO_ID)
            instruction.result_id = new_ids.get(instruction.result_id, NO_ID)
            operands = instruction.operands = instruction.operands.copy()
            for index, word in enumerate(operands):
                if instruction.is_id(index):
                    operands[index] = new_ids[word]
            if instruction.opcode == op.LABEL:
                instruction.block.id = instruction.result_id
                instruction.block.function.cached_flow = None  # Its constructs hold ids.
            instruction.slot_count = instruction.last_visit = 0
            self._register(instruction)

    def release(self) -> None:
        """Break the module's reference cycles, so that it is freed at once. It is unusable afterwards."""
        for function in self._functions:
            for block in function.blocks():
                block.release()
                block.label.parent = None
                function.unlink_block(block)
            function.release()
            function.trailer.release()
            function.definition.parent = None
            function.cached_flow = None
        for section in [*self.sections_and_strays(), self.graphs, self.markers]:
            section.release()
        self.types, self.constants = _NO_TYPES, _NO_CONSTANTS
        self._unlisted = None

    # Bookkeeping

    @property
    def _uses(self) -> UseLists:
        """Each edit asks for this before it changes an operand."""
        unlisted = self._unlisted
        if unlisted is not None:
            self._unlisted = None
            for instruction in unlisted:
                self._use_lists.add_all(instruction)
        return self._use_lists

    def _place(
        self, container: InstructionList, instruction: Instruction, following: Instruction | None
    ) -> Instruction:
        if instruction.parent is None:
            container.link(instruction, following)
            self._register(instruction)
        else:
            _note_edit(instruction)
            instruction.parent.unlink(instruction)
            container.link(instruction, following)
        _note_edit(instruction)
        return instruction

    def _register(self, instruction: Instruction) -> None:
        self.size += 1
        if instruction.result_id:
            self.definitions.add(instruction)
            if instruction.result_id >= self.bound:
                self.bound = instruction.result_id + 1
        self._index(instruction)

    def _forget(self, instruction: Instruction) -> None:
        self.size -= 1
        self._unindex(instruction)
        self._use_lists.release(instruction)
        if instruction.result_id:
            self.definitions.remove(instruction)
            if instruction.info.is_type:
                self.types.remove(instruction)
            if self.annotations.is_annotated(instruction.result_id):
                for annotation in self.annotations.take(instruction.result_id):
                    self._discard(annotation)

    def _discard(self, annotation: Instruction) -> None:
        assert annotation.parent is not None
        annotation.parent.unlink(annotation)
        self.size -= 1
        self._use_lists.remove_all(annotation)
        self._use_lists.release(annotation)

    def _index(self, instruction: Instruction) -> None:
        self._uses.add_all(instruction)
        if not instruction.in_block:
            self._index_declaration(instruction)

    def _index_declaration(self, instruction: Instruction) -> None:
        if instruction.info.is_annotation:
            self.annotations.add(instruction)
        elif instruction.info.is_type or instruction.opcode == op.TYPE_FORWARD_POINTER:
            self.types.add(instruction)
        if self._interned is not None:
            self._offer(self._interned, instruction)

    def _unindex(self, instruction: Instruction) -> None:
        self._uses.remove_all(instruction)
        if instruction.info.is_annotation:
            self.annotations.remove(instruction)
        elif self._interned is not None and _is_internable(instruction):
            key = _key(instruction.opcode, instruction.type_id, instruction.operands)
            if self._interned.get(key) is instruction:
                del self._interned[key]

    def _offer(self, interned: dict[object, Instruction], instruction: Instruction) -> None:
        if self._is_shareable(instruction):
            key = _key(instruction.opcode, instruction.type_id, instruction.operands)
            if not self._is_shareable(interned.get(key, NO_INSTRUCTION)):
                interned[key] = instruction

    def _is_shareable(self, instruction: Instruction) -> bool:
        if instruction.parent is not self.globals or not _is_internable(instruction):
            return False
        may_repeat = not instruction.info.is_type or instruction.opcode in (
            op.TYPE_STRUCT, op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY, op.TYPE_POINTER, op.TYPE_UNTYPED_POINTER_KHR,
        )  # fmt: skip
        return not (may_repeat and self.annotations.is_decorated(instruction.result_id))


def _known(opcode: int) -> Opcode:
    info = CORE.find(opcode) if opcode >= 0 else None
    if info is None:
        raise WrongEdit(f"no instruction has the opcode {opcode}")
    return info


def _check_word(word: int, is_id: bool) -> None:
    if is_id or not 0 <= word <= 0xFFFFFFFF:
        raise WrongEdit(f"{word} is not {'an id' if is_id else 'an unsigned word of 32 bits'}")


def _container(instruction: Instruction) -> InstructionList:
    container = instruction.parent
    if container is None:
        raise WrongEdit(f"this {instruction.info.name} is not in the module: it was erased, or never placed")
    return container


def _around(fixed: set[int], new_ids: dict[int, int]) -> dict[int, int]:
    """Fixed ids keep their numbers. Those that were to have one of these get the lowest that are left."""
    taken = fixed | {new for old, new in new_ids.items() if old not in fixed}
    found = {number: number for number in fixed}
    free = 1
    for old, new in new_ids.items():
        if old not in fixed:
            while new in fixed and free in taken:
                free += 1
            found[old] = free if new in fixed else new
            taken.add(found[old])
    return found


def _key(opcode: int, type_id: int, operands: list[int]) -> object:
    if opcode == op.CONSTANT and len(operands) == 1:  # Most are, and a number is a quicker key.
        return type_id << 32 | operands[Constant.VALUE]
    return (opcode, type_id, *operands)


def _is_internable(instruction: Instruction) -> bool:
    info = instruction.info
    return info.is_type or (info.is_constant and not info.is_spec_constant) or instruction.opcode == op.UNDEF


def _note_edit(instruction: Instruction, may_change_flow: bool = True) -> None:
    parent = instruction.parent
    if isinstance(parent, Block):
        function = parent.function
        function.edit_count += 1
        if instruction.info.shapes_flow and may_change_flow:
            function.cached_flow = None

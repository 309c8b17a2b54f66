"""Instructions, and the blocks and functions that hold them.

Read these objects freely, but change them through Module, which keeps use lists and analyses current.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i32, i64

from spirvane.grammar import kind, op
from spirvane.grammar.lookup import Opcode, opcode_info
from spirvane.grammar.operands import Branch, BranchConditional, Switch
from spirvane.ir.strings import read_string

NO_ID: Final = 0  # Ids start at 1. A plain int stays unboxed; `int | None` does not.
TYPE_OPERAND: Final = -1  # Stands for the result type where an operand's index is expected.

_ORDER_GAP: Final = 1 << 32
_ORDER_STEP: Final = 1 << 16


@final
class Instruction:
    def __init__(self, info: Opcode, type_id: int, result_id: int, operands: list[int], kinds: bytes) -> None:
        self.info = info
        self.opcode = info.number
        self.type_id = type_id
        self.result_id = result_id
        self.operands = operands  # The words after the type and the result. With fewer than two, often shared.
        self.kinds = kinds  # The operand kind of each word. Often shared, and then longer.
        self.location: Location | None = None
        self.parent: InstructionList | None = None
        self.previous: Instruction | None = None
        self.next: Instruction | None = None
        self.order: i64 = 0  # Kept by the parent.
        self.offset: i32 = 0  # In words, if it was read from a binary.
        self.first_slot: i32 = 0  # These three are kept by UseLists.
        self.slot_count: i32 = 0
        self.last_visit: i32 = 0

    def is_id(self, index: i64) -> bool:
        return self.kinds[index] <= kind.LAST_ID

    def ids(self) -> list[int]:
        """The operands that are ids. The result type is not among them."""
        operands, kinds = self.operands, self.kinds
        for index in range(len(operands)):
            if kinds[index] > kind.LAST_ID:
                return [operands[at] for at in range(len(operands)) if kinds[at] <= kind.LAST_ID]
        return operands.copy()

    def string(self, index: int) -> str:
        return read_string(self.operands, index)

    @property
    def is_placed(self) -> bool:
        """False before it is inserted and after it is erased."""
        return self.parent is not None

    @property
    def in_block(self) -> bool:
        return isinstance(self.parent, Block)

    @property
    def block(self) -> Block:
        parent = self.parent
        assert isinstance(parent, Block)
        return parent

    @property
    def owner(self) -> Function | None:
        """The function that this is part of, as its definition, a parameter, a label or code."""
        parent = self.parent
        if isinstance(parent, Block):
            return parent.function
        return parent if isinstance(parent, Function) else None

    def targets(self) -> list[int]:
        """The labels that a terminator names, repeats included. A switch's default comes first."""
        if self.opcode == op.BRANCH:
            return [self.operands[Branch.TARGET_LABEL]]
        if self.opcode == op.BRANCH_CONDITIONAL:
            return [self.operands[BranchConditional.TRUE_LABEL], self.operands[BranchConditional.FALSE_LABEL]]
        return self.ids()[1:] if self.opcode == op.SWITCH else []

    def cases(self) -> list[tuple[int, int]]:
        """The (literal, label) pairs of an OpSwitch, with each literal's words joined."""
        cases = []
        literal = shift = 0
        for index in range(Switch.TARGETS, len(self.operands)):
            if self.is_id(index):
                cases.append((literal, self.operands[index]))
                literal = shift = 0
            else:
                literal |= self.operands[index] << shift
                shift += 32
        return cases

    def incoming(self) -> list[tuple[int, int]]:
        """The (value, label) pairs of an OpPhi."""
        return [(self.operands[at], self.operands[at + 1]) for at in range(0, len(self.operands), 2)]

    def __repr__(self) -> str:
        result = [f"%{self.result_id} ="] if self.result_id else []
        result_type = [f"%{self.type_id}"] if self.type_id else []
        words = [f"%{word}" if self.is_id(at) else str(word) for at, word in enumerate(self.operands)]
        return " ".join([*result, self.info.name, *result_type, *words])


# The definition of an id that has none, so that asking about any id is safe.
NO_INSTRUCTION: Final = Instruction(opcode_info(op.NOP), NO_ID, NO_ID, [], b"")


@final
class Location:
    """The debug markers in force at an instruction. Immutable, and shared between instructions.

    Markers live in `Module.markers` and not in blocks, so no pass has to step over them, and an
    instruction that moves takes its source line along. NO_INSTRUCTION stands for an absent one.
    """

    def __init__(self, line: Instruction, debug_line: Instruction, scope: Instruction) -> None:
        self.line = line  # OpLine
        self.debug_line = debug_line  # DebugLine
        self.scope = scope  # DebugScope


NO_LOCATION: Final = Location(NO_INSTRUCTION, NO_INSTRUCTION, NO_INSTRUCTION)


class InstructionList:
    """A doubly linked list: a section of a module, a block, or a function's parameters."""

    def __init__(self) -> None:
        self.first: Instruction | None = None
        self.last: Instruction | None = None
        self._is_ordered = False

    def instructions(self) -> list[Instruction]:
        """A snapshot, so it is safe to edit while going through it."""
        found = []
        instruction = self.first
        while instruction is not None:
            found.append(instruction)
            instruction = instruction.next
        return found

    def precedes(self, earlier: Instruction, later: Instruction) -> bool:
        """Compare the places of two members, in amortized constant time."""
        if not self._is_ordered:
            for position, instruction in enumerate(self.instructions()):
                instruction.order = (position + 1) * _ORDER_GAP
            self._is_ordered = True
        return earlier.order < later.order

    def link(self, instruction: Instruction, following: Instruction | None) -> None:
        previous = self.last if following is None else following.previous
        instruction.parent = self
        instruction.previous = previous
        instruction.next = following
        if previous is None:
            self.first = instruction
        else:
            previous.next = instruction
        if following is None:
            self.last = instruction
        else:
            following.previous = instruction
        if self._is_ordered:
            low = 0 if previous is None else previous.order
            room = _ORDER_GAP if following is None else min((following.order - low) // 2, _ORDER_STEP)
            instruction.order = low + room
            self._is_ordered = room > 0

    def unlink(self, instruction: Instruction) -> None:
        previous, following = instruction.previous, instruction.next
        if previous is None:
            self.first = following
        else:
            previous.next = following
        if following is None:
            self.last = previous
        else:
            following.previous = previous
        instruction.parent = None
        instruction.previous = None
        instruction.next = None

    def release(self) -> None:
        instruction = self.first
        self.first = None
        self.last = None
        while instruction is not None:
            following = instruction.next
            instruction.parent = None
            instruction.previous = None
            instruction.next = None
            instruction = following


@final
class Block(InstructionList):
    """The label is not in the list, though the block is its parent."""

    def __init__(self, label: Instruction, function: Function) -> None:
        super().__init__()
        self.label = label
        label.parent = self
        self.id = label.result_id
        self.function = function
        self.number = function.block_limit  # Fixed within a function, and indexes side tables.
        function.block_limit += 1
        self.previous_block: Block | None = None
        self.next_block: Block | None = None

    @property
    def terminator(self) -> Instruction:
        last = self.last
        return NO_INSTRUCTION if last is None else last

    @property
    def merge(self) -> Instruction | None:
        """The OpSelectionMerge or OpLoopMerge of a header."""
        merge = self.terminator.previous
        if merge is not None and merge.opcode in (op.SELECTION_MERGE, op.LOOP_MERGE):
            return merge
        return None

    @property
    def is_loop_header(self) -> bool:
        merge = self.merge
        return merge is not None and merge.opcode == op.LOOP_MERGE

    @property
    def body_start(self) -> Instruction:
        """The first instruction after the phis and variables."""
        instruction = self.first
        while instruction is not None and is_block_prefix(instruction.opcode):
            instruction = instruction.next
        return NO_INSTRUCTION if instruction is None else instruction

    @property
    def body_end(self) -> Instruction:
        """The last instruction that code can go before: the merge if any, or else the terminator."""
        merge = self.merge
        return self.terminator if merge is None else merge

    def phis(self) -> list[Instruction]:
        found = []
        instruction = self.first
        while instruction is not None and instruction.opcode == op.PHI:
            found.append(instruction)
            instruction = instruction.next
        return found


def is_block_prefix(opcode: int) -> bool:
    """Whether instructions with this opcode must come before all others in their block."""
    return opcode in (op.PHI, op.VARIABLE, op.UNTYPED_VARIABLE_KHR)


@final
class Function(InstructionList):
    """The list holds the parameters. The OpFunction is not in it, though this is its parent."""

    def __init__(self, definition: Instruction) -> None:
        super().__init__()
        self.definition = definition
        self.first_block: Block | None = None
        self.last_block: Block | None = None
        self.block_limit = 0  # Above the number of every block.
        self.trailer = InstructionList()  # Non-semantic instructions after OpFunctionEnd.
        self.is_sealed = False  # Something unknown bears on it, so it must not be changed, copied or removed.
        self.edit_count = 0  # Of its instructions, so that a change can be noticed.
        self.cached_flow: object = None  # Dropped by any edit to blocks, merges or terminators.

    def __repr__(self) -> str:
        return f"<Function %{self.id}: {len(self.blocks())} block(s)>"

    @property
    def id(self) -> int:
        return self.definition.result_id

    @property
    def is_declaration(self) -> bool:
        return self.first_block is None

    @property
    def entry(self) -> Block:
        block = self.first_block
        assert block is not None
        return block

    def parameters(self) -> list[Instruction]:
        return self.instructions()

    def blocks(self) -> list[Block]:
        """A snapshot, in layout order."""
        found = []
        block = self.first_block
        while block is not None:
            found.append(block)
            block = block.next_block
        return found

    def code(self) -> list[Instruction]:
        """A snapshot of the instructions of all blocks, without labels."""
        found = []
        for block in self.blocks():
            instruction = block.first
            while instruction is not None:
                found.append(instruction)
                instruction = instruction.next
        return found

    def variables(self) -> list[Instruction]:
        found = []
        instruction = self.entry.first
        while instruction is not None and is_block_prefix(instruction.opcode):
            found.append(instruction)
            instruction = instruction.next
        return found

    def link_block(self, block: Block, previous: Block | None) -> None:
        following = self.first_block if previous is None else previous.next_block
        block.previous_block = previous
        block.next_block = following
        if previous is None:
            self.first_block = block
        else:
            previous.next_block = block
        if following is None:
            self.last_block = block
        else:
            following.previous_block = block
        self.cached_flow = None

    def unlink_block(self, block: Block) -> None:
        previous, following = block.previous_block, block.next_block
        if previous is None:
            self.first_block = following
        else:
            previous.next_block = following
        if following is None:
            self.last_block = previous
        else:
            following.previous_block = previous
        block.previous_block = None
        block.next_block = None
        self.cached_flow = None

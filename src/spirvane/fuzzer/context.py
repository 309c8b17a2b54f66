"""The module being transformed, with its facts and the indexes that make drawing a random part of it cheap."""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.effects import is_read_only, pointer_root
from spirvane.analysis.entry_points import entry_points
from spirvane.analysis.flow import control_flow
from spirvane.edit.declarations import new_variable
from spirvane.edit.functions import add_local
from spirvane.fuzzer.dominance import immediate_dominator
from spirvane.fuzzer.donors import Donors
from spirvane.fuzzer.facts import INVERTIBLE, Equation, Facts
from spirvane.fuzzer.randomness import Random
from spirvane.fuzzer.type_classes import TypeClasses
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Capability, Decoration, FunctionControl, StorageClass
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.operands import Load, OpFunction
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Block, Function, Instruction, is_block_prefix
from spirvane.ir.module import Module
from spirvane.ir.types import Type

_NONE: Final[list[Instruction]] = []
_NEARBY: Final = 24  # Instructions to look back over for a value.
_MOST_GLOBALS: Final = 60000  # The limit is 65,535, as it is for the words of an OpEntryPoint.
_HARMLESS_DECORATIONS: Final = (Decoration.RELAXED_PRECISION, Decoration.NO_CONTRACTION, Decoration.SPEC_ID)
_SUBGROUP_CAPABILITIES: Final = (
    Capability.GROUP_NON_UNIFORM, Capability.GROUPS, Capability.SUBGROUP_BALLOT_KHR, Capability.SUBGROUP_VOTE_KHR,
    Capability.COOPERATIVE_MATRIX_KHR, Capability.COOPERATIVE_MATRIX_NV, Capability.QUAD_CONTROL_KHR,
)  # fmt: skip
_ALWAYS_SET: Final = (
    BuiltIn.GLOBAL_INVOCATION_ID, BuiltIn.LOCAL_INVOCATION_ID, BuiltIn.LOCAL_INVOCATION_INDEX, BuiltIn.WORKGROUP_ID,
    BuiltIn.NUM_WORKGROUPS, BuiltIn.FRAG_COORD, BuiltIn.VERTEX_INDEX, BuiltIn.INSTANCE_INDEX,
)  # fmt: skip
_RESULT_NAMES: Final = [""] * 8192  # Records are mostly names, so those of the usual numbers are made once.
_OFFSET_NAMES: Final = [""] * 8192


def name_of(instruction: Instruction) -> str:
    """One without a result goes by its offset in the original binary; `Context.track` numbers new ones."""
    if instruction.result_id:
        return _name("%", instruction.result_id, _RESULT_NAMES)
    return _name("@", instruction.offset, _OFFSET_NAMES)


def _name(sign: str, number: int, known: list[str]) -> str:
    if not 0 <= number < len(known):
        return sign + str(number)
    if not known[number]:
        known[number] = sign + str(number)
    return known[number]


@final
class Context:
    def __init__(self, module: Module, words: int, capabilities: set[int], classes: TypeClasses, facts: Facts) -> None:
        self.module = module
        self.classes = classes
        self.facts = facts
        self.is_shader = Capability.SHADER in capabilities
        self.capabilities = capabilities
        self.has_subgroup_operations = not capabilities.isdisjoint(_SUBGROUP_CAPABILITIES)
        self.entry_points = entry_points(module)
        self.made: list[Instruction] = []  # By the transformation under way.
        self.declared: list[Instruction] = []  # Likewise.
        self.donors = Donors([], [])
        self.stays_uniform = False  # Whether to keep built-in inputs out of values that did not depend on them.
        self.privates: list[int] = []  # The scratch variables that are global.
        self.next_depth_checks: dict[Function, int] = {}  # Kept by `can_nest`.
        self._next_offset = words
        self._global_count = 0
        self._has_pure_function = False
        self._code: list[Instruction] = []  # Oldest first. These two keep what has since been erased.
        self._by_opcode: dict[int, list[Instruction]] = {}
        for instruction in module.globals.instructions():
            self._global_count += int(is_block_prefix(instruction.opcode))
        for function in module.functions():
            if not function.is_declaration:
                self._survey(function)

    def _survey(self, function: Function) -> None:
        self.index(function.definition)
        if function.definition.operands[OpFunction.FUNCTION_CONTROL] & (FunctionControl.PURE | FunctionControl.CONST):
            self._has_pure_function = True
        flow = control_flow(self.module, function)
        for block in flow.blocks:
            if not flow.is_reachable(block):
                self.facts.unreachable.add(block.id)
                continue
            for instruction in block.instructions():
                self._code.append(instruction)
                self.index(instruction)
                if instruction.opcode in (op.SELECT, op.LOGICAL_AND, op.LOGICAL_OR):
                    self.facts.decided.add(instruction.result_id)
                elif instruction.opcode in INVERTIBLE:
                    left, right = instruction.operands
                    self.facts.equations[instruction.result_id] = Equation(instruction.opcode, left, right)

    @property
    def size(self) -> int:
        return len(self._code)

    # Keeping track

    def track(self, instruction: Instruction) -> Instruction:
        """Everything new in a function goes through here, so that records can name it."""
        if not instruction.result_id:
            instruction.offset = self._next_offset
            self._next_offset += 1
        self.made.append(instruction)
        self.index(instruction)
        if instruction.in_block and instruction.opcode != op.LABEL:
            self._code.append(instruction)
        return instruction

    def index(self, instruction: Instruction) -> None:
        found = self._by_opcode.get(instruction.opcode)
        if found is None:
            self._by_opcode[instruction.opcode] = [instruction]
        else:
            found.append(instruction)

    def rewrite(self, instruction: Instruction, opcode: int, operands: list[int]) -> None:
        is_new = opcode != instruction.opcode
        self.module.rewrite(instruction, opcode, operands)
        if is_new:
            self.index(instruction)

    def with_opcode(self, opcode: int) -> list[Instruction]:
        """Some may have been erased or rewritten since."""
        return self._by_opcode.get(opcode, _NONE)

    def draw(self, random: Random, opcodes: tuple[int, ...]) -> Instruction:
        """With no opcodes, any code. Older code is likelier, which keeps chains of dependent records short."""
        pool = self._code
        if opcodes:
            pool = _NONE
            total = 0
            for opcode in opcodes:
                found = self._by_opcode.get(opcode)
                if found is not None:
                    weight = len(found).bit_length()  # So that rare operations get their turn.
                    total += weight
                    if random.below(total) < weight:
                        pool = found
        return pool[random.early(len(pool))] if pool else NO_INSTRUCTION

    # Questions

    def is_code(self, instruction: Instruction) -> bool:
        """Whether it is in a block that can be reached."""
        block = instruction.parent
        return isinstance(block, Block) and instruction.opcode != op.LABEL and block.id not in self.facts.unreachable

    def is_place(self, instruction: Instruction) -> bool:
        """Whether code may go just before it."""
        if not self.is_code(instruction) or is_block_prefix(instruction.opcode):
            return False
        if instruction.next is None:
            return instruction.block.merge is None
        return instruction.opcode != op.COMPOSITE_CONSTRUCT_CONTINUED_INTEL

    def is_dead(self, instruction: Instruction) -> bool:
        return instruction.block.id in self.facts.dead

    def is_ordinary(self, target: int) -> bool:
        """Whether no decoration ties the id to its opcode or to the way that it is used."""
        for applied in self.module.annotations.decorations(target):
            if applied.decoration not in _HARMLESS_DECORATIONS or applied.source is not applied.instruction:
                return False
        return True

    def sort_of(self, value: int) -> int:
        """The class of a value that transformations may work on, or 0."""
        definition = self.module.definition(value)
        if definition.opcode == op.FUNCTION or not self.is_ordinary(value):
            return 0
        return self.classes.of(self.module.types.get(definition.type_id))

    def is_available(self, definition: Instruction, place: Instruction) -> bool:
        block = definition.parent
        if not isinstance(block, Block):
            return block is self.module.globals or block is place.block.function
        if block is place.parent:
            return block.precedes(definition, place)
        function = place.block.function
        if block.function is not function or block is function.first_block:
            return block.function is function
        return control_flow(self.module, function).dominators().dominates(block, place.block)

    def is_defined(self, value: int) -> bool:
        """Whether the value is surely not undefined, so that it can be mixed into others or branched on."""
        if value in self.facts.irrelevant:
            return True
        module = self.module
        definition = module.definition(value)
        if definition.opcode == op.CONSTANT_COMPOSITE:
            return all(module.constants.bits(part) >= 0 for part in definition.operands)
        if definition.opcode != op.LOAD:
            return definition.opcode == op.CONSTANT_NULL or module.constants.default_bits(definition) >= 0
        pointer = definition.operands[Load.POINTER]
        if module.type_of(pointer).storage_class == StorageClass.INPUT:
            built_in = module.annotations.value(pointer_root(module, pointer).result_id, Decoration.BUILT_IN)
            return built_in in _ALWAYS_SET and not self.stays_uniform
        return is_read_only(module, pointer)

    def nearby(self, place: Instruction) -> list[int]:
        """Some ids that are available at the place: parameters, and what the code before it makes and reads."""
        block = place.block
        found = [parameter.result_id for parameter in block.function.parameters()]
        instruction = place.previous
        for _ in range(_NEARBY):
            if instruction is None:
                dominator = immediate_dominator(self.module, block, self.facts.unreachable, self.is_shader)
                if dominator is None:
                    break
                block = dominator
                instruction = block.terminator
            if instruction.type_id:
                found.append(instruction.result_id)
            if instruction.opcode in (op.LOAD, op.STORE):
                found.append(instruction.operands[Load.POINTER])
            instruction = instruction.previous
        return found

    def is_only_stage(self, model: int) -> bool:
        return len(self.entry_points) > 0 and all(entry.model == model for entry in self.entry_points)

    def has_only_reachable_users(self, value: int) -> bool:
        return all(self.is_code(user) for user in self.module.users(value))

    def may_touch_memory(self) -> bool:
        """Whether code may begin to use global variables. A function that promises not to may call any other."""
        return self.is_shader and self._global_count < _MOST_GLOBALS and not self._has_pure_function

    def may_use_private(self, function: Function) -> bool:
        """Whether the function may keep a value that matters in a new Private variable."""
        return self.may_touch_memory() and function.id not in self.facts.donated

    # Declaring

    def integer(self, width: int, is_signed: bool) -> Type:
        """Kernels have no signed types."""
        return self.module.types.integer(width, is_signed and Capability.KERNEL not in self.capabilities)

    def add_local(self, function: Function, pointee: Type, initializer: int = NO_ID) -> int:
        return self.track(add_local(self.module, function, pointee, initializer)).result_id

    def add_global(self, storage_class: int, pointee: Type, initializer: int = NO_ID) -> int:
        variable = self.module.append(
            self.module.globals, new_variable(self.module, storage_class, pointee, initializer)
        )
        self._global_count += 1
        self.expose(variable.result_id)
        return variable.result_id

    def expose(self, variable: int) -> None:
        """List a global variable with every entry point, where the version asks for that."""
        module = self.module
        if module.version >= SPIRV_1_4 or module.type_of(variable).storage_class == StorageClass.INPUT:
            for entry in self.entry_points:
                if variable not in entry.interface():
                    module.set_operands(entry.instruction, [*entry.instruction.operands, variable])

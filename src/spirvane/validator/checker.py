"""What a rule can ask about the module, and how it reports a fault."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from spirvane.analysis.bit_sets import lowest
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.capabilities import enabled_capabilities
from spirvane.analysis.entry_points import EntryPoint, entry_points
from spirvane.analysis.variables import is_variable
from spirvane.grammar import kind, op
from spirvane.grammar.enums import AddressingModel, Capability, ExecutionModel, MemoryModel, StorageClass
from spirvane.grammar.environments import Environment
from spirvane.grammar.lookup import opcode_table, spell
from spirvane.grammar.operands import ExtInst, FunctionCall, OpExecutionMode, OpMemoryModel, Variable
from spirvane.ir.code import NO_ID, Function, Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.definitions import is_extended
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.validator.faults import Fault, either, quoted
from spirvane.validator.options import Options

_LONGEST_PATH: Final = 12
_SHORT: Final = 1 << 20

# Rules ask for the users of these in most modules. For any other, the module has to build all its use lists.
_WATCHED: Final = opcode_table({1: [
    op.FUNCTION, op.TYPE_FUNCTION, op.SAMPLED_IMAGE, op.TYPE_STRUCT, op.TYPE_ARRAY, op.CONSTANT_COMPOSITE,
    op.SPEC_CONSTANT_COMPOSITE, op.VARIABLE, op.TYPE_POINTER,
]})  # fmt: skip
_NOBODY: Final[list[Instruction]] = []


def is_watched(definition: Instruction) -> bool:
    if not _WATCHED[definition.opcode]:
        return False
    has_class = definition.opcode in (op.VARIABLE, op.TYPE_POINTER)
    return not has_class or definition.operands[Variable.STORAGE_CLASS] != StorageClass.FUNCTION


@final
class Checker:
    def __init__(self, module: Module, instructions: list[Instruction], env: Environment, options: Options) -> None:
        self.module = module
        self.instructions = instructions  # In the order of the binary, markers and OpFunctionEnd included.
        self.env = env
        self.options = options
        self.faults: list[Fault] = []

        self.version = module.version
        self.types = module.types
        self.constants = module.constants
        self.annotations = module.annotations
        self.globals = module.globals.instructions()
        self.variables = [declaration for declaration in self.globals if is_variable(declaration)]
        self.entry_points = entry_points(module)
        self.capabilities = enabled_capabilities(module)
        self.extensions = {
            extension.string(int(extension.opcode != op.EXTENSION)) for extension in module.extensions.instructions()
        }
        self.is_vulkan = env.is_vulkan
        self.is_shader = Capability.SHADER in self.capabilities
        self.is_kernel = Capability.KERNEL in self.capabilities
        self.addressing_model = AddressingModel.LOGICAL
        self.memory_model = MemoryModel.SIMPLE
        for instruction in module.memory_model.instructions():
            if instruction.opcode == op.MEMORY_MODEL:
                self.addressing_model = instruction.operands[OpMemoryModel.ADDRESSING_MODEL]
                self.memory_model = instruction.operands[OpMemoryModel.MEMORY_MODEL]

        # The one sweep over all operands, in ids.py, leaves these for the rules.
        self.far_users: dict[Function, list[Instruction]] = {}  # Those of a value that may not dominate them.
        self.pointer_handlers: list[Instruction] = []  # What makes or takes a pointer, other than in the usual ways.
        self._users: list[list[Instruction]] = []

        self.origins: dict[int, int] = {}  # For the pointers traced so far, the id that each derives from.

        self._definitions = module.definitions
        self._calls: CallGraph | None = None
        self._reaching: dict[Function, int] | None = None
        self._alike: list[int] = []
        self._graphs: dict[int, int] = {}
        self._distinct: dict[int, list[EntryPoint]] = {}
        self._paths: dict[tuple[int, int], str] = {}
        self._declarations: dict[object, Instruction] = {}
        self.has_narrow_types = False
        self._held_opcodes: i64 = 0  # A bit for the opcode of each type that is part of another.
        self._highest_capability = max(self.capabilities) if self.capabilities else 0
        self._contained: dict[int, set[int]] = {}
        self.declared_types: list[Type] = []
        for declaration in self.globals:
            if declaration.info.is_type:
                self.add_type(self.types.get(declaration.result_id))

    def add_type(self, declared: Type) -> None:
        """A module that is checked while it is being built gains more."""
        self.declared_types.append(declared)
        self.has_narrow_types = self.has_narrow_types or 0 < declared.width < 32
        if not declared.is_pointer and declared.opcode != op.TYPE_FUNCTION:
            self._held_opcodes |= _bit_of(declared.element.opcode)
            for member in declared.members:
                self._held_opcodes |= _bit_of(member.opcode)
        if self._contained:
            self._contained = {}

    # Ids and types

    def definition(self, result_id: i64) -> Instruction:
        return self._definitions.get(result_id)

    def type_of(self, value: i64) -> Type:
        """NO_TYPE if the id is not a value."""
        return self.types.get(self._definitions.get(value).type_id)

    def result_type(self, instruction: Instruction) -> Type:
        return self.types.get(instruction.type_id)

    def operand_type(self, instruction: Instruction, index: i64) -> Type:
        """The type of the value that an operand names."""
        return self.type_of(instruction.operands[index])

    def integer_value(self, value: int) -> int:
        """The unsigned bits of an integer constant that specialization cannot change, or NOT_CONSTANT."""
        return self.constants.bits(value) if self.type_of(value).is_int else NOT_CONSTANT

    def operand_name(self, instruction: Instruction, index: int) -> str:
        """What the grammar calls an operand. Right for those that no string or enumerant's parameter precedes."""
        info = instruction.info
        if is_extended(instruction.opcode):
            imported, number = instruction.operands[ExtInst.SET], instruction.operands[ExtInst.INSTRUCTION]
            info = self._definitions.extended_info(imported, number)
        return info.operands[min(index, len(info.operands) - 1)].name

    def operation_name(self, instruction: Instruction) -> str:
        """As "OpIAdd", or for an extended instruction as "FAbs"."""
        if is_extended(instruction.opcode):
            imported, number = instruction.operands[ExtInst.SET], instruction.operands[ExtInst.INSTRUCTION]
            return self._definitions.extended_info(imported, number).name
        return instruction.info.name

    def contains(self, outer: Type, opcode: int, width: int = 0) -> bool:
        """Whether a type is or holds, at any depth but not through a pointer, one of this opcode (and width)."""
        may_be_inside = self._held_opcodes & _bit_of(opcode) != 0 or outer.opcode == op.TYPE_FUNCTION
        if not may_be_inside or outer.is_scalar or outer.is_pointer:
            return outer.opcode == opcode and (not width or outer.width == width)
        key = opcode << 32 | width
        holders = self._contained.get(key)
        if holders is None:
            holders = self._contained[key] = self._find_holders(opcode, width)
        return outer.id in holders

    def _find_holders(self, opcode: int, width: int) -> set[int]:
        # These come first, because a pointer can be declared after the struct that holds it.
        holders = {one.id for one in self.declared_types if one.opcode == opcode and width in (0, one.width)}
        for declared in self.declared_types if holders else []:
            if declared.is_pointer:
                continue
            if declared.element.id in holders or any(member.id in holders for member in declared.members):
                holders.add(declared.id)
        return holders

    def first_declaration(self, declaration: Instruction) -> Instruction:
        """Of the types asked about so far, the first with this opcode and these operands."""
        opcode, operands = declaration.opcode, declaration.operands
        if len(operands) == 2:
            first, second = operands
            if first < _SHORT and second < _SHORT:  # A number is a quicker key.
                return self._declarations.setdefault((opcode * _SHORT + first) * _SHORT + second, declaration)
        return self._declarations.setdefault((opcode, *operands), declaration)

    def note_use(self, used: Instruction, user: Instruction) -> None:
        """Of a definition that `is_watched`."""
        at: i64 = used.result_id
        if at >= len(self._users):
            self._users.extend([_NOBODY] * (at + 64 - len(self._users)))
        users = self._users[at]
        if not users:
            self._users[at] = [user]
        elif users[-1] is not user:
            users.append(user)

    def users(self, used: i64) -> list[Instruction]:
        """As `Module.users`. Do not change the list."""
        if not is_watched(self._definitions.get(used)):
            return self.module.users(used)
        return self._users[used] if used < len(self._users) else _NOBODY

    def calls_to(self, function: Function) -> list[Instruction]:
        return [
            user
            for user in self.users(function.id)
            if user.opcode == op.FUNCTION_CALL and user.operands[FunctionCall.FUNCTION] == function.id and user.in_block
        ]

    def graph_of(self, result_id: int) -> int:
        """The OpGraphARM that defines an id, or is it. NO_ID if there is none."""
        if not self._graphs:
            graph = NO_ID
            for instruction in self.module.graphs.instructions():
                if instruction.opcode in (op.GRAPH_ARM, op.GRAPH_END_ARM):
                    graph = instruction.result_id
                self._graphs[instruction.result_id] = graph
        return self._graphs.get(result_id, NO_ID)

    def only_describes(self, instruction: Instruction) -> bool:
        """Whether it is an annotation or debug information, which may mention any id."""
        imported = self.module.extended_set(instruction)
        return (
            imported.is_non_semantic or imported.is_debug_info or instruction.info.category in ("Debug", "Annotation")
        )

    # What the module declares

    def has_capability(self, capability: int) -> bool:
        """Declared or implied."""
        return capability <= self._highest_capability and capability in self.capabilities

    def has_extension(self, name: str) -> bool:
        return name in self.extensions

    def require_capability(self, instruction: Instruction, capability: int, what: str) -> bool:
        """For a need that the grammar does not record."""
        if capability in self.capabilities:
            return True
        self.error("capability", instruction, f"{what} needs capability {spell(kind.CAPABILITY, capability)}")
        return False

    # Entry points and the code that they reach

    @property
    def calls(self) -> CallGraph:
        if self._calls is None:
            calls = [call for function in self.module.functions() for call in self.calls_to(function)]
            self._calls = CallGraph(self.module, calls)
        return self._calls

    def reaching(self, instruction: Instruction) -> int:
        """The entry points whose call tree holds the instruction, as a set of bits; none if it is outside functions."""
        if self._reaching is None:
            roots: dict[Function, int] = {}
            for number, entry in enumerate(self.entry_points):
                root = self.module.function(entry.function_id)
                roots[root] = roots.get(root, 0) | 1 << number
            self._reaching = roots if len(self.module.functions()) == 1 else self.calls.from_callers(roots)
        owner = instruction.owner
        return 0 if owner is None else self._reaching.get(owner, 0)

    def entry_points_reaching(self, instruction: Instruction) -> list[EntryPoint]:
        """Of those with one model and the same modes, only the first. Do not change the list."""
        bits = self.reaching(instruction)
        if bits == 1 and len(self.entry_points) == 1:
            return self.entry_points
        found = self._distinct.get(bits)
        if found is None:
            if not self._alike:
                self._alike = _group_alike(self.entry_points)
            found = self._distinct[bits] = []
            while bits:
                number = lowest(bits)
                found.append(self.entry_points[number])
                bits &= ~self._alike[number]
        return found

    def require_models(self, instruction: Instruction, models: tuple[int, ...], what: str = "", vuid: str = "") -> bool:
        """Only entry points of these execution models may reach the instruction. `what` defaults to its name."""
        for entry in self.entry_points_reaching(instruction):
            if entry.model not in models:
                wanted = either([spell(kind.EXECUTION_MODEL, model) for model in models])
                found = spell(kind.EXECUTION_MODEL, entry.model)
                message = f"{what or self.operation_name(instruction)} needs execution model {wanted}, found {found}"
                self.entry_error("execution-model", instruction, entry, message, vuid)
                return False
        return True

    def forbid_models(self, instruction: Instruction, models: tuple[int, ...], what: str = "", vuid: str = "") -> bool:
        """No entry point of these execution models may reach the instruction."""
        for entry in self.entry_points_reaching(instruction):
            if entry.model in models:
                found = spell(kind.EXECUTION_MODEL, entry.model)
                message = f"{what or self.operation_name(instruction)} cannot be used in execution model {found}"
                self.entry_error("execution-model", instruction, entry, message, vuid)
                return False
        return True

    def require_modes(self, instruction: Instruction, modes: tuple[int, ...], what: str = "", vuid: str = "") -> bool:
        """Each entry point that reaches the instruction must have one of these execution modes."""
        for entry in self.entry_points_reaching(instruction):
            if not any(entry.has_mode(mode) for mode in modes):
                wanted = either([spell(kind.EXECUTION_MODE, mode) for mode in modes])
                message = f"{what or self.operation_name(instruction)} needs execution mode {wanted}"
                self.entry_error("execution-mode", instruction, entry, message, vuid)
                return False
        return True

    def call_path(self, entry: EntryPoint, function: Function) -> str:
        """As "%main -> %shade -> %noise"."""
        key = (entry.function_id, function.id)
        if key not in self._paths:
            steps = [f"%{step.id}" for step in self.calls.path(self.module.function(entry.function_id), function)]
            if len(steps) > _LONGEST_PATH:
                steps[_LONGEST_PATH // 2 : -_LONGEST_PATH // 2] = ["..."]
            self._paths[key] = " -> ".join(steps)
        return self._paths[key]

    # Reporting

    def error(self, code: str, instruction: Instruction, message: str, vuid: str = "") -> Fault:
        """`code` is a key of codes.CODES. The rule id is cited only when the target is Vulkan."""
        fault = Fault(code, instruction, message, vuid if self.is_vulkan else "")
        self.faults.append(fault)
        return fault

    def entry_error(
        self, code: str, instruction: Instruction, entry: EntryPoint, message: str, vuid: str = ""
    ) -> Fault:
        """A fault only because of the entry point that reaches the instruction, which a note then names."""
        owner = instruction.owner
        is_indirect = owner is not None and owner.id != entry.function_id
        path = f", through {self.call_path(entry, owner)}" if owner is not None and is_indirect else ""
        fault = self.error(code, instruction, message, vuid)
        return fault.note(entry.instruction, f"it is used by entry point {quoted(entry.name)}{path}")

    def wrong_result(self, instruction: Instruction, expected: str, vuid: str = "") -> Fault:
        """As in "the result type of OpIAdd must be {expected}, found f32"."""
        found = self.result_type(instruction)
        message = f"the result type of {self.operation_name(instruction)} must be {expected}, found {found}"
        return self.error("result-type", instruction, message, vuid)

    def wrong_operand(
        self, instruction: Instruction, index: int, expected: str, vuid: str = "", role: str = ""
    ) -> Fault:
        """As in "Base of OpBitCount must be {expected}, found f32", with a note of where the operand is defined."""
        operand = self.definition(instruction.operands[index])
        found = self.types.get(operand.type_id or operand.result_id)
        shown = str(found) if found.id else operand.info.name
        subject = f"{role or self.operand_name(instruction, index)} of {self.operation_name(instruction)}"
        fault = self.error("operand-type", instruction, f"{subject} must be {expected}, found {shown}", vuid)
        return fault.note(operand, f"%{operand.result_id} is defined here")


def _bit_of(opcode: i64) -> i64:
    return 1 << (opcode & 31) + (0 if opcode < 32 else 30)


def _group_alike(entries: list[EntryPoint]) -> list[int]:
    """For each entry point, the set of those that an instruction's rules cannot tell from it."""
    groups: dict[object, int] = {}
    keys: list[object] = []
    for number, entry in enumerate(entries):
        # Only mesh shaders have a rule that looks at a mode's parameters.
        length = 3 if entry.model == ExecutionModel.MESH_EXT else 2
        modes = frozenset([tuple(mode.operands[OpExecutionMode.MODE : length]) for mode in entry.modes])
        keys.append((entry.model, modes))
        groups[keys[-1]] = groups.get(keys[-1], 0) | 1 << number
    return [groups[key] for key in keys]

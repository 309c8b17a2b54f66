"""The header, and the order of a module's sections. These run on the stream, before there are functions."""

from __future__ import annotations

from typing import Final

from spirvane.formats.binary.loader import GLOBALS_SECTION, section_of
from spirvane.formats.binary.reader import Stream
from spirvane.grammar import op
from spirvane.grammar.environments import DEFAULT_ENVIRONMENT, SPIRV_1_0, Environment, format_version
from spirvane.grammar.lookup import opcode_table
from spirvane.grammar.operands import ExtInst
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.ir.definitions import is_extended
from spirvane.validator.faults import Fault
from spirvane.validator.options import Options

_FUNCTIONS: Final = GLOBALS_SECTION + 1
_GRAPHS: Final = GLOBALS_SECTION + 2
_SECTION_NAMES: Final = (
    "capabilities", "extensions", "imports", "memory model", "entry points", "execution modes", "strings and sources",
    "names", "processing notes", "decorations", "types, constants and variables", "functions", "graphs",
)  # fmt: skip

# What belongs with the types without being a type or a constant.
_OTHER_DECLARATIONS: Final = opcode_table({
    1: [
        op.TYPE_FORWARD_POINTER, op.GRAPH_CONSTANT_ARM, op.TYPE_STRUCT_CONTINUED_INTEL,
        op.CONSTANT_COMPOSITE_CONTINUED_INTEL, op.SPEC_CONSTANT_COMPOSITE_CONTINUED_INTEL, op.ASM_TARGET_INTEL,
        op.ASM_INTEL,
    ]
})  # fmt: skip
# The code that makes up most of a function, and cannot be out of place there.
_ORDINARY: Final = opcode_table({1: [
    op.LABEL, op.LINE, op.EXT_INST, op.FUNCTION_CALL, *range(op.VARIABLE, op.ARRAY_LENGTH),
    *range(op.VECTOR_EXTRACT_DYNAMIC, op.UNREACHABLE),
]})  # fmt: skip


def check_header(stream: Stream, env: Environment, options: Options) -> list[Fault]:
    faults = []
    version = format_version(stream.version)
    if stream.version & 0xFF0000FF or stream.version < SPIRV_1_0:
        faults.append(_fault("header", f"the version word must be 0x00MMmm00, found {stream.version:#010x}"))
    elif stream.version > env.spirv_version and not (stream.has_newer_version and env.name == DEFAULT_ENVIRONMENT):
        newest = format_version(env.spirv_version)
        faults.append(_fault("version", f"{env.name} takes SPIR-V up to {newest}, but the module is {version}"))
    if stream.bound > options.max_id_bound:
        faults.append(_fault("limit", f"the id bound must be at most {options.max_id_bound}, found {stream.bound}"))
    return faults


def _fault(code: str, message: str, instruction: Instruction = NO_INSTRUCTION) -> Fault:
    return Fault(code, instruction, message, "")


def check_layout(stream: Stream, instructions: list[Instruction]) -> list[Fault]:
    faults = []
    current = 0
    opener = NO_INSTRUCTION  # Of the current section.
    late = -1  # The section of the last instruction, if it came late. A run of those is one fault.
    function = NO_INSTRUCTION
    for instruction in instructions:
        if _ORDINARY[instruction.opcode] and function is not NO_INSTRUCTION and current == _FUNCTIONS:
            late = -1
            continue
        section = _section(stream, instruction, current)
        if section < current:
            if late < 0:
                message = f"{instruction.info.name} must come before the {_SECTION_NAMES[current]}"
                fault = _fault("layout", message, instruction)
                faults.append(fault.note(opener, f"the {_SECTION_NAMES[current]} start here"))
            late = section
            continue
        late = -1
        if section > current:
            current, opener = section, instruction
        if instruction.opcode == op.FUNCTION:
            function = instruction
        elif instruction.opcode == op.FUNCTION_END and function is not NO_INSTRUCTION:
            function = NO_INSTRUCTION
        elif current == _FUNCTIONS and function is NO_INSTRUCTION and not _may_follow_function(stream, instruction):
            faults.append(_misplaced_code(instruction, opener))
            break  # What follows is most likely the rest of a function that has lost its start.
    highest = stream.highest
    if highest.result_id and highest.result_id >= stream.bound:
        message = f"ids must be below the header's bound of {stream.bound}, found {highest.result_id}"
        faults.append(_fault("id-range", message, highest))
    return faults


def _misplaced_code(instruction: Instruction, opener: Instruction) -> Fault:
    if opener is not instruction and instruction.opcode in (op.VARIABLE, op.UNTYPED_VARIABLE_KHR, op.UNDEF):
        return _fault("layout", f"{instruction.info.name} must be inside a function, or before them all", instruction)
    return _fault("layout", f"{instruction.info.name} must be inside a function", instruction)


def _section(stream: Stream, instruction: Instruction, current: int) -> int:
    opcode = instruction.opcode
    if opcode in (op.VARIABLE, op.UNTYPED_VARIABLE_KHR, op.UNDEF, op.POISON_KHR, op.CONSTANT_PIPE_STORAGE):
        return _FUNCTIONS if current >= _FUNCTIONS else GLOBALS_SECTION
    if instruction.info.is_type or instruction.info.is_constant:
        return GLOBALS_SECTION
    if instruction.info.has_target:
        return section_of(opcode)
    if opcode in (op.ALIAS_DOMAIN_DECL_INTEL, op.ALIAS_SCOPE_DECL_INTEL, op.ALIAS_SCOPE_LIST_DECL_INTEL):
        return GLOBALS_SECTION if current >= GLOBALS_SECTION else section_of(op.DECORATE)
    if opcode in (op.LINE, op.NO_LINE) and current == _GRAPHS:
        return _FUNCTIONS
    if _may_follow_function(stream, instruction):
        return max(current, GLOBALS_SECTION)
    if opcode in (op.GRAPH_ENTRY_POINT_ARM, op.GRAPH_ARM):
        return _GRAPHS
    section = section_of(opcode)
    if section != GLOBALS_SECTION or _OTHER_DECLARATIONS[opcode]:
        return section
    return _FUNCTIONS if opcode == op.FUNCTION else max(current, _FUNCTIONS)


def _may_follow_function(stream: Stream, instruction: Instruction) -> bool:
    if not is_extended(instruction.opcode):
        return instruction.opcode in (op.LINE, op.NO_LINE)
    imported = stream.definitions.imported_set(instruction.operands[ExtInst.SET])
    return imported.is_non_semantic or imported.is_debug_info

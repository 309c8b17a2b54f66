"""OpenCL.DebugInfo.100 and NonSemantic.Shader.DebugInfo: where instructions go, and what their operands name."""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.grammar.enums import OpenClDebugInfoBaseTypeAttributeEncoding, OpenClDebugInfoCompositeType
from spirvane.grammar.extended import ShaderDebugInfo
from spirvane.grammar.lookup import InstructionSet, Opcode
from spirvane.grammar.operands import (
    DebugFunctionDefinition,
    DebugLocalVariable,
    DebugTypeArray,
    DebugTypeBasic,
    DebugTypeComposite,
    DebugTypeEnum,
    DebugTypeInheritance,
    DebugTypeVector,
    DebugValue,
    ExtInst,
    OpenClDebugTypeInheritance,
)
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.validator.checker import Checker

_IN_FUNCTIONS: Final = (
    ShaderDebugInfo.DEBUG_SCOPE, ShaderDebugInfo.DEBUG_NO_SCOPE, ShaderDebugInfo.DEBUG_DECLARE,
    ShaderDebugInfo.DEBUG_VALUE, ShaderDebugInfo.DEBUG_LINE, ShaderDebugInfo.DEBUG_NO_LINE,
)  # fmt: skip
_LONGEST_VECTOR: Final = 4


@final
class Sort:
    """What an operand may name: the result of one of some instructions, core or extended."""

    def __init__(self, names: str, description: str = "", is_word: bool = False) -> None:
        self._names = frozenset(names.split())
        self._is_word = is_word
        self.description = description or "the result of " + " or ".join(names.split())

    def admits(self, cx: Checker, user: Instruction, value: int) -> bool:
        definition = cx.definition(value)
        if cx.operation_name(definition) not in self._names:
            return False
        if self._is_word:
            found = cx.type_of(value)
            return found.is_int and found.width == 32 and not found.is_signed
        imported = cx.module.extended_set(definition)
        return definition.opcode != op.EXT_INST or imported is cx.module.extended_set(user)

    def require(self, cx: Checker, instruction: Instruction, index: int, role: str) -> bool:
        value = instruction.operands[index]
        if self.admits(cx, instruction, value):
            return True
        definition = cx.definition(value)
        found = cx.operation_name(definition) + (f" of {cx.type_of(value)}" if definition.info.is_constant else "")
        message = f"{role} of {cx.operation_name(instruction)} must be {self.description}, found {found}"
        cx.error("id-kind", instruction, message).note(definition, f"%{value} is defined here")
        return False


_TYPES: Final = (
    "DebugTypeBasic DebugTypePointer DebugTypeQualifier DebugTypeArray DebugTypeVector DebugTypedef DebugTypeFunction"
    " DebugTypeEnum DebugTypeComposite DebugTypeMember DebugTypeInheritance DebugTypePtrToMember DebugTypeTemplate"
    " DebugTypeMatrix DebugTypeVectorIdEXT DebugTypeCooperativeMatrixKHR"
)
_PARAMETERS: Final = "DebugTypeTemplateParameter DebugTypeTemplateTemplateParameter"
_CONSTANTS: Final = (
    "OpConstant OpConstantTrue OpConstantFalse OpConstantComposite OpConstantNull OpConstantSampler OpSpecConstant"
    " OpSpecConstantTrue OpSpecConstantFalse OpSpecConstantComposite OpSpecConstantOp"
)

STRING: Final = Sort("OpString", "an OpString")
WORD: Final = Sort("OpConstant", "an OpConstant of u32", is_word=True)
_SPECIALIZED_WORD: Final = Sort(_CONSTANTS, "a constant or specialization constant of u32", is_word=True)
_CONSTANT: Final = Sort("OpConstant", "an OpConstant")
_TYPE: Final = Sort(_TYPES, "a debug type")
_GENERIC_TYPE: Final = Sort(f"{_TYPES} {_PARAMETERS}", "a debug type or template parameter")
_BASIC_TYPE: Final = Sort("DebugTypeBasic")
_COMPOSITE: Final = Sort("DebugTypeComposite")
_SCOPE: Final = Sort("DebugCompilationUnit DebugFunction DebugLexicalBlock DebugTypeComposite", "a lexical scope")
_VARIABLE: Final = Sort("DebugLocalVariable DebugGlobalVariable")
_INDEX: Final = Sort(f"{_CONSTANTS} DebugLocalVariable DebugGlobalVariable", "a constant or a debug variable")

# By the grammar's name for the operand, or by that of the instruction and then the operand.
# The older set has literals in place of most words. Operands that are not here may be anything.
_OPERANDS: Final = {
    **dict.fromkeys(["Name", "Linkage Name", "File", "Text"], STRING),
    **dict.fromkeys(["Line", "Line Start", "Line End", "Scope Line", "Column", "Column Start", "Column End"], WORD),
    **dict.fromkeys(["Version", "DWARF Version", "Language", "Flags", "Tag", "Arg Number", "OpCode"], WORD),
    **dict.fromkeys(["Encoding", "FPEncoding", "Storage Class", "Type Qualifier", "Vector Count"], WORD),
    **dict.fromkeys(["Rows", "Columns", "Use", "Component Count"], _SPECIALIZED_WORD),
    **dict.fromkeys(["Size", "Offset", "DebugTypeMember Value"], _CONSTANT),
    **dict.fromkeys(["Parent", "Scope"], _SCOPE),
    **dict.fromkeys(["Inlined", "Inlined At"], Sort("DebugInlinedAt")),
    **dict.fromkeys(["Base Type", "DebugGlobalVariable Type"], _TYPE),
    **dict.fromkeys(["Type", "Parameter Types"], _GENERIC_TYPE),
    **dict.fromkeys(["Component Type", "DebugTypeVector Base Type", "DebugTypedef Base Type"], _BASIC_TYPE),
    **dict.fromkeys(["Child", "DebugTypeMember Parent", "DebugTypeInheritance Parent"], _COMPOSITE),
    **dict.fromkeys(["DebugFunction Type", "DebugFunctionDeclaration Type"], Sort("DebugTypeFunction")),
    **dict.fromkeys(["Underlying Type", "Actual Type"], Sort(f"{_TYPES} DebugInfoNone", "a debug type or none")),
    "Source": Sort("DebugSource"),
    "Component Counts": _INDEX,
    "Return Type": Sort(f"{_TYPES} {_PARAMETERS} OpTypeVoid", "a debug type or OpTypeVoid"),
    "Vector Type": Sort("DebugTypeVector"),
    "Members": Sort("DebugTypeMember DebugFunction DebugTypeInheritance"),
    "Target": Sort("DebugTypeComposite DebugFunction"),
    "Parameters": Sort(_PARAMETERS),
    "Declaration": Sort("DebugFunctionDeclaration"),
    "Static Member Declaration": Sort("DebugTypeMember"),
    "Definition": Sort("OpFunction"),
    "Local Variable": Sort("DebugLocalVariable"),
    "Expression": Sort("DebugExpression"),
    "DebugTypeVector Component Count": WORD,
    "DebugTypeCooperativeMatrixKHR Scope": _SPECIALIZED_WORD,
    "DebugTypeComposite Size": Sort("OpConstant DebugInfoNone"),
    "DebugTypeTemplateParameter Value": Sort("OpConstant DebugInfoNone"),
    "DebugFunction Function": Sort("OpFunction DebugInfoNone"),
    "DebugFunctionDefinition Function": Sort("DebugFunction"),
    "DebugGlobalVariable Variable": Sort(f"{_CONSTANTS} OpVariable DebugInfoNone", "a variable, a constant or none"),
    "DebugDeclare Variable": Sort("OpVariable OpFunctionParameter"),
    "DebugExpression Operands ...": Sort("DebugOperation"),
    "DebugOperation Operands ...": WORD,
}

# Producers disagree about the operands of these, so they are taken as they come.
_UNCHECKED: Final = (
    "DebugTypePtrToMember", "DebugTypeTemplateTemplateParameter", "DebugTypeTemplateParameterPack",
    "DebugLexicalBlockDiscriminator", "DebugInlinedVariable", "DebugMacroDef", "DebugMacroUndef",
    "DebugImportedEntity", "DebugModuleINTEL", "DebugBuildIdentifier",
)  # fmt: skip


def check_debug_placement(cx: Checker, instruction: Instruction) -> bool:
    is_in_function = instruction.in_block or instruction.parent is cx.module.markers
    if instruction.operands[ExtInst.INSTRUCTION] == ShaderDebugInfo.DEBUG_FUNCTION_DEFINITION:
        is_first = instruction.in_block and instruction.block.previous_block is None
        place = "" if is_first else "in the first block of its function"
    elif instruction.operands[ExtInst.INSTRUCTION] in _IN_FUNCTIONS:
        place = "" if is_in_function else "inside a function"
    else:
        place = "" if instruction.parent is cx.module.globals else "among the types and constants, before any function"
    if place:
        cx.error("layout", instruction, f"{cx.operation_name(instruction)} must be {place}")
    return not place


def check_debug_operands(cx: Checker, instruction: Instruction, imported: InstructionSet, version: int) -> None:
    info = imported.find(instruction.operands[ExtInst.INSTRUCTION])
    if info is None or info.name in _UNCHECKED:
        return
    if version == 100 and info.number > ShaderDebugInfo.DEBUG_TYPE_MATRIX:
        cx.error("version", instruction, f"{info.name} needs version 101 of its instruction set, found {version}")
        return
    before = len(cx.faults)
    last = next((at for at, operand in enumerate(info.operands) if operand.repeats), len(info.operands) - 1)
    for index in range(ExtInst.OPERANDS, len(instruction.operands)):
        operand = info.operands[min(index, last)]
        sort = _OPERANDS.get(f"{info.name} {operand.name}") or _OPERANDS.get(operand.name)
        if operand.partner is not None:  # The value and the name of an enumerator.
            sort = STRING if (index - last) % 2 else _CONSTANT
        if sort is not None and instruction.is_id(index) and (operand.name != "FPEncoding" or version > 100):
            sort.require(cx, instruction, index, operand.name)
    if len(cx.faults) == before:
        _check_values(cx, instruction, info, imported.is_non_semantic)


def number_at(cx: Checker, instruction: Instruction, index: int) -> int:
    """A literal of the older set, or a constant of the newer."""
    word = instruction.operands[index]
    return cx.integer_value(word) if instruction.is_id(index) else word


def _is_count(cx: Checker, user: Instruction, value: int, may_be_zero: bool) -> bool:
    definition = cx.definition(value)
    if definition.info.is_constant:
        found = cx.type_of(value)
        return found.is_int and found.width in (32, 64) and (may_be_zero or cx.integer_value(value) > 0)
    declared = cx.definition(definition.operands[DebugLocalVariable.TYPE])
    if not _BASIC_TYPE.admits(cx, user, declared.result_id):
        return False
    is_unsigned = number_at(cx, declared, DebugTypeBasic.ENCODING) == OpenClDebugInfoBaseTypeAttributeEncoding.UNSIGNED
    return is_unsigned and cx.integer_value(declared.operands[DebugTypeBasic.SIZE]) in (32, 64)


def _check_values(cx: Checker, instruction: Instruction, info: Opcode, is_newer: bool) -> None:
    operands, number = instruction.operands, info.number
    demand = ""
    if number in (ShaderDebugInfo.DEBUG_TYPE_VECTOR, ShaderDebugInfo.DEBUG_TYPE_MATRIX):
        count = number_at(cx, instruction, DebugTypeVector.COMPONENT_COUNT)
        if not 0 < count <= _LONGEST_VECTOR:
            demand = f"have a count of 1 to {_LONGEST_VECTOR}, found {count}"
    elif number == ShaderDebugInfo.DEBUG_TYPE_ARRAY:
        if not all(
            _is_count(cx, instruction, count, is_newer) for count in operands[DebugTypeArray.COMPONENT_COUNTS :]
        ):
            demand = "have counts that are 32- or 64-bit: positive constants, or unsigned debug variables"
    elif number == ShaderDebugInfo.DEBUG_TYPE_ENUM:
        if cx.integer_value(operands[DebugTypeEnum.SIZE]) in (0, NOT_CONSTANT):
            demand = "have a Size that is a positive integer"
    elif number == ShaderDebugInfo.DEBUG_TYPE_INHERITANCE:
        end = DebugTypeInheritance.OFFSET if is_newer else OpenClDebugTypeInheritance.OFFSET
        related = [cx.definition(composite) for composite in operands[ExtInst.OPERANDS : end]]
        tags = [number_at(cx, composite, DebugTypeComposite.TAG) for composite in related]
        if any(tag >= OpenClDebugInfoCompositeType.UNION for tag in tags):
            demand = "relate classes or structs, found a union"
    elif number == ShaderDebugInfo.DEBUG_FUNCTION_DEFINITION:
        owner = instruction.owner
        if owner is not None and owner.id != operands[DebugFunctionDefinition.DEFINITION]:
            named = operands[DebugFunctionDefinition.DEFINITION]
            demand = f"name the function that it is in, %{owner.id}, found %{named}"
    elif number == ShaderDebugInfo.DEBUG_VALUE:
        others = [index for index in operands[DebugValue.INDEXES :] if not cx.type_of(index).is_int]
        if not all(_VARIABLE.admits(cx, instruction, index) for index in others):
            demand = "have indexes that are integers or debug variables"
    if demand:
        cx.error("operand-value", instruction, f"{info.name} must {demand}")

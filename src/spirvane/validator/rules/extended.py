"""What all extended instructions share, and which file checks each set."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.environments import SPIRV_1_6
from spirvane.grammar.lookup import InstructionSet
from spirvane.grammar.operands import ExtInst, ExtInstImport
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.faults import quoted
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.clspv_reflection import NEWEST_CLSPV_VERSION, check_clspv_reflection
from spirvane.validator.rules.debug_info import STRING, check_debug_operands, check_debug_placement
from spirvane.validator.rules.glsl_std import GLSL_STD
from spirvane.validator.rules.graph_debug_info import GRAPH_DEBUG_INFO
from spirvane.validator.rules.opencl_std import OPENCL_STD
from spirvane.validator.signatures import ExtendedTable, Row

_CLSPV: Final = "NonSemantic.ClspvReflection."
_SHADER_DEBUG_INFO: Final = "NonSemantic.Shader.DebugInfo."
_GRAPH_DEBUG_INFO: Final = "NonSemantic.Graph.DebugInfo."
_FIRST_DEBUG_VERSION: Final = 100
_MOST_DIGITS: Final = 9


def _version(declaration: Instruction, imported: InstructionSet) -> int:
    """The number that ends the name of an import, or 0."""
    digits = declaration.string(ExtInstImport.NAME)[len(imported.name) :]
    return int(digits) if digits.isascii() and digits.isdecimal() and len(digits) <= _MOST_DIGITS else 0


def _check_import(cx: Checker, instruction: Instruction) -> None:
    imported = cx.module.definitions.imported_set(instruction.result_id)
    name = quoted(instruction.string(ExtInstImport.NAME))
    if imported.is_non_semantic and cx.version < SPIRV_1_6 and not cx.has_extension("SPV_KHR_non_semantic_info"):
        cx.error("extension", instruction, f"before SPIR-V 1.6, {name} needs extension SPV_KHR_non_semantic_info")
    elif imported.name == _SHADER_DEBUG_INFO and _version(instruction, imported) < _FIRST_DEBUG_VERSION:
        cx.error("extended-set", instruction, f"{name} must end in a version of at least {_FIRST_DEBUG_VERSION}")
    elif imported.name == _GRAPH_DEBUG_INFO and not cx.has_extension("SPV_ARM_graph"):
        cx.error("extension", instruction, f"{name} needs extension SPV_ARM_graph")
    elif imported.name in (_GRAPH_DEBUG_INFO, "Arm.ExperimentalMLOperations.") and _version(instruction, imported) != 1:
        cx.error("extended-set", instruction, f"{name} must end in its version, which is 1")
    elif imported.name == _CLSPV and cx.module.use_count(instruction.result_id):
        version = _version(instruction, imported)
        if not 0 < version <= NEWEST_CLSPV_VERSION:
            cx.error("extended-set", instruction, f"{name} must end in a version from 1 to {NEWEST_CLSPV_VERSION}")


def _check_format(cx: Checker, instruction: Instruction) -> None:
    STRING.require(cx, instruction, ExtInst.OPERANDS, "Format")


_PRINTF: Final = ExtendedTable((Row("DebugPrintf", "Void <- _", _check_format),))


def _check_extended(cx: Checker, instruction: Instruction) -> None:
    imported = cx.module.extended_set(instruction)
    if imported.is_glsl:
        GLSL_STD.check(cx, instruction, imported)
    elif imported.name == "OpenCL.std":
        OPENCL_STD.check(cx, instruction, imported)
    elif imported.is_debug_info or imported.name == _CLSPV:
        _check_descriptive(cx, instruction, imported)
    elif imported.name == _GRAPH_DEBUG_INFO:
        GRAPH_DEBUG_INFO.check(cx, instruction, imported)
    elif imported.name == "NonSemantic.DebugPrintf":
        _PRINTF.check(cx, instruction, imported)


def _check_descriptive(cx: Checker, instruction: Instruction, imported: InstructionSet) -> None:
    if imported.is_debug_info and (not check_debug_placement(cx, instruction) or imported.name == "DebugInfo"):
        return
    version = _version(cx.definition(instruction.operands[ExtInst.SET]), imported)
    if not cx.result_type(instruction).is_void:
        cx.wrong_result(instruction, "void")
    elif imported.is_debug_info:
        check_debug_operands(cx, instruction, imported, version)
    elif 0 < version <= NEWEST_CLSPV_VERSION:
        check_clspv_reflection(cx, instruction, imported, version)


def _check_forward_references(cx: Checker, instruction: Instruction) -> None:
    if not cx.module.extended_set(instruction).is_non_semantic:
        cx.error("extended-set", instruction, f"{instruction.info.name} is only for non-semantic instructions")
    elif all(cx.definition(used).offset < instruction.offset for used in instruction.ids()):
        message = f"{instruction.info.name} must use an id that is defined later; use OpExtInst"
        cx.error("forward-reference", instruction, message)


def register(rules: Rulebook) -> None:
    rules.on([op.EXT_INST_IMPORT], _check_import)
    rules.on([op.EXT_INST], _check_extended)
    rules.on([op.EXT_INST_WITH_FORWARD_REFS_KHR], _check_forward_references)

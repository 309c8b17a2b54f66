"""NonSemantic.ClspvReflection, which describes OpenCL kernels that were compiled for Vulkan."""

from __future__ import annotations

from typing import Final

from spirvane.grammar.enums import ExecutionModel
from spirvane.grammar.extended import ClspvReflection
from spirvane.grammar.lookup import InstructionSet
from spirvane.grammar.operands import ClspvKernel, ExtInst, String
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.faults import quoted
from spirvane.validator.rules.debug_info import STRING, WORD, Sort

# The last instruction of each version, from 1.
_LAST_INSTRUCTIONS: Final = (
    ClspvReflection.PROPERTY_REQUIRED_WORKGROUP_SIZE,
    ClspvReflection.SPEC_CONSTANT_SUBGROUP_MAX_SIZE,
    ClspvReflection.IMAGE_ARGUMENT_INFO_CHANNEL_DATA_TYPE_UNIFORM,
    ClspvReflection.ARGUMENT_UNIFORM_TEXEL_BUFFER,
    ClspvReflection.PRINTF_BUFFER_POINTER_PUSH_CONSTANT,
    ClspvReflection.NORMALIZED_SAMPLER_MASK_PUSH_CONSTANT,
    ClspvReflection.WORKGROUP_VARIABLE_SIZE,
)
NEWEST_CLSPV_VERSION: Final = len(_LAST_INSTRUCTIONS)
_KERNEL_DETAILS_VERSION: Final = 5

_FUNCTION: Final = Sort("OpFunction")

# By the grammar's name for the operand. Those that are not here are words.
_OPERANDS: Final = {
    **dict.fromkeys(["Name", "Type Name", "Attributes", "Data", "FormatString"], STRING),
    **dict.fromkeys(["Kernel", "Decl"], Sort("Kernel")),
    "ArgInfo": Sort("ArgumentInfo"),
    "Variable": Sort("OpVariable"),
}


def _check_kernel(cx: Checker, instruction: Instruction, version: int) -> None:
    function = instruction.operands[ClspvKernel.KERNEL]
    name = cx.definition(instruction.operands[ClspvKernel.NAME]).string(String.STRING)
    entries = [entry for entry in cx.entry_points if entry.function_id == function]
    if not entries or any(entry.model != ExecutionModel.GL_COMPUTE for entry in entries):
        cx.error("entry-point", instruction, f"the kernel %{function} must be an entry point, and only of GLCompute")
    elif all(entry.name != name for entry in entries):
        message = f"the kernel's name must be that of its entry point, {quoted(entries[0].name)}, found {quoted(name)}"
        cx.error("entry-point", instruction, message)
    elif version < _KERNEL_DETAILS_VERSION and len(instruction.operands) > ClspvKernel.NUM_ARGUMENTS:
        cx.error("version", instruction, f"in version {version} of its set, Kernel takes only a function and a name")


def check_clspv_reflection(cx: Checker, instruction: Instruction, imported: InstructionSet, version: int) -> None:
    info = imported.find(instruction.operands[ExtInst.INSTRUCTION])
    if info is None:
        return
    if info.number > _LAST_INSTRUCTIONS[version - 1]:
        needed = 1 + sum(info.number > last for last in _LAST_INSTRUCTIONS)
        cx.error("version", instruction, f"{info.name} needs version {needed} of its instruction set, found {version}")
        return
    before = len(cx.faults)
    is_kernel = info.number == ClspvReflection.KERNEL
    for index in range(ExtInst.OPERANDS, len(instruction.operands)):
        name, value = cx.operand_name(instruction, index), cx.definition(instruction.operands[index])
        sort = _FUNCTION if is_kernel and index == ClspvKernel.KERNEL else _OPERANDS.get(name, WORD)
        if name == "Later" or not sort.require(cx, instruction, index, name):
            continue
        is_from_set = cx.module.extended_set(value) is imported
        if is_from_set and value.operands[ExtInst.SET] != instruction.operands[ExtInst.SET]:
            cx.error("extended-set", instruction, f"{name} of {info.name} must come from the same OpExtInstImport")
    if is_kernel and len(cx.faults) == before:
        _check_kernel(cx, instruction, version)

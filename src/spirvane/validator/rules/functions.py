"""Functions, their parameters, calls and returns."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import AddressingModel, Capability, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import FunctionCall, OpFunction, ReturnValue
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.types import logically_match

_TAKE_FUNCTIONS: Final = frozenset(
    (
        op.FUNCTION_CALL, op.ENTRY_POINT, op.CONDITIONAL_ENTRY_POINT_INTEL, op.EXECUTION_MODE, op.EXECUTION_MODE_ID,
        op.ENQUEUE_KERNEL, op.GET_KERNEL_ND_RANGE_SUB_GROUP_COUNT, op.GET_KERNEL_ND_RANGE_MAX_SUB_GROUP_SIZE,
        op.GET_KERNEL_WORK_GROUP_SIZE, op.GET_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
        op.GET_KERNEL_LOCAL_SIZE_FOR_SUBGROUP_COUNT, op.GET_KERNEL_MAX_NUM_SUBGROUPS,
        op.COOPERATIVE_MATRIX_PER_ELEMENT_OP_EXT, op.COOPERATIVE_MATRIX_REDUCE_EXT,
        op.COOPERATIVE_MATRIX_LOAD_TENSOR_NV, op.CONSTANT_FUNCTION_POINTER_INTEL,
    )
)  # fmt: skip
_PASSABLE: Final = (
    StorageClass.FUNCTION, StorageClass.PRIVATE, StorageClass.UNIFORM_CONSTANT, StorageClass.WORKGROUP,
    StorageClass.ATOMIC_COUNTER, StorageClass.TILE_IMAGE_EXT, StorageClass.TILE_ATTACHMENT_QCOM,
)  # fmt: skip


def check_function(cx: Checker, instruction: Instruction) -> None:
    signature = cx.types.get(instruction.operands[OpFunction.FUNCTION_TYPE])
    if signature.opcode != op.TYPE_FUNCTION:
        cx.wrong_operand(instruction, OpFunction.FUNCTION_TYPE, "a function type")
        return
    if signature.element.id != instruction.type_id:
        cx.wrong_result(instruction, f"{signature.element}, as its function type says")
    function = cx.module.function(instruction.result_id)
    parameters = function.parameters()
    # As in spirv-val, a function that nothing calls may leave out parameters.
    is_short = len(parameters) < len(signature.members) and bool(cx.calls_to(function))
    if is_short or len(parameters) > len(signature.members):
        message = f"%{signature.id} has {len(signature.members)} parameter(s), but the function has {len(parameters)}"
        cx.error("function", instruction, message)
        return
    for position, parameter in enumerate(parameters):
        wanted = signature.members[position]
        if parameter.type_id != wanted.id:
            cx.wrong_result(parameter, f"{wanted}, as the function type says")
    for user in cx.users(instruction.result_id):
        is_call = user.opcode == op.FUNCTION_CALL
        is_argument = is_call and instruction.result_id in user.operands[FunctionCall.ARGUMENTS :]
        if is_argument or (user.opcode not in _TAKE_FUNCTIONS and not cx.only_describes(user)):
            cx.error("id-kind", user, f"{user.info.name} needs a value, but %{instruction.result_id} is a function")


def check_call(cx: Checker, instruction: Instruction) -> None:
    callee = cx.definition(instruction.operands[FunctionCall.FUNCTION])
    if callee.opcode != op.FUNCTION:
        cx.error("id-kind", instruction, f"%{callee.result_id} must be a function, found {callee.info.name}")
        return
    signature = cx.types.get(callee.operands[OpFunction.FUNCTION_TYPE])
    if signature.opcode != op.TYPE_FUNCTION:
        return  # The callee has that fault.
    if instruction.type_id != signature.element.id:
        cx.wrong_result(instruction, f"{signature.element}, which %{callee.result_id} returns")
    given = len(instruction.operands) - FunctionCall.ARGUMENTS
    if given != len(signature.members):
        message = f"%{callee.result_id} takes {len(signature.members)} argument(s), found {given}"
        cx.error("function", instruction, message).note(callee, f"%{callee.result_id} is defined here")
        return
    for position, parameter in enumerate(signature.members):
        argument = cx.operand_type(instruction, position + 1)
        if argument is not parameter and not _legalizes_to(cx, argument, parameter):
            cx.wrong_operand(instruction, position + 1, str(parameter), role=f"argument {position}")
        elif parameter.is_pointer and _is_logical(cx, parameter):
            _check_pointer_argument(cx, instruction, position, parameter.storage_class)


def _legalizes_to(cx: Checker, argument: Type, parameter: Type) -> bool:
    return (
        cx.options.before_hlsl_legalization
        and argument.opcode == parameter.opcode == op.TYPE_POINTER
        and logically_match(argument.element, parameter.element)
    )


def _is_logical(cx: Checker, pointer: Type) -> bool:
    """Whether the limits on logical pointers hold for this type."""
    return (
        cx.addressing_model in (AddressingModel.LOGICAL, AddressingModel.PHYSICAL_STORAGE_BUFFER64)
        and pointer.storage_class != StorageClass.PHYSICAL_STORAGE_BUFFER
        and not cx.options.relax_logical_pointer
    )


def _check_pointer_argument(cx: Checker, call: Instruction, position: int, storage: int) -> None:
    argument = cx.definition(call.operands[FunctionCall.ARGUMENTS + position])
    if storage == StorageClass.STORAGE_BUFFER:
        if not cx.has_capability(Capability.VARIABLE_POINTERS_STORAGE_BUFFER):
            message = f"argument {position}, a StorageBuffer pointer, needs capability VariablePointersStorageBuffer"
            cx.error("pointer", call, message)
    elif storage not in _PASSABLE:
        cx.error("pointer", call, f"argument {position} cannot be a {spell(kind.STORAGE_CLASS, storage)} pointer")
    elif argument.opcode not in (op.VARIABLE, op.UNTYPED_VARIABLE_KHR, op.FUNCTION_PARAMETER):
        is_variable = storage == StorageClass.WORKGROUP and cx.has_capability(Capability.VARIABLE_POINTERS)
        if not is_variable and storage != StorageClass.UNIFORM_CONSTANT:
            message = f"argument {position} is a pointer, so it must be a variable or a parameter"
            fault = cx.error("pointer", call, f"{message}, found {argument.info.name}")
            fault.note(argument, f"%{argument.result_id} is defined here")


def check_return(cx: Checker, instruction: Instruction) -> None:
    wanted = cx.result_type(instruction.block.function.definition)
    if not wanted.is_void:
        cx.error("function", instruction, f"the function must return {wanted}, so it needs OpReturnValue")


def check_return_value(cx: Checker, instruction: Instruction) -> None:
    wanted = cx.result_type(instruction.block.function.definition)
    found = cx.operand_type(instruction, ReturnValue.VALUE)
    if wanted.is_void:
        cx.error("function", instruction, "the function returns void, so it needs OpReturn")
    elif found is not wanted:
        cx.wrong_operand(instruction, ReturnValue.VALUE, f"{wanted}, the function's return type")


def check_declarations_come_first(cx: Checker) -> None:
    defined = NO_INSTRUCTION
    for function in cx.module.functions():
        if not function.is_declaration:
            defined = function.definition
        elif defined is not NO_INSTRUCTION:
            fault = cx.error("layout", function.definition, "a function without a body must come before all with one")
            fault.note(defined, f"%{defined.result_id} has a body")


def register(rules: Rulebook) -> None:
    rules.on((op.FUNCTION,), check_function)
    rules.on((op.FUNCTION_CALL,), check_call)
    rules.on((op.RETURN,), check_return)
    rules.on((op.RETURN_VALUE,), check_return_value)
    rules.on_module(check_declarations_come_first)

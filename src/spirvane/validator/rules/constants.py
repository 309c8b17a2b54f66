"""Constants and specialization constants."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.declarations import is_long_constant, with_continuations
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration, StorageClass
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.lookup import opcode_info
from spirvane.grammar.operands import (
    ConstantCompositeReplicateEXT,
    ConstantFunctionPointerINTEL,
    ConstantSizeOfEXT,
    OpFunction,
    SpecConstantOp,
    TypeTensorARM,
)
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook

# The operations of OpSpecConstantOp.
_FOR_ALL: Final = frozenset(
    (
        op.S_CONVERT, op.U_CONVERT, op.F_CONVERT, op.QUANTIZE_TO_F16, op.S_NEGATE, op.NOT, op.I_ADD, op.I_SUB,
        op.I_MUL, op.U_DIV, op.S_DIV, op.U_MOD, op.S_REM, op.S_MOD, op.SHIFT_RIGHT_LOGICAL,
        op.SHIFT_RIGHT_ARITHMETIC, op.SHIFT_LEFT_LOGICAL, op.BITWISE_OR, op.BITWISE_XOR, op.BITWISE_AND,
        op.VECTOR_SHUFFLE, op.COMPOSITE_EXTRACT, op.COMPOSITE_INSERT, op.LOGICAL_OR, op.LOGICAL_AND, op.LOGICAL_NOT,
        op.LOGICAL_EQUAL, op.LOGICAL_NOT_EQUAL, op.SELECT, op.I_EQUAL, op.I_NOT_EQUAL, op.U_LESS_THAN,
        op.S_LESS_THAN, op.U_GREATER_THAN, op.S_GREATER_THAN, op.U_LESS_THAN_EQUAL, op.S_LESS_THAN_EQUAL,
        op.U_GREATER_THAN_EQUAL, op.S_GREATER_THAN_EQUAL, op.COOPERATIVE_MATRIX_LENGTH_KHR,
        op.COOPERATIVE_MATRIX_LENGTH_NV,
    )
)  # fmt: skip
_FOR_KERNELS: Final = frozenset(
    (
        op.CONVERT_F_TO_S, op.CONVERT_S_TO_F, op.CONVERT_F_TO_U, op.CONVERT_U_TO_F, op.CONVERT_PTR_TO_U,
        op.CONVERT_U_TO_PTR, op.GENERIC_CAST_TO_PTR, op.PTR_CAST_TO_GENERIC, op.BITCAST, op.F_NEGATE, op.F_ADD,
        op.F_SUB, op.F_MUL, op.F_DIV, op.F_REM, op.F_MOD, op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN,
        op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN, op.UNTYPED_ACCESS_CHAIN_KHR,
        op.UNTYPED_IN_BOUNDS_ACCESS_CHAIN_KHR, op.UNTYPED_PTR_ACCESS_CHAIN_KHR,
        op.UNTYPED_IN_BOUNDS_PTR_ACCESS_CHAIN_KHR,
    )
)  # fmt: skip

_CONTINUED: Final = {
    op.TYPE_STRUCT_CONTINUED_INTEL: op.TYPE_STRUCT,
    op.CONSTANT_COMPOSITE_CONTINUED_INTEL: op.CONSTANT_COMPOSITE,
    op.SPEC_CONSTANT_COMPOSITE_CONTINUED_INTEL: op.SPEC_CONSTANT_COMPOSITE,
}
_COOPERATIVE_MATRICES: Final = (op.TYPE_COOPERATIVE_MATRIX_KHR, op.TYPE_COOPERATIVE_MATRIX_NV)
_NULLABLE_LEAVES: Final = (
    op.TYPE_BOOL, op.TYPE_INT, op.TYPE_FLOAT, op.TYPE_EVENT, op.TYPE_DEVICE_EVENT, op.TYPE_RESERVE_ID, op.TYPE_QUEUE,
)  # fmt: skip


def check_boolean(cx: Checker, instruction: Instruction) -> None:
    if not cx.result_type(instruction).is_bool:
        cx.wrong_result(instruction, "bool")


def check_sampler(cx: Checker, instruction: Instruction) -> None:
    if cx.result_type(instruction).opcode != op.TYPE_SAMPLER:
        cx.wrong_result(instruction, "a sampler")


def check_literal(cx: Checker, instruction: Instruction, scalar: Type, last_word: int) -> None:
    """The bits of a literal beyond its type's width are copies of the sign, or else zero."""
    used = scalar.width % 32
    if used:
        is_negative = scalar.is_signed and bool(last_word >> (used - 1) & 1)
        if last_word >> used != (0xFFFFFFFF >> used if is_negative else 0):
            filling = "copies of the sign bit" if scalar.is_signed else "zero"
            message = f"the unused high bits of a literal {scalar} must be {filling}, found {last_word:#010x}"
            cx.error("constant", instruction, message)


def check_number(cx: Checker, instruction: Instruction) -> None:
    check_literal(cx, instruction, cx.result_type(instruction), instruction.operands[-1])


def _may_specialize(composite: Instruction) -> bool:
    return composite.info.is_spec_constant or composite.opcode == op.SPEC_CONSTANT_COMPOSITE_CONTINUED_INTEL


def _check_constituent(cx: Checker, instruction: Instruction, index: int, wanted: Type) -> bool:
    part = cx.definition(instruction.operands[index])
    if not part.info.is_constant and part.opcode not in (op.UNDEF, op.POISON_KHR):
        problem = f"must be a constant or undefined, found {part.info.name}"
    elif part.info.is_spec_constant and not _may_specialize(instruction):
        problem = "cannot be a specialization constant"
    elif wanted is not NO_TYPE and part.type_id != wanted.id:
        problem = f"must be {wanted}, found {cx.result_type(part)}"
    else:
        return True
    fault = cx.error("constant", instruction, f"constituent {index} of {instruction.info.name} {problem}")
    fault.note(part, f"%{part.result_id} is defined here")
    return False


def _tensor_shape(cx: Checker, tensor: Type) -> list[int]:
    """Empty if it is not stated or not fixed. An extent may be NOT_CONSTANT."""
    operands = tensor.definition.operands
    if tensor.opcode != op.TYPE_TENSOR_ARM or len(operands) <= TypeTensorARM.SHAPE:
        return []
    shape = cx.definition(operands[TypeTensorARM.SHAPE])
    return [cx.integer_value(extent) for extent in shape.operands] if shape.opcode == op.CONSTANT_COMPOSITE else []


def _check_tensor_slices(cx: Checker, instruction: Instruction, tensor: Type, inner_shape: list[int]) -> None:
    for index in range(len(instruction.operands)):
        if not _check_constituent(cx, instruction, index, NO_TYPE):
            return
        part = cx.operand_type(instruction, index)
        if part.element is not tensor.element or _tensor_shape(cx, part) != inner_shape:
            cx.wrong_operand(instruction, index, f"a tensor of {tensor.element} with shape {inner_shape}")
            return


def _check_long(cx: Checker, instruction: Instruction, composite: Type) -> None:
    """Its constituents, or the members of its struct, go on in further instructions."""
    places = [(piece, index) for piece in with_continuations(instruction) for index in range(len(piece.operands))]
    members = [member for piece in with_continuations(composite.definition) for member in piece.operands]
    count = len(members) if composite.is_struct else composite.count or len(places)
    if len(places) != count:
        cx.error("constant", instruction, f"{composite} needs {count} constituent(s), found {len(places)}")
        return
    for rank, (piece, index) in enumerate(places):
        wanted = cx.types.get(members[rank]) if composite.is_struct else composite.element
        if not _check_constituent(cx, piece, index, wanted):
            return


def check_continuation(cx: Checker, instruction: Instruction) -> None:
    start, previous = _CONTINUED[instruction.opcode], instruction.previous
    if previous is None or previous.opcode not in (start, instruction.opcode):
        cx.error("layout", instruction, f"{instruction.info.name} must follow {opcode_info(start).name}")


def check_composite(cx: Checker, instruction: Instruction) -> None:
    composite = cx.result_type(instruction)
    is_replicated = instruction.opcode in (
        op.CONSTANT_COMPOSITE_REPLICATE_EXT,
        op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT,
    )
    count, is_count_known = composite.count, composite.count > 0 or composite.is_struct
    shape = _tensor_shape(cx, composite)
    if composite.opcode in _COOPERATIVE_MATRICES:
        count, is_count_known = 1, True
    elif composite.opcode == op.TYPE_TENSOR_ARM and len(composite.definition.operands) > TypeTensorARM.SHAPE:
        count = shape[0] if shape else NOT_CONSTANT
        is_count_known = count != NOT_CONSTANT
    elif composite.opcode not in (op.TYPE_VECTOR, op.TYPE_VECTOR_ID_EXT, op.TYPE_MATRIX, op.TYPE_ARRAY, op.TYPE_STRUCT):
        cx.wrong_result(instruction, "a composite of a known size")
        return

    given = len(instruction.operands)
    if cx.has_capability(Capability.LONG_COMPOSITES_INTEL) and is_long_constant(cx.module, instruction):
        _check_long(cx, instruction, composite)
    elif is_count_known and given != count and not is_replicated:
        cx.error("constant", instruction, f"{composite} needs {count} constituent(s), found {given}")
    elif len(shape) > 1 and not is_replicated:
        _check_tensor_slices(cx, instruction, composite, shape[1:])
    elif composite.opcode == op.TYPE_TENSOR_ARM and not shape:
        all(_check_constituent(cx, instruction, index, NO_TYPE) for index in range(given))
    else:
        for index in range(count if is_replicated and composite.is_struct else given):
            at = ConstantCompositeReplicateEXT.VALUE if is_replicated else index
            if not _check_constituent(cx, instruction, at, composite.child(index)):
                return


def _part_without_null(whole: Type) -> Type:
    """NO_TYPE if every part has a null value."""
    pending, seen = [whole], {whole.id}
    while pending:
        part = pending.pop()
        if part.is_pointer:
            if part.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER:
                return part
        elif part.opcode not in _NULLABLE_LEAVES:
            is_sized = part.is_composite and part.opcode != op.TYPE_RUNTIME_ARRAY
            is_shaped = part.opcode == op.TYPE_TENSOR_ARM and len(part.definition.operands) > TypeTensorARM.SHAPE
            if not (
                is_sized or is_shaped or part.opcode in _COOPERATIVE_MATRICES or part.opcode == op.TYPE_VECTOR_ID_EXT
            ):
                return part
            for inner in part.members if part.is_struct else [part.element]:
                if inner.id not in seen:
                    seen.add(inner.id)
                    pending.append(inner)
    return NO_TYPE


def check_null(cx: Checker, instruction: Instruction) -> None:
    part = _part_without_null(cx.result_type(instruction))
    if part is not NO_TYPE:
        cx.error("constant", instruction, f"OpConstantNull cannot make {part}, which has no null value")


def check_operation(cx: Checker, instruction: Instruction) -> None:
    opcode = instruction.operands[SpecConstantOp.OPCODE]
    if opcode in _FOR_KERNELS:
        problem = "" if cx.is_kernel else "needs capability Kernel"
    elif opcode not in _FOR_ALL:
        problem = "is not allowed"
    elif opcode == op.QUANTIZE_TO_F16 and not cx.is_shader:
        problem = "needs capability Shader"
    elif opcode == op.U_CONVERT and cx.version < SPIRV_1_4 and not cx.is_kernel:
        is_extended = cx.has_extension("SPV_AMD_gpu_shader_int16")
        problem = "" if is_extended else "needs SPIR-V 1.4, capability Kernel or extension SPV_AMD_gpu_shader_int16"
    else:
        problem = ""
    if problem:
        cx.error("constant", instruction, f"in OpSpecConstantOp, {opcode_info(opcode).name} {problem}")


def check_descriptor_size(cx: Checker, instruction: Instruction) -> None:
    result = cx.result_type(instruction)
    if not result.is_int or result.width not in (32, 64):
        cx.wrong_result(instruction, "a 32-bit or 64-bit integer")
    measured = cx.definition(instruction.operands[ConstantSizeOfEXT.TYPE]).opcode
    if measured not in (
        op.TYPE_BUFFER_EXT,
        op.TYPE_IMAGE,
        op.TYPE_SAMPLER,
        op.TYPE_ACCELERATION_STRUCTURE_KHR,
        op.TYPE_TENSOR_ARM,
    ):
        cx.wrong_operand(instruction, ConstantSizeOfEXT.TYPE, "the type of a descriptor")


def check_data(cx: Checker, instruction: Instruction) -> None:
    array = cx.result_type(instruction)
    if array.opcode != op.TYPE_ARRAY or not array.element.is_int:
        cx.wrong_result(instruction, "an array of integers")
        return
    if cx.annotations.has(array.id, Decoration.ARRAY_STRIDE):
        cx.error("decoration", instruction, f"the result type of {instruction.info.name} cannot have an ArrayStride")
    wanted, found = (array.count * array.element.width + 31) // 32, len(instruction.operands)
    if not found or (array.count and found != wanted):
        cx.error("constant", instruction, f"{array} needs {wanted or 'some'} word(s) of data, found {found}")


def check_function_pointer(cx: Checker, instruction: Instruction) -> None:
    pointer = cx.result_type(instruction)
    function = cx.definition(instruction.operands[ConstantFunctionPointerINTEL.FUNCTION])
    if function.opcode != op.FUNCTION:
        cx.wrong_operand(instruction, ConstantFunctionPointerINTEL.FUNCTION, "a function")
    elif not pointer.is_pointer or pointer.element.id != function.operands[OpFunction.FUNCTION_TYPE]:
        signature = function.operands[OpFunction.FUNCTION_TYPE]
        cx.wrong_result(instruction, f"a pointer to %{signature}, the function's type")


def register(rules: Rulebook) -> None:
    rules.on((op.CONSTANT_TRUE, op.CONSTANT_FALSE, op.SPEC_CONSTANT_TRUE, op.SPEC_CONSTANT_FALSE), check_boolean)
    rules.on((op.CONSTANT, op.SPEC_CONSTANT), check_number)
    rules.on((op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE), check_composite)
    rules.on((op.CONSTANT_COMPOSITE_REPLICATE_EXT, op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT), check_composite)
    rules.on(list(_CONTINUED), check_continuation)
    rules.on((op.CONSTANT_SAMPLER,), check_sampler)
    rules.on((op.CONSTANT_NULL,), check_null)
    rules.on((op.SPEC_CONSTANT_OP,), check_operation)
    rules.on((op.CONSTANT_SIZE_OF_EXT,), check_descriptor_size)
    rules.on((op.CONSTANT_DATA_KHR, op.SPEC_CONSTANT_DATA_KHR), check_data)
    rules.on((op.CONSTANT_FUNCTION_POINTER_INTEL,), check_function_pointer)

"""Instructions that compute on pointers: access chains, array lengths and comparisons."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.variables import is_block
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, RawAccessChainOperands, StorageClass
from spirvane.grammar.operands import (
    AccessChain,
    ArrayLength,
    CopyObject,
    PtrEqual,
    RawAccessChainNV,
    UntypedAccessChainKHR,
    UntypedArrayLengthKHR,
    UntypedVariableKHR,
)
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT, to_signed
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.pointers import (
    ELEMENT_CHAINS,
    TYPED_CHAINS,
    UNTYPED_CHAINS,
    VARIABLE_POINTER_NEEDS,
    base_index,
    is_laid_out,
    is_logical,
    may_vary,
    spell_classes,
)

_INDEXABLE: Final = frozenset(
    (
        op.TYPE_VECTOR, op.TYPE_MATRIX, op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY, op.TYPE_VECTOR_ID_EXT,
        op.TYPE_COOPERATIVE_MATRIX_KHR, op.TYPE_COOPERATIVE_MATRIX_NV, op.TYPE_NODE_PAYLOAD_ARRAY_AMDX,
    )
)  # fmt: skip
_RAW_CLASSES: Final = (StorageClass.STORAGE_BUFFER, StorageClass.PHYSICAL_STORAGE_BUFFER, StorageClass.UNIFORM)


def register(rules: Rulebook) -> None:
    rules.on(TYPED_CHAINS, check_typed_chain)
    rules.on(UNTYPED_CHAINS, check_untyped_chain)
    rules.on([op.RAW_ACCESS_CHAIN_NV], check_raw_chain)
    rules.on([op.ARRAY_LENGTH, op.UNTYPED_ARRAY_LENGTH_KHR], check_array_length)
    rules.on([op.PTR_EQUAL, op.PTR_NOT_EQUAL, op.PTR_DIFF], check_comparison)


def check_typed_chain(cx: Checker, chain: Instruction) -> None:
    result, base = cx.result_type(chain), cx.operand_type(chain, AccessChain.BASE)
    if result.opcode != op.TYPE_POINTER:
        cx.wrong_result(chain, "a typed pointer")
    elif base.opcode != op.TYPE_POINTER:
        cx.wrong_operand(chain, AccessChain.BASE, "a typed pointer")
    else:
        has_element = chain.opcode in (op.PTR_ACCESS_CHAIN, op.IN_BOUNDS_PTR_ACCESS_CHAIN)
        reached = _follow(cx, chain, base, base.element, AccessChain.INDEXES, has_element)
        if reached is not result.element and reached is not NO_TYPE:
            lookalike = f" (%{reached.id})" if str(reached) == str(result.element) else ""
            cx.wrong_result(chain, f"a pointer to {reached}{lookalike}, where the indexes lead")


def check_untyped_chain(cx: Checker, chain: Instruction) -> None:
    viewed = cx.types.get(chain.operands[UntypedAccessChainKHR.BASE_TYPE])
    base = cx.operand_type(chain, UntypedAccessChainKHR.BASE)
    if cx.result_type(chain).opcode != op.TYPE_UNTYPED_POINTER_KHR:
        cx.wrong_result(chain, "an untyped pointer")
    elif viewed is NO_TYPE or viewed.is_pointer:
        cx.wrong_operand(chain, UntypedAccessChainKHR.BASE_TYPE, "a type that is not a pointer")
    elif not base.is_pointer:
        cx.wrong_operand(chain, UntypedAccessChainKHR.BASE, "a pointer")
    else:
        actual = _stated_pointee(cx, chain.operands[UntypedAccessChainKHR.BASE])
        if actual not in (viewed, NO_TYPE) and (is_block_array(cx, viewed) or is_block_array(cx, actual)):
            message = f"an array of blocks cannot be reinterpreted, but Base Type is {viewed} and Base holds {actual}"
            cx.error("operand-type", chain, message)
        else:
            _follow(cx, chain, base, viewed, UntypedAccessChainKHR.INDEXES, chain.opcode in ELEMENT_CHAINS)


def is_block_array(cx: Checker, declared: Type) -> bool:
    return declared.is_array and is_block(cx.module, declared.without_arrays())


def _stated_pointee(cx: Checker, pointer: int) -> Type:
    """What a typed pointer or an untyped variable is known to hold."""
    source = cx.definition(pointer)
    while source.opcode == op.COPY_OBJECT:
        source = cx.definition(source.operands[CopyObject.OPERAND])
    if source.opcode == op.UNTYPED_VARIABLE_KHR and len(source.operands) > UntypedVariableKHR.DATA_TYPE:
        return cx.types.get(source.operands[UntypedVariableKHR.DATA_TYPE])
    return cx.result_type(source).element


def _follow(cx: Checker, chain: Instruction, base: Type, reached: Type, start: int, has_element: bool) -> Type:
    """The type that the indexes lead to, or NO_TYPE after a fault."""
    operands = chain.operands
    if cx.result_type(chain).storage_class != base.storage_class:
        cx.wrong_result(chain, f"a pointer into {spell_classes(base.storage_class)}, as Base is")
        return NO_TYPE
    if has_element:
        _check_element(cx, chain, base, reached, start)
        start += 1
    if len(operands) - start > cx.options.max_access_chain_indexes:
        limit = cx.options.max_access_chain_indexes
        cx.error("limit", chain, f"an access chain may have {limit} indexes, found {len(operands) - start}")
        return NO_TYPE
    for at in range(start, len(operands)):
        index_type = cx.type_of(operands[at])
        if not index_type.is_int:
            cx.wrong_operand(chain, at, "an integer scalar", role=f"index {at - start}")
            return NO_TYPE
        bits = cx.constants.bits(operands[at])
        if reached.is_struct:
            if not 0 <= bits < reached.count:
                found = f"%{operands[at]}" if bits == NOT_CONSTANT else str(bits)
                cx.error(
                    "index", chain, f"an index into {reached} must be a constant below {reached.count}, found {found}"
                )
                return NO_TYPE
        elif reached.opcode not in _INDEXABLE:
            cx.error("index", chain, f"index {at - start} steps into {reached}, which has no parts")
            return NO_TYPE
        elif bits > 0x7F and index_type.is_signed and to_signed(bits, index_type.width) < 0 and is_logical(cx, base):
            cx.error(
                "index", chain, f"index {at - start} cannot be negative, found {to_signed(bits, index_type.width)}"
            )
        reached = reached.child(bits)
    return reached


def _check_element(cx: Checker, chain: Instruction, base: Type, pointee: Type, index: int) -> None:
    storage_class, annotations = base.storage_class, cx.annotations
    has_stride = annotations.has(base.id, Decoration.ARRAY_STRIDE) or annotations.has(
        base.id, Decoration.ARRAY_STRIDE_ID_EXT
    )
    if not cx.operand_type(chain, index).is_int:
        cx.wrong_operand(chain, index, "an integer scalar")
    elif is_block(cx.module, pointee) and cx.integer_value(chain.operands[index]) > 0:
        cx.error("index", chain, "Element must be 0 for a pointer to a block")
    elif (
        cx.is_shader
        and is_laid_out(cx, storage_class)
        and not has_stride
        and chain.opcode != op.IN_BOUNDS_PTR_ACCESS_CHAIN
    ):
        cx.wrong_operand(chain, base_index(chain), "a pointer whose type has an ArrayStride")
    elif cx.is_vulkan and base.opcode == op.TYPE_POINTER and is_logical(cx, base) and not may_vary(cx, storage_class):
        rule = {StorageClass.WORKGROUP: "07651", StorageClass.STORAGE_BUFFER: "07652"}.get(storage_class, "07650")
        message = f"{chain.info.name} cannot step from {base}: {VARIABLE_POINTER_NEEDS}"
        cx.error("pointer", chain, message, f"VUID-StandaloneSpirv-Base-{rule}")


def check_raw_chain(cx: Checker, chain: Instruction) -> None:
    result, stride = cx.result_type(chain), cx.definition(chain.operands[RawAccessChainNV.BYTE_STRIDE])
    has_mask = len(chain.operands) > RawAccessChainNV.RAW_ACCESS_CHAIN_OPERANDS
    robustness = chain.operands[RawAccessChainNV.RAW_ACCESS_CHAIN_OPERANDS] if has_mask else 0
    per_element = robustness & RawAccessChainOperands.ROBUSTNESS_PER_ELEMENT_NV
    if result.opcode != op.TYPE_POINTER or result.storage_class not in _RAW_CLASSES:
        cx.wrong_result(chain, f"a typed pointer into {spell_classes(*_RAW_CLASSES)}")
    elif result.element.opcode in (op.TYPE_ARRAY, op.TYPE_MATRIX, op.TYPE_STRUCT):
        cx.wrong_result(chain, "a pointer to a scalar or vector")
    elif stride.opcode != op.CONSTANT or not cx.result_type(stride).is_int:
        cx.wrong_operand(chain, RawAccessChainNV.BYTE_STRIDE, "an integer OpConstant")
    elif per_element and cx.integer_value(stride.result_id) == 0:
        cx.error("operand-value", chain, "RobustnessPerElementNV needs a stride that is not 0")
    elif robustness and result.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER:
        cx.error("operand-value", chain, "an access to PhysicalStorageBuffer cannot be robust")
    elif per_element and robustness & RawAccessChainOperands.ROBUSTNESS_PER_COMPONENT_NV:
        cx.error("operand-value", chain, "robustness is either per component or per element, not both")
    for index in (2, 3):
        if not cx.operand_type(chain, index).is_int or cx.operand_type(chain, index).width != 32:
            cx.wrong_operand(chain, index, "a 32-bit integer scalar")


def check_array_length(cx: Checker, instruction: Instruction) -> None:
    is_untyped = instruction.opcode == op.UNTYPED_ARRAY_LENGTH_KHR
    index = UntypedArrayLengthKHR.POINTER if is_untyped else ArrayLength.STRUCTURE
    result, pointer = cx.result_type(instruction), cx.operand_type(instruction, index)
    struct = cx.types.get(instruction.operands[UntypedArrayLengthKHR.STRUCTURE]) if is_untyped else pointer.element
    member = instruction.operands[-1]
    if not result.is_int or result.is_signed or result.width not in (32, 64):
        cx.wrong_result(instruction, "u32 or u64")
    elif pointer.opcode != (op.TYPE_UNTYPED_POINTER_KHR if is_untyped else op.TYPE_POINTER):
        cx.wrong_operand(instruction, index, "an untyped pointer" if is_untyped else "a typed pointer")
    elif not struct.members or not struct.is_struct or struct.members[-1].opcode != op.TYPE_RUNTIME_ARRAY:
        expected = f"{'' if is_untyped else 'a pointer to '}a struct that ends in a runtime array"
        cx.wrong_operand(instruction, ArrayLength.STRUCTURE, expected)
    elif member != struct.count - 1:
        cx.error("index", instruction, f"the runtime array is member {struct.count - 1} of {struct}, found {member}")
    elif (
        cx.is_vulkan
        and pointer.storage_class == StorageClass.UNIFORM
        and cx.annotations.has(struct.id, Decoration.BLOCK)
    ):
        message = "an array in a uniform buffer has no length to ask for"
        cx.error("storage-class", instruction, message, "VUID-StandaloneSpirv-OpArrayLength-11805")


def check_comparison(cx: Checker, instruction: Instruction) -> None:
    result = cx.result_type(instruction)
    left = cx.operand_type(instruction, PtrEqual.OPERAND_1)
    right = cx.operand_type(instruction, PtrEqual.OPERAND_2)
    is_difference = instruction.opcode == op.PTR_DIFF
    may_differ = not is_difference and op.TYPE_UNTYPED_POINTER_KHR in (left.opcode, right.opcode)
    if not (result.is_int if is_difference else result.is_bool):
        cx.wrong_result(instruction, "an integer scalar" if is_difference else "bool")
    elif not left.is_pointer:
        cx.wrong_operand(instruction, PtrEqual.OPERAND_1, "a pointer")
    elif right is not left and not (may_differ and right.storage_class == left.storage_class):
        cx.wrong_operand(
            instruction,
            PtrEqual.OPERAND_2,
            f"a pointer into {spell_classes(left.storage_class)}" if may_differ else str(left),
        )
    elif is_logical(cx, left) and not may_vary(cx, left.storage_class):
        cx.error("pointer", instruction, f"{instruction.info.name} cannot take {left}: {VARIABLE_POINTER_NEEDS}")
    elif left.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER:
        cx.error("pointer", instruction, "pointers into PhysicalStorageBuffer must be compared as integers")

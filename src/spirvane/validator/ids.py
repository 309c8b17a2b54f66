"""Make ids safe for the rules: each is defined, in time, and is the kind of thing that its user can take."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.extended import OpenClDebugInfo
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.ir.definitions import is_extended
from spirvane.validator.checker import Checker

_ALL: Final = 0xFFFF

# The first and last operand that may be defined later. Annotations and debug names may all be.
_FORWARD_OPERANDS: Final = {
    op.ENTRY_POINT: (0, _ALL),
    op.EXECUTION_MODE: (0, _ALL),
    op.EXECUTION_MODE_ID: (0, _ALL),
    op.CONDITIONAL_ENTRY_POINT_INTEL: (0, _ALL),
    op.CONDITIONAL_CAPABILITY_INTEL: (0, 0),
    op.CONDITIONAL_EXTENSION_INTEL: (0, 0),
    op.NAME: (0, 0),
    op.MEMBER_NAME: (0, 0),
    op.DECORATE: (0, _ALL),
    op.DECORATE_ID: (0, _ALL),
    op.DECORATE_STRING: (0, _ALL),
    op.MEMBER_DECORATE: (0, _ALL),
    op.MEMBER_DECORATE_ID_EXT: (0, _ALL),
    op.MEMBER_DECORATE_STRING: (0, _ALL),
    op.GROUP_DECORATE: (1, _ALL),
    op.GROUP_MEMBER_DECORATE: (1, _ALL),
    op.TYPE_FORWARD_POINTER: (0, 0),
    op.PHI: (0, _ALL),
    op.SELECTION_MERGE: (0, 0),
    op.LOOP_MERGE: (0, _ALL),
    op.BRANCH: (0, 0),
    op.BRANCH_CONDITIONAL: (1, 2),
    op.SWITCH: (1, _ALL),
    op.FUNCTION_CALL: (0, 0),
    op.CONSTANT_FUNCTION_POINTER_INTEL: (0, 0),
    op.ENQUEUE_KERNEL: (6, 6),
    op.GET_KERNEL_ND_RANGE_SUB_GROUP_COUNT: (1, 1),
    op.GET_KERNEL_ND_RANGE_MAX_SUB_GROUP_SIZE: (1, 1),
    op.GET_KERNEL_WORK_GROUP_SIZE: (0, 0),
    op.GET_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: (0, 0),
    op.COOPERATIVE_MATRIX_PER_ELEMENT_OP_NV: (1, 1),
    op.COOPERATIVE_MATRIX_REDUCE_NV: (2, 2),
    op.COOPERATIVE_MATRIX_LOAD_TENSOR_NV: (4, _ALL),
    op.GRAPH_ENTRY_POINT_ARM: (0, 0),
}

# Besides types, annotations and debug instructions, these may name a type.
_TAKE_TYPES: Final = frozenset(
    (
        op.FUNCTION, op.SIZE_OF, op.CONSTANT_SIZE_OF_EXT, op.ASM_INTEL, op.TYPE_FORWARD_POINTER,
        op.COOPERATIVE_MATRIX_LENGTH_KHR, op.COOPERATIVE_MATRIX_LENGTH_NV, op.UNTYPED_ARRAY_LENGTH_KHR,
        op.UNTYPED_VARIABLE_KHR, op.UNTYPED_ACCESS_CHAIN_KHR, op.UNTYPED_IN_BOUNDS_ACCESS_CHAIN_KHR,
        op.UNTYPED_PTR_ACCESS_CHAIN_KHR, op.UNTYPED_IN_BOUNDS_PTR_ACCESS_CHAIN_KHR,
        op.UNTYPED_IMAGE_TEXEL_POINTER_EXT, op.TYPE_STRUCT_CONTINUED_INTEL, op.ABORT_KHR,
    )
)  # fmt: skip

# And these may name what is neither type nor value: a label, an import, a list of alias scopes.
_TAKE_OTHERS: Final = frozenset(
    (
        op.EXT_INST, op.EXT_INST_WITH_FORWARD_REFS_KHR, op.PHI, op.BRANCH, op.BRANCH_CONDITIONAL, op.SWITCH,
        op.SELECTION_MERGE, op.LOOP_MERGE, op.ALIAS_SCOPE_DECL_INTEL, op.ALIAS_SCOPE_LIST_DECL_INTEL,
    )
)  # fmt: skip


def check_ids(cx: Checker) -> None:
    announced: set[int] = set()  # By OpTypeForwardPointer.
    reported: set[int] = set()
    for instruction in cx.instructions:
        if instruction.type_id:
            declared = cx.definition(instruction.type_id)
            if not declared.info.is_type or declared.offset > instruction.offset:
                _report_result_type(cx, instruction, declared, reported)
        operands = instruction.operands
        for index in range(len(operands)):
            if instruction.is_id(index):
                used = cx.definition(operands[index])
                if used is NO_INSTRUCTION:
                    _report_undefined(cx, instruction, operands[index], reported)
                elif used.offset >= instruction.offset:
                    _check_forward_reference(cx, instruction, index, announced)
                elif not used.type_id or is_extended(used.opcode):
                    _check_operand_sort(cx, instruction, index, used)
        opcode = instruction.opcode
        if opcode in (op.BRANCH, op.BRANCH_CONDITIONAL, op.SWITCH, op.SELECTION_MERGE, op.LOOP_MERGE):
            _check_labels(cx, instruction)
        elif opcode == op.TYPE_FORWARD_POINTER:
            announced.add(operands[0])
    for entry in cx.entry_points:
        function = cx.definition(entry.function_id)
        if function.opcode != op.FUNCTION and function is not NO_INSTRUCTION:
            cx.error("id-kind", entry.instruction, f"an entry point must be a function, found {function.info.name}")


def _report_undefined(cx: Checker, user: Instruction, missing: int, reported: set[int]) -> None:
    if missing not in reported:
        reported.add(missing)
        cx.error("undefined-id", user, f"%{missing} is never defined")


def _report_early_use(cx: Checker, user: Instruction, used: Instruction) -> None:
    fault = cx.error("forward-reference", user, f"%{used.result_id} is used before its definition")
    if used is not user:
        fault.note(used, f"%{used.result_id} is defined here")


def _report_result_type(cx: Checker, instruction: Instruction, declared: Instruction, reported: set[int]) -> None:
    if declared is NO_INSTRUCTION:
        _report_undefined(cx, instruction, instruction.type_id, reported)
    elif declared.info.is_type:
        _report_early_use(cx, instruction, declared)
    else:
        message = f"the result type %{declared.result_id} must be a type, found {declared.info.name}"
        cx.error("id-kind", instruction, message)


def _check_forward_reference(cx: Checker, user: Instruction, index: int, announced: set[int]) -> None:
    if user.info.is_type:
        is_allowed = user.operands[index] in announced
    elif is_extended(user.opcode):
        is_allowed = _extended_may_look_ahead(cx, user, index)
    else:
        first, last = _FORWARD_OPERANDS.get(user.opcode, (1, 0))
        is_allowed = first <= index <= last
    if not is_allowed:
        _report_early_use(cx, user, cx.definition(user.operands[index]))


def _extended_may_look_ahead(cx: Checker, user: Instruction, index: int) -> bool:
    imported = cx.module.extended_set(user)
    if imported.is_non_semantic or not imported.is_debug_info:
        return user.opcode == op.EXT_INST_WITH_FORWARD_REFS_KHR
    if user.operands[1] == OpenClDebugInfo.DEBUG_TYPE_COMPOSITE:
        return index >= (10 if imported.name == "DebugInfo" else 11)  # Its members.
    return user.operands[1] == OpenClDebugInfo.DEBUG_FUNCTION and index == 11


def _check_operand_sort(cx: Checker, user: Instruction, index: int, used: Instruction) -> None:
    """For an operand that is not an ordinary value."""
    if user.info.is_type and not used.type_id:
        return
    user_set = cx.module.extended_set(user)
    if user_set.is_non_semantic:
        return
    if used.type_id:
        if cx.module.extended_set(used).is_non_semantic:
            message = f"{user.info.name} cannot use %{used.result_id}, the result of a non-semantic instruction"
            cx.error("id-kind", user, message)
        return
    opcode = user.operands[0] if user.opcode == op.SPEC_CONSTANT_OP else user.opcode
    if opcode in _TAKE_TYPES or user_set.is_debug_info or user.info.category in ("Debug", "Annotation"):
        return
    if not used.info.is_type and (opcode in _TAKE_OTHERS or _is_alias_list(user, index, used)):
        return
    found = "a type" if used.info.is_type else used.info.name
    cx.error("id-kind", user, f"{cx.operation_name(user)} needs a value, but %{used.result_id} is {found}")


def _is_alias_list(user: Instruction, index: int, used: Instruction) -> bool:
    return used.opcode == op.ALIAS_SCOPE_LIST_DECL_INTEL and kind.MEMORY_ACCESS in user.kinds[:index]


def _check_labels(cx: Checker, instruction: Instruction) -> None:
    if instruction.opcode == op.SELECTION_MERGE:
        labels = instruction.operands[:1]
    else:
        labels = instruction.operands[:2] if instruction.opcode == op.LOOP_MERGE else instruction.targets()
    for label in labels:
        target = cx.definition(label)
        if target is NO_INSTRUCTION:
            continue
        if target.opcode != op.LABEL:
            cx.error("id-kind", instruction, f"%{label} must be a label, found {target.info.name}")
        elif target.owner is not instruction.owner:
            fault = cx.error("control-flow", instruction, f"%{label} is a block of another function")
            fault.note(target, f"%{label} is defined here")

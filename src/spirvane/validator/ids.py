"""Make ids safe for the rules: each is defined, in time, and is the kind of thing that its user can take.

This is the only sweep over all operands, so it also checks availability, and notes what later rules will ask for.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from spirvane.grammar import kind, op
from spirvane.grammar.extended import OpenClDebugInfo
from spirvane.grammar.lookup import opcode_table
from spirvane.grammar.operands import (
    DebugTypeComposite,
    ExtInst,
    LegacyDebugTypeComposite,
    OpenClDebugFunction,
    SpecConstantOp,
    TypeForwardPointer,
)
from spirvane.ir.code import NO_INSTRUCTION, Block, Instruction
from spirvane.ir.definitions import is_extended
from spirvane.validator.availability import Needs
from spirvane.validator.checker import Checker, is_watched
from spirvane.validator.rules.logical_pointers import WITHOUT_POINTERS

_ALL: Final = 0xFFFF

# Any operand of these may be defined later.
_LOOK_AHEAD: Final = opcode_table({1: [
    op.ENTRY_POINT, op.EXECUTION_MODE, op.EXECUTION_MODE_ID, op.CONDITIONAL_ENTRY_POINT_INTEL, op.NAME, op.MEMBER_NAME,
    op.CONDITIONAL_CAPABILITY_INTEL, op.CONDITIONAL_EXTENSION_INTEL, op.DECORATE, op.DECORATE_ID, op.DECORATE_STRING,
    op.MEMBER_DECORATE, op.MEMBER_DECORATE_ID_EXT, op.MEMBER_DECORATE_STRING, op.TYPE_FORWARD_POINTER, op.PHI,
    op.SELECTION_MERGE, op.LOOP_MERGE, op.BRANCH, op.CONSTANT_FUNCTION_POINTER_INTEL,
]})  # fmt: skip

# Of these, the first and last that may.
_FORWARD_OPERANDS: Final = {
    op.GROUP_DECORATE: (1, _ALL),
    op.GROUP_MEMBER_DECORATE: (1, _ALL),
    op.BRANCH_CONDITIONAL: (1, 2),
    op.SWITCH: (1, _ALL),
    op.FUNCTION_CALL: (0, 0),
    op.ENQUEUE_KERNEL: (6, 6),
    op.GET_KERNEL_ND_RANGE_SUB_GROUP_COUNT: (1, 1),
    op.GET_KERNEL_ND_RANGE_MAX_SUB_GROUP_SIZE: (1, 1),
    op.GET_KERNEL_WORK_GROUP_SIZE: (0, 0),
    op.GET_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: (0, 0),
    op.COOPERATIVE_MATRIX_PER_ELEMENT_OP_EXT: (1, 1),
    op.COOPERATIVE_MATRIX_REDUCE_EXT: (2, 2),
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
    needs, definitions, declarations = Needs(cx), cx.module.definitions, cx.module.globals
    for instruction in cx.instructions:
        info, opcode, operands, kinds = instruction.info, instruction.opcode, instruction.operands, instruction.kinds
        handles_pointers = WITHOUT_POINTERS[opcode] != 0
        if instruction.type_id:
            declared = definitions.get(instruction.type_id)
            if not declared.info.is_type or declared.offset > instruction.offset:
                _report_result_type(cx, instruction, declared, reported)
            elif is_watched(declared):
                cx.note_use(declared, instruction)
            if declared.opcode in (op.TYPE_POINTER, op.TYPE_UNTYPED_POINTER_KHR):
                handles_pointers = opcode not in (op.VARIABLE, op.ACCESS_CHAIN)
        is_far = False
        index: i64 = 0
        while index < len(operands):
            if kinds[index] <= kind.LAST_ID:
                used = definitions.get(operands[index])
                if used is NO_INSTRUCTION:
                    _report_undefined(cx, instruction, operands[index], reported)
                elif used.offset >= instruction.offset:
                    if not _LOOK_AHEAD[opcode]:
                        _check_forward_reference(cx, instruction, index, announced)
                elif not used.type_id or is_extended(used.opcode):
                    _check_operand_sort(cx, instruction, index, used)
                if is_watched(used) and (index or not info.has_target):
                    cx.note_use(used, instruction)
                home = used.parent
                if home is not declarations and used.type_id and (home is not instruction.parent or opcode == op.PHI):
                    is_far = is_far or opcode == op.PHI or not _is_always_available(used, instruction)
            index += 1
        if is_far and instruction.in_block:
            cx.far_users.setdefault(instruction.block.function, []).append(instruction)
        if handles_pointers:
            cx.pointer_handlers.append(instruction)
        if not info.is_universal or kinds is not info.plain_kinds:
            needs.check(instruction)
        if opcode in (op.BRANCH, op.BRANCH_CONDITIONAL, op.SWITCH, op.SELECTION_MERGE, op.LOOP_MERGE):
            _check_labels(cx, instruction)
        elif opcode == op.TYPE_FORWARD_POINTER:
            announced.add(operands[TypeForwardPointer.POINTER_TYPE])
    for entry in cx.entry_points:
        function = cx.definition(entry.function_id)
        if function.opcode != op.FUNCTION and function is not NO_INSTRUCTION:
            cx.error("id-kind", entry.instruction, f"an entry point must be a function, found {function.info.name}")


def _is_always_available(used: Instruction, user: Instruction) -> bool:
    """Whether it is a function, or comes from the parameters or the first block of the user's."""
    block, home = user.parent, used.parent
    if not isinstance(block, Block):
        return False
    return home is block.function.first_block or home is block.function or used.opcode == op.FUNCTION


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
    if user.operands[ExtInst.INSTRUCTION] == OpenClDebugInfo.DEBUG_TYPE_COMPOSITE:
        is_legacy = imported.name == "DebugInfo"
        return index >= (LegacyDebugTypeComposite.MEMBERS if is_legacy else DebugTypeComposite.MEMBERS)
    is_function = user.operands[ExtInst.INSTRUCTION] == OpenClDebugInfo.DEBUG_FUNCTION
    return is_function and index == OpenClDebugFunction.FUNCTION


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
    opcode = user.operands[SpecConstantOp.OPCODE] if user.opcode == op.SPEC_CONSTANT_OP else user.opcode
    if opcode in _TAKE_TYPES or user_set.is_debug_info or user.info.category in ("Debug", "Annotation"):
        return
    if not used.info.is_type and (opcode in _TAKE_OTHERS or _is_alias_list(user, index, used)):
        return
    found = "a type" if used.info.is_type else used.info.name
    cx.error("id-kind", user, f"{cx.operation_name(user)} needs a value, but %{used.result_id} is {found}")


def _is_alias_list(user: Instruction, index: int, used: Instruction) -> bool:
    return used.opcode == op.ALIAS_SCOPE_LIST_DECL_INTEL and kind.MEMORY_ACCESS in user.kinds[:index]


def _check_labels(cx: Checker, instruction: Instruction) -> None:
    opcode, operands = instruction.opcode, instruction.operands
    first = 1 if opcode in (op.BRANCH_CONDITIONAL, op.SWITCH) else 0
    end = len(operands) if first or opcode == op.BRANCH else 2 if opcode == op.LOOP_MERGE else 1
    for index in range(first, end):
        label = operands[index]
        target = cx.definition(label) if instruction.is_id(index) else NO_INSTRUCTION
        if target is NO_INSTRUCTION:
            continue
        if target.opcode != op.LABEL:
            cx.error("id-kind", instruction, f"%{label} must be a label, found {target.info.name}")
        elif target.owner is not instruction.owner:
            fault = cx.error("control-flow", instruction, f"%{label} is a block of another function")
            fault.note(target, f"%{label} is defined here")

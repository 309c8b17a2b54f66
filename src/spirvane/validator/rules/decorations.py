"""What each decoration asks of its target and of the target's other decorations, also through groups."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from spirvane.analysis.variables import (
    VARIABLES,
    is_block,
    is_buffer_class,
    is_local_class,
    is_stage_class,
    is_variable,
    stored_type,
)
from spirvane.grammar import kind, op
from spirvane.grammar.enums import (
    CooperativeMatrixUse,
    Decoration,
    FPRoundingMode,
    LinkageType,
    MemoryModel,
    StorageClass,
)
from spirvane.grammar.environments import SPIRV_1_4
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import Decorate, FConvert, Store, TypeImage
from spirvane.ir.annotations import WHOLE, Applied
from spirvane.ir.code import Instruction
from spirvane.ir.types import NO_TYPE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.pointers import initializer, spell_classes
from spirvane.validator.rules.scopes import check_execution_scope
from spirvane.validator.signatures import USE, converts_matrices, matrix_parameter, may_be_equal

_REPEATABLE: Final = (
    Decoration.USER_SEMANTIC, Decoration.FUNC_PARAM_ATTR, Decoration.CACHE_CONTROL_LOAD_INTEL,
    Decoration.CACHE_CONTROL_STORE_INTEL,
)  # fmt: skip
_EXCLUSIVE_PAIRS: Final = (
    (Decoration.BLOCK, Decoration.BUFFER_BLOCK),
    (Decoration.RESTRICT, Decoration.ALIASED),
    (Decoration.RESTRICT_POINTER, Decoration.ALIASED_POINTER),
    (Decoration.ROW_MAJOR, Decoration.COL_MAJOR),
    (Decoration.OFFSET, Decoration.OFFSET_ID_EXT),
    (Decoration.ARRAY_STRIDE, Decoration.ARRAY_STRIDE_ID_EXT),
)
_RIVALS: Final = {pair[side]: pair[1 - side] for pair in _EXCLUSIVE_PAIRS for side in (0, 1)}
_BITS: Final = bytes([min(one, _RIVALS.get(one, one)) for one in range(Decoration.ALIGNMENT)])
_MAY_WRAP: Final = (op.I_ADD, op.I_SUB, op.I_MUL, op.SHIFT_LEFT_LOGICAL, op.S_NEGATE, op.EXT_INST)
_ROUNDED_STORES: Final = (
    StorageClass.STORAGE_BUFFER, StorageClass.PHYSICAL_STORAGE_BUFFER, StorageClass.UNIFORM,
    StorageClass.PUSH_CONSTANT, StorageClass.INPUT, StorageClass.OUTPUT,
)  # fmt: skip
_DESCRIPTORS: Final = (
    op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_BUFFER_EXT, op.TYPE_ACCELERATION_STRUCTURE_KHR, op.TYPE_TENSOR_ARM,
)  # fmt: skip


def register(rules: Rulebook) -> None:
    rules.on_module(check_decorations)
    rules.on([op.FUNCTION], check_function_linkage)
    rules.on_globals(VARIABLES, check_variable_linkage)


def check_decorations(cx: Checker) -> None:
    guilty = {fault.instruction for fault in cx.faults}
    for target_id in _decorated_ids(cx):
        target = cx.definition(target_id)
        if target.opcode == op.DECORATION_GROUP or (guilty and target in guilty):
            continue
        decorations = cx.annotations.all_decorations(target_id)
        seen: set[int] | None = set() if _may_clash(decorations) else None
        for applied in decorations:
            is_reported = bool(guilty) and applied.source in guilty
            if not is_reported and (seen is None or _is_compatible(cx, target, applied, seen)):
                rule = _RULES.get(applied.decoration)
                if rule is not None:
                    rule(cx, target, applied)


def check_function_linkage(cx: Checker, function: Instruction) -> None:
    is_imported = _is_imported(cx, function)
    if cx.module.function(function.result_id).is_declaration != is_imported:
        problem = "is imported, so it cannot have a body" if is_imported else "has no body, so it must be imported"
        cx.error("decoration", function, f"%{function.result_id} {problem}")


def check_variable_linkage(cx: Checker, variable: Instruction) -> None:
    if initializer(variable) and _is_imported(cx, variable):
        cx.error("decoration", variable, f"%{variable.result_id} is imported, so it cannot have an initializer")


def _is_imported(cx: Checker, symbol: Instruction) -> bool:
    linkage = cx.annotations.find(symbol.result_id, Decoration.LINKAGE_ATTRIBUTES)
    return linkage is not None and linkage.parameters[-1] == LinkageType.IMPORT


def _decorated_ids(cx: Checker) -> list[int]:
    found: dict[int, None] = {}
    for instruction in cx.module.decorations.instructions():
        if instruction.opcode in (op.GROUP_DECORATE, op.GROUP_MEMBER_DECORATE):
            found.update(dict.fromkeys(instruction.ids()))
        elif instruction.operands:
            found[instruction.operands[Decorate.TARGET]] = None
    return list(found)


def _subject(target: Instruction, applied: Applied) -> str:
    return f"%{target.result_id}" if applied.member == WHOLE else f"member {applied.member} of %{target.result_id}"


def _refuse(cx: Checker, target: Instruction, applied: Applied, problem: str, vuid: str = "") -> None:
    name = spell(kind.DECORATION, applied.decoration)
    cx.error("decoration", applied.source, f"{name} on {_subject(target, applied)} {problem}", vuid)


def _may_clash(decorations: list[Applied]) -> bool:
    """A quick test for the common ones, where rivals share a bit. Those of each member come together."""
    member: i64 = WHOLE
    taken: i64 = 0
    for applied in decorations:
        if applied.member != member:
            member, taken = applied.member, 0
        if applied.decoration >= len(_BITS):
            return len(decorations) > 1
        shift: i64 = _BITS[applied.decoration]
        if taken >> shift & 1:
            return True
        taken |= 1 << shift
    return False


def _is_compatible(cx: Checker, target: Instruction, applied: Applied, seen: set[int]) -> bool:
    place, decoration = (applied.member + 1) << 16, applied.decoration
    is_direct = applied.source is applied.instruction  # Two groups may overlap.
    if is_direct and place + decoration in seen and decoration not in _REPEATABLE:
        _refuse(cx, target, applied, "is repeated")
        return False
    if decoration in _RIVALS and place + _RIVALS[decoration] in seen:
        _refuse(cx, target, applied, f"conflicts with {spell(kind.DECORATION, _RIVALS[decoration])}")
        return False
    if is_direct:
        seen.add(place + decoration)
    return True


def _decorated_type(cx: Checker, target: Instruction, applied: Applied) -> Type:
    if applied.member != WHOLE:
        return cx.types.get(target.result_id).child(applied.member)
    return stored_type(cx.module, target) if is_variable(target) else cx.result_type(target).element


def _check_component(cx: Checker, target: Instruction, applied: Applied) -> None:
    storage_class = cx.result_type(target).storage_class
    if is_variable(target) and not is_stage_class(storage_class):
        _refuse(cx, target, applied, "needs an Input or Output variable")
        return
    if not cx.is_vulkan:
        return
    held, first = _decorated_type(cx, target, applied).without_arrays(), applied.value
    scalar, lanes = (held.element, held.count) if held.opcode == op.TYPE_VECTOR_ID_EXT else (held.scalar, held.lanes)
    is_wide = scalar.width == 64
    if held.is_matrix or not (scalar.is_int or scalar.is_float):
        problem, rule = f"needs numbers, vectors or arrays of them, found {held}", "10583"
    elif first > 3:
        problem, rule = f"must be at most 3, found {first}", "04920"
    elif is_wide and lanes > 2:
        problem, rule = f"cannot place {held}, which takes two locations", "07703"
    elif is_wide and first % 2:
        problem, rule = f"must be 0 or 2 for {held}, found {first}", "04923"
    elif first + lanes * (2 if is_wide else 1) > 4:
        problem, rule = f"is {first}, so {held} runs past the end of its location", "04922" if is_wide else "04921"
    else:
        return
    _refuse(cx, target, applied, problem, f"VUID-StandaloneSpirv-Component-{rule}")


def _check_rounding_mode(cx: Checker, target: Instruction, applied: Applied) -> None:
    if not cx.is_shader:
        return
    if target.opcode != op.F_CONVERT:
        _refuse(cx, target, applied, f"needs OpFConvert in a shader, found {target.info.name}")
        return
    if cx.is_vulkan and applied.value not in (FPRoundingMode.RTE, FPRoundingMode.RTZ):
        _refuse(cx, target, applied, "must be RTE or RTZ in Vulkan", "VUID-StandaloneSpirv-FPRoundingMode-04675")
    for user in cx.users(target.result_id):
        if user.opcode == op.F_CONVERT or not user.in_block or cx.module.extended_set(user).is_non_semantic:
            continue
        if user.opcode != op.STORE:
            _refuse(cx, target, applied, f"needs the value to be only stored, but {user.info.name} uses it")
            return
        pointer = cx.operand_type(user, Store.POINTER)
        if not pointer.element.scalar.is_float or pointer.element.width != 16:
            _refuse(cx, target, applied, f"needs the value to be stored as 16-bit floats, found {pointer}")
        elif pointer.storage_class not in _ROUNDED_STORES:
            _refuse(cx, target, applied, f"needs a store to {spell_classes(*_ROUNDED_STORES)}, found {pointer}")


def _check_access_qualifier(cx: Checker, target: Instruction, applied: Applied) -> None:
    if applied.member != WHOLE or target.opcode == op.RAW_ACCESS_CHAIN_NV:
        return
    pointer = cx.result_type(target)
    storage_class, held = pointer.storage_class, _decorated_type(cx, target, applied)
    held = held.element if held.is_array else held
    may_be_local = cx.version >= SPIRV_1_4 and applied.decoration == Decoration.NON_WRITABLE
    if target.opcode == op.BUFFER_POINTER_EXT:
        fits = storage_class != StorageClass.UNIFORM or applied.decoration != Decoration.NON_WRITABLE
    elif is_local_class(storage_class):
        fits = may_be_local and is_variable(target)
    elif is_buffer_class(storage_class):
        fits = is_block(cx.module, held) or (held is NO_TYPE and pointer.is_pointer)
    elif storage_class == StorageClass.UNIFORM_CONSTANT:
        is_storage_image = held.opcode == op.TYPE_IMAGE and held.definition.operands[TypeImage.SAMPLED] == 2
        fits = is_storage_image or held.opcode == op.TYPE_TENSOR_ARM
    else:
        fits = storage_class == StorageClass.TILE_ATTACHMENT_QCOM
    if not fits:
        local = "a Private or Function variable, " if may_be_local else ""
        _refuse(cx, target, applied, f"needs {local}a storage image, a tensor or a buffer, found {pointer}")


def _check_uniform(cx: Checker, target: Instruction, applied: Applied) -> None:
    if not target.type_id or cx.result_type(target).is_void:
        _refuse(cx, target, applied, f"needs a value that is not void, found {target.info.name}")
    elif applied.decoration == Decoration.UNIFORM_ID:
        check_execution_scope(cx, applied.instruction, Decorate.PARAMETERS)


def _check_wrap(cx: Checker, target: Instruction, applied: Applied) -> None:
    if target.opcode not in _MAY_WRAP:
        _refuse(cx, target, applied, f"needs integer arithmetic that can overflow, found {target.info.name}")


def _check_relaxed_precision(cx: Checker, target: Instruction, applied: Applied) -> None:
    if target.info.is_type and applied.member == WHOLE:
        _refuse(cx, target, applied, "cannot decorate a type")


def _check_memory_qualifier(cx: Checker, target: Instruction, applied: Applied) -> None:
    if cx.memory_model == MemoryModel.VULKAN:
        _refuse(cx, target, applied, "is not allowed with the Vulkan memory model; use memory operands")


def _check_grouped_target(cx: Checker, target: Instruction, applied: Applied) -> None:
    """A decoration that is applied directly has had its target checked already."""
    if applied.decoration == Decoration.LOCATION:
        if not is_variable(target) and applied.member == WHOLE:
            _refuse(cx, target, applied, f"needs a variable or a member, found {target.info.name}")
    elif target.opcode != op.TYPE_STRUCT:
        _refuse(cx, target, applied, f"needs a struct type, found {target.info.name}")


def _check_descriptor_distance(cx: Checker, target: Instruction, applied: Applied) -> None:
    """A stride or offset that is an id, because only the device knows the size of a descriptor."""
    amount, declared = cx.type_of(applied.value), cx.types.get(target.result_id)
    if not amount.is_int or amount.width != 32:
        _refuse(cx, target, applied, f"must be a 32-bit integer, found {amount}")
    elif applied.decoration == Decoration.ARRAY_STRIDE_ID_EXT and cx.integer_value(applied.value) == 0:
        _refuse(cx, target, applied, "cannot be 0")
    elif not any(cx.contains(declared, opcode) for opcode in _DESCRIPTORS):
        _refuse(cx, target, applied, "needs a type that holds descriptors")


def _check_transposition(cx: Checker, target: Instruction, applied: Applied) -> None:
    result = cx.result_type(target)
    if applied.member != WHOLE:
        return
    if not converts_matrices(target.opcode) or result.opcode != op.TYPE_COOPERATIVE_MATRIX_KHR:
        _refuse(cx, target, applied, f"needs a conversion of a cooperative matrix, found {target.info.name}")
        return
    accumulator = CooperativeMatrixUse.MATRIX_ACCUMULATOR_KHR
    source = matrix_parameter(cx, cx.operand_type(target, FConvert.FLOAT_VALUE), USE)
    if not may_be_equal(source, accumulator) or matrix_parameter(cx, result, USE) == accumulator:
        _refuse(cx, target, applied, "needs a conversion from an accumulator to an A or B matrix")


def _check_text(cx: Checker, target: Instruction, applied: Applied) -> None:
    array = cx.types.get(target.result_id)
    if applied.member == WHOLE and not (array.is_array and array.element.is_int and array.element.width == 8):
        _refuse(cx, target, applied, "needs an array type of 8-bit integers")


_RULES: Final[dict[int, Callable[[Checker, Instruction, Applied], None]]] = {
    Decoration.COMPONENT: _check_component,
    Decoration.FP_ROUNDING_MODE: _check_rounding_mode,
    Decoration.NON_WRITABLE: _check_access_qualifier,
    Decoration.NON_READABLE: _check_access_qualifier,
    Decoration.UNIFORM: _check_uniform,
    Decoration.UNIFORM_ID: _check_uniform,
    Decoration.NO_SIGNED_WRAP: _check_wrap,
    Decoration.NO_UNSIGNED_WRAP: _check_wrap,
    Decoration.RELAXED_PRECISION: _check_relaxed_precision,
    Decoration.COHERENT: _check_memory_qualifier,
    Decoration.VOLATILE: _check_memory_qualifier,
    Decoration.BLOCK: _check_grouped_target,
    Decoration.BUFFER_BLOCK: _check_grouped_target,
    Decoration.LOCATION: _check_grouped_target,
    Decoration.ARRAY_STRIDE_ID_EXT: _check_descriptor_distance,
    Decoration.OFFSET_ID_EXT: _check_descriptor_distance,
    Decoration.COOPERATIVE_MATRIX_TRANSPOSE_EXT: _check_transposition,
    Decoration.UTF_ENCODED_KHR: _check_text,
}

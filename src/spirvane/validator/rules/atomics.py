"""Atomic operations."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import AtomicCompareExchange, AtomicFlagClear, AtomicIAdd, AtomicStore
from spirvane.ir.code import Instruction
from spirvane.ir.types import Type
from spirvane.validator.checker import Checker
from spirvane.validator.faults import either
from spirvane.validator.patterns import is_vector
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.scopes import check_memory_scope, check_semantics
from spirvane.validator.signatures import Row, register_rows

_VULKAN_STORAGE: Final = [
    StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER, StorageClass.PHYSICAL_STORAGE_BUFFER, StorageClass.WORKGROUP,
    StorageClass.IMAGE, StorageClass.TASK_PAYLOAD_WORKGROUP_EXT,
]  # fmt: skip
_SHADER_STORAGE: Final = [
    *_VULKAN_STORAGE, StorageClass.CROSS_WORKGROUP, StorageClass.GENERIC, StorageClass.ATOMIC_COUNTER,
]  # fmt: skip
_OPENCL_1_2_STORAGE: Final = [StorageClass.FUNCTION, StorageClass.WORKGROUP, StorageClass.CROSS_WORKGROUP]

_FLOAT_ADD: Final = {
    16: Capability.ATOMIC_FLOAT16_ADD_EXT,
    32: Capability.ATOMIC_FLOAT32_ADD_EXT,
    64: Capability.ATOMIC_FLOAT64_ADD_EXT,
}
_FLOAT_MIN_MAX: Final = {
    16: Capability.ATOMIC_FLOAT16_MIN_MAX_EXT,
    32: Capability.ATOMIC_FLOAT32_MIN_MAX_EXT,
    64: Capability.ATOMIC_FLOAT64_MIN_MAX_EXT,
}


def _storage_classes(cx: Checker) -> list[int]:
    if cx.env.is_opencl:
        return _OPENCL_1_2_STORAGE + ([] if cx.env.api_version == (1, 2) else [StorageClass.GENERIC])
    if cx.is_shader:
        return _VULKAN_STORAGE if cx.is_vulkan else _SHADER_STORAGE
    return [*_SHADER_STORAGE, StorageClass.FUNCTION]


def _capability_for(cx: Checker, opcode: int, data: Type) -> int:
    """What an atomic of this type needs beyond what the grammar asks, or 0."""
    if is_vector(data):
        return Capability.ATOMIC_FLOAT16_VECTOR_NV
    if data.is_int:
        return Capability.INT64_ATOMICS if data.width == 64 else 0
    if cx.is_shader and opcode == op.ATOMIC_F_ADD_EXT:
        return _FLOAT_ADD.get(data.width, 0)
    if cx.is_shader and opcode in (op.ATOMIC_F_MIN_EXT, op.ATOMIC_F_MAX_EXT):
        return _FLOAT_MIN_MAX.get(data.width, 0)
    return 0


def _check_access(cx: Checker, instruction: Instruction, data: Type) -> None:
    pointer, name = cx.operand_type(instruction, AtomicIAdd.POINTER), instruction.info.name
    allowed = _storage_classes(cx)
    capability = _capability_for(cx, instruction.opcode, data)
    if pointer.opcode == op.TYPE_POINTER and pointer.element is not data:
        cx.wrong_operand(instruction, AtomicIAdd.POINTER, f"a pointer to {data}")
    elif pointer.storage_class not in allowed:
        wanted = either([spell(kind.STORAGE_CLASS, one) for one in allowed])
        message = f"Pointer of {name} must point into storage class {wanted}, found {pointer}"
        cx.error("storage-class", instruction, message, "VUID-StandaloneSpirv-None-04686")
    elif capability and not cx.has_capability(capability):
        cx.require_capability(instruction, capability, f"{name} of {data}")
    check_memory_scope(cx, instruction, AtomicIAdd.MEMORY)
    has_unequal = instruction.opcode in (op.ATOMIC_COMPARE_EXCHANGE, op.ATOMIC_COMPARE_EXCHANGE_WEAK)
    if check_semantics(cx, instruction, AtomicIAdd.SEMANTICS, AtomicIAdd.MEMORY) and has_unequal:
        check_semantics(cx, instruction, AtomicCompareExchange.UNEQUAL, AtomicCompareExchange.MEMORY)


def _check_atomic(cx: Checker, instruction: Instruction) -> None:
    _check_access(cx, instruction, cx.result_type(instruction))


def _check_store(cx: Checker, instruction: Instruction) -> None:
    _check_access(cx, instruction, cx.operand_type(instruction, AtomicStore.VALUE))


def _check_flag(cx: Checker, instruction: Instruction) -> None:
    _check_access(cx, instruction, cx.operand_type(instruction, AtomicFlagClear.POINTER).element)


ROWS: Final = (
    Row("AtomicLoad", "number <- ptr", _check_atomic),
    Row("AtomicStore", "ptr, _, _, number", _check_store),
    Row("AtomicExchange", "number|vec2/4<float16> <- ptr, _, _, =R", _check_atomic),
    Row("AtomicCompareExchange AtomicCompareExchangeWeak", "int <- ptr, _, _, _, =R, =R", _check_atomic),
    Row(
        "AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax"
        " AtomicAnd AtomicOr AtomicXor",
        "int <- ptr, _, _, =R",
        _check_atomic,
    ),
    Row("AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT", "float|vec2/4<float16> <- ptr, _, _, =R", _check_atomic),
    Row("AtomicFlagTestAndSet", "bool <- ptr<int32>", _check_flag),
    Row("AtomicFlagClear", "ptr<int32>", _check_flag),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)

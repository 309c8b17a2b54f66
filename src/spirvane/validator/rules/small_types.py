"""A shader with only a storage capability for an 8-bit or 16-bit type may move and convert it, and no more."""

from __future__ import annotations

from spirvane.grammar import op
from spirvane.grammar.enums import Capability
from spirvane.ir.code import Instruction
from spirvane.ir.types import IEEE, Type
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook


def _lacking_capability(cx: Checker, scalar: Type) -> str:
    if scalar.is_int and scalar.width == 8 and not cx.has_capability(Capability.INT8):
        return "Int8"
    if scalar.is_int and scalar.width == 16 and not cx.has_capability(Capability.INT16):
        return "Int16"
    is_half = scalar.is_float and scalar.width == 16 and scalar.encoding == IEEE
    return "Float16" if is_half and not cx.has_capability(Capability.FLOAT16) else ""


def storage_only_types(cx: Checker) -> dict[int, str]:
    """Each type that is or holds one for storage only, with the capability that would lift the limit."""
    lacking: dict[int, str] = {}
    for instruction in cx.globals if cx.is_shader and cx.has_narrow_types else []:
        if instruction.info.is_type:
            declared = cx.types.get(instruction.result_id)
            capability = _lacking_capability(cx, declared)
            if lacking and not declared.is_pointer:
                for part in [declared.element, *declared.members]:
                    capability = capability or lacking.get(part.id, "")
            if capability:
                lacking[declared.id] = capability
    return lacking


def check_uses(cx: Checker) -> None:
    lacking = storage_only_types(cx)
    for instruction in cx.instructions if lacking else []:
        if instruction.type_id in lacking:
            _check_value(cx, instruction, lacking[instruction.type_id])


def _check_value(cx: Checker, value: Instruction, capability: str) -> None:
    converts = op.CONVERT_F_TO_U <= value.opcode <= op.CONVERT_U_TO_F or value.opcode == op.BITCAST
    if converts or value.info.is_constant or value.opcode in (op.UNDEF, op.POISON_KHR):
        cx.error("capability", value, f"{value.info.name} of {cx.result_type(value)} needs capability {capability}")
        return
    for user in cx.users(value.result_id):
        is_allowed = user.opcode in (op.STORE, op.COPY_OBJECT, op.F_CONVERT, op.U_CONVERT, op.S_CONVERT)
        if not is_allowed and not cx.only_describes(user):
            problem = f"{cx.operation_name(user)} on {cx.result_type(value)} needs capability {capability}"
            cx.error("capability", user, f"{problem}; without it, such a value can only be stored, copied or converted")


def register(rules: Rulebook) -> None:
    rules.on_module(check_uses)

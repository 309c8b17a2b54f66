"""Scopes and memory semantics, for the families whose instructions take them.

Each function checks the operand at `index`, and returns whether it is allowed.
"""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import Capability, ExecutionModel, MemoryModel, MemorySemantics, Scope
from spirvane.grammar.lookup import enumeration, spell
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.validator.checker import Checker
from spirvane.validator.faults import either

_RULE: Final = "VUID-StandaloneSpirv-"

_WORKGROUP_MODELS: Final = (
    ExecutionModel.GL_COMPUTE, ExecutionModel.TESSELLATION_CONTROL, ExecutionModel.TASK_EXT, ExecutionModel.MESH_EXT,
    ExecutionModel.TASK_NV, ExecutionModel.MESH_NV,
)  # fmt: skip
_RAY_MODELS: Final = (
    ExecutionModel.RAY_GENERATION_KHR, ExecutionModel.INTERSECTION_KHR, ExecutionModel.ANY_HIT_KHR,
    ExecutionModel.CLOSEST_HIT_KHR, ExecutionModel.MISS_KHR, ExecutionModel.CALLABLE_KHR,
)  # fmt: skip
_SUBGROUP_BARRIER_MODELS: Final = (
    ExecutionModel.VERTEX, ExecutionModel.TESSELLATION_EVALUATION, ExecutionModel.GEOMETRY, ExecutionModel.FRAGMENT,
    ExecutionModel.RAY_GENERATION_KHR, ExecutionModel.INTERSECTION_KHR, ExecutionModel.ANY_HIT_KHR,
    ExecutionModel.CLOSEST_HIT_KHR, ExecutionModel.MISS_KHR,
)  # fmt: skip

_ACQUIRES: Final = MemorySemantics.ACQUIRE | MemorySemantics.ACQUIRE_RELEASE
_RELEASES: Final = MemorySemantics.RELEASE | MemorySemantics.ACQUIRE_RELEASE
_ORDERS: Final = _ACQUIRES | _RELEASES | MemorySemantics.SEQUENTIALLY_CONSISTENT
_VULKAN_STORAGE: Final = (
    MemorySemantics.UNIFORM_MEMORY
    | MemorySemantics.WORKGROUP_MEMORY
    | MemorySemantics.IMAGE_MEMORY
    | MemorySemantics.OUTPUT_MEMORY
)
_NEED_VULKAN_MODEL: Final = (
    MemorySemantics.OUTPUT_MEMORY
    | MemorySemantics.MAKE_AVAILABLE
    | MemorySemantics.MAKE_VISIBLE
    | MemorySemantics.VOLATILE
)


def _check_form(cx: Checker, instruction: Instruction, index: int, code: str, role: str, may_specialize: bool) -> bool:
    definition = cx.definition(instruction.operands[index])
    found = cx.types.get(definition.type_id)
    if not found.is_int or found.width != 32:
        cx.wrong_operand(instruction, index, "a 32-bit integer scalar", role=role)
        return False
    if cx.is_shader and not (definition.info.is_constant and (may_specialize or not definition.info.is_spec_constant)):
        expected = "a constant" if may_specialize else "an OpConstant"
        cx.error(code, instruction, f"in a shader, {role} must be {expected}, found {definition.info.name}")
        return False
    return True


def check_scope(cx: Checker, instruction: Instruction, index: int) -> bool:
    may_specialize = cx.has_capability(Capability.COOPERATIVE_MATRIX_KHR) or cx.has_capability(
        Capability.COOPERATIVE_MATRIX_NV
    )
    if not _check_form(cx, instruction, index, "scope", "the scope", may_specialize):
        return False
    scope = cx.integer_value(instruction.operands[index])
    if scope != NOT_CONSTANT and enumeration(kind.SCOPE).find(scope) is None:
        cx.error("scope", instruction, f"{scope} is not a scope")
        return False
    return True


def require_scope(
    cx: Checker, instruction: Instruction, index: int, allowed: tuple[int, ...], role: str, vuid: str = ""
) -> bool:
    scope = cx.integer_value(instruction.operands[index])
    if scope == NOT_CONSTANT or scope in allowed:
        return True
    wanted = either([spell(kind.SCOPE, one) for one in allowed])
    message = f"{role} of {instruction.info.name} must be {wanted}, found {spell(kind.SCOPE, scope)}"
    cx.error("scope", instruction, message, vuid)
    return False


def check_execution_scope(cx: Checker, instruction: Instruction, index: int) -> bool:
    if not check_scope(cx, instruction, index):
        return False
    role = "the execution scope"
    is_non_uniform = instruction.info.name.startswith("OpGroupNonUniform")
    may_be_wider = instruction.opcode == op.GROUP_NON_UNIFORM_ROTATE_KHR
    if is_non_uniform and (not may_be_wider or (cx.is_vulkan and cx.env.api_version > (1, 0))):
        return require_scope(cx, instruction, index, (Scope.SUBGROUP,), role, _RULE + "None-04642")
    if (cx.is_vulkan or is_non_uniform) and not require_scope(
        cx, instruction, index, (Scope.WORKGROUP, Scope.SUBGROUP), role, _RULE + "None-04636"
    ):
        return False
    if not cx.is_vulkan or cx.integer_value(instruction.operands[index]) != Scope.WORKGROUP:
        return True
    what = "a Workgroup execution scope"
    if instruction.opcode == op.CONTROL_BARRIER and not cx.forbid_models(
        instruction, _SUBGROUP_BARRIER_MODELS, what, _RULE + "OpControlBarrier-04682"
    ):
        return False
    return cx.require_models(instruction, _WORKGROUP_MODELS, what, _RULE + "None-04637")


def check_memory_scope(cx: Checker, instruction: Instruction, index: int) -> bool:
    if not check_scope(cx, instruction, index):
        return False
    scope = cx.integer_value(instruction.operands[index])
    if scope == Scope.QUEUE_FAMILY:
        return cx.require_capability(instruction, Capability.VULKAN_MEMORY_MODEL, "a QueueFamily memory scope")
    if scope == Scope.DEVICE and cx.has_capability(Capability.VULKAN_MEMORY_MODEL):
        what = "a Device scope in the Vulkan memory model"
        return cx.require_capability(instruction, Capability.VULKAN_MEMORY_MODEL_DEVICE_SCOPE, what)
    return not cx.is_vulkan or _check_vulkan_memory_scope(cx, instruction, scope)


def _check_vulkan_memory_scope(cx: Checker, instruction: Instruction, scope: int) -> bool:
    if scope == Scope.WORKGROUP:
        if not cx.require_models(instruction, _WORKGROUP_MODELS, "a Workgroup memory scope", _RULE + "None-07321"):
            return False
        what, vuid = "a Workgroup scope in the GLSL450 memory model", _RULE + "ExecutionModel-07320"
        models = (ExecutionModel.TESSELLATION_CONTROL,)
        return cx.memory_model != MemoryModel.GLSL450 or cx.forbid_models(instruction, models, what, vuid)
    if scope == Scope.SHADER_CALL_KHR:
        return cx.require_models(instruction, _RAY_MODELS, "a ShaderCallKHR memory scope", _RULE + "None-04640")
    if scope == Scope.CROSS_DEVICE:
        cx.error("scope", instruction, "Vulkan has no CrossDevice memory scope", _RULE + "None-04638")
        return False
    has_subgroups = cx.has_capability(Capability.SUBGROUP_BALLOT_KHR) or cx.has_capability(Capability.SUBGROUP_VOTE_KHR)
    if scope == Scope.SUBGROUP and cx.env.api_version == (1, 0) and not has_subgroups:
        message = "in Vulkan 1.0, a Subgroup memory scope needs capability SubgroupBallotKHR or SubgroupVoteKHR"
        cx.error("scope", instruction, message, _RULE + "SubgroupVoteKHR-07951")
        return False
    return True


def check_semantics(cx: Checker, instruction: Instruction, index: int, scope_index: int) -> bool:
    """Semantics that are not right after their scope are the Unequal ones of a compare-exchange."""
    may_specialize = cx.has_capability(Capability.COOPERATIVE_MATRIX_NV)
    if not _check_form(cx, instruction, index, "memory-semantics", "the memory semantics", may_specialize):
        return False
    bits = cx.integer_value(instruction.operands[index])
    if bits == NOT_CONSTANT:
        return True
    if bits & MemorySemantics.UNIFORM_MEMORY and not cx.is_shader:
        return cx.require_capability(instruction, Capability.SHADER, "UniformMemory")
    if bits & _NEED_VULKAN_MODEL and not cx.has_capability(Capability.VULKAN_MEMORY_MODEL):
        what = spell(kind.MEMORY_SEMANTICS, bits & _NEED_VULKAN_MODEL)
        return cx.require_capability(instruction, Capability.VULKAN_MEMORY_MODEL, what)
    is_strict = cx.is_vulkan or cx.memory_model == MemoryModel.VULKAN
    demand, rule = _unmet_demand(instruction, bits, is_strict)
    if not demand and index > scope_index + 1:
        demand, rule = _unmet_unequal_demand(bits, cx.integer_value(instruction.operands[index - 1]), is_strict)
    is_own = cx.integer_value(instruction.operands[scope_index]) == Scope.INVOCATION
    if not demand and cx.is_vulkan and is_own and bits & _ORDERS:
        demand, rule = "be relaxed, since the memory scope is Invocation", "None-04641"
    if demand:
        subject = f"{cx.operand_name(instruction, index)} of {instruction.info.name}"
        message = f"{subject} must {demand}, found {spell(kind.MEMORY_SEMANTICS, bits)}"
        cx.error("memory-semantics", instruction, message, _RULE + rule)
    return not demand


def _unmet_demand(instruction: Instruction, bits: int, is_strict: bool) -> tuple[str, str]:
    """What the semantics must do and do not, with Vulkan's rule. `is_strict` is for Vulkan and its memory model."""
    opcode, order = instruction.opcode, bits & _ORDERS
    if order & (order - 1):
        return "have at most one memory order", "MemorySemantics-10865"
    if is_strict and order == MemorySemantics.SEQUENTIALLY_CONSISTENT:
        return "have an order that Vulkan's memory model has", "MemorySemantics-10866"
    if opcode in (op.ATOMIC_STORE, op.ATOMIC_FLAG_CLEAR) and order & _ACQUIRES:
        return "not acquire", "MemorySemantics-10867"
    if opcode == op.ATOMIC_LOAD and order & _RELEASES:
        return "not release", "MemorySemantics-10868"
    if is_strict and opcode == op.MEMORY_BARRIER and not order:
        return "acquire or release", "MemorySemantics-10869"
    if is_strict and opcode == op.CONTROL_BARRIER_ARRIVE_EXT and order & _ACQUIRES:
        return "not acquire", "MemorySemantics-13556"
    if is_strict and opcode == op.CONTROL_BARRIER_WAIT_EXT and order & _RELEASES:
        return "not release", "MemorySemantics-13557"
    if is_strict and order and not bits & _VULKAN_STORAGE:
        return (
            f"name the memory to order, from {spell(kind.MEMORY_SEMANTICS, _VULKAN_STORAGE)}",
            "MemorySemantics-10870",
        )
    if is_strict and not order and bits & _VULKAN_STORAGE:
        return "acquire or release the memory that it names", "MemorySemantics-10871"
    if bits & MemorySemantics.MAKE_AVAILABLE and not order & _RELEASES:
        return "release what it makes available", "MemorySemantics-10872"
    if bits & MemorySemantics.MAKE_VISIBLE and not order & _ACQUIRES:
        return "acquire what it makes visible", "MemorySemantics-10873"
    if bits & MemorySemantics.VOLATILE and instruction.info.category != "Atomic":
        return "not be Volatile, which is for atomics", "MemorySemantics-10874"
    return "", ""


def _unmet_unequal_demand(bits: int, equal: int, is_strict: bool) -> tuple[str, str]:
    if bits & _RELEASES:
        return "not release", "UnequalMemorySemantics-10875"
    if equal == NOT_CONSTANT:
        return "", ""
    is_weaker = not bits & _ORDERS or (bits & MemorySemantics.ACQUIRE and equal & _ORDERS)
    if not is_weaker and not equal & MemorySemantics.SEQUENTIALLY_CONSISTENT:
        return "have no stronger order than Equal", "UnequalMemorySemantics-10876"
    if is_strict and bits & ~equal & _VULKAN_STORAGE:
        return "name no memory that Equal does not", "UnequalMemorySemantics-10877"
    if bits & ~equal & MemorySemantics.MAKE_VISIBLE:
        return "have MakeVisible only if Equal does", "UnequalMemorySemantics-10878"
    if (bits ^ equal) & MemorySemantics.VOLATILE:
        return "be Volatile exactly if Equal is", "UnequalMemorySemantics-10879"
    return "", ""

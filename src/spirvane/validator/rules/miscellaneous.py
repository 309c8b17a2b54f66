"""Debug instructions, hints, undefined values, and the instructions that end or steer a fragment."""

from __future__ import annotations

from spirvane.grammar import op
from spirvane.grammar.enums import Capability, ExecutionModel, StorageClass
from spirvane.grammar.operands import AbortKHR, AssumeTrueKHR, LifetimeStart, Line, MemberName
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.modes import INTERLOCKS
from spirvane.validator.rules.types import logically_match


def check_line(cx: Checker, instruction: Instruction) -> None:
    if cx.definition(instruction.operands[Line.FILE]).opcode != op.STRING:
        cx.wrong_operand(instruction, Line.FILE, "an OpString")


def check_continued_source(cx: Checker, instruction: Instruction) -> None:
    if instruction.previous is None or instruction.previous.opcode not in (op.SOURCE, op.SOURCE_CONTINUED):
        cx.error("layout", instruction, "OpSourceContinued must follow OpSource or another OpSourceContinued")


def check_member_name(cx: Checker, instruction: Instruction) -> None:
    struct, member = cx.types.get(instruction.operands[MemberName.TYPE]), instruction.operands[MemberName.MEMBER]
    if not struct.is_struct:
        cx.wrong_operand(instruction, MemberName.TYPE, "a struct type")
    elif member >= struct.count:
        cx.error("index", instruction, f"%{struct.id} has {struct.count} member(s), so there is no member {member}")


def check_undefined(cx: Checker, instruction: Instruction) -> None:
    if cx.result_type(instruction).is_void:
        cx.wrong_result(instruction, "a type other than void")


def check_same_types(cx: Checker, instruction: Instruction) -> None:
    result = cx.result_type(instruction)
    scalar = result.element if result.opcode == op.TYPE_VECTOR_ID_EXT else result.scalar
    if instruction.opcode == op.EXPECT_KHR and not (scalar.is_int or scalar.is_bool):
        cx.wrong_result(instruction, "a scalar or vector of integers or bools")
        return
    for index in range(len(instruction.operands)):
        if cx.operand_type(instruction, index) is not result:
            cx.wrong_operand(instruction, index, f"{result}, the result type")


def check_assumption(cx: Checker, instruction: Instruction) -> None:
    if not cx.operand_type(instruction, AssumeTrueKHR.CONDITION).is_bool:
        cx.wrong_operand(instruction, AssumeTrueKHR.CONDITION, "bool")


def check_lifetime(cx: Checker, instruction: Instruction) -> None:
    if cx.operand_type(instruction, LifetimeStart.POINTER).storage_class != StorageClass.FUNCTION:
        cx.wrong_operand(instruction, LifetimeStart.POINTER, "a Function pointer")
    elif instruction.operands[LifetimeStart.SIZE] and not cx.has_capability(Capability.ADDRESSES):
        cx.error("capability", instruction, "a Size other than 0 needs capability Addresses")


def check_abort(cx: Checker, instruction: Instruction) -> None:
    wanted = cx.types.get(instruction.operands[AbortKHR.MESSAGE_TYPE])
    if not wanted.id:
        given = instruction.operands[AbortKHR.MESSAGE_TYPE]
        cx.error("id-kind", instruction, f"Message Type of OpAbortKHR must be a type, found %{given}")
    elif not logically_match(cx.operand_type(instruction, AbortKHR.MESSAGE), wanted):
        cx.wrong_operand(instruction, AbortKHR.MESSAGE, f"of a type that logically matches {wanted}")


def check_fragment_only(cx: Checker, instruction: Instruction) -> None:
    if cx.require_models(instruction, (ExecutionModel.FRAGMENT,)):
        if instruction.opcode in (op.BEGIN_INVOCATION_INTERLOCK_EXT, op.END_INVOCATION_INTERLOCK_EXT):
            cx.require_modes(instruction, INTERLOCKS)
        elif instruction.opcode == op.IS_HELPER_INVOCATION_EXT and not cx.result_type(instruction).is_bool:
            cx.wrong_result(instruction, "bool")


def register(rules: Rulebook) -> None:
    rules.on((op.LINE,), check_line)
    rules.on((op.SOURCE_CONTINUED,), check_continued_source)
    rules.on((op.MEMBER_NAME,), check_member_name)
    rules.on((op.UNDEF, op.POISON_KHR), check_undefined)
    rules.on((op.EXPECT_KHR, op.FREEZE_KHR), check_same_types)
    rules.on((op.ASSUME_TRUE_KHR,), check_assumption)
    rules.on((op.LIFETIME_START, op.LIFETIME_STOP), check_lifetime)
    rules.on((op.ABORT_KHR,), check_abort)
    rules.on((op.KILL, op.TERMINATE_INVOCATION, op.DEMOTE_TO_HELPER_INVOCATION), check_fragment_only)
    rules.on((op.BEGIN_INVOCATION_INTERLOCK_EXT, op.END_INVOCATION_INTERLOCK_EXT), check_fragment_only)
    rules.on((op.IS_HELPER_INVOCATION_EXT,), check_fragment_only)

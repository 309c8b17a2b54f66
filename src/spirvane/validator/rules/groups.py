"""Operations across a workgroup or subgroup, uniform or not."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind
from spirvane.grammar.enums import AddressingModel, GroupOperation, StorageClass
from spirvane.grammar.environments import SPIRV_1_5
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import (
    GroupAsyncCopy,
    GroupNonUniformBallotBitCount,
    GroupNonUniformIAdd,
    GroupNonUniformRotateKHR,
)
from spirvane.ir.code import Instruction
from spirvane.ir.constants import NOT_CONSTANT
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.scopes import check_execution_scope
from spirvane.validator.signatures import Row, opcodes, register_rows


def require_size(cx: Checker, instruction: Instruction, index: int) -> None:
    """The operand must be OpenCL's size_t."""
    found = cx.operand_type(instruction, index)
    width = 32 if cx.addressing_model == AddressingModel.PHYSICAL32 else 64
    if not found.is_int or found.width != width:
        cx.wrong_operand(instruction, index, f"a {width}-bit integer scalar, as wide as an address")


def _check_async_copy(cx: Checker, instruction: Instruction) -> None:
    destination = cx.operand_type(instruction, GroupAsyncCopy.DESTINATION).storage_class
    if destination == cx.operand_type(instruction, GroupAsyncCopy.SOURCE).storage_class:
        is_local = cx.operand_type(instruction, GroupAsyncCopy.DESTINATION).storage_class == StorageClass.WORKGROUP
        expected = f"a pointer into {'CrossWorkgroup' if is_local else 'Workgroup'}"
        cx.wrong_operand(instruction, GroupAsyncCopy.SOURCE, expected)
    require_size(cx, instruction, GroupAsyncCopy.NUM_ELEMENTS)
    require_size(cx, instruction, GroupAsyncCopy.STRIDE)


def _check_scope(cx: Checker, instruction: Instruction) -> None:
    check_execution_scope(cx, instruction, GroupNonUniformIAdd.EXECUTION)


_CONSTANT_INDEX: Final = Row("", "_, _, const")
_CLUSTER_SIZE: Final = Row("", "_, _, _, uint const")
_BALLOT: Final = Row("", "_, _, _, vec4<int>")


def _check_broadcast(cx: Checker, instruction: Instruction) -> None:
    if cx.version < SPIRV_1_5:
        _CONSTANT_INDEX.check(cx, instruction)


def _check_reduction(cx: Checker, instruction: Instruction) -> None:
    operation = instruction.operands[GroupNonUniformIAdd.OPERATION]
    is_partitioned = operation >= GroupOperation.PARTITIONED_REDUCE_EXT
    if len(instruction.operands) > GroupNonUniformIAdd.CLUSTER_SIZE:
        (_BALLOT if is_partitioned else _CLUSTER_SIZE).check(cx, instruction)
    elif is_partitioned or operation == GroupOperation.CLUSTERED_REDUCE:
        missing = "a ballot" if is_partitioned else "a ClusterSize"
        cx.error("operand-count", instruction, f"{spell(kind.GROUP_OPERATION, operation)} needs {missing} operand")


def _check_bit_count(cx: Checker, instruction: Instruction) -> None:
    operation = instruction.operands[GroupNonUniformBallotBitCount.OPERATION]
    if cx.is_vulkan and operation > GroupOperation.EXCLUSIVE_SCAN:
        found = spell(kind.GROUP_OPERATION, operation)
        message = f"a count of bits must be a Reduce, InclusiveScan or ExclusiveScan, found {found}"
        cx.error("operand-value", instruction, message, "VUID-StandaloneSpirv-OpGroupNonUniformBallotBitCount-04685")


def _check_rotate(cx: Checker, instruction: Instruction) -> None:
    index = GroupNonUniformRotateKHR.CLUSTER_SIZE
    size = cx.integer_value(instruction.operands[index]) if len(instruction.operands) > index else NOT_CONSTANT
    if size != NOT_CONSTANT and (size == 0 or size & (size - 1)):
        cx.error("operand-value", instruction, f"ClusterSize must be a power of 2, found {size}")


def _non_uniform(names: str) -> str:
    return " ".join([f"GroupNonUniform{name}" for name in names.split()])


_SHARED: Final = "in:Workgroup/CrossWorkgroup"

UNIFORM_ROWS: Final = (
    Row("GroupAll GroupAny", "bool <- _, bool"),
    Row("GroupBroadcast", "scalars|fps <- _, =R"),
    Row("GroupIAdd GroupUMin GroupSMin GroupUMax GroupSMax", "ints <- _, _, =R"),
    Row("GroupFAdd GroupFMin GroupFMax", "fps <- _, _, =R"),
    Row(
        "GroupAsyncCopy",
        f"Event <- _, ptr<ints|fps> {_SHARED}, ptr {_SHARED} element=B.element, _, _, Event",
        _check_async_copy,
    ),
    Row("GroupWaitEvents", "_, int32, ptr<Event>"),
)

# The first operand of each is its execution scope.
NON_UNIFORM_ROWS: Final = (
    Row(_non_uniform("Elect All Any"), "bool <- _, bool"),
    Row(_non_uniform("AllEqual"), "bool <- _, scalars"),
    Row(_non_uniform("BroadcastFirst Shuffle ShuffleXor ShuffleUp ShuffleDown"), "scalars <- _, =R, uint"),
    Row(_non_uniform("Broadcast QuadBroadcast"), "scalars <- _, =R, uint", _check_broadcast),
    Row(_non_uniform("QuadSwap"), "scalars <- _, =R, uint const"),
    Row(_non_uniform("RotateKHR"), "scalars <- _, =R, uint, uint const", _check_rotate),
    Row(_non_uniform("Ballot"), "vec4<uint> <- _, bool"),
    Row(_non_uniform("InverseBallot BallotBitExtract"), "bool <- _, vec4<uint>, uint"),
    Row(_non_uniform("BallotBitCount"), "uint <- _, _, vec4<uint>", _check_bit_count),
    Row(_non_uniform("BallotFindLSB BallotFindMSB"), "uint <- _, vec4<uint>"),
    Row(_non_uniform("IAdd IMul SMin SMax BitwiseAnd BitwiseOr BitwiseXor"), "ints <- _, _, =R", _check_reduction),
    Row(_non_uniform("UMin UMax"), "uints <- _, _, =R", _check_reduction),
    Row(_non_uniform("FAdd FMul FMin FMax"), "floats <- _, _, =R", _check_reduction),
    Row(_non_uniform("LogicalAnd LogicalOr LogicalXor"), "bools <- _, _, =R", _check_reduction),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, UNIFORM_ROWS + NON_UNIFORM_ROWS)
    rules.on(opcodes(" ".join([row.names for row in NON_UNIFORM_ROWS])), _check_scope)

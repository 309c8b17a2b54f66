"""OpenCL's pipes."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import kind, op
from spirvane.grammar.enums import AccessQualifier
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import TypePipe
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.faults import either
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.signatures import Row, register_rows


def _check_access(cx: Checker, instruction: Instruction) -> None:
    name = instruction.info.name
    pipe = cx.operand_type(instruction, int(name.startswith("OpGroup")))
    if instruction.opcode in (op.GET_NUM_PIPE_PACKETS, op.GET_MAX_PIPE_PACKETS):
        allowed = [AccessQualifier.READ_ONLY, AccessQualifier.WRITE_ONLY]
    else:
        allowed = [AccessQualifier.READ_ONLY if "Read" in name else AccessQualifier.WRITE_ONLY]
    access = pipe.definition.operands[TypePipe.QUALIFIER]
    if access not in allowed:
        wanted = either([spell(kind.ACCESS_QUALIFIER, one) for one in allowed])
        message = f"Pipe of {name} must be {wanted}, found {spell(kind.ACCESS_QUALIFIER, access)}"
        cx.error("operand-type", instruction, message)


_PACKET: Final = "int32, int32"  # Its size and alignment.

ROWS: Final = (
    Row("ReadPipe WritePipe", f"int32 <- Pipe, in:Generic, {_PACKET}", _check_access),
    Row("ReservedReadPipe ReservedWritePipe", f"int32 <- Pipe, ReserveId, int32, in:Generic, {_PACKET}", _check_access),
    Row("ReserveReadPipePackets ReserveWritePipePackets", f"ReserveId <- Pipe, int32, {_PACKET}", _check_access),
    Row(
        "GroupReserveReadPipePackets GroupReserveWritePipePackets",
        f"ReserveId <- _, Pipe, int32, {_PACKET}",
        _check_access,
    ),
    Row("CommitReadPipe CommitWritePipe", f"Pipe, ReserveId, {_PACKET}", _check_access),
    Row("GroupCommitReadPipe GroupCommitWritePipe", f"_, Pipe, ReserveId, {_PACKET}", _check_access),
    Row("GetNumPipePackets GetMaxPipePackets", f"int32 <- Pipe, {_PACKET}", _check_access),
    Row("IsValidReserveId", "bool <- ReserveId"),
    Row("ConstantPipeStorage", "PipeStorage <- _"),
    Row("CreatePipeFromPipeStorage", "Pipe <- PipeStorage"),
)


def register(rules: Rulebook) -> None:
    register_rows(rules, ROWS)

"""Translate subgroup instructions."""

from __future__ import annotations

from typing import Final

from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, GroupOperation
from spirvane.grammar.operands import GroupNonUniformElect, GroupNonUniformIAdd, GroupNonUniformQuadSwap
from spirvane.ir.code import Instruction
from spirvane.wgsl.ir import Node
from spirvane.wgsl.reader.scope import Scope
from spirvane.wgsl.reader.tables import REDUCTIONS, SUBGROUP, SUBGROUP_ALIASES, Row
from spirvane.wgsl.types import BOOL, U32, Type, like

_SWAPS: Final = ("quadSwapX", "quadSwapY", "quadSwapDiagonal")
_PREFIXES: Final = ("subgroup", "subgroupInclusive", "subgroupExclusive")  # By group operation.
_PLAIN: Final = Row("plain")


def read_subgroup_operation(scope: Scope, instruction: Instruction, result: Type) -> Node:
    opcode = SUBGROUP_ALIASES.get(instruction.opcode, instruction.opcode)
    after_scope = 0 if instruction.opcode in SUBGROUP_ALIASES else GroupNonUniformElect.EXECUTION + 1
    operands = instruction.operands[after_scope:]
    scope.program.require("enable subgroups")
    if opcode in REDUCTIONS:
        return _reduce(scope, REDUCTIONS[opcode], instruction.operands)
    if opcode == op.GROUP_NON_UNIFORM_BALLOT_BIT_COUNT:
        mode, ballot = operands
        limit = _size(scope) if mode == GroupOperation.REDUCE else _lane(scope)
        if mode == GroupOperation.INCLUSIVE_SCAN:
            limit = scope.binary("add", limit, scope.uint(1))
        return scope.bitcast(scope.emit("ballotCount", U32, [_below(scope, scope.value(ballot), limit)]), result)
    row = SUBGROUP.get(opcode)
    if row is None and opcode == op.GROUP_NON_UNIFORM_PARTITION_EXT:
        raise Unsupported(instruction.info.name, "", "WGSL has nothing like it")
    arguments = scope.values(operands)
    if row is not None:
        return _exchange_or_apply(scope, row, result, arguments)
    value = arguments[0]
    if opcode == op.GROUP_NON_UNIFORM_QUAD_SWAP:
        direction = scope.literal(instruction.operands[GroupNonUniformQuadSwap.DIRECTION], "a direction")
        return _exchange(scope, _PLAIN, _SWAPS[direction % 3], [value])
    if opcode == op.GROUP_NON_UNIFORM_ALL_EQUAL:
        is_same = scope.compare("eq", value, _exchange(scope, _PLAIN, "subgroupBroadcastFirst", [value]))
        return scope.emit(
            "subgroupAll", BOOL, [is_same if is_same.type is BOOL else scope.emit("all", BOOL, [is_same])]
        )
    if opcode == op.GROUP_NON_UNIFORM_INVERSE_BALLOT:
        return scope.emit("ballotBit", BOOL, [value, _lane(scope)])
    if opcode == op.GROUP_NON_UNIFORM_BALLOT_FIND_MSB:
        return scope.bitcast(scope.emit("ballotLast", U32, [_below(scope, value, _size(scope))]), result)
    if opcode == op.GROUP_NON_UNIFORM_ROTATE_KHR:
        lane = _lane(scope)
        size = scope.bitcast(arguments[2], U32) if len(arguments) > 2 else _size(scope)
        turned = scope.binary("mod", scope.binary("add", lane, scope.bitcast(arguments[1], U32)), size)
        start = scope.binary("sub", lane, scope.binary("mod", lane, size))
        return _exchange(scope, _PLAIN, "subgroupShuffle", [value, scope.binary("add", start, turned)])
    if opcode in (op.GROUP_NON_UNIFORM_QUAD_ALL_KHR, op.GROUP_NON_UNIFORM_QUAD_ANY_KHR):
        for swap in _SWAPS[:2]:
            other = _exchange(scope, _PLAIN, swap, [value])
            value = scope.binary("and" if opcode == op.GROUP_NON_UNIFORM_QUAD_ALL_KHR else "or", value, other)
        return value
    raise Unsupported(instruction.info.name, "", "WGSL has nothing like it")


def _lane(scope: Scope) -> Node:
    return scope.declarations.builtin(BuiltIn.SUBGROUP_LOCAL_INVOCATION_ID, U32, "subgroup_lane")


def _size(scope: Scope) -> Node:
    return scope.declarations.builtin(BuiltIn.SUBGROUP_SIZE, U32, "subgroup_size")


def _below(scope: Scope, ballot: Node, limit: Node) -> Node:
    return scope.binary("and", ballot, scope.emit("lanesBelow", ballot.type, [limit]))


def _exchange_or_apply(scope: Scope, row: Row, result: Type, arguments: list[Node]) -> Node:
    if row.name == "subgroupElect" and scope.job.options.dialect == "naga":  # Which lacks the function.
        lane = _lane(scope)
        return scope.compare("eq", lane, scope.emit("subgroupMin", U32, [lane]))
    if row.name == "quadBroadcast" and arguments[1].op != "constant":  # WGSL wants a constant here.
        first = scope.binary("and", _lane(scope), scope.uint(~3))
        source = scope.binary("or", first, scope.bitcast(arguments[1], U32))
        return _exchange(scope, row, "subgroupShuffle", [arguments[0], source])
    if row.name.startswith(("subgroupShuffle", "subgroupBroadcast", "quad")):
        return _exchange(scope, row, row.name, arguments)
    return scope.apply(row, row.name, result, arguments)


def _exchange(scope: Scope, row: Row, name: str, arguments: list[Node]) -> Node:
    """An operation whose result is of its operand's type, which in WGSL must be a number."""
    value = arguments[0]
    if value.type.scalar is not BOOL:
        return scope.apply(row, name, value.type, arguments)
    words = scope.apply(row, name, like(value.type, U32), [scope.convert(value, U32), *arguments[1:]])
    return scope.convert(words, BOOL)


def _reduce(scope: Scope, row: Row, operands: list[int]) -> Node:
    mode, value = operands[GroupNonUniformIAdd.OPERATION], scope.value(operands[GroupNonUniformIAdd.VALUE])
    if mode == GroupOperation.REDUCE or (mode <= GroupOperation.EXCLUSIVE_SCAN and row.name in ("Add", "Mul")):
        return _exchange(scope, row, _PREFIXES[mode] + row.name, [value])
    raise Unsupported(
        "clustered subgroup operations, and scans other than sums and products", "", "build them from shuffles"
    )

"""Build one of SPIR-V's atomic operations from WGSL's."""

from __future__ import annotations

from typing import Final

from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Node
from spirvane.wgsl.types import BOOL, F32, I32, U32, Member, Type

_DIRECT: Final = {
    "load": "atomicLoad", "store": "atomicStore", "exchange": "atomicExchange", "add": "atomicAdd", "sub": "atomicSub",
    "and": "atomicAnd", "or": "atomicOr", "xor": "atomicXor",
}  # fmt: skip
_SCALARS: Final = {"s": I32, "u": U32, "f": F32}  # By the first letter of the other operations.


def build_atomic(builder: Builder, node: Node, cell: Node) -> Node:
    """`cell` points to an atomic of either sign, whatever the node's type."""
    word = cell.type.element.element
    values = [builder.bitcast(value, word) for value in node.arguments[1:]]
    if node.text == "store":
        return builder.statement("atomicStore", [cell, *values])
    if node.text in _DIRECT:
        old = builder.emit(_DIRECT[node.text], word, [cell, *values])
    elif node.text != "compare" and _SCALARS[node.text[0]] is word:
        old = builder.emit("atomicMin" if node.text.endswith("min") else "atomicMax", word, [cell, *values])
    else:
        old = _retry(builder, node, cell, word, values)
    return builder.bitcast(old, node.type)


def _retry(builder: Builder, node: Node, cell: Node, word: Type, values: list[Node]) -> Node:
    """WGSL's compare-exchange may fail for no reason. In a loop it is a sure one, or any other update."""
    outer, is_compare = builder.region, node.text == "compare"
    old = builder.variable(word, "old")
    if not is_compare:
        builder.store(old, builder.emit("atomicLoad", word, [cell]))
    builder.region = builder.nest("loop", [])[0]
    if is_compare:
        wanted, expected = values
    else:
        expected, scalar = builder.load(old), _SCALARS[node.text[0]]
        updated = builder.binary(
            node.text[1:], builder.bitcast(expected, scalar), builder.bitcast(node.arguments[1], scalar)
        )
        wanted = builder.bitcast(updated, word)
    outcome_type = builder.program.types.struct("", [Member("old_value", word, {}), Member("exchanged", BOOL, {})])
    outcome = builder.emit("atomicCompareExchangeWeak", outcome_type, [cell, expected, wanted])
    outcome.name = "outcome"
    builder.store(old, builder.part(outcome, 0))
    is_done = builder.part(outcome, 1)
    if is_compare:
        is_done = builder.binary("or", is_done, builder.compare("ne", builder.load(old), expected))
    if "discard" in builder.program.ops:  # After which no exchange need ever succeed.
        is_done = builder.binary("or", is_done, builder.emit("isHelper", BOOL, []))
    builder.region = builder.nest("if", [is_done])[0]
    builder.statement("break", [])
    builder.region = outer
    return builder.load(old)

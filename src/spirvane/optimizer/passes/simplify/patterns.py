"""The language of the rules in rules.py.

    (IAdd (IAdd x #a) #b)

An operation is named as in SPIR-V or GLSL.std.450. A lower-case word is any value, and with # any
constant. A number, `true` or `false` is a constant with that value in every lane. So is `width`, that of the result.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import op
from spirvane.grammar.extended import Glsl
from spirvane.ir.types import Type
from spirvane.semantics.expressions import GLSL, operation_named, parse_expression
from spirvane.semantics.values import float_bits

# A node's key is that of an operation, or one of these.
ANY_VALUE: Final = -2
ANY_CONSTANT: Final = -3
LITERAL: Final = -4

VARIABLES: Final = "xyzwabcd"
WIDTH: Final = "width"

# The first two operands of these may be exchanged.
COMMUTATIVE: Final = frozenset(
    (
        op.I_ADD, op.I_MUL, op.F_ADD, op.F_MUL, op.BITWISE_AND, op.BITWISE_OR, op.BITWISE_XOR, op.LOGICAL_AND,
        op.LOGICAL_OR, op.LOGICAL_EQUAL, op.LOGICAL_NOT_EQUAL, op.I_EQUAL, op.I_NOT_EQUAL, op.F_ORD_EQUAL,
        op.F_ORD_NOT_EQUAL, op.F_UNORD_EQUAL, op.F_UNORD_NOT_EQUAL, op.DOT, GLSL + Glsl.U_MIN, GLSL + Glsl.U_MAX,
        GLSL + Glsl.S_MIN, GLSL + Glsl.S_MAX, GLSL + Glsl.FMA,
    )
)  # fmt: skip
_WORDS: Final = {"false": "0", "true": "1"}


@final
class Node:
    def __init__(self, key: int, word: str, operands: list[Node]) -> None:
        self.key = key
        self.word = word
        self.operands = operands
        self.slot = VARIABLES.index(word[-1]) if key in (ANY_VALUE, ANY_CONSTANT) else 0
        self.is_constant: bool = key != ANY_VALUE and all(operand.is_constant for operand in operands)
        # How many instructions it stands for.
        self.cost: int = 0 if self.is_constant or key < 0 else 1 + sum([operand.cost for operand in operands])
        self._number = float(_WORDS.get(word, word)) if key == LITERAL and word != WIDTH else 0.0
        self._single = float_bits(self._number, 32)
        self.is_boolean = word in _WORDS

    def bits(self, scalar: Type) -> int:
        """Of a literal, as a scalar of the given type."""
        if scalar.is_float:
            return self._single if scalar.width == 32 else float_bits(self._number, scalar.width)
        return int(self._number) & ((1 << max(scalar.width, 1)) - 1)

    def variants(self) -> list[Node]:
        """The same with the operands of commutative operations in every order."""
        orders: list[list[Node]] = [[]]
        for operand in self.operands:
            orders = [[*earlier, variant] for earlier in orders for variant in operand.variants()]
        if self.key in COMMUTATIVE:
            orders += [[order[1], order[0], *order[2:]] for order in orders]
        return [Node(self.key, self.word, order) for order in orders] if self.operands else [self]


def parse(text: str) -> Node:
    return parse_expression(text, _node)


def _node(word: str, operands: list[Node]) -> Node:
    if operands:
        return Node(operation_named(word), word, operands)
    return Node(ANY_CONSTANT if word.startswith("#") else ANY_VALUE if word in VARIABLES else LITERAL, word, operands)


@final
class Rule:
    """`when` is an expression of the pattern's constants, which must be true in every lane."""

    def __init__(self, pattern: str, result: str, assumes: int = 0, when: str = "") -> None:
        self.pattern = pattern
        self.result = result
        self.assumes = assumes  # The liberties of floats.py that every float instruction matched must allow.
        self.when = when

    def __repr__(self) -> str:
        return f"{self.pattern} => {self.result}"

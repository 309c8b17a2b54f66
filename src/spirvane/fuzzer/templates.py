"""Kinds of transformation that are rows of expressions, such as "(BitwiseXor (BitwiseXor a y) y)".

An expression works lane by lane on scalars and vectors of any width. Its leaves are:

    a b c       the operands, cast to one type
    y p         any defined value of that type, and any defined bool for each lane
    3 -1 1.0    constants of that type; for other operands, of 32 bits
    top half    the width less one, and half the width;  sign: the highest bit alone
    #8          a scalar 32-bit constant, whatever the lanes

Operations have SPIR-V's names without "Op", or those of GLSL.std.450. Low and High take the two
results of an extended operation apart.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.fuzzer.chooser import Chooser, require
from spirvane.fuzzer.code import Code
from spirvane.fuzzer.kinds import Kind
from spirvane.grammar import op
from spirvane.grammar.lookup import opcode_info
from spirvane.grammar.operands import ExtInst
from spirvane.ir.types import Type
from spirvane.semantics.expressions import GLSL, operation_named, parse_expression
from spirvane.semantics.values import float_bits

# More flags for a kind.
UNSIGNED: Final = 256  # Its rows work on the operands cast to unsigned.
ONLY_32: Final = 512  # They hold for 32 bits alone, or use instructions that Vulkan allows only for those.

_LOW: Final = -1
_HIGH: Final = -2
_LEAF: Final = -3
_HALVES: Final = {"Low": _LOW, "High": _HIGH}
_EXTENDED: Final = (op.I_ADD_CARRY, op.I_SUB_BORROW, op.U_MUL_EXTENDED, op.S_MUL_EXTENDED)


@final
class _Node:
    def __init__(self, word: str, children: list[_Node]) -> None:
        self.children = children
        self.text: str = f"({word} {' '.join([child.text for child in children])})" if children else word
        self.operation = (_HALVES.get(word) or operation_named(word)) if children else _LEAF


def _parse(text: str) -> _Node:
    return parse_expression(text, _Node)


@final
class _Expansion:
    """Writes one expression out. Equal parts of it are computed once."""

    def __init__(self, chooser: Chooser, code: Code, model: Type, operands: list[int], flags: int) -> None:
        self._chooser = chooser
        self._code = code
        self._module = chooser.module
        self._lanes = model.lanes
        self._type = self._shaped(self._module.types.integer(model.width, False)) if flags & UNSIGNED else model
        self._known: dict[str, int] = {}
        for index, operand in enumerate(operands):
            is_integer = model.scalar.is_int and self._module.type_of(operand).scalar.is_int
            self._known["abc"[index]] = code.cast(operand, self._type) if is_integer else operand

    def value(self, node: _Node) -> int:
        found = self._known.get(node.text)
        if found is None:
            found = self._leaf(node.text) if node.operation == _LEAF else self._compute(node)
            self._known[node.text] = found
        return found

    def _shaped(self, scalar: Type) -> Type:
        return self._module.types.vector(scalar, self._lanes)

    def _integers(self) -> Type:
        return self._type if self._type.scalar.is_int else self._shaped(self._module.types.integer(32, False))

    def _floats(self) -> Type:
        return self._type if self._type.scalar.is_float else self._shaped(self._module.types.floating(32))

    def _leaf(self, text: str) -> int:
        constants = self._module.constants
        if text == "y":
            return self._chooser.filler("other", self._code.anchor, self._type)
        if text in ("p", "true", "false"):
            bools = self._shaped(self._module.types.boolean())
            if text == "p":
                return self._chooser.filler("condition", self._code.anchor, bools)
            return constants.splat(bools, int(text == "true"))
        if text.startswith("#"):
            return constants.uint(int(text[1:]))
        if "." in text:
            return constants.splat(self._floats(), float_bits(float(text), self._floats().width))
        width = self._integers().width
        named = {"top": width - 1, "half": width // 2, "sign": 1 << (width - 1)}
        return constants.splat(self._integers(), named[text] if text in named else int(text, 0))

    def _compute(self, node: _Node) -> int:
        code, operation = self._code, node.operation
        operands = [self.value(child) for child in node.children]
        first = self._module.type_of(operands[0])
        if operation in (_LOW, _HIGH):
            return code.part(operands[0], int(operation == _HIGH))
        if operation >= GLSL:
            return code.glsl(operation - GLSL, first, operands)
        if operation == op.SELECT:
            return code.select(operands[0], operands[1], operands[2])
        if operation in _EXTENDED:
            return code.value(operation, self._module.types.struct([first, first]), operands)
        if operation in (op.CONVERT_U_TO_F, op.CONVERT_S_TO_F):
            return code.value(operation, self._floats(), operands)
        if operation in (op.CONVERT_F_TO_U, op.CONVERT_F_TO_S):
            return code.value(operation, self._integers(), operands)
        if opcode_info(operation).category == "Relational_and_Logical":
            return code.test(operation, operands)
        return code.like(operation, operands)


@final
class Identity(Kind):
    """Replaces one use of `a` with an expression that equals it. With `users`, only a use by one of those."""

    def __init__(
        self, name: str, summary: str, classes: int, flags: int, rows: list[str], users: tuple[int, ...] = ()
    ) -> None:
        super().__init__(name, summary, flags)
        self.rows = rows
        self._classes = classes
        self._users = users
        self._parsed: list[_Node] = []

    def apply(self, chooser: Chooser) -> None:
        if not self._parsed:
            self._parsed = [_parse(row) for row in self.rows]
        operand = chooser.operand(self._classes, self._users)
        require(not self.flags & ONLY_32 or operand.type.width == 32)
        node = self._parsed[chooser.number("form", len(self._parsed))]
        code = chooser.code(operand.place)
        value = _Expansion(chooser, code, operand.type, [operand.value], self.flags).value(node)
        chooser.substitute(operand, code.cast(value, operand.type))


@final
class Rewrite(Kind):
    """Computes an instruction's result in another way. Each row is "Operation: expression"."""

    def __init__(self, name: str, summary: str, classes: int, flags: int, rows: list[str]) -> None:
        super().__init__(name, summary, flags)
        self.rows = rows
        self._classes = classes
        self._parsed: dict[int, list[_Node]] = {}
        self._opcodes: tuple[int, ...] = ()

    def _prepare(self) -> None:
        parsed: dict[int, list[_Node]] = {}
        for row in self.rows:
            name, _, expression = row.partition(":")
            parsed.setdefault(operation_named(name), []).append(_parse(expression))
        self._parsed = parsed
        self._opcodes = tuple(dict.fromkeys([op.EXT_INST if number >= GLSL else number for number in parsed]))

    def apply(self, chooser: Chooser) -> None:
        if not self._opcodes:
            self._prepare()
        cx, module = chooser.cx, chooser.module
        root = chooser.site("instruction", self._opcodes)
        is_glsl = module.extended_set(root).is_glsl
        forms = self._parsed.get(GLSL + root.operands[ExtInst.INSTRUCTION] if is_glsl else root.opcode, [])
        require(len(forms) > 0 and cx.sort_of(root.result_id) != 0)
        operands = root.operands[ExtInst.OPERANDS :] if is_glsl else root.operands.copy()
        model = module.type_of(operands[int(root.opcode == op.SELECT)])
        result = module.types.get(root.type_id)
        require(cx.classes.of(model) & self._classes != 0 and (not self.flags & ONLY_32 or model.width == 32))
        for value in [*operands, root.result_id]:
            part = module.type_of(value)
            require(cx.sort_of(value) != 0 and part.lanes == model.lanes and part.width in (0, model.width))
        node = forms[chooser.number("form", len(forms))]
        code = chooser.code(root)
        code.redefine(code.cast(_Expansion(chooser, code, model, operands, self.flags).value(node), result))

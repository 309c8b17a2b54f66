"""Spell types, constants and expressions. It recurses only as deep as `inlining` lets an expression be."""

from __future__ import annotations

from typing import Final

from spirvane.wgsl.ir import Function, Node
from spirvane.wgsl.literals import spell_literal
from spirvane.wgsl.operations import BINARY, COMPARISONS
from spirvane.wgsl.printer.names import Names, spell_numeric
from spirvane.wgsl.types import ARRAY, BOOL, F16, MATRIX, POINTER, STRUCT, TEXTURE, VECTOR, Type

# How tightly an expression binds. WGSL gives no order to bitwise operators, so they are LOOSE like && and ||.
LOOSE: Final = 0
_COMPARISON: Final = 1
_SUM: Final = 2
_PRODUCT: Final = 3
_UNARY: Final = 4
_PRIMARY: Final = 5
_BINDING: Final = (
    dict.fromkeys(BINARY, LOOSE)
    | dict.fromkeys(COMPARISONS, _COMPARISON)
    | {"add": _SUM, "sub": _SUM, "mul": _PRODUCT, "div": _PRODUCT, "mod": _PRODUCT, "neg": _UNARY, "not": _UNARY}
)
# Of these, the first argument alone decides the result's type.
_TYPED_BY_FIRST: Final = frozenset(
    ("ldexp", "extractBits", "insertBits", "quadBroadcast", "subgroupShuffle", "subgroupShuffleXor",
     "subgroupShuffleUp", "subgroupShuffleDown")
)  # fmt: skip
_LANES: Final = (".x", ".y", ".z", ".w")


class Expressions:
    def __init__(self) -> None:
        self.names = Names(True)
        self.declared: dict[Node, str] = {}
        self.functions: dict[Function, str] = {}
        self.structs: list[Type] = []  # Those that were spelled, and so need a declaration.
        self.needs_f16 = False
        self._types: dict[Type, str] = {}
        self._members: dict[Type, list[str]] = {}
        self._literals: dict[Node, str] = {}

    # Types

    def type(self, of_type: Type) -> str:
        text = self._types.get(of_type)
        if text is None:
            text = self._types[of_type] = self._spell_type(of_type)
        return text

    def _spell_type(self, of_type: Type) -> str:
        kind, element = of_type.kind, of_type.element
        if kind <= MATRIX:
            self.needs_f16 = self.needs_f16 or of_type.scalar is F16
            return spell_numeric(of_type)
        if kind == STRUCT:
            self.structs.append(of_type)
            return self.names.claim(of_type.name, "Struct")
        if kind == ARRAY:  # The reader limits the number of dimensions.
            return f"array<{self.type(element)}, {of_type.count}>" if of_type.count else f"array<{self.type(element)}>"
        if kind == POINTER:
            return f"ptr<{of_type.space}, {self.type(element)}>"
        if kind != TEXTURE:
            return of_type.text
        name = "_".join([part for part in ("texture", of_type.flavor, of_type.dimension) if part])
        if of_type.flavor == "storage":
            return f"{name}<{of_type.format}, {of_type.access}>"
        return name if of_type.flavor.startswith("depth") else f"{name}<{element.text}>"

    def members(self, struct: Type) -> list[str]:
        found = self._members.get(struct)
        if found is None:
            names = Names(False)
            found = [names.claim(member.name, f"member_{index}") for index, member in enumerate(struct.members)]
            self._members[struct] = found
        return found

    # Values

    def value(self, node: Node) -> str:
        """A literal comes without a suffix, for a place that has a type of its own."""
        name = self.declared.get(node)
        if name is not None:
            return name
        if node.op != "constant":
            return self.expression(node)
        text = self._literals.get(node)
        if text is None:
            self.needs_f16 = self.needs_f16 or node.type is F16
            text = self._literals[node] = spell_literal(node.type, node.bits, False)
        return text

    def typed(self, node: Node) -> str:
        if node.op != "constant" or node.type is F16:
            return self.value(node)
        return spell_literal(node.type, node.bits, True)

    def operand(self, node: Node, binding: int) -> str:
        """In parentheses unless it binds at least that tightly."""
        text = self.value(node)
        return text if not node.is_inline or _binding_of(node) >= binding else f"({text})"

    def negation(self, node: Node) -> str:
        if node.is_inline and node.op == "not":
            return self.operand(node.arguments[0], _UNARY)
        if node.op == "constant":
            return "false" if node.bits else "true"
        if _has_opposite(node):
            return self._binary(node, COMPARISONS[node.op])
        return f"!{self.operand(node, _UNARY)}"

    def reference(self, pointer: Node) -> str:
        if pointer.op != "access":
            return "*" + self.declared[pointer] if pointer.op == "param" else self.declared[pointer]
        steps = []
        while pointer.op == "access":
            base = pointer.arguments[0]
            steps.append(self._step(base.type.element, pointer.arguments[1]))
            pointer = base
        name = self.declared[pointer]
        steps.append(f"(*{name})" if pointer.op == "param" else name)
        steps.reverse()
        return "".join(steps)

    def _step(self, whole: Type, index: Node) -> str:
        if whole.kind == STRUCT:
            return "." + self.members(whole)[index.bits]
        if index.op != "constant":
            return f"[{self.value(index)}]"
        return _LANES[index.bits] if whole.kind == VECTOR else f"[{index.bits}]"

    def expression(self, node: Node) -> str:
        """What computes the node, even if it has a name."""
        op, arguments = node.op, node.arguments
        if op == "load":
            return self.reference(arguments[0])
        if op in BINARY:
            return self._binary(node, op)
        if op == "extract":
            return self.operand(arguments[0], _PRIMARY) + self._step(arguments[0].type, arguments[1])
        if op == "swizzle":
            return f"{self.operand(arguments[0], _PRIMARY)}.{node.text}"
        if op == "construct" or op == "composite" or op == "zero":
            return f"{self.type(node.type)}({', '.join(self.parts(node))})"
        if op == "let" or op == "override":
            return self.value(arguments[0])
        if op == "convert":
            return f"{self.type(node.type)}({self.typed(arguments[0])})"
        if op == "bitcast":
            # Between the signs a conversion keeps the bits too, and reads better.
            is_integer = node.type.is_integer and arguments[0].type.is_integer
            function = self.type(node.type) if is_integer else f"bitcast<{self.type(node.type)}>"
            return f"{function}({self.typed(arguments[0])})"
        if op == "not" and node.type.scalar is BOOL:
            is_comparison = _has_opposite(arguments[0])
            return f"({self.negation(arguments[0])})" if is_comparison else self.negation(arguments[0])
        if op == "not" or op == "neg":
            text = self.typed(arguments[0]) if arguments[0].op == "constant" else self.operand(arguments[0], _PRIMARY)
            return ("~" if op == "not" else "-") + (f"({text})" if text.startswith("-") else text)
        if node.callee is not None:
            return f"{self.functions[node.callee]}({', '.join(self._arguments(arguments, False))})"
        if op == "select" and node.type.is_integer and _chooses_one(arguments):
            return f"{self.type(node.type)}({self.value(arguments[2])})"
        function, _, member = op.partition(".")
        deciding = arguments[:2] if op == "select" else arguments[:1] if op in _TYPED_BY_FIRST else arguments
        listed = self._arguments(arguments, all(argument.op == "constant" for argument in deciding))
        return f"{function}({', '.join(listed)}){f'.{member}' if member else ''}"

    def parts(self, node: Node) -> list[str]:
        """The arguments of a constructor."""
        parts = node.arguments
        if node.type.kind == VECTOR and parts and parts[0].type.lanes == 1:
            first = parts[0]
            if all(part is first for part in parts):
                return [self.value(first)]
        return self._arguments(parts, False)

    def _arguments(self, arguments: list[Node], have_suffixes: bool) -> list[str]:
        listed = []
        for argument in arguments:
            if argument.type.kind == POINTER:
                listed.append(self.declared[argument] if argument.op == "param" else f"&{self.reference(argument)}")
            else:
                text = self.typed(argument) if have_suffixes else self.value(argument)
                # `a < b, c > d` would be read as a template list.
                is_open = argument.is_inline and argument.type.scalar is BOOL and " < " in text
                listed.append(f"({text})" if is_open and len(listed) + 1 < len(arguments) else text)
        return listed

    def _binary(self, node: Node, op: str) -> str:
        left, right = node.arguments[0], node.arguments[1]
        symbol, binding = BINARY[op], _BINDING[op]
        if node.type.kind == VECTOR and left.type is right.type:
            scalar = without_splat(node, right)
            left, right = without_splat(node, left) if scalar is right else left, scalar
        if node.type is BOOL and binding == LOOSE:
            symbol, left_binding, right_binding = symbol * 2, _COMPARISON, _COMPARISON
        elif binding == LOOSE:
            left_binding = right_binding = _UNARY
        else:
            left_binding, right_binding = max(binding, _SUM), binding + 1
        is_shift = op == "shl" or op == "shr"
        if left.op == "constant" and (is_shift or right.op == "constant"):
            first = self.typed(left)
        else:
            first = self.operand(left, LOOSE if binding == LOOSE and left.op == op and not is_shift else left_binding)
        return f"{first} {symbol} {self.operand(right, right_binding)}"


def without_splat(operation: Node, operand: Node) -> Node:
    """Arithmetic on floats takes a scalar beside a vector, as in `color / 2.0`."""
    if operand.op != "composite" and not (operand.op == "construct" and operand.is_inline):
        return operand
    first = operand.arguments[0]
    is_splat = (
        operation.type.kind == VECTOR
        and first.type is operation.type.element
        and all(part is first for part in operand.arguments)
    )
    return first if is_splat and first.type.is_float and operation.arguments[0].type is operand.type else operand


def _binding_of(node: Node) -> int:
    is_dereference = node.op == "load" and node.arguments[0].op == "param"
    return _UNARY if is_dereference else _BINDING.get(node.op, _PRIMARY)


def _chooses_one(arguments: list[Node]) -> bool:
    """Whether a `select` is the conversion of a bool to an integer."""
    if_false, if_true = arguments[0], arguments[1]
    return if_false.op == "constant" and if_true.op == "constant" and if_false.bits == 0 and if_true.bits == 1


def _has_opposite(node: Node) -> bool:
    """With NaN, `!(a < b)` is not `a >= b`."""
    if not node.is_inline or node.op not in COMPARISONS:
        return False
    return node.op == "eq" or node.op == "ne" or not node.arguments[0].type.is_float

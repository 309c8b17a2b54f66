"""What Python's operators and conversions become. Operands are ids, and already have the type that is named."""

from __future__ import annotations

from spirvane.authoring.types import SCALAR_KINDS, Type
from spirvane.edit.preamble import require_import
from spirvane.errors import UsageError
from spirvane.grammar import op
from spirvane.grammar.lookup import CORE, find_extended_set
from spirvane.validator.faults import either

GLSL = find_extended_set("GLSL.std.450")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_KIND_NOUNS = ("floats", "signed integers", "unsigned integers", "bools")

# A choice names an instruction for each of SCALAR_KINDS in turn, or has a dash.
_OPERATORS = {
    "+": "OpFAdd OpIAdd OpIAdd",
    "-": "OpFSub OpISub OpISub",
    "*": "OpFMul OpIMul OpIMul",
    "/": "OpFDiv",
    "//": "OpFDiv OpSDiv OpUDiv",
    "%": "OpFMod OpSDiv OpUMod",
    "**": "Pow",
    "&": "- OpBitwiseAnd OpBitwiseAnd OpLogicalAnd",
    "|": "- OpBitwiseOr OpBitwiseOr OpLogicalOr",
    "^": "- OpBitwiseXor OpBitwiseXor OpLogicalNotEqual",
    "<<": "- OpShiftLeftLogical OpShiftLeftLogical",
    ">>": "- OpShiftRightArithmetic OpShiftRightLogical",
    "==": "OpFOrdEqual OpIEqual OpIEqual OpLogicalEqual",
    "!=": "OpFUnordNotEqual OpINotEqual OpINotEqual OpLogicalNotEqual",
    "<": "OpFOrdLessThan OpSLessThan OpULessThan",
    "<=": "OpFOrdLessThanEqual OpSLessThanEqual OpULessThanEqual",
    ">": "OpFOrdGreaterThan OpSGreaterThan OpUGreaterThan",
    ">=": "OpFOrdGreaterThanEqual OpSGreaterThanEqual OpUGreaterThanEqual",
    "unary -": "OpFNegate OpSNegate OpSNegate",
    "~": "- OpNot OpNot OpLogicalNot",
    "abs": "FAbs SAbs OpCopyObject",
}
_PRODUCTS = {
    ("matrix", "matrix"): op.MATRIX_TIMES_MATRIX,
    ("matrix", "vector"): op.MATRIX_TIMES_VECTOR,
    ("vector", "matrix"): op.VECTOR_TIMES_MATRIX,
    ("vector", "vector"): op.DOT,
}


def choose(choice: str, operand: Type, role: str) -> str:
    names = {kind: name for kind, name in zip(SCALAR_KINDS, choice.split(), strict=False) if name != "-"}
    if operand.scalar.kind not in names:
        nouns = either([noun for kind, noun in zip(SCALAR_KINDS, _KIND_NOUNS, strict=True) if kind in names])
        advice = "; use //, or convert to a float" if role == "/" and operand.is_integral else ""
        raise UsageError(f"{role} takes {nouns}, found {operand}{advice}")
    return names[operand.scalar.kind]


def apply(name: str, result: Type, operands: list[int]) -> int:
    """A core instruction, or one of GLSL.std.450."""
    code = result.types.code
    if name.startswith("Op"):
        return code.add(CORE.numbers()[name], result.id, operands)
    imported = require_import(code.module, GLSL.name)
    return code.add(op.EXT_INST, result.id, [imported, GLSL.numbers()[name], *operands])


def operate(symbol: str, shared: Type, *operands: int) -> int:
    name = choose(_OPERATORS[symbol], shared, symbol)
    if shared.kind == "matrix":
        if symbol not in ("+", "-", "unary -"):
            raise UsageError(f"{symbol} does not take matrices{'; their product is @' * (symbol == '*')}")
        columns = zip(*[parts_of(shared, each) for each in operands], strict=True)
        return compose(shared, [operate(symbol, shared.child(0), *column) for column in columns])
    result = apply(name, shared.of(shared.types.bool) if symbol in COMPARISONS else shared, list(operands))
    if name == "OpSDiv":
        return _floored(symbol, shared, result, *operands)
    return apply("Floor", shared, [result]) if (symbol, name) == ("//", "OpFDiv") else result


def _floored(symbol: str, shared: Type, quotient: int, dividend: int, divisor: int) -> int:
    """From the quotient that was rounded to zero, since Vulkan leaves OpSMod of a negative number undefined."""
    zero, truths = shared.types.constant(0, shared), shared.of(shared.types.bool)
    rest = operate("-", shared, dividend, operate("*", shared, quotient, divisor))
    signs_differ = operate("<", shared, operate("^", shared, rest, divisor), zero)
    is_off = operate("&", truths, operate("!=", shared, rest, zero), signs_differ)
    if symbol == "%":
        return apply("OpSelect", shared, [is_off, operate("+", shared, rest, divisor), rest])
    return operate("-", shared, quotient, convert(is_off, truths, shared))


def power(shared: Type, base: int, exponent: int) -> int:
    """By squaring, which unlike Pow is defined for a negative base."""
    choose(_OPERATORS["*" if exponent >= 0 else "/"], shared, "**" if exponent >= 0 else "a negative power")
    if not shared.lanes:
        raise UsageError("** does not take matrices")
    one = shared.types.constant(1, shared)
    result = base if exponent else one
    for bit in f"{abs(exponent):b}"[1:]:
        result = operate("*", shared, result, result)
        result = operate("*", shared, result, base) if bit == "1" else result
    return result if exponent >= 0 else operate("/", shared, one, result)


def product(left: Type, right: Type, operands: list[int]) -> tuple[Type, int]:
    types, opcode = left.types, _PRODUCTS.get((left.kind, right.kind))
    rows = right.child(0) if right.kind == "matrix" else right
    if opcode is None or left.scalar is not right.scalar or left.count != rows.count:
        raise UsageError(f"there is no product {left} @ {right}")
    result = left.child(0)
    if right.kind == "matrix":
        result = types.matrix(result, right.count) if result.kind == "vector" else types.vector(result, right.count)
    return result, types.code.add(opcode, result.id, operands)


def convert(value: int, source: Type, target: Type) -> int:
    """Between scalars or vectors of one length. A float is cut towards zero, and an integer wraps."""
    types, kinds = source.types, (source.scalar.kind, target.scalar.kind)
    if source is target:
        return value
    if kinds[0] == "bool":
        return apply("OpSelect", target, [value, types.constant(1, target), types.constant(0, target)])
    if kinds[1] == "bool":
        return operate("!=", source, value, types.constant(0, source))
    if kinds[0] == "float":
        return apply(choose("OpFConvert OpConvertFToS OpConvertFToU", target, ""), target, [value])
    if kinds[1] == "float":
        return apply(choose("- OpConvertSToF OpConvertUToF", source, ""), target, [value])
    resized = source.of(types.number(kinds[0], target.width))
    if resized is not source:
        value = apply(choose("- OpSConvert OpUConvert", source, ""), resized, [value])
    return value if resized is target else apply("OpBitcast", target, [value])


def compose(whole: Type, parts: list[int]) -> int:
    """A constant, if its parts are."""
    code = whole.types.code
    if len(parts) == whole.count < 1 << 15 and all(map(code.module.constants.is_fixed, parts)):
        return code.module.constants.composite(code.module.types.get(whole.id), parts)
    return code.add(op.COMPOSITE_CONSTRUCT, whole.id, parts)


def parts_of(whole: Type, value: int) -> list[int]:
    return [apply("OpCompositeExtract", whole.child(index), [value, index]) for index in range(whole.count)]


def with_layout(value: int, whole: Type, type_id: int) -> int:
    """The same value in another declaration of its type."""
    code = whole.types.code
    if code.module.type_of(value).id == type_id:
        return value
    if not whole.count:
        raise UsageError(f"{whole} can only be read and written by its elements")
    wanted = code.module.types.get(type_id)
    parts = [
        with_layout(code.writer.part(value, index), whole.child(index), wanted.child(index).id)
        for index in range(whole.count)
    ]
    return code.add(op.COMPOSITE_CONSTRUCT, type_id, parts)

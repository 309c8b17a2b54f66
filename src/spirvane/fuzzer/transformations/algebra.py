"""Identities that hide a value, and other ways to compute an operation. See templates.py for the notation.

Integer rows hold for every bit pattern. Float rows hold for zeros of either sign, infinities and NaNs.
"""

from __future__ import annotations

from typing import Final

from spirvane.fuzzer.kinds import ROUNDS, SHADER, Kind
from spirvane.fuzzer.templates import ONLY_32, UNSIGNED, Identity, Rewrite
from spirvane.fuzzer.type_classes import BOOLS, FLOATS, INTS
from spirvane.grammar import op

_ORDERS: Final = (("LessThan", "GreaterThan"), ("LessThanEqual", "GreaterThanEqual"))
_OPPOSITES: Final = (("LessThan", "GreaterThanEqual"), ("GreaterThan", "LessThanEqual"))
_NUMBERS: Final = INTS | FLOATS


def _both_ways(pairs: list[tuple[str, str]], shape: str) -> list[str]:
    return [f"{one}: {shape.format(other)}" for left, right in pairs for one, other in ((left, right), (right, left))]


def _families(prefixes: list[tuple[str, str]], pairs: tuple[tuple[str, str], ...]) -> list[tuple[str, str]]:
    return [(one + left, other + right) for one, other in prefixes for left, right in pairs]


# fmt: off
IDENTITIES: Final[list[Kind]] = [
    Identity("synonym-by-neutral-element", "Add zero to a value, multiply it by one, and the like", INTS, 0, [
        "(IAdd a 0)", "(IAdd 0 a)", "(ISub a 0)", "(IMul a 1)", "(IMul 1 a)", "(SDiv a 1)", "(BitwiseOr a 0)",
        "(BitwiseXor 0 a)", "(BitwiseAnd a -1)", "(ShiftLeftLogical a 0)", "(ShiftRightArithmetic a 0)",
    ]),
    Identity("synonym-by-cancellation", "Add another value and take it away again", INTS, 0, [
        "(ISub (IAdd a y) y)", "(IAdd (ISub a y) y)", "(ISub y (ISub y a))", "(IAdd a (ISub y y))",
        "(ISub (IMul a (IAdd y 1)) (IMul a y))", "(IAdd (IAdd y a) (SNegate y))",
    ]),
    Identity("synonym-by-xor", "Flip a value's bits twice with the same mask", INTS, 0, [
        "(BitwiseXor (BitwiseXor a y) y)", "(BitwiseXor y (BitwiseXor y a))",
        "(BitwiseXor (BitwiseXor a (Not y)) (BitwiseXor y -1))",
        "(BitwiseXor (BitwiseXor a (ShiftRightLogical a half)) (ShiftRightLogical a half))",
    ]),
    Identity("synonym-by-negation", "Negate or complement an integer twice", INTS, 0, [
        "(SNegate (SNegate a))", "(Not (Not a))", "(Not (ISub (SNegate a) 1))", "(ISub (SNegate (Not a)) 1)",
        "(IMul (ISub 0 a) -1)",
    ]),
    Identity("synonym-by-masks", "Split a value with a mask and join the two parts", INTS, 0, [
        "(BitwiseOr (BitwiseAnd a y) (BitwiseAnd a (Not y)))", "(IAdd (BitwiseAnd a y) (BitwiseAnd a (Not y)))",
        "(BitwiseOr (ShiftLeftLogical (ShiftRightLogical a 3) 3) (BitwiseAnd a 7))",
        "(BitwiseXor (BitwiseAnd a sign) (ShiftRightLogical (ShiftLeftLogical a 1) 1))",
    ]),
    Identity("synonym-by-absorption", "Use the absorption laws of and and or", INTS, 0, [
        "(BitwiseOr a (BitwiseAnd a y))", "(BitwiseAnd (BitwiseOr y a) a)", "(BitwiseAnd a a)",
        "(BitwiseAnd (BitwiseOr a y) (BitwiseOr a (Not y)))", "(ISub (IAdd (BitwiseOr a y) (BitwiseAnd a y)) y)",
    ]),
    Identity("synonym-by-rotation", "Rotate a value's bits and rotate them back", INTS, 0, [
        "(BitwiseOr (ShiftRightLogical {0} {1}) (ShiftLeftLogical {0} {2}))".format(
            f"(BitwiseOr (ShiftLeftLogical a {left}) (ShiftRightLogical a {right}))", left, right
        ) for left, right in (("1", "top"), ("top", "1"), ("half", "half"))
    ]),
    Identity("synonym-by-sign-extension", "Rebuild a value from arithmetic shifts", INTS, 0, [
        "(IAdd (ShiftLeftLogical (ShiftRightArithmetic a 1) 1) (BitwiseAnd a 1))",
        "(ISub (BitwiseXor (BitwiseXor (IAdd a {0}) {0}) {0}) {0})".format("(ShiftRightArithmetic a top)"),
        "(BitwiseOr a (ShiftLeftLogical (ShiftRightArithmetic a top) top))",
    ]),
    Identity("synonym-by-bit-reversal", "Reverse a value's bits twice", INTS, ONLY_32 | SHADER, [
        "(BitReverse (BitReverse a))", "(Not (BitReverse (Not (BitReverse a))))",
        "(BitwiseXor (BitReverse (BitwiseXor (BitReverse a) (BitReverse y))) y)",
    ]),
    Identity("synonym-by-bit-fields", "Take a bit field out of a value and put it back", INTS, ONLY_32 | SHADER, [
        "(BitFieldInsert a (BitFieldUExtract a #8 #8) #8 #8)", "(BitFieldInsert a (BitFieldSExtract a #27 #5) #27 #5)",
        "(BitFieldUExtract a #0 #32)", "(BitFieldInsert y a #0 #32)", "(BitFieldInsert a y #7 #0)",
        "(BitFieldInsert (BitFieldInsert a y #0 #13) a #0 #13)",
    ]),
    Identity("synonym-by-modular-inverse", "Multiply by an odd number and by its inverse", INTS, 0, [
        f"(IMul (IMul a {odd}) {pow(odd, -1, 1 << 64)})" for odd in (3, 5, 7, 255, 0x10001, 0x9E3779B9)
    ]),
    Identity("synonym-by-division", "Rebuild a value from a quotient and a remainder", INTS, UNSIGNED, [
        *[f"(IAdd (IMul (UDiv a {by}) {by}) (UMod a {by}))" for by in ("2", "7", "10", "sign", "(BitwiseOr y 1)")],
        "(UDiv a 1)",
    ]),
    Identity("synonym-by-min-max", "Clamp a value to a range that holds it", INTS, SHADER, [
        "(UMin a (UMax a y))", "(SMax (SMin y a) a)", "(UClamp a 0 -1)", "(SClamp y a a)", "(UMax 0 a)",
        "(ISub (IAdd (SMin a y) (SMax a y)) y)",
    ]),
    Identity("synonym-by-carry", "Pass a value through extended arithmetic", INTS, UNSIGNED | ONLY_32, [
        "(ISub (Low (IAddCarry a y)) y)", "(IAdd (Low (ISubBorrow a y)) y)", "(IAdd a (High (IAddCarry y 0)))",
        "(Low (UMulExtended a 1))", "(BitwiseOr (ShiftLeftLogical (High (UMulExtended a sign)) 1) (BitwiseAnd a 1))",
    ]),
    Identity("synonym-by-float", "Convert part of an integer to a float and back", INTS, UNSIGNED | ONLY_32, [
        "(BitwiseOr (BitwiseAnd a 0xFFFF0000) (ConvertFToU (ConvertUToF (BitwiseAnd a 0xFFFF))))",
        "(BitwiseOr (ShiftLeftLogical (ConvertFToS (ConvertSToF (ShiftRightArithmetic a 16))) 16)"
        " (BitwiseAnd a 0xFFFF))",
        "(IAdd (BitwiseAnd a -256) (ConvertFToU (FMul (ConvertUToF (IMul (BitwiseAnd a 255) 2)) 0.5)))",
    ]),
    Identity("synonym-by-comparison", "Choose a value by a comparison that cannot matter", INTS, 0, [
        "(Select (IEqual a y) y a)", "(Select (INotEqual a 0) a 0)", "(Select (ULessThan a 1) 0 a)",
        "(Select (SLessThan a 0) (BitwiseOr a sign) a)", "(Select (UGreaterThanEqual a -1) -1 a)",
    ]),
    Identity("synonym-by-select", "Select a value over another", _NUMBERS | BOOLS, 0, [
        "(Select true a y)", "(Select false y a)", "(Select p a a)", "(Select p (Select p a y) a)",
        "(Select (LogicalNot p) a (Select p a y))",
    ]),
    Identity("synonym-by-logic", "Hide a bool behind laws of logic", BOOLS, 0, [
        "(LogicalAnd a true)", "(LogicalOr false a)", "(LogicalNot (LogicalNot a))", "(LogicalEqual a true)",
        "(LogicalNotEqual (LogicalNotEqual a y) y)", "(LogicalOr a (LogicalAnd a y))",
        "(LogicalOr (LogicalAnd a y) (LogicalAnd a (LogicalNot y)))",
    ]),
    Identity("synonym-by-number", "Turn a bool into a number and test that", BOOLS, 0, [
        "(INotEqual (Select a 1 0) 0)", "(SLessThan (Select a -1 0) 0)", "(UGreaterThan (Select a sign 7) 8)",
        "(FOrdGreaterThan (Select a 1.0 0.0) 0.5)", "(IEqual (BitwiseAnd (Select a 2 5) 1) 0)",
    ]),
    # Only for operands of arithmetic, which may flush subnormals and quieten NaNs in any case.
    Identity("synonym-by-float-identity", "Apply an exact float identity to an operand of arithmetic", FLOATS, 0, [
        "(FMul a 1.0)", "(FMul 1.0 a)", "(FSub a 0.0)", "(FAdd a -0.0)", "(FNegate (FNegate a))",
        "(FMul (FNegate a) -1.0)",
    ], (op.F_ADD, op.F_SUB, op.F_MUL, op.F_DIV, op.DOT, op.VECTOR_TIMES_SCALAR)),
]

REWRITES: Final[list[Kind]] = [
    Rewrite("swap-operands", "Exchange the operands of a commutative operation", _NUMBERS | BOOLS, 0, [
        f"{name}: ({name} b a)" for name in (
            "IAdd", "IMul", "FAdd", "FMul", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "IEqual", "INotEqual",
            "FOrdEqual", "FUnordNotEqual", "LogicalAnd", "LogicalOr", "LogicalEqual", "LogicalNotEqual",
        )
    ]),
    Rewrite("mirror-comparison", "Write a < b as b > a", _NUMBERS, 0, _both_ways(
        _families([("U", "U"), ("S", "S"), ("FOrd", "FOrd"), ("FUnord", "FUnord")], _ORDERS), "({} b a)"
    )),
    Rewrite("negate-comparison", "Write a comparison as the negation of its opposite", _NUMBERS, 0, _both_ways([
        *_families([("U", "U"), ("S", "S"), ("FOrd", "FUnord"), ("FUnord", "FOrd")], _OPPOSITES),
        ("IEqual", "INotEqual"), ("FOrdEqual", "FUnordNotEqual"), ("FOrdNotEqual", "FUnordEqual"),
    ], "(LogicalNot ({} a b))")),
    Rewrite("flip-comparison-sign", "Compare signed integers as unsigned, or the reverse", INTS, 0, _both_ways(
        [(f"U{name}", f"S{name}") for pair in _ORDERS for name in pair], "({} (BitwiseXor a sign) (IAdd b sign))"
    )),
    Rewrite("split-comparison", "Write a comparison as two, or as a test of a difference", _NUMBERS, 0, [
        "IEqual: (IEqual (ISub a b) 0)", "IEqual: (ULessThan (BitwiseXor a b) 1)",
        "IEqual: (LogicalAnd (SLessThanEqual a b) (SGreaterThanEqual a b))",
        "INotEqual: (LogicalOr (ULessThan a b) (ULessThan b a))", "INotEqual: (INotEqual 0 (BitwiseXor a b))",
        "FOrdEqual: (LogicalAnd (FOrdLessThanEqual a b) (FOrdGreaterThanEqual a b))",
        *[f"{sign}{name}Equal: (LogicalOr ({sign}{name} a b) ({equal} a b))"
          for sign, equal in (("U", "IEqual"), ("S", "IEqual"), ("FOrd", "FOrdEqual")) for name in _ORDERS[0]],
        *[f"{sign}{name}: (LogicalAnd ({sign}{name}Equal a b) (INotEqual a b))"
          for sign in "US" for name in _ORDERS[0]],
    ]),
    Rewrite("apply-de-morgan", "Write and as or, or or as and", INTS | BOOLS, 0, [
        *_both_ways([("BitwiseAnd", "BitwiseOr")], "(Not ({} (Not a) (Not b)))"),
        *_both_ways([("LogicalAnd", "LogicalOr")], "(LogicalNot ({} (LogicalNot a) (LogicalNot b)))"),
    ]),
    Rewrite("arithmetic-as-bits", "Add, subtract or negate with bitwise operations", INTS, 0, [
        "IAdd: (IAdd (BitwiseXor a b) (ShiftLeftLogical (BitwiseAnd a b) 1))",
        "IAdd: (IAdd (BitwiseOr a b) (BitwiseAnd a b))", "IAdd: (ISub (ISub a (Not b)) 1)",
        "ISub: (Not (IAdd (Not a) b))", "ISub: (ISub (BitwiseXor a b) (ShiftLeftLogical (BitwiseAnd (Not a) b) 1))",
        "ISub: (IAdd a (IAdd (Not b) 1))", "SNegate: (IAdd (Not a) 1)", "SNegate: (Not (ISub a 1))",
    ]),
    Rewrite("bits-as-arithmetic", "Do a bitwise operation with additions", INTS, 0, [
        "BitwiseXor: (ISub (BitwiseOr a b) (BitwiseAnd a b))", "BitwiseOr: (IAdd (BitwiseAnd a (Not b)) b)",
        "BitwiseOr: (ISub (IAdd a b) (BitwiseAnd a b))", "BitwiseAnd: (ISub (IAdd a b) (BitwiseOr a b))",
        "BitwiseAnd: (ISub (BitwiseOr (Not a) b) (Not a))", "Not: (ISub -1 a)",
    ]),
    Rewrite("distribute-product", "Multiply by the parts of a factor and add", INTS, 0, [
        "IMul: (IAdd (IMul a (BitwiseAnd b 15)) (IMul a (BitwiseAnd b -16)))",
        "IMul: (ISub (IMul a (IAdd b y)) (IMul a y))", "IMul: (IMul (SNegate a) (SNegate b))",
        "IMul: (IAdd (IMul (BitwiseAnd a b) (BitwiseOr a b)) (IMul (BitwiseAnd a (Not b)) (BitwiseAnd (Not a) b)))",
    ]),
    Rewrite("shift-as-arithmetic", "Shift by multiplying or dividing", INTS, UNSIGNED, [
        "ShiftLeftLogical: (IMul a (ShiftLeftLogical 1 b))",
        "ShiftRightLogical: (UDiv a (ShiftLeftLogical 1 (BitwiseAnd b top)))",
        "ShiftRightArithmetic: (BitwiseXor (ShiftRightLogical (BitwiseXor a {0}) b) {0})".format(
            "(SNegate (ShiftRightLogical a top))"
        ),
    ]),
    Rewrite("remainder-as-division", "Find a remainder from a quotient, or the reverse", INTS, UNSIGNED, [
        "UMod: (ISub a (IMul (UDiv a b) b))", "SRem: (ISub a (IMul (SDiv a b) b))",
        "UDiv: (UDiv (ISub a (UMod a b)) b)",
    ]),
    Rewrite("logic-as-select", "Do logic with selections", BOOLS, 0, [
        "LogicalAnd: (Select a b false)", "LogicalOr: (Select a true b)", "LogicalNot: (Select a false true)",
        "LogicalEqual: (Select a b (LogicalNot b))", "LogicalNotEqual: (Select a (LogicalNot b) b)",
    ]),
    Rewrite("invert-select", "Negate the condition of a selection and exchange its values", _NUMBERS | BOOLS, 0, [
        "Select: (Select (LogicalNot a) c b)",
    ]),
    Rewrite("split-select", "Choose an integer by combining two selections", INTS, 0, [
        "Select: (BitwiseOr (Select a b 0) (Select a 0 c))", "Select: (ISub (Select a b y) (Select a 0 (ISub y c)))",
    ]),
    Rewrite("expand-integer-function", "Write out min, max, clamp, abs and sign", INTS, SHADER, [
        *[f"{sign}Min: (Select ({sign}LessThan b a) b a)" for sign in "US"],
        *[f"{sign}Max: (Select ({sign}LessThan a b) b a)" for sign in "US"],
        *[f"{sign}Clamp: ({sign}Min ({sign}Max a b) c)" for sign in "US"],
        "UMin: (Not (UMax (Not a) (Not b)))", "SMax: (Not (SMin (Not a) (Not b)))",
        "SAbs: (SMax a (SNegate a))", "SSign: (SClamp a -1 1)",
    ]),
    Rewrite("move-float-sign", "Move a negation between the operands of float arithmetic", FLOATS, 0, [
        "FSub: (FAdd a (FNegate b))", "FAdd: (FSub a (FNegate b))", "FMul: (FMul (FNegate a) (FNegate b))",
        "FMul: (FNegate (FMul (FNegate a) b))",
    ]),
    Rewrite("expand-float-function", "Write out clamp, ceil, fract and step", FLOATS, SHADER | ROUNDS, [
        "FClamp: (FMin (FMax a b) c)", "NClamp: (NMin (NMax a b) c)", "Ceil: (FNegate (Floor (FNegate a)))",
        "Floor: (FNegate (Ceil (FNegate a)))", "Fract: (FSub a (Floor a))", "Step: (Select (FOrdLessThan b a) 0.0 1.0)",
    ]),
]
# fmt: on

"""Algebraic identities, in the language of patterns.py. The first row that matches is applied.

The matcher tries commutative operands both ways round, works out the parts of a result that are
constant, and casts between signed and unsigned. No result has more instructions than its pattern.
"""

from __future__ import annotations

from typing import Final

from spirvane.optimizer.passes.simplify.floats import FINITE, NO_NAN, NO_SIGNED_ZERO, REASSOCIATE, RECIPROCAL, TRANSFORM
from spirvane.optimizer.passes.simplify.patterns import Rule

_REORDER: Final = REASSOCIATE | NO_SIGNED_ZERO
_CANCEL: Final = _REORDER | FINITE | TRANSFORM
_DIVIDE: Final = REASSOCIATE | RECIPROCAL
_CONTRACT: Final = REASSOCIATE | TRANSFORM  # A module that allows these must allow contraction too.

_INTEGER_OPPOSITES: Final = [
    ("IEqual", "INotEqual"), ("ULessThan", "UGreaterThanEqual"), ("UGreaterThan", "ULessThanEqual"),
    ("SLessThan", "SGreaterThanEqual"), ("SGreaterThan", "SLessThanEqual"),
]  # fmt: skip
_OTHER_OPPOSITES: Final = [
    ("LogicalEqual", "LogicalNotEqual"), ("FOrdEqual", "FUnordNotEqual"), ("FOrdNotEqual", "FUnordEqual"),
    ("FOrdLessThan", "FUnordGreaterThanEqual"), ("FOrdGreaterThan", "FUnordLessThanEqual"),
    ("FOrdLessThanEqual", "FUnordGreaterThan"), ("FOrdGreaterThanEqual", "FUnordLessThan"),
]  # fmt: skip


def _sums(add: str, sub: str, mul: str, neg: str, signs: int, reorder: int, cancel: int) -> list[Rule]:
    """What holds of integers outright, and of floats under the three assumptions."""
    return [
        Rule(f"({add} x -0)", "x"),
        Rule(f"({sub} x 0)", "x"),
        Rule(f"({sub} 0 x)", f"({neg} x)", signs),
        Rule(f"({sub} x x)", "0", cancel),
        Rule(f"({mul} x 0)", "0", cancel),
        Rule(f"({mul} x 1)", "x"),
        Rule(f"({mul} x -1)", f"({neg} x)"),
        Rule(f"({neg} ({neg} x))", "x"),
        Rule(f"({neg} ({sub} x y))", f"({sub} y x)", signs),
        Rule(f"({neg} ({add} x #a))", f"({sub} ({neg} #a) x)", signs),
        Rule(f"({neg} ({mul} x #a))", f"({mul} x ({neg} #a))"),
        Rule(f"({add} x ({neg} y))", f"({sub} x y)"),
        Rule(f"({sub} x ({neg} y))", f"({add} x y)"),
        Rule(f"({sub} ({neg} x) #a)", f"({sub} ({neg} #a) x)"),
        Rule(f"({mul} ({neg} x) ({neg} y))", f"({mul} x y)"),
        Rule(f"({mul} ({neg} x) #a)", f"({mul} x ({neg} #a))"),
        Rule(f"({add} ({sub} x y) y)", "x", cancel),
        Rule(f"({sub} ({add} x y) y)", "x", cancel),
        Rule(f"({sub} x ({sub} x y))", "y", cancel),
        Rule(f"({add} ({add} x #a) #b)", f"({add} x ({add} #a #b))", reorder),
        Rule(f"({add} ({sub} x #a) #b)", f"({add} x ({sub} #b #a))", reorder),
        Rule(f"({add} ({sub} #a x) #b)", f"({sub} ({add} #a #b) x)", reorder),
        Rule(f"({sub} ({add} x #a) #b)", f"({add} x ({sub} #a #b))", reorder),
        Rule(f"({sub} ({sub} x #a) #b)", f"({sub} x ({add} #a #b))", reorder),
        Rule(f"({sub} ({sub} #a x) #b)", f"({sub} ({sub} #a #b) x)", reorder),
        Rule(f"({sub} #b ({add} x #a))", f"({sub} ({sub} #b #a) x)", reorder),
        Rule(f"({sub} #b ({sub} x #a))", f"({sub} ({add} #a #b) x)", reorder),
        Rule(f"({sub} #b ({sub} #a x))", f"({add} x ({sub} #b #a))", reorder),
        Rule(f"({mul} ({mul} x #a) #b)", f"({mul} x ({mul} #a #b))", reorder),
        Rule(f"({add} ({mul} x y) ({mul} x z))", f"({mul} x ({add} y z))", cancel),
        Rule(f"({sub} ({mul} x y) ({mul} x z))", f"({mul} x ({sub} y z))", cancel),
        Rule(f"({add} ({mul} x #a) x)", f"({mul} x ({add} #a 1))", cancel),
        Rule(f"({add} ({add} x #a) ({add} y #b))", f"({add} ({add} x y) ({add} #a #b))", reorder),
        Rule(f"({mul} ({mul} x #a) ({mul} y #b))", f"({mul} ({mul} x y) ({mul} #a #b))", reorder),
    ]


def _lattice(meet: str, join: str, invert: str, none: str, every: str) -> list[Rule]:
    """What holds of `and` and `or`, on bits or on booleans, and with the two exchanged."""
    return [
        Rule(f"({meet} x {every})", "x"),
        Rule(f"({meet} x {none})", none),
        Rule(f"({meet} x x)", "x"),
        Rule(f"({meet} x ({invert} x))", none),
        Rule(f"({meet} x ({join} x y))", "x"),
        Rule(f"({meet} x ({meet} x y))", f"({meet} x y)"),
        Rule(f"({meet} ({meet} x #a) #b)", f"({meet} x ({meet} #a #b))"),
        Rule(f"({meet} ({invert} x) ({invert} y))", f"({invert} ({join} x y))"),
        Rule(f"({meet} ({join} x y) ({join} x z))", f"({join} x ({meet} y z))"),
    ]


def _shifts(shift: str, beyond: str) -> list[Rule]:
    """`beyond` is what is left once every bit has been shifted out."""
    twice, each_fits = f"({shift} ({shift} x #a) #b)", "(ULessThan (BitwiseOr #a #b) width)"
    return [
        Rule(f"({shift} x 0)", "x"),
        Rule(f"({shift} 0 x)", "0"),
        Rule(twice, f"({shift} x (IAdd #a #b))", when=f"(LogicalAnd {each_fits} (ULessThan (IAdd #a #b) width))"),
        Rule(twice, beyond, when=f"(LogicalAnd {each_fits} (UGreaterThanEqual (IAdd #a #b) width))"),
    ]


def _comparisons() -> list[Rule]:
    rules = []
    for one, other in _INTEGER_OPPOSITES + _OTHER_OPPOSITES:
        rules.append(Rule(f"(LogicalNot ({one} x y))", f"({other} x y)"))
        rules.append(Rule(f"(LogicalNot ({other} x y))", f"({one} x y)"))
    for one, other in _INTEGER_OPPOSITES:
        rules.append(Rule(f"({one} x x)", "true" if one == "IEqual" else "false"))
        rules.append(Rule(f"({other} x x)", "false" if one == "IEqual" else "true"))
    for equal in ["IEqual", "INotEqual"]:
        rules += [
            Rule(f"({equal} (IAdd x #a) #b)", f"({equal} x (ISub #b #a))"),
            Rule(f"({equal} (ISub x y) 0)", f"({equal} x y)"),
            Rule(f"({equal} (BitwiseXor x y) 0)", f"({equal} x y)"),
        ]
    for kind in ["FOrd", "FUnord"]:
        rules += _bounded(kind, "(FClamp x #a #d)", "FOrd", NO_NAN)
    return rules + _bounded("U", "(UClamp x #a #d)", "U", 0) + _bounded("S", "(SClamp x #a #d)", "S", 0)


def _bounded(kind: str, value: str, order: str, assumes: int) -> list[Rule]:
    """Comparisons of #b with a value from #a to #d."""
    less, at_most = f"{order}LessThan", f"{order}LessThanEqual"
    rules = []
    for lesser, greater, holds, fails in [
        (value, "#b", f"({less} #d #b)", f"({at_most} #b #a)"),
        ("#b", value, f"({less} #b #a)", f"({at_most} #d #b)"),
    ]:
        for pattern, is_strict in [
            (f"({kind}LessThan {lesser} {greater})", True),
            (f"({kind}GreaterThan {greater} {lesser})", True),
            (f"({kind}GreaterThanEqual {lesser} {greater})", False),
            (f"({kind}LessThanEqual {greater} {lesser})", False),
        ]:
            rules.append(Rule(pattern, "true", assumes, holds if is_strict else fails))
            rules.append(Rule(pattern, "false", assumes, fails if is_strict else holds))
    return rules


def _idempotents() -> list[Rule]:
    once = ["FAbs", "SAbs", "Floor", "Ceil", "Trunc", "RoundEven", "FSign", "SSign"]
    extremes = ["FMin", "FMax", "NMin", "NMax", "UMin", "UMax", "SMin", "SMax"]
    rules = [Rule(f"({name} ({name} x))", f"({name} x)") for name in once]
    rules += [Rule(f"({name} x x)", "x") for name in extremes]
    rules += [Rule(f"({name} ({name} x #a) #b)", f"({name} x ({name} #a #b))") for name in extremes]
    for kind in "FUS":
        rules.append(Rule(f"({kind}Clamp ({kind}Clamp x y z) y z)", f"({kind}Clamp x y z)"))
        ordered = "(FOrdLessThanEqual #a #b)" if kind == "F" else f"({kind}LessThanEqual #a #b)"
        rules.append(Rule(f"({kind}Min ({kind}Max x #a) #b)", f"({kind}Clamp x #a #b)", when=ordered))
        rules.append(Rule(f"({kind}Clamp x x y)", "x"))
        rules.append(Rule(f"({kind}Clamp x y y)", "y", NO_NAN | NO_SIGNED_ZERO if kind == "F" else 0))
    return rules


RULES: Final = [
    # Integers
    *_sums("IAdd", "ISub", "IMul", "SNegate", 0, 0, 0),
    Rule("(UDiv x 1)", "x"),
    Rule("(SDiv x 1)", "x"),
    Rule("(SDiv x -1)", "(SNegate x)"),
    *[Rule(f"({divide} 0 x)", "0") for divide in ["UDiv", "SDiv", "UMod", "SMod", "SRem"]],
    *[Rule(f"({divide} x x)", "1") for divide in ["UDiv", "SDiv"]],
    *[Rule(f"({modulo} x {divisor})", "0") for modulo in ["UMod", "SMod", "SRem"] for divisor in "1x"],
    Rule("(SNegate (SDiv x #a))", "(SDiv x (SNegate #a))", when="(SGreaterThan (SAbs #a) 1)"),
    Rule("(UMod (UMod x y) y)", "(UMod x y)"),
    Rule("(IAdd (IMul (IAdd x #a) #b) #d)", "(IAdd (IMul x #b) (IAdd (IMul #a #b) #d))"),
    # Bits
    *_lattice("BitwiseAnd", "BitwiseOr", "Not", "0", "-1"),
    *_lattice("BitwiseOr", "BitwiseAnd", "Not", "-1", "0"),
    *_shifts("ShiftLeftLogical", "0"),
    *_shifts("ShiftRightLogical", "0"),
    *_shifts("ShiftRightArithmetic", "(ShiftRightArithmetic x (ISub width 1))"),
    Rule("(Not (Not x))", "x"),
    Rule("(BitReverse (BitReverse x))", "x"),
    Rule("(BitwiseXor x 0)", "x"),
    Rule("(BitwiseXor x x)", "0"),
    Rule("(BitwiseXor (BitwiseXor x y) y)", "x"),
    Rule("(BitwiseXor (BitwiseXor x #a) #b)", "(BitwiseXor x (BitwiseXor #a #b))"),
    Rule("(BitwiseAnd (BitwiseOr x #a) #b)", "#b", when="(IEqual (BitwiseAnd #a #b) #b)"),
    *[
        Rule(f"(BitwiseAnd ({mix} x #a) #b)", "(BitwiseAnd x #b)", when="(IEqual (BitwiseAnd #a #b) 0)")
        for mix in ["BitwiseOr", "BitwiseXor"]
    ],
    *[
        # Nothing carries into the bits below the lowest that is added.
        Rule(f"(BitwiseAnd ({mix} x #a) #b)", "(BitwiseAnd x #b)", when="(ULessThan #b (BitwiseAnd #a (SNegate #a)))")
        for mix in ["IAdd", "ISub"]
    ],
    *[
        # A mask that keeps all, or none, of the bits that a shift can leave set.
        Rule(
            f"(BitwiseAnd ({shift} x #a) #b)",
            result,
            when=f"(IEqual (BitwiseAnd ({shift} (Not (ISub #b #b)) #a) {mask}) 0)",
        )
        for shift in ["ShiftLeftLogical", "ShiftRightLogical"]
        for result, mask in [(f"({shift} x #a)", "(Not #b)"), ("0", "#b")]
    ],
    # Booleans
    *_lattice("LogicalAnd", "LogicalOr", "LogicalNot", "false", "true"),
    *_lattice("LogicalOr", "LogicalAnd", "LogicalNot", "true", "false"),
    Rule("(LogicalNot (LogicalNot x))", "x"),
    Rule("(LogicalEqual x true)", "x"),
    Rule("(LogicalEqual x false)", "(LogicalNot x)"),
    Rule("(LogicalEqual x x)", "true"),
    Rule("(LogicalNotEqual x false)", "x"),
    Rule("(LogicalNotEqual x true)", "(LogicalNot x)"),
    Rule("(LogicalNotEqual x x)", "false"),
    Rule("(Select (LogicalNot c) x y)", "(Select c y x)"),
    Rule("(Select c (Select c x y) z)", "(Select c x z)"),
    Rule("(Select c x (Select c y z))", "(Select c x z)"),
    Rule("(Select c true false)", "c"),
    Rule("(Select c false true)", "(LogicalNot c)"),
    Rule("(Select c x false)", "(LogicalAnd c x)"),
    Rule("(Select c x c)", "(LogicalAnd c x)"),
    Rule("(Select c true x)", "(LogicalOr c x)"),
    Rule("(Select c c x)", "(LogicalOr c x)"),
    # Comparisons
    *_comparisons(),
    Rule("(ULessThan x 0)", "false"),
    Rule("(UGreaterThan 0 x)", "false"),
    Rule("(UGreaterThanEqual x 0)", "true"),
    Rule("(ULessThanEqual 0 x)", "true"),
    Rule("(ULessThan -1 x)", "false"),
    Rule("(UGreaterThan x -1)", "false"),
    Rule("(UGreaterThanEqual -1 x)", "true"),
    Rule("(ULessThanEqual x -1)", "true"),
    # Floats
    *_sums("FAdd", "FSub", "FMul", "FNegate", NO_SIGNED_ZERO, _REORDER, _CANCEL),
    Rule("(FAdd x 0)", "x", NO_SIGNED_ZERO),
    Rule("(FMul x -0)", "0", FINITE | NO_SIGNED_ZERO),
    Rule("(FDiv x 1)", "x"),
    Rule("(FDiv x -1)", "(FNegate x)"),
    Rule("(FDiv 0 x)", "0", FINITE | NO_SIGNED_ZERO),
    Rule("(FDiv x x)", "1", FINITE),
    Rule("(FDiv (FNegate x) x)", "-1", FINITE),
    Rule("(FDiv x (FNegate x))", "-1", FINITE),
    Rule("(FDiv (FDiv x #a) x)", "(FDiv 1 #a)", _DIVIDE | FINITE),
    Rule("(FDiv (FNegate x) (FNegate y))", "(FDiv x y)"),
    Rule("(FDiv (FNegate x) #a)", "(FDiv x (FNegate #a))"),
    Rule("(FDiv #a (FNegate x))", "(FDiv (FNegate #a) x)"),
    Rule("(FNegate (FDiv x #a))", "(FDiv x (FNegate #a))"),
    Rule("(FNegate (FDiv #a x))", "(FDiv (FNegate #a) x)"),
    Rule("(FMul (FDiv x y) y)", "x", _DIVIDE | FINITE),
    Rule("(FDiv (FMul x y) y)", "x", _DIVIDE | FINITE),
    Rule("(FMul (FDiv x #a) #b)", "(FMul x (FDiv #b #a))", _DIVIDE),
    Rule("(FMul (FDiv #a x) #b)", "(FDiv (FMul #a #b) x)", _DIVIDE),
    Rule("(FDiv (FMul x #a) #b)", "(FMul x (FDiv #a #b))", _DIVIDE),
    Rule("(FDiv (FDiv x #a) #b)", "(FDiv x (FMul #a #b))", _DIVIDE),
    Rule("(FDiv (FDiv #a x) #b)", "(FDiv (FDiv #a #b) x)", _DIVIDE),
    Rule("(FDiv #b (FMul x #a))", "(FDiv (FDiv #b #a) x)", _DIVIDE),
    Rule("(FDiv #b (FDiv x #a))", "(FDiv (FMul #a #b) x)", _DIVIDE),
    Rule("(FDiv #b (FDiv #a x))", "(FMul x (FDiv #b #a))", _DIVIDE),
    *[Rule(f"({modulo} 0 x)", "0", FINITE | NO_SIGNED_ZERO) for modulo in ["FMod", "FRem"]],
    Rule("(VectorTimesScalar x 1)", "x"),
    Rule("(VectorTimesScalar x 0)", "0", FINITE | NO_SIGNED_ZERO),
    Rule("(VectorTimesScalar 0 x)", "0", FINITE | NO_SIGNED_ZERO),
    Rule("(VectorTimesScalar (VectorTimesScalar x #a) #b)", "(VectorTimesScalar x (FMul #a #b))", _REORDER),
    Rule("(Dot x 0)", "0", FINITE | NO_SIGNED_ZERO),
    Rule("(FAbs (FNegate x))", "(FAbs x)"),
    Rule("(SAbs (SNegate x))", "(SAbs x)"),
    Rule("(FMix x y 0)", "x", FINITE | NO_SIGNED_ZERO),
    Rule("(FMix x y 1)", "y", FINITE | NO_SIGNED_ZERO),
    Rule("(Fma x 1 y)", "(FAdd x y)"),
    Rule("(Fma x 0 y)", "y", FINITE | NO_SIGNED_ZERO),
    Rule("(Fma x y 0)", "(FMul x y)", NO_SIGNED_ZERO),
    Rule("(Pow x 1)", "x", NO_SIGNED_ZERO),
    *_idempotents(),
]

# For fusing.py. A row applies only if nothing else needs what it matches.
FUSIONS: Final = [
    Rule("(FAdd (FMul x (FSub 1 z)) (FMul y z))", "(FMix x y z)", _CANCEL),
    Rule("(FAdd x (FMul (FSub y x) z))", "(FMix x y z)", _CANCEL),
    Rule("(FAdd (FMul x y) z)", "(Fma x y z)", _CONTRACT),
    Rule("(FAdd (FDiv x #a) z)", "(Fma x (FDiv 1 #a) z)", _CONTRACT | RECIPROCAL),
    Rule("(FSub (FMul x y) #a)", "(Fma x y (FNegate #a))", _CONTRACT),
    Rule("(FSub z (FMul x #a))", "(Fma x (FNegate #a) z)", _CONTRACT),
    Rule("(FMul (FAdd x #a) #b)", "(Fma x #b (FMul #a #b))", _CANCEL),
    Rule("(FDiv 1 (Sqrt x))", "(InverseSqrt x)", _DIVIDE | TRANSFORM | FINITE),
]

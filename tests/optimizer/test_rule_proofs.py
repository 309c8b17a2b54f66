"""Every row of rules.py is proved at every width, or is listed here and tried on all values of 8 and 16 bits."""

import numpy as np
import pytest

from spirvane.interpreter.lanes.arrays import ARRAYS
from spirvane.optimizer.passes.simplify.floats import FINITE, NO_INF, NO_SIGNED_ZERO, REASSOCIATE, RECIPROCAL
from spirvane.optimizer.passes.simplify.patterns import Rule
from spirvane.optimizer.passes.simplify.rules import FUSIONS, RULES
from support.edges import edge_bits

z3 = pytest.importorskip("z3")
identities = pytest.importorskip("support.identities")

ROWS = RULES + FUSIONS
REGROUPING = [rule for rule in ROWS if rule.assumes & REASSOCIATE]
_SHIFTED_TWICE = "({0} ({0} x #a) #b) => ({0} x (IAdd #a #b))"
# The rows that z3 does not settle within a second, by the width from which on it does not.
_UNSETTLED = {
    16: """(SNegate (SDiv x #a)); (UMod (UMod x y) y); (FNegate (FSub x y)); (FNegate (FAdd x #a)); (Fma x 1 y);
        (Fma x y 0); (FMod 0 x); (FRem 0 x); (Pow x 1)""",
    32: """(FDiv x x); (FDiv (FNegate x) x); (FDiv x (FNegate x)); (FDiv (FNegate x) (FNegate y));
        (FDiv (FNegate x) #a); (FDiv #a (FNegate x)); (FNegate (FDiv x #a)); (FNegate (FDiv #a x))""",
    64: f"""(UDiv 0 x); (SDiv 0 x); (SRem 0 x); (UDiv x x); (SDiv x x); (UMod x x); (SMod x x); (SRem x x);
        (FNegate (FMul x #a)); (FMul (FNegate x) #a); (FMul (FNegate x) (FNegate y)); (FDiv x 1); (FDiv x -1);
        (FMix x y 0); (FMix x y 1); (Floor (Floor x)); (Ceil (Ceil x)); (Trunc (Trunc x)); (RoundEven (RoundEven x));
        {_SHIFTED_TWICE.format("ShiftRightLogical")}; {_SHIFTED_TWICE.format("ShiftRightArithmetic")}""",
}
UNSETTLED = {name.strip(): width for width, names in _UNSETTLED.items() for name in names.split(";")}


def unsettled_from(rule):
    return UNSETTLED.get(rule.pattern) or UNSETTLED.get(str(rule), 128)


def failures(rule):
    context, typings = z3.Context(), [each for each in identities.typings(rule) if each[0] < unsettled_from(rule)]
    verdicts = {typing: identities.verdict(rule, *typing, context) for typing in typings}
    return {typing: verdict for typing, verdict in verdicts.items() if verdict != identities.PROVED}


@pytest.mark.parametrize("rule", [rule for rule in ROWS if rule not in REGROUPING], ids=str)
def test_a_row_is_proved(rule):
    assert failures(rule) == {}


@pytest.mark.parametrize("rule", REGROUPING, ids=str)
def test_a_row_that_regroups_is_proved_over_the_reals(rule):
    assert identities.verdict_over_reals(rule) == identities.PROVED
    before, after = ({word.strip("()") for word in text.split()} & set("xyzw") for text in (rule.pattern, rule.result))
    assert before == after or rule.assumes & FINITE == FINITE, "a value that cancels may be a NaN or an infinity"


def sweeps(variables):
    """All values together if they are few. Otherwise all values of each, against the edge values of the others."""
    every = {name: np.arange(1 << width) for name, (_, width) in variables.items()}
    edges = {name: np.array(edge_bits(f"{kind[0]}{width}")) for name, (kind, width) in variables.items()}
    is_few = sum(width for _, width in variables.values()) <= 16
    for axes in [every] if is_few else [{**edges, name: every[name]} for name in variables]:
        yield {
            name: bits.ravel().astype(f"u{width // 8}").view(f"{'f' if kind == 'float' else 'u'}{width // 8}")
            for (name, (kind, width)), bits in zip(variables.items(), np.meshgrid(*axes.values()), strict=True)
        }


def counterexamples(rule, width):
    variables, applied, wrong = identities.variables_of(rule, width), 0, 0
    for values in sweeps(variables):
        with np.errstate(all="ignore"):
            claim = identities.Claim(rule, width, width, ARRAYS, lambda name, *_, values=values: values[name])
        applied, wrong = applied + np.count_nonzero(claim.applies), wrong + np.count_nonzero(claim.is_wrong)
    assert applied
    return wrong


@pytest.mark.parametrize("name", UNSETTLED)
def test_an_unsettled_row_holds_at_8_and_16_bits(name):
    (rule,) = [rule for rule in ROWS if name in (rule.pattern, str(rule))]
    for width in sorted({8, 16} & {width for width, _ in identities.typings(rule)}):
        is_whole = width * len(identities.variables_of(rule, width)) <= 16
        if is_whole or width >= unsettled_from(rule):  # Otherwise the proof at this width says more.
            assert counterexamples(rule, width) == 0


def test_wrong_rows_are_refuted():
    twice = "(ShiftLeftLogical (ShiftLeftLogical x #a) #b)"
    narrow_shift = Rule(twice, "(ShiftLeftLogical x (IAdd #a #b))", when="(ULessThan (IAdd #a #b) 32)")
    assert {width for width, _ in failures(narrow_shift)} == {8, 16}
    for rule in [
        Rule("(FAdd x 0)", "x"),
        Rule("(FSub x x)", "0", NO_INF),
        Rule("(SDiv x #a)", "(UDiv x #a)"),
        Rule("(IMul x 0)", "(UDiv 0 x)"),
        Rule("(LogicalNot (FOrdLessThan x y))", "(FOrdGreaterThanEqual x y)", NO_SIGNED_ZERO),
    ]:
        assert identities.verdict(rule, 16, 0, z3.Context()) == identities.REFUTED, rule
        assert counterexamples(rule, 16), rule
    for rule in [
        Rule("(FDiv #b (FDiv x #a))", "(FDiv (FDiv #b #a) x)", REASSOCIATE | RECIPROCAL),
        Rule("(FMul x #a)", "(FDiv x (FDiv 1 #a))", REASSOCIATE | RECIPROCAL),
    ]:
        assert identities.verdict_over_reals(rule) == identities.REFUTED, rule

"""A row of rules.py as a claim about scalars, in any domain, and z3's verdict on it.

The prover's own terms are no use here: their normal form applies many of these very identities.
"""

from functools import partialmethod, reduce

import z3

from spirvane.grammar import op
from spirvane.grammar.enums import FPRoundingMode
from spirvane.optimizer.passes.simplify.floats import NO_INF, NO_NAN, NO_SIGNED_ZERO
from spirvane.optimizer.passes.simplify.patterns import ANY_CONSTANT, ANY_VALUE, LITERAL, WIDTH, parse
from spirvane.prover.logic import BOOL, Logic
from spirvane.prover.lowering import Lowering
from spirvane.semantics import vectors
from spirvane.semantics.meanings import Form
from spirvane.semantics.table import LANEWISE
from spirvane.semantics.values import float_bits

PROVED, REFUTED, OPEN = "proved", "refuted", "open"
_EFFORT = 20_000_000  # In z3's own units, which do not depend on the machine. No row that is proved takes a tenth.
_ON_FLOATS = ("F", "NM", "Ceil", "Trunc", "RoundEven", "Pow", "Dot", "Sqrt", "InverseSqrt", "Vector")
_TRUTH = ("bool", BOOL)


def operand_kind(name):
    """Of an operation other than Select."""
    return "float" if name.startswith(_ON_FLOATS) else "bool" if name.startswith("Logical") else "int"


def is_comparison(name):
    return name.endswith(("Equal", "Than"))


def typings(rule):
    """Each width, with each width of a shift's count. A Select chooses between booleans, or between bits."""
    text = rule.pattern
    kinds = {operand_kind(word.strip("(")) for word in text.split() if word[0] == "(" and word != "(Select"}
    if "float" in kinds:
        return [(width, 0) for width in (16, 32, 64)]
    if "int" in kinds:
        return [(width, count) for width in (8, 16, 32, 64) for count in ((8, 16, 32, 64) if "Shift" in text else [0])]
    chooses_bits = "Select" in text and not any(word in f"{text} {rule.result}" for word in ("true", "false", "(Logi"))
    return [(width, 0) for width in ([BOOL, 8, 16, 32, 64] if chooses_bits or "(Select (Logi" in text else [BOOL])]


class Claim:
    """`is_wrong` where the row applies, its pattern is defined and its assumptions hold, but its result is not right.

    `variable(name, kind, width)` gives the domain's value for each variable and constant of the pattern.
    """

    def __init__(self, rule, width, count_width, d, variable):
        self._rule, self._width, self._count_width, self._d, self._variable = rule, width, count_width, d, variable
        self._leaves = {}
        self._needed, self._floats = [], []
        self._constants = None  # Once the result is reached: the conditions under which its constants are defined.
        before, self._root = self._value(parse(rule.pattern), ("int", width) if width else _TRUTH)
        if rule.when:
            self._needed.append(self._value(parse(rule.when), self._root)[0])
        given = [*self._needed, *(each for value in self._floats for each in self._assumed(value))]
        self._needed, self._constants = [], given  # The matcher applies no row whose constants are undefined.
        after, _ = self._value(parse(rule.result), self._root)
        is_right = reduce(d.both, self._needed, self._equal(before, after))
        self.applies = reduce(d.both, given, d.same(is_right, is_right))
        self.is_wrong = d.both(self.applies, d.invert(is_right))

    def _assumed(self, value):
        tests = {NO_NAN: self._d.is_nan, NO_INF: self._d.is_infinite}
        return [self._d.invert(test(value)) for flag, test in tests.items() if self._rule.assumes & flag]

    def _equal(self, one, other):
        d, (kind, width) = self._d, self._root
        if kind != "float":
            return d.same(one, other) if kind == "bool" else d.equal(one, other)
        if self._rule.assumes & NO_SIGNED_ZERO:
            is_equal = d.float_equal(one, other)
        else:
            is_equal = d.equal(d.to_bits(one, width), d.to_bits(other, width))
        return d.either(is_equal, d.both(d.is_nan(one), d.is_nan(other)))

    def _value(self, node, numeric, lane=0):
        """With its kind and width. `numeric` is what the context expects."""
        value, numeric = self._leaf(node, numeric, lane) if node.key < 0 else self._operation(node, numeric)
        if numeric[0] == "float":
            self._floats.append(value)
        return value, numeric

    def _leaf(self, node, numeric, lane):
        d, (kind, width) = self._d, numeric
        if node.key in (ANY_VALUE, ANY_CONSTANT):
            name = f"{node.word}{lane or ''}"
            if name not in self._leaves:
                self._leaves[name] = self._variable(name, kind, width), numeric
            return self._leaves[name]
        if node.is_boolean:
            truth = d.equal(d.integer(0, 8), d.integer(0, 8))
            return truth if node.word == "true" else d.invert(truth), _TRUTH
        number = self._width if node.word == WIDTH else float(node.word)
        return d.real(number, width) if kind == "float" else d.integer(int(number), width), numeric

    def _operation(self, node, numeric):
        d, name = self._d, node.word
        if node.key == op.SELECT:
            contexts = [_TRUTH, numeric, numeric]
            operands = [[self._value(*pair)[0]] for pair in zip(node.operands, contexts, strict=True)]
            return vectors.select(d, None, *operands).values[0], numeric
        kind = operand_kind(name)
        numeric = (kind, BOOL if kind == "bool" else self._width)
        if node.key == op.DOT:
            operands = [[self._value(operand, numeric, lane)[0] for lane in range(2)] for operand in node.operands]
            return vectors.dot(d, Form([self._width], [self._width], 0), *operands).values[0], numeric
        operands = []
        for operand in node.operands:
            is_count = bool(operands) and name.startswith("Shift") and operand.key != LITERAL and operand.key < 0
            operands.append(self._value(operand, ("int", self._count_width) if is_count else numeric))
            numeric = operands[0][1]  # As in the matcher, a literal has the type of the operand before it.
        result = _TRUTH if is_comparison(name) else numeric
        form = Form([width for _, (_, width) in operands], [result[1]], FPRoundingMode.RTE)
        outcome = LANEWISE[node.key](d, form, *(value for value, _ in operands))
        if outcome.undefined is not None:
            is_folded = node.is_constant and self._constants is not None
            (self._constants if is_folded else self._needed).append(d.invert(outcome.undefined))
        return outcome.values[0], result


class Verbatim(Logic):
    """Terms as they are written. Only what z3's lowering has no term for is spelled out, by its definition."""

    def _term(self, kind, arity, *arguments, width=None):
        operands = arguments[:arity]
        return self.make(kind, operands[-1].width if width is None else width, operands, arguments[arity:])

    def integer(self, number, width):
        return self.make("constant", width, (), number % (1 << width))

    def real(self, number, width):
        return self.integer(float_bits(number, width), width)

    def either(self, left, right):
        return self.invert(self.both(self.invert(left), self.invert(right)))

    def subtract(self, left, right, width):
        return self.add(left, self.multiply(right, self.integer(-1, width), width), width)

    def negate(self, value):
        return self.bit_xor(value, self.integer(1 << (value.width - 1), value.width))

    def float_subtract(self, left, right, width):
        return self.float_add(left, self.negate(right), width)

    def resize(self, bits, source, target, is_signed):
        return self._term("resize", 1, bits, source, target, is_signed, width=target)

    def convert(self, value, source, target, mode):
        return self._term("convert", 1, value, source, target, mode, width=target)

    def function(self, name, width, *arguments):
        return self.make("function", width, arguments, (name,))

    def to_bits(self, value, width):
        return value


for _arity, _kinds in {
    1: "invert reverse magnitude whole square_root",
    2: """both same add multiply divide remainder modulo bit_and bit_or bit_xor shift_left shift_right float_add
        float_multiply float_divide float_remainder float_modulo""",
    3: "select multiply_add",
}.items():
    for _kind in _kinds.split():
        setattr(Verbatim, _kind, partialmethod(Verbatim._term, _kind, _arity))
for _arity, _kinds in {1: "is_nan is_infinite", 2: "equal less float_equal float_less float_at_most"}.items():
    for _kind in _kinds.split():
        setattr(Verbatim, _kind, partialmethod(Verbatim._term, _kind, _arity, width=BOOL))


class Reals:
    """The primitives of the rows that regroup, on numbers that never round."""

    def __init__(self, context):
        self._context = context
        self.divisors = []
        self.facts = []

    invert, both, either = map(staticmethod, (z3.Not, z3.And, z3.Or))

    def same(self, left, right):
        return left == right

    equal = float_equal = same

    def real(self, number, width):
        return z3.RealVal(number, self._context)

    def negate(self, value):
        return -value

    def float_add(self, left, right, width):
        return left + right

    def float_subtract(self, left, right, width):
        return left - right

    def float_multiply(self, left, right, width):
        return left * right

    def multiply_add(self, left, right, addend, width):
        return left * right + addend

    def float_divide(self, left, right, width):
        self.divisors.append(right)
        return left / right

    def square_root(self, value, width):
        root = z3.FreshReal("root", self._context)
        self.facts.append(z3.Implies(value >= 0, z3.And(root >= 0, root * root == value)))
        return root

    def float_less(self, left, right):
        return left < right

    def float_at_most(self, left, right):
        return left <= right

    def is_nan(self, value):
        return z3.BoolVal(False, self._context)

    is_infinite = is_nan

    def convert(self, value, *_):
        return value

    to_bits = convert


def _is_impossible(solver, condition):
    """None if the effort is spent."""
    solver.set(rlimit=_EFFORT)
    solver.add(condition)
    outcome = solver.check()
    return None if outcome == z3.unknown else outcome == z3.unsat


def variables_of(rule, width):
    """The kind and width of each."""
    logic, found = Verbatim(), {}
    Claim(rule, width, width, logic, lambda name, *numeric: logic.unknown(name, found.setdefault(name, numeric)[1]))
    return found


def verdict(rule, width, count_width, context):
    """Pow and the remainders of floats are not interpreted, so a row on them may be refuted in error."""
    logic = Verbatim()
    claim = Claim(rule, width, count_width, logic, lambda name, _, bits: logic.unknown(name, bits))
    lower = Lowering(logic, context, is_exact=True).lower
    cases = [lower(claim.is_wrong)]
    if rule.pattern.count("(ShiftRight") > 1 and "IAdd" in rule.result:  # Far quicker for one count at a time.
        count, (whole,) = lower(logic.unknown("#a", count_width)), cases
        cases = [z3.substitute(whole, (count, z3.BitVecVal(each, count_width, context))) for each in range(width)]
        cases.append(z3.And(whole, z3.UGE(count, width)))
    steps = ["fpa2bv", "simplify", "ackermannize_bv", "bit-blast", "aig", "sat"]
    tactic = z3.Then(z3.With("simplify", som=True, ctx=context), "simplify", *steps, ctx=context)
    for case in cases:
        if not (is_proved := _is_impossible(tactic.solver(), case)):
            return OPEN if is_proved is None else REFUTED
    return PROVED


def verdict_over_reals(rule):
    """Wherever the pattern has a value, so has the result, and it is the same."""
    context = z3.Context()
    reals = Reals(context)
    claim = Claim(rule, 32, 0, reals, lambda name, *_: z3.Real(name, context))
    before, after = reals.divisors[: rule.pattern.count("(FDiv")], reals.divisors[rule.pattern.count("(FDiv") :]
    is_wrong = z3.Or(claim.is_wrong, *(z3.And(claim.applies, each == 0) for each in after))
    condition = z3.And(is_wrong, *reals.facts, *(each != 0 for each in before))
    # The default for this logic tries its tactics against timers.
    is_proved = _is_impossible(z3.Tactic("qfnra-nlsat", ctx=context).solver(), condition)
    return OPEN if is_proved is None else PROVED if is_proved else REFUTED

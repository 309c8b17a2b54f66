"""The matcher applies each row of rules.py as it is written. test_rule_proofs.py shows that the rows are right."""

import math
import random

import pytest

import spirvane
from spirvane.edit.builder import Builder
from spirvane.edit.preamble import require_import
from spirvane.grammar import op
from spirvane.optimizer.passes.simplify.floats import NO_INF, NO_NAN, NO_SIGNED_ZERO, REASSOCIATE
from spirvane.optimizer.passes.simplify.folding import Folder
from spirvane.optimizer.passes.simplify.matcher import Matcher, RuleSet
from spirvane.optimizer.passes.simplify.patterns import ANY_CONSTANT, ANY_VALUE, LITERAL, Rule, parse
from spirvane.optimizer.passes.simplify.rules import FUSIONS, RULES
from spirvane.semantics.expressions import GLSL
from spirvane.semantics.operations import UNDEFINED, evaluate, operation_arguments, operation_key
from spirvane.semantics.values import float_bits, float_from_bits, rounded
from support.fragments import module_of

EMPTY = module_of(
    "OpCapability Float64\nOpCapability Int64\nOpCapability Int16\nOpCapability Int8\nOpCapability Float16"
)
MODERATE = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -3.0, 0.3, 7.25]
EXTREME = [math.inf, -math.inf, math.nan, 1e-40, 3e38]
WIDTHS = [8, 16, 32, 64]
COMPARISONS = ("Equal", "Than")


class Trial:
    """One instance of a rule's pattern. Its values are OpUndef, which the evaluation gives bits."""

    def __init__(self, rule, matcher, rng, lanes, width):
        module = matcher.module
        self.rule, self.matcher, self.module, self.rng = rule, matcher, module, rng
        types = module.types
        self.scalars = {
            "bool": types.boolean(),
            "int": types.integer(width, rng.random() < 0.5),
            "count": types.integer(rng.choice(WIDTHS), rng.random() < 0.5),  # Of a shift.
            "float": types.floating(max(width, 16)),
        }
        function = module.functions()[0]
        self.builder = Builder(module, module.add_block(function, function.last_block))
        self.leaves, self.free = {}, []
        self.root = module.definition(self.build(parse(rule.pattern), rng.choice(["bool", "int"]), lanes))

    def build(self, node, kind, lanes):
        module, name = self.module, node.word
        if node.key in (ANY_VALUE, ANY_CONSTANT, LITERAL):
            if (name, kind) not in self.leaves or node.key == LITERAL:
                self.leaves[name, kind] = self.leaf(node, module.types.vector(self.scalars[kind], lanes))
            return self.leaves[name, kind]
        if name != "Select":
            is_float = name.startswith(("F", "NM")) or name in ("Ceil", "Trunc", "RoundEven", "Pow", "Dot", "Sqrt")
            kind = "float" if is_float or "Vector" in name else "bool" if name.startswith("Logical") else "int"
        kinds = {0: "bool"} if name == "Select" else {1: "count"} if name.startswith("Shift") else {}
        operands = [
            self.build(operand, kinds.get(at, kind), 1 if at and "Vector" in name else lanes)
            for at, operand in enumerate(node.operands)
        ]
        scalar = self.scalars["bool" if name.endswith(COMPARISONS) else kind]
        result = module.types.vector(scalar, 1 if name == "Dot" else lanes)
        if node.key < GLSL:
            return self.builder.value(node.key, result, operands)
        return self.builder.value(
            op.EXT_INST, result, [require_import(module, "GLSL.std.450"), node.key - GLSL, *operands]
        )

    def leaf(self, node, numeric):
        if node.key == ANY_VALUE:
            self.free.append(self.builder.value(op.UNDEF, numeric, []))
            return self.free[-1]
        if node.key == LITERAL:
            return self.module.constants.splat(numeric, node.bits(numeric.scalar))
        bits = self.edge_values(numeric)
        return self.matcher.folder.constant(numeric, bits if self.rng.random() < 0.5 else bits[:1] * numeric.lanes)

    def edge_values(self, numeric):
        if numeric.scalar.is_float:
            numbers = MODERATE if self.rule.assumes & REASSOCIATE else MODERATE + EXTREME
            choices = [float_bits(rounded(number, numeric.width), numeric.width) for number in numbers]
        else:
            top = 1 << max(numeric.width - 1, 0)
            width = self.scalars["int"].width
            choices = [bits % (2 * top) for bits in (0, 1, 2, 3, 5, 12, width // 2, width - 1, top - 1, top, -2, -1)]
        return self.rng.choices(choices, k=numeric.lanes)

    def evaluate(self, value, given):
        """None if the result is undefined, or the rule's assumptions do not hold."""
        module, definition = self.module, self.module.definition(value)
        if not definition.in_block or value in given:
            found = given.get(value) or self.matcher.folder.scalars(value)
        else:
            arguments = operation_arguments(definition)
            operands = [self.evaluate(argument, given) for argument in arguments]
            if None in operands:
                return None
            types = [module.type_of(argument) for argument in arguments]
            found = evaluate(operation_key(module, definition), module.type_of(value), types, operands)
        if UNDEFINED in found:
            return None
        numbers, assumes = self.numbers(value, found), self.rule.assumes
        breaks = (assumes & NO_NAN and any(map(math.isnan, numbers))) or (
            assumes & NO_INF and math.inf in map(abs, numbers)
        )
        return None if breaks else found

    def numbers(self, value, scalars):
        numeric = self.module.type_of(value)
        return [float_from_bits(bits, numeric.width) for bits in scalars] if numeric.scalar.is_float else []

    def comparisons(self):
        """How many inputs gave the same result before and after: 0 if the rule does not apply."""
        original = self.builder.value(self.root.opcode, self.module.type_of(self.root.result_id), [*self.root.operands])
        self.module.erase(unplaced := self.module.definition(original))  # As a user, it would hold some rules back.
        result = self.matcher.apply(self.root)
        if not result:
            return 0
        self.builder.place(unplaced)
        inputs = [{value: self.edge_values(self.module.type_of(value)) for value in self.free} for _ in range(10)]
        expected = [self.evaluate(original, given) for given in inputs]
        assert self.module.definition(result).type_id == self.root.type_id
        pairs = [(given, wanted) for given, wanted in zip(inputs, expected, strict=True) if wanted is not None]
        for given, wanted in pairs:
            found = self.evaluate(result, given)
            assert found is not None, given
            assert found == wanted or self.is_close(self.numbers(result, wanted), self.numbers(result, found)), given
        return len(pairs)

    def is_close(self, wanted, found):
        if self.rule.assumes & REASSOCIATE:  # A division by a zero of either sign makes an infinity of either.
            pairs = [(one, other) for one, other in zip(wanted, found, strict=True) if math.isfinite(one)]
            slack = 0.1 if self.scalars["float"].width == 16 else 1e-5
            return all(math.isclose(one, other, rel_tol=slack, abs_tol=slack) for one, other in pairs)
        zero = 0.0 if self.rule.assumes & NO_SIGNED_ZERO else -0.0  # Adding it keeps or drops the sign.
        return bool(wanted) and [repr(one + zero) for one in wanted] == [repr(one + zero) for one in found]


def check(rule):
    rng = random.Random(str(rule))
    matcher = Matcher(Folder(spirvane.load(EMPTY), fast_math=bool(rule.assumes)), RuleSet([rule]))
    shapes = [(2, 32)]
    if rule.when or "Shift" in rule.pattern or "Select" in rule.pattern:  # The matcher weighs their widths and lanes.
        shapes += zip(rng.sample([1, 1, 2, rng.choice([3, 4])], 4), WIDTHS, strict=True)
    for lanes, width in shapes:
        compared = 0
        for _ in range(400):
            compared += bool(Trial(rule, matcher, rng, lanes, width).comparisons())
            if compared >= (10 if rule.when else 3 if "#" in rule.pattern else 1):
                break
        assert compared, f"never applied to {lanes} lanes of {width} bits"


@pytest.mark.parametrize("rule", RULES + FUSIONS, ids=str)
def test_a_row_is_applied(rule):
    check(rule)


def test_a_wrong_result_is_caught():
    with pytest.raises(AssertionError, match=r"\{"):
        check(Rule("(SDiv x #a)", "(UDiv x #a)"))


def test_no_result_costs_more_than_its_pattern():
    assert [rule for rule in RULES if parse(rule.result).cost > parse(rule.pattern.replace("#", "")).cost] == []

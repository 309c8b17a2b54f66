"""Terms, and z3's reading of them, against Python's numbers."""

import random
from itertools import islice

import pytest

from spirvane.prover.logic import MOST_TERMS, OutOfTime, Undecided, reached
from spirvane.prover.lowering import Lowering
from spirvane.prover.solver import Solver
from spirvane.prover.terms import Terms
from spirvane.semantics.domain import Domain
from spirvane.semantics.numbers import NUMBERS
from spirvane.semantics.operations import bind_operation
from spirvane.semantics.values import Undefined, float_bits, float_from_bits, from_bits, to_bits
from support.edges import edge_bits
from support.operations import SIGNATURES, cases, samples, scalar_count

z3 = pytest.importorskip("z3")
CONTEXT = z3.Context()
UNINTERPRETED = ("function", "float_remainder", "float_modulo")


class Reader:
    """z3's value of terms, once their unknowns are given."""

    def __init__(self, terms, is_exact=True):
        self.lower = Lowering(terms, CONTEXT, is_exact).lower

    def given(self, values):
        self.model = z3.Model(CONTEXT)
        for unknown, bits in values:
            value = z3.BitVecVal(bits, unknown.width, CONTEXT) if unknown.width else z3.BoolVal(bool(bits), CONTEXT)
            self.model.update_value(self.lower(unknown), value)

    def __call__(self, term):
        found = self.model.eval(self.lower(term), model_completion=True)
        return found.as_long() if term.width else int(z3.is_true(found))


def test_terms_have_every_primitive():
    assert {name for name in vars(Domain) if name[0] != "_"} <= set(dir(Terms))


@pytest.mark.parametrize("signature", SIGNATURES)
def test_every_row_agrees_with_numbers_when_folded_and_when_lowered(signature):
    terms = Terms()
    read = Reader(terms)
    for case in cases(signature):
        operation = bind_operation(case.key, case.results, case.types, Undefined("no result"), case.rounding)
        kinds = [result.scalar for result in case.results for _ in range(scalar_count(result))]

        def compute(operands, plan=operation.plan, kinds=kinds):
            return [
                (terms.quiet(value) if kind.is_float and not plan.keeps_bits else value, undefined or terms.false)
                for (value, undefined), kind in zip(plan.compute(terms, operands), kinds, strict=True)
            ]

        unknowns = [
            [terms.unknown((at, lane), each.width) for lane in range(scalar_count(each))]
            for at, each in enumerate(case.types)
        ]
        general = compute(unknowns)
        is_exact = not any(term.kind in UNINTERPRETED for term in reached(value for value, _ in general))
        for sample in samples(case, 3):
            pairs = list(zip(case.types, sample, strict=True))
            found = operation.apply([[from_bits(bits, each.scalar) for bits in lanes] for each, lanes in pairs])
            expected = [
                None if isinstance(value, Undefined) else to_bits(value, kind)
                for value, kind in zip(found, kinds, strict=True)
            ]
            folded = compute(
                [[terms.make("constant", each.width, (), bits) for bits in lanes] for each, lanes in pairs]
            )
            assert [None if undefined.detail else value.detail for value, undefined in folded] == expected, case
            read.given(pair for lanes in zip(unknowns, sample, strict=True) for pair in zip(*lanes, strict=True))
            assert [read(undefined) for _, undefined in general] == [bits is None for bits in expected], (case, sample)
            for (value, _), bits in zip(general, expected, strict=True):
                assert bits is None or not is_exact or read(value) == bits, (case, sample)


# The sorts of the result and the operands, and the other arguments. b is a boolean, i 8 bits, w 16, h and f floats.
PRIMITIVES = [
    ("invert", "bb"), ("both", "bbb"), ("either", "bbb"), ("same", "bbb"), ("select", "bbbb"), ("select", "ibii"),
    ("equal", "bii"), *((name, "iii") for name in ("bit_and", "bit_or", "bit_xor")),
    *((name, "iii", 8) for name in ("add", "subtract", "multiply", "multiply_high", "shift_left", "modulo")),
    *((name, "ii", 8) for name in ("count_ones", "bit_length", "reverse")),
    *(
        row for sign in (False, True) for row in (
            ("less", "bii", 8, sign), ("shift_right", "iii", 8, sign), ("divide", "iii", 8, sign),
            ("remainder", "iii", 8, sign), ("resize", "wi", 8, 16, sign), ("resize", "iw", 16, 8, sign),
            ("to_float", "hi", 8, 16, sign, 0),
        )
    ),
    *((f"float_{name}", "hhh", 16) for name in ("add", "subtract", "multiply", "divide")),
    *((f"float_{name}", "bhh") for name in ("equal", "less", "at_most")),
    ("negate", "hh"), ("magnitude", "hh"), ("is_nan", "bh"), ("whole", "hh", 0), ("whole", "hh", 3), ("select", "hbhh"),
    ("convert", "fh", 16, 32, 0), ("convert", "hf", 32, 16, 1),
]  # fmt: skip
WIDTHS = {"b": 0, "i": 8, "w": 16, "h": 16, "f": 32}


def as_bits(number, sort):
    return float_bits(number if number == number else float("nan"), WIDTHS[sort]) if sort in "hf" else int(number)


def draw(chance, sort):
    if sort in "hf":
        bits = chance.choice(
            [*edge_bits(f"f{WIDTHS[sort]}"), *(as_bits(each, sort) for each in (1.0, -1.0, 2.0, -0.0))]
        )
        return float_from_bits(bits, WIDTHS[sort])
    return (
        chance.choice([0, 1, 2, 4, 7, 8, 127, 128, 255, chance.getrandbits(8)])
        if WIDTHS[sort]
        else chance.random() < 0.5
    )


@pytest.mark.parametrize("family", ["b", "bi", "iw", "bhfi"])
def test_the_normal_form_keeps_the_value_of_random_expressions(family, rounds=50):
    chance = random.Random(family)
    rows = [row for row in PRIMITIVES if set(row[1]) <= set(family) and ("h" in row[1] or "h" not in family)]
    for _ in range(rounds):
        terms = Terms()
        read, pool = Reader(terms), {}
        for sort in family:
            pool[sort] = [(terms.unknown((sort, at), WIDTHS[sort]), draw(chance, sort)) for at in range(3)]
        read.given((term, as_bits(number, sort)) for sort in family for term, number in pool[sort])
        for _ in range(12):
            name, (result, *sorts), *rest = chance.choice(rows)
            operands = [chance.choice(pool[sort][-4:]) for sort in sorts]
            if chance.random() < 0.4 and family != "b":
                at = chance.randrange(len(sorts))
                number = draw(chance, sorts[at])
                operands[at] = terms.make("constant", WIDTHS[sorts[at]], (), as_bits(number, sorts[at])), number
            if name in ("divide", "remainder", "modulo") and operands[1][1] in (0, 255):
                continue
            term, number = (
                getattr(domain, name)(*(operand[side] for operand in operands), *rest)
                for side, domain in enumerate((terms, NUMBERS))
            )
            assert read(term) == as_bits(number, result), reached([term])
            assert not term.width or read(term) <= term.largest
            pool[result].append((term, number))


def test_what_is_built_alike_is_one_term():
    terms = Terms()
    x, y, three = terms.unknown("x", 32), terms.unknown("y", 32), terms.integer(3, 32)
    assert terms.add(y, terms.shift_left(x, three, 32), 32) is terms.add(
        terms.multiply(terms.integer(8, 32), x, 32), y, 32
    )
    assert terms.subtract(terms.add(x, three, 32), x, 32) is three
    assert terms.float_subtract(x, terms.negate(y), 32) is terms.float_add(y, x, 32)


def test_floats_are_tried_roughly_and_then_exactly():
    terms = Terms()
    solver, x, y = Solver(terms), terms.unknown("x", 16), terms.unknown("y", 16)
    square = terms.float_multiply(x, x, 16)
    congruent = terms.implies(terms.equal(x, y), terms.equal(square, terms.float_multiply(y, x, 16)))
    assert solver.find(terms.invert(congruent), 60, is_exact=False).is_impossible
    is_negative = terms.float_less(square, terms.real(0.0, 16))
    assert solver.find(is_negative, 60, is_exact=False).model
    assert solver.proves(terms.invert(is_negative), 60)
    model = solver.decide(terms.equal(square, terms.real(9.0, 16)), 60).model
    assert abs(float_from_bits(model.value(x), 16)) == 3


def test_building_stops_at_the_deadline_and_at_the_budget(monkeypatch):
    def build(terms):
        return list(islice((terms.unknown(number, 32) for number in range(MOST_TERMS)), 5000))

    with pytest.raises(OutOfTime):
        build(Terms(deadline=0))
    monkeypatch.setattr("spirvane.prover.logic.MOST_TERMS", 100)
    with pytest.raises(Undecided, match="more than 100 terms"):
        build(Terms())

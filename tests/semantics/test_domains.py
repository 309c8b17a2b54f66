"""The whole table gives the same results in every domain."""

from types import SimpleNamespace

import numpy as np
import pytest

from spirvane.grammar import op
from spirvane.interpreter.lanes.arrays import Arrays
from spirvane.interpreter.scalar.shortcuts import shortcut
from spirvane.interpreter.scalar.writer import decline
from spirvane.semantics.domain import Domain
from spirvane.semantics.numbers import Numbers
from spirvane.semantics.operations import bind_operation
from spirvane.semantics.table import LANEWISE, PRODUCTS, WHOLE
from spirvane.semantics.values import Undefined, from_bits, to_bits
from support.operations import KERNEL_SIGNATURES, SIGNATURES, cases, samples, scalar_count

ALL = [*SIGNATURES, *KERNEL_SIGNATURES]
NO_RESULT, UNKNOWN = Undefined("no result"), Undefined("an operand")


def bind(case):
    return bind_operation(case.key, case.results, case.types, NO_RESULT, case.rounding)


def values_of(case, sample):
    pairs = zip(case.types, sample, strict=True)
    return [[from_bits(bits, each.scalar) for bits in operand] for each, operand in pairs]


def comparable(case, scalars):
    """Bits, except that undefined scalars are all alike, and so are NaNs that were computed."""
    kinds = [result.scalar for result in case.results for _ in range(scalar_count(result))]
    keeps_bits = case.key in (op.BITCAST, op.SELECT, op.TRANSPOSE)
    return [
        "undefined" if isinstance(value, Undefined) else to_bits(value, kind) if keeps_bits or value == value else "NaN"
        for value, kind in zip(scalars, kinds, strict=True)
    ]


def test_every_row_has_a_case():
    keys = {case.key for signature in ALL for case in cases(signature)}
    assert keys == {*LANEWISE, *WHOLE, *PRODUCTS, op.BITCAST, op.SELECT, op.TRANSPOSE}


@pytest.mark.parametrize("domain", [Numbers, Arrays])
def test_a_domain_has_the_primitives_and_nothing_else(domain):
    public = [{name for name in vars(each) if name[0] != "_"} for each in (domain, Domain)]
    assert public[0] == public[1]


def as_array(bits, scalar):
    if scalar.is_bool:
        return np.array(bits, bool)
    return np.array(bits, f"u{scalar.width // 8}").view(f"{'f' if scalar.is_float else 'u'}{scalar.width // 8}")


def from_array(array, undefined, scalar, count):
    assert array.dtype == as_array([], scalar).dtype
    array, undefined = (np.broadcast_to(each, count) for each in (array, False if undefined is None else undefined))
    values = [from_bits(bits, scalar) for bits in array.view(f"u{array.itemsize}").tolist()]
    return [NO_RESULT if undefined[at] else value for at, value in enumerate(values)]


@pytest.mark.parametrize("signature", ALL)
def test_arrays_agree_with_numbers(signature):
    """An array has no truth value, so a row that branched on a value would raise here."""
    for case in cases(signature):
        operation, rows = bind(case), list(samples(case, 60))
        operands = [
            [as_array(lane, each.scalar) for lane in zip(*column, strict=True)]
            for each, column in zip(case.types, zip(*rows, strict=True), strict=True)
        ]
        with np.errstate(all="ignore"):
            outcomes = operation.plan.compute(Arrays(), operands)
        kinds = [result.scalar for result in case.results for _ in range(scalar_count(result))]
        columns = [from_array(*outcome, kind, len(rows)) for outcome, kind in zip(outcomes, kinds, strict=True)]
        for row, found in zip(rows, zip(*columns, strict=True), strict=True):
            assert comparable(case, found) == comparable(case, operation.apply(values_of(case, row))), (case, row)


def run_source(plan, values, literal):
    """The result, or None if the statements decline. The operand at `literal` is known when they are written."""
    namespace = {"__builtins__": {}, "decline": decline, "float32": memoryview(bytearray(4)).cast("f")}

    def constant(value):
        name = f"k{len(namespace)}"
        namespace[name] = value
        return name

    def atom(value, is_known):
        is_spelled = is_known and not isinstance(value, Undefined | bool) and abs(value) < np.inf
        return constant(value) if not is_spelled else f"({value!r})" if isinstance(value, float) else repr(value)

    atoms = [[atom(value, literal in (at, "all")) for value in operand] for at, operand in enumerate(values)]
    names = [f"r{at}" for at in range(plan.size)]
    source = shortcut(SimpleNamespace(namespace=namespace, constant=constant), plan, atoms, names)
    try:
        exec(source, namespace)
    except (TypeError, ValueError, ArithmeticError):
        return None
    return [namespace[name] for name in names]


@pytest.mark.parametrize("signature", ALL)
def test_python_source_agrees_with_numbers_or_declines(signature):
    for case in cases(signature):
        operation, answers = bind(case), 0
        for number, row in enumerate(samples(case, 40)):
            values = values_of(case, row)
            if number % 4 == 3:
                values[number // 4 % len(values)][-1] = UNKNOWN
            literals = [None, "all", *range(len(values))]
            found = run_source(operation.plan, values, literals[number % len(literals)])
            if found is not None:
                answers += 1
                allowed = [operation.apply(values)]
                if (
                    signature in KERNEL_SIGNATURES
                ):  # Only source runs these, and it may see that an operand is not read.
                    allowed.append(operation.apply(values_of(case, row)))
                assert comparable(case, found) in [comparable(case, each) for each in allowed], (case, values)
        assert answers, case

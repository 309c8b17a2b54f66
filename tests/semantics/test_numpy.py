"""What `evaluate` computes on edge values, against NumPy and exact fractions."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spirvane
from spirvane.grammar import op
from spirvane.grammar.enums import FPRoundingMode
from spirvane.grammar.extended import Glsl
from spirvane.semantics.expressions import GLSL
from spirvane.semantics.operations import UNDEFINED, evaluate
from support.edges import edge_bits

_DECLARATIONS = {
    "bool": "OpTypeBool",
    **{f"u{width}": f"OpTypeInt {width} 0" for width in (8, 16, 32, 64)},
    **{f"f{width}": f"OpTypeFloat {width}" for width in (16, 32, 64)},
    **{f"vec{count}": f"OpTypeVector %7 {count}" for count in (2, 3, 4)},
    "mat2x3": "OpTypeMatrix %10 2",
    "mat3x2": "OpTypeMatrix %9 3",
    "mat3": "OpTypeMatrix %10 3",
    "pair": "OpTypeStruct %4 %4",
    "bytes": "OpTypeVector %2 4",
    "bools": "OpTypeVector %1 2",
}
_TEXT = "\n".join(f"%{number} = {text}" for number, text in enumerate(_DECLARATIONS.values(), 1))
_MODULE = spirvane.load(spirvane.assemble(f"OpMemoryModel Logical GLSL450\n{_TEXT}", preserve_numeric_ids=True))
TYPES = {name: _MODULE.types.get(number) for number, name in enumerate(_DECLARATIONS, 1)}
FLOATS = ("f16", "f32", "f64")
INTEGERS = ("u8", "u16", "u32", "u64")


def key_of(name):
    return getattr(op, name) if hasattr(op, name) else GLSL + getattr(Glsl, name)


def apply(name, result, types, *operands, rounding=FPRoundingMode.RTE):
    return evaluate(key_of(name), TYPES[result], [TYPES[each] for each in types], list(operands), rounding)


def dtype(name):
    return np.dtype(f"{name[0]}{int(name[1:]) // 8}")


def bits_of(numbers):
    numbers = np.asarray(numbers)
    return numbers.view(f"u{numbers.itemsize}").ravel().tolist()


def check(name, result, operand, arity, expect, *, is_defined=None, places=0):
    """`operand` may be s32 for a u32 that NumPy reads as signed. Floats may be off by `places` in the last place."""
    stored = operand.replace("s", "u")
    rows = list(product(edge_bits(stored), repeat=arity))
    columns = np.array(rows, dtype(f"u{operand[1:]}")).view(dtype(operand.replace("s", "i"))).T
    with np.errstate(all="ignore"):
        wanted = expect(*columns).astype(bool if result == "bool" else dtype(result))
        defined = np.broadcast_to(is_defined(*columns) if is_defined else True, len(rows))
    for row, number, bits, has_result in zip(rows, wanted, bits_of(wanted), defined, strict=True):
        [found] = apply(name, result, [stored] * arity, *([each] for each in row))
        if not has_result:
            assert found == UNDEFINED, row
        elif number != number:
            assert found != UNDEFINED and np.isnan(np.array(found, f"u{wanted.itemsize}").view(wanted.dtype)), row
        else:
            assert found != UNDEFINED and abs(found - bits) <= places, row


def divides(left, right):
    return (right != 0) & ~((left == np.iinfo(left.dtype).min) & (right.astype(object) == -1))


def is_in_reach(bits, count):
    return count.view(f"u{count.itemsize}") < 8 * bits.itemsize


def ordered(*numbers):
    return ~np.isnan(numbers).any(axis=0)


INTEGER_ROWS = [
    ("I_ADD", "u", np.add, None),
    ("I_SUB", "u", np.subtract, None),
    ("I_MUL", "u", np.multiply, None),
    ("U_DIV", "u", np.floor_divide, divides),
    ("U_MOD", "u", np.mod, divides),
    ("S_DIV", "s", lambda left, right: (left - np.fmod(left, right)) // right, divides),
    ("S_REM", "s", np.fmod, divides),
    ("S_MOD", "s", np.mod, divides),
    ("SHIFT_LEFT_LOGICAL", "u", np.left_shift, is_in_reach),
    ("SHIFT_RIGHT_LOGICAL", "u", np.right_shift, is_in_reach),
    ("SHIFT_RIGHT_ARITHMETIC", "s", np.right_shift, is_in_reach),
    ("BITWISE_AND", "u", np.bitwise_and, None),
    ("BITWISE_OR", "u", np.bitwise_or, None),
    ("BITWISE_XOR", "u", np.bitwise_xor, None),
    ("U_MIN", "u", np.minimum, None),
    ("S_MIN", "s", np.minimum, None),
    ("U_MAX", "u", np.maximum, None),
    ("S_MAX", "s", np.maximum, None),
]
RELATIONS = {
    "LESS_THAN": np.less,
    "LESS_THAN_EQUAL": np.less_equal,
    "GREATER_THAN": np.greater,
    "GREATER_THAN_EQUAL": np.greater_equal,
}
EQUALITIES = {"EQUAL": np.equal, "NOT_EQUAL": np.not_equal}


@pytest.mark.parametrize("integer", INTEGERS)
def test_integer_operations(integer):
    for name, sign, expect, is_defined in INTEGER_ROWS:
        check(name, integer, sign + integer[1:], 2, expect, is_defined=is_defined)
    for name, expect in {"S_NEGATE": np.negative, "NOT": np.invert, "S_ABS": np.abs, "S_SIGN": np.sign}.items():
        check(name, integer, f"s{integer[1:]}", 1, expect)
    for (relation, expect), sign in product(RELATIONS.items(), "us"):
        check(f"{sign.upper()}_{relation}", "bool", sign + integer[1:], 2, expect)


@pytest.mark.parametrize("real", FLOATS)
def test_float_arithmetic_is_rounded_correctly(real):
    for name, expect in {"F_ADD": np.add, "F_SUB": np.subtract, "F_MUL": np.multiply, "F_DIV": np.divide}.items():
        check(name, real, real, 2, expect)
    unary = {"F_NEGATE": np.negative, "F_ABS": np.abs, "FLOOR": np.floor, "CEIL": np.ceil, "TRUNC": np.trunc}
    for name, expect in {**unary, "ROUND_EVEN": np.rint, "FRACT": lambda x: x - np.floor(x)}.items():
        check(name, real, real, 1, expect)
    check("SQRT", real, real, 1, np.sqrt, is_defined=lambda x: ~(x < 0))


@pytest.mark.parametrize("real", FLOATS)
def test_float_comparisons(real):
    for relation, holds in (RELATIONS | EQUALITIES).items():
        check(f"F_ORD_{relation}", "bool", real, 2, lambda x, y, holds=holds: holds(x, y) & ordered(x, y))
        check(f"F_UNORD_{relation}", "bool", real, 2, lambda x, y, holds=holds: holds(x, y) | ~ordered(x, y))
    check("IS_NAN", "bool", real, 1, np.isnan)
    check("IS_INF", "bool", real, 1, np.isinf)


TRANSCENDENTAL = {
    "SIN": (np.sin, lambda x: ~np.isinf(x)),
    "COS": (np.cos, lambda x: ~np.isinf(x)),
    "TAN": (np.tan, lambda x: ~np.isinf(x)),
    "ASIN": (np.arcsin, lambda x: ~(abs(x) > 1)),
    "ACOS": (np.arccos, lambda x: ~(abs(x) > 1)),
    "ATAN": (np.arctan, None),
    "SINH": (np.sinh, None),
    "COSH": (np.cosh, None),
    "TANH": (np.tanh, None),
    "ASINH": (np.arcsinh, None),
    "ACOSH": (np.arccosh, lambda x: ~(x < 1)),
    "ATANH": (np.arctanh, lambda x: ~(abs(x) >= 1)),
    "EXP": (np.exp, None),
    "EXP2": (np.exp2, None),
    "LOG": (np.log, lambda x: ~(x <= 0)),
    "LOG2": (np.log2, lambda x: ~(x <= 0)),
    "INVERSE_SQRT": (lambda x: 1 / np.sqrt(x), lambda x: ~(x <= 0)),
    "RADIANS": (np.radians, None),
    "DEGREES": (np.degrees, None),
}


@pytest.mark.parametrize("name", TRANSCENDENTAL)
@pytest.mark.parametrize("real", FLOATS[:2])
def test_transcendental_functions(name, real):
    expect, is_defined = TRANSCENDENTAL[name]
    check(name, real, real, 1, lambda x: expect(x.astype(float)), is_defined=is_defined, places=1)


@pytest.mark.parametrize("real", FLOATS)
def test_conversions(real):
    for other in FLOATS:
        check("F_CONVERT", other, real, 1, lambda x: x)
    for integer in INTEGERS:
        signed, top = f"s{integer[1:]}", 2.0 ** int(integer[1:])
        check("CONVERT_U_TO_F", real, integer, 1, lambda x: x)
        check("CONVERT_S_TO_F", real, signed, 1, lambda x: x)
        for name, low in (("CONVERT_F_TO_U", 0), ("CONVERT_F_TO_S", -top / 2)):
            check(
                name,
                integer,
                real,
                1,
                lambda x, low=low: x.astype(np.int64 if low else np.uint64),
                is_defined=lambda x, low=low, top=top: (
                    (np.trunc(x.astype(float)) >= low) & (x.astype(float) < low + top)
                ),
            )


def test_a_long_integer_is_rounded_once():
    just_above_a_tie = (1 << 60) + (1 << 36) + 1
    assert apply("CONVERT_U_TO_F", "f32", ["u64"], [just_above_a_tie]) == bits_of(np.float32(2.0**60 + 2.0**37))


@given(st.floats(-7e4, 7e4, width=32))
def test_directed_rounding_gives_the_neighbours(number):
    modes = (FPRoundingMode.RTN, FPRoundingMode.RTP, FPRoundingMode.RTZ)
    found = [apply("F_CONVERT", "f16", ["f32"], bits_of(np.float32(number)), rounding=mode)[0] for mode in modes]
    down, up, inward = np.array(found, np.uint16).view(np.float16)
    assert float(down) <= number <= float(up)
    with np.errstate(over="ignore"):
        assert up == (down if number in (float(down), float(up)) else np.nextafter(down, np.float16(np.inf)))
    assert inward == (up if number < 0 else down)


@given(st.lists(st.floats(-(2.0**30), 2.0**30), min_size=3, max_size=3))
def test_a_fused_multiply_add_is_rounded_once(numbers):
    [found] = apply("FMA", "f64", ["f64"] * 3, *(bits_of(each) for each in numbers))
    left, right, addend = map(Fraction, numbers)
    assert np.uint64(found).view(np.float64) == float(left * right + addend)


def floats(name, result, types, *operands):
    found = apply(name, result, types, *(bits_of(np.array(each, np.float32, order="C")) for each in operands))
    return np.array(found, np.uint32).view(np.float32).tolist()


def test_matrices_are_columns_end_to_end():
    tall, wide = np.array([[1, 2], [3, 4], [5, 7]]), np.array([[2, 0, 1], [-1, 3, 5]])
    assert floats("MATRIX_TIMES_MATRIX", "mat3", ["mat2x3", "mat3x2"], tall.T, wide.T) == list((tall @ wide).T.flat)
    assert floats("MATRIX_TIMES_VECTOR", "vec3", ["mat2x3", "vec2"], tall.T, [2, 3]) == list(tall @ [2, 3])
    assert floats("VECTOR_TIMES_MATRIX", "vec2", ["vec3", "mat2x3"], [1, 2, 3], tall.T) == list([1, 2, 3] @ tall)
    assert floats("TRANSPOSE", "mat3x2", ["mat2x3"], tall.T) == list(tall.flat)
    assert floats("OUTER_PRODUCT", "mat2x3", ["vec3", "vec2"], [1, 2, 3], [4, 5]) == [4, 8, 12, 5, 10, 15]
    square = np.array([[2, 1, 0], [0, 4, 3], [1, 0, 5]])
    assert floats("DETERMINANT", "f32", ["mat3"], square.T) == pytest.approx([np.linalg.det(square)])
    assert floats("MATRIX_INVERSE", "mat3", ["mat3"], square.T) == pytest.approx(list(np.linalg.inv(square).T.flat))


def test_results_in_two_parts():
    top = 0xFFFFFFFF
    assert apply("I_ADD_CARRY", "pair", ["u32"] * 2, [top], [2]) == [1, 1]
    assert apply("I_SUB_BORROW", "pair", ["u32"] * 2, [1], [2]) == [top, 1]
    assert apply("U_MUL_EXTENDED", "pair", ["u32"] * 2, [top], [top]) == [1, top - 1]
    assert apply("S_MUL_EXTENDED", "pair", ["u32"] * 2, [top], [2]) == [top - 1, top]


def test_integer_dot_products():
    left, right = [0xFF, 2, 0, 1], [3, 0xFE, 9, 1]
    assert apply("U_DOT", "u32", ["bytes"] * 2, left, right) == [255 * 3 + 2 * 254 + 1]
    assert apply("S_DOT", "u32", ["bytes"] * 2, left, right) == bits_of(np.int32(-6))
    assert apply("SU_DOT", "u32", ["u32"] * 2, [0x010002FF], [0x0109FE03]) == [-3 + 2 * 254 + 1]
    assert apply("S_DOT_ACC_SAT", "u32", ["bytes", "bytes", "u32"], left, right, [0x80000001]) == [0x80000000]


def test_only_the_last_addition_of_a_dot_product_saturates():
    types = ["bytes", "bytes", "u8"]
    assert apply("S_DOT_ACC_SAT", "u8", types, [100, 0, 0, 0], [1] * 4, [100]) == [127]
    assert apply("S_DOT_ACC_SAT", "u8", types, [100, 100, 156, 0], [1] * 4, [0]) == [UNDEFINED]  # 100 + 100 - 100
    assert apply("S_DOT_ACC_SAT", "u8", types, [156, 100, 0, 0], [1, 2, 0, 0], [0]) == [UNDEFINED]  # -100 + 100 * 2


def test_a_bitcast_keeps_the_payload_of_a_nan():
    assert apply("BITCAST", "f32", ["u32"], [0x7F800001]) == [0x7F800001]
    assert apply("BITCAST", "bytes", ["f32"], [0xFF800102]) == [2, 1, 0x80, 0xFF]


def test_what_is_undefined_spreads_unless_it_cannot_matter():
    assert apply("I_ADD", "bytes", ["bytes"] * 2, [1, UNDEFINED, 3, 4], [1] * 4) == [2, UNDEFINED, 4, 5]
    assert apply("BITWISE_AND", "u32", ["u32"] * 2, [UNDEFINED], [0]) == [0]
    assert apply("BITWISE_AND", "u32", ["u32"] * 2, [UNDEFINED], [1]) == [UNDEFINED]
    assert apply("LOGICAL_OR", "bool", ["bool"] * 2, [1], [UNDEFINED]) == [1]
    assert apply("ANY", "bool", ["bools"], [UNDEFINED, 1]) == [1]
    assert apply("ALL", "bool", ["bools"], [UNDEFINED, 0]) == [0]
    assert apply("ALL", "bool", ["bools"], [UNDEFINED, 1]) == [UNDEFINED]
    assert apply("F_MUL", "f32", ["f32"] * 2, [UNDEFINED], [0]) == [UNDEFINED]
    assert apply("SELECT", "u32", ["bool", "u32", "u32"], [1], [5], [UNDEFINED]) == [5]
    assert apply("SELECT", "u32", ["bool", "u32", "u32"], [UNDEFINED], [5], [6]) == [UNDEFINED]


def test_an_operation_that_is_not_modelled_is_declined():
    assert apply("DPDX", "f32", ["f32"], [0]) is None

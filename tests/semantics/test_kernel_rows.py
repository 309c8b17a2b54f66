"""The rows for OpenCL kernels against NumPy, Python's integers, and the values that C fixes at the edges."""

import math

import numpy as np
import pytest

from spirvane.semantics.operations import bind_operation
from spirvane.semantics.values import Undefined, from_bits
from support.operations import KERNEL_SIGNATURES, cases, samples

CASES = {case.name.removeprefix("OPENCL+"): case for signature in KERNEL_SIGNATURES for case in cases(signature)}
SAME_NAME = "cbrt ceil cos cosh exp exp2 expm1 fabs floor log log2 log10 log1p rint sin sinh sqrt tan tanh trunc"
SAME_NAME += " copysign fmod hypot nextafter degrees radians"
NUMPY = {name.upper(): getattr(np, name) for name in SAME_NAME.split()}
INVERTED = ("cos", "cosh", "sin", "sinh", "tan", "tanh", "tan2")
NUMPY |= {f"A{name.upper()}": getattr(np, f"arc{name}") for name in INVERTED}
NUMPY |= {"POW": np.power, "FMAX": np.fmax, "FMIN": np.fmin, "RSQRT": lambda x: 1 / np.sqrt(x)}
EXACT = {
    "ABS_DIFF": lambda a, b: abs(a - b),
    "ADD_SAT": lambda a, b: a + b,
    "SUB_SAT": lambda a, b: a - b,
    "MAD_SAT": lambda a, b, c: a * b + c,
    "HADD": lambda a, b: (a + b) >> 1,
    "RHADD": lambda a, b: (a + b + 1) >> 1,
    "MUL_HI": lambda a, b: a * b >> 32,
    "MAD_HI": lambda a, b, c: (a * b >> 32) + c,
}
EDGES = [
    ("ROUND", [-2.5], [-3.0]), ("SINPI", [-3.0], [-0.0]), ("COSPI", [2.5], [0.0]), ("TANPI", [0.5], [math.inf]),
    ("POWN", [-2.0, 3], [-8.0]), ("POWR", [0.0, 0.0], [math.nan]), ("ROOTN", [-8.0, 3], [-2.0]),
    ("TGAMMA", [-0.0], [-math.inf]), ("LGAMMA_R", [-2.0], [math.inf, 0]), ("REMQUO", [7.0, 2.0], [-1.0, 4]),
    ("FRACT", [-(2.0**-24)], [1 - 2.0**-11, -1.0]), ("FREXP", [math.inf], [math.inf, 0]), ("ILOGB", [0.0], [1 << 31]),
    ("LOGB", [10.0], [3.0]), ("FDIM", [1.0, 3.0], [0.0]), ("MAXMAG", [-3.0, 2.0], [-3.0]), ("SIGN", [math.nan], [0.0]),
    ("CLZ", [0], [8]), ("CTZ", [40], [3]), ("ROTATE", [0x80000001, 33], [3]), ("S_UPSAMPLE", [1, 2], [258]),
    ("SELECT", [1, 2, 1], [2]), ("OTHER_TYPES+SELECT", [1, 2, 1], [1]), ("SATURATED+S_CONVERT", [0xFFFFF000], [128]),
    ("+SAT_CONVERT_S_TO_U", [0xFFFFFFFF], [0]), ("SATURATED+CONVERT_F_TO_U", [1e20], [0xFFFFFFFF]),
    ("ROUNDED+CONVERT_F_TO_S", [3.5], [4]), ("+IS_NORMAL", [1e-40], [False]), ("+SIGN_BIT_SET", [-0.0], [True]),
]  # fmt: skip


def apply(name, scalars):
    case = CASES[name]
    return bind_operation(case.key, case.results, case.types, Undefined("none")).apply([[each] for each in scalars])


@pytest.mark.parametrize("name", NUMPY)
def test_floats(name):
    for row in samples(CASES[name], 60):
        numbers = [from_bits(bits, each.scalar) for [bits], each in zip(row, CASES[name].types, strict=True)]
        numbers = [math.nan if math.isnan(each) else each for each in numbers]  # C treats a signalling one otherwise.
        with np.errstate(all="ignore"):
            wanted = np.float32(NUMPY[name](*np.array(numbers, "f4" if name == "NEXTAFTER" else "f8")))
        np.testing.assert_array_equal(np.float32(apply(name, numbers)[0]), wanted, str(numbers))


@pytest.mark.parametrize("sign", "SU")
@pytest.mark.parametrize("name", EXACT)
def test_integers(name, sign):
    low = -(1 << 31) if sign == "S" else 0
    for row in samples(CASES[f"{sign}_{name}"], 100):
        wanted = EXACT[name](*((bits - low) % (1 << 32) + low for [bits] in row))
        wanted = min(max(wanted, low), low + (1 << 32) - 1) if "SAT" in name else wanted
        assert apply(f"{sign}_{name}", [bits for [bits] in row]) == [wanted % (1 << 32)]


def test_edges():
    assert [(name, str(apply(name, given))) for name, given, _ in EDGES] == [(name, str(to)) for name, _, to in EDGES]

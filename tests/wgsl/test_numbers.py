"""Numbers that WGSL lacks. On every pair of edge values, wgpu must give the bits that the interpreter gives."""

import itertools

import numpy as np
import pytest

import spirvane
from spirvane.devices.running import DeviceRun
from support import devices
from support.running import glsl
from support.translating import accepted, verify_each_lowering

INTEGER_OPERATIONS = """
    a + b; a - b; a * b; -a; ~a; a & b; a | b; a ^ b; a / divisor; a % divisor; a << count; a >> count;
    a >> uint8_t(count); T(uint(a) << uint64_t(count & 31)); min(a, b); max(a, b); clamp(a, min(b, T(9)), T(9));
    T(a < b); T(a <= b); T(a > b); T(a >= b); T(a == b); T(a != b); T(int8_t(a)); T(uint8_t(a)); T(int16_t(a));
    T(uint16_t(a)); T(int(a)); T(uint(a)); T(int64_t(a) >> 5); T(uint64_t(a) >> 40); T(floatBitsToUint(float(a)) >> 3);
    T(doubleBitsToUint64(double(a))); T(float(a >> 1)); T(double(a >> 1)); (V(a, b, 3) * V(b, a, a).zxy)[count % 3]
"""
DOUBLE_OPERATIONS = """
    a + b; a - b; a * b; a / b; -a; abs(a); sqrt(abs(a)); floor(a); ceil(a); trunc(a); roundEven(a); T(a < b);
    T(a <= b); T(a > b); T(a >= b); T(a == b); T(a != b); T(isnan(a)); T(isinf(a)); T(float(a)); T(float16_t(a));
    sign(x); min(x, y); max(x, y); fract(x); step(x, y); T(int(clamp(x, -2e9lf, 2e9lf)));
    T(uint64_t(min(abs(x), 1.8e19lf))); T(int64_t(clamp(x, -9e18lf, 9e18lf))); frexp(x, exponent);
    T(exponent); modf(x, whole); whole; ldexp(clamp(x, -9.0lf, 9.0lf), int(id % 99) - 50)
"""


def on_both(binary, **given):
    """The second buffer, from the interpreter and from wgpu."""
    verify_each_lowering(binary)
    accepted(binary)
    expected = spirvane.run(binary, strict=True, **given)
    prepared = DeviceRun(binary, expected.inputs, "webgpu", spirvane.to_wgsl)
    return expected.buffers[0, 1], prepared.result(devices.on_webgpu(prepared.job)).buffers[0, 1]


def check_operations(name, vector, operations, setup, pairs):
    operations = [each.strip() for each in operations.split(";")]
    stores = "".join(f"results[id * {len(operations)} + {at}] = {each};" for at, each in enumerate(operations))
    binary = glsl(f"""#define T {name}
        #define V {vector}
        layout(binding = 0) readonly buffer Operands {{ T operands[]; }};
        layout(binding = 1) buffer Results {{ T results[]; }};
        layout(local_size_x = 4) in;
        void main() {{
            uint id = gl_GlobalInvocationID.x;
            T a = operands[2 * id], b = operands[2 * id + 1];
            {setup} {stores}
        }}""")
    buffers = {(0, 0): pairs.ravel(), (0, 1): np.zeros(len(pairs) * len(operations), pairs.dtype)}
    expected, actual = on_both(binary, buffers=buffers, workgroups=(len(pairs) // 4, 1, 1))
    differs = (expected.view(f"u{pairs.itemsize}") != actual.view(f"u{pairs.itemsize}")) & ~(
        np.isnan(expected) & np.isnan(actual)
    )
    wrong = {
        operations[at % len(operations)]: (pairs[at // len(operations)], expected[at], actual[at])
        for at in np.flatnonzero(differs)
    }
    assert wrong == {}


@pytest.mark.parametrize("width", [8, 16, 64])
@pytest.mark.parametrize("sign", ["i", "u"])
def test_integers(sign, width):
    top, half = 1 << width - 1, 1 << width // 2
    edges = [0, 1, 7, half - 1, half, top - 1, top, top + (top >> 24) + 1, 2 * top - 3, 2 * top - 1]
    random = np.random.default_rng(width).integers(0, 2 * top, (28, 2), f"u{width // 8}")
    pairs = np.array(
        [*itertools.product(edges, edges), *(random >> np.arange(56, dtype="u1").reshape(28, 2) % width)], random.dtype
    )
    name = f"{'u' * (sign == 'u')}int{width}_t"
    setup = f"uint count = id % {width}; T divisor = b == T(0) || (b == T(-1) && a == T({top}ul)) ? T(3) : b;"
    operations = INTEGER_OPERATIONS + ("; abs(a | T(1)); sign(a)" if sign == "i" else "")
    check_operations(name, f"{sign}{width}vec3", operations, setup, pairs.view(f"{sign}{width // 8}"))


def test_doubles():
    edges = [0.0, -0.0, 5e-324, -2.2250738585072014e-308, 2.0**-53, -0.5, 1.0, -1 - 2.0**-52, 2.5, 1 + 2.0**-24]
    edges += [1 + 2.0**-11 + 2.0**-40, 2.0**52 - 0.5, 1.7976931348623157e308, np.inf, -np.inf, np.nan]
    generator = np.random.default_rng(0)
    near = generator.normal(size=(64, 2)) * 2.0 ** generator.integers(-30, 30, (64, 2))
    anywhere = generator.integers(0, 1 << 64, (32, 2), np.uint64).view(np.float64)
    setup = "T x = isnan(a) || isinf(a) || a == 0 ? 3 : a, y = isnan(b) ? 2 : b, whole; int exponent;"
    pairs = np.array([*itertools.product(edges, edges), *near, *anywhere])
    check_operations("double", "dvec3", DOUBLE_OPERATIONS, setup, pairs)

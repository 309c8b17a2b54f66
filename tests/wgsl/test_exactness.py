"""What a driver could get wrong in WGSL that it accepts: `precise`, code after `discard`, and rearranged barriers."""

import random

import numpy as np
import pytest

import spirvane
from spirvane.devices.running import DeviceRun
from spirvane.workload.comparison import find_difference
from support import devices
from support.running import glsl
from support.translating import accepted, verify_each_lowering


def check(binary, without="", **given):
    """Bit for bit against the interpreter. Returns the WGSL."""

    def translate(code, **options):
        output = spirvane.to_wgsl(code, **options)
        return output._replace(source=output.source.replace(without, ""))

    verify_each_lowering(binary)
    expected = spirvane.run(binary, spirvane.Inputs(seed=1, size=(4, 4), **given), strict=True)
    prepared = DeviceRun(binary, expected.inputs, "webgpu", translate)
    actual = prepared.result(devices.on_webgpu(prepared.job))
    assert actual.buffers == expected.buffers if without else find_difference(expected, actual, 0) is None
    return accepted(binary).source


_FLOATS = "layout(local_size_x = 2) in; layout(binding = 0) buffer Data { vec4 data[2]; };"


@pytest.mark.parametrize(
    "body",
    [
        "precise float sum = v.x + v.y, taken = sum - v.x, rest = (v.x - (sum - taken)) + (v.y - taken); v.x = rest;",
        "precise vec2 back = (v.xz + v.yw) - v.yw; v.xy = back;",
        "precise float16_t back = (float16_t(v.z) + float16_t(v.w)) - float16_t(v.w); v.x = back;",
        "precise mat2 m = mat2(v) * mat2(v.wzyx) * v.z; precise vec2 r = v.zw * m + m * v.zw; v.xy = r;",
    ],
)
def test_precise_arithmetic_is_done_as_written(body):
    index = "data[gl_LocalInvocationIndex]"
    binary = glsl(f"{_FLOATS} void main() {{ vec4 v = {index}; {body} {index} = v; }}")
    floats = np.array([16777216, 1, 0.1, 1000, 1, 1e-9, -3e-3, 75], "f4")
    assert "spv_rounded" in check(binary, buffers={(0, 0): floats.tobytes()})


def test_a_product_from_elsewhere_is_not_fused_with_a_precise_sum():
    source = "float plus(float a, float b) { precise float sum = a + b; return sum; }"
    binary = glsl(f"{_FLOATS} {source} void main() {{ data[0].x = plus(data[1].x * data[1].y, 1.0); }}")
    assert "spv_rounded_f32(spv_rounded_f32(a) + spv_rounded_f32(b))" in accepted(binary).source


_REQUIRE = """layout(binding = 0) buffer Counter { uint turns; }; layout(location = 0) out vec4 colour;
    int require(int stride) { if (stride == 0) discard; return stride; }
    int stride() { return require(int(gl_FragCoord.x) % 4); }
    void walk(int by) { for (int at = 0, bound = 0; at < 6 && bound < 50; bound++, at += by) atomicAdd(turns, 1); }"""


@pytest.mark.parametrize(
    "body", ["walk(stride());", "for (int at = 0; at < 6; at += max(stride(), 1)) atomicAdd(turns, 1);"]
)
def test_a_discarded_fragment_turns_no_loop(body):

    check(glsl(f"{_REQUIRE} void main() {{ {body} colour = vec4(1); }}", "frag"), without="discard;")


def test_a_discard_that_no_loop_follows_costs_nothing():
    binary = glsl(_REQUIRE + "void main() { walk(1); colour = vec4(stride()); }", "frag")
    assert "is_discarded" not in accepted(binary).source


def test_a_memory_barrier_among_atomics_in_a_fragment_shader_is_a_difference():
    binary = glsl(_REQUIRE + "void main() { walk(1); memoryBarrier(); walk(2); }", "frag")
    with pytest.raises(spirvane.Unsupported, match="--allow memory-order"):
        spirvane.to_wgsl(binary)
    assert len(accepted(binary, allow=["memory-order"]).warnings) == 1


def random_statements(rng, depth, jumps, calls):
    """Each invocation takes its own way, and `x` records it."""

    def block(*more):
        return "{ " + random_statements(rng, depth - 1, jumps + list(more), calls) + " }"

    def statement():
        test, counter = f"(x >> {rng.randrange(8)}) % 3 != 0", f"i{depth}"
        simple = [f"x = x * 31 + {rng.randrange(99)};", "memoryBarrierShared();", "own[x % 2] += x; x ^= own[0];"]
        simple += [f"if (!({test})) {rng.choice(jumps)}", *calls]
        loop = ("break;", "continue;")
        nested = [
            lambda: f"if ({test}) {block()} else {block()}",
            lambda: f"for (uint {counter} = x % 4; {counter} < 3; {counter}++) {block(*loop)}",
            lambda: f"{{ uint {counter} = x % 3; do {block(*loop)} while ({counter}++ < 1); }}",
            lambda: f"switch (x % 4) {{ case 0: {block('break;')} case 2: {block()} break; default: {block()} }}",
        ]
        return rng.choice(nested)() if depth and rng.random() < 0.5 else rng.choice(simple)

    return " ".join(statement() for _ in range(rng.randint(2, 3)))


@pytest.mark.parametrize("seed", range(3))
def test_code_that_is_rearranged_around_barriers_does_the_same(seed):
    rng = random.Random(seed)
    helper = random_statements(rng, 2, ["return x + 1;"], [])
    main = random_statements(rng, 3, ["{ data[ID] = x; return; }"], ["x += helper(x);"])
    source = f"""layout(local_size_x = 8) in; layout(binding = 0) buffer Data {{ uint data[8]; }}; shared uint count;
        #define ID gl_LocalInvocationIndex
        uint helper(inout uint x) {{ uint own[2] = {{1, 2}}; {helper} return x; }}
        void main() {{
            uint x = data[ID] * 77 + ID, own[2] = {{3, 4}};
            atomicExchange(count, 0); if (ID == 0) memoryBarrierShared();
            {main} data[ID] = x;
        }}"""
    assert "skip" in check(glsl(source))

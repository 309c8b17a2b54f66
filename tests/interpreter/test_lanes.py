"""Lanes give what the scalar engine gives, and leave to it only the groups that they must."""

import tracemalloc

import numpy as np
import pytest

import spirvane
from spirvane.cli.run import main as run_command
from spirvane.interpreter.lanes import engine
from spirvane.interpreter.lanes.arrays import ARRAYS
from spirvane.interpreter.runner import Runner
from spirvane.semantics.numbers import NUMBERS
from support.crowds import crowd
from support.engines import agreed, run_in
from support.programs.generating import generate
from support.running import codes, compute, glsl

GROUPS, SIZE = 12, 8
HEAD = """layout(binding = 1) buffer More { int count, flag; uint8_t bytes[96]; }; shared int near[8];
    layout(binding = 2, r32i) uniform iimage2D image;"""


@pytest.fixture(autouse=True)
def narrow_slices(monkeypatch):
    monkeypatch.setattr(engine, "WIDEST", 32)


def dispatch(body, declarations=""):
    buffers = {(0, 0): np.arange(GROUPS * SIZE, dtype=np.int32), (0, 1): bytes(104)}
    inputs = spirvane.Inputs(workgroups=(GROUPS, 1, 1), subgroup_size=4, buffers=buffers, seed=0)
    return agreed(compute(f"int at = id % 8; {body}", HEAD + declarations, SIZE), inputs, 2000)


def test_random_shaders(monkeypatch):
    in_lanes, reports = 0, set()
    for seed in range(36):
        monkeypatch.setattr(engine, "WIDEST", 16 << seed % 3)
        result, groups = agreed(*crowd(seed), 1000)
        in_lanes += groups > 0
        reports.update(codes(result))
    assert in_lanes > 24 and len(reports) > 3


def test_random_assembly():
    in_lanes = 0
    for program in map(generate, range(10)):
        binary = spirvane.assemble(program.text, target_env=program.target_env)
        inputs = spirvane.Inputs(buffers=program.buffers, spec_constants=program.spec_constants)
        in_lanes += agreed(binary, inputs)[1]
    assert in_lanes > 4


# What it reports, and how many groups the scalar engine has to run.
DISPATCHES = {
    "int n = 0; for (int x = id + 1; x > 1; n++) x = x % 2 > 0 ? 3 * x + 1 : x / 2; data[id] = n;": ([], 0),
    "near[at] = id; barrier(); data[id] = near[7 - at];": ([], 0),
    "near[at] = id; subgroupBarrier(); data[id] = near[at ^ 1];": ([], 0),
    "if (id / 8 % 2 == 0) { near[at] = id; barrier(); data[id] = near[7 - at]; }": ([], 0),
    "data[id] = at; barrier(); bytes[id] = uint8_t(data[id ^ 1]);": ([], 0),
    "atomicAdd(count, id); atomicAdd(count, -3); imageAtomicMax(image, ivec2(at, 0), id);": ([], 0),
    "data[id] = atomicAdd(count, id);": ([], 1),
    "data[id] = atomicCompSwap(count, id & ~1, id + 1);": ([], 1),
    """near[at] = 0; barrier(); for (int i = 0; i < id % 3; i++) data[id] += atomicAdd(near[0], i + 1); barrier();
        data[id] ^= near[0];""": ([], 1),
    """near[at] = 0; for (int i = 0; i < 2; i++) {
        barrier(); data[id] += atomicAdd(near[0], id); data[id] ^= atomicExchange(near[0], at); }""": ([], 1),
    "int t[5]; t[id % 5] = id; t[at % 5] = 1; data[id] = t[id % 5];": ([], 0),
    "data[id == 70 ? 96 : id] = 1;": (["out-of-bounds"], 1),
    "data[id + 48] = 1;": (["out-of-bounds"], 1),
    "data[id] = 9 / (at - 1);": (["undefined-output"], 0),
    "if (9 / (at - 1) > 2) data[id] = 1;": (["undefined-branch"], 1),
    "int t[2] = int[](1, 2); data[id] = t[1 / (at - 1) & 1] * 0;": (["undefined-address"], 1),
    "if (id != 70) barrier();": (["divergent-barrier"], 1),
    "data[id == 70 ? 5 : id] = id;": (["data-race"], 1),
    "data[id == 70 ? 69 : id] = id;": (["data-race"], 1),
    "bytes[id == 70 ? 5 : id] = uint8_t(id);": (["data-race"], 1),
    "imageStore(image, id == 70 ? ivec2(0) : ivec2(at, id / 8), ivec4(id));": (["data-race"], 1),
    "if (id == 70) data[id] = count; else if (id < 64) atomicAdd(count, 1);": (["data-race"], 1),
    "near[at] = id; if (id / 8 != 9) barrier(); data[id] = near[at / 2];": (["data-race"], 1),
    "near[at] = id; subgroupBarrier(); data[id] = near[id == 70 ? 0 : at];": (["data-race"], 1),
    "if (id == 3) { flag = 1; memoryBarrier(); } if (id == 70) data[id] = atomicAdd(count, 1) + flag;": ([], 1),
    "if (id == 3) { memoryBarrier(); flag = 1; } if (id == 70) data[id] = atomicAdd(count, 1) + flag;": (
        ["data-race"], 1,
    ),
    "if (id == 3) flag = 1; barrier(); if (id == 5) memoryBarrier(); if (id == 70) atomicAdd(count, 1), flag++;": (
        [], 1,
    ),
    "data[id] = 0; while (id == 90) data[id]++;": (["step-limit"], 1),
}  # fmt: skip


@pytest.mark.parametrize("body", DISPATCHES)
def test_only_guilty_groups_are_handed_over(body):
    result, in_lanes = dispatch(body)
    assert (codes(result), GROUPS - in_lanes) == DISPATCHES[body]


@pytest.mark.parametrize(
    "body",
    [
        "for (int i = 0; i < 2; i++) data[id] = atomicAdd(count, 1);",
        "if (at == 1) data[id] = subgroupAdd(1); data[id] += atomicAdd(count, 1);",
        "data[id] = atomicAdd(count, 1); barrier(); data[id] ^= atomicExchange(count, id);",
        "atomicAdd(count, id); atomicXor(count, id);",
        "if (id == 3) atomicAdd(count, 5); if (id == 70) atomicMax(count, 2);",
    ],
)
def test_atomics_keep_the_scalar_order(body):
    assert dispatch(body)[0].depends_on_order


def test_every_computed_nan_is_the_same():
    body = "float x = intBitsToFloat(0xFF800001 + id); data[id] = floatBitsToInt(at > 3 ? x : at > 1 ? -x : x * 2.0);"
    found = dispatch(body)[0].buffers[0, 0].view(np.uint32)
    assert found[:6].tolist() == [0x7FC00000] * 4 + [0xFF800005, 0xFF800006]


def test_a_function_near_a_tie_is_the_c_librarys(monkeypatch):
    tie = np.array([1 + 2.0**-24])
    monkeypatch.setattr(np, "exp", lambda _: np.nextafter(tie, 0))
    assert ARRAYS.function("exp", 32, np.log(tie) + 1e-15) == NUMBERS.function("exp", 32, np.log(tie[0]) + 1e-15) > 1


def test_a_fused_product_is_rounded_once():
    left, right, addend = (np.array([each], np.float32) for each in (1 + 2.0**-12, 1 + 2.0**-12, 2.0**-70))
    assert ARRAYS.multiply_add(left, right, addend, 32) == np.float32(1 + 2.0**-11 + 2.0**-23)


def test_a_choice_between_many_keeps_their_bits():
    chance = np.random.default_rng(0)
    condition, (one, other) = chance.random(2000) < 0.5, chance.integers(1 << 32, size=(2, 2000), dtype=np.uint32)
    chosen = ARRAYS.select(condition, one.view(np.float32), other[:1].view(np.float32))
    assert (chosen.view(np.uint32) == np.where(condition, one, other[0])).all()


def test_the_lesser_of_two_zeros_is_the_scalar_engines():
    source = """#extension GL_EXT_shader_atomic_float2 : enable
        layout(local_size_x = 2) in; layout(binding = 0) buffer Data { float least; };
        void main() { if (gl_LocalInvocationIndex == 1u) atomicMin(least, -0.0); if (gl_LocalInvocationIndex == 0u)
            atomicMin(least, 0.0); }"""
    result, _ = agreed(glsl(source), spirvane.Inputs(buffers={(0, 0): np.ones(1, np.float32)}))
    assert result.buffers[0, 0].tobytes() == bytes(4)


def test_device_addresses():
    declarations = """layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 4) buffer Node { int numbers[8]; Node next; };
        layout(binding = 3) buffer Start { Node first; };"""
    result, in_lanes = dispatch("Node node = at > 3 ? first.next : first; data[id] = node.numbers[at];", declarations)
    assert not result.undefined and in_lanes == GROUPS and result.buffers[0, 0].min() > 0


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_is_shown_on_a_terminal_only(is_terminal, monkeypatch, capsys, tmp_path):
    (tmp_path / "fill.spv").write_bytes(compute("data[id] = id;", size=SIZE))
    monkeypatch.setattr("spirvane.cli.run._QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert run_command([str(tmp_path / "fill.spv"), "--random-inputs=0", "--workgroups=8,1,1"]) == 0
    assert ("100%" in capsys.readouterr().err) == is_terminal


def test_calls_that_would_grow_too_large_are_left_to_the_scalar_engine(monkeypatch):
    monkeypatch.setattr("spirvane.interpreter.lanes.builder._MOST_STEPS", 2000)
    calls = "".join(f"int f{n + 1}(int x) {{ return x > 0 ? f{n}(x - 1) : f{n}(x + 2); }}" for n in range(40))
    assert dispatch("data[id] = f40(id);", "int f0(int x) { return x; }" + calls)[1] == 0


def test_the_engine_is_chosen_by_the_number_of_invocations():
    binary = compute("data[id] = id;")
    for count, forced, in_lanes in [(8, "", 0), (64, "", 0), (256, "", 256), (8, "lanes", 8), (64, "scalar", 0)]:
        inputs = spirvane.Inputs(workgroups=(count, 1, 1), seed=0)
        runner = Runner(binary, inputs)
        run_in(forced, runner, inputs)
        assert runner.groups_in_lanes == in_lanes
    with pytest.raises(spirvane.UsageError, match="SPIRVANE_ENGINE"):
        run_in("quick", runner, inputs)


def test_a_small_run_takes_to_lanes_once_it_proves_long():
    binary = compute("for (int i = 0; i < 700; i++) data[id] += i;")
    inputs = spirvane.Inputs(workgroups=(64, 1, 1), seed=0)
    assert 55 < agreed(binary, inputs, engine="")[1] < 64


def test_memory_follows_the_buffers_and_progress_is_told(monkeypatch):
    monkeypatch.setattr(engine, "WIDEST", 1 << 13)
    data, told = np.arange(1 << 18, dtype=np.int32), []
    inputs = spirvane.Inputs(workgroups=(1 << 10, 1, 1), buffers={(0, 0): data})
    runner = Runner(compute("data[id] *= 3;", size=256), inputs)
    tracemalloc.start()
    result = runner.run(inputs, progress=lambda *counts: told.append(counts))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.buffers[0, 0] == 3 * data).all() and peak < 10 * data.nbytes
    assert told == [(done, 1 << 10) for done in range(32, 1025, 32)]


def test_slices_shrink_to_fit_the_memory_limit(monkeypatch):
    monkeypatch.setattr(engine, "WIDEST", 1 << 16)
    binary = compute(
        "int sum = 0; for (int i = 0; i < 40; i++) sum += data[(id + i) % 64]; data[64 + id] = sum;", size=64
    )
    inputs, told = spirvane.Inputs(workgroups=(32, 1, 1), buffers={(0, 0): np.ones(64 * 33, np.int32)}), []
    runner = Runner(binary, inputs, memory_limit=2)
    assert set(runner.run(inputs, progress=lambda *counts: told.append(counts)).buffers[0, 0][64:]) == {40}
    assert runner.groups_in_lanes == 32 and len(told) > 1


def test_a_race_is_found_after_more_reads_than_can_be_remembered(monkeypatch):
    monkeypatch.setattr(engine, "_SLICE_BYTES", 1 << 15)
    body = "near[at] = id; barrier(); id += near[0] * 0; for (int i = 0; i < 60; i++) data[id] += near[1 + i * at % 7];"
    assert dispatch(body)[1] == GROUPS
    assert "data-race" in codes(dispatch(body + "if (id == 70) near[0] = 1;")[0])


def test_one_group_with_too_much_to_remember_does_not_slow_the_rest(monkeypatch):
    monkeypatch.setattr(engine, "_SLICE_BYTES", 1 << 15)
    assert dispatch("for (int i = 0; i < (id / 8 == 2 ? 40 : 1); i++) atomicAdd(count, i);")[1] == GROUPS - 1


def test_an_undefined_colour_is_reported_once_and_masked_everywhere():
    source = "layout(location = 0) out vec4 colour; void main() { colour = vec4(sqrt(gl_FragCoord.x - 3.0)); }"
    result, in_lanes = agreed(glsl(source, "frag"), spirvane.Inputs(size=(7, 7)))
    assert codes(result) == ["undefined-output"] and in_lanes == 15 and result.outputs[0].mask.sum() == 3 * 7 * 4

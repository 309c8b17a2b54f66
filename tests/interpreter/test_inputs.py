"""Giving a shader its inputs from Python, and reading its results."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spirvane
from spirvane import Inputs, UsageError
from support.running import compute, compute_assembly, glsl

SCENE = """
    struct Light { vec3 place; float power; uint flags[2]; };
    layout(binding = 0) uniform Camera { layout(row_major) mat2 turn; int8_t level; double far; } camera;
    layout(binding = 1) buffer Scene { int count; Light lights[]; } scene;
    void main() { scene.count = scene.lights.length() + int(camera.turn[1][0]) + int(camera.level); }"""
LIGHT = {"place": [1, 2, 3], "power": 4, "flags": [5, 6]}


def run_scene(**values):
    return spirvane.run(glsl(SCENE), values={"turn": 0, "count": 0, **values}, strict=True)


@pytest.mark.parametrize(
    "values",
    [
        {"scene": {"lights": [{}, LIGHT]}},
        {"Scene.lights": [{}, [[1, 2, 3], 4, [5, 6]]]},
        {"lights": [0] * 6 + [1, 2, 3, 4, 5, 6]},
        {"lights": np.array([[0] * 6, [1, 2, 3, 4, 5, 6]])},
        {"lights[1]": LIGHT},
        {"lights": {"zeros": 2}, "lights[1].place": [1, 2, 3], "lights[1].power": 4, "scene.lights[1].flags": (5, 6)},
    ],
)
def test_the_ways_to_give_a_value_by_name(values):
    result = run_scene(**values)
    assert result["count"] == 2
    assert {key: value.tolist() for key, value in result["scene"]["lights"][1].items()} == LIGHT


def test_a_matrix_is_given_by_column_whatever_its_layout():
    result = run_scene(turn=[[1, 2], [30, 4]], level=-5)
    assert result["count"] == 25
    assert np.frombuffer(result.buffers[0, 0], np.float32, 6).tolist() == [1, 30, 0, 0, 2, 4]
    assert result["turn"].tolist() == [[1, 2], [30, 4]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"cuont": 1}, "nothing called 'cuont'.*count"),
        ({"scene.lights[0].powr": 1}, "no part 'powr'.*power"),
        ({"count": 1.5}, "i32 cannot hold"),
        ({"level": 128}, "i8 cannot hold"),
        ({"lights[0].flags": [1, -1]}, "u32 cannot hold"),
        ({"turn": [1, 2, 3]}, "needs 4 number"),
        ({"count": "many"}, "cannot be many"),
        ({"count": b"\0"}, "needs 4 bytes, found 1"),
    ],
)
def test_a_wrong_value_is_named(values, message):
    with pytest.raises(UsageError, match=message):
        run_scene(**values)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"buffers": {(0, 1): bytes(16)}}, r'"camera" \(set 0, binding 0\) is missing: it needs 48 bytes'),
        ({"buffers": {(0, 0): bytes(47), (0, 1): bytes(16)}}, r"binding 0\) has 47 bytes, but needs 48"),
        ({"buffers": {(0, 0): bytes(48)}}, r'binding 1\) is missing.*32 bytes for each element of "lights"'),
        ({"buffers": {(0, 0): [1], (0, 1): bytes(16)}}, "must be bytes or a NumPy array, found list"),
        ({"buffers": {0: b""}}, r"not \(set, binding\)"),
        ({"workgroups": (1, 1, 1, 1)}, "workgroups must be 3"),
        ({"subgroup_size": 3}, "power of two"),
        ({"buffer": {}}, "no input called 'buffer'.*buffers"),
        ({"spec_constants": {"size": 1}}, "no specialization constant called 'size'"),
        ({"entry_point": "other"}, "other"),
        ({"step_limit": 0}, "step_limit"),
    ],
)
def test_what_is_missing_or_wrong_is_named(given, message):
    with pytest.raises(UsageError, match=message):
        spirvane.run(glsl(SCENE), **given)


def test_buffers_come_back_as_they_were_given_and_the_inputs_are_untouched():
    binary = compute_assembly("OpStore %out %c3")
    array, data = np.zeros((2, 2), np.uint32), bytearray(4)
    assert spirvane.run(binary, buffers={(0, 0): array}).buffers[0, 0].tolist() == [[3, 0], [0, 0]]
    assert spirvane.run(binary, buffers={(0, 0): data, (4, 4): b"spare"}).buffers == {
        (0, 0): b"\3\0\0\0",
        (4, 4): b"spare",
    }
    assert not array.any() and not any(data)


def test_a_record_array_from_reflection_is_a_buffer():
    binary = glsl(SCENE)
    camera, scene = (np.zeros((), each.type.dtype(3)) for each in spirvane.reflect(binary).descriptors)
    camera["level"] = 4
    assert spirvane.run(binary, buffers={(0, 0): camera, (0, 1): scene}).buffers[0, 1]["count"] == 7


def test_generated_inputs_depend_only_on_the_seed():
    binary = compute_assembly("")
    first, again, other = (spirvane.run(binary, seed=seed)["data"] for seed in (1, 1, 6))
    assert len(first) == 1024
    assert first.tolist() == again.tolist() != other.tolist()
    assert first[:8].tolist() == [13, 3, 4, 12, 10, 14, 5, 11]


def test_threads_and_other_processes_can_share_inputs():
    binary = compute("for (int i = 0; i < 200; i++) { data[id] += subgroupAdd(data[id]) % 7; barrier(); }", size=4)
    inputs = [pickle.loads(pickle.dumps(Inputs(seed=seed))) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda each: spirvane.run(binary, each).buffers, inputs))
    assert together == [spirvane.run(binary, each).buffers for each in inputs]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            {
                "preamble": 'OpCapability ShaderClockKHR OpExtension "SPV_KHR_shader_clock"',
                "declarations": "%pair = OpTypeVector %u32 2",
                "body": "%now = OpReadClockKHR %pair %c3",
            },
            "OpReadClockKHR",
        ),
        (
            {
                "decorations": """OpDecorate %tight ArrayStride 3
                    OpDecorate %Tight Block OpMemberDecorate %Tight 0 Offset 0""",
                "declarations": """%tight = OpTypeRuntimeArray %u32 %Tight = OpTypeStruct %tight
                    %to_tight = OpTypePointer StorageBuffer %Tight %other = OpVariable %to_tight StorageBuffer""",
                "body": "",
            },
            "elements overlap",
        ),
        (
            {
                "declarations": "%to_own = OpTypePointer Private %Data %own = OpVariable %to_own Private",
                "body": "%length = OpArrayLength %u32 %own 0",
            },
            "runtime array outside a buffer",
        ),
        (
            {
                "declarations": """%f32 = OpTypeFloat 32 %half = OpConstant %f32 0.5
                    %Image = OpTypeImage %u32 Buffer 0 0 0 2 R32ui %to_image = OpTypePointer UniformConstant %Image
                    %image = OpVariable %to_image UniformConstant""",
                "preamble": "OpCapability ImageBuffer",
                "decorations": "OpDecorate %image Binding 1",
                "body": "%handle = OpLoad %Image %image OpImageWrite %handle %half %c1",
            },
            "coordinate of floats",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_run_is_refused(parts, message):
    with pytest.raises(spirvane.Unsupported, match=message):
        spirvane.run(compute_assembly(**parts), seed=0)

"""Kernels take NumPy's arrays as they come."""

import copy
import os
import pickle
import runpy
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import spirvane
from spirvane import Kernel
from spirvane.devices import drivers
from spirvane.devices.device import open_device
from support import counting, devices, peers

AXPY = """#version 450
layout(local_size_x = 2) in;
layout(constant_id = 3) const float bias = 0;
layout(binding = 0) buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(binding = 2) uniform Settings { float scale; uint count; } settings;
void main() { uint i = gl_GlobalInvocationID.x; if (i < settings.count) y[i] += settings.scale * x[i] + bias; }
"""
PARTICLES = """#version 450
struct Particle { vec3 position; float ages[2]; mat2x3 frame; };
layout(binding = 0, std140) buffer World { uint count; Particle particles[]; } world;
layout(binding = 1) buffer Points { vec3 points[]; };
layout(push_constant) uniform Push { layout(row_major) mat2x3 by_row; mat2x3 by_column; bool moves; };
void main() {
    uint i = gl_WorkGroupID.x;
    if (moves) world.particles[i].position += points[i];
    world.particles[i].ages[1] = world.particles[i].frame[1][2];
    points[i] = by_row[1] + by_column[1];
    if (i == 0) world.count = world.particles.length();
}
"""


@pytest.fixture(scope="module")
def axpy():
    return Kernel(peers.compile_glsl(AXPY))


def test_the_example_of_the_manual():
    path = Path(__file__).parents[2] / "examples/test_reduction.py"
    example = runpy.run_path(str(path))
    example["test_sum"](100)
    example["test_a_missing_barrier_is_found"]()
    assert path.read_text() in (path.parents[1] / "docs/authoring.md").read_text()
    assert len(path.read_text().splitlines()) <= 40


def test_a_call_is_in_place_and_run_is_not(axpy):
    x, y = np.float32([1, 2, 3]), np.float32([10, 20, 30])
    assert axpy.run(2, x=x, y=y, scale=2, count=3)["y"].tolist() == [12, 24, 36]
    assert y.tolist() == [10, 20, 30]
    assert axpy(workgroups=(2, 1), x=x, y=y, settings={"scale": 2, "count": 3}, bias=0.5) is None
    assert y.tolist() == [12.5, 24.5, 36.5]


@pytest.mark.parametrize("view", [lambda a: a[::2, 1], lambda a: a.T, lambda a: a[::-1], lambda a: a.astype(">f4")])
def test_any_strides_and_byte_order(axpy, view):
    y = view(np.arange(12, dtype="f4").reshape(4, 3))
    expected = y + np.arange(y.size).reshape(y.shape)
    x = np.arange(y.size, dtype="f4")
    x.flags.writeable = False
    axpy(6, x=x, y=y, scale=1, count=y.size)
    assert (y == expected).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": np.zeros(2)}, "'y' holds float32, but was given float64"),
        ({"y": np.broadcast_to(np.float32(0), 2)}, "writes 'y', found a read-only array"),
        ({"y": [0, 0]}, "writes 'y', found list"),
        ({"y": b"12345678"}, "frombuffer"),
        ({"y": np.zeros(2, [("a", "f4")])}, "needs plain numbers"),
        ({"y": None}, "is missing"),
        ({"count": None}, "also needs count"),
        ({"count": -1}, "cannot hold"),
        ({"count": 1.5}, "cannot hold"),
        ({"count": [1, 2]}, "needs the shape"),
        ({"count": "2"}, "needs numbers"),
        ({"settings": {"count": 1}}, "given twice"),
        ({"x[0]": 1}, "whole array"),
        ({"scales": 1}, "did you mean scale"),
        ({"bais": 1}, "did you mean bias"),
        ({"bias": [1]}, "must be a number"),
    ],
)
def test_wrong_arguments(axpy, changes, message):
    arguments = {"x": [1, 2], "y": np.zeros(2, "f4"), "scale": 1, "count": 2} | changes
    with pytest.raises(spirvane.UsageError, match=message):
        axpy(1, **{name: given for name, given in arguments.items() if given is not None})


def test_an_empty_array(axpy):
    assert axpy.run(0, x=[], y=np.zeros((0, 3), "f4"), scale=1, count=0)["y"].shape == (0, 3)


def test_outputs_may_not_overlap():
    b = spirvane.Builder()
    b.buffer("first", b.array(b.i32))[0] = b.buffer("second", b.array(b.i32))[1] = 1
    kernel, array = Kernel(b.build()), np.zeros(4, "i4")
    with pytest.raises(spirvane.UsageError, match="share memory"):
        kernel(1, first=array, second=array)
    kernel(1, first=array[::2], second=array[1::2])
    assert array.tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize("is_reflected", [False, True])
def test_structs_padding_and_matrices(is_reflected):
    kernel = Kernel(peers.compile_glsl(PARTICLES))
    own = [("frame", "f4", (2, 3)), ("position", "f4", 3), ("ages", "f4", 2)]
    particles = np.zeros(2, kernel.dtype("particles") if is_reflected else own)
    assert kernel.dtype("particles").itemsize == 80
    frames = particles["frame"]["value"] if is_reflected else particles["frame"]
    frames[:, 1, 2] = [7, 8]
    points, count = np.float32([[1, 2, 3], [4, 5, 6]]), np.zeros(1, "u4")
    matrices = {"by_row": np.arange(6.0).reshape(3, 2), "by_column": [[0, 0, 0], [10, 20, 30]]}
    kernel(2, particles=particles, count=count, points=points, moves=True, **matrices)
    assert particles["position"].tolist() == [[1, 2, 3], [4, 5, 6]]
    assert (particles["ages"]["value"] if is_reflected else particles["ages"]).tolist() == [[0, 7], [0, 8]]
    assert (points.tolist(), count.tolist()) == ([[11, 23, 35]] * 2, [2])
    world = np.zeros((), kernel.dtype("world", 5))
    assert kernel.run(1, world=world, points=points, moves=False, **matrices)["world"]["count"] == 5
    with pytest.raises(spirvane.UsageError, match=r"needs the shape \(any, 3\); found \(3, 4\)"):
        kernel(1, world=world, points=np.zeros((3, 4), "f4"), moves=False, **matrices)


def test_undefined_behaviour_raises_and_changes_nothing(axpy):
    y = np.zeros(1, "f4")
    with pytest.raises(spirvane.UndefinedBehavior):
        axpy(1, x=[1, 1], y=y, scale=1, count=2)
    assert y.tolist() == [0]
    lenient = Kernel(peers.compile_glsl(AXPY), strict=False)
    lenient(1, x=[1, 1], y=y, scale=1, count=2)
    assert lenient.undefined
    assert y.tolist() == [1]


def test_copies_keep_their_options():
    kernel = Kernel(peers.compile_glsl(AXPY), spec_constants={3: 5})
    for each in (pickle.loads(pickle.dumps(kernel)), copy.deepcopy(kernel)):
        assert each.run(1, x=[0], y=[0], scale=1, count=1)["y"] == 5
        assert each.run(1, x=[0], y=[0], scale=1, count=1, bias=6)["y"] == 6


def call_often(kernel):
    for count, bias in [(1, 0), (2, 0), (3, 1), (4, 0), (5, 1)]:
        found = kernel.run(3, x=[1] * count, y=[1] * count, scale=count, count=count, bias=bias)["y"]
        assert found.tolist() == [1 + count + bias] * count


def test_the_interpreter_compiles_once_for_each_specialization(monkeypatch):
    from spirvane.interpreter.scalar.program import Program

    monkeypatch.setenv("SPIRVANE_ENGINE", "scalar")
    with mock.patch.object(Program, "__init__", autospec=True, side_effect=Program.__init__) as compiled:
        call_often(Kernel(peers.compile_glsl(AXPY)))
    assert compiled.call_count == 2


@pytest.mark.parametrize("device", [None, "naga"])
def test_a_break_in_a_switch_leaves_the_loop(device, monkeypatch):
    for name, value in devices.environment().items() if device else []:
        monkeypatch.setenv(name, value)
    b = spirvane.Builder(lines=True)
    total = b.buffer("total", b.i32)
    with b.range(2), b.range(5) as step:
        with b.switch(step), b.default(), b.switch(step), b.case(3):
            b.break_()
        total += 1
    assert Kernel(b.build(), device=device).run(1, total=0)["total"] == 6


@pytest.mark.parametrize("device", ["vulkan", "webgpu"])
def test_a_device_compiles_once_for_each_specialization(device, monkeypatch):
    for name, value in devices.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.setenv("VK_SPIRVANE_COUNTING", "1")  # So that it gets a child of its own.
    child = open_device(device)._child
    child.call(drivers.device_name, device, "")
    child.call(counting.start, device)
    with mock.patch("spirvane.wgsl.api.to_wgsl", wraps=spirvane.to_wgsl) as translated:
        call_often(Kernel(peers.compile_glsl(AXPY), device=device))
    assert (child.call(counting.pipelines), translated.call_count) == (2, 2 * (device == "webgpu"))
    child.close()

"""OpenCL kernels, as clang and llvm-spirv compile them. NumPy says what they must give."""

from functools import cache

import numpy as np
import pytest

import spirvane
from support.commands import spirvane_command
from support.peers import SHADERS
from support.running import codes, compute

FOLDER = SHADERS / "kernels"
ITEM = np.dtype(
    {"names": ["tag", "place", "count"], "formats": ["i1", "3f4", "i2"], "offsets": [0, 16, 32], "itemsize": 48}
)


@cache
def module(name, *change):
    text = (FOLDER / f"{name}.spvasm").read_text()
    assert not change or change[0] in text
    return spirvane.assemble(text.replace(*change) if change else text, target_env="spv1.2")


def run(file, kernel, *arguments, strict=True, **given):
    return spirvane.run(module(file), entry_point=kernel, arguments=arguments, strict=strict, **given)


def test_arguments_by_position_or_by_name():
    x, y = np.linspace(0, 1, 100, dtype=np.float32), np.ones(100, np.float32)
    by_position = run("basics", "saxpy", y, x, 0.3, 100, global_size=128)
    by_name = run("basics", "saxpy", y, values={"n": 100, "a": 0.3, "x": x}, workgroups=(2, 1, 1), local_size=64)
    assert by_position["y"].tolist() == by_name["y"].tolist() == (np.float32(0.3) * x + y).tolist()


def test_local_memory_barriers_and_atomics():
    numbers = np.arange(-20, 12)
    assert run("basics", "sum", numbers, {"zeros": 8}, [0], global_size=32, local_size=8)["total"] == numbers.sum()


def test_built_ins():
    y = np.arange(6).repeat(4)
    found = run("basics", "places", np.zeros(24, np.uint32), global_size=(4, 6), local_size=(2, 3))["out"]
    assert found.dtype == np.uint32
    assert found.tolist() == (20042 + y // 3 * 1000 + y % 3 * 100).tolist()


def test_printf():
    printed = run("basics", "speak", -2, [1.25, 2], global_size=2).printed
    assert [each.text for each in printed] == [f"{n}   1.2,  2.0 hi  |fe!\n" for n in (-2, -1)]


def test_functions_of_a_whole_workgroup():
    numbers, staged = np.arange(8).reshape(2, 4), np.arange(8).reshape(2, 4) * 1000
    found = run("basics", "together", numbers, staged, global_size=8, local_size=4)["numbers"]
    assert found.tolist() == (numbers.cumsum(1) + 100 * numbers[:, 2:3] + staged[:, ::-1]).ravel().tolist()


def test_structs_have_the_layout_of_c_and_are_passed_by_value():
    by = np.array([(1, (1, 2, 3), 20)], ITEM)
    result = run("pointers", "structs", np.zeros(2, ITEM), by, bytes(10))
    item = np.frombuffer(result.buffers[0, 0], ITEM)[1]
    assert (item["tag"], item["place"].tolist(), item["count"]) == (1, [1, 2, 3], 42)
    assert result.buffers[0, 2] == bytes(6) + np.int32(47).tobytes()


def test_pointers_are_stored_compared_and_cast():
    assert run("pointers", "walk", [5, 2, 9, 4], 4)["numbers"].tolist() == [114, 258, 9, 4]


@pytest.mark.parametrize(("start", "steps"), [(6, 8), (7, 16)])
def test_a_loop_with_two_entries(start, steps):
    assert run("pointers", "tangle", [0], start)["out"] == steps


def test_vector_loads_and_halves():
    result = run("pointers", "vectors", [0, 0, 0, 1.25, 2.5, -0.25], [1.5, 0, 0, 0])
    assert result["numbers"].tolist() == [-9.75, 20.5, 10.75, 256.5, 2.5, -0.25]
    assert result["halves"].tolist() == [1.5, 0, 2048, 2048]


@pytest.mark.parametrize(
    ("n", "found"), [(1, []), (2, ["out-of-bounds"]), (-1, ["out-of-bounds"]), (99, ["undefined-address"])]
)
def test_a_pointer_may_stray_but_reaches_only_its_own_allocation(n, found):
    result = run("pointers", "stray", [0, 0], [7, 7], n, strict=False)
    assert codes(result) == found
    assert result["second"].tolist() == [7, 7]


def test_padding_may_be_left_undefined_but_a_member_may_not():
    assert run("pointers", "padded", {"zeros": 1}, {"zeros": 1}, {"_0": 1, "_1": 2})["pairs"] == [{"_0": 1, "_1": 2}]
    assert codes(run("pointers", "padded", {"zeros": 1}, {"zeros": 1}, {"_0": 0}, strict=False)) == ["undefined-output"]


def test_a_missing_barrier():
    racing = module("basics", "OpControlBarrier", "OpNop ;")
    given = {"entry_point": "sum", "arguments": [[1] * 4, {"zeros": 4}, [0]], "local_size": 4}
    assert set(codes(spirvane.run(racing, **given))) == {"data-race", "undefined-output"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"arguments": [[1], [1], 1]}, 'the argument "n"'),
        ({"arguments": [1] * 5}, "too many"),
        ({"arguments": {"n": 1}}, "must be a list"),
        ({"seed": 0, "global_size": 6, "local_size": 4}, "multiple"),
        ({"seed": 0, "global_size": 0}, "global_size"),
        ({"seed": 0, "global_size": 8, "workgroups": (3, 1, 1)}, "workgroups"),
        ({"seed": 0, "values": {"n": 0.5}}, "cannot hold"),
    ],
)
def test_wrong_inputs(given, message):
    with pytest.raises(spirvane.UsageError, match=message):
        spirvane.run(module("basics"), entry_point="saxpy", **given)


def test_only_the_interpreter_runs_kernels_and_only_kernels_take_sizes():
    with pytest.raises(spirvane.Unsupported, match="kernel on a device"):
        spirvane.run(module("basics"), entry_point="saxpy", seed=0, device="vulkan")
    with pytest.raises(spirvane.UsageError, match="for OpenCL kernels"):
        spirvane.run(compute(""), local_size=2)


@pytest.mark.parametrize(
    ("kernel", "change", "place"),
    [("saxpy", ("OpSLessThan", "OpSLessThanEqual"), "y["), ("speak", ("OpIAdd", "OpISub"), "printf")],
)
def test_equiv(kernel, change, place, tmp_path):
    first, second = module("basics"), module("basics", *change)
    assert spirvane.equiv(first, first, entry_point=kernel, runs=2)
    outcome = spirvane.equiv(first, second, entry_point=kernel)
    assert outcome.difference.place.startswith(place)
    outcome.inputs.save(tmp_path / "inputs.json")
    inputs = spirvane.Inputs.load(tmp_path / "inputs.json")
    assert spirvane.run(first, inputs).difference(spirvane.run(second, inputs))


def test_the_command():
    flags = ["--entry-point", "saxpy", "--arg", "[1,1]", "--arg", "[2,3]", "--set", "a=2", "--set", "n=2"]
    done = spirvane_command("run", "-", *flags, "--global-size", "4", "--profile", data=module("basics"))
    assert done.text.endswith("4          2  in all\ny: array<f32> = [5.0, 7.0]\n")


def test_a_trace_despite_the_invalid_debug_information_of_llvm_spirv():
    assert spirvane.validate(module("lines"))
    steps = run("lines", "negate", [5, 6], global_size=2, trace=1).trace
    assert [(step.reads, step.writes) for step in steps if step.line == 3] == [
        ({"numbers[1]": 6, "i": 1}, {"numbers[1]": -6})
    ]

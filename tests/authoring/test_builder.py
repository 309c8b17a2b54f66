"""What a Builder writes is valid, and computes what the Python says."""

import itertools
import operator
import re

import numpy as np
import pytest

import spirvane
from spirvane import Builder, Kernel
from spirvane.authoring.library import FUNCTIONS
from support import peers

DTYPES = {f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iuf" for size in (1, 2, 4, 8)[kind == "f" :]}


def each(compute, *arrays, **options):
    """The results of `compute(b, *elements)`, which is one value or several, for each index."""
    b = Builder(workgroup_size=len(arrays[0]), **options)
    index = b.builtin("LocalInvocationIndex")
    given = {f"in{at}": array for at, array in enumerate(arrays)}
    names = {dtype: name for name, dtype in DTYPES.items()}
    found = compute(b, *[b.buffer(name, b.array(getattr(b, names[one.dtype])))[index] for name, one in given.items()])
    values = found if isinstance(found, list) else [found]
    for at, value in enumerate(values):
        value = b.u32(value) if value.type is b.bool else value
        b.buffer(f"out{at}", b.array(value.type))[index] = value
        given[f"out{at}"] = np.zeros(len(arrays[0]), DTYPES[value.type.name])
    Kernel(b.build())(1, **given)
    results = [given[f"out{at}"].tolist() for at in range(len(values))]
    return results if isinstance(found, list) else results[0]


def declared(binary):
    return set(re.findall(r'Op(?:Capability|Extension) "?(\w+)', spirvane.disassemble(binary))) - {"Shader"}


@pytest.mark.parametrize("name", DTYPES)
def test_operators_are_numpys(name):
    numbers = [1, 2, 7, 100] + ([] if name[0] == "u" else [-1, -2, -7, -100])
    left, right = np.array(list(itertools.product(numbers, repeat=2)), DTYPES[name]).T
    names = "add sub mul floordiv mod lt le gt ge eq ne " + ("truediv" if name[0] == "f" else "and_ or_ xor")
    operations = [getattr(operator, one) for one in names.split()]
    operations += [lambda x, y: -x, lambda x, y: abs(x), lambda x, y: x**2, lambda x, y: 100 - x, lambda x, y: x**0]
    operations += [] if name[0] == "f" else [lambda x, y: ~x, lambda x, y: x >> 2, lambda x, y: x << (y & 3)]
    found = each(lambda b, x, y: [one(x, y) for one in operations], left, right)
    assert found == [one(left, right).tolist() for one in operations]


@pytest.mark.parametrize("name", DTYPES)
def test_conversions_are_numpys(name):
    numbers = np.array([0, 1, 100, 3.75 if name[0] == "f" else -3]).astype(DTYPES[name])
    targets = [one for one in DTYPES if not (name[0] == "u" and one == "f16")]
    found = each(lambda b, x: [getattr(b, one)(x) for one in targets] + [b.bool(x)], numbers)
    assert found == [numbers.astype(DTYPES[one]).tolist() for one in targets] + [[0, 1, 1, 1]]


def test_nan_differs_from_itself():
    assert each(lambda b, x: [x != x, x == x, b.is_nan(x)], np.float32([np.nan, 1])) == [[1, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("name", "bounds"),
    [
        ("i32", (5,)), ("i32", (-2, 3)), ("i32", (3, -4, -2)), ("i32", (5, 2)), ("u32", (5, 0, -2)),
        ("u32", (3, 0, -1)), ("u8", (200, 255, 50)), ("i8", (-128, 127, 100)), ("i8", (127, -128, -128)),
    ],
)  # fmt: skip
def test_range_is_pythons(name, bounds):
    def compute(b, _):
        scalar, totals = getattr(b, name), [b.variable(b.i32), b.variable(b.i32)]
        as_values = [scalar(one) if one >= 0 or name[0] == "i" else one for one in bounds]
        for total, given in zip(totals, [[as_values[0], *bounds[1:]], as_values], strict=True):
            with b.range(*given) as number:
                total.store(total * 7 + b.i32(number) + 1)
        return totals

    expected = 0
    for number in range(*bounds):
        expected = expected * 7 + number + 1
    assert each(compute, np.int32([0])) == [[expected]] * 2


def test_choices_loops_and_functions():
    def compute(b, x):
        @b.function(b.i32, b.reference(b.i32), returns=b.i32)
        def collatz(start, highest):
            number, steps = b.variable(start), b.variable(0)
            with b.loop():
                highest.store(b.max(highest, number))
                with b.if_(number == 1):
                    b.return_(steps)
                steps += 1
                with b.switch(number % 2):
                    with b.case(0):
                        number //= 2
                        b.continue_()
                    with b.default():
                        number.store(3 * number + 1)

        highest, grade, root = b.variable(b.i32), b.variable(b.i32), b.variable(b.i32)
        with b.if_(x < 2):
            grade.store(10)
        with b.elif_(lambda: x < 4):
            grade.store(20)
        with b.elif_(lambda: x < 7):
            grade.store(30)
        with b.else_():
            grade.store(40)
        with b.while_(lambda: root < 100):
            with b.if_(root * root >= x):
                b.break_()
            root += 1
        return [collatz(x, highest), highest, grade, root]

    assert each(compute, np.int32([1, 3, 6, 7])) == [[0, 7, 8, 16], [1, 16, 16, 52], [10, 20, 30, 40], [1, 2, 3, 3]]


def test_an_element_is_read_when_it_is_indexed():
    b = Builder()
    data = b.buffer("data", b.array(b.ivec2))
    first = data[0]
    data[0], data[1] = data[1], data[0]
    data[2] = b.ivec2(first.y, first[data[2].x])
    data[3].yx = data[3] + 1
    data[3, 0] += 10
    array = np.int32([[1, 2], [3, 4], [0, 0], [5, 6]])
    Kernel(b.build())(1, data=array)
    assert array.tolist() == [[3, 4], [1, 2], [2, 1], [17, 6]]


def test_only_what_is_used_is_read():
    """Or else these would race."""
    b = Builder(workgroup_size=2)
    data, lane = b.buffer("data", b.array(b.uvec4)), b.builtin("LocalInvocationIndex")
    with b.if_(lane == 0):
        data[0].x += 1
    with b.else_():
        data[0].y += 2
    b.atomic_add(data[0].z, 3)
    assert Kernel(b.build()).run(1, data=[[0, 0, 0, 0]])["data"].tolist() == [[1, 2, 6, 0]]


def test_vectors_matrices_arrays_and_structs():
    def compute(b, x):
        matrix = b.matrix(b.f32, 2, 3)((x, 2, 3), b.vec3(b.vec2(4, 5), 6))
        pair = b.struct("Pair", key=b.f32, rest=b.array(b.f32, 3))
        chosen = b.select(x > 1, pair(key=x, rest=[7, 8, 9]), pair())
        square = b.transpose(matrix) @ matrix
        return [
            *(matrix @ (1, x)), *(b.vec3(1) @ (4 * matrix / 2 - matrix)), square[1, b.i32(x) - 1],
            chosen.rest[b.u32(x)],
            b.vec3(1, 2, 3).zyx @ b.vec3(x), np.float32(2) * x, *b.select(b.vec2(0, 9) > x, 1.0, -x), x**-2,
        ]  # fmt: skip

    assert [one[0] for one in each(compute, np.float32([2]))] == [10, 12, 15, 7, 15, 77, 9, 12, 4, -2, 1, 0.25]


@pytest.mark.parametrize(
    ("layout", "offsets", "stride"),
    [("std430", [0, 16, 28, 40, 56], 4), ("std140", [0, 16, 32, 64, 96], 16), ("scalar", [0, 4, 16, 24, 40], 4)],
)
def test_layouts_and_copies_between_them(layout, offsets, stride):
    b = Builder()
    inner = b.struct("Inner", value=b.f32)
    record = b.struct("Record", a=b.f32, b=b.vec3, c=b.array(b.f32, 2), d=b.mat2, e=inner)
    copy = b.variable(b.uniform("source", record))
    copy.c[1] += 1
    b.buffer("target", record, layout=layout).store(copy)
    kernel = Kernel(b.build())
    members = kernel.entry.descriptors[1].type.members
    assert ([one.offset for one in members], members[2].type.stride) == (offsets, stride)
    source = {"a": 1, "b": [2, 3, 4], "c": [5, 6], "d": [[7, 8], [9, 10]], "e": {"value": 11}}
    found = kernel.run(1, source=source, target=np.zeros((), kernel.dtype("target")))["target"]
    assert [one for one in np.frombuffer(found.tobytes(), "f4") if one] == [1, 2, 3, 4, 5, 7, 7, 8, 9, 10, 11]


def test_specialization_sets_sizes():
    b = Builder()
    size, doubles = b.spec_constant("size", b.u32, 2), b.spec_constant("doubles", b.bool, False)
    b.workgroup_size = size
    tile, lane = b.shared("tile", b.array(b.u32, size)), b.builtin("LocalInvocationIndex")
    tile[lane] = lane << b.u32(doubles)
    b.barrier()
    b.buffer("out", b.array(b.u32))[lane] = tile[b.array_length(tile) - 1 - lane]
    kernel = Kernel(b.build())
    assert kernel.run(1, out=[9] * 4)["out"].tolist() == [1, 0, 9, 9]
    assert kernel.run(1, out=[9] * 4, size=4, doubles=True)["out"].tolist() == [6, 4, 2, 0]


def test_atomics_and_subgroups():
    def compute(b, x):
        cells = b.shared("cells", b.array(b.i32, 3))
        with b.if_(b.subgroup_elect()):
            cells.store([0, 0, 5])
        b.barrier()
        b.atomic_min(cells[0], x)
        b.atomic_add(cells[1], x)
        b.atomic_compare_exchange(cells[2], 5, 8)
        b.barrier()
        return [*cells, b.subgroup_exclusive_add(x), b.subgroup_shuffle_xor(x, 1), b.subgroup_ballot(x > 0).x]

    assert each(compute, np.int32([3, -4])) == [[-4, -4], [-1, -1], [8, 8], [0, 3], [-4, 3], [1, 1]]


def test_glsl_follows_the_type():
    def compute(b, x, y):
        return [b.min(x, -2), b.max(b.u32(x), 2), b.sqrt(y), b.clamp(y, 0, 1), *b.frexp(y), b.length(b.vec2(y, 3))]

    assert each(compute, np.int32([-1]), np.float32([4])) == [[-2], [2**32 - 1], [2], [1], [0.5], [3], [5]]


def test_every_function_can_be_called():
    b = Builder("fragment")
    cell, varying = b.buffer("cell", b.u32), b.input("varying", b.vec2)
    x, n, v = b.f32(1), b.u32(1), b.vec3(1)
    trials = [[], [x], [n], [x, x], [x, x, x], [x, n], [v], [v, v], [b.mat2()], [b.vec2()], [b.vec4()], [b.uvec2()]]
    trials += [[b.f64()], [x > 0], [v > 0], [n] * 3, [n] * 4, [cell], [cell, 1], [cell, 1, 2]]
    trials += [[varying], [varying, 0], [varying, (0.0, 0.0)]]

    def takes(name, arguments):
        try:
            getattr(b, name)(*arguments)
        except spirvane.UsageError:
            return False
        return True

    assert [name for name in FUNCTIONS if not any(takes(name, each) for each in trials)] == []
    assert peers.complaint(b.build(), "vulkan1.1") == ""


@pytest.mark.parametrize(
    ("target_env", "write", "needs"),
    [
        ("vulkan1.1", lambda b: b.f64, ""),
        ("vulkan1.0", lambda b: b.buffer("a", b.f64), "Float64 SPV_KHR_storage_buffer_storage_class"),
        ("vulkan1.1", lambda b: b.buffer("a", b.u8), "Int8 StorageBuffer8BitAccess SPV_KHR_8bit_storage"),
        ("vulkan1.2", lambda b: b.push_constants(a=b.f16), "Float16 StoragePushConstant16"),
        ("vulkan1.3", lambda b: b.atomic_add(b.buffer("a", b.i64), 1), "Int64 Int64Atomics"),
        ("vulkan1.1", lambda b: b.atomic_add(b.buffer("a", b.f32), 1),
            "AtomicFloat32AddEXT SPV_EXT_shader_atomic_float_add"),
        ("vulkan1.1", lambda b: b.subgroup_add(1), "GroupNonUniformArithmetic"),
        ("vulkan1.1", lambda b: b.builtin("SubgroupSize"), "GroupNonUniform"),
        ("vulkan1.1", lambda b: b.image_size(b.texture("a", dim="Cube", arrayed=True)), "ImageQuery SampledCubeArray"),
        ("vulkan1.1", lambda b: b.read(b.storage_image("a", "R8", dim="1D"), 0),
            "Sampled1D Image1D StorageImageExtendedFormats"),
        ("vulkan1.1", lambda b: b.emit("DebugPrintf", b.void, "%d", 1, set="NonSemantic.DebugPrintf"),
            "SPV_KHR_non_semantic_info"),
        ("vulkan1.1", lambda b: b.emit("OpReadClockKHR", b.uvec2, "Subgroup"), "ShaderClockKHR SPV_KHR_shader_clock"),
    ],
)  # fmt: skip
def test_capabilities_and_extensions_are_derived(target_env, write, needs):
    b = Builder(target_env=target_env)
    write(b)
    assert declared(b.build()) == set(needs.split())
    assert peers.complaint(b.build(), target_env) == ""


def test_emit():
    def compute(b, x):
        cell = b.shared("cell", b.u32)
        b.emit("OpStore", b.address(cell), x, "Volatile|Aligned", 4)
        return [b.emit("OpBitFieldUExtract", b.u32, cell, 4, 8), b.emit("FindILsb", b.u32, x, set="GLSL.std.450")]

    assert each(compute, np.uint32([0xABC0])) == [[0xBC], [6]]


def test_decorations_and_modes():
    b = Builder("fragment")
    b.execution_mode("EarlyFragmentTests")
    data = b.buffer("data", b.f32)
    b.decorate(data, "Coherent")
    b.decorate(data * 2, "NoContraction")
    wanted = r"(?s)%main EarlyFragmentTests.*%data Coherent.*%(\d+) NoContraction.*%\1 = OpFMul"
    assert re.search(wanted, spirvane.disassemble(b.build()))


def test_images():
    b = Builder(workgroup_size=(2, 2))
    source, counts = b.texture("source"), b.storage_image("counts", "R32ui")
    target, at = b.storage_image("target", "Rgba32f", access="write"), b.builtin("GlobalInvocationId").xy
    sampled = b.sample(source, (b.vec2(at) + 0.5) / b.vec2(b.image_size(source)), b.sampler("nearest"))
    b.write(target, at.yx, sampled + b.read(source, at))
    b.atomic_add(b.texel(counts, (0, 0)), 1)
    texels = np.arange(16, dtype="f4").reshape(2, 2, 4)
    result, count = np.zeros_like(texels), np.zeros((1, 1, 1), "u4")
    Kernel(b.build())(1, source=texels, target=result, counts=count, nearest=spirvane.Sampler(filter="nearest"))
    assert (result == 2 * texels.transpose(1, 0, 2)).all()
    assert count.item() == 4


@pytest.mark.parametrize("target_env", ["vulkan1.0", "vulkan1.3"])
def test_a_pipeline(target_env):
    b = Builder("vertex", target_env=target_env)
    b.input("transform", b.mat2)
    position = b.input("position", b.vec2)
    b.output("which", b.u32).store(b.builtin("VertexIndex"))
    b.builtin("Position").store(b.vec4(position, 0, 1))
    b.builtin("ClipDistance", length=2).store([1, 1])
    vertex = b.build()
    assert [one.location for one in spirvane.reflect(vertex).entry_points[0].inputs if not one.builtin] == [0, 2]
    assert "ClipDistance" in declared(vertex)

    b = Builder("fragment", target_env=target_env)
    which, at = b.input("which", b.u32), b.builtin("FragCoord")
    with b.if_(at.x > 1):
        b.discard()
    b.output("color", b.vec4).store(b.sample(b.texture("paint", combined=True), at.xy, lod=0) * b.f32(which))
    b.builtin("FragDepth").store(0.5)
    fragment = b.build()
    assert not spirvane.reflect_pipeline([vertex, fragment]).errors
    assert peers.complaint(vertex, target_env) + peers.complaint(fragment, target_env) == ""
    result = spirvane.run(fragment, size=(2, 1), values={"which": 3, "paint": np.ones((1, 1, 4), "f4")}, strict=True)
    assert (result["color"][0, 0].tolist(), result.discarded.tolist()) == ([3] * 4, [[False, True]])


@pytest.mark.parametrize("lines", [False, True])
def test_lines_are_recorded_only_if_asked(lines):
    b = Builder(lines=lines)
    b.buffer("data", b.array(b.i32))[5] = 1
    assert (__file__.encode() in b.build()) == lines
    with pytest.raises(spirvane.UndefinedBehavior) as caught:
        Kernel(b.build()).run(1, data=[0])
    line = test_lines_are_recorded_only_if_asked.__code__.co_firstlineno + 3
    assert caught.value.diagnostics[0].source == (f"{__file__}:{line}" if lines else None)

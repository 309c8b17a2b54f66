"""Whole compute shaders, against lavapipe or against known results."""

import numpy as np
import pytest

import spirvane
from support.peers import SHADERS
from support.running import (
    check_against_lavapipe,
    compute,
    compute_assembly,
    data_after,
    glsl,
    on_lavapipe,
    run_on,
    stored_shader,
)

PROGRAMS = sorted(path.relative_to(SHADERS).as_posix() for path in SHADERS.glob("programs/*"))
REPORTS = sorted(path.relative_to(SHADERS).as_posix() for path in SHADERS.glob("reports/*") if path.suffix != ".vert")
REPORTS.remove("reports/tint_texture_parameter.frag")  # A job for a device has no depth textures.


@pytest.mark.parametrize("name", PROGRAMS + REPORTS)
def test_programs_agree_with_lavapipe(name):
    binary = stored_shader(name)
    seeds = (seed for seed in (2, 0, 3) if spirvane.run(binary, seed=seed, size=(2, 2)).is_comparable)
    check_against_lavapipe(binary, 2e-3, seed=next(seeds), size=(2, 2))


SUBGROUP_EXPRESSIONS = """
    int(subgroupElect()); int(subgroupAll(v > 1)); int(subgroupAny(v > 6)); int(subgroupAllEqual(v / 8))
    subgroupBroadcast(v, 2); subgroupBroadcastFirst(v); int(subgroupBallot(v > 3).x)
    int(subgroupBallotBitCount(b)); int(subgroupBallotInclusiveBitCount(b)); int(subgroupBallotExclusiveBitCount(b))
    int(subgroupBallotFindLSB(b)); int(subgroupBallotFindMSB(b)); int(subgroupBallotBitExtract(b, 2))
    int(subgroupInverseBallot(b)); subgroupShuffle(v, 2); subgroupShuffleXor(v, 2); subgroupShuffleUp(v, 1)
    subgroupShuffleDown(v, 1); subgroupAdd(v); subgroupMul(v); subgroupMin(v - 4); int(subgroupMax(uint(v - 4)))
    subgroupAnd(v); subgroupOr(v); subgroupXor(v); subgroupInclusiveAdd(v); subgroupExclusiveMul(v)
    subgroupExclusiveMin(v); subgroupExclusiveAnd(v); int(subgroupAdd(v * 0.5)); int(subgroupXor(v > 3))
    subgroupClusteredAdd(v, 2); subgroupQuadBroadcast(v, 2); subgroupQuadSwapHorizontal(v)
    subgroupQuadSwapVertical(v); subgroupQuadSwapDiagonal(v); int(gl_SubgroupLeMask.x); int(gl_SubgroupID)
"""


@pytest.mark.parametrize("condition", ["true", "gl_SubgroupInvocationID % 4 != 1"])
def test_subgroup_operations_agree_with_lavapipe(condition):
    asking = spirvane.Inputs(buffers={(0, 0): bytes(4)})
    size = int(on_lavapipe(compute("data[0] = int(gl_SubgroupSize);"), asking)["data"][0])
    expressions = [each for line in SUBGROUP_EXPRESSIONS.split("\n") for each in line.split(";") if each.strip()]
    stores = "".join(f"data[{16 * row} + id] = {each};" for row, each in enumerate(expressions, 1))
    body = f"int v = data[id]; uvec4 b = uvec4(0x6D, 0, 0, 0); if ({condition}) {{ {stores} }}"
    check_against_lavapipe(compute(body, size=16), seed=2, subgroup_size=size)


@pytest.mark.parametrize(("size", "sums"), [(1, [0, 1, 2, 3, 4, 5]), (4, [6, 6, 6, 6, 9, 9]), (128, [15] * 6)])
def test_the_subgroup_size_is_chosen(size, sums):
    assert data_after(compute("data[id] = subgroupAdd(id);", size=6), [0] * 6, subgroup_size=size) == sums


def test_lanes_meet_in_the_same_iteration_and_again_after_the_loop():
    body = "int n = 0; for (int i = 0; i < id; i++) n = 10 * n + count(); data[id] = 10 * n + count();"
    assert data_after(compute(body, "int count() { return subgroupAdd(1); }", 4), [0] * 4) == [4, 34, 324, 3214]


def test_geometry_and_packing_agree_with_lavapipe():
    source = """
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer In { vec4 given[]; };
        layout(binding = 1) buffer Out { vec4 found[8][8]; uvec4 words[8]; };
        void main() {
            uint id = gl_LocalInvocationIndex;
            vec4 a = given[id], b = given[id + 8], n = normalize(b);
            uvec4 w = uvec4(packSnorm4x8(a / 4), packUnorm4x8(a / 4), packSnorm2x16(b.xy / 4), packUnorm2x16(b.xy / 4));
            words[id] = w;
            found[id] = vec4[](n, reflect(a, n), refract(normalize(a), n, b.x), faceforward(a, b, n.wzyx),
                vec4(cross(a.xyz, b.xyz), distance(a, b) + length(a)), unpackSnorm4x8(w.x), unpackUnorm4x8(w.y),
                vec4(unpackSnorm2x16(w.z), unpackUnorm2x16(w.w) + unpackHalf2x16(packHalf2x16(a.zw))));
        }"""
    check_against_lavapipe(glsl(source), 1e-5, seed=1)


@pytest.mark.parametrize("layout", ["std140", "std430", "scalar"])
def test_each_layout_agrees_with_lavapipe(layout):
    source = f"""
        struct Part {{ float a; vec3 b; mat2x3 c[2]; ivec2 d; }};
        layout(binding = 0, {layout}) buffer Both {{
            Part first; layout(row_major) Part second; layout(row_major) mat3x2 m; vec2 column; Part rest[];
        }};
        void main() {{ rest[1] = second; second = first; column = m[first.d.x % 3]; first.d.y = rest.length(); }}"""
    assert check_against_lavapipe(glsl(source), seed=2)["first.d"][1] == 1024


def test_a_uniform_buffer_may_be_smaller_than_a_word():
    binary = compute("data[0] = int(small);", "layout(binding = 1) uniform Small { int16_t small; };")
    assert check_against_lavapipe(binary, values={"small": -3})["data"][0] == -3


def test_built_in_ids_and_constants_agree_with_lavapipe():
    source = """
        layout(local_size_x_id = 0, local_size_y = 2, local_size_z = 2) in;
        layout(constant_id = 1) const int COUNT = 1;
        layout(constant_id = 2) const bool IS_ON = false;
        layout(push_constant) uniform Pushed { uint base; };
        layout(binding = 0) buffer Out { uvec4 ids[]; };
        void main() {
            uvec3 size = gl_NumWorkGroups * gl_WorkGroupSize, at = gl_GlobalInvocationID;
            uint steps[COUNT * 2];
            steps[COUNT] = IS_ON ? base + steps.length() : 0;
            ids[(at.z * size.y + at.y) * size.x + at.x] =
                uvec4(gl_WorkGroupID * 100 + gl_LocalInvocationID, gl_LocalInvocationIndex + steps[COUNT]);
        }"""
    given = {"spec_constants": {0: 3, "COUNT": 4, "IS_ON": True}, "values": {"base": 1000}, "workgroups": (2, 3, 2)}
    assert check_against_lavapipe(glsl(source), **given)["ids"][143].tolist() == [102, 201, 101, 1019]


def test_a_variable_pointer_picks_an_element_and_steps_from_it():
    binary = compute_assembly(
        """
        %second = OpAccessChain %to_word %data %c0 %c1
        %is_zero = OpIEqual %bool %in %c0
        %chosen = OpSelect %to_word %is_zero %out %second
        %call = OpFunctionCall %void %put %chosen""",
        "%takes = OpTypeFunction %void %to_word",
        """
        %put = OpFunction %void None %takes
        %base = OpFunctionParameter %to_word
        %start = OpLabel
        %next = OpPtrAccessChain %to_word %base %c1
        OpStore %next %c3
        OpReturn
        OpFunctionEnd""",
        "OpCapability VariablePointers",
        "OpDecorate %to_word ArrayStride 4",
    )
    assert data_after(binary, [0, 0, 0]) == [0, 3, 0]
    assert data_after(binary, [1, 0, 0]) == [1, 0, 3]


def test_device_addresses_point_into_one_buffer():
    declarations = """
        layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; int value; };
        layout(push_constant) uniform Pushed { Node head; };"""
    binary = compute("for (Node n = head; uint64_t(n) != 0; n = n.next) data[0] += n.value++;", declarations)
    buffers = {(0, 0): bytes(4), "memory": np.array([4096 + 16, 30, 0, 12], np.uint64)}
    result = spirvane.run(binary, buffers=buffers, values={"head": 4096}, strict=True)
    assert result["data"].tolist() == [42]
    assert result.buffers["memory"].tolist() == [4112, 31, 0, 13]


def test_an_array_of_buffers_has_a_slot_for_each():
    binary = compute("data[0] = parts[data[0]].value;", "layout(binding = 1) buffer Part { int value; } parts[3];")
    values = {"data": [2], "parts[0].value": 5, "parts[1].value": 6, "parts[2].value": 7}
    result = spirvane.run(binary, values=values, strict=True)
    assert result["data"][0] == 7
    assert sorted(result.buffers) == [(0, 0), (0, 1), (0, 1, 1), (0, 1, 2)]


def test_copies_keep_padding_and_the_bits_of_a_nan():
    binary = glsl(
        "struct S { float a; vec2 b; }; layout(binding = 0) buffer B { S s[2]; }; void main() { s[1] = s[0]; }"
    )
    words = np.array([0x7F800001, 1, -5, 3, 0, 9, 0, 0], np.int32)
    result = spirvane.run(binary, buffers={(0, 0): words.tobytes()}, strict=True)
    assert np.frombuffer(result.buffers[0, 0], np.int32)[4:].tolist() == [0x7F800001, 9, -5, 3]


@pytest.mark.parametrize(
    ("body", "depends"),
    [
        ("atomicAdd(data[0], id);", False),
        ("data[id + 1] = atomicAdd(data[0], 1);", True),
        ("atomicAdd(data[0], 1); atomicMax(data[0], 2);", True),
        ("data[id] = atomicAdd(data[id], 1);", False),
    ],
)
def test_a_result_says_if_the_order_of_atomics_matters(body, depends):
    assert run_on(compute(body, size=2), [0] * 3, strict=True).depends_on_order == depends

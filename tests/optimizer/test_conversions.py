"""The passes whose results need a judge of their own: a compiler, a formula, or a relaxed validator."""

import numpy as np
import pytest

import spirvane
from support.commands import spirvane_command
from support.folders import SHADER
from support.fragments import module_of
from support.glslang import compile_glsl

_BLOCK = """#version 450
#extension GL_EXT_scalar_block_layout : require
struct T { vec2 a; float b; };
layout(binding = 0, RULE) buffer B {
    float a; vec3 b; float c; vec2 d; vec3 e; float f[3]; float g; mat3 m; float h; T t; float i;
    layout(row_major) mat2x3 r; float j; double k; dvec3 l; vec2 z[2][3]; float y; T ts[2]; mat2 ms[2]; vec3 rest[];
} b;
void main() { b.a = 1; }
"""


def layout_of(binary):
    return sorted(line.strip() for line in spirvane.disassemble(binary).splitlines() if "Decorate" in line)


@pytest.mark.parametrize(("old", "new"), [("scalar", "std140"), ("std140", "std430"), ("std430", "scalar")])
def test_a_struct_is_packed_as_glslang_packs_it(old, new):
    before, wanted = [compile_glsl(_BLOCK.replace("RULE", rule), "comp") for rule in (old, new)]
    assert layout_of(spirvane.optimize(before, [f"--struct-packing=B:{new}"])) == layout_of(wanted)


def without_amd(body, count, given):
    """Run a subgroup of `count` invocations, each with a vec4 of input `v` and a vec4 of output `r`."""
    source = f"""#version 450
    #extension GL_AMD_shader_ballot : require
    #extension GL_AMD_gcn_shader : require
    #extension GL_ARB_gpu_shader_int64 : require
    layout(local_size_x = {count}) in;
    layout(binding = 0) buffer B {{ vec4 data[]; }};
    void main() {{ uint i = gl_LocalInvocationIndex; vec4 v = data[i], r = vec4(0); {body} data[i] = r; }}"""
    binary = spirvane.optimize(compile_glsl(source, "comp"), ["--amd-ext-to-khr", "--strip-debug"])
    assert b"AMD" not in binary
    assert spirvane.validate(binary, target_env="vulkan1.1") == []
    return spirvane.run(binary, buffers={(0, 0): np.array(given, np.float32)}).buffers[0, 0].tolist()


def test_the_faces_of_a_cube_are_those_of_vulkan():
    directions = [[4, 1, 2], [-4, 1, 2], [1, 4, 2], [1, -4, 2], [1, 2, 4], [1, 2, -4], [4, 4, 4], [4, 4, 0]]
    places = [(0, -2, -1), (1, 2, -1), (2, 1, 2), (3, 1, -2), (4, 1, -2), (5, -1, -2), (4, 4, -4), (2, 4, 0)]
    body = "r.x = cubeFaceIndexAMD(v.xyz); r.yz = cubeFaceCoordAMD(v.xyz);"
    found = without_amd(body, 8, [[*direction, 0] for direction in directions])
    assert found == [[face, s / 8 + 0.5, t / 8 + 0.5, 0] for face, s, t in places]


def test_swizzles_read_zero_from_an_inactive_invocation():
    body = """if (i != 2) r = vec4(
        swizzleInvocationsAMD(v.x, uvec4(1, 2, 3, 0)), swizzleInvocationsMaskedAMD(v.x, uvec3(5, 2, 1)),
        writeInvocationAMD(v.x, 99.0, 3), mbcntAMD(0x2Dul));"""
    held = [10, 11, 0, 13, 14, 15, 16, 17]
    wanted = [
        [held[i & 4 | (i + 1) & 3], held[(i & 5 | 2) ^ 1], 99 if i == 3 else 10 + i, (0x2D % (1 << i)).bit_count()]
        for i in range(8)
    ]
    wanted[2] = [0] * 4
    assert without_amd(body, 8, [[10 + i, 0, 0, 0] for i in range(8)]) == wanted


@pytest.mark.parametrize(
    "other",
    [
        "OpAccessChain %Function_uint %v %uint_0",
        "OpAccessChain %Function_uint %v %a",
        "OpSelect %Function_uint %c %p %p",
        "OpVariable %Function_uint Function\nOpDecorate %v Volatile",
    ],
)
def test_arguments_that_may_overlap_or_are_volatile_are_not_copied(other):
    before = module_of(f"""
        OpCapability VariablePointers
        %v = OpVariable %Function_v2uint Function
        %p = OpAccessChain %Function_uint %v %uint_0
        %q = {other}
        %call = OpFunctionCall %void %f %p %q
        %type = OpTypeFunction %void %Function_uint %Function_uint
        %f = OpFunction %void None %type
        %one = OpFunctionParameter %Function_uint
        %two = OpFunctionParameter %Function_uint
        %start = OpLabel
        OpReturn
        OpFunctionEnd""")
    assert spirvane.optimize(before, ["--fix-func-call-param"], relax_logical_pointer=True)[20:] == before[20:]


def test_a_missing_struct_is_a_fault_of_the_file_and_not_of_the_usage():
    done = spirvane_command("opt", "--struct-packing=Absent:std430", "-", "-o", "-", data=SHADER)
    assert done.status == 1 and "no struct with offsets that is called 'Absent'" in done.errors

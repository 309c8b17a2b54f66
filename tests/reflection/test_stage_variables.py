"""Inputs and outputs: their locations and interpolation, in blocks and in arrays over vertices."""

import pytest

import spirvane
from support import peers

BLOCK = "Corner { vec3 normal; mat2 frame; vec2 uv; }"
MESH = "#extension GL_EXT_mesh_shader : enable\nlayout(triangles, max_vertices = 5, max_primitives = 2) out;"
PER_VERTEX = "#extension GL_EXT_fragment_shader_barycentric : enable\n"


def located(stage, declarations, body):
    binary = peers.compile_glsl(f"#version 460\n{declarations}\nvoid main() {{ {body} }}", stage, "vulkan1.2")
    entry = spirvane.reflect(binary).entry_points[0]
    return [each for each in entry.inputs + entry.outputs if each.builtin is None]


@pytest.mark.parametrize(
    ("stage", "head", "qualifier", "vertices"),
    [
        ("tesc", "layout(vertices = 4) out;", "in", 32),
        ("tesc", "layout(vertices = 4) out;", "out", 4),
        ("tese", "layout(quads) in;", "in", 32),
        ("geom", "layout(triangles) in; layout(points, max_vertices = 1) out;", "in", 3),
        ("mesh", MESH, "out", 5),
        ("mesh", MESH, "perprimitiveEXT out", 2),
        ("frag", PER_VERTEX, "pervertexEXT in", 3),
    ],
)
def test_the_array_over_vertices_takes_no_locations(stage, head, qualifier, vertices):
    length = 3 if stage == "frag" else ""
    body = "c[0].uv = vec2(1);" if stage == "mesh" else "vec2 x = c[0].uv;"
    found = located(stage, f"{head} layout(location = 1) {qualifier} {BLOCK} c[{length}];", body)
    assert [(each.name, each.location, each.type.name, each.vertices) for each in found] == [
        ("c.normal", 1, "vec3<f32>", vertices),
        ("c.frame", 2, "mat2x2<f32>", vertices),
        ("c.uv", 4, "vec2<f32>", vertices),
    ]


@pytest.mark.parametrize(
    ("stage", "declarations"),
    [
        ("tese", f"layout(quads) in; layout(location = 1) patch in {BLOCK} c[2];"),
        ("tesc", f"layout(vertices = 4) out; layout(location = 1) patch out {BLOCK} c[2];"),
        ("vert", f"layout(location = 1) out {BLOCK} c[2];"),
    ],
)
def test_other_arrays_of_blocks_are_whole(stage, declarations):
    (found,) = located(stage, declarations, "vec2 x = c[0].uv;")
    assert (found.name, found.location, found.type.count, found.vertices) == ("c", 1, 2, None)


def test_members_in_an_array_of_blocks_keep_their_interpolation():
    declarations = "layout(location = 2) in Light { flat int kind; noperspective vec2 at; } lights[2];"
    found = located("frag", declarations, "int x = lights[1].kind;")
    assert [(each.name, each.location, each.interpolation, each.first_scalar) for each in found] == [
        ("lights[0].kind", 2, "flat", 0),
        ("lights[0].at", 3, "noperspective", 1),
        ("lights[1].kind", 4, "flat", 3),
        ("lights[1].at", 5, "noperspective", 4),
    ]


def test_a_member_of_a_plain_struct_may_be_flat():
    binary = spirvane.assemble("""
        OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %in OpExecutionMode %main OriginUpperLeft
        OpName %in "in" OpDecorate %in Location 1 OpMemberDecorate %Pair 1 Flat
        %void = OpTypeVoid %action = OpTypeFunction %void %f32 = OpTypeFloat 32
        %Pair = OpTypeStruct %f32 %f32 %pointer = OpTypePointer Input %Pair %in = OpVariable %pointer Input
        %main = OpFunction %void None %action %entry = OpLabel OpReturn OpFunctionEnd""")
    found = spirvane.reflect(binary).entry_points[0].inputs
    assert [(each.name, each.location, each.interpolation) for each in found] == [
        ("in._0", 1, "smooth"),
        ("in._1", 2, "flat"),
    ]


def test_a_block_of_per_vertex_inputs_is_not_run():
    source = f"#version 460\n{PER_VERTEX} layout(location = 0) pervertexEXT in {BLOCK} c[3];"
    source += "layout(location = 0) out vec2 uv; void main() { uv = c[2].uv; }"
    with pytest.raises(spirvane.Unsupported, match="per-vertex inputs"):
        spirvane.run(peers.compile_glsl(source, "frag"), seed=1)


def test_strides_have_no_say_in_locations():
    text = """
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %out
        OpDecorate %Out Block
        OpDecorate %out Location 0
        OpMemberDecorate %Out 0 RowMajor
        OpMemberDecorate %Out 0 MatrixStride 16
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %float = OpTypeFloat 32
        %vec2 = OpTypeVector %float 2
        %mat2 = OpTypeMatrix %vec2 2
        %Out = OpTypeStruct %mat2 %float
        %pointer = OpTypePointer Output %Out
        %out = OpVariable %pointer Output
        %main = OpFunction %void None %signature
        %entry = OpLabel
        OpReturn
        OpFunctionEnd"""
    binary = spirvane.assemble(text)
    assert [each.location for each in spirvane.reflect(binary).entry_points[0].outputs] == [0, 2]
    assert sorted(spirvane.run(binary).outputs) == [0, 1, 2]

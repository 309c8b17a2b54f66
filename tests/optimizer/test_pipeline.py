"""Outputs that no later stage reads go, and what is read stays as it was."""

import random

import numpy as np
import pytest

import spirvane
from support import glslang, peers
from support.commands import spirvane_command
from support.running import glsl

COLOR = "layout(location = 0) out vec4 color;"


def shader(stage, declarations, body):
    """`@3` stands for `layout(location = 3)`."""
    source = f"{COLOR * (stage == 'frag')} {declarations} void main() {{ {body} }}"
    for location in range(20, -1, -1):
        source = source.replace(f"@{location}", f"layout(location = {location})")
    return glsl(source, stage)


def optimized(*stages, passes=("-O",), **options):
    results = spirvane.optimize_pipeline(stages, passes, **options)
    assert [peers.complaint(result, "vulkan1.2") for result in results] == [""] * len(stages)
    assert spirvane.reflect_pipeline(results, entry_points=options.get("entry_points")).errors == []
    return results


def interfaces(results, **options):
    """The names of the inputs and of the outputs that have locations, stage by stage."""
    sides = [
        side for each in spirvane.reflect_pipeline(results, **options).stages for side in (each.inputs, each.outputs)
    ]
    return [" ".join(each.name for each in side if each.location is not None) for side in sides]


def functions_in(binary):
    return {name for name in ("Sin", "Cos", "Tan", "Exp", "Log") if f" {name} " in spirvane.disassemble(binary)}


@pytest.mark.parametrize("passes", [["-O"], []], ids=str)
def test_an_unread_output_goes_with_its_code_and_inputs(passes):
    vertex = shader(
        "vert",
        "@0 in vec4 p; @1 in vec4 n; @0 out vec4 lit; @1 out vec4 uv; @2 out vec4 alone; @3 out vec4 back;",
        "lit = sin(n); alone = tan(n); back = exp(p); uv = cos(back); gl_Position = log(p); gl_PointSize = 2;",
    )
    fragment = shader("frag", "@0 in vec4 lit; @1 in vec4 uv;", "vec4 unused = lit; color = uv;")
    results = optimized(fragment, vertex, passes=passes)
    assert interfaces(results) == ["p", "uv", "uv", "color"]
    assert functions_in(results[1]) == {"Cos", "Exp", "Log"}
    used = [each.name for each in spirvane.reflect(results[1]).entry_points[0].outputs if each.is_used]
    assert used == ["uv", "gl_Position", "gl_PointSize"]


@pytest.mark.parametrize(
    ("declaration", "stores", "read", "left"),
    [
        ("vec4 v", "v = vec4(sin(x), cos(x), tan(x), 1)", "v.yw.x", "Cos"),
        ("vec2 v", "v.x = sin(x); v.y = cos(x)", "v.x", "Sin"),
        ("vec2 v", "v.x = sin(x); v.y = cos(x)", "interpolateAtCentroid(v).x", "Sin Cos"),
        ("float v[3]", "v[0] = sin(x); v[1] = cos(x); v[int(x)] = tan(x)", "v[1]", "Cos Tan"),
        ("float v[2]", "v = float[](sin(x), cos(x))", "v[int(gl_FragCoord.x)]", "Sin Cos"),
        ("vec2 v[2]", "v[int(x)] = vec2(sin(x), cos(x))", "v[1].y", "Cos"),
        ("mat2 v", "v = mat2(sin(x), cos(x), tan(x), exp(x))", "v[1].x", "Tan"),
        ("dvec4 v[2]", "v[0].z = sin(x); v[0].w = cos(x); v[1].x = tan(x)", "v[0].w", "Cos"),
        ("mat2 v", "v = outerProduct(vec2(sin(x), 1), vec2(1, cos(x)))", "v[1].x", "Sin Cos"),
        ("S v", "v = S(sin(x), vec2(cos(x), tan(x)))", "v.b.y", "Tan"),
        ("B { float a; } v[2]", "v[0].a = sin(x); v[1].a = cos(x)", "v[1].a", "Cos"),
    ],
)
def test_unread_parts_are_not_computed(declaration, stores, read, left):
    struct, flat = "struct S { float a; vec2 b; };", "flat" * declaration.startswith("d")
    vertex = shader("vert", f"{struct} @0 in float x; @1 {flat} out {declaration};", f"{stores};")
    fragment = shader("frag", f"{struct} @1 {flat} in {declaration};", f"color = vec4({read});")
    assert functions_in(optimized(vertex, fragment)[0]) == set(left.split())


def test_variables_that_share_a_location():
    declarations = "layout(location = 0) {0} vec2 a; layout(location = 0, component = 2) {0} float b;".format
    vertex = shader("vert", declarations("out"), "a = vec2(1); b = 2;")
    assert interfaces(optimized(vertex, shader("frag", declarations("in"), "color.x = b;"))) == ["", "b", "b", "color"]


def test_removal_goes_back_through_all_five_stages():
    block = "V { vec3 a; flat int b; mat2 c; float d; }"
    stages = [
        shader("vert", f"@0 in float x; @1 in int y; @0 out {block} o;", "o.a = vec3(x); o.b = y; o.d = sin(x);"),
        shader(
            "tesc",
            f"layout(vertices = 3) out; @0 in {block} i[]; @0 out float s[]; @1 out int t[]; @2 out float u[];"
            "@3 patch out float p; @4 patch out float q; @5 out float w[];",
            "s[gl_InvocationID] = i[0].d; t[gl_InvocationID] = i[1].b; u[gl_InvocationID] = i[2].a.x;"
            "w[gl_InvocationID] = i[0].c[0].x; barrier(); p = u[1]; q = cos(w[2]);",
        ),
        shader(
            "tese",
            "layout(triangles) in; @0 in float s[]; @1 in int t[]; @3 patch in float p; @4 patch in float q;"
            "@0 out float e; @1 out float f;",
            "e = s[1] + p; f = t[0] + q;",
        ),
        shader(
            "geom",
            "layout(points) in; layout(points, max_vertices = 1) out; @0 in float e[]; @1 in float f[];"
            "@0 out float g; @1 out float h;",
            "g = e[0]; h = f[0]; EmitVertex();",
        ),
        shader("frag", "@0 in float g;", "color.x = g;"),
    ]
    results = optimized(*stages)
    assert interfaces(results) == ["x", "o.a o.d", "i.a i.d", "s u p", "s p", "e", "e", "g", "g", "color"]
    assert [each.location for each in spirvane.reflect(results[1]).entry_points[0].inputs[:2]] == [0, 4]


@pytest.mark.parametrize(
    ("output", "inputs", "options", "expected", "left"),
    [
        ("layout(xfb_buffer = 0, xfb_offset = 0)", "", {}, ["x", "v", "", "color"], {"Sin"}),
        ("layout(xfb_buffer = 0, xfb_stride = 4)", "", {}, ["", "", "", "color"], set()),
        ("", "@0 sample in float v;", {}, ["", "v", "v", "color"], set()),
        ("", "@0 in float v;", {"preserve_interface": True}, ["x", "v", "v", "color"], set()),
        ("", "", {"preserve_interface": True}, ["x", "v", "", "color"], set()),
    ],
)
def test_what_others_can_see_stays(output, inputs, options, expected, left):
    vertex = shader("vert", f"@0 in float x; @0 {output} out float v;", "v = sin(x);")
    results = optimized(vertex, shader("frag", inputs, "color.x = 1;"), **options)
    assert (interfaces(results), functions_in(results[0])) == (expected, left)


def test_the_last_stage_keeps_its_outputs():
    assert interfaces(optimized(shader("vert", "@0 out float v;", "v = 1;"))) == ["", "v"]


def test_a_block_loses_no_member_that_only_one_stage_could():
    vertex = shader("vert", "@0 out V { float a; float b; float c; } v;", "v.a = 1; v.b = 2; v.c = 3;")
    fragment = shader("frag", "@0 in V { float a; sample float b; float c; } v;", "color.x = v.c;")
    assert interfaces(optimized(vertex, fragment))[1:3] == ["v.a v.b v.c"] * 2


MESH = """#version 460
    #extension GL_EXT_mesh_shader : require
    layout(local_size_x = 2) in; layout(points, max_vertices = 2, max_primitives = 2) out;
    layout(location = 0) out float a[]; layout(location = 1) perprimitiveEXT out float b[];
    layout(location = 2) out V { float c; float d; } v[];
    void main() { uint i = gl_LocalInvocationIndex; SetMeshOutputsEXT(2, 2); a[i] = sin(i); b[i] = cos(i);
        v[i].c = tan(i); v[i].d = exp(i); gl_PrimitivePointIndicesEXT[i] = i; }"""


def test_a_mesh_shader_with_debug_information():
    fragment = shader("frag", "@0 in float a; @2 in V { float c; float d; } v;", "color.x = v.d;")
    results = optimized(peers.compile_glsl(MESH, "mesh", "vulkan1.2", "-gV"), fragment)
    assert (interfaces(results), functions_in(results[0])) == (["", "v.d", "v.d", "color"], {"Exp"})


SHARED = """
    OpCapability Shader OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %vs "vs" %own %both OpEntryPoint Vertex %vs2 "shadow" %both OpEntryPoint Fragment %ps "ps"
    OpExecutionMode %ps OriginUpperLeft OpName %own "own" OpName %both "both"
    OpDecorate %own Location 0 OpDecorate %both Location 1
    %void = OpTypeVoid %f32 = OpTypeFloat 32 %action = OpTypeFunction %void %out = OpTypePointer Output %f32
    %one = OpConstant %f32 1 %own = OpVariable %out Output %both = OpVariable %out Output
    %vs2 = OpFunction %void None %action %1 = OpLabel OpStore %both %one OpReturn OpFunctionEnd
    %vs = OpFunction %void None %action %2 = OpLabel OpStore %own %one OpStore %both %one OpReturn OpFunctionEnd
    %ps = OpFunction %void None %action %4 = OpLabel OpReturn OpFunctionEnd"""


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ("", "", "both"),
        ("OpStore %own %one", "OpStore %own %one Volatile", "own both"),
        ("OpDecorate %own", "OpDecorate %own Volatile OpDecorate %own", "own both"),
    ],
)
def test_stages_in_one_module_beside_another_entry_point(old, new, left):
    binary, chosen = spirvane.assemble(SHARED.replace(old, new), target_env="vulkan1.1"), {"entry_points": ["vs", "ps"]}
    [result] = optimized(binary, **chosen)
    assert interfaces([result], **chosen) == ["", left, "", ""]
    assert spirvane.reflect(result).entry_points[1].outputs[0].is_used


BLOCKS = """
    OpCapability Shader OpCapability Linkage OpCapability TransformFeedback OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %vs "vs" %out %other OpEntryPoint Fragment %ps "ps" %in %color
    OpExecutionMode %ps OriginUpperLeft OpName %out "out" OpName %other "other"
    OpDecorate %Out Block OpDecorate %In Block OpDecorate %out Location 0 OpDecorate %in Location 0
    OpDecorate %other Location 5 OpDecorate %color Location 0
    %void = OpTypeVoid %f32 = OpTypeFloat 32 %u32 = OpTypeInt 32 0 %action = OpTypeFunction %void
    %c0 = OpConstant %u32 0 %c1 = OpConstant %u32 1 %one = OpConstant %f32 1
    %Out = OpTypeStruct %f32 %f32 %In = OpTypeStruct %f32 %f32 %null = OpConstantNull %Out
    %to_out = OpTypePointer Output %Out %to_in = OpTypePointer Input %In %to_local = OpTypePointer Function %Out
    %output = OpTypePointer Output %f32 %input = OpTypePointer Input %f32
    %in = OpVariable %to_in Input %color = OpVariable %output Output
    %out = OpVariable %to_out Output %other = OpVariable %output Output
    %vs = OpFunction %void None %action %1 = OpLabel
    %a = OpAccessChain %output %out %c0 %b = OpAccessChain %output %out %c1 OpStore %a %one OpStore %b %one
    OpReturn OpFunctionEnd
    %ps = OpFunction %void None %action %2 = OpLabel
    %read = OpAccessChain %input %in %c1 %x = OpLoad %f32 %read OpStore %color %x OpReturn OpFunctionEnd"""
BOTH, UNREAD = "out._0 out._1", {"OpStore %color %x": ""}


@pytest.mark.parametrize(
    ("edits", "outputs", "stores"),
    [
        ({}, "out._0", 2),
        (UNREAD, "", 0),
        ({"%to_out Output": "%to_out Output %null"}, BOTH, 2),
        ({"OpStore %b %one": "OpStore %out %null"}, BOTH, 2),
        ({"%b = OpAccessChain %output %out": "%c = OpCopyObject %to_out %out %b = OpAccessChain %output %c"}, BOTH, 2),
        ({"%b = OpAccessChain %output %out": "%c = OpAccessChain %to_out %out %b = OpAccessChain %output %c"}, BOTH, 2),
        ({"%1 = OpLabel": "%1 = OpLabel %v = OpVariable %to_local Function %null OpCopyMemory %out %v"}, BOTH, 2),
        ({"OpStore %b %one": "OpCopyMemory %b %other"}, "out._0", 1),
        ({"OpStore %b %one": "OpCopyMemory %b %a"}, BOTH, 2),
        ({"OpEntryPoint Fragment": 'OpEntryPoint Vertex %vs "vs2" %out %other OpEntryPoint Fragment'},
         BOTH + " other", 3),
        ({"OpDecorate %In": 'OpDecorate %other LinkageAttributes "x" Export OpDecorate %In'}, "out._0 other", 2),
        ({"OpDecorate %In": "OpMemberDecorate %Out 0 Offset 0 OpDecorate %out XfbBuffer 0 OpDecorate %In",
          "OpName %out": "OpExecutionMode %vs Xfb OpName %out"}, BOTH, 3),
        ({"OpStore %b %one": "%y = OpLoad %f32 %a %z = OpFNegate %f32 %y OpStore %other %z",
          "OpDecorate %other Location 5": "OpDecorate %other BuiltIn PointSize", **UNREAD}, BOTH, 2),
        ({"%other = OpVariable %output Output": "%any = OpTypeUntypedPointerKHR Output "
          "%other = OpUntypedVariableKHR %any Output %f32",
          "OpMemoryModel": 'OpCapability UntypedPointersKHR OpExtension "SPV_KHR_untyped_pointers" OpMemoryModel'},
         "out._0 other", 2),
        ({"OpEntryPoint Fragment": 'OpEntryPoint Vertex %vs "vs2" %out OpEntryPoint Fragment', "OpStore %a %one": ""},
         BOTH, 2),
        ({"%f32 %f32": "%f32 %f32 %Empty", "%Out = ": "%Empty = OpTypeStruct %Out = "}, BOTH + " out._2", 2),
    ],
)  # fmt: skip
def test_what_keeps_a_block_or_a_store(edits, outputs, stores):
    text, chosen = BLOCKS, {"entry_points": ["vs", "ps"]}
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    [result] = spirvane.optimize_pipeline([spirvane.assemble(text)], [], **chosen)
    assert "Untyped" in text or peers.complaint(result) == ""  # spirv-val lets no untyped variable have a location.
    assert (interfaces([result], **chosen)[1], spirvane.disassemble(result).count("OpStore")) == (outputs, stores)


def test_a_preserved_block_keeps_its_members():
    results = spirvane.optimize_pipeline([spirvane.assemble(BLOCKS)], ["--preserve-interface"])
    assert interfaces(results)[1] == BOTH + " other"


def test_inputs_that_are_passed_through():
    source = """#version 450
        #extension GL_NV_geometry_shader_passthrough : require
        layout(triangles) in; layout(location = 0, passthrough) in vec4 c[];
        layout(location = 1) in B { layout(passthrough) float d; } b[]; void main() {}"""
    geometry = glslang.compile_glsl(source, "geom")
    assert interfaces([spirvane.optimize(geometry, ["-O", "--remove-unused-interface-variables"])])[0] == "c b.d"
    with pytest.raises(spirvane.Unsupported, match="passes its inputs through"):
        spirvane.optimize_pipeline([geometry])


def test_refusals():
    vertex = shader("vert", "layout(constant_id = 0) const int N = 2; @0 out float v[N];", "v[0] = 1;")
    fragment = shader("frag", "@2 in float v;", "color.x = v;")
    with pytest.raises(spirvane.Unsupported, match="locations that a specialization constant moves"):
        spirvane.optimize_pipeline([vertex, fragment])
    with pytest.raises(spirvane.InvalidModule, match="the vertex stage has no output there"):
        spirvane.optimize_pipeline([vertex, fragment], ["--freeze-spec-const"])


_TYPES = {
    "float": [""], "vec3": [".x", ".y", ".z"], "mat2": ["[0].y", "[1].x", "[k].y"],
    "vec2[2]": ["[0].x", "[1].y", "[k].x", "[1][k]"],
}  # fmt: skip


def random_stages(chance):
    types = chance.choices(list(_TYPES), k=4)
    parts = [f"v{at}{part}" for at, name in enumerate(types) for part in _TYPES[name]]
    members = [f"{name} v{at};" for at, name in enumerate(types)]
    if chance.random() < 0.5:
        declared = "@0 WAY V { " + " ".join(members) + " };"
    else:
        declared = "".join(f"@{2 * at} WAY {member}" for at, member in enumerate(members))
    declared += "layout(push_constant) uniform P { int k; };"
    whole = {"float": "x.x", "vec3": "x.wzy * 2", "mat2": "mat2(x.x + 1, x.y + 2, x.z + 3, x.w + 4)"}
    body = [f"v{at} = {whole.get(name, 'vec2[](x.xy + 5, vec2(x.z * 6, x.w * 7))')};" for at, name in enumerate(types)]
    body += [f"{chance.choice(parts)} = {chance.choice(parts)} * x.y + {step};" for step in range(3)]
    reads = f"color = vec4({', '.join(chance.choices(parts, k=2))}, 0, 1);"
    vertex = shader("vert", "@0 in vec4 x;" + declared.replace("WAY", "out"), " ".join(body))
    return vertex, shader("frag", declared.replace("WAY", "in"), reads)


def drawn(vertex, fragment):
    def pushed(binary):
        return {"push_constants": np.int32([1]).tobytes()} if spirvane.reflect(binary).push_constants else {}

    written = spirvane.run(vertex, values={"x": [[2, 3, 5, 7]]}, vertices=1, **pushed(vertex))
    given = {each.location: each for each in spirvane.reflect(vertex).entry_points[0].outputs}
    wanted = spirvane.reflect(fragment).entry_points[0].inputs
    values = {each.name: np.ma.filled(written.output(given[each.location]), np.nan).reshape(1, -1) for each in wanted}
    return spirvane.run(fragment, values=values, size=(1, 1), **pushed(fragment))["color"].tolist()


@pytest.mark.parametrize("seed", range(8))
def test_the_picture_is_the_same(seed):
    stages = random_stages(random.Random(seed))
    assert drawn(*optimized(*stages, passes=["-O"] * (seed % 3 > 0))) == drawn(*stages)


def test_the_command_writes_all_stages_or_none(tmp_path):
    vertex, fragment = tmp_path / "v.spv", tmp_path / "f.spv"
    vertex.write_bytes(shader("vert", "@0 out float v;", "v = 1;"))
    for location, status in ((1, 1), (0, 0)):
        fragment.write_bytes(shader("frag", f"@{location} in float v;", "color.x = v;" * location))
        assert spirvane_command("opt", "--pipeline", "-O", vertex, fragment, "-o", tmp_path / "out").status == status
        assert len(list(tmp_path.glob("out/*.spv"))) == 2 * (1 - status)
    assert interfaces([path.read_bytes() for path in tmp_path.glob("out/*.spv")]) == ["", "", "", "color"]

"""What an engine needs beyond layouts: which members are used, HLSL's notes, formats and payloads."""

import json

import pytest

import spirvane
from support import peers
from support.commands import spirvane_command
from support.running import compute_assembly, glsl

SCENE = """
    struct Light { vec4 color; float range; };
    layout(buffer_reference) buffer Far { vec4 there; Light other; };
    layout(binding = 0) buffer Scene { float a; Light sun; Light lamps[2]; Far far; float tail[]; } scene[2];
    layout(binding = 1) buffer Result { float result; int at; };
    Light kept;
    float range_of(Light light) { return light.range; }
    Light first() { return scene[0].lamps[0]; }
    void main() { %s }"""


@pytest.mark.parametrize("passes", [[], ["--ssa-rewrite"], ["-O"]], ids=str)
@pytest.mark.parametrize(
    ("body", "used"),
    [
        ("result = scene[at].lamps[at].color.y;", "lamps.color"),
        ("scene[1].a = 1; result = scene[0].tail.length();", "a tail"),
        ("Light copy = scene[0].sun; result = copy.range;", "sun.range"),
        ("result = range_of(scene[0].sun) + first().color.x;", "sun.range lamps.color"),
        ("kept = at > 0 ? scene[0].sun : scene[0].lamps[1]; result = kept.range;", "sun.range lamps.range"),
        ("Light two[2]; two[at] = scene[0].sun; result = two[1].color.x;", "sun.color"),
        ("Light two[2]; two[0] = scene[0].sun; two[1] = scene[0].lamps[0]; result = two[1].range;", "lamps.range"),
        ("scene[0].lamps[0].color = scene[1].sun.color;", "sun.color lamps.color"),
        ("result = scene[0].far.other.range;", "far"),
    ],
)
def test_used_members(body, used, passes):
    reflection = spirvane.reflect(spirvane.optimize(glsl(SCENE % body), passes))
    assert reflection.entry_points[0].descriptors[0].used_members == tuple(used.split())
    assert reflection.descriptors[0].used_members == tuple(used.split())


TWO_ENTRY_POINTS = """
    OpCapability Shader OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %left "left" OpEntryPoint GLCompute %right "right" OpEntryPoint GLCompute %all "all"
    OpExecutionMode %left LocalSize 1 1 1 OpExecutionMode %right LocalSize 1 1 1 OpExecutionMode %all LocalSize 1 1 1
    OpDecorate %Block Block OpDecorate %pushed Restrict
    OpMemberDecorate %Block 0 Offset 18 OpMemberDecorate %Block 1 Offset 24 OpMemberDecorate %Block 2 Offset 29
    %void = OpTypeVoid %u32 = OpTypeInt 32 0 %action = OpTypeFunction %void %takes = OpTypeFunction %void %u32
    %Block = OpTypeStruct %u32 %u32 %u32 %c1 = OpConstant %u32 1
    %to_block = OpTypePointer PushConstant %Block %to_copy = OpTypePointer Function %Block
    %to_word = OpTypePointer Function %u32 %to_shared = OpTypePointer Workgroup %Block
    %pushed = OpVariable %to_block PushConstant %shared = OpVariable %to_shared Workgroup
    %use = OpFunction %void None %takes %x = OpFunctionParameter %u32 %1 = OpLabel
    %sum = OpIAdd %u32 %x %x OpReturn OpFunctionEnd
    %left = OpFunction %void None %action %2 = OpLabel %whole = OpLoad %Block %pushed
    %first = OpCompositeExtract %u32 %whole 0 %3 = OpFunctionCall %void %use %first OpReturn OpFunctionEnd
    %right = OpFunction %void None %action %4 = OpLabel %copy = OpVariable %to_copy Function
    OpCopyMemory %copy %pushed %place = OpAccessChain %to_word %copy %c1 %second = OpLoad %u32 %place
    %5 = OpFunctionCall %void %use %second OpReturn OpFunctionEnd
    %all = OpFunction %void None %action %6 = OpLabel OpCopyMemory %shared %pushed OpReturn OpFunctionEnd"""


def test_each_entry_point_has_its_own_used_members():
    reflection = spirvane.reflect(spirvane.assemble(TWO_ENTRY_POINTS, target_env="vulkan1.1"))
    blocks = [entry.push_constants[0] for entry in reflection.entry_points]
    assert [block.used_members for block in blocks] == [("_0",), ("_1",), ("_0", "_1", "_2")]
    assert blocks[0] == reflection.push_constants[0]
    assert (blocks[0].offset, blocks[0].size) == (16, 20)


def test_asking_about_one_member():
    scene = spirvane.reflect(glsl(SCENE % "result = scene[0].sun.range + scene[0].a;")).descriptors[0]
    asked = ["sun", "sun.range", "a", "su", "sun.color", "lamps"]
    assert [member for member in asked if scene.uses(member)] == asked[:3]


def test_a_part_that_is_followed_too_often_counts_as_used():
    members = "".join(f"float m{index};" for index in range(70))
    body = "".join(f"x = m{index};" for index in range(70))
    binary = glsl(f"layout(binding = 0) uniform U {{ {members} }}; void main() {{ float x; {body} }}")
    assert len(spirvane.reflect(binary).descriptors[0].used_members) == 6


HLSL = """
    AppendStructuredBuffer<float4> list; Texture2D<float4> plain; [[vk::input_attachment_index(3)]] SubpassInput before;
    struct In { float2 uv : TEXCOORD3; float4 unread : COLOR1; };
    float4 main(In given) : SV_Target0 { list.Append(before.SubpassLoad()); return plain.Load(int3(given.uv, 0)); }"""


@pytest.mark.parametrize("is_decorated", [True, False])
def test_what_hlsl_declares(is_decorated):
    flags = ["-D", "-e", "main", "--auto-map-bindings", *["-fhlsl_functionality1"] * is_decorated]
    reflection = spirvane.reflect(peers.compile_glsl(HLSL, "frag", "vulkan1.1", *flags))
    found = {each.name: each for each in reflection.descriptors}
    assert (found["list"].counter, found["plain"].counter) == (found["list@count"], None)
    assert (found["before"].input_attachment_index, found["plain"].input_attachment_index) == (3, None)
    [entry] = reflection.entry_points
    semantics = [each.semantic for each in entry.inputs + entry.outputs]
    assert semantics == (["TEXCOORD3", "SV_TARGET0"] if is_decorated else [None, None])


@pytest.mark.parametrize(
    ("note", "has_counter"),
    [("OpDecorateId %data CounterBuffer %other", True), ('OpName %other "counter.var.block"', True), ("", False)],
)
def test_what_dxc_declares(note, has_counter):
    binary = compute_assembly(
        "",
        "%other = OpVariable %to_data StorageBuffer",
        preamble='OpExtension "SPV_GOOGLE_hlsl_functionality1" OpExtension "SPV_GOOGLE_user_type"',
        decorations='OpDecorate %other Binding 5 OpDecorateString %data UserTypeGOOGLE "rwstructuredbuffer:<uint>"',
    )
    text = spirvane.disassemble(binary).replace("%block", "%data")
    other = text.partition(" Binding 5")[0].split()[-1]
    anchor = "OpMemberName" if "OpName" in note else "OpMemberDecorate"
    text = text.replace(anchor, f"{note.replace('%other', other)} {anchor}")
    [owner, _] = json.loads(spirvane_command("reflect", "--json", data=text.encode()).text)["descriptors"]
    assert (owner.get("counter"), owner["user_type"]) == ([0, 5] if has_counter else None, "rwstructuredbuffer:<uint>")


def test_formats_and_unused_inputs():
    source = """
        layout(location = 0) in vec3 a; layout(location = 1) in uvec2 b[2]; layout(location = 3) in dmat2x3 c;
        layout(location = 7) in float16_t d; layout(location = 8) in int e;
        void main() { int copy = e; gl_Position = vec4(a, gl_VertexIndex); }"""
    [entry] = spirvane.reflect(glsl(source, "vert")).entry_points
    formats = ["R32G32B32_SFLOAT", "R32G32_UINT", "R64G64B64_SFLOAT", "R16_SFLOAT", "R32_SINT"]
    assert [each.format for each in entry.inputs] == [*(f"VK_FORMAT_{name}" for name in formats), None]
    assert [each.name for each in entry.inputs + entry.outputs if each.is_used] == [
        "a",
        "gl_VertexIndex",
        "gl_Position",
    ]


@pytest.mark.parametrize("target_env", ["vulkan1.1", "vulkan1.3"])
def test_the_constants_that_set_the_workgroup_size(target_env):
    source = "#version 450\nlayout(local_size_x_id = 7, local_size_y = 2, local_size_z_id = 0) in; void main() {}"
    binary = peers.compile_glsl(source, "comp", target_env)
    assert spirvane.reflect(binary).entry_points[0].workgroup_size_ids == (7, None, 0)
    assert "workgroup size 1 (id 7), 2, 1 (id 0)" in spirvane_command("reflect", data=binary).text
    assert spirvane.reflect(compute_assembly("")).entry_points[0].workgroup_size_ids is None


def test_the_payloads_of_rays():
    source = """#version 460
        #extension GL_EXT_ray_tracing : require
        struct Hit { float near; double far; float last; };
        layout(location = 0) rayPayloadInEXT Hit hit; layout(location = 1) rayPayloadEXT vec3 shadow;
        layout(location = 2) callableDataEXT uint called; hitAttributeEXT vec2 weights;
        layout(shaderRecordEXT, std430) buffer Record { float one; vec4 tint; };
        layout(binding = 0) uniform accelerationStructureEXT world;
        void main() {
            traceRayEXT(world, 0, 255, 0, 0, 0, tint.xyz, 0, vec3(weights, 1), 1, 1); executeCallableEXT(0, 2);
            hit.near = 1;
        }"""
    binary = peers.compile_glsl(source, "rchit", "vulkan1.2")
    [entry] = spirvane.reflect(binary).entry_points
    assert {each.name: (each.kind, each.size) for each in entry.payloads} == {
        "hit": ("incoming_ray_payload", 24),
        "shadow": ("ray_payload", 12),
        "called": ("callable_data", 4),
        "weights": ("hit_attribute", 8),
        "Record": ("shader_record", 32),
    }
    assert entry.stage_flag == 0x400
    assert "Struct Hit" in spirvane_command("reflect", data=binary).text
    assert len(spirvane.reflect_pipeline([binary, binary]).bindings) == 1

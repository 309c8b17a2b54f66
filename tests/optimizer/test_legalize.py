"""--legalize-hlsl on whole shaders: the result is legal and does the same, or the shader is refused with its place."""

import random
import re
import struct

import numpy as np
import pytest

import spirvane
from spirvane.errors import Unsupported
from support import peers
from support.fragments import module_of
from support.resource_flows import TEXTURES, WORDS, random_resource_flow


def compile_hlsl(source, stage, *flags, target_env="vulkan1.1"):
    return peers.compile_glsl(source, stage, target_env, "-D", "-Od", "-e", "main", "--amb", "--aml", *flags)


def legalized(binary, *flags):
    result = spirvane.optimize(binary, ["--legalize-hlsl", *flags])
    assert peers.complaint(result, "vulkan1.3") == ""
    return result


@pytest.mark.parametrize("seed", range(6))
def test_each_read_finds_the_texture_that_the_source_meant(seed):
    rng = random.Random(seed)
    source, target_env = random_resource_flow(seed), rng.choice(["vulkan1.0", "vulkan1.2"])
    shader = legalized(compile_hlsl(source, "comp", *["-gVS"][: seed % 3 == 2], target_env=target_env))
    model = compile_hlsl(source, "comp", "-DNUMBERS")
    slots = {(one.set, one.binding) for one in spirvane.reflect(shader).descriptors}
    images = {slot: np.full((1, 1, 1), held, np.uint32) for slot, held in TEXTURES.items() if slot[:2] in slots}
    for _ in range(6):
        buffers = {(0, 0): struct.pack(f"{WORDS}I", *rng.choices(range(6), k=WORDS))}
        result = spirvane.run(shader, buffers=buffers, images=images, strict=True)
        assert result.buffers == spirvane.run(model, buffers=buffers).buffers


def test_derivatives_are_not_taken_in_a_branch():
    source = """Texture2D day, night; SamplerState filter;
    float4 main(float4 at : SV_Position) : SV_Target {
      Texture2D sky = at.x > 3 ? day : night;
      return sky.Sample(filter, at.xy);
    }"""
    text = spirvane.disassemble(legalized(compile_hlsl(source, "frag")))
    assert text.count("OpImageSampleImplicitLod") == 2
    assert "OpSwitch" not in text


def test_an_index_that_was_not_chosen_is_not_used():
    source = """Texture2D day[4], night[4]; SamplerState filter; int i, j;
    float4 main(float2 at : AT) : SV_Target {
      Texture2D sky = day[i];
      if (i > 3) sky = night[j];
      return sky.Sample(filter, at);
    }"""
    assert "OpSwitch" in spirvane.disassemble(legalized(compile_hlsl(source, "frag")))


def test_a_texture_that_is_overwritten_is_not_used():
    source = """Texture2D unbound, day, night; int hour;
    float4 main() : SV_Target { Texture2D t = unbound; if (hour) t = day; else t = night; return t.Load(0); }"""
    assert "unbound" not in spirvane.disassemble(legalized(compile_hlsl(source, "frag")))


@pytest.mark.parametrize("flags", [[], ["--preserve-bindings", "--target-env=vulkan1.1"]])
@pytest.mark.parametrize(
    ("stage", "source", "wanted"),
    [
        ("comp", """RWTexture2D<uint> heat[2][2];
            void bump(RWTexture2D<uint> t) { InterlockedAdd(t[uint2(0, 0)], 1); }
            [numthreads(1, 1, 1)] void main(uint2 id : SV_DispatchThreadID) { bump(heat[id.x][1]); }""",
         "OpAtomicIAdd"),
        ("frag", """Texture2D map; SamplerState filter;
            float4 main(float2 at : AT) : SV_Target {
              float4 sum = 0;
              for (int x = -1; x < 2; ++x) for (int y = -1; y < 2; ++y) sum += map.Sample(filter, at, int2(x, y));
              return sum;
            }""",
         "ConstOffset"),
        ("frag", """struct In { float4 tints[3] : TINT; float2 at : AT; }; int k;
            float4 main(In given) : SV_Target { return EvaluateAttributeAtSample(given.tints[k], 1); }""",
         "InterpolateAtSample %given_tints_2_"),
        ("frag", "float4 main(float4 at : SV_Position, uint index : SV_SampleIndex) : SV_Target { return at; }",
         "BuiltIn SampleId"),
    ],
)  # fmt: skip
def test_what_glslang_emits(stage, source, wanted, flags):
    assert wanted in spirvane.disassemble(legalized(compile_hlsl(source, stage), *flags))


def test_non_uniform_reaches_the_sampled_image_of_a_flattened_array_in_a_callee():
    source = """#version 460
    #extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 0) uniform texture2D tiles[2][3];
    layout(binding = 1) uniform sampler smoothly;
    layout(location = 0) flat in int row;
    layout(location = 0) out vec4 colour;
    vec4 read(texture2D tile) { return row > 4 ? vec4(0) : texture(sampler2D(tile, smoothly), vec2(0)); }
    void main() { colour = read(tiles[nonuniformEXT(row)][1]); }"""
    text = spirvane.disassemble(legalized(peers.compile_glsl(source, "frag", "vulkan1.2")))
    operand = re.search(r"OpImageSampleImplicitLod %v4float (%\w+)", text)[1]
    assert f"OpDecorate {operand} NonUniform" in text
    assert "OpCapability SampledImageArrayNonUniformIndexing" in text


def test_a_preserved_interface_stays():
    binary = compile_hlsl("float4 main(float4 unused : TINT) : SV_Target { return 1; }", "frag")
    for flags, count in (([], 0), (["--preserve-interface"], 1)):
        assert len(spirvane.reflect(legalized(binary, *flags)).entry_points[0].inputs) == count


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("Texture2D none; return none.Load(0);", "never assigned"),
        ("return map.Load(0, int2(tint.xy));", "only a gather"),
        ("return EvaluateAttributeAtSample(tint * 2, 1);", "a pointer to an Input"),
        ("float4 x[2] = {tint, tint}; if (k) x[1] = 0; return EvaluateAttributeAtSample(x[k], 1);", "an Input"),
        ("float4 x[2] = {tint, tint}; x[k] = tint.wzyx; return EvaluateAttributeAtSample(x[k], 1);", "an Input"),
        ("return EvaluateAttributeAtSample(far, 1);", "a pointer to an Input"),
    ],
)
def test_a_refusal_gives_the_source_line(body, cause):
    source = f"Texture2D map; int k; float4 far;\nfloat4 main(float4 tint : TINT) : SV_Target {{\n{body}\n}}"
    for skip in (False, True):
        with pytest.raises(Unsupported, match=cause) as refusal:
            spirvane.optimize(compile_hlsl(source, "frag", "-g"), ["--legalize-hlsl"], skip_validation=skip)
        assert re.search(r"shader\.frag:3: %\w+ = Op", refusal.value.place)


STRUCT = """OpDecorate %maps DescriptorSet 0
OpDecorate %maps Binding {}
%Maps = OpTypeStruct %texture %texture
%maps = OpVariable %UniformConstant_Maps UniformConstant
OpDecorate %other DescriptorSet 0
OpDecorate %other Binding 5
%other = OpVariable %UniformConstant_texture UniformConstant
"""


def test_the_members_of_a_struct_take_only_free_bindings():
    result = legalized(module_of(STRUCT.format(3)), "--preserve-bindings")
    assert sorted(one.binding for one in spirvane.reflect(result).descriptors) == [0, 3, 4, 5]
    with pytest.raises(Unsupported, match=r"binding is taken \(%maps_1 = OpVariable"):
        legalized(module_of(STRUCT.format(4)), "--preserve-bindings")


def test_vulkan_judges_unless_another_client_is_named_or_it_is_a_library():
    unbound = "%map = OpVariable %UniformConstant_texture UniformConstant\nOpDecorate %map Binding 1\n"
    used = unbound + "%image = OpLoad %texture %map\n%texel = OpImageFetch %v4float %image %undef_v2uint Lod %a\n"
    used += "%red = OpCompositeExtract %float %texel 0\nOpStore %fout %red\n"
    with pytest.raises(Unsupported, match="DescriptorSet"):
        spirvane.optimize(module_of(used), ["--legalize-hlsl"])
    spirvane.optimize(module_of(used + "OpCapability Linkage"), ["--legalize-hlsl"])
    for_opengl = module_of(used + 'OpExtension "SPV_KHR_storage_buffer_storage_class"', "opengl4.5")
    spirvane.optimize(for_opengl, ["--legalize-hlsl"], target_env="opengl4.5")


def test_a_call_tree_too_large_to_inline_leaves_room_for_the_calls_that_pass_textures():
    source = "Texture2D map; float4 f0(float4 x) { return sin(x); }\n"
    source += "".join(f"float4 f{at + 1}(float4 x) {{ return f{at}(x) * f{at}(x + 1); }}\n" for at in range(11))
    source += "float4 read(Texture2D t, float4 x) { return t.Load(0) * f11(x); }\n"
    source += "float4 main(float4 x : X) : SV_Target { return " + " + ".join(["read(map, x)"] * 40) + "; }"
    assert spirvane.disassemble(legalized(compile_hlsl(source, "frag"))).count("OpImageFetch") == 40

"""What -O and single passes must keep in shaders as compilers write them."""

import re

import numpy as np
import pytest

import spirvane
from spirvane.analysis.flow import control_flow
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from support import peers
from support.fragments import module_of

COMPUTE = "#version 450\n{}\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer Data {{ {} }};\n{}"
FRAGMENT = """#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(binding = 0) uniform texture2D pages[8];
layout(binding = 1) uniform sampler linear;
layout(binding = 2) uniform sampler2D both[8];
layout(binding = 3) buffer Table { vec4 rows[4]; uint flag; } tables[8];
layout(binding = 4) uniform Fixed { vec4 rows[4]; } fixeds[8];
layout(location = 0) flat in int page;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 colour;
"""
BUFFERS = (StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER)
RECIPES = [
    ["-O"],
    ["-Os"],
    ["--inline-entry-points-exhaustive", "--ssa-rewrite", "--redundancy-elimination", "--simplify-instructions"],
    ["-O", "--loop-invariant-code-motion", "--code-sink", "--merge-blocks", "--reduce-load-size"],
]


def optimized(source, flags, stage="frag"):
    result = spirvane.optimize(peers.compile_glsl(source, stage, "vulkan1.2"), flags, target_env="vulkan1.2")
    assert peers.complaint(result, "vulkan1.2") == ""
    return result


def resource_accesses(module):
    """Those that read an image or a buffer."""
    code = [one for function in module.functions() for one in function.code()]
    is_read = re.compile("OpImage(Sample|Fetch|Read)").match
    found = [one for one in code if is_read(one.info.name)]
    found += [one for one in code if one.opcode == op.LOAD and module.type_of(one.operands[0]).storage_class in BUFFERS]
    assert found
    return found


def is_in_loop(module, instruction):
    flow = control_flow(module, instruction.block.function)
    return flow.constructs().innermost(instruction.block).loop is not None


@pytest.mark.parametrize(
    ("body", "given", "wanted"),
    [
        (
            "float sum = d[0], lost = 0.0;"
            "for (int k = 1; k < d.length(); ++k) { float t = d[k] - lost, n = sum + t; lost = n - sum - t; sum = n; }"
            "d[0] = sum;",
            [2.0**24, 1, 1, 1, 1],
            2.0**24 + 4,
        ),
        ("float zero = 0.0; d[0] = zero / zero;", [1], np.nan),
        ("float x = d[0]; d[0] = x - x;", [np.inf], np.nan),
        ("float zero = 0.0; d[0] = d[0] + zero;", [-0.0], 0.0),
        ("float zero = 0.0; d[0] = d[0] * zero;", [-1.0], -0.0),
    ],
)
def test_floats_keep_their_bits(body, given, wanted):
    result = optimized(COMPUTE.format("", "float d[];", f"void main() {{ {body} }}"), ["-O", "--verify"], "comp")
    found = spirvane.run(result, buffers={(0, 0): np.array(given, np.float32)}).buffers[0, 0]
    assert repr(float(found[0])) == repr(wanted)


def test_verify_has_a_tolerance_only_under_fast_math():
    def round_differently(module):
        (addition,) = module.find_all(op.F_ADD)
        module.rewrite(addition, op.COPY_OBJECT, addition.operands[:1])

    binary = module_of("%zero = OpFMul %float %x %float_0\n%r = OpFAdd %float %zero %float_0\nOpStore %fout %r")
    spirvane.optimize(binary, [round_differently], verify=True, fast_math=True)
    with pytest.raises(spirvane.InvalidModule, match=r"expected 0\.0, found -0\.0"):
        spirvane.optimize(binary, [round_differently], verify=True)


@pytest.mark.parametrize("flags", RECIPES, ids=" ".join)
@pytest.mark.parametrize(
    "code",
    [
        "void main() { colour = texture(nonuniformEXT(sampler2D(pages[page], linear)), uv); }",
        "void main() { colour = texelFetch(nonuniformEXT(sampler2D(pages[page], linear)), ivec2(uv), 0); }",
        "void main() { colour = texture(both[nonuniformEXT(page + 1) - 1], uv); }",
        "void main() { colour = tables[nonuniformEXT(page)].rows[1]; }",
        "void main() { vec4 rows[4] = fixeds[nonuniformEXT(page)].rows; colour = rows[int(uv.x)]; }",
        "vec4 f(int i) { return texture(both[nonuniformEXT(i)], uv); } void main() { colour = f(page) + f(page * 2); }",
    ],
)
def test_resource_operands_stay_non_uniform(code, flags):
    module = spirvane.load(optimized(FRAGMENT + code, flags))
    for access in resource_accesses(module):
        assert module.annotations.has(access.operands[0], Decoration.NON_UNIFORM), access


@pytest.mark.parametrize("flags", RECIPES, ids=" ".join)
@pytest.mark.parametrize(
    "code",
    [
        "void main() { colour = textureLod(sampler2D(pages[0], linear), uv, 0.0);"
        "  if (colour.a < 0.5) colour = textureLod(sampler2D(pages[0], linear), colour.xy, 1.0); }",
        "void main() { colour = texelFetch(both[0], ivec2(0), 0);"
        "  while (colour.a < 0.5) colour += texelFetch(both[0], ivec2(colour), 0); }",
        "vec2 f() { if (uv.x < 0.0) discard; return uv; } void main() { colour = texture(both[0], f()); }",
        "void main() { vec4 c = texelFetch(both[0], ivec2(0), 0); if (uv.x < 0.0) colour = c; }",
    ],
)
def test_handles_are_made_in_the_block_that_uses_them(code, flags):
    module = spirvane.load(optimized(FRAGMENT + code, flags))
    handles = [one for one in module.instructions() if one.in_block and module.type_of(one.result_id).is_descriptor]
    assert handles
    for handle in handles:
        assert {user.block for user in module.users(handle.result_id)} == {handle.block}, handle


@pytest.mark.parametrize("flags", RECIPES, ids=" ".join)
@pytest.mark.parametrize(
    ("before", "inside", "after"),
    [
        ("", "colour = texelFetch(both[first], ivec2(0), 0);", ""),
        ("", "colour = tables[first].rows[0];", ""),
        ("vec4 rows[4];", "rows = fixeds[first].rows;", "colour = rows[int(uv.x)];"),
    ],
)
def test_a_waterfall_keeps_its_access(before, inside, after, flags):
    loop = f"for (;;) {{ int first = subgroupBroadcastFirst(page); if (first == page) {{ {inside} break; }} }}"
    module = spirvane.load(optimized(f"{FRAGMENT} void main() {{ {before} {loop} {after} }}", flags))
    assert all(is_in_loop(module, access) for access in resource_accesses(module))


@pytest.mark.parametrize("flags", [["-O"], ["--ssa-rewrite", "--loop-invariant-code-motion"]], ids=" ".join)
@pytest.mark.parametrize(
    ("declaration", "flag"),
    [
        ("layout(binding = 1) coherent buffer Gate { uint flag; };", "flag"),
        ("layout(binding = 1) buffer Gate { uint other; coherent uint flag; };", "flag"),
        ("layout(binding = 1, r32ui) coherent uniform uimage2D gate;", "imageLoad(gate, ivec2(0)).x"),
        ("shared uint flag;", "flag"),
        (
            "#pragma use_vulkan_memory_model\n#extension GL_KHR_memory_scope_semantics : require\n"
            "layout(binding = 1, r32ui) devicecoherent uniform uimage2D gate;",
            "imageLoad(gate, ivec2(0)).x",
        ),
    ],
)
def test_a_loop_goes_on_waiting(declaration, flag, flags):
    source = COMPUTE.format(declaration, "uint d;", f"void main() {{ while ({flag} == 0u) {{}} d = 1u; }}")
    module = spirvane.load(optimized(source, flags, "comp"))
    (read,) = module.find_all(op.IMAGE_READ) or module.find_all(op.LOAD)
    assert is_in_loop(module, read)


@pytest.mark.parametrize("flag", ["-O", "--remove-unused-interface-variables"])
@pytest.mark.parametrize(
    ("declaration", "value", "mark"),
    [
        ("layout(location = 0) in Varyings { sample vec2 uv; } varyings;", "varyings.uv", "varyings"),
        ("layout(location = 0) sample in vec2 uv;", "uv", "uv"),
        ("", "gl_SamplePosition", "gl_SamplePosition"),
        ("", "vec2(gl_SampleID)", "gl_SampleID"),
    ],
)
def test_sample_shading_stays_on(declaration, value, mark, flag):
    source = f"#version 450\n{declaration}\nvoid main() {{ vec2 unused = {value}; }}"
    text = spirvane.disassemble(optimized(source, ["--eliminate-dead-code", flag]))
    assert re.search(f"OpEntryPoint .*%{mark}", text)


def call_tree(depth):
    calls = "".join(f"uint f{n + 1}(uint s) {{ return f{n}(f{n}(s) ^ {n}u); }}" for n in range(depth))
    return f"uint f0(uint s) {{ return s * 3u + d[s & 7u]; }} {calls} void main() {{ d[1] = f{depth}(d[0]); }}"


def nested_loops(depth):
    loops = "".join(f"[[unroll]] for (uint k{n} = 0u; k{n} < 12u; ++k{n}) " for n in range(depth))
    return f"void main() {{ {loops} d[d[0] & 7u] += 1u; }}"


@pytest.mark.parametrize("code", [call_tree(12), call_tree(70), nested_loops(3), nested_loops(7)], ids=len)
def test_growth_has_a_budget(code):
    source = COMPUTE.format("#extension GL_EXT_control_flow_attributes : require", "uint d[8];", code)
    assert len(optimized(source, ["-O"], "comp")) < 20 * len(peers.compile_glsl(source, "comp", "vulkan1.2"))


def test_a_pass_that_is_asked_for_has_more_room():
    source = COMPUTE.format("", "uint d[8];", call_tree(9))
    assert len(spirvane.load(optimized(source, ["-O"], "comp")).functions()) > 1
    assert len(spirvane.load(optimized(source, ["--inline-entry-points-exhaustive"], "comp")).functions()) == 1

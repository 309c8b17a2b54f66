"""What some compilers emit and `val` refuses, but does no harm, stops no other job."""

import spirvane
from support.folders import shader

RULES = {"target_env": "vulkan1.1"}
STRIDED = shader(
    (
        "%main = OpFunction",
        """%Tile = OpTypeArray %u32 %c3 %to_tile = OpTypePointer Workgroup %Tile %tile = OpVariable %to_tile Workgroup
        %main = OpFunction""",
    ),
    ("OpDecorate %words", "OpDecorate %Tile ArrayStride 4 OpDecorate %words"),
)
VERTEX = """
    OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint Vertex %main "main" %out
    OpDecorate %out Location 0 OpMemberDecorate %Out 0 Offset 0
    %void = OpTypeVoid %action = OpTypeFunction %void %f32 = OpTypeFloat 32 %Out = OpTypeStruct %f32
    %to_out = OpTypePointer Output %Out %out = OpVariable %to_out Output
    %one = OpConstant %f32 1 %whole = OpConstantComposite %Out %one
    %main = OpFunction %void None %action %entry = OpLabel OpStore %out %whole OpReturn OpFunctionEnd
"""


def test_a_stride_in_workgroup_memory():
    assert [fault.code for fault in spirvane.validate(STRIDED, **RULES)] == ["block-layout"]
    assert spirvane.optimize(STRIDED, ["--strip-debug"], validate_after_all=True, **RULES) != STRIDED
    assert spirvane.fuzz(STRIDED, seed=1, count=5, **RULES).binary != STRIDED
    strided = spirvane.reduce(STRIDED, lambda binary: "Workgroup" in spirvane.disassemble(binary), **RULES)
    assert len(strided) < len(STRIDED)


def test_an_offset_in_an_output():
    """Slang writes these."""
    binary = spirvane.assemble(VERTEX, **RULES)
    assert [fault.code for fault in spirvane.validate(binary)] == ["interface"]
    assert "@location(0)" in spirvane.to_wgsl(spirvane.optimize(binary, **RULES)).source
    assert spirvane.run(binary).outputs[0][0, 0] == 1

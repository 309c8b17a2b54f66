"""What older compilers emit and `val` now refuses, but does no harm, stops no other job."""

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


def test_a_stride_in_workgroup_memory():
    assert [fault.code for fault in spirvane.validate(STRIDED, **RULES)] == ["block-layout"]
    assert spirvane.optimize(STRIDED, ["--strip-debug"], validate_after_all=True, **RULES) != STRIDED
    assert spirvane.fuzz(STRIDED, seed=1, count=5, **RULES).binary != STRIDED
    strided = spirvane.reduce(STRIDED, lambda binary: "Workgroup" in spirvane.disassemble(binary), **RULES)
    assert len(strided) < len(STRIDED)

"""Small suites and faulty targets for campaigns."""

import json
from pathlib import Path

from support.commands import spirvane_command
from support.system import python_line

PLANTED = Path(__file__).parents[1] / "campaign/planted.py"
_SHADER = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %Data BufferBlock OpMemberDecorate %Data 0 Offset 0 OpMemberDecorate %Data 1 Offset 4
    OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0
    %void = OpTypeVoid %bool = OpTypeBool %u32 = OpTypeInt 32 0 %action = OpTypeFunction %void
    %Data = OpTypeStruct %u32 %u32 %to_data = OpTypePointer Uniform %Data %to_word = OpTypePointer Uniform %u32
    %data = OpVariable %to_data Uniform
    %c0 = OpConstant %u32 0 %c1 = OpConstant %u32 1 %c9 = OpConstant %u32 9
    %main = OpFunction %void None %action
    %entry = OpLabel
    %first = OpAccessChain %to_word %data %c0
    %second = OpAccessChain %to_word %data %c1
    %given = OpLoad %u32 %first
    %is_large = OpUGreaterThan %bool %given %c9
    OpSelectionMerge %end None
    OpBranchConditional %is_large %large %end
    %large = OpLabel
    %quotient = OpUDiv %u32 %given DIVISOR
    OpStore %second %quotient
    OpBranch %end
    %end = OpLabel
    %next = OpIAdd %u32 %given %c1
    OpStore %first %next
    OpReturn
    OpFunctionEnd
"""


def add_shader(suite, name="divide", divisor="%c9"):
    suite.mkdir(exist_ok=True)
    (suite / f"{name}.spvasm").write_text("; Version: 1.0\n" + _SHADER.replace("DIVISOR", divisor))
    (suite / f"{name}.inputs.json").write_text('{"buffers": {"0.0": {"base64": "UQAAAAcAAAA="}}}')
    return suite


def planted(bugs):
    return f"cmd:{python_line(PLANTED)} {bugs} {{input}} {{output}}"


def hunt(folder, *arguments):
    """On a suite of one shader, unless the folder has another already."""
    suite = folder / "suite" if (folder / "suite").exists() else add_shader(folder / "suite")
    return spirvane_command("hunt", suite, "--out", folder / "out", *arguments)


def findings(folder):
    return json.loads((folder / "out/findings.json").read_text())

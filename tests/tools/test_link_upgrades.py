"""An older input comes out valid in the newest version, and computes what it did."""

import pytest

import spirvane
from support import peers

EMPTY = "OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450"
NEWER = {"spv1.4": "vulkan1.1spv1.4", "spv1.5": "vulkan1.2", "spv1.6": "vulkan1.3"}
OLD = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpName %pointer "pointer"
OpDecorate %Pair ArrayStride 16
OpMemberDecorate %Part 0 Offset 0
OpDecorate %Storage BufferBlock
OpMemberDecorate %Storage 0 Offset 0
OpDecorate %Constants Block
OpMemberDecorate %Constants 0 Offset 0
OpDecorate %storage DescriptorSet 0
OpDecorate %storage Binding 0
OpDecorate %constants DescriptorSet 0
OpDecorate %constants Binding 1
%void = OpTypeVoid
%action = OpTypeFunction %void
%bool = OpTypeBool
%u32 = OpTypeInt 32 0
%zero = OpConstant %u32 0
%one = OpConstant %u32 1
%two = OpConstant %u32 2
%Pair = OpTypeArray %u32 %two
%Part = OpTypeStruct %Pair
%Storage = OpTypeStruct %Part
%Storages = OpTypeArray %Storage %two
%Constants = OpTypeStruct %Part
%to_storages = OpTypePointer Uniform %Storages
%to_storage = OpTypePointer Uniform %Storage
%to_constants = OpTypePointer Uniform %Constants
%to_part = OpTypePointer Uniform %Part
%to_word = OpTypePointer Uniform %u32
%local_part = OpTypePointer Function %Part
%local_word = OpTypePointer Function %u32
%local_pointer = OpTypePointer Function %to_word
%pair = OpConstantComposite %Pair %one %two
%part = OpConstantComposite %Part %pair
%of_storage = OpTypeFunction %to_word %to_storage
%of_word = OpTypeFunction %u32 %to_word
%storage = OpVariable %to_storages Uniform
%constants = OpVariable %to_constants Uniform
%main = OpFunction %void None %action
%entry = OpLabel
{variables}
%buffer = OpAccessChain %to_storage %storage %one
%out = OpAccessChain %to_part %buffer %zero
%in = OpAccessChain %to_part %constants %zero
%target = OpAccessChain %to_word %out %zero %one
%source = OpAccessChain %to_word %in %zero %zero
%x = OpLoad %u32 %source
{code}
OpReturn
OpFunctionEnd
%read = OpFunction %u32 None %of_word
%pointer = OpFunctionParameter %to_word
%read_entry = OpLabel
%word = OpLoad %u32 %pointer
OpReturnValue %word
OpFunctionEnd
{functions}
"""
CASES = {
    "types shared with a uniform buffer": {"code": "%copy = OpCopyObject %to_word %target OpStore %copy %x"},
    "local variables with a layout": {
        "variables": "%first = OpVariable %local_part Function %part %second = OpVariable %local_part Function",
        "code": """
            OpCopyMemory %second %in
            %whole = OpLoad %Part %first
            OpCopyMemory %first %second
            OpStore %second %whole
            %inner = OpAccessChain %local_word %second %zero %one
            %kept = OpAccessChain %local_word %first %zero %zero
            %y = OpLoad %u32 %kept
            OpStore %inner %y
            OpCopyMemory %out %second""",
    },
    "branches with one target": {
        "code": """
            %is_one = OpIEqual %bool %x %one
            OpSelectionMerge %end None
            OpBranchConditional %is_one %both %both
            %both = OpLabel
            %y = OpPhi %u32 %x %entry
            OpBranchConditional %is_one %end %rest
            %rest = OpLabel
            OpStore %target %y
            OpBranchConditional %is_one %end %end
            %end = OpLabel""",
    },
}


def old(code, variables="", functions=""):
    return spirvane.assemble(OLD.format(code=code, variables=variables, functions=functions), target_env="spv1.0")


def upgraded(binary, version="spv1.6"):
    return spirvane.link([binary, spirvane.assemble(EMPTY, target_env=version)], use_highest_version=True)


@pytest.mark.parametrize("version", NEWER)
@pytest.mark.parametrize("case", CASES)
def test_the_result_is_valid_and_computes_the_same(case, version):
    before = old(**CASES[case])
    assert spirvane.validate(before, target_env="vulkan1.0") == []
    after = upgraded(before, version)
    assert spirvane.equiv(before, after, runs=3)
    assert [each.kind for each in spirvane.reflect(after).descriptors] == ["storage_buffer", "uniform_buffer"]
    assert peers.complaint(after, NEWER[version]) == ""


def test_pointers_are_followed_into_and_out_of_functions():
    find = """
        %find = OpFunction %to_word None %of_storage
        %block = OpFunctionParameter %to_storage
        %find_entry = OpLabel
        %found = OpAccessChain %to_word %block %zero %zero %zero
        OpReturnValue %found
        OpFunctionEnd"""
    code = "%p = OpFunctionCall %to_word %find %buffer %y = OpFunctionCall %u32 %read %p OpStore %target %y"
    after = upgraded(old(code, functions=find))
    assert "%pointer = OpFunctionParameter %_ptr_StorageBuffer_uint" in spirvane.disassemble(after)
    assert peers.complaint(after, "vulkan1.3", "--before-hlsl-legalization") == ""


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("%a = OpFunctionCall %u32 %read %source %b = OpFunctionCall %u32 %read %target", r"elsewhere.*pointer"),
        ("OpStore %holder %target", "kept in a variable"),
    ],
)
def test_a_pointer_that_cannot_be_followed_is_refused(code, problem):
    with pytest.raises(spirvane.Unsupported, match=problem):
        upgraded(old(code, "%holder = OpVariable %local_pointer Function"))


def test_a_texel_buffer_loses_its_sampler():
    source = """#version 450
        layout(binding = 0) uniform samplerBuffer texels;
        layout(binding = 1) buffer Out { vec4 v; };
        vec4 fetch(samplerBuffer from) { return texelFetch(from, 3); }
        void main() { v = fetch(texels) + textureSize(texels); }"""
    before = peers.compile_glsl(source, "comp", "vulkan1.0")
    after = upgraded(before)
    assert peers.complaint(after, "vulkan1.3") == ""
    assert spirvane.reflect(after).descriptors[0].kind == "uniform_texel_buffer"
    assert spirvane.equiv(before, after, runs=2)


def test_instructions_that_were_removed_get_their_successors():
    head = "OpCapability Addresses OpCapability Kernel OpCapability Linkage OpMemoryModel Physical64 OpenCL\n"
    kernel = """
        %bool = OpTypeBool %u32 = OpTypeInt 32 0 %f32 = OpTypeFloat 32 %zero = OpConstant %u32 0
        %to_word = OpTypePointer CrossWorkgroup %u32 %type = OpTypeFunction %bool %to_word %f32
        %f = OpFunction %bool None %type %p = OpFunctionParameter %to_word %x = OpFunctionParameter %f32
        %entry = OpLabel
        %old = OpAtomicCompareExchangeWeak %u32 %p %zero %zero %zero %zero %zero
        %differs = OpLessOrGreater %bool %x %x
        OpReturnValue %differs OpFunctionEnd"""
    inputs = [spirvane.assemble(head + kernel, target_env="spv1.0"), spirvane.assemble(head, target_env="spv1.6")]
    text = spirvane.disassemble(spirvane.link(inputs, use_highest_version=True, create_library=True))
    assert "OpAtomicCompareExchange %" in text
    assert "OpFOrdNotEqual" in text

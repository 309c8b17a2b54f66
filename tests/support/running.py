"""Small shaders for the interpreter, and the same runs on lavapipe."""

import numpy as np

import spirvane
from spirvane.devices.running import DeviceRun
from spirvane.interpreter.runner import Runner
from spirvane.workload.comparison import find_difference
from support import devices, glslang, peers

_EXTENSIONS = """
    EXT_shader_explicit_arithmetic_types EXT_scalar_block_layout EXT_buffer_reference EXT_nonuniform_qualifier
    EXT_demote_to_helper_invocation EXT_samplerless_texture_functions KHR_memory_scope_semantics
    KHR_shader_subgroup_vote KHR_shader_subgroup_ballot KHR_shader_subgroup_arithmetic KHR_shader_subgroup_shuffle
    KHR_shader_subgroup_shuffle_relative KHR_shader_subgroup_clustered KHR_shader_subgroup_quad
"""
DATA = "layout(binding = 0) buffer Data { int data[]; };"


def glsl(source, stage="comp", *flags):
    """The source starts on line 1."""
    header = "".join(f"#extension GL_{name} : enable\n" for name in _EXTENSIONS.split())
    source = f"#version 450\n{header}#line 1\n{source}"
    return peers.compile_glsl(source, stage, "vulkan1.1", *flags) if flags else glslang.compile_glsl(source, stage)


def stored_shader(relative):
    """From tests/shaders. Assembly is for the oldest version that it is valid in."""
    path = peers.SHADERS / relative
    if path.suffix != ".spvasm":
        return glslang.compile_glsl(path.read_text(), path.suffix[1:])
    binaries = (spirvane.assemble(path.read_text(), target_env=version) for version in ("spv1.3", "spv1.4"))
    return next(binary for binary in binaries if not spirvane.validate(binary))


def compute(body, declarations="", size=1):
    """`data` is an array of ints at binding 0, and `id` the global invocation's."""
    main = f"void main() {{ int id = int(gl_GlobalInvocationID.x); {body} }}"
    return glsl(f"layout(local_size_x = {size}) in; {DATA}\n{declarations}\n{main}")


def compute_assembly(body, declarations="", functions="", preamble="", decorations=""):
    """%data is a block of 32-bit words. %in is its first on entry, and %out points to that."""
    return spirvane.assemble(
        f"""
        OpCapability Shader
        {preamble}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpName %data "block" OpMemberName %Data 0 "data"
        OpDecorate %words ArrayStride 4 OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0
        OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0
        {decorations}
        %void = OpTypeVoid %bool = OpTypeBool %u32 = OpTypeInt 32 0 %action = OpTypeFunction %void
        %words = OpTypeRuntimeArray %u32 %Data = OpTypeStruct %words
        %to_data = OpTypePointer StorageBuffer %Data %to_word = OpTypePointer StorageBuffer %u32
        %data = OpVariable %to_data StorageBuffer
        %c0 = OpConstant %u32 0 %c1 = OpConstant %u32 1 %c2 = OpConstant %u32 2 %c3 = OpConstant %u32 3
        {declarations}
        %main = OpFunction %void None %action
        %entry = OpLabel
        %out = OpAccessChain %to_word %data %c0 %c0
        %in = OpLoad %u32 %out
        {body}
        OpReturn
        OpFunctionEnd
        {functions}""",
        target_env="spv1.3",
    )


def run_on(binary, numbers, **given):
    return spirvane.run(binary, buffers={(0, 0): np.array(numbers, np.int32)}, **given)


def data_after(binary, numbers, **given):
    return run_on(binary, numbers, strict=True, **given).buffers[0, 0].tolist()


def codes(result):
    return [diagnostic.code for diagnostic in result.undefined]


def on_lavapipe(binary, inputs):
    prepared = DeviceRun(binary, inputs, "vulkan")
    return prepared.result(devices.on_vulkan(prepared.job))


def check_against_lavapipe(binary, tolerance=0.0, **given):
    """Inputs that are not given are generated. Returns the interpreter's result."""
    inputs = spirvane.Inputs(**{"seed": 0, "maintenance8": True, **given})
    runner = Runner(binary, inputs)
    inputs = runner.complete(inputs)
    result = runner.run(inputs)
    assert result.is_comparable, result.undefined[0].render()
    difference = find_difference(result, on_lavapipe(binary, inputs), tolerance)
    assert difference is None, str(difference)
    return result

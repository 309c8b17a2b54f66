"""Whole shaders, from glslang, its HLSL front end and Slang."""

import subprocess
from pathlib import Path

import pytest

import spirvane
from spirvane.campaign.subjects import built_in_files
from support import peers
from support.running import stored_shader
from support.slang import slangc
from support.translating import accepted, check_on_wgpu, verify_each_lowering

NOT_RUN = {
    "opt_interface_sroa.vert": "a job has no vertex outputs",
    "val_component_block_arrays.vert": "a job has no vertex outputs",
    "tint_texture_parameter.frag": "a job has no depth textures",
}
SHADERS = sorted(path for folder in ("programs", "reports") for path in (peers.SHADERS / folder).iterdir())
FRONT_ENDS = sorted(Path(__file__).with_name("front_ends").iterdir())
STAGES = {".comp": "compute", ".frag": "fragment", ".vert": "vertex"}


@pytest.mark.parametrize("path", SHADERS, ids=lambda path: path.name)
def test_programs_and_reports(path):
    binary = stored_shader(path.relative_to(peers.SHADERS))
    verify_each_lowering(binary)
    accepted(binary)
    if path.name not in NOT_RUN:
        check_on_wgpu(binary)


@pytest.mark.parametrize(("name", "path"), built_in_files(), ids=lambda text: Path(text).name)
def test_optimized_shaders(name, path):
    accepted(Path(path).read_bytes(), optimize=True)
    check_on_wgpu(Path(path).read_bytes(), optimize=True)


def slang(path, stage, output):
    output.write_bytes(slangc(path, "-target", "spirv", "-entry", "main", "-stage", stage))


def glslc(path, stage, output):
    flags = ["-x", "hlsl", f"-fshader-stage={stage}", "--target-env=vulkan1.1"]
    subprocess.run([peers.need("bin/glslc"), *flags, path, "-o", output], check=True)


@pytest.mark.parametrize("path", FRONT_ENDS, ids=lambda path: path.name)
def test_other_front_ends(path, tmp_path):
    """HLSL goes through both compilers."""
    stage = STAGES[path.suffixes[0]]
    for compiler in (slang, glslc) if path.suffix == ".hlsl" else (slang,):
        compiler(path, stage, tmp_path / "shader.spv")
        binary = (tmp_path / "shader.spv").read_bytes()
        verify_each_lowering(binary)
        accepted(binary)
        accepted(binary, optimize=True)
        if stage != "vertex" and "// NOT RUN: " not in path.read_text():
            check_on_wgpu(binary)


def test_a_buffer_that_is_not_a_struct_is_refused():
    binary = spirvane.assemble("""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %buffer
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %u32 = OpTypeInt 32 0
        %pointer = OpTypePointer StorageBuffer %u32
        %buffer = OpVariable %pointer StorageBuffer
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %word = OpLoad %u32 %buffer
        OpReturn
        OpFunctionEnd
    """)
    with pytest.raises(spirvane.Unsupported, match="not a struct"):
        spirvane.to_wgsl(binary)

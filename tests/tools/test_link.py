"""Linking gives a valid module, and refuses what spirv-link refuses."""

import re
from collections import Counter
from pathlib import Path

import pytest

import spirvane
from support import peers
from support.commands import spirvane_command

CALLER = """
OpCapability Shader
OpCapability Linkage
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %twice LinkageAttributes "twice" Import
%void = OpTypeVoid
%u32 = OpTypeInt 32 0
%seven = OpConstant %u32 7
%action = OpTypeFunction %void
%unary = OpTypeFunction %u32 %u32
%twice = OpFunction %u32 None %unary
%x = OpFunctionParameter %u32
OpFunctionEnd
%main = OpFunction %void None %action
%entry = OpLabel
%result = OpFunctionCall %u32 %twice %seven
OpReturn
OpFunctionEnd
"""
LIBRARY = """
OpCapability Shader
OpCapability Linkage
OpCapability Int64
OpMemoryModel Logical GLSL450
OpName %twice "twice"
OpDecorate %twice LinkageAttributes "twice" Export
%u32 = OpTypeInt 32 0
%pointer = OpTypePointer Private %u32
%last = OpVariable %pointer Private
%unary = OpTypeFunction %u32 %u32
%twice = OpFunction %u32 None %unary
%x = OpFunctionParameter %u32
%entry = OpLabel
%sum = OpIAdd %u32 %x %x
OpStore %last %sum
OpReturnValue %sum
OpFunctionEnd
"""
KERNEL = "OpCapability Addresses OpCapability Kernel OpCapability Linkage OpMemoryModel Physical64 OpenCL\n"
LIST_NODE = """
OpTypeForwardPointer %link CrossWorkgroup
%u32 = OpTypeInt 32 0
%node = OpTypeStruct %u32 %link
%link = OpTypePointer CrossWorkgroup %node
%head = OpVariable %link CrossWorkgroup
"""


def build(*texts, target_env="spv1.3"):
    return [spirvane.assemble(text, target_env=target_env) for text in texts]


def opcodes(binary):
    return Counter(re.findall(r"\bOp[A-Z]\w+", spirvane.disassemble(binary)))


def saved(folder, binaries):
    paths = [folder / f"{number}.spv" for number in range(len(binaries))]
    for path, binary in zip(paths, binaries, strict=True):
        path.write_bytes(binary)
    return paths


@pytest.mark.parametrize(
    ("texts", "flags", "complaint"),
    [
        ([CALLER, LIBRARY], [], ""),
        ([LIBRARY, CALLER], [], ""),
        ([CALLER, LIBRARY], ["--create-library"], ""),
        ([CALLER], ["--allow-partial-linkage", "--create-library"], ""),
        ([CALLER], [], "'twice' is imported, but no input exports it"),
        ([CALLER, LIBRARY, LIBRARY], [], "exported more than once"),
        ([CALLER, LIBRARY, CALLER], [], "entry point called 'main'"),
        ([CALLER, LIBRARY.replace("32 0", "32 1")], [], "as fn(u32) -> u32, but exported as fn(i32) -> i32"),
        ([CALLER, LIBRARY.replace("GLSL450", "Simple")], [], "one memory model, found GLSL450 and Simple"),
    ],
)
def test_agrees_with_spirv_link(texts, flags, complaint, tmp_path):
    paths = saved(tmp_path, build(*texts))
    ours, theirs = (
        spirvane_command("link", *flags, *paths, "-o", "-"),
        peers.call("spirv-link", *flags, *paths, "-o", "-"),
    )
    assert ours.status == theirs.returncode == bool(complaint)
    assert complaint in ours.errors
    if not complaint:
        assert peers.complaint(ours.output) == ""
        assert opcodes(ours.output).keys() == opcodes(theirs.stdout).keys() - {"OpModuleProcessed"}
        for opcode in ("OpFunction", "OpDecorate", "OpTypeInt", "OpTypeFunction"):
            assert opcodes(ours.output)[opcode] == opcodes(theirs.stdout)[opcode]


def test_a_call_reaches_the_export_and_its_variables_join_the_interface():
    linked = spirvane.link(build(CALLER, LIBRARY, target_env="spv1.5"))
    text = spirvane.disassemble(linked)
    assert "OpFunctionCall %uint %twice %uint_7" in text
    assert re.search(r'OpEntryPoint GLCompute %\w+ "main" %\w+\n', text)
    assert spirvane.validate(linked, target_env="vulkan1.2") == []


def test_versions_must_agree_unless_the_highest_is_asked_for():
    inputs = build(CALLER) + build(LIBRARY, target_env="spv1.5")
    with pytest.raises(spirvane.InvalidModule, match=r"1\.3 and 1\.5"):
        spirvane.link(inputs)
    assert "; Version: 1.5" in spirvane.disassemble(spirvane.link(inputs, use_highest_version=True))


def test_cyclic_types_merge():
    sides = [f'{KERNEL} OpDecorate %head LinkageAttributes "head" {side} {LIST_NODE}' for side in ("Import", "Export")]
    counts = opcodes(spirvane.link(build(*sides)))
    assert [counts[name] for name in ("OpTypeStruct", "OpTypeForwardPointer", "OpVariable")] == [1, 1, 1]


def test_a_pointer_of_another_type_is_cast_only_if_allowed():
    start = KERNEL + """OpDecorate %f LinkageAttributes "f" {}
        %void = OpTypeVoid %pointee = {} %pointer = OpTypePointer CrossWorkgroup %pointee
        %type = OpTypeFunction %void %pointer %f = OpFunction %void None %type %p = OpFunctionParameter %pointer
    """  # fmt: skip
    caller = start.format("Import", "OpTypeInt 32 0") + """OpFunctionEnd
        %g = OpFunction %void None %type %q = OpFunctionParameter %pointer
        %entry = OpLabel %call = OpFunctionCall %void %f %q OpReturn OpFunctionEnd
    """  # fmt: skip
    inputs = build(caller, start.format("Export", "OpTypeFloat 32") + "%entry = OpLabel OpReturn OpFunctionEnd")
    with pytest.raises(spirvane.InvalidModule, match="is imported as"):
        spirvane.link(inputs)
    assert opcodes(spirvane.link(inputs, allow_pointer_mismatch=True))["OpBitcast"] == 1


def test_shaders_keep_their_own_sizes_and_a_shared_binding_is_a_warning(tmp_path):
    source = "#version 450\nlayout(local_size_x = {}) in; layout(binding = 2) buffer B {{ uint x; }} {};"
    source += "void main() {{ {}.x = gl_WorkGroupSize.x; }}"
    inputs = [
        peers.compile_glsl(source.format(size, name, name), "comp", "vulkan1.1", "-e", f"{name}_main", "--sep", "main")
        for size, name in ((4, "first"), (8, "second"))
    ]
    done = spirvane_command("link", *saved(tmp_path, inputs), "-o", "-")
    assert done.errors == "spirvane: warning: %first and %second share set 0, binding 2\n"
    assert peers.complaint(done.output, "vulkan1.1") == ""
    text = spirvane.disassemble(done.output)
    assert re.findall(r"LocalSize (\d+)", text) == ["4", "8"]
    assert "BuiltIn WorkgroupSize" not in text


def test_an_invalid_input_is_named_with_its_line(tmp_path):
    (tmp_path / "bad.spvasm").write_text(LIBRARY.replace("OpIAdd", "OpFAdd"))
    done = spirvane_command("link", tmp_path / "bad.spvasm", "-o", tmp_path / "out.spv")
    assert done.status == 1
    assert "bad.spvasm:15: error[result-type]" in done.errors
    assert not (tmp_path / "out.spv").exists()


def test_skipping_validation():
    broken = spirvane.assemble((Path(__file__).parents[2] / "examples/broken.spvasm").read_text())
    with pytest.raises(spirvane.InvalidModule, match="operand-type"):
        spirvane.link([broken])
    assert spirvane.diff(broken, spirvane.link([broken], skip_validation=True, verify_ids=True)) == ""
    undefined = spirvane.assemble('OpCapability Shader OpMemoryModel Logical GLSL450 OpName %nothing "x"')
    with pytest.raises(spirvane.InvalidModule, match=r"input 2.*undefined-id"):
        spirvane.link([broken, undefined], skip_validation=True)

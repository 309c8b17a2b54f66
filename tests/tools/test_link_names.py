"""What a host finds by name or by decoration survives the merging of equal-looking declarations."""

import pytest

import spirvane
from support import peers

HEAD = "OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450\n"


def shader(entry, declarations, body, stage="comp"):
    source = f"#version 450\n{declarations}\nvoid main() {{ {body} }}"
    return peers.compile_glsl(source, stage, "vulkan1.2", "-e", entry, "--sep", "main")


def blocks(binary):
    found = [descriptor.type for descriptor in spirvane.reflect(binary).descriptors]
    return [" ".join([block.name, *(member.name for member in block.members)]) for block in found]


@pytest.mark.parametrize("second", ["Range far near", "Other near far"])
def test_blocks_of_one_layout_keep_their_names(second):
    inputs = [
        shader(f"main{at}", "layout(binding = {}) buffer {} {{ float {}, {}; }};".format(at, *names.split()), "far++;")
        for at, names in enumerate(["Range near far", second])
    ]
    linked = spirvane.link(inputs)
    for result in (linked, spirvane.optimize(linked, ["--remove-duplicates"])):
        first, other = blocks(result)
        assert first == "Range near far"
        assert other.split()[1:] == second.split()[1:]
        assert other.startswith(second.split()[0])


def test_blocks_with_the_same_names_merge():
    source = "layout(binding = {}) buffer Range {{ float near, far; }};"
    linked = spirvane.link([shader(f"main{at}", source.format(at), "far++;") for at in range(2)])
    assert spirvane.disassemble(linked).count("OpTypeStruct") == 1


def test_specialization_constants_keep_their_names():
    source = "layout(constant_id = 3) const int {} = 4; shared int x;"
    linked = spirvane.link([shader(f"{name}_main", source.format(name), f"x = {name};") for name in ("taps", "lights")])
    assert [constant.name for constant in spirvane.reflect(linked).spec_constants] == ["taps", "lights"]


def test_per_sample_shading_stays_with_its_entry_point():
    source = "layout(location = 0) in Varyings {{ {} vec2 uv; }}; layout(location = 0) out vec2 colour;"
    inputs = [shader(f"main{how}", source.format(how), "colour = uv;", "frag") for how in ("", "sample")]
    text = spirvane.disassemble(spirvane.link(inputs))
    assert (text.count("OpTypeStruct"), text.count(" 0 Sample")) == (2, 1)


def library(linkage, notes="", counter="count"):
    return spirvane.assemble(f"""{HEAD} {notes}
        OpDecorate %items LinkageAttributes "items" {linkage}
        OpDecorate %count LinkageAttributes "{counter}" {linkage if counter == "count" else "Export"}
        OpDecorate %Items Block OpMemberDecorate %Items 0 Offset 0
        %u32 = OpTypeInt 32 0 %Items = OpTypeStruct %u32 %pointer = OpTypePointer StorageBuffer %Items
        %count = OpVariable %pointer StorageBuffer %items = OpVariable %pointer StorageBuffer""")


@pytest.mark.parametrize("named", [("Import", "Export"), ("Import",), ("Export",)])
def test_an_import_matches_an_export_whose_type_has_other_names(named):
    notes = {side: f'OpMemberName %Items 0 "{side}"' for side in named}
    linked = spirvane.link([library(side, notes.get(side, "")) for side in ("Import", "Export")], create_library=True)
    assert [block.split()[1:] for block in blocks(linked)] == [[named[0]]] * 2


@pytest.mark.parametrize("counted", [("Import", "Export"), ("Import",), ("Export",)])
def test_a_buffer_keeps_the_counter_that_either_side_gives_it(counted):
    note = 'OpName %items "items" OpName %count "count" OpDecorateId %items CounterBuffer %count'
    inputs = [library(side, note if side in counted else note.partition("OpDec")[0]) for side in ("Import", "Export")]
    linked = spirvane.link(inputs, create_library=True)
    assert spirvane.disassemble(linked).count("OpDecorateId %items CounterBuffer %count") == 1
    assert peers.complaint(linked) == ""


def test_two_counters_for_one_buffer_are_refused():
    note = "OpDecorateId %items CounterBuffer %count"
    with pytest.raises(spirvane.InvalidModule, match="one counter buffer where it is imported"):
        spirvane.link([library("Import", note, "other"), library("Export", note)])


@pytest.mark.parametrize("length", [3, 100])
def test_a_chain_of_forward_pointers_merges_no_two_of_its_links(length):
    text = "OpCapability Addresses OpCapability Kernel OpCapability Linkage OpMemoryModel Physical64 OpenCL\n"
    text += "".join(f"OpTypeForwardPointer %p{at} CrossWorkgroup\n" for at in range(length))
    text += f"%p{length} = OpTypeInt 32 0\n"
    text += "".join(f"%s{at} = OpTypeStruct %p{at + 1}\n" for at in range(length))
    text += "".join(f"%p{at} = OpTypePointer CrossWorkgroup %s{at}\n" for at in range(length))
    linked = spirvane.link([spirvane.assemble(text)], create_library=True)
    assert spirvane.disassemble(linked).count("OpTypeStruct") == length

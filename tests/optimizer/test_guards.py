"""Guards that no small case shows: they take a collision, a huge type, or a module between two passes."""

import pytest

import spirvane
from spirvane.analysis.effects import (
    ANYTHING,
    CONVERGENT,
    OBSERVABLE,
    PARTIAL,
    PINNED,
    PURE,
    READS,
    SHARED,
    WRITES,
    depends_on_lanes,
    effects,
)
from spirvane.analysis.pointers import is_handle, is_only_picked_from
from spirvane.edit.annotations import undecorate
from spirvane.edit.blocks import copy_blocks, retarget
from spirvane.edit.cloning import clone
from spirvane.edit.handles import localize_handles
from spirvane.edit.preamble import require_capability
from spirvane.formats.binary.writer import write_module
from spirvane.grammar import op
from spirvane.grammar.enums import Capability, Decoration
from spirvane.ir.code import NO_ID
from spirvane.optimizer.passes.simplify.composites import simplify_insert
from spirvane.optimizer.passes.simplify.floats import states_liberties
from spirvane.optimizer.passes.simplify.folding import Folder
from spirvane.optimizer.passes.values import numbering
from support.fragments import module_of, whole_text

STORES = READS | WRITES | OBSERVABLE | PARTIAL
LOCAL = "%local = OpVariable %Function_uint Function\n"
TEXTURE = "%map = OpVariable %UniformConstant_texture UniformConstant\n%t = OpLoad %texture %map\n"


def load(fragment):
    """The module, and the instruction that the fragment ends with."""
    module = spirvane.load(module_of(fragment))
    return module, [one for one in module.functions()[0].code() if one.opcode != op.LABEL][-2]


def extended(name, call):
    return f'%set = OpExtInstImport "{name}"\n%r = OpExtInst {call}'


def nested_structs(depth, width):
    structs = [f"%S{level + 1} = OpTypeStruct" + f" %S{level}" * width for level in range(depth)]
    variable = f"%v = OpVariable %StorageBuffer_S{depth} StorageBuffer\n%r = OpLoad %S{depth} %v"
    return "\n".join(["OpDecorate %data Volatile", "%S0 = OpTypeStruct %uint %float", *structs, variable])


def read_only_members(count):
    promises = "".join(f"OpMemberDecorate %S {member} NonWritable\n" for member in range(count))
    variable = "%v = OpVariable %StorageBuffer_S StorageBuffer\n%r = OpLoad %S %v"
    return f"{promises}%S = OpTypeStruct{' %uint' * count}\n{variable}"


EFFECTS = {
    "a copy": (LOCAL + "OpCopyMemory %local %out", STORES),
    "a volatile copy": (LOCAL + "OpCopyMemory %local %out Volatile", STORES | SHARED),
    "a coherent copy": (LOCAL + "OpDecorate %data Coherent\nOpCopyMemory %local %out", STORES | SHARED),
    "a terminator": ("OpTerminateRayKHR\n%dead = OpLabel", ANYTHING | PINNED),
    "a ray query": ("%r = OpRayQueryGetRayTMinKHR %float %out", READS | PARTIAL),
    "debug information": (extended("DebugInfo", "%void %set DebugInfoNone"), OBSERVABLE),
    "a message": (extended("NonSemantic.DebugPrintf", "%void %set 1 %a"), OBSERVABLE),
    "OpenCL's sqrt": (extended("OpenCL.std", "%float %set sqrt %x"), PURE),
    "OpenCL's fract": (extended("OpenCL.std", "%float %set fract %x %fout"), STORES),
    "OpenCL's printf": (extended("OpenCL.std", "%uint %set printf %out"), ANYTHING),
    "AMD's ballot": (extended("SPV_AMD_shader_ballot", "%uint %set MbcntAMD %a"), CONVERGENT | PARTIAL),
    "AMD's minimum": (extended("SPV_AMD_shader_trinary_minmax", "%uint %set UMin3AMD %a %a %b"), PURE),
    "AMD's clock": (extended("SPV_AMD_gcn_shader", "%uint %set TimeAMD"), ANYTHING),
    "few kinds of struct": (nested_structs(63, 2), READS | PARTIAL),
    "too many to look through": (nested_structs(64, 1), READS | SHARED | OBSERVABLE | PARTIAL),
    "few members": (read_only_members(256), PARTIAL),
    "too many to ask": (read_only_members(257), READS | PARTIAL),
}


@pytest.mark.parametrize(("fragment", "wanted"), EFFECTS.values(), ids=EFFECTS)
def test_effects(fragment, wanted):
    assert effects(*load(fragment)) == wanted


@pytest.mark.parametrize(
    ("fragment", "wanted"),
    [
        (TEXTURE + "%r = OpImageQueryLevels %uint %t", True),
        ("OpStore %out %a", True),
        (LOCAL + "OpStore %local %a", False),
    ],
)
def test_an_access_to_a_resource_depends_on_lanes(fragment, wanted):
    assert depends_on_lanes(*load(fragment)) == wanted


@pytest.mark.parametrize(
    ("decoration", "wanted"),
    [
        ("OpDecorate %x FPFastMathMode NSZ", True),
        ("OpMemberDecorate %Data 40 RelaxedPrecision", False),  # The member's number is that of FPFastMathMode.
    ],
)
def test_only_a_stated_liberty_loosens_verification(decoration, wanted):
    assert states_liberties(load(f"{decoration}\nOpStore %fout %x")[0]) == wanted


def test_numbering_survives_equal_digests(monkeypatch):
    monkeypatch.setattr(numbering, "_digest", lambda *_: 0)
    module, _ = load("""
        OpDecorate %relaxed RelaxedPrecision
        OpDecorate %exact NoContraction
        %other_operands = OpIAdd %uint %a %a
        %sum = OpIAdd %uint %a %b
        %other_type = OpIAdd %int %a %b
        %other_opcode = OpISub %int %a %b
        %other_order = OpISub %int %b %a
        %plain = OpFMul %float %x %y
        %relaxed = OpFMul %float %x %y
        %exact = OpFMul %float %x %y
    """)
    assert not numbering.number_values(module, module.functions())


@pytest.mark.parametrize(
    ("inside", "after"),
    [
        ("%r = OpPhi %texture %t %entry", ""),
        ('%set = OpExtInstImport "NonSemantic.Notes"', "%note = OpExtInst %void %set 1 %t"),
    ],
)
def test_no_handle_is_loaded_where_no_code_may_stand(inside, after):
    text = whole_text(f"{TEXTURE}OpBranch %next\n%next = OpLabel\n{inside}")
    module = spirvane.load(spirvane.assemble(f"{text}\n{after}"))
    before = write_module(module)
    localize_handles(module, set(module.functions()))
    assert write_module(module) == before


def test_a_constant_that_goes_on_in_another_instruction_is_not_rebuilt():
    module, insert = load("""
        %Pair = OpTypeStruct %uint %uint
        %pair = OpConstantComposite %Pair %uint_1
        OpConstantCompositeContinuedINTEL %uint_1
        %r = OpCompositeInsert %Pair %uint_2 %pair 0
    """)
    assert Folder(module).fold(insert, insert.opcode, insert.operands) == NO_ID


def test_bytes_that_may_only_be_stored_make_no_constants():
    module, conversion = load("OpCapability StorageBuffer8BitAccess\n%u8 = OpTypeInt 8 0\n%r = OpUConvert %u8 %uint_3")
    assert Folder(module).fold(conversion, conversion.opcode, conversion.operands) == NO_ID


def test_insertions_into_a_constant_that_goes_on_are_not_gathered():
    module, insert = load("""
        %Pair = OpTypeStruct %uint %uint
        %pair = OpConstantComposite %Pair %uint_1
        OpConstantCompositeContinuedINTEL %uint_1
        %r = OpCompositeInsert %Pair %a %pair 0
    """)
    assert simplify_insert(module, insert) == NO_ID


def test_a_literal_with_the_number_of_a_label_is_not_that_label():
    module, _ = load("""
        OpName %old "old"  ; Named first, so that its id is 2.
        OpSwitch %a %new 2 %old
        %old = OpLabel
        OpBranch %new
        %new = OpLabel
        OpStore %out %a
    """)
    entry, old, new = module.functions()[0].blocks()
    switch = entry.terminator
    assert switch.operands[1:] == [new.id, old.id, old.id]
    assert clone(switch, {old.id: new.id}).operands[1:] == [new.id, old.id, new.id]
    retarget(module, switch, old, new)
    assert switch.operands[1:] == [new.id, old.id, new.id]


@pytest.mark.parametrize("with_debug", [False, True])
def test_blocks_are_copied_with_debug_instructions_only_on_request(with_debug):
    module, _ = load("%r = OpExtInst %void %debug DebugValue %local %a %plain")
    [entry] = module.functions()[0].blocks()
    [copy] = copy_blocks(module, [entry], entry, {}, with_debug)
    assert any(one.opcode == op.EXT_INST for one in copy.instructions()) == with_debug


def test_a_decoration_is_not_taken_from_a_whole_group():
    module, product = load("""
        OpDecorate %group RelaxedPrecision
        %group = OpDecorationGroup
        OpGroupDecorate %group %x %r
        %r = OpFMul %float %x %y
    """)
    before = write_module(module)
    undecorate(module, product.result_id, Decoration.RELAXED_PRECISION)
    assert write_module(module) == before


def test_a_flag_whose_value_is_optional_does_not_take_the_next_flag_for_it():
    binary = module_of("OpStore %out %a")
    assert "OpName" not in spirvane.disassemble(spirvane.optimize(binary, ["--scalar-replacement", "--strip-debug"]))


@pytest.mark.parametrize(("storage", "wanted"), [("StorageBuffer", True), ("PhysicalStorageBuffer", False)])
def test_an_address_is_no_handle(storage, wanted):
    module, copy = load(f"%r = OpCopyObject %{storage}_uint %undef_{storage}_uint")
    assert is_handle(module.types.get(copy.type_id)) == wanted


@pytest.mark.parametrize(("extraction", "wanted"), [("%uint %v 0", True), ("%v2uint %v", False)])
def test_an_extraction_without_indices_takes_the_whole(extraction, wanted):
    module, extract = load(f"%v = OpLoad %v2uint %var_Private_v2uint\n%r = OpCompositeExtract {extraction}")
    assert is_only_picked_from(module, module.definition(extract.operands[0])) == wanted


def test_a_capability_is_declared_once():
    module, _ = load("OpStore %out %a")
    for capability in (Capability.SHADER, Capability.INT64, Capability.INT64):
        require_capability(module, capability)
    assert [one.operands for one in module.capabilities.instructions()] == [[Capability.SHADER], [Capability.INT64]]


# These are no cases because spirv-val refuses every struct that is continued.
LONG_STRUCT = """
    OpCapability LongCompositesINTEL
    OpExtension "SPV_INTEL_long_composites"
    %Long = OpTypeStruct %uint
    OpTypeStructContinuedINTEL %uint
"""


def test_structs_that_differ_only_where_they_are_continued_stay_apart():
    binary = module_of(LONG_STRUCT + "%Other = OpTypeStruct %uint\nOpTypeStructContinuedINTEL %float")
    assert spirvane.optimize(binary, ["--remove-duplicates"])[20:] == binary[20:]


def test_a_composite_that_is_continued_does_not_keep_others_from_folding():
    constants = """
        %two = OpSpecConstant %uint 2
        %long = OpSpecConstantComposite %Long %uint_1
        OpSpecConstantCompositeContinuedINTEL %two
        %closed = OpSpecConstantComposite %v2uint %uint_1 %uint_1
    """
    text = spirvane.disassemble(
        spirvane.optimize(module_of(LONG_STRUCT + constants), ["--fold-spec-const-op-composite"])
    )
    assert "%long = OpSpecConstantComposite" in text
    assert "%closed = OpConstantComposite" in text


def test_no_pass_at_all_leaves_no_name_of_a_dropped_line():
    binary = module_of("""
        OpName %idle "idle"
        OpStore %out %a
        %idle = OpExtInst %void %debug DebugLine %source %uint_1 %uint_1 %uint_1 %uint_1
        %line = OpExtInst %void %debug DebugLine %source %uint_2 %uint_2 %uint_1 %uint_1
    """)
    assert spirvane.validate(spirvane.optimize(binary, [])) == []


TWINS = """%One = OpTypeStruct %uint
%Twin = OpTypeStruct %uint
%t = OpVariable %Private_arr2_One Private
%p = OpAccessChain %Private_One %t %uint_0
%twin = OpLoad %Twin %var_Private_Twin
OpStore %p %twin
"""


@pytest.mark.parametrize(
    ("flag", "then"),
    [
        ("--forward-stores", "%r = OpLoad %One %p"),
        ("--copy-memory", ""),
        ("--gather-accesses", "%q = OpAccessChain %Private_One %t %uint_1\nOpStore %q %twin"),
    ],
)
def test_a_struct_that_is_stored_as_its_twin_keeps_its_type(flag, then):
    before = module_of(TWINS + then)
    assert spirvane.optimize(before, [flag], relax_struct_store=True)[20:] == before[20:]


@pytest.mark.parametrize(
    ("held", "indices"),
    [("%Whole = OpTypeStruct" + " %arr1_uint" * 200, 2), ("%Whole = OpTypeStruct %" + "arr1_" * 32 + "uint", 33)],
    ids=["wide", "deep"],
)
def test_no_part_is_sought_in_a_huge_type(held, indices):
    part = f"%p = OpAccessChain %Private_uint %var_Private_Whole{' %uint_0' * indices}\n%r = OpLoad %uint %p"
    before = module_of(f"{held}\nOpStore %var_Private_Whole %null_Whole\n{part}")
    assert spirvane.optimize(before, ["--forward-stores"])[20:] == before[20:]

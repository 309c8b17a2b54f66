"""Where legalization must leave code alone or refuse it, on forms that only assembly can make."""

import re

import pytest

import spirvane
from spirvane.errors import Unsupported
from spirvane.formats.binary.loader import load_module
from spirvane.formats.binary.writer import write_module
from spirvane.grammar import op
from spirvane.optimizer.passes.legalize.forms import fix_extended_opcodes
from spirvane.optimizer.passes.legalize.operands import fix_resource_operands
from support.fragments import module_of, whole_text


def bound(name, pointee, binding, storage="UniformConstant"):
    return f"""OpDecorate %{name} DescriptorSet 0
    OpDecorate %{name} Binding {binding}
    %{name} = OpVariable %{storage}_{pointee} {storage}
    """


def fetch(image):
    return f"""%texel = OpImageFetch %v4float {image} %undef_v2uint Lod %uint_0
    %red = OpCompositeExtract %float %texel 0
    OpStore %fout %red
    """


def function(name, result, parameters, body, control="DontInline"):
    declared = "".join(f"%{name}_{at} = OpFunctionParameter {of}\n" for at, of in enumerate(parameters))
    return f"""%{name}_type = OpTypeFunction {result} {" ".join(parameters)}
    %{name} = OpFunction {result} {control} %{name}_type
    {declared}%{name}_start = OpLabel
    {body}
    OpFunctionEnd
    """


def recursive(name, result, parameters, body):
    """A function that no pass can inline."""
    arguments = " ".join(f"%{name}_{at}" for at in range(len(parameters)))
    return function(name, result, parameters, f"%{name}_again = OpFunctionCall {result} %{name} {arguments}\n{body}")


def run(text, *flags, target_env="spv1.3"):
    """The result, as text and as a binary."""
    flags = [*flags, "--skip-validation", "--before-hlsl-legalization"]
    result = spirvane.optimize(module_of(text, target_env), flags, target_env=target_env)
    return re.sub(r"(?m)^ *(;|OpName).*\n", "", spirvane.disassemble(result)), result


def resolved(text, target_env="spv1.3"):
    output, result = run(text, "--resolve-resources", "--eliminate-dead-code-aggressive", target_env=target_env)
    assert spirvane.validate(result, target_env=target_env) == []
    return output


def is_unchanged(text, flag):
    return run(text, flag)[1][20:] == module_of(text, "spv1.3")[20:]


SKIES = bound("day", "texture", 1) + bound("night", "texture", 2)
SKIES += "%first = OpLoad %texture %day\n%second = OpLoad %texture %night\n"
EITHER = SKIES + "%sky = OpSelect %texture %c %first %second\n"


def among(count):
    """%sky is any of so many textures."""
    lines = [bound("maps", f"arr{count}_texture", 1), "%sky_0 = OpUndef %texture"]
    for at in range(count):
        lines += [f"%place_{at} = OpAccessChain %UniformConstant_texture %maps %uint_{at}"]
        lines += [f"%map_{at} = OpLoad %texture %place_{at}"]
        lines += [f"%sky_{at + 1} = OpSelect %texture %c %map_{at} %sky_{at}"]
    return "\n".join([*lines, f"%sky = OpCopyObject %texture %sky_{count}\n"])


REFUSED = {
    "never assigned": "%local = OpVariable %Function_texture Function\n%sky = OpLoad %texture %local\n" + fetch("%sky"),
    "among more than 1024": among(1025) + fetch("%sky"),
    "too many resources at once": among(300) + "%pick = OpSelect %texture %d %map_298 %map_299\n"
        + "".join(f"%pick_{at} = OpSelect %texture %d %map_298 %map_299\n" for at in range(3))
        + "%call = OpFunctionCall %void %take %pick %pick_0 %pick_1 %pick_2\n"
        + recursive("take", "%void", ["%texture"] * 4, "OpReturn"),
    "more than 64 steps": SKIES + "%copy_0 = OpCopyObject %texture %first\n"
        + "".join(f"%copy_{at + 1} = OpCopyObject %texture %copy_{at}\n" for at in range(70))
        + "%sky = OpSelect %texture %c %copy_70 %second\n",
    "one by one": bound("maps", "arr5000_texture", 1) + SKIES
        + "%all = OpLoad %arr5000_texture %maps\n%some = OpCompositeInsert %arr5000_texture %first %all 1\n",
    "initializer": "%alias = OpVariable %Function_StorageBuffer_Data Function %data\n",
    "into or out of a call": "%local = OpVariable %Function_texture Function\n"
        + "%call = OpFunctionCall %void %take %local\n"
        + recursive("take", "%void", ["%Function_texture"], "OpReturn"),
    "goes into or out": SKIES + "%Pair = OpTypeStruct %texture %uint\n%pair = OpCompositeConstruct %Pair %first %a\n"
        + "%call = OpFunctionCall %void %take %pair\n" + recursive("take", "%void", ["%Pair"], "OpReturn"),
    "out of a call": bound("day", "texture", 1) + "%call = OpFunctionCall %texture %give\n"
        + recursive("give", "%texture", [],
                    "%map = OpLoad %texture %day\n%sky = OpSelect %texture %true %map %map\nOpReturnValue %sky"),
    "cannot be traced": bound("day", "texture", 1) + "%call = OpFunctionCall %texture %give\n"
        + "%sky = OpSelect %texture %c %call %call\n"
        + recursive("give", "%texture", [], "%map = OpLoad %texture %day\nOpReturnValue %map"),
    "be traced": """%deep = OpVariable %Workgroup_arr2_arr2_arr2_arr2_uint Workgroup
        %i = OpIAdd %uint %a %a
        %j = OpIAdd %uint %b %b
        %cell = OpAccessChain %Workgroup_uint %deep %a %b %i %j
        %either = OpSelect %Workgroup_uint %c %cell %cell\n""",
    "traced": """%local = OpVariable %Function_sampled Function
        %both = OpLoad %sampled %local
        %image = OpImage %texture %both
        %sky = OpSelect %texture %c %image %image\n""",
    "a variable that holds resources": """%Mixed = OpTypeStruct %Workgroup_uint %uint
        %mixed = OpVariable %Function_Mixed Function
        %number = OpAccessChain %Function_uint %mixed %uint_1
        %either = OpSelect %Function_uint %c %number %number\n""",
    "of another function": """%alias = OpVariable %Private_Function_uint Private
        %local = OpVariable %Function_uint Function
        OpStore %alias %local
        %call = OpFunctionCall %void %set
        """ + function("set", "%void", [], "%place = OpLoad %Function_uint %alias\nOpStore %place %uint_1\nOpReturn"),
}  # fmt: skip


@pytest.mark.parametrize("cause", REFUSED)
def test_refused(cause):
    with pytest.raises(Unsupported, match=cause) as refusal:
        run(REFUSED[cause], "--resolve-resources")
    assert "Op" in refusal.value.place


def test_a_choice_has_only_the_decorations_that_it_needs():
    marks = 'OpCapability ShaderNonUniform\nOpExtension "SPV_EXT_descriptor_indexing"\nOpDecorate %sky NonUniform\n'
    output = resolved(marks + EITHER + fetch("%sky"))
    assert "RelaxedPrecision" not in output
    assert output.count(" NonUniform") == 1


def test_a_chosen_element_is_chosen_from_again():
    arrays = bound("days", "arr2_texture", 3) + bound("nights", "arr2_texture", 4) + SKIES
    arrays += """%all_days = OpLoad %arr2_texture %days
    %all_nights = OpLoad %arr2_texture %nights
    %all = OpSelect %arr2_texture %c %all_days %all_nights
    %one = OpCompositeExtract %texture %all 1
    """
    stored = "%local = OpVariable %Function_texture Function\nOpStore %local %one\n%sky = OpLoad %texture %local\n"
    joined = "OpBranch %next\n%next = OpLabel\n%sky = OpPhi %texture %one %entry\n"
    for again, count in ((stored, 2), (joined, 2), ("%sky = OpSelect %texture %d %one %first\n", 3)):
        assert resolved(arrays + again + fetch("%sky")).count("OpImageFetch") == count


def test_a_variable_is_read_through_a_chosen_pointer_before_it_changes():
    text = SKIES + """%one = OpVariable %Function_arr1_texture Function
    %cell = OpAccessChain %Function_texture %one %uint_0
    OpStore %cell %first
    %either = OpSelect %Function_arr1_texture %c %one %one
    %place = OpAccessChain %Function_texture %either %uint_0
    %sky = OpLoad %texture %place
    OpStore %cell %second
    """  # fmt: skip
    assert "%night" not in resolved(text + fetch("%sky"))


@pytest.mark.parametrize("nothing", ["OpUndef", "OpConstantNull"])
def test_what_is_undefined_is_no_choice(nothing):
    text = f"%nothing = {nothing} %StorageBuffer_uint\n%either = OpSelect %StorageBuffer_uint %c %out %nothing\n"
    assert "OpSwitch" not in resolved(text + "OpStore %either %a")


def test_fixed_indices_stay_fixed():
    assert re.search(r"%maps %uint_0\n(.*\n)*.* %maps %uint_1\n", resolved(among(2) + fetch("%sky")))


def test_a_store_through_a_chosen_pointer_needs_no_phi():
    text = "%either = OpSelect %StorageBuffer_uint %c %out %out2\n%old = OpAtomicIAdd %uint %either %uint_1 %uint_0 %a"
    assert "OpPhi" not in run(text, "--resolve-resources")[0]


def test_a_pointer_is_followed_through_a_pointer_to_it():
    text = """%alias = OpVariable %Function_StorageBuffer_Data Function
    OpStore %alias %data
    %either = OpSelect %Function_StorageBuffer_Data %c %alias %alias
    %buffer = OpLoad %StorageBuffer_Data %either
    %word = OpAccessChain %StorageBuffer_uint %buffer %uint_5
    OpStore %word %a
    """
    assert "%data %uint_5" in resolved(text)


def test_a_step_from_a_token_may_be_copied():
    text = """%either = OpSelect %StorageBuffer_Data %c %data %data
    %word = OpAccessChain %StorageBuffer_uint %either %uint_5
    %same = OpCopyObject %StorageBuffer_uint %word
    OpStore %same %a
    """
    assert "%data %uint_5" in resolved(text)


def test_only_a_variable_is_taken_for_one():
    text = SKIES + """%local = OpVariable %Function_arr2_texture Function
    %cell = OpAccessChain %Function_texture %local %a
    OpStore %cell %first
    %sky = OpLoad %texture %cell
    """  # fmt: skip
    assert "%day" in resolved(text + fetch("%sky"))


def test_an_element_of_a_chosen_array_is_loaded_by_itself():
    text = bound("grid", "arr2_arr2_texture", 1)
    text += """%all = OpLoad %arr2_arr2_texture %grid
    %any = OpSelect %arr2_arr2_texture %c %all %all
    %row = OpCompositeExtract %arr2_texture %any 1
    %sky = OpCompositeExtract %texture %row 0
    """
    assert "OpLoad %arr" not in resolved(text + fetch("%sky"))


def test_a_member_is_read_from_a_variable_that_is_promoted():
    text = SKIES + """%Pair = OpTypeStruct %texture %uint
    %pair = OpVariable %Function_Pair Function
    %made = OpCompositeConstruct %Pair %first %a
    OpStore %pair %made
    %place = OpAccessChain %Function_uint %pair %uint_1
    %number = OpLoad %uint %place
    OpStore %out %number
    """  # fmt: skip
    assert "OpStore %out %a" in resolved(text)


def test_a_literal_or_a_constant_is_not_taken_for_a_token():
    text = EITHER + "%texel = OpImageFetch %v4float %sky %undef_v2uint Lod %uint_0\n"
    binary = spirvane.assemble(whole_text(text).replace("%sky", "%2"), target_env="spv1.3", preserve_numeric_ids=True)
    result = spirvane.optimize(binary, ["--resolve-resources"], skip_validation=True)  # Lod is 2 as well.
    assert spirvane.disassemble(result).count("Lod %uint_0") == 2


def test_a_copy_between_layouts_stays_one():
    text = SKIES + """OpDecorate %Row ArrayStride 4
    %Row = OpTypeArray %uint %uint_2
    %Pair = OpTypeStruct %texture %Row
    %Twin = OpTypeStruct %texture %arr2_uint
    %pair = OpCompositeConstruct %Pair %first %undef_Row
    %twin = OpCopyLogical %Twin %pair
    """  # fmt: skip
    assert "OpCopyLogical" in run(text, "--resolve-resources")[0]


def test_a_pointer_into_a_variable_may_have_the_type_of_one_that_is_chosen():
    text = """%Mixed = OpTypeStruct %Workgroup_v2uint %v2uint
    %mixed = OpVariable %Function_Mixed Function
    %plain = OpVariable %Function_v2uint Function
    %either = OpSelect %Function_v2uint %c %plain %plain
    %lanes = OpAccessChain %Function_v2uint %mixed %uint_1
    %lane = OpAccessChain %Function_uint %lanes %uint_0
    OpStore %lane %a
    %number = OpLoad %uint %lane
    OpStore %out %number
    """
    assert "OpStore %out" in resolved(text)


def test_the_data_beside_a_resource_stays_data():
    text = SKIES + """%Pair = OpTypeStruct %texture %float
    %Twin = OpTypeStruct %texture %float
    %pairs = OpVariable %Function_arr2_Twin Function
    %pair = OpCompositeConstruct %Pair %first %x
    %twin = OpCopyLogical %Twin %pair
    %slot = OpAccessChain %Function_Twin %pairs %a
    OpStore %slot %twin
    %whole = OpAccessChain %Function_float %pairs %b %uint_1
    %part = OpExtInst %float %glsl Modf %x %whole
    %cell = OpAccessChain %Function_texture %pairs %b %uint_0
    %sky = OpLoad %texture %cell
    """  # fmt: skip
    assert "Modf" in resolved(text + fetch("%sky"))


@pytest.mark.parametrize(
    "text",
    [
        'OpCapability BindlessTextureNV\nOpExtension "SPV_NV_bindless_texture"\n' + EITHER,
        "OpCapability Addresses\n%either = OpSelect %StorageBuffer_uint %c %out %out2",
        "%local = OpVariable %Function_PhysicalStorageBuffer_uint Function",
        "%Tensor = OpTypeTensorARM %float\n%local = OpVariable %Function_Tensor Function",
        "%Pair = OpTypeStruct %texture %uint\n%local = OpVariable %Function_uint Function",
        "%call = OpFunctionCall %void %far %data\n%far = OpFunction %void DontInline %Far\n"
        "%Far = OpTypeFunction %void %StorageBuffer_Data\n"
        "%buffer = OpFunctionParameter %StorageBuffer_Data\nOpFunctionEnd",
    ],
)
def test_what_is_no_copy_of_a_resource(text):
    text += "\n%idle = OpIAdd %uint %a %b"
    assert run(text, "--resolve-resources")[0] == run(text, "--flatten-decorations")[0]


FRAGMENT = """OpCapability InterpolationFunction
OpEntryPoint Fragment %main "main" %tint %count
OpExecutionMode %main OriginUpperLeft
OpDecorate %tint Location 0
OpDecorate %count Location 1
OpDecorate %count Flat
%tint = OpVariable %Input_float Input
%count = OpVariable %Input_uint Input
%value = OpLoad %float %tint
%index = OpLoad %uint %count
"""
AT_CENTROID = "%moved = OpExtInst %float %glsl InterpolateAtCentroid %given\n"
LOCAL = "%local = OpVariable %Function_arr2_v2float Function\n"
LOCAL += "%cell = OpAccessChain %Function_float %local %uint_0 %uint_0\n"
LOCAL += "OpStore %cell %value\n"
READ = "%given = OpLoad %float %cell\n"


@pytest.mark.parametrize(
    "text",
    [
        "%given = OpFNegate %float %value\n%size = OpExtInst %float %glsl FAbs %value\n",
        "%copy_0 = OpCopyObject %float %value\n"
        + "".join(f"%copy_{at + 1} = OpCopyObject %float %copy_{at}\n" for at in range(300))
        + "%given = OpCopyObject %float %copy_300\n",
        "%Both = OpTypeStruct %float %uint\n%both = OpCompositeConstruct %Both %value %index\n"
        "%given = OpCompositeExtract %float %both 0\n",
        "%kept = OpVariable %Private_float Private\nOpStore %kept %value\n%given = OpLoad %float %kept\n",
        LOCAL + "%alias = OpCopyObject %Function_float %cell\nOpStore %alias %value\n%given = OpLoad %float %alias\n",
        LOCAL + "%part = OpExtInst %float %glsl Modf %value %cell\n" + READ,
        LOCAL + "%alias = OpCopyObject %Function_arr2_v2float %local\n" + READ,
        LOCAL + "%row = OpAccessChain %Function_v2float %local %uint_0\n"
        "%lane = OpAccessChain %Function_float %row %uint_0\nOpStore %lane %float_1\n" + READ,
        LOCAL + "".join(f"%all_{at} = OpLoad %arr2_v2float %local\n" for at in range(300)) + READ,
    ],
)  # fmt: skip
def test_what_cannot_be_interpolated(text):
    assert is_unchanged(FRAGMENT + text + AT_CENTROID, "--interpolate-fixup")


def test_a_load_of_the_whole_array_is_no_write():
    text = FRAGMENT + LOCAL + "%all = OpLoad %arr2_v2float %local\n%lane = OpCompositeExtract %float %all 1 1\n" + READ
    assert "InterpolateAtCentroid %tint" in run(text + AT_CENTROID, "--interpolate-fixup")[0]


def test_a_copy_of_a_pointer_is_no_input():
    text = FRAGMENT + "%copy = OpCopyObject %Input_float %tint\n%part = OpExtInst %float %glsl FAbs %value\n"
    assert is_unchanged(text + "%given = OpCopyObject %Input_float %copy\n" + AT_CENTROID, "--interpolate-fixup")


def test_constants_and_undefined_lanes_are_the_same_everywhere():
    text = "%lanes = OpCompositeConstruct %v3float %value %float_1 %undef_float\n"
    text += "%given = OpVectorExtractDynamic %float %lanes %index\n"
    assert "InterpolateAtCentroid %tint" in run(FRAGMENT + text + AT_CENTROID, "--interpolate-fixup")[0]


@pytest.mark.parametrize(("interpolant", "stays"), [("%tint", True), ("%move_0", False)])
def test_a_function_is_inlined_only_to_find_its_interpolant(interpolant, stays):
    body = f"%moved = OpExtInst %float %glsl InterpolateAtCentroid {interpolant}\nOpReturn"
    text = FRAGMENT + "%call = OpFunctionCall %void %outer %value\n" + function("move", "%void", ["%float"], body)
    text += function("outer", "%void", ["%float"], "%inner = OpFunctionCall %void %move %outer_0\nOpReturn")
    assert ("OpFunctionCall" in run(text, "--resolve-resources")[0]) == stays


@pytest.mark.parametrize(
    ("control", "offset", "is_marked"),
    [("None", "%step", True), ("DontUnroll", "%step", False), ("None", "%fixed", False)],
)
def test_only_the_loop_that_counts_an_offset_is_marked(control, offset, is_marked):
    text = SKIES + f"""OpBranch %loop
    %loop = OpLabel
    %step = OpPhi %v2int %undef_v2int %entry %step %latch
    %fixed = OpCompositeConstruct %v2int %int_0 %int_1
    OpLoopMerge %end %latch {control}
    OpBranchConditional %c %latch %end
    %latch = OpLabel
    %texel = OpImageFetch %v4float %first %undef_v2uint Offset {offset}
    OpBranch %loop
    %end = OpLabel
    """  # fmt: skip
    assert (" Unroll" in run(text, "--fix-constant-offsets")[0]) == is_marked


def test_a_selection_is_no_loop_to_mark():
    text = SKIES + """OpBranch %head
    %head = OpLabel
    %step = OpPhi %v2int %undef_v2int %entry
    %texel = OpImageFetch %v4float %first %undef_v2uint Offset %step
    """  # fmt: skip
    assert is_unchanged(text, "--fix-constant-offsets")


@pytest.mark.parametrize("extension", ["", 'OpExtension "SPV_KHR_relaxed_extended_instruction"'])
def test_a_reference_forward_gets_its_opcode_and_extension(extension):
    text = f"""{extension}
    OpExtension "SPV_KHR_non_semantic_info"
    %debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
    %early = OpExtInst %void %debug DebugTypeQualifier %late %uint_0
    %late = OpExtInst %void %debug DebugInfoNone
    """
    module = spirvane.load(
        spirvane.assemble(whole_text(text).replace("%early = OpExtInst", "%early = OpExtInstWithForwardRefsKHR"))
    )
    early = module.find_all(op.EXT_INST_WITH_FORWARD_REFS_KHR)[0]
    module.rewrite(early, op.EXT_INST, early.operands.copy())  # As a pass that moved a declaration would leave it.
    assert fix_extended_opcodes(module)
    output = spirvane.disassemble(write_module(module))
    assert output.count("OpExtInstWithForwardRefsKHR") == output.count("SPV_KHR_relaxed_extended_instruction") == 1


def test_no_extension_comes_without_a_reference_forward():
    assert is_unchanged("%idle = OpIAdd %uint %a %b", "--fix-opextinst-opcodes")


def test_a_part_of_what_was_not_loaded_stays_a_part():
    text = bound("day", "texture", 1) + "%Box = OpTypeStruct %UniformConstant_texture %uint\n"
    text += "%box = OpCompositeConstruct %Box %day %a\n%number = OpCompositeExtract %uint %box 1\n"
    module = load_module(module_of(text))
    assert not fix_resource_operands(module)


def test_only_variables_are_flattened():
    assert is_unchanged("%nothing = OpUndef %UniformConstant_arr2_arr2_texture", "--legalize-multidim-array")


def test_a_join_takes_the_type_that_its_pointers_agree_on():
    text = """%shared = OpVariable %Workgroup_uint Workgroup
    %local = OpVariable %Function_uint Function
    %same = OpSelect %Function_uint %c %shared %shared
    %mixed = OpSelect %Private_uint %c %shared %local
    """
    output = run(text, "--fix-storage-class")[0]
    assert "%same = OpSelect %Workgroup_uint" in output
    assert "%mixed = OpSelect %Private_uint" in output


def test_only_a_copy_between_layouts_is_converted():
    assert is_unchanged(
        "%any = OpLoad %uint %undef_Untyped\n%Untyped = OpTypeUntypedPointerKHR Uniform", "--fix-storage-class"
    )
    text = "%Twin = OpTypeArray %uint %uint_20000\n%all = OpVariable %Private_arr20000_uint Private\n"
    text += "%copy = OpLoad %Twin %all"
    assert "OpCopyLogical" in run(text, "--fix-storage-class", target_env="spv1.4")[0]
    with pytest.raises(Unsupported, match="too many members"):
        run(text, "--fix-storage-class")


INTERLOCKED = """OpCapability FragmentShaderPixelInterlockEXT
OpExtension "SPV_EXT_fragment_shader_interlock"
OpEntryPoint Fragment %main "main"
OpExecutionMode %main OriginUpperLeft
OpExecutionMode %main PixelInterlockOrderedEXT
"""
SECTION = "OpBeginInvocationInterlockEXT\nOpEndInvocationInterlockEXT\n"


def nested(depth, inside):
    opened = [
        f"OpSelectionMerge %end_{at} None\nOpBranchConditional %true %in_{at} %end_{at}\n%in_{at} = OpLabel\n"
        for at in range(depth)
    ]
    return (
        "".join(opened)
        + inside
        + "".join(f"OpBranch %end_{at}\n%end_{at} = OpLabel\n" for at in reversed(range(depth)))
    )


def test_an_interlock_leaves_the_header_of_an_inner_selection():
    inner = nested(1, "").replace("_0", "_inner")
    output = run(INTERLOCKED + nested(1, SECTION + inner), "--place-interlocks")[0]
    assert output.index("OpBegin") < output.index("OpSelectionMerge")


def test_an_interlock_that_never_runs_is_dropped():
    assert "OpBegin" not in run(INTERLOCKED + "OpReturn\n%never = OpLabel\n" + SECTION, "--place-interlocks")[0]


def test_an_interlock_among_returns_that_are_too_deep_to_merge():
    with pytest.raises(Unsupported, match="returns cannot be merged"):
        run(INTERLOCKED + nested(1023, SECTION + "OpReturn\n%never = OpLabel\n"), "--place-interlocks")

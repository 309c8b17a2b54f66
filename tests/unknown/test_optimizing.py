"""What the optimizer leaves alone around something unknown, and what it still does."""

import pytest

import spirvane
from support.commands import spirvane_command
from support.running import compute_assembly

FUTURE = "OpCapability !60000"
FOLDS = "%sum = OpIAdd %u32 %c1 %c2 OpStore %out %sum"
HELPER = """%helper = OpFunction %u32 None %getter %start = OpLabel {}
    %three = OpIAdd %u32 %c1 %c2 OpReturnValue %three OpFunctionEnd"""
GETTER = "%getter = OpTypeFunction %u32"
CALL = "%got = OpFunctionCall %u32 %helper"
PRIVATE = "%to_own = OpTypePointer Private %u32 %own = OpVariable %to_own Private"


def optimized(binary, *flags):
    return spirvane.disassemble(spirvane.optimize(binary, flags or ["-O"], warn=id))


def test_a_capability_leaves_integers_and_calls_to_be_optimized():
    binary = compute_assembly(f"{CALL} OpStore %out %got", GETTER, HELPER.format(""), FUTURE)
    text = optimized(binary)
    assert "!60000" in text and "OpIAdd" not in text and "OpFunctionCall" not in text


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("%x = OpFAdd %f32 %half %half %y = OpBitcast %u32 %x OpStore %out %y", "OpFAdd"),
        ("%x = OpLoad %u32 %out %y = OpISub %u32 %x %in OpStore %out %y", "OpISub"),
    ],
)
def test_a_capability_may_change_floats_and_memory(body, kept):
    floats = "%f32 = OpTypeFloat 32 %half = OpConstant %f32 0.5"
    assert kept not in optimized(compute_assembly(body, floats))
    assert kept in optimized(compute_assembly(body, floats, preamble=FUTURE))


def test_a_function_with_an_unknown_instruction_is_not_inlined_or_changed():
    binary = compute_assembly(f"{CALL} {FOLDS}", GETTER, HELPER.format("OpUnknown(60000, 1)"))
    text = optimized(binary)
    assert text.count("OpIAdd") == 1 and "OpFunctionCall" in text


def test_passes_over_the_whole_module_still_work_on_other_functions():
    declarations = f"""{GETTER} {PRIVATE} %Pair = OpTypeArray %u32 %c2 %to_pair = OpTypePointer Function %Pair
        %to_local = OpTypePointer Function %u32 %to_fixed = OpTypePointer PushConstant %Pair
        %Fixed = OpTypeStruct %Pair %to_block = OpTypePointer PushConstant %Fixed
        %fixed = OpVariable %to_block PushConstant"""
    layout = "OpDecorate %Fixed Block OpMemberDecorate %Fixed 0 Offset 0 OpDecorate %Pair ArrayStride 4"
    sealed = """%copy = OpVariable %to_pair Function %source = OpAccessChain %to_fixed %fixed %c0
        %pair = OpLoad %Pair %source OpStore %copy %pair %at = OpAccessChain %to_local %copy %c1
        %part = OpLoad %u32 %at OpStore %own %part OpUnknown(60000, 1) %got2 = OpFunctionCall %u32 %leaf
        %idle = OpSNegate %u32 %c1"""
    leaf = "%leaf = OpFunction %u32 None %getter %only = OpLabel %dead = OpNot %u32 %c1 OpReturnValue %c2 OpFunctionEnd"
    binary = compute_assembly(CALL, declarations, f"{HELPER.format(sealed)} {leaf}", decorations=layout)
    warned = []
    text = spirvane.disassemble(spirvane.optimize(binary, ["-O"], warn=warned.append))
    spirvane.optimize(compute_assembly("OpStore %own %c1 OpUnknown(60000, 1)", PRIVATE), warn=warned.append)
    assert "OpNot" not in text and [warning for warning in warned if "left out" in warning] == []


@pytest.mark.parametrize("reader", ["OpUnknown(60000, 2) %own", "OpUnknown(60000, 1) %seen = OpLoad %u32 %own"])
def test_a_store_stays_that_only_such_a_function_reads(reader):
    binary = compute_assembly(f"OpStore %own %c3 {CALL}", f"{GETTER} {PRIVATE}", HELPER.format(reader))
    assert "OpStore" in optimized(binary)


@pytest.mark.parametrize(
    "decorations", ["OpDecorate %c1 !60000", "OpUnknown(60000, 2) %c1", "OpDecorate %sum !60000 7"]
)
def test_the_target_of_an_unknown_decoration_is_not_folded(decorations):
    assert "OpIAdd" in optimized(compute_assembly(FOLDS, decorations=decorations))


@pytest.mark.parametrize(("old", "new"), [("LocalSize 1 1 1", "!60000"), ("GLCompute", "!60000"), ("GLSL450", "!99")])
def test_an_unknown_mode_or_model_reaches_callees(old, new):
    text = spirvane.disassemble(compute_assembly(f"{CALL} OpStore %out %got", GETTER, HELPER.format("")))
    assert "OpIAdd" in optimized(spirvane.assemble(text.replace(old, new), target_env=None))


def test_code_that_only_a_capability_could_allow_is_left_alone():
    choice = "%yes = OpIEqual %bool %in %c0 %either = OpSelect %to_word %yes %out %out"
    assert "OpIAdd" in optimized(compute_assembly(f"{choice} {FOLDS}", preamble=FUTURE))


def test_an_unknown_source_language_limits_nothing():
    text = spirvane.disassemble(compute_assembly(FOLDS)).replace("OpName", "OpSource !99 1 OpName", 1)
    warned = []
    result = spirvane.optimize(spirvane.assemble(text, target_env=None), ["-O", "--strip-debug"], warn=warned.append)
    assert "OpIAdd" not in spirvane.disassemble(result) and spirvane.validate(result) == [] == warned


@pytest.mark.parametrize("renumbering", ["--compact-ids", "--canonicalize-ids"])
def test_what_a_word_may_name_stays_with_its_number(renumbering):
    declarations = "%idle = OpConstant %u32 8 %twin = OpConstant %u32 1 %lone = OpConstant %u32 9"
    binary = compute_assembly("OpUnknown(60000, 3) %twin %lone", declarations)
    warned = []
    result = spirvane.optimize(binary, ["--unify-const", "-O", renumbering], warn=warned.append)
    module = spirvane.load(result)
    (unknown,) = module.find_all(60000)
    assert [module.definition(word).operands for word in unknown.operands] == [[1], [9]]
    assert [8] not in [constant.operands for constant in module.find_all(43)]
    assert any("--unify-const was left out" in warning for warning in warned)


def test_a_pass_that_must_be_whole_is_refused():
    body = "%at = OpAccessChain %to_word %data %c0 %in OpStore %at %c1 OpUnknown(60000, 1)"
    for flag, code in [("--graphics-robust-access", "OpUnknown(60000, 1)"), ("--convert-to-untyped", body)]:
        with pytest.raises(spirvane.Unsupported, match=f"{flag}, and opcode 60000"):
            spirvane.optimize(compute_assembly(code), [flag], warn=id)
    assert "DescriptorSet 2" in optimized(compute_assembly(body), "--switch-descriptorset=0:2")


def test_legalizing_goes_on_around_a_capability():
    binary = compute_assembly(FOLDS, preamble=f'{FUTURE} OpExtension "SPV_XYZ_future"')
    assert "OpIAdd" not in optimized(binary, "--legalize-hlsl")


def test_a_pipeline_is_refused():
    with pytest.raises(spirvane.CannotJudge):
        spirvane.optimize_pipeline([compute_assembly("", preamble=FUTURE)])


def test_the_command_says_what_it_left():
    done = spirvane_command(
        "opt", "-O", "--validate-after-all", "-o", "-", data=compute_assembly("OpUnknown(60000, 1)")
    )
    assert done.status == 0 and "<stdin>: warning: there are no rules for opcode 60000" in done.errors

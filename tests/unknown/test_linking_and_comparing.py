"""`link` and `diff` with words that may be ids."""

import pytest

import spirvane
from spirvane.grammar import op
from support.hiding import hide, reveal
from support.running import compute_assembly, data_after

LINKAGE = "OpCapability Linkage"
LIBRARY = f"""OpCapability Shader {LINKAGE} OpMemoryModel Logical GLSL450
    OpDecorate %triple LinkageAttributes "triple" Export
    %u32 = OpTypeInt 32 0 %three = OpConstant %u32 3 %unary = OpTypeFunction %u32 %u32
    %triple = OpFunction %u32 None %unary %x = OpFunctionParameter %u32 %start = OpLabel
    %y = OpIMul %u32 %x %three OpReturnValue %y OpFunctionEnd"""
MULTIPLY, ADD = (None, op.I_MUL), (None, op.I_ADD)


def inputs():
    declarations = "%unary = OpTypeFunction %u32 %u32 %triple = OpFunction %u32 None %unary"
    main = compute_assembly(
        "%x = OpFunctionCall %u32 %triple %in %y = OpIAdd %u32 %x %c1 OpStore %out %y",
        f"{declarations} %p = OpFunctionParameter %u32 OpFunctionEnd",
        preamble=LINKAGE,
        decorations='OpDecorate %triple LinkageAttributes "triple" Import',
    )
    return main, spirvane.assemble(LIBRARY, target_env="spv1.3")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("thing", [MULTIPLY, ADD])
def test_ids_keep_their_numbers_through_merging(order, thing):
    linked = spirvane.link([hide(one, thing) for one in inputs()][::order])
    assert data_after(reveal(linked, thing), [5]) == [16]


def test_one_type_cannot_have_two_numbers():
    main, library = inputs()
    with pytest.raises(spirvane.Unsupported, match=r"cannot all keep their numbers.*--grammar"):
        spirvane.link([hide(main, ADD), hide(library, MULTIPLY)])


def test_a_group_that_a_word_may_name_is_not_dissolved():
    binary = compute_assembly("", decorations="%group = OpDecorationGroup OpUnknown(60000, 2) %group")
    for job in (lambda: spirvane.link([binary]), lambda: spirvane.optimize(binary, warn=id)):
        with pytest.raises(spirvane.Unsupported):
            job()


def test_capabilities_of_both_inputs_become_one():
    future = b"\x11\0\2\0\x60\xea\0\0"
    assert spirvane.link([one[:20] + future + one[20:] for one in inputs()]).count(future) == 1


def test_diff_tells_a_word_that_names_something_else():
    first, second = (
        compute_assembly("OpUnknown(60000, 2) %a", f"%a = OpConstant %u32 {a} %b = OpConstant %u32 {b}")
        for a, b in [(7, 8), (8, 7)]
    )
    assert spirvane.diff(first, first) == ""
    assert "may name %uint_8" in spirvane.diff(first, second)

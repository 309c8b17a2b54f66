"""A diff shows what changed, and nothing of how ids are numbered."""

import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spirvane
from spirvane.differ.alignment import align
from support import peers
from support.commands import spirvane_command

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXT = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %first %second %color
OpExecutionMode %main OriginUpperLeft
OpDecorate %first Location 0
OpDecorate %second Location 1
OpDecorate %color Location 0
%void = OpTypeVoid
%action = OpTypeFunction %void
%f32 = OpTypeFloat 32
%input = OpTypePointer Input %f32
%output = OpTypePointer Output %f32
%first = OpVariable %input Input
%second = OpVariable %input Input
%color = OpVariable %output Output
%main = OpFunction %void None %action
%entry = OpLabel
%a = OpLoad %f32 %first
%b = OpLoad %f32 %second
%sum = OpFAdd %f32 %a %b
%square = OpFMul %f32 %sum %sum
OpStore %color %square
OpReturn
OpFunctionEnd
"""


def renumbered(binary, seed):
    module = spirvane.load(binary)
    ids = [instruction.result_id for instruction in module.instructions() if instruction.result_id]
    module.renumber(dict(zip(ids, random.Random(seed).sample(range(1, 2 * len(ids)), len(ids)), strict=True)))
    return spirvane.dump(module)


def changes(text):
    return [" ".join(line.split()) for line in text.splitlines() if line[0] in "+-" and ";" not in line]


@pytest.mark.parametrize("name", ["blur.spvasm", "tint.spvasm", "broken.spvasm"])
def test_numbering_is_no_difference(name):
    binary = spirvane.assemble((EXAMPLES / name).read_text(), target_env=None)
    assert [spirvane.diff(binary, renumbered(binary, seed)) for seed in range(3)] == ["", "", ""]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("%a %b", "%b %a", ["- %13 = OpFAdd %float %11 %12", "+ %13 = OpFAdd %float %12 %11"]),
        ("OpReturn", "OpKill", ["- OpReturn", "+ OpKill"]),
        ("OpStore %color %square", "", ["- OpStore %4 %14"]),
        ("%second Location 1", "%second Location 5", ["- OpDecorate %3 Location 1", "+ OpDecorate %3 Location 5"]),
        ("OpReturn", "%more = OpFNegate %f32 %a OpReturn", ["+ %15 = OpFNegate %float %11"]),
    ],
)
def test_one_edit_is_one_change(old, new, expected, tmp_path):
    before, after = spirvane.assemble(TEXT), renumbered(spirvane.assemble(TEXT.replace(old, new)), 1)
    assert changes(spirvane.diff(before, after)) == expected
    (tmp_path / "a.spv").write_bytes(before)
    (tmp_path / "b.spv").write_bytes(after)
    theirs = peers.call("spirv-diff", tmp_path / "a.spv", tmp_path / "b.spv")
    assert len(expected) <= len(changes(theirs.stdout.decode()))


def test_no_changed_word_goes_unseen():
    binary = spirvane.assemble(TEXT)
    seen = 0
    for at in range(20, len(binary), 4):
        damaged = binary[:at] + bytes([binary[at] ^ 1]) + binary[at + 1 :]
        try:
            found = spirvane.diff(binary, damaged)
        except spirvane.InvalidModule:
            continue
        seen += bool(found)
        unchanged = spirvane.disassemble(damaged) == spirvane.disassemble(binary)  # Padding of a string.
        assert found or unchanged, at
    assert seen > 40


def test_the_command(tmp_path):
    old, new = tmp_path / "old.spvasm", tmp_path / "new.spvasm"
    old.write_text(TEXT)
    new.write_text(TEXT.replace("OpReturn", "OpKill"))
    assert spirvane_command("diff", old, old) == (0, b"", "")
    done = spirvane_command("diff", "-U0", "--no-indent", old, new)
    assert (done.status, done.text) == (1, "@@ function %1 @@\n-OpReturn\n+OpKill\n")
    assert "\x1b[32m+" in spirvane_command("diff", "--color", old, new).text
    assert "; %14 -> %14" in spirvane_command("diff", "--with-id-map", old, new).text


@given(st.lists(st.integers(0, 30), max_size=200), st.lists(st.integers(0, 30), max_size=200))
def test_aligned_items_are_equal_and_in_order(old, new):
    pairs = align([old], [new])
    assert len(align([old], [old])) == len(old)
    assert all(old[left] == new[right] for left, right in pairs)
    for side in zip(*pairs, strict=True):
        assert list(side) == sorted(set(side))


def shuffled(text, seed):
    """With the blocks of each function but the first in another order."""

    def shuffle(function):
        first, *blocks = re.split(r"(?m)^(?= *%\w+ = OpLabel)", function[0])[1:]
        random.Random(seed).shuffle(blocks)
        return first + "".join(blocks)

    return re.sub(r"(?ms)^ *%\w+ = OpLabel.*?(?=^ *OpFunctionEnd)", shuffle, text)


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_blocks_is_no_difference(seed):
    binary = spirvane.assemble((EXAMPLES / "blur.spvasm").read_text(), target_env=None)
    binary = spirvane.optimize(binary, ["--strip-debug", *["--ssa-rewrite"] * (seed % 2)])
    text = shuffled(spirvane.disassemble(binary), seed)
    assert text != spirvane.disassemble(binary)
    assert spirvane.diff(binary, spirvane.assemble(text, target_env=None)) == ""
    moved, in_place = (
        changes(spirvane.diff(binary, spirvane.assemble(each.replace("OpFAdd", "OpFSub"), target_env=None)))
        for each in (text, spirvane.disassemble(binary))
    )
    assert 0 < len(moved) == len(in_place)


def test_arms_that_change_places_and_a_new_first_block():
    def module(condition, *blocks):
        text = TEXT.replace("%main = ", "%bool = OpTypeBool %yes = OpConstantTrue %bool %main = ")
        code = f"OpSelectionMerge %end None OpBranchConditional %yes {condition} {' '.join(blocks)} %end = OpLabel"
        return spirvane.assemble(text.replace("OpStore %color %square", code))

    one = "%one = OpLabel %x = OpFNegate %f32 %a OpStore %color %x OpBranch %end"
    two = "%two = OpLabel %y = OpFDiv %f32 %a %b OpStore %color %y OpBranch %end"
    found = changes(spirvane.diff(module("%one %two", one, two), module("%two %one", two, one)))
    assert [line.split()[1] for line in found] == ["OpBranchConditional"] * 2
    head, entry, rest = re.split(
        "(?=%entry|%one =)", TEXT.replace("OpReturn", f"OpReturn {one} {two} %end = OpLabel OpReturn")
    )
    swapped = head + rest.replace("OpFunctionEnd", entry + "OpFunctionEnd")
    assert spirvane.diff(spirvane.assemble(head + entry + rest), spirvane.assemble(swapped))

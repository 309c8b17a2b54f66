"""Facts about uniforms, and the passes that use them."""

import struct

import pytest

import spirvane
from spirvane.errors import SpirvError
from support import peers
from support.variants import UNIFORMS, check_variant, fact, opcodes, subject

HALF, INFINITY, NAN = 0x3F000000, 0x7F800000, 0x7FC00000
BUFFERS = """#version 450
layout(std140, binding = 0) uniform First { int one; vec2 pair[2]; double wide; layout(row_major) mat2 turned; };
layout(binding = 1) buffer Storage { int stored; };
layout(binding = 2) uniform Shared { int either; };
layout(binding = 2) uniform Twin { int other; };
void main() { stored = one + either + other; }
"""
BARE = """
OpCapability Shader
OpCapability Linkage
OpMemoryModel Logical GLSL450
"""


def useful(binary, **options):
    return spirvane.fuzz(binary, seed=0, passes=["add-useful-constructs"], **options)


def declarations(binary):
    return [line.split("= ")[1] for line in spirvane.disassemble(binary).splitlines() if " = Op" in line]


def test_useful_constructs_are_the_basic_types_and_constants():
    assert sorted(declarations(useful(spirvane.assemble(BARE)).binary)) == sorted(
        [
            *["OpTypeBool", "OpTypeInt 32 0", "OpTypeInt 32 1", "OpTypeFloat 32"],
            *["OpConstantTrue %bool", "OpConstantFalse %bool"],
            *[f"OpConstant %{name} {value}" for name in ("int", "uint", "float") for value in (0, 1)],
        ]
    )


def test_a_fact_brings_its_pointer_type_value_and_indices_once():
    facts = [fact([1, 1, 0], [HALF]), fact([2], [0, 0x40080000]), fact([3, 0, 1], [HALF])]
    variant = useful(peers.compile_glsl(BUFFERS), facts=facts)
    found = declarations(variant.binary)
    for wanted in ("float 0.5", "double 3", "int 2", "int 3"):
        assert found.count(f"OpConstant %{wanted}") == 1
    assert found.count("OpTypePointer Uniform %float") == found.count("OpTypePointer Uniform %double") == 1
    assert variant.warnings == []
    assert useful(variant.binary, facts=facts).transformations == []


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        (fact([0], [77], binding=9), "no uniform buffer has that binding"),
        (fact([0], [77], binding=2), "several variables share that binding"),
        (fact([0], [77], binding=1), "storage buffer"),
        (fact([4], [77]), "has no element 4"),
        (fact([1, 2, 0], [77]), "has no element 2"),
        (fact([0, 0], [77]), "has no element 0"),
        (fact([1, 0], [77, 77]), "not to an integer or float"),
        (fact([], [77]), "not to an integer or float"),
        (fact([0], [77, 0]), "takes 1 word(s), found 2"),
        (fact([0], []), "takes 1 word(s), found 0"),
        (fact([2], [77]), "takes 2 word(s), found 1"),
        (fact([1, 0, 0], [INFINITY]), "not finite"),
        (fact([1, 0, 0], [NAN]), "not finite"),
        (fact([2], [0, 0xFFF00000]), "not finite"),
        ({"blockIsDeadFact": {"blockId": 5}}, "not a constantUniformFact"),
    ],
)
def test_a_fact_that_does_not_hold_up_is_reported_and_left_out(given, problem):
    original = peers.compile_glsl(BUFFERS, "comp", "vulkan1.0")
    variant = useful(original, facts=[given])
    assert [problem in warning for warning in variant.warnings] == [True]
    assert variant.binary == useful(original).binary


def test_facts_that_disagree_are_both_left_out():
    original = peers.compile_glsl(BUFFERS)
    variant = useful(original, facts=[fact([0], [77]), fact([0], [77]), fact([0], [78]), fact([0], [77])])
    assert "different values" in variant.warnings[0]
    assert variant.binary == useful(original).binary


def test_keys_may_be_in_snake_case_and_zeros_may_be_absent():
    terse = {"constant_uniform_fact": {"uniform_buffer_element_descriptor": {"index": [0]}, "constant_word": [77]}}
    original = peers.compile_glsl(BUFFERS)
    assert useful(original, facts=[terse]).binary == useful(original, facts=[fact([0], [77])]).binary
    assert "OpConstant %int 77" in declarations(useful(original, facts=[terse]).binary)


@pytest.mark.parametrize(
    "given",
    [
        7,
        fact(0, [1]),
        fact([0], [-1]),
        fact([0], [0.5]),
        fact([0], [1 << 32]),
        {"constantUniformFact": {"uniformBufferElementDescriptor": {"bindng": 3, "index": [0]}, "constantWord": [1]}},
        {"constantUniformFact": {"constantWord": [1], "constant_word": [2]}},
    ],
)
def test_a_damaged_fact_is_an_error(given):
    with pytest.raises(SpirvError, match="a fact is damaged"):
        useful(spirvane.assemble(BARE), facts=[given])


def test_facts_from_a_buffer_follow_its_layout():
    contents = struct.pack("<i12x 2f8x 2f8x d8x 2f8x 2f8x", 9, 10, 11, 12, 13, 14, 15, 16, 17, 18)
    paths = [[1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1], [3, 0, 0], [3, 1, 0], [3, 0, 1], [3, 1, 1]]
    words = struct.unpack("<8I", struct.pack("<8f", 10, 11, 12, 13, 15, 16, 17, 18))
    stated = [fact(path, [word]) for path, word in zip(paths, words, strict=True)]
    original = peers.compile_glsl(BUFFERS)
    variant = useful(original, facts=stated, uniforms={(0, 0): contents, (0, 1): bytes([77, 0, 0, 0])})
    assert variant.warnings == []  # Stated and derived facts agree.
    found = declarations(variant.binary)
    assert {"OpConstant %int 9", "OpConstant %double 14"} <= set(found)
    assert "OpConstant %int 77" not in found  # A storage buffer may change.


def test_constants_are_hidden_behind_loads_from_uniforms():
    original, facts = subject(), [fact([1], [7])]
    variant = spirvane.fuzz(original, seed=1, facts=facts, passes=["constant-from-uniform"], count=1)
    assert variant.transformations[0].fields["uniform"] == [0, 0, 1]
    assert opcodes(variant.binary).count("OpLoad") == opcodes(original).count("OpLoad") + 1
    check_variant(original, variant.binary)
    assert spirvane.replay(original, variant.transformations, uniforms=UNIFORMS).binary == variant.binary
    assert spirvane.replay(original, variant.transformations).transformations == []


@pytest.mark.parametrize("address", [[0, 0], [0, 0, 1, 0]])
def test_a_longer_or_shorter_path_is_another_element(address):
    record = spirvane.Transformation("add-uniform-constants", {"uniform": address})
    assert spirvane.replay(subject(), [record], facts=[fact([1], [4321])]).transformations == []

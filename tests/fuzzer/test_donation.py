"""Donated functions end, and do nothing undefined, whatever they did in their own module."""

import pytest

import spirvane
from support import peers
from support.variants import check_variant, opcodes, subject

HEADER = "#version 450\nlayout(binding = 1) buffer Data { int words[]; };\n"
HAZARDS = {
    "OpLoopMerge": "void main() { for (;;) { do { words[0]++; } while (words[1] == 0); } }",
    "OpSDiv": "void main() { words[0] = words[1] / words[2] + words[3] % words[2]; }",
    "OpShiftLeftLogical": "void main() { words[0] = 1 << (words[1] - 5); }",
    "OpUMod": "void main() { int local[2]; words[words[0] - 9] = local[words[1] + 7]; }",
    "OpBranchConditional": "void main() { int unset; if (unset > 0) { barrier(); atomicAdd(words[0], 1); } }",
}


def donate(original, donors):
    return spirvane.fuzz(original, seed=1, passes=["donate-function", "call-donated-function"], donors=donors, count=3)


@pytest.mark.parametrize("opcode", HAZARDS)
def test_hazards_are_made_safe(opcode):
    original = subject("derivatives.frag")
    variant = donate(original, [peers.compile_glsl(HEADER + HAZARDS[opcode])])
    assert opcodes(variant.binary).count(opcode) > opcodes(original).count(opcode)
    check_variant(original, variant.binary)


def test_a_record_carries_its_donated_code():
    original = subject()
    variant = donate(original, [subject("derivatives.frag")])
    records = spirvane.load_transformations(spirvane.dump_transformations(variant.transformations))
    assert spirvane.replay(original, records).binary == variant.binary != original
    check_variant(original, variant.binary)  # The discard and the derivative did not come along.


def test_a_donor_that_is_invalid_is_reported_and_left_out():
    variant = donate(subject("derivatives.frag"), [subject()[:-4]])
    assert variant.transformations == []
    assert [warning.startswith("left out donor 1:") for warning in variant.warnings] == [True]

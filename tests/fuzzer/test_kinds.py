"""Each kind of transformation changes a shader, leaves it valid, and does not change what it computes."""

import pytest

import spirvane
from spirvane.fuzzer.catalog import KINDS
from support import peers
from support.variants import UNIFORMS, check_variant, subject

DEAD_CODE = ["wrap-in-selection", "add-dead-block"] * 3
DEAD_ARITHMETIC = [*DEAD_CODE, *["add-irrelevant-arithmetic"] * 60]
# The passes that make what a kind works on, where the shader has none.
GROUNDWORK = {
    "replace-with-synonym": ["synonym-by-copy"] * 8,
    "solve-equation": ["add-equation"] * 4,
    "merge-blocks": ["split-block"],
    "expand-copy-memory": ["load-by-copy"],
    "join-access-chains": ["split-access-chain"],
    "initializer-as-store": ["add-initializer"],
    "insert-as-construct": ["construct-as-inserts"],
    "change-irrelevant-operand": ["add-irrelevant-store", "add-irrelevant-arithmetic", "add-parameter"],
    "call-donated-function": ["donate-function"],
    **dict.fromkeys(["add-dead-barrier", "add-dead-store", "add-dead-call"], DEAD_CODE),
    **dict.fromkeys(["relax-dead-precision", "promise-no-dead-wrap", "change-dead-operand"], DEAD_ARITHMETIC),
    **{name: DEAD_CODE for name in KINDS if name.startswith("bool-from-")},
}
# The kinds that need another shader than everything.comp.
SUBJECTS = {"add-dead-kill": "derivatives.frag", "wrap-kill": "derivatives.frag", "add-type": "subgroups.comp"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_keeps_behaviour(kind):
    original = subject(SUBJECTS.get(kind, "everything.comp"))
    options = {"seed": 1, "uniforms": UNIFORMS, "donors": [peers.build_shader("programs/call_out_euclid.comp")]}
    groundwork = GROUNDWORK.get(kind, [])
    before = spirvane.fuzz(original, passes=groundwork, **options).binary if groundwork else original
    variant = spirvane.fuzz(original, passes=[*groundwork, kind], **options)
    assert variant.transformations[-1].kind == kind
    assert variant.binary[20:] != before[20:]
    check_variant(original, variant.binary)
    assert spirvane.load_transformations(spirvane.dump_transformations(variant.transformations))


def test_there_are_many_kinds():
    assert len(KINDS) >= 80


def test_nothing_is_hoisted_into_a_loop():
    """There it would see the loop's values before they are final, and its equations would not hold."""
    original = subject()
    looping = spirvane.fuzz(original, seed=1, passes=["synonym-by-summing-loop"]).transformations
    before = spirvane.replay(original, looping).binary
    hoists = [spirvane.Transformation("hoist-instruction", {"instruction": step.fields["user"]}) for step in looping]
    assert hoists and spirvane.replay(original, [*looping, *hoists]).binary == before

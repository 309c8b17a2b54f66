from functools import cache

import pytest

import spirvane
from support import peers
from support.variants import check_variant, opcodes, subject


@cache
def fuzzed():
    passes = ["add-dead-block", "synonym-by-select", "wrap-in-switch", "split-block", "synonym-by-bit-reversal"]
    original = subject("derivatives.frag")
    return original, spirvane.fuzz(original, seed=3, passes=passes, count=40).transformations


def is_planted(binary):
    return {"OpSwitch", "OpBitReverse"} <= set(opcodes(binary))


def test_no_one_record_of_the_result_can_go():
    original, records = fuzzed()
    seen = []
    best = spirvane.shrink(original, records, lambda binary: seen.append(binary) or is_planted(binary))
    kept = best.transformations
    assert sorted(record.kind for record in kept) == ["synonym-by-bit-reversal", "wrap-in-switch"]
    assert spirvane.replay(original, kept).binary == best.binary
    assert not any(is_planted(spirvane.replay(original, [record]).binary) for record in kept)
    assert len(seen) == len(set(seen)) < len(records)
    check_variant(original, best.binary)


def test_jobs_do_not_change_the_result():
    assert spirvane.shrink(*fuzzed(), is_planted, jobs=3).binary == spirvane.shrink(*fuzzed(), is_planted).binary


def test_a_record_that_only_gave_another_its_place_goes():
    original = subject("derivatives.frag")
    copy = spirvane.fuzz(original, seed=1, passes=["synonym-by-copy"], count=1).transformations[0]
    call = spirvane.Transformation("synonym-by-call", {"user": copy.fields["fresh"], "operand": [0]})
    best = spirvane.shrink(original, [copy, call], lambda binary: "OpFunctionCall" in opcodes(binary))
    assert [record.kind for record in best.transformations] == ["synonym-by-call"]


def test_donated_code_is_reduced():
    original, donors = subject("derivatives.frag"), [subject()]
    variant = spirvane.fuzz(original, seed=1, passes=["donate-function"], donors=donors, count=6)
    best = spirvane.shrink(original, variant.transformations, lambda binary: "OpTranspose" in opcodes(binary))
    [donation] = best.transformations
    assert len(donation.fields["kept"]) == 1
    assert spirvane.replay(original, best.transformations).binary == best.binary
    check_variant(original, best.binary)


def test_an_interruption_keeps_the_best_so_far():
    (original, records), progress, calls = fuzzed(), [], []

    def test(binary):
        calls.append(binary)
        if len(progress) == 3:
            raise KeyboardInterrupt
        return is_planted(binary)

    with pytest.raises(KeyboardInterrupt):
        spirvane.shrink(original, records, test, on_progress=progress.append)
    assert is_planted(progress[-1].binary)
    assert len(progress[-1].transformations) < len(records)
    assert spirvane.shrink(original, records, is_planted, step_limit=len(calls) - 2).binary == progress[-1].binary


def test_if_the_original_is_interesting_nothing_remains():
    assert spirvane.shrink(*fuzzed(), lambda binary: not peers.complaint(binary)).transformations == []


def test_a_variant_that_is_not_interesting_is_an_error():
    with pytest.raises(spirvane.SpirvError, match="starting module"):
        spirvane.shrink(*fuzzed(), lambda binary: False)

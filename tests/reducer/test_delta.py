import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spirvane.errors import SpirvError
from spirvane.reducer.delta import minimize
from spirvane.reducer.oracle import CommandTest, Oracle


def python(code):
    return [sys.executable, "-S", "-c", f"import sys, time; data = open(sys.argv[1], 'rb').read(); {code}"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 199), max_size=6), st.integers(1, 3))
def test_finds_exactly_the_needed_items(needed, jobs):
    oracle = Oracle(lambda binary: needed <= set(binary), jobs)
    assert minimize(range(200), bytes, oracle) == sorted(needed)
    assert oracle.calls <= jobs * (1 + 17 * len(needed))


def test_no_single_item_can_go_when_items_depend_on_each_other():
    def is_interesting(binary):
        return 3 in binary and (0 not in binary or 7 in binary)

    assert minimize(range(8), bytes, Oracle(is_interesting)) == [3]


def test_the_test_never_sees_a_module_twice():
    seen = []
    minimize(range(64), bytes, Oracle(lambda binary: seen.append(binary) or {5, 40} <= set(binary)))
    assert len(seen) == len(set(seen))


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_limit_on_calls_keeps_the_best_result(jobs):
    oracle, progress = Oracle(lambda binary: 1 in binary, jobs, call_limit=3), []
    kept = minimize(range(64), bytes, oracle, lambda items, _: progress.append(items))
    assert oracle.calls == 3
    assert 1 in kept
    assert kept == progress[-1]


def test_a_start_that_is_not_interesting_is_an_error():
    with pytest.raises(SpirvError, match="starting module"):
        Oracle(lambda binary: False).require(b"")


def test_a_command_judges_by_its_exit_status(tmp_path):
    with CommandTest(python("sys.exit(data != b'yes')"), keep_prefix=str(tmp_path / "try_")) as test:
        assert test(b"yes")
        assert not test(b"no")
    assert (tmp_path / "try_0001.spv").read_bytes() == b"no"


def test_a_command_that_hangs_is_not_interesting():
    with CommandTest(python("time.sleep(600)"), timeout=0.05) as test:
        assert not test(b"")
